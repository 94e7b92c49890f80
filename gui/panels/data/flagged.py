"""The notices that lead the user to cells that need correcting, or may."""

from PySide6.QtWidgets import QFrame, QWidget

from engine.data.dataset import Column
from engine.data.editing.edits import DeclareMissing, MarkBadMissing
from engine.wording import quoted
from gui.panels.data.table import DataTable
from gui.panels.data.table_model import DataModel, fault
from gui.widgets.basics import button, column, label, row, styled
from gui.workspace import Workspace


class _Query(QFrame):
    def arrange(self, *answers: QWidget) -> None:
        self.message = label(wrap=True)
        styled(self, "warning").setLayout(column(self.message, row(*answers, None), margins=(12, 7, 8, 7)))
        self.hide()


class FlaggedCells(_Query):
    """Speaks of one column at a time: the first flawed one that the analysis uses, or else the first."""

    def __init__(self, workspace: Workspace, model: DataModel, table: DataTable) -> None:
        super().__init__()
        self._workspace, self._data, self._table = workspace, model, table
        self._column: Column | None = None
        self._position = 0
        self.correct = button("Correct it", self._correct, help="Go to the cell")
        self.mark = button("Mark missing", self._mark, help="Treat this column’s flagged cells as missing")
        self.arrange(self.correct, self.mark)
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

    def _correct(self) -> None:
        if self._column:
            self._table.point_at(self._column.name, [self._position])
            self._table.edit_cell()

    def _mark(self) -> None:
        if self._column:
            self._workspace.apply_edit(MarkBadMissing(self._column.name))


class SuspectCode(_Query):
    """Asks about a value such as −99 in a column that the analysis uses. Only the user can know."""

    def __init__(self, workspace: Workspace, model: DataModel) -> None:
        super().__init__()
        self._workspace, self._data = workspace, model
        self._doubts: list[DeclareMissing] = []
        self._real: set[DeclareMissing] = set()
        self.declare = button("Yes, it is missing", self._declare, help="Leave such rows out of the analysis")
        self.keep = button("No", self._keep, help="It is a real value")
        self.arrange(self.declare, self.keep)
        model.repainted.connect(self._refresh)
        model.headerDataChanged.connect(self._refresh)
        workspace.began.connect(self._begin)

    def _refresh(self) -> None:
        doubts = (
            DeclareMissing(one.name, one.format(known.suspect))
            for one in self._data.used
            if (known := self._data.profiles.get(one)) and known.suspect is not None
        )
        self._doubts = [doubt for doubt in doubts if doubt not in self._real]
        self.setVisible(bool(self._doubts))
        for doubt in self._doubts[:1]:
            name, code = quoted(doubt.column[:40]), doubt.code.replace("-", "−")
            self.message.setText(f"{name} has {code}, unlike its other values. Is that a code for missing?")

    def _declare(self) -> None:
        self._workspace.apply_edit(self._doubts[0])

    def _keep(self) -> None:
        self._real.add(self._doubts[0])
        self._refresh()

    def _begin(self) -> None:
        self._real.clear()
        self._refresh()
