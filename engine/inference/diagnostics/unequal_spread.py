"""Does the spread differ with a predictor, beyond what the model's variance allows for?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Indices
from engine.fitting.fit import Fit
from engine.formula.description import Factor
from engine.inference.diagnostics.observations import Observations, equal_groups, ranks
from engine.inference.diagnostics.residuals import Residuals
from engine.inference.hypotheses.result import chi_squared_p
from engine.progress import Progress

_MOST_LEVELS = 12
_FEWEST_IN_GROUP = 10


@dataclass(frozen=True, eq=False)
class UnequalSpread:
    factor: Factor
    p: float
    """Corrected for the number of predictors tried."""
    groups: tuple[Observations, Observations]
    """The level, or the third of a number's values, where the counts vary least for the model, and most."""
    ratios: tuple[float, float]
    """The variance in each, over the model's."""


def unequal_spread(residuals: Residuals, progress: Progress) -> UnequalSpread | None:
    """The clearest of Koenker's tests on the squared quantile residuals, one for each predictor."""
    varies = residuals.observations.can_vary
    rows, squares = residuals.observations.take(varies), residuals.values[varies] ** 2
    if len(rows) < 3 * _FEWEST_IN_GROUP or not np.ptp(squares):
        return None
    pearson, tested = (rows.y - rows.mean) ** 2 / rows.variance, []
    for factor in _candidates(rows.fit):
        progress.check()
        if not (found := _contrasts(rows, factor.column)):
            continue
        groups, lines = found
        explained = np.sum((lines @ squares) ** 2) / squares.var() / rows.dependence.on_slopes(lines, squares)
        progress.check()
        sizes = np.bincount(groups)
        means = np.where(sizes >= _FEWEST_IN_GROUP, np.bincount(groups, squares) / sizes, np.nan)
        low, high = (groups == np.nanargmin(means)), (groups == np.nanargmax(means))
        ratios = float(pearson[low].mean()), float(pearson[high].mean())
        p = chi_squared_p(explained, len(lines))
        tested.append(UnequalSpread(factor, p, (rows.take(low), rows.take(high)), ratios))
    clearest = min(tested, key=lambda one: one.p, default=None)
    return clearest and replace(clearest, p=min(clearest.p * len(tested), 1.0))


def _candidates(fit: Fit) -> Iterator[Factor]:
    """Each column that is not yet a predictor of the dispersion, as the formula first spells it."""
    formula = fit.sample.formula
    seen = set(formula.dispersion.columns)
    for factor in fit.ready_made.written((*formula.factors, *fit.designs.offsets)):
        if factor.column not in seen:
            seen.add(factor.column)
            yield Factor(factor.column) if factor.is_curved else factor


def _contrasts(rows: Observations, column: str) -> tuple[Indices, Floats] | None:
    """Each row's level or third, and orthonormal lines: contrasts of levels, or the trend in the ranks."""
    values = rows.along(column)
    distinct, groups = np.unique(values, return_inverse=True)
    if column in rows.fit.designs.levels or len(distinct) < 3:
        if len(distinct) > _MOST_LEVELS:
            return None
        columns = groups[:, None] == np.arange(1, len(distinct))
    else:
        groups, columns = equal_groups(values, 3), ranks(values)[:, None]
    if np.sum(np.bincount(groups) >= _FEWEST_IN_GROUP) < 2:
        return None
    return groups, np.linalg.qr(columns - columns.mean(axis=0))[0].T
