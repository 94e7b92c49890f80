"""Each kind of layer as matplotlib artists, and the range that a panel's layers need."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from engine.arrays import Floats
from engine.plots.chart import OBSERVED, Axis, Band, Bars, Boxes, Intervals, Layer, Line, Panel, Points, Rule
from engine.plots.drawing.ticks import transform_of
from engine.plots.palette import look, theme

Direction: TypeAlias = Literal["x", "y"]

_MARGIN = 0.04
_BOX_WIDTH = 0.55
_MOST_MARKERS = 40
_MOST_VECTOR_POINTS = 3000


def add_layer(axes: Axes, layer: Layer, dark: bool) -> None:
    """Draw a layer within the axes' present limits."""
    match layer:
        case Points():
            many = len(layer.x) > _MOST_VECTOR_POINTS
            _line(axes, layer.x, layer.y, rasterized=many, **stroke(layer, dark))
        case Line():
            every = max(1, len(layer.x) // _MOST_MARKERS)
            _line(axes, layer.x, layer.y, markevery=every, **stroke(layer, dark))
        case Rule(at, vertical):
            (axes.axvline if vertical else axes.axhline)(at, **stroke(layer, dark))
        case Band(x, low, high):
            low, high = (_clipped(ends, axes, "y") for ends in (low, high))
            axes.fill_between(x, low, high, zorder=1.2, **fill(layer, dark))
        case Bars():
            corners = _rectangles(layer.position, layer.thickness, *_bar_ends(layer, axes), layer.horizontal)
            _shapes(axes, corners, zorder=1.1, **fill(layer, dark))
        case Intervals():
            _intervals(axes, layer, dark)
        case Boxes():
            _boxes(axes, layer, dark)


def stroke(layer: Points | Line | Rule | Intervals, dark: bool) -> dict[str, Any]:
    """The line and marker of a layer, for the plot and for its key in the legend."""
    style = look(layer.series, dark)
    line = {"color": style.colour, "linestyle": (0, style.dashes) if style.dashes else "-", "zorder": 3}
    marker = {"marker": style.marker, "markeredgewidth": 0}
    match layer:
        case Points():
            crowding = np.log10(max(len(layer.x), 1))
            size, alpha = (np.interp(crowding, (1.3, 3.7), ends) for ends in ((4.6, 2.0), (0.9, 0.3)))
            return line | marker | {"linestyle": "none", "markersize": size, "alpha": alpha, "zorder": 2}
        case Intervals():
            return line | marker | {"linestyle": "-", "linewidth": 1.2, "markersize": 5}
        case Rule():
            colour = theme(dark).axis if layer.series == OBSERVED else style.colour
            dashes = "-" if layer.at == 0 and not layer.vertical else (0, (4, 2.5))
            return {"color": colour, "linewidth": 0.8, "linestyle": dashes, "zorder": 2.5}
        case Line():
            extras: dict[str, dict[str, Any]] = {
                "dashed": {"linestyle": (0, (4, 2.2)), "linewidth": 1.1},
                "marked": marker | {"markersize": 3.8},
                "step": {"drawstyle": "steps-post"},
            }
            thin = layer.series == OBSERVED or len(layer.x) > 300
            return line | {"linewidth": 0.9 if thin else 1.4} | extras.get(layer.style, {})


def fill(layer: Band | Bars | Boxes, dark: bool) -> dict[str, Any]:
    colour = look(layer.series, dark).colour
    if isinstance(layer, Band):
        return {"facecolor": to_rgba(colour, 0.26 if dark else 0.17), "linewidth": 0}
    if layer.series == OBSERVED:
        outline = 0.4 if len(layer.position) <= 60 else 0
        return {"facecolor": theme(dark).observed_fill, "edgecolor": theme(dark).axis, "linewidth": outline}
    if isinstance(layer, Boxes):
        return {"facecolor": to_rgba(colour, 0.3), "edgecolor": colour, "linewidth": 0.8}
    return {"facecolor": to_rgba(colour, 0.9), "linewidth": 0}


def limits(panels: Sequence[Panel], direction: Direction) -> tuple[float, float]:
    """The range that shows every finite value, with a margin except where bars stand on the axis."""
    axis: Axis = getattr(panels[0], direction)
    layers = [layer for panel in panels for layer in panel.layers]
    values = np.concatenate([[], *(np.ravel(part) for layer in layers for part in _extent(layer, direction))])
    values = values[np.isfinite(values) & ((values > 0) | (axis.scale != "log"))]
    if axis.names:
        low, high = min(-0.6, values.min(initial=0)), max(len(axis.names) - 0.4, values.max(initial=0))
        return (high, low) if direction == "y" else (low, high)
    if not len(values):
        return (1, 10) if axis.scale == "log" else (0, 1)
    transform = transform_of(axis.scale)
    ends = transform.transform(np.array([values.min(), values.max()]))
    span = ends[1] - ends[0]
    margin = _MARGIN * span if span > 1e-12 * abs(ends[1]) else max(0.5, _MARGIN * abs(ends[1]))
    ends = ends + np.array([-margin, margin])
    low, high = transform.inverted().transform(ends.clip(-300, 300) if axis.scale == "log" else ends)
    stands = any(
        isinstance(layer, Bars)
        and layer.horizontal == (direction == "x")
        and np.all(layer.base == values.min())
        for layer in layers
    )
    has_dots = any(isinstance(layer, Points) for layer in layers)  # a dot on the axis would be halved
    return (values.min() if stands and not has_dots else low), high


def _extent(layer: Layer, direction: Direction) -> Iterator[Floats | float]:
    along_x = direction == "x"
    match layer:
        case Points(x, y) | Line(x, y):
            yield x if along_x else y
        case Band(x, low, high):
            yield from (x,) if along_x else (low, high)
        case Bars(position, length, base, thickness, horizontal):
            across = (position - thickness / 2, position + thickness / 2)
            yield from (base, base + length) if horizontal == along_x else across
        case Intervals(position, estimate, low, high, horizontal):
            yield from (estimate, low, high) if horizontal == along_x else (position,)
        case Boxes(position, summaries):
            yield from (position - _BOX_WIDTH / 2, position + _BOX_WIDTH / 2) if along_x else (summaries,)
        case Rule(at, vertical) if vertical == along_x:
            yield at


def _clipped(values: Floats, axes: Axes, direction: Direction) -> Floats:
    """Ends that the scale cannot place (infinite, or zero on a log scale) run to the panel's edge."""
    low, high = sorted(axes.get_xlim() if direction == "x" else axes.get_ylim())
    return np.clip(values, low, high)


def _bar_ends(bars: Bars, axes: Axes) -> tuple[Floats, Floats]:
    direction: Direction = "x" if bars.horizontal else "y"
    base = np.zeros(len(bars.position)) + bars.base
    return _clipped(base, axes, direction), _clipped(base + bars.length, axes, direction)


def _rectangles(
    position: Floats, thickness: Floats | float, start: Floats, end: Floats, horizontal: bool = False
) -> Floats:
    left, right = position - thickness / 2, position + thickness / 2
    corners: Floats = np.array([[left, start], [left, end], [right, end], [right, start]]).transpose(2, 0, 1)
    corners = corners[np.isfinite(corners).all(axis=(1, 2))]
    return corners[..., ::-1] if horizontal else corners


def _intervals(axes: Axes, layer: Intervals, dark: bool) -> None:
    style = stroke(layer, dark)
    low, high = (_clipped(ends, axes, "x" if layer.horizontal else "y") for ends in (layer.low, layer.high))
    across, along = _strokes(layer.position, layer.position), _strokes(low, high)
    whiskers = (along, across) if layer.horizontal else (across, along)
    dots = (layer.estimate, layer.position) if layer.horizontal else (layer.position, layer.estimate)
    _line(axes, whiskers[0], whiskers[1], **style | {"marker": "none"})
    _line(axes, dots[0], dots[1], **style | {"linestyle": "none"})


def _boxes(axes: Axes, layer: Boxes, dark: bool) -> None:
    lowest, first, median, third, highest = _clipped(layer.summaries, axes, "y").reshape(-1, 5).T
    at, colour = layer.position, look(layer.series, dark).colour
    for start, end in ((lowest, first), (third, highest)):
        _line(axes, _strokes(at, at), _strokes(start, end), color=colour, linewidth=0.8)
    across = _strokes(at - _BOX_WIDTH / 2, at + _BOX_WIDTH / 2)
    _line(axes, across, _strokes(median, median), color=colour, linewidth=1.6, solid_capstyle="butt")
    _shapes(axes, _rectangles(at, _BOX_WIDTH, first, third), zorder=1.5, **fill(layer, dark))


def _strokes(starts: Floats, ends: Floats) -> Floats:
    """One coordinate of many separate strokes, as a single broken line."""
    return np.column_stack([starts, ends, np.full(len(starts), np.nan)]).ravel()


def _line(axes: Axes, x: Floats, y: Floats, **style: Any) -> None:
    axes.add_artist(Line2D(x, y, **style))


def _shapes(axes: Axes, corners: Floats, **style: Any) -> None:
    axes.add_collection(PolyCollection(list(corners), **style), autolim=False)
