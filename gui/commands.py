"""The commands that have to ask the user something before the workspace can act."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from engine.analyses.examples import Example
from engine.data.reading.options import ReadOptions
from gui.mime import dropped_file
from gui.session.files import PROJECT_SUFFIX
from gui.widgets import prompts
from gui.workspace import Workspace


def _run(dialog: QDialog) -> bool:
    accepted = dialog.exec() == QDialog.DialogCode.Accepted
    dialog.deleteLater()
    return accepted


class Commands(QObject):
    def __init__(self, workspace: Workspace, window: QWidget) -> None:
        super().__init__(window)
        self.workspace = workspace
        self._window = window
        self._files = workspace.files
        self._files.asked.connect(lambda doubt, again: prompts.settle(window, doubt, again))
        self._files.doubted.connect(self._put_questions)
        self._files.overtaken.connect(self.once_safe)
        workspace.reading_options_requested.connect(self.read_again)

    def once_safe(self, act: Callable[[], object]) -> None:
        """Do something that replaces the work, after the user has saved it or let it go."""
        self.workspace.finishing.emit()
        self.workspace.after_edits(partial(self._offer_to_save, act))

    def _offer_to_save(self, act: Callable[[], object]) -> None:
        save = prompts.save_first(self._window, self._files.stem) if self._files.modified else False
        if save:
            self.save(partial(self.once_safe, act))  # The work may change again while it is being saved.
        elif save is not None:
            act()

    def may_stop_writing(self) -> bool:
        question = "A file is still being written. If you quit now, it will not be saved."
        return not self._files.writing or prompts.choose(self._window, question, ["Quit anyway"]) is not None

    def open(self, path: Path | None = None) -> None:
        if path := path or prompts.file_to_open(self._window, "Data and projects", f"*{PROJECT_SUFFIX}"):
            self.once_safe(partial(self._files.open, path))

    def open_with_options(self, path: Path) -> None:
        if options := self._reading_options(path, ReadOptions()):
            self.once_safe(partial(self._files.open, path, options))

    def open_example(self, example: Example) -> None:
        self.once_safe(partial(self._files.open_example, example))

    def paste(self) -> None:
        clipboard = QApplication.clipboard().mimeData()
        if clipboard and (path := dropped_file(clipboard)):
            self.open(path)
        elif clipboard and (text := clipboard.text()).strip():
            self.once_safe(partial(self._files.paste, text))
        else:
            self.workspace.refused.emit(
                "There is nothing to paste. Copy the cells, with their headings, first."
            )

    def read_again(self) -> None:
        origin = self.workspace.state.origin if self.workspace.state else None
        if not origin or not origin.path or not origin.options:
            self.workspace.told.emit("Only data that were opened from a file can be read another way")
        elif options := self._reading_options(origin.path, origin.options):
            self._files.read_again(options)

    def save(self, then: Callable[[], object] | None = None) -> None:
        if self._files.path:
            self._files.save(self._files.path, then)
        else:
            self.save_as(then)

    def save_as(self, then: Callable[[], object] | None = None) -> None:
        kinds = {PROJECT_SUFFIX: "Countwise project"}
        if path := prompts.file_to_save(self._window, "Save the project", self._files.stem, kinds):
            self._files.save(path, then)

    def edit_details(self) -> None:
        from gui.dialogs.report_details import ReportDetailsDialog

        _run(ReportDetailsDialog(self.workspace, self._window))

    def export_pdf(self, full: bool = False) -> None:
        from gui.exports import export_report, usual_paper

        if path := prompts.file_to_save(self._window, "Export PDF", self._name("report"), {".pdf": "PDF"}):
            run = self.workspace.runner.run
            export_report(self.workspace, path, "pdf", usual_paper(), run.reported if run and full else ())

    def export_report(self) -> None:
        from gui.dialogs.export_report import ExportReportDialog
        from gui.exports import KINDS, export_report

        assert self.workspace.runner.run
        dialog = ExportReportDialog(self.workspace.runner.run, self._window)
        if _run(dialog):
            kind, paper, keys = dialog.kind, dialog.paper, dialog.keys
            kinds = {f".{kind}": KINDS[kind]}
            if path := prompts.file_to_save(self._window, "Export report", self._name("report"), kinds):
                export_report(self.workspace, path, kind, paper, keys)

    def export_data(self) -> None:
        from gui.exports import export_table

        name = self._name("exported")
        if path := prompts.file_to_save(self._window, "Export data", name, prompts.DATA_KINDS):
            export_table(self.workspace, path)

    def rename(self) -> None:
        if (study := self.workspace.study) and (
            name := prompts.text(self._window, "Rename analysis", study.name)
        ):
            self.workspace.rename_analysis(name)

    def compare(self) -> None:
        from gui.dialogs.compare import CompareDialog

        _run(CompareDialog(self.workspace, self._window))

    def predict(self, show_section: Callable[[str], object]) -> None:
        from gui.dialogs.predict import ask_for_values

        ask_for_values(self.workspace, self._window, partial(show_section, "predict"))

    def predict_file(self) -> None:
        from gui.dialogs.predict import ask_for_file

        ask_for_file(self.workspace, self._window)

    def _name(self, ending: str) -> str:
        state = self.workspace.state
        which = f" {state.study.name}" if state and len(state.studies) > 1 else ""
        return f"{self._files.stem}{which} {ending}"

    def _put_questions(self, path: Path, again: Callable[[ReadOptions], object]) -> None:
        if options := self._reading_options(path, ReadOptions()):
            again(options)

    def _reading_options(self, path: Path, options: ReadOptions) -> ReadOptions | None:
        from gui.dialogs.import_options import ImportOptionsDialog

        dialog = ImportOptionsDialog(path, options, self._window)
        return dialog.options if _run(dialog) else None
