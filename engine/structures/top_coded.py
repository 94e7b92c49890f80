"""A count that is recorded only up to a limit, as in “5 or more”: the distribution of min(Y, limit).

Truncation and inflation wrap it as they wrap a plain family, since neither touches counts so high.
"""

from collections.abc import Iterator

import numpy as np

from engine.arrays import Floats, Indices
from engine.families.counts import ZEROS, Counts
from engine.families.summation import bulk, summation_grid
from engine.families.terms import COUNT, DISPERSION, RowTerms, log_complement, log_sum
from engine.structures.distribution import CountDistribution, Predictors

_FIRST_TERMS, _MOST_TERMS = 8, 512
_NEGLIGIBLE = np.log(1e-14)
_CELLS_AT_ONCE = 65_536
_SURE = 1 - 1e-10
# A share of the positive counts. Taking away those below the limit has lost three digits here, so a smaller
# tail is summed itself.
_SMALL_TAIL = np.log(1e-3)
# Nothing holds down the mean of a row at the limit. Its tail is 1 long before this, and overflow comes after.
_LIMIT_REACHED = 150.0


class TopCoded(CountDistribution):
    def __init__(self, whole: CountDistribution, top: float) -> None:
        self._whole, self.top = whole, top

    def uncensored(self) -> CountDistribution:
        return self._whole

    def terms(self, counts: Counts, at: Predictors, derivatives: bool) -> RowTerms:
        if counts.shared == self.top:
            return self._tail(at, derivatives)
        terms = self._whole.terms(counts, at, derivatives)
        if np.any(beyond := counts.values > self.top):
            terms.value = np.where(beyond, -np.inf, terms.value)
        return terms

    def mean(self, at: Predictors) -> Floats:
        return self._moments(at)[0]

    def variance(self, at: Predictors) -> Floats:
        return self._moments(at)[1]

    def survival(self, y: Floats, at: Predictors) -> Floats:
        return np.where(y < self.top, self._whole.survival(np.minimum(y, self.top), at), 0.0)

    def draw(self, rng: np.random.Generator, at: Predictors) -> Floats:
        return np.minimum(self._whole.draw(rng, at), self.top)

    @np.errstate(all="ignore")
    def _tail(self, at: Predictors, derivatives: bool) -> RowTerms:
        """log P(Y ≥ top). No family has its derivatives in the dispersion in closed form, so all are sums."""
        shape, at = at.eta.shape, _within_limit(at)
        tail, rows = RowTerms(np.zeros(at.eta.size)), np.arange(at.eta.size)
        if self.top <= _MOST_TERMS:
            is_done = np.empty(len(rows), bool)
            for some in _chunks(rows, self.top):
                own = at.take(some)
                positive = log_complement(self._whole.terms(ZEROS, own, derivatives))
                below = log_sum(self._whole.terms(self._below, own, derivatives))
                share = log_complement(below - positive)
                tail.put(some, positive + share)
                is_done[some] = share.value > _SMALL_TAIL
            rows = rows[~is_done]
        is_long = np.ones(len(rows), bool)
        for places in _chunks(np.arange(len(rows)), _FIRST_TERMS):
            terms = self._whole.terms(self._first_above, at.take(rows[places]), derivatives)
            tail.put(rows[places], total := log_sum(terms))
            is_long[places] = ~(terms.value[-1] < total.value + _NEGLIGIBLE)
        for values in (tail.value, *tail.first.values(), *tail.second.values()):
            values[rows[is_long]] = 0  # it stays so for a row that is sure to pass the limit
        for some, y, weights in self._above(at, rows[is_long]):
            terms = self._whole.terms(Counts(y), at.take(some), derivatives)
            tail.put(some, log_sum(terms + RowTerms(np.log(weights))))
        return tail.reshaped(shape)

    def _moments(self, at: Predictors) -> tuple[Floats, Floats]:
        shape, at, top = at.eta.shape, _within_limit(at), self.top
        mean, variance = self._whole.mean(at), self._whole.variance(at)
        low, high = bulk(mean, variance)
        mean[low >= top], variance[low >= top] = top, 0
        rows = np.flatnonzero((low < top) & (top < high))
        if top <= _MOST_TERMS:
            for some in _chunks(rows, top):
                y, p = self._below.values, np.exp(self._whole.terms(self._below, at.take(some), False).value)
                log_zero = self._whole.terms(ZEROS, at.take(some), False).value
                at_top = np.maximum(-np.expm1(log_zero) - p.sum(axis=0), 0)
                mean[some] = own = y[:, 0] @ p + top * at_top
                ends = np.exp(log_zero) * own**2 + at_top * (top - own) ** 2
                variance[some] = ends + np.sum(p * (y - own) ** 2, axis=0)
        else:
            for some, y, weights in self._above(at, rows):
                p = weights * np.exp(self._whole.terms(Counts(y), at.take(some), False).value)
                lost = p * (y - top)
                excess, sure = lost.sum(axis=0), some[p.sum(axis=0) > _SURE]
                variance[some] -= np.sum(lost * (y + top - 2 * mean[some]), axis=0) + excess**2
                mean[some] -= excess
                mean[sure], variance[sure] = top, 0  # what is left of them is rounding
        return mean.clip(0, top).reshape(shape), variance.clip(0, top**2 / 4).reshape(shape)

    @property
    def _below(self) -> Counts:
        """The positive counts that are recorded as they are, one a line."""
        return Counts(np.arange(1, self.top)[:, None])

    @property
    def _first_above(self) -> Counts:
        """They are all that matters of a tail far above the mean, as at a mixed model's outer nodes."""
        return Counts(np.arange(self.top, self.top + _FIRST_TERMS)[:, None])

    def _above(self, at: Predictors, rows: Indices) -> Iterator[tuple[Indices, Floats, Floats]]:
        """For some rows at a time, points and weights for a sum from the limit up.

        A row that is all but sure to pass the limit is left out.
        """
        for some in _chunks(rows, _MOST_TERMS):
            mean = self._whole.mean(at.take(some))
            low, high = bulk(mean, self._whole.variance(at.take(some)))
            if (is_open := ~(low >= self.top)).any():
                span = np.nan_to_num(np.ceil(high - np.minimum(mean, self.top))[is_open], nan=1)
                steps, weights = summation_grid(np.zeros(len(span)), span)
                yield some[is_open], self.top + steps, weights


def _chunks(rows: Indices, terms: float) -> list[Indices]:
    size = max(int(_CELLS_AT_ONCE // terms), 1)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _within_limit(at: Predictors) -> Predictors:
    """The count part and the dispersion, each as one line."""
    parts = {COUNT: np.minimum(at.eta, _LIMIT_REACHED).ravel()}
    if DISPERSION in at.parts:
        parts[DISPERSION] = np.broadcast_to(at.phi, at.eta.shape).ravel()
    return Predictors(parts, at.phi)
