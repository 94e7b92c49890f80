"""Short texts that seldom repeat, such as identifiers and timestamps, as one array of UTF-8.

A million of them are checked and sorted in that form several times faster than as Python's strings.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from engine.data.reading.table import NO_TEXT, Codes, batches, cell_texts
from engine.progress import Progress

Packed: TypeAlias = NDArray[np.bytes_]
"""An empty text is a blank cell."""

PACKED_BYTES = 64
_SPACE, _LAST_PRINTABLE = b" ~"


def cleaned(cells: Packed) -> Packed:
    """Each as `cell_text` gives it. The array must be wider than the longest."""
    letters = cells.view(np.uint8)
    is_unusual = (letters > _LAST_PRINTABLE) | ((letters < _SPACE) & (letters > 0))
    is_gap = letters <= _SPACE  # the zeros after a text too
    is_beside_gap = np.roll(is_gap, 1) | np.roll(is_gap, -1)
    if (is_unusual | ((letters == _SPACE) & is_beside_gap)).any():
        return np.array(list(map(str.encode, cell_texts(list(map(bytes.decode, cells.tolist()))))))
    return cells


def unpacked(cells: Packed, progress: Progress) -> tuple[Codes, list[str]]:
    """Each cell's position among the different texts, and those in the order of their characters."""
    order = np.argsort(first_differences(cells))
    progress.check()
    order = order[np.argsort(cells.take(order), kind="stable")]  # quick on what is nearly in order
    ordered = cells.take(order)
    is_new = np.append(ordered[:1] != b"", ordered[1:] != ordered[:-1])
    codes = np.empty(len(cells), np.int32)
    codes[order] = NO_TEXT + np.cumsum(is_new, dtype=np.int32)
    distinct, texts = ordered.compress(is_new), []
    for rows in batches(range(len(distinct)), progress):
        lines = np.strings.add(distinct[rows[0] : rows[-1] + 1], b"\n")
        texts += lines.tobytes().replace(b"\0", b"").decode().split("\n")[:-1]
    return codes, texts


def first_differences(texts: Packed) -> NDArray[np.uint64]:
    """The first eight bytes in which the texts vary, as a number. Numbers sort ten times faster."""
    width = (texts.itemsize + 7) // 8
    words = texts.astype(f"S{8 * width}").view(np.uint64).reshape(len(texts), width)
    changes = np.array([np.bitwise_or.reduce(own ^ own[:1]) for own in words.T])
    places = np.flatnonzero(changes.view(np.uint8))[:8]
    keys = np.zeros((len(texts), 8), np.uint8)
    keys[:, : len(places)] = words.view(np.uint8).take(places, axis=1)
    return keys.view(">u8").ravel().astype(np.uint64)
