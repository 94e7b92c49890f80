"""What one column does within each level of another with which it interacts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from engine.arrays import Floats
from engine.families.terms import COUNT
from engine.fitting.covariance import Errors
from engine.fitting.fit import Fit
from engine.formula.design import INTERCEPT, Levels
from engine.inference.effects.averaging import Population, average_means, average_slopes
from engine.inference.effects.marginal import plotted_population, with_values
from engine.inference.effects.means import (
    AdjustedMeans,
    Contrast,
    Tested,
    commonest_levels,
    compared_pairs,
    contrasts,
    corrected,
    effect_levels,
    model_columns,
)
from engine.inference.effects.overall import averaged_ratios
from engine.inference.effects.ratios import Change, Comparison, Ratio, ratios_for, usual_change
from engine.inference.memory import once_per_fit
from engine.progress import Progress

MOST_LEVELS = 20
_MOST_CELLS = 8_000_000


@dataclass(frozen=True, eq=False)
class Stratum:
    """With every row at one value of the other column. A category has means, and a number a slope."""

    at: float
    means: AdjustedMeans | None = None
    contrasts: Sequence[Contrast] = ()
    slope: Tested | None = None
    ratio: Tested | None = None
    """For the interaction's `change`."""


@dataclass(frozen=True, eq=False)
class Interaction:
    column: str
    within: str
    strata: Sequence[Stratum]
    change: Change | None
    """If `column` is a number."""
    comparisons: int
    """How many Šidák's correction covers: all, in all the strata."""
    sampled_rows: int | None


def interacting(fit: Fit) -> dict[tuple[str, str], list[str]]:
    """Each pair of predictors that share a term, with the parts in which they do."""
    columns, pairs = model_columns(fit), dict[tuple[str, str], list[str]]()
    for part in fit.limit.parts:
        for term in fit.design(part).terms:
            own = fit.ready_made.columns_of(term.factors)
            for pair in combinations([name for name in columns if name in own], 2):
                pairs[pair] = list(dict.fromkeys([*pairs.get(pair, ()), part]))
    return pairs


def oriented(fit: Fit, pair: tuple[str, str], interest: str | None) -> tuple[str, str]:
    """The column to compare, and then the other: that of interest, a number, or the one with fewer levels."""
    sizes = {name: len(levels.values) for name, levels in effect_levels(fit).items()}
    column, within = sorted(pair, key=lambda name: (name != interest, sizes.get(name, 0)))
    return column, within


@once_per_fit
def interaction(fit: Fit, column: str, within: str, progress: Progress) -> Interaction:
    levels, of_strata = shown_levels(fit, column), shown_levels(fit, within)
    stops = of_strata.values.tolist() if of_strata else fit.sample.quartiles(within)
    is_large = len(fit.sample.y) * len(stops) * (len(levels.values) if levels else 3) > _MOST_CELLS
    rows = plotted_population(fit) if is_large else Population.of(fit)
    if levels:
        change, count = None, len(stops) * len(compared_pairs(levels))
        strata = [_of_levels(fit, rows, levels, {within: at}, len(stops), progress) for at in stops]
    else:
        part = next(parts[0] for pair, parts in interacting(fit).items() if {*pair} == {column, within})
        change, count = usual_change(fit, part, column), len(stops)
        strata = [_of_number(fit, rows, change, {within: at}, count, progress) for at in stops]
    sampled = rows.frame.n_rows if rows.frame.n_rows < len(fit.sample.y) else None
    return Interaction(column, within, strata, change, count, sampled)


def shown_levels(fit: Fit, column: str) -> Levels | None:
    """The commonest, if there are many."""
    if not (levels := effect_levels(fit).get(column)):
        return None
    kept = commonest_levels(fit, levels, MOST_LEVELS)
    return Levels(levels.column, levels.values[kept], kept.tolist().index(levels.reference))


def _of_levels(
    fit: Fit, rows: Population, levels: Levels, held: Mapping[str, float], sets: int, progress: Progress
) -> Stratum:
    ((within, at),), column = held.items(), levels.column.name
    found = average_means(fit, with_values(fit, rows, within, at), {column: levels.values}, progress)
    means = AdjustedMeans(levels, found[column], fit.covariance, fit.level_error)
    pairs, compared = compared_pairs(levels), contrasts(means, sets)
    for place, pair in enumerate(pairs):
        change = Change(column, "between", *levels.values[list(pair)].tolist())
        if math.isnan(compared[place].ratio) and (ratio := _within_groups(fit, change, held)):
            value, interval, p = _tested(ratio, sets * len(pairs))
            compared[place] = replace(compared[place], ratio=value, ratio_interval=interval, p=p)
    return Stratum(at, means, compared)


def _of_number(
    fit: Fit, rows: Population, change: Change, held: Mapping[str, float], count: int, progress: Progress
) -> Stratum:
    ((within, at),) = held.items()
    found = average_slopes(fit, with_values(fit, rows, within, at), [change.column], progress)[change.column]
    (slope,) = corrected(found.values, Errors(found.errors, found.df), count, in_logs=False)
    (ratio,) = averaged_ratios(fit, rows, [Comparison(INTERCEPT, (change,), held)], progress)
    return Stratum(at, slope=slope, ratio=_tested(ratio or _within_groups(fit, change, held), count))


def _within_groups(fit: Fit, change: Change, held: Mapping[str, float]) -> Ratio | None:
    """Fixed effects absorb a column that is constant in each group. That hides its means, but not a ratio."""
    partners = {name for pair in interacting(fit) if change.column in pair for name in pair}
    if not fit.fixed or partners != {change.column, *held}:
        return None
    return ratios_for(fit, COUNT, [Comparison(INTERCEPT, (change,), held)])[0]


def _tested(ratio: Ratio | None, count: int) -> Tested:
    numbers: Floats = np.array([ratio.log, ratio.se, ratio.df] if ratio else [np.nan, np.nan, np.inf])
    return corrected(numbers[:1], Errors(numbers[1:2], numbers[2:]), count, in_logs=True)[0]
