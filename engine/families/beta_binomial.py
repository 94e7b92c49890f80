"""The beta-binomial: each row draws its own chance from a Beta(a, b), and φ = logit ρ.

With mean proportion p and s = (1 − ρ)/ρ, the shapes are a = sp and b = s(1 − p).
"""

import math

import numpy as np
from scipy.special import betainc, expit, log_expit

from engine.arrays import Floats
from engine.families.base import Dispersion, Elsewhere, Phi
from engine.families.binomial import BINOMIAL, OutOfTotal, draw_binomial
from engine.families.counts import Counts
from engine.families.gamma import log_coefficient
from engine.families.terms import RowTerms, with_dispersion

_LIMIT_REACHED = 150.0  # in η; the shapes would underflow soon after
_RARE = 1e-4
_EXACT_TERMS = 300
_SCORES = np.linspace(-8, 8, 33)[:, None]


def _from_ratio(ratio: float, total: float) -> float:
    rho = min((ratio - 1) / max(total - 1, 1), 0.9)
    return math.log(rho / (1 - rho))


class BetaBinomial(OutOfTotal):
    name = "betabinomial"
    label = "beta-binomial"
    short_label = "Beta-binomial"
    help = "The usual model for proportions that vary more than a binomial allows."
    variance_formula = "np(1 − p)(1 + (n − 1)ρ)"
    dispersion = Dispersion(
        "ρ",
        lambda phi: float(expit(phi)),
        from_ratio=_from_ratio,
        poisson_inside=False,
        exponential="ρ / (1 − ρ)",
        slope=lambda phi: float(expit(phi) * expit(-phi)),
    )
    nested = BINOMIAL
    citation = "Williams 1975"
    elsewhere = Elsewhere(glmmtmb="betabinomial", r_note="R's dispersion (phi) is (1 - rho) / rho.")
    is_usual = True

    def terms(self, counts: Counts, eta: Floats, phi: Phi, derivatives: bool) -> RowTerms:
        y, n, eta = counts.values, self.total, eta.clip(-_LIMIT_REACHED, _LIMIT_REACHED)
        p, q, s = expit(eta), expit(-eta), np.exp(-phi)
        has_rare = not counts.positive and bool((p < _RARE).any())
        wanted = derivatives or has_rare
        wins = _coefficient(y, s * p, wanted) if counts.positive else np.zeros(3)
        losses, both = _coefficient(n - y, s * q, wanted), _of_totals(n, s, wanted)
        value = np.where(y <= n, wins[0] + losses[0] - both[0], -np.inf)
        if not wanted:
            return RowTerms(value)
        in_phi, in_phi_twice = both[1] - wins[1] - losses[1], wins[2] + losses[2] - both[2]
        if has_rare:
            # A hurdle divides by 1 − P(0), which these differences lose to rounding as b nears s. Over so
            # short a step, each is the step times the average of the next derivative.
            step, is_rare = log_expit(-eta), p < _RARE
            third = (_of_totals(n, s * 1.001, True)[2] - both[2]) / math.log(1.001)
            value = np.where(is_rare, step * (losses[1] + both[1]) / 2, value)
            in_phi = np.where(is_rare, -step * (losses[2] + both[2]) / 2, in_phi)
            in_phi_twice = np.where(is_rare, step * third, in_phi_twice)
        if not derivatives:
            return RowTerms(value)
        return with_dispersion(
            value,
            eta=wins[1] * q - losses[1] * p,
            phi=in_phi,
            eta_eta=wins[2] * q * q + losses[2] * p * p - (wins[1] + losses[1]) * p * q,
            eta_phi=losses[2] * p - wins[2] * q,
            phi_phi=in_phi_twice,
        )

    def variance(self, eta: Floats, phi: Phi) -> Floats:
        return np.asarray(self.mean_slope(eta) * (1 + (self.total - 1) * expit(phi)))

    def survival(self, y: Floats, eta: Floats, phi: Phi) -> Floats:
        y, n, eta, phi = np.broadcast_arrays(y, self.total, eta.clip(-_LIMIT_REACHED, _LIMIT_REACHED), phi)
        tail = np.zeros(y.shape)
        # Sum from the nearer end, or integrate where both are far.
        is_far = np.minimum(y + 1, n - y) > _EXACT_TERMS
        is_low, is_high = ~is_far & (y + 1 < n - y), ~is_far & (y + 1 >= n - y) & (y < n)
        if is_low.any():
            log_zero, rest = self._up_to(y[is_low], n[is_low], eta[is_low], phi[is_low])
            tail[is_low] = -np.expm1(log_zero) - rest
        if is_high.any():  # of the failures
            log_zero, rest = self._up_to((n - y - 1)[is_high], n[is_high], -eta[is_high], phi[is_high])
            tail[is_high] = np.exp(log_zero) + rest
        if is_far.any():
            tail[is_far] = _integrated_tail(y[is_far], n[is_far], *_shapes(eta[is_far], phi[is_far]))
        return tail.clip(0, 1)

    def _up_to(self, last: Floats, n: Floats, eta: Floats, phi: Floats) -> tuple[Floats, Floats]:
        """log P(0), and P(1 ≤ Y ≤ last), each probability from the one before."""
        log_zero = self.out_of(n).terms(Counts(0.0), eta, phi, derivatives=False).value
        order = np.argsort(-last)  # so that the rows still summing come first
        last, n, log_p = last[order], n[order], log_zero[order]
        (a, b), sums = _shapes(eta[order], phi[order]), np.zeros(len(n))
        for y in range(int(last[0])):
            rows = slice(int(np.searchsorted(-last, -y)))
            left = n[rows] - y
            log_p[rows] += np.log(left * (y + a[rows]) / ((y + 1) * (left - 1 + b[rows])))
            sums[rows] += np.exp(log_p[rows])
        return log_zero, sums[np.argsort(order)]

    def draw(self, rng: np.random.Generator, eta: Floats, phi: Phi) -> Floats:
        shapes = _shapes(eta.clip(-_LIMIT_REACHED, _LIMIT_REACHED), phi)
        return draw_binomial(rng, self.total, np.asarray(rng.beta(*shapes)))


def _shapes(eta: Floats, phi: Phi) -> tuple[Floats, Floats]:
    return expit(eta) * np.exp(-phi), expit(-eta) * np.exp(-phi)


def _coefficient(count: Floats, shape: Floats | float, derivatives: bool) -> Floats:
    """As `log_coefficient`, but the count may be 0."""
    count, shape = np.broadcast_arrays(count, shape)
    if not count.size:
        return np.zeros((3, *count.shape))
    return log_coefficient(np.maximum(count, 1), shape, derivatives) * (count > 0)


def _of_totals(n: Floats, s: Floats | float, derivatives: bool) -> Floats:
    """Once for each total, where those are fewer than the rows."""
    if np.ndim(s) or not n.size or n.max() > n.size:
        return _coefficient(n, s, derivatives)
    return _coefficient(np.arange(n.max() + 1), s, derivatives)[:, n.astype(np.intp)]


def _integrated_tail(y: Floats, n: Floats, a: Floats, b: Floats) -> Floats:
    """Y > y if the row's chance passes the (y + 1)th lowest of n uniforms, which is a Beta(y + 1, n − y).

    The narrower of the two betas is nearly normal on the logit scale, where the trapezoid rule suits it.
    """
    is_over_chance = 1 / a + 1 / b < 1 / (y + 1) + 1 / (n - y)
    (c, d), (e, f) = np.where(is_over_chance, [(a, b), (y + 1, n - y)], [(y + 1, n - y), (a, b)])
    nodes = np.log(c / d) + np.sqrt(1 / c + 1 / d) * _SCORES
    log_density = c * log_expit(nodes) + d * log_expit(-nodes)
    weights = np.exp(log_density - log_density.max(axis=0))
    e, f = np.where(is_over_chance, (e, f), (f, e))
    tails = betainc(e, f, expit(np.where(is_over_chance, nodes, -nodes)))
    return np.asarray(np.sum(weights * tails, axis=0) / weights.sum(axis=0))
