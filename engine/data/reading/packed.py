"""Short texts that seldom repeat, such as identifiers and timestamps, as one array of UTF-8.

A million of them are checked and sorted in that form several times faster than as Python's strings.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from engine.data.reading.table import NO_TEXT, Codes, cell_texts
from engine.progress import Progress

Packed: TypeAlias = NDArray[np.bytes_]
"""An empty text is a blank cell."""

PACKED_BYTES = 64
FEW_TEXTS = 10_000
"""More than this are identifiers, whose order matters less than the time taken to find it."""
_AT_ONCE = 10_000
_AS_LINES = bytes.maketrans(b"\0", b"\n")
_SPACE, _LAST_PRINTABLE = b" ~"


class PackedTexts(Sequence[str]):
    """Different texts in the order of their characters, which become strings only as they are asked for."""

    def __init__(self, texts: Packed) -> None:
        self.packed = texts

    def __len__(self) -> int:
        return len(self.packed)

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[str]: ...
    def __getitem__(self, at: int | slice) -> str | Sequence[str]:
        return PackedTexts(self.packed[at]) if isinstance(at, slice) else self.packed.item(at).decode()

    def __iter__(self) -> Iterator[str]:
        parts = np.array_split(self.packed, 1 + len(self) // _AT_ONCE)
        joined = (np.strings.add(part, b"\n").tobytes().replace(b"\0", b"") for part in parts)
        return chain.from_iterable(own.decode().split("\n")[:-1] for own in joined)

    def __contains__(self, text: object) -> bool:
        return isinstance(text, str) and (at := bisect_left(self, text)) < len(self) and self[at] == text

    def index(self, text: str, *_: object) -> int:
        if text not in self:
            raise ValueError(text)
        return bisect_left(self, text)


def found_among(texts: Sequence[str], wanted: frozenset[str]) -> frozenset[str]:
    if isinstance(texts, PackedTexts):
        return frozenset(text for text in wanted if text in texts)
    return wanted.intersection(texts)


def as_lines(texts: Sequence[str]) -> str:
    """One a line, for a quick look at them all. There may be blank lines between them."""
    if not isinstance(texts, PackedTexts):
        return "\n".join([*texts, ""])
    return texts.packed.astype(f"S{texts.packed.itemsize + 1}").tobytes().translate(_AS_LINES).decode()


def cleaned(cells: Packed) -> Packed:
    """Each as `cell_text` gives it. The array must be wider than the longest."""
    letters = cells.view(np.uint8)
    is_unusual = (letters > _LAST_PRINTABLE) | ((letters < _SPACE) & (letters > 0))
    is_gap = letters <= _SPACE  # the zeros after a text too
    is_beside_gap = np.roll(is_gap, 1) | np.roll(is_gap, -1)
    if (is_unusual | ((letters == _SPACE) & is_beside_gap)).any():
        return np.array(list(map(str.encode, cell_texts(list(map(bytes.decode, cells.tolist()))))))
    return cells


def unpacked(cells: Packed, progress: Progress) -> tuple[Codes, Sequence[str]]:
    """Each cell's position among the different texts, and those texts."""
    order, ordered = np.arange(len(cells)), cells
    if (cells[1:] < cells[:-1]).any():
        order = np.argsort(first_differences(cells))
        ordered = cells.take(order)
        progress.check()
        if (ordered[1:] < ordered[:-1]).any():
            finer = np.argsort(ordered, kind="stable")  # quick on what is nearly in order
            order, ordered = order[finer], ordered.take(finer)
    is_new = np.append(ordered[:1] != b"", ordered[1:] != ordered[:-1])
    codes = np.empty(len(cells), np.int32)
    codes[order] = NO_TEXT + np.cumsum(is_new, dtype=np.int32)
    texts = PackedTexts(ordered.compress(is_new))
    return codes, texts if len(texts) > FEW_TEXTS else list(texts)


def first_differences(texts: Packed) -> NDArray[np.uint64]:
    """The first eight bytes in which the texts vary, as a number. Numbers sort ten times faster."""
    width = (texts.itemsize + 7) // 8
    words = texts.astype(f"S{8 * width}").view(np.uint64).reshape(len(texts), width)
    changes = np.array([np.bitwise_or.reduce(own ^ own[:1]) for own in words.T])
    places = np.flatnonzero(changes.view(np.uint8))[:8]
    keys = np.zeros((len(texts), 8), np.uint8)
    keys[:, : len(places)] = words.view(np.uint8).take(places, axis=1)
    return keys.view(">u8").ravel().astype(np.uint64)
