"""How well predictions match counts. Weights are frequencies; a score that does not exist is None."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats

_EXACT = 1e-7
_MOST_BINS, _SMALLEST_BIN = 10, 8


@dataclass(frozen=True)
class Scores:
    rmse: float | None = None
    """The root mean squared error."""
    mase: float | None = None
    """The mean absolute error over the mean absolute deviation of the counts from their own mean."""
    r2: float | None = None
    """1 − SSE/SST"""
    log_score: float | None = None
    """Minus the mean log-probability of the counts."""
    naive_mase: float | None = None
    """The usual MASE of a series: the mean absolute error over that of the naive forecast in training."""


@np.errstate(all="ignore")
def score(
    y: Floats,
    mean: Floats,
    weights: Floats | None = None,
    log_p: Floats | None = None,
    naive_errors: Floats | None = None,
) -> Scores:
    """`mean` is the prediction for each row, and `log_p` the log-probability given to its count."""
    if not len(y):
        return Scores()

    def average(values: Floats) -> np.float64:
        return np.float64(np.mean(values) if weights is None else weights @ values / weights.sum())

    error, deviation = misses(y, mean), y - average(y)
    squared, varies = average(error**2), np.ptp(y) > 0
    return Scores(
        rmse=_finite(np.sqrt(squared)),
        mase=_finite(average(np.abs(error)) / average(np.abs(deviation))) if varies else None,
        r2=_finite(1 - squared / average(deviation**2)) if varies else None,
        log_score=None if log_p is None else _finite(-average(log_p)),
        naive_mase=None if naive_errors is None else _finite(average(np.abs(error) / naive_errors)),
    )


def misses(y: Floats, mean: Floats) -> Floats:
    """Observed minus predicted. An exact prediction must not lose to another by its rounding error."""
    error = y - mean
    return np.where(np.abs(error) < _EXACT, 0.0, error)


def calibration(mean: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Mean predicted and observed counts in groups of similar prediction. Equal predictions stay together."""
    count = min(_MOST_BINS, max(len(y) // _SMALLEST_BIN, 1))
    bins = np.quantile(mean, np.arange(1, count) / count).searchsorted(mean)
    sizes = np.bincount(bins)
    filled = sizes > 0
    return np.bincount(bins, mean)[filled] / sizes[filled], np.bincount(bins, y)[filled] / sizes[filled]


def _finite(value: np.float64) -> float | None:
    return float(value) if np.isfinite(value) else None
