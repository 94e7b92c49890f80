"""Finding the row of column names among the first rows of a sheet or a text file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from engine.data.reading.missing import is_missing_value
from engine.data.reading.numbers import read_number
from engine.data.reading.options import NO_HEADER, Doubt, ReadOptions
from engine.data.reading.survey import is_value
from engine.data.reading.table import Cells, Table
from engine.errors import InputError
from engine.wording import quoted, rows_phrase

SAMPLE_ROWS = 200
_JUDGED_ROWS = 60
_JUDGED_COLUMNS = 60
_LONGEST_PREAMBLE = 25
_YEAR = re.compile(r"(?:1[89]|2[01])\d\d").fullmatch
_UNIT = re.compile(r"[(\[].*[)\]]|[-:=_+ ]+|%").fullmatch
_RULE = re.compile(r"[-=_]{2}|:-").search
_QUALTRICS_KEY = '{"ImportId"'

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    row: int
    """As a spreadsheet program numbers it, or `NO_HEADER`."""
    names: list[str]
    rows_above_data: int
    notes: list[str]
    doubts: list[Doubt] = field(default_factory=list)

    def over(self, columns: list[Cells]) -> Table:
        names = self.names + [""] * (len(columns) - len(self.names))
        numbers = np.arange(len(columns[0].numbers)) + self.rows_above_data + 1
        return Table(names, columns, numbers, self.notes[:], doubts=self.doubts[:])


def find_header(rows: Sequence[Row], options: ReadOptions) -> Header:
    """`rows` are the first ones, from row 1, as clean text."""
    if not any(map(any, rows)):
        raise InputError("The file is empty: there are no data in it.")
    if options.header_row:
        if options.header_row > len(rows) or not any(rows[options.header_row - 1]):
            raise InputError(f"Row {options.header_row} is empty, so it cannot hold the column names.")
        return _header_at(options.header_row - 1, rows, [])
    top = _Top(rows)
    first = top.first_row()
    above = [index + 1 for index in range(first) if any(rows[index])]
    notes = [f"Left out as a title above the table: {rows_phrase(above)}."] if above else []
    if options.header_row == NO_HEADER:
        return Header(NO_HEADER, [""] * max(map(len, rows[first:])), first, notes)
    answers = {} if top.holds_names(first) else {str(NO_HEADER): "there are none: it holds data"}
    # What looks like a long title may be a table, or the first rows of this one.
    with_numbers = [row for row in above if _filled(rows[row - 1]) > 1 and _has_number(rows[row - 1])]
    if len(with_numbers) > 1:
        start = max((row for row in above if row < with_numbers[0]), default=with_numbers[0])
        answers[str(start)] = f"in row {start}, which begins {_beginning(rows[start - 1])}"
    header = _header_at(first, rows, notes)
    if header.rows_above_data == header.row and top.is_named_again(first):
        answers[str(first + 2)] = f"in row {first + 2}, which begins {_beginning(rows[first + 1])}"
    text = f"Are the names of the columns in row {first + 1}, which begins {_beginning(rows[first])}?"
    doubt = Doubt("header-row", "", text, {str(first + 1): "they are"} | answers)
    return replace(header, doubts=[doubt] if answers else [])


def holds_values(rows: Sequence[Row]) -> bool:
    """Whether any column is mostly numbers or dates, as in a table and not in a page of notes."""
    return any(map(any, rows)) and bool(_Top(rows).value_columns)


def _header_at(index: int, rows: Sequence[Row], notes: list[str]) -> Header:
    names = list(rows[index])
    if index and _filled(rows[index - 1]) > 1:
        # A name that spans two header rows is stored in the upper one.
        names = [name or _cell(rows[index - 1], at) for at, name in enumerate(names)]
    if index + 2 < len(rows) and _cell(rows[index + 2], 0).startswith(_QUALTRICS_KEY):
        note = f"Left out as Qualtrics's questions and keys: {rows_phrase([index + 2, index + 3])}."
        return Header(index + 1, names, index + 3, [*notes, note])
    if index + 1 < len(rows) and _holds_units(rows[index + 1], rows[index + 2 :]):
        note = f"Left out as a line of units or a rule under the names: row {index + 2}."
        return Header(index + 1, names, index + 2, [*notes, note])
    return Header(index + 1, names, index + 1, notes)


def _holds_units(row: Row, below: Sequence[Row]) -> bool:
    """Units or a ruled line. A dash in every cell, or brackets over words, are data: “-”, “+”, “(none)”."""
    written = {column: text for column, text in enumerate(row) if text}
    if not written or not all(_UNIT(text) and not is_value(text) for text in written.values()):
        return False
    skips_columns = 1 < len(written) < len(row)
    return all(map(_RULE, written.values())) or any(
        (skips_columns or text[0] in "([%") and any(is_value(_cell(later, column)) for later in below)
        for column, text in written.items()
    )


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def is_word(text: str) -> bool:
    return bool(text) and not is_missing_value(text) and not is_value(text)


def _has_number(row: Row) -> bool:
    return not _is_remark(row) and any(not np.isnan(read_number(text)).all() for text in row)


def _beginning(row: Row) -> str:
    return quoted(", ".join(list(filter(None, row))[:3]))


def _is_remark(row: Row) -> bool:
    first = next(filter(None, row))
    return first.startswith(("# ", "##", "//")) or first.endswith(":")


def _cell(row: Row, column: int) -> str:
    return row[column] if column < len(row) else ""


class _Top:
    """The first rows, and the shape of the table that most of them belong to."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        written = [row for row in rows if any(row)]
        body = [row for row in written if not _is_remark(row)] or written
        usual = sorted(map(_filled, body))[len(body) * 3 // 4]
        self._least_filled = max(usual // 2 + 1, min(usual, 2))
        self._body = [row for row in body if _filled(row) >= self._least_filled][1:][-_JUDGED_ROWS:]
        used = [column for column in range(max(map(len, body))) if any(_cell(row, column) for row in body)]
        self._columns = used[:_JUDGED_COLUMNS]
        self.value_columns = [column for column in self._columns if self._is_mostly_values(column)]

    def first_row(self) -> int:
        """The first row about as wide as the table, unless a likelier row of names soon follows it."""
        wide = [index for index, row in enumerate(self._rows) if _filled(row) >= self._least_filled]
        remarks = sum(_is_remark(self._rows[index]) for index in wide)
        best, widest = wide[0], _filled(self._rows[wide[0]])
        like_data = 0
        for earlier, index in enumerate(wide[1 : remarks + _LONGEST_PREAMBLE], 1):
            row, rival = self._rows[index], self._rows[best]
            set_apart = not any(self._rows[index - 1]) and 2 * like_data <= earlier and row != rival
            under_title = _is_remark(rival) or (earlier == 1 and any(map(_YEAR, rival[1:])))
            likelier = _filled(row) > widest or (_filled(row) == widest and set_apart) or under_title
            if not self._names_all_values(row):
                like_data += not _is_remark(row)
            elif likelier:
                best = index
            widest = max(widest, _filled(row))
        return best + 1 if self._is_completed_below(best) else self._narrow_header_above(best)

    def holds_names(self, index: int) -> bool:
        """For certain. Numbers may be doses or weeks that head the columns, or may be data."""
        row = self._rows[index]
        cells = {column: _cell(row, column) for column in self.value_columns if _cell(row, column)}
        words = sum(map(is_word, cells.values()))
        if not cells or 2 * words >= len(cells):
            return True
        # Years head the columns of a wide table, unless the rows below hold years too.
        below = [_cell(later, column) for later in self._body for column in cells]
        return all(map(_YEAR, cells.values())) and not any(map(_YEAR, below))

    def is_named_again(self, index: int) -> bool:
        """Whether the next row has only words too, none of which comes again as a level would."""
        row, *later = self._rows[index + 1 :] or [[""]]
        is_new = not any(text and text in other for other in later for text in row)
        return self._names_all_values(row) and is_new

    def _is_mostly_values(self, column: int) -> bool:
        texts = [text for row in self._body if (text := _cell(row, column)) and not is_missing_value(text)]
        return 2 * sum(map(is_value, texts)) >= max(len(texts), 1)

    def _names_all_values(self, row: Row) -> bool:
        texts = [text for column in self.value_columns if (text := _cell(row, column))]
        return bool(texts) and all(map(is_word, texts)) and not _is_remark(row) and not _UNIT(texts[0])

    def _is_completed_below(self, index: int) -> bool:
        """Whether the row only groups the columns, and the next one names them."""
        if index + 1 == len(self._rows) or not self._names_all_values(below := self._rows[index + 1]):
            return False
        named = [column for column in self.value_columns if _cell(below, column)]
        return len(named) > 1 and not all(_cell(self._rows[index], column) for column in named)

    def _narrow_header_above(self, index: int) -> int:
        """Names over only some of the columns, or over rows that start with many blanks."""
        if any(is_word(_cell(self._rows[index], column)) for column in self.value_columns):
            return index
        for above in range(index - 1, -1, -1):
            row = self._rows[above]
            if not any(row):
                break
            texts = [_cell(row, column) for column in self.value_columns]
            if any(map(is_word, texts)):
                is_title = _filled(row) == 1 and len(self._columns) > 2
                return index if is_title else above
            if any(map(is_value, texts)):
                index = above
        return index
