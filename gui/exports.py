"""Exporting reports and data, always from the data and spec as they were when the user asked."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QLocale, QSettings

from engine.analyses.reports import build_document
from engine.analyses.run import result_columns
from engine.data.export import export_data
from engine.labels import labelled
from engine.report.render.export import Kind, export_document
from engine.report.render.printed import Paper
from gui.jobs import Task
from gui.session.runner import analyse
from gui.workspace import Workspace

KINDS: dict[Kind, str] = {"pdf": "PDF", "docx": "Word document", "html": "Web page"}
_LETTER_COUNTRIES = (QLocale.Country.UnitedStates, QLocale.Country.Canada, QLocale.Country.Mexico)


def usual_paper() -> Paper:
    local = "letter" if QLocale.system().territory() in _LETTER_COUNTRIES else "a4"
    return "letter" if QSettings().value("paper", local) == "letter" else "a4"


def export_report(
    workspace: Workspace, path: Path, kind: Kind, paper: Paper, keys: Sequence[str] = ()
) -> None:
    """Results that are stale or unfinished are brought up to date first. No `keys` means the short report."""
    study, previous, presentation = workspace.study, workspace.runner.run, workspace.presentation
    assert study

    def write(path: Path, task: Task) -> None:
        run = analyse(study, previous, task)
        with labelled(presentation.labels):
            document = build_document(run.result, keys or run.reported, task, short=not keys)
        export_document(presentation.applied_to(document), path, kind, paper, task)

    workspace.files.write(path, write)


def export_table(workspace: Workspace, path: Path) -> None:
    """The edited data, with fitted values and residuals if the results are up to date."""
    dataset, run = workspace.dataset, workspace.runner.run if workspace.runner.fresh else None
    assert dataset

    def write(path: Path, task: Task) -> None:
        extra = result_columns(run.result, task) if run else []
        export_data(dataset, extra, path, task)

    workspace.files.write(path, write)
