"""Options that stay folded away. Each control edits one field of the spec, and follows its declaration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtWidgets import QFormLayout, QWidget

from engine.data.dataset import Column
from engine.options import Spec
from gui.widgets.basics import column, described, label
from gui.widgets.fold import Fold
from gui.widgets.inputs import ComboBox, SpinBox
from gui.workspace import Workspace

LARGEST_NUMBER = 2**31 - 1


@dataclass(frozen=True)
class Control:
    """The control for one field of the spec: a list of its choices or of the columns, or else a number."""

    field: str
    title: str = ""
    help: str = ""
    """The title and help are the option's own unless they are given here."""
    suits: Callable[[Column], bool] = lambda column: True
    """Which columns are offered."""
    at_zero: str = ""
    """What the number zero means. It stands for None in a field whose default is None."""
    step: int = 1
    most: int = LARGEST_NUMBER

    def worded(self, spec: Spec) -> "Control":
        option = spec.options()[self.field]
        return replace(self, title=self.title or option.label, help=self.help or option.tip)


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


class OptionGroup(QWidget):
    """A fold of options, whose heading counts those that are not at their defaults."""

    def __init__(self, workspace: Workspace, title: str, controls: Sequence[Control], help: str = "") -> None:
        super().__init__()
        self._workspace = workspace
        self._options = workspace.spec.options()
        self._controls = [control.worded(workspace.spec) for control in controls]
        self.inputs: dict[str, ComboBox | SpinBox] = {}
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
            if (value := getattr(spec, control.field)) != option.default:
                altered.append(control.title)
            if isinstance(widget, SpinBox):
                widget.show_value(min(value or 0, LARGEST_NUMBER))
            elif option.choices:
                widget.offer([(words, choice) for choice, words in option.choices.items()], value)
            elif dataset:
                names = [one.name for one in dataset.columns if control.suits(one)]
                widget.offer([("None", None), *zip(names, names, strict=True)], value)
        self.fold.summary.setText(f"{len(altered)} set" if len(altered) > 1 else "".join(altered))

    def _input(self, control: Control) -> ComboBox | SpinBox:
        option = self._options[control.field]
        if option.choices or option.column:
            combo = ComboBox()
            combo.activated.connect(lambda: self._set(control, combo.value))
            return combo
        spin = SpinBox()
        spin.setRange(0, control.most)
        spin.setSingleStep(control.step)
        spin.setSpecialValueText(control.at_zero)
        spin.valueChanged.connect(partial(self._set, control))
        return spin

    def _set(self, control: Control, value: object) -> None:
        if value == 0 and self._options[control.field].default is None:
            value = None
        self._workspace.set_options(f"Change {control.title}", **{control.field: value})
