"""Where the effect of a lasting change ends up, once it has passed through the lags."""

import math
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats
from engine.families.terms import COUNT
from engine.fitting.estimate import Estimate
from engine.fitting.fit import Fit
from engine.inference.effects.delta import multiplies_mean
from engine.inference.effects.ratios import Ratio, design_contrasts, ratios
from engine.inference.memory import once_per_fit
from engine.timeseries.feedback import lag_coefficient, pass_through
from engine.timeseries.terms import TimeTerm
from engine.timeseries.timeline import Timeline

# Below this share of zeros, the log of a count moves one for one with the log of its mean.
_FEW_ZEROS = 0.05
_DRAWS = 400_000
_WIDEST_LOG = 20


@dataclass(frozen=True, kw_only=True)
class LongRun(Estimate):
    """A quotient, with Fieller's interval. The delta method's is too short on the side away from 0."""

    numerator: Estimate
    limits: tuple[float, float]

    @property
    def z(self) -> float | None:
        return self.numerator.z

    @property
    def interval(self) -> tuple[float, float]:
        return self.limits


@dataclass(frozen=True, eq=False)
class Persistence:
    """The share of a change in the log of the mean that the lags hand on to later times."""

    estimate: Estimate
    gradient: Floats
    is_plain_sum: bool
    """Whether it is just the sum of the logged lags' coefficients."""

    @property
    def fades(self) -> bool:
        """Otherwise a lasting change may grow without limit, and has no long-run effect."""
        low, high = self.estimate.interval or (0.0, 0.0)
        return high < 1 and low + high > -2

    def long_run(self, fit: Fit, contrast: Floats, name: str = "") -> Estimate | None:
        """The log ratio at which a lasting change settles. `contrast` gives the one without feedback."""
        left, immediate = 1 - (self.estimate.estimate or 0.0), float(contrast @ fit.parameters)
        se, df = map(float, fit.errors(contrast))
        if not (self.fades and se > 0):
            return None
        # The interval holds each x for which immediate − x × left could be 0. The square of that difference's
        # margin is a quadratic in x, whose terms these give.
        value, step = immediate / left, se / left
        errors = fit.errors(
            np.vstack([contrast + np.c_[[value, 0, step, -step]] * self.gradient, self.gradient])
        )
        _, constant, above, below, square = errors.margins() ** 2
        a, b = left**2 - square, immediate * left + (above - below) / (4 * step)
        reach = math.sqrt(max(b**2 - a * (immediate**2 - constant), 0))
        low, high = float((b - reach) / a), float((b + reach) / a)
        if not -_WIDEST_LOG < low < value < high < _WIDEST_LOG:
            return None
        numerator, error = Estimate(COUNT, name, immediate, se, df=df), float(errors.se[0]) / left
        return LongRun(COUNT, name, value, error, df=df, numerator=numerator, limits=(low, high))


def _has_one_ratio(fit: Fit, columns: set[str]) -> bool:
    """With a total, the lags and the predictors multiply the odds instead."""
    return (fit.sample.has_total and fit.predictors == (COUNT,)) or multiplies_mean(fit, columns)


@once_per_fit
def persistence(fit: Fit, timeline: Timeline) -> Persistence | None:
    """None where no one number describes the feedback, as when the lags also move the chance of a zero."""
    terms = [term for term in timeline.terms if term.source == fit.sample.formula.outcome]
    if not _has_one_ratio(fit, {term.column.name for term in terms}):
        return None
    is_plain = not terms or fit.sample.tally.zeros < _FEW_ZEROS * fit.sample.n
    weights = {term: float(term.role == "log lag") for term in terms} if is_plain else _passed(fit, terms)
    gradient, names = np.zeros(len(fit.parameters)), fit.design(COUNT).names
    for term, weight in weights.items():
        if lag_coefficient(fit, COUNT, term):
            gradient[fit.spans[COUNT].start + names.index(term.column.name)] = weight
    se, df = fit.errors(gradient)
    if np.isnan(se):
        return None
    value = float(gradient @ fit.parameters)
    return Persistence(Estimate(COUNT, "persistence", value, float(se), df=float(df)), gradient, is_plain)


def _passed(fit: Fit, terms: list[TimeTerm]) -> dict[TimeTerm, float]:
    """Among small counts, log(max(1, y)) follows the mean only in part, and zeros follow it too."""
    rows = fit.predictive().take(np.linspace(0, len(fit.sample.y), _DRAWS, endpoint=False).astype(np.intp))
    passed = pass_through(fit, rows, rows.draw(np.random.default_rng(0)), terms)
    return {term: float(passed[COUNT, term].mean()) for term in terms}


def long_run_ratios(fit: Fit, timeline: Timeline, memory: Persistence) -> list[tuple[Ratio, Estimate | None]]:
    """Each immediate ratio of a predictor or the trend, with its long-run one. That includes its own lags."""
    passing = {term.column.name for term in timeline.terms if term.role != "trend"}
    in_design, pairs = {factor.column for factor in fit.factors}, []
    for ratio in ratios(fit, COUNT):
        first, *others = changes = ratio.comparison.changes
        columns = {change.column for change in changes}
        if columns & passing or not _has_one_ratio(fit, columns):
            continue
        lagged = [t.column.name for t in timeline.terms if t.source == first.column and not others]
        comparisons = [ratio.comparison] + [
            replace(ratio.comparison, changes=(first._replace(column=name),))
            for name in lagged
            if name in in_design
        ]
        contrast = np.zeros(len(fit.parameters))
        contrast[fit.spans[COUNT]] = design_contrasts(fit, COUNT, comparisons).sum(axis=0)
        if lagged or memory.gradient.any():
            pairs.append((ratio, memory.long_run(fit, contrast)))
    return pairs
