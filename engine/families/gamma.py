"""The ratio of gamma functions that the negative binomial and the beta-binomial share."""

import numpy as np
from scipy.special import gammaln, psi, zeta

from engine.arrays import Floats

# Beyond this, differences of gamma functions cancel badly, and Stirling's series is exact to rounding.
_STIRLING_FROM = 1e3
_MANY_VALUES, _RECURRENCES = 500, 8
# So many factors cost as much as the gamma functions, and below this shape their product cannot overflow.
_MOST_FACTORS, _LARGEST_FACTOR = 32, 1e9
_VALUES_FOR_FACTORS = 2_000
_LOG_FACTORIALS = gammaln(np.arange(_MOST_FACTORS + 1) + 1.0)


def log_coefficient(y: Floats, r: Floats | float, derivatives: bool) -> Floats:
    """Stacked: log[Γ(y + r) / (Γ(r) y!)] for y ≥ 1 and, if asked, two derivatives in log r.

    It stays accurate as r → ∞, which is α → 0, and for counts in the billions.
    """
    is_by_row = y.ndim == 1 and np.shape(r)[-1:] == y.shape and np.size(r) >= _VALUES_FOR_FACTORS
    if not (is_by_row and np.max(r) < _LARGEST_FACTOR):
        return _by_gamma_functions(y, r, derivatives)
    factors = np.where(y == np.floor(y), np.minimum(y, _MOST_FACTORS + 1), _MOST_FACTORS + 1).astype(np.uint8)
    if (factors[1:] >= factors[:-1]).all():
        return _in_ascending_order(factors, y, np.asarray(r), derivatives)
    order, places = factors.argsort(kind="stable"), np.empty(len(y), np.intp)
    places[order] = np.arange(len(y))
    found = _in_ascending_order(factors[order], y[order], np.take(r, order, axis=-1), derivatives)
    return found.take(places, axis=-1)


def _in_ascending_order(factors: np.ndarray, y: Floats, r: Floats, derivatives: bool) -> Floats:
    """For a small count the ratio is r(r + 1)…(r + y − 1) / y!, and rows drop out as their factors end."""
    *firsts, stop = factors.searchsorted(np.arange(1, _MOST_FACTORS + 1, dtype=np.uint8), "right").tolist()
    found = np.zeros((3 if derivatives else 1, *r.shape))
    if stop < len(y):
        found[..., stop:] = _by_gamma_functions(y[stop:], r[..., stop:], derivatives)
    r, small = r[..., :stop], found[..., :stop]
    small[0] = r
    for step, first in enumerate((first for first in firsts if first < stop), 1):
        factor = r[..., first:] + step
        small[0, ..., first:] *= factor
        if derivatives:
            small[1, ..., first:] += np.reciprocal(factor, out=factor)
            small[2, ..., first:] += np.square(factor, out=factor)
    small[0] = np.log(small[0]) - _LOG_FACTORIALS[factors[:stop]]
    if derivatives:
        small[1] *= r
        small[2] = small[1] - r * r * small[2]
        small[1] += 1
    return found


def _by_gamma_functions(y: Floats, r: Floats | float, derivatives: bool) -> Floats:
    large, small = np.maximum(r, y + 1), np.minimum(r, y + 1)
    value = _log_gamma_rise(large, small - 1) - gammaln(small)
    if not derivatives:
        return np.asarray(value)[None]
    end = r + y
    first = r * (psi(end) - psi(r))
    second = r * r * (trigamma(end) - trigamma(r))
    if np.greater(r, _STIRLING_FROM).any():
        a, b = 1 / r, 1 / end
        first_far = r * (np.log1p(y * a) + y * a * b / 2 + (a * a - b * b) / 12)
        second_far = r * r * (-y * a * b * (1 + (a + b) / 2) + (b**3 - a**3) / 6)
        first = np.where(r > _STIRLING_FROM, first_far, first)
        second = np.where(r > _STIRLING_FROM, second_far, second)
    return np.array([value, first, first + second])


def trigamma(x: Floats | float) -> Floats:
    """SciPy's takes four times as long on many rows. This recurs upwards, to where a series is exact."""
    if np.size(x) < _MANY_VALUES:
        return np.asarray(zeta(2, x))
    inverse, series = 1 / (x + np.float64(_RECURRENCES)), np.zeros(())
    square = inverse * inverse
    for bernoulli in (7 / 6, -691 / 2730, 5 / 66, -1 / 30, 1 / 42, -1 / 30, 1 / 6):
        series = (series + bernoulli) * square
    total = inverse * (1 + series) + square / 2
    for step in range(_RECURRENCES):
        total += 1 / np.square(x + step)
    return np.asarray(total)


def _log_gamma_rise(x: Floats, step: Floats) -> Floats:
    """log Γ(x + step) − log Γ(x)"""
    end = x + step
    rise = gammaln(end) - gammaln(x)
    if (x > _STIRLING_FROM).any():
        tail = (1 / end - 1 / x) / 12 - (end**-3 - x**-3) / 360
        far = (x - 0.5) * np.log1p(step / x) + step * (np.log(end) - 1) + tail
        rise = np.where(x > _STIRLING_FROM, far, rise)
    return np.asarray(rise)
