"""What the two ways of integrating a block have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Indices
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.marginal.joint import Expansion, Joint
from engine.progress import Progress

EXACT_MODE = 1e-10
_LINEAR_WITHIN = 0.5


@dataclass(frozen=True, eq=False)
class Integrated:
    logliks: Floats
    """Of each unit."""
    rows: RowDerivatives
    """Their scores add up to each unit's."""
    missing: tuple[Floats, Floats]
    """Two matrices whose product, A'B, is the information that is lost by not knowing the effects.

    The first lines of B say how the mode moves with the parameters."""
    unit_of_line: Indices
    """The unit that each of their lines belongs to."""

    def totals(self) -> tuple[float, Floats, Floats]:
        """The log-likelihood, the score and the Hessian."""
        hessian = self.rows.hessian() + self.missing[0].T @ self.missing[1]
        return float(self.logliks.sum()), self.rows.score(), hessian


class Integral(ABC):
    """One block under one model. It remembers the last mode, as a start for the next."""

    error = 0.0
    """How far the last `logliks` may be, in sum, from those that the method stands for."""

    def __init__(self, joint: Joint) -> None:
        self.block, self._joint = joint.block, joint
        self._last = joint.coefficients, np.zeros(joint.layout.size)
        self._drift: Floats | None = None

    def joint(self, coefficients: Floats) -> Joint:
        return replace(self._joint, coefficients=coefficients)

    def mode(self, coefficients: Floats, progress: Progress, tolerance: float = EXACT_MODE) -> Expansion:
        (at, modes), drift = self._last, self._drift
        if drift is not None and np.linalg.norm(coefficients - at) < _LINEAR_WITHIN:
            modes = modes + drift @ (coefficients - at)
        mode = self.joint(coefficients).mode(modes, tolerance, progress)
        self._last = coefficients, mode.u + mode.step
        return mode

    def integrate(self, coefficients: Floats, progress: Progress) -> Integrated:
        return self._noted(self._integrate(coefficients, progress))

    def _noted(self, found: Integrated) -> Integrated:
        drift = found.missing[1][: self._joint.layout.size]
        self._drift = np.where(np.isfinite(drift), drift, 0)
        return found

    @abstractmethod
    def hessians(self, coefficients: Floats, codes: Indices, wanted: Indices, progress: Progress) -> Floats:
        """The share of the Hessian that falls to the rows with each wanted code. Those ascend."""

    def logliks(self, coefficients: Floats, progress: Progress) -> Floats:
        """Of each unit."""
        return self.integrate(coefficients, progress).logliks

    @abstractmethod
    def _integrate(self, coefficients: Floats, progress: Progress) -> Integrated: ...
