"""Dialogs that make one edit each. An edit is tried in the background, so its effect shows before OK."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QItemSelectionModel, QModelIndex, QStringListModel
from PySide6.QtWidgets import QDialog, QLabel, QLineEdit, QListView, QWidget

from engine.data.dataset import Column, Dataset
from engine.data.editing.applying import apply_edits
from engine.data.editing.edits import (
    DeclareMissing,
    Edit,
    MergeLevels,
    OrderLevels,
    SetReference,
)
from engine.errors import InputError
from engine.progress import Progress
from engine.question import Question
from engine.wording import counted, quoted
from gui.jobs import delayed
from gui.widgets import prompts
from gui.widgets.basics import Item, button, column, described, label, row
from gui.widgets.dialog import Dialog, Status, TextList, caption
from gui.widgets.inputs import Button, button_box
from gui.workspace import Workspace

TRIAL_JOB, _SEARCH_JOB = "data trial", "level search"
_SETTLE_MS = 200
_FEW_LEVELS = 10
_MOST_LISTED = 50_000  # a million identifiers would stall the window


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

    def check_unused(self, name: str) -> None:
        if name in self.dataset.names:
            raise InputError(f"There is already a column called {quoted(name)}. Choose another name.")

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


def _about_levels(subject: Column, text: str, others: str = "A search finds the others.") -> QLabel:
    if len(subject.levels) > _MOST_LISTED:
        text += f" The first {_MOST_LISTED:,} are listed. {others}"
    return label(text, wrap=True)


class _LevelsDialog(EditDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, title: str, verb: str, subject: Column) -> None:
        super().__init__(workspace, parent, title, verb)
        self._column = subject
        self._shown = QStringListModel(list(subject.levels[:_MOST_LISTED]), self)
        self._found: dict[int, int] = {}
        """The rows of further levels that a search has added."""
        self.levels = TextList(f"Levels of {subject.name}")
        self.levels.setModel(self._shown)
        self.levels.selectionModel().selectionChanged.connect(self.changed)
        self.search = described(QLineEdit(self, placeholderText="Search the levels"), "Search the levels")
        self.search.textChanged.connect(self._search)
        self.search.setHidden(len(subject.levels) <= _FEW_LEVELS)

    def done(self, result: int) -> None:
        self.workspace.jobs.cancel(_SEARCH_JOB)
        super().done(result)

    def _search(self, text: str) -> None:
        def first(levels: Sequence[str]) -> int | None:
            return next((code for code, level in enumerate(levels) if wanted in level.casefold()), None)

        wanted, levels = text.casefold(), self._column.levels
        self.workspace.jobs.cancel(_SEARCH_JOB)
        self._scroll_to(code := first(levels[:_MOST_LISTED]))
        if code is None and len(levels) > _MOST_LISTED:
            self.workspace.jobs.start(_SEARCH_JOB, lambda _: first(levels), self._scroll_to)

    def _scroll_to(self, code: int | None) -> None:
        """Hiding the other levels would drop those already chosen."""
        if code is None:
            return
        row = code if code < _MOST_LISTED else self._found.setdefault(code, self._shown.rowCount())
        if row == self._shown.rowCount():
            self._shown.insertRow(row)
            self._shown.setData(self._shown.index(row), self._column.levels[code])
        self.levels.scrollTo(self._shown.index(row), QListView.ScrollHint.PositionAtTop)


class ReferenceDialog(_LevelsDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, subject: Column) -> None:
        super().__init__(workspace, parent, "Set the reference level", "Set reference", subject)
        self.levels.doubleClicked.connect(self.accept)
        self.levels.selectionModel().setCurrentIndex(
            self._shown.index(0, 0), QItemSelectionModel.SelectionFlag.Select
        )
        about = _about_levels(
            subject, f"The other levels of {quoted(subject.name)} are compared with the reference."
        )
        self.lay_out(about, self.search, self.levels)

    def make_edit(self) -> Edit:
        if not self.levels.chosen:
            raise InputError("Choose a level.")
        return SetReference(self._column.name, self.levels.chosen[0])


class MergeDialog(_LevelsDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, subject: Column) -> None:
        super().__init__(workspace, parent, "Merge or rename levels", "Apply", subject)
        self.levels.setSelectionMode(QListView.SelectionMode.MultiSelection)
        self.levels.selectionModel().selectionChanged.connect(self._suggest_name)
        self.name = QLineEdit()
        self.name.textChanged.connect(self.changed)
        about = _about_levels(
            subject, f"Click the levels of {quoted(subject.name)} to merge, or just one to rename it."
        )
        self.lay_out(about, self.search, self.levels, caption("&New name", self.name), self.name)

    def make_edit(self) -> Edit:
        if not self.levels.chosen:
            raise InputError("Choose one level or more.")
        return MergeLevels(self._column.name, self.levels.chosen, self.name.text().strip())

    def effect(self, edit: Edit, after: Dataset) -> str:
        return f"{edit.description}, leaving {counted(len(after.column(self._column.name).levels), 'level')}."

    def _suggest_name(self) -> None:
        if not self.name.isModified():
            self.name.setText(" / ".join(self.levels.chosen) if len(self.levels.chosen) <= 3 else "Other")


class OrderDialog(EditDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, subject: Column) -> None:
        super().__init__(workspace, parent, "Reorder the levels", "Reorder")
        self._name = subject.name
        self._order = QStringListModel(list(subject.levels[:_MOST_LISTED]), self)
        self._order.rowsMoved.connect(self.changed)
        self.levels = TextList(f"Levels of {subject.name}")
        self.levels.setModel(self._order)
        self.levels.setDragDropMode(QListView.DragDropMode.InternalMove)
        self.levels.setCurrentIndex(self._order.index(0))
        self.up = button("Move up", partial(self._move, -1))
        self.down = button("Move down", partial(self._move, 1))
        about = _about_levels(
            subject,
            f"Drag the levels of {quoted(subject.name)} into the order for tables and plots.",
            "The others follow as they are.",
        )
        self.lay_out(about, row(self.levels, column(self.up, self.down, None), grow=[0]))

    def make_edit(self) -> Edit:
        return OrderLevels(self._name, tuple(self._order.stringList()))

    def effect(self, edit: Edit, after: Dataset) -> str:
        return f"{quoted(after.column(self._name).levels[0])} comes first, so it is the default reference."

    def _move(self, step: int) -> None:
        at = self.levels.currentIndex().row()
        if 0 <= at + step < self._order.rowCount():
            # Qt takes the row before which it lands, counted before the move.
            self._order.moveRow(QModelIndex(), at, QModelIndex(), at + (2 if step > 0 else -1))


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
