"""A count process mixed with spikes at 0, at k or at both. Over a truncated distribution, it is a hurdle."""

from collections.abc import Mapping
from copy import copy

import numpy as np

from engine.arrays import Floats
from engine.families.counts import Counts
from engine.families.terms import RowTerms, log_add
from engine.structures.distribution import CountDistribution, Predictors
from engine.structures.links import Link, Shares

# Nothing holds down the mean of a row that a spike explains. The process gives the spike's value no
# probability long before this, and moments overflow soon after.
_LIMIT_REACHED = 150.0


class Inflated(CountDistribution):
    def __init__(self, process: CountDistribution, spikes: Mapping[str, float], link: Link) -> None:
        """`spikes` maps each part to the value that it inflates."""
        self._process = process
        self._values = spikes
        self._link = link
        self.spikes, self.top = tuple(spikes.values()), process.top

    def uncensored(self) -> CountDistribution:
        other = copy(self)
        other._process = self._process.uncensored()
        other.top = other._process.top
        return other

    def terms(self, counts: Counts, at: Predictors, derivatives: bool) -> RowTerms:
        odds, process_share = self._log_shares(at, derivatives)
        for part, value in self._values.items():
            if counts.shared == value == 0 and not self._process.allows_zero:
                return process_share + odds[part]
            if counts.shared == value:
                at = _within_limit(at)
                return process_share + log_add(odds[part], self._process.terms(counts, at, derivatives))
        return process_share + self._process.terms(counts, at, derivatives)

    def shares(self, at: Predictors) -> tuple[dict[str, Floats], Floats]:
        """The probability that a row comes from each spike, and from the count process."""
        odds, process = self._log_shares(at, derivatives=False)
        return {part: np.exp(odds[part].value + process.value) for part in odds}, np.exp(process.value)

    def mean(self, at: Predictors) -> Floats:
        at = _within_limit(at)
        spikes, process = self.shares(at)
        return sum((spikes[part] * k for part, k in self._values.items()), process * self._process.mean(at))

    def variance(self, at: Predictors) -> Floats:
        at = _within_limit(at)
        spikes, process = self.shares(at)
        mean = self.mean(at)
        within = process * (self._process.variance(at) + (self._process.mean(at) - mean) ** 2)
        return sum((spikes[part] * (k - mean) ** 2 for part, k in self._values.items()), within)

    def survival(self, y: Floats, at: Predictors) -> Floats:
        spikes, process = self.shares(at)
        tail = process * self._process.survival(y, _within_limit(at))
        return sum((spikes[part] * (y < k) for part, k in self._values.items()), tail)

    def draw(self, rng: np.random.Generator, at: Predictors) -> Floats:
        drawn = self._process.draw(rng, _within_limit(at))
        chance = rng.random(len(drawn))
        for part, share in self.shares(at)[0].items():
            drawn[(chance >= 0) & (chance < share)] = self._values[part]
            chance -= share
        return drawn

    def _log_shares(self, at: Predictors, derivatives: bool) -> Shares:
        return self._link.shares({part: at.parts[part] for part in self._values}, derivatives)


def _within_limit(at: Predictors) -> Predictors:
    return at.with_eta(np.minimum(at.eta, _LIMIT_REACHED))
