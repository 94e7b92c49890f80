"""One row for each group and period: events are counted, or counts and exposures added up."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Literal, TypeAlias, get_args

import numpy as np

from engine.arrays import Floats, Indices, Mask
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing import recode, reshaped
from engine.data.numbering import numbered, renumbered
from engine.errors import InputError
from engine.progress import Progress
from engine.question import Answer, Question
from engine.wording import counted, joined, quoted, quoted_list, rows_phrase

Period: TypeAlias = Literal["day", "week", "month", "quarter", "year"]
PERIODS: tuple[Period, ...] = get_args(Period)
COUNT = "count"
MAX_COMBINATIONS = 5_000_000

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_MONDAY = 4  # 5 January 1970
_REPEATS_FOR_NESTING = 10
"""So many further events, each in the same group as the first of its kind, are no accident."""


@dataclass(frozen=True)
class GroupRows:
    """Counts the rows, with zeros filled in; or, with `sums`, adds up those columns where there are rows."""

    by: tuple[str, ...] = ()
    time: str | None = None
    period: Period = "month"
    sums: tuple[str, ...] = ()
    crossed: bool = True
    """Whether a combination of `by` that never occurs is counted too."""

    @property
    def description(self) -> str:
        keys = [quoted(name) for name in self.by]
        if self.time:
            keys.append(f"the {self.period} of {quoted(self.time)}")
        action = f"Add up {quoted_list(self.sums)}" if self.sums else "Count the rows"
        return f"{action} by {joined(keys)}"

    @property
    def keys(self) -> list[str]:
        return [*self.by, *filter(None, [self.time])]

    @property
    def inputs(self) -> set[str]:
        """The columns whose cells decide the new table's rows and totals."""
        return {*self.keys, *self.sums}

    def reshape(self, dataset: Dataset, progress: Progress) -> Dataset:
        keys = _keys(dataset, self)
        placed = _placed(dataset, keys)
        rows = slice(None) if placed.all() else np.flatnonzero(placed)
        axes = []
        for column in keys[: len(self.by)]:
            progress.check()
            axes.append(_axis(column, column.values[rows]))
        if len(axes) > 1 and not (self.crossed and not self.sums):
            axes = [_occurring(axes)]
        if self.time:
            axes.append(_periods(keys[-1], keys[-1].values[rows], self.period))
        progress.check()
        if self.sums:
            columns = _totals(dataset, self.sums, rows, _occurring(axes), progress)
        else:
            columns = _counts(axes, progress)
        return reshaped.new_table(dataset, columns, _notes(self, dataset, placed, columns))


class NeedsAddingUp(InputError):
    """A refusal that `edit` would settle, so that the window can offer it."""

    def __init__(self, error: InputError, edit: GroupRows) -> None:
        super().__init__(str(error), error.column, error.rows)
        self.edit = edit


@dataclass(frozen=True, eq=False)
class _Axis:
    """The groups in order, as columns with a row for each, and the group of each row of the data."""

    columns: list[Column]
    codes: Indices

    @property
    def size(self) -> int:
        return len(self.columns[0].values)


def nesting_question(dataset: Dataset, edit: GroupRows) -> Question[GroupRows] | None:
    """Wards lie within hospitals, and a zero for a ward in another hospital would be invented."""
    if edit.sums or not edit.crossed or len(edit.by) < 2:
        return None
    keys = _keys(dataset, edit)
    placed = _placed(dataset, keys)
    axes = [_axis(column, column.values[placed]) for column in keys[: len(edit.by)]]
    for inner, outer in permutations(axes, 2):
        home = np.zeros(inner.size, np.intp)
        home[inner.codes] = outer.codes
        is_telling = outer.size > 1 and len(inner.codes) - inner.size >= _REPEATS_FOR_NESTING
        if is_telling and np.array_equal(home[inner.codes], outer.codes):
            small, large = quoted(inner.columns[0].name), quoted(outer.columns[0].name)
            text = (
                f"Each value of {small} occurs with only one value of {large}. "
                "Could the other combinations have had events?"
            )
            answers = [
                Answer("No: leave them out", replace(edit, crossed=False), "--combinations seen"),
                Answer("Yes: count them as 0", edit, "--combinations all"),
            ]
            return Question(text, answers, inner.columns[0].name)
    return None


def _keys(dataset: Dataset, edit: GroupRows) -> list[Column]:
    if not edit.keys:
        raise InputError("Choose a column or a date to group the rows by.")
    columns = reshaped.named_once(dataset, [*edit.keys, *edit.sums])
    for column in columns:
        reshaped.refuse_bad_cells(dataset, column)
    for column in columns[: len(edit.by)]:
        if column.kind is Kind.DATE and not edit.sums:
            raise InputError(
                f"{quoted(column.name)} holds dates, so counting needs a period to find the zeros: "
                f"{joined([f'{period}({column.name})' for period in PERIODS], 'or')}."
            )
    return columns[: len(edit.keys)]


def _placed(dataset: Dataset, keys: Sequence[Column]) -> Mask:
    placed = dataset.passing.copy()
    for column in keys:
        placed &= ~np.isnan(column.values)
    if not placed.any():
        raise InputError(f"No row has a value for {quoted_list([column.name for column in keys])}.")
    return placed


def _axis(column: Column, values: Floats) -> _Axis:
    distinct, codes = renumbered(values.astype(np.intp)) if column.levels else numbered(values)
    groups = replace(column, values=distinct.astype(np.float64), bad_cells={})
    return _Axis([recode.settled(groups)], codes)


def _periods(column: Column, values: Floats, period: Period) -> _Axis:
    """Every period from the first to the last, each as its first day."""
    is_years = period == "year" and reshaped.holds_years(column)
    if column.kind is not Kind.DATE and not is_years:
        raise InputError(f"{quoted(column.name)} does not hold dates, so it has no {period}s.", column.name)
    if period == "day" or is_years:
        steps = np.floor(values)
    elif period == "week":
        steps = np.floor((values - _MONDAY) / 7)
    else:
        steps = np.floor(reshaped.months_of(values) / _MONTHS[period])
    starts = np.arange(steps.min(), steps.max() + 1)
    codes = (steps - starts[0]).astype(np.intp)
    if period == "week":
        starts = starts * 7 + _MONDAY
    elif period != "day" and not is_years:
        months = (starts * _MONTHS[period]).astype(np.intp).astype("datetime64[M]")
        starts = months.astype("datetime64[D]").astype(np.float64)
    label = column.label if is_years else f"The first day of each {period}"
    return _Axis([Column(column.name, column.kind, starts, label=label)], codes)


def _occurring(axes: Sequence[_Axis]) -> _Axis:
    """The combinations that have a row. Taken one axis at a time, their codes cannot overflow."""
    columns: list[Column] = []
    codes = np.zeros(len(axes[0].codes), np.intp)
    for axis in axes:
        pairs, codes = renumbered(codes * axis.size + axis.codes)
        earlier, own = np.divmod(pairs, axis.size)
        columns = [replace(column, values=column.values[earlier]) for column in columns]
        columns += [replace(column, values=column.values[own]) for column in axis.columns]
    return _Axis(columns, codes)


def _counts(axes: Sequence[_Axis], progress: Progress) -> list[Column]:
    size = math.prod(axis.size for axis in axes)
    if size > max(MAX_COMBINATIONS, len(axes[0].codes)):
        sizes = " × ".join(f"{axis.size:,} of {quoted(axis.columns[0].name)}" for axis in axes)
        raise InputError(
            f"That gives {size:,} rows ({sizes}), and at most {MAX_COMBINATIONS:,} can be made. "
            "Choose fewer columns or a longer period, or cut a number into bands."
        )
    columns, inner = [], size
    codes = np.zeros(len(axes[0].codes), np.intp)
    for axis in axes:
        progress.check()
        outer, inner = size // inner, inner // axis.size
        codes += axis.codes * inner
        columns += [replace(own, values=np.tile(np.repeat(own.values, inner), outer)) for own in axis.columns]
    name = reshaped.free_name(COUNT, [column.name for column in columns])
    return [*columns, Column(name, Kind.COUNT, np.bincount(codes, minlength=size).astype(np.float64))]


def _totals(
    dataset: Dataset, names: Sequence[str], rows: Indices | slice, groups: _Axis, progress: Progress
) -> list[Column]:
    """A missing value makes its total missing, since the sum of the others would be too low."""
    columns = list(groups.columns)
    for column in map(dataset.column, names):
        progress.check()
        if not column.is_numeric:
            raise InputError(f"{quoted(column.name)} is a {column.kind}, so it cannot be added up.")
        if column.kind is Kind.NUMBER and len(below := np.flatnonzero((column.values < 0) & dataset.passing)):
            raise InputError(
                f"{quoted(column.name)} has {column.text(below[0])} in row {dataset.row_numbers[below[0]]}. "
                "Counts and exposures are never negative, and a total would hide it. Correct it, or "
                "declare it a missing code.",
                column.name,
                below[:1000].tolist(),
            )
        totals = np.bincount(groups.codes, column.values[rows], groups.size).astype(np.float64, copy=False)
        columns.append(replace(column, values=totals, bad_cells={}))
    return columns


def _notes(edit: GroupRows, dataset: Dataset, placed: Mask, columns: Sequence[Column]) -> Iterator[str]:
    size = f"{counted(placed.sum(), 'row')} became {len(columns[0].values):,}"
    if not edit.sums and (zeros := np.count_nonzero(columns[-1].values == 0)):
        size += f", {zeros:,} of them with a count of 0"
    yield f"Data edit: {edit.description}. {size}."
    if len(lost := np.flatnonzero(dataset.passing & ~placed)):
        empty = [name for name in edit.keys if np.isnan(dataset.column(name).values[lost]).any()]
        yield reshaped.Caution(
            f"Left out, with no value for {quoted_list(empty, 'or')}: {counted(len(lost), 'row')} "
            f"({rows_phrase(dataset.row_numbers[lost])})."
        )
    for column in columns[: len(edit.by)]:
        kept = set(column.levels)
        if gone := [level for level in dataset.column(column.name).levels if level not in kept]:
            yield f"{quoted(column.name)} has no rows for {quoted_list(gone)}, not even zeros: none was kept."
    for column in columns[len(columns) - len(edit.sums) :]:
        if unknown := int(np.isnan(column.values).sum()):
            yield f"{quoted(column.name)} is missing in {counted(unknown, 'total')}, since a part is missing."
    if edit.time and edit.period != "day" and (time := dataset.column(edit.time)).kind is Kind.DATE:
        times = time.values if placed.all() else time.values[placed]
        first, last = (time.format(np.floor(day)) for day in (times.min(), times.max()))
        yield (
            f"The dates run from {first} to {last}. If records began or ended within a {edit.period}, "
            "its count is too low: filter it out."
        )
