"""Whether one set of predictions has a smaller loss than another by more than noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Indices
from engine.fitting.covariance import critical_value, two_sided_p

FEWEST_UNITS = 5


@dataclass(frozen=True)
class Difference:
    """A mean difference in loss. It has no standard error if there are too few independent units."""

    mean: float
    se: float | None
    df: int

    @property
    def statistic(self) -> float | None:
        return self.mean / self.se if self.se else None

    @property
    def p(self) -> float | None:
        """Two-sided."""
        return None if self.statistic is None else two_sided_p(self.statistic, self.df)

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.se is None:
            return None
        reach = float(critical_value(self.df)) * self.se
        return self.mean - reach, self.mean + reach


def paired_difference(
    differences: Floats, weights: Floats, groups: Indices | None, tested_per_trained: float
) -> Difference:
    """A t test on each test observation's difference in loss, or on the totals of `groups`.

    Folds share training rows, so their errors are correlated. The variance is widened by Nadeau and
    Bengio's (2003) factor, 1 + observations tested / observations in a training set.
    """
    n = weights.sum()
    mean = float(weights @ differences / n)
    if groups is None:
        units, squares = int(n), float(weights @ (differences - mean) ** 2)
    else:
        totals = np.bincount(groups, weights * (differences - mean))
        units, squares = int(np.count_nonzero(np.bincount(groups))), float(totals @ totals)
    if units < FEWEST_UNITS:
        return Difference(mean, None, units - 1)
    variance = (1 + tested_per_trained) * squares * units / (units - 1)
    return Difference(mean, math.sqrt(variance) / n, units - 1)


def ratio_interval(
    losses: Floats, base: Floats, weights: Floats, groups: Indices | None, tested_per_trained: float
) -> tuple[float, float] | None:
    """Fieller's 95% interval for the ratio of two mean losses: every ratio that the paired test accepts.

    It allows for the noise in `base`, and has no upper end where that mean is itself within noise of zero.
    """
    own, other, apart = (
        paired_difference(values, weights, groups, tested_per_trained)
        for values in (losses, base, losses - base)
    )
    if own.se is None or other.se is None or apart.se is None or not other.mean:
        return None
    t_squared = float(critical_value(own.df)) ** 2
    # The accepted ratios r are those with a r² − 2 b r + c ≤ 0.
    a, c = (
        (one.mean / other.mean) ** 2 - t_squared * (se / other.mean) ** 2
        for one, se in ((other, other.se), (own, own.se))
    )
    covariance = (own.se**2 + other.se**2 - apart.se**2) / 2
    b = (own.mean * other.mean - t_squared * covariance) / other.mean**2
    far = b + math.sqrt(max(b * b - a * c, 0))
    return c / far if c > 0 else 0.0, far / a if a > 0 else math.inf


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Each p, adjusted for multiple testing (Holm 1979)."""
    # statsmodels' multipletests forces a garbage collection, which would stall the window for 70 ms or more.
    known = sorted(p for p in p_values if p is not None)
    raised = np.minimum(np.maximum.accumulate(np.array(known) * np.arange(len(known), 0, -1)), 1)
    return [None if p is None else float(raised[known.index(p)]) for p in p_values]
