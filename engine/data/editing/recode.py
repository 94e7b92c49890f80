"""Changes to one column. Each gives a new column and leaves the old one as it was."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Floats, Indices, Mask
from engine.data.dataset import Column, Kind
from engine.data.numbering import whole_codes
from engine.data.reading.cells import column_from_texts, numeric_kind, parse_cell
from engine.data.reading.missing import MISSING_LEVELS
from engine.data.reading.table import cell_text
from engine.errors import InputError

MAX_DISTINCT = 100_000
"""The most different values that a column may have for its kind to be changed by rereading its text."""


def find_level(levels: Sequence[str], text: str) -> int | None:
    """The level as typed, and failing that one which differs only in spaces or letter case."""
    if text in levels:
        return levels.index(text)
    wanted = cell_text(text).casefold()
    return next((code for code, level in enumerate(levels) if level.casefold() == wanted), None)


def shown_as(values: Floats, value: float) -> Mask:
    """Equal to the 15 digits that are displayed. Whole numbers must match exactly."""
    slack = 0 if value % 1 == 0 else abs(value) * 5e-15
    return (values >= value - slack) & (values <= value + slack)


def number_level(value: float) -> str:
    """Long identifiers keep every digit, or different ones would become one level."""
    return f"{value + 0.0:.0f}" if float(value).is_integer() and abs(value) < 1e21 else f"{value:.15g}"


def take_codes(table: Sequence[float] | Floats, codes: Floats) -> Floats:
    """`table[code]` for each row, and NaN where the code is missing."""
    return np.asarray(np.append(np.asarray(table, dtype=np.float64), np.nan)[whole_codes(codes)])


def take_rows(column: Column, positions: Indices) -> Column:
    """The cells at those positions, which may repeat. −1 gives a missing value."""
    rows = np.flatnonzero(np.isin(positions, list(column.bad_cells))).tolist() if column.bad_cells else []
    bad_cells = {row: column.bad_cells[at] for row, at in zip(rows, positions[rows].tolist(), strict=True)}
    taken = replace(column, values=np.append(column.values, np.nan)[positions], bad_cells=bad_cells)
    return settled(taken) if taken.levels else taken


def set_cells(column: Column, texts: Mapping[int, str]) -> Column:
    """Type into cells, by position. Empty text makes a cell missing."""
    values, levels = column.values.copy(), list(column.levels)
    for row, text in texts.items():
        if column.kind is not Kind.CATEGORY:
            values[row] = _parse(column, text)
        elif (code := find_level(levels, text)) is not None:
            values[row] = code
        elif not (level := cell_text(text)) or level in MISSING_LEVELS:
            values[row] = np.nan
        else:
            values[row] = len(levels)
            levels.append(level)
    bad_cells = {row: text for row, text in column.bad_cells.items() if row not in texts}
    return settled(replace(column, values=values, levels=tuple(levels), bad_cells=bad_cells))


def declare_missing(column: Column, code: str) -> Column:
    """Make missing every cell that holds `code`, which may be a value, a level or a bad cell's text."""
    wanted = cell_text(code).casefold()
    bad_cells = {row: text for row, text in column.bad_cells.items() if cell_text(text).casefold() != wanted}
    if len(bad_cells) < len(column.bad_cells):
        return replace(column, bad_cells=bad_cells)
    if column.kind is Kind.CATEGORY:
        level = find_level(column.levels, code)
        value = np.nan if level is None else level
    else:
        value = _parse(column, code)
    matches = shown_as(column.values, value)
    if not matches.any():
        raise InputError(f"No cell of “{column.name}” holds “{code}”.")
    return settled(replace(column, values=np.where(matches, np.nan, column.values)))


def merge_levels(column: Column, levels: Collection[str], into: str) -> Column:
    """The merged level stands where the first of its parts stood, so a reference stays the reference."""
    if not cell_text(into):
        raise InputError("The merged level needs a name.")
    codes = {_level_code(column, level) for level in levels}
    name = cell_text(into)
    existing = find_level(column.levels, into if into in column.levels else name)
    if existing is not None and existing not in codes:
        codes.add(existing)
        name = column.levels[existing]
    first, *gone = sorted(codes)
    places = np.cumsum(np.isin(np.arange(len(column.levels)), gone, invert=True), dtype=float) - 1
    places[gone] = first
    later = (old for code, old in enumerate(column.levels) if code > first and code not in codes)
    names = (*column.levels[:first], name, *later)
    return replace(column, values=take_codes(places, column.values), levels=names)


def put_first(column: Column, levels: Sequence[str]) -> Column:
    named = set(levels)  # a search for each of thousands of levels would take minutes
    exact = {level: code for code, level in enumerate(column.levels) if level in named}
    first = dict.fromkeys(exact[level] if level in exact else _level_code(column, level) for level in levels)
    order = [*first, *(code for code in range(len(column.levels)) if code not in first)]
    values = take_codes(np.argsort(order, kind="stable").astype(float), column.values)
    return replace(column, values=values, levels=tuple(column.levels[code] for code in order))


def with_levels(column: Column, levels: Sequence[str]) -> Column:
    """The same cells, coded on a list that holds all of the column's levels."""
    return relevel(column, column.levels, order=levels)


def change_kind(column: Column, kind: Kind) -> Column:
    if kind is column.kind:
        return column
    if kind is Kind.CATEGORY:
        return as_category(column)
    if column.kind is Kind.CATEGORY or kind is Kind.DATE:
        column = _reread(as_category(column), kind)
    if kind is Kind.COUNT and numeric_kind(column.values) is not Kind.COUNT:
        rows = np.flatnonzero((column.values < 0) | (np.floor(column.values) < column.values))
        example = f", such as {column.text(int(rows[0]))}" if len(rows) else ""
        raise InputError(
            f"“{column.name}” cannot be a count: some values are negative or fractional{example}.",
            column.name,
            rows[:1000].tolist(),
        )
    return replace(column, kind=kind)


def as_category(column: Column) -> Column:
    """Levels are in the order of their values, and the text of bad cells comes last."""
    if column.kind is Kind.CATEGORY:
        return column
    missing = np.isnan(column.values)
    distinct = np.unique(column.values[~missing])
    _check_distinct(column, len(distinct))
    codes = np.where(missing, np.nan, np.searchsorted(distinct, column.values))
    codes[list(column.bad_cells)] = len(distinct) + np.arange(len(column.bad_cells))
    spellings: dict[str, str] = {}
    texts = [
        *map(number_level if column.is_numeric else column.format, distinct),
        *map(cell_text, column.bad_cells.values()),
    ]
    names = [spellings.setdefault(text.casefold(), text) for text in texts]
    return relevel(Column(column.name, Kind.CATEGORY, codes, label=column.label), names)


def _reread(category: Column, kind: Kind) -> Column:
    """Read each level once as a number or a date. Those that are neither become bad cells."""
    read = column_from_texts(
        category.name, list(category.levels), Kind.DATE if kind is Kind.DATE else Kind.NUMBER
    )
    if category.levels and np.isnan(read.values).all():
        example = f"such as “{category.levels[0]}”"
        raise InputError(f"“{category.name}” cannot be a {kind}: none of its values, {example}, is one.")
    return replace(take_rows(read, whole_codes(category.values)), label=category.label)


def _check_distinct(column: Column, count: int) -> None:
    if count > MAX_DISTINCT:
        raise InputError(
            f"“{column.name}” has {count:,} different values, and at most {MAX_DISTINCT:,} can be converted."
        )


def _parse(column: Column, text: str) -> float:
    try:
        return parse_cell(text, Kind.NUMBER if column.is_numeric else column.kind)
    except InputError as error:
        raise InputError(f"“{column.name}” was not changed. {error}") from None


def _level_code(column: Column, level: str) -> int:
    code = find_level(column.levels, level)
    if code is None:
        raise InputError(f"“{column.name}” has no level “{level}”.")
    return code


def relevel(column: Column, names: Sequence[str], order: Sequence[str] = ()) -> Column:
    """Give each code the level `names[code]`."""
    codes: dict[str, int] = {}
    for level in order:  # a loop lets the window's thread in
        codes.setdefault(level, len(codes))
    values = take_codes([codes.setdefault(name, len(codes)) for name in names], column.values)
    return replace(column, values=values, levels=tuple(codes))


def settled(column: Column) -> Column:
    """After values change, a column is a count only if it holds counts, and keeps no empty level."""
    if column.is_numeric:
        return replace(column, kind=numeric_kind(column.values))
    if column.kind is Kind.DATE:
        return column
    used = np.zeros(len(column.levels), dtype=bool)
    used[column.values[~np.isnan(column.values)].astype(np.intp)] = True
    if used.all():
        return column
    levels = tuple(level for level, kept in zip(column.levels, used, strict=True) if kept)
    return replace(column, values=take_codes(np.cumsum(used) - 1.0, column.values), levels=levels)
