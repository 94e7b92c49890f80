"""Profile-likelihood limits for a function of the parameters, such as a variance.

A spring pulls the function towards a target. Wherever the likelihood and the spring balance is a point on the
profile, even at an edge, so no constraint is needed. The target is moved until the deviance is 1.96².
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
from engine.progress import Progress

_STIFFNESS = 4.0  # beside the likelihood's own curvature at its maximum
_MOST_TARGETS = 25
_CLOSE, _STEP = 0.005, 1e-4


@dataclass(frozen=True, eq=False)
class _Spring:
    quantity: Callable[[Floats], float]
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


def profile_limits(
    likelihood: Marginal,
    at: Coordinates,
    quantity: Callable[[Floats], float],
    bounds: tuple[float, float],
    progress: Progress,
) -> tuple[float, float]:
    """The 95% interval of a smooth function of the columns of L, which cannot pass `bounds`."""
    likelihood, estimate = likelihood.with_bases(likelihood.bases), quantity(at.theta)
    top = likelihood.evaluate(at.theta, progress).loglik
    width = math.hypot(
        *(max(abs(quantity(at.theta + s * by) - estimate) for s in (-1, 1)) for by in at.root.T)
    )
    directions = np.eye(likelihood.size)[likelihood.spans[likelihood.effects[0].name].start :]

    def limit(side: int, bound: float) -> float:
        theta, value, pull, tried = at.theta, estimate, Z_95 * (1 + 1 / _STIFFNESS) * width, []
        for _ in range(_MOST_TARGETS):
            likelihood.penalty = spring = _Spring(quantity, directions, estimate + side * pull, width)
            point = likelihood.maximise(theta, progress)
            if point.loglik == -math.inf:
                break
            theta, value = point.theta, quantity(point.theta)
            z = math.sqrt(max(2 * (top - point.loglik - spring.energy(theta)), 1e-6))
            if z < Z_95 and abs(value - bound) < 1e-4 * width:
                break
            if abs(z - Z_95) < _CLOSE:
                return float(np.clip(estimate + (value - estimate) * Z_95 / z, *bounds))
            tried.append((math.log(pull), math.log(z / Z_95)))
            pull = math.exp(_next_guess(tried))
        return value if any(miss > 0 for _, miss in tried) else bound

    return limit(-1, bounds[0]), limit(1, bounds[1])


def _next_guess(tried: list[tuple[float, float]]) -> float:
    """The root of a rising function by the secant method, kept within any bracket that has been found."""
    (before, earlier), (last, miss) = (
        tried[-2:] if len(tried) > 1 else ((tried[0][0] - 1, tried[0][1] - 1), tried[0])
    )
    guess = last - float(np.clip(miss / max((miss - earlier) / (last - before), 0.01), -1.5, 1.5))
    low = max((x for x, own in tried if own < 0), default=-math.inf)
    high = min((x for x, own in tried if own > 0), default=math.inf)
    return guess if low < guess < high else (low + high) / 2
