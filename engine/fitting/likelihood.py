"""The one kernel: any distribution's row derivatives to the log-likelihood, score and Hessian."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from engine.arrays import Floats, Indices
from engine.families.counts import Counts
from engine.families.terms import COUNT, DISPERSION, RowTerms, outer
from engine.fitting.basis import Basis
from engine.fitting.columns import Columns
from engine.fitting.rows import Rows
from engine.fitting.threads import map_blocks
from engine.progress import Progress
from engine.structures.catalogue import Model
from engine.structures.distribution import CountDistribution, Predictors
from engine.structures.predictive import Predictive


@dataclass(frozen=True, eq=False)
class Point:
    """Whitened parameters, with the log-likelihood and its derivatives there."""

    theta: Floats
    loglik: float
    score: Floats
    hessian: Floats


@dataclass(frozen=True, eq=False)
class _Block:
    rows: slice
    counts: Counts
    columns: Mapping[str, Columns]
    weights: Floats | None


class Likelihood:
    """Parameters are each part's whitened coefficients, in the order of `model.parts`, and then φ."""

    def __init__(
        self, model: Model, distribution: CountDistribution, rows: Rows, bases: Mapping[str, Basis]
    ) -> None:
        self.model, self.distribution, self.rows, self.bases = model, distribution, rows, bases
        sizes = {part: bases[part].rank for part in model.parts}
        if model.family.dispersion:
            sizes[DISPERSION] = 1
        self.size = 0
        self.spans: dict[str, slice] = {}
        for name, size in sizes.items():
            self.spans[name] = slice(self.size, self.size + size)
            self.size += size

    def evaluate(self, theta: Floats, progress: Progress) -> Point:
        """The log-likelihood is −∞ wherever it or a derivative is not finite."""
        coefficients = self._mixed(theta)

        def work(block: _Block) -> tuple[float, Floats, Floats]:
            terms = self._terms(block, coefficients, derivatives=True)
            return self.rows.total(terms.value, block.rows), *self._accumulate(block, terms)

        values, scores, hessians = zip(*map_blocks(work, self._blocks, len(self.rows), progress), strict=True)
        with np.errstate(all="ignore"):
            loglik, score, hessian = sum(values), reduce(np.add, scores), reduce(np.add, hessians)
            if not np.isfinite(loglik + score.sum() + hessian.sum()):
                return Point(theta, -np.inf, score, hessian)
        if self._mixing is not None:
            score, hessian = score @ self._mixing, self._mixing.T @ hessian @ self._mixing
        return Point(theta, loglik, score, hessian)

    def row_logliks(self, theta: Floats, progress: Progress) -> Floats:
        coefficients = self._mixed(theta)

        def work(block: _Block) -> Floats:
            return self._terms(block, coefficients, derivatives=False).value

        return np.concatenate(map_blocks(work, self._blocks, len(self.rows), progress))

    def score_products(self, theta: Floats, progress: Progress) -> Floats:
        """The sum over observations of each one's score times its transpose."""
        coefficients = self._mixed(theta)

        def work(block: _Block) -> Floats:
            terms = self._terms(block, coefficients, derivatives=True)
            return self._accumulate(block, RowTerms(terms.value, {}, outer(terms.first, terms.first)))[1]

        total = np.sum(map_blocks(work, self._blocks, len(self.rows), progress), axis=0)
        return np.asarray(total if self._mixing is None else self._mixing.T @ total @ self._mixing)

    def group_scores(self, theta: Floats, groups: Indices, progress: Progress) -> Floats:
        """The score summed within each group of rows: groups × parameters."""
        coefficients = self._mixed(theta)

        def work(block: _Block) -> tuple[Indices, Floats]:
            present, local = np.unique(groups[block.rows], return_inverse=True)
            sums = np.zeros((len(present), self.size))
            for name, slope in self._terms(block, coefficients, derivatives=True).first.items():
                weighted = slope if block.weights is None else slope * block.weights
                membership = sparse.csr_array((weighted, (local, np.arange(len(local)))))
                sums[:, self.spans[name]] = block.columns[name].grouped(membership)
            return present, sums

        total = np.zeros((groups.max() + 1, self.size))
        for present, sums in map_blocks(work, self._blocks, len(self.rows), progress):
            total[present] += sums
        return total if self._mixing is None else total @ self._mixing

    def predictive(self, theta: Floats, rows: slice = slice(None)) -> Predictive:
        """For the rows in ascending order of the outcome."""
        columns = {part: self.bases[part].columns.take(rows) for part in self.model.parts}
        return Predictive(self.distribution, self._predictors(columns, rows, self._mixed(theta)))

    def _mixed(self, theta: Floats) -> Floats:
        return theta if self._mixing is None else self._mixing @ theta

    def _predictors(self, columns: Mapping[str, Columns], rows: slice, coefficients: Floats) -> Predictors:
        parts = {part: columns[part].times(coefficients[self.spans[part]]) for part in self.model.parts}
        if self.rows.offset is not None:
            parts[COUNT] += self.rows.offset[rows]
        return Predictors(parts, coefficients[-1] if DISPERSION in self.spans else 0.0)

    def _terms(self, block: _Block, coefficients: Floats, derivatives: bool) -> RowTerms:
        return self.distribution.terms(
            block.counts, self._predictors(block.columns, block.rows, coefficients), derivatives
        )

    def _accumulate(self, block: _Block, terms: RowTerms) -> tuple[Floats, Floats]:
        score, hessian = np.zeros(self.size), np.zeros((self.size, self.size))
        columns, weights, spans = block.columns, block.weights, self.spans
        for name, slope in terms.first.items():
            score[spans[name]] = columns[name].weighted_sum(slope if weights is None else slope * weights)
        for (a, b), bend in terms.second.items():
            if spans[a].stop - spans[a].start < spans[b].stop - spans[b].start:
                a, b = b, a  # the narrower part is the one that gets scaled
            product = columns[a].cross(bend if weights is None else bend * weights, columns[b])
            hessian[spans[b], spans[a]] = product.T
            hessian[spans[a], spans[b]] = product
        return score, hessian

    @cached_property
    def _blocks(self) -> list[_Block]:
        groups = self.rows.groups(self.distribution.spikes)
        ones = np.ones((1, max(rows.stop - rows.start for rows, _ in groups)))
        return [
            _Block(
                rows,
                counts,
                {part: self.bases[part].columns.take(rows) for part in self.model.parts}
                | {DISPERSION: Columns(ones[:, : rows.stop - rows.start])},
                None if self.rows.weights is None else self.rows.weights[rows],
            )
            for rows, counts in groups
        ]

    @cached_property
    def _mixing(self) -> Floats | None:
        bases = [self.bases[part] for part in self.model.parts]
        if all(basis.mixing is None for basis in bases):
            return None
        diagonal = [basis.mix(np.eye(basis.rank)) for basis in bases]
        return np.asarray(block_diag(*diagonal, np.eye(int(DISPERSION in self.spans))))
