"""A live plot: drag to zoom, double-click to see it whole, click a point to find its row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias, cast

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.transforms import Affine2D, Transform
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from engine.arrays import Floats, Indices
from engine.plots.chart import Chart, Points
from engine.plots.draw import DRAWING, chart_height, draw_chart
from engine.progress import Progress
from gui.jobs import Jobs, delayed
from gui.theme import colours, is_dark

PIXELS_PER_INCH = 104
PICK_PIXELS = 7

Limits: TypeAlias = tuple[tuple[float, float], tuple[float, float]]
MIN_WIDTH = 320
SMALLEST_DRAG = 8
ZOOM_STEP = 1.5
SETTLE_MS = 40
_KEY_PANS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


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
    """For a job's thread, so that matplotlib never holds up the window."""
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


class Canvas(QWidget):
    """Asks for a picture only when it is painted, and shows the last one until the next is ready."""

    row_picked = Signal(int)
    drawn = Signal()

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self._job = f"plot {id(self)}"
        self.chart = Chart(())
        self.picture: Picture | None = None
        self.zoom: dict[int, Limits] = {}
        self._asked: tuple[int, Viewing] | None = None
        self._drag: tuple[int, QPointF, QPointF] | None = None
        self._timer = delayed(self, SETTLE_MS, self.draw)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)

    @property
    def needs_drawing(self) -> bool:
        return self._asked != (id(self.chart), self._viewing())

    @property
    def zoomed(self) -> list[Limits]:
        """What each panel shows, since panels may share an axis; nothing if the plot is whole."""
        return [panel.limits(panel.box) for panel in self._panels()] if self.zoom else []

    def show_chart(self, chart: Chart, height: int) -> None:
        if chart is not self.chart:
            self.stop()
            self.chart, self.zoom = chart, {}
            self.setFixedHeight(height)
            self.update()

    def draw(self) -> None:
        chart, viewing = self.chart, self._viewing()
        self._timer.stop()
        if self.needs_drawing:
            self._asked = (id(chart), viewing)
            self._jobs.start(self._job, lambda task: draw_picture(chart, viewing, task), self._show)

    def stop(self) -> None:
        self._timer.stop()
        self._jobs.cancel(self._job)
        self._asked = self._drag = None

    def reset_zoom(self) -> None:
        self._set_zoom({})

    def zoom_by(self, factor: float, pan: tuple[int, int] = (0, 0)) -> None:
        zoom = {}
        for index, panel in enumerate(self._panels()):
            box = QRectF(QPointF(), panel.box.size() / factor)
            box.moveCenter(panel.box.center() + QPointF(pan[0] * box.width(), pan[1] * box.height()) / 5)
            zoom[index] = panel.limits(box)
        self._set_zoom(zoom)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.needs_drawing and not self._timer.isActive():
            self._timer.start()
        look = colours()
        with QPainter(self) as painter:
            if self.picture:
                painter.setOpacity(1 if self.picture.chart is self.chart else 0.45)
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                size = self.picture.image.deviceIndependentSize()
                if self.picture.viewing.width != (width := min(self._viewing().width, self.width())):
                    size.scale(width, self.height(), Qt.AspectRatioMode.KeepAspectRatio)
                painter.drawImage(QRectF(QPointF(), size), self.picture.image)
                painter.setOpacity(1)
            else:
                painter.fillRect(self.rect(), look.stripe)
            painter.setPen(look.accent)
            if self.hasFocus() and self.window().testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange):
                painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            if self._drag:
                wash = QColor(look.accent)
                wash.setAlpha(40)
                painter.setBrush(wash)
                painter.drawRect(self._dragged_box())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self._panel_at(event.position())
        if event.button() == Qt.MouseButton.LeftButton and index is not None:
            self._drag = (index, event.position(), event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            self._drag = (self._drag[0], self._drag[1], event.position())
            self.update()
        elif (index := self._panel_at(event.position())) is None:
            self.unsetCursor()
        elif self._panels()[index].row_near(event.position()) is None:
            self.setCursor(Qt.CursorShape.CrossCursor)
        else:
            self.setCursor(Qt.CursorShape.PointingHandCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._drag:
            return
        index, start, _ = self._drag
        panel, box = self._panels()[index], self._dragged_box()
        self._drag = None
        if min(box.width(), box.height()) >= SMALLEST_DRAG:
            self._set_zoom({**self.zoom, index: panel.limits(box)})
        elif (row := panel.row_near(start)) is not None:
            self.row_picked.emit(row)
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.reset_zoom()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text() in ("+", "="):
            self.zoom_by(ZOOM_STEP)
        elif event.text() == "-" and self.zoom:
            self.zoom_by(1 / ZOOM_STEP)
        elif event.text() == "0":
            self.reset_zoom()
        elif event.key() in _KEY_PANS and self.zoom:
            self.zoom_by(1, _KEY_PANS[event.key()])
        else:
            super().keyPressEvent(event)

    def _viewing(self) -> Viewing:
        width = max(self.width(), MIN_WIDTH)
        if self.chart.width:
            width = min(width, round(self.chart.width * PIXELS_PER_INCH))
        return Viewing(width, self.devicePixelRatioF(), is_dark(), self.zoom)

    def _show(self, picture: Picture) -> None:
        self.picture = picture
        self.setFixedHeight(round(picture.image.deviceIndependentSize().height()))
        self.update()
        self.drawn.emit()

    def _set_zoom(self, zoom: dict[int, Limits]) -> None:
        # Limits that are equal to within rounding, or that overflow, cannot be drawn.
        if all(1e-9 * abs(a) < abs(b - a) < 1e300 for limits in zoom.values() for a, b in limits):
            self.zoom = zoom
            self.draw()

    def _panels(self) -> tuple[PanelMap, ...]:
        """Empty while the picture on show is of an older chart."""
        return self.picture.panels if self.picture and self.picture.chart is self.chart else ()

    def _panel_at(self, place: QPointF) -> int | None:
        return next((index for index, panel in enumerate(self._panels()) if panel.box.contains(place)), None)

    def _dragged_box(self) -> QRectF:
        assert self._drag
        index, start, end = self._drag
        return QRectF(start, end).normalized().intersected(self._panels()[index].box)
