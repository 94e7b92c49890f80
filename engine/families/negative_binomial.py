"""NB1 and NB2: gamma mixtures of Poissons with shape r and scale a = μ/r. In both, φ = log α."""

import math

import numpy as np
from scipy.special import betainc, betaincc

from engine.arrays import Floats
from engine.families.base import Dispersion, Elsewhere, Family, Phi
from engine.families.counts import Counts
from engine.families.gamma import log_coefficient
from engine.families.poisson import POISSON, draw_poisson
from engine.families.terms import RowTerms, with_dispersion

# Predictors can take some rows far towards α = 0 or ∞. The limit is reached long before this, overflow after.
_LIMIT_REACHED = 100.0


def _within_limit(phi: Phi) -> Phi:
    return np.clip(phi, -_LIMIT_REACHED, _LIMIT_REACHED) if isinstance(phi, np.ndarray) else phi


def _survival(y: Floats, r: Floats | float, scale: Floats | float) -> Floats:
    y, r, scale = np.broadcast_arrays(y, r, scale)
    tail = np.empty(y.shape)
    # Near 1, scale / (1 + scale) has lost its digits, so its complement is used.
    huge = scale > 1e4
    usual = ~huge
    tail[usual] = betainc(y[usual] + 1, r[usual], scale[usual] / (1 + scale[usual]))
    tail[huge] = betaincc(r[huge], y[huge] + 1, 1 / (1 + scale[huge]))
    return tail


class NB1(Family):
    """The variance is proportional to the mean."""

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
        stata_mixed=("menbreg", "dispersion(constant)"),
    )
    truncated_limit = "the log-series distribution"

    def terms(self, counts: Counts, eta: Floats, phi: Phi, derivatives: bool) -> RowTerms:
        phi = _within_limit(phi)
        y, alpha, r = counts.values, np.exp(phi), np.exp(eta - phi)
        log_zero = r * -np.log1p(alpha)
        value, coefficient = log_zero, np.zeros(3)
        if counts.positive:
            coefficient = log_coefficient(y, r, derivatives)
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

    def variance(self, eta: Floats, phi: Phi) -> Floats:
        return np.exp(eta) + np.exp(eta + phi)

    def survival(self, y: Floats, eta: Floats, phi: Phi) -> Floats:
        phi = _within_limit(phi)
        return _survival(y, np.exp(eta - phi), np.exp(phi))

    def draw(self, rng: np.random.Generator, eta: Floats, phi: Phi) -> Floats:
        phi = _within_limit(phi)
        return draw_poisson(rng, np.asarray(rng.gamma(np.exp(eta - phi), np.exp(phi))))


class NB2(Family):
    """The variance is quadratic in the mean."""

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
        fixest="fenegbin",
        r_note="R's dispersion (theta) is 1 / alpha.",
        stata={"": ("nbreg",), "zi-": ("zinb",), "zt-": ("tnbreg",)},
        stata_mixed=("menbreg",),
        stata_dispersion="gnbreg",
    )
    zero_score_citation = "Jansakul and Hinde 2009"
    truncated_limit = "the log-series distribution"
    is_usual = True

    def terms(self, counts: Counts, eta: Floats, phi: Phi, derivatives: bool) -> RowTerms:
        phi = _within_limit(phi)
        y, r = counts.values, np.exp(-phi)
        scale = np.exp(eta + phi)
        log_zero = np.log1p(scale) * -r
        value, coefficient = log_zero, np.zeros(3)
        if counts.positive:
            if isinstance(phi, np.ndarray) and phi.shape[-1:] != (1,):  # it differs from row to row
                coefficient = log_coefficient(y, r, derivatives)
            else:
                coefficient = counts.tabulate(lambda y: log_coefficient(y, r, derivatives))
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

    def variance(self, eta: Floats, phi: Phi) -> Floats:
        return np.exp(eta) + np.exp(2 * eta + phi)

    def survival(self, y: Floats, eta: Floats, phi: Phi) -> Floats:
        phi = _within_limit(phi)
        return _survival(y, np.exp(-phi), np.exp(eta + phi))

    def draw(self, rng: np.random.Generator, eta: Floats, phi: Phi) -> Floats:
        phi = _within_limit(phi)
        return draw_poisson(rng, np.asarray(rng.gamma(np.exp(-phi), np.exp(eta + phi))))
