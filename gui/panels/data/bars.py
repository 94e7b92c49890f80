"""The bars above the table: Find, the notice of cells that need correcting, and the offer to reshape."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QWidget

from engine.data.dataset import Column, Dataset
from engine.data.editing.edits import MarkBadMissing, Reshaping
from engine.data.editing.grouping import GroupRows
from engine.data.editing.shapes import Suggestion, suggestion
from engine.formula.top_coding import least_count
from engine.wording import quoted
from gui.jobs import Jobs, delayed
from gui.panels.data.commands import DataCommands
from gui.panels.data.lookups import Match, find
from gui.panels.data.table import DataTable
from gui.panels.data.table_model import DataModel, fault
from gui.widgets.basics import button, column, described, label, row, styled, tool_button
from gui.widgets.inputs import ENTER_KEYS
from gui.workspace import Workspace

FIND_JOB = "data find"
SHAPE_JOB = "data shape"
_SETTLE_MS = 200


class FindBar(QWidget):
    """Finds a value in the table, or failing that a column by its name."""

    def __init__(self, model: DataModel, table: DataTable, jobs: Jobs) -> None:
        super().__init__()
        self._data, self._table, self._jobs = model, table, jobs
        self.field = described(QLineEdit(placeholderText="Value or column name"), "Find in the data")
        self.tally = described(label(look="note"), "Matches")
        self._timer = delayed(self, _SETTLE_MS, lambda: self.search(0))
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


class FlaggedCells(QFrame):
    """Speaks of one column at a time: the first flawed one that the analysis uses, or else the first."""

    def __init__(
        self, workspace: Workspace, model: DataModel, table: DataTable, commands: DataCommands
    ) -> None:
        super().__init__()
        self._commands = commands
        self._workspace, self._data, self._table = workspace, model, table
        self._column: Column | None = None
        self._position = 0
        self.correct = button("Correct it", self._correct, help="Go to the cell")
        self.mark = button("Mark missing", self._mark, help="Treat this column’s flagged cells as missing")
        self.message = label(wrap=True)
        answers = row(self.correct, self.mark, None)
        styled(self, "warning").setLayout(column(self.message, answers, margins=(12, 7, 8, 7)))
        self.hide()
        model.repainted.connect(self._refresh)

    def _refresh(self) -> None:
        dataset = self._data.dataset
        flawed = self._column = next(
            (one for one in (*self._data.used, *dataset.columns) if one.bad_cells), None
        )
        self.setVisible(flawed is not None)
        if flawed is None:
            return
        self._position, text = next(iter(flawed.bad_cells.items()))
        computed, others = flawed.name in self._data.recipe.expressions, len(flawed.bad_cells) - 1
        message = (
            f"Row {dataset.row_numbers[self._position]} of {quoted(flawed.name[:40])} is {fault(flawed)}"
        )
        message += "." if computed else f": {quoted(text[:30])}."
        self.message.setText(f"{message} The column has {others:,} more." if others else message)
        self.correct.setText("Show it" if computed else "Correct it")
        self.mark.setText("Mark all missing" if others else "Mark missing")
        self.mark.setHidden(bool(flawed.doubts))
        if all(least_count(cell) is not None for cell in set(flawed.bad_cells.values())):
            self.mark.hide()  # marking such cells missing would drop the highest counts
            self.message.setText(
                f"{quoted(flawed.name[:40])} has cells such as {quoted(text[:30])}. As an outcome, it can be "
                "analysed as top-coded."
            )
            self.correct.setText("Show one")
        if flawed.doubts:
            self.message.setText(
                f"{quoted(flawed.name[:40])} has cells that can be read in more than one way."
            )
            self.correct.setText("Say which…")

    def _correct(self) -> None:
        if self._column and self._column.doubts:
            self._commands.settle(self._column)
        elif self._column:
            self._table.point_at(self._column.name, [self._position])
            self._table.edit_cell()

    def _mark(self) -> None:
        if self._column:
            self._workspace.apply_edit(MarkBadMissing(self._column.name))


class ReshapingOffer(QFrame):
    """Shows while a table looks like a list of events or wide columns, until an outcome is chosen."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._found: Suggestion | None = None
        self._declined: Dataset | None = None
        self.message = label(wrap=True)
        self.take = button("Reshape…", self._take)
        self.decline = button("No need", self._decline)
        answers = row(self.take, self.decline, None)
        styled(self, "hint").setLayout(column(self.message, answers, margins=(12, 7, 8, 7)))
        self.hide()
        workspace.dataset_changed.connect(self._look)
        workspace.spec_changed.connect(self._refresh)
        self._look()

    def _look(self) -> None:
        self._workspace.jobs.cancel(SHAPE_JOB)
        dataset = self._workspace.dataset
        if dataset is None or any(isinstance(edit, Reshaping) for edit in self._workspace.edits):
            self._keep(None)
        else:
            self._workspace.jobs.start(SHAPE_JOB, lambda _: suggestion(dataset), self._keep)

    def _keep(self, found: Suggestion | None) -> None:
        self._found = found
        self._refresh()

    def _refresh(self) -> None:
        state, found = self._workspace.state, self._found
        if found:
            self.message.setText(found.text)
            self.take.setText("Count the rows…" if isinstance(found.edit, GroupRows) else "Stack them…")
        self.setVisible(
            bool(found and state and state.source is not self._declined and not state.study.ready)
        )

    def _take(self) -> None:
        if self._found:
            self._workspace.reshaping_requested.emit(self._found.edit)

    def _decline(self) -> None:
        self._declined = self._workspace.state.source if self._workspace.state else None
        self._refresh()
