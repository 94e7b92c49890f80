"""The column list beside the roles, and the ways in which a column gets from one to the other."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QEvent, QMimeData, QObject, QPoint, QRect, QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QAction,
    QContextMenuEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QFocusEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
)
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QMenu, QSizePolicy, QWidget

from engine.data.dataset import Dataset, Kind
from engine.errors import InputError
from engine.formula.description import Term, term_name
from engine.options import Spec
from engine.question import Question
from gui.mime import COLUMNS_MIME, pack_columns, unpack_columns
from gui.panels.model.options import Part
from gui.panels.model.roles import OutcomeRole, Role, SideRole, plain_terms
from gui.session.formulas import parse_draft
from gui.theme import colours, icon
from gui.widgets import prompts
from gui.widgets.basics import (
    add_item,
    column,
    described,
    label,
    passing_menu,
    restyle,
    row,
    styled,
    tip,
    tool_button,
)
from gui.widgets.inputs import ENTER_KEYS, UndoPasser
from gui.workspace import Workspace

SEARCH_HELP = "Type part of a name. Enter makes it the outcome or, once there is one, a predictor."
CROSS = 14
MOST_LINES = 9


class NameList(QListWidget):
    """The look and manners that the column list and the role boxes share."""

    def __init__(self) -> None:
        super().__init__()
        self.setUniformItemSizes(True)
        self.setDragEnabled(True)
        self.setIconSize(QSize(14, 14))
        styled(self, "field")
        self.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def add_name(self, text: str, picture: str, help: str) -> None:
        item = QListWidgetItem(icon(picture), text, self)
        item.setToolTip(tip(help))


class _Columns(NameList):
    chosen = Signal()
    """The selected columns were double-clicked, or Enter was pressed."""

    def selected_names(self) -> list[str]:
        return [item.text() for item in sorted(self.selectedItems(), key=self.row) if not item.isHidden()]

    def mimeData(self, items: Sequence[QListWidgetItem]) -> QMimeData:
        return pack_columns(self.selected_names())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            if self.currentItem() and not self.selectedItems():
                self.currentItem().setSelected(True)
            self.chosen.emit()
        else:
            super().keyPressEvent(event)


class ColumnList(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._shown: list[tuple[str, str, str]] = []
        self.search = described(QLineEdit(placeholderText="Find a column"), "Find a column", SEARCH_HELP)
        self.search.addAction(icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        self.view = described(_Columns(), "Columns")
        self.setLayout(column(self.search, self.view, spacing=4))
        self.setFocusProxy(self.search)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._choose_found)
        self.search.installEventFilter(self)
        UndoPasser(self.search, lambda: bool(self.search.text()))
        self.view.itemDoubleClicked.connect(self.view.chosen)

    def show_dataset(self, dataset: Dataset) -> None:
        shown = [(one.name, one.kind.value, one.label) for one in dataset.columns]
        if shown != self._shown:
            self._shown = shown
            self.view.clear()
            self.search.clear()
            for name, kind, meaning in shown:
                self.view.add_name(name, kind, f"{name} ({kind})\n{meaning}".strip())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.KeyPress
            and event.key() == Qt.Key.Key_Down
        ):
            self.view.setFocus()
            return True
        return False

    def _filter(self, text: str) -> None:
        wanted = text.strip().casefold()
        found = [wanted in f"{name}\n{meaning}".casefold() for name, _, meaning in self._shown]
        for position, match in enumerate(found):
            self.view.setRowHidden(position, not match)
        self.view.clearSelection()
        if wanted and any(found):
            names = [name.casefold() for name, _, _ in self._shown]
            best = min(
                (position for position, match in enumerate(found) if match),
                key=lambda at: (names[at] != wanted, not names[at].startswith(wanted)),
            )
            self.view.setCurrentRow(best)

    def _choose_found(self) -> None:
        self.view.chosen.emit()
        self.search.clear()


class RoleBox(NameList):
    """Holds a role's columns."""

    def __init__(self, workspace: Workspace, role: Role) -> None:
        super().__init__()
        self._workspace = workspace
        self.role = role
        self._terms: tuple[Term, ...] = ()
        described(self, role.title, role.help)
        self.setAcceptDrops(True)
        self.setMouseTracking(True)
        self._make_room()
        if not role.holds_many:
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def refresh(self) -> None:
        dataset, before = self._workspace.dataset, self._terms
        kinds = {one.name: one.kind.value for one in dataset.columns} if dataset else {}
        self._terms, position = self.role.terms(self._workspace.spec), self.verticalScrollBar().value()
        self.clear()
        for term in self._terms:
            plain = (len(term) == 1 or not isinstance(self.role, SideRole)) and not term[0].transform
            text, help = self.role.words(self._workspace.spec, term)
            self.add_name(text, kinds.get(term[0].column, "term") if plain else "term", help)
        self._make_room()
        self.doItemsLayout()
        self.verticalScrollBar().setValue(position)
        if len(added := [at for at, term in enumerate(self._terms) if term not in before]) == 1:
            self.scrollToItem(self.item(added[0]))
        self._settle()

    def add(self, terms: Sequence[Term], moved_from: Role | None = None) -> None:
        spec, dataset = self._workspace.spec, self._workspace.dataset
        if not (terms and dataset):
            return
        spec = moved_from.removing(spec, terms) if moved_from else spec
        for step in self.role.steps(terms):
            placed = self.role.placing(spec, dataset, step)
            answered = prompts.answer_to(self, placed) if isinstance(placed, Question) else placed
            if answered is None or self._workspace.dataset is not dataset:
                return
            if not self._can_be_read(spec := answered):
                return
        what = term_name(terms[0]) if len(terms) == 1 else f"{len(terms)} columns"
        self._workspace.set_spec(spec, f"Add {what} to {self.role.title}")

    def _choose(self, spec: Spec, description: str) -> None:
        if self._can_be_read(spec):
            self._workspace.set_spec(spec, description)

    def _can_be_read(self, spec: Spec) -> bool:
        """A formula past a limit is refused with its reason, since the roles could not show it."""
        try:
            if (formula := getattr(spec, "formula", "")) != getattr(self._workspace.spec, "formula", ""):
                parse_draft(formula)
        except InputError as error:
            self._workspace.refuse(error)
            return False
        return True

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
                add_item(menu, title, partial(self._choose, spec, title))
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
            copied = isinstance(self.role, SideRole) and isinstance(source.role, SideRole)
            terms = source.selected_terms()
            add = partial(self.add, terms if copied else terms[:1], None if copied else source.role)
        else:
            add = partial(self.add, plain_terms(unpack_columns(event.mimeData())))
        QTimer.singleShot(0, self, add)  # A question must not open while the drag still holds the mouse.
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
                painter.setPen(colours().muted)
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
        if self.role.lines == 1:
            self.setMaximumHeight(self.minimumHeight())

    def _settle(self) -> None:
        restyle(self, state="" if self._terms else "empty")


class RoleBoard(Part):
    """A double-click fills the first role if it is empty, and otherwise adds to the second."""

    def __init__(self, workspace: Workspace, roles: Sequence[Role]) -> None:
        super().__init__(workspace)
        self.columns = ColumnList()
        self.boxes = [RoleBox(workspace, role) for role in roles]
        boxes = column(spacing=1)
        for number, box in enumerate(self.boxes, 1):
            send = QAction(f"Add to {box.role.title}", self)
            send.setShortcut(QKeySequence(f"Ctrl+{number}"))
            send.triggered.connect(partial(self._send, box))
            self.columns.view.addAction(send)
            keys = send.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            arrow = tool_button(
                "assign", f"Add the selected columns to {box.role.title} ({keys})", send.trigger
            )
            arrow.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            boxes.addLayout(row(arrow, label(box.role.title, "strong", help=box.role.help), None, spacing=1))
            boxes.addWidget(box, box.role.lines - 1)
        if all(role.lines == 1 for role in roles):
            boxes.addStretch()
        self.setLayout(row(self.columns, boxes, spacing=10, grow=[0, 1]))
        self.setFocusProxy(self.columns)
        self.columns.view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.columns.view.chosen.connect(self._send_where_wanted)

    def refresh(self) -> None:
        if self._workspace.dataset:
            self.columns.show_dataset(self._workspace.dataset)
        for box in self.boxes:
            box.refresh()

    def _send(self, box: RoleBox) -> None:
        box.add(plain_terms(self.columns.view.selected_names()))
        if self.columns.search.hasFocus():
            self.columns.search.clear()

    def _send_where_wanted(self) -> None:
        dataset, names = self._workspace.dataset, self.columns.view.selected_names()
        if not dataset or not names:
            return
        first, second = self.boxes[:2]
        counts_only = isinstance(first.role, OutcomeRole)
        kinds = (Kind.COUNT,) if counts_only else (Kind.COUNT, Kind.NUMBER)
        if not first.count() and dataset.column(names[0]).kind in kinds:
            first.add(plain_terms(names[:1]))
        taken = first.role.terms(self._workspace.spec)
        second.add([term for term in plain_terms(names) if term not in taken])
