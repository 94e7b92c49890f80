"""An older and a newer version of a table: what differs, which rows are the same, and both as one."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.arrays import Indices
from engine.data import limits
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing import recode
from engine.data.numbering import whole_codes
from engine.errors import InputError
from engine.progress import Progress
from engine.wording import LONG_LIST, counted, plural, quoted, quoted_list

_IN_PLACE = 0.9
_RECOGNISED = 0.5


def conformed(old: Dataset, new: Dataset) -> Dataset:
    """The newer table with the older one's spelling of names, kinds and order of levels.

    Otherwise codes could turn into a slope, or a new level into the reference, without a word.
    """
    known = {column.name: column for column in old.columns}
    absent = {name.casefold(): name for name in known.keys() - set(new.names)}
    columns = []
    for column in new.columns:
        name = column.name if column.name in known else absent.pop(column.name.casefold(), column.name)
        columns.append(_like(known[name], replace(column, name=name)) if name in known else column)
    return replace(new, columns=tuple(columns))


def _like(old: Column, new: Column) -> Column:
    if np.isnan(new.values).all() and not new.bad_cells:
        return replace(new, kind=old.kind, levels=())
    if Kind.CATEGORY in (old.kind, new.kind):
        with suppress(InputError):  # `differences` then names the change of kind.
            new = recode.change_kind(new, Kind.NUMBER if old.is_numeric else old.kind)
            new = recode.settled(new)
    if not (old.levels and new.levels):
        return new
    present = set(new.levels)
    return recode.with_levels(new, [*(level for level in old.levels if level in present), *new.levels])


def is_other_kind(old: Column, new: Column) -> bool:
    has_values = not np.isnan(old.values).all()
    return has_values and old.kind is not new.kind and not (old.is_numeric and new.is_numeric)


def differences(old: Dataset, new: Dataset, append: bool) -> Iterator[str]:
    """In the columns and levels. `new` is conformed."""
    before = {column.name: column for column in old.columns}
    if added := [name for name in new.names if name not in before]:
        empty = ", missing in the earlier rows" if append else ""
        yield f"New {plural('column', len(added))}{empty}: {quoted_list(added, most=LONG_LIST)}."
    if gone := [name for name in before if name not in new.names]:
        heading = "Missing in the added rows" if append else f"{plural('Column', len(gone))} no longer there"
        yield f"{heading}: {quoted_list(gone, most=LONG_LIST)}."
    for column in new.columns:
        if column.name in before:
            yield from _column_differences(before[column.name], column, append)


def _column_differences(old: Column, new: Column, append: bool) -> Iterator[str]:
    name = quoted(new.name)
    if is_other_kind(old, new):
        yield f"{name} was a {old.kind}, and is now a {new.kind}."
        return
    if old.kind is Kind.COUNT and new.kind is Kind.NUMBER:
        yield f"{name} held counts, and now has negative or fractional values."
    if new.bad_cells:
        example = quoted(next(iter(new.bad_cells.values())))
        yield f"{name} has {counted(len(new.bad_cells), 'cell')} with text, such as {example}."
    earlier, later = set(old.levels), set(new.levels)
    if added := [level for level in new.levels if level not in earlier]:
        yield f"{name} has the new {plural('level', len(added))} {quoted_list(added, most=LONG_LIST)}."
    if not append and (gone := [level for level in old.levels if level not in later]):
        first = (
            f" Its first level is now {quoted(new.levels[0])}." if later and gone[0] == old.levels[0] else ""
        )
        yield f"{name} no longer has {quoted_list(gone, most=LONG_LIST)}.{first}"


def appended(old: Dataset, new: Dataset, progress: Progress) -> Dataset:
    """The conformed `new` below `old`, whose rows keep their numbers."""
    upper, lower = ({column.name: column for column in table.columns} for table in (old, new))
    limits.check_size(old.n_rows + new.n_rows, len(upper | lower))
    columns = []
    for name, either in (lower | upper).items():
        progress.check()
        top, bottom = upper.get(name, _empty(either, old.n_rows)), lower.get(name, _empty(either, new.n_rows))
        if is_other_kind(top, bottom):
            raise InputError(
                f"{quoted(name)} is a {top.kind} in the project and a {bottom.kind} in {quoted(new.name)}, "
                "so their rows cannot share a column."
            )
        if levels := tuple(dict.fromkeys((*top.levels, *bottom.levels))):
            bottom = recode.with_levels(bottom, levels)
        kind = top.kind if top.kind is Kind.NUMBER and bottom.is_numeric else bottom.kind
        bad_cells = {**top.bad_cells, **{old.n_rows + row: text for row, text in bottom.bad_cells.items()}}
        values = np.concatenate([top.values, bottom.values])
        doubts = tuple(dict.fromkeys((*top.doubts, *bottom.doubts)))
        columns.append(Column(name, kind, values, levels, bad_cells, top.label, doubts))
    order = {name: place for place, name in enumerate(upper | lower)}
    columns.sort(key=lambda column: order[column.name])
    numbers = new.row_numbers + (shift := old.row_numbers[-1] + 1 - new.row_numbers[0])
    notes = (
        *old.notes,
        f"Rows {numbers[0]} to {numbers[-1]} were appended from {quoted(new.name)}, where their numbers are "
        f"{abs(shift):,} {'lower' if shift >= 0 else 'higher'}.",
        *(f"In {quoted(new.name)}: {note}" for note in new.notes),
    )
    return Dataset(old.name, tuple(columns), np.concatenate([old.row_numbers, numbers]), notes=notes)


def _empty(like: Column, rows: int) -> Column:
    return Column(like.name, like.kind, np.full(rows, np.nan))


def repeated_rows(old: Dataset, new: Dataset, progress: Progress) -> int:
    """How many of the newer rows the older table has already; 0 if its own rows often repeat."""
    earlier, later = map(pd.Index, _fingerprints(old, new, progress))
    return int(later.isin(earlier).sum()) if earlier.nunique() > _IN_PLACE * len(earlier) else 0


def same_rows(old: Dataset, new: Dataset, progress: Progress) -> Indices:
    """Each older row's position in the newer table, or −1 unless that is certain.

    The row must be alike in every shared column. Two records can be alike by chance, so the tables must
    also agree as wholes: nearly all rows stand where they stood, or most are found once in each.
    """
    earlier, later = _fingerprints(old, new, progress)
    found = np.full(old.n_rows, -1)
    lone = [np.flatnonzero(~pd.Index(prints).duplicated(keep=False)) for prints in (earlier, later)]
    progress.check()
    places = pd.Index(later[lone[1]]).get_indexer(pd.Index(earlier[lone[0]]))
    shorter = min(old.n_rows, new.n_rows)
    if np.count_nonzero(places >= 0) >= _RECOGNISED * shorter:
        found[lone[0]] = np.append(lone[1], -1)[places]
    unmoved = np.flatnonzero(earlier[:shorter] == later[:shorter])
    if len(unmoved) >= _IN_PLACE * shorter:
        found[unmoved] = unmoved
    return found


def _fingerprints(old: Dataset, new: Dataset, progress: Progress) -> list[NDArray[np.uint64]]:
    shared = set(old.names) & set(new.names)
    tables = []
    for table in (old, new):
        prints = np.zeros(table.n_rows, np.uint64)
        for column in sorted((own for own in table.columns if own.name in shared), key=lambda own: own.name):
            progress.check()
            prints = pd.util.hash_array(prints) ^ _hashed(column)
        tables.append(prints)
    return tables


def _hashed(column: Column) -> NDArray[np.uint64]:
    missing = np.isnan(column.values)
    if column.kind is Kind.CATEGORY:
        levels = pd.util.hash_array(np.array([*column.levels, ""], object))
        hashes = levels[whole_codes(column.values)]
    else:
        hashes = pd.util.hash_array(column.values + 0.0)
    hashes[missing] = 1
    if column.bad_cells:
        hashes[list(column.bad_cells)] = pd.util.hash_array(np.array(list(column.bad_cells.values()), object))
    return np.asarray(hashes)
