"""How much the groups of a mixed model differ: as a ratio between two groups, and as a share of variance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from engine.arrays import Floats
from engine.fitting.fit import Fit
from engine.fitting.mixed import MixedFit
from engine.fitting.random import RandomEffect, VarianceComponent
from engine.formula.groups import Grouping
from engine.inference.memory import once_per_fit
from engine.progress import Progress
from engine.structures.averaged import combined_sd, normal_rule
from engine.structures.distribution import Predictors
from engine.structures.predictive import Predictive

MOST_ROWS = 2_000
_MOST_PROFILED_ROWS = 150_000
_MEDIAN_GAP = math.sqrt(2) * 0.6744897501960817
"""The median distance between two standard normal draws."""
_LARGEST_LOG = 700

Limits = tuple[float, float] | None
Profiles = dict[tuple[int, int], tuple[Limits, Limits]]
"""Of each standard deviation and its correlation, by its term's place in `fit.random` and its own."""


@dataclass(frozen=True)
class Heterogeneity:
    group: tuple[str, ...]
    count: int
    sds: dict[str, float]
    """For each part, the standard deviation of the groups' linear predictors where slopes' columns are at
    their means. An intercept's own is for x = 0, which may be far from any row."""
    share: float | None
    """Of the variance of the counts, given the predictors, averaged over the rows."""

    @property
    def name(self) -> str:
        return ":".join(self.group)


def median_ratio(sd: float) -> float:
    """Between the higher and the lower of two groups drawn at random (Austin et al. 2018)."""
    return math.exp(log) if (log := _MEDIAN_GAP * sd) < _LARGEST_LOG else math.inf


@once_per_fit
def heterogeneity(fit: Fit, progress: Progress) -> tuple[Heterogeneity, ...]:
    found = []
    for group in dict.fromkeys(component.term.group for component in fit.random):
        variances: dict[str, float] = {}
        for own in fit.random:
            if own.term.group == group and own.root is not None and not own.is_unbounded:
                means = [fit.sample.average(x) for x in own.term.design.matrix(fit.sample.frame).T]
                variances[own.part] = variances.get(own.part, 0) + float(np.sum((means @ own.root) ** 2))
        sds = {part: math.sqrt(variance) for part, variance in variances.items()}
        grouping = fit.estimator.groupings[group]
        found.append(Heterogeneity(group, grouping.count, sds, _variance_share(fit, grouping, progress)))
    return tuple(found)


def profiles_are_quick(fit: Fit) -> bool:
    """Each interval takes a few refits, and quadrature in three dimensions makes every one slow."""
    count = sum(2 * len(own.names) - 1 for own in fit.random)
    is_deep = fit.integration == "quadrature" and len(fit.random_effects) > 2
    return not is_deep and count * len(fit.sample.y) <= _MOST_PROFILED_ROWS


@once_per_fit
def profile_intervals(fit: Fit, progress: Progress) -> Profiles:
    if not isinstance(fit, MixedFit):
        return {}

    def limits(own: VarianceComponent, place: int) -> tuple[Limits, Limits]:
        progress.report(f"Finding intervals for the groups of {own.group}")
        return fit.sd_interval(own, place, progress), fit.correlation_interval(own, place, progress)

    return {(i, j): limits(own, j) for i, own in enumerate(fit.random) for j in range(len(own.names))}


def _variance_share(fit: Fit, grouping: Grouping, progress: Progress) -> float | None:
    """The variance partition coefficient of Leckie et al. (2020), by quadrature so that it suits any model.

    It is what knowing a row's group adds to Var E(y | groups), beyond the groups that hold it, over Var y.
    """
    sample, groupings = fit.sample, fit.estimator.groupings
    rows = np.random.default_rng(0).permutation(len(sample.y))[:MOST_ROWS]
    population = fit.population(sample.frame.take(rows))
    holders = [key for key, own in groupings.items() if grouping.fixes(own.codes)]
    known = [effect for effect in fit.random_effects if effect.term.group in holders]
    outer = [effect for effect in known if effect.term.group != grouping.columns]
    with np.errstate(all="ignore"):
        between = _variance_of_mean(population, known, progress) - _variance_of_mean(
            population, outer, progress
        )
        total = population.variance()
        shares = np.where(total == 0, 0, between / total)
    share = float(np.average(shares, weights=sample.frequencies[rows]))
    return min(max(share, 0.0), 1.0) if math.isfinite(share) else None


def _variance_of_mean(population: Predictive, known: Sequence[RandomEffect], progress: Progress) -> Floats:
    """Over these effects, of each row's mean with the others averaged out."""
    at, mean = population.at, population.mean()
    sds = {
        part: combined_sd(at, [effect.name for effect in known if effect.part == part])
        for part in dict.fromkeys(effect.part for effect in known)
    }
    given = {**at.parts, **{effect.name: np.zeros(len(mean)) for effect in known}}
    variance = np.zeros(len(mean))
    for nodes in product(*map(normal_rule, sds.values())):
        progress.check()
        moved = {part: at.parts[part] + z * sds[part] for part, (z, _) in zip(sds, nodes, strict=True)}
        own = Predictive(population.distribution, Predictors(given | moved, at.phi)).mean()
        variance += math.prod(weight for _, weight in nodes) * (own - mean) ** 2
    return variance
