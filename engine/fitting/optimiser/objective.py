"""What the optimiser needs of a likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from engine.arrays import Floats
from engine.fitting.optimiser.elimination import LevelPart
from engine.progress import Progress

LAST_STEP = 2e-4


@dataclass(frozen=True, eq=False)
class Point:
    """Whitened parameters, with the log-likelihood and its derivatives there."""

    theta: Floats
    loglik: float
    score: Floats
    hessian: Floats
    """Of all the parameters, or of those that `levels` does not hold."""
    levels: LevelPart | None = None
    error: float = 0.0
    """About how far `loglik` is from the integral that it stands for, if it is one."""

    def moved(self, step: Floats) -> "Point":
        """After a step so short that the surface is quadratic."""
        if levels := self.levels:
            effects, rest = step[levels.places] / levels.scales, step[levels.others]
            own = (levels.information.times(effects) + levels.border @ rest) / levels.scales
            change = levels.joined(-own, self.hessian @ rest - effects @ levels.border)
        else:
            change = self.hessian @ step
        gain = float(step @ self.score) / 2
        return Point(self.theta + step, self.loglik + gain, self.score + change, self.hessian, levels)

    def curvatures(self) -> Floats:
        """The size of the whole Hessian's diagonal."""
        if levels := self.levels:
            return np.abs(
                levels.joined(levels.information.diagonal / levels.scales**2, self.hessian.diagonal())
            )
        return np.abs(self.hessian.diagonal())


class Objective(Protocol):
    """It keeps its rows in whatever order suits it."""

    size: int
    spans: Mapping[str, slice]
    """Where each block of parameters lies in `theta`."""
    n_rows: int
    rounding: float
    """About how much rounding can move the log-likelihood."""

    def may_end_with(self, length: float, gain: float) -> bool:
        """Whether a Newton step of this length and gain may be taken unseen, as the last."""

    def evaluate(self, theta: Floats, progress: Progress) -> Point:
        """The log-likelihood is −∞ wherever it or a derivative is not finite."""

    def safe_stride(self, theta: Floats, step: Floats, longest: float) -> float:
        """How many such steps can be taken without leaping onto a plateau, if that is under `longest`."""
