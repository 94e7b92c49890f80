"""An interrupted series: the change of level and of slope, and the counts with and without them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from engine.arrays import Floats, Indices
from engine.families.terms import COUNT
from engine.fitting.covariance import Z_95, critical_value
from engine.fitting.estimate import Estimate
from engine.fitting.fit import Fit
from engine.formula.sample import Frame
from engine.inference.effects.delta import (
    Quantities,
    differentiate,
    estimable_rows,
    judge,
    judge_means,
    multiplies_mean,
)
from engine.inference.effects.prediction import row_gradients
from engine.progress import Progress
from engine.structures.distribution import Predictors
from engine.structures.predictive import Predictive
from engine.timeseries.feedback import Feedback, paths_for
from engine.timeseries.long_run import persistence
from engine.timeseries.timeline import Timeline

_ROWS_AT_ONCE = 20_000
_NUDGE = 1e-3
_TAILS = (0.025, 0.975)
_MOST_DRAWS, _FEWEST_DRAWS, _VALUES_DRAWN = 4_000, 400, 20_000_000
_ANGLES = np.linspace(0, 2 * math.pi, 3_600)


@dataclass(frozen=True, eq=False)
class Counterfactual:
    """The fitted counts from the intervention on, and those that the model gives without it."""

    steps: Indices
    fitted: Floats
    without: Quantities
    """At each of `steps`, over all its rows."""
    totals: Quantities
    """With the intervention, and without it."""
    ratio: Estimate | None
    """The log of the first total over the second."""
    paths: int
    """How many were simulated; 0 without lags of the outcome."""
    drawn: Floats | None = None
    """For counts out of a total: the two `totals`, in a line for each draw of the parameters.

    An extrapolated proportion flattens near 0 or 1, where the delta method would take it for certain.
    """

    @property
    def total_limits(self) -> tuple[Floats, Floats]:
        if self.drawn is None:
            return self.totals.interval_above(0)
        low, high = np.quantile(self.drawn, _TAILS, axis=0)
        return low, high

    @property
    def change(self) -> float:
        return float(self.totals.values[0] - self.totals.values[1])

    @property
    def change_interval(self) -> tuple[float, float] | None:
        """The extremes of the difference over the 95% ellipse of the two log totals.

        An extrapolated total is skewed, so this covers better than the delta method does. It also holds 0
        exactly when the interval of the ratio holds 1.
        """
        if self.drawn is not None:
            least, most = np.quantile(self.drawn[:, 0] - self.drawn[:, 1], _TAILS)
            return float(least), float(most)
        own, other = self.totals.margins / self.totals.values
        if not (self.ratio and self.ratio.interval and own > 0 and other > 0):
            return None
        low, high = self.ratio.interval
        margin = (high - low) / 2
        turn = math.acos(np.clip((own**2 + margin**2 - other**2) / (2 * own * margin), -1, 1))
        fitted = self.totals.values[0] * np.exp(own * np.cos(_ANGLES - turn))
        changes = -fitted * np.expm1(-(low + high) / 2 - margin * np.cos(_ANGLES))
        return float(changes.min()), float(changes.max())


@dataclass(frozen=True, eq=False)
class Impact:
    """Each estimate is the log of a ratio of overall means; None where the data do not determine it."""

    level: Estimate | None
    slope: Estimate | None
    """For each unit of the trend."""
    long_run_level: Estimate | None
    long_run_slope: Estimate | None
    counterfactual: Counterfactual | None


def impact(fit: Fit, timeline: Timeline, seed: int, progress: Progress) -> Impact:
    steps, series = timeline.steps_of(fit.sample), timeline.series_of(fit.sample)
    step, ramp = (timeline.column_of(role) for role in ("step", "ramp"))
    rows = np.flatnonzero(fit.sample.frame.columns[step])
    rows = rows[np.lexsort((steps[rows], series[rows]))]
    actual, zeros = fit.sample.frame.take(rows), np.zeros(len(rows))
    level_only = actual.with_column(ramp, zeros) if ramp else actual
    untouched = level_only.with_column(step, zeros)
    totals = _Totals(fit, timeline, rows, progress)
    before, after, sloping = untouched, level_only, actual
    if fit.sample.has_total:  # a ratio of proportions changes along the trend, so it is taken at the step
        before = _at_first(untouched, steps[rows], (timeline.column_of("trend"), timeline.time_column))
        after = sloping = before.with_column(step, zeros + 1)
    level = _log_ratio(fit, totals.of(after), totals.of(before))
    slope = None
    if ramp:
        above, below = (sloping.with_column(ramp, sloping.columns[ramp] + by) for by in (_NUDGE, -_NUDGE))
        slope = _log_ratio(fit, totals.of(above), totals.of(below), 2 * _NUDGE)
    long_runs = (
        _long_run(fit, timeline, name) if own and totals.lags else None
        for own, name in ((level, step), (slope, ramp))
    )
    return Impact(level, slope, next(long_runs), next(long_runs), totals.compared(actual, untouched, seed))


def _at_first(frame: Frame, steps: Indices, columns: tuple[str, ...]) -> Frame:
    """With these columns held as they were at the earliest of `steps`."""
    for name in frame.columns.keys() & columns:
        frame = frame.with_column(name, np.full(frame.n_rows, frame.columns[name][steps.argmin()]))
    return frame


def _long_run(fit: Fit, timeline: Timeline, name: str) -> Estimate | None:
    if not (multiplies_mean(fit, {name}) and (memory := persistence(fit, timeline))):
        return None
    contrast = np.zeros(len(fit.parameters))
    contrast[fit.spans[COUNT].start + fit.design(COUNT).names.index(name)] = 1
    return memory.long_run(fit, contrast, name)


@np.errstate(all="ignore")
def _log_ratio(fit: Fit, above: Floats, below: Floats, per: float = 1.0) -> Estimate | None:
    """Of two totals from `_Totals.of`."""
    above, below = above.sum(axis=0), below.sum(axis=0)
    log, gradient = np.log(above[:1] / below[:1]) / per, (above[1:] / above[0] - below[1:] / below[0]) / per
    found = judge(fit, log, gradient[None], np.ones(1, bool), np.zeros(1), unit=1.0)
    if not abs(found.values[0]) + found.margins[0] < 50:
        return None
    return Estimate(COUNT, "ratio", float(found.values[0]), float(found.errors[0]), df=float(found.df[0]))


class _Totals:
    """Sums of the mean over the fitted rows of each time, from the intervention on."""

    def __init__(self, fit: Fit, timeline: Timeline, rows: Indices, progress: Progress) -> None:
        self._fit, self._progress = fit, progress
        self._steps, self._series = timeline.steps_of(fit.sample)[rows], timeline.series_of(fit.sample)[rows]
        self._times, places = np.unique(self._steps, return_inverse=True)
        self._summing = sparse.csc_array((fit.sample.frequencies[rows], (places, np.arange(len(rows)))))
        self.lags = [term for term in timeline.terms if term.source == fit.sample.formula.outcome]
        self._paths = paths_for(len(rows), len(self._times)) if self.lags else 0

    def of(self, frame: Frame, seed: int | None = None) -> Floats:
        """For each time, the total and then its gradient. With a `seed`, the counts feed their own past."""
        fit, rng = self._fit, np.random.default_rng(seed)
        sums = np.zeros((len(self._times), 1 + len(fit.parameters)))
        for rows in self._blocks():
            self._progress.check()
            own = frame.take(rows)
            if self.lags and seed is not None:
                feedback = Feedback(fit, self.lags, self._steps[rows], self._series[rows], self._paths)
                mean, gradients = feedback.means(own, rng, self._progress)
            else:
                terms = differentiate(fit, Predictive.mean, fit.predictive(own).uncensored)
                mean, gradients = terms.value, row_gradients(fit, own, terms.first)[0]
            sums += (
                self._summing[:, rows] @ np.c_[np.where(estimable_rows(fit, own), mean, np.nan), gradients]
            )
        return sums

    def _blocks(self) -> Iterator[Indices]:
        """With lags, each holds whole series."""
        cuts = np.arange(0, len(self._series), _ROWS_AT_ONCE)
        if self.lags:
            cuts = np.unique(self._series.searchsorted(self._series[cuts]))
        yield from np.split(np.arange(len(self._series)), cuts[1:])

    def compared(self, actual: Frame, untouched: Frame, seed: int) -> Counterfactual | None:
        """With lags, both series are simulated, so that the chance shocks that did occur favour neither."""
        fit, fitted, without = self._fit, self.of(actual, seed), self.of(untouched, seed)

        def judged(lines: Floats) -> Quantities:
            return judge_means(fit, lines[:, 0], lines[:, 1:], np.ones(len(lines), bool))

        totals = judged(np.array([fitted.sum(axis=0), without.sum(axis=0)]))
        if np.isnan(totals.values).any():
            return None
        found = Counterfactual(self._times, fitted[:, 0], judged(without), totals, None, self._paths)
        if (trials := fit.sample.totals_in(actual)) is None:
            return replace(found, ratio=_log_ratio(fit, fitted, without))
        ceiling = self._summing @ trials
        found = replace(found, without=replace(found.without, ceiling=ceiling))
        if np.isnan(totals.errors).any():
            return replace(found, totals=replace(totals, errors=np.full(2, np.nan)))
        changes = self._parameter_changes(float(totals.df.min()), seed)
        if self.lags:
            drawn = [self._drawn_by_time(own, ceiling, changes) for own in (fitted, without)]
        else:
            drawn = [self._drawn_by_row(own, changes) for own in (actual, untouched)]
        return replace(found, drawn=np.transpose(drawn))

    def _parameter_changes(self, df: float, seed: int) -> Floats:
        """A line for each draw from the sampling distribution, widened so that 95% limits are those of t."""
        root = self._fit.coordinates.to_parameters @ self._fit.covariance.sampling_root
        count = min(max(_VALUES_DRAWN // len(self._steps), _FEWEST_DRAWS), _MOST_DRAWS)
        normal = np.random.default_rng(seed).standard_normal((count, root.shape[1]))
        return np.asarray(normal @ root.T * critical_value(df) / Z_95)

    def _drawn_by_row(self, frame: Frame, changes: Floats) -> Floats:
        fit, sums = self._fit, np.zeros(len(changes))
        for rows in self._blocks():
            own, weights = frame.take(rows), self._summing[:, rows].sum(axis=0)
            predictive, ones = fit.predictive(own), np.ones(len(rows))
            slopes = {part: row_gradients(fit, own, {part: ones})[0] for part in fit.limit.parts}
            for place, change in enumerate(changes):
                self._progress.check()
                moved = {part: predictive.at.parts[part] + slope @ change for part, slope in slopes.items()}
                at = Predictors({**predictive.at.parts, **moved}, predictive.at.phi)
                sums[place] += weights @ replace(predictive, at=at).mean()
        return sums

    def _drawn_by_time(self, sums: Floats, ceiling: Floats, changes: Floats) -> Floats:
        """Paths cannot be simulated for every draw, so each time's log odds is taken to be linear."""
        share = (sums[:, 0] / ceiling).clip(1e-15, 1 - 1e-15)
        slopes = sums[:, 1:] / (ceiling * share * (1 - share))[:, None]
        return np.array([ceiling @ expit(logit(share) + slopes @ change) for change in changes])
