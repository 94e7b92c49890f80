"""A family on its own."""

import numpy as np

from engine.arrays import Floats
from engine.families.base import Family
from engine.families.counts import Counts
from engine.families.terms import RowTerms
from engine.structures.distribution import CountDistribution, Predictors


class Plain(CountDistribution):
    def __init__(self, family: Family) -> None:
        self._family = family

    def terms(self, counts: Counts, at: Predictors, derivatives: bool) -> RowTerms:
        return self._family.terms(counts, at.eta, at.phi, derivatives)

    def mean(self, at: Predictors) -> Floats:
        return self._family.mean(at.eta)

    def variance(self, at: Predictors) -> Floats:
        return self._family.variance(at.eta, at.phi)

    def survival(self, y: Floats, at: Predictors) -> Floats:
        return self._family.survival(y, at.eta, at.phi)

    def draw(self, rng: np.random.Generator, at: Predictors) -> Floats:
        return self._family.draw(rng, at.eta, at.phi)
