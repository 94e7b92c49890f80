"""What the optimiser needs of a likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from engine.arrays import Floats
from engine.progress import Progress


@dataclass(frozen=True, eq=False)
class Point:
    """Whitened parameters, with the log-likelihood and its derivatives there."""

    theta: Floats
    loglik: float
    score: Floats
    hessian: Floats


class Objective(Protocol):
    """It keeps its rows in whatever order suits it."""

    size: int
    spans: Mapping[str, slice]
    """Where each block of parameters lies in `theta`."""
    n_rows: int
    rounding: float
    """About how much rounding can move the log-likelihood."""

    def evaluate(self, theta: Floats, progress: Progress) -> Point:
        """The log-likelihood is −∞ wherever it or a derivative is not finite."""

    def safe_stride(self, theta: Floats, step: Floats, longest: float) -> float:
        """How many such steps can be taken without leaping onto a plateau, if that is under `longest`."""
