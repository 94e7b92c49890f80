"""What a regression gains from a time column or from held-out rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from engine.analyses.regression.spec import RegressionSpec
from engine.arrays import Floats, Indices, Mask
from engine.data.dataset import Column, Kind
from engine.fitting.fit import Fit
from engine.formula.description import Factor
from engine.formula.sample import Frame, Sample
from engine.inference.covariance.timing import Timing
from engine.inference.holdout import holdout_scores, predictable
from engine.inference.hypotheses.result import Test, chi_squared_test
from engine.inference.scores import Scores
from engine.labels import label_of, named
from engine.progress import Progress
from engine.structures.catalogue import Model
from engine.timeseries.autocorrelation import Correlogram, correlogram, residual_series
from engine.timeseries.forecast import Forecast, forecasts
from engine.timeseries.intervention import Impact, impact
from engine.timeseries.naive import naive_errors
from engine.timeseries.readings import Readings
from engine.timeseries.terms import log_exposure, rate_offsets, season_length
from engine.timeseries.timeline import Arranged, Timeline
from engine.wording import counted

FITTED_ROW = "fitted_row"
_MOST_GAPS_NAMED = 3


class Series:
    """The outcome along a timeline, and a memory of what has been computed for each fit."""

    def __init__(self, timeline: Timeline, sample: Sample, spec: RegressionSpec) -> None:
        self.timeline, self.clock, self._spec = timeline, timeline.clock, spec
        self.fitted_steps, self._outcome = timeline.steps_of(sample), sample.formula.outcome
        self.fitted_series = timeline.series_of(sample)
        """The series of each fitted row, from 0; all 0 unless `timeline.series_column` marks several."""
        self.offsets = (Factor(spec.out_of, "log"),) if isinstance(spec.out_of, str) else rate_offsets(spec)
        """What makes a rate, or a proportion, of each count."""
        self.noun = "count" if not self.offsets else "proportion" if spec.out_of else "rate"
        self.period = season_length(spec, timeline.clock) if timeline.clock.even else None
        self._correlograms: dict[Fit, Correlogram | None] = {}
        self._has_past: dict[int, Mask] = {}
        self._forecasts: dict[tuple[Fit, int, int], tuple[Forecast, ...]] = {}
        self._impacts: dict[tuple[Fit, int], Impact] = {}

    @cached_property
    def timing(self) -> Timing:
        lags = {term.column.name: term.lag for term in self.timeline.terms if term.source == self._outcome}
        return Timing(self._spec.time or "", self.fitted_steps.astype(float), self.fitted_series, lags)

    @cached_property
    def observed(self) -> Readings:
        """The counts; where a time of a series has several, their mean."""
        return self._per(np.ones(len(self.timeline.steps)))

    @cached_property
    def rates(self) -> Readings:
        """The counts over their exposure, if there is one."""
        return self._per(self.exposure(self.timeline.positions))

    def exposure(self, positions: Indices) -> Floats:
        """Ones, unless the past is taken as a rate."""
        dataset = self.timeline.dataset
        return np.exp(log_exposure(self.offsets, positions, lambda name, at: dataset.column(name).values[at]))

    def _per(self, exposure: Floats) -> Readings:
        timeline, name = self.timeline, self._spec.weights
        y = timeline.dataset.column(self._outcome).values[timeline.positions]
        weights = timeline.dataset.column(name).values[timeline.positions] if name else 1.0
        return Readings.ratio(y * weights, exposure * weights, timeline.steps, timeline.series)

    def learned(self, readings: Readings) -> Readings:
        """Without the held-out times, which must not guide the choice of model."""
        last = np.full(len(self.timeline.names), -1)
        np.maximum.at(last, self.fitted_series, self.fitted_steps)
        return readings.where(readings.steps <= last[readings.series])

    def has_past(self, lag: int) -> Mask:
        """Which fitted rows would have a value for this lag."""
        if lag not in self._has_past:
            past = partial(self.timeline.past, series=self.fitted_series)
            earlier = self.fitted_steps - lag
            self._has_past[lag] = ~np.isnan(
                past(self._outcome, earlier) + log_exposure(self.offsets, earlier, past)
            )
        return self._has_past[lag]

    def is_distorted(self, fit: Fit) -> bool:
        """Under a fixed effect a series' residuals sum to 0, which in short series looks like a pattern."""
        return bool(fit.fixed and self.timeline.series_column and fit.fixed.n_finite > fit.fixed.rows_each)

    def correlogram(self, fit: Fit) -> Correlogram | None:
        if self.is_distorted(fit):
            return None
        if fit not in self._correlograms:
            residuals = residual_series(fit, self.timeline)
            self._correlograms[fit] = correlogram(residuals, self.period, set(self._spec.lags))
        return self._correlograms[fit]

    def ljung_box(self, fits: Sequence[Fit], progress: Progress) -> Iterator[Test[Model]]:
        for fit in fits:
            progress.check()
            if found := self.correlogram(fit):
                yield chi_squared_test("ljung-box", fit.model, found.statistic, found.df)

    def forecasts(self, fit: Fit, spec: RegressionSpec, progress: Progress) -> tuple[Forecast, ...]:
        key = (fit, spec.forecast, spec.seed)
        if key not in self._forecasts:
            self._forecasts[key] = forecasts(fit, self.timeline, spec, progress)
        return self._forecasts[key]

    def impact(self, fit: Fit, seed: int, progress: Progress) -> Impact | None:
        """None without an intervention, or if it is all held out."""
        if (start := self.timeline.intervention) is None or start > self.fitted_steps.max():
            return None
        if (fit, seed) not in self._impacts:
            self._impacts[fit, seed] = impact(fit, self.timeline, seed, progress)
        return self._impacts[fit, seed]

    def time_name(self, step: int) -> str:
        """For a sentence: “Jan 2019”, but “week 49”."""
        is_date = self.clock.dated or self.clock.per_year
        return ("" if is_date else f"{label_of(self._spec.time or '')} ") + self.clock.label(step)

    @cached_property
    def gaps(self) -> Indices:
        """The first step, last step and series of each run with no row, an empty count, or filtered out."""
        steps, before = self.observed.steps, np.flatnonzero(self.observed.apart() > 1)
        return np.column_stack([steps[before] + 1, steps[before + 1] - 1, self.observed.series[before]])

    def _gap_name(self, first: int, last: int, series: int) -> str:
        span = " to ".join(dict.fromkeys(map(self.clock.label, (first, last))))
        return f"{span} in “{self.timeline.names[series]}”" if self.timeline.series_column else span

    def notes(self) -> Iterator[str]:
        timeline, clock, time = self.timeline, self.clock, named(self._spec.time or "")
        if timeline.series_column and not self._spec.series:
            yield (
                f"Times are repeated in {time}, but never for one value of {named(timeline.series_column)}, "
                "so each value is taken to be a series of its own."
            )
        if not clock.even:
            yield (
                f"The times in {time} are not evenly spaced. Checks of autocorrelation take each time to "
                "be one step after the last."
            )
        if clock.unit == "working day":
            yield (
                f"The only days of the week in {time} are {', '.join(clock.seasons)}, so "
                f"{clock.seasons[0]} is taken to be one step after {clock.seasons[-1]}."
            )
        if count := len(self.gaps):
            listed = [self._gap_name(*gap) for gap in self.gaps[:_MOST_GAPS_NAMED]]
            missing = clock.count(int(np.sum(self.gaps[:, 1] - self.gaps[:, 0] + 1)))
            yield (
                f"The series {'have' if timeline.series_column else 'has'} {counted(count, 'gap')}, "
                f"with no count for {missing}: "
                f"{'; '.join(listed)}{'; …' if count > len(listed) else '.'} Nothing is lagged across a gap. "
                "If the count at such a time was zero, add a row that says so."
            )
        if timeline.repeats:
            yield (
                f"Times are repeated in {time}, by several rows or by weights. Plots and checks over time "
                "pool the observations of each time."
            )
        if timeline.no_past > len(timeline.names) * max((term.lag for term in timeline.terms), default=0):
            yield (
                f"{timeline.no_past:,} rows are left out because a value that their lags need is before the "
                "start, in a gap or missing."
            )


class Holdout:
    def __init__(self, rows: Sample, arranged: Arranged, spec: RegressionSpec) -> None:
        fitted, designs, timeline = arranged.sample, arranged.designs, arranged.timeline
        self.rows, self._spec = rows, spec
        self.scored = predictable(rows, fitted, designs)
        self._scores: dict[Fit, Scores] = {}
        ours = [timeline.column_of(role) for role in ("step", "ramp")] if timeline else []
        self.unlearned = [
            name
            for name in filter(None, (*fitted.formula.predictors, *ours))
            if not np.ptp(values := fitted.frame.columns[name])
            and (rows.frame.columns[name] != values[0]).any()
        ]
        """The predictors that change only in these rows."""
        self.naive_errors = naive_errors(timeline, fitted, self.scored)

    def as_learned(self, frame: Frame, fit: Fit) -> Frame:
        """With any column that never changed in the fitted rows at its value there, as the scores have it."""
        fitted = fit.sample.frame.columns
        held = {f.column: fitted[f.column][0] for f in fit.factors if not np.ptp(fitted[f.column])}
        return Frame(
            frame.n_rows, {**frame.columns, **{n: np.full(frame.n_rows, v) for n, v in held.items()}}
        )

    def scores(self, fit: Fit) -> Scores:
        if fit not in self._scores:
            self._scores[fit] = holdout_scores(fit, self.scored, self.naive_errors)
        return self._scores[fit]

    def notes(self) -> Iterator[str]:
        count = len(self.rows.y)
        if count > self._spec.holdout_last and not self._spec.series:
            yield f"The last {count:,} rows are held out, so that the rows of one time stay together."
        if unknown := count - len(self.scored.y):
            yield (
                f"Of the {count:,} held-out rows, {unknown:,} cannot be predicted or scored, for having a "
                "level, or a combination of levels, that no fitted row has."
            )


def derived_columns(arranged: Arranged) -> list[Column]:
    """For an export: which rows were fitted, and the lags, trend and seasons. Scripts read these."""
    sample, timeline = arranged.sample, arranged.timeline
    if not timeline and not arranged.held_out:
        return []
    is_fitted = np.zeros(sample.dataset.n_rows)
    is_fitted[sample.positions] = 1
    terms = timeline.terms if timeline else ()
    return [Column(FITTED_ROW, Kind.COUNT, is_fitted), *(sample.dataset.column(t.column.name) for t in terms)]
