"""Measuring and wrapping text, and finding a typeface for any script."""

import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from itertools import dropwhile
from unicodedata import category

import matplotlib
from matplotlib.font_manager import (
    FontEntry,
    FontPath,
    FontProperties,
    findSystemFonts,
    fontManager,
    get_font,
)
from matplotlib.ft2font import LoadFlags

from engine.plots.chart import printable
from resources import RESOURCES

FAMILY = "Liberation Sans"
SMALL = 8.0
NORMAL = 9.0
LEADING = 1.2

_REGULAR = RESOURCES / "fonts" / "LiberationSans-Regular.ttf"
_BOX_WIDTH = 1.2
"""Of the box that stands for a character which no font has."""
_PIECES = re.compile(r"[^\s_:/]*[\s_:/]+|.+")

for _file in _REGULAR.parent.glob("*.ttf"):
    fontManager.addfont(_file)
# Hinting rounds each letter to whole pixels, so on a screen a long name would outgrow its margin.
matplotlib.rcParams["text.hinting"] = "no_hinting"
# It reports each font that has no bold, and uses the regular one.
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)


@lru_cache(maxsize=4096)
def width_of(text: str, size: float, bold: bool = False) -> float:
    """The width of the longest line. Kerning is left out, so it errs a little on the wide side."""
    return size * max(sum(_advance(character, bold) for character in line) for line in text.split("\n"))


def height_of(text: str, size: float) -> float:
    return (text.count("\n") + 1) * size * LEADING if text else 0.0


@lru_cache(maxsize=4096)
def wrap(text: str, size: float, room: float, lines: int = 1, bold: bool = False) -> str:
    """Text wrapped into `room`. What is still too long loses its middle, as names differ at their ends."""
    rest = " ".join(printable(text).split())
    done: list[str] = []
    while width_of(rest, size, bold) > room and len(done) < lines - 1 and len(rest) > 1:
        cut = _break_at(rest, size, room, bold)
        done.append(rest[:cut].rstrip())
        rest = rest[cut:]
    if width_of(rest, size, bold) > room:
        half = (room - width_of("…", size, bold)) / 2
        head, tail = _fitting(rest, size, half, bold), _fitting(rest[::-1], size, half, bold)
        # An accent or a vowel sign must not lose its letter.
        ending = dropwhile(lambda character: category(character).startswith("M"), rest[len(rest) - tail :])
        rest = f"{rest[:head]}…{''.join(ending)}"
    return "\n".join([*done, rest])


def _break_at(text: str, size: float, room: float, bold: bool) -> int:
    most = max(1, _fitting(text, size, room, bold))
    ends = [piece.end() for piece in _PIECES.finditer(text)]
    return max((end for end in ends if len(text[:end].rstrip()) <= most), default=most)


def _fitting(text: str, size: float, room: float, bold: bool) -> int:
    """How many of the first characters fit."""
    for count, character in enumerate(text):
        room -= size * _advance(character, bold)
        if room < 0:
            return count
    return len(text)


@cache
def _advance(character: str, bold: bool) -> float:
    """How far a character moves the pen, in ems."""
    font = get_font(fontManager.findfont(_font([_family_with(character)], 10, bold)))
    if not (glyph := font.get_char_index(ord(character))):
        return _BOX_WIDTH
    return font.load_glyph(glyph, LoadFlags.NO_SCALE).horiAdvance / font.units_per_EM


def lacking(text: str) -> set[str]:
    """The characters for which the report's typeface has no shape."""
    font = get_font(_REGULAR)
    return {character for character in set(text) - {"\n"} if not font.get_char_index(ord(character))}


def font_for(text: str, size: float, bold: bool = False) -> FontProperties:
    """matplotlib takes each letter from the first of these families that has it."""
    families = dict.fromkeys([FAMILY, *map(_family_with, text.replace("\n", "")), "sans-serif"])
    return _font(list(families), size, bold)


def _font(families: list[str], size: float, bold: bool) -> FontProperties:
    return FontProperties(family=families, size=size, weight="bold" if bold else "normal")


@cache
def _family_with(character: str) -> str:
    """The report's typeface if it has the character, or else an upright one on this computer that does."""
    if not lacking(character):
        return FAMILY
    return _first_with(character, fontManager.ttflist) or _first_with(character, _all_fonts()) or FAMILY


def _first_with(character: str, fonts: Iterable[FontEntry]) -> str | None:
    for font in sorted(fonts, key=_preference):
        if font.style == "normal" and "lastresort" not in font.name.lower().replace(" ", ""):
            with suppress(OSError, RuntimeError):  # matplotlib's list may name a font since removed
                if get_font(FontPath(font.fname, font.index)).get_char_index(ord(character)):
                    return font.name
    return None


def _preference(font: FontEntry) -> tuple[bool, bool, bool, str]:
    return font.weight != 400, font.name != "DejaVu Sans", "Sans" not in font.name, font.name


@cache
def _all_fonts() -> list[FontEntry]:
    """matplotlib lists the computer's fonts on its first run, and never learns of those installed later."""
    for path in sorted(set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):  # not every file is a font that it can draw
            fontManager.addfont(path)
    return fontManager.ttflist
