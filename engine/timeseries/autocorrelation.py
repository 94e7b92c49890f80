"""Whether values near in time are alike. A series has one value for each step, and NaN in its gaps."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from engine.arrays import Floats
from engine.fitting.covariance import Z_95
from engine.fitting.fit import Fit
from engine.inference.diagnostics.adequacy import LEAST_VARIANCE
from engine.inference.hypotheses.result import LEVEL, chi_squared_p
from engine.timeseries.timeline import Timeline

FEWEST_TIMES = 10
_USUAL_LAGS, _MOST_TESTED, _MOST_SHOWN = 10, 24, 60
_MOST_SUGGESTED = 4


@dataclass(frozen=True, eq=False)
class Correlogram:
    """Each array has a value for the lags 1, 2, 3, …"""

    acf: Floats
    pacf: Floats
    errors: Floats
    """The standard error under independence; NaN at a lag that no two values are apart by."""
    statistic: float
    """Ljung and Box's Q, over the first `tested` lags."""
    tested: int
    df: int

    @property
    def p(self) -> float:
        return chi_squared_p(self.statistic, self.df)

    @property
    def rejects(self) -> bool:
        return self.p < LEVEL

    @property
    def band(self) -> Floats:
        return Z_95 * self.errors


def correlogram(series: Floats, cycle: float | None, fitted_lags: Collection[int] = ()) -> Correlogram | None:
    """None if the series is too short or constant. A fitted lag costs the test a degree of freedom."""
    present = ~np.isnan(series)
    n = int(present.sum())
    if n < FEWEST_TIMES or np.ptp(series[present]) < 1e-9:
        return None
    from statsmodels.tsa.stattools import acovf, levinson_durbin, q_stat

    season = round(cycle or 0)
    usual = min(max(_USUAL_LAGS, min(2 * season, _MOST_TESTED)), n // 5)
    tested = min(max(usual, len(fitted_lags) + 2), n - 2)
    shown = max(tested, min(max(_MOST_TESTED, min(season + 2, _MOST_SHOWN)), n // 3))
    # With gaps at zero, no value is ever paired with one across a gap.
    centred = np.where(present, series - series[present].mean(), 0.0)
    products, pairs = (
        acovf(values, demean=False, fft=False, nlag=shown) * len(series)
        for values in (centred, 1.0 * present)
    )
    acf, pairs = products[1:] / products[0], np.where(pairs[1:] < 0.5, np.nan, pairs[1:])
    # Gaps leave fewer pairs at each lag than the test's formula expects.
    rescaled = acf * np.sqrt((n - np.arange(1, shown + 1)) / pairs)
    df = int(np.isfinite(pairs[:tested]).sum()) - sum(lag <= tested for lag in fitted_lags)
    if df < 1:
        return None
    pacf = levinson_durbin(products, nlags=shown, isacov=True)[2][1:]
    statistic = float(q_stat(np.nan_to_num(rescaled[:tested]), n)[0][-1])
    errors = np.sqrt(pairs / (n - np.arange(1, shown + 1)) / n)
    return Correlogram(acf, pacf, errors, statistic, tested, df)


def residual_series(fit: Fit, timeline: Timeline) -> Floats:
    """Pearson residuals; where a time has several rows, that of their total."""
    sample, predictive = fit.sample, fit.predictive()
    steps, weights = timeline.steps_of(sample), sample.frequencies
    excess = np.bincount(steps, weights * (sample.y - predictive.mean()))
    variance = np.bincount(steps, weights * np.maximum(predictive.variance(), LEAST_VARIANCE))
    return np.asarray(excess / np.sqrt(np.where(variance > 0, variance, np.nan)))


def suggested_lags(found: Correlogram, fitted_lags: Collection[int]) -> tuple[int, ...]:
    """The unbroken run of partial correlations outside the band, and later ones that are far outside it."""
    z = np.nan_to_num(np.abs(found.pacf) / found.errors)
    new = [lag for lag in range(1, len(z) + 1) if lag not in fitted_lags]
    run = next((place for place, lag in enumerate(new) if z[lag - 1] < Z_95), len(new))
    far = [lag for lag in new[run:] if z[lag - 1] > -ndtri(LEVEL / 2 / len(z))]
    strongest = sorted([*new[:run], *far], key=lambda lag: -z[lag - 1])[:_MOST_SUGGESTED]
    return tuple(sorted(strongest or [max(new, key=lambda lag: z[lag - 1])]))
