"""The variance of a fit's score, estimated from its rows. All is in whitened coordinates."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce

import numpy as np
from scipy import sparse

from engine.arrays import Floats, Indices
from engine.data.numbering import renumbered
from engine.families.terms import outer
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.fit import Fit
from engine.fitting.threads import blocks, map_blocks
from engine.progress import Progress

_SPARSE_FROM, _FEW_CELLS = 3, 5_000_000


def score_products(fit: Fit, progress: Progress, factors: Floats | None = None) -> Floats:
    """The sum over observations of each one's score times its transpose, and perhaps its row's factor."""
    if (weights := fit.sample.sampling_weights) is not None:  # each scales one score, so it enters twice
        factors = weights if factors is None else factors * weights

    def work(block: RowDerivatives) -> Floats:
        first = block.terms.first
        scaled = first if factors is None else {part: s * factors[block.rows] for part, s in first.items()}
        return block.products(outer(scaled, first))

    return _whitened(fit, fit.map_noting_logliks(work, progress))


def _whitened(fit: Fit, products: Sequence[Floats]) -> Floats:
    """The total of the blocks' sums of products in the columns' coefficients."""
    return fit.coordinates.from_columns(fit.coordinates.from_columns(reduce(np.add, products)).T)


def group_scores(fit: Fit, groups: Indices, progress: Progress) -> Floats:
    """The score summed within each group of the sample's rows: groups × parameters."""
    return group_sums(fit, groups, lambda block: block.terms.first, progress)


def condensed_scores(fit: Fit, groups: Indices, apart: Indices, progress: Progress) -> tuple[Floats, Floats]:
    """The scores of the groups set `apart`, and lines with the same cross-products as all the others' scores.

    Of many groups in a model with many levels, each has a score that is nearly all zeros.
    """
    n_groups, columns = groups.max() + 1, [fit.basis(part).columns for part in fit.fitted_parts]
    n_entries = len(groups) * sum(len(own.dense) + len(own.indicators) for own in columns)
    if n_groups * len(fit.coordinates.theta) <= max(_SPARSE_FROM * n_entries, _FEW_CELLS):
        scores = group_scores(fit, groups, progress)
        own, scores[apart] = scores[apart], 0
        return own, scores
    rows, pieces = zip(*fit.map_rows(lambda block: (block.rows, block.row_scores()), progress), strict=True)
    codes = groups[np.concatenate(rows)]
    membership = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    sums = membership @ sparse.vstack(pieces, "csr")
    others = np.delete(np.arange(n_groups), apart)

    def products(some: slice) -> Floats:
        lines = sums[others[some]]
        return np.asarray((lines.T @ lines).toarray())

    meat = _whitened(fit, map_blocks(products, blocks(0, len(others)), len(others), progress))
    variances, directions = np.linalg.eigh(meat)
    return fit.coordinates.from_columns(sums[apart].toarray()), (directions * np.sqrt(variances.clip(0))).T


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
