"""Options that stay folded away. Each control edits one field of the spec, and follows its declaration."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtWidgets import QCheckBox, QFormLayout, QGridLayout, QWidget

from engine.data.dataset import Column, Dataset, Kind
from engine.errors import InputError
from engine.options import Spec
from engine.question import Question
from engine.spec import ModelSpec
from gui.panels.model.roles import PREDICTORS, ZERO_PART, formula_spec
from gui.widgets import prompts
from gui.widgets.basics import column, described, label, shortened
from gui.widgets.fold import Fold
from gui.widgets.inputs import ComboBox, SpinBox, TypedBox
from gui.workspace import Workspace

Input = ComboBox | SpinBox | TypedBox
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
    applies: Callable[[Any], object] = lambda spec: True
    """Where it does not, or without the option that its own needs, the control stays out of sight."""
    spelled: Callable[[Any], str] | None = None
    """For a value that is typed: its text. `setting` reads that back."""
    or_number: str = ""
    """If a number can stand in place of the column, the question that asks for it."""
    setting: Callable[[Any, Any], Spec | Question[Any]] | None = None
    """The spec with a new value, where that changes other options too or raises a question."""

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
        self._kind, self._options = type(workspace.spec), workspace.spec.options()
        self._controls = [control.worded(workspace.spec) for control in controls]
        self.form = form_layout()
        self.inputs = {control.field: self._add(control) for control in self._controls}
        self.fold = Fold(title, self.form, help or ", ".join(control.title for control in self._controls))
        self.setLayout(column(self.fold))

    def refresh(self) -> None:
        spec, altered = self._workspace.spec, []
        for control in self._controls:
            widget, option = self.inputs[control.field], self._options[control.field]
            is_shown = bool((not option.needs or getattr(spec, option.needs)) and control.applies(spec))
            self.form.setRowVisible(widget, is_shown)
            value = getattr(spec, control.field)
            if is_shown and value != option.default and not option.qualifies:
                altered.append(control.title)
            self._show(control, widget, value)
        self.fold.summary.setText(f"{len(altered)} set" if len(altered) > 1 else "".join(altered))

    def _show(self, control: Control, widget: Input, value: Any) -> None:
        option, dataset = self._options[control.field], self._workspace.dataset
        if isinstance(widget, SpinBox):
            widget.show_value(min(round(value or 0), LARGEST_NUMBER))
        elif isinstance(widget, TypedBox):
            widget.show_value(control.spelled(value) if control.spelled and value else "")
        elif not option.column:
            choices = option.choices or {False: "No", True: "Yes"}
            chosen = value or next(iter(choices)) if option.qualifies else value
            widget.offer([(words, choice) for choice, words in choices.items()], chosen)
        elif dataset:
            names = [one.name for one in dataset.columns if control.suits(one)]
            others = [("None", None), ("A number…", _ASK)] if control.or_number else [("None", None)]
            widget.offer([*others, *((name, name) for name in names)], value)

    def _add(self, control: Control, place: int = -1) -> Input:
        option, change = self._options[control.field], partial(self._set, control)
        widget: Input
        if control.spelled:
            widget = TypedBox(control.at_zero, change)
            self._workspace.finishing.connect(widget.finish)
        elif option.choices or option.column or isinstance(option.default, bool):
            widget = combo = ComboBox()
            combo.activated.connect(lambda: change(combo.value))
        else:
            widget = SpinBox()
            widget.setRange(0, control.most)
            widget.setSingleStep(control.step)
            widget.setSpecialValueText(control.at_zero)
            widget.valueChanged.connect(change)
        self.form.insertRow(place, label(control.title, help=control.help), widget)
        return described(widget, control.title, control.help)

    def _set(self, control: Control, value: object) -> None:
        spec = self._workspace.spec
        if type(spec) is not self._kind:  # another kind of analysis came into view while the user typed
            return
        take = partial(self._workspace.take, description=f"Change {control.title}")
        if value is _ASK:
            value = prompts.whole_number(self, control.title, control.or_number) or getattr(
                spec, control.field
            )
        if value == 0 and self._options[control.field].default is None:
            value = None
        try:
            new = control.setting(spec, value) if control.setting else spec.changed(**{control.field: value})
        except InputError as error:
            self._workspace.refuse(error)
        else:
            if isinstance(new, Question):
                prompts.settle(self, new, take)
            else:
                take(new)
        if type(self._workspace.spec) is self._kind:
            self.refresh()  # which puts the control back if nothing changed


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
