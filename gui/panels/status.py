"""The status bar: which rows are used, what is being done, and the way to stop it."""

from pathlib import Path

from PySide6.QtCore import QTimer, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QProgressBar, QStatusBar

from engine.wording import counted
from gui.jobs import delayed
from gui.session.files import PROJECT_SUFFIX
from gui.widgets.basics import described, elided, frame, label, row, tool_button
from gui.workspace import Workspace

TICK_MS = 150
"""How often progress is shown. Work that ends sooner is not worth a progress bar."""
NEWS_MS = 12_000
STEPS = 1000


class StatusBar(QStatusBar):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(sizeGripEnabled=False)
        self._workspace = workspace
        self._written = Path()
        self.rows, self.news, self.doing = label(look="muted"), label(look="strong"), label(look="muted")
        self._open = tool_button("open", "Open the file that was saved", self._open_written, "Open")
        self._bar = described(QProgressBar(textVisible=False), "Progress")
        self._bar.setFixedWidth(150)
        self.cancel = tool_button("close", "Cancel (Esc)", workspace.cancel, "Cancel")
        self._progress = frame(row(self.doing, self._bar, self.cancel, spacing=10))
        line = row(self.rows, self.news, self._open, None, self._progress, spacing=16, margins=(10, 0, 4, 0))
        line.addStrut(self.cancel.sizeHint().height())
        self.addWidget(frame(line), 1)
        self._tick = QTimer(self, interval=TICK_MS)
        self._tick.timeout.connect(self._show_progress)
        self._expiry = delayed(self, NEWS_MS, lambda: self.tell(""))
        workspace.jobs.activity_changed.connect(self._follow_jobs)
        workspace.runner.changed.connect(self._count_rows)
        workspace.told.connect(self.tell)
        workspace.files.written.connect(self._tell_written)
        self._progress.hide()
        self._open.hide()

    def tell(self, news: str) -> None:
        self.news.setText(self._fitted(news))
        self._open.hide()
        if news:
            self._expiry.start()

    def _tell_written(self, path: Path) -> None:
        self.tell(f"Saved {path.name}")
        self._written = path
        self._open.setVisible(path.suffix != PROJECT_SUFFIX)

    def _open_written(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._written))

    def _fitted(self, text: str) -> str:
        return elided(self, text, self.width() // 3, middle=True)

    def _follow_jobs(self) -> None:
        if self._workspace.jobs.activity is None:
            self._tick.stop()
            self._progress.hide()
        elif not self._tick.isActive():
            self._tick.start()

    def _show_progress(self) -> None:
        if (activity := self._workspace.jobs.activity) is None:
            self._follow_jobs()
            return
        message, fraction = activity
        self.doing.setText(self._fitted(f"{message}…"))
        self._bar.setMaximum(0 if fraction is None else STEPS)
        self._bar.setValue(round((fraction or 0) * STEPS))
        self._progress.show()

    def _count_rows(self) -> None:
        study, run = self._workspace.study, self._workspace.runner.run
        if study and run and run.answers(study) and run.rows_used is not None:
            self.rows.setText(
                f"{counted(run.rows_used, 'row')} used, {study.dataset.n_rows - run.rows_used:,} left out"
            )
        elif study:
            self.rows.setText(counted(study.dataset.n_rows, "row"))
