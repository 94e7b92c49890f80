"""The exponentiated Weibull, F(x) = (1 − exp(−(x/scale)^shape))^exponent, and the two limits of its ridge.

With z the standardised log, (x/scale)^shape is u = exp(slope·z + shift). The exponent has a closed form given
these two, so the search is in two dimensions. It moves in the slope and in level = shift + log(slope), in
which the ridge is straight at both ends: the inverse Weibull at slope 0, a power function at infinity.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.analyses.distributions.fitting.base import CannotFit, Curve, Parameter, Solution
from engine.analyses.distributions.fitting.positive import Weibull, weibull_mle
from engine.analyses.distributions.fitting.values import LogScale
from engine.arrays import Floats
from engine.data.tally import Tally
from engine.fitting.threads import BLOCK_ROWS, blocks, map_blocks
from engine.progress import Progress

_LEAST_SLOPE, _MOST_SLOPE = 1e-3, 1e4  # beyond these, rounding swamps the curvature
_MOST_STEPS, _MOST_HALVINGS = 200, 30
_TOLERANCE = 1e-13  # a gain in the mean log-likelihood that counts as none
_LARGEST_EXPONENT = 1e6
_WEAK_FROM = 1.0  # a standard error of log(exponent), at which its interval spans a factor of 50
_FAR = 35.0  # exp(−35) is lost beside 1
_ROWS_FOR_START = 4_000
_NAMES = ("shape", "scale", "exponent")

_TO_INVERSE_WEIBULL = (
    "The likelihood has no maximum: it keeps rising as the exponent grows without limit, and the "
    "distribution becomes an inverse Weibull (Fréchet), with a heavy right tail. The fit is that limit."
)
_TO_POWER = (
    "The likelihood is highest as the exponent falls to 0 and the shape grows without limit, where the "
    "distribution becomes a power function that stops at the largest value. The fit is that limit. Small "
    "samples often give it by chance, so it is suggested only with a clear lead."
)
_FAR_ALONG = (
    "The likelihood is highest far along a ridge, with an exponent above a million, where the distribution "
    "is close to an inverse Weibull (Fréchet) and its three parameters mean nothing singly."
)
_WEAK = "Its parameters trade off along a ridge: the curve is well determined, but they are not."


def _log_minus_log_cdf(t: Floats, u: Floats) -> Floats:
    """log(−log(1 − exp(−u))) for u = exp(t), without underflow at either end."""
    minus_log = np.where(u < 1, -np.log(-np.expm1(-u)), -np.log1p(-np.exp(-u)))
    return np.where(u > _FAR, -u, np.log(np.where(t < -_FAR, -t, minus_log)))


@dataclass(frozen=True)
class ExpWeibull(Curve):
    scale: LogScale
    slope: float
    shift: float
    log_exponent: float

    def log_density(self, x: Floats) -> Floats:
        t = self.slope * self.scale.standard(x) + self.shift
        u = np.exp(t)
        log_m = _log_minus_log_cdf(t, u)
        powers = np.exp(log_m) - np.exp(self.log_exponent + log_m)
        of_z = self.log_exponent - u + math.log(self.slope) + t + powers
        return np.asarray(of_z + self.scale.log_jacobian(x))

    def cdf(self, x: Floats) -> Floats:
        t = self.slope * self.scale.standard(x) + self.shift
        return np.exp(-np.exp(self.log_exponent + _log_minus_log_cdf(t, np.exp(t))))

    @np.errstate(all="ignore")
    def quantile(self, p: Floats) -> Floats:
        log_m = np.log(-np.log(p)) - self.log_exponent
        m = np.exp(log_m)
        t = np.where(m > _FAR, -m, _log_minus_log_cdf(log_m, m))  # u ↦ −log(1 − exp(−u)) is its own inverse
        return self.scale.natural((t - self.shift) / self.slope)


@dataclass(frozen=True)
class Power(Curve):
    """F(x) = (x / top)^power"""

    top: float
    power: float
    ends_at_largest = True

    def log_density(self, x: Floats) -> Floats:
        return np.where(x > self.top, -np.inf, np.log(self.power / x) + self.power * np.log(x / self.top))

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(np.minimum(x / self.top, 1) ** self.power)

    def quantile(self, p: Floats) -> Floats:
        return np.asarray(self.top * p ** (1 / self.power))


@dataclass(frozen=True)
class _Point:
    """The mean profile log-likelihood of z, with its derivatives in slope and level."""

    at: Floats
    value: float
    score: Floats
    hessian: Floats
    log_exponent: float
    exponent_gradient: Floats
    converged: bool = False


class _Profile:
    def __init__(self, z: Floats, shares: Floats, progress: Progress) -> None:
        self._z, self._progress = z, progress
        self._moments = np.array([shares, shares * z, shares * z * z])
        self._mean = float(shares @ z)

    def at(self, at: Floats) -> _Point | None:
        slope, shift = at[0], at[1] - math.log(at[0])
        least = np.exp(slope * self._z[0] + shift)  # m is scaled by exp(least) to avoid underflow

        def sums(rows: slice) -> Floats:
            """Moments in z of u, of m = −log(the Weibull's cdf), and of m's two derivatives in t."""
            t = slope * self._z[rows] + shift
            u = np.exp(t)
            m = np.exp(_log_minus_log_cdf(t, u) + least)
            q = np.exp(least - u) * np.where(t < -_FAR, 1, u / -np.expm1(-u))  # −dm/dt
            terms = np.array([u, m, q, q * (u + q * np.exp(-least) - 1)])
            return np.asarray(terms @ self._moments[:, rows].T)

        size = len(self._z)
        u, m, q, bend = sum(map_blocks(sums, blocks(0, size), size, self._progress), np.zeros((4, 3)))
        log_exponent = least - np.log(m[0])
        mean_m = np.exp(-log_exponent)
        value = log_exponent - u[0] + math.log(slope) + slope * self._mean + shift - 1 + mean_m
        # Derivatives in (slope, shift) first, where each is a moment of z.
        rise = q[1::-1] / m[0]
        score = np.array([1 / slope + self._mean, 1]) - u[1::-1] + (1 - mean_m) * rise
        second = -u - (1 - mean_m) * bend / m[0]
        hessian = np.array([[second[2] - slope**-2, second[1]], second[1::-1]]) + np.outer(rise, rise)
        chain = np.array([[1, 0], [-1 / slope, 1]])
        hessian = chain.T @ hessian @ chain
        hessian[0, 0] += score[1] / slope**2
        if not np.isfinite(value + hessian.sum()):
            return None
        return _Point(at, float(value), score @ chain, hessian, float(log_exponent), rise @ chain)

    def maximise(self, start: Floats) -> _Point | None:
        """Newton's method, to a maximum or to either end of the ridge.

        SciPy's trust-region methods find the same maxima, but the fit takes 1.4 to 4 times as long.
        """
        point = self.at(start)
        for _ in range(_MOST_STEPS):
            if point is None or not _LEAST_SLOPE < point.at[0] < _MOST_SLOPE:
                break
            curvatures, directions = np.linalg.eigh(-point.hessian)
            step = directions @ (point.score @ directions / np.maximum(np.abs(curvatures), 1e-300))
            gain = step @ point.score / 2
            if curvatures[0] > 0 and gain < _TOLERANCE:
                return replace(point, converged=True)
            step /= max(1, step[0] / point.at[0], -step[0] / (0.75 * point.at[0]))
            trials = (self.at(point.at + step / 2**halvings) for halvings in range(_MOST_HALVINGS))
            higher = next((trial for trial in trials if trial and trial.value > point.value), None)
            if higher is None:
                return replace(point, converged=curvatures[0] > 0 and gain < 1e-8)
            point = higher
        return point


def _search(z: Floats, shares: Floats, starts: Sequence[Floats], progress: Progress) -> _Point | None:
    """The highest point found. Later starts are tried only while no search has converged."""
    profile, ends = _Profile(z, shares, progress), []
    for start in starts:
        if point := profile.maximise(start):
            ends.append(point)
            if point.converged:
                break
    return max(ends, key=lambda point: point.value, default=None)


def fit_exp_weibull(tally: Tally, progress: Progress) -> Solution:
    logs = LogScale.of(tally)
    z, shares = logs.standard(tally.values), tally.shares
    slope, shift = weibull_mle(z, shares, progress)
    # The Weibull, and a curve that stops sharply at the largest value, which bimodal data can favour.
    starts = [np.array([slope, shift + math.log(slope)]), np.array([5, math.log(5) + 1 - 5 * z[-1]])]
    if len(z) > BLOCK_ROWS:
        few = logs.standard(tally.inverse_cdf((np.arange(_ROWS_FOR_START) + 0.5) / _ROWS_FOR_START))
        rough = _search(few, np.full(len(few), 1 / len(few)), starts, progress)
        starts = [rough.at, starts[0]] if rough and rough.converged else starts[:1]
    point = _search(z, shares, starts, progress)

    slope, shift = weibull_mle(-z, shares, progress)
    mean, top = float(shares @ z), float(tally.values[-1])
    inverse = math.log(slope) - slope * mean + shift - 1
    power = -math.log(z[-1] - mean) - 1
    if point and point.value > max(inverse, power) + _TOLERANCE:
        return _on_the_ridge(point, logs, tally.n)
    if inverse > power:
        return _at_boundary(Weibull(logs, -slope, shift), (0.0, None, None), _TO_INVERSE_WEIBULL)
    return _at_boundary(Power(top, 1 / ((z[-1] - mean) * logs.spread)), (None, top, 0.0), _TO_POWER)


def _at_boundary(curve: Curve, estimates: tuple[float | None, ...], note: str) -> Solution:
    return Solution(curve, tuple(map(Parameter, _NAMES, estimates)), True, (note,))


def _on_the_ridge(point: _Point, logs: LogScale, n: int) -> Solution:
    slope = float(point.at[0])
    shift = float(point.at[1]) - math.log(slope)
    curve = ExpWeibull(logs, slope, shift, point.log_exponent)
    if point.log_exponent > math.log(_LARGEST_EXPONENT):
        return _at_boundary(curve, (None, None, None), _FAR_ALONG)
    if not point.converged:
        raise CannotFit("The search ended at a point that is no maximum, so no estimate could be trusted.")
    log_scale_gradient = np.array([(1 + shift) / slope**2, -1 / slope]) * logs.spread
    gradients = np.array([[1 / slope, 0], log_scale_gradient, point.exponent_gradient])
    variances = np.sum(gradients @ np.linalg.inv(-point.hessian) * gradients, axis=1)
    errors = np.sqrt((variances + np.array([0, 0, 1])) / n)  # the exponent adds its own, given the others
    scale = logs.centre * np.exp(-shift / slope * logs.spread)
    estimates = np.array([slope / logs.spread, scale, math.exp(point.log_exponent)])
    parameters = tuple(map(Parameter, _NAMES, estimates.tolist(), (estimates * errors).tolist()))
    return Solution(curve, parameters, notes=(_WEAK,) if errors[2] > _WEAK_FROM else ())
