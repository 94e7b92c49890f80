"""The options for counts over time. All but the hold-out wait until there is a time column."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QLineEdit

from engine.data.dataset import Kind
from engine.errors import InputError
from engine.spec import FormulaSpec, Spec
from engine.timeseries.lag_list import parse_lags, spell_lags
from engine.timeseries.timeline import MAX_BANDWIDTH, MAX_FORECAST, MAX_WAVES
from engine.wording import quoted
from gui.panels.model.options import Choice, ColumnChoice, Number, Option, OptionGroup
from gui.panels.model.roles import changed, formula_spec
from gui.session.formulas import read_formula
from gui.widgets.basics import described, label, shortened, tip
from gui.widgets.inputs import UndoPasser
from gui.workspace import Workspace

MOST_PREDICTORS = 12
LONGEST_CAPTION = 16

TIME = ColumnChoice(
    "time",
    "Time",
    "Dates or numbers that put the rows in order, such as 2024-01-31, 202401, 2024Q1 or 1, 2, 3.",
    lambda column: column.kind is not Kind.CATEGORY or any(map(str.isdigit, "".join(column.levels[:1]))),
)
HOLDOUT = Number(
    "holdout_last",
    "Hold out last rows",
    "Fit without this many of the last rows, and see how well they are predicted.",
    at_zero="None",
)
_CHOSEN = (
    Choice(
        "trend", "Trend", "A steady rise or fall over time.", {"None": False, "Steady rise or fall": True}
    ),
    Choice(
        "season",
        "Seasons",
        "A level of its own for each month, quarter, day of the week or hour.",
        {"None": False, "A level for each": True},
    ),
    Number(
        "waves",
        "Seasonal waves",
        "A smooth curve through the year or the period. One wave has one peak; more allow a finer shape.",
        at_zero="None",
        most=MAX_WAVES,
    ),
)
_FORECAST = Number(
    "forecast",
    "Forecast steps",
    "How far past the last count to forecast.",
    at_zero="None",
    most=MAX_FORECAST,
)
_BANDWIDTH = Number(
    "bandwidth",
    "Newey–West lags",
    "How many steps apart the standard errors let rows be correlated.",
    at_zero="From the length",
    most=MAX_BANDWIDTH,
)
_LAGS = Option("lags", "Lags", "Lets the counts this many steps earlier predict each count: 1, or 1-3, 12.")
_PERIOD = Option("period", "Period", "The steps in one seasonal cycle, such as 12 for months.")
_NEED_TIME = ("lags", "predictor_lags", "trend", "season", "waves", "period", "forecast", "bandwidth")


class TypedBox(QLineEdit):
    """A value that is applied on Enter, on leaving the box, or before a command acts."""

    def __init__(self, option: Option, placeholder: str, apply: Callable[[str], None]) -> None:
        super().__init__()
        self._apply = apply
        self.setPlaceholderText(placeholder)
        described(self, option.title, option.help)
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
    def __init__(
        self, workspace: Workspace, last: Sequence[Option] = (HOLDOUT, _FORECAST, _BANDWIDTH)
    ) -> None:
        help = "For rows that form a series: lags, trend, seasons and predictions of later rows."
        super().__init__(workspace, "Counts over time", (TIME, *_CHOSEN, *last), help)
        self.lags = self._add_box(1, _LAGS, "None, or such as 1, 2, 12", _with_lags)
        self.period = self._add_box(2 + len(_CHOSEN), _PERIOD, "From the dates", _with_period)
        self.predictor_lags: dict[str, TypedBox] = {}

    def refresh(self) -> None:
        super().refresh()
        spec = formula_spec(self._workspace.spec)
        lagged = [name for name, _ in spec.predictor_lags]
        offered = [name for name in read_formula(spec.formula).count.columns if name != spec.time]
        self._list_predictors(list(dict.fromkeys([*offered[:MOST_PREDICTORS], *lagged])))
        self.lags.show_value(spell_lags(spec.lags))
        self.period.show_value(f"{spec.period:g}" if spec.period else "")
        for name, box in self.predictor_lags.items():
            box.show_value(spell_lags(tuple(lag for own, lag in spec.predictor_lags if own == name)))
        always = (self.inputs[TIME.field], self.inputs.get(HOLDOUT.field))
        for widget in (*self.inputs.values(), self.lags, self.period, *self.predictor_lags.values()):
            self.form.setRowVisible(widget, bool(spec.time) or widget in always)
        if bandwidth := self.inputs.get(_BANDWIDTH.field):
            self.form.setRowVisible(bandwidth, getattr(spec, "se", "") == "newey-west")
        if spec.time:
            self.fold.summary.setText(f"By {shortened(spec.time, LONGEST_CAPTION)}")

    def _set(self, option: Option, value: object) -> None:
        if option is not TIME or value:
            super()._set(option, value)
            return
        spec = self._workspace.spec
        cleared = {
            name: getattr(type(spec), name) for name in (TIME.field, *_NEED_TIME) if hasattr(spec, name)
        }
        errors = {"se": "model"} if getattr(spec, "se", "") == "newey-west" else {}
        self._workspace.set_spec(changed(spec, **cleared, **errors), "Remove the time column")

    def _list_predictors(self, names: list[str]) -> None:
        for name in set(self.predictor_lags) - set(names):
            # The box may be the one whose signal led here, so it must outlive this call.
            taken = self.form.takeRow(self.predictor_lags.pop(name))
            for widget in filter(None, (taken.labelItem.widget(), taken.fieldItem.widget())):
                widget.hide()
                widget.deleteLater()
        for name in (name for name in names if name not in self.predictor_lags):
            option = Option(
                "",
                f"Lags of {shortened(name, LONGEST_CAPTION)}",
                f"Lets earlier values of {name} predict each count.",
            )
            place = 2 + len(self.predictor_lags)
            self.predictor_lags[name] = self._add_box(place, option, "None", partial(_with_lags_of, name))

    def _add_box(
        self, place: int, option: Option, placeholder: str, read: Callable[[FormulaSpec, str], Spec]
    ) -> TypedBox:
        def apply(text: str) -> None:
            if not isinstance(spec := self._workspace.spec, FormulaSpec):
                return
            try:
                self._workspace.set_spec(read(spec, text), f"Change {option.title}")
            except InputError as error:
                self._workspace.refuse(error)
            self.refresh()

        box, caption = TypedBox(option, placeholder, apply), label(option.title)
        caption.setToolTip(tip(option.help))
        self._workspace.finishing.connect(box.finish)
        self.form.insertRow(place, caption, box)
        return box


def _with_lags(spec: FormulaSpec, text: str) -> Spec:
    return changed(spec, lags=parse_lags(text))


def _with_lags_of(name: str, spec: FormulaSpec, text: str) -> Spec:
    others = [pair for pair in spec.predictor_lags if pair[0] != name]
    return changed(spec, predictor_lags=(*others, *((name, lag) for lag in parse_lags(text))))


def _with_period(spec: FormulaSpec, text: str) -> Spec:
    try:
        period = float(text.replace(",", ".")) if text else None
    except ValueError:
        period = 0
    if period is not None and not 2 <= period < float("inf"):
        raise InputError(f"A period is a number of steps from 2, such as 12 or 52.18; {quoted(text)} is not.")
    return changed(spec, period=period)
