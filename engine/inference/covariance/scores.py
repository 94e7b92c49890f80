"""The variance of a fit's score, estimated from its rows. All is in whitened coordinates."""

from collections.abc import Callable, Mapping
from functools import reduce

import numpy as np

from engine.arrays import Floats, Indices
from engine.data.numbering import renumbered
from engine.families.terms import outer
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.fit import Fit
from engine.progress import Progress


def score_products(fit: Fit, progress: Progress, factors: Floats | None = None) -> Floats:
    """The sum over observations of each one's score times its transpose, and perhaps its row's factor."""
    if (weights := fit.sample.sampling_weights) is not None:  # each scales one score, so it enters twice
        factors = weights if factors is None else factors * weights

    def work(block: RowDerivatives) -> Floats:
        first = block.terms.first
        scaled = first if factors is None else {part: s * factors[block.rows] for part, s in first.items()}
        return block.products(outer(scaled, first))

    blocks = fit.map_noting_logliks(work, progress)
    return fit.coordinates.from_columns(fit.coordinates.from_columns(reduce(np.add, blocks)).T)


def group_scores(fit: Fit, groups: Indices, progress: Progress) -> Floats:
    """The score summed within each group of the sample's rows: groups × parameters."""
    return group_sums(fit, groups, lambda block: block.terms.first, progress)


def group_sums(
    fit: Fit, groups: Indices, slopes: Callable[[RowDerivatives], Mapping[str, Floats]], progress: Progress
) -> Floats:
    """The same for the gradient of anything else, given its derivatives in the linear predictors."""

    def work(block: RowDerivatives) -> tuple[Indices, Floats]:
        present, local = renumbered(groups[block.rows])
        return present, block.group_sums(local, slopes(block))

    total = np.zeros((groups.max() + 1, len(fit.coordinates.theta)))
    for present, sums in fit.map_rows(work, progress):
        progress.check()
        total[present] = total.take(present, axis=0) + sums  # twice as quick as +=
    return fit.coordinates.from_columns(total)


def sandwich_root(fit: Fit, meat: Floats) -> Floats:
    """A square root of the covariance of the estimates, given the variance of the score."""
    bread = fit.coordinates.root
    variances, directions = np.linalg.eigh(bread.T @ meat @ bread)
    return np.asarray(bread @ directions * np.sqrt(np.maximum(variances, 0)))
