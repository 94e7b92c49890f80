"""The variance of the score where residuals near in time are alike.

A series is one unit, so no sandwich can measure its variance well: Newey–West errors find false effects in a
quarter of short autocorrelated series. Here the standardised residuals are white noise plus an AR(1) process.
Its share and its correlation are uncertain, so the variance is averaged over a grid of them, weighted by
the restricted likelihood; the spread over that grid gives the degrees of freedom.
"""

import itertools
import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space
from scipy.linalg.lapack import dpttrf, dpttrs

from engine.arrays import Floats
from engine.fitting.coordinates import product
from engine.fitting.fit import Fit
from engine.inference.covariance.lag_bias import LagBias, bias_of_lags
from engine.inference.covariance.source import Source, variances
from engine.inference.covariance.timing import Pooled, Timing
from engine.progress import Progress

_CORRELATIONS = (0.15, 0.3, 0.45, 0.55, 0.65, 0.73, 0.8, 0.86, 0.91, 0.95, 0.98)
_SHARES = (0.15, 0.4, 0.7, 1.0)
_GRID = ((0.0, 0.0), *itertools.product(_CORRELATIONS, _SHARES))
# Chosen by simulation: a flat prior gives 2% false alarms at the 5% level, and loses a third of the power.
_PRIOR = np.array([3, *((1 - correlation) ** 1.5 for correlation, _ in _GRID[1:])])
_NEGLIGIBLE = 1e-3
_FEWEST_SPARE = 5
# In times × parameters². The grid is weighted on the first part of a longer series.
_MOST_WORK_TO_WEIGH, _MOST_WORK = 2e7, 4e9
_MOST_TIMES_TO_WEIGH = 5_000


@dataclass(frozen=True, eq=False)
class Autoregressive(Source):
    meats: Floats
    """At each point of the grid that has weight."""
    weights: Floats
    correlation: float
    """Of two residuals one step apart."""
    bias: LagBias | None
    """Its square counts as variance, since the estimates stay those of maximum likelihood."""

    @np.errstate(all="ignore")
    def estimate(self, directions: Floats) -> tuple[Floats, Floats]:
        logs = np.log([variances(directions, meat) for meat in self.meats])
        spread = np.nan_to_num(self.weights @ (logs - self.weights @ logs) ** 2)
        bias = self.bias.of(directions) if self.bias else 0
        return variances(directions, self.meat) + bias**2, (1 / (spread / 2 + 1 / self.most_df)).clip(1)


def is_too_large(fit: Fit, timing: Timing) -> bool:
    size = len(fit.coordinates.theta)
    return len(timing.cells[1]) * size**2 > _MOST_WORK or size**3 > _MOST_WORK_TO_WEIGH


def autoregressive(
    fit: Fit, timing: Timing, independent: Floats, progress: Progress
) -> Autoregressive | None:
    """`independent` is the variance without autocorrelation. None for too short a series."""
    gaps, size = timing.cells[1], len(fit.coordinates.theta)
    if not (gaps < np.inf).any():
        return None
    pooled = Pooled(fit, timing, progress)
    residuals, slopes = pooled.residuals, pooled.slopes
    first = min(_MOST_TIMES_TO_WEIGH, int(_MOST_WORK_TO_WEIGH / size**2))
    free = _with_lags_held(fit, timing.lags)
    axes, lengths, _ = np.linalg.svd(product(slopes[:first], free), full_matrices=False)
    both = np.column_stack([axes[:, lengths > 1e-6 * lengths.max(initial=0)], residuals[:first]])
    df = len(both) - both.shape[1] + 1
    held = len(free) - free.shape[1]
    spare = df - held  # the lags were estimated all the same
    if spare < _FEWEST_SPARE or not residuals[:first].any():
        return None

    def restricted(point: tuple[float, float]) -> tuple[float, float]:
        progress.check()
        return _restricted(both, gaps[: first - 1], df, *point)

    try:
        logliks, scales = np.transpose([restricted(point) for point in _GRID])
    except np.linalg.LinAlgError:  # the model leaves nothing of the series
        return None
    weights = (_prior_with_lags(gaps) if held else _PRIOR) * np.exp(logliks - logliks.max())
    kept = np.flatnonzero(weights > _NEGLIGIBLE * weights.sum())
    weights = weights[kept] / weights[kept].sum()
    # Only the part of the score that moves with the residuals changes; the rest keeps its variance.
    own, meats = slopes.T @ slopes, []
    for j in kept:
        progress.check()
        correlation, share = _GRID[j]
        related = slopes.T @ _solve(*_precision(gaps, correlation), slopes)[0]
        meats.append(independent - own + scales[j] * (df / spare) * ((1 - share) * own + share * related))
    progress.check()
    at_one_step = float(weights @ np.prod(_GRID, axis=1)[kept])
    bias = LagBias(null_space(free.T), bias_of_lags(fit, timing, pooled)) if held else None
    return Autoregressive(np.tensordot(weights, meats, 1), spare, np.array(meats), weights, at_one_step, bias)


def _with_lags_held(fit: Fit, lags: Collection[str]) -> Floats:
    """The directions, one a column, in which the fit can move without changing the lags' coefficients.

    A lag with independent residuals fits about as well as no lag with autoregressive ones. If the restricted
    likelihood could refit the lags, it would favour both, and count again what the lags have absorbed.
    """
    is_lag = np.zeros(len(fit.parameters), bool)
    for part in fit.predictors:
        for term, span in fit.design(part).spans():
            is_lag[fit.spans[part]][span] = any(factor.column in lags for factor in term.factors)
    if not is_lag.any():
        return np.eye(fit.coordinates.root.shape[1])
    gradients = np.nan_to_num(fit.whitened(np.eye(len(is_lag))[is_lag]))  # one at an edge is held already
    return np.asarray(null_space(gradients @ fit.coordinates.root))


def _prior_with_lags(gaps: Floats) -> Floats:
    """Flat over the correlations, since lags partly hide a drift: `_PRIOR` gives up to 13% false alarms.

    A drift that lasts over a sixth of a series needs strong evidence. It is hard to tell from the level,
    whose interval it would stretch a hundredfold.
    """
    length = (len(gaps) + 1) / (np.isinf(gaps).sum() + 1)
    return np.array(
        [20, *(1 if 1 / (1 - correlation) < length / 6 else 0.01 for correlation, _ in _GRID[1:])]
    )


def _precision(gaps: Floats, correlation: float) -> tuple[Floats, Floats]:
    """The two diagonals of the inverse of an AR(1) correlation matrix, for any spacing."""
    links = np.minimum(correlation**gaps, 1 - 1e-6)
    gains = links**2 / (1 - links**2)
    return 1 + np.r_[0, gains] + np.r_[gains, 0], -links / (1 - links**2)


def _solve(diagonal: Floats, beside: Floats, right: Floats) -> tuple[Floats, float]:
    """With the log of the tridiagonal matrix's determinant."""
    pivots, multipliers, _ = dpttrf(diagonal, beside)
    return dpttrs(pivots, multipliers, right)[0], float(np.log(pivots).sum())


def _restricted(both: Floats, gaps: Floats, df: int, correlation: float, share: float) -> tuple[float, float]:
    """The restricted log-likelihood of the last column given the others, and its variance."""
    diagonal, beside = _precision(gaps, correlation)
    # With Q the precision, the inverse of (1 − share) I + share Q⁻¹ is ((1 − share) Q + share I)⁻¹ Q.
    scaled = diagonal[:, None] * both
    scaled[1:] += beside[:, None] * both[:-1]
    scaled[:-1] += beside[:, None] * both[1:]
    solved, log_determinant = _solve((1 - share) * diagonal + share, (1 - share) * beside, scaled)
    log_determinant -= float(np.log(dpttrf(diagonal, beside)[0]).sum())
    logs = 2 * np.log(np.linalg.cholesky(both.T @ solved).diagonal())
    return -(log_determinant + logs[:-1].sum() + df * logs[-1]) / 2, math.exp(logs[-1]) / df
