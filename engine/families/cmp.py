"""The Conway–Maxwell–Poisson, parametrised by its mean (Huang 2017); φ = log ν."""

import math

import numpy as np

from engine.arrays import Floats
from engine.families.base import Dispersion, Elsewhere, Family, Phi
from engine.families.cmp_series import centred_log_factorial, series_at
from engine.families.counts import Counts
from engine.families.poisson import POISSON
from engine.families.summation import summed_survival, tabled_draws
from engine.families.terms import RowTerms, with_dispersion


class ComPoisson(Family):
    name = "cmp"
    label = "COM-Poisson"
    short_label = "CMP"
    help = "Less spread than a Poisson, as in litter or clutch sizes, or somewhat more."
    variance_formula = "about μ/ν"
    dispersion = Dispersion(
        "ν",
        math.exp,
        from_ratio=lambda ratio, _: -math.log(ratio),
        poisson_inside=True,
        rises_with_spread=False,
    )
    nested = POISSON
    citation = "Huang 2017"
    elsewhere = Elsewhere(glmmtmb="compois", r_note="R's dispersion is 1 / nu. This fit can take minutes.")

    def terms(self, counts: Counts, eta: Floats, phi: Phi, derivatives: bool) -> RowTerms:
        nu, mu = np.exp(phi), np.exp(eta)
        series = series_at(eta, nu)
        deviation = counts.values - mu
        centred = centred_log_factorial(counts, mu)
        if counts.positive:
            tilt = series.tilt + np.minimum(eta, 0) - np.log1p(np.exp(-np.abs(eta)))
            value = deviation * tilt - nu * centred - series.log_total
        else:
            value = mu * series.log_zero_per_mean
        if not derivatives:
            return RowTerms(value)
        size = mu / (1 + mu)
        score = deviation * series.mean_per_variance
        nu_score = size * (series.centred_mean + series.centred_slope * deviation) - centred
        nu_bend = -size * series.residual_variance - deviation * series.residual_skew
        return with_dispersion(
            value,
            eta=score,
            phi=nu * nu_score,
            eta_eta=score - series.mean_per_variance * (mu + score * series.skew),
            eta_phi=nu * score * series.variance_decline,
            phi_phi=nu * (nu_score + nu * nu_bend),
        )

    def variance(self, eta: Floats, phi: Phi) -> Floats:
        return np.exp(eta) / series_at(eta, np.exp(phi)).mean_per_variance

    def survival(self, y: Floats, eta: Floats, phi: Phi) -> Floats:
        return summed_survival(self, y, eta, phi)

    def draw(self, rng: np.random.Generator, eta: Floats, phi: Phi) -> Floats:
        return tabled_draws(self, rng, eta, phi)
