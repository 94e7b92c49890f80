"""Do the residuals drift, or fan out, along the fitted mean or a predictor?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from engine.arrays import Floats, Indices
from engine.fitting.fit import Fit
from engine.inference.diagnostics.observations import equal_groups, ranks
from engine.inference.diagnostics.residuals import Residuals
from engine.inference.hypotheses.result import chi_squared_p

_FEW_VALUES = 6
_CURVE_POINTS = 60
_ROWS_PER_COEFFICIENT = 30
_FEWEST_TO_FAN = 36


@dataclass(frozen=True, eq=False)
class Trend:
    """The residuals' mean along `x`: a smooth curve, or one mean for each of a few values or levels."""

    column: str | None
    """None for the fitted mean."""
    x: Floats
    is_smooth: bool
    at: Floats
    mean: Floats
    se: Floats
    p: float
    """Of the residuals having the same mean everywhere."""

    @property
    def peak(self) -> int:
        """Where the mean is most surely far from zero."""
        return int(np.argmax(np.abs(self.mean) - 2 * self.se))

    @property
    def size(self) -> float:
        return float(abs(self.mean[self.peak]))


def predictor_columns(fit: Fit) -> list[str]:
    """The data columns in any part of the model, with the exposure or total; but none that is ready-made."""
    factors = fit.ready_made.written((*fit.factors, *fit.designs.offsets))
    totals = [fit.sample.out_of] if isinstance(fit.sample.out_of, str) else []
    return list(dict.fromkeys([*(factor.column for factor in factors), *totals]))


def trend(residuals: Residuals, column: str | None) -> Trend:
    observations, z = residuals.observations, residuals.values
    x = observations.along(column)
    distinct, places = np.unique(x, return_inverse=True)
    is_smooth = len(distinct) > _FEW_VALUES and column not in observations.fit.designs.levels
    if is_smooth:
        at, mean, leverage, fitted, df = _smooth(x, z)
    else:
        sizes = np.bincount(places)
        at, mean, leverage, df = distinct, np.bincount(places, z) / sizes, 1 / sizes, len(distinct)
        fitted = mean[places]
    spare = len(z) - df
    # Never below the model's own 1, so that a small sample's luck cannot make a trend of nothing.
    noise = max(float(np.sum((z - fitted) ** 2)) / max(spare, 1), 1.0)
    shape = fitted - z.mean()
    noise *= observations.dependence.on_slopes(shape, z)
    explained = np.sum(shape**2) / noise
    p = float(fdtrc(df - 1, spare, explained / (df - 1))) if df > 1 and spare > 0 else 1.0
    return Trend(column, x, is_smooth, at, mean, np.sqrt(noise * leverage), p)


def _smooth(x: Floats, z: Floats) -> tuple[Floats, Floats, Floats, Floats, int]:
    """A polynomial in the ranks of x, which neither a skewed x nor a far-out value can pull about.

    Returns points along x, the curve and its variance there, the curve at each row, and its coefficients.
    """
    degree = int(np.clip(len(x) // _ROWS_PER_COEFFICIENT, 2, 4 if len(x) < 2_000 else 6))
    basis = np.polynomial.legendre.legvander(2 * ranks(x) - 1, degree)
    inverse = np.linalg.pinv(basis.T @ basis, hermitian=True)
    fitted: Floats = np.asarray(basis @ (inverse @ (z @ basis)))
    shown: Indices = np.argsort(x)[np.linspace(0, len(x) - 1, _CURVE_POINTS).astype(np.intp)]
    leverage = np.sum(basis[shown] @ inverse * basis[shown], axis=1)
    return x[shown], fitted[shown], leverage, fitted, degree + 1


@dataclass(frozen=True)
class Fanning:
    """The observed variance over the model's, in the lowest and the highest third of fitted means."""

    low: float
    high: float
    p: float


def fanning(residuals: Residuals) -> Fanning | None:
    """Koenker's test on the quantile residuals, whose squares have light tails whatever the model."""
    varies = residuals.observations.can_vary
    observations, squares = residuals.observations.take(varies), residuals.values[varies] ** 2
    if len(observations) < _FEWEST_TO_FAN or not np.ptp(observations.mean) or not np.ptp(squares):
        return None
    thirds = equal_groups(observations.mean, 3)
    ratios = np.bincount(thirds, (observations.y - observations.mean) ** 2 / observations.variance)
    low, high = (ratios / np.bincount(thirds))[[0, -1]]
    places = ranks(observations.mean) - 0.5
    correlation = np.corrcoef(places, squares)[0, 1]
    statistic = len(squares) * correlation**2 / observations.dependence.on_slopes(places, squares)
    agree = (correlation > 0) == (high > low)
    return Fanning(float(low), float(high), chi_squared_p(statistic, 1) if agree else 1.0)
