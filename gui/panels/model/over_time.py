"""The options for counts over time. All but the hold-out wait until there is a time column."""

from functools import partial

from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Kind
from engine.errors import InputError
from engine.options import Spec
from engine.spec import ModelSpec
from engine.timeseries.lag_list import parse_lags, spell_lags
from engine.timeseries.timeline import MAX_BANDWIDTH, MAX_FORECAST, MAX_WAVES
from engine.wording import quoted
from gui.panels.model.options import Control, Input, OptionGroup, discard_row
from gui.panels.model.roles import formula_spec
from gui.session.formulas import read_formula
from gui.widgets.basics import shortened
from gui.workspace import Workspace

MOST_PREDICTORS = 12
LONGEST_CAPTION = 16
_ROWS_ABOVE = 3
"""Above the lags of the predictors."""


def _could_be_time(column: Column) -> bool:
    return column.kind is not Kind.CATEGORY or any(map(str.isdigit, "".join(column.levels[:1])))


class OverTime(OptionGroup):
    def __init__(self, workspace: Workspace) -> None:
        help = "For rows that form a series: lags, trend, seasons and predictions of later rows."
        ahead = _AHEAD if isinstance(workspace.spec, RegressionSpec) else ()
        super().__init__(workspace, "Counts over time", (*_TERMS, *ahead, *_FORMER), help)
        self.predictor_lags: dict[str, Input] = {}

    def refresh(self) -> None:
        super().refresh()
        spec = formula_spec(self._workspace.spec)
        offered = [
            name for name in read_formula(spec.formula).count.columns if name not in (spec.time, spec.series)
        ]
        names = dict.fromkeys([*offered[:MOST_PREDICTORS], *(name for name, _ in spec.predictor_lags)])
        for name in self.predictor_lags.keys() - names:
            discard_row(self.form, self.predictor_lags.pop(name))
        for name in names:
            control = _lags_of(name)
            if name not in self.predictor_lags:
                self.predictor_lags[name] = self._add(control, _ROWS_ABOVE + len(self.predictor_lags))
            box = self.predictor_lags[name]
            self._show(control, box, tuple(lag for own, lag in spec.predictor_lags if own == name))
            self.form.setRowVisible(box, bool(spec.time))
        if spec.time:
            self.fold.summary.setText(f"By {shortened(spec.time, LONGEST_CAPTION)}")


def _lags_of(name: str) -> Control:
    title = f"Lags of {shortened(name, LONGEST_CAPTION)}"
    help = f"Lets earlier values of {name} predict each count."
    setting = partial(_with_lags_of, name)
    return Control("predictor_lags", title, help, at_zero="None", spelled=spell_lags, setting=setting)


def _with_time(spec: ModelSpec, name: str | None) -> Spec:
    """Without a time column, all that needs one goes back to its default."""
    if name:
        return spec.changed(time=name)
    options = spec.options()
    cleared = [name for name, option in options.items() if option.needs == "time"]
    if getattr(spec, "se", "") == "newey-west":
        cleared.append("se")
    return spec.changed(time=None, **{name: options[name].default for name in cleared})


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


_TERMS = (
    Control("time", suits=_could_be_time, setting=_with_time),
    Control("series", suits=lambda column: column.kind is not Kind.DATE),
    Control("lags", at_zero="None, or such as 1, 2, 12", spelled=spell_lags, setting=_with_lags),
    Control("trend", applies=lambda spec: not spec.changes_slope),
    Control("season"),
    Control("waves", at_zero="None", most=MAX_WAVES),
    Control("period", at_zero="From the dates", spelled="{:g}".format, setting=_with_period),
    Control("intervention", at_zero="None, or its first time", spelled=str, setting=_with_intervention),
    Control("level_only", applies=lambda spec: spec.intervention),
)
_AHEAD = (
    Control("holdout_last", "Hold out last rows", at_zero="None"),
    Control("forecast", at_zero="None", most=MAX_FORECAST),
    Control(
        "bandwidth",
        at_zero="From the length",
        most=MAX_BANDWIDTH,
        applies=lambda spec: spec.se == "newey-west",
    ),
)
_FORMER = (
    Control(
        "lags_of",
        applies=lambda spec: spec.lags_of == "count" and spec.lags and (spec.exposure or spec.offset),
    ),
    Control("pool_times", applies=lambda spec: spec.pool_times),
)
"""Older projects set these. They are in sight only while they change the results."""
