"""From a dataset and a spec to the rows that are fitted: in time order, with lags, trend and seasons."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from engine.arrays import Floats, Indices
from engine.data.dataset import Dataset, Kind
from engine.data.editing.grouping import GroupRows, NeedsAddingUp
from engine.errors import InputError
from engine.formula.design import Designs, build_designs
from engine.formula.parser import parse_spec
from engine.formula.sample import LARGEST_COUNT, LARGEST_VALUE, Frame, Sample, cell_error, select_sample
from engine.formula.top_coding import as_recorded
from engine.progress import Progress
from engine.spec import FitSpec, ModelSpec
from engine.timeseries.clock import Clock, read_clock, sortable_times
from engine.timeseries.lag_list import MAX_LAGS
from engine.timeseries.stacked import evident_series, series_question
from engine.timeseries.terms import TimeTerm, time_terms
from engine.wording import counted

MAX_WAVES = 50
MAX_FORECAST = 1_000
MAX_FORECASTS = 5_000  # steps, over all the series
MAX_BANDWIDTH = 1_000
_FEWEST_TIMES_FOR_SLOPE = 3


@dataclass(frozen=True, eq=False)
class Timeline:
    """Every row that has a time and passes the filter, whether or not it can be fitted."""

    dataset: Dataset
    time_column: str
    clock: Clock
    positions: Indices
    """Those rows, in time order."""
    steps: Indices
    """The step of each."""
    series: Indices
    """The series of each, numbered from 0."""
    series_column: str | None
    """What marks the series, whether it was named or evident. None for a single series."""
    repeats: bool
    """Whether some time of a series has several rows, or a row with a weight above 1."""
    terms: tuple[TimeTerm, ...] = ()
    no_past: int = 0
    """Complete rows left out because a value that they lag is not there."""

    @property
    def length(self) -> int:
        return int(self.steps[-1]) + 1

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Of each series."""
        if not self.series_column:
            return ("",)
        column = self.dataset.column(self.series_column)
        return tuple(map(column.format, np.unique(column.values[self.positions])))

    @property
    def intervention(self) -> int | None:
        """Its first step."""
        return next((term.start for term in self.terms if term.role == "step"), None)

    def column_of(self, role: str) -> str:
        """The name of the first term with this role; empty if there is none."""
        return next((term.column.name for term in self.terms if term.role == role), "")

    def steps_of(self, sample: Sample) -> Indices:
        return self.steps[self._place_by_position[sample.positions]]

    def series_of(self, sample: Sample) -> Indices:
        return self.series[self._place_by_position[sample.positions]]

    def position_at(self, steps: Indices, series: Indices | int = 0) -> Indices:
        """In the dataset; −1 at a step that has no row."""
        keys, positions = self._lookup
        wanted = series * self.length + steps
        places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
        is_there = (keys[places] == wanted) & (steps >= 0) & (steps < self.length)
        return np.where(is_there, positions[places], -1)

    def past(self, name: str, steps: Indices, series: Indices | int = 0) -> Floats:
        """NaN at a step that has no row."""
        positions = self.position_at(steps, series)
        return np.where(positions < 0, np.nan, self.dataset.column(name).values[positions])

    @cached_property
    def _lookup(self) -> tuple[Indices, Indices]:
        keys = self.series * self.length + self.steps
        order = np.argsort(keys, kind="stable")
        return keys[order], self.positions[order]

    @cached_property
    def _place_by_position(self) -> Indices:
        places = np.full(self.dataset.n_rows, -1)
        places[self.positions] = np.arange(len(self.positions))
        return places


@dataclass(frozen=True, eq=False)
class Arranged:
    sample: Sample
    """The rows to fit. Its dataset has the derived columns, and `build_designs` adds their terms."""
    designs: Designs
    held_out: Sample | None
    timeline: Timeline | None


def arrange(
    dataset: Dataset, spec: FitSpec, progress: Progress | None = None, own: ModelSpec | None = None
) -> Arranged:
    """Levels and designs are learned from the rows to fit alone.

    `own` is the analysis's spec, if `spec` was only made from it. The answer to a question changes that one.
    """
    formula = parse_spec(spec)
    dataset = as_recorded(dataset, formula, spec)
    _check_options(spec, formula.outcome)
    sample, held_out, timeline = select_sample(dataset, formula, spec), None, None
    if spec.time:
        progress = progress or Progress()
        progress.check()
        timeline = _timeline(dataset, spec, own or spec, spec.time, formula.outcome, progress)
        sample, timeline = _with_terms(sample, timeline, spec, progress)
    if spec.holdout_last:
        sample, held_out = _split(sample, spec, timeline)
    if timeline:
        _check_intervention(timeline, sample, held_out, spec)
    if not sample.y.any():
        raise InputError(f"“{formula.outcome}” is zero in every row that is left to fit.", formula.outcome)
    return Arranged(sample, build_designs(sample, formula, spec), held_out, timeline)


def _asked(spec: FitSpec) -> dict[str, bool]:
    """The options that need a time column."""
    return {
        "Lags": bool(spec.lags or spec.predictor_lags),
        "Forecasts": bool(spec.forecast),
        "Seasonal terms": bool(spec.season or spec.waves),
        "Newey–West errors": spec.se == "newey-west",
        "Trends": spec.trend,
        "Interventions": bool(spec.intervention),
    }


def _check_options(spec: FitSpec, outcome: str) -> None:
    if not spec.time and (needing := [name for name, is_on in _asked(spec).items() if is_on]):
        raise InputError(f"{needing[0]} need a time column, which puts the rows in order.")
    if spec.series and not spec.time:
        raise InputError(f"A series for each “{spec.series}” needs a time column, to put its rows in order.")
    if spec.series in (outcome, spec.time) and spec.series:
        raise InputError(f"“{spec.series}” is the outcome or the time, so it cannot mark the series too.")
    if spec.level_only and not spec.intervention:
        raise InputError("A change of the level only needs the time of an intervention.")
    if spec.time == outcome:
        raise InputError(f"“{spec.time}” is the outcome, so it cannot be the time too.")
    if spec.se == "newey-west" and spec.cluster:
        raise InputError("Standard errors can be Newey–West or clustered, but not both.")
    lags = [*spec.lags, *(lag for _, lag in spec.predictor_lags)]
    if lags and min(lags) < 1:
        raise InputError(f"A lag counts steps back in time, so it is 1 or more, not {min(lags)}.")
    if spec.period is not None and not 2 <= spec.period < np.inf:
        raise InputError(f"A seasonal period is at least 2 steps, not {spec.period:g}.")
    limits = {
        "The number of lags": (len(lags), MAX_LAGS),
        "The number of seasonal waves": (spec.waves, MAX_WAVES),
        "The number of steps to forecast": (spec.forecast, MAX_FORECAST),
        "The Newey–West bandwidth": (spec.bandwidth or 0, MAX_BANDWIDTH),
    }
    for name, (value, limit) in limits.items():
        if not 0 <= value <= limit:
            raise InputError(f"{name} must be from 0 to {limit:,}, not {value:,}.")
    if spec.holdout_last < 0:
        raise InputError(f"The number of rows to hold out must be 0 or more, not {spec.holdout_last:,}.")


def _timeline(
    dataset: Dataset, spec: FitSpec, own: ModelSpec, time: str, outcome: str, progress: Progress
) -> Timeline:
    column = dataset.column(time)
    times = sortable_times(column)
    present = ~np.isnan(times) & dataset.passing
    if spec.series:
        present &= ~np.isnan(dataset.column(spec.series).values)
    weights = dataset.column(spec.weights).values if spec.weights else np.ones(dataset.n_rows)
    positions = np.flatnonzero(present & (weights != 0))
    positions = positions[np.argsort(times[positions], kind="stable")]
    progress.check()
    if (huge := np.abs(times[positions]) > LARGEST_VALUE).any():
        raise cell_error(dataset, column, positions[huge], "A value this large cannot be analysed.")
    is_new = np.diff(times[positions], prepend=-np.inf) > 0
    if is_new.sum() < 2:
        raise InputError(f"“{time}” has one value in the rows used, so it cannot order them in time.", time)
    clock = read_clock(times[positions[is_new]], column.kind is Kind.DATE)
    progress.check()
    steps = clock.steps[np.cumsum(is_new) - 1]
    marker, total = spec.series, spec.out_of if isinstance(spec.out_of, str) else None
    if not (marker or spec.pool_times or is_new.all()):
        taken = (outcome, time, spec.weights, spec.exposure, spec.offset, total)
        marker = evident_series(dataset, positions, steps, taken, progress)
    series = np.zeros(len(steps), np.intp)
    if marker:
        series = np.unique(dataset.column(marker).values[positions], return_inverse=True)[1]
        is_new[np.unique(series * (steps[-1] + 1) + steps, return_index=True)[1]] = True
    repeated = positions[~is_new]
    heavy = positions[(weights[positions] > 1) & (spec.weight_kind != "sampling")]
    asked = [name.lower() for name, is_on in _asked(spec).items() if is_on]
    if asked[:1] in (["lags"], ["forecasts"]):
        if marker and not spec.series:
            raise series_question(own, marker, asked[0])
        if len(repeated):
            where = f" and the same “{marker}”" if marker else ""
            edit = GroupRows(
                by=(*filter(None, [marker]), time), sums=(outcome, *filter(None, [spec.exposure, total]))
            )
            several = "If the file holds several series, name the column that marks them with --series. "
            reason = (
                f"Another row has the same time{where}, and {asked[0]} need one row for each time. "
                f"{'' if marker else several}Rows that belong to one count can be added up."
            )
            raise NeedsAddingUp(cell_error(dataset, column, repeated, reason), edit)
        if len(heavy) and spec.weights:
            reason = f"A weight repeats its row, and {asked[0]} need one row for each time."
            raise cell_error(dataset, dataset.column(spec.weights), heavy, reason)
    if spec.forecast * (series.max() + 1) > MAX_FORECASTS:
        raise InputError(
            f"Forecasts of {spec.forecast:,} steps for {series.max() + 1:,} series pass the limit of "
            f"{MAX_FORECASTS:,} in all. Forecast fewer steps, or filter the data to fewer series."
        )
    if not clock.even and asked and asked[0] not in ("trends", "interventions"):
        name = next(name for name, is_on in _asked(spec).items() if is_on)
        raise InputError(
            f"The times in “{time}” are not evenly spaced. {name} need a fixed step, such as a day or a "
            "month. To treat the rows as evenly spaced, use a column that numbers them 1, 2, 3, … in order.",
            time,
        )
    return Timeline(dataset, time, clock, positions, steps, series, marker, bool(len(repeated) or len(heavy)))


def _with_terms(
    sample: Sample, timeline: Timeline, spec: FitSpec, progress: Progress
) -> tuple[Sample, Timeline]:
    dataset = sample.dataset
    terms = time_terms(sample, spec, timeline.clock)
    if (longest := max((term.lag for term in terms), default=0)) >= timeline.length:
        raise InputError(
            f"A lag of {longest:,} is too long for a series of {timeline.clock.count(timeline.length)}."
        )
    _check_past(timeline, sample.formula.outcome)
    columns, known = [], np.ones(dataset.n_rows, bool)
    past = partial(timeline.past, series=timeline.series)
    for term in terms:
        progress.check()
        values = np.full(dataset.n_rows, np.nan)
        values[timeline.positions] = term.values(timeline.clock, timeline.steps, past)
        columns.append(replace(term.column, values=values))
        known &= ~np.isnan(values)
    progress.check()
    row_at = np.full(dataset.n_rows, -1)
    row_at[sample.positions] = np.arange(len(sample.y))
    kept = timeline.positions[(known & (row_at >= 0))[timeline.positions]]
    if not len(kept):
        raise InputError(
            f"No row has all the earlier values that the lags need, taking one step of “{spec.time}” to be "
            f"{timeline.clock.count(1)}. Use fewer or shorter lags.",
            spec.time,
        )
    progress.check()
    ordered = sample.take(row_at[kept])
    progress.check()
    factors = tuple(factor for term in terms for factor in term.factors(sample.formula))
    ordered = replace(
        ordered,
        dataset=replace(dataset, columns=(*dataset.columns, *columns)),
        frame=Frame(len(kept), {**ordered.frame.columns, **{own.name: own.values[kept] for own in columns}}),
        derived=factors,
        paired=frozenset(term.column.name for term in terms if term.role not in ("lag", "trend", "season")),
    )
    progress.check()
    for term in (term for term in terms if term.role == "lag"):
        for factor in term.factors(sample.formula):
            if (undefined := ~(np.abs(ordered.frame.evaluate(factor)) <= LARGEST_VALUE)).any():
                earlier = timeline.position_at(
                    timeline.steps_of(ordered) - term.lag, timeline.series_of(ordered)
                )
                reason = f"{factor.name} does not exist for that value."
                raise cell_error(dataset, dataset.column(term.source), earlier[undefined], reason)
    return ordered, replace(timeline, terms=terms, no_past=len(sample.y) - len(kept))


def _check_past(timeline: Timeline, outcome: str) -> None:
    """A row that lacks a predictor is not fitted, but its count is still the past of later rows."""
    column = timeline.dataset.column(outcome)
    y = np.nan_to_num(column.values[timeline.positions])
    if (wrong := (y < 0) | (y != np.floor(y)) | (y > LARGEST_COUNT)).any():
        reason = "A count is a whole number, 0 or more. If this is a code for “missing”, declare it as one."
        raise cell_error(timeline.dataset, column, timeline.positions[wrong], reason)


def _check_intervention(timeline: Timeline, sample: Sample, held_out: Sample | None, spec: FitSpec) -> None:
    """It may be held out whole, which shows what the earlier counts alone would predict."""
    if (start := timeline.intervention) is None:
        return
    clock, steps = timeline.clock, np.unique(timeline.steps_of(sample))
    before, after = int(np.sum(steps < start)), int(np.sum(steps >= start))
    is_held_out = bool(held_out and timeline.steps_of(held_out).max() >= start)
    needed = _FEWEST_TIMES_FOR_SLOPE if spec.changes_slope else 1
    if (after or not is_held_out) and min(before, after) < needed:
        remedies = ["Check its time"]
        if is_held_out and after < needed:
            remedies = ["Hold out fewer rows"]
        if min(before, after):
            remedies.append("let it change the level only (--level-only)")
        raise InputError(
            f"The intervention at {clock.label(start)} has {counted(before, 'fitted time')} before it and "
            f"{after:,} from it on, and needs {needed} on each side. {', or '.join(remedies)}.",
            spec.time,
        )


def _split(sample: Sample, spec: FitSpec, timeline: Timeline | None) -> tuple[Sample, Sample]:
    """With named series, the last rows of each are held out."""
    rows, count = len(sample.y), spec.holdout_last
    steps = timeline.steps_of(sample) if timeline else np.arange(rows)
    series = timeline.series_of(sample) if timeline and spec.series else np.zeros(rows, np.intp)
    sizes = np.bincount(series)
    firsts = np.cumsum(sizes) - np.minimum(sizes, min(count, rows))
    # Rows of one time stay together, or the file's order would matter.
    held = steps >= steps[np.argsort(series, kind="stable")][firsts[series]]
    if rows - held.sum() < 2:
        which = "rows of each series" if spec.series else f"of {rows:,} usable rows"
        raise InputError(f"Holding out the last {count:,} {which} leaves too few to fit.")
    return sample.take(np.flatnonzero(~held)), sample.take(np.flatnonzero(held))
