"""Each row's predictive distribution: all that tests, residuals, plots and scores know of a model."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Indices, Mask
from engine.families.counts import Counts
from engine.structures.distribution import CountDistribution, Predictors
from engine.structures.inflated import Inflated


@dataclass(frozen=True)
class Predictive:
    """A count `y` is one number for all rows, one for each row, or any array that broadcasts with them."""

    distribution: CountDistribution
    at: Predictors

    def __len__(self) -> int:
        return len(self.at.eta)

    def take(self, rows: Indices | Mask | slice) -> "Predictive":
        return Predictive(self.distribution, self.at.take(rows))

    @property
    def uncensored(self) -> "Predictive":
        """Of the count itself, where the outcome is top-coded. Effects and predictions are about that."""
        return Predictive(self.distribution.uncensored(), self.at)

    @np.errstate(all="ignore")
    def mean(self) -> Floats:
        return self.distribution.mean(self.at)

    @np.errstate(all="ignore")
    def variance(self) -> Floats:
        return self.distribution.variance(self.at)

    @np.errstate(all="ignore")
    def log_pmf(self, y: Floats | float) -> Floats:
        if np.ndim(y) == 0:
            return self.distribution.terms(Counts(y), self.at, derivatives=False).value
        log_p = self.distribution.terms(Counts(np.maximum(y, 1)), self.at, derivatives=False).value
        for special in {0.0, *self.distribution.special}:
            log_p = np.where(y == special, self.log_pmf(special), log_p)
        return log_p

    def pmf(self, y: Floats | float) -> Floats:
        return np.exp(self.log_pmf(y))

    @np.errstate(all="ignore")
    def survival(self, y: Floats | float) -> Floats:
        """P(Y > y)"""
        return np.where(np.less(y, 0), 1.0, self.distribution.survival(np.maximum(y, 0.0), self.at))

    def cdf(self, y: Floats | float) -> Floats:
        return 1 - self.survival(y)

    @np.errstate(all="ignore")
    def quantile(self, probability: Floats | float) -> Floats:
        return self.distribution.invert(np.broadcast_to(1 - probability, len(self)), self.at)

    @np.errstate(all="ignore")
    def draw(self, rng: np.random.Generator) -> Floats:
        return self.distribution.draw(rng, self.at)

    def spike_shares(self) -> dict[str, Floats]:
        """For the `zero` and `k` parts that the model has, each row's π."""
        return self.distribution.shares(self.at)[0] if isinstance(self.distribution, Inflated) else {}
