"""A cheap stand-in for the likelihood of a model with a faint spike at k, which takes many steps to find."""

from functools import cached_property

import numpy as np

from engine.arrays import Floats
from engine.families.terms import RowTerms, log_add
from engine.fitting.basis import Basis
from engine.fitting.independent.likelihood import Likelihood, RowBlock
from engine.fitting.independent.optimum import Optimum
from engine.fitting.optimiser.objective import Point
from engine.fitting.threads import map_blocks
from engine.progress import Progress
from engine.structures.catalogue import ZERO, K
from engine.structures.links import Link

_TIGHT = 0.25  # an `Optimum.error`
_LAST_STEP, _LAST_GAIN = 0.01, 1e-4  # about as near as it is to the true likelihood


class FaintSpike(Likelihood):
    """The log-likelihood without the spike, plus what the spike adds to it.

    The other parameters hardly leave the optimum `without` it. There the first is quadratic, and a row's
    log-probability is linear, so no family need be evaluated. Rows that are not at k just lose a share.
    """

    def __init__(self, exact: Likelihood, without: Optimum, link: Link, progress: Progress) -> None:
        super().__init__(exact.model, exact.distribution, exact.rows, exact.bases)
        self._top, self._link, self._k = without.point, link, self.distribution.spikes[-1]
        nested = without.likelihood
        self._shared = np.r_[tuple(self.spans[part] for part in nested.spans)]
        self._origin = np.zeros(self.size)
        self._origin[self._shared] = without.point.theta
        self._origin = self._mixed(self._origin)

        def fixed(block: RowBlock) -> tuple[Floats | float, RowTerms | None]:
            """The count process's log share, against which a spike's odds are given; and log P(k)."""
            at = self._predictors(block.columns, block.rows, self._origin)
            share = link.shares({ZERO: at.parts[ZERO]}, False)[1].value if ZERO in at.parts else 0.0
            is_at_k = block.counts.shared == self._k
            return share, nested.distribution.terms(block.counts, at, True) if is_at_k else None

        self._fixed = dict(
            zip(self._blocks, map_blocks(fixed, self._blocks, self.n_rows, progress), strict=True)
        )

    @staticmethod
    def suits(exact: Likelihood, without: Optimum) -> bool:
        """Whether that model lacks just the spike, and the rows hold all its parameters tightly."""
        if set(exact.spans) - set(without.likelihood.spans) != {K} or exact.has_random_effects:
            return False
        at_k, is_wide = exact.rows.span(exact.distribution.spikes[-1]), exact.is_wide
        return at_k.stop > at_k.start and not (is_wide or without.at_edge) and without.error < _TIGHT

    def may_end_with(self, length: float, gain: float) -> bool:
        return length < _LAST_STEP and gain < _LAST_GAIN

    def evaluate(self, theta: Floats, progress: Progress) -> Point:
        added, top, shared = super().evaluate(theta, progress), self._top, self._shared
        step = theta[shared] - top.theta
        added.score[shared] += top.score + top.hessian @ step
        added.hessian[np.ix_(shared, shared)] += top.hessian
        without = top.loglik + float(step @ (top.score + top.hessian @ step / 2))
        return Point(theta, without + added.loglik, added.score, added.hessian)

    def _terms(self, block: RowBlock, coefficients: Floats, derivatives: bool) -> RowTerms:
        def moved(part: str) -> Floats:
            return block.columns[part].times((coefficients - self._origin)[self.spans[part]])

        share, known = self._fixed[block]
        odds, lost = self._link.shares({K: moved(K) + share}, derivatives)
        if not known:
            return lost
        value = sum((slope * moved(part) for part, slope in known.first.items()), known.value)
        return lost + log_add(odds[K] - RowTerms(value, known.first), RowTerms(np.zeros(())))

    @cached_property
    def _leaping(self) -> list[tuple[Basis, slice, float]]:
        """The rows at k are enough to tell."""
        basis = self.bases[K]
        return [(basis.take(np.r_[self.rows.span(self._k)]), self.spans[K], basis.reach)]
