"""The negative binomial whose variance is quadratic in the mean; φ = log α."""

import math

import numpy as np

from engine.arrays import Floats
from engine.families import negative_binomial
from engine.families.base import Dispersion, Elsewhere, Family
from engine.families.counts import Counts
from engine.families.poisson import POISSON, draw_poisson
from engine.families.terms import RowTerms, with_dispersion


class NB2(Family):
    name = "nb2"
    label = "negative binomial (NB2)"
    short_label = "NB2"
    help = "The usual model for counts that vary more than a Poisson allows."
    variance_formula = "μ + αμ²"
    dispersion = Dispersion(
        "α", math.exp, from_ratio=lambda ratio, mean: math.log((ratio - 1) / mean), poisson_inside=False
    )
    nested = POISSON
    variance_power = 2
    citation = "Cameron and Trivedi 2013"
    elsewhere = Elsewhere(
        glmmtmb="nbinom2",
        pscl="negbin",
        r_note="R's dispersion (theta) is 1 / alpha.",
        stata={"": ("nbreg",), "zi-": ("zinb",), "zt-": ("tnbreg",)},
    )
    zero_score_citation = "Jansakul and Hinde 2009"
    truncated_limit = "the log-series distribution"
    is_usual = True

    def terms(self, counts: Counts, eta: Floats, phi: float, derivatives: bool) -> RowTerms:
        y, r = counts.values, np.exp(-phi)
        scale = np.exp(eta + phi)
        log_zero = np.log1p(scale) * -r
        value, coefficient = log_zero, np.zeros(3)
        if counts.positive:
            coefficient = counts.tabulate(lambda y: negative_binomial.log_coefficient(y, r, derivatives))
            value = log_zero + coefficient[0] - y * np.log1p(1 / scale)
        if not derivatives:
            return RowTerms(value)
        q = 1 / (1 + scale)
        p = scale * q
        damped_mean = r * p
        score = y * q - damped_mean
        cross = -score * p
        return with_dispersion(
            value,
            eta=score,
            phi=score - log_zero - coefficient[1],
            eta_eta=cross - damped_mean,
            eta_phi=cross,
            phi_phi=cross + damped_mean + log_zero + coefficient[2],
        )

    def variance(self, eta: Floats, phi: float) -> Floats:
        return np.exp(eta) + np.exp(2 * eta + phi)

    def survival(self, y: Floats, eta: Floats, phi: float) -> Floats:
        return negative_binomial.survival(y, math.exp(-phi), np.exp(eta + phi))

    def draw(self, rng: np.random.Generator, eta: Floats, phi: float) -> Floats:
        return draw_poisson(rng, np.asarray(rng.gamma(math.exp(-phi), np.exp(eta + phi))))
