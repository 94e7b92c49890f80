"""Dialogs that make one edit each. An edit is tried in the background, so its effect shows before OK."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QItemSelectionModel, QModelIndex, QStringListModel, Qt
from PySide6.QtWidgets import QDialog, QLabel, QLineEdit, QListView, QWidget

from engine.data.dataset import Column, Dataset
from engine.data.editing.applying import Recipe, apply_edits
from engine.data.editing.edits import (
    ComputeColumn,
    DeclareMissing,
    Edit,
    FilterRows,
    MergeLevels,
    SetReference,
)
from engine.data.editing.expression_syntax import quote_name, quote_text
from engine.data.reading.table import cell_text
from engine.errors import InputError
from engine.progress import Progress
from engine.question import Question
from engine.wording import counted, quoted
from gui.jobs import delayed
from gui.widgets import prompts
from gui.widgets.basics import Item, column, described, label, restyle, row, styled
from gui.widgets.inputs import Button, button_box
from gui.workspace import Workspace

TRIAL_JOB = "data trial"
_SETTLE_MS = 200
_FEW_LEVELS = 10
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


def caption(text: str, field: QWidget) -> QLabel:
    made = label(text, "strong")
    made.setBuddy(field)
    field.setAccessibleName(text.replace("&", ""))
    return made


class TextList(QListView):
    def __init__(self, name: str, help: str = "") -> None:
        super().__init__()
        described(styled(self, "field"), name, help)
        self.ensurePolished()  # Or rows keep the height that they had before the style sheet.
        self.setUniformItemSizes(True)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)


class Status(QLabel):
    """What a dialog would do, or why it cannot."""

    def __init__(self) -> None:
        super().__init__(
            textFormat=Qt.TextFormat.PlainText, wordWrap=True, alignment=Qt.AlignmentFlag.AlignTop
        )
        described(styled(self, "muted"), "Result").setMinimumSize(1, 3 * self.fontMetrics().height())

    def say(self, text: str, wrong: bool) -> None:
        self.setText(text)
        restyle(self, look="wrong" if wrong else "muted")


class Dialog(QDialog):
    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(420)

    def lay_out(self, *items: Item) -> None:
        self.setLayout(column(*items, spacing=8, margins=(16, 14, 16, 14)))


class EditDialog(Dialog):
    """Stays open, with the reason, until the edit is one that the data accept."""

    def __init__(self, workspace: Workspace, parent: QWidget, title: str, verb: str) -> None:
        super().__init__(parent, title)
        assert workspace.dataset is not None
        self.workspace, self.dataset = workspace, workspace.dataset
        self.status = Status()
        self.buttons = button_box(self, Button.Ok | Button.Cancel)
        self.buttons.button(Button.Ok).setText(verb)
        self._timer = delayed(self, _SETTLE_MS, self._try)

    def make_edit(self) -> Edit | Callable[[Progress], Edit]:
        """The edit, or the work that finds it. Raises InputError, with advice, on an incomplete form."""
        raise NotImplementedError

    def doubt(self, edit: Edit) -> Question[Edit] | None:
        """What to ask before the edit is made. Runs on a job's thread."""
        return None

    def show_result(self, edit: Edit | None, after: Dataset | None) -> None:
        """For a dialog with a preview. Both are None while there is nothing to show."""

    def effect(self, edit: Edit, after: Dataset) -> str:
        """Runs on a job's thread, so it reads no widget."""
        return edit.description + "."

    def lay_out(self, *items: Item) -> None:
        super().lay_out(*items, self.status, self.buttons)
        self._try()

    def changed(self) -> None:
        self.workspace.jobs.cancel(TRIAL_JOB)
        self._timer.start()

    def accept(self) -> None:
        self._timer.stop()
        self._try(apply=True)

    def done(self, result: int) -> None:
        self._timer.stop()
        self.workspace.jobs.cancel(TRIAL_JOB)
        super().done(result)

    def _try(self, apply: bool = False) -> None:
        def refuse(error: InputError, wrong: bool = True) -> None:
            self.status.say(str(error), wrong)
            self.show_result(None, None)

        try:
            made = self.make_edit()
        except InputError as error:
            refuse(error, wrong=apply)
            return

        def work(task: Progress) -> tuple[Edit, Dataset, str, Question[Edit] | None]:
            edit = made(task) if callable(made) else made
            after = apply_edits(self.dataset, [edit], task)
            return edit, after, self.effect(edit, after), self.doubt(edit) if apply else None

        def finish(trial: tuple[Edit, Dataset, str, Question[Edit] | None]) -> None:
            edit, after, effect, question = trial
            self.status.say(effect, wrong=False)
            self.show_result(edit, after)
            if question:
                prompts.settle(self, question, self._apply)
            elif apply:
                self._apply(edit)

        self.workspace.jobs.start(TRIAL_JOB, work, finish, on_error=refuse)

    def _apply(self, edit: Edit) -> None:
        self.workspace.apply_edit(edit)
        self.done(QDialog.DialogCode.Accepted)


class MissingCodeDialog(EditDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, subject: Column) -> None:
        super().__init__(workspace, parent, "Declare a missing code", "Treat as missing")
        self._column = subject
        self.code = QLineEdit(placeholderText="-99")
        self.code.textChanged.connect(self.changed)
        about = label(
            f"A value of {quoted(subject.name)} that means “no answer” or “not measured”.", wrap=True
        )
        self.lay_out(about, caption("&Code", self.code), self.code)

    def make_edit(self) -> Edit:
        if not self.code.text().strip():
            raise InputError("Type the code as it appears in the column.")
        return DeclareMissing(self._column.name, self.code.text().strip())

    def effect(self, edit: Edit, after: Dataset) -> str:
        old, new = (
            int(np.isnan(version.values).sum()) - len(version.bad_cells)
            for version in (self._column, after.column(self._column.name))
        )
        return f"{counted(new - old, 'cell')} will become missing."


class _LevelsDialog(EditDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, title: str, verb: str, subject: Column) -> None:
        super().__init__(workspace, parent, title, verb)
        self._column = subject
        self._shown = QStringListModel(list(subject.levels), self)
        self.levels = TextList(f"Levels of {subject.name}")
        self.levels.setModel(self._shown)
        self.levels.selectionModel().selectionChanged.connect(self.changed)
        self.search = described(QLineEdit(self, placeholderText="Search the levels"), "Search the levels")
        self.search.textChanged.connect(self._scroll_to)
        self.search.setHidden(len(subject.levels) <= _FEW_LEVELS)

    def _scroll_to(self, text: str) -> None:
        """Hiding the other levels would drop those already chosen."""
        wanted = text.casefold()
        rows = (row for row, level in enumerate(self._column.levels) if wanted in level.casefold())
        if (row := next(rows, None)) is not None:
            self.levels.scrollTo(self._shown.index(row), QListView.ScrollHint.PositionAtTop)

    @property
    def chosen(self) -> tuple[str, ...]:
        return tuple(index.data() for index in sorted(self.levels.selectedIndexes(), key=lambda at: at.row()))


class ReferenceDialog(_LevelsDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, subject: Column) -> None:
        super().__init__(workspace, parent, "Set the reference level", "Set reference", subject)
        self.levels.doubleClicked.connect(self.accept)
        self.levels.selectionModel().setCurrentIndex(
            self._shown.index(0, 0), QItemSelectionModel.SelectionFlag.Select
        )
        about = label(
            f"The other levels of {quoted(subject.name)} are compared with the reference.", wrap=True
        )
        self.lay_out(about, self.search, self.levels)

    def make_edit(self) -> Edit:
        if not self.chosen:
            raise InputError("Choose a level.")
        return SetReference(self._column.name, self.chosen[0])


class MergeDialog(_LevelsDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, subject: Column) -> None:
        super().__init__(workspace, parent, "Merge or rename levels", "Apply", subject)
        self.levels.setSelectionMode(QListView.SelectionMode.MultiSelection)
        self.levels.selectionModel().selectionChanged.connect(self._suggest_name)
        self.name = QLineEdit()
        self.name.textChanged.connect(self.changed)
        about = label(
            f"Click the levels of {quoted(subject.name)} to merge, or just one to rename it.", wrap=True
        )
        self.lay_out(about, self.search, self.levels, caption("&New name", self.name), self.name)

    def make_edit(self) -> Edit:
        if not self.chosen:
            raise InputError("Choose one level or more.")
        return MergeLevels(self._column.name, self.chosen, self.name.text().strip())

    def effect(self, edit: Edit, after: Dataset) -> str:
        return f"{edit.description}, leaving {counted(len(after.column(self._column.name).levels), 'level')}."

    def _suggest_name(self) -> None:
        if not self.name.isModified():
            self.name.setText(" / ".join(self.chosen) if len(self.chosen) <= 3 else "Other")


class HistoryDialog(Dialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent, "Edits to the data")
        lines = [f"{number}. {edit.description}" for number, edit in enumerate(workspace.edits, 1)]
        self.edits = TextList("Edits, oldest first")
        self.edits.setUniformItemSizes(False)
        self.edits.setWordWrap(True)
        self.edits.setModel(QStringListModel(lines, self))
        about = (
            "These edits belong to this analysis, and its report states them. "
            "Your own file is never changed. Undo takes back the latest."
        )
        self.lay_out(label(about, wrap=True), self.edits, button_box(self, Button.Close))
        self.resize(500, 340)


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
        if self.name.isEnabled() and name in self.dataset.names:
            raise InputError(f"There is already a column called {quoted(name)}. Choose another name.")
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
