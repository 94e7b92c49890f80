"""The parts of the form for a validation: which learners to try, and how to divide the rows."""

from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox

from engine.analyses.validation.learners import LEARNERS
from engine.analyses.validation.plan import MAX_FOLDS
from engine.analyses.validation.spec import ValidationSpec
from gui.panels.model.options import LARGEST_NUMBER, Part, tick_grid
from gui.widgets.basics import column, described, label, row
from gui.widgets.inputs import ComboBox, SpinBox
from gui.workspace import Workspace

BOXES_ACROSS = 2


class LearnerPicker(Part):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.boxes: dict[str, QCheckBox] = {}
        for name, learner in LEARNERS.items():
            self.boxes[name] = described(QCheckBox(learner.short_label), learner.short_label, learner.help)
            self.boxes[name].clicked.connect(partial(self._toggle, name))
        grid = tick_grid(self.boxes.values(), BOXES_ACROSS)
        self.setLayout(column(label("Machine learning", "strong"), grid, spacing=4))

    def refresh(self) -> None:
        for name, box in self.boxes.items():
            box.setChecked(name in self._workspace.spec_as(ValidationSpec).learners)

    def _toggle(self, name: str, _checked: bool = False) -> None:
        chosen = set(self._workspace.spec_as(ValidationSpec).learners) ^ {name}
        learners = tuple(known for known in LEARNERS if known in chosen)
        self._workspace.set_options("Change the learners", learners=learners)


@dataclass(frozen=True)
class _Way:
    """A way to divide the rows, and the field of the spec that holds its number."""

    title: str
    field: str
    suffix: str
    least: int
    most: int
    scale: int = 1


_FOLDS = _Way("Cross-validation", "folds", " folds", 2, MAX_FOLDS)
_SHARE = _Way("A share of rows", "holdout", "%", 1, 99, scale=100)
_LAST = _Way("The last rows", "holdout_last", " rows", 1, LARGEST_NUMBER)
_USUAL_PERCENT = 20


class SplitChoice(Part):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.way = described(
            ComboBox(),
            "Test on",
            "Cross-validation tests every row once, and is the most precise. A single test is quicker.",
        )
        self.number = described(
            SpinBox(), "Folds, or size of the test", "How many folds, or how many of the rows to test on."
        )
        self.way.activated.connect(self._change_way)
        self.number.valueChanged.connect(lambda number: self._set(self._way, number))
        self.setLayout(row(label("Test on", "strong"), self.way, self.number, grow=[1]))

    @property
    def _way(self) -> _Way:
        spec = self._workspace.spec_as(ValidationSpec)
        return _LAST if spec.holdout_last else _SHARE if spec.holdout else _FOLDS

    def refresh(self) -> None:
        way = self._way
        self.way.offer([(one.title, one) for one in (_FOLDS, _SHARE, _LAST)], way)
        with QSignalBlocker(self.number):
            self.number.setRange(way.least, way.most)
            self.number.setSuffix(way.suffix)
            self.number.setValue(min(round(getattr(self._workspace.spec, way.field) * way.scale), way.most))

    def _change_way(self) -> None:
        way, dataset = self.way.value, self._workspace.dataset
        if isinstance(way, _Way) and way is not self._way and dataset:
            usual = {
                _FOLDS: self._workspace.spec_as(ValidationSpec).folds,
                _SHARE: _USUAL_PERCENT,
                _LAST: max(dataset.n_rows * _USUAL_PERCENT // 100, 1),
            }
            self._set(way, usual[way])

    def _set(self, way: _Way, number: int) -> None:
        spec = replace(self._workspace.spec_as(ValidationSpec), holdout=0.0, holdout_last=0)
        value = number if way.scale == 1 else number / way.scale
        self._workspace.set_spec(spec.changed(**{way.field: value}), "Change the test rows")
