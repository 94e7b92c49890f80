"""All the analyses of a project in one table, and one report of them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QPushButton, QWidget

from engine.analyses.reports import project_document
from engine.analyses.together import TOGETHER, Analysed, together_section
from engine.errors import InputError
from engine.labels import labelled
from engine.progress import Progress
from engine.report.document import Notice, Section
from engine.report.render.export import export_document
from gui.exports import KINDS, usual_paper
from gui.jobs import Task
from gui.panels.results.loader import Loader, Request
from gui.panels.results.page import MARGIN, Page
from gui.session.runner import Run, analyse
from gui.widgets import prompts
from gui.widgets.basics import column, described, row
from gui.workspace import Workspace

_JOB = "compare all"
_TOO_FEW = "The table needs at least two analyses that compare count models."
_Outcome = tuple[list[Run], list[tuple[str, str]]]
"""The runs, and the name of each analysis that was refused, with the reason."""


class AllAnalyses(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._loader = workspace, Loader(workspace, self)
        self._has_begun = False
        self.page = Page(workspace, offers=False)
        self.export = described(
            QPushButton("Export one report…", autoDefault=False),
            "Export one report",
            "This table, and then the short report of each analysis.",
        )
        self.export.clicked.connect(self._ask_where)
        self.setLayout(
            column(self.page, row(None, self.export, margins=(MARGIN, 8, MARGIN, 10)), spacing=0, grow=[0])
        )
        self.page.show_contents((Notice("Fitting…"),))

    def fetch(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._workspace.jobs.start(
                _JOB, _analyser(self._workspace), self._show, label="Fitting", on_stop=self._stopped
            )

    def stop(self) -> None:
        self._workspace.jobs.cancel(_JOB)
        self._loader.forget()
        self.page.show_contents(())

    def _stopped(self) -> None:
        self.page.show_contents((Notice("Stopped. Open this window again to see the table."),))

    def _show(self, outcome: _Outcome) -> None:
        runs, refusals = outcome
        for run in runs:
            self._workspace.runner.keep(run)

        def build(progress: Progress) -> Section:
            section = together_section(list(map(_analysed, runs)), progress)
            left_out = (Notice(reason, "warning", f"{name} could not be run:") for name, reason in refusals)
            return Section(TOGETHER, "", (*(section.blocks if section else [Notice(_TOO_FEW)]), *left_out))

        self._loader.load(self.page, Request(self.page, TOGETHER, build), "the table")

    def _ask_where(self) -> None:
        kinds = {f".{kind}": title for kind, title in KINDS.items()}
        if path := prompts.file_to_save(
            self, "Export one report", f"{self._workspace.files.stem} analyses", kinds
        ):
            export_together(self._workspace, path)


def export_together(workspace: Workspace, path: Path) -> None:
    """In the format that the name's ending gives."""
    kind = next(kind for kind in KINDS if path.suffix.lower() == f".{kind}")
    run_all, presentation, paper = _analyser(workspace), workspace.presentation, usual_paper()

    def write(path: Path, task: Task) -> None:
        runs, refusals = run_all(task)
        if not runs:
            raise InputError("No analysis could be run, so there is nothing to report.")
        with labelled(presentation.labels):
            parts = [(_analysed(run), run.reported) for run in runs]
            document = project_document(parts, refusals, task, short=True)
        export_document(presentation.applied_to(document), path, kind, paper, task)

    workspace.files.write(path, write)


def _analysed(run: Run) -> Analysed:
    return Analysed(run.study.name, run.study.edits, run.result)


def _analyser(workspace: Workspace) -> Callable[[Task], _Outcome]:
    """For a job: it brings every analysis up to date, as the project stands now."""
    assert workspace.state
    studies = [(study, workspace.runner.run_of(study)) for study in workspace.state.studies if study.ready]

    def run_all(task: Task) -> _Outcome:
        runs, refusals = [], []
        for study, previous in studies:
            try:
                runs.append(replace(analyse(study, previous, task), study=study))  # it may have been renamed
            except InputError as error:
                refusals.append((study.name, str(error)))
        return runs, refusals

    return run_all
