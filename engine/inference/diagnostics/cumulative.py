"""Cumulative residual (CURE) curves, with a band that allows for the estimation (Lin, Wei and Ying 2002)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from engine.arrays import Floats, Indices
from engine.inference.covariance.scores import score_products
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
    limit: Floats
    """If the mean is modelled well, the whole curve stays within ± this 95 times in 100."""
    p: float
    stretch: Stretch
    explained: float
    """The share of the Pearson residuals' variation that a better curve along x could remove."""


def cure_curves(
    observations: Observations, columns: Sequence[str | None], seed: int, progress: Progress
) -> list[Cure]:
    """The band rests on the observed residuals, so it holds even where the model's variance is wrong."""
    fit, residual = observations.fit, observations.y - observations.mean
    root = fit.coordinates.root
    score_variance = root.T @ score_products(fit, progress) @ root
    derivatives, roots = fit.derivatives(observations.rows), fit.coordinates.roots_by_part()
    bases = derivatives.columns
    slopes = differentiate(fit, Predictive.mean, observations.predictive).first
    scaled = derivatives.weighted(residual) if fit.sample.has_sampling_weights else residual
    products = {name: scaled * score for name, score in derivatives.terms.first.items()}
    normals = np.random.default_rng([seed, 2]).standard_normal((_STEPS, _PATHS))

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
        if covariance.diagonal().max() > 1e-6 * squares[-1] > 0:
            curves.append(_curve(observations, column, x, steps, covariance, normals))
    return curves


def _curve(
    observations: Observations,
    column: str | None,
    x: Floats,
    steps: Indices,
    covariance: Floats,
    normals: Floats,
) -> Cure:
    variances, directions = np.linalg.eigh(covariance)
    # The symmetric root, unlike the eigenvectors, does not change with rounding.
    paths = directions * np.sqrt(variances.clip(0)) @ directions.T @ normals[: len(variances)]
    width = np.sqrt(covariance.diagonal().clip(0))
    width += _PADDING * width.max()
    furthest = np.abs(paths / width[:, None]).max(axis=0)
    observed, expected = np.bincount(steps, observations.y), np.bincount(steps, observations.mean)
    total = np.cumsum(observed - expected)
    p = simulated_p(furthest >= np.abs(total / width).max())
    edges = np.cumsum(np.bincount(steps))
    ordered = np.sort(x)
    first, last = sorted([int(np.argmin(np.r_[0, total])), int(np.argmax(np.r_[0, total]))])
    stretch = Stretch(
        float(ordered[np.r_[0, edges][first]]),
        float(ordered[edges[last - 1] - 1]),
        float(observed[first:last].sum()),
        float(expected[first:last].sum()),
    )
    limit = np.quantile(furthest, 0.95) * width
    return Cure(column, ordered[edges - 1], total, limit, p, stretch, _explained(observations, x))


def _explained(observations: Observations, x: Floats) -> float:
    varies = observations.can_vary
    pearson = (
        (observations.y - observations.mean) * varies / np.sqrt(np.where(varies, observations.variance, 1))
    )
    groups = equal_groups(x, _COARSE_STEPS)
    between = np.sum(np.bincount(groups, pearson) ** 2 / np.bincount(groups))
    return float(between / max(float(pearson @ pearson), 1) - groups.max() / len(x))
