"""A series split into a trend, a repeating seasonal pattern and a remainder."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from engine.arrays import Floats

LONGEST_PERIOD = 400
_LEAST_PRESENT = 0.8


@dataclass(frozen=True, eq=False)
class Decomposition:
    trend: Floats
    pattern: Floats
    """One cycle, from step 0."""
    remainder: Floats
    filled: int
    """Missing steps, which the moving average bridges with a straight line."""
    share: float
    """Of the variation round the trend that the pattern explains, beyond what chance would."""
    p: float
    """Of an F test of the pattern; rough, since it takes the remainder to be independent."""


def decompose(series: Floats, period: int) -> Decomposition | None:
    """The classical additive one. None without three cycles, or with too many gaps."""
    steps, present = np.arange(len(series)), ~np.isnan(series)
    if period > LONGEST_PERIOD or present.sum() < max(3 * period, _LEAST_PRESENT * len(series)):
        return None
    from statsmodels.tsa.seasonal import seasonal_decompose

    parts = seasonal_decompose(np.interp(steps, steps[present], series[present]), period=period)
    remainder = np.where(present, parts.resid, np.nan)
    n = int(np.isfinite(remainder).sum())
    left, whole = float(np.nansum(remainder**2)), float(np.nansum((remainder + parts.seasonal) ** 2))
    if n <= period or whole < 1e-12:
        return None
    noise = max(left, 1e-12) / (n - period)
    share = max(1 - noise / (whole / (n - 1)), 0.0)
    p = float(fdtrc(period - 1, n - period, max(whole - left, 0.0) / (period - 1) / noise))
    return Decomposition(parts.trend, parts.seasonal[:period], remainder, int((~present).sum()), share, p)
