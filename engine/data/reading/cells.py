"""Cells to typed columns. What could be read in two ways stays as typed, and the column names the doubt."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.data.dataset import Column, Kind
from engine.data.reading import dates
from engine.data.reading.levels import DITTO_MARKS, category_column, may_differ_in_case
from engine.data.reading.missing import ERRORS, MISSING_LEVELS, USUAL, ZERO_LIKE, is_missing_value
from engine.data.reading.numbers import read_number
from engine.data.reading.options import ANSWERS, DECIMAL_NAMES, ReadOptions
from engine.data.reading.packed import found_among
from engine.data.reading.survey import Survey, in_one_unit, read_as, survey
from engine.data.reading.table import Cells, Table, batches, cell_text, cells_from
from engine.errors import InputError
from engine.progress import Progress
from engine.wording import quoted, quoted_list

# In the order of a survey's two readings.
_MARKS = tuple(DECIMAL_NAMES)
_BLOCK = 65_536
_TURNED = (
    "only the dates with a day up to 12 are stored as dates, so their day and month were probably swapped. "
    "They are flagged: open the original file"
)
_ABBREVIATION = re.compile(r"[A-Z]{2,5}").fullmatch


def numeric_kind(values: Floats) -> Kind:
    """A count if every value that is there is a finite whole number of zero or more."""
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        if ((block < 0) | (block > np.floor(block)) | (block == np.inf)).any():
            return Kind.NUMBER
    return Kind.COUNT


def parse_cell(text: str, kind: Kind) -> float:
    """The value typed into a number, count or date cell; NaN if it is blank or spells a missing value."""
    text = cell_text(text)
    if not text or is_missing_value(text):
        return math.nan
    is_date = kind is Kind.DATE
    values = [value for value in (dates.read_date if is_date else read_number)(text) if not math.isnan(value)]
    if not values:
        raise InputError(f"{quoted(text)} is not {'a date, such as 2024-03-31' if is_date else 'a number'}.")
    # The table shows decimal points, so a typed 1.234 is in no doubt.
    if len(set(values)) == 1 or (not is_date and "." in text):
        return values[0]
    remedy = "year first, as in 2024-03-31" if is_date else f"as {values[0]:.15g} or {values[1]:.15g}"
    raise InputError(f"{quoted(text)} can be read in two ways. Type it {remedy}.")


def column_from_texts(name: str, texts: Sequence[str], kind: Kind) -> Column:
    """A column of numbers or dates. Texts that are not that are bad cells."""
    progress = Progress()
    cells = cells_from(texts, progress)
    found = read_as(kind, cells, progress)
    found = found if kind is Kind.DATE else in_one_unit(cells, found, progress)
    if (reading := found.favoured()) is None:
        parse_cell(cells.texts[int(found.doubtful().argmax())], found.kind)  # refuses what a typed cell would
    return _value_column(name, cells, found, found.readings[:, reading or 0], progress)


class Typing:
    """A table's columns, notes on them, and the decimal mark where the whole table has one."""

    def __init__(self, table: Table, options: ReadOptions, progress: Progress) -> None:
        self._table, self._options, self._progress = table, options, progress
        surveys = []
        for position, cells in enumerate(table.columns):
            progress.report("Checking the columns", position / len(table.columns))
            surveys.append(survey(cells, progress))
        self._marks = {table.decimal, *(found.mark() for found in surveys)} - {None}
        self.decimal = options.decimal or (next(iter(self._marks)) if len(self._marks) == 1 else None)
        self._spellings = table.missing_marks.union(*map(_missing_texts, table.columns, surveys))
        self.notes: list[str] = []
        readers = {Kind.CATEGORY: self._levels, Kind.DATE: self._dates, Kind.NUMBER: self._numbers}
        self.columns = [
            readers[own[2].kind](*own) for own in zip(table.names, table.columns, surveys, strict=True)
        ]

    def _levels(self, name: str, cells: Cells, found: Survey) -> Column:
        """NA is missing where the file uses it so among numbers, and no level is abbreviated like it."""
        marks = found_among(cells.texts, MISSING_LEVELS | DITTO_MARKS)
        missing = marks & ERRORS
        is_like_others = "NA" in marks and any(
            map(_ABBREVIATION, set(cells.texts) - marks - {"TRUE", "FALSE"})
        )
        if not (is_like_others or self._options.answer("na", name)):
            missing |= marks & self._spellings
        self._note_missing(name, missing - {"#N/A"})
        column = category_column(name, cells, missing, self._progress)
        doubts: tuple[str, ...] = ("ditto", "na") if marks else ()
        if not found.may_be_codes:
            doubts += ("case",) if may_differ_in_case(cells.texts, self._progress) else ()
        elif (
            self._options.answer("codes", name)
            or len({len(own) for own in column.levels if own not in marks}) > 1
        ):
            doubts = ("codes", *doubts)
        else:
            self._note(name, "the values are written like codes, so they are read as categories")
        return replace(column, doubts=doubts)

    def _dates(self, name: str, cells: Cells, found: Survey) -> Column:
        if not re.search(r"\d{4}", cells.texts[int(found.readable.argmax())]):
            self._note(name, f"two-digit years are read as {1900 + dates.PIVOT} to {1999 + dates.PIVOT}")
        if (turned := dates.half_converted(cells.texts, found.readings)).any():
            found = replace(found, readings=np.where(turned[:, None], np.nan, found.readings))
            self._note(name, _TURNED)
        reading = found.favoured()
        if reading is not None and (given := self._options.answer("date-order", name)):
            wanted = list(ANSWERS["date-order"]).index(given)
            reading = reading if np.isnan(found.readings[found.doubtful(), wanted]).all() else wanted
        return self._values(name, cells, found, reading, "date-order")

    def _numbers(self, name: str, cells: Cells, found: Survey) -> Column:
        reading, doubts = self._decimal_reading(name, cells, found), []
        if ZERO_LIKE & _missing_texts(cells, found):
            values = cells.spread(found.readings[:, reading or 0])
            # In counts that never show a zero, a dash may well be the zero.
            if self._options.answer("dash", name) or (values.all() and numeric_kind(values) is Kind.COUNT):
                found = replace(
                    found, missing=found.missing & [text not in ZERO_LIKE for text in cells.texts]
                )
                doubts.append("dash")
        if found.unit == "%":
            self._note(name, "percentages are read as fractions: 50% is 0.5")
        column = self._values(name, cells, found, reading, "decimal")
        doubts += ["serial"] if dates.holds_serial_dates(column) else []
        return replace(column, doubts=(*column.doubts, *doubts))

    def _decimal_reading(self, name: str, cells: Cells, found: Survey) -> int | None:
        """The user's, the column's own, or that of the other columns."""
        if not cells.texts:
            return 0
        parsed_with = self._table.decimal if (cells.numbers % 1 > 0).any() else None
        if mark := self._options.decimal or parsed_with:
            return _MARKS.index(mark)
        if (own := found.favoured()) is not None or np.isnan(found.readings[found.readable]).any():
            return own
        if not self._marks and self._table.separator == "," and "," not in "".join(cells.texts):
            return 0
        if self.decimal == "," or (self.decimal and "," in "".join(cells.texts)):
            at = int(found.doubtful().argmax())
            value = found.readings[at, _MARKS.index(self.decimal)]
            self._note(name, f"{quoted(cells.texts[at])} is read as {value:.15g}, like the other columns")
        return _MARKS.index(self.decimal) if self.decimal else None

    def _values(self, name: str, cells: Cells, found: Survey, reading: int | None, topic: str) -> Column:
        """With no reading, the cells that depend on it are bad cells."""
        self._note_missing(name, _missing_texts(cells, found) - USUAL)
        if reading is not None:
            return _value_column(name, cells, found, found.readings[:, reading], self._progress)
        certain = np.where(found.doubtful(), np.nan, found.readings[:, 0])
        return replace(_value_column(name, cells, found, certain, self._progress), doubts=(topic,))

    def _note_missing(self, name: str, texts: frozenset[str]) -> None:
        if texts:
            self._note(
                name, f"{quoted_list(sorted(texts))} {'is' if len(texts) == 1 else 'are'} read as missing"
            )

    def _note(self, name: str, text: str) -> None:
        self.notes.append(f"In {quoted(name)}, {text}.")


def _value_column(name: str, cells: Cells, found: Survey, per_text: Floats, progress: Progress) -> Column:
    values = cells.spread(per_text)
    is_bad = np.zeros(len(values), bool)
    if cells.codes is not None:
        is_bad = np.append(np.isnan(per_text) & ~found.missing, False)[cells.codes]
    if found.kind is Kind.DATE:
        is_bad |= ~np.isnan(cells.numbers)
        values = np.where(is_bad, np.nan, values)
    bad_rows = np.flatnonzero(is_bad).tolist()
    bad_cells = {row: cells.text(row) for batch in batches(bad_rows, progress) for row in batch}
    kind = Kind.DATE if found.kind is Kind.DATE else numeric_kind(values)
    return Column(name, kind, values, bad_cells=bad_cells)


def _missing_texts(cells: Cells, found: Survey) -> frozenset[str]:
    return cells.blanked | {cells.texts[at] for at in np.flatnonzero(found.missing).tolist()}
