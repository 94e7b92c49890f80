"""One look for each model in every plot, on light and dark backgrounds. Colours are "#rrggbb"."""

import zlib
from dataclasses import dataclass
from itertools import cycle

from engine.families.registry import FAMILIES, FAMILIES_WITH_TOTAL
from engine.plots.chart import ACCENT, OBSERVED, WARNING, Style
from engine.structures.catalogue import STRUCTURES, Model


@dataclass(frozen=True)
class Theme:
    background: str
    text: str
    axis: str
    grid: str
    observed_fill: str


@dataclass(frozen=True)
class Look:
    """The marker and dashes tell series apart in greyscale, and when hues are close."""

    colour: str
    marker: str = "o"
    dashes: tuple[float, ...] = ()


LIGHT = Theme(background="#ffffff", text="#222222", axis="#717171", grid="#ebebeb", observed_fill="#cdcdcd")
DARK = Theme(background="#1f2226", text="#e4e7eb", axis="#949ba4", grid="#33373d", observed_fill="#59616b")

# Each hue on light and on dark. They follow Okabe and Ito's and Paul Tol's colour-blind-safe sets.
_HUES = {
    "orange": ("#e09200", "#f0b030"),
    "blue": ("#0072b2", "#4aa3f0"),
    "green": ("#009e73", "#62e3bb"),
    "wine": ("#882255", "#d9568f"),
    "vermilion": ("#d55e00", "#f5824a"),
    "sky": ("#45a5de", "#a5dcf7"),
    "indigo": ("#332288", "#9a8cf0"),
    "olive": ("#8f8f26", "#c9c95a"),
    "pink": ("#cc79a7", "#f2b8d8"),
    "brown": ("#7a4b22", "#c29468"),
}
_COLOURFUL = tuple(_HUES)
_HUES |= {"grey": ("#4a4a4a", "#c7c7c7"), "black": ("#000000", "#ffffff"), "ash": ("#858585", "#8f8f8f")}
# For each of STRUCTURES, a marker, dashes and the hues of the first FAMILIES; later families take the hues
# that are left. No hue comes twice in a row or in a column.
_BY_STRUCTURE = (
    ("o", (), ("orange", "blue", "olive", "pink", "brown")),
    ("s", (), ("green", "wine", "sky", "vermilion", "indigo")),
    ("^", (5, 1.5), ("vermilion", "indigo", "pink", "sky", "olive")),
    ("D", (1.2, 1.2), ("sky", "brown", "indigo", "olive", "wine")),
    ("v", (5, 1.3, 1.2, 1.3), ("pink", "olive", "brown", "blue", "green")),
    ("P", (2.5, 1.3), ("brown", "sky", "green", "wine", "orange")),
)
_STYLES = {OBSERVED: Style("grey"), ACCENT: Style("blue"), WARNING: Style("vermilion")} | {
    Model(family, structure).name: Style(hue, marker, dashes)
    for structure, (marker, dashes, hues) in zip(STRUCTURES, cycle(_BY_STRUCTURE))
    for families in (FAMILIES, FAMILIES_WITH_TOTAL)  # no plot has both kinds
    for family, hue in zip(families, cycle(dict.fromkeys(hues + _COLOURFUL[::-1])))
}


def theme(dark: bool = False) -> Theme:
    return DARK if dark else LIGHT


def look(series: str | Style, dark: bool = False) -> Look:
    """How a series is drawn. A name that is no model's gets a hue that depends on the name alone."""
    if isinstance(series, str):
        spare = _COLOURFUL[zlib.crc32(series.encode(errors="replace")) % len(_COLOURFUL)]
        series = _STYLES.get(series, Style(spare))
    return Look(_HUES[series.hue][dark], series.marker, series.dashes)
