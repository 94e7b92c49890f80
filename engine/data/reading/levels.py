"""Texts to the levels of a category."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from engine.arrays import Indices
from engine.data.dataset import Column, Kind
from engine.data.reading.missing import MISSING_LEVELS
from engine.data.reading.numbers import read_number
from engine.data.reading.options import Ambiguous, ReadOptions
from engine.data.reading.table import NO_TEXT, Cells, CellsBuilder, batches, cell_text, cells_from, per_text
from engine.progress import Progress
from engine.wording import joined, quoted

_BUCKET = 4_000
_WORLD_REGIONS = {"AF", "AN", "AS", "EU", "OC", "SA", "APAC", "EMEA", "LATAM", "MEA", "ROW"}


def category_column(
    name: str, cells: Cells, na_is_level: bool, keep_case: bool, progress: Progress
) -> tuple[Column, list[str]]:
    """The column and notes on it. Of spellings that differ only in case, the commonest names the level."""
    cells = _all_as_text(cells, progress)
    texts = cells.texts
    missing = MISSING_LEVELS - {"NA"} if na_is_level else MISSING_LEVELS
    present = np.flatnonzero(per_text(texts, missing.__contains__, progress) == 0)
    may_merge = not keep_case and _may_differ_in_case(texts, progress)
    namers = _commonest_spellings(cells, present, progress) if may_merge else present
    named = present[namers == present]
    order = named[_sorted_positions(_pick(texts, named, progress), progress)]
    ranks = np.full(len(texts), np.nan)
    ranks[order] = np.arange(len(order))
    ranks[present] = ranks[namers]
    column = Column(name, Kind.CATEGORY, cells.spread(ranks), tuple(_pick(texts, order, progress)))
    merged = [
        f"{quoted(texts[present[at]])} as {quoted(texts[namers[at]])}"
        for at in np.flatnonzero(namers != present)
    ]
    if not merged:
        return column, []
    spellings = joined(merged, most=4)
    return column, [f"In {quoted(name)}, levels that differ only in letter case are one: {spellings}."]


def na_names_a_level(name: str, cells: Cells, na_among_numbers: bool, options: ReadOptions) -> bool:
    """NA is missing, unless it stands among codes such as those of continents or countries."""
    if "NA" not in cells.texts:
        return False
    if options.na_is_level is not None:
        return options.na_is_level
    others = set(cells.texts) - MISSING_LEVELS
    if len(others) >= 2 and others <= _WORLD_REGIONS:
        return True
    among_codes = all(len(text) == 2 and text.isalpha() and text.isupper() for text in others)
    if na_among_numbers or len(others) < 2 or not among_codes:
        return False
    raise Ambiguous(
        f"In column {quoted(name)}, is NA a missing value, or a code like {quoted(min(others))}?",
        [
            ("NA is a missing value", replace(options, na_is_level=False)),
            ("NA is a code", replace(options, na_is_level=True)),
        ],
        "--na missing or --na level",
    )


def _all_as_text(cells: Cells, progress: Progress) -> Cells:
    is_number = ~np.isnan(cells.numbers)
    if not is_number.any():
        return cells
    distinct, positions = np.unique(cells.numbers[is_number], return_inverse=True)
    spelt = cells_from([cell_text(number) for number in distinct.tolist()], progress)
    codes = np.full(len(is_number), NO_TEXT, np.int32) if cells.codes is None else cells.codes.copy()
    if spelt.codes is not None:
        codes[is_number] = spelt.codes[positions] + len(cells.texts)
    builder = CellsBuilder(len(codes))
    builder.add(Cells(np.full(len(codes), np.nan), codes, [*cells.texts, *spelt.texts]))
    return builder.finish()


def _pick(texts: Sequence[str], positions: Indices, progress: Progress) -> list[str]:
    parts = batches(range(len(positions)), progress)
    return [texts[at] for part in parts for at in positions[part[0] : part[-1] + 1].tolist()]


def _may_differ_in_case(texts: Sequence[str], progress: Progress) -> bool:
    """A quick test, so that a column of identifiers is not searched in full."""
    hashes = [
        np.fromiter(map(hash, map(str.casefold, batch)), np.int64) for batch in batches(texts, progress)
    ]
    return not np.diff(np.sort(np.concatenate([np.empty(0, np.int64), *hashes]))).all()


def _commonest_spellings(cells: Cells, positions: Indices, progress: Progress) -> Indices:
    """For each position, that of the commonest text which differs from it at most in letter case."""
    by_frequency = np.argsort(-cells.text_counts()[positions], kind="stable")
    texts = _pick(cells.texts, positions[by_frequency], progress)
    first_seen: dict[str, int] = {}
    ranks = count()
    firsts = per_text(texts, lambda text: first_seen.setdefault(text.casefold(), next(ranks)), progress)
    namers = np.empty_like(positions)
    namers[by_frequency] = positions[by_frequency][firsts.astype(np.intp)]
    return namers


def _sorted_positions(texts: list[str], progress: Progress) -> Indices:
    """By value if all are numbers, and otherwise by Unicode code point, ignoring letter case."""
    if all(not math.isnan(read_number(text)[0]) for batch in batches(texts, progress) for text in batch):
        return np.argsort(per_text(texts, lambda text: read_number(text)[0], progress), kind="stable")
    keys = texts
    if not all(map(str.isupper, texts)):
        keys = [f"{text.lower()}\0{text}" for batch in batches(texts, progress) for text in batch]
    # One sort of a million identifiers would stall the window for a second, so they go in buckets.
    fences = sorted(keys[::_BUCKET])
    buckets = per_text(keys, partial(bisect, fences), progress).astype(np.uint16)
    order = []
    for bucket in np.split(np.argsort(buckets, kind="stable"), np.cumsum(np.bincount(buckets))):
        progress.check()
        order.append(np.array(sorted(bucket.tolist(), key=keys.__getitem__), np.intp))
    return np.concatenate(order)
