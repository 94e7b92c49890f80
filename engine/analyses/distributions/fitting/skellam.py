"""The Skellam distribution: one Poisson count minus another, independent of it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy.special import chndtr, gammaln, hyp0f1, ndtr, xlogy

from engine.analyses.distributions.fitting.base import CannotFit, Curve, Parameter, Solution
from engine.analyses.distributions.fitting.values import at_values
from engine.arrays import Floats
from engine.data.tally import Tally
from engine.progress import Progress

_EXPANSION_FROM = 60.0
# Debye's polynomials (DLMF 10.41.10), each divided by its lowest power, as series in the square.
_DEBYE = (
    np.array([3, -5]) / 24,
    np.array([81, -462, 385]) / 1152,
    np.array([30375, -369603, 765765, -425425]) / 414720,
    np.array([4465125, -94121676, 349922430, -446185740, 185910725]) / 39813120,
)
_NEARLY_NORMAL = 2e4  # a variance from which Edgeworth's cdf is within 1e-6, and the exact one is slow
_NAMES = ("first mean", "second mean")


@dataclass(frozen=True)
class Skellam(Curve):
    first: float
    second: float

    @np.errstate(all="ignore")
    def log_density(self, x: Floats) -> Floats:
        """The Bessel function underflows in the tails, so its logarithm is expanded there."""
        total, product, size = self.first + self.second, self.first * self.second, np.abs(x)
        own = np.where(x >= 0, self.first, self.second)
        lead = np.where(x >= 0, 1, -1) * (self.first - self.second)
        radius = np.sqrt(size**2 + 4 * product)
        excess = (size - lead) * (size + lead) / (radius + total)  # radius − total, without cancelling
        series = sum(polyval((size / radius) ** 2, c) / radius**j for j, c in enumerate(_DEBYE, 1))
        change = (lead - size - excess) / (size + radius)
        log_ratio = np.where(change > -0.5, np.log1p(change), np.log(2 * own / (size + radius)))
        log_p = excess + size * log_ratio - np.log(2 * math.pi * radius) / 2 + np.log1p(series)
        near = radius < _EXPANSION_FROM
        k = size[near]
        log_p[near] = xlogy(k, own[near]) - total - gammaln(k + 1) + np.log(hyp0f1(k + 1, product))
        return np.asarray(log_p)

    def cdf(self, x: Floats) -> Floats:
        total, mean = self.first + self.second, self.first - self.second
        if total > _NEARLY_NORMAL:
            z = (x + 0.5 - mean) / math.sqrt(total)
            skew = mean / total**1.5 / 6 * (z**2 - 1) * np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
            return np.asarray(np.clip(ndtr(z) - skew, 0, 1))
        below = x < 0
        p = np.empty(len(x))
        p[below] = chndtr(2 * self.second, -2 * x[below], 2 * self.first)
        p[~below] = 1 - chndtr(2 * self.first, 2 * x[~below] + 2, 2 * self.second)
        return p

    def quantile(self, p: Floats) -> Floats:
        reach = 10 * math.sqrt(self.first + self.second) + 20
        low, high = (np.full(len(p), np.floor(self.first - self.second + side * reach)) for side in (-1, 1))
        for _ in range(math.ceil(math.log2(2 * reach + 1))):
            middle = np.floor((low + high) / 2)
            short = self.cdf(middle) < p
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return high

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        return (rng.poisson(self.first, n) - rng.poisson(self.second, n)).astype(np.float64)


def fit_skellam(tally: Tally, progress: Progress) -> Solution:
    """The fitted mean is the sample's, which leaves one parameter to search: log(2·√(first·second))."""
    from scipy.optimize import minimize_scalar

    low, high, mean = tally.values[0], tally.values[-1], tally.mean
    if low == high == 0:
        raise CannotFit("Every value is zero, so there is nothing to fit.")
    if max(-low, high) > 1e8:
        raise CannotFit("The Skellam distribution takes values up to 100 million in size.")

    def curve(log_root: float) -> Skellam:
        root = math.exp(log_root)
        smaller = root**2 / (2 * (math.hypot(mean, root) + abs(mean)))
        return Skellam(smaller + max(mean, 0), smaller + max(-mean, 0))

    def loss(log_root: float) -> float:
        return -float(tally.frequencies @ at_values(curve(log_root).log_density, tally, progress))

    bounds = (math.log(1e-4 * max(abs(mean), 1 / tally.n)), math.log(4 * (high - low + 1) ** 2 + abs(mean)))
    optimum = minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": 1e-9})
    if (low >= 0 or high <= 0) and loss(-math.inf) <= optimum.fun + 1e-9 * tally.n**0.5:
        return _one_count(curve(-math.inf), tally.n)
    step, best = 1e-2, curve(optimum.x)
    information = (loss(optimum.x + step) + loss(optimum.x - step) - 2 * optimum.fun) / step**2
    total = best.first + best.second
    shared = (2 * best.first * best.second / total) ** 2 / information if information > 0 else None
    rates = best.first, best.second
    errors = (shared and math.sqrt(shared + rate**2 / (total * tally.n)) for rate in rates)
    return Solution(best, tuple(map(Parameter, _NAMES, rates, errors)))


def _one_count(curve: Skellam, n: int) -> Solution:
    absent, left = ("second", "a Poisson count") if curve.first else ("first", "minus a Poisson count")
    rates = curve.first, curve.second
    errors = (math.sqrt(rate / n) or None for rate in rates)
    note = f"The likelihood is highest with the {absent} mean at 0, which leaves {left}."
    return Solution(curve, tuple(map(Parameter, _NAMES, rates, errors)), True, (note,))
