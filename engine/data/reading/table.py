"""Cells as a file holds them, before anything is decided about what they mean."""

import datetime
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Indices, Mask
from engine.data.reading.options import DecimalMark, Doubt
from engine.progress import Progress

Codes: TypeAlias = NDArray[np.int32]
Item = TypeVar("Item")

NO_TEXT = -1
_HOUR = datetime.timedelta(hours=1)
_BATCH = 10_000
_UNMERGED_TEXTS = 100_000
_INVISIBLE = dict.fromkeys(map(ord, "\x1a\u00ad\u200b\u200e\u200f\u2060\ufeff"))


@dataclass(frozen=True, eq=False)
class Cells:
    """One column. Each distinct text is held once, and so is interpreted once."""

    numbers: Floats
    """NaN where the cell is blank or holds text."""
    codes: Codes | None = None
    """Positions in `texts`, or `NO_TEXT`. None where the column has no text."""
    texts: Sequence[str] = ()
    blanked: frozenset[str] = frozenset()
    """Spellings of a missing value that the parser has already made blank."""

    def filled(self) -> Mask:
        filled = ~np.isnan(self.numbers)
        return filled if self.codes is None else filled | (self.codes != NO_TEXT)

    def text(self, row: int) -> str:
        if self.codes is not None and self.codes[row] != NO_TEXT:
            return self.texts[int(self.codes[row])]
        return "" if np.isnan(self.numbers[row]) else cell_text(float(self.numbers[row]))

    def text_counts(self) -> Indices:
        if self.codes is None:
            return np.zeros(0, np.intp)
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def spread(self, meanings: Floats) -> Floats:
        """The column's numbers, with each text replaced by its entry in `meanings`."""
        if self.codes is None:
            return self.numbers
        values: Floats = np.append(meanings, np.nan)[self.codes]
        np.copyto(values, self.numbers, where=self.codes == NO_TEXT)
        return values

    def take(self, rows: Mask) -> "Cells":
        if self.codes is None:
            return Cells(self.numbers[rows], blanked=self.blanked)
        kept = replace(self, numbers=self.numbers[rows], codes=self.codes[rows])
        if (used := kept.text_counts() > 0).all():
            return kept
        renumbered = np.append(np.cumsum(used) - 1, NO_TEXT).astype(np.int32)
        texts = [text for text, is_used in zip(self.texts, used.tolist(), strict=True) if is_used]
        return replace(kept, codes=renumbered[self.codes[rows]] if texts else None, texts=texts)


@dataclass(eq=False)
class Table:
    """The rows under a header. It belongs to one reading, which narrows it in place to save memory."""

    names: list[str]
    columns: list[Cells]
    row_numbers: Indices
    notes: list[str]
    decimal: DecimalMark | None = None
    """The mark with which a text file's plain numbers were parsed."""
    separator: str | None = None
    doubts: list[Doubt] = field(default_factory=list)
    missing_marks: frozenset[str] = frozenset()
    """Texts that the file's own layout shows to mean a missing value."""

    def drop(self, rows: Mask, progress: Progress) -> None:
        if not rows.any():
            return
        kept = ~rows
        self.row_numbers = self.row_numbers[kept]
        for position, cells in enumerate(self.columns):
            progress.check()
            self.columns[position] = cells.take(kept)


class CellsBuilder:
    """Joins the blocks of a column in one array, without holding the blocks too."""

    def __init__(self, expected_rows: int, progress: Progress) -> None:
        self._numbers, self._progress = np.empty(expected_rows), progress
        self._codes: Codes | None = None
        self._texts: list[str] = []
        self._hashes: list[NDArray[np.int64]] = []
        self._length, self._most_texts = 0, _UNMERGED_TEXTS

    def add(self, block: Cells) -> None:
        start, end = self._length, self._length + len(block.numbers)
        if end > len(self._numbers):
            numbers = np.empty(end * 3 // 2)
            numbers[:start] = self._numbers[:start]
            self._numbers = numbers
        self._numbers[start:end] = block.numbers
        if block.codes is not None or self._codes is not None:
            self._room_for_codes()[start:end] = self._appended(block)
        self._length = end
        if len(self._texts) > self._most_texts:
            self._merge_repeats()
            self._most_texts = _UNMERGED_TEXTS + 3 * len(self._texts)

    def finish(self, blanked: frozenset[str] = frozenset()) -> Cells:
        self._merge_repeats()
        codes = self._codes[: self._length] if self._codes is not None and self._texts else None
        return Cells(self._numbers[: self._length], codes, self._texts, blanked)

    def finish_with(self, codes: Codes, texts: Sequence[str]) -> Cells:
        """With these texts, which are all different, in rows that were added blank."""
        cells = Cells(self._numbers[: self._length], codes if texts else None, texts)
        if self._codes is None:
            return cells
        own = self._codes[: self._length]
        np.maximum(own, self._appended(cells), out=own)
        return self.finish()

    def _room_for_codes(self) -> Codes:
        if self._codes is None or len(self._codes) < len(self._numbers):
            codes = np.empty(len(self._numbers), np.int32)
            codes[: self._length] = NO_TEXT if self._codes is None else self._codes[: self._length]
            self._codes = codes
        return self._codes

    def _appended(self, block: Cells) -> Codes | int:
        if block.codes is None:
            return NO_TEXT
        texts = list(filter(None, block.texts))
        positions = np.full(len(block.texts) + 1, NO_TEXT, np.int32)
        filled = slice(-1) if len(texts) == len(block.texts) else [*map(bool, block.texts), False]
        positions[filled] = np.arange(len(texts)) + len(self._texts)
        self._texts += texts
        self._hashes.append(hashes_of(texts))
        return positions[block.codes]

    def _merge_repeats(self) -> None:
        """Only texts whose hash recurs are looked up: a dictionary of a million identifiers is slow."""
        if self._codes is None:
            return
        hashes, texts = np.concatenate(self._hashes), self._texts
        if not has_repeats(hashes):
            return
        order = np.argsort(hashes)
        positions = np.arange(len(texts))
        firsts, known = positions.copy(), dict[str, int]()
        for batch in batches(np.sort(order[ties(hashes[order])]).tolist(), self._progress):
            firsts[batch] = list(map(known.setdefault, map(texts.__getitem__, batch), batch))
        is_first = firsts == positions
        renumbered = np.append((np.cumsum(is_first) - 1)[firsts], NO_TEXT).astype(np.int32)
        self._codes[: self._length] = renumbered[self._codes[: self._length]]
        self._texts, self._hashes = list(compress(texts, is_first.tolist())), [hashes[is_first]]


def hashes_of(texts: Iterable[str]) -> NDArray[np.int64]:
    return np.fromiter(map(hash, texts), np.int64)


def has_repeats(keys: NDArray[np.int64]) -> bool:
    return not np.diff(np.sort(keys)).all()


def ties(ordered: NDArray[np.integer]) -> Mask:
    """Which of these sorted keys equal a neighbour."""
    same = ordered[1:] == ordered[:-1]
    return np.asarray(np.append(same, False) | np.append(False, same))


def cells_from(values: Sequence[object], progress: Progress) -> Cells:
    """A column of Python values: numbers stay numbers, and all else becomes text."""
    builder = CellsBuilder(len(values), progress)
    for batch in batches(values, progress):
        builder.add(block_from(batch))
    return builder.finish()


def block_from(values: Sequence[object]) -> Cells:
    """The same for one block, whose texts may repeat or be empty until a `CellsBuilder` takes them."""
    types = set(map(type, values))
    if datetime.timedelta in types:
        return block_from([each / _HOUR if isinstance(each, datetime.timedelta) else each for each in values])
    if types <= {float, int}:
        return Cells(np.array(values, np.float64))
    numbers = np.full(len(values), np.nan)
    if types != {str}:
        numbers[:] = [value if type(value) in (float, int) else np.nan for value in values]
        values = [None if type(value) in (float, int) else value for value in values]
    positions = {value: position for position, value in enumerate(dict.fromkeys(values))}
    codes = np.fromiter(map(positions.__getitem__, values), np.int32, len(values))
    return Cells(numbers, codes, cell_texts(list(positions)))


def cell_texts(values: list[Any]) -> list[str]:
    """Each as `cell_text` gives it. One look at them all shows that most blocks need no change."""
    if set(map(type, values)) == {str}:
        joined = " ".join(["", *filter(None, values), ""])
        if joined.isprintable() and "  " not in joined and unicodedata.is_normalized("NFC", joined):
            return values
    return list(map(cell_text, values))


def cell_text(value: object) -> str:
    """A cell's text, free of the differences in spacing and Unicode form that nobody can see."""
    if isinstance(value, str):
        if not value.isascii() or "\x1a" in value:
            value = unicodedata.normalize("NFC", value.translate(_INVISIBLE))
        return " ".join(value.split())
    if isinstance(value, datetime.timedelta):
        return cell_text(value / _HOUR)
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)


def batches(items: Sequence[Item], progress: Progress) -> Iterator[Sequence[Item]]:
    """Slices short enough that Cancel is felt at once, and that no call on one stalls the window."""
    for start in range(0, len(items), _BATCH):
        progress.check()
        yield items[start : start + _BATCH]


def per_text(texts: Sequence[str], judge: Callable[[str], float], progress: Progress) -> Floats:
    parts = [np.fromiter(map(judge, batch), np.float64, len(batch)) for batch in batches(texts, progress)]
    return np.concatenate([np.empty(0), *parts])
