"""The average mean along one predictor, on few enough rows that a plot costs the same for any data."""

from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Indices
from engine.fitting.fit import Fit
from engine.inference.effects.averaging import Population, average_means, stand_ins
from engine.inference.effects.delta import lowest_mean
from engine.inference.effects.means import model_columns
from engine.progress import Progress

MOST_ROWS = 50_000
_STAND_INS = 4_000


@dataclass(frozen=True, eq=False)
class Curve:
    """NaN where a mean is not determined, or has no interval."""

    mean: Floats
    low: Floats
    high: Floats

    def take(self, places: Indices) -> "Curve":
        return Curve(self.mean[places], self.low[places], self.high[places])


def plotted_population(fit: Fit) -> Population:
    everyone, n_rows = Population.of(fit), len(fit.sample.y)
    return everyone if n_rows <= MOST_ROWS else everyone.draw(MOST_ROWS, np.ones(n_rows), np.arange(n_rows))


def within_level(population: Population, column: str, value: float) -> Population:
    return replace(population, frame=population.frame.with_column(column, value))


def mean_curve(fit: Fit, population: Population, column: str, values: Floats, progress: Progress) -> Curve:
    few = stand_ins(fit, population, column, values, _STAND_INS)
    means = average_means(fit, few, {column: values}, progress)[column]
    return Curve(means.values, *means.interval_above(lowest_mean(fit)))


def by_strength(fit: Fit) -> list[str]:
    """The predictors, starting with the one that has the coefficient with the largest z."""
    strength = dict.fromkeys(model_columns(fit), 0.0)
    terms = [term for part in fit.model.parts for term in fit.design(part).terms for _ in range(term.width)]
    for term, estimate in zip(terms, fit.estimates, strict=True):
        for factor in term.factors:
            if factor.column in strength:
                strength[factor.column] = max(strength[factor.column], abs(estimate.z or 0))
    return sorted(strength, key=lambda column: -strength[column])


def moderator(fit: Fit, column: str, most_levels: int) -> str | None:
    """The first category with few levels that shares a term with the column."""
    levels = fit.designs.levels
    terms = (term.factors for part in fit.limit.parts for term in fit.design(part).terms)
    partners = (f.column for term in terms if any(f.column == column for f in term) for f in term)
    few = (name for name in partners if name in levels and 1 < len(levels[name].values) <= most_levels)
    return next((name for name in few if name != column), None)
