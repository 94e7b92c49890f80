"""Between the window's state and the engine's files. For a job's thread."""

from pathlib import Path

from engine.data.editing.edits import apply_edits
from engine.progress import Progress
from engine.project.model import Analysis, Project
from engine.project.storage import load_project, save_project
from gui.session.state import Origin, State, Study


def read_state(path: Path, progress: Progress) -> State:
    project = load_project(path, progress)
    studies = []
    for analysis in project.analyses:
        progress.check()
        dataset = apply_edits(project.source, analysis.edits)
        studies.append(Study(analysis.name, analysis.edits, analysis.spec, dataset))
    return State(project.source, tuple(studies), Origin("Kept in the project"))


def write_state(state: State, path: Path, progress: Progress) -> None:
    analyses = tuple(Analysis(study.name, study.edits, study.spec) for study in state.studies)
    save_project(Project(state.source, analyses), path, progress)
