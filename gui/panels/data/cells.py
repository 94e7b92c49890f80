"""Painting a cell, and typing into one."""

import math
from weakref import WeakKeyDictionary

import numpy as np
from PySide6.QtCore import QAbstractItemModel, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import (
    QCompleter,
    QLineEdit,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from engine.arrays import Floats
from engine.data.dataset import Column, Kind
from engine.data.editing.edits import SetCell
from gui.panels.data.headers import PAD
from gui.panels.data.table_model import DataModel, Index
from gui.theme import colours

_MOST_SUGGESTIONS = 2_000
_LONGEST_SHOWN = 200
_MOST_DECIMALS = 6
_SAMPLE = 2_000
_FLAGS = int(Qt.AlignmentFlag.AlignVCenter) | int(Qt.TextFlag.TextSingleLine)
_LEFT, _RIGHT = _FLAGS | int(Qt.AlignmentFlag.AlignLeft), _FLAGS | int(Qt.AlignmentFlag.AlignRight)
_decimals: WeakKeyDictionary[Column, tuple[int, bool]] = WeakKeyDictionary()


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
            painter.fillRect(rect, QColor(shades.accent_wash))
        elif bad or left_out:
            painter.fillRect(rect, QColor(shades.error_wash if bad else shades.window))
        dim = left_out or math.isnan(column.values[position])
        painter.setPen(QColor(shades.error if bad else shades.faint if dim else shades.text))
        area = rect.adjusted(PAD, 0, -PAD + 1, 0)
        text = option.fontMetrics.elidedText(
            brief(column, position), Qt.TextElideMode.ElideRight, area.width()
        )
        painter.drawText(area, _RIGHT if column.is_numeric else _LEFT, text)
        if bad:
            painter.fillRect(rect.left(), rect.top(), 3, rect.height(), QColor(shades.error))
        if state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(QColor(shades.accent))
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
