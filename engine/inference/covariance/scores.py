"""The variance of a fit's score, estimated from its rows. All is in whitened coordinates."""

from functools import reduce

import numpy as np

from engine.arrays import Floats, Indices
from engine.families.terms import outer
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.fit import Fit
from engine.progress import Progress


def score_products(fit: Fit, progress: Progress) -> Floats:
    """The sum over observations of each one's score times its transpose."""

    def work(block: RowDerivatives) -> Floats:
        scores = block.terms.first
        if fit.sample.has_sampling_weights:  # the weight scales one observation's score, so it enters twice
            return block.products(outer(scores, {part: block.weighted(s) for part, s in scores.items()}))
        return block.products(outer(scores, scores))

    blocks = fit.map_rows(work, progress)
    return fit.coordinates.from_columns(fit.coordinates.from_columns(reduce(np.add, blocks)).T)


def group_scores(fit: Fit, groups: Indices, progress: Progress) -> Floats:
    """The score summed within each group of the sample's rows: groups × parameters."""

    def work(block: RowDerivatives) -> tuple[Indices, Floats]:
        present, local = np.unique(groups[block.rows], return_inverse=True)
        return present, block.group_scores(local)

    total = np.zeros((groups.max() + 1, len(fit.coordinates.theta)))
    for present, sums in fit.map_rows(work, progress):
        total[present] += sums
    return fit.coordinates.from_columns(total)


def sandwich_root(fit: Fit, meat: Floats) -> Floats:
    """A square root of the covariance of the estimates, given the variance of the score."""
    bread = fit.coordinates.root
    variances, directions = np.linalg.eigh(bread.T @ meat @ bread)
    return np.asarray(bread @ directions * np.sqrt(np.maximum(variances, 0)))
