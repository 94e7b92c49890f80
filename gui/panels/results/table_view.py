"""A table as a journal sets it: three rules, no grid, numbers aligned at the point, and words that wrap."""

from dataclasses import dataclass

from PySide6.QtCore import QAbstractTableModel, QRect, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetrics,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import (
    QHeaderView,
    QSizePolicy,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from engine.report.document import Offer, Table
from engine.report.render.columns import ColumnText, Medium, column_texts, fits, share
from engine.report.render.printed import Grid, grid_of, split_for_alignment
from gui.panels.data.table_model import ROOT, Index, Role
from gui.panels.results.glossary import HEADINGS
from gui.theme import colours
from gui.widgets.basics import bold, styled, tip
from gui.widgets.inputs import ENTER_KEYS, scroll_bar

PAD_X = 6
PAD_Y = 4
_NARROWEST_TEXT = 21
"""Letters. A column of words wraps down to this, after which the table scrolls."""
_WRAP = Qt.TextFlag.TextWordWrap.value
_LEFT = Qt.AlignmentFlag.AlignLeft.value | _WRAP
_RIGHT = Qt.AlignmentFlag.AlignRight.value | _WRAP
_RIGHT_WHOLE = Qt.AlignmentFlag.AlignRight.value | Qt.TextFlag.TextDontClip.value
LONGEST_UNSCROLLED = 45
ROWS_WHEN_SCROLLED = 18


@dataclass(frozen=True)
class TableText:
    """All that can be worked out without a font, and so on a job's thread."""

    table: Table
    grid: Grid
    offers: dict[tuple[int, int], Offer]
    columns: list[ColumnText]


def table_text(table: Table) -> TableText:
    grid = grid_of(table)
    offers = {
        (r, c): cell
        for r, row in enumerate(table.rows)
        for c, cell in enumerate(row.cells)
        if isinstance(cell, Offer)
    }
    # Measuring every cell of a long table would stall the window.
    columns = column_texts(grid, lambda cell: [split_for_alignment(cell.text)], most=8)
    for index, label in {(column, offer.label) for (_, column), offer in offers.items()}:
        columns[index].words.append((label, False))
    return TableText(table, grid, offers, columns)


class TableLayout:
    def __init__(self, text: TableText, font: QFont, available: int) -> None:
        self.font = font
        self._text = text
        self._heavy = QFontMetrics(bold(font))
        self._plain = QFontMetrics(font)
        narrowest = _NARROWEST_TEXT * self._plain.averageCharWidth()
        medium = Medium(self._width_of, padding=2 * PAD_X, label=narrowest, sentence=narrowest)
        self._columns = list(map(medium.measure, text.columns))
        self.tails = [int(column.tail) for column in self._columns]
        self.wide = not fits(self._columns, available)
        self.widths = [int(width) for width in share(self._columns, available)]
        if self.widths and not self.wide:
            each, rest = divmod(available - sum(self.widths), len(self.widths))
            self.widths = [width + each for width in self.widths]
            self.widths[0] += rest
        self.row_height = self._plain.height() + 2 * PAD_Y
        titles = zip(text.grid.titles, self.widths, strict=True)
        self.header_height = 4 + max((self._height(self._plain, *title) for title in titles), default=0)

    def inset(self, column: int, text: str) -> int:
        """How far from the right a word must end to be centred on the column's numbers."""
        numbers = int(self._columns[column].head + self._columns[column].tail)
        return max(numbers - self._plain.horizontalAdvance(text), 0) // 2

    def tall_rows(self) -> dict[int, int]:
        """The height of each row in which something wraps."""
        wrapping = [
            index
            for index, column in enumerate(self._text.columns)
            if any(self._width_of(*words) + 2 * PAD_X > self.widths[index] for words in column.words)
        ]
        heights = {}
        for position, row in enumerate(self._text.grid.rows):
            metrics = self._plain if row.style == "plain" else self._heavy
            if row.style == "group":
                heights[position] = self._height(metrics, row.cells[0].text, sum(self.widths)) + PAD_Y
            elif wrapping:
                heights[position] = max(
                    self._height(metrics, row.cells[c].text, self.widths[c]) for c in wrapping
                )
        return heights

    def _width_of(self, text: str, heavy: bool) -> int:
        return (self._heavy if heavy else self._plain).horizontalAdvance(text) + 2

    @staticmethod
    def _height(metrics: QFontMetrics, text: str, width: int) -> int:
        return (
            metrics.boundingRect(QRect(0, 0, width - 2 * PAD_X, 0), _WRAP, text or " ").height() + 2 * PAD_Y
        )


def best_layout(text: TableText, font: QFont, available: int) -> TableLayout:
    """Slightly smaller type is better than having to scroll."""
    layouts = []
    for scale in (1, 0.92, 0.84):
        smaller = QFont(font)
        smaller.setPointSizeF(font.pointSizeF() * scale)
        layouts.append(TableLayout(text, smaller, available))
        if not layouts[-1].wide:
            return layouts[-1]
    return layouts[1]


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.text = table_text(Table("", (), ()))

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.text.grid.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.text.grid.titles)

    def data(self, index: Index, role: int = Role.DisplayRole) -> str | None:
        offer = self.offer(index)
        if role == Role.ToolTipRole and offer:
            return tip(offer.hint)
        cells = self.text.grid.rows[index.row()].cells
        if role in (Role.DisplayRole, Role.AccessibleTextRole) and index.column() < len(cells):
            return offer.label if offer else cells[index.column()].text
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> str | None:
        if orientation != Qt.Orientation.Horizontal or section >= self.columnCount():
            return None
        if role == Role.ToolTipRole:
            heading = self.text.table.headings[section]
            return tip(heading.help or HEADINGS.get(heading.title, ""))
        return self.text.grid.titles[section] if role == Role.DisplayRole else None

    def offer(self, index: Index) -> Offer | None:
        return self.text.offers.get((index.row(), index.column()))


class _Header(QHeaderView):
    def __init__(self, view: "TableView") -> None:
        super().__init__(Qt.Orientation.Horizontal, view)
        self._view = view
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.setMinimumSectionSize(1)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if width := self._view.pinned_width:
            with QPainter(self.viewport()) as painter:
                self.paintSection(painter, QRect(0, 0, width, self.height()), 0)

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        look, grid = colours(), self._view.text.grid
        painter.fillRect(rect, look.paper)
        painter.fillRect(rect.x(), rect.top(), rect.width(), 1, look.text)
        painter.fillRect(rect.x(), rect.bottom(), rect.width(), 1, look.faint)
        painter.setFont(self._view.arrangement.font)
        painter.setPen(look.muted)
        flags = (_RIGHT if grid.numeric[section] else _LEFT) | Qt.AlignmentFlag.AlignBottom.value
        inset = self._view.arrangement.inset(section, grid.titles[section])
        painter.drawText(rect.adjusted(PAD_X, 0, -PAD_X - inset, -PAD_Y - 2), flags, grid.titles[section])


class _Delegate(QStyledItemDelegate):
    def __init__(self, view: "TableView") -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view, look, column = self._view, colours(), index.column()
        row, rect = view.text.grid.rows[index.row()], option.rect
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.fillRect(rect, look.hover)
        elif row.style == "strong":
            painter.fillRect(rect, look.accent_wash)
        elif row.style == "plain" and index.row() % 2:
            painter.fillRect(rect, look.stripe)
        if column >= len(row.cells):
            return
        cell, box = row.cells[column], rect.adjusted(PAD_X, PAD_Y, -PAD_X, 0)
        font = QFont(view.arrangement.font) if row.style == "plain" else bold(view.arrangement.font)
        numeric = view.text.grid.numeric[column] and row.style != "group"
        offer = view.text.offers.get((index.row(), column))
        font.setUnderline(offer is not None)
        painter.setFont(font)
        painter.setPen(look.accent if offer else look.faint if cell.value is None else look.text)
        if numeric and cell.is_number:
            whole, tail = split_for_alignment(cell.text)
            point = box.right() + 1 - view.arrangement.tails[column]
            painter.drawText(QRect(box.x(), box.y(), point - box.x(), box.height()), _RIGHT_WHOLE, whole)
            painter.drawText(QRect(point, box.y(), rect.right() - point, box.height()), 0, tail)
        else:
            box.translate(0, PAD_Y if row.style == "group" else 0)
            words = offer.label if offer else cell.text
            box.adjust(0, 0, -view.arrangement.inset(column, words) if numeric else 0, 0)
            painter.drawText(box, _RIGHT if numeric else _LEFT, words)


class TableView(QTableView):
    """As tall as its rows, so that the page scrolls; a very long one keeps its header and scrolls itself."""

    offered = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._model = _Model(self)
        self.arrangement = best_layout(self.text, self.font(), 0)
        styled(self, "journal")
        self.setHorizontalHeader(_Header(self))
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self))
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.setShowGrid(False)
        self.setMouseTracking(True)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._arranged_for = 0

    @property
    def text(self) -> TableText:
        return self._model.text

    @property
    def pinned_width(self) -> int:
        """The first column names the rows, so it stays in view while the others scroll."""
        width = self.columnWidth(0)
        return width if self.horizontalOffset() and width < self.width() // 2 else 0

    def show_table(self, text: TableText, width: int) -> None:
        self._model.beginResetModel()
        self._model.text = text
        self._model.endResetModel()
        self.clearSpans()
        for position, row in enumerate(text.grid.rows):
            if row.style == "group" and len(text.grid.titles) > 1:
                self.setSpan(position, 0, 1, len(text.grid.titles))
        self._arrange(width)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.width() != self._arranged_for:
            self._arrange(self.width())

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self.viewport().update()  # Scrolling shifts pixels, and some of ours stay put.
        self.horizontalHeader().viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            if self.pinned_width:
                self._paint_pinned(painter, event.rect())
            bottom = self.viewport().height() - 1
            painter.fillRect(0, bottom, self.horizontalHeader().length(), 1, colours().text)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        over_offer = self._model.offer(self.indexAt(event.position().toPoint()))
        self.viewport().setCursor(
            Qt.CursorShape.PointingHandCursor if over_offer else Qt.CursorShape.ArrowCursor
        )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        offer = self._model.offer(self.indexAt(event.position().toPoint()))
        if offer and event.button() == Qt.MouseButton.LeftButton:
            self.offered.emit(offer)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        offer = self._model.offer(self.currentIndex())
        if offer and event.key() in (*ENTER_KEYS, Qt.Key.Key_Space):
            self.offered.emit(offer)
        else:
            super().keyPressEvent(event)

    def _paint_pinned(self, painter: QPainter, exposed: QRect) -> None:
        option, paper = QStyleOptionViewItem(), QColor(colours().paper)
        for position in range(max(self.rowAt(exposed.top()), 0), len(self.text.grid.rows)):
            if (top := self.rowViewportPosition(position)) > exposed.bottom():
                break
            group = self.text.grid.rows[position].style == "group"
            option.rect = QRect(
                0, top, self.width() if group else self.pinned_width, self.rowHeight(position)
            )
            painter.fillRect(option.rect, paper)
            self.itemDelegate().paint(painter, option, self._model.index(position, 0))
            if not group:
                painter.fillRect(self.pinned_width, top, 1, option.rect.height(), colours().edge)

    def _arrange(self, width: int) -> None:
        self._arranged_for = width
        long = len(self.text.grid.rows) > LONGEST_UNSCROLLED
        available = width - (self.verticalScrollBar().sizeHint().width() if long else 0)
        layout = self.arrangement = best_layout(self.text, self.font(), available)
        for column, column_width in enumerate(layout.widths):
            self.setColumnWidth(column, column_width)
        tall = layout.tall_rows()
        heights = [tall.get(position, layout.row_height) for position in range(len(self.text.grid.rows))]
        self.verticalHeader().setDefaultSectionSize(layout.row_height)
        for position, height in enumerate(heights):
            if self.rowHeight(position) != height:
                self.setRowHeight(position, height)
        self.setHorizontalScrollBarPolicy(scroll_bar(layout.wide))
        self.setVerticalScrollBarPolicy(scroll_bar(long))
        self.horizontalHeader().setFixedHeight(layout.header_height)
        body = ROWS_WHEN_SCROLLED * layout.row_height if long else sum(heights) + 1
        bar = self.horizontalScrollBar().sizeHint().height() if layout.wide else 0
        self.setFixedHeight(layout.header_height + body + bar)
        self.updateGeometries()
