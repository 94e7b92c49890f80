"""Everything that undo covers, as immutable values that share every column that did not change."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.analyses.regression.spec import RegressionSpec
from engine.options import Spec
from engine.report.presentation import Presentation
from engine.spec import ModelSpec

if TYPE_CHECKING:
    from engine.data.dataset import Dataset
    from engine.data.editing.edits import Edit
    from engine.data.reading.options import ReadOptions

_keys = itertools.count()
MAX_STEPS = 200
MAX_BYTES = 1_500_000_000
"""The most that undo keeps in columns that the present data no longer use."""


def new_key() -> int:
    return next(_keys)


@dataclass(frozen=True, eq=False)
class Study:
    """A named analysis, with the data that its edits give."""

    name: str
    edits: tuple[Edit, ...]
    spec: Spec
    dataset: Dataset
    key: int = field(default_factory=new_key)
    """Stays the same through changes, so that the analysis keeps its results."""

    @property
    def ready(self) -> bool:
        """Whether there is an outcome, without which a run makes no sense."""
        subject = self.spec.subject
        return bool(subject.partition("~")[0].strip() if isinstance(self.spec, ModelSpec) else subject)


@dataclass(frozen=True)
class Origin:
    """Where the data were read from, so that they can be read again in another way."""

    summary: str = ""
    path: Path | None = None
    options: ReadOptions | None = None


@dataclass(frozen=True, eq=False)
class State:
    source: Dataset
    studies: tuple[Study, ...]
    origin: Origin = field(default_factory=Origin)
    position: int = 0
    presentation: Presentation = field(default_factory=Presentation)

    @staticmethod
    def starting(dataset: Dataset, origin: Origin, spec: Spec | None = None) -> State:
        study = Study("Analysis 1", (), spec or RegressionSpec(), dataset)
        return State(dataset, (study,), origin, presentation=Presentation.starting(dataset))

    def is_same_work(self, other: State | None) -> bool:
        """Whether saving either would give the same project."""
        return other is not None and (self.studies, self.presentation) == (other.studies, other.presentation)

    @property
    def study(self) -> Study:
        return self.studies[self.position]

    def with_study(self, study: Study) -> State:
        """The state with a newer version of one of its analyses."""
        return replace(self, studies=tuple(study if old.key == study.key else old for old in self.studies))

    def free_name(self, wanted: str) -> str:
        taken = {study.name for study in self.studies}
        numbered = (f"{wanted} ({number})" for number in itertools.count(2))
        return next(name for name in itertools.chain([wanted], numbered) if name not in taken)


@dataclass(frozen=True)
class Step:
    description: str
    before: State
    after: State


class History:
    def __init__(self) -> None:
        self.done: list[Step] = []
        self.undone: list[Step] = []

    def record(self, step: Step) -> None:
        self.done.append(step)
        self.undone.clear()
        del self.done[:-MAX_STEPS]
        if step.before.study.dataset is not step.after.study.dataset:
            self._forget_beyond_budget()

    def undo(self) -> State:
        self.undone.append(self.done.pop())
        return self.undone[-1].before

    def redo(self) -> State:
        self.done.append(self.undone.pop())
        return self.done[-1].after

    def _forget_beyond_budget(self) -> None:
        held = _column_sizes(self.done[-1].after)
        budget = sum(held.values()) + MAX_BYTES
        for age, step in enumerate(reversed(self.done)):
            held |= _column_sizes(step.before)
            if age and sum(held.values()) > budget:
                del self.done[:-age]
                return


def _column_sizes(state: State) -> dict[int, int]:
    arrays = (column.values for study in state.studies for column in study.dataset.columns)
    return {id(array): array.nbytes for array in arrays}
