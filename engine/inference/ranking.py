"""Units ranked by their empirical Bayes excess: what each can be expected to have, beyond its prediction.

A unit's own total is partly chance, so ranking by it picks the unlucky. The expected total lies between that
and the prediction, and nearer the former the more events it rests on (Hauer et al. 2002).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaincinv

from engine.arrays import Floats, Indices
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.fitting.mixed import MixedFit
from engine.fitting.random import VarianceComponent
from engine.fitting.threads import map_blocks
from engine.inference.effects.delta import differentiate
from engine.inference.effects.prediction import row_gradients
from engine.inference.memory import once_per_fit
from engine.progress import Progress
from engine.structures.averaged import gauss_hermite
from engine.structures.predictive import Predictive

_TAILS = (0.025, 0.975)
_GRID = np.linspace(-7, 7, 85)
_CELLS_AT_ONCE = 2_000_000


class _Posterior(NamedTuple):
    predicted: Floats
    expected: Floats
    low: Floats
    high: Floats
    trust: Floats
    """The weight of a unit's own total in its expected one."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """The arrays have a value for each unit, in the order of the units' codes."""

    codes: Indices
    """Each fitted row's unit; −1 if it names none."""
    labels: tuple[str, ...]
    observed: Floats
    predicted: Floats
    expected: Floats
    low: Floats
    high: Floats
    """With `low`, the 95% limits of the excess."""

    @property
    def excess(self) -> Floats:
        return self.expected - self.predicted

    @cached_property
    def order(self) -> Indices:
        """The greatest excess first. Rounded, so that equal units stay in the order of their names."""
        return np.argsort(-self.excess.round(9), kind="stable")

    @cached_property
    def ranks(self) -> Indices:
        return np.argsort(self.order) + 1


def own_intercept(fit: Fit, column: str) -> VarianceComponent | None:
    """The random intercept of these units, if it is all that they have."""
    own = [term for term in fit.random if term.term.group == (column,)]
    return own[0] if len(own) == 1 and own[0].part == COUNT and own[0].names == ("Intercept",) else None


@once_per_fit
def rank_units(fit: Fit, column: str, progress: Progress) -> Ranking:
    """`fit` is of NB2 without random effects, or has an `own_intercept` whose deviation is above 0."""
    sample, source = fit.sample, fit.sample.dataset.column(column)
    values = source.values[sample.positions]
    rows = np.flatnonzero(~np.isnan(values))
    units, found = np.unique(values[rows], return_inverse=True)
    codes = np.full(len(values), -1)
    codes[rows] = found
    summing = sparse.csc_array((sample.frequencies[rows], (found, rows)), (len(units), len(values)))
    if isinstance(fit, MixedFit) and (component := own_intercept(fit, column)):
        posterior = _of_intercept(fit, component, summing, progress)
    else:
        posterior = _of_gamma(fit, summing)
    predicted, expected, low, high, trust = posterior
    # An error in the prediction moves the excess too, which matters most where the counts are large.
    blur, excess = trust * predicted * _log_margins(fit, summing, progress), expected - predicted
    limits = excess - np.hypot(expected - low, blur), excess + np.hypot(high - expected, blur)
    return Ranking(codes, tuple(map(source.format, units)), summing @ sample.y, predicted, expected, *limits)


@np.errstate(all="ignore")
def _of_gamma(fit: Fit, summing: sparse.csc_array) -> _Posterior:
    """Under NB2 a unit's mean is gamma, before its counts are seen and after."""
    rows = fit.predictive()
    mean = rows.mean()
    predicted, observed = summing @ mean, summing @ fit.sample.y
    odds = (summing @ np.nan_to_num(rows.variance() / mean - 1)).clip(1e-12)  # α × predicted
    trust, shape = odds / (1 + odds), predicted / odds + observed
    low, high = (np.nan_to_num(trust * gammaincinv(shape, tail)) for tail in _TAILS)
    return _Posterior(predicted, trust * shape, low, high, trust)


def _of_intercept(
    fit: MixedFit, component: VarianceComponent, summing: sparse.csc_array, progress: Progress
) -> _Posterior:
    """By summing over a grid of each unit's effect. Any other groups' effects stay at their modes."""
    (effect,), sd, modes = component.effects, component.sd(0), fit.modes(component)
    assert sd
    assert modes
    codes, centre, width = fit.grouping(effect).codes, modes.values[:, 0], modes.se[:, 0]
    typical = fit.predictive_given({own: u for own, u in fit.standard_modes.items() if own != effect})

    def given(effects: Floats | float) -> Predictive:
        return replace(typical, at=typical.at.with_eta(typical.at.eta + effects))

    def totals(lines: Floats, of_rows: Callable[[Predictive], Floats] = Predictive.mean) -> Floats:
        """For each line of the units' effects."""
        return np.array(
            map_blocks(lambda line: summing @ of_rows(given(line[codes])), list(lines), len(codes), progress)
        )

    grid = centre + _GRID[:, None] * width
    logs = totals(grid, lambda rows: rows.log_pmf(fit.sample.y)) - (grid / sd) ** 2 / 2
    weights = np.exp(logs - logs.max(axis=0))
    weights /= weights.sum(axis=0)
    expected = np.sum(weights * totals(grid), axis=0)
    low, high = totals(np.array([centre + width * _quantile(weights, tail) for tail in _TAILS]))
    nodes, shares = gauss_hermite(40)
    predicted = shares @ totals(np.outer(sd * nodes, np.ones(len(centre))))
    return _Posterior(predicted, expected, low, high, (1 - (width / sd) ** 2).clip(0))


def _quantile(weights: Floats, tail: float) -> Floats:
    """For each column of weights on the grid."""
    below, step = weights.cumsum(axis=0), _GRID[1] - _GRID[0]
    cells, units = (below < tail).sum(axis=0), np.arange(weights.shape[1])
    return np.asarray(_GRID[cells] + step * (0.5 - (below[cells, units] - tail) / weights[cells, units]))


@np.errstate(all="ignore")
def _log_margins(fit: Fit, summing: sparse.csc_array, progress: Progress) -> Floats:
    """Half the width of the 95% interval of the log of each unit's prediction."""
    frame, step = fit.sample.frame, max(_CELLS_AT_ONCE // len(fit.parameters), 1)
    totals, gradients = np.zeros(summing.shape[0]), np.zeros((summing.shape[0], len(fit.parameters)))
    for rows in (slice(start, start + step) for start in range(0, frame.n_rows, step)):
        progress.check()
        mean = differentiate(fit, Predictive.mean, fit.population(own := frame.take(rows)))
        totals += summing[:, rows] @ mean.value
        gradients += summing[:, rows] @ row_gradients(fit, own, mean.first, of_groups=False)[0]
    return np.nan_to_num(fit.errors(gradients / totals[:, None]).margins())


def lasting_share(fit: Fit, ranking: Ranking) -> tuple[float, float] | None:
    """The share of NB2's extra variance that a unit's rows have in common, and its standard error.

    The ranking takes it to be 1. None unless there are units with several rows.
    """
    rows, named = fit.predictive(), ranking.codes >= 0
    mean, variance, sample = rows.mean()[named], rows.variance()[named], fit.sample
    codes, weights = ranking.codes[named], sample.frequencies[named]

    def over_pairs(values: Floats) -> Floats:
        return np.asarray(np.bincount(codes, weights * values) ** 2 - np.bincount(codes, weights * values**2))

    extra, variance = np.sqrt((variance - mean).clip(0)), variance.clip(1e-12)
    seen, whole = over_pairs((sample.y[named] - mean) * extra / variance), over_pairs(extra**2 / variance)
    if np.sum(whole > 1e-9) < 2:
        return None
    share = seen.sum() / whole.sum()
    return float(share), float(np.linalg.norm(seen - share * whole) / whole.sum())
