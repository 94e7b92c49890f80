"""Is a column one that the counts are in proportion to, such as time at risk?"""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.data.dataset import Column
from engine.data.names import has_word
from engine.fitting.covariance import two_sided_p
from engine.fitting.fit import Fit
from engine.inference.diagnostics.screening import QuickFit, Screen, some_rows
from engine.progress import Progress
from engine.spec import ModelSpec

_SURELY = (
    r"(person|patient|child|animal|bed|trap|catheter|policy|vehicle|man) ?(years?|yrs?|months?|weeks?|days?|"
    r"nights?|hours?|time|miles?|km)|p ?y(ears?|rs?|ar)?|exposure|at ?risk|follow ?up|fu ?time|effort|"
    r"pop(ulation|n)?|inhabitants|residents|denominator|vmt"
)
_PERHAPS = (
    r"years|yrs|months|weeks|days|nights|hours|hrs|minutes|mins|time|duration|area|hectares|ha|acres|km|"
    r"miles|length|volume|size|traffic|aadt|tests|tested|holders|policies|births|patients|service"
)
_NEVER = r"log\w*|ln|age|aged|old|school\w*|edu\w*|experience|density|rate|per|percent|pct|share|id|code"
_PROPORTIONAL = (0.6, 1.4)
_CLEAR = 0.001
_LEAST_SPREAD = 0.05
_MOST_MISSING = 0.05
_MOST_TRIED = 6


def is_named_as_exposure(column: Column) -> bool:
    return has_word(column, f"{_SURELY}|{_PERHAPS}") and not has_word(column, _NEVER)


@dataclass(frozen=True)
class Slope:
    """Of the log of the mean on some values, beside the model's terms. At 1 they are an offset."""

    estimate: float
    se: float
    df: int

    @staticmethod
    def of(fit: QuickFit, values: Floats) -> "Slope":
        """`values` is the fit's last term. Rows that share a value may share a unit, so they count as one."""
        groups, pull = np.unique(values, return_inverse=True)[1], fit.x @ fit.inverse[-1]
        count, scores = int(groups.max()) + 1, np.bincount(groups, fit.sample.weighted(fit.residuals) * pull)
        df = max(min(count - 2, fit.sample.n - fit.x.shape[1]), 1)
        variance = max(float(scores @ scores) * count / df, fit.dispersion * fit.inverse[-1, -1])
        return Slope(float(fit.slopes[-1]), math.sqrt(max(variance, 1e-300)), df)

    def p_against(self, value: float) -> float:
        return two_sided_p((self.estimate - value) / self.se, self.df)

    @property
    def is_near_one(self) -> bool:
        return _PROPORTIONAL[0] < self.estimate < _PROPORTIONAL[1] or self.p_against(1) > 0.05


@dataclass(frozen=True)
class UnusedExposure:
    column: str
    slope: Slope
    """On its log: the power of the column that the counts rise with."""
    moved: str | None
    """The coefficient that allowing for it moves most, if that is by more than its standard error."""

    @property
    def is_clear(self) -> bool:
        return self.slope.estimate > 0 and self.slope.p_against(0) < _CLEAR

    @property
    def matters(self) -> bool:
        return self.is_clear and self.moved is not None


def unused_exposure(fit: Fit, spec: ModelSpec, progress: Progress) -> UnusedExposure | None:
    """Of the unused columns, the likeliest by its name and by the counts rising in step."""
    if spec.exposure or spec.offset or spec.out_of:
        return None
    used = fit.sample.frame.columns
    columns = [c for c in fit.sample.dataset.columns if c.name not in used and _could_be(c, fit)]
    columns.sort(key=lambda column: not has_word(column, _SURELY))
    found = filter(None, (_judged(column, fit, spec, progress) for column in columns[:_MOST_TRIED]))
    return max(found, key=lambda one: one.slope.estimate / one.slope.se, default=None)


def _could_be(column: Column, fit: Fit) -> bool:
    if not column.is_numeric or column.bad_cells or not is_named_as_exposure(column):
        return False
    values = column.values[fit.sample.positions]
    return bool(
        np.isnan(values).mean() <= _MOST_MISSING and 0 < np.nanmin(values) < np.nanmax(values) < np.inf
    )


def _judged(column: Column, fit: Fit, spec: ModelSpec, progress: Progress) -> UnusedExposure | None:
    formula = fit.sample.formula
    rows = some_rows(fit.sample.dataset, formula, spec, [column.name])
    if not (screen := Screen.of(rows, formula.count, spec)):
        return None
    values = screen.sample.frame.columns[column.name]
    if values.min() <= 0:
        return None
    logs, without = np.log(values), screen.fit(progress)
    if without.unexplained(logs).std() < _LEAST_SPREAD:
        return None  # the terms already stand for it
    slope = Slope.of(screen.fit(progress, term=logs), logs)
    errors = np.sqrt(np.maximum(without.inverse.diagonal() * without.dispersion, 1e-300))
    shifts = np.abs(screen.fit(progress, logs).slopes - without.slopes) / errors
    shifts[0] = 1  # the intercept always moves, so it stands for the bar
    found = UnusedExposure(column.name, slope, screen.names[most] if (most := int(shifts.argmax())) else None)
    return found if slope.is_near_one and (found.is_clear or has_word(column, _SURELY)) else None
