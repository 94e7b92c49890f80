"""Texts to the levels of a category, in their natural order."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Collection, Sequence
from functools import partial
from itertools import chain

import numpy as np

from engine.arrays import Indices, Mask
from engine.data.dataset import Column, Kind
from engine.data.reading.dates import MONTHS, WEEKDAYS
from engine.data.reading.packed import FEW_TEXTS, PackedTexts, as_lines, first_differences
from engine.data.reading.table import Cells, batches, cell_text, has_repeats, hashes_of, per_text, ties
from engine.progress import Progress

DITTO_MARKS = frozenset({'"', '""', "''", "”", "“", "„", "〃", "″", '-"-'})
_BUCKET = 4_000
_NUMERAL = re.compile(r"((?:^-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:[.,]\d+(?![.,]?\d))?)").split
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))").sub
_BOUND = re.compile(r"(?:(<=?|≤|under|below|less than|up to)|>=?|≥|over|above|more than) ?(?=[$€£]?\d)").match


def category_column(name: str, cells: Cells, missing: Collection[str], progress: Progress) -> Column:
    """Every different text is a level, except those in `missing`."""
    is_number = ~np.isnan(cells.numbers)
    if isinstance(cells.texts, PackedTexts) and not (missing or is_number.any()):
        places = np.arange(len(cells.texts), dtype=np.float64)
        return Column(name, Kind.CATEGORY, cells.spread(places), cells.texts)
    numbers, number_codes = np.unique(cells.numbers[is_number], return_inverse=True)
    texts = [*cells.texts, *map(cell_text, numbers.tolist())] if len(numbers) else cells.texts
    distinct = list(dict.fromkeys(texts) if len(numbers) else texts)
    absent = (
        per_text(distinct, missing.__contains__, progress) > 0 if missing else np.zeros(len(distinct), bool)
    )
    order = _sorted_positions(distinct, absent, progress)
    ranks = np.full(len(distinct), np.nan)
    ranks[order] = np.arange(len(order))
    if len(distinct) < len(texts):  # a workbook can hold 7 both as a number and as text
        ranks = per_text(texts, dict(zip(distinct, ranks.tolist(), strict=True)).__getitem__, progress)
    values = cells.spread(ranks[: len(cells.texts)]).copy()
    values[is_number] = ranks[len(cells.texts) + number_codes]
    stored = np.fromiter(distinct, object, len(distinct))
    parts = np.array_split(order, 1 + len(order) // _BUCKET)
    # A generator lets the window's thread in between the parts.
    levels = tuple(chain.from_iterable(stored[part].tolist() for part in parts))
    return Column(name, Kind.CATEGORY, values, levels)


def may_differ_in_case(texts: Sequence[str], progress: Progress) -> bool:
    """A quick test, so that a column of identifiers is not searched in full."""
    joined = list(map(as_lines, batches(texts, progress)))
    if all(map(str.isascii, joined)) and any(
        all(text == fold(text) for text in joined) for fold in (str.lower, str.upper)
    ):
        return False
    return has_repeats(
        np.concatenate([hashes_of(map(str.casefold, own)) for own in batches(texts, progress)])
    )


def natural_order(levels: Sequence[str]) -> list[int]:
    """Positions of the levels: months and weekdays as in the calendar, and numbers in text by their value."""
    for calendar in (MONTHS, WEEKDAYS):
        places = [calendar.get(level.lower().rstrip("."), 0) for level in levels]
        if all(places):
            return sorted(range(len(levels)), key=lambda at: (places[at], levels[at]))
    fold = str if all(map(str.isupper, levels)) else str.lower
    return sorted(range(len(levels)), key=lambda at: (_natural_key(fold(levels[at])), levels[at]))


def _natural_key(level: str) -> list[object]:
    text = unicodedata.normalize("NFD", level).replace("−", "-")
    text = text if text.isascii() else "".join(char for char in text if not unicodedata.combining(char))
    bound = _BOUND(text.lower())
    parts = _NUMERAL(text[bound.end() :] if bound else text)
    key: list[object] = list(parts)
    key[1::2] = [float(_THOUSANDS("", part).replace(",", ".")) for part in parts[1::2]]
    if len(key) > 1:  # <5 comes before 5 and 5-9, and >5 after them
        key[1] = (key[1], 0 if not bound else -1 if bound[1] else 1)
    return key


def _sorted_positions(texts: Sequence[str], absent: Mask, progress: Progress) -> Indices:
    if len(texts) <= FEW_TEXTS:
        present = np.flatnonzero(~absent)
        return present[natural_order([texts[at] for at in present.tolist()])]
    starts = [np.array(list(map(str.encode, own)), "S32") for own in batches(texts, progress)]
    keys = first_differences(np.concatenate(starts))
    order = np.argsort(keys)
    if (tied := ties(keys[order])).any():
        alike = np.sort(order[tied])
        order[tied] = alike[_text_order([texts[at] for at in alike.tolist()], progress)]
    return order[~absent[order]]


def _text_order(texts: list[str], progress: Progress) -> Indices:
    """One sort of a million texts would stall the window for a second, so they go in buckets."""
    buckets = per_text(texts, partial(bisect, sorted(texts[::_BUCKET])), progress).astype(np.uint16)
    parts = []
    for bucket in np.split(np.argsort(buckets, kind="stable"), np.cumsum(np.bincount(buckets))):
        progress.check()
        parts.append(np.array(sorted(bucket.tolist(), key=texts.__getitem__), np.intp))
    return np.concatenate(parts)
