"""The COM-Poisson's normalising series, as smooth functions of the log mean.

Summing the series for every row would cost rows × counts. For a given ν it is summed at a few means
only, and Chebyshev polynomials through those give every row's value to near rounding error. Where ν differs
from row to row, further polynomials in log ν pass through the values for a few ν.

With G = `centred_log_factorial` and d = y − μ, log P(y) = d·(tilt + log(μ/(1 + μ))) − νG − log_total.
R is what is left of G after regression on d; the score for ν is −R.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import gammaln

from engine.arrays import Floats, Indices
from engine.families.counts import Counts
from engine.families.summation import summation_grid

# Below the lowest log mean every function has reached its limit; above the highest, counts are not exact.
_LOWEST, _HIGHEST = -40.0, 40.0
_LARGEST_NU = 1e6
_WIDEST_PANEL, _NARROWEST_PANEL = 2.0, 2.0**-5
_FEW_ROWS = 40  # cheaper to sum for each of them than at a panel's nodes
_MANY_ROWS, _MOST_POINTS = 500, 512
_DEGREE = 19
_NODES = chebyshev.chebpts1(_DEGREE + 1)
_VALUES_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, _DEGREE))
_TO_POWERS = np.array(
    [np.pad(chebyshev.cheb2poly(line), (0, _DEGREE - j)) for j, line in enumerate(np.eye(_DEGREE + 1))]
)
_NU_PANEL, _NU_DEGREE = 0.5, 11
_NU_NODES = chebyshev.chebpts1(_NU_DEGREE + 1)
_NU_VALUES_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NU_NODES, _NU_DEGREE))
_ROWS_AT_ONCE, _ROWS_IN_CACHE = 2_048, 8_192


class Series(NamedTuple):
    """Each is scaled to have a finite limit as μ → 0; s is μ/(1 + μ) and V the variance."""

    tilt: Floats
    log_total: Floats
    log_zero_per_mean: Floats
    mean_per_variance: Floats
    skew: Floats  # E[d³] / V
    centred_mean: Floats  # E[G] / s
    centred_slope: Floats  # E[dG] / (V s)
    variance_decline: Floats  # E[d²R] / V
    residual_variance: Floats  # E[R²] / s
    residual_skew: Floats  # E[dR²] / V


def centred_log_factorial(counts: Counts, mu: Floats) -> Floats:
    """log y! − y·log(1 + μ) + μ, arranged so that large counts do not cancel."""
    deviation = counts.values - mu
    return counts.tabulate(_at_own_mean) + counts.values * np.log1p(deviation / (1 + mu)) - deviation


def _at_own_mean(y: Floats) -> Floats:
    x = y + 1
    at_own_mean = gammaln(x) - y * np.log(x) + y
    if np.any(y > 1e3):
        stirling = np.log(2 * np.pi * x) / 2 - 1 + (1 / 12 - 1 / (360 * x * x)) / x
        at_own_mean = np.where(y > 1e3, stirling, at_own_mean)
    return np.asarray(at_own_mean)


def series_at(eta: Floats, nu: Floats | float) -> Series:
    """NaN beyond the range in which the series can be summed, so that an optimiser steps back."""
    flat = np.maximum(np.ravel(eta), _LOWEST)
    if isinstance(nu, np.ndarray) and np.ndim(eta) == 2 and nu.shape == (len(eta), 1):  # one for each line
        values = np.hstack(list(map(_for_one_nu, flat.reshape(eta.shape), nu[:, 0].tolist())))
    elif np.ndim(nu):
        values = _for_each_nu(flat, np.broadcast_to(nu, np.shape(eta)).ravel())
    else:
        values = _for_one_nu(flat, float(nu))
    return Series(*values.reshape(len(values), *np.shape(eta)))


def _for_each_nu(eta: Floats, nu: Floats) -> Floats:
    values = np.full((len(Series._fields), eta.size), np.nan)
    in_range = np.flatnonzero((eta < _HIGHEST) & (nu > 0) & (nu < _LARGEST_NU))
    if len(distinct := np.unique(nu[in_range])) <= _NU_DEGREE:
        for own in distinct:
            values[:, nu == own] = _for_one_nu(eta[nu == own], float(own))
        return values
    phi = np.log(nu, where=nu > 0, out=np.zeros(len(nu)))
    for start, rows in _by_panel(phi, in_range, _NU_PANEL):
        if len(rows) > _FEW_ROWS * _NU_DEGREE:
            values[:, rows] = _interpolated(eta[rows], phi[rows], start)
    left = in_range[np.isnan(values[0, in_range])]
    for start in range(0, len(left), _ROWS_AT_ONCE):
        rows = left[start : start + _ROWS_AT_ONCE]
        values[:, rows] = _sum_series(np.exp(eta[rows]), nu[rows])
    return values


def _interpolated(eta: Floats, phi: Floats, start: float) -> Floats:
    """Within one panel of log ν. NaN for the rows at which the polynomials' last terms are not negligible."""
    at_nodes = np.array([_for_one_nu(eta, nu) for nu in np.exp(start + _NU_PANEL * (_NU_NODES + 1) / 2)])
    weights = (
        chebyshev.chebvander((phi - start) * (2 / _NU_PANEL) - 1, _NU_DEGREE) @ _NU_VALUES_TO_COEFFICIENTS
    )
    errors = np.abs(np.einsum("k,kfn->fn", _NU_VALUES_TO_COEFFICIENTS[-1], at_nodes[:, :2]))
    is_close = np.maximum(errors[0] * np.sqrt(1 + np.exp(eta - phi)), errors[1]) < 1e-10
    return np.where(is_close, np.einsum("nk,kfn->fn", weights, at_nodes), np.nan)


def _for_one_nu(flat: Floats, nu: float) -> Floats:
    """The values are found panel by panel, side by side, and then put in the rows' order."""
    values, done = np.empty((len(Series._fields), flat.size + 1)), 0
    values[:, -1], places = np.nan, np.full(flat.size, flat.size)
    in_range = np.flatnonzero(flat < (_HIGHEST if 0 < nu < _LARGEST_NU else -np.inf))
    panels = [(rows, start, _WIDEST_PANEL) for start, rows in _by_panel(flat, in_range, _WIDEST_PANEL)]
    stragglers = []
    while panels:
        rows, start, width = panels.pop()
        is_shared = width == _WIDEST_PANEL and flat.size > _MANY_ROWS  # with the other blocks of rows
        if (len(rows) <= _FEW_ROWS and not is_shared) or width < _NARROWEST_PANEL:
            stragglers.append(rows)
        elif (coefficients := _polynomials(max(nu, _negligible_nu(start + width)), start, width)) is not None:
            places[rows] = np.arange(done, done + len(rows))
            position = (flat[rows] - start) * (2 / width) - 1
            for first in range(0, len(rows), _ROWS_IN_CACHE):
                powers = _powers(position[first : first + _ROWS_IN_CACHE])
                np.matmul(coefficients, powers, out=values[:, done : (done := done + powers.shape[1])])
        else:
            panels += [(half, start, width / 2) for start, half in _by_panel(flat, rows, width / 2)]
    if stragglers:
        rows = np.concatenate(stragglers)
        distinct, inverse = np.unique(flat[rows], return_inverse=True)
        values[:, done : done + len(distinct)] = _sum_series(np.exp(distinct), nu)
        places[rows] = done + inverse
    return values.take(places, axis=1)


def _negligible_nu(eta: float) -> float:
    """Up to this log mean any smaller ν gives the same series, so all those share their polynomials."""
    return 1e-13 * math.exp(-max(eta, 0))


def _powers(position: Floats) -> Floats:
    """A line for each degree. Each product doubles the lines that are known."""
    lines, known = np.empty((_DEGREE + 1, len(position))), 1
    lines[0], lines[1] = 1, position
    while known < _DEGREE:
        more = min(known, _DEGREE - known)
        np.multiply(lines[1 : 1 + more], lines[known], out=lines[known + 1 : known + 1 + more])
        known += more
    return lines


def _by_panel(eta: Floats, rows: Indices, width: float) -> list[tuple[float, Indices]]:
    if not len(rows):
        return []
    is_all = len(rows) == len(eta)
    panels = np.floor((eta if is_all else eta[rows]) / width)
    lowest, highest = int(panels.min()), int(panels.max())
    keys = (panels - lowest).astype(np.min_scalar_type(highest - lowest))  # sorted by radix, byte by byte
    order = keys.argsort(kind="stable")
    edges = keys.searchsorted(np.arange(highest - lowest, dtype=keys.dtype), "right", order)
    pieces = np.split(order if is_all else rows[order], edges)
    return [(panel * width, own) for panel, own in enumerate(pieces, lowest) if len(own)]


@lru_cache(maxsize=512)
def _polynomials(nu: float, start: float, width: float) -> Floats | None:
    """The coefficients of the powers, which are quicker to compute than Chebyshev's polynomials.

    None if the last terms are not negligible, as where a large ν makes the functions ripple.
    """
    mu = np.exp(start + width * (_NODES + 1) / 2)
    coefficients: Floats = np.array(_sum_series(mu, nu)) @ _VALUES_TO_COEFFICIENTS.T
    sd = math.sqrt(1 + mu[-1] / max(nu, 1 / (1 + mu[-1])))
    tilt_error, total_error = np.abs(coefficients[:2, -2:]).max(axis=1)
    is_close = max(tilt_error * sd, total_error) < 1e-11 + 1e-13 * (1 + nu) * sd
    return coefficients @ _TO_POWERS if is_close else None


@np.errstate(all="ignore")
def _sum_series(mu: Floats, nu: Floats | float) -> Series:
    reach = 10 * np.sqrt((mu + 1) / nu) + 10
    high = np.ceil(np.minimum(mu + reach + 45 / nu, 45 * (mu + 1)))
    # The flatter a distribution is for its mean, the longer the strides that sum it.
    points = int(np.clip((np.log(high) + 30) * np.sqrt(mu * nu + 10) / 0.7, 0, _MOST_POINTS).max())
    y, weights = summation_grid(np.floor(np.maximum(mu - reach, 0)), high, points)
    d, centred = y - mu, centred_log_factorial(Counts(y), mu)
    log_size = -np.log1p(1 / mu)
    tilt, log_total, p = _match_mean(mu, y, d * log_size - nu * centred + np.log(weights), bound=nu + 40)

    def expect(values: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij->j", p, values))

    variance, centred_mean = expect(d * d), expect(centred)
    slope = expect(d * (centred - centred_mean)) / variance
    residual = centred - centred_mean - slope * d
    log_zero = np.where(mu < 0.5, np.log1p(-p[1:].sum(axis=0)), -mu * (tilt + log_size + nu) - log_total)
    size = np.exp(log_size)
    return Series(
        tilt=tilt,
        log_total=log_total,
        log_zero_per_mean=log_zero / mu,
        mean_per_variance=mu / variance,
        skew=expect(d * d * d) / variance,
        centred_mean=centred_mean / size,
        centred_slope=slope / size,
        variance_decline=expect(d * d * residual) / variance,
        residual_variance=expect(residual * residual) / size,
        residual_skew=expect(d * residual * residual) / variance,
    )


def _match_mean(
    mu: Floats, y: Floats, log_weights: Floats, bound: Floats | float
) -> tuple[Floats, Floats, Floats]:
    """The tilt that makes the mean μ, by Newton's method in a bracket; the log total; the probabilities."""
    d = y - mu
    tilt, low, high = np.zeros_like(mu), np.full_like(mu, -bound), np.full_like(mu, bound)
    for _ in range(60):
        exponent = log_weights + d * tilt
        largest = exponent.max(axis=0)
        p = np.exp(exponent - largest)
        total = p.sum(axis=0)
        p /= total
        excess = np.einsum("ij,ij->j", p, d)
        variance = np.einsum("ij,ij,ij->j", p, d, d) - excess**2
        reachable = 1e-13 * np.minimum(mu, np.sqrt(variance)) + 1e-15 * variance * np.abs(tilt)
        settled = np.abs(excess) <= reachable
        if settled.all():
            break
        low, high = np.where(excess < 0, tilt, low), np.where(excess > 0, tilt, high)
        newton = tilt - np.log1p(excess / mu) * (mu + excess) / variance
        tilt = np.where(settled, tilt, np.where((low < newton) & (newton < high), newton, (low + high) / 2))
    return tilt, largest + np.log(total), p
