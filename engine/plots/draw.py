"""Charts on a matplotlib Figure, for the window and for print."""

import io
import math
import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal, TypeAlias

import matplotlib
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from engine.plots.chart import Chart
from engine.plots.drawing.frame import add_legend, frame
from engine.plots.drawing.layers import add_layer, limits
from engine.plots.drawing.layout import View, arrange
from engine.plots.drawing.text import FAMILY
from engine.plots.drawing.ticks import SYMLOG
from engine.plots.palette import theme
from engine.progress import Progress

ImageFormat: TypeAlias = Literal["png", "svg", "pdf"]

DRAWING = threading.RLock()
"""matplotlib is not thread-safe. The functions that draw take this lock; hold it too while a canvas draws."""

PRINT_WIDTH = 6.3
"""Inches: the width of a page's text."""

_TALLEST_PRINT = 8.7
_COLUMN_WIDTH = 3.35
"""That of a journal's column, 85 mm."""
_ROOM_ROUND_PANEL = 1.0
_PRINT_DPI = 300


def draw_chart(
    chart: Chart, width: float, dark: bool = False, zoom: Mapping[int, View] | None = None
) -> Figure:
    """A figure `width` inches wide, whose `axes` are the panels. `zoom` holds limits by panel."""
    views = _views(chart)
    zoomed = list(views)
    for index, (x, y) in (zoom or {}).items():
        zoomed[index] = (x, y)
        if chart.share_y:
            zoomed = [(own_x, y) for own_x, _ in zoomed]
    with DRAWING:
        return _figure(chart, views, zoomed, width * 72, dark)


def chart_height(chart: Chart, width: float = PRINT_WIDTH) -> float:
    """The height in inches that suits a chart `width` inches wide. It never waits for `DRAWING`."""
    return arrange(chart, _views(chart), width * 72).height / 72


def chart_bytes(
    chart: Chart, format: ImageFormat, zoomed: list[View] | None = None, panel: int | None = None
) -> bytes:
    """The chart as a file, at the printed size. In SVG and PDF its text can be searched and edited.

    `zoomed` holds each panel's x and y limits, where they are not to be the whole of its data.
    `panel` is the one to save alone; it keeps the scales that it has among the others.
    """
    views = zoomed or _views(chart)
    if panel is not None:
        width = _COLUMN_WIDTH if chart.grid[1] > 1 else chart.width
        usual = arrange(chart, views, _printed_width(chart)).places[panel].height
        chart = Chart((chart.panels[panel],), width=width, height=usual / 72 + _ROOM_ROUND_PANEL)
        views = [views[panel]]
    return _saved(chart, views, format, outlines=False)


def chart_pages(
    chart: Chart, format: ImageFormat, progress: Progress, outlines: bool = False
) -> Iterator[bytes]:
    """The chart as one file or, if it is taller than a page, as several with the same scales.

    With `outlines`, the letters of an SVG are shapes, which look the same without the typeface.
    """
    for part, views in _pages(chart, _views(chart)):
        progress.check()
        yield _saved(part, views, format, outlines)


def _pages(chart: Chart, views: list[View]) -> Iterator[tuple[Chart, list[View]]]:
    """Cuts fall between rows of panels, or else between the names of one row."""
    rows, columns = chart.grid
    count = math.ceil(arrange(chart, views, _printed_width(chart)).height / 72 / _TALLEST_PRINT)
    if count > 1 and rows > 1:
        step = columns * math.ceil(rows / count)
        for part in (slice(start, start + step) for start in range(0, len(views), step)):
            yield from _pages(replace(chart, panels=chart.panels[part], height=None), views[part])
        return
    for page in range(count):
        cut = []
        for panel, (x, y) in zip(chart.panels, views, strict=True):
            first, last = (len(panel.y.names) * end // count - 0.5 for end in (page, page + 1))
            cut.append((x, (last, first) if 1 < count <= len(panel.y.names) else y))
        yield (replace(chart, height=None) if count > 1 else chart), cut


def _printed_width(chart: Chart) -> float:
    return (chart.width or PRINT_WIDTH) * 72


def _saved(chart: Chart, views: list[View], format: ImageFormat, outlines: bool) -> bytes:
    buffer = io.BytesIO()
    undated = {"png": None, "svg": {"Date": None}, "pdf": {"CreationDate": None}}[format]
    with (
        DRAWING,
        matplotlib.rc_context(
            {
                "svg.fonttype": "path" if outlines else "none",
                "svg.hashsalt": "countwise",
                "pdf.fonttype": 42,
                "savefig.bbox": None,
                # An SVG names these for a reader who lacks the first; their letters are as wide.
                "font.sans-serif": [FAMILY, "Arial", "Helvetica"],
            }
        ),
    ):
        figure = _figure(chart, views, views, _printed_width(chart), dark=False)
        figure.savefig(buffer, format=format, dpi=_PRINT_DPI, metadata=undated)
    return buffer.getvalue()


def _figure(chart: Chart, views: list[View], zoomed: list[View], width: float, dark: bool) -> Figure:
    layout = arrange(chart, views, width, zoomed)
    figure = Figure((width / 72, layout.height / 72), facecolor=theme(dark).background)
    for panel, place, view, shown in zip(chart.panels, layout.places, views, zoomed, strict=True):
        bottom = layout.height - place.top - place.height
        axes = figure.add_axes(
            (place.left / width, bottom / layout.height, place.width / width, place.height / layout.height)
        )
        axes.set_axis_off()
        axes.set_title("", y=1)  # with a fixed height, matplotlib does not measure the axes to place it
        for axis, set_scale in ((panel.x, axes.set_xscale), (panel.y, axes.set_yscale)):
            if axis.scale == "log":
                set_scale("log", nonpositive="mask")
            elif axis.scale == "symlog":
                set_scale("symlog", **SYMLOG)
        axes.set(xlim=view[0], ylim=view[1])
        for layer in panel.layers:
            add_layer(axes, layer, dark)
        axes.set(xlim=shown[0], ylim=shown[1])
        from_corner = Affine2D().translate(place.left, bottom).scale(1 / 72) + figure.dpi_scale_trans
        for part in frame(panel, place, theme(dark)):
            part.set_transform(from_corner)
            figure.add_artist(part)
    if layout.legend:
        add_legend(figure, chart, layout, dark)
    return figure


def _views(chart: Chart) -> list[View]:
    shared = limits(chart.panels, "y") if chart.share_y and chart.panels else None
    return [(limits([panel], "x"), shared or limits([panel], "y")) for panel in chart.panels]
