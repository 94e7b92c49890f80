"""Values with their frequencies, so that neither weights nor the order of the rows need code of their own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Floats

_WHISKER = 1.5


@dataclass(frozen=True, eq=False)
class Tally:
    """The distinct values in rising order, and how often each occurs. Statistics of nothing are NaN."""

    values: Floats
    frequencies: Floats

    @staticmethod
    def of(values: Floats, weights: Floats | None = None) -> "Tally":
        """Missing and infinite values are left out, as are rows of no weight."""
        if weights is None:
            distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
            return Tally(distinct, counts.astype(np.float64))
        kept = np.isfinite(values) & (weights > 0)
        distinct, places = np.unique(values[kept], return_inverse=True)
        return Tally(distinct, np.bincount(places, weights[kept]).astype(np.float64))

    @cached_property
    def n(self) -> int:
        return round(float(self.frequencies.sum()))

    @cached_property
    def shares(self) -> Floats:
        return self.frequencies / self.n

    @cached_property
    def cumulative(self) -> Floats:
        """The empirical cdf at each value."""
        return np.cumsum(self.frequencies) / self.n

    @cached_property
    def mean(self) -> float:
        return float((self.values * self.frequencies).sum() / self.n) if self.n else np.nan

    @cached_property
    def variance(self) -> float:
        if self.n <= 1:
            return np.nan
        if len(self.values) == 1:
            return 0.0
        return float(((self.values - self.mean) ** 2 * self.frequencies).sum() / (self.n - 1))

    @property
    def zeros(self) -> int:
        return round(float(self.frequencies[self.values == 0].sum()))

    @property
    def zero_share(self) -> float:
        return self.zeros / self.n if self.n else np.nan

    @property
    def positive(self) -> "Tally":
        return Tally(self.values[self.values > 0], self.frequencies[self.values > 0])

    @property
    def is_counts(self) -> bool:
        return bool(self.n and self.values[0] >= 0 and (self.values == np.floor(self.values)).all())

    def inverse_cdf(self, probabilities: Floats) -> Floats:
        """Unlike `quantiles`, always values that occur."""
        return self.values[self.cumulative[:-1].searchsorted(probabilities)]

    def quantiles(self, *shares: float) -> Floats:
        """Interpolated between order statistics, as in Excel, NumPy and R by default."""
        if not self.n:
            return np.full(len(shares), np.nan)
        ranks = np.array(shares) * (self.n - 1)
        places = np.searchsorted(np.cumsum(self.frequencies), [np.floor(ranks), np.ceil(ranks)], side="right")
        below, above = self.values[np.minimum(places, len(self.values) - 1)]
        return np.asarray(below + (above - below) * (ranks - np.floor(ranks)))

    def box(self) -> Floats:
        """Tukey's whiskers round the three quartiles."""
        first, median, third = self.quantiles(0.25, 0.5, 0.75)
        reach = _WHISKER * (third - first)
        within = self.values[(self.values >= first - reach) & (self.values <= third + reach)]
        return np.array([within.min(initial=first), first, median, third, within.max(initial=third)])
