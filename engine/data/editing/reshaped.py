"""What the edits that make a new table share."""

import itertools
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from engine.arrays import Floats
from engine.data.dataset import Column, Dataset
from engine.data.reading.doubts import doubt_about
from engine.errors import InputError
from engine.wording import quoted

RENUMBERED = "Row numbers are now those of the reshaped table."
_FIRST_ROW = 2
"""As in the exported table, whose first row holds the names."""


class Caution(str):
    """A note on rows that were left out or found no match, which is told again with each renewal."""


def new_table(old: Dataset, columns: Sequence[Column], notes: Iterable[str]) -> Dataset:
    numbers = np.arange(_FIRST_ROW, _FIRST_ROW + len(columns[0].values))
    return Dataset(old.name, tuple(columns), numbers, notes=(*old.notes, *notes, RENUMBERED))


def free_name(wanted: str, taken: Collection[str]) -> str:
    folded = {name.casefold() for name in taken}
    numbered = (f"{wanted}_{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([wanted], numbered) if name.casefold() not in folded)


def named_once(dataset: Dataset, names: Sequence[str]) -> list[Column]:
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{quoted(twice)} is chosen twice. Give each column one part.")
    return [dataset.column(name) for name in names]


def refuse_doubts(dataset: Dataset, column: Column) -> None:
    """An answer given afterwards could no longer change the new table."""
    for topic in column.doubts:
        if doubt := doubt_about(column, topic, dataset.row_numbers):
            options = " or ".join(map(doubt.option, doubt.answers))
            raise InputError(
                f"{doubt.text} Answer that first, in the column’s menu or with {options}.", column.name
            )


def refuse_bad_cells(dataset: Dataset, column: Column) -> None:
    """In a total or a key, such a cell could no longer be found or corrected."""
    passing = dataset.passing
    if rows := sorted(row for row in column.bad_cells if passing[row]):
        raise InputError(
            f"{quoted(column.name)} has {quoted(column.bad_cells[rows[0]])} in row "
            f"{dataset.row_numbers[rows[0]]}. Correct it, or mark it missing, first.",
            column.name,
            rows[:1000],
        )


def months_of(days: Floats) -> Floats:
    """Months since January 1970, by a table of the days, which is quicker than a calendar for each row."""
    first, last = np.fmin.reduce(days, initial=0), np.fmax.reduce(days, initial=0)
    start = int(np.floor(first))
    table = np.arange(start, int(last) + 1).astype("datetime64[D]").astype("datetime64[M]").astype(float)
    places = np.where(np.isnan(days), len(table), np.floor(days) - start).astype(np.intp)
    return np.asarray(np.append(table, np.nan)[places])


def holds_years(column: Column) -> bool:
    values = column.values
    return column.is_numeric and not ((values < 1000) | (values > 3000) | (np.floor(values) < values)).any()
