"""The table's cells and headers. Headers paint and select for themselves: Qt's visit every selected cell."""

import math
from weakref import WeakKeyDictionary

import numpy as np
from PySide6.QtCore import (
    QAbstractItemModel,
    QItemSelectionRange,
    QModelIndex,
    QPoint,
    QPointF,
    QRect,
    QRectF,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QContextMenuEvent, QDrag, QFont, QFontMetrics, QMouseEvent, QPainter
from PySide6.QtWidgets import (
    QApplication,
    QCompleter,
    QHeaderView,
    QLineEdit,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from engine.arrays import Floats
from engine.data.dataset import Column, Kind
from engine.data.editing.edits import SetCell
from gui.mime import pack_columns
from gui.panels.data.table_model import DataModel, Index
from gui.theme import colours, icon
from gui.widgets.basics import bold

_MOST_SUGGESTIONS = 2_000
_LONGEST_SHOWN = 200
_MOST_DECIMALS = 6
_SAMPLE = 2_000
_decimals: WeakKeyDictionary[Column, tuple[int, bool]] = WeakKeyDictionary()
PAD = 7
MENU_WIDTH = 20
_ICON_ROOM = 15
_BARS_HEIGHT = 18
_GRIP = 4
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def brief(column: Column, position: int) -> str:
    """A column's numbers share their decimals, so that they line up. The editor has every digit."""
    value = float(column.values[position])
    if math.isnan(value):
        return column.bad_cells.get(position, "–")[:_LONGEST_SHOWN]
    if column.kind is not Kind.NUMBER or abs(value) >= 1e15:
        return column.format(value)[:_LONGEST_SHOWN]
    if column not in _decimals:
        _decimals[column] = _choose_decimals(column.values)
    places, exact = _decimals[column]
    text = f"{value:.{places}f}"
    misleading = float(text) != value if exact else float(text) == 0 != value
    return f"{value:.{15 if exact else 3}g}" if misleading else text


def _choose_decimals(values: Floats) -> tuple[int, bool]:
    """The fewest decimals that show a sample exactly or, failing that, enough for about four digits."""
    sample = np.abs(values[:: len(values) // _SAMPLE + 1])
    sample = sample[(sample > 0) & (sample < 1e15)]
    for places in range(_MOST_DECIMALS + 1):
        if (np.round(sample, places) == sample).all():
            return places, True
    return int(np.clip(3 - np.floor(np.log10(np.median(sample))), 2, _MOST_DECIMALS)), False


class _Editor(QLineEdit):
    """Remembers its cell, since a sort that finishes meanwhile may move another row under it."""

    def __init__(self, cell: SetCell, parent: QWidget) -> None:
        super().__init__(cell.text, parent)
        self.cell = cell
        self.setAccessibleName(f"{cell.column}, row {cell.row}")


class CellDelegate(QStyledItemDelegate):
    typed = Signal(object)
    """A SetCell."""

    def __init__(self, model: DataModel, parent: QWidget) -> None:
        super().__init__(parent)
        self._data = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        column, position = self._data.dataset.columns[index.column()], self._data.position(index.row())
        shades, rect, state = colours(), option.rect, option.state
        bad, left_out = position in column.bad_cells, self._data.left_out(position)
        if state & QStyle.StateFlag.State_Selected:
            painter.fillRect(rect, shades.accent_wash)
        elif bad or left_out:
            painter.fillRect(rect, shades.error_wash if bad else shades.window)
        dim = left_out or math.isnan(column.values[position])
        colour = shades.error if bad else shades.faint if dim else shades.text
        area, align = rect.adjusted(PAD, 0, -PAD + 1, 0), _RIGHT if column.is_numeric else _LEFT
        _write(painter, area, brief(column, position), option.font, colour, align)
        if bad:
            painter.fillRect(rect.left(), rect.top(), 3, rect.height(), shades.error)
        if state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(shades.accent)
            painter.drawRect(rect.adjusted(0, 0, -1, -1))

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        text = brief(self._data.dataset.columns[index.column()], self._data.position(index.row()))
        return QSize(option.fontMetrics.horizontalAdvance(text) + 2 * PAD + 2, option.fontMetrics.height())

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        column, position = self._data.dataset.columns[index.column()], self._data.position(index.row())
        row = int(self._data.dataset.row_numbers[position])
        editor = _Editor(SetCell(column.name, row, column.text(position)), parent)
        if 0 < len(column.levels) <= _MOST_SUGGESTIONS:
            completer = QCompleter(list(column.levels), editor)
            completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
            editor.setCompleter(completer)
        return editor

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        """The editor was made with its text, and must keep what has been typed since."""

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        assert isinstance(editor, _Editor)
        if editor.text() != editor.cell.text:
            editor.cell = SetCell(editor.cell.column, editor.cell.row, editor.text())
            self.typed.emit(editor.cell)


def selected_spans(table: QTableView) -> list[QItemSelectionRange]:
    selection = table.selectionModel().selection()
    return [QItemSelectionRange(selection.at(place)) for place in range(selection.size())]


def _paint_ground(painter: QPainter, rect: QRect, current: bool) -> None:
    painter.fillRect(rect, colours().accent_wash if current else colours().stripe)
    painter.setPen(colours().line)
    painter.drawLine(rect.topRight(), rect.bottomRight())
    painter.drawLine(rect.bottomLeft(), rect.bottomRight())


def _write(painter: QPainter, rect: QRect, text: str, font: QFont, colour: str, align: int = _LEFT) -> None:
    painter.setFont(font)
    painter.setPen(colour)
    shown = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, rect.width())
    painter.drawText(rect, align | Qt.TextFlag.TextSingleLine, shown)


def _smaller(font: QFont) -> QFont:
    small = QFont(font)
    small.setPointSizeF(font.pointSizeF() * 0.86)
    return small


class RowHeader(QHeaderView):
    chosen = Signal(int, object)
    """A row was clicked or dragged over; and the keys held, among which a drag counts as Shift."""

    def __init__(self, model: DataModel, table: QTableView) -> None:
        super().__init__(Qt.Orientation.Vertical, table)
        self._data, self._table = model, table
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.setDefaultSectionSize(self.fontMetrics().height() + 7)

    def sizeHint(self) -> QSize:
        numbers = self._data.dataset.row_numbers
        digits = max(2, len(str(numbers[-1])) if len(numbers) else 0)
        return QSize(QFontMetrics(_smaller(self.font())).horizontalAdvance("0" * digits) + 2 * PAD + 2, 0)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._choose(event, event.modifiers())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._choose(event, Qt.KeyboardModifier.ShiftModifier)

    def _choose(self, event: QMouseEvent, keys: Qt.KeyboardModifier) -> None:
        row = self.logicalIndexAt(round(event.position().y()))
        if row >= 0 and event.buttons() & Qt.MouseButton.LeftButton:
            self.chosen.emit(row, keys)

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        _paint_ground(painter, rect, section == self._table.currentIndex().row())
        position = self._data.position(section)
        font = _smaller(self.font())
        # Struck out as well as grey, for those who cannot tell the greys apart.
        font.setStrikeOut(bool(self._data.left_out(position)))
        colour = colours().faint if font.strikeOut() else colours().muted
        number = str(self._data.dataset.row_numbers[position])
        _write(painter, rect.adjusted(0, 0, -PAD, 0), number, font, colour, _RIGHT)


class ColumnHeader(QHeaderView):
    """Shows each column's name, kind, shape and number missing. A column can be dragged to the model."""

    chosen = Signal(int, object)
    """A column was clicked; and the keys held."""
    menu_requested = Signal(int, QPoint)

    def __init__(self, model: DataModel, table: QTableView) -> None:
        super().__init__(Qt.Orientation.Horizontal, table)
        self._data, self._table = model, table
        self._pressed: QPoint | None = None
        self.setMinimumSectionSize(48)
        self.setDefaultSectionSize(16 * self.fontMetrics().averageCharWidth())

    def sizeHint(self) -> QSize:
        return QSize(0, 3 * self._line_height() + _BARS_HEIGHT + 6)

    def _line_height(self) -> int:
        """Windows' fonts are set so close that a line would touch the icon and the bars."""
        return max(self.fontMetrics().height(), _ICON_ROOM + 1)

    def sectionSizeFromContents(self, section: int) -> QSize:
        column = self._data.dataset.columns[section]
        name = QFontMetrics(bold(self.font())).horizontalAdvance(column.name) + MENU_WIDTH + PAD + 3
        small = QFontMetrics(_smaller(self.font()))
        gaps = small.horizontalAdvance(
            self._gaps(column)[0] if column.bad_cells else f"{self._data.rowCount():,} missing"
        )
        kind = _ICON_ROOM + small.horizontalAdvance(f"{column.kind.value} ƒ↓")
        return QSize(max(name, max(gaps, kind) + 2 * PAD + 2, 86), self.sizeHint().height())

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        column, shades = self._data.dataset.columns[section], colours()
        line, small = self._line_height(), _smaller(self.font())
        _paint_ground(painter, rect, section == self._table.currentIndex().column())
        title = QRect(rect.left() + PAD, rect.top() + 4, rect.width() - PAD - MENU_WIDTH, line)
        _write(painter, title, column.name, bold(self.font()), shades.text)
        icon("down").paint(painter, QRect(title.right() + 4, title.center().y() - 5, 12, 12))

        kind = QRect(title.left(), title.bottom() + 1, rect.width() - 2 * PAD, line - 2)
        icon(column.kind.value).paint(painter, QRect(kind.left(), kind.center().y() - 5, 12, 12))
        computed = " ƒ" if column.name in self._data.recipe.expressions else ""
        _write(painter, kind.adjusted(_ICON_ROOM, 0, 0, 0), column.kind.value + computed, small, shades.muted)
        if (order := self._data.order) and order.column.name == column.name:
            _write(painter, kind, "↓" if order.descending else "↑", bold(self.font()), shades.accent, _RIGHT)

        bars = QRectF(kind.left(), kind.bottom() + 3, kind.width(), _BARS_HEIGHT)
        if known := self._data.profiles.get(column):
            _paint_bars(painter, bars, known.bars)
        text, colour = self._gaps(column)
        _write(painter, QRect(kind.left(), int(bars.bottom()), kind.width(), line - 1), text, small, colour)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        section = self.logicalIndexAt(point)
        left = self.sectionViewportPosition(section)
        right = left + self.sectionSize(section)
        if (
            section < 0
            or event.button() != Qt.MouseButton.LeftButton
            or not left + _GRIP <= point.x() < right - _GRIP
        ):
            super().mousePressEvent(event)
        elif point.x() >= right - MENU_WIDTH - _GRIP and point.y() < self.height() // 2:
            self.menu_requested.emit(section, self.menu_point(section))
        else:
            self._pressed = point

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is None:
            super().mouseMoveEvent(event)
        elif (
            event.position() - QPointF(self._pressed)
        ).manhattanLength() >= QApplication.startDragDistance():
            section, self._pressed = self.logicalIndexAt(self._pressed), None
            self.drag_of(section).exec(
                Qt.DropAction.CopyAction | Qt.DropAction.MoveAction, Qt.DropAction.CopyAction
            )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed is None:
            super().mouseReleaseEvent(event)
            return
        section, self._pressed = self.logicalIndexAt(self._pressed), None
        self.chosen.emit(section, event.modifiers())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if (section := self.logicalIndexAt(event.pos())) >= 0:
            self.menu_requested.emit(section, event.globalPos())

    def currentChanged(self, current: QModelIndex, old: QModelIndex) -> None:  # type: ignore[override]
        self.viewport().update()

    def menu_point(self, section: int) -> QPoint:
        return self.viewport().mapToGlobal(
            QPoint(max(0, self.sectionViewportPosition(section)), self.height())
        )

    def drag_of(self, section: int) -> QDrag:
        """Carries all the selected columns if this is one of them."""
        whole = (span for span in selected_spans(self._table) if span.height() == self._data.rowCount())
        selected = sorted({place for span in whole for place in range(span.left(), span.right() + 1)})
        names = self._data.dataset.names
        drag = QDrag(self)
        drag.setMimeData(
            pack_columns(names[place] for place in (selected if section in selected else [section]))
        )
        left, width = self.sectionViewportPosition(section), self.sectionSize(section)
        title = QRect(left, 0, width, self.fontMetrics().height() + 6)
        drag.setPixmap(self.viewport().grab(title))
        return drag

    def _gaps(self, column: Column) -> tuple[str, str]:
        if column.bad_cells:
            return f"{len(column.bad_cells):,} to correct", colours().error
        if (known := self._data.profiles.get(column)) is None:
            return "", colours().muted
        return f"{known.missing:,} missing", colours().warning if known.missing else colours().faint


def _paint_bars(painter: QPainter, area: QRectF, heights: Floats) -> None:
    step = min(area.width() / max(len(heights), 1), 18)
    gap = 1 if step >= 3 else 0
    colour = QColor(colours().accent)
    colour.setAlphaF(0.6)
    for place, share in enumerate(heights.tolist()):
        if share:
            height = max(1, round(share * area.height()))
            left, right = round(area.left() + place * step), round(area.left() + (place + 1) * step)
            painter.fillRect(QRect(left, round(area.bottom()) - height, right - left - gap, height), colour)
