"""The groups that one or more columns mark out in the fitted rows."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Indices
from engine.data.numbering import numbered
from engine.formula.sample import Frame, Sample


class Grouping:
    def __init__(self, sample: Sample, columns: tuple[str, ...]) -> None:
        self.columns, self.name, self._sample = columns, ":".join(columns), sample
        self.codes: Indices = np.zeros(len(sample.y), np.intp)
        """Each fitted row's group."""
        self._steps: list[tuple[str, Floats, Indices]] = []
        for column in columns:
            values, own = numbered(sample.frame.columns[column])
            cells, self.codes = (
                np.unique(self.codes * len(values) + own, return_inverse=True)
                if self._steps
                else (np.arange(len(values)), own)
            )
            self._steps.append((column, values, cells))
        self.count = len(cells)

    def find(self, frame: Frame) -> Indices:
        """Each new row's group, or −1 if it is unseen or not given."""
        codes, seen = np.zeros(frame.n_rows, np.intp), np.ones(frame.n_rows, bool)
        for column, values, cells in self._steps:
            given = frame.columns.get(column, np.full(frame.n_rows, np.nan))
            own = values.searchsorted(given).clip(max=len(values) - 1)
            cell = codes * len(values) + own
            codes = cells.searchsorted(cell).clip(max=len(cells) - 1)
            seen &= (values[own] == given) & (cells[codes] == cell)
        return np.where(seen, codes, -1)

    @cached_property
    def examples(self) -> Indices:
        """A row of each group."""
        rows = np.empty(self.count, np.intp)
        rows[self.codes] = np.arange(len(self.codes))
        return rows

    def label(self, code: int) -> str:
        dataset, values, row = self._sample.dataset, self._sample.frame.columns, self.examples[code]
        return " / ".join(dataset.column(name).format(values[name][row]) for name in self.columns)

    def fixes(self, values: np.ndarray) -> bool:
        """Whether these values of the fitted rows are constant within each group."""
        return bool((values[self.examples][self.codes] == values).all())


def outermost(groupings: Iterable[Grouping]) -> Grouping | None:
    """The one that holds each group of the others whole, so that its groups are independent."""
    outer, *others = sorted(groupings, key=lambda grouping: grouping.count)
    return outer if all(inner.fixes(outer.codes) for inner in others) else None
