"""The dialogs that take an expression: a filter, and a computed column."""

import numpy as np
from PySide6.QtCore import QModelIndex, QStringListModel
from PySide6.QtWidgets import QLineEdit, QWidget

from engine.data.dataset import Dataset
from engine.data.editing.applying import Recipe
from engine.data.editing.edits import (
    ComputeColumn,
    Edit,
    FilterRows,
)
from engine.data.editing.expression_syntax import quote_name, quote_text
from engine.data.reading.table import cell_text
from engine.errors import InputError
from engine.wording import counted
from gui.panels.data.dialogs import EditDialog
from gui.widgets.basics import Item, column, label, row
from gui.widgets.dialog import TextList, caption
from gui.workspace import Workspace

_MOST_LEVELS = 500
_CURSOR = "‸"
_PIECES = {
    "=  equals": " = ",
    "≠  is not": " != ",
    ">  more than": " > ",
    "≥  at least": " >= ",
    "<  less than": " < ",
    "≤  at most": " <= ",
    "and": " and ",
    "or": " or ",
    "not": "not ",
    "in (a, b, …)": " in (‸)",
    "missing(x)": "missing(‸)",
    "+  add": " + ",
    "−  subtract": " - ",
    "×  multiply": " * ",
    "÷  divide": " / ",
    "^  to the power": "^",
    "if(test, yes, no)": "if(‸, , )",
    **{f"{name}(x)": f"{name}(‸)" for name in ("log", "log10", "exp", "sqrt", "abs", "round", "floor")},
    **{f"{name}(a, b)": f"{name}(‸, )" for name in ("min", "max")},
    **{f"{name}(date)": f"{name}(‸)" for name in ("year", "month")},
    "bands(x, 18, 65)": "bands(‸, 18, 65)",
    "row()  its number": "row()",
    "NA  a missing value": "NA",
}


class _Picker(TextList):
    def __init__(self, name: str, texts: list[str]) -> None:
        super().__init__(name, "Double-click or press Space to insert")
        self.texts = QStringListModel(texts, self)
        self.setModel(self.texts)

    def keyboardSearch(self, search: str) -> None:
        if search != " ":
            super().keyboardSearch(search)
        elif self.currentIndex().isValid():
            self.doubleClicked.emit(self.currentIndex())


class _ExpressionDialog(EditDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, title: str, verb: str, text: str) -> None:
        super().__init__(workspace, parent, title, verb)
        self.expression = QLineEdit(text)
        self.expression.textChanged.connect(self.changed)
        self.columns = _Picker("Columns", list(self.dataset.names))
        self.pieces = _Picker("Operations", list(_PIECES))
        self.levels = _Picker("Levels", [])
        self.columns.selectionModel().currentChanged.connect(self._list_levels)
        self.columns.doubleClicked.connect(lambda index: self._insert(quote_name(index.data())))
        self.pieces.doubleClicked.connect(lambda index: self._insert(*_PIECES[index.data()].split(_CURSOR)))
        self.levels.doubleClicked.connect(lambda index: self._insert(quote_text(index.data())))
        self.resize(560, 470)

    def lay_out(self, *items: Item) -> None:
        pickers = (self.columns, self.pieces, self.levels)
        lists = row(
            *(column(label(one.accessibleName(), "muted"), one, spacing=3) for one in pickers), spacing=8
        )
        super().lay_out(*items, self.expression, lists, label("Type, or double-click to insert.", "note"))

    def _list_levels(self, index: QModelIndex) -> None:
        self.levels.texts.setStringList(list(self.dataset.columns[index.row()].levels[:_MOST_LEVELS]))

    def _insert(self, before_cursor: str, after_cursor: str = "") -> None:
        self.expression.insert(before_cursor + after_cursor)
        self.expression.cursorBackward(False, len(after_cursor))
        self.expression.setFocus()


class FilterDialog(_ExpressionDialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        self._had_filter = Recipe(workspace.edits).condition
        super().__init__(workspace, parent, "Filter rows", "Filter", self._had_filter)
        self.expression.setPlaceholderText('age >= 18 and region != "North"')
        self.lay_out(caption("&Keep the rows where", self.expression))

    def make_edit(self) -> Edit:
        condition = self.expression.text().strip()
        if not condition and not self._had_filter:
            raise InputError("Other rows stay in the table, greyed, and are left out of the analysis.")
        return FilterRows(condition)

    def effect(self, edit: Edit, after: Dataset) -> str:
        if after.included is None:
            return "The filter will be removed."
        return f"Keeps {after.included.sum():,} of {counted(after.n_rows, 'row')}."


class ComputeDialog(_ExpressionDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, existing: str = "") -> None:
        text = Recipe(workspace.edits).expressions.get(existing, "")
        super().__init__(workspace, parent, "Computed column", "Change" if existing else "Add column", text)
        self.name = QLineEdit(existing, placeholderText="rate")
        self.name.setEnabled(not existing)
        self.name.textChanged.connect(self.changed)
        self.expression.setPlaceholderText("1000 * cases / population")
        self.lay_out(caption("&Name", self.name), self.name, caption("&Expression", self.expression))

    def make_edit(self) -> Edit:
        name, expression = cell_text(self.name.text()), self.expression.text().strip()
        if not name or not expression:
            raise InputError("Give a name and an expression. The column will follow later edits to the data.")
        if self.name.isEnabled():
            self.check_unused(name)
        return ComputeColumn(name, expression)

    def effect(self, edit: Edit, after: Dataset) -> str:
        assert isinstance(edit, ComputeColumn)
        made = after.column(edit.column)
        first = (
            f"{value:.6g}" if made.is_numeric else made.format(value)[:20]
            for value in made.values[~np.isnan(made.values)][:5]
        )
        text = f"A {made.kind}: {', '.join([*first, '…'])}"
        if missing := int(np.isnan(made.values).sum()) - len(made.bad_cells):
            text += f"\nMissing in {counted(missing, 'row')}."
        if made.bad_cells:
            text += (
                f"\nUndefined in {counted(len(made.bad_cells), 'row')}, first in row "
                f"{after.row_numbers[min(made.bad_cells)]}: log(0) or a division by zero?"
            )
        return text
