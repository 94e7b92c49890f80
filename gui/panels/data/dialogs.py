"""Dialogs that make one edit each. An edit is tried in the background, so its effect shows before OK."""

from typing import TypeAlias

import numpy as np
from PySide6.QtCore import QItemSelectionModel, QStringListModel, Qt, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLabel, QLineEdit, QListView, QWidget

from engine.data.dataset import Column, Dataset
from engine.data.editing.edits import DeclareMissing, Edit, MergeLevels, SetReference, apply_edits
from engine.errors import InputError
from engine.wording import counted, quoted
from gui.widgets.basics import Item, column, described, label, restyle, styled
from gui.workspace import Workspace

TRIAL_JOB = "data trial"
_SETTLE_MS = 200
_FEW_LEVELS = 10
_Button: TypeAlias = QDialogButtonBox.StandardButton


def caption(text: str, field: QWidget) -> QLabel:
    made = label(text, "strong")
    made.setBuddy(field)
    field.setAccessibleName(text.replace("&", ""))
    return made


def _button_box(buttons: _Button) -> QDialogButtonBox:
    box = QDialogButtonBox(buttons)
    for one in box.buttons():
        one.setIcon(QIcon())
    return box


class TextList(QListView):
    def __init__(self, name: str, help: str = "") -> None:
        super().__init__()
        described(styled(self, "field"), name, help)
        self.ensurePolished()  # Or rows keep the height that they had before the style sheet.
        self.setUniformItemSizes(True)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)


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
        self.status = described(label(look="muted", wrap=True), "Result")
        self.status.setMinimumHeight(3 * self.fontMetrics().height())
        self.status.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.buttons = _button_box(_Button.Ok | _Button.Cancel)
        self.buttons.button(_Button.Ok).setText(verb)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self._timer = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._timer.timeout.connect(self._try)

    def make_edit(self) -> Edit:
        """Raises InputError, saying what to do, while the form is incomplete."""
        raise NotImplementedError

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
        try:
            edit = self.make_edit()
        except InputError as error:
            self._say(str(error), wrong=apply)
            return

        def finish(effect: str) -> None:
            self._say(effect, wrong=False)
            if apply:
                self.workspace.apply_edit(edit)
                self.done(QDialog.DialogCode.Accepted)

        self.workspace.jobs.start(
            TRIAL_JOB,
            lambda task: self.effect(edit, apply_edits(self.dataset, [edit])),
            finish,
            on_error=lambda error: self._say(str(error), wrong=True),
        )

    def _say(self, text: str, wrong: bool) -> None:
        self.status.setText(text)
        restyle(self.status, look="wrong" if wrong else "muted")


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
        close = _button_box(_Button.Close)
        close.rejected.connect(self.reject)
        about = (
            "These edits belong to this analysis, and its report states them. "
            "Your own file is never changed. Undo takes back the latest."
        )
        self.lay_out(label(about, wrap=True), self.edits, close)
        self.resize(500, 340)
