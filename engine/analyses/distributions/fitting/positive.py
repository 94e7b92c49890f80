"""The exponential, gamma, lognormal and Weibull distributions, each fitted in at most one dimension."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammainc, gammaincinv, ndtr, ndtri, zeta

from engine.analyses.distributions.fitting.base import CannotFit, Curve, Parameter, Solution
from engine.analyses.distributions.fitting.values import LogScale
from engine.arrays import Floats
from engine.data.tally import Tally
from engine.progress import Progress

_MOST_STEPS = 100
_SETTLED = 1e-11
# From this shape on, Stirling's series is exact in doubles, while the direct formulas start to cancel.
_LARGE_SHAPE = 200.0


@dataclass(frozen=True)
class Gamma(Curve):
    shape: float
    mean: float

    def log_density(self, x: Floats) -> Floats:
        k = self.shape
        if k < _LARGE_SHAPE:
            constant = k * math.log(k) - k - math.lgamma(k)
        else:
            constant = math.log(k / (2 * math.pi)) / 2 - 1 / (12 * k) + 1 / (360 * k**3)
        return constant - k * _deviance(x / self.mean) - np.log(x)

    def cdf(self, x: Floats) -> Floats:
        scaled = x / self.mean * self.shape
        return np.asarray(-np.expm1(-scaled) if self.shape == 1 else gammainc(self.shape, scaled))

    def quantile(self, p: Floats) -> Floats:
        return np.asarray(gammaincinv(self.shape, p) * (self.mean / self.shape))

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        return rng.gamma(self.shape, self.mean / self.shape, n)


def _deviance(ratio: Floats) -> Floats:
    return ratio - 1 - np.log(ratio)


def fit_exponential(tally: Tally, progress: Progress) -> Solution:
    return Solution(Gamma(1.0, tally.mean), (Parameter("scale", tally.mean, tally.mean / tally.n**0.5),))


def fit_gamma(tally: Tally, progress: Progress) -> Solution:
    """The shape solves log k − ψ(k) = log(mean) − mean(log); Newton's steps in 1/k are nearly exact."""
    gap = float(tally.shares @ _deviance(tally.values / tally.mean))
    if gap <= 0:
        raise CannotFit("The values are too close together for their spread to be fitted.")
    shape = 1 / (2 * gap) if gap < 1 else 1 / gap
    for _ in range(_MOST_STEPS):
        value, information = _shape_terms(shape)
        previous, shape = shape, 1 / (1 / shape + (gap - value) / (shape**2 * information))
        if abs(shape - previous) < _SETTLED * shape:
            break
    relative = 1 / (tally.n * information * shape**2)  # the variance of log k, which is free of the mean
    scale = tally.mean / shape
    return Solution(
        Gamma(shape, tally.mean),
        (
            Parameter("shape", shape, shape * math.sqrt(relative)),
            Parameter("scale", scale, scale * math.sqrt(relative + 1 / (tally.n * shape))),
        ),
    )


def _shape_terms(k: float) -> tuple[float, float]:
    """log k − ψ(k), and minus its derivative."""
    if k < _LARGE_SHAPE:
        return math.log(k) - float(digamma(k)), float(zeta(2, k)) - 1 / k
    return 1 / (2 * k) + 1 / (12 * k**2) - 1 / (120 * k**4), 1 / (2 * k**2) + 1 / (6 * k**3) - 1 / (30 * k**5)


@dataclass(frozen=True)
class Lognormal(Curve):
    scale: LogScale

    def log_density(self, x: Floats) -> Floats:
        return self.scale.log_stretch(x) - (self.scale.standard(x) ** 2 + math.log(2 * math.pi)) / 2

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(ndtr(self.scale.standard(x)))

    def quantile(self, p: Floats) -> Floats:
        return self.scale.natural(ndtri(p))


def fit_lognormal(tally: Tally, progress: Progress) -> Solution:
    scale = LogScale.of(tally)
    return Solution(
        Lognormal(scale),
        (
            Parameter("mean of logs", math.log(scale.centre), scale.spread / math.sqrt(tally.n)),
            Parameter("SD of logs", scale.spread, scale.spread / math.sqrt(2 * tally.n)),
        ),
    )


@dataclass(frozen=True)
class Weibull(Curve):
    """exp(slope·z + shift) is a standard exponential. With a negative slope it is the inverse Weibull."""

    scale: LogScale
    slope: float
    shift: float

    def log_density(self, x: Floats) -> Floats:
        t = self.slope * self.scale.standard(x) + self.shift
        return math.log(abs(self.slope)) + t - np.exp(t) + self.scale.log_stretch(x)

    def cdf(self, x: Floats) -> Floats:
        u = np.exp(self.slope * self.scale.standard(x) + self.shift)
        return -np.expm1(-u) if self.slope > 0 else np.exp(-u)

    def quantile(self, p: Floats) -> Floats:
        u = -np.log1p(-p) if self.slope > 0 else -np.log(p)
        return self.scale.natural((np.log(u) - self.shift) / self.slope)


def weibull_peak(z: Floats, shares: Floats, progress: Progress) -> tuple[float, float]:
    """The slope and shift for standard logs. The profile score falls steadily, so its root is bracketed."""
    top = z.max()
    below = z - top
    mean = shares @ below
    slope, low, high = math.pi / math.sqrt(6), 0.0, math.inf
    for _ in range(_MOST_STEPS):
        progress.check()
        tilted = shares * np.exp(slope * below)
        total = tilted.sum()
        centre = tilted @ below / total
        score = 1 / slope + mean - centre
        step = score / (1 / slope**2 + tilted @ (below - centre) ** 2 / total)
        if abs(step) < _SETTLED * slope:
            break
        low, high = (slope, high) if score > 0 else (low, slope)
        slope = slope + step if low < slope + step < high else (low + high) / 2
    return float(slope), float(-math.log(total) - slope * top)


def fit_weibull(tally: Tally, progress: Progress) -> Solution:
    logs = LogScale.of(tally)
    z = logs.standard(tally.values)
    slope, shift = weibull_peak(z, tally.shares, progress)
    t = slope * z + shift
    tilted = tally.shares * np.exp(t)
    centre = float(tilted @ t)
    relative = 1 / (tally.n * (1 + float(tilted @ (t - centre) ** 2)))  # the variance of log shape
    shape, scale = slope / logs.spread, logs.centre * math.exp(-shift / slope * logs.spread)
    return Solution(
        Weibull(logs, slope, shift),
        (
            Parameter("shape", shape, shape * math.sqrt(relative)),
            Parameter("scale", scale, scale / shape * math.sqrt(1 / tally.n + centre**2 * relative)),
        ),
    )
