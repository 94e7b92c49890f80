"""Observed rates by group, and the scale on which a model's means become rates."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from engine.arrays import Floats
from engine.fitting.fit import Fit
from engine.formula.design import Levels
from engine.formula.sample import Sample
from engine.inference.diagnostics.bounds import is_risk
from engine.inference.effects.means import model_columns

_READABLE_RATE = 0.1


@dataclass(frozen=True)
class Scale:
    """What a mean count is multiplied by to be shown. By default it stays a count."""

    factor: float = 1.0
    exposure: str | None = None
    per: float = 1.0
    is_proportion: bool = False

    @property
    def is_count(self) -> bool:
        return not (self.exposure or self.is_proportion)


COUNTS = Scale()


def usual_per(sample: Sample, exposure: str) -> float:
    """The power of ten that puts a small overall rate between 1 and 10."""
    rate = sample.total(sample.y) / sample.total(sample.frame.columns[exposure])
    return 1.0 if rate >= _READABLE_RATE else 10.0 ** math.ceil(-math.log10(rate))


def rate_scale(fit: Fit, exposure: str | None, per: float | None) -> Scale:
    """Expected events over total exposure, which does not depend on how the rows were added up.

    An exposure that is also a predictor moves in its own effect, so the means then stay counts.
    """
    if (totals := fit.sample.totals) is not None:
        return Scale(1 / fit.sample.average(totals), is_proportion=True)
    if is_risk(fit):
        return Scale(is_proportion=True)
    if not exposure or exposure in model_columns(fit):
        return COUNTS
    per = per or usual_per(fit.sample, exposure)
    return Scale(per / fit.sample.average(fit.sample.frame.columns[exposure]), exposure, per)


@dataclass(frozen=True, eq=False)
class Rates:
    """For each level, per unit of exposure."""

    levels: Levels | None
    """None for all rows together."""
    events: Floats
    exposure: Floats
    """The totals count repeated rows, but ignore sampling weights, whose scale is arbitrary."""
    rate: Floats
    low: Floats
    high: Floats

    @property
    @np.errstate(all="ignore")
    def crude_ratios(self) -> Floats:
        return np.asarray(self.rate / self.rate[self.levels.reference if self.levels else 0])


def observed_rates(sample: Sample, exposure: str, levels: Levels | None) -> Rates:
    """With Garwood's exact 95% limits, which are those of a Poisson count."""
    codes = levels.codes(sample.frame) if levels else np.zeros(len(sample.y), np.intp)
    columns = sample.y, sample.frame.columns[exposure]
    repeats = 1.0 if sample.repeats is None else sample.repeats
    events, total = (np.asarray(np.bincount(codes, values * repeats), float) for values in columns)
    above, below = (np.bincount(codes, sample.weighted(values)) for values in columns)
    low = np.where(events > 0, gammaincinv(events, 0.025), 0.0)
    return Rates(levels, events, total, above / below, low / total, gammaincinv(events + 1, 0.975) / total)
