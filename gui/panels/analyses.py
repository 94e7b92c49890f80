"""The bar above the panels: the project's analyses, and the commands that are used most."""

from collections.abc import Mapping

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QMenu, QPushButton, QTabBar, QToolButton

from gui.widgets.basics import described, elided, frame, literal, passing_menu, row, styled, tool_button
from gui.widgets.inputs import set_tabs
from gui.workspace import Workspace

LONGEST_TAB = 220


class AnalysesBar(QFrame):
    def __init__(self, workspace: Workspace, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._workspace, self._actions = workspace, actions
        self.tabs = described(
            styled(QTabBar(expanding=False), "pills"), "Analyses", "Double-click to rename."
        )
        self.tabs.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self._compare = self._tool("compare")
        self._compare.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        add = tool_button("add", "Add an analysis", self._menu(QMenu(self), "duplicate", "new"))
        export = described(styled(QPushButton("Export"), "menu"), "Export", "Save a report, or the data.")
        export.setMenu(self._menu(QMenu(self), "export_pdf", "export_report", "export_data"))
        tools = map(self._tool, ("open", "save", "undo", "redo"))
        self.panel_switches = frame(
            row(self._tool("show_data"), self._tool("show_model"), margins=(10, 0, 0, 0))
        )
        items = (*tools, self.panel_switches, self.tabs, add, self._compare, None, export)
        layout = row(*items, spacing=3, margins=(8, 2, 12, 6))
        self.tabs.setUsesScrollButtons(False)
        self.tabs.setElideMode(Qt.TextElideMode.ElideRight)
        layout.insertSpacing(5, 14)
        styled(self, "bar").setLayout(layout)
        self.tabs.currentChanged.connect(workspace.switch_analysis)
        self.tabs.tabBarDoubleClicked.connect(actions["rename"].trigger)
        self.tabs.customContextMenuRequested.connect(self._show_menu)
        workspace.state_changed.connect(self._refresh)
        self._refresh()

    def _tool(self, key: str) -> QToolButton:
        made = styled(QToolButton(), "quiet")
        made.setDefaultAction(self._actions[key])
        made.setAccessibleName(self._actions[key].iconText())
        return made

    def _menu(self, menu: QMenu, *keys: str) -> QMenu:
        menu.addActions([self._actions[key] for key in keys])
        return menu

    def _show_menu(self, place: QPoint) -> None:
        if (position := self.tabs.tabAt(place)) >= 0:
            self.tabs.setCurrentIndex(position)
        self._menu(passing_menu(self), "rename", "duplicate", "delete").popup(self.tabs.mapToGlobal(place))

    def _refresh(self) -> None:
        if (state := self._workspace.state) is None:
            return
        names = [literal(elided(self, study.name, LONGEST_TAB)) for study in state.studies]
        set_tabs(self.tabs, names, state.position)
        self._compare.setVisible(len(names) > 1)
