"""Adjusted means for the levels of each category, and contrasts between them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, Indices
from engine.families.terms import DISPERSION
from engine.fitting.covariance import Covariance, Errors, two_sided_p
from engine.fitting.fit import Fit
from engine.formula.design import Levels
from engine.inference.effects.averaging import Population, average_means, only_scales, stand_ins
from engine.inference.effects.delta import Quantities
from engine.inference.memory import once_per_fit
from engine.progress import Progress

MOST_LEVELS_FOR_ALL_PAIRS = 8
# Beyond this many rows × levels, a category with many levels is averaged over a sample of the rows.
_MOST_CELLS = 8_000_000
_FEWEST_ROWS = 10_000
_UNCLEAR_FROM = 3.0


@dataclass(frozen=True, eq=False)
class AdjustedMeans:
    """The average mean if every row were in one level, and kept its other values."""

    levels: Levels
    means: Quantities
    covariance: Covariance
    level_error: float
    """As `Fit.level_error`. All the means share it, so it cancels in their ratios."""
    sampled_rows: int | None = None
    """How many rows stood in for all, if not all were used."""

    def is_unclear(self, level: int, fit: Fit) -> bool:
        """Whether the mean's error dwarfs the mean, or is beyond any count in the data."""
        most = min(_UNCLEAR_FROM * self.means.values[level], fit.sample.tally.values[-1])
        return bool(self.means.errors[level] > most)

    @np.errstate(all="ignore")
    def compare(self, levels: Indices, bases: Indices, in_logs: bool = False) -> tuple[Floats, Errors]:
        """Each level's mean minus its base's, or the log of their ratio. What does not exist is NaN."""
        values, errors, gradients = self.means.values, self.means.errors, self.means.gradients
        if in_logs:
            values, errors, gradients = np.log(values), errors / values, gradients / values[:, None]
        se, df = self.covariance.errors(gradients[levels] - gradients[bases])
        changes, se = values[levels] - values[bases], np.where(se > 1e-7 * errors[levels], se, np.nan)
        return changes, Errors(se if in_logs else np.hypot(se, changes * self.level_error), df)


class Tested(NamedTuple):
    estimate: float
    interval: tuple[float, float]
    p: float

    def times(self, factor: float) -> "Tested":
        return Tested(factor * self.estimate, (factor * self.interval[0], factor * self.interval[1]), self.p)


@dataclass(frozen=True)
class Contrast:
    """Intervals and p are corrected by Šidák's method. What does not exist is NaN."""

    level: str
    base: str
    difference: float
    difference_interval: tuple[float, float]
    difference_p: float
    ratio: float
    ratio_interval: tuple[float, float]
    p: float
    """For a ratio of 1."""

    @property
    def tests(self) -> tuple[Tested, Tested]:
        """Of the difference and of the ratio."""
        difference = Tested(self.difference, self.difference_interval, self.difference_p)
        return difference, Tested(self.ratio, self.ratio_interval, self.p)

    def times(self, factor: float) -> "Contrast":
        """For the means on another scale."""
        difference, ratio = self.tests
        return Contrast(self.level, self.base, *difference.times(factor), *ratio)


def model_columns(fit: Fit) -> list[str]:
    """The predictors, in the order of the formula. A hurdle's term for the exposure is not one."""
    designs = fit.designs
    written = {term.factors for term in (*designs.count.terms, *designs.inflation.terms)}
    implied = {(factor,) for factor in designs.offsets} - written
    implied |= {(factor,) for factor in fit.sample.derived if factor.column in fit.sample.paired}
    # The dispersion moves the mean only through the chance of a zero, which truncation takes away.
    parts = [
        p for p in (*fit.model.parts, *fit.predictors) if p != DISPERSION or fit.model.structure.truncated
    ]
    terms = [term.factors for part in parts for term in fit.design(part).terms]
    columns = dict.fromkeys(factor.column for term in terms if term not in implied for factor in term)
    # A row cannot leave its own group, and a ready-made column cannot change alone.
    return [name for name in columns if name not in designs.fixed and name not in fit.ready_made.recipes]


@once_per_fit
def effect_levels(fit: Fit) -> Mapping[str, Levels]:
    """Of the predictors that change by steps: categories, and numbers that have only two values."""
    sample, found = fit.sample, {}
    for name in model_columns(fit):
        if name in fit.designs.levels:
            found[name] = fit.designs.levels[name]
        elif not sample.plain_slopes and (values := sample.two_values(name)) is not None:
            found[name] = Levels(sample.dataset.column(name), values)
    return found


@once_per_fit
def adjusted_means(fit: Fit, progress: Progress) -> Mapping[str, AdjustedMeans]:
    levels, everyone, found = effect_levels(fit), Population.of(fit), {}
    count = max(_FEWEST_ROWS, _MOST_CELLS // max(1, sum(len(own.values) for own in levels.values())))
    for name, own in levels.items():
        if (
            len(own.values) > MOST_LEVELS_FOR_ALL_PAIRS
            and everyone.frame.n_rows > count
            and not only_scales(fit, name)
        ):
            few = stand_ins(fit, everyone, name, own.values, count)
            means = average_means(fit, few, {name: own.values}, progress)[name]
            found[name] = AdjustedMeans(own, means, fit.covariance, fit.level_error, few.frame.n_rows)
    settings = {name: own.values for name, own in levels.items() if name not in found}
    for name, means in average_means(fit, everyone, settings, progress).items():
        found[name] = AdjustedMeans(levels[name], means, fit.covariance, fit.level_error)
    return {name: found[name] for name in levels}


def commonest_levels(fit: Fit, levels: Levels, most: int) -> Indices:
    """Up to `most` levels in their own order, the reference among them."""
    if len(levels.values) <= most:
        return np.arange(len(levels.values))
    sizes = np.bincount(levels.codes(fit.sample.frame), fit.sample.weights).astype(float)
    sizes[levels.reference] = np.inf
    return np.sort(np.argsort(-sizes, kind="stable")[:most])


def compared_pairs(levels: Levels) -> list[tuple[int, int]]:
    """Of a base and a level: every pair or, where the levels are many, each against the reference."""
    others = [level for level in range(len(levels.values)) if level != levels.reference]
    pairs = [(levels.reference, level) for level in others]
    return [*pairs, *combinations(others, 2)] if len(levels.values) <= MOST_LEVELS_FOR_ALL_PAIRS else pairs


def contrasts(adjusted: AdjustedMeans, sets: int = 1) -> list[Contrast]:
    """The correction covers this many such `sets` of contrasts together."""
    labels, pairs = adjusted.levels.labels, compared_pairs(adjusted.levels)
    bases, levels = np.array(pairs, np.intp).reshape(-1, 2).T
    differences, ratios = (
        corrected(*adjusted.compare(levels, bases, in_logs), sets * len(pairs), in_logs)
        for in_logs in (False, True)
    )
    return [
        Contrast(labels[level], labels[base], *difference, *ratio)
        for (base, level), difference, ratio in zip(pairs, differences, ratios, strict=True)
    ]


@np.errstate(all="ignore")
def corrected(values: Floats, errors: Errors, count: int, in_logs: bool) -> list[Tested]:
    """As some of `count` comparisons. Šidák's inequality holds whatever their correlations."""
    margins, found = errors.margins(1 - 0.95 ** (1 / max(count, 1))), []
    for value, se, df, margin in zip(values, *errors, margins, strict=True):
        p = float(-np.expm1(count * np.log1p(-two_sided_p(value / se, df))))
        ends = np.array([value, value - margin, value + margin])
        estimate, low, high = (np.exp(ends) if in_logs else ends).tolist()
        found.append(Tested(estimate if estimate < math.inf else math.nan, (low, high), p))
    return found
