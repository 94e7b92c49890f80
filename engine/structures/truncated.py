"""A distribution given that the count is not zero."""

import numpy as np

from engine.arrays import Floats
from engine.families.counts import ZEROS, Counts
from engine.families.terms import COUNT, RowTerms, log_complement
from engine.structures.distribution import CountDistribution, Predictors

# As μ → 0 the distribution has a limit. It is reached to rounding long before this, and 0/0 comes after.
_LIMIT_REACHED = -150.0
_REJECTION_ROUNDS = 12


class Truncated(CountDistribution):
    allows_zero = False

    def __init__(self, whole: CountDistribution) -> None:
        self._whole, self.top = whole, whole.top

    def uncensored(self) -> CountDistribution:
        return Truncated(self._whole.uncensored())

    def terms(self, counts: Counts, at: Predictors, derivatives: bool) -> RowTerms:
        if not counts.positive:
            return RowTerms(np.full(at.eta.shape, -np.inf))
        is_beyond = at.eta.size > 0 and at.eta.min() < _LIMIT_REACHED
        near, derivatives = (_within_limit(at), True) if is_beyond else (at, derivatives)
        log_positive = log_complement(self._whole.terms(ZEROS, near, derivatives))
        terms = self._whole.terms(counts, near, derivatives) - log_positive
        if is_beyond:  # there the log-probability is linear in η
            terms.value = terms.value + np.round(terms.first[COUNT]) * (at.eta - near.eta)
        return terms

    def mean(self, at: Predictors) -> Floats:
        at = _within_limit(at)
        return self._whole.mean(at) / self._positive(at)

    def variance(self, at: Predictors) -> Floats:
        at = _within_limit(at)
        positive = self._positive(at)
        mean = self._whole.mean(at) / positive
        return np.maximum(self._whole.variance(at) / positive - (1 - positive) * mean**2, 0)

    def survival(self, y: Floats, at: Predictors) -> Floats:
        at = _within_limit(at)
        return np.where(y < 1, 1.0, np.minimum(self._whole.survival(y, at) / self._positive(at), 1))

    def draw(self, rng: np.random.Generator, at: Predictors) -> Floats:
        drawn = np.zeros(len(at.eta))
        for _ in range(_REJECTION_ROUNDS):
            rows = np.flatnonzero(drawn == 0)
            drawn[rows] = self._whole.draw(rng, at.take(rows))
        rows = np.flatnonzero(drawn == 0)
        drawn[rows] = self.invert(rng.random(len(rows)), at.take(rows))
        return drawn

    def _positive(self, at: Predictors) -> Floats:
        return -np.expm1(self._whole.terms(ZEROS, at, derivatives=False).value)


def _within_limit(at: Predictors) -> Predictors:
    return at.with_eta(np.maximum(at.eta, _LIMIT_REACHED))
