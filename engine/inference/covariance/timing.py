"""The order of a sample's rows in time, and a fit's residuals in that order."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Indices
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.inference.covariance.scores import group_sums
from engine.inference.diagnostics.adequacy import LEAST_VARIANCE
from engine.inference.effects.delta import differentiate
from engine.progress import Progress
from engine.structures.predictive import Predictive


@dataclass(frozen=True, eq=False)
class Timing:
    """When each of the sample's rows was observed, and in which series."""

    column: str
    times: Floats
    series: Indices | None = None
    lags: Mapping[str, int] = field(default_factory=dict)
    """The columns that hold earlier counts, and how many steps earlier."""

    @cached_property
    def cells(self) -> tuple[Indices, Floats]:
        """Each row's place among the times of all series, and the steps from each time to the next."""
        distinct, places = np.unique(self.times, return_inverse=True)
        keys = places if self.series is None else self.series * len(distinct) + places
        keys, cells = np.unique(keys, return_inverse=True)
        series, places = np.divmod(keys, len(distinct))
        gaps = np.where(np.diff(series) == 0, np.diff(distinct[places]), np.inf)
        return cells, gaps / np.median(gaps[gaps < np.inf]) if (gaps < np.inf).any() else gaps

    def pairs(self, lag: int) -> tuple[Indices, Indices]:
        """The places of the times that have one so many steps earlier in their series, and of those."""
        steps = np.r_[0, np.cumsum(np.minimum(self.cells[1].round(), lag + 1))]
        earlier = steps.searchsorted(steps - lag)
        later = np.flatnonzero(steps[earlier] == steps - lag)
        return later, earlier[later]


class Pooled:
    """A fit's rows, added up for each time of each series."""

    def __init__(self, fit: Fit, timing: Timing, progress: Progress) -> None:
        self._fit, self._cells, self._progress = fit, timing.cells[0], progress
        sample, predictive = fit.sample, fit.predictive()
        mean = differentiate(fit, Predictive.mean, predictive)
        variances = np.bincount(self._cells, sample.variance_weights * predictive.variance())
        self._sd = np.sqrt(variances.clip(LEAST_VARIANCE))
        scale = sample.variance_weights / sample.frequencies
        self._first = {part: slope * scale for part, slope in mean.first.items()}
        self.residuals: Floats = np.bincount(self._cells, sample.weighted(sample.y - mean.value)) / self._sd
        """Pearson's."""

    @cached_property
    def precisions(self) -> Floats:
        """How many standard deviations each total moves with the count part's linear predictor."""
        return np.asarray(np.bincount(self._cells, self._fit.sample.weighted(self._first[COUNT])) / self._sd)

    @cached_property
    def slopes(self) -> Floats:
        """Times × directions: each residual's covariance with the score."""
        sums = group_sums(
            self._fit,
            self._cells,
            lambda block: {part: own[block.rows] for part, own in self._first.items()},
            self._progress,
        )
        self._progress.check()
        sums /= self._sd[:, None]
        return np.asarray(sums @ self._fit.coordinates.root)


def is_autocorrelated(fit: Fit, timing: Timing, progress: Progress) -> bool:
    """Whether neighbouring residuals are alike, by over two standard errors."""
    residuals = Pooled(fit, timing, progress).residuals
    products = (residuals[1:] * residuals[:-1])[timing.cells[1] < np.inf]
    return bool(products.sum() > 2 * math.sqrt(products @ products))
