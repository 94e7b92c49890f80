"""Predictions for new rows: the mean, the chance of a zero, and the whole distribution."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from engine.arrays import Floats, Mask
from engine.families.terms import COUNT
from engine.fitting.covariance import Z_95, critical_value
from engine.fitting.fit import Fit
from engine.fitting.mixed import MixedFit
from engine.fitting.threads import BLOCK_ROWS, map_blocks
from engine.formula.sample import Frame
from engine.inference.diagnostics.adequacy import pearson_spread
from engine.inference.diagnostics.frequencies import range_labels
from engine.inference.effects.delta import (
    decided_rows,
    differentiate,
    estimable_rows,
    judge,
    judge_means,
    lowest_mean,
)
from engine.inference.effects.new_rows import Case
from engine.progress import Progress
from engine.structures.predictive import Predictive

UNDETERMINED = (
    "the fitted rows have no such group or combination of values, an infinite coefficient leaves the "
    "answer open, or the mean is too large to work out"
)
_CELLS_IN_BLOCK = 1_000_000
_FURTHEST_REACH = 4.0
_LARGEST_MEAN = 1e15
_TAIL = 0.005
_WIDE = 15


class Predictions(NamedTuple):
    """A value for each row; NaN where it does not exist."""

    mean: Floats
    se: Floats
    mean_low: Floats
    mean_high: Floats
    p_zero: Floats
    p_zero_low: Floats
    p_zero_high: Floats
    count_low: Floats
    count_high: Floats
    """With `count_low`, a 95% prediction interval for one new count."""


def predict(fit: Fit, frame: Frame, progress: Progress) -> Predictions:
    step = min(BLOCK_ROWS // 4, _CELLS_IN_BLOCK // max(len(fit.parameters), 1))
    blocks = np.split(np.arange(frame.n_rows), range(step, frame.n_rows, step))
    estimable = estimable_rows(fit, frame) & decided_rows(fit, frame)
    errors = effect_errors(fit, frame)
    done = map_blocks(
        lambda rows: _predict(fit, frame.take(rows), estimable[rows], errors[rows]),
        blocks,
        frame.n_rows,
        progress,
    )
    return Predictions(*np.hstack(done))


def effect_errors(fit: Fit, frame: Frame) -> Floats:
    """Of each row's fixed effects. No sandwich exists for one group's own, so the model's are scaled."""
    if not fit.fixed:
        return np.zeros(frame.n_rows)
    spread = pearson_spread(fit) if fit.covariance.is_robust else None
    return np.sqrt(fit.fixed.at(frame).variances() * max(spread.ratio if spread else 1, 1))


def row_gradients(
    fit: Fit,
    frame: Frame,
    slopes: Mapping[str, Floats],
    matrices: Mapping[str, Floats] | None = None,
    of_groups: bool = True,
) -> tuple[Floats, Floats]:
    """For a value in each row with these slopes in the linear predictors: its gradient in the parameters,
    which the effects of fitted groups follow, and the error that any random effects leave.

    Unless `of_groups`, the value is averaged over the random effects.
    """
    gradients, zeros = np.zeros((frame.n_rows, len(fit.parameters)), order="F"), np.zeros(frame.n_rows)
    for name, slope in slopes.items():
        matrix = matrices[name] if matrices else fit.design(name).matrix(frame)
        gradients[:, fit.spans[name]] = matrix * slope[:, None]
    if fit.fixed and COUNT in slopes:
        gradients += fit.fixed.at(frame).total(fit.fixed.following) * slopes[COUNT][:, None]
    if isinstance(fit, MixedFit) and of_groups:
        following, errors = fit.through_modes(frame, {**dict.fromkeys(fit.limit.parts, zeros), **slopes})
        return gradients + following, errors
    return gradients, zeros


def _predict(fit: Fit, frame: Frame, estimable: Mask, own_errors: Floats) -> Floats:
    predictive = fit.predictive(frame).uncensored
    estimable = estimable & (predictive.mean() <= _LARGEST_MEAN)
    matrices = {part: fit.design(part).matrix(frame) for part in fit.spans}

    def with_gradients(function: Callable[[Predictive], Floats]) -> tuple[Floats, Floats, Mask, Floats]:
        terms = differentiate(fit, function, predictive)
        gradients, from_modes = row_gradients(fit, frame, terms.first, matrices)
        return terms.value, gradients, estimable, from_modes + terms.first[COUNT] * own_errors

    mean = judge_means(fit, *with_gradients(Predictive.mean))
    zero = judge(fit, *with_gradients(lambda rows: rows.pmf(0.0)), unit=1.0)
    known = ~np.isnan(mean.values + zero.values)
    limits = np.full((2, frame.n_rows), np.nan)
    blur = np.nan_to_num(mean.margins / mean.values)[known]
    limits[:, known] = [_count_limit(predictive.take(known), blur, side * _reach(fit)) for side in (-1, 1)]
    if (totals := predictive.at.total) is not None:
        mean, limits = replace(mean, ceiling=totals), np.minimum(limits, totals)
    mean_limits = mean.interval_above(lowest_mean(fit))
    return np.array(
        [mean.values, mean.errors, *mean_limits, zero.values, *zero.probability_interval(), *limits]
    )


def _reach(fit: Fit) -> float:
    """The normal deviate of a prediction interval's ends.

    From few rows a dispersion is uncertain and too small, as a variance by maximum likelihood is. Automatic
    errors allow for that as a linear model does, with t and the degrees of freedom.
    """
    if fit.covariance.kind != "auto" or not fit.limit.family.dispersion:
        return Z_95
    df = max(fit.sample.n - fit.n_params + 1, 1)
    return min(float(critical_value(df)) * (fit.sample.n / df) ** 0.5, _FURTHEST_REACH)


def _count_limit(predictive: Predictive, blur: Floats, reach: float) -> Floats:
    """The 2.5% or 97.5% point, moved outwards for `blur`, the half-width of the log mean's interval.

    On the log scale, that and the length of the distribution's tail add in squares. Without it, a large
    Poisson count would get a narrower interval than its own mean has.
    """
    limit = predictive.quantile(ndtr(reach))
    rows = np.flatnonzero(limit * np.expm1(blur) >= 0.5)  # the others could not move by a whole count
    halfway = predictive.take(rows).quantile(ndtr(reach / 2))
    tail = 2 * np.abs(np.log1p(limit[rows]) - np.log1p(halfway))
    limit[rows] *= np.exp(np.sign(reach) * (np.hypot(tail, blur[rows]) - tail))
    return np.maximum(np.round(limit), not predictive.distribution.allows_zero)


def case_frame(cases: Sequence[Case]) -> Frame:
    names = cases[0].values if cases else ()
    return Frame(len(cases), {name: np.array([case.values[name] for case in cases]) for name in names})


@dataclass(frozen=True, eq=False)
class Distribution:
    """Probabilities of ranges that together hold every possible count. The last ends at `top`."""

    starts: Floats
    probabilities: Floats
    """Ranges × rows."""
    top: float = np.inf

    @property
    def ends(self) -> Floats:
        return np.append(self.starts[1:] - 1, self.top)

    @property
    def labels(self) -> tuple[str, ...]:
        return range_labels(self.starts, self.ends, "+")


def distribution(predictive: Predictive, most: int, may_widen: bool = False) -> Distribution:
    """In about `most` ranges that all the rows share. An inflated count has a range to itself.

    The ranges are equal unless they `may_widen`, which keeps the detail of small counts under a long tail.
    """
    first = float(not predictive.distribution.allows_zero)
    singles = {*predictive.distribution.spikes, *([0.0] if predictive.pmf(0.0).max() > _TAIL else [])}
    low, high = predictive.quantile(_TAIL).min(), max(predictive.quantile(1 - _TAIL).max(), first + 1)
    width = _round_up((high - low + 1) / most)
    origin = float(first or 0 in singles)  # a short range next to the zeros would look like a dip
    steps = np.arange((low - origin) // width, (high - origin) // width + 2) * width + origin
    if may_widen and width > 1 and high > _WIDE * max(low, 1):
        steps = np.append(np.outer(10.0 ** np.arange(18), [1, 2, 5]), [3, 4])
        steps = steps[(steps > low / 2.5) & (steps <= 2.5 * high)]
    starts = np.unique([first, *steps[steps > first], *singles, *(value + 1 for value in singles)])
    top = np.inf if predictive.at.total is None else float(predictive.at.total.max())
    starts = starts[starts <= top]
    tails = [predictive.survival(np.full(len(predictive), start - 1)) for start in starts]
    return Distribution(starts, np.maximum(-np.diff(tails, axis=0, append=0.0), 0.0), top)


def _round_up(width: float) -> float:
    """To 1, 2, 5, 10, 20, …"""
    power = 10.0 ** math.floor(math.log10(max(width, 1)))
    return next(power * multiple for multiple in (1, 2, 5, 10) if power * multiple >= width)
