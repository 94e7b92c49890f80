"""A spline as ratios against its column's median, which depend on no basis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engine.fitting.fit import Fit
from engine.formula.design import INTERCEPT
from engine.inference.effects.means import commonest_levels, effect_levels
from engine.inference.effects.ratios import Change, Comparison, Ratio, has_ratios, ratios_for

PERCENTILES = (5, 25, 75, 95)
MOST_STRATA = 6


@dataclass(frozen=True, eq=False)
class Stratum:
    """One curve. A spline has several if it interacts with another column."""

    fit: Fit
    part: str
    column: str
    median: float
    held: Mapping[str, float]

    def ratios(self, values: Sequence[float]) -> list[Ratio | None]:
        """None at the median itself, and where the data do not determine the ratio."""
        changes = (Change(self.column, "between", self.median, value) for value in values)
        comparisons = [Comparison(INTERCEPT, (change,), self.held, is_along_curve=True) for change in changes]
        return ratios_for(self.fit, self.part, comparisons)

    @property
    def stops(self) -> list[float]:
        """The values at which to give it in numbers, the median among them."""
        found = self.fit.sample.quantiles(self.column, 0.5, *(share / 100 for share in PERCENTILES))
        return found if found[1:] else self.fit.sample.quantiles(self.column, 0, 0.5, 1)


def partners(fit: Fit, part: str, column: str) -> list[str]:
    """The columns that interact with this one; first those that have levels."""
    terms = (fit.ready_made.columns_of(term.factors) for term in fit.design(part).terms)
    names = dict.fromkeys(name for term in terms if column in term for name in term)
    return sorted((name for name in names if name != column), key=lambda name: name not in effect_levels(fit))


def strata(fit: Fit, part: str, column: str) -> list[Stratum]:
    """For the first partner's levels or quartiles, with any others at their reference level or median."""
    if not has_ratios(fit, part):
        return []
    (median,), others = fit.sample.quantiles(column, 0.5), partners(fit, part, column)
    held = {name: _values(fit, name, 1)[0] for name in others}
    if not others:
        return [Stratum(fit, part, column, median, held)]
    split = _values(fit, others[0], MOST_STRATA)
    return [Stratum(fit, part, column, median, held | {others[0]: value}) for value in split]


def _values(fit: Fit, column: str, most: int) -> list[float]:
    if levels := effect_levels(fit).get(column) or fit.designs.levels.get(column):
        return [float(value) for value in levels.values[commonest_levels(fit, levels, most)]]
    return fit.sample.quantiles(column, *([0.25, 0.5, 0.75] if most > 1 else [0.5]))


def grid(fit: Fit, column: str, points: int) -> list[float]:
    """Over the middle 95% of the values, and as closely where they crowd as where they are few."""
    if levels := fit.designs.levels.get(column):  # a category too, which has no values in between
        return [float(value) for value in levels.values]
    sample = fit.sample
    crowded = sample.quantiles(column, *np.linspace(0.025, 0.975, points // 4), 0.5)
    crowded = crowded if crowded[1:] else sample.quantiles(column, 0, 0.5, 1)
    return [float(value) for value in np.union1d(crowded, np.linspace(crowded[0], crowded[-1], points))]
