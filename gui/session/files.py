"""Opening and saving, in the background. Whatever fails, the work on show stays as it was."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from PySide6.QtCore import QObject, QSettings, Signal

from engine.analyses.examples import Example
from engine.data.reading.options import Ambiguous, ReadOptions
from engine.errors import InputError
from engine.progress import Progress
from gui.jobs import Jobs, Task, load_engine
from gui.session.state import History, Origin, State, Study

if TYPE_CHECKING:
    from engine.project.model import Project

PROJECT_SUFFIX = ".countwise"
"""As in engine.project.storage, which is too heavy to import before the first window."""
OPEN_JOB = "open"
WRITE_JOB = "write "
MOST_RECENT = 8


class _NeedsALook(InputError):
    """The file raises questions, or its encoding is a guess."""


class Work(Protocol):
    """What opening and saving need of the workspace."""

    jobs: Jobs
    history: History
    state: State | None

    def begin(self, state: State) -> None: ...
    def change(self, description: str, state: State) -> None: ...
    def refuse(self, error: InputError) -> None: ...


def recent_files() -> list[Path]:
    saved = QSettings().value("recent", [], list)
    return [Path(text) for text in saved] if isinstance(saved, list) else []


class Files(QObject):
    changed = Signal()
    asked = Signal(object, object)
    """An `Ambiguous`, and what to call with the options that the user picks."""
    doubted = Signal(object, object)
    """A data file for the import dialog, and what to call with the options that the user picks there."""
    unreadable = Signal(object, object)
    """An InputError, and the data file that caused it."""
    overtaken = Signal(object)
    """The work was changed while other data were opening. Carries the call that would replace it."""
    written = Signal(object)

    def __init__(self, workspace: Work, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._saved: State | None = None
        self._data_files: set[Path] = set()
        self.path: Path | None = None
        """The project's file, once it has one."""

    @property
    def modified(self) -> bool:
        state = self._workspace.state
        return state is not None and not state.is_same_work(self._saved)

    @property
    def writing(self) -> bool:
        return any(key.startswith(WRITE_JOB) for key in self._workspace.jobs.keys)

    @property
    def stem(self) -> str:
        """What to call files made from this work."""
        state = self._workspace.state
        return self.path.stem if self.path else Path(state.source.name).stem if state else ""

    def open(self, path: Path, options: ReadOptions | None = None) -> None:
        path = path.absolute()
        is_project = path.suffix.lower() == PROJECT_SUFFIX

        def finish(state: State) -> None:
            self._remember(path)
            self._begin(state, path if is_project else None, saved=True)

        if is_project:
            self._start(path.name, partial(_read_project, path), finish)
        else:
            self._read(path, options, finish, partial(self.open, path))

    def read_again(self, options: ReadOptions) -> None:
        """Keeps the analyses. Edits name rows and cells, which may now be others, so they are set aside."""
        assert self._workspace.state
        path = self._workspace.state.origin.path
        assert path

        def finish(new: State) -> None:
            assert self._workspace.state
            old = self._workspace.state
            studies = tuple(replace(study, edits=(), dataset=new.source) for study in old.studies)
            self._workspace.change(
                "Read the file again", replace(old, source=new.source, origin=new.origin, studies=studies)
            )
            if any(study.edits for study in old.studies):
                message = "The file was read afresh, without your edits to the data. Undo brings them back."
                self._workspace.refuse(InputError(message))

        self._read(path, options, finish, self.read_again)

    def paste(self, text: str, options: ReadOptions | None = None) -> None:
        def read(task: Task) -> State:
            from engine.data.reading.load import read_text

            reading = read_text(text, "Pasted data", options or ReadOptions(), task)
            return State.starting(reading.dataset, Origin(reading.summary))

        self._start("the pasted data", read, self._begin, partial(self.paste, text))

    def open_example(self, example: Example) -> None:
        def load(task: Task) -> State:
            state = State.starting(example.load(), Origin("Example data"), example.spec)
            return replace(state, presentation=example.presentation)

        self._start(example.title, load, lambda state: self._begin(state, saved=True))

    def recover(self, backup: Path, path: Path | None, then: Callable[[], object]) -> None:
        def finish(state: State) -> None:
            self._begin(state, path)
            then()

        self._start("the recovered work", partial(_read_project, backup), finish)

    def save(self, path: Path, then: Callable[[], object] | None = None) -> None:
        state, history = self._workspace.state, self._workspace.history
        assert state

        def finish() -> None:
            self._remember(path)
            if self._workspace.history is history:  # Other data may have been opened meanwhile.
                self.path, self._saved = path, state
            self.changed.emit()
            if then:
                then()

        self.write(path, partial(write_state, state), finish)

    def write(
        self, path: Path, work: Callable[[Path, Task], object], then: Callable[[], object] | None = None
    ) -> None:
        """The one way in which a file is written, which never touches the user's data file."""
        if self._is_data_file(path):
            why = f"“{path.name}” is your data file, and Countwise never writes over it. Choose another name."
            self._workspace.refuse(InputError(why))
            return

        def finish(_: object) -> None:
            self.written.emit(path)
            if then:
                then()

        self._workspace.jobs.start(
            f"{WRITE_JOB}{path}", partial(work, path), finish, label=f"Saving {path.name}"
        )

    def protect(self, path: Path) -> None:
        """A further file of the user's data, which is never written over."""
        self._data_files.add(path)

    def forget_recent(self) -> None:
        QSettings().remove("recent")
        self.changed.emit()

    def _is_data_file(self, path: Path) -> bool:
        # A project keeps only the name of the file that its data came from.
        state = self._workspace.state
        if not path.exists():
            return False
        if state and not state.origin.path and path.name.casefold() == state.source.name.casefold():
            return True
        return any(known.exists() and known.samefile(path) for known in self._data_files)

    def _read(
        self,
        path: Path,
        options: ReadOptions | None,
        finish: Callable[[State], None],
        again: Callable[[ReadOptions], None],
    ) -> None:
        def read(task: Task) -> State:
            from engine.data.reading.load import read_file

            reading = read_file(path, options or ReadOptions(), task)
            if options is None and (reading.doubts or reading.accented):
                raise _NeedsALook(path.name)
            return State.starting(reading.dataset, Origin(reading.summary, path, reading.options))

        self._data_files.add(path)
        self._start(path.name, read, finish, again, path)

    def _start(
        self,
        name: str,
        read: Callable[[Task], State],
        finish: Callable[[State], None],
        again: Callable[[ReadOptions], None] | None = None,
        data_file: Path | None = None,
    ) -> None:
        def work(task: Task) -> State:
            load_engine()
            task.check()
            return read(task)

        def refuse(error: InputError) -> None:
            if data_file and isinstance(error, Ambiguous | _NeedsALook):
                self.doubted.emit(data_file, again)
            elif isinstance(error, Ambiguous):
                self.asked.emit(error, again)
            else:
                self.unreadable.emit(error, data_file)

        before = self._workspace.state

        def arrive(state: State) -> None:
            if self._workspace.state is before:
                finish(state)
            else:
                self.overtaken.emit(lambda: finish(state))

        self._workspace.jobs.start(OPEN_JOB, work, arrive, label=f"Opening {name}", on_error=refuse)

    def _begin(self, state: State, path: Path | None = None, *, saved: bool = False) -> None:
        self.path, self._saved = path, state if saved else None
        self._workspace.begin(state)
        self.changed.emit()

    def _remember(self, path: Path) -> None:
        QSettings().setValue("folder", str(path.parent))  # Reports are then offered a place beside the data.
        paths = dict.fromkeys([path, *recent_files()])
        QSettings().setValue("recent", list(map(str, paths))[:MOST_RECENT])


def _read_project(path: Path, progress: Progress) -> State:
    from engine.data.editing.applying import apply_edits
    from engine.project.storage import load_project

    project = load_project(path, progress)
    studies = []
    for analysis in project.analyses:
        progress.check()
        dataset = apply_edits(project.source, analysis.edits, progress)
        studies.append(Study(analysis.name, analysis.edits, analysis.spec, dataset))
    return State(
        project.source, tuple(studies), Origin("Kept in the project"), presentation=project.presentation
    )


def project_of(state: State) -> "Project":
    from engine.project.model import Analysis, Project

    analyses = tuple(Analysis(study.name, study.edits, study.spec) for study in state.studies)
    return Project(state.source, analyses, state.presentation)


def write_state(state: State, path: Path, progress: Progress) -> None:
    from engine.project.storage import save_project

    save_project(project_of(state), path, progress)
