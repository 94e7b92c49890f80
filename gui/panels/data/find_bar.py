"""Finding a value in the table, or failing that a column by its name."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from gui.jobs import Jobs
from gui.panels.data.lookups import Match, find
from gui.panels.data.table import DataTable
from gui.panels.data.table_model import DataModel
from gui.widgets.basics import described, label, row, tool_button
from gui.widgets.inputs import ENTER_KEYS

FIND_JOB = "data find"
_SETTLE_MS = 200


class FindBar(QWidget):
    def __init__(self, model: DataModel, table: DataTable, jobs: Jobs) -> None:
        super().__init__()
        self._data, self._table, self._jobs = model, table, jobs
        self.field = described(QLineEdit(placeholderText="Value or column name"), "Find in the data")
        self.tally = described(label(look="note"), "Matches")
        self._timer = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._timer.timeout.connect(lambda: self.search(0))
        self.field.textEdited.connect(lambda: self._timer.start())
        back = tool_button("up", "Previous match (Shift+Enter)", lambda: self.search(-1))
        on = tool_button("down", "Next match (Enter)", lambda: self.search(1))
        close = tool_button("close", "Close Find (Esc)", self.dismiss)
        self.setLayout(row(self.field, self.tally, back, on, close, spacing=4))
        model.repainted.connect(self._forget)
        self.hide()

    def begin(self) -> None:
        self.show()
        self.field.setFocus()
        self.field.selectAll()

    def dismiss(self) -> None:
        self._timer.stop()
        self._forget()
        self._table.setFocus()
        self.hide()

    def search(self, step: int) -> None:
        """Look from the cursor (0), after it (1) or before it (−1)."""
        step = 0 if self._timer.isActive() and step > 0 else step
        self._timer.stop()
        self._forget()
        dataset, order, text = self._data.dataset, self._data.order, self.field.text().strip()
        index = self._table.currentIndex()
        if text and index.isValid():
            start = index.row() * len(dataset.columns) + index.column() + step
            self.tally.setText("…")
            self._jobs.start(
                FIND_JOB, lambda task: find(dataset, order, text, start, step < 0, task), self._show
            )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        elif event.key() in ENTER_KEYS:
            self.search(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        else:
            super().keyPressEvent(event)

    def _forget(self) -> None:
        self._jobs.cancel(FIND_JOB)
        self.tally.clear()

    def _show(self, match: Match | None) -> None:
        if match:
            self._table.go_to(match.row, match.column)
            self.tally.setText(f"{match.number:,} of {match.total:,}")
            return
        wanted, current = self.field.text().strip().casefold(), self._table.currentIndex().column()
        named = [place for place, name in enumerate(self._data.dataset.names) if wanted in name.casefold()]
        if named:
            self._table.go_to_column(next((place for place in named if place > current), named[0]))
        self.tally.setText("Column" if named else "Not found")
