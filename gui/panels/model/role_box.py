"""The box that holds a role's columns."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QMimeData, QPoint, QRect, Qt
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
)
from PySide6.QtWidgets import QListWidgetItem, QMenu

from engine.formula.description import Term, term_name
from gui.mime import COLUMNS_MIME, pack_columns, unpack_columns
from gui.panels.model.column_list import NameList
from gui.panels.model.roles import Role, plain_terms
from gui.theme import colours, icon
from gui.widgets.basics import add_item, described, passing_menu, restyle
from gui.workspace import Workspace

CROSS = 14
MOST_LINES = 9


class RoleBox(NameList):
    def __init__(self, workspace: Workspace, role: Role) -> None:
        super().__init__()
        self._workspace = workspace
        self.role = role
        self._terms: tuple[Term, ...] = ()
        described(self, role.title, role.help)
        self.setAcceptDrops(True)
        self.setMouseTracking(True)
        self._make_room()
        if role.lines == 1:
            self.setMaximumHeight(self.minimumHeight())
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def refresh(self) -> None:
        dataset, before = self._workspace.dataset, self._terms
        kinds = {one.name: one.kind.value for one in dataset.columns} if dataset else {}
        self._terms, position = self.role.terms(self._workspace.spec), self.verticalScrollBar().value()
        self.clear()
        for term in self._terms:
            plain = len(term) == 1 and not term[0].transform
            self.add_name(
                term_name(term), kinds.get(term[0].column, "term") if plain else "term", term_name(term)
            )
        self._make_room()
        self.doItemsLayout()
        self.verticalScrollBar().setValue(position)
        if len(added := [at for at, term in enumerate(self._terms) if term not in before]) == 1:
            self.scrollToItem(self.item(added[0]))
        self._settle()

    def add(self, terms: Sequence[Term], moved_from: Role | None = None) -> None:
        if terms:
            spec = self._workspace.spec
            spec = moved_from.removing(spec, terms) if moved_from else spec
            what = term_name(terms[0]) if len(terms) == 1 else f"{len(terms)} columns"
            self._workspace.set_spec(self.role.adding(spec, terms), f"Add {what} to {self.role.title}")

    def remove(self, terms: Sequence[Term]) -> None:
        if terms:
            spec = self.role.removing(self._workspace.spec, terms)
            self._workspace.set_spec(spec, f"Remove from {self.role.title}")

    def selected_terms(self) -> list[Term]:
        return [self._terms[row] for row in sorted(map(self.row, self.selectedItems()))]

    def menu(self) -> QMenu:
        menu, workspace, terms = passing_menu(self), self._workspace, self.selected_terms()
        assert workspace.dataset
        for title, spec in self.role.choices(workspace.spec, workspace.dataset, terms).items():
            if spec != workspace.spec:
                add_item(menu, title, partial(workspace.set_spec, spec, title))
        menu.addSeparator()
        add_item(menu, "Remove\tDel", partial(self.remove, terms))
        return menu

    def mimeData(self, items: Sequence[QListWidgetItem]) -> QMimeData:
        return pack_columns(factor.column for term in self.selected_terms() for factor in term)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(COLUMNS_MIME) and event.source() is not self)
        if event.isAccepted():
            restyle(self, state="target")

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(COLUMNS_MIME))

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._settle()

    def dropEvent(self, event: QDropEvent) -> None:
        source = event.source()
        if isinstance(source, RoleBox):
            # A predictor often belongs in both parts of a model, so between those a drag copies.
            copied = min(self.role.lines, source.role.lines) > 1
            terms = source.selected_terms()
            self.add(terms if copied else terms[:1], None if copied else source.role)
        else:
            self.add(plain_terms(unpack_columns(event.mimeData())))
        self._settle()
        event.setDropAction(Qt.DropAction.CopyAction)  # After a move, Qt would take the item from its list.
        event.accept()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.selectedItems():
            self.menu().popup(event.globalPos())

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason):
            self.setCurrentRow(0)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self.clearSelection()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            position = self.currentRow()
            self.remove(self.selected_terms())
            self.setCurrentRow(min(position, self.count() - 1))
        else:
            super().keyPressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        place = event.position().toPoint()
        if event.button() == Qt.MouseButton.LeftButton and self._cross(place).contains(place):
            self.remove([self._terms[self.indexAt(place).row()]])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (index := self.indexAt(event.position().toPoint())).isValid():
            self.remove([self._terms[index.row()]])

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            if not self._terms:
                painter.setPen(QColor(colours().muted))
                box = self.viewport().rect().adjusted(4, 3, -2, 0)
                wrap = Qt.TextFlag.TextWordWrap.value if self.role.lines > 1 else 0
                painter.drawText(box, wrap, self.role.placeholder)
            elif self.viewport().underMouse():
                icon("close").paint(painter, self._cross(self.viewport().mapFromGlobal(self.cursor().pos())))

    def _cross(self, place: QPoint) -> QRect:
        """Where to click to remove the item at `place`."""
        if not (index := self.indexAt(place)).isValid():
            return QRect()
        middle = self.visualRect(index).center().y()
        return QRect(self.viewport().width() - CROSS - 3, middle - CROSS // 2 + 1, CROSS, CROSS)

    def _make_room(self) -> None:
        lines = min(max(self.role.lines, len(self._terms)), MOST_LINES)
        self.setMinimumHeight(lines * (self.fontMetrics().height() + 6) + 6)

    def _settle(self) -> None:
        restyle(self, state="" if self._terms else "empty")
