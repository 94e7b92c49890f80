"""Whether values near in time are alike. No pair of values spans two series, and a gap holds no value."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from engine.arrays import Floats, Indices, Mask
from engine.fitting.covariance import Z_95
from engine.fitting.fit import Fit
from engine.inference.diagnostics.adequacy import LEAST_VARIANCE
from engine.inference.hypotheses.result import LEVEL, chi_squared_p
from engine.timeseries.readings import Readings
from engine.timeseries.timeline import Timeline

FEWEST_TIMES = 10
_USUAL_LAGS, _MOST_TESTED, _MOST_SHOWN = 10, 24, 60
_MOST_SUGGESTED = 4
_LEAST_KEPT = 2 / 3  # of the fitted rows, by lags that are suggested
_SHORTEST_SERIES = 3  # two values less their mean are always opposites


@dataclass(frozen=True, eq=False)
class Correlogram:
    """Each array has a value for the lags 1, 2, 3, …"""

    acf: Floats
    """Over the pairs that exist; NaN at a lag that no two values are apart by."""
    pacf: Floats
    """NaN from the first lag at which gaps leave the correlations missing or inconsistent."""
    pairs: Floats
    errors: Floats
    """The standard error under independence."""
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

    @property
    def clearest(self) -> int:
        """The tested lag whose correlation is the most standard errors from zero."""
        return int(np.nanargmax(np.abs(self.acf / self.errors)[: self.tested])) + 1


def correlogram(
    readings: Readings, cycle: float | None, fitted_lags: Collection[int] = ()
) -> Correlogram | None:
    """None if the series are too short or constant. A fitted lag costs the test a degree of freedom."""
    readings = _standardised(readings)
    if (n := len(readings.values)) < FEWEST_TIMES:
        return None
    sizes = np.bincount(readings.series)
    longest, is_single = int(sizes.max()), sizes.max() == n
    season = round(cycle or 0)
    usual = min(max(_USUAL_LAGS, min(2 * season, _MOST_TESTED)), longest // 5)
    tested = min(max(usual, len(fitted_lags) + 2), longest - 2)
    shown = max(tested, min(max(_MOST_TESTED, min(season + 2, _MOST_SHOWN)), longest // 3))
    apart, lags = readings.apart(), np.arange(1, shown + 1)
    # The series lie end to end, and no gap between or within them is wider than it need be.
    places = np.r_[0, np.cumsum(np.where((apart < 1) | (apart > shown), shown + 1, apart))]

    def paired(earlier: Floats, later: Floats) -> Floats:
        """For each lag, the sum of products over its pairs."""
        first, second = np.bincount(places, earlier), np.bincount(places, later)
        return np.array([first[:-lag] @ second[lag:] for lag in lags])

    x, ones = readings.values, np.ones(n)
    pairs, products = paired(ones, ones), paired(x, x)
    present = np.where(pairs > 0, pairs, np.nan)
    design_effect = _shared_shocks(x, readings.steps)
    if is_single:
        scores = products / np.sqrt(present) * np.sqrt((n + 2) / n)  # Ljung and Box's weights
    else:
        # Taking away a series' own mean correlates its values by −1/(n − 1), which adds up over many.
        products += paired(1 / (sizes[readings.series] - 1), ones)
        scores = products / np.sqrt(present * design_effect)
    if (df := int(np.isfinite(scores[:tested]).sum()) - sum(lag <= tested for lag in fitted_lags)) < 1:
        return None
    if is_single and (apart == 1).all():
        acf, errors = products / n, np.full(shown, n**-0.5)
    else:
        spreads = np.sqrt(paired(x**2, ones) * paired(ones, x**2))
        acf = (products / np.where(spreads > 0, spreads, np.nan)).clip(-1, 1)
        errors = np.sqrt(design_effect / present)
    return Correlogram(acf, _partial(acf), pairs, errors, float(np.nansum(scores[:tested] ** 2)), tested, df)


def _standardised(readings: Readings) -> Readings:
    """Each series with mean 0 and variance 1, and without those that are too short or constant."""
    series = readings.series
    sizes = np.bincount(series)[series]
    centred = readings.values - np.bincount(series, readings.values)[series] / sizes
    spread = np.sqrt(np.bincount(series, centred**2)[series] / sizes)
    usable = (sizes >= _SHORTEST_SERIES) & (spread > 1e-9 * np.abs(readings.values).max(initial=0))
    return Readings(centred / np.where(usable, spread, 1), readings.steps, series).where(usable)


def _shared_shocks(x: Floats, steps: Indices) -> float:
    """The design effect: series that rise and fall together say less than independent ones would."""
    sizes = np.bincount(steps)
    if not (pairs := float(sizes @ (sizes - 1))):
        return 1.0
    correlation = (np.sum(np.bincount(steps, x) ** 2) - x @ x) / pairs
    return float(1 + pairs / len(x) * correlation**2)


@np.errstate(all="ignore")
def _partial(acf: Floats) -> Floats:
    """Durbin and Levinson's recursion. statsmodels has it, but takes a second to load."""
    coefficients, pacf = np.empty(0), np.empty(len(acf))
    for lag in range(len(acf)):
        pacf[lag] = (acf[lag] - coefficients @ acf[:lag][::-1]) / (1 - coefficients @ acf[:lag])
        coefficients = np.append(coefficients - pacf[lag] * coefficients[::-1], pacf[lag])
    return np.where(np.logical_and.accumulate(np.abs(pacf) < 1), pacf, np.nan)


def residual_series(fit: Fit, timeline: Timeline) -> Readings:
    """Pearson residuals; where a time of a series has several rows, that of their total."""
    sample, predictive = fit.sample, fit.given_effects.predictive()
    excess = sample.weighted(sample.y - predictive.mean())
    variance = sample.variance_weights * np.maximum(predictive.variance(), LEAST_VARIANCE)
    return Readings.ratio(excess, variance, timeline.steps_of(sample), timeline.series_of(sample), 0.5)


def suggested_lags(
    found: Correlogram, fitted_lags: Collection[int], has_past: Callable[[int], Mask]
) -> tuple[int, ...]:
    """The unbroken run of partial correlations outside the band, and later ones that are far outside it.

    `has_past` says which fitted rows a lag would keep. Lags that would cost too many are not suggested.
    """
    z = np.nan_to_num(np.abs(found.pacf) / found.errors)
    if not (new := [lag for lag in range(1, len(z) + 1) if lag not in fitted_lags]):
        return ()
    run = next((place for place, lag in enumerate(new) if z[lag - 1] < Z_95), len(new))
    far = [lag for lag in new[run:] if z[lag - 1] > -ndtri(LEVEL / 2 / len(z))]
    strongest = sorted([*new[:run], *far], key=lambda lag: -z[lag - 1])[:_MOST_SUGGESTED]
    chosen: dict[int, Mask] = {}
    for lag in strongest or [
        max(new, key=lambda lag: (lag == found.clearest, lag <= found.tested, z[lag - 1]))
    ]:
        if np.all([kept := has_past(lag), *chosen.values()], axis=0).mean() >= _LEAST_KEPT:
            chosen[lag] = kept
    return tuple(sorted(chosen))
