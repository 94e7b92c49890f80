"""What happens on an error that nobody foresaw: it is logged and shown, and the work carries on."""

import traceback
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QObject, Qt, QTimer, Signal, qVersion
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from engine import __version__
from gui.widgets.basics import code_box, column, described, label

QUIET_MS = 3_000


class CrashDialog(QDialog):
    def __init__(self, details: str, log: Path | None, parent: QWidget) -> None:
        from gui.widgets.inputs import Button, button_box  # the first window need not wait for these

        super().__init__(parent)
        self.setWindowTitle("Something went wrong")
        self.details = described(code_box(details), "Details")
        buttons = button_box(self, Button.Close)
        self.copy = buttons.addButton("Copy the details", buttons.ButtonRole.ActionRole)
        self.copy.clicked.connect(lambda: QApplication.clipboard().setText(self.details.toPlainText()))
        where = f" They are also in {log}." if log else ""
        advice = f"Your work is still here. To report the fault, copy the details.{where}"
        heading = label("Countwise could not finish that", "heading")
        words = label(advice, wrap=True, selectable=True)
        self.setLayout(column(heading, words, self.details, buttons, spacing=10, margins=(20, 18, 20, 16)))
        self.resize(680, 420)


class CrashReporter(QObject):
    raised = Signal(object)
    """May be emitted from any thread."""

    def __init__(self, log: Path, window: QWidget) -> None:
        super().__init__(window)
        self._log, self._window = log, window
        self._seen: set[str] = set()
        self.dialog: CrashDialog | None = None
        self.raised.connect(self._report, Qt.ConnectionType.QueuedConnection)

    def _report(self, error: BaseException) -> None:
        import platform

        trace = "".join(traceback.format_exception(error))
        # A fault in painting recurs as soon as the dialog closes, so it may not open another at once.
        if trace in self._seen:
            return
        self._seen.add(trace)
        versions = f"Countwise {__version__}, Python {platform.python_version()}, Qt {qVersion()}"
        details = f"{datetime.now():%Y-%m-%d %H:%M:%S}, {versions}, {platform.platform()}\n{trace}"
        if self.dialog and self.dialog.isVisible():
            self._write(details)
            self.dialog.details.appendPlainText(details)
        else:
            self.dialog = CrashDialog(details, self._write(details), self._window)
            self.dialog.finished.connect(lambda: QTimer.singleShot(QUIET_MS, self, self._seen.clear))
            self.dialog.show()

    def _write(self, details: str) -> Path | None:
        try:
            self._log.parent.mkdir(parents=True, exist_ok=True)
            with self._log.open("a", encoding="utf-8", errors="replace") as file:
                print(details, file=file)
        except OSError:
            return None
        return self._log
