"""An outcome that is recorded only up to a limit, with cells such as “5+”."""

import re
from dataclasses import replace

import numpy as np

from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing.recode import change_kind
from engine.errors import InputError
from engine.formula.description import Formula, quote
from engine.formula.sample import LARGEST_COUNT, cell_error
from engine.spec import ModelSpec

_AT_LEAST = re.compile(
    r"(?:>=|=>|≥|at least) ?(\d{1,15})|(\d{1,15}) ?(?:\+|plus|(?:or|and|&) (?:more|over|above|higher|up))"
)
_MORE_THAN = re.compile(r"(?:>|more than|over|above) ?(\d{1,15})")


def least_count(text: str) -> int | None:
    """5 for “5+”, “>=5”, “5 or more” and “>4”; None for any other kind of text."""
    words = " ".join(text.casefold().split())
    if found := _AT_LEAST.fullmatch(words):
        return int(found[1] or found[2])
    return int(found[1]) + 1 if (found := _MORE_THAN.fullmatch(words)) else None


def open_cells(column: Column) -> tuple[Column, dict[int, int]]:
    """The column as numbers, and by position the least count that each cell such as “5+” stands for.

    Where such cells are common, the column has been read as a category.
    """
    is_count = [level.isdecimal() for level in column.levels]
    if any(is_count) and any(least_count(level) is not None for level in column.levels):
        column = change_kind(column, Kind.NUMBER)
    counts = {text: least_count(text) for text in set(column.bad_cells.values())} if column.is_numeric else {}
    cells = {row: least for row, text in column.bad_cells.items() if (least := counts.get(text)) is not None}
    return column, cells


def as_recorded(dataset: Dataset, formula: Formula, spec: ModelSpec) -> Dataset:
    """With the limit in place of each outcome that means “the limit or more”. The user's data stay as is."""
    if (top := spec.top_coded) is None:
        return dataset
    _check_options(formula, spec, top)
    column, cells = open_cells(dataset.column(formula.outcome))
    if not column.is_numeric:
        return dataset  # which is refused as any other outcome of words is
    if lower := [row for row, least in cells.items() if least < top and dataset.passing[row]]:
        reason = f"That may be below {top:,} or not. Top-code at {min(map(cells.__getitem__, lower)):,}."
        raise cell_error(dataset, column, np.array(sorted(lower)), reason)
    # A fraction stays, to be refused as one.
    values = np.where((column.values > top) & (column.values % 1 == 0), top, column.values)
    values[list(cells)] = top
    if (used := values[dataset.passing & ~np.isnan(values)]).size and (used == top).all():
        raise InputError(
            f"“{column.name}” is {top:,} or more in every row, so there is nothing to fit.", column.name
        )
    bad_cells = {row: text for row, text in column.bad_cells.items() if row not in cells}
    recorded = replace(column, values=values, bad_cells=bad_cells)
    return replace(dataset, columns=tuple(recorded if c.name == column.name else c for c in dataset.columns))


def _check_options(formula: Formula, spec: ModelSpec, top: int) -> None:
    if not 2 <= top <= LARGEST_COUNT:
        hint = " An outcome of “none” or “1 or more” is a count out of 1 (--out-of 1)." if top == 1 else ""
        raise InputError(f"The limit of a top-coded outcome is a count of 2 or more, not {top:,}.{hint}")
    if spec.out_of is not None:
        raise InputError("An outcome is either top-coded or out of a total. Take out one of the two.")
    if spec.lags:
        raise InputError(
            f"A top-coded outcome cannot have lags, since an earlier “{top:,} or more” has no known size."
        )
    if fixed := formula.count.fixed:
        raise InputError(
            f"fe({quote(fixed[0])}) cannot go with a top-coded outcome, where an effect for each small group "
            f"biases the slopes. Use a random intercept, (1 | {quote(fixed[0])}), or C({quote(fixed[0])}) "
            "for a few large groups."
        )
