"""Choosing and reading a further file from within a dialog."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from engine.data.dataset import Dataset
from engine.data.reading.load import Reading, list_sheets, read_file
from engine.data.reading.options import ReadOptions
from engine.errors import InputError
from engine.progress import Progress
from engine.question import Question
from gui.widgets import prompts
from gui.widgets.basics import button, described, label, row, shortened
from gui.widgets.inputs import ComboBox
from gui.workspace import Workspace

READ_JOB = "data second file"


class SecondFile(QWidget):
    changed = Signal()

    def __init__(self, workspace: Workspace, asks_all: bool = False) -> None:
        """`asks_all` is for a table whose columns the user will have no later chance to settle."""
        super().__init__()
        self._asks_all = asks_all
        self._workspace = workspace
        self.path: Path | None = None
        self.reading: Reading | None = None
        self._lack = "Choose a file."
        self._name = label("No file yet", "muted")
        self.sheet = described(ComboBox(10), "Sheet")
        self.sheet.activated.connect(lambda: self._read(ReadOptions(sheet=str(self.sheet.value))))
        self.choose = button("Choose a file…", self.ask)
        self.setLayout(row(self._name, self.sheet, self.choose, grow=[0]))
        self.sheet.hide()

    @property
    def loaded(self) -> Reading:
        """Raises InputError, saying why, while there is none."""
        if self.reading is None:
            raise InputError(self._lack)
        return self.reading

    def ask(self) -> None:
        if path := prompts.file_to_open(self):
            self.load(path)

    def load(self, path: Path, sheet: str | None = None) -> None:
        """`sheet` is used if the file has one of that name."""

        def begin(sheets: tuple[str, ...]) -> None:
            self._show_sheets(sheets, sheets[0] if sheets else None)
            self._read(ReadOptions(sheet=sheet if sheet in sheets else None))

        self.path = path.absolute()
        self._workspace.files.protect(self.path)
        self._name.setText(shortened(path.name, 40))
        self._wait(f"Reading {path.name}…")
        self._workspace.jobs.start(READ_JOB, partial(list_sheets, path), begin, on_error=self._refuse)

    def load_other_sheet(self) -> None:
        """Of the workbook that is open, if it has one."""
        origin = self._workspace.state.origin if self._workspace.state else None
        if origin and (path := origin.path) and origin.options and (own := origin.options.sheet):

            def begin(sheets: tuple[str, ...]) -> None:
                if other := next((sheet for sheet in sheets if sheet != own), None):
                    self.load(path, other)

            self._workspace.jobs.start(READ_JOB, partial(list_sheets, path), begin, on_error=self._refuse)

    def ask_about(self, column: str) -> None:
        """Put the file's open question about that column, if it has one."""
        try:
            self.loaded.ask_about([column], self.loaded.options)
        except Question as question:
            prompts.settle(self, question, self._read)

    def stop(self) -> None:
        self._workspace.jobs.cancel(READ_JOB)

    def _read(self, options: ReadOptions) -> None:
        assert self.path
        self._wait(f"Reading {self.path.name}…")
        path = self.path

        def work(progress: Progress) -> Reading:
            reading = read_file(path, options, progress)
            reading.ask_about(reading.dataset.names if self._asks_all else (), options)
            return reading

        self._workspace.jobs.start(READ_JOB, work, self._arrive, on_error=self._refuse)

    def _arrive(self, reading: Reading) -> None:
        self._show_sheets(reading.sheets, reading.options.sheet)
        self.reading = reading
        self.changed.emit()

    def _show_sheets(self, sheets: tuple[str, ...], chosen: str | None) -> None:
        self.sheet.offer([(sheet, sheet) for sheet in sheets], chosen)
        self.sheet.setVisible(len(sheets) > 1)

    def _refuse(self, error: InputError) -> None:
        self._wait(error.text if isinstance(error, Question) else str(error))
        if isinstance(error, Question):
            prompts.settle(self, error, self._read)

    def _wait(self, why: str) -> None:
        self.reading, self._lack = None, why
        self.changed.emit()


def named_with_sheet(reading: Reading) -> Dataset:
    dataset = reading.dataset
    return (
        replace(dataset, name=f"{dataset.name}, {reading.options.sheet}")
        if len(reading.sheets) > 1
        else dataset
    )
