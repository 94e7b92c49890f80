"""Randomised quantile residuals (Dunn and Smyth 1996), which are standard normal if the model is true."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betainc, betaincinv, ndtr, ndtri

from engine.arrays import Floats, Indices
from engine.fitting.fit import Fit
from engine.fitting.threads import in_blocks, map_blocks
from engine.inference.diagnostics.dependence import INDEPENDENT, Dependence
from engine.inference.diagnostics.observations import Observations, choose, every_row, representative
from engine.inference.hypotheses.result import MISFIT_LEVEL
from engine.progress import Progress

MOST_OBSERVATIONS = 10_000
LARGEST_RESIDUAL = 7.0
"""Beyond this, tail probabilities are lost to rounding."""

_MOST_EXTREMES = 100
_ROWS_AT_ONCE = 2_048
_QQ_POINTS, _QQ_ENDS = 250, 40


@dataclass(frozen=True, eq=False)
class Residuals:
    observations: Observations
    values: Floats
    extremes: Observations
    """The least likely of all the rows, in the subset or not."""
    extreme_values: Floats
    extreme_tails: Floats
    """The chance of a count at least so far out, on its own side."""

    @cached_property
    def design_effect(self) -> float:
        """For a check of the distribution's shape, on all the rows."""
        return max(self._design_effect(self.values), self.design_effect_of_spread)

    @cached_property
    def design_effect_of_spread(self) -> float:
        return self._design_effect(self.values**2)

    def _design_effect(self, values: Floats) -> float:
        return self.observations.dependence.design_effect(values - values.mean())

    @property
    def outliers(self) -> Indices:
        """The extremes that are too unlikely even for a sample of this size, the least likely first."""
        order = np.lexsort((-np.abs(self.extremes.y - self.extremes.mean), self.extreme_tails))
        return order[2 * self.extreme_tails[order] * self.extremes.fit.sample.n < MISFIT_LEVEL]

    @property
    def outliers_dominate(self) -> bool:
        """Whether they alone make the sample look overdispersed."""
        wild = self.extremes.take(self.outliers)
        rest = self.observations.take(~np.isin(self.observations.rows, wild.rows))
        theirs, others = (
            np.sum((each.y - each.mean) ** 2 / np.maximum(each.variance, floor))
            for each, floor in ((wild, 1.0), (rest, 1e-6))
        )
        return bool(theirs / wild.fit.sample.n > 0.5 + 2 * max(others / max(len(rest), 1) - 1, 0))

    @property
    def has_more_outliers(self) -> bool:
        return len(self.outliers) > _MOST_EXTREMES / 2


def quantile_residuals(
    fit: Fit, seed: int, progress: Progress, dependence: Dependence = INDEPENDENT
) -> Residuals:
    """Every model of an analysis gets the same observations and the same random numbers."""
    # With the seed alone, all studies would share one draw, and so any false alarm that it leans towards.
    tally = fit.sample.tally
    rng = np.random.default_rng([seed, round(tally.n), round(tally.n * tally.mean)])
    rows = representative(every_row(fit, dependence), rng)
    observations = choose(rows, MOST_OBSERVATIONS, rng)
    values = _normal_scores(_split(observations, progress), rng.random(len(observations)))
    extremes = rows.take(_least_likely(rows, progress))
    below, at, above = split = _split(extremes, progress)
    # An extreme that is also in the subset must be drawn in one place.
    places = np.argmax(observations.rows == extremes.rows[:, None], axis=1)
    drawn = _normal_scores(split, rng.random(len(extremes)))
    extreme_values = np.where(observations.rows[places] == extremes.rows, values[places], drawn)
    return Residuals(observations, values, extremes, extreme_values, at + np.minimum(below, above))


def _split(observations: Observations, progress: Progress) -> Floats:
    """Stacked: the probabilities of a count below, at and above each observed one."""

    def work(start: int) -> Floats:
        some = observations.take(slice(start, start + _ROWS_AT_ONCE))
        at, above = some.predictive.pmf(some.y), some.predictive.survival(some.y)
        return np.array([np.where(some.y > 0, np.maximum(1 - at - above, 0), 0), at, above])

    starts = range(0, len(observations), _ROWS_AT_ONCE)
    return np.hstack(map_blocks(work, starts, len(observations.fit.sample.y), progress))


def _normal_scores(split: Floats, uniform: Floats) -> Floats:
    below, at, above = split
    lower, upper = below + uniform * at, above + (1 - uniform) * at
    scores = np.where(lower < upper, ndtri(lower), -ndtri(upper))
    return np.asarray(scores.clip(-LARGEST_RESIDUAL, LARGEST_RESIDUAL))


def _least_likely(rows: Observations, progress: Progress) -> Indices:
    """A count far in a tail has a small probability for its row's spread, which is cheap to find."""
    if len(rows) <= _MOST_EXTREMES:
        return np.arange(len(rows))
    log_p = rows.fit.logliks(progress)

    def height(some: slice) -> Floats:
        return log_p[rows.rows[some]] + np.log1p(rows.predictive.take(some).variance()) / 2

    heights = in_blocks(height, len(rows), progress)
    return np.sort(np.argpartition(heights, _MOST_EXTREMES)[:_MOST_EXTREMES])


@dataclass(frozen=True, eq=False)
class NormalPlot:
    """Sorted residuals against normal quantiles: all of a few, or both ends and a selection of many."""

    expected: Floats
    observed: Floats
    positions: Indices
    low: Floats
    high: Floats
    """Independent normal values stay wholly between `low` and `high` about 95 times in 100."""
    strays: Floats
    """How far each point is from the diagonal if that is beyond chance; otherwise 0."""
    sd: float


def normal_plot(residuals: Residuals) -> NormalPlot:
    return normal_order(residuals.values, residuals.observations.positions, residuals.design_effect)


def normal_order(values: Floats, positions: Indices, design_effect: float = 1.0) -> NormalPlot:
    n = len(values)
    spaced = ndtr(np.linspace(-1, 1, _QQ_POINTS) * ndtri(1 - 0.5 / n)) * n
    ends = np.arange(min(n, _QQ_ENDS))
    shown = np.arange(n) if n <= 2 * _QQ_POINTS else np.unique(np.r_[ends, spaced.astype(int), n - 1 - ends])
    order = np.argsort(values)[shown]
    observed, expected = values[order], ndtri((shown + 0.625) / (n + 0.25))
    # Each order statistic is a beta. The envelope gives all the same local level (Aldor-Noiman and others
    # 2013); this approximates how many independent looks they amount to.
    looks = max(1.25 * math.log(n) ** 1.9, 2)
    low, high = (ndtri(betaincinv(shown + 1, n - shown, p)) for p in (0.025 / looks, 1 - 0.025 / looks))
    widening = math.sqrt(design_effect)
    low, high = (expected + (end - expected) * widening for end in (low, high))
    below = betainc(shown + 1, n - shown, ndtr(expected + (observed - expected) / widening))
    strays = np.where(2 * np.minimum(below, 1 - below) * looks < MISFIT_LEVEL, observed - expected, 0)
    return NormalPlot(expected, observed, positions[order], low, high, strays, float(values.std()))
