"""Measuring and wrapping text, and finding a typeface for any script."""

import re
from functools import cache, lru_cache

import matplotlib
from matplotlib.font_manager import FontProperties, fontManager, get_font
from matplotlib.textpath import text_to_path

from engine.plots.chart import printable
from resources import RESOURCES

FAMILY = "Liberation Sans"
SMALL = 8.0
NORMAL = 9.0
LEADING = 1.2

_REGULAR = RESOURCES / "fonts" / "LiberationSans-Regular.ttf"
_PIECES = re.compile(r"[^\s_:/]*[\s_:/]+|.+")

for _file in _REGULAR.parent.glob("*.ttf"):
    fontManager.addfont(_file)
# Hinting rounds each letter to whole pixels, so on a screen a long name would outgrow its margin.
matplotlib.rcParams["text.hinting"] = "no_hinting"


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
        rest = f"{rest[:head]}…{rest[len(rest) - tail :]}"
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
    # Between two bars, a space or an accent is measured by how far it moves the pen.
    font = font_for(character, 10, bold)
    with_it, without = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        for text in (f"|{character}|", "||")
    )
    return (with_it - without) / 10


def font_for(text: str, size: float, bold: bool = False) -> FontProperties:
    families = dict.fromkeys([FAMILY, *map(_family_with, text.replace("\n", "")), "sans-serif"])
    return FontProperties(family=list(families), size=size, weight="bold" if bold else "normal")


@cache
def _family_with(character: str) -> str:
    """The report's typeface if it has the character, or else an upright one on this computer that does."""
    if get_font(_REGULAR).get_char_index(ord(character)):
        return FAMILY
    for name, path in _other_fonts():
        try:
            if get_font(path).get_char_index(ord(character)):
                return name
        except (OSError, RuntimeError):  # matplotlib's list may name a font since removed
            continue
    return FAMILY


@cache
def _other_fonts() -> list[tuple[str, str]]:
    regular = (font for font in fontManager.ttflist if font.style == "normal" and font.weight == 400)
    usable = [font for font in regular if "lastresort" not in font.name.lower().replace(" ", "")]
    usable.sort(key=lambda font: (font.name != "DejaVu Sans", "Sans" not in font.name, font.name))
    return [(font.name, font.fname) for font in usable]
