"""The main window. It only wires the parts together."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDragLeaveEvent, QDropEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from engine.errors import InputError
from gui.actions import Actions
from gui.commands import Commands
from gui.dialogs.crash import CrashReporter
from gui.jobs import load_engine
from gui.mime import dropped_file
from gui.panels.status import StatusBar
from gui.recovery import Backup, Recovery
from gui.theme import Theme
from gui.welcome import Welcome
from gui.widgets.banner import Banner
from gui.widgets.basics import column, frame
from gui.widgets.focus import move_focus
from gui.workspace import Workspace

if TYPE_CHECKING:
    from gui.dialogs.manual import ManualDialog
    from gui.workbench import Workbench

USUAL_SIZE = QSize(1560, 940)
PANEL_MODULES = ("gui.panels.data.panel", "gui.panels.model.panel", "gui.panels.results.panel")


class Window(QMainWindow):
    def __init__(self, theme: Theme, folder: Path) -> None:
        """`folder` is where the log and the copies of unsaved work go."""
        super().__init__()
        self.theme = theme
        self.workspace = workspace = Workspace(self)
        self.commands: Commands = Commands(workspace, self)
        self.recovery = Recovery(workspace, folder / "recovery")
        self.crashes = CrashReporter(folder / "countwise.log", self)
        self.menu_actions = Actions(self, self.menuBar())
        self.status = StatusBar(workspace)
        self.welcome = Welcome(self.commands)
        self.banner, self.rescue = Banner(closable=True), Banner(closable=True)
        self._screens = QStackedWidget()
        self._screens.addWidget(self.welcome)
        self._manual: ManualDialog | None = None
        self._may_close = self._asking = False
        self.setCentralWidget(frame(column(self.rescue, self.banner, self._screens, spacing=4, grow=[2])))
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        QShortcut(QKeySequence.StandardKey.Paste, self.welcome, self.commands.paste)
        workspace.began.connect(self._show_bench)
        workspace.refused.connect(self.banner.say)
        workspace.state_changed.connect(self.banner.hide)
        workspace.files.written.connect(self.banner.hide)
        workspace.files.unreadable.connect(self._complain_of_file)
        workspace.jobs.crashed.connect(self.crashes.raised)
        self.crashes.raised.connect(self.recovery.save_now)
        for signal in (
            workspace.state_changed,
            workspace.files.changed,
            workspace.runner.changed,
            workspace.jobs.activity_changed,
        ):
            signal.connect(self._refresh)
        self._restore_geometry()
        self._refresh()
        self._offer_recovery()
        self.welcome.setFocus()

    @cached_property
    def bench(self) -> Workbench:
        from gui.workbench import Workbench

        bench = Workbench(self.workspace, self.menu_actions)
        self._screens.addWidget(bench)
        bench.restore_layout()
        bench.arranged.connect(self._refresh)
        return bench

    def warm_up(self) -> None:
        """Load the engine and build the panels while the user is still choosing a file."""
        self.workspace.jobs.start(
            "engine", lambda task: load_engine(), lambda _: self._prepare(PANEL_MODULES)
        )

    def shows_panel(self, name: str) -> bool:
        return self._screens.currentWidget() is self.welcome or not self.bench.panels[name].isHidden()

    def show_manual(self) -> None:
        from gui.dialogs.manual import ManualDialog

        self._manual = self._manual or ManualDialog(self)
        self._manual.show()
        self._manual.raise_()
        self._manual.activateWindow()

    def show_about(self) -> None:
        from gui.dialogs.about import AboutDialog

        dialog = AboutDialog(self)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return move_focus(
            (self.rescue, self.banner, self._screens, self.status), self.focusWidget(), forwards
        )

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if dropped_file(event.mimeData()):
            event.acceptProposedAction()
            self.welcome.show_target(True)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.welcome.show_target(False)

    def dropEvent(self, event: QDropEvent) -> None:
        self.welcome.show_target(False)
        if path := dropped_file(event.mimeData()):
            event.acceptProposedAction()
            # A question asked during the drop would hold up the program that the file came from.
            QTimer.singleShot(0, self, partial(self.commands.open, path))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_close and self.commands.may_stop_writing():
            self._asking = True
            self.commands.once_safe(self._allow_closing)
            self._asking = False
        event.setAccepted(self._may_close)
        if self._may_close:
            self.shut_down()

    def shut_down(self) -> None:
        self._may_close = True
        QSettings().setValue("geometry", self.saveGeometry())
        if self.workspace.state:
            self.bench.save_layout()
        self.hide()
        self.workspace.close()
        self.recovery.close()

    def _prepare(self, modules: tuple[str, ...]) -> None:
        """One piece at a time, with the window answering in between."""
        if modules:
            import_module(modules[0])
            QTimer.singleShot(1, self, partial(self._prepare, modules[1:]))
        else:
            self.bench.ensurePolished()

    def _allow_closing(self) -> None:
        self._may_close = True
        if not self._asking:  # An edit or a save had to end first.
            self.close()

    def _restore_geometry(self) -> None:
        saved = QSettings().value("geometry")
        if not (isinstance(saved, QByteArray) and self.restoreGeometry(saved)):
            room = self.screen().availableSize()
            self.resize(USUAL_SIZE.boundedTo(room))
            if self.size() != USUAL_SIZE:
                self.setWindowState(Qt.WindowState.WindowMaximized)

    def _refresh(self) -> None:
        files, state = self.workspace.files, self.workspace.state
        name = files.path.name if files.path else state.source.name if state else ""
        self.setWindowTitle(f"{name.replace('[*]', '')}[*] – Countwise" if name else "Countwise[*]")
        self.setWindowModified(files.modified)
        self.menu_actions.refresh()

    def _show_bench(self) -> None:
        self._screens.setCurrentWidget(self.bench)
        self.bench.model.setFocus()

    def _complain_of_file(self, error: InputError, data_file: Path | None) -> None:
        answers: dict[str, Callable[[], object]] = {}
        if data_file and data_file.is_file():
            answers["Reading options…"] = partial(self.commands.open_with_options, data_file)
        self.banner.say(str(error), answers=answers)

    def _offer_recovery(self) -> None:
        self.rescue.hide()
        if orphan := self.recovery.find_orphan():
            self.rescue.say(
                f"Countwise closed before your work on “{orphan.name}” was saved.",
                "hint",
                {"Recover it": partial(self._recover, orphan), "Discard it": partial(self._discard, orphan)},
            )

    def _recover(self, orphan: Backup) -> None:
        self.commands.once_safe(partial(self.recovery.recover, orphan, self.rescue.hide))

    def _discard(self, orphan: Backup) -> None:
        orphan.discard()
        self._offer_recovery()
