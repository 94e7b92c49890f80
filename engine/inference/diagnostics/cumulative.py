"""Cumulative residual (CURE) curves, with a band that allows for the estimation (Lin, Wei and Ying 2002)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from engine.arrays import Floats, Indices
from engine.families.terms import outer
from engine.fitting.covariance import two_sided_p
from engine.inference.diagnostics.observations import Observations, equal_groups
from engine.inference.effects.delta import differentiate
from engine.inference.hypotheses.result import simulated_p
from engine.progress import Progress
from engine.structures.predictive import Predictive

_STEPS, _COARSE_STEPS = 100, 20
_PATHS = 4_000
# The band is this much of its greatest width wider throughout, since its narrow ends rest on few rows.
_PADDING = 0.3


@dataclass(frozen=True)
class Stretch:
    """The range over which the curve moves furthest, and the totals of the counts in it."""

    start: float
    stop: float
    observed: float
    expected: float


@dataclass(frozen=True, eq=False)
class Cure:
    column: str | None
    """None for the fitted mean."""
    x: Floats
    total: Floats
    """The sum of observed minus fitted over the observations up to each `x`."""
    covariance: Floats
    stretch: Stretch
    explained: float
    """The share of the Pearson residuals' variation that a better curve along x could remove."""
    seed: int

    @property
    def limit(self) -> Floats:
        """If the mean is modelled well, the whole curve stays within ± this 95 times in 100."""
        return np.asarray(np.quantile(self._simulated_reaches, 0.95) * self._width)

    @property
    def reach(self) -> float:
        """How far the curve goes, in widths of the band."""
        return float(np.abs(self.total / self._width).max())

    @property
    def p(self) -> float:
        return simulated_p(self._simulated_reaches >= self.reach)

    def is_beyond(self, level: float) -> bool:
        """The curve's p is at least that of its widest point alone, which spares most simulations."""
        return two_sided_p(self.reach * (1 + _PADDING)) < level and self.p < level

    @cached_property
    def _width(self) -> Floats:
        sd = np.sqrt(self.covariance.diagonal().clip(0))
        return np.asarray(sd + _PADDING * sd.max())

    @cached_property
    def _simulated_reaches(self) -> Floats:
        variances, directions = np.linalg.eigh(self.covariance)
        normals = np.random.default_rng([self.seed, 2]).standard_normal((len(variances), _PATHS))
        # The symmetric root, unlike the eigenvectors, does not change with rounding.
        paths = directions * np.sqrt(variances.clip(0)) @ directions.T @ normals
        return np.asarray(np.abs(paths / self._width[:, None]).max(axis=0))


def cure_curves(
    observations: Observations, columns: Sequence[str | None], seed: int, progress: Progress
) -> list[Cure]:
    """The band rests on the observed residuals, so it holds even where the model's variance is wrong."""
    fit, residual = observations.fit, observations.y - observations.mean
    derivatives = fit.derivatives(observations.rows)
    if not fit.sample.has_sampling_weights:  # the observations repeat the rows already
        derivatives = replace(derivatives, weights=None)
    roots, scores = fit.coordinates.roots_by_part(), derivatives.terms.first
    root = np.vstack(list(roots.values()))
    score_variance = root.T @ derivatives.products(outer(scores, scores)) @ root
    score_variance *= fit.sample.n / len(observations)
    bases = derivatives.columns
    slopes = differentiate(fit, Predictive.mean, observations.predictive).first
    products = {name: derivatives.weighted(residual) * score for name, score in scores.items()}

    def running(steps: Indices, weights: dict[str, Floats]) -> Floats:
        """Up to each step, the weighted sum of the design's rows, in units of the estimates' errors."""
        places = (steps, np.arange(len(steps)))
        sums = [bases[n].grouped(sparse.csr_array((w, places))) @ roots[n] for n, w in weights.items()]
        return np.asarray(np.sum(sums, axis=0).cumsum(axis=0))

    curves = []
    for column in columns:
        progress.check()
        x = observations.along(column)
        steps = equal_groups(x, _STEPS)
        squares = np.bincount(steps, residual**2).cumsum()
        pull, shared = running(steps, slopes), running(steps, products)
        covariance = np.minimum.outer(squares, squares) + pull @ score_variance @ pull.T
        covariance -= pull @ shared.T + shared @ pull.T
        # Where the model has a coefficient for every step, the curve is zero by construction.
        if steps.max() > 1 and covariance.diagonal().max() > 1e-6 * squares[-1] > 0:
            curves.append(_curve(observations, column, x, steps, covariance, seed))
    return curves


class SigmaCurve(NamedTuple):
    """A CURE curve at every distinct x, with Hauer and Bamfo's (1997) limits of ±2σ."""

    x: Floats
    total: Floats
    limit: Floats
    outside: float
    """The share of the observations at which the curve is beyond them."""


def sigma_curve(observations: Observations, column: str | None) -> SigmaCurve:
    """σ is that of a random walk with these steps that is known to end at zero."""
    x, places = np.unique(observations.along(column), return_inverse=True)
    residual = observations.y - observations.mean
    total, squares = np.bincount(places, residual).cumsum(), np.bincount(places, residual**2).cumsum()
    limit = 2 * np.sqrt(squares * (1 - squares / squares[-1]))
    is_outside = np.abs(total) > limit + 1e-6 * np.sqrt(squares[-1])  # a Poisson's ends at 0 but for rounding
    return SigmaCurve(x, total, limit, float(is_outside[places].mean()))


def _curve(
    observations: Observations, column: str | None, x: Floats, steps: Indices, covariance: Floats, seed: int
) -> Cure:
    observed, expected = np.bincount(steps, observations.y), np.bincount(steps, observations.mean)
    total = np.cumsum(observed - expected)
    edges = np.cumsum(np.bincount(steps))
    ordered = np.sort(x)
    first, last = sorted([int(np.argmin(np.r_[0, total])), int(np.argmax(np.r_[0, total]))])
    stretch = Stretch(
        float(ordered[np.r_[0, edges][first]]),
        float(ordered[edges[last - 1] - 1]),
        float(observed[first:last].sum()),
        float(expected[first:last].sum()),
    )
    # The curve is in effect the sum of the residuals inside its stretch against those outside.
    inside = (steps >= first) & (steps < last)
    effect = observations.dependence.on_slopes(inside - inside.mean(), observations.y - observations.mean)
    return Cure(
        column, ordered[edges - 1], total, covariance * effect, stretch, _explained(observations, steps), seed
    )


def _explained(observations: Observations, steps: Indices) -> float:
    varies = observations.can_vary
    pearson = (
        (observations.y - observations.mean) * varies / np.sqrt(np.where(varies, observations.variance, 1))
    )
    groups = steps * min(_COARSE_STEPS, steps.max() + 1) // (steps.max() + 1)
    between = np.sum(np.bincount(groups, pearson) ** 2 / np.bincount(groups))
    return float(between / max(float(pearson @ pearson), 1) - groups.max() / len(steps))
