"""Random effects as a fit holds them, and as it reports them.

A term's effects in a group are Lu, where u is standard normal and LL' is their covariance. Each column of L
is a named block of parameters, so a standard deviation of 0 and a correlation of ±1 are ordinary points.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Floats
from engine.formula.design import RandomDesign

LARGEST_SD = 8.0
"""On the scale of a linear predictor, where it makes a typical group 3,000 times another."""


@dataclass(frozen=True)
class RandomEffect:
    """One element of u. Its block of parameters, times the term's columns, is its loading in each row."""

    part: str
    term: RandomDesign
    place: int

    @cached_property
    def name(self) -> str:
        return (
            f"{self.part} {self.place + 1} of ({', '.join(self.term.design.names)} | {self.term.group_name})"
        )


@dataclass(frozen=True, eq=False)
class VarianceComponent:
    """The estimated covariance of one random term in one part."""

    part: str
    term: RandomDesign
    root: Floats | None
    """L, with a line for each of the term's columns; None if the fit has lost the part."""
    is_singular: bool = False
    """Whether a standard deviation is 0 or the effects are perfectly correlated, which is an edge."""
    is_unbounded: bool = False
    """Whether the search was stopped at `LARGEST_SD`, so that `root` is only a stand-in."""

    @property
    def group(self) -> str:
        return self.term.group_name

    @property
    def names(self) -> tuple[str, ...]:
        return self.term.design.names

    @property
    def effects(self) -> list[RandomEffect]:
        return [RandomEffect(self.part, self.term, place) for place in range(len(self.names))]

    @property
    def blocks(self) -> list[str]:
        """The names of the columns of L among a fit's parameters."""
        return [effect.name for effect in self.effects]

    @property
    def has_vanished(self) -> bool:
        return self.root is None or not self.root.any()

    def sd(self, place: int) -> float | None:
        return None if self.root is None or self.is_unbounded else float(np.linalg.norm(self.root[place]))

    def correlation(self, place: int, other: int = 0) -> float | None:
        """By default with the term's first effect, which is its intercept."""
        scale = (self.sd(place) or 0) * (self.sd(other) or 0)
        if self.root is None or place == other or not scale:
            return None
        return float(np.clip(self.root[place] @ self.root[other] / scale, -1, 1))


@dataclass(frozen=True, eq=False)
class Modes:
    """The likeliest effects of each group, given its rows, as groups × effects."""

    values: Floats
    se: Floats
    """Conditional standard deviations, which take the estimates as known."""
