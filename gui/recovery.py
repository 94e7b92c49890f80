"""A copy of unsaved work that outlives a crash.

Each running window holds a lock beside its copy, so a copy whose lock can be taken has lost its window.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QDir, QLockFile, QObject

from engine.errors import InputError
from gui.jobs import Task, delayed
from gui.session.files import PROJECT_SUFFIX, write_state
from gui.session.state import State
from gui.workspace import Workspace

JOB = "autosave"
DELAY_MS = 2_000
CELLS_PER_MS = 1_000
"""Large data are copied less often: ten million cells wait ten seconds more."""


@dataclass(frozen=True, eq=False)
class Backup:
    file: Path
    lock: QLockFile

    @property
    def note(self) -> Path:
        """Holds the name of the work and, on a second line, the project file that it belongs in."""
        return self.file.with_suffix(".txt")

    @property
    def name(self) -> str:
        return self._noted()[0] or "your work"

    @property
    def project(self) -> Path | None:
        return Path(text) if (text := self._noted()[1]) else None

    def empty(self) -> None:
        """A file that a virus scanner holds stays until the next try; at worst it is offered needlessly."""
        with suppress(OSError):
            self.file.unlink(missing_ok=True)
            self.note.unlink(missing_ok=True)

    def discard(self) -> None:
        self.empty()
        self.lock.unlock()

    def _noted(self) -> list[str]:
        try:
            return [*self.note.read_text("utf-8", errors="replace").split("\n"), ""]
        except OSError:
            return ["", ""]


def _claim(file: Path) -> Backup | None:
    lock = QLockFile(str(file.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # Only the death of its process frees a lock, however old it is.
    return Backup(file, lock) if lock.tryLock(0) else None


class Recovery(QObject):
    def __init__(self, workspace: Workspace, folder: Path) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._folder = folder
        self._own: Backup | None = None
        self._copied: State | None = None
        self._adopted: list[Backup] = []
        self._warned = False
        self._timer = delayed(self, 0, self.save_now)
        workspace.state_changed.connect(self._follow)
        workspace.files.changed.connect(self._follow)

    def find_orphan(self) -> Backup | None:
        """The latest copy that no window owns. It is then held, so no other window offers it."""
        newest_first = QDir(str(self._folder)).entryList([f"[!.]*{PROJECT_SUFFIX}"], sort=QDir.SortFlag.Time)
        return next(filter(None, (_claim(self._folder / name) for name in newest_first)), None)

    def recover(self, orphan: Backup, then: Callable[[], object]) -> None:
        def adopt() -> None:
            self._adopted.append(orphan)  # Deleted only after this window has saved its own copy.
            then()

        self._workspace.files.recover(orphan.file, orphan.project, adopt)

    def save_now(self) -> None:
        self._timer.stop()
        state, files = self._workspace.state, self._workspace.files
        if state is None or not files.modified or state.is_same_work(self._copied):
            return
        if self._workspace.jobs.running(JOB):
            self._timer.start()
            return
        backup, note = self._backup(), f"{files.stem}\n{files.path or ''}"
        if backup is None:
            self._fail(InputError(f"Nothing can be written in {self._folder}."))
            return

        def write(task: Task) -> None:
            from engine.atomic import replacing

            write_state(state, backup.file, task)
            with replacing(backup.note) as draft:
                draft.write_text(note, "utf-8", errors="replace")

        def finish(_: None) -> None:
            self._copied = state
            self._release_adopted()
            self._follow()

        self._workspace.jobs.start(JOB, write, finish, on_error=self._fail)

    def close(self) -> None:
        """After the jobs have ended: the user has saved the work or let it go."""
        self._timer.stop()
        self._release_adopted()
        if self._own:
            self._own.discard()

    def _backup(self) -> Backup | None:
        if self._own is None and QDir().mkpath(str(self._folder)):
            self._own = _claim(self._folder / f"{os.urandom(16).hex()}{PROJECT_SUFFIX}")
        return self._own

    def _follow(self) -> None:
        state = self._workspace.state
        if state and self._workspace.files.modified:
            if not self._timer.isActive():
                self._timer.start(DELAY_MS + state.source.n_rows * len(state.source.columns) // CELLS_PER_MS)
        elif not self._workspace.jobs.running(JOB):
            self._copied = None
            self._release_adopted()
            if self._own:
                self._own.empty()

    def _release_adopted(self) -> None:
        while self._adopted:
            self._adopted.pop().discard()

    def _fail(self, error: InputError) -> None:
        if not self._warned:
            self._warned = True
            self._workspace.refused.emit(f"Unsaved work is not being backed up, so save it soon. {error}")
