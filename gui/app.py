"""Starts the window."""

import gc
import os
import sys
import threading
from pathlib import Path

from PySide6.QtCore import QEvent, QSettings, QStandardPaths, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from engine import __version__
from engine.process import SWITCH_SECONDS
from gui.jobs import Jobs, is_loading
from gui.theme import Theme
from gui.window import Window
from resources import RESOURCES

HOME_VARIABLE = "COUNTWISE_HOME"
COLLECT_MS = 100
"""Often enough that each collection is short."""
MOST_PUT_OFF = 100


class Application(QApplication):
    file_opened = Signal(object)
    """macOS hands over a double-clicked file as an event, not as an argument."""

    def __init__(self) -> None:
        # `setStyle` would have PySide wrap all of QStyle, which is a tenth of the time to the first window.
        super().__init__([sys.argv[0], "-style", "fusion"])

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self.file_opened.emit(Path(event.file()))
            return True
        return super().event(event)


def collect_garbage(jobs: Jobs) -> None:
    """Python may collect on any thread, but a Qt object must be destroyed on the thread that owns it."""
    due = [count > limit for count, limit in zip(gc.get_count(), gc.get_threshold(), strict=True)]
    if due[0] and not is_loading():
        # A full garbage collection is slow, so it waits until the app is idle, unless it is long overdue.
        gc.collect(2 if due[2] and (not jobs.busy or gc.get_count()[2] > MOST_PUT_OFF) else 1)


def _own_folder() -> Path:
    """For the backups and the log. One that the environment names takes the settings too."""
    if named := os.environ.get(HOME_VARIABLE):
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, named)
    return Path(
        named or QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation)
    )


def start(app: Application) -> Window:
    """Show the first window, and begin to load the engine behind it."""
    gc.disable()
    sys.setswitchinterval(SWITCH_SECONDS)
    app.setOrganizationName("Countwise")
    app.setApplicationName("Countwise")
    app.setApplicationVersion(__version__)
    app.setDesktopFileName("countwise")
    app.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))
    folder = _own_folder()
    window = Window(Theme(app), folder)
    sys.excepthook = lambda kind, error, trace: window.crashes.raised.emit(error)
    threading.excepthook = lambda failure: window.crashes.raised.emit(failure.exc_value)
    app.file_opened.connect(window.commands.open)
    collector = QTimer(app, interval=COLLECT_MS)
    collector.timeout.connect(lambda: collect_garbage(window.workspace.jobs))
    collector.start()
    window.show()
    app.processEvents()
    window.warm_up()
    return window


def run(path: Path | None) -> int:
    app = Application()
    window = start(app)
    if path:
        window.commands.open(path)
    return app.exec()
