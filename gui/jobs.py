"""The only owner of threads. Work runs on a thread of its own; every callback runs on the window's."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from engine.errors import Cancelled, InputError
from engine.process import libraries_loaded, skip_fortran_tools
from engine.progress import Progress

T = TypeVar("T")
_loading = threading.Lock()
_PULSE_MS = 10
_LATE_FROM, _LATE_UNTIL = 0.03, 0.15  # any later, the window is not waiting for the lock


def delayed(parent: QObject, milliseconds: int, act: Callable[[], object]) -> QTimer:
    """A timer that acts once, that long after it was last started."""
    timer = QTimer(parent, singleShot=True, interval=milliseconds)
    timer.timeout.connect(act)
    return timer


class Pulse(QTimer):
    """Tells whether the window is late. Qt takes the interpreter lock many times to lay out and paint a page,
    and work that is mostly Python makes it wait each time."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, interval=_PULSE_MS)
        self._last = -math.inf
        self.timeout.connect(self._beat)

    def rest(self) -> None:
        self.stop()
        self._last = -math.inf

    def _beat(self) -> None:
        self._last = time.perf_counter()

    def give_way(self) -> None:
        """For any thread but the window's."""
        while _LATE_FROM < time.perf_counter() - self._last < _LATE_UNTIL:
            time.sleep(0.002)


class Task(Progress):
    """The progress that work is given. `publish` hands a partial result to the window."""

    def __init__(self, label: str, publish: Callable[[object], None], pulse: Pulse) -> None:
        super().__init__(self._note)
        self.publish, self._pulse = publish, pulse
        self.latest: tuple[str, float | None] = (label, None)
        """Read when it is wanted, since a signal for each of thousands of reports would swamp the window."""

    def check(self) -> None:
        self._pulse.give_way()
        super().check()

    def _note(self, message: str, fraction: float | None) -> None:
        self.latest = (message, fraction)


@dataclass(eq=False)
class _Job:
    task: Task
    on_done: Callable[[Any], object] | None
    on_error: Callable[[InputError], object] | None
    on_partial: Callable[[Any], object] | None
    on_stop: Callable[[], object] | None
    shown: bool


class Jobs(QObject):
    """Runs keyed jobs. A newer job cancels the older of the same key, whose results are dropped."""

    activity_changed = Signal()
    """A job has started or ended."""
    refused = Signal(object)
    """An InputError from a job that has no `on_error`."""
    crashed = Signal(object)
    """Any other exception."""
    _posted = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._jobs: dict[str, _Job] = {}
        self._threads: list[threading.Thread] = []
        self._closed = False
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._pulse = Pulse(self)
        self.activity_changed.connect(self._keep_pulse)

    def _keep_pulse(self) -> None:
        if not self.busy:
            self._pulse.rest()
        elif not self._pulse.isActive():
            self._pulse.start()

    def start(
        self,
        key: str,
        work: Callable[[Task], T],
        on_done: Callable[[T], object] | None = None,
        *,
        label: str = "",
        on_error: Callable[[InputError], object] | None = None,
        on_partial: Callable[[Any], object] | None = None,
        on_stop: Callable[[], object] | None = None,
    ) -> None:
        """Run `work` in the background.

        A job with a `label` shows in the status bar, where the user can cancel it.
        `on_stop` is called if the job is cancelled or crashes, but not if a newer one replaces it.
        """
        if self._closed:
            return
        if older := self._jobs.pop(key, None):
            older.task.cancel()

        def post(handler: Callable[..., None], *values: object) -> None:
            self._posted.emit((key, task, partial(handler, key, *values)))

        def run() -> None:
            task.govern_thread()
            try:
                post(self._finish, work(task))
            except Exception as error:
                post(self._fail, error)

        task = Task(label, partial(post, self._pass_on), self._pulse)
        self._jobs[key] = _Job(task, on_done, on_error, on_partial, on_stop, shown=bool(label))
        # Started at once, the thread would compete for the GIL with its caller and with painting.
        QTimer.singleShot(1, self, partial(post, self._launch, run))
        self.activity_changed.emit()

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    @property
    def activity(self) -> tuple[str, float | None] | None:
        """The message and finished fraction of the newest job that has a label."""
        shown = [job for job in self._jobs.values() if job.shown]
        return shown[-1].task.latest if shown else None

    @property
    def keys(self) -> list[str]:
        return list(self._jobs)

    def running(self, key: str) -> bool:
        return key in self._jobs

    def cancel(self, key: str) -> None:
        """Takes effect at once: the thread winds down unseen at its next checkpoint."""
        if job := self._jobs.pop(key, None):
            job.task.cancel()
            if job.on_stop:
                job.on_stop()
            self.activity_changed.emit()

    def cancel_shown(self) -> None:
        for key in [key for key, job in self._jobs.items() if job.shown]:
            self.cancel(key)

    def close(self) -> None:
        """Cancel everything and wait for the threads. No job starts afterwards."""
        self._closed = True
        for job in self._jobs.values():
            job.task.cancel()
        self._jobs.clear()
        for thread in self._threads:
            thread.join()

    def _deliver(self, parcel: tuple[str, Task, Callable[[], None]]) -> None:
        key, task, handle = parcel
        if key in self._jobs and self._jobs[key].task is task:
            handle()
            self.activity_changed.emit()

    def _launch(self, key: str, run: Callable[[], None]) -> None:
        thread = threading.Thread(target=run, name=f"job {key}")
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def _pass_on(self, key: str, value: object) -> None:
        if on_partial := self._jobs[key].on_partial:
            on_partial(value)

    def _finish(self, key: str, value: object) -> None:
        if on_done := self._jobs.pop(key).on_done:
            on_done(value)

    def _fail(self, key: str, error: Exception) -> None:
        job = self._jobs.pop(key)
        if isinstance(error, InputError):
            (job.on_error or self.refused.emit)(error)
            return
        if job.on_stop:
            job.on_stop()
        if not isinstance(error, Cancelled):
            self.crashed.emit(error)


def is_loading() -> bool:
    return _loading.locked()


def load_engine() -> None:
    """Bring in the heavy libraries, on a job's thread. Two that import one package can see it half made."""
    with _loading:
        _import_once()


@cache
def _import_once() -> None:
    skip_fortran_tools()
    import matplotlib.backends.backend_agg  # noqa: F401

    import engine.analyses.describe.charts
    import engine.analyses.questions.asking
    import engine.analyses.reports
    import engine.analyses.run
    import engine.data.reading.load
    import engine.plots.draw
    import engine.project.storage  # noqa: F401

    libraries_loaded()
