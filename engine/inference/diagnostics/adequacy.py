"""Does a model fit at all? The best of several can still be poor.

A misfit counts only if it is both beyond chance and large: with enough rows every model fails a test.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Mask
from engine.fitting.covariance import two_sided_p
from engine.fitting.fit import Fit
from engine.fitting.threads import in_blocks
from engine.formula.sample import Frame
from engine.inference.diagnostics.frequencies import Frequencies
from engine.inference.hypotheses.result import MISFIT_LEVEL
from engine.inference.memory import once_per_fit
from engine.progress import Progress
from engine.structures.catalogue import ZERO

NOTABLE_FACTOR = 1.15
"""From this ratio of variances a misfit is worth a word; from `_LARGE_FACTOR` the model fits poorly."""
_LARGE_FACTOR = 1.5
_GLARING_FACTOR = 4.0
_LARGE_SHARE = 0.05
_FEWEST_DF = 10
LEAST_VARIANCE = 1e-12
_VANISHED_MEAN = 1e-6


@dataclass(frozen=True)
class Spread:
    """Pearson's dispersion: the variance about the fitted means, over the variance that the model allows."""

    ratio: float
    p: float
    of_positives: bool
    excused: float = 1.0
    """The ratio that a true model gives. A dispersion fitted by maximum likelihood makes χ² about n, which
    is more than its degrees of freedom."""

    @property
    def is_large(self) -> bool:
        return self._is_beyond(NOTABLE_FACTOR)

    @property
    def is_off(self) -> bool:
        return self.p < MISFIT_LEVEL and self.is_large

    @property
    def is_poor(self) -> bool:
        return self.p < MISFIT_LEVEL and self._is_beyond(_LARGE_FACTOR)

    def _is_beyond(self, factor: float) -> bool:
        return not 1 / factor <= self.ratio <= factor * self.excused


def has_poor_frequencies(table: Frequencies) -> bool:
    is_clear = bool(table.beyond_chance().any())
    return is_clear and table.misplaced - table.misplaced_by_chance > _LARGE_SHARE


def pearson_residuals(fit: Fit) -> Floats:
    """In the sample's order. A row that the model predicts with certainty has none to speak of."""
    predictive = fit.predictive()
    return (fit.sample.y - predictive.mean()) / np.sqrt(np.maximum(predictive.variance(), LEAST_VARIANCE))


@once_per_fit
def informative_rows(fit: Fit) -> Mask | None:
    """Without the rows that an infinite coefficient makes certain; None if there are no such rows."""
    if fit.fixed:
        return fit.fixed.has_finite_effects
    if fit.random or not fit.coordinates.runs_off(fit.limit.parts):
        return None
    y, mean = fit.sample.y, fit.predictive().mean()
    is_informative = (y > 0) | (mean > _VANISHED_MEAN)
    if (totals := fit.sample.totals) is not None:
        is_informative &= (y < totals) | (totals - mean > _VANISHED_MEAN)
    is_informative &= (y < fit.sample.top) | (fit.sample.top - mean > _VANISHED_MEAN)
    return None if is_informative.all() else is_informative


@once_per_fit
def pearson_spread(fit: Fit) -> Spread | None:
    """With a zero part, of the positive counts: the variance that the zeros add would hide any misfit."""
    if fit.sample.largest_total == 1:  # the mean of a 0/1 outcome fixes its variance
        return None
    fit = fit.given_effects
    sample, predictive, of_positives = fit.sample, fit.predictive(), ZERO in fit.limit.parts
    n_params = fit.n_params
    if not of_positives and (informative := informative_rows(fit)) is not None:
        effects = fit.fixed.n_finite if fit.fixed else 0
        n_params = fit.coordinates.n_free + effects + int(sample.total(~informative))
    if of_positives:
        rows = np.flatnonzero(sample.y)
        sample, predictive = replace(sample, frame=Frame(len(sample.y), {})).take(rows), predictive.take(rows)
        n_params -= fit.basis(ZERO).rank

    def squared_residuals(rows: slice) -> Floats:
        some = predictive.take(rows)
        mean, variance = some.mean(), some.variance()
        if of_positives:
            positive = np.maximum(-np.expm1(some.log_pmf(0)), 1e-100)
            mean, variance = mean / positive, (variance - mean**2 * (1 - positive) / positive) / positive
        return np.asarray((sample.y[rows] - mean) ** 2 / np.maximum(variance, LEAST_VARIANCE))

    squares, df = in_blocks(squared_residuals, len(sample.y), Progress()), sample.n - n_params
    if df < _FEWEST_DF or not 0 < (ratio := sample.total(squares) / df) < math.inf:
        return None
    # Counts have longer tails than χ² assumes, so the error of log(ratio) comes from the squares themselves;
    # but not for a glaring ratio, where one wild row would widen the error enough to hide itself.
    noise = 2.0 * sample.design_effect
    if ratio < _GLARING_FACTOR:
        noise = max(
            noise, float(sample.variance_weights @ (squares / sample.average(squares) - 1) ** 2) / sample.n
        )
    excused = sample.n / df if fit.limit.family.dispersion else 1.0
    return Spread(ratio, two_sided_p(math.log(ratio) / math.sqrt(noise / df)), of_positives, excused)
