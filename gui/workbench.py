"""The three panels, under their bar. Importing this needs the engine, so it comes after the first window."""

from collections.abc import Mapping

from PySide6.QtCore import QByteArray, QPoint, QSettings, Qt, Signal
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QFrame, QMenu, QPushButton, QSplitter, QTabBar, QToolButton, QWidget

from gui.panels.data.panel import DataPanel
from gui.panels.model.panel import ModelPanel
from gui.panels.results.panel import ResultsPanel
from gui.widgets.basics import (
    column,
    described,
    elided,
    frame,
    literal,
    passing_menu,
    row,
    styled,
    tool_button,
)
from gui.widgets.inputs import set_tabs
from gui.workspace import Workspace

LONGEST_TAB = 220
HIDEABLE = ("data", "model")
NARROW = 1150
"""In a window narrower than this, the data and model panels take turns."""
SHARES = (0.235, 0.265, 0.5)


class AnalysesBar(QFrame):
    """The project's analyses, and the commands that are used most."""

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
        export.setMenu(
            self._menu(
                QMenu(self), "export_pdf", "export_full_pdf", "export_report", "details", "export_data"
            )
        )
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


class Workbench(QWidget):
    arranged = Signal()

    def __init__(self, workspace: Workspace, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self.bar = AnalysesBar(workspace, actions)
        self.data = DataPanel(workspace)
        self.model = ModelPanel(workspace)
        self.results = ResultsPanel(workspace)
        self.results.commanded.connect(lambda key: actions[key].trigger())
        self.panels: dict[str, QWidget] = {"data": self.data, "model": self.model, "results": self.results}
        self._splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
        for position, (panel, stretch) in enumerate(zip(self.panels.values(), (1, 0, 2), strict=True)):
            self._splitter.addWidget(panel)
            self._splitter.setStretchFactor(position, stretch)
        self.setLayout(column(self.bar, self._splitter, spacing=0, grow=[1]))
        self.setMinimumWidth(self.model.minimumWidth() + 440)
        self._hidden: set[str] = set()
        self._front = "model"
        workspace.cells_pointed.connect(self._point)

    def focus_next(self) -> None:
        shown = [panel for panel in self.panels.values() if panel.isVisible()]
        focused = self.focusWidget()
        present = next((at for at, panel in enumerate(shown) if focused and panel.isAncestorOf(focused)), -1)
        shown[(present + 1) % len(shown)].setFocus(Qt.FocusReason.TabFocusReason)

    def reveal(self, name: str) -> None:
        self._hidden.discard(name)
        self._front = name
        self._arrange()

    def shown_data(self) -> DataPanel:
        self.reveal("data")
        return self.data

    def toggle(self, name: str) -> None:
        if self.panels[name].isHidden():
            self.reveal(name)
        else:
            self._hidden.add(name)
            self._arrange()

    def reset_layout(self) -> None:
        self._hidden.clear()
        self._arrange()
        self._splitter.setSizes([round(share * self.window().width()) for share in SHARES])

    def restore_layout(self) -> None:
        saved = QSettings().value("panels")
        if not (isinstance(saved, QByteArray) and self._splitter.restoreState(saved)):
            self.reset_layout()
        self._hidden = {name for name in HIDEABLE if QSettings().value(f"hidden/{name}", False, bool)}
        self._arrange()

    def save_layout(self) -> None:
        QSettings().setValue("panels", self._splitter.saveState())
        for name in HIDEABLE:
            QSettings().setValue(f"hidden/{name}", name in self._hidden)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _point(self, column: str, rows: object) -> None:
        # A click on a plot may switch to the data panel; an error must not hide the model being edited.
        if not column or not self._narrow:
            self.reveal("data")

    @property
    def _narrow(self) -> bool:
        return self.window().width() < NARROW

    def _arrange(self) -> None:
        shown = [name for name in HIDEABLE if name not in self._hidden]
        if self._narrow and self._front in shown:
            shown = [self._front]
        for name in HIDEABLE:
            self.panels[name].setVisible(name in shown)
        self.bar.panel_switches.setVisible(self._narrow or bool(self._hidden))
        self.arranged.emit()
