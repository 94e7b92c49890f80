"""Profile-likelihood limits for a function of the parameters, such as a variance.

A spring pulls the function towards a target. Wherever the likelihood and the spring balance is a point on the
profile, even at an edge, so no constraint is needed. The target is moved until the deviance is 1.96².

Maximum likelihood understates a variance, since the coefficients use up some of what the groups say. So its
upper limit is from the profile less ½ log det of their information (Cox and Reid 1987), which is REML's in a
linear model. The lower limit is the plain one, which agrees with the likelihood-ratio test.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.fitting.coordinates import Coordinates
from engine.fitting.covariance import Z_95
from engine.fitting.marginal.likelihood import Marginal
from engine.fitting.optimiser.objective import Point
from engine.fitting.random import LARGEST_SD
from engine.progress import Progress

_STIFFNESS = 4.0  # beside the likelihood's own curvature at its maximum
_MOST_TARGETS = 25
_STEP = 1e-4
_FIRST_PULL, _USUAL_PULL = 0.6, Z_95 * (1 + 1 / _STIFFNESS)  # in standard errors
_CLOSE = 0.01  # the secant's error in the signed root is a small part of the product of its two misses
_NEAR_PEAK, _NEAR_BOUND = 0.02, 1e-3
_LEAST_INFORMATION = 1e-3  # in a whitened direction; one with less is on its way to an edge

Quantity = Callable[[Floats], float]


@dataclass(frozen=True, eq=False)
class _Spring:
    quantity: Quantity
    directions: Floats
    """The unit vectors, one a line, of the coordinates that it depends on."""
    target: float
    width: float

    def energy(self, theta: Floats) -> float:
        return _STIFFNESS * ((self.quantity(theta) - self.target) / self.width) ** 2 / 2

    def __call__(self, point: Point) -> Point:
        theta, size = point.theta, _STEP * max(float(np.linalg.norm(self.directions @ point.theta)), 1e-3)

        def gradient(at: Floats) -> Floats:
            rises = [self.energy(at + step) - self.energy(at - step) for step in size * self.directions]
            return np.asarray(rises @ self.directions / (2 * size))

        bends = [gradient(theta + step) - gradient(theta - step) for step in size * self.directions]
        hessian = point.hessian - self.directions.T @ bends / (2 * size)
        return Point(theta, point.loglik - self.energy(theta), point.score - gradient(theta), hessian)


def variance_limits(
    likelihood: Marginal, at: Coordinates, variance: Quantity, part: str, progress: Progress
) -> tuple[float, float]:
    """The 95% interval of a variance in this part. The signed root is nearly straight in its logarithm."""
    unit = _width(at, variance)

    def logged(theta: Floats) -> float:
        return math.log1p(variance(theta) / unit)

    width = unit / (unit + variance(at.theta))
    profile = _Profile(likelihood, at.theta, logged, width, likelihood.spans[part], progress)
    high = profile.limit(1, math.inf)
    return unit * math.expm1(profile.limit(-1, 0)), unit * math.expm1(high)


def correlation_limits(
    likelihood: Marginal, at: Coordinates, correlation: Quantity, progress: Progress
) -> tuple[float, float]:
    profile = _Profile(likelihood, at.theta, correlation, _width(at, correlation), slice(0), progress)
    high = profile.limit(1, 1)
    return profile.limit(-1, -1), high


def _width(at: Coordinates, quantity: Quantity) -> float:
    """A standard error that is not 0 at an edge."""
    estimate = quantity(at.theta)
    return math.hypot(
        *(max(abs(quantity(at.theta + s * by) - estimate) for s in (-1, 1)) for by in at.root.T)
    )


@dataclass(frozen=True, eq=False)
class _Visit:
    """A point on the profile."""

    pull: float
    """From the estimate to the spring's target, in standard errors."""
    theta: Floats
    value: float
    loglik: float
    adjusted: float


class _Profile:
    def __init__(
        self,
        likelihood: Marginal,
        theta: Floats,
        quantity: Quantity,
        width: float,
        coefficients: slice,
        progress: Progress,
    ) -> None:
        """Above the estimate it is adjusted for `coefficients`."""
        self._likelihood, self._quantity, self._width = likelihood.rough(), quantity, width
        self._coefficients, self._progress = coefficients, progress
        self._first_of_l = likelihood.spans[likelihood.effects[0].name].start
        # ByLaplace adds a curvature that depends on the path taken, which the adjustment must not.
        top = Marginal.evaluate(self._likelihood, theta, progress)
        sizes, directions = np.linalg.eigh(-top.hessian[coefficients, coefficients])
        is_known = sizes > _LEAST_INFORMATION
        self._whitening = directions[:, is_known] / np.sqrt(sizes[is_known])
        self._estimate = _Visit(0, theta, quantity(theta), top.loglik, top.loglik)
        self._visits = [self._estimate]

    def limit(self, side: int, bound: float) -> float:
        pull: float = _FIRST_PULL if len(self._visits) == 1 else _USUAL_PULL
        outer = None
        for count in range(_MOST_TARGETS):
            if not self._visit(side * pull):
                break
            own = sorted((v for v in self._visits if side * v.pull >= 0), key=lambda v: side * v.pull)
            if self._visits[-1].pull == _FIRST_PULL:
                pull = 1.15 * _USUAL_PULL
                continue
            peak, top = _peak(own)
            if top > max(v.adjusted for v in own) + _NEAR_PEAK and count < _MOST_TARGETS // 2:
                pull = abs(peak)
                continue
            falls = [(v, min(top - v.adjusted, self._estimate.loglik - v.loglik)) for v in own]
            start = max(range(len(own)), key=lambda i: own[i].adjusted)
            misses = [(v, math.sqrt(2 * max(fall, 0)) - Z_95) for v, fall in falls[start:]]
            outer = next((v for v, miss in misses if miss > 0), None)
            inner = [v for v, _ in misses if not outer or abs(v.pull) < abs(outer.pull)][-1]
            is_at_wall = bound == math.inf and (
                self._quantity(inner.theta.clip(-LARGEST_SD, LARGEST_SD)) != inner.value
            )
            if is_at_wall or abs(inner.value - bound) < _NEAR_BOUND * self._width:
                return bound
            pull = 3 * abs(inner.pull)
            if len(misses) > 1:
                (a, miss), (b, other) = sorted(misses, key=lambda each: abs(each[1]))[:2]
                share = miss / (miss - other) if miss != other else math.inf
                if abs(miss * other) < _CLOSE and abs(share) < 1:
                    return side * min(side * (a.value + share * (b.value - a.value)), side * bound)
                secant = abs(a.pull) + share * (abs(b.pull) - abs(a.pull))
                if abs(inner.pull) < secant < (abs(outer.pull) if outer else pull):
                    pull = secant
                elif outer:
                    pull = abs(inner.pull + outer.pull) / 2
        return outer.value if outer else bound

    def _visit(self, pull: float) -> bool:
        """Whether the likelihood could be followed there."""
        directions = np.eye(self._likelihood.size)[self._first_of_l :]
        spring = _Spring(self._quantity, directions, self._estimate.value + pull * self._width, self._width)
        seen: list[Point] = []

        def penalty(point: Point) -> Point:
            seen.append(point)
            return spring(point)

        self._likelihood.penalty = penalty
        for start in self._starts(pull):
            # With nothing that it could beat, a run stops within 0.001 of its maximum.
            if self._likelihood.maximise(start, self._progress, math.inf).loglik > -math.inf:
                point = max(seen, key=lambda own: own.loglik - spring.energy(own.theta))
                adjusted = point.loglik + (self._adjustment(point) if pull > 0 else 0)
                self._visits.append(
                    _Visit(pull, point.theta, self._quantity(point.theta), point.loglik, adjusted)
                )
                return True
        return False

    def _starts(self, pull: float) -> list[Floats]:
        """On the line through the two nearest visits; failing that, at the nearest."""
        a, *others = sorted(self._visits, key=lambda visit: abs(visit.pull - pull))
        if not (b := next((own for own in others if own.pull != a.pull), None)):
            return [a.theta]
        share = max((pull - a.pull) / (b.pull - a.pull), -5)
        return [a.theta + share * (b.theta - a.theta), a.theta]

    def _adjustment(self, point: Point) -> float:
        information = -point.hessian[self._coefficients, self._coefficients]
        shares = np.linalg.eigvalsh(self._whitening.T @ information @ self._whitening)
        return max(-float(np.log(np.maximum(shares, 1e-6)).sum()) / 2, 0)


def _peak(visits: list[_Visit]) -> tuple[float, float]:
    """The pull and the height of the adjusted profile's top, by a parabola through the visits nearest it."""
    visits = [v for i, v in enumerate(visits) if not i or v.value > visits[i - 1].value + 1e-6]
    best = max(visits, key=lambda v: v.adjusted)
    three = sorted(visits, key=lambda v: abs(v.value - best.value))[:3]
    if len(three) == 3 and any(v.adjusted > v.loglik for v in three):
        gaps = np.array([v.value - best.value for v in three])
        bend, slope, height = np.linalg.solve(np.vander(gaps), [v.adjusted for v in three])
        values, pulls = [v.value - best.value for v in visits], [v.pull for v in visits]
        if bend < 0 and values[0] < (vertex := -slope / (2 * bend)) < values[-1]:
            return float(np.interp(vertex, values, pulls)), float(height + slope * vertex / 2)
    return best.pull, best.adjusted
