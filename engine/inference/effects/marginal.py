"""Average marginal effects on the overall mean."""

import math
from dataclasses import dataclass

import numpy as np

from engine.fitting.estimate import Estimate
from engine.fitting.fit import Fit
from engine.inference.effects.averaging import Population, average_slopes
from engine.inference.effects.means import adjusted_means, model_columns
from engine.inference.memory import once_per_fit
from engine.progress import Progress


@dataclass(frozen=True, kw_only=True)
class Effect(Estimate):
    """The derivative for a number, or a level's change from the reference, averaged over the rows."""

    column: str
    level: int | None = None
    """Its place among the category's levels."""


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
            effects.append(_effect(f"{name}[{levels.labels[level]}]", column, level, change, se, df))
    return tuple(effects)


def is_unclear(fit: Fit, effect: Effect) -> bool:
    """Whether the error, for a usual change in the predictor, is beyond any count in the data."""
    change = 1.0 if effect.level is not None else float(fit.sample.frame.columns[effect.column].std())
    return bool((effect.se or 0.0) * change > fit.sample.tally.values[-1])


def _effect(term: str, column: str, level: int | None, value: float, error: float, df: float) -> Effect:
    estimate, se = (None if math.isnan(number) else float(number) for number in (value, error))
    return Effect("mean", term, estimate, se, df=float(df), column=column, level=level)
