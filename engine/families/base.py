"""What every family provides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self, TypeAlias

import numpy as np

from engine.arrays import Floats
from engine.families.counts import Counts
from engine.families.terms import RowTerms

Phi: TypeAlias = Floats | float
"""The working dispersion: one number, or one for each linear predictor, with which it broadcasts."""


@dataclass(frozen=True)
class Dispersion:
    """How the working parameter φ, which is free of bounds, maps to the one that users read."""

    symbol: str
    natural: Callable[[float], float]
    from_ratio: Callable[[float, float], float]
    """The φ at which the variance is so many times the nested family's, at this mean or this total."""
    poisson_inside: bool
    """True if φ = 0 is the Poisson; False if the Poisson is the edge φ → −∞."""
    rises_with_spread: bool = True
    exponential: str = ""
    """exp(φ) as users read it, if that is not `symbol`."""
    slope: Callable[[float], float] = math.exp
    """The derivative of `natural`."""

    @property
    def poisson_value(self) -> float:
        return self.natural(0.0 if self.poisson_inside else -math.inf)


@dataclass(frozen=True)
class Elsewhere:
    """A family's names in other programs. What is left empty, they lack."""

    glm: str = ""
    glmmtmb: str = ""
    pscl: str = ""
    fixest: str = ""
    r_note: str = ""
    """How R's dispersion differs from ours."""
    stata: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each structure's prefix, the command and then its options."""
    stata_mixed: tuple[str, ...] = ()
    """The same for the plain model with random effects."""
    stata_dispersion: str = ""
    """The command for the plain model with predictors of the dispersion."""
    stata_top_coded: str = ""
    """The command for the plain model of a top-coded outcome."""


class Family(ABC):
    """A distribution of counts with linear predictor `eta` and, if it has one, dispersion `phi`."""

    name: str
    label: str
    short_label: str
    help: str
    variance_formula: str
    dispersion: Dispersion | None = None
    nested: "Family | None" = None
    """What is left without the dispersion."""
    variance_power: int = 1
    """The power of the mean that the variance grows with."""
    citation: str = ""
    """A key in `report.references`."""
    elsewhere: Elsewhere = Elsewhere()
    zero_score_citation: str = ""
    """Set if the score test of zero inflation has been published for it."""
    truncated_limit: str = ""
    """What its positive counts tend to as the mean shrinks and the dispersion grows."""
    is_usual: bool = False
    """Whether it is a first choice, which other families must beat by a margin."""
    has_total: bool = False
    """Whether it counts successes out of a total."""

    def out_of(self, total: Floats | None) -> Self:
        """The family for rows with these totals, which broadcast with `eta`."""
        return self

    def link(self, mean: Floats | float) -> Floats:
        return np.asarray(np.log(mean))

    def rough_link(self, y: Floats) -> Floats:
        """About the linear predictor at which the mean passes each count. It is finite even at 0."""
        return self.link(y + 0.5)

    def mean(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def mean_slope(self, eta: Floats) -> Floats:
        return np.exp(eta)

    @abstractmethod
    def terms(self, counts: Counts, eta: Floats, phi: Phi, derivatives: bool) -> RowTerms:
        """Log-probabilities with all constants. `counts` and `eta` broadcast together."""

    @abstractmethod
    def variance(self, eta: Floats, phi: Phi) -> Floats: ...

    @abstractmethod
    def survival(self, y: Floats, eta: Floats, phi: Phi) -> Floats:
        """P(Y > y) for y ≥ 0. Unlike the cdf, it stays accurate when nearly all the mass is at zero."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, eta: Floats, phi: Phi) -> Floats:
        """One count for each row."""

    def objection(self, log_means: Callable[[], Floats], phi: Phi) -> str | None:
        """Why these parameters do not give a distribution, if they do not. Few families need the means."""
        return None
