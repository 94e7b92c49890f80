"""Outcomes as a family sees them."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from engine.arrays import Floats, Indices

_MANY_ROWS = 1_000


class Counts:
    """Positive outcomes, or one value (which may be 0) that all rows share.

    Keeping zeros and spikes in groups of their own spares the likelihoods any masks.
    """

    def __init__(self, values: Floats | float) -> None:
        self.values: Floats = np.asarray(values, dtype=float)
        self.shared = float(self.values) if self.values.ndim == 0 else None
        self.positive = self.shared != 0

    def tabulate(self, function: Callable[[Floats], Floats]) -> Floats:
        """A function of the count alone, for each row; it may add a leading axis."""
        if self._places is None:
            return function(self.values)
        return function(np.arange(1.0, self._places.max() + 2)).take(self._places, axis=-1)

    @cached_property
    def _places(self) -> Indices | None:
        """In a table of 1, 2, 3, …, if that is much shorter than the rows."""
        values = self.values
        if (
            values.ndim != 1
            or len(values) < _MANY_ROWS
            or not 1 <= values.min() <= values.max() < len(values) / 4
        ):
            return None
        whole = values.astype(np.intp)
        return whole - 1 if np.array_equal(whole, values) else None

    @cached_property
    def log_factorial(self) -> Floats:
        return self.tabulate(lambda y: gammaln(y + 1))


class SortedCounts(Counts):
    """Counts in ascending order, so that a gamma function is computed once for each distinct value."""

    def __init__(self, values: Floats) -> None:
        super().__init__(values)
        firsts = np.flatnonzero(np.diff(values, prepend=-1))
        self._distinct = values[firsts]
        self._repeats = np.diff(firsts, append=len(values))

    def tabulate(self, function: Callable[[Floats], Floats]) -> Floats:
        return function(self._distinct).repeat(self._repeats, axis=-1)


ZEROS = Counts(0.0)
