"""Wide columns, one for each species or year, turned into rows."""

from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Indices
from engine.data import limits
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing import recode, reshaped
from engine.data.reading.table import cell_text
from engine.errors import InputError
from engine.progress import Progress
from engine.wording import counted, quoted, quoted_list

ROW_ID = "row_id"


@dataclass(frozen=True)
class StackColumns:
    columns: tuple[str, ...]
    name: str = "name"
    value: str = "value"

    @property
    def description(self) -> str:
        return f"Stack {quoted_list(self.columns)} into {quoted(self.name)} and {quoted(self.value)}"

    def reshape(self, dataset: Dataset, progress: Progress) -> Dataset:
        stacked, chosen = self._checked(dataset), set(self.columns)
        rows, times = np.flatnonzero(dataset.passing), len(stacked)
        others = [column for column in dataset.columns if column.name not in chosen]
        size = len(rows) * times
        if size > limits.MAX_ROWS or size * (len(others) + 2) > limits.MAX_CELLS:
            raise InputError(
                f"That gives {size:,} rows of {len(others) + 2:,} columns, which is more than Countwise "
                "holds. Stack fewer columns, or filter the rows first."
            )
        notes = [f"Data edit: {self.description}. {counted(len(rows), 'row')} became {size:,}."]
        renamed = self.renamed(dataset)
        taken = [*(column.name for column in others), self.name, self.value]
        if not any(map(_tells_rows_apart, others)):
            # Counts from one row are seldom independent, and a model can allow for that only if it is marked.
            marker = reshaped.free_name(ROW_ID, taken)
            others.insert(0, Column(marker, Kind.COUNT, dataset.row_numbers.astype(np.float64)))
            notes.append(f"{quoted(marker)} is the row that each value came from.")
        columns = []
        for column in others:
            progress.check()
            if (name := renamed.get(column.name, column.name)) != column.name:
                notes.append(f"The earlier {quoted(column.name)} is now called {quoted(name)}.")
            own = _only(column, rows)
            bad = {row * times + turn: text for row, text in own.bad_cells.items() for turn in range(times)}
            columns.append(replace(own, name=name, values=np.repeat(own.values, times), bad_cells=bad))
        which = np.tile(np.arange(times, dtype=np.float64), len(rows))
        columns.append(Column(self.name, Kind.CATEGORY, which, self.columns))
        columns.append(_interleaved(self.value, [_only(column, rows) for column in stacked], progress))
        return reshaped.new_table(dataset, columns, notes)

    def renamed(self, dataset: Dataset) -> dict[str, str]:
        """A new name for each column that is in the way of the two new ones."""
        others = [name for name in dataset.names if name not in self.columns]
        taken, renamed = [*others, self.name, self.value], {}
        for name in others:
            if name.casefold() in (self.name.casefold(), self.value.casefold()):
                renamed[name] = reshaped.free_name(name, taken)
                taken.append(renamed[name])
        return renamed

    def _checked(self, dataset: Dataset) -> list[Column]:
        if len(self.columns) < 2:
            raise InputError("Choose two columns or more to stack.")
        names = (self.name, self.value)
        if (
            not all(name and name == cell_text(name) for name in names)
            or len({*map(str.casefold, names)}) < 2
        ):
            raise InputError("The two new columns need names, and different ones.")
        first, *others = columns = reshaped.named_once(dataset, self.columns)
        for other in others:
            if other.kind is not first.kind and not (other.is_numeric and first.is_numeric):
                raise InputError(
                    f"{quoted(first.name)} is a {first.kind} and {quoted(other.name)} is a {other.kind}, "
                    "so they cannot share a column."
                )
        return columns


def _tells_rows_apart(column: Column) -> bool:
    if column.kind is Kind.CATEGORY:
        return len(column.levels) == len(column.values)
    return column.kind is not Kind.NUMBER and bool((column.values[1:] > column.values[:-1]).all())


def _only(column: Column, rows: Indices) -> Column:
    return column if len(rows) == len(column.values) else recode.take_rows(column, rows)


def _interleaved(name: str, columns: list[Column], progress: Progress) -> Column:
    levels = tuple(dict.fromkeys(level for column in columns for level in column.levels))
    values, bad_cells = np.empty((len(columns[0].values), len(columns))), dict[int, str]()
    for turn, column in enumerate(columns):
        progress.check()
        values[:, turn] = recode.with_levels(column, levels).values if levels else column.values
        bad_cells |= {row * len(columns) + turn: text for row, text in column.bad_cells.items()}
    kinds = {column.kind for column in columns}
    kind = kinds.pop() if len(kinds) == 1 else Kind.NUMBER
    doubts = tuple(dict.fromkeys(topic for column in columns for topic in column.doubts))
    return Column(name, kind, values.ravel(), levels, dict(sorted(bad_cells.items())), doubts=doubts)
