"""The table on screen. Selections are only ever handled as ranges, never as lists of cells."""

from collections.abc import Sequence

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QItemSelectionRange, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractItemDelegate, QFrame, QTableView, QWidget

from engine.data.dataset import Column
from gui.panels.data.cells import PAD, CellDelegate, ColumnHeader, RowHeader, brief, selected_spans
from gui.panels.data.table_model import DataModel, Index
from gui.widgets.basics import styled
from gui.widgets.inputs import ENTER_KEYS

_MOST_FITTED = 60
_ROWS_MEASURED = 30
_WIDEST_CELL, _WIDEST_NAME = 26, 40
"""In letters, since the same text is wider in one system's font than in another's."""
_MOST_HIGHLIGHTED = 200
_SHIFT = Qt.KeyboardModifier.ShiftModifier
_Select = QItemSelectionModel.SelectionFlag


class DataTable(QTableView):
    def __init__(self, model: DataModel) -> None:
        super().__init__()
        self._data = model
        self._widths: dict[str, int] = {}
        self._place = (0, 0, 0, 0)
        self._rows_shown = model.dataset.row_numbers
        self.header = ColumnHeader(model, self)
        self.numbers = RowHeader(model, self)
        self.cells = CellDelegate(model, self)
        self.setHorizontalHeader(self.header)
        self.setVerticalHeader(self.numbers)
        self.setItemDelegate(self.cells)
        self.setModel(model)
        styled(self, "data")
        self.setAccessibleName("Data")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.header.setResizeContentsPrecision(40)
        self.header.chosen.connect(self.choose_column)
        self.numbers.chosen.connect(self.choose_row)
        model.repainted.connect(self._repaint)
        model.modelAboutToBeReset.connect(self._remember)
        model.modelReset.connect(self._restore)

    @property
    def column(self) -> Column | None:
        """The column that the cursor is in."""
        index = self.currentIndex()
        return self._data.dataset.columns[index.column()] if index.isValid() else None

    @property
    def position(self) -> int:
        """The dataset position of the row that the cursor is in."""
        return self._data.position(self.currentIndex().row())

    def selected(self) -> tuple[list[range], list[int]]:
        """Runs of selected rows, and the selected columns."""
        spans = selected_spans(self)
        columns = sorted({place for span in spans for place in range(span.left(), span.right() + 1)})
        runs: list[range] = []
        for top, bottom in sorted((span.top(), span.bottom() + 1) for span in spans):
            if runs and top <= runs[-1].stop:
                runs[-1] = range(runs[-1].start, max(bottom, runs[-1].stop))
            else:
                runs.append(range(top, bottom))
        return runs, columns

    def go_to(self, row: int, column: int) -> None:
        index = self._data.index(row, column)
        self.selectionModel().setCurrentIndex(index, _Select.ClearAndSelect)
        self.scrollTo(index)

    def go_to_column(self, column: int) -> None:
        """Move the cursor sideways, or into view, without scrolling up or down."""
        self.go_to(self._row_in_view(), column)

    def _row_in_view(self) -> int:
        row, top = self.currentIndex().row(), max(self.rowAt(0), 0)
        return row if top <= row < top + self.viewport().height() // max(self.rowHeight(top), 1) else top

    def choose_column(self, column: int, keys: Qt.KeyboardModifier) -> None:
        first = self.currentIndex().column() if keys & _SHIFT else column
        rows = 0, self._data.rowCount() - 1
        self._choose(rows, (first, column), self._data.index(self._row_in_view(), first), keys)

    def choose_row(self, row: int, keys: Qt.KeyboardModifier) -> None:
        first = self.currentIndex().row() if keys & _SHIFT else row
        columns = 0, self._data.columnCount() - 1
        self._choose((first, row), columns, self._data.index(first, max(self.columnAt(0), 0)), keys)

    def _choose(
        self, rows: tuple[int, int], columns: tuple[int, int], cursor: Index, keys: Qt.KeyboardModifier
    ) -> None:
        """Shift extends from the cursor, which stays where it is; Ctrl adds or takes away."""
        self.setFocus()
        if not keys & _SHIFT:
            self.selectionModel().setCurrentIndex(cursor, _Select.NoUpdate)
        block = QItemSelection(
            self._data.index(min(rows), min(columns)), self._data.index(max(rows), max(columns))
        )
        adding = keys & Qt.KeyboardModifier.ControlModifier
        self.selectionModel().select(block, _Select.Toggle if adding else _Select.ClearAndSelect)

    def point_at(self, name: str, positions: Sequence[int]) -> None:
        """Scroll to and select cells, or whole rows where there is no column's name."""
        names = self._data.dataset.names
        first, last = (names.index(name),) * 2 if name in names else (0, len(names) - 1)
        known = (int(at) for at in positions[:_MOST_HIGHLIGHTED] if 0 <= at < self._data.rowCount())
        rows = [self._data.row_of(position) for position in known]
        if not rows:
            if name in names:
                self.go_to_column(first)
            return
        index = self._data.index(rows[0], first if name in names else max(self.columnAt(0), 0))
        selection = QItemSelection()
        for row in set(rows):
            selection.append(QItemSelectionRange(self._data.index(row, first), self._data.index(row, last)))
        self.selectionModel().setCurrentIndex(index, _Select.NoUpdate)
        self.selectionModel().select(selection, _Select.ClearAndSelect)
        self.scrollTo(index, QTableView.ScrollHint.PositionAtCenter)

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        # Under a screen reader, Qt's version lists every selected cell.
        self._repaint()

    def keyboardSearch(self, search: str) -> None:
        """Qt's version would read every row on the window's thread. Find does this in the background."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS and self.state() != QTableView.State.EditingState:
            self.edit_cell()
        else:
            super().keyPressEvent(event)

    def edit_cell(self) -> None:
        if self._data.flags(self.currentIndex()) & Qt.ItemFlag.ItemIsEditable:
            self.setFocus()
            self.edit(self.currentIndex())

    def finish_typing(self) -> None:
        if editor := self.indexWidget(self.currentIndex()):
            self.commitData(editor)
            self.closeEditor(editor, QAbstractItemDelegate.EndEditHint.NoHint)

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        super().closeEditor(editor, hint)
        # Enter moves down, as in a spreadsheet.
        if hint == QAbstractItemDelegate.EndEditHint.SubmitModelCache:
            index = self.currentIndex()
            self.go_to(min(index.row() + 1, self._data.rowCount() - 1), index.column())

    def _repaint(self) -> None:
        for view in (self, self.header, self.numbers):
            view.viewport().update()

    def _remember(self) -> None:
        self._widths = {name: self.columnWidth(place) for place, name in enumerate(self._data.dataset.names)}
        index, down, across = self.currentIndex(), self.verticalScrollBar(), self.horizontalScrollBar()
        self._place = (index.row(), index.column(), down.value(), across.value())

    def _restore(self) -> None:
        """A column that comes or goes leaves the user where they were; other data start afresh."""
        dataset = self._data.dataset
        if dataset.row_numbers is not self._rows_shown:
            self._rows_shown, self._widths, self._place = dataset.row_numbers, {}, (0, 0, 0, 0)
        added = [place for place, name in enumerate(dataset.names) if name not in self._widths]
        for place, name in enumerate(dataset.names):
            if name in self._widths:
                self.setColumnWidth(place, self._widths[name])
        for place in added[:_MOST_FITTED]:
            self.setColumnWidth(place, self._fitting_width(place))
        row, column, down, across = self._place
        self.updateGeometries()
        self.go_to(max(row, 0), min(max(column, 0), len(dataset.columns) - 1))
        self.verticalScrollBar().setValue(down)
        self.horizontalScrollBar().setValue(across)
        if added and self._widths:
            self.go_to_column(added[-1])

    def _fitting_width(self, place: int) -> int:
        """From the longest of a few cells. Qt's own way enters Python and measures for each of them."""
        column, rows = self._data.dataset.columns[place], self._data.rowCount()
        texts = (brief(column, position) for position in range(0, rows, rows // _ROWS_MEASURED + 1))
        cells = self.fontMetrics().horizontalAdvance(max(texts, key=len, default="")) + 3 * PAD
        letter = self.fontMetrics().averageCharWidth()
        return max(
            min(cells, _WIDEST_CELL * letter), min(self.header.sectionSizeHint(place), _WIDEST_NAME * letter)
        )
