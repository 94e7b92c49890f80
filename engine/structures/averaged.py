"""A row's distribution in the population of groups: integrated over normal random effects.

Beside each part's linear predictor, `Predictors.parts` holds each effect's loading: what one standard
deviation of it adds to that row. A row whose loadings are 0 has the distribution of a given group.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, reduce
from itertools import product

import numpy as np

from engine.arrays import Floats
from engine.families.base import Family
from engine.families.counts import Counts
from engine.families.terms import COUNT, RowTerms
from engine.structures.distribution import CountDistribution, Plain, Predictors
from engine.structures.inflated import Inflated
from engine.structures.links import Link, Shares

_MOST_POINTS = 151
_POINTS_ROUND_A_COUNT = 96
_REACH = 8.0  # in standard deviations


@cache
def gauss_hermite(points: int) -> tuple[Floats, Floats]:
    """Nodes and weights for the mean of a function of a standard normal."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(points)
    return nodes, weights / weights.sum()


def combined_sd(at: Predictors, effects: Sequence[str]) -> Floats:
    return np.asarray(np.sqrt(sum((at.parts[name] ** 2 for name in effects), np.zeros(len(at.eta)))))


def normal_rule(sd: Floats) -> list[tuple[float, float]]:
    """Enough points for a smooth function that grows no faster than exp(2η)."""
    widest = min(float(np.nanmax(sd, initial=0)), 10)
    points = min(math.ceil(8 + 8 * widest + 4 * widest**2), _MOST_POINTS) if widest else 1
    return list(zip(*gauss_hermite(points), strict=True))


class AveragedProcess(CountDistribution):
    """A distribution without spikes. It gives no derivatives."""

    def __init__(self, given: CountDistribution, family: Family, effects: Sequence[str]) -> None:
        self._given, self._family, self._effects = given, family, effects
        self.allows_zero, self.top = given.allows_zero, given.top

    def uncensored(self) -> CountDistribution:
        return AveragedProcess(self._given.uncensored(), self._family, self._effects)

    def terms(self, counts: Counts, at: Predictors, derivatives: bool) -> RowTerms:
        nodes = self._round(counts.values, at)
        logs = (self._given.terms(counts, moved, False).value + log_weight for moved, log_weight in nodes)
        return RowTerms(reduce(np.logaddexp, (np.fmax(values, -np.inf) for values in logs)))

    def mean(self, at: Predictors) -> Floats:
        if isinstance(self._given, Plain) and at.total is None:  # the mean of a lognormal
            return self._given.mean(at.with_eta(at.eta + combined_sd(at, self._effects) ** 2 / 2))
        return self._average(self._given.mean, at)

    def variance(self, at: Predictors) -> Floats:
        given, mean = self._given, self.mean(at)
        return self._average(lambda moved: given.variance(moved) + (given.mean(moved) - mean) ** 2, at)

    def survival(self, y: Floats, at: Predictors) -> Floats:
        tails = (self._given.survival(y, moved) * np.exp(weight) for moved, weight in self._round(y, at))
        return np.minimum(reduce(np.add, tails), 1)

    def draw(self, rng: np.random.Generator, at: Predictors) -> Floats:
        return self._given.draw(rng, at.with_eta(rng.normal(at.eta, combined_sd(at, self._effects))))

    def _average(self, function: Callable[[Predictors], Floats], at: Predictors) -> Floats:
        sd = combined_sd(at, self._effects)
        return reduce(np.add, (w * function(at.with_eta(at.eta + node * sd)) for node, w in normal_rule(sd)))

    def _round(self, y: Floats, at: Predictors) -> Iterator[tuple[Predictors, Floats]]:
        """Nodes with their log weights, for a probability that changes fast where the mean passes `y`.

        This is the trapezoid rule after a sinh transformation, which crowds the nodes there.
        """
        if not (sd := combined_sd(at, self._effects)).any():
            yield at, np.zeros(())
            return
        family = self._family.out_of(at.total)
        passing = np.atleast_1d(family.rough_link(y))
        spread = np.sqrt(family.variance(passing, at.phi)) / family.mean_slope(passing)
        centre = np.clip((passing - at.eta) / np.maximum(sd, 1e-9), -1.5 * _REACH, 1.5 * _REACH)
        width = spread / np.maximum(sd, spread)
        low = np.arcsinh(np.minimum(-_REACH - centre, -2) / width)
        step = (np.arcsinh(np.maximum(_REACH - centre, 2) / width) - low) / (_POINTS_ROUND_A_COUNT - 1)
        for place in range(_POINTS_ROUND_A_COUNT):
            offset = width * np.sinh(low + place * step)
            node, length = centre + offset, np.hypot(width, offset) * step
            yield at.with_eta(at.eta + node * sd), np.log(length / math.sqrt(2 * math.pi)) - node**2 / 2


class AveragedInflation(Inflated):
    """The parts' effects are independent, so the shares and the process can be averaged apart."""

    def __init__(
        self,
        process: CountDistribution,
        spikes: Mapping[str, float],
        link: Link,
        effects: Mapping[str, Sequence[str]],
    ) -> None:
        super().__init__(process, spikes, link)
        self._effects = effects

    def _log_shares(self, at: Predictors, derivatives: bool) -> Shares:
        sds = {part: combined_sd(at, self._effects.get(part, ())) for part in self._values}
        totals = dict.fromkeys([COUNT, *sds], np.full(len(at.eta), 1e-300))
        for nodes in product(*map(normal_rule, sds.values())):
            moved = {part: at.parts[part] + z * sds[part] for part, (z, _) in zip(sds, nodes, strict=True)}
            odds, process = self._link.shares(moved, False)
            for part, own in {COUNT: RowTerms(np.zeros(())), **odds}.items():
                totals[part] = totals[part] + math.prod(w for _, w in nodes) * np.exp(
                    own.value + process.value
                )
        log_process = np.log(totals[COUNT])
        return {part: RowTerms(np.log(totals[part]) - log_process) for part in sds}, RowTerms(log_process)
