"""What a column's cells could mean, before the decimal mark and the order of dates are settled."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress

import numpy as np

from engine.arrays import Floats, Mask
from engine.data.dataset import Kind
from engine.data.reading.dates import are_year_spans, is_date, read_dates
from engine.data.reading.missing import is_missing_value
from engine.data.reading.numbers import code_like, read_number, read_numbers, units_of
from engine.data.reading.options import DECIMAL_NAMES, DecimalMark
from engine.data.reading.table import Cells, batches, per_text
from engine.progress import Progress

_FEW_VALUES = 10
_PROBE = 300


@dataclass(frozen=True, eq=False)
class Survey:
    kind: Kind
    """NUMBER, DATE or CATEGORY."""
    readings: Floats
    """For each text, its value with a decimal point and comma, or with the day, month and year first."""
    missing: Mask
    """For each text, whether it spells a missing value."""
    unit: str = ""
    may_be_codes: bool = False

    @property
    def readable(self) -> Mask:
        return np.asarray(~reduce(np.logical_and, np.isnan(self.readings.T)))

    def favoured(self) -> int | None:
        """The reading that the texts show: most of them allow it, and no rival does as well and differs."""
        if not self.doubtful().any():
            return 0
        counts = np.count_nonzero(~np.isnan(self.readings), axis=0)
        best = int(counts.argmax())
        # Nearly any date with a short year reads year first, so one slip could otherwise decide for that.
        rivals = self.readings[:, counts >= (counts[best] / 2 if best == 2 else counts[best])]
        agree = np.array_equal(rivals, rivals[:, [0] * rivals.shape[1]], equal_nan=True)
        return best if agree else None

    def doubtful(self) -> Mask:
        """The texts whose value depends on the reading."""
        first, *others = self.readings.T
        return np.asarray(reduce(np.logical_or, (first != own for own in others)) & self.readable)

    def mark(self) -> DecimalMark | None:
        """The decimal mark that a column of numbers gives away."""
        is_telling = self.kind is Kind.NUMBER and len(self.readings) and self.doubtful().any()
        return list(DECIMAL_NAMES)[at] if is_telling and (at := self.favoured()) is not None else None


_NO_TEXTS = Survey(Kind.NUMBER, np.empty((0, 2)), np.empty(0, bool))
_CATEGORY = replace(_NO_TEXTS, kind=Kind.CATEGORY)


def survey(cells: Cells, progress: Progress) -> Survey:
    """Find the column's kind, and read its texts in every way."""
    if not cells.texts:
        return _NO_TEXTS
    probe = _probe(cells)
    if len(cells.texts) <= _PROBE or not all(math.isnan(v) for text in probe for v in read_number(text)):
        numbers = read_as(Kind.NUMBER, cells, progress)
        if _are_numbers(cells, numbers):
            numerals = list(compress(cells.texts, numbers.readable.tolist()))
            if numerals and code_like(numerals, len(numerals) <= max(_FEW_VALUES, len(cells.numbers) / 2)):
                return replace(_CATEGORY, may_be_codes=True)
            return in_one_unit(cells, numbers, progress)
    if any(map(is_date, probe)) and not are_year_spans(probe):
        dates, counts = read_as(Kind.DATE, cells, progress), cells.text_counts()
        if counts[dates.readable].sum() >= counts[~dates.readable & ~dates.missing].sum():
            return dates
    return _CATEGORY


def is_value(text: str) -> bool:
    """Whether the text can be a number or a date."""
    return not all(map(math.isnan, read_number(text))) or is_date(text)


def _probe(cells: Cells) -> list[str]:
    """An even sample of the texts and of the rows, so that a million names need not all be parsed."""
    texts = list(cells.texts[:: 1 + len(cells.texts) // _PROBE])
    if len(texts) == len(cells.texts):
        return texts
    return texts + [cells.text(row) for row in range(0, len(cells.numbers), 1 + len(cells.numbers) // _PROBE)]


def read_as(kind: Kind, cells: Cells, progress: Progress) -> Survey:
    read = read_dates if kind is Kind.DATE else read_numbers
    readings = np.concatenate([*map(read, batches(cells.texts, progress))] or [np.empty((0, 2))])
    found = Survey(kind, readings, np.zeros(len(readings), bool))
    unread = np.flatnonzero(~found.readable)
    found.missing[unread] = per_text([cells.texts[at] for at in unread.tolist()], is_missing_value, progress)
    return found


def _are_numbers(cells: Cells, numbers: Survey) -> bool:
    """With some words among them at most. Few numbers beside recurring text, as 1, 2 and 3+, are levels."""
    counts, is_number = cells.text_counts(), numbers.readable
    words = ~is_number & ~numbers.missing
    stored = cells.numbers[~np.isnan(cells.numbers)]
    number_rows, word_rows = len(stored) + counts[is_number].sum(), counts[words].sum()
    if not (number_rows and word_rows):
        return bool(number_rows)
    distinct = int(is_number.sum()) + len(np.unique(stored[:100_000]))
    if distinct <= _FEW_VALUES and word_rows >= 3 and word_rows * 9 >= number_rows:
        return False
    # Many readings beside one recurring word, such as “<LOD”, are still readings.
    return bool(number_rows > word_rows or distinct > max(_FEW_VALUES, 2 * int(words.sum())))


def in_one_unit(cells: Cells, numbers: Survey, progress: Progress) -> Survey:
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
