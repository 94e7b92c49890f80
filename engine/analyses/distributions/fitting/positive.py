"""The exponential, gamma, lognormal and Weibull distributions, each fitted in at most one dimension."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammainc, gammaincinv, ndtr, ndtri, zeta

from engine.analyses.distributions.fitting.base import TOO_WIDE, CannotFit, Curve, Parameter, Solution
from engine.analyses.distributions.fitting.values import LogScale
from engine.arrays import Floats
from engine.data.tally import Tally
from engine.progress import Progress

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


def _positive_root(of_log: Callable[[float], float], low: float, high: float) -> float:
    """The root between `low` and `high`, of a function that takes its logarithm."""
    from scipy.optimize import brentq

    if not 0 < low < high < math.inf:
        raise CannotFit(TOO_WIDE)
    return math.exp(brentq(of_log, math.log(low), math.log(high)))


def fit_exponential(tally: Tally, progress: Progress) -> Solution:
    return Solution(Gamma(1.0, tally.mean), (Parameter("scale", tally.mean, tally.mean / tally.n**0.5),))


def fit_gamma(tally: Tally, progress: Progress) -> Solution:
    """The shape solves log k − ψ(k) = log(mean) − mean(log). The left side lies between 1/(2k) and 1/k."""
    gap = float(tally.shares @ _deviance(tally.values / tally.mean))
    if gap <= 0:
        raise CannotFit("The values are too close together for their spread to be fitted.")
    shape = _positive_root(lambda log_k: _shape_terms(math.exp(log_k))[0] / gap - 1, 0.49 / gap, 1.01 / gap)
    information = _shape_terms(shape)[1]
    relative = 1 / (tally.n * information * shape**2)  # the variance of log k, which is free of the mean
    scale = tally.mean / shape
    shape_se, scale_se = shape * math.sqrt(relative), scale * math.sqrt(relative + 1 / (tally.n * shape))
    parameters = Parameter("shape", shape, shape_se), Parameter("scale", scale, scale_se)
    return Solution(Gamma(shape, tally.mean), parameters)


def _shape_terms(k: float) -> tuple[float, float]:
    """log k − ψ(k), and minus its derivative."""
    if k < _LARGE_SHAPE:
        return math.log(k) - float(digamma(k)), float(zeta(2, k)) - 1 / k
    return 1 / (2 * k) + 1 / (12 * k**2) - 1 / (120 * k**4), 1 / (2 * k**2) + 1 / (6 * k**3) - 1 / (30 * k**5)


@dataclass(frozen=True)
class Lognormal(Curve):
    scale: LogScale

    def log_density(self, x: Floats) -> Floats:
        return self.scale.log_jacobian(x) - (self.scale.standard(x) ** 2 + math.log(2 * math.pi)) / 2

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(ndtr(self.scale.standard(x)))

    def quantile(self, p: Floats) -> Floats:
        return self.scale.natural(ndtri(p))


def fit_lognormal(tally: Tally, progress: Progress) -> Solution:
    scale = LogScale.of(tally)
    mean = Parameter("mean of logs", float(np.log(scale.centre)), scale.spread / math.sqrt(tally.n))
    sd = Parameter("SD of logs", scale.spread, scale.spread / math.sqrt(2 * tally.n))
    return Solution(Lognormal(scale), (mean, sd))


@dataclass(frozen=True)
class Weibull(Curve):
    """exp(slope·z + shift) is a standard exponential. With a negative slope it is the inverse Weibull."""

    scale: LogScale
    slope: float
    shift: float

    def log_density(self, x: Floats) -> Floats:
        t = self.slope * self.scale.standard(x) + self.shift
        return math.log(abs(self.slope)) + t - np.exp(t) + self.scale.log_jacobian(x)

    def cdf(self, x: Floats) -> Floats:
        u = np.exp(self.slope * self.scale.standard(x) + self.shift)
        return -np.expm1(-u) if self.slope > 0 else np.exp(-u)

    def quantile(self, p: Floats) -> Floats:
        u = -np.log1p(-p) if self.slope > 0 else -np.log(p)
        return self.scale.natural((np.log(u) - self.shift) / self.slope)


def weibull_mle(z: Floats, shares: Floats, progress: Progress) -> tuple[float, float]:
    """The slope and shift for standardised logs. The slope is the one root of its profile score."""
    top = int(z.argmax())
    below = z - z[top]  # so that exp cannot overflow
    mean = float(shares @ below)

    def score(log_slope: float) -> float:
        progress.check()
        weights = shares * np.exp(math.exp(log_slope) * below)
        return math.exp(-log_slope) + mean - float(weights @ below / weights.sum())

    # By convexity, −mean · slope lies between 1 and 1 − log(the share of the largest value).
    slope = _positive_root(score, -0.99 / mean, (math.log(shares[top]) - 1.01) / mean)
    return slope, -math.log(shares @ np.exp(slope * below)) - slope * float(z[top])


def fit_weibull(tally: Tally, progress: Progress) -> Solution:
    logs = LogScale.of(tally)
    z = logs.standard(tally.values)
    slope, shift = weibull_mle(z, tally.shares, progress)
    t = slope * z + shift
    weights = tally.shares * np.exp(t)
    centre = float(weights @ t)
    relative = 1 / (tally.n * (1 + float(weights @ (t - centre) ** 2)))  # the variance of log shape
    shape, scale = slope / logs.spread, logs.centre * math.exp(-shift / slope * logs.spread)
    scale_se = scale / shape * math.sqrt(1 / tally.n + centre**2 * relative)
    parameters = Parameter("shape", shape, shape * math.sqrt(relative)), Parameter("scale", scale, scale_se)
    return Solution(Weibull(logs, slope, shift), parameters)
