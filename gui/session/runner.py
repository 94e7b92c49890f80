"""Keeps each analysis's results in step with its data and spec."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from engine.errors import InputError
from gui.jobs import Jobs, Task, delayed
from gui.session.state import State, Study

if TYPE_CHECKING:
    from engine.analyses.run import Result

JOB = "analysis"
SETTLE_MS = 120
"""A burst of changes starts one run."""


@dataclass(frozen=True, eq=False)
class Run:
    """A result and the version of the analysis that produced it."""

    study: Study
    result: Result
    complete: bool
    outline: tuple[tuple[str, str], ...]
    """The key and title of each section."""
    reported: tuple[str, ...]
    """The keys of those that a report has unless the user chooses."""

    @property
    def models(self) -> tuple[str, ...]:
        """Those that can be shown in detail."""
        return tuple(fit.name for fit in getattr(self.result, "fits", ()))

    @property
    def rows_used(self) -> int | None:
        sample = getattr(self.result, "sample", None)
        return getattr(self.result, "rows_used", len(sample.positions) if sample else None)

    def answers(self, study: Study) -> bool:
        return same_question(self.study, study)


def same_question(one: Study, other: Study) -> bool:
    return one.dataset is other.dataset and one.spec == other.spec


def analyse(study: Study, previous: Run | None, task: Task) -> Run:
    """Bring an analysis up to date, reusing what it can. For a job's thread."""
    from engine.analyses.questions.asking import ask
    from engine.analyses.reports import chosen_sections, outline
    from engine.analyses.run import run_analysis

    def run_of(result: Result, complete: bool) -> Run:
        sections = tuple((topic.key, topic.title) for topic in outline(result))
        return Run(study, result, complete, sections, tuple(chosen_sections(result, (), brief=False)))

    if previous and previous.complete and previous.answers(study):
        return previous
    ask(study.dataset, study.spec, task)
    result = run_analysis(
        study.dataset,
        study.spec,
        task,
        previous.result if previous else None,
        lambda part: task.publish(run_of(part, complete=False)),
        quick_bootstrap=True,
    )
    return run_of(result, complete=True)


class Runner(QObject):
    changed = Signal()
    refused = Signal(object)

    def __init__(self, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs = jobs
        self._study: Study | None = None
        self._runs: dict[int, Run] = {}
        self._timer = delayed(self, SETTLE_MS, self.start)
        self.automatic = True
        self.error: InputError | None = None
        """Why the present spec cannot be run."""

    @property
    def run(self) -> Run | None:
        """The latest results of the analysis in view, which may be stale."""
        return self.run_of(self._study) if self._study else None

    @property
    def fresh(self) -> bool:
        return bool(self._study and self.run and self.run.complete and self.run.answers(self._study))

    @property
    def working(self) -> bool:
        return self._timer.isActive() or self._jobs.running(JOB)

    @property
    def ready(self) -> bool:
        return bool(self._study and self._study.ready)

    def run_of(self, study: Study) -> Run | None:
        return self._runs.get(study.key)

    def follow(self, state: State) -> None:
        before, self._study = self._study, state.study
        self._runs = {study.key: self._runs[study.key] for study in state.studies if study.key in self._runs}
        if before and before.key == state.study.key and same_question(before, state.study):
            return
        self.error = None
        self._timer.stop()
        if self.automatic and self.ready and not self.fresh:
            self._timer.start()
        self._jobs.cancel(JOB)
        self.changed.emit()

    def set_automatic(self, automatic: bool) -> None:
        self.automatic = automatic
        if automatic and not self.fresh and not self.working:
            self.start()
        self.changed.emit()

    def start(self) -> None:
        self._timer.stop()
        study, previous = self._study, self.run
        if study is None or not self.ready:
            return
        self.error = None
        self._jobs.start(
            JOB,
            lambda task: analyse(study, previous, task),
            self.keep,
            label="Fitting",
            on_partial=self.keep,
            on_error=self._refuse,
            on_stop=self.changed.emit,
        )
        self.changed.emit()

    def stop(self) -> None:
        self._timer.stop()
        self._jobs.cancel(JOB)
        self.changed.emit()

    def keep(self, run: Run) -> None:
        self._runs[run.study.key] = run
        self.changed.emit()

    def _refuse(self, error: InputError) -> None:
        self.error = error
        self.refused.emit(error)
        self.changed.emit()
