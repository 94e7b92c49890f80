"""Newton's method on exact Hessians, safe for likelihoods that are not concave or have no finite maximum."""

import math
from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

import numpy as np
from scipy.linalg.lapack import dposv

from engine.arrays import Floats
from engine.fitting.optimiser.elimination import Elimination
from engine.fitting.optimiser.objective import Objective, Point
from engine.progress import Progress

_MOST_STEPS = 200
_MOST_RETREATS = 50  # in one run; more mean a wall or a kink, where no regular optimum lies
_LOOKS = range(12, _MOST_STEPS, 3)
_FIRST_RADIUS = 2.0
_LONGEST_STRIDE = 4.0
_MOST_IDLE_STEPS = 3
# On the way to an edge the steps stay long while the gain vanishes. They are followed until the curvature
# left is far below any that data could give, which is how an edge is recognised afterwards.
_GAIN_AT_EDGE = 1e-11
# A short last step is taken unseen. That moves the log-likelihood by about its gain times its length, and
# standard errors by about its length: a part in 100,000 at a million rows, where a pass is dear.
_STEP_AT_OPTIMUM, _ERROR_AT_OPTIMUM = 1e-8, 1e-10

End = TypeVar("End")


def curvature_noise(objective: Objective, point: Point) -> Floats:
    """For each parameter, the curvature that cannot be told from rounding."""
    noise = point.curvatures()
    sizes, least = noise.tolist(), 1e-13 * objective.n_rows
    for span in objective.spans.values():
        noise[span] = 1e-14 * max(sizes[span], default=0) + least
    return noise


def maximise(
    objective: Objective,
    start: Floats,
    progress: Progress,
    to_beat: float = -np.inf,
    is_unwanted: Callable[[Point], bool] | None = None,
) -> Point:
    """Go uphill to a maximum, or along a ridge until nothing is left to gain.

    A run that is about to end no higher than `to_beat`, or lingers where it `is_unwanted`, stops early.
    """
    run = ascent(objective, start, to_beat, is_unwanted)
    return in_step([run], lambda thetas, progress: [objective.evaluate(thetas[0], progress)], progress)[0]


def in_step(
    runs: Sequence[Generator[Floats, Point, End]],
    evaluate: Callable[[list[Floats], Progress], list[Point]],
    progress: Progress,
) -> list[End]:
    """Where each run ends. The points that they want next are evaluated together."""
    wanted, ends = {run: next(run) for run in runs}, {}
    while wanted:
        for run, point in zip(list(wanted), evaluate(list(wanted.values()), progress), strict=True):
            try:
                wanted[run] = run.send(point)
            except StopIteration as end:
                ends[run] = end.value
                del wanted[run]
    return [ends[run] for run in runs]


def ascent(
    objective: Objective, start: Floats, to_beat: float, is_unwanted: Callable[[Point], bool] | None
) -> Generator[Floats, Point, Point]:
    """The steps of `maximise`. It yields the parameters that it wants evaluated, and is sent that point."""
    point = yield start
    if point.loglik == -np.inf:
        return point
    radius, stride, idle, retreats = _FIRST_RADIUS, 1.0, 0, 0
    previous, before, last_gain = start, 0.0, np.inf
    last_length = _STEP_AT_OPTIMUM * math.sqrt(objective.n_rows)
    for count in range(_MOST_STEPS):
        if is_unwanted and count in _LOOKS and is_unwanted(point):
            break
        step, is_newton = _step(objective, point, radius)
        gain, length = float(step.dot(point.score)) / 2, _norm(step)
        is_last = length < last_length and gain * length < _ERROR_AT_OPTIMUM
        if is_newton and (is_last or objective.may_end_with(length, gain)):
            return point.moved(step)
        cannot_win = gain < 1e-3 and point.loglik + max(4 * gain - 1e-5, 0) < to_beat
        if is_newton and (gain < _GAIN_AT_EDGE or cannot_win):
            break
        # The same step again and again is an exponential tail, which longer strides cross sooner.
        repeats = is_newton and before > 0 and step.dot(previous) > max(0.95 * length, 0.7 * before) * before
        stride = min(2 * stride, _LONGEST_STRIDE) if repeats else 1.0
        taken = stride = min(stride, objective.safe_stride(point.theta, step, stride))
        level = point.loglik - objective.rounding
        while not (higher := (yield point.theta + taken * step)).loglik >= level + 2e-4 * taken * gain:
            taken, retreats = 1.0 if taken > 1 else taken / 3, retreats + 1
            if retreats > _MOST_RETREATS:
                return point
        is_idle = higher.loglik - point.loglik <= objective.rounding and gain > last_gain / 2
        idle = idle + 1 if is_idle else 0
        point, previous, before, last_gain = higher, step, length if taken >= stride else 0.0, gain
        if idle >= _MOST_IDLE_STEPS:
            break
        radius = max(radius, 2 * length) if taken >= min(stride, 1) else max(taken * length, 1e-3)
    return point


def short_step(objective: Objective, point: Point, radius: float) -> Floats:
    """Newton's step if the surface is concave and its top is within `radius`; otherwise none."""
    if point.loglik > -np.inf:
        step, is_newton = _step(objective, point, radius)
        if is_newton:
            return step
    return np.zeros(objective.size)


def _norm(vector: Floats) -> float:
    return math.sqrt(vector.dot(vector))


def _step(objective: Objective, point: Point, radius: float) -> tuple[Floats, bool]:
    """An uphill step, and whether it is Newton's own on a concave surface."""
    noise = curvature_noise(objective, point)
    if not (levels := point.levels):
        return _dense_step(np.diag(noise) - point.hessian, point.score, radius)
    solve, is_exact = levels.information.safeguarded(
        levels.effects_score(point.score), noise[levels.places] * levels.scales**2
    )
    rest = Elimination(levels, point.score, point.hessian, solve)
    step, is_newton = _dense_step(np.diag(noise[levels.others]) + rest.information, rest.score, radius)
    return rest.whole_step(step), is_newton and is_exact


def _dense_step(information: Floats, score: Floats, radius: float) -> tuple[Floats, bool]:
    if not score.size:
        return score, True
    _, step, failed = dposv(information, score)
    if not failed and _norm(step) <= radius:
        return step, True
    curvatures, directions = np.linalg.eigh(information)
    slopes = score @ directions
    sizes = np.abs(slopes) / np.maximum(np.abs(curvatures), 1e-300)
    # Where the surface curves upwards there is always more to gain, even at a saddle.
    sizes = np.where(curvatures < -1e-12 * curvatures[-1], np.maximum(sizes, 0.25), sizes)
    return directions @ np.copysign(np.minimum(sizes, radius), slopes), False
