"""The dialog that puts newer data under a project's analyses."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QPlainTextEdit, QRadioButton, QWidget

from engine.errors import InputError
from engine.project.renewal import Renewal, renew
from gui.panels.data.dialogs import TRIAL_JOB
from gui.panels.data.second_file import SecondFile
from gui.session.files import project_of
from gui.session.state import Origin
from gui.widgets.basics import label, restyle, size_within_screen, styled
from gui.widgets.dialog import Dialog, caption
from gui.widgets.inputs import Button, button_box
from gui.workspace import Workspace


class RenewDialog(Dialog):
    """Works the renewal out in the background, so that all that would change shows before it does."""

    def __init__(self, workspace: Workspace, parent: QWidget, path: Path) -> None:
        super().__init__(parent, "Renew the data")
        assert workspace.state
        self._workspace, self._state = workspace, workspace.state
        self._renewal: Renewal | None = None
        self.file = SecondFile(workspace)
        self.replace = QRadioButton("&Replace the data with this file")
        self.replace.setChecked(True)
        self.append = QRadioButton("&Add its rows to the data")
        self.changes = styled(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "field")
        self.buttons = button_box(self, Button.Ok | Button.Cancel)
        self.buttons.button(Button.Ok).setText("Renew")
        about = label(
            "Every analysis is kept and run again. Undo brings the present data back.", "note", wrap=True
        )
        heading = caption("What &changes", self.changes)
        self.lay_out(self.file, self.replace, self.append, heading, self.changes, about, self.buttons)
        size_within_screen(self, 560, 420)
        self.file.changed.connect(self._try)
        self.append.toggled.connect(self._try)
        self.file.load(path, self._state.origin.options.sheet if self._state.origin.options else None)

    def accept(self) -> None:
        state, renewal, reading = self._state, self._renewal, self.file.reading
        if renewal is None or reading is None:
            return
        if self._workspace.state is not state:
            assert self._workspace.state
            self._state = self._workspace.state
            self._try()
            return
        parts = zip(state.studies, renewal.project.analyses, renewal.datasets, strict=True)
        studies = tuple(replace(study, edits=analysis.edits, dataset=data) for study, analysis, data in parts)
        origin = Origin(reading.summary, self.file.path, reading.options)
        if self.append.isChecked():
            origin = Origin(f"With the rows of {reading.dataset.name} added")
        renewed = replace(state, source=renewal.project.source, studies=studies, origin=origin)
        self._workspace.change("Renew the data", renewed)
        super().accept()

    def done(self, result: int) -> None:
        self.file.stop()
        self._workspace.jobs.cancel(TRIAL_JOB)
        super().done(result)

    def _try(self) -> None:
        self._workspace.jobs.cancel(TRIAL_JOB)
        try:
            newer = self.file.loaded.dataset
        except InputError as error:
            self._show(str(error))
            return
        project, append = project_of(self._state), self.append.isChecked()

        self._show("Comparing…")
        self._workspace.jobs.start(
            TRIAL_JOB,
            lambda task: renew(project, newer, task, append),
            lambda renewal: self._show("\n\n".join(renewal.changes), renewal),
            on_error=self._refuse,
        )

    def _refuse(self, error: InputError) -> None:
        self._show(str(error), wrong=True)
        if error.column:
            self.file.ask_about(error.column)

    def _show(self, text: str, renewal: Renewal | None = None, wrong: bool = False) -> None:
        self._renewal = renewal
        self.changes.setPlainText(text)
        restyle(self.changes, state="wrong" if wrong else "")
        self.buttons.button(Button.Ok).setEnabled(renewal is not None)
