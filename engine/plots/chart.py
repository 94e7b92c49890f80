"""A plot as plain numbers: computed on any thread, small at any number of rows, drawn elsewhere.

A layer's `series` picks its colour. A count model's name gives that model's colour in every plot;
an analysis gives a `Style` to whatever else it fits.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from engine.arrays import Floats, Indices

OBSERVED = "observed"
ACCENT = "accent"
WARNING = "warning"

MOST_NAMES_DOWN = 50
MOST_NAMES_ACROSS = 40
"""The levels that a page has room to name beside a panel, and under one that is as wide as the page."""

Scale: TypeAlias = Literal["linear", "log", "symlog", "date"]

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Style:
    hue: str
    """One of those in `palette.py`, each of which has a shade for light and for dark backgrounds."""
    marker: str = "o"
    dashes: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Styled:
    series: str | Style = OBSERVED
    label: str = ""
    """The legend entry; none if empty."""


@dataclass(frozen=True, eq=False)
class Points(Styled):
    x: Floats
    y: Floats
    rows: Indices | None = None
    """Dataset positions, so that a click on a point can select its row."""


@dataclass(frozen=True, eq=False)
class Line(Styled):
    x: Floats
    y: Floats
    style: Literal["solid", "dashed", "marked", "step"] = "solid"


@dataclass(frozen=True, eq=False)
class Band(Styled):
    x: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Bars(Styled):
    position: Floats
    length: Floats
    base: Floats | float = 0.0
    thickness: Floats | float = 0.8
    horizontal: bool = False


@dataclass(frozen=True, eq=False)
class Intervals(Styled):
    position: Floats
    estimate: Floats
    low: Floats
    high: Floats
    horizontal: bool = False


@dataclass(frozen=True, eq=False)
class Boxes(Styled):
    position: Floats
    summaries: Floats
    """A row for each box: lower whisker, the three quartiles, upper whisker."""


@dataclass(frozen=True)
class Rule(Styled):
    """A reference line across the panel."""

    at: float
    vertical: bool = False


Layer: TypeAlias = Points | Line | Band | Bars | Intervals | Boxes | Rule


@dataclass(frozen=True)
class Axis:
    label: str = ""
    scale: Scale = "linear"
    """On a date scale, values are days since 1970-01-01."""
    names: tuple[str, ...] = ()
    """Tick labels for the positions 0, 1, 2, …; on a vertical axis they run from the top."""
    whole: bool = False
    """Ticks at whole numbers only."""


@dataclass(frozen=True)
class Panel:
    layers: tuple[Layer, ...]
    x: Axis = Axis()
    y: Axis = Axis()
    title: str = ""


@dataclass(frozen=True)
class Chart:
    panels: tuple[Panel, ...]
    columns: int = 2
    share_y: bool = False
    width: float | None = None
    height: float | None = None
    """In inches, where the user has set them. Otherwise the chart suits the room that it is given."""

    @property
    def grid(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        columns = max(1, min(self.columns, len(self.panels)))
        return max(1, math.ceil(len(self.panels) / columns)), columns

    @property
    def titles(self) -> list[str]:
        """Those of the axes and the panels, each once."""
        titles = (title for panel in self.panels for title in (panel.x.label, panel.y.label, panel.title))
        return list(dict.fromkeys(filter(None, titles)))


def scaled_axis(label: str, scale: Scale, whole: bool = False) -> Axis:
    """An axis whose label says so if the scale is logarithmic."""
    if scale in ("log", "symlog"):
        label += ", log scale" if label.endswith(")") else " (log scale)"
    return Axis(label, scale, whole=whole)


def columns_for(panels: Sequence[Panel]) -> int:
    """Three small panels across, unless two fill the rows or the levels under a panel need more room."""
    levels = max((len(panel.x.names) for panel in panels), default=0)
    return max(1, min(2 if len(panels) in (1, 2, 4) else 3, MOST_NAMES_ACROSS // max(levels, 1)))


def printable(text: str) -> str:
    """Text with a space for each control character, which XML forbids and a terminal would obey."""
    return _UNPRINTABLE.sub(" ", text.replace("\r\n", "\n"))
