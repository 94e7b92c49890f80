"""The estimated effects of `fe()` terms, which are no part of a fit's `parameters`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from engine.arrays import Floats, Indices, Mask
from engine.formula.groups import Grouping
from engine.formula.sample import Frame
from engine.progress import Progress

ONLY_ZEROS, UNSEEN = -1, -2
"""In place of an effect's position, for a level whose effect is −∞, and for one that was not fitted."""
AT_ZERO = -40.0
"""The linear predictor that stands in for −∞."""

_LINKED = 1e-4
_LONG_FROM = 30


@dataclass(frozen=True, eq=False)
class FixedColumn:
    """One `fe()` term."""

    groups: Grouping
    places: Indices
    """Where each level's effect lies among those of all the terms, or `ONLY_ZEROS`."""

    @property
    def only_zeros(self) -> Mask:
        """For each level."""
        return np.asarray(self.places == ONLY_ZEROS)

    def places_of(self, frame: Frame) -> Indices:
        codes = self.groups.find(frame)
        return np.where(codes < 0, UNSEEN, self.places[codes])


@dataclass(frozen=True, eq=False)
class FixedEffects:
    columns: tuple[FixedColumn, ...]
    """In the formula's order."""
    effects: Floats
    following: Floats
    """Effects × parameters: how each effect's estimate changes with each of the fit's parameters."""
    redundancy: Floats
    """A random change of the effects that changes no fitted row."""
    has_finite_effects: Mask
    """For each fitted row: false for a zero that infinite effects fit exactly."""
    n_finite: int
    """How many of the finite effects are not redundant."""
    rows_each: float
    """The observations for each of those."""
    within: Callable[[Floats, Progress], Floats]
    """Lines of values for the fitted rows, less their weighted least-squares fit on the levels."""
    has_row_errors: bool
    """False where two columns have so many levels that `row_variances` would take too long."""
    row_variances: Callable[[Sequence[Indices]], Floats]
    """Of the sum of the effects at these places, with the parameters held fixed."""
    average_variance: Callable[[bool], float]
    """The same for the log of the average fitted mean: from the model or, if robust, no smaller."""

    @property
    def units(self) -> Grouping:
        """The groups that are taken to be independent of one another: those of the first term."""
        return self.columns[0].groups

    @property
    def has_long_groups(self) -> bool:
        """Whether the effects are so well determined that residuals behave as if they were known."""
        return self.rows_each >= _LONG_FROM

    def middle_row(self, column: str) -> int:
        """A fitted row in the level of that column that has the median effect, of those that are finite."""
        own = next(own for own in self.columns if own.groups.name == column)
        finite = np.flatnonzero(~own.only_zeros)
        return int(
            own.groups.examples[finite[np.argsort(self.effects[own.places[finite]])[len(finite) // 2]]]
        )

    def at(self, frame: Frame) -> "RowEffects":
        return RowEffects(self, [own.places_of(frame) for own in self.columns])


class RowEffects:
    """The effects that belong to some rows."""

    def __init__(self, fixed: FixedEffects, places: Sequence[Indices]) -> None:
        self._fixed, self._places = fixed, places
        is_seen = np.all([own != UNSEEN for own in places], axis=0)
        has_events = np.all([own >= 0 for own in places], axis=0)
        self.is_finite: Mask = has_events & (np.abs(self._sums(fixed.redundancy)) < _LINKED)
        self.are_estimable: Mask = self.is_finite | (is_seen & ~has_events)
        """False for an unseen level, and for levels that no chain of fitted rows links to one another."""

    def total(self, values: Floats) -> Floats:
        """Of a value, or a line of values, for each effect. It is 0 for a row without finite effects."""
        total = self._sums(values)
        total[~self.is_finite] = 0
        return total

    def _sums(self, values: Floats) -> Floats:
        return reduce(np.add, (values.take(own, axis=0, mode="clip") for own in self._places))

    def variances(self) -> Floats:
        """Of each row's sum of effects, from the model; NaN where there is none."""
        variances = np.full(len(self.is_finite), np.nan)
        variances[self.is_finite] = self._fixed.row_variances([own[self.is_finite] for own in self._places])
        return variances
