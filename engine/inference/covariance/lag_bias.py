"""The small-sample bias of the coefficients of the outcome's own lags.

Each residual enters the lags of later rows, and the fit's levels and trends take up some of it, so a lag
looks weaker than it is: by (1 + ρ)/T for each such term in a series of T times. That can exceed its error.
To first order, the lag's expected score is −tr(HC), where H is the hat matrix and C holds the covariance of
each row's lag with each earlier residual. A level for each series is one case of this (Nickell 1981).
"""

from dataclasses import dataclass
from functools import reduce
from operator import add, mul

import numpy as np
from scipy import sparse

from engine.arrays import Floats
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.inference.covariance.timing import Pooled, Timing

# The root of the times over the coefficients. Beyond it their bias is under a fifth of a standard error.
_NEGLIGIBLE_FROM = 30


@dataclass(frozen=True, eq=False)
class LagBias:
    held: Floats
    """An orthonormal basis, one a column, of the directions of the lags' coefficients."""
    shift: Floats
    """The bias, in the same directions."""

    def of(self, directions: Floats) -> Floats:
        """For quantities that depend on the lags alone, and 0 for any other.

        A predictor's bias is in proportion to its effect, so allowing for it would only cost its test power.
        """
        inside = np.sum((directions @ self.held) ** 2, axis=1)
        return np.where(inside > (1 - 1e-9) * np.sum(directions**2, axis=1), directions @ self.shift, 0)


def bias_of_lags(fit: Fit, timing: Timing, pooled: Pooled) -> Floats:
    """Along each direction of the fit."""
    names, residuals = fit.design(COUNT).names, pooled.residuals
    lags = {name: lag for name, lag in timing.lags.items() if name in names}
    # The hat matrix is `axes @ axes.T`, but for the blocks of any fixed effects.
    axes, bias = _levels(fit, timing, pooled), np.zeros(pooled.slopes.shape[1])
    if len(residuals) < (_NEGLIGIBLE_FROM * len(bias)) ** 2:
        axes = np.c_[pooled.slopes, axes]
    if not (lags and axes.any()):
        return bias
    from scipy.sparse.linalg import spsolve_triangular  # slow to load, and seldom needed

    places = [fit.spans[COUNT].start + names.index(name) for name in lags]
    gradients = np.nan_to_num(fit.whitened(np.eye(len(fit.parameters))[places])) @ fit.coordinates.root
    responses = [_response(fit, timing, pooled, name, lag) for name, lag in lags.items()]
    for _ in range(2):  # the bias grows with the true coefficients, so the second round corrects them first
        coefficients = (fit.parameters[places] - gradients @ bias) * gradients.any(axis=1)  # none infinite
        feedback = reduce(add, map(mul, responses, coefficients))
        feedback /= max(np.abs(feedback.sum(axis=1)).max(), 1)  # an explosive fit would overflow
        passed_on = spsolve_triangular(-feedback, axes, unit_diagonal=True)
        scores = [-np.sum(axes * (own @ passed_on)) for own in responses]
        bias = np.mean(residuals**2) * (scores @ gradients)
    return bias


def _response(fit: Fit, timing: Timing, pooled: Pooled, column: str, lag: int) -> sparse.csr_array:
    """How far a lag term at each time moves with each earlier residual, all else held.

    That is 1 for the log of large counts. Among small ones it is less, so it is found by regression.
    """
    cells, size = timing.cells[0], len(pooled.residuals)
    later, earlier = timing.pairs(lag)
    values = (np.bincount(cells, fit.sample.frame.columns[column]) / np.bincount(cells))[later]
    shocks = pooled.residuals[earlier]
    moves = (values - values.sum() / max(len(later), 1)) * pooled.precisions[earlier]
    slope = moves @ shocks / max(shocks @ shocks, 1e-300)
    return sparse.csr_array((np.full(len(later), slope), (later, earlier)), (size, size))


def _levels(fit: Fit, timing: Timing, pooled: Pooled) -> Floats:
    """One column serves for the fixed effects of all the series, since no residual reaches another series."""
    cells, column = timing.cells[0], np.zeros(len(pooled.residuals))
    if fit.fixed and timing.series is not None:
        series = np.empty(len(column), np.intp)
        series[cells] = timing.series
        if any(
            own.groups.count == series.max() + 1 and own.groups.fixes(timing.series)
            for own in fit.fixed.columns
        ):
            column = (
                pooled.precisions / np.sqrt(np.bincount(series, pooled.precisions**2).clip(1e-300))[series]
            )
    return column
