"""A live plot: drag to zoom, double-click to see it whole, click a point to find its row."""

import itertools

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from engine.plots.chart import Chart
from gui.jobs import Jobs
from gui.panels.results.picture import Limits, PanelMap, Picture, Viewing, draw_picture
from gui.theme import colours, is_dark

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
_numbers = itertools.count()


class Canvas(QWidget):
    """Asks for a picture only when it is painted, and shows the last one until the next is ready."""

    row_picked = Signal(int)
    drawn = Signal()

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self._job = f"plot {next(_numbers)}"
        self.chart = Chart(())
        self.picture: Picture | None = None
        self.zoom: dict[int, Limits] = {}
        self._asked: tuple[int, Viewing] | None = None
        self._drag: tuple[int, QPointF, QPointF] | None = None
        self._timer = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._timer.timeout.connect(self.draw)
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
                if self.picture.viewing.width != self.width():
                    size.scale(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
                painter.drawImage(QRectF(QPointF(), size), self.picture.image)
                painter.setOpacity(1)
            else:
                painter.fillRect(self.rect(), QColor(look.stripe))
            painter.setPen(QColor(look.accent))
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
        return Viewing(max(self.width(), MIN_WIDTH), self.devicePixelRatioF(), is_dark(), self.zoom)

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
