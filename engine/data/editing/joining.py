"""Columns looked up in a second table by a key. No row is ever dropped or repeated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Indices
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing import recode, reshaped
from engine.data.numbering import whole_codes
from engine.errors import InputError
from engine.wording import counted, joined, quoted, quoted_list, rows_phrase

_LISTED = 5


class Lookup:
    """A table that belongs to an edit, and that the project keeps."""

    def __init__(self, table: Dataset) -> None:
        self.table = table


@dataclass(frozen=True)
class BringColumns:
    """Like computed columns, these follow later edits, so correcting a key finds its match."""

    keys: tuple[str, ...]
    lookup: Lookup
    """Its key columns come first, and then those to bring in."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.lookup.table.names[len(self.keys) :]

    @property
    def description(self) -> str:
        source = quoted(self.lookup.table.name)
        return f"Bring in {quoted_list(self.names)} from {source} by {quoted_list(self.keys)}"


@dataclass(frozen=True, eq=False)
class Matches:
    rows: Indices
    """For each row, its position in the second table, or −1."""
    notes: tuple[str, ...]


def bring_columns(
    dataset: Dataset, other: Dataset, keys: Sequence[tuple[str, str]], names: Sequence[str]
) -> BringColumns:
    """`keys` pairs a column of the data with one of `other`. A name that is taken gets a number."""
    if not keys or not names:
        raise InputError("Choose a key to match the rows by, and a column to bring in.")
    own = tuple(column.name for column in reshaped.named_once(dataset, [name for name, _ in keys]))
    columns = reshaped.named_once(other, [*(name for _, name in keys), *names])
    taken = [*dataset.names, *(name for _, name in keys)]
    for place in range(len(keys), len(columns)):
        taken.append(reshaped.free_name(columns[place].name, taken))
        columns[place] = replace(columns[place], name=taken[-1])
    return BringColumns(
        own, Lookup(Dataset(other.name, tuple(columns), other.row_numbers, notes=other.notes))
    )


def match(dataset: Dataset, edit: BringColumns) -> Matches:
    table = edit.lookup.table
    keys = [dataset.column(name) for name in edit.keys]
    ours, theirs, size = _codes(keys, table)
    usable = np.flatnonzero(theirs >= 0)
    first = np.full(size + 1, -1)  # The last place answers for −1.
    first[theirs[usable[::-1]]] = usable[::-1]
    rows = first[ours]
    used = np.zeros(table.n_rows + 1, bool)
    used[rows] = True
    if not used[:-1].any():
        raise InputError(
            f"No row has a match in {quoted(table.name)}. The data have keys such as {_key(keys, 0)}, "
            f"and that table has {_key(table.columns[: len(keys)], 0)}."
        )
    repeats = usable[(first[theirs[usable]] != usable) & used[first[theirs[usable]]]]
    _refuse_conflicts(edit, repeats, first[theirs[repeats]], theirs)
    notes = [f"Data edit: {edit.description}."]
    if used[-1]:
        notes.append(_unmatched(dataset, keys, np.flatnonzero(rows < 0), edit))
    if len(repeats):
        example = _key(table.columns[: len(keys)], repeats[0])
        notes.append(f"{quoted(table.name)} repeats keys, such as {example}, with the same values each time.")
    used[repeats] = True
    if len(spare := np.flatnonzero(~used[:-1])):
        notes.append(
            f"Nothing in the data matches {counted(len(spare), 'row')} of {quoted(table.name)}: "
            f"{_some_keys(table.columns[: len(keys)], spare)}."
        )
    return Matches(rows, (*notes, *(f"In {quoted(table.name)}: {note}" for note in table.notes)))


def brought_column(edit: BringColumns, name: str, matches: Matches) -> Column:
    column = edit.lookup.table.column(name)
    label = column.label or f"From {edit.lookup.table.name}"
    return replace(recode.take_rows(column, matches.rows), label=label)


def _codes(keys: Sequence[Column], table: Dataset) -> tuple[Indices, Indices, int]:
    """A number for each key in the second table, for the rows of both; −1 where there is none."""
    ours, theirs, size = _key_codes(keys[0], table.columns[0])
    for own, other in zip(keys[1:], table.columns[1:], strict=False):
        more_ours, more_theirs, count = _key_codes(own, other)
        ours = np.where((ours < 0) | (more_ours < 0), -1, ours * count + more_ours)
        theirs = np.where((theirs < 0) | (more_theirs < 0), -1, theirs * count + more_theirs)
        size *= count
        if size > len(ours) + len(theirs):
            ours, theirs, size = _positions(ours.astype(float), np.where(theirs < 0, np.nan, theirs))
    return ours, theirs, size


def _key_codes(own: Column, other: Column) -> tuple[Indices, Indices, int]:
    if Kind.CATEGORY in (own.kind, other.kind):
        own, other = recode.as_category(own), recode.as_category(other)
        codes = {level: code for code, level in enumerate(other.levels)}
        table = np.array([*(codes.get(level, -1) for level in own.levels), -1])
        return table[whole_codes(own.values)], whole_codes(other.values), len(codes)
    if own.kind is Kind.DATE and reshaped.holds_years(other):
        return _positions(np.floor(reshaped.months_of(own.values) / 12) + 1970, other.values)
    if own.is_numeric != other.is_numeric:
        raise InputError(
            f"{quoted(own.name)} is a {own.kind}, so it cannot be matched with the {other.kind} "
            f"{quoted(other.name)}."
        )
    return _positions(own.values, other.values)


def _positions(ours: Floats, theirs: Floats) -> tuple[Indices, Indices, int]:
    import pandas as pd

    codes, distinct = pd.factorize(theirs)
    return pd.Index(distinct).get_indexer(pd.Index(ours, copy=False)), codes, len(distinct)


def _refuse_conflicts(edit: BringColumns, repeats: Indices, firsts: Indices, codes: Indices) -> None:
    table = edit.lookup.table
    for column in table.columns[len(edit.keys) :]:
        later, earlier = column.values[repeats], column.values[firsts]
        differing = repeats[(later != earlier) & ~(np.isnan(later) & np.isnan(earlier))]
        if len(differing):
            rows = table.row_numbers[codes == codes[differing[0]]]
            keys = table.columns[: len(edit.keys)]
            others = differing[codes[differing] != codes[differing[0]]]
            more = f" The same goes for {_some_keys(keys, others)}." if len(others) else ""
            raise InputError(
                f"{quoted(table.name)} has the key {_key(keys, differing[0])} in {rows_phrase(rows)}, with "
                f"different values of {quoted(column.name)}.{more} Match by a further column, such as the "
                "year, so that each key has one row."
            )


def _unmatched(dataset: Dataset, keys: Sequence[Column], rows: Indices, edit: BringColumns) -> str:
    return reshaped.Caution(
        f"No match in {quoted(edit.lookup.table.name)} for {counted(len(rows), 'row')} "
        f"({rows_phrase(dataset.row_numbers[rows])}), kept with {quoted_list(edit.names)} missing: "
        f"{_some_keys(keys, rows)}."
    )


def _key(keys: Sequence[Column], row: int) -> str:
    return quoted(", ".join(column.text(int(row)) or "(missing)" for column in keys))


def _some_keys(keys: Sequence[Column], rows: Indices) -> str:
    """The first few that differ."""
    texts: list[str] = []
    while len(rows) and len(texts) < _LISTED:
        texts.append(_key(keys, rows[0]))
        differs = np.zeros(len(rows), bool)
        for column in keys:
            values = column.values[rows]
            differs |= ~np.isnan(values) if np.isnan(values[0]) else values != values[0]
        rows = rows[differs]
    return joined([*texts, "others"] if len(rows) else texts)
