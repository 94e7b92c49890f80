"""A chart drawn on a job's thread, so that matplotlib never holds up the window."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias, cast

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.transforms import Affine2D, Transform
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QImage

from engine.arrays import Floats, Indices
from engine.plots.chart import Chart, Points
from engine.plots.draw import DRAWING, chart_height, draw_chart
from engine.progress import Progress

PIXELS_PER_INCH = 104
PICK_PIXELS = 7

Limits: TypeAlias = tuple[tuple[float, float], tuple[float, float]]


@dataclass(frozen=True)
class Viewing:
    """Everything besides the chart that decides how it looks."""

    width: int
    pixel_ratio: float
    dark: bool
    zoom: Mapping[int, Limits] = field(default_factory=dict)
    """The x and y limits of the panels that the user has zoomed."""


@dataclass(frozen=True, eq=False)
class PanelMap:
    """Relates places in the widget to one panel's data."""

    box: QRectF
    to_data: Transform
    places: Floats
    rows: Indices

    def limits(self, box: QRectF) -> Limits:
        (left, bottom), (right, top) = self.to_data.transform(
            np.array([[box.left(), box.bottom()], [box.right(), box.top()]])
        )
        return (left, right), (bottom, top)

    def row_near(self, place: QPointF) -> int | None:
        distances = np.hypot(self.places[:, 0] - place.x(), self.places[:, 1] - place.y())
        near = np.flatnonzero(distances <= PICK_PIXELS)
        return int(self.rows[near[distances[near].argmin()]]) if len(near) else None


@dataclass(frozen=True, eq=False)
class Picture:
    chart: Chart
    viewing: Viewing
    image: QImage
    panels: tuple[PanelMap, ...]


def height_for(chart: Chart, width: int) -> int:
    return int(chart_height(chart, width / PIXELS_PER_INCH) * PIXELS_PER_INCH)


def draw_picture(chart: Chart, viewing: Viewing, progress: Progress) -> Picture:
    with DRAWING:
        progress.check()
        figure = draw_chart(chart, viewing.width / PIXELS_PER_INCH, viewing.dark, viewing.zoom)
        figure.set_dpi(PIXELS_PER_INCH * viewing.pixel_ratio)
        canvas = FigureCanvasAgg(figure)
        progress.check()
        pixels, (width, height) = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
        image = QImage(pixels, width, height, QImage.Format.Format_RGBA8888).copy()
        image.setDevicePixelRatio(viewing.pixel_ratio)
        # matplotlib counts device pixels upwards, and Qt logical pixels downwards.
        to_widget = Affine2D().scale(1, -1).translate(0, height).scale(1 / viewing.pixel_ratio)
        panels = []
        for panel, axes in zip(chart.panels, figure.axes, strict=True):
            placing = cast(Transform, (axes.transData + to_widget).frozen())
            pickable = [one for one in panel.layers if isinstance(one, Points) and one.rows is not None]
            points = np.concatenate([np.empty((0, 2)), *(np.column_stack([p.x, p.y]) for p in pickable)])
            rows = np.concatenate([np.empty(0, np.intp), *(np.asarray(p.rows) for p in pickable)])
            box = QRectF(*axes.bbox.transformed(to_widget).bounds).normalized()
            panels.append(PanelMap(box, placing.inverted(), placing.transform(points), rows))
    return Picture(chart, viewing, image, tuple(panels))
