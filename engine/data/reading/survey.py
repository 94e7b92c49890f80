"""What a column's cells could mean, before the decimal mark and the order of dates are settled."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Mask
from engine.data.dataset import Kind
from engine.data.reading.dates import are_year_spans, is_date, read_dates
from engine.data.reading.missing import NONE, is_missing_value
from engine.data.reading.numbers import is_code, read_number, read_numbers, units_of
from engine.data.reading.table import Cells, batches, per_text
from engine.progress import Progress

_FEW_VALUES = 10
_PROBE = 300


@dataclass(frozen=True, eq=False)
class Survey:
    kind: Kind
    """NUMBER, DATE or CATEGORY."""
    readings: Floats
    """For each text, its value with a decimal point and comma, or with the day and the month first."""
    missing: Mask
    """For each text, whether it spells a missing value."""
    unit: str = ""
    reason: str = ""
    """Why a column that is mostly numbers is a category."""

    @property
    def readable(self) -> Mask:
        return ~(np.isnan(self.readings[:, 0]) & np.isnan(self.readings[:, 1]))

    def favoured(self) -> int | None:
        """The reading that more texts allow, where there is one."""
        first, second = np.count_nonzero(~np.isnan(self.readings), axis=0)
        return None if first == second else int(second > first)

    def doubtful(self) -> int | None:
        """A text whose value depends on the reading."""
        first, second = self.readings.T
        differs = (first != second) & self.readable
        return int(differs.argmax()) if differs.any() else None


def survey(cells: Cells, progress: Progress, kind: Kind | None = None) -> Survey:
    """Find the column's kind, unless it is given, and read its texts both ways."""
    if not cells.texts and kind in (None, Kind.NUMBER, Kind.COUNT):
        return Survey(Kind.NUMBER, np.empty((0, 2)), np.empty(0, bool))
    if kind is Kind.CATEGORY:
        return _category()
    if kind is Kind.DATE:
        return _as_dates(cells, progress)
    if kind is not None:
        return _in_one_unit(cells, _as_numbers(cells, progress), progress)
    probe = _probe(cells)
    if len(cells.texts) <= _PROBE or not all(math.isnan(v) for text in probe for v in read_number(text)):
        numbers = _as_numbers(cells, progress)
        reason = _why_not_numbers(cells, numbers)
        if reason is None:
            return _in_one_unit(cells, numbers, progress)
        if reason:
            return _category(reason)
    if any(map(is_date, probe)) and not are_year_spans(probe):
        dates, counts = _as_dates(cells, progress), cells.text_counts()
        if counts[dates.readable].sum() >= counts[~dates.readable & ~dates.missing].sum():
            return dates
    return _category()


def is_value(text: str) -> bool:
    """Whether the text can be a number or a date."""
    return not all(map(math.isnan, read_number(text))) or is_date(text)


def _category(reason: str = "") -> Survey:
    return Survey(Kind.CATEGORY, np.empty((0, 2)), np.empty(0, bool), reason=reason)


def _probe(cells: Cells) -> list[str]:
    """An even sample of the texts and of the rows, so that a million names need not all be parsed."""
    texts = list(cells.texts[:: 1 + len(cells.texts) // _PROBE])
    if len(texts) == len(cells.texts):
        return texts
    return texts + [cells.text(row) for row in range(0, len(cells.numbers), 1 + len(cells.numbers) // _PROBE)]


def _as_numbers(cells: Cells, progress: Progress) -> Survey:
    found = _read_all(Kind.NUMBER, cells, read_numbers, progress)
    if found.missing.any() and NONE in cells.texts:
        values = cells.spread(found.readings[:, 0])
        # Beside 1, 2 and 3, “none” means zero and is not a missing value.
        if np.fmin.reduce(values) == 1 and not (values > np.floor(values)).any():
            found.missing[cells.texts.index(NONE)] = False
    return found


def _as_dates(cells: Cells, progress: Progress) -> Survey:
    return _read_all(Kind.DATE, cells, read_dates, progress)


def _read_all(
    kind: Kind, cells: Cells, read: Callable[[Sequence[str]], Floats], progress: Progress
) -> Survey:
    readings = np.concatenate([np.empty((0, 2)), *map(read, batches(cells.texts, progress))])
    found = Survey(kind, readings, np.zeros(len(readings), bool))
    unread = np.flatnonzero(~found.readable)
    found.missing[unread] = per_text([cells.texts[at] for at in unread.tolist()], is_missing_value, progress)
    return found


def _why_not_numbers(cells: Cells, numbers: Survey) -> str | None:
    """None for a column of numbers; otherwise the reason, which is empty where it is evident."""
    counts, is_number = cells.text_counts(), numbers.readable
    words = ~is_number & ~numbers.missing
    stored = cells.numbers[~np.isnan(cells.numbers)]
    number_rows, word_rows = len(stored) + counts[is_number].sum(), counts[words].sum()
    if word_rows and not number_rows:
        return ""
    numerals = [cells.texts[position] for position in np.flatnonzero(is_number).tolist()]
    if _are_codes(numerals):
        return "its numbers look like codes, with leading zeros or more than 15 digits"
    if not word_rows:
        return None
    distinct = len(numerals) + len(np.unique(stored[:100_000]))
    if distinct <= _FEW_VALUES and word_rows >= 3 and word_rows * 9 >= number_rows:
        return "it has a few numbers and recurring text" if number_rows >= word_rows else ""
    # Many readings beside one recurring word, such as “<LOD”, are still readings.
    measured = distinct > _FEW_VALUES and distinct > 2 * np.count_nonzero(words)
    return None if number_rows >= word_rows or measured else ""


def _are_codes(numerals: list[str]) -> bool:
    """Digits padded to one width, or too long for a number to hold. One typed 007 is just a seven."""
    if not all(map(str.isdecimal, numerals)):
        return False
    codes = [text for text in numerals if is_code(text)]
    widths = {len(text) for text in numerals}
    return bool(codes) and (len(widths) == 1 or 2 * len(codes) > len(numerals))


def _in_one_unit(cells: Cells, numbers: Survey, progress: Progress) -> Survey:
    """Dollars among euros, or 5 among percentages, are not on the column's scale, and become bad cells."""
    units = [unit for batch in batches(cells.texts, progress) for unit in units_of(batch)]
    if not any(units):
        return numbers
    rows: Counter[str] = Counter({"": int(np.count_nonzero(~np.isnan(cells.numbers)))})
    for unit, count in zip(units, (cells.text_counts() * numbers.readable).tolist(), strict=True):
        rows[unit] += count
    usual = max(filter(None, rows), key=rows.__getitem__)
    if usual == "%" and rows[""] > rows["%"]:
        usual = ""
    allowed = {usual} if usual == "%" else {usual, ""}
    strays = np.array([unit not in allowed for unit in units]) & (numbers.readings != 0).all(axis=1)
    return replace(numbers, readings=np.where(strays[:, None], np.nan, numbers.readings), unit=usual)
