"""Average marginal effects on the overall mean, and that mean along one predictor."""

import math
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Indices
from engine.fitting.estimate import Estimate
from engine.fitting.fit import Fit
from engine.inference.effects.averaging import Population, average_means, average_slopes, stand_ins
from engine.inference.effects.delta import lowest_mean
from engine.inference.effects.means import adjusted_means, model_columns
from engine.inference.memory import once_per_fit
from engine.progress import Progress

MOST_ROWS = 50_000
_STAND_INS = 4_000


@dataclass(frozen=True, kw_only=True)
class Effect(Estimate):
    """The derivative for a number, or a level's change from the reference, averaged over the rows."""

    column: str
    level: int | None = None
    """Its place among the levels of a category, or of a number that has only two values."""

    def times(self, factor: float) -> "Effect":
        return replace(
            self, estimate=self.estimate and factor * self.estimate, se=self.se and factor * self.se
        )


@once_per_fit
def marginal_effects(fit: Fit, progress: Progress) -> tuple[Effect, ...]:
    columns, categories = model_columns(fit), adjusted_means(fit, progress)
    numbers = [column for column in columns if column not in categories]
    slopes = average_slopes(fit, Population.of(fit), numbers, progress)
    effects = []
    for column in columns:
        if column in slopes:
            slope = slopes[column]
            effects.append(_effect(column, column, None, slope.values[0], slope.errors[0], slope.df[0]))
            continue
        levels = categories[column].levels
        name = next((f.name for f in fit.factors if f.column == column and f.forces_category), column)
        others = np.delete(np.arange(len(levels.values)), levels.reference)
        changes, errors = categories[column].compare(others, np.full(len(others), levels.reference))
        for level, change, se, df in zip(others.tolist(), changes, *errors, strict=True):
            term = f"{name}[{levels.labels[level]}]" if column in fit.designs.levels else column
            effects.append(_effect(term, column, level, change, se, df))
    return tuple(effects)


def is_unclear(fit: Fit, effect: Effect) -> bool:
    """Whether the error, for a usual change in the predictor, is beyond any count in the data."""
    change = 1.0 if effect.level is not None else float(fit.sample.frame.columns[effect.column].std())
    return bool((effect.se or 0.0) * change > fit.sample.tally.values[-1])


def _effect(term: str, column: str, level: int | None, value: float, error: float, df: float) -> Effect:
    estimate, se = (None if math.isnan(number) else float(number) for number in (value, error))
    return Effect("mean", term, estimate, se, df=float(df), column=column, level=level)


@dataclass(frozen=True, eq=False)
class Curve:
    """NaN where a mean is not determined, or has no interval."""

    mean: Floats
    low: Floats
    high: Floats

    def take(self, places: Indices) -> "Curve":
        return Curve(self.mean[places], self.low[places], self.high[places])

    def times(self, factor: float) -> "Curve":
        return Curve(factor * self.mean, factor * self.low, factor * self.high)


def plotted_population(fit: Fit) -> Population:
    everyone, n_rows = Population.of(fit), len(fit.sample.y)
    return everyone if n_rows <= MOST_ROWS else everyone.draw(MOST_ROWS, np.ones(n_rows), np.arange(n_rows))


def with_values(fit: Fit, population: Population, column: str, values: Floats | float) -> Population:
    """Any ready-made column follows."""
    frame = population.frame.with_column(column, values)
    return replace(population, frame=replace(frame, columns=fit.ready_made.completed(frame.columns, column)))


def mean_curve(fit: Fit, population: Population, column: str, values: Floats, progress: Progress) -> Curve:
    few = stand_ins(fit, population, column, values, _STAND_INS)
    means = average_means(fit, few, {column: values}, progress)[column]
    return Curve(means.values, *means.interval_above(lowest_mean(fit)))


def by_strength(fit: Fit) -> list[str]:
    """The predictors, starting with the one that has the coefficient with the largest z."""
    strength = dict.fromkeys(model_columns(fit), 0.0)
    terms = [term for part in fit.parts for term in fit.design(part).terms for _ in range(term.width)]
    for term, estimate in zip(terms, fit.estimates, strict=True):
        for column in strength.keys() & fit.ready_made.columns_of(term.factors):
            strength[column] = max(strength[column], abs(estimate.z or 0))
    return sorted(strength, key=lambda column: -strength[column])
