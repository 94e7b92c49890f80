"""The options for counts over time. All but the hold-out wait until there is a time column."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QLineEdit

from engine.data.dataset import Column, Kind
from engine.errors import InputError
from engine.options import Spec
from engine.spec import ModelSpec
from engine.timeseries.lag_list import parse_lags, spell_lags
from engine.timeseries.timeline import MAX_BANDWIDTH, MAX_FORECAST, MAX_WAVES
from engine.wording import quoted
from gui.panels.model.options import Control, OptionGroup, discard_row
from gui.panels.model.roles import formula_spec
from gui.session.formulas import read_formula
from gui.widgets.basics import described, label, shortened
from gui.widgets.inputs import UndoPasser
from gui.workspace import Workspace

MOST_PREDICTORS = 12
LONGEST_CAPTION = 16


def _could_be_time(column: Column) -> bool:
    return column.kind is not Kind.CATEGORY or any(map(str.isdigit, "".join(column.levels[:1])))


_FIRST = (
    Control("time", suits=_could_be_time),
    Control("series", suits=lambda column: column.kind is not Kind.DATE),
    Control("trend"),
    Control("season"),
    Control("waves", at_zero="None", most=MAX_WAVES),
)
_RARE = (Control("lags_of"), Control("pool_times"))
"""Shown only while they are not at their defaults."""
_LEVEL_ONLY = Control("level_only")
_LAST = (
    Control("holdout_last", "Hold out last rows", at_zero="None"),
    Control("forecast", at_zero="None", most=MAX_FORECAST),
    Control("bandwidth", at_zero="From the length", most=MAX_BANDWIDTH),
)


class TypedBox(QLineEdit):
    """A value that is applied on Enter, on leaving the box, or before a command acts."""

    def __init__(self, control: Control, placeholder: str, apply: Callable[[str], None]) -> None:
        super().__init__(placeholderText=placeholder)
        self._apply = apply
        described(self, control.title, control.help)
        UndoPasser(self, self.isModified)
        self.editingFinished.connect(self.finish)

    def finish(self) -> None:
        if self.isModified():
            self.setModified(False)
            self._apply(self.text().strip())

    def show_value(self, text: str) -> None:
        if not self.isModified():
            self.setText(text)


class OverTime(OptionGroup):
    def __init__(self, workspace: Workspace, last: Sequence[Control] = _LAST) -> None:
        help = "For rows that form a series: lags, trend, seasons and predictions of later rows."
        super().__init__(workspace, "Counts over time", (*_FIRST, _LEVEL_ONLY, *last, *_RARE), help)
        self.lags = self._add_box(
            2, Control("lags").worded(workspace.spec), "None, or such as 1, 2, 12", _with_lags
        )
        self.period = self._add_box(
            1 + len(_FIRST), Control("period").worded(workspace.spec), "From the dates", _with_period
        )
        self.intervention = self._add_box(
            2 + len(_FIRST),
            Control("intervention").worded(workspace.spec),
            "None, or its first time",
            _with_intervention,
        )
        self.predictor_lags: dict[str, TypedBox] = {}

    def refresh(self) -> None:
        super().refresh()
        spec = formula_spec(self._workspace.spec)
        lagged = [name for name, _ in spec.predictor_lags]
        offered = [
            name for name in read_formula(spec.formula).count.columns if name not in (spec.time, spec.series)
        ]
        self._list_predictors(list(dict.fromkeys([*offered[:MOST_PREDICTORS], *lagged])))
        self.lags.show_value(spell_lags(spec.lags))
        self.period.show_value(f"{spec.period:g}" if spec.period else "")
        self.intervention.show_value(spec.intervention or "")
        for name, box in self.predictor_lags.items():
            box.show_value(spell_lags(tuple(lag for own, lag in spec.predictor_lags if own == name)))
        always = [widget for name, widget in self.inputs.items() if self._options[name].needs != "time"]
        boxes = (self.lags, self.period, self.intervention, *self.predictor_lags.values())
        for widget in (*self.inputs.values(), *boxes):
            self.form.setRowVisible(widget, bool(spec.time) or widget in always)
        self.form.setRowVisible(self.inputs["level_only"], bool(spec.time and spec.intervention))
        self.form.setRowVisible(self.inputs["trend"], bool(spec.time and not spec.changes_slope))
        lags_counts = spec.lags_of == "count" and spec.lags and (spec.exposure or spec.offset)
        self.form.setRowVisible(self.inputs["lags_of"], bool(spec.time and lags_counts))
        self.form.setRowVisible(self.inputs["pool_times"], bool(spec.time and spec.pool_times))
        if bandwidth := self.inputs.get("bandwidth"):
            self.form.setRowVisible(bandwidth, getattr(spec, "se", "") == "newey-west")
        if spec.time:
            self.fold.summary.setText(f"By {shortened(spec.time, LONGEST_CAPTION)}")

    def _set(self, control: Control, value: object) -> None:
        if control.field != "time" or value:
            super()._set(control, value)
            return
        cleared = {name: one.default for name, one in self._options.items() if one.needs == "time"}
        errors = {"se": "model"} if getattr(self._workspace.spec, "se", "") == "newey-west" else {}
        self._workspace.set_options("Remove the time column", time=None, **cleared, **errors)

    def _list_predictors(self, names: list[str]) -> None:
        for name in set(self.predictor_lags) - set(names):
            discard_row(self.form, self.predictor_lags.pop(name))
        for name in (name for name in names if name not in self.predictor_lags):
            control = Control(
                "",
                f"Lags of {shortened(name, LONGEST_CAPTION)}",
                f"Lets earlier values of {name} predict each count.",
            )
            place = 3 + len(self.predictor_lags)
            self.predictor_lags[name] = self._add_box(place, control, "None", partial(_with_lags_of, name))

    def _add_box(
        self, place: int, control: Control, placeholder: str, read: Callable[[ModelSpec, str], Spec]
    ) -> TypedBox:
        def apply(text: str) -> None:
            if not isinstance(spec := self._workspace.spec, ModelSpec):
                return
            try:
                self._workspace.set_spec(read(spec, text), f"Change {control.title}")
            except InputError as error:
                self._workspace.refuse(error)
            self.refresh()

        box = TypedBox(control, placeholder, apply)
        self._workspace.finishing.connect(box.finish)
        self.form.insertRow(place, label(control.title, help=control.help), box)
        return box


def _with_lags(spec: ModelSpec, text: str) -> Spec:
    return spec.changed(lags=parse_lags(text))


def _with_lags_of(name: str, spec: ModelSpec, text: str) -> Spec:
    others = [pair for pair in spec.predictor_lags if pair[0] != name]
    return spec.changed(predictor_lags=(*others, *((name, lag) for lag in parse_lags(text))))


def _with_intervention(spec: ModelSpec, text: str) -> Spec:
    """The trend is turned on too, so that it stays if the change of slope is dropped."""
    if not text:
        return spec.changed(intervention=None, level_only=False)
    wants_trend = not spec.intervention and spec.time not in read_formula(spec.formula).count.columns
    return spec.changed(intervention=text, trend=spec.trend or wants_trend)


def _with_period(spec: ModelSpec, text: str) -> Spec:
    try:
        period = float(text.replace(",", ".")) if text else None
    except ValueError:
        period = 0
    if period is not None and not 2 <= period < float("inf"):
        raise InputError(f"A period is a number of steps from 2, such as 12 or 52.18; {quoted(text)} is not.")
    return spec.changed(period=period)
