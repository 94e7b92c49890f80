"""Do the counts stop at a limit, which a model without a total lets them pass?"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Indices
from engine.data.dataset import Column
from engine.data.names import has_word
from engine.fitting.fit import Fit
from engine.formula.sample import not_frequencies
from engine.inference.hypotheses.result import MISFIT_LEVEL
from engine.inference.memory import once_per_fit
from engine.progress import Progress
from engine.structures.predictive import Predictive

_TOTALS = r"total|trials|attempts|out of|possible|tested|examined|sown|offered|size|n"
_NEVER = r"cum\w*|running|id"
_MOST_ROWS, _FIRST_LOOK = 5_000, 1_000
# Minus the log of the chance that no count would pass the limit. Of columns, there may be many to pick from.
_SURPRISE, _SURPRISE_OF_A_COLUMN = -math.log(MISFIT_LEVEL), -math.log(MISFIT_LEVEL / 10)
_FEWEST_AT_THE_TOP = 3
_TOP_SHARE = 0.1
_MOST_EMPTY, _MOST_MISSING, _LEAST_BETWEEN = 0.2, 0.05, 0.2
_MOST_TRIED = 6


@dataclass(frozen=True)
class Bound:
    limit: str | int
    """A column, or the largest count."""
    reached: float
    """How many observations are at it."""
    expected_beyond: float
    is_clear: bool = True


def is_risk(fit: Fit) -> bool:
    """Whether a log-linear model has a 0/1 outcome. With an exposure, that is a rate of rare events."""
    return fit.sample.tally.values[-1] == 1 and not (fit.sample.has_total or fit.designs.offsets)


def is_yes_or_no(fit: Fit) -> bool:
    """Then the mean settles the whole distribution, and nothing else can be checked."""
    return is_risk(fit) or fit.sample.largest_total == 1


@once_per_fit
def find_bound(fit: Fit, progress: Progress) -> Bound | None:
    """A column that holds each row's limit; failing that, one limit for all. A risk that varies has one."""
    if fit.sample.has_total or len(fit.sample.tally.values) == 1:
        return None
    tail, top = _Tail(fit), int(fit.sample.tally.values[-1])
    if is_risk(fit):
        beyond = tail.expected_above(1)
        return Bound(1, fit.sample.total(fit.sample.y), beyond, is_clear=beyond > _SURPRISE)
    columns = [column for column in fit.sample.dataset.columns if _could_be_total(column, fit)]
    found = []
    for column in sorted(columns, key=lambda column: not has_word(column, _TOTALS))[:_MOST_TRIED]:
        progress.check()
        totals = column.values[fit.sample.positions]
        if (beyond := tail.expected_above(totals)) > _SURPRISE_OF_A_COLUMN:
            reached = fit.sample.total((fit.sample.y == totals) & (totals > 0))
            found.append(Bound(column.name, reached, beyond))
    return max(found, key=lambda bound: bound.expected_beyond, default=None) or _ceiling(fit, tail, top)


def rows_at_total(fit: Fit) -> tuple[float, float, float]:
    """How many are observed and expected, and the excess as a normal deviate."""
    sample, totals = fit.sample, fit.sample.totals
    assert totals is not None
    chances = fit.given_effects.predictive().pmf(totals)
    observed, expected = sample.total(sample.y == totals), sample.total(chances)
    variance = float(sample.variance_weights @ (chances * (1 - chances)))
    return observed, expected, (observed - expected) / math.sqrt(max(variance, 1))


class _Tail:
    """Of many rows, it looks at an even selection."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit

    @cached_property
    def _selection(self) -> tuple[Indices, Predictive, Floats]:
        """The rows, their distributions and their weights. Most data never need them."""
        sample = self._fit.sample
        rows = np.sort(np.random.default_rng(0).permutation(len(sample.y))[:_MOST_ROWS])
        weights = sample.frequencies[rows]
        return rows, self._fit.predictive().take(rows), weights * sample.n / weights.sum()

    def expected_above(self, limits: Floats | float) -> float:
        """A row with no limit adds nothing."""
        rows, predictive, weights = self._selection
        own = np.full(len(rows), limits) if np.isscalar(limits) else np.asarray(limits)[rows]
        above = predictive.survival(np.nan_to_num(own))
        return float(weights @ np.where(np.isnan(own), 0, np.nan_to_num(above)))


def _ceiling(fit: Fit, tail: _Tail, top: int) -> Bound | None:
    """A cliff. Given how many counts are near the top, a tail that tapered would have put some beyond it.

    Counts that merely vary less than the model says thin out first, and so leave few near the top.
    """
    sample = fit.sample
    if (reached := sample.total(sample.y == top)) < _FEWEST_AT_THE_TOP or top == 1:
        return None
    below = top - max(round(_TOP_SHARE * top), 1)
    beyond, near_or_beyond = tail.expected_above(top), tail.expected_above(below)
    if not _FEWEST_AT_THE_TOP < beyond <= near_or_beyond:
        return None
    near = sample.total(sample.y > below) / sample.design_effect
    surprise = -near * math.log(max(1 - beyond / near_or_beyond, 1e-3))
    return Bound(top, reached, beyond) if surprise > _SURPRISE else None


def _could_be_total(column: Column, fit: Fit) -> bool:
    sample = fit.sample
    if not column.is_numeric or column.bad_cells or column.name == sample.formula.outcome:
        return False
    if (sample.y[:_FIRST_LOOK] > column.values[sample.positions[:_FIRST_LOOK]]).any():
        return False
    totals = column.values[sample.positions]
    is_known = ~np.isnan(totals)
    y, totals = sample.y[is_known], totals[is_known]
    if is_known.mean() < 1 - _MOST_MISSING or (y > totals).any() or not_frequencies(totals).any():
        return False
    is_full, is_between = (y == totals) & (totals > 0), (y > 0) & (y < totals)
    if has_word(column, _NEVER) or np.mean(totals == 0) > _MOST_EMPTY:
        return False
    if is_between.sum() < _LEAST_BETWEEN * is_full.sum():  # a copy of the outcome, more or less
        return False
    return bool(is_full.sum() > 1 or has_word(column, _TOTALS))
