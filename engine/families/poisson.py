"""The Poisson family."""

import numpy as np
from scipy.special import gammainc

from engine.arrays import Floats
from engine.families.base import Elsewhere, Family, Phi
from engine.families.counts import Counts
from engine.families.terms import COUNT, RowTerms

_LARGEST_MEAN_TO_DRAW = 1e18


class Poisson(Family):
    name = "poisson"
    label = "Poisson"
    short_label = "Poisson"
    help = "The variance equals the mean: events happen independently."
    variance_formula = "μ"
    elsewhere = Elsewhere(
        glm="poisson",
        glmmtmb="poisson",
        pscl="poisson",
        fixest="fepois",
        stata={"": ("poisson",), "zi-": ("zip",), "zt-": ("tpoisson",)},
        stata_mixed=("mepoisson",),
        stata_top_coded="cpoisson",
    )
    zero_score_citation = "van den Broek 1995"
    is_usual = True

    def terms(self, counts: Counts, eta: Floats, phi: Phi, derivatives: bool) -> RowTerms:
        minus_mu = -np.exp(eta)
        y = counts.values
        value = y * eta + minus_mu - counts.log_factorial if counts.positive else minus_mu
        if not derivatives:
            return RowTerms(value)
        return RowTerms(value, {COUNT: y + minus_mu}, {(COUNT, COUNT): minus_mu})

    def variance(self, eta: Floats, phi: Phi) -> Floats:
        return np.exp(eta)

    def survival(self, y: Floats, eta: Floats, phi: Phi) -> Floats:
        return np.asarray(gammainc(y + 1, np.exp(eta)))

    def draw(self, rng: np.random.Generator, eta: Floats, phi: Phi) -> Floats:
        return draw_poisson(rng, np.exp(eta))


POISSON = Poisson()


def draw_poisson(rng: np.random.Generator, mean: Floats) -> Floats:
    return np.asarray(rng.poisson(np.minimum(mean, _LARGEST_MEAN_TO_DRAW)), dtype=float)
