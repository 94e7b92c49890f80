"""A family in a structure: the distribution of a row's count, given its linear predictors."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Indices, Mask
from engine.families.base import Family, Phi
from engine.families.counts import Counts
from engine.families.terms import COUNT, DISPERSION, TOTAL, RowTerms


@dataclass(frozen=True, slots=True)
class Predictors:
    """Each part's linear predictor for each row. A constant dispersion's is one number, which is faster."""

    parts: Mapping[str, Floats]
    """The rows' totals are kept among them, so that they go wherever the rows do."""
    phi: Phi = 0.0
    """A dispersion with predictors is among the `parts`, and is taken from there."""

    def __post_init__(self) -> None:
        if DISPERSION in self.parts:
            object.__setattr__(self, "phi", self.parts[DISPERSION])

    @property
    def eta(self) -> Floats:
        return self.parts[COUNT]

    @property
    def total(self) -> Floats | None:
        return self.parts.get(TOTAL)

    def out_of(self, total: Floats | None) -> "Predictors":
        return self if total is None else Predictors({**self.parts, TOTAL: total}, self.phi)

    def take(self, rows: Indices | Mask | slice) -> "Predictors":
        return Predictors({part: values[rows] for part, values in self.parts.items()}, self.phi)

    def moved(self, step: float, *names: str) -> "Predictors":
        """With `step` added to the linear predictors of those parts."""
        parts = {part: values + step if part in names else values for part, values in self.parts.items()}
        return Predictors(parts, self.phi + step if DISPERSION in names else self.phi)

    def with_eta(self, eta: Floats) -> "Predictors":
        return Predictors({**self.parts, COUNT: eta}, self.phi)


class CountDistribution(ABC):
    spikes: tuple[float, ...] = ()
    """The values that get extra probability."""
    allows_zero = True
    top: float = math.inf
    """The count that stands for itself and all higher ones."""

    @property
    def special(self) -> tuple[float, ...]:
        """Rows at one of these values, or at 0, reach `terms` as a group."""
        return self.spikes if self.top == math.inf else (*self.spikes, self.top)

    def uncensored(self) -> "CountDistribution":
        """Of the count itself, had it been recorded in full."""
        return self

    @abstractmethod
    def terms(self, counts: Counts, at: Predictors, derivatives: bool) -> RowTerms: ...

    @abstractmethod
    def mean(self, at: Predictors) -> Floats: ...

    @abstractmethod
    def variance(self, at: Predictors) -> Floats: ...

    @abstractmethod
    def survival(self, y: Floats, at: Predictors) -> Floats:
        """P(Y > y), for y ≥ 0."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, at: Predictors) -> Floats: ...

    def invert(self, tail: Floats, at: Predictors) -> Floats:
        """For each row, the smallest count y with P(Y > y) ≤ `tail`."""
        below = np.full(len(tail), -1.0)
        above = np.full(len(tail), np.inf)
        guess = np.floor(np.nan_to_num(self.mean(at), posinf=0))
        rows = np.arange(len(tail))
        while rows.size:
            too_low = self.survival(guess, at.take(rows)) > tail[rows]
            below[rows[too_low]], above[rows[~too_low]] = guess[too_low], guess[~too_low]
            low, high = below[rows], above[rows]
            guess = np.floor(np.where(np.isinf(high), 1.5 * low + 2, (low + high) / 2))
            open_ = (low < guess) & (guess < high)
            rows, guess = rows[open_], guess[open_]
        return above


class Plain(CountDistribution):
    def __init__(self, family: Family) -> None:
        self._family = family

    def terms(self, counts: Counts, at: Predictors, derivatives: bool) -> RowTerms:
        return self._family.out_of(at.total).terms(counts, at.eta, at.phi, derivatives)

    def mean(self, at: Predictors) -> Floats:
        return self._family.out_of(at.total).mean(at.eta)

    def variance(self, at: Predictors) -> Floats:
        return self._family.out_of(at.total).variance(at.eta, at.phi)

    def survival(self, y: Floats, at: Predictors) -> Floats:
        return self._family.out_of(at.total).survival(y, at.eta, at.phi)

    def draw(self, rng: np.random.Generator, at: Predictors) -> Floats:
        return self._family.out_of(at.total).draw(rng, at.eta, at.phi)
