"""The data, the analyses and their results. Panels talk to this, never to each other.

It is imported before the first window shows, so the engine's heavy parts are imported where they are used.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject, Signal

from engine.analyses.regression.spec import RegressionSpec
from engine.errors import InputError
from engine.options import Spec
from engine.report.presentation import Presentation
from engine.spec import ModelSpec
from gui.jobs import Jobs
from gui.session.files import Files
from gui.session.runner import Runner
from gui.session.state import History, State, Step, Study, new_key

if TYPE_CHECKING:
    from engine.data.dataset import Dataset
    from engine.data.editing.edits import Edit

EDIT_JOB = "edit"
S = TypeVar("S", bound=Spec)


class Workspace(QObject):
    dataset_changed = Signal()
    spec_changed = Signal()
    labels_changed = Signal()
    state_changed = Signal()
    """Follows every change, including those to the list of analyses and to what can be undone."""
    cells_pointed = Signal(str, object)
    """A column's name (empty for whole rows) and dataset positions."""
    refused = Signal(str)
    """Why something that the user asked for was not done."""
    told = Signal(str)
    """Passing news, such as that something was copied."""
    began = Signal()
    """Other data have been opened."""
    finishing = Signal()
    """A command is about to act, so whatever has been typed should be applied now."""
    reading_options_requested = Signal()
    reshaping_requested = Signal(object)
    """The edit that its dialog should start from."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.jobs = Jobs(self)
        self.runner = Runner(self.jobs, self)
        self.files = Files(self, parent=self)
        self.history = History()
        self.state: State | None = None
        self._waiting_edits: deque[tuple[int, tuple[Edit, ...]]] = deque()
        self._waiting_acts: deque[Callable[[], object]] = deque()
        self.jobs.refused.connect(self.refuse)
        self.runner.refused.connect(self._point_at)

    @property
    def study(self) -> Study | None:
        return self.state.study if self.state else None

    @property
    def dataset(self) -> Dataset | None:
        """The data after the present analysis's edits; None before a file is open."""
        return self.study.dataset if self.study else None

    @property
    def edits(self) -> tuple[Edit, ...]:
        return self.study.edits if self.study else ()

    @property
    def spec(self) -> Spec:
        return self.study.spec if self.study else RegressionSpec()

    @property
    def presentation(self) -> Presentation:
        return self.state.presentation if self.state else Presentation()

    @property
    def used_columns(self) -> tuple[str, ...]:
        """The data's columns that the spec names; none while its formula cannot be read."""
        from engine.formula.parser import parse_spec

        known = self.dataset.names if self.dataset else ()
        try:
            named = self.spec.role_columns
            if isinstance(self.spec, ModelSpec):
                named = parse_spec(self.spec).columns(self.spec)
        except InputError:
            return ()
        return tuple(name for name in named if name in known)

    @property
    def can_read_again(self) -> bool:
        """Whether the data came from a file, so that there are reading options to change."""
        return bool(self.state and self.state.origin.path)

    def spec_as(self, kind: type[S]) -> S:
        """For a widget that is shown only with this kind of analysis."""
        assert isinstance(self.spec, kind)
        return self.spec

    def refuse(self, error: InputError) -> None:
        self.refused.emit(str(error))
        self._point_at(error)

    def begin(self, state: State) -> None:
        """Start on other data, with nothing to undo."""
        self.history = History()
        self._show(state)
        self.began.emit()

    def change(self, description: str, state: State) -> None:
        """The one way in which the work changes, which is what gives undo."""
        if self.state:
            self.history.record(Step(description, self.state, state))
            self._show(state)

    def undo(self) -> None:
        if self.jobs.running(EDIT_JOB):
            self.jobs.cancel(EDIT_JOB)
        elif self.history.done:
            self._show(self.history.undo())

    def redo(self) -> None:
        if self.history.undone and not self.jobs.running(EDIT_JOB):
            self._show(self.history.redo())

    def set_spec(self, spec: Spec, description: str = "Change the model") -> None:
        if self.state and spec != self.spec:
            self.change(description, self.state.with_study(replace(self.state.study, spec=spec)))

    def set_options(self, description: str, /, **options: object) -> None:
        self.set_spec(self.spec.changed(**options), description)

    def present(self, presentation: Presentation, description: str) -> None:
        if self.state and presentation != self.presentation:
            self.change(description, replace(self.state, presentation=presentation))

    def take(self, change: Spec | tuple[Edit, ...], description: str = "Answer the question") -> None:
        """Make the change that an answer stands for, as one step."""
        if isinstance(change, Spec):
            self.set_spec(change, description)
        else:
            self.apply_edit(*change)

    def apply_edit(self, *edits: Edit) -> None:
        """Apply edits as one step, in the background, after those still under way. A refusal is reported."""
        if self.study:
            self._waiting_edits.append((self.study.key, edits))
            if not self.jobs.running(EDIT_JOB):
                self._apply_next_edit()

    def leave_out(self, positions: Sequence[int]) -> None:
        """Add rows to those that the filter leaves out."""
        from engine.data.editing.applying import Recipe

        assert self.dataset
        self.apply_edit(Recipe(self.edits).leaving_out(self.dataset.row_numbers[list(positions)]))

    def after_edits(self, act: Callable[[], object]) -> None:
        """Act now or, so that nothing typed is left out of a save or an export, once the edits are in."""
        if self.jobs.running(EDIT_JOB):
            self._waiting_acts.append(act)
        else:
            act()

    def switch_analysis(self, position: int) -> None:
        self.finishing.emit()
        if self.state and position != self.state.position:
            self._show(replace(self.state, position=position))

    def step_analysis(self) -> None:
        if self.state:
            self.switch_analysis((self.state.position + 1) % len(self.state.studies))

    def add_analysis(self) -> None:
        """A blank spec on the data as they now are, since corrections seldom need making twice."""
        if self.state:
            self._append("New analysis", f"Analysis {len(self.state.studies) + 1}", RegressionSpec())

    def duplicate_analysis(self) -> None:
        if self.study:
            self._append("Duplicate analysis", f"{self.study.name} copy", self.spec)

    def rename_analysis(self, name: str) -> None:
        name = " ".join(name.split())
        if self.state and name and name != self.state.study.name:
            renamed = replace(self.state.study, name=self.state.free_name(name))
            self.change("Rename analysis", self.state.with_study(renamed))

    def delete_analysis(self) -> None:
        if (state := self.state) and len(state.studies) > 1:
            self.jobs.cancel(EDIT_JOB)
            others = tuple(study for study in state.studies if study is not state.study)
            self.change(
                "Delete analysis", replace(state, studies=others, position=max(state.position - 1, 0))
            )

    def cancel(self) -> None:
        self.runner.stop()
        self.jobs.cancel_shown()

    def close(self) -> None:
        self.runner.stop()
        self.jobs.close()

    def _append(self, description: str, name: str, spec: Spec) -> None:
        assert self.state
        state, run = self.state, self.runner.run
        study = replace(state.study, name=state.free_name(name), spec=spec, key=new_key())
        if run and run.answers(study):
            self.runner.keep(replace(run, study=study))
        self.change(description, replace(state, studies=(*state.studies, study), position=len(state.studies)))

    def _find(self, key: int) -> Study:
        assert self.state
        return next(study for study in self.state.studies if study.key == key)

    def _apply_next_edit(self) -> None:
        from engine.data.editing.applying import apply_edits
        from engine.data.editing.edits import Reshaping, SetCell
        from gui.session.stacked_labels import carried_labels, with_labelled_levels

        if not self._waiting_edits:
            while self._waiting_acts and not self.jobs.running(EDIT_JOB):
                self._waiting_acts.popleft()()
            return
        key, edits = self._waiting_edits.popleft()
        before = self._find(key).dataset
        description = edits[0].description
        if len(edits) > 1:
            description = (
                f"Change {len(edits):,} cells" if isinstance(edits[0], SetCell) else f"{description}, …"
            )

        edits = with_labelled_levels(edits, self.presentation)

        def finish(dataset: Dataset) -> None:
            assert self.state
            study = self._find(key)
            edited = replace(study, edits=(*study.edits, *edits), dataset=dataset)
            presentation = carried_labels(self.presentation, edits, before)
            self.change(description, replace(self.state.with_study(edited), presentation=presentation))
            if any(isinstance(edit, Reshaping) for edit in edits) and self._waiting_edits:
                self._waiting_edits.clear()  # They name rows of the table that is gone.
                self.refused.emit("Changes made while the table was being reshaped were not applied.")
            self._apply_next_edit()

        def refuse(error: InputError) -> None:
            self.refuse(error)
            self._apply_next_edit()

        self.jobs.start(
            EDIT_JOB,
            lambda task: apply_edits(before, edits, task),
            finish,
            label=description,
            on_error=refuse,
            on_stop=self._drop_waiting,
        )

    def _drop_waiting(self) -> None:
        self._waiting_edits.clear()
        self._waiting_acts.clear()

    def _show(self, state: State) -> None:
        dataset, spec, labels = self.dataset, self.spec, self.presentation.labels
        if self.state and self.state.source is not state.source:
            self.jobs.cancel(EDIT_JOB)
        self.state = state
        if self.dataset is not dataset:
            self.dataset_changed.emit()
        if self.spec != spec:
            self.spec_changed.emit()
        self.runner.follow(state)
        if self.presentation.labels != labels:
            self.labels_changed.emit()
        self.state_changed.emit()

    def _point_at(self, error: InputError) -> None:
        if error.column or len(error.rows):
            self.cells_pointed.emit(error.column or "", error.rows)
