"""Values along time, in one series or several, without storing the gaps."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Readings:
    """One value for each time of each series that has one, in order of series and then of time."""

    values: Floats
    steps: Indices
    series: Indices

    @classmethod
    def ratio(
        cls, above: Floats, below: Floats, steps: Indices, series: Indices, power: float = 1
    ) -> "Readings":
        """For the rows of each time, the total of `above` over that of `below` raised to `power`."""
        known, length = np.isfinite(above + below), steps.max() + 1
        keys, cells = np.unique((series * length + steps)[known], return_inverse=True)
        values = np.bincount(cells, above[known]) / np.bincount(cells, below[known]) ** power
        return cls(values, keys % length, keys // length)

    def where(self, kept: Mask) -> "Readings":
        return Readings(self.values[kept], self.steps[kept], self.series[kept])

    def by_step(self, series: int | None = None) -> Floats:
        """From step 0 to the last value, with NaN in the gaps: one series, or else the mean of all."""
        own = self if series is None else self.where(self.series == series)
        sizes = np.bincount(own.steps)
        return np.asarray(np.bincount(own.steps, own.values) / np.where(sizes > 0, sizes, np.nan))

    def apart(self) -> Indices:
        """The steps from each value to the next; 0 where the next begins another series."""
        return np.where(np.diff(self.series) == 0, np.diff(self.steps), 0)

    def changes(self) -> "Readings":
        """From one step to the next."""
        return Readings(np.diff(self.values), self.steps[1:], self.series[1:]).where(self.apart() == 1)
