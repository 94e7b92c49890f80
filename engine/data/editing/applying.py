"""Applying edits to a dataset.

Computed columns and the filter are always worked out from the cells as they finally stand, whatever the
order of the edits, so neither is ever stale. A reshaping makes a new table from the data as they then stand,
and later edits start afresh from that.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import groupby

import numpy as np

from engine.arrays import Mask
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing import recode
from engine.data.editing.edits import (
    AddZeroRows,
    ChangeKind,
    ColumnEdit,
    ComputeColumn,
    DeclareMissing,
    Edit,
    FilterRows,
    MarkBadMissing,
    MergeLevels,
    OrderLevels,
    RemoveComputed,
    Reshaping,
    SetAside,
    SetCell,
    SetReference,
    SettleDoubt,
    TableEdit,
    Waiting,
)
from engine.data.editing.expression import computed_column, matching_rows
from engine.data.editing.expression_syntax import columns_in
from engine.data.editing.grouping import GroupRows
from engine.data.editing.joining import BringColumns, Matches, brought_column, match
from engine.data.editing.reshaped import refuse_doubts
from engine.data.editing.stacking import StackColumns
from engine.data.reading.doubts import answered
from engine.data.reading.table import cell_text
from engine.errors import InputError
from engine.progress import Progress
from engine.wording import LONG_LIST, joined


@dataclass(frozen=True, eq=False, kw_only=True)
class _Edited(Dataset):
    """Keeps its source and edits, so that applying edits one by one or all at once gives the same data."""

    source: Dataset
    edits: tuple[Edit, ...]
    matches: dict[BringColumns, Matches]


class Recipe:
    """The net effect of a list of edits, once later edits have replaced earlier ones."""

    def __init__(self, edits: Sequence[Edit]) -> None:
        self.condition = ""
        self.derived: dict[str, str | BringColumns] = {}
        """Each added column's expression, or the edit that brings it in."""
        self.set_aside: list[SetAside] = []
        self.steps: dict[str, list[ColumnEdit | Waiting]] = defaultdict(list)
        self.additions: list[AddZeroRows] = []
        for edit in edits[_after_reshaping(edits) :]:
            assert not isinstance(edit, Reshaping)
            match edit:
                case FilterRows():
                    self.condition = edit.condition
                case SetAside():
                    self.set_aside.append(edit)
                case BringColumns():
                    self.derived |= dict.fromkeys(edit.names, edit)
                case AddZeroRows():
                    self.additions.append(edit)
                case ComputeColumn():
                    self.derived[edit.column] = edit.expression
                    self.steps.pop(edit.column, None)
                case RemoveComputed():
                    self.derived.pop(edit.column, None)
                    self.steps.pop(edit.column, None)
                case _:
                    self.steps[edit.column].append(edit)
        self.expressions = {name: how for name, how in self.derived.items() if isinstance(how, str)}

    def leaving_out(self, row_numbers: Iterable[int]) -> FilterRows:
        """The filter with these rows left out as well."""
        condition = f"row() not in ({', '.join(map(str, sorted(row_numbers)))})"
        if not (earlier := self.condition):
            return FilterRows(condition)
        # Without any "or" in it, the earlier condition binds at least as tightly as "and".
        is_loose = "or" in earlier.lower() or "|" in earlier
        return FilterRows(f"({earlier}) and {condition}" if is_loose else f"{earlier} and {condition}")


def apply_edits(dataset: Dataset, edits: Sequence[Edit], progress: Progress | None = None) -> Dataset:
    """The data after further edits. `dataset` may itself be edited; untouched columns are shared with it."""
    progress, start = progress or Progress(), 0
    for place, edit in enumerate(edits):
        if isinstance(edit, Reshaping):
            dataset = _apply(dataset, edits[start:place], progress)
            for name in sorted(with_inputs(dataset, edit.inputs if isinstance(edit, GroupRows) else set())):
                refuse_doubts(dataset, dataset.column(name))
            dataset, start = edit.reshape(dataset, progress), place + 1
    return _apply(dataset, edits[start:], progress)


def _after_reshaping(edits: Sequence[Edit]) -> int:
    return max((place for place, edit in enumerate(edits, 1) if isinstance(edit, Reshaping)), default=0)


def _apply(dataset: Dataset, edits: Sequence[Edit], progress: Progress) -> Dataset:
    if not edits:
        return dataset
    source, earlier = (dataset.source, dataset.edits) if isinstance(dataset, _Edited) else (dataset, ())
    matches = dict(dataset.matches) if isinstance(dataset, _Edited) else {}
    history = (*earlier, *edits)
    _check_targets(source, history)
    recipe = Recipe(history)
    changed = {edit.column for edit in edits if not isinstance(edit, TableEdit)}
    changed |= {name for edit in edits if isinstance(edit, BringColumns) for name in edit.names}
    for addition in (edit for edit in edits if isinstance(edit, AddZeroRows)):
        source = _lengthened(source, addition)
        changed |= {*source.names, *recipe.derived}
    current = {column.name: column for column in dataset.columns}
    columns = {
        column.name: _follow(column, recipe, source) if column.name in changed else current[column.name]
        for column in source.columns
    }
    matched = set()
    for name, inputs in _in_order_of_need(recipe):
        progress.check()
        if name in changed or inputs & changed:
            known = replace(source, columns=tuple(columns.values()))
            if isinstance(how := recipe.derived[name], str):
                columns[name] = _compute(name, recipe, known, is_new=name in changed)
            else:
                if how not in matched:
                    matches[how] = match(known, how)
                    matched.add(how)
                columns[name] = _follow(brought_column(how, name, matches[how]), recipe, known)
            changed.add(name)
        else:
            columns[name] = current[name]
    table = replace(source, columns=tuple(columns[name] for name in (*source.names, *recipe.derived)))
    is_new = any(isinstance(edit, FilterRows | AddZeroRows) for edit in edits)
    stale = is_new or (recipe.condition and columns_in(recipe.condition) & changed)
    included = _filter(recipe.condition, table, is_new) if stale else dataset.included
    matches = {how: found for how, found in matches.items() if how in recipe.derived.values()}
    joins = (note for found in matches.values() for note in found.notes)
    notes = (*source.notes, *joins, *_notes(recipe, included))
    fields = (source.name, table.columns, source.row_numbers, included, notes)
    return _Edited(*fields, source=source, edits=history, matches=matches)


def before_recoding(dataset: Dataset) -> Dataset:
    """The same rows, with the columns as they were read or last reshaped."""
    return dataset.source if isinstance(dataset, _Edited) else dataset


def with_inputs(dataset: Dataset, names: set[str]) -> set[str]:
    """These columns, those that the filter reads, and those that any of them is computed from."""
    recipe = Recipe(dataset.edits if isinstance(dataset, _Edited) else ())
    names = names | (columns_in(recipe.condition) if recipe.condition else set())
    for name, inputs in reversed(_in_order_of_need(recipe)):
        if name in names:
            names |= inputs
    return names


def _lengthened(source: Dataset, addition: AddZeroRows) -> Dataset:
    table = addition.lookup.table
    added, missing = {column.name: column.values for column in table.columns}, np.full(table.n_rows, np.nan)
    columns = (
        replace(own, values=np.append(own.values, added.get(own.name, missing))) for own in source.columns
    )
    numbers = np.append(source.row_numbers, source.row_numbers[-1] + 1 + np.arange(table.n_rows))
    return replace(source, columns=tuple(columns), row_numbers=numbers)


def _check_targets(source: Dataset, edits: Sequence[Edit]) -> None:
    read, computed, brought = set(source.names), set[str](), set[str]()
    for edit in edits:
        match edit:
            case ComputeColumn(column=name) if name not in computed:
                if not name or name != cell_text(name):
                    raise InputError("The new column needs a name, without spaces at either end.")
                _check_free(name, read | computed | brought)
                computed.add(name)
            case BringColumns():
                for name in edit.names:
                    _check_free(name, read | computed | brought)
                brought.update(edit.names)
            case RemoveComputed(column=name):
                if name not in computed | brought:
                    raise InputError(f"“{name}” is not a computed column.")
                computed.discard(name)
                brought.discard(name)
            case SetCell(column=name) if name in computed:
                raise InputError(f"“{name}” is computed. Change its expression, or the cells that it reads.")
            case FilterRows() | Waiting() | SetAside() | GroupRows() | StackColumns():
                pass
            case _ if edit.column not in read and edit.column not in computed | brought:
                raise InputError(f"The data have no column called “{edit.column}”.")


def _check_free(name: str, taken: set[str]) -> None:
    if name.casefold() in map(str.casefold, taken):
        raise InputError(f"There is already a column called “{name}”. Choose another name.")


def _in_order_of_need(recipe: Recipe) -> list[tuple[str, set[str]]]:
    inputs = {
        name: columns_in(how) if isinstance(how, str) else set(how.keys)
        for name, how in recipe.derived.items()
    }
    try:
        return [(name, inputs[name]) for name in TopologicalSorter(inputs).static_order() if name in inputs]
    except CycleError as error:
        raise InputError(f"“{error.args[1][0]}” cannot be computed from itself.") from None


def _compute(name: str, recipe: Recipe, known: Dataset, is_new: bool) -> Column:
    try:
        return _follow(computed_column(name, recipe.expressions[name], known), recipe, known)
    except InputError as error:
        if is_new:
            raise
        raise InputError(f"That would break the computed column “{name}”; change it first. {error}") from None


def _filter(condition: str, table: Dataset, is_new: bool) -> Mask | None:
    if not condition:
        return None
    try:
        included = matching_rows(condition, table)
        if not included.any():
            raise InputError("No row meets the condition.")
    except InputError as error:
        if is_new:
            raise
        raise InputError(f"That would break the filter; change it first. {error}") from None
    return included


def _follow(column: Column, recipe: Recipe, source: Dataset) -> Column:
    """Apply a column's own edits. Cells typed one after another share one copy of its values."""
    chosen = None
    for typed, group in groupby(recipe.steps.get(column.name, ()), lambda edit: isinstance(edit, SetCell)):
        steps = list(group)
        if typed:
            cells = {_position(source, edit.row): edit.text for edit in steps if isinstance(edit, SetCell)}
            column = recode.set_cells(column, cells)
        for edit in steps:
            column = _recode(column, edit)
            chosen = edit.kind if isinstance(edit, ChangeKind) else chosen
    # Whole values do not turn back into counts a column that the user has said is a number.
    return replace(column, kind=Kind.NUMBER) if chosen is Kind.NUMBER else column


def _recode(column: Column, edit: ColumnEdit | Waiting) -> Column:
    match edit:
        case Waiting(edit=MergeLevels() | OrderLevels() as inner):
            present = tuple(own for own in inner.levels if recode.find_level(column.levels, own) is not None)
            return _recode(column, replace(inner, levels=present)) if present else column
        case Waiting():
            with suppress(InputError):
                return _recode(column, edit.edit)
            return column
        case SetCell():
            return column
        case MarkBadMissing():
            return replace(column, bad_cells={})
        case DeclareMissing():
            return recode.declare_missing(column, edit.code)
        case ChangeKind():
            return recode.change_kind(column, edit.kind)
        case MergeLevels():
            return recode.merge_levels(column, edit.levels, edit.into)
        case SetReference():
            return recode.put_first(column, [edit.level])
        case OrderLevels():
            return recode.put_first(column, edit.levels)
        case SettleDoubt():
            return answered(column, edit.topic, edit.answer)


def _position(source: Dataset, row: int) -> int:
    position = bisect_left(source.row_numbers, row)
    if position == source.n_rows or source.row_numbers[position] != row:
        raise InputError(f"The data have no row {row}.")
    return position


def _notes(recipe: Recipe, included: Mask | None) -> Iterator[str]:
    for name, expression in recipe.expressions.items():
        yield f"“{name}” was computed as {expression}."
    yield from (f"Data edit: {edit.description}." for edit in recipe.additions)
    if recipe.set_aside:
        lost = joined([edit.what for edit in recipe.set_aside], most=LONG_LIST)
        yield f"Not applied, since the rows that they name were not found in the newer data: {lost}."
    for name, steps in recipe.steps.items():
        rows = sorted({edit.row for edit in steps if isinstance(edit, SetCell)})
        if many := len(rows) > LONG_LIST:
            yield f"Cells of “{name}” were edited in rows {joined(list(map(str, rows)), most=LONG_LIST)}."
        yield from (
            f"Data edit: {edit.description}." for edit in steps if not (many and isinstance(edit, SetCell))
        )
    if included is not None and recipe.condition:
        yield f"A filter keeps {included.sum():,} of {len(included):,} rows: those where {recipe.condition}."
