"""Predictions for new rows: the mean, the chance of a zero, and the whole distribution."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from engine.arrays import Floats, Mask
from engine.data.dataset import Column, Dataset, Kind
from engine.errors import InputError
from engine.families.terms import COUNT
from engine.fitting.covariance import Z_95, critical_value
from engine.fitting.fit import Fit
from engine.fitting.mixed import MixedFit
from engine.fitting.threads import BLOCK_ROWS, map_blocks
from engine.formula.sample import Frame
from engine.inference.diagnostics.adequacy import pearson_spread
from engine.inference.effects.delta import (
    decided_rows,
    differentiate,
    estimable_rows,
    judge,
    judge_means,
    lowest_mean,
)
from engine.inference.effects.new_rows import Case, file_frame, model_inputs, seen_groups
from engine.progress import Progress
from engine.structures.predictive import Predictive
from engine.wording import rows_phrase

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
        return tuple(
            f"{start:,.0f}" + ("" if end == start else "+" if end == np.inf else f"–{end:,.0f}")
            for start, end in zip(self.starts, self.ends, strict=True)
        )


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


_TITLES = (
    *("predicted mean", "SE of mean", "mean 95% lower", "mean 95% upper"),
    *("P(0)", "P(0) 95% lower", "P(0) 95% upper", "count 95% lower", "count 95% upper"),
)


def predict_dataset(fit: Fit, dataset: Dataset, progress: Progress) -> tuple[list[Column], list[str]]:
    """Columns to add to a second file, and warnings about its rows."""
    progress.report(f"Predicting for {dataset.name}")
    inputs = model_inputs(fit)
    if lacking := [factor.column for factor in fit.sample.derived if factor.column not in dataset.names]:
        raise InputError(
            f"The model has terms over time, such as “{lacking[0]}”, which “{dataset.name}” does not hold. "
            "To predict later times, add them to the data with empty counts, and ask for a forecast."
        )
    frame = file_frame(inputs, dataset)
    complete, outside = np.ones(dataset.n_rows, bool), np.zeros(dataset.n_rows, bool)
    warnings = []

    def warn(rows: Mask, what: str) -> None:
        if rows.any():
            warnings.append(f"In {rows_phrase(dataset.row_numbers[rows])}, {what}.")

    for own in inputs:
        values = frame.columns[own.name]
        empty, beyond = np.isnan(values), own.outside(values)
        warn(empty, f"“{own.name}” is missing, so there is no prediction")
        warn(beyond, f"“{own.name}” is outside the fitted rows ({own.fitted_range}): an extrapolation")
        complete, outside = complete & ~empty, outside | beyond
    if not complete.any():
        raise InputError(f"No row of “{dataset.name}” has every value that the model needs. {warnings[0]}")
    table = np.full((len(_TITLES), dataset.n_rows), np.nan)
    table[:, complete] = predict(fit, frame.take(np.flatnonzero(complete)), progress)
    warn(complete & np.isnan(table[0]), f"there is no prediction: {UNDETERMINED}")
    label = fit.model.short_label
    columns = [
        Column(f"{label} {title}", Kind.NUMBER, line) for title, line in zip(_TITLES, table, strict=True)
    ]
    if (totals := fit.sample.totals_in(frame)) is not None:
        columns.insert(0, Column(f"{label} predicted proportion", Kind.NUMBER, table[0] / totals))
    for name, is_seen in seen_groups(fit, frame).items():
        kinds = np.where(complete, is_seen, np.nan)
        columns.append(Column(f"{name} predicted as", Kind.CATEGORY, kinds, ("new group", "fitted group")))
        if is_seen.any():
            warn(complete & ~is_seen, f"“{name}” is no fitted group, so the prediction averages over groups")
        else:
            warnings.append(
                f"No row is in a fitted group of “{name}”, so the predictions average over groups."
            )
    flags = np.where(complete, outside, np.nan)
    return [*columns, Column("extrapolated", Kind.CATEGORY, flags, ("no", "yes"))], warnings
