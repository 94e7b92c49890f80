"""Consul's generalised Poisson (GP-1); φ = log(1 + α)."""

import math
from collections.abc import Callable

import numpy as np

from engine.arrays import Floats
from engine.families.base import Dispersion, Elsewhere, Family, Phi
from engine.families.counts import ZEROS, Counts
from engine.families.poisson import POISSON
from engine.families.summation import bulk, summation_grid, summed_survival, tabled_draws
from engine.families.terms import RowTerms, with_dispersion

TOTAL_TOLERANCE = 1e-3
_MEANS_CHECKED = 2_000


class GeneralisedPoisson(Family):
    name = "genpois"
    label = "generalised Poisson"
    short_label = "GP"
    help = "More spread than a Poisson, with a long tail, or slightly less."
    variance_formula = "μ(1 + α)²"
    dispersion = Dispersion(
        "α",
        math.expm1,
        from_ratio=lambda ratio, _: math.log(ratio) / 2,
        poisson_inside=True,
        exponential="1 + α",
    )
    nested = POISSON
    citation = "Consul and Famoye 1992"
    elsewhere = Elsewhere(glmmtmb="genpois", r_note="R's dispersion is (1 + alpha)^2.")

    def terms(self, counts: Counts, eta: Floats, phi: Phi, derivatives: bool) -> RowTerms:
        y, theta = counts.values, np.exp(eta - phi)
        if not counts.positive:
            if not derivatives:
                return RowTerms(-theta)
            return with_dispersion(
                -theta, eta=-theta, phi=theta, eta_eta=-theta, eta_phi=theta, phi_phi=-theta
            )
        rate = theta - np.expm1(-phi) * y
        possible = rate > 0  # under a negative α, large counts cannot occur
        rate = np.where(possible, rate, 1.0)
        value = np.where(possible, eta - phi + (y - 1) * np.log(rate) - rate - counts.log_factorial, -np.inf)
        if not derivatives:
            return RowTerms(value)
        rate_phi = y * np.exp(-phi) - theta
        slope, bend = (y - 1) / rate - 1, (1 - y) / rate**2
        return with_dispersion(
            value,
            eta=1 + slope * theta,
            phi=slope * rate_phi - 1,
            eta_eta=(bend * theta + slope) * theta,
            eta_phi=(bend * rate_phi - slope) * theta,
            phi_phi=(bend * rate_phi - slope) * rate_phi,
        )

    def variance(self, eta: Floats, phi: Phi) -> Floats:
        return np.exp(eta + 2 * phi)

    def survival(self, y: Floats, eta: Floats, phi: Phi) -> Floats:
        possible = np.exp(eta - phi) > np.expm1(-phi) * (y + 1)
        return np.where(possible, summed_survival(self, y, eta, phi), 0.0)

    def draw(self, rng: np.random.Generator, eta: Floats, phi: Phi) -> Floats:
        return tabled_draws(self, rng, eta, phi)

    def objection(self, log_means: Callable[[], Floats], phi: Phi) -> str | None:
        if np.min(phi) >= 0:
            return None
        # The total is furthest from one at the smallest means, where the support is shortest.
        pairs = np.unique(log_means() + 1j * phi)
        pairs = pairs[pairs.imag < 0]
        narrowest = pairs[np.argsort(pairs.imag)[:_MEANS_CHECKED]]
        pairs = np.r_[pairs[:_MEANS_CHECKED], narrowest, pairs[:: len(pairs) // _MEANS_CHECKED + 1]]
        eta, phi = pairs.real, pairs.imag
        y, weights = summation_grid(*bulk(np.exp(eta), self.variance(eta, phi)))
        positive = self.terms(Counts(np.maximum(y, 1)), eta, phi, derivatives=False).value
        log_p = np.where(y < 0.5, self.terms(ZEROS, eta, phi, derivatives=False).value, positive)
        totals = np.sum(weights * np.exp(log_p), axis=0)
        worst = totals[place := np.argmax(np.abs(totals - 1))]
        if abs(worst - 1) <= TOTAL_TOLERANCE:
            return None
        alpha = math.expm1(phi[place])
        return (
            f"The counts vary too little for a generalised Poisson: at α = −{-alpha:.3f} its "
            f"probabilities sum to {worst:.4f} in some rows, not to 1. Use the COM-Poisson (cmp)."
        )
