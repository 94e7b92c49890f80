"""What a regression gains from a time column or from held-out rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from engine.analyses.regression.spec import RegressionSpec
from engine.arrays import Floats, Indices
from engine.data.dataset import Column, Kind
from engine.fitting.fit import Fit
from engine.formula.design import Designs
from engine.formula.sample import Sample
from engine.inference.holdout import holdout_scores, predictable
from engine.inference.hypotheses.result import Test, chi_squared_test
from engine.inference.scores import Scores
from engine.progress import Progress
from engine.structures.catalogue import Model
from engine.timeseries.autocorrelation import Correlogram, correlogram, residual_series
from engine.timeseries.forecast import Forecast, forecast
from engine.timeseries.terms import season_length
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
        self.period = season_length(spec, timeline.clock) if timeline.clock.even else None
        self._correlograms: dict[Fit, Correlogram | None] = {}
        self._forecasts: dict[tuple[Fit, int, int], Forecast] = {}

    @cached_property
    def observed(self) -> Floats:
        """From step 0 to the last count, with NaN in the gaps."""
        timeline, spec = self.timeline, self._spec
        y = timeline.dataset.column(self._outcome).values[timeline.positions]
        weights = timeline.dataset.column(spec.weights).values[timeline.positions] if spec.weights else None
        known = ~np.isnan(y if weights is None else y * weights)
        return mean_by_step(timeline.steps[known], y[known], None if weights is None else weights[known])

    @property
    def learned(self) -> Floats:
        """`observed` without the held-out times, which must not guide the choice of model."""
        return self.observed[: self.fitted_steps[-1] + 1]

    def correlogram(self, fit: Fit) -> Correlogram | None:
        if fit not in self._correlograms:
            residuals = residual_series(fit, self.timeline)
            self._correlograms[fit] = correlogram(residuals, self.period, set(self._spec.lags))
        return self._correlograms[fit]

    def ljung_box(self, fits: Sequence[Fit], progress: Progress) -> Iterator[Test[Model]]:
        for fit in fits:
            progress.check()
            if found := self.correlogram(fit):
                yield chi_squared_test("ljung-box", fit.model, found.statistic, found.df)

    def forecast(self, fit: Fit, spec: RegressionSpec, progress: Progress) -> Forecast:
        key = (fit, spec.forecast, spec.seed)
        if key not in self._forecasts:
            self._forecasts[key] = forecast(fit, self.timeline, spec, progress)
        return self._forecasts[key]

    @cached_property
    def gaps(self) -> Indices:
        """The first and last step of each run that has no count: no row, an empty cell, or filtered out."""
        present = np.flatnonzero(~np.isnan(self.observed))
        before = np.flatnonzero(np.diff(present) > 1)
        return np.column_stack([present[before] + 1, present[before + 1] - 1])

    def notes(self) -> Iterator[str]:
        timeline, clock, time = self.timeline, self.clock, self._spec.time
        if not clock.even:
            yield (
                f"The times in “{time}” are not evenly spaced. Checks of autocorrelation take each time to "
                "be one step after the last."
            )
        if clock.unit == "working day":
            yield (
                f"The only days of the week in “{time}” are {', '.join(clock.seasons)}, so "
                f"{clock.seasons[0]} is taken to be one step after {clock.seasons[-1]}."
            )
        if count := len(self.gaps):
            named = [
                " to ".join(dict.fromkeys(map(clock.label, gap))) for gap in self.gaps[:_MOST_GAPS_NAMED]
            ]
            missing = clock.count(int(np.sum(self.gaps[:, 1] - self.gaps[:, 0] + 1)))
            yield (
                f"The series has {counted(count, 'gap')}, with no count for {missing}: "
                f"{'; '.join(named)}{'; …' if count > len(named) else '.'} Nothing is lagged across a gap. "
                "If the count at such a time was zero, add a row that says so."
            )
        if timeline.repeats:
            yield (
                f"Times are repeated in “{time}”, by several rows or by weights. Plots and checks over time "
                "pool the observations of each time."
            )
        if timeline.no_past > max((term.lag for term in timeline.terms), default=0):
            yield (
                f"{timeline.no_past:,} rows are left out because a value that their lags need is before the "
                "start, in a gap or missing."
            )


class Holdout:
    def __init__(self, rows: Sample, fitted: Sample, designs: Designs, spec: RegressionSpec) -> None:
        self.rows, self._spec = rows, spec
        self.scored = predictable(rows, fitted, designs)
        self._scores: dict[Fit, Scores] = {}

    def scores(self, fit: Fit) -> Scores:
        if fit not in self._scores:
            self._scores[fit] = holdout_scores(fit, self.scored)
        return self._scores[fit]

    def notes(self) -> Iterator[str]:
        count = len(self.rows.y)
        if count > self._spec.holdout_last:
            yield f"The last {count:,} rows are held out, so that the rows of one time stay together."
        if unknown := count - len(self.scored.y):
            yield (
                f"Of the {count:,} held-out rows, {unknown:,} cannot be predicted or scored, for having a "
                "level, or a combination of levels, that no fitted row has."
            )


def mean_by_step(steps: Indices, values: Floats, weights: Floats | None) -> Floats:
    """NaN at a step that has no value."""
    sizes = np.bincount(steps, weights)
    totals = np.bincount(steps, values if weights is None else values * weights)
    return np.asarray(totals / np.where(sizes > 0, sizes, np.nan))


def derived_columns(arranged: Arranged) -> list[Column]:
    """For an export: which rows were fitted, and the lags, trend and seasons. Scripts read these."""
    sample, timeline = arranged.sample, arranged.timeline
    if not timeline and not arranged.held_out:
        return []
    is_fitted = np.zeros(sample.dataset.n_rows)
    is_fitted[sample.positions] = 1
    terms = timeline.terms if timeline else ()
    return [Column(FITTED_ROW, Kind.COUNT, is_fitted), *(sample.dataset.column(t.column.name) for t in terms)]
