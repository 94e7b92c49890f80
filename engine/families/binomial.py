"""Successes out of a total, with a logit link on their proportion."""

from abc import ABC
from typing import Self

import numpy as np
from scipy.special import betainc, expit, gammaln

from engine.arrays import Floats
from engine.families.base import Elsewhere, Family, Phi
from engine.families.counts import Counts
from engine.families.terms import COUNT, RowTerms


class OutOfTotal(Family, ABC):
    """The catalogue's families have no totals. Only the copy that `out_of` gives can compute."""

    has_total = True
    total: Floats

    def out_of(self, total: Floats | None) -> Self:
        assert total is not None
        bound = type(self)()
        bound.total = total
        return bound

    def link(self, mean: Floats | float) -> Floats:
        """A mean that no proportion could give has an infinite predictor."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(mean / np.maximum(self.total - mean, 0)))

    def rough_link(self, y: Floats) -> Floats:
        """The empirical logit."""
        return np.asarray(np.log((y + 0.5) / (np.maximum(self.total - y, 0) + 0.5)))

    def mean(self, eta: Floats) -> Floats:
        return np.asarray(self.total * expit(eta))

    def mean_slope(self, eta: Floats) -> Floats:
        return np.asarray(self.total * expit(eta) * expit(-eta))


class Binomial(OutOfTotal):
    name = "binomial"
    label = "binomial"
    short_label = "Binomial"
    help = "Each of a row’s trials succeeds independently, with the same chance."
    variance_formula = "np(1 − p)"
    elsewhere = Elsewhere(
        glm="binomial",
        glmmtmb="binomial",
        stata={"": ("glm", "family(binomial {total})")},
        stata_mixed=("melogit", "binomial({total})"),
    )
    is_usual = True

    def terms(self, counts: Counts, eta: Floats, phi: Phi, derivatives: bool) -> RowTerms:
        y, n = counts.values, self.total
        log_q = -np.maximum(eta, 0) - np.log1p(np.exp(-np.abs(eta)))
        value = n * log_q
        if counts.positive:  # gammaln is infinite at 0, −1, …, so a count above its total is impossible
            value = value + y * eta + (gammaln(n + 1) - gammaln(n - y + 1) - counts.log_factorial)
        if not derivatives:
            return RowTerms(value)
        p, q = np.exp(eta + log_q), np.exp(log_q)
        return RowTerms(value, {COUNT: y * q - (n - y) * p}, {(COUNT, COUNT): -n * p * q})

    def variance(self, eta: Floats, phi: Phi) -> Floats:
        return self.mean_slope(eta)

    def survival(self, y: Floats, eta: Floats, phi: Phi) -> Floats:
        return np.where(y < self.total, betainc(y + 1, np.maximum(self.total - y, 1), expit(eta)), 0.0)

    def draw(self, rng: np.random.Generator, eta: Floats, phi: Phi) -> Floats:
        return draw_binomial(rng, self.total, expit(eta))


BINOMIAL = Binomial()


def draw_binomial(rng: np.random.Generator, total: Floats, chance: Floats) -> Floats:
    return np.asarray(rng.binomial(total.astype(np.int64), chance), dtype=float)
