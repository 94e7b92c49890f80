"""The data panel: the table, with its tools above it and how the file was read below."""

from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeySequence, QPainter, QPaintEvent, QShortcut
from PySide6.QtWidgets import QFrame, QLabel, QMenu, QSizePolicy

from engine.data.editing.edits import FilterRows
from engine.wording import counted
from gui.panels.data.bars import FindBar, FlaggedCells, ReshapingOffer
from gui.panels.data.commands import DataCommands
from gui.panels.data.table import DataTable
from gui.panels.data.table_model import DataModel
from gui.widgets.basics import (
    column,
    described,
    fill_on_opening,
    frame,
    key_names,
    label,
    passing_menu,
    row,
    styled,
    tip,
    tool_button,
)
from gui.workspace import Workspace


class _Line(QLabel):
    """One line that ends in … where there is no room, with all of it in the tooltip."""

    def __init__(self, look: str) -> None:
        super().__init__()
        styled(self, look).setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def say(self, text: str) -> None:
        self.setText(" ".join(text.split()))
        self.setToolTip(tip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)


class DataPanel(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.model = DataModel(workspace, self)
        self.table = DataTable(self.model)
        self.commands = DataCommands(workspace, self.model, self.table)
        self.find_bar = FindBar(self.model, self.table, workspace.jobs)
        self.flagged = FlaggedCells(workspace, self.model, self.table, self.commands)
        self.offer = ReshapingOffer(workspace)
        self.column_menu, self.cell_menu, self.reshape_menu = QMenu(self), QMenu(self), QMenu(self)
        self._name, self._size = _Line("strong"), described(label(look="note"), "Size", "Rows × columns")
        self.reading, self.filter_line = _Line("note"), _Line("")
        self.change_reading = tool_button(
            "open", "Change how the file is read", workspace.reading_options_requested.emit, "Change…"
        )
        self.edits_button = tool_button(
            "history", "List the edits made to the data", self.commands.list_edits, "0"
        )
        self.setAccessibleName("Data panel")
        self.setFocusProxy(self.table)
        self._lay_out()
        self._connect()
        self._follow_dataset()

    def _lay_out(self) -> None:
        names = (label("DATA", "eyebrow"), self._name, self._size)
        title = row(*names, self.edits_button, spacing=8, margins=(4, 0, 4, 0), grow=[1])
        # The table must not jump when the button appears.
        title.addStrut(self.edits_button.sizeHint().height())
        tools = row(
            tool_button(
                "column",
                f"Sort or change the column at the cursor ({key_names('Alt+Down')})",
                self.column_menu,
                "Column",
            ),
            tool_button(
                "filter",
                f"Leave rows out of the analysis ({key_names('Ctrl+Shift+L')})",
                self.commands.filter,
                "Filter",
            ),
            tool_button(
                "add",
                f"Add a computed column ({key_names('Ctrl+Shift+K')})",
                self.commands.compute,
                "Compute",
            ),
            tool_button("reshape", "Reshape: count, stack or bring in columns", self.reshape_menu),
            None,
            tool_button("search", f"Find ({key_names('Ctrl+F')})", self.find_bar.begin),
            tool_button("more", "Copy, paste, edit or leave out the selection", self.cell_menu),
            spacing=1,
        )
        remove = tool_button(
            "close", "Remove the filter", partial(self._workspace.apply_edit, FilterRows(""))
        )
        self._filter_bar = frame(row(self.filter_line, remove, margins=(12, 2, 4, 2)), "hint")
        notices = (self._filter_bar, self.flagged, self.offer)
        top = column(title, tools, self.find_bar, *notices, spacing=3, margins=(6, 6, 6, 6))
        foot = row(self.reading, self.change_reading, margins=(12, 2, 6, 2), grow=[0])
        self.setLayout(column(frame(top, "bar"), self.table, foot, spacing=0))

    def _connect(self) -> None:
        workspace, table = self._workspace, self.table
        workspace.dataset_changed.connect(self._follow_dataset)
        workspace.spec_changed.connect(self.model.follow_spec)
        workspace.cells_pointed.connect(table.point_at)
        workspace.finishing.connect(table.finish_typing)
        workspace.reshaping_requested.connect(self.commands.reshape)
        table.cells.typed.connect(workspace.apply_edit)
        table.header.menu_requested.connect(self._show_column_menu)
        table.customContextMenuRequested.connect(self._show_cell_menu)
        for menu, fill in (
            (self.column_menu, self.commands.fill_column_menu),
            (self.cell_menu, self.commands.fill_cell_menu),
            (self.reshape_menu, self.commands.fill_reshape_menu),
        ):
            fill_on_opening(menu, fill)
        for keys, act in (
            ("Ctrl+C", self.commands.copy),
            ("Ctrl+V", self.commands.paste),
            ("Del", self.commands.clear_cells),
            ("Backspace", self.commands.clear_cells),
            ("Alt+Down", self._show_cursor_column_menu),
        ):
            shortcut = QShortcut(QKeySequence(keys), table, context=Qt.ShortcutContext.WidgetShortcut)
            shortcut.activated.connect(act)

    def _follow_dataset(self) -> None:
        self.model.follow_dataset()
        workspace, dataset = self._workspace, self.model.dataset
        self.setEnabled(workspace.dataset is not None)
        self._name.say(dataset.name)
        self._size.setText(f"{dataset.n_rows:,} × {len(dataset.columns):,}")
        self.reading.say(workspace.state.origin.summary if workspace.state else "")
        self.change_reading.setVisible(workspace.can_read_again)
        self.edits_button.setText(counted(len(workspace.edits), "edit"))
        self.edits_button.setVisible(bool(workspace.edits))
        self._filter_bar.setVisible(dataset.included is not None)
        if dataset.included is not None:
            self.filter_line.say(f"{dataset.included.sum():,} kept: {self.model.recipe.condition}")

    def _show_cursor_column_menu(self) -> None:
        if (section := self.table.currentIndex().column()) >= 0:
            self._show_column_menu(section, self.table.header.menu_point(section))

    def _show_column_menu(self, section: int, point: QPoint) -> None:
        self.table.go_to_column(section)
        self.column_menu.popup(point)

    def _show_cell_menu(self, point: QPoint) -> None:
        menu = passing_menu(self)
        self.commands.fill_cell_menu(menu)
        menu.addSeparator()
        self.commands.fill_column_menu(menu.addMenu("Column"))
        menu.popup(self.table.viewport().mapToGlobal(point))
