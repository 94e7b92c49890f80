"""What can be done to the cell, rows or column at the cursor, and the menus that offer it."""

import csv
import io
from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtGui import QAction, QGuiApplication
from PySide6.QtWidgets import QDialog, QMenu

from engine.analyses.questions.as_read import about_column
from engine.data.dataset import Column, Kind
from engine.data.editing.edits import (
    ChangeKind,
    DeclareMissing,
    MarkBadMissing,
    RemoveComputed,
    Reshaping,
    SetCell,
)
from engine.data.editing.grouping import GroupRows
from engine.data.export import clipboard_text
from engine.spec import ModelSpec
from engine.wording import counted
from gui.jobs import Task
from gui.panels.data.cells import selected_spans
from gui.panels.data.dialogs import (
    HistoryDialog,
    MergeDialog,
    MissingCodeDialog,
    OrderDialog,
    ReferenceDialog,
)
from gui.panels.data.expressions import ComputeDialog, FilterDialog
from gui.panels.data.labelling import LabelDialog
from gui.panels.data.renewing import RenewDialog
from gui.panels.data.reshaping import BandsDialog, GroupDialog, JoinDialog, StackDialog, ZerosDialog
from gui.panels.data.table import DataTable
from gui.panels.data.table_model import DataModel
from gui.widgets import prompts
from gui.widgets.basics import add_item, key_names, shortened
from gui.workspace import Workspace

COPY_JOB = "data copy"
MAX_COPIED_CELLS = 2_000_000
MAX_ROWS_BY_HAND = 500
MAX_CELLS_BY_HAND = 5_000
_AS_NEW_DATA = "To open a copied table as new data, use File ▸ Paste data."
_KINDS = {
    Kind.COUNT: "Count (0, 1, 2, …)",
    Kind.NUMBER: "Number",
    Kind.CATEGORY: "Category",
    Kind.DATE: "Date",
}


def _offer(
    menu: QMenu, text: str, act: Callable[[], object], enabled: bool = True, keys: str = ""
) -> QAction:
    """`keys` is only shown: the panel holds the shortcuts, which must work while no menu is open."""
    action = add_item(menu, f"{text}\t{key_names(keys)}" if keys else text, act)
    action.setEnabled(enabled)
    return action


class DataCommands:
    def __init__(self, workspace: Workspace, model: DataModel, table: DataTable) -> None:
        self._workspace, self._data, self._table = workspace, model, table
        self._refuse = workspace.refused.emit

    def fill_column_menu(self, menu: QMenu) -> None:
        if (column := self._table.column) is None:
            return
        name, apply = column.name, self._workspace.apply_edit
        _offer(menu, shortened(name, 40), lambda: None, enabled=False)
        _offer(menu, "Sort ascending", partial(self._data.sort_by, name, False))
        _offer(menu, "Sort descending", partial(self._data.sort_by, name, True))
        _offer(menu, "Back to the file’s order", self._data.unsort, self._data.order is not None)
        menu.addSeparator()
        if column.doubts:
            _offer(menu, "Answer the question about it…", partial(self.settle, column))
        _offer(menu, "Label and unit…", partial(self._ask, LabelDialog, column))
        kinds = menu.addMenu("Treat as")
        for kind, text in _KINDS.items():
            action = _offer(kinds, text, partial(self._change_kind, column, kind))
            action.setCheckable(True)
            action.setChecked(kind is column.kind)
        _offer(menu, "Set the reference level…", partial(self._set_reference, column), bool(column.levels))
        _offer(menu, "Reorder the levels…", partial(self._ask, OrderDialog, column), len(column.levels) > 1)
        _offer(menu, "Merge or rename levels…", partial(self._ask, MergeDialog, column), bool(column.levels))
        _offer(menu, "Declare a missing code…", partial(self._ask, MissingCodeDialog, column))
        if column.bad_cells:
            text = f"Mark {counted(len(column.bad_cells), 'flagged cell')} missing"
            _offer(menu, text, partial(apply, MarkBadMissing(name)))
        if name in self._data.recipe.expressions:
            menu.addSeparator()
            _offer(menu, "Change the expression…", partial(self._ask, ComputeDialog, name))
        if name in self._data.recipe.derived:
            _offer(menu, "Remove this column", partial(apply, RemoveComputed(name)))

    def fill_cell_menu(self, menu: QMenu) -> None:
        if (column := self._table.column) is None:
            return
        text = column.text(self._table.position)
        editable = column.name not in self._data.recipe.expressions
        _offer(menu, "Copy", self.copy, keys="Ctrl+C")
        _offer(menu, "Paste", self.paste, editable, "Ctrl+V")
        _offer(menu, "Edit the cell", self._table.edit_cell, editable, "F2")
        _offer(menu, "Make the selection missing", self.clear_cells, editable, "Del")
        if text:
            short = shortened(" ".join(text.split()), 25)
            everywhere = partial(self._workspace.apply_edit, DeclareMissing(column.name, text))
            _offer(menu, f"Treat every “{short}” here as missing", everywhere)
        menu.addSeparator()
        rows = sum(map(len, self._table.selected()[0]))
        wording = "Leave out this row" if rows == 1 else f"Leave out these {rows:,} rows"
        _offer(menu, wording, self.leave_out_rows, 0 < rows <= MAX_ROWS_BY_HAND)

    def fill_reshape_menu(self, menu: QMenu) -> None:
        column = self._table.column
        _offer(menu, "Count or add up rows…", partial(self._ask, GroupDialog))
        _offer(menu, "Fill absent times with zeros…", partial(self._ask, ZerosDialog))
        _offer(menu, "Stack columns…", partial(self._ask, StackDialog))
        menu.addSeparator()
        _offer(menu, "Bring in columns from another table…", partial(self._ask, JoinDialog))
        _offer(menu, "Cut a number into bands…", partial(self._ask, BandsDialog, column and column.name))

    def reshape(self, start: Reshaping) -> None:
        self._ask(GroupDialog if isinstance(start, GroupRows) else StackDialog, start)

    def renew(self) -> None:
        if path := prompts.file_to_open(self._table):
            self._ask(RenewDialog, path)

    def filter(self) -> None:
        self._ask(FilterDialog)

    def compute(self) -> None:
        self._ask(ComputeDialog)

    def list_edits(self) -> None:
        self._ask(HistoryDialog)

    def clear_cells(self) -> None:
        self._fill_selection("")

    def paste(self) -> None:
        """A block of cells starts at the selection's first corner. A single value fills the selection."""
        text, spans = QGuiApplication.clipboard().text(), selected_spans(self._table)
        if not text or not spans or self._too_many(text.count("\t") + text.rstrip().count("\n") + 1):
            return
        try:
            block = [line or [""] for line in csv.reader(io.StringIO(text, newline=""), "excel-tab")]
        except csv.Error:
            self._refuse("What was copied is not a block of cells.")
            return
        top, left = min(span.top() for span in spans), min(span.left() for span in spans)
        height, width = len(block), max(map(len, block))
        if height == width == 1:
            self._fill_selection(block[0][0])
        elif top + height > self._data.rowCount() or left + width > self._data.columnCount():
            size = f"{counted(height, 'row')} by {counted(width, 'column')}"
            self._refuse(f"The copied cells, {size}, would run past the edge of the table. {_AS_NEW_DATA}")
        else:
            self._set_cells(
                {(row, at): cell for row, line in enumerate(block, top) for at, cell in enumerate(line, left)}
            )

    def leave_out_rows(self) -> None:
        positions = [self._data.position(row) for run in self._table.selected()[0] for row in run]
        self._workspace.leave_out(positions)

    def copy(self) -> None:
        """Whole columns are copied with their names."""
        (runs, places), dataset, order = self._table.selected(), self._data.dataset, self._data.order
        height = sum(map(len, runs))
        if height * len(places) > MAX_COPIED_CELLS:
            self._refuse(f"At most {MAX_COPIED_CELLS:,} cells can be copied. Export the data instead.")
            return

        def work(task: Task) -> str:
            rows = np.concatenate([np.arange(run.start, run.stop) for run in runs])
            positions = rows if order is None else order.positions[rows]
            columns = [dataset.columns[place] for place in places]
            return clipboard_text(columns, positions, height == dataset.n_rows, task)

        if height:
            self._workspace.jobs.start(COPY_JOB, work, QGuiApplication.clipboard().setText, label="Copying")

    def _too_many(self, cells: int) -> bool:
        if cells > MAX_CELLS_BY_HAND:
            self._refuse(f"At most {MAX_CELLS_BY_HAND:,} cells can be changed at once. {_AS_NEW_DATA}")
        return cells > MAX_CELLS_BY_HAND

    def _fill_selection(self, text: str) -> None:
        spans = selected_spans(self._table)
        if not self._too_many(sum(span.width() * span.height() for span in spans)):
            self._set_cells({(at.row(), at.column()): text for span in spans for at in span.indexes()})

    def _set_cells(self, texts: dict[tuple[int, int], str]) -> None:
        """By the table's row and column. All are one step, and none changes if one is refused."""
        dataset, edits = self._data.dataset, []
        for (row, place), text in texts.items():
            column, position = dataset.columns[place], self._data.position(row)
            if text != column.text(position):
                edits.append(SetCell(column.name, int(dataset.row_numbers[position]), text))
        if edits:
            self._workspace.apply_edit(*edits)

    def _ask(self, dialog: Callable[..., QDialog], *subject: object) -> QDialog:
        made = dialog(self._workspace, self._table.parentWidget(), *subject)
        made.open()
        return made

    def settle(self, column: Column) -> None:
        if question := next(about_column(column), None):
            prompts.settle(self._table, question, self._workspace.take)

    def _change_kind(self, column: Column, kind: Kind) -> None:
        if kind is not column.kind:
            self._workspace.apply_edit(ChangeKind(column.name, kind))

    def _set_reference(self, column: Column) -> None:
        self._ask(ReferenceDialog, column).accepted.connect(partial(self._drop_spec_reference, column.name))

    def _drop_spec_reference(self, name: str) -> None:
        """A reference named in the model would overrule the one just chosen."""
        if isinstance(spec := self._workspace.spec, ModelSpec):
            others = tuple(pair for pair in spec.references if pair[0] != name)
            self._workspace.set_options("Change the model", references=others)
