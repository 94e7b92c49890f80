"""Everything round the data: grid, axes, labels and legend."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text

from engine.plots.chart import OBSERVED, Band, Bars, Boxes, Chart, Intervals, Layer, Line, Panel, Rule
from engine.plots.drawing.layers import fill, stroke
from engine.plots.drawing.layout import LABEL_GAP, TICK_ROOM, Layout, Place
from engine.plots.drawing.text import NORMAL, SMALL, font_for
from engine.plots.drawing.ticks import UPRIGHT
from engine.plots.palette import Theme, theme

_TICK = 3.0


def frame(panel: Panel, place: Place, colours: Theme) -> Iterator[Artist]:
    """In points from the panel's lower left corner."""

    def text(words: str, size: float, x: float, y: float, bold: bool = False, **style: Any) -> Iterator[Text]:
        if words:
            style |= {"fontproperties": font_for(words, size, bold), "rotation_mode": "anchor"}
            yield Text(x, y, words, color=colours.text, parse_math=False, **style)

    width, height, xs, ys = place.width, place.height, place.x_ticks.places, place.y_ticks.places
    grid = [(x, 0.0, x, height) for x in xs] if panel.y.names else []
    # A row of a forest plot needs a line to lead the eye from its name; a bar does that itself.
    if not (panel.y.names and any(isinstance(layer, Bars) for layer in panel.layers)):
        grid += [(0, y, width, y) for y in ys]
    yield _strokes(grid, colours.grid)
    marks = [(x, 0.0, x, -_TICK) for x in xs] + [(0.0, y, -_TICK, y) for y in ys]
    yield _strokes([(0, 0, width, 0), (0, 0, 0, height), *marks], colours.axis)
    angle = place.x_ticks.angle
    side, level = "right" if angle else "center", "center" if angle == UPRIGHT else "top"
    for x, label in zip(xs, place.x_ticks.labels, strict=True):
        yield from text(label, SMALL, x, -TICK_ROOM, rotation=angle, ha=side, va=level)
    for y, label in zip(ys, place.y_ticks.labels, strict=False):
        yield from text(label, SMALL, -TICK_ROOM, y, ha="right", va="center")
    under = -TICK_ROOM - place.x_ticks.height - LABEL_GAP
    yield from text(place.x_label, NORMAL, width / 2, under, ha="center", va="top")
    yield from text(place.y_label, NORMAL, -place.margin, height / 2, rotation=90, ha="center", va="top")
    yield from text(place.title, NORMAL, 0, height + LABEL_GAP, bold=True, va="bottom")


def add_legend(figure: Figure, chart: Chart, layout: Layout, dark: bool) -> None:
    """One entry for each label, whose key shows each kind of layer that has it."""
    keys: dict[str, dict[type, Layer]] = {label: {} for label in layout.legend}
    for layer in (layer for panel in chart.panels for layer in panel.layers if layer.label):
        # A label that several models share, such as "Expected", gets a key of no model's colour.
        if keys[layer.label].setdefault(type(layer), layer).series != layer.series:
            keys[layer.label][type(layer)] = replace(layer, series=OBSERVED)
    labels = list(layout.legend.values())
    handles: list[Any] = [
        tuple(_key(layer, dark, Line in layers) for layer in layers.values()) for layers in keys.values()
    ]
    legend = figure.legend(
        handles,
        labels,
        loc="upper center",
        ncols=layout.legend_columns,
        prop=font_for("".join(labels), SMALL),
        labelcolor=theme(dark).text,
        frameon=False,
        borderpad=0.2,
        columnspacing=1.4,
        handlelength=2.25,
        handleheight=1.0,
        handletextpad=0.6,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)


def _key(layer: Layer, dark: bool, has_line: bool) -> Artist:
    if isinstance(layer, Band | Bars | Boxes):
        return Patch(**fill(layer, dark))
    plain: dict[str, Any] = {} if isinstance(layer, Rule) else {"markersize": 4.6, "alpha": 1}
    if has_line and isinstance(layer, Intervals):  # its whisker would hide the line's dashes
        plain["linestyle"] = "none"
    return Line2D([], [], **stroke(layer, dark) | plain)


def _strokes(ends: Sequence[tuple[float, float, float, float]], colour: str) -> Line2D:
    xs = [x for x0, _, x1, _ in ends for x in (x0, x1, np.nan)]
    ys = [y for _, y0, _, y1 in ends for y in (y0, y1, np.nan)]
    return Line2D(xs, ys, color=colour, linewidth=0.6, snap=True, zorder=-1)
