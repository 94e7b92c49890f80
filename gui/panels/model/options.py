"""Options that stay folded away. Each control edits one field of the spec, and follows its declaration."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtWidgets import QCheckBox, QFormLayout, QGridLayout, QLineEdit, QWidget

from engine.analyses.questions.weights import kind_of_weight
from engine.data.dataset import Column, Dataset, Kind
from engine.options import Spec
from engine.spec import ModelSpec
from gui.panels.model.roles import PREDICTORS, ZERO_PART, formula_spec
from gui.widgets import prompts
from gui.widgets.basics import column, described, label, shortened
from gui.widgets.fold import Fold
from gui.widgets.inputs import ComboBox, SpinBox
from gui.workspace import Workspace

LARGEST_NUMBER = 2**31 - 1
_ASK = object()
LEVEL_HELP = "The level with which the others are compared."
MOST_LEVELS = 2_000
ROWS_SEARCHED = 100_000
"""For the values of a number used as a category. One too rare to be found would make a poor reference."""


@dataclass(frozen=True)
class Control:
    """The control for one field of the spec: a list of its choices or of the columns, a number or text."""

    field: str
    title: str = ""
    help: str = ""
    """The title and help are the option's own unless they are given here."""
    suits: Callable[[Column], bool] = lambda column: True
    """Which columns are offered."""
    at_zero: str = ""
    """What zero or no text means. Zero stands for None in a field whose default is None."""
    step: int = 1
    most: int = LARGEST_NUMBER
    applies: Callable[[Spec], bool] | None = None
    """Where it does not, the control stays out of sight."""
    or_number: str = ""
    """If a number can stand in place of the column, the question that asks for it."""
    setting: Callable[[Spec, Any], Spec] | None = None
    """Where a new value changes other options too."""

    def worded(self, spec: Spec) -> "Control":
        option = spec.options()[self.field]
        return replace(self, title=self.title or option.label, help=self.help or option.tip)


class Part(QWidget):
    """Shows its share of the workspace's spec, and sets it when the user acts."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace

    def refresh(self) -> None:
        raise NotImplementedError


def tick_grid(boxes: Iterable[QCheckBox], across: int) -> QGridLayout:
    grid = QGridLayout()
    grid.setSpacing(3)
    for position, box in enumerate(boxes):
        grid.addWidget(box, *divmod(position, across))
    return grid


def form_layout() -> QFormLayout:
    layout = QFormLayout()
    layout.setContentsMargins(6, 2, 0, 4)
    layout.setVerticalSpacing(5)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return layout


def discard_row(layout: QFormLayout, row: int | QWidget) -> None:
    """Deleted later, since the row may hold the widget whose signal led here."""
    taken = layout.takeRow(row)
    for widget in filter(None, (taken.labelItem.widget(), taken.fieldItem.widget())):
        widget.hide()
        widget.deleteLater()


class OptionGroup(Part):
    """A fold of options, whose heading counts those that are not at their defaults."""

    def __init__(self, workspace: Workspace, title: str, controls: Sequence[Control], help: str = "") -> None:
        super().__init__(workspace)
        self._options = workspace.spec.options()
        self._controls = [control.worded(workspace.spec) for control in controls]
        self.inputs: dict[str, ComboBox | SpinBox | QLineEdit] = {}
        self.form = layout = form_layout()
        for control in self._controls:
            self.inputs[control.field] = described(self._input(control), control.title, control.help)
            layout.addRow(label(control.title, help=control.help), self.inputs[control.field])
        self.fold = Fold(title, layout, help or ", ".join(control.title for control in self._controls))
        self.setLayout(column(self.fold))

    def refresh(self) -> None:
        spec, dataset, altered = self._workspace.spec, self._workspace.dataset, []
        for control in self._controls:
            widget, option = self.inputs[control.field], self._options[control.field]
            if control.applies:
                self.form.setRowVisible(widget, applies := control.applies(spec))
                if not applies:
                    continue
            if (value := getattr(spec, control.field)) != option.default and not option.qualifies:
                altered.append(control.title)
            if option.qualifies:
                self.form.setRowVisible(widget, bool(getattr(spec, option.qualifies)))
                value = value or next(iter(option.choices))
            if isinstance(widget, SpinBox):
                widget.show_value(min(round(value or 0), LARGEST_NUMBER))
            elif isinstance(widget, QLineEdit):
                if not widget.isModified():
                    widget.setText(value)
            elif not option.column:
                choices = option.choices or {False: "No", True: "Yes"}
                widget.offer([(words, choice) for choice, words in choices.items()], value)
            elif dataset and control.or_number:
                values = [one.name for one in dataset.columns if control.suits(one)]
                named = [(str(one), one) for one in dict.fromkeys(filter(None, [value, *values]))]
                widget.offer([("None", None), ("A number…", _ASK), *named], value)
            elif dataset:
                widget.offer_names("None", (one.name for one in dataset.columns if control.suits(one)), value)
        self.fold.summary.setText(f"{len(altered)} set" if len(altered) > 1 else "".join(altered))

    def _input(self, control: Control) -> ComboBox | SpinBox | QLineEdit:
        option = self._options[control.field]
        if option.choices or option.column or isinstance(option.default, bool):
            combo = ComboBox()
            combo.activated.connect(lambda: self._set(control, combo.value))
            return combo
        if option.default == "":
            line = QLineEdit(placeholderText=control.at_zero)
            line.editingFinished.connect(finish := partial(self._set_text, control, line))
            self._workspace.finishing.connect(finish)
            return line
        spin = SpinBox()
        spin.setRange(0, control.most)
        spin.setSingleStep(control.step)
        spin.setSpecialValueText(control.at_zero)
        spin.valueChanged.connect(partial(self._set, control))
        return spin

    def _set(self, control: Control, value: object) -> None:
        if value == 0 and self._options[control.field].default is None:
            value = None
        if value is _ASK and not (value := prompts.whole_number(self, control.title, control.or_number)):
            self.refresh()  # which puts the list back
        elif control.setting:
            self._workspace.take(control.setting(self._workspace.spec, value), f"Change {control.title}")
        elif control.field == "weights":
            self._set_weights(value)
        else:
            self._workspace.set_options(f"Change {control.title}", **{control.field: value})

    def _set_text(self, control: Control, line: QLineEdit) -> None:
        if line.isModified():
            line.setModified(False)
            self._set(control, line.text().strip())

    def _set_weights(self, name: object) -> None:
        """The kind changes every error, and the numbers cannot prove it, so the window always asks."""
        spec, take = self._workspace.spec, partial(self._workspace.take, description="Change Weights")
        if spec.changed(weights=name) == spec:
            return
        spec = spec.changed(weights=name, weight_kind=None)
        if name and isinstance(spec, ModelSpec):
            prompts.settle(self, kind_of_weight(spec), take)
            self.refresh()  # which puts the list back after Cancel
        else:
            take(spec)


def _levels(spec: ModelSpec, dataset: Dataset) -> dict[str, Sequence[str]]:
    """A column that has a reference but is no longer a category stays listed, so that it can be cleared."""
    levels: dict[str, Sequence[str]] = {}
    columns = {one.name: one for one in dataset.columns}
    for factor in {
        factor: None for role in (PREDICTORS, ZERO_PART) for term in role.terms(spec) for factor in term
    }:
        if (one := columns.get(factor.column)) and one.kind is Kind.CATEGORY:
            levels[one.name] = one.levels[:MOST_LEVELS]
        elif one and factor.transform == "C":
            values = np.unique(one.values[:: dataset.n_rows // ROWS_SEARCHED + 1])
            levels[one.name] = [one.format(value) for value in values[np.isfinite(values)][:MOST_LEVELS]]
    return levels | {name: () for name, _ in spec.references if name not in levels}


class References(Part):
    """The reference level of each category among the predictors."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._layout = form_layout()
        self.inputs: dict[str, ComboBox] = {}
        self.fold = Fold("Reference levels", self._layout, LEVEL_HELP)
        self.setLayout(column(self.fold))

    def refresh(self) -> None:
        spec, dataset = formula_spec(self._workspace.spec), self._workspace.dataset
        levels = _levels(spec, dataset) if dataset else {}
        if list(levels) != list(self.inputs):
            self._rebuild(list(levels))
        chosen = dict(spec.references)
        for name, offered in levels.items():
            self.inputs[name].offer_names("The first level", offered, chosen.get(name))
        self.fold.summary.setText(f"{len(chosen)} set" if chosen else "")
        self.setVisible(bool(levels))

    def _rebuild(self, names: list[str]) -> None:
        while self._layout.rowCount():
            discard_row(self._layout, 0)
        self.inputs = {
            name: described(ComboBox(), f"Reference level of {name}", LEVEL_HELP) for name in names
        }
        for name, combo in self.inputs.items():
            combo.activated.connect(partial(self._set, name))
            self._layout.addRow(label(shortened(name, 22)), combo)

    def _set(self, name: str, _index: int) -> None:
        chosen = {**dict(formula_spec(self._workspace.spec).references), name: self.inputs[name].value}
        references = tuple(pair for pair in chosen.items() if pair[1] is not None)
        self._workspace.set_options("Change a reference level", references=references)
