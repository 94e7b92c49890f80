"""What every distribution provides, and the outcome of fitting one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.data.tally import Tally
from engine.fitting.fit import Fit
from engine.progress import Progress

TOO_WIDE = "The values span too wide a range for this distribution to be computed."


class Curve(ABC):
    """A distribution with its parameters fixed. For whole numbers, the density is a probability."""

    ends_at_largest = False
    """Whether its support ends at the sample maximum. That inflates the likelihood, and χ² tests fail."""

    @abstractmethod
    def log_density(self, x: Floats) -> Floats: ...

    @abstractmethod
    def cdf(self, x: Floats) -> Floats: ...

    @abstractmethod
    def quantile(self, p: Floats) -> Floats: ...

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        return self.quantile(rng.random(n))


@dataclass(frozen=True)
class Parameter:
    name: str
    estimate: float | None
    """None where it runs to infinity or is not determined."""
    se: float | None = None


@dataclass(frozen=True)
class Solution:
    curve: Curve
    parameters: tuple[Parameter, ...]
    at_boundary: bool = False
    notes: tuple[str, ...] = ()
    regression: Fit | None = None
    """The regression fit behind a count model."""


class CannotFit(Exception):
    """Why these values have no fit in this distribution."""


@dataclass(frozen=True)
class Distribution:
    name: str
    label: str
    """For the middle of a sentence."""
    title: str
    """For tables and legends."""
    help: str
    n_params: int
    discrete: bool
    solve: Callable[[Tally, Progress], Solution]
    nests: tuple[str, ...] = ()
    """The distributions that are this one with parameters fixed."""


@dataclass(frozen=True)
class Unfitted:
    distribution: Distribution
    reason: str


@dataclass(frozen=True, eq=False)
class Fitted:
    distribution: Distribution
    solution: Solution
    n: int
    loglik: float
    ks: float
    """On the held-out rows, if there are any."""
    ks_p: float | None = None

    @property
    def name(self) -> str:
        return self.distribution.name

    @property
    def curve(self) -> Curve:
        return self.solution.curve

    @property
    def aic(self) -> float:
        return 2 * self.distribution.n_params - 2 * self.loglik

    @property
    def bic(self) -> float:
        return math.log(self.n) * self.distribution.n_params - 2 * self.loglik


def solve(distribution: Distribution, tally: Tally, progress: Progress) -> Solution:
    progress.check()
    if tally.n <= distribution.n_params:
        raise CannotFit("There are too few values: a fit needs more values than it has parameters.")
    is_constant = tally.values[-1] - tally.values[0] <= 1e-12 * abs(tally.values[-1])
    if is_constant and distribution.n_params > 1 and not distribution.discrete:
        raise CannotFit("Every value is the same, so there is no spread to fit.")
    with np.errstate(all="ignore"):  # overflow at a trial point shows as a likelihood that is not finite
        return distribution.solve(tally, progress)
