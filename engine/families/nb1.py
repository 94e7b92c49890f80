"""The negative binomial whose variance is proportional to the mean; φ = log α."""

import math

import numpy as np

from engine.arrays import Floats
from engine.families import negative_binomial
from engine.families.base import Dispersion, Elsewhere, Family
from engine.families.counts import Counts
from engine.families.poisson import POISSON, draw_poisson
from engine.families.terms import RowTerms, with_dispersion


class NB1(Family):
    name = "nb1"
    label = "negative binomial (NB1)"
    short_label = "NB1"
    help = "More spread than a Poisson, by the same factor at every mean."
    variance_formula = "μ(1 + α)"
    dispersion = Dispersion(
        "α", math.exp, from_ratio=lambda ratio, _: math.log(ratio - 1), poisson_inside=False
    )
    nested = POISSON
    citation = "Cameron and Trivedi 2013"
    elsewhere = Elsewhere(
        glmmtmb="nbinom1",
        stata={"": ("nbreg", "dispersion(constant)"), "zt-": ("tnbreg", "dispersion(constant)")},
    )
    truncated_limit = "the log-series distribution"

    def terms(self, counts: Counts, eta: Floats, phi: float, derivatives: bool) -> RowTerms:
        y, alpha, r = counts.values, np.exp(phi), np.exp(eta - phi)
        log_zero = r * -np.log1p(alpha)
        value, coefficient = log_zero, np.zeros(3)
        if counts.positive:
            coefficient = negative_binomial.log_coefficient(y, r, derivatives)
            value = log_zero + coefficient[0] - y * np.log1p(1 / alpha)
        if not derivatives:
            return RowTerms(value)
        q = 1 / (1 + alpha)
        p = alpha * q
        damped_mean = r * p
        score, bend = coefficient[1] + log_zero, coefficient[2] + log_zero
        return with_dispersion(
            value,
            eta=score,
            phi=y * q - score - damped_mean,
            eta_eta=bend,
            eta_phi=-bend - damped_mean,
            phi_phi=bend + damped_mean * (2 - q) - y * (p * q),
        )

    def variance(self, eta: Floats, phi: float) -> Floats:
        return np.exp(eta) * (1 + math.exp(phi))

    def survival(self, y: Floats, eta: Floats, phi: float) -> Floats:
        return negative_binomial.survival(y, np.exp(eta - phi), math.exp(phi))

    def draw(self, rng: np.random.Generator, eta: Floats, phi: float) -> Floats:
        return draw_poisson(rng, np.asarray(rng.gamma(np.exp(eta - phi), math.exp(phi))))
