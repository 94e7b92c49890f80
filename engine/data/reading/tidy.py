"""Removing what surrounds a table and is no part of it, and giving each column a name of its own."""

import re

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Mask
from engine.data.reading.header import is_word
from engine.data.reading.options import ANSWERS, Doubt, ReadOptions
from engine.data.reading.survey import is_value
from engine.data.reading.table import Table
from engine.progress import Progress
from engine.wording import quoted, quoted_list, rows_phrase

_LONGEST_FOOTER = 50
_MOST_GAPS, _LONGEST_TITLE, _JUDGED_COLUMNS = 200, 4, 60
_FOOTNOTE = re.compile(
    r"[*†‡©]|```|#(?: |#|$)|\(?\d+ (?:rows|records)\b|(?:data )?(?:sources?|notes?|quelle|fuente|fonte) ?:"
    r"|(?:\S+ ){4}",
    re.IGNORECASE,
).match


def cut_other_tables(table: Table, options: ReadOptions, progress: Progress) -> None:
    """Ask about what looks like a second table beside or under the first, and leave it out if it is one."""
    only_first = options.answer("tables") == "first"
    found = []
    if (side := _start_beside(table)) is not None:
        found.append((f"column {_letters(side)}, with {quoted(table.names[side])}", list[int]()))
        if only_first:
            del table.names[side:], table.columns[side:]
    if (below := _start_below(table)) is not None:
        number = int(table.row_numbers[below])
        found.append((f"row {number}, with {quoted(_texts(table, below)[0])}", [number]))
        if only_first:
            table.drop(np.arange(len(table.row_numbers)) >= below, progress)
    if found:
        where = ", and at ".join(place for place, _ in found)
        text = f"Does another table begin at {where}?"
        table.doubts.append(Doubt("tables", "", text, ANSWERS["tables"], found[-1][1]))
        if only_first:
            table.notes.append(f"Left out as another table: what begins at {where}.")


def _start_beside(table: Table) -> int | None:
    """After an empty column, where the names repeat or the two sides differ in length."""
    names = table.names
    for at in range(2, len(names)):
        if names[at] and not names[at - 1] and any(names[:at]) and not table.columns[at - 1].filled().any():
            left, right = (
                np.flatnonzero(np.any([cells.filled() for cells in side], axis=0)).max(initial=0)
                for side in (table.columns[:at], table.columns[at:])
            )
            if left != right or names[at] in names[:at]:
                return at
    return None


def _start_below(table: Table) -> int | None:
    """After a blank row and perhaps a title: a row of names, which has words where the table has values."""
    written = np.zeros(len(table.row_numbers), bool)
    for cells in table.columns:
        written |= cells.filled()
        if written.all():
            return None
    rows = np.flatnonzero(written)
    top = rows[:_LONGEST_TITLE].tolist()
    valued = [own for own in table.columns[:_JUDGED_COLUMNS] if any(is_value(own.text(row)) for row in top)]
    for gap in np.flatnonzero(np.diff(rows) > 1)[:_MOST_GAPS].tolist():
        for row in rows[gap + 1 : -1][:_LONGEST_TITLE].tolist():
            texts = _texts(table, row)
            if len(texts) > 1:
                are_names = all(map(is_word, texts)) and any(cells.text(row) for cells in valued)
                is_headed = are_names and any(map(is_value, _texts(table, row + 1)))
                if is_headed or texts[0] == next(filter(None, table.names), None):
                    return int(rows[gap + 1])
                break
    return None


def tidy(table: Table, progress: Progress) -> None:
    filled = np.zeros(len(table.row_numbers), np.int16)
    for cells in table.columns:
        progress.check()
        filled += cells.filled()
    unwanted = filled == 0
    for rows, what in (
        (_repeated_headers(table), "a repeat of the header"),
        (_footnotes(table, filled), "notes under the table"),
    ):
        if rows.any():
            table.notes.append(f"Left out as {what}: {rows_phrase(table.row_numbers[rows])}.")
            unwanted |= rows
    table.drop(unwanted, progress)
    kept = [at for at, name in enumerate(table.names) if name or table.columns[at].filled().any()]
    names = [table.names[position] or f"column {_letters(position)}" for position in kept]
    table.columns = [table.columns[position] for position in kept]
    table.names = _distinct(names)
    if renamed := [new for new, old in zip(table.names, names, strict=True) if new != old]:
        table.notes.append(f"Columns that repeat an earlier name are called {quoted_list(renamed)}.")


def _letters(position: int) -> str:
    """A column's name in a spreadsheet program."""
    higher, letter = divmod(position, 26)
    return (_letters(higher - 1) if higher else "") + chr(ord("A") + letter)


def _distinct(names: list[str]) -> list[str]:
    reserved, given = set(names), dict[str, None]()
    for name in names:
        candidate, copy = name, 1
        while candidate in given or (copy > 1 and candidate in reserved):
            copy += 1
            candidate = f"{name}_{copy}"
        given[candidate] = None
    return list(given)


def _repeated_headers(table: Table) -> Mask:
    """Where files or pages were joined end to end."""
    named = [(name, cells) for name, cells in zip(table.names, table.columns, strict=True) if name]
    words = [(name, cells) for name, cells in named if not is_value(name)]
    repeats = np.full(len(table.row_numbers), bool(words))
    for name, cells in words:
        if name not in cells.texts:
            return np.zeros_like(repeats)
        repeats &= cells.codes == cells.texts.index(name)
    return repeats


def _footnotes(table: Table, filled: NDArray[np.int16]) -> Mask:
    """Last rows that are too narrow to be data, from the first that reads like a note or stands apart."""
    notes = np.zeros(len(filled), bool)
    last_rows = np.flatnonzero(filled)[-_LONGEST_FOOTER - 1 :].tolist()
    width = int(filled[last_rows].max(initial=0))
    for row in reversed(last_rows[1:]):
        texts, is_apart = _texts(table, row), not filled[row - 1]
        is_marked = _FOOTNOTE(texts[0]) and (len(texts) < width or is_apart)
        codes = next(cells for cells in table.columns if cells.text(row)).codes
        is_level = codes is None or (codes[:row] == codes[row]).any()
        if is_level or not (is_marked or (2 * len(texts) <= width and not any(map(is_value, texts)))):
            break
        if is_marked or is_apart:
            notes[row:] = filled[row:] > 0
    return notes


def _texts(table: Table, row: int) -> list[str]:
    return [text for cells in table.columns if (text := cells.text(row))]
