"""The delta method for anything that a predictive distribution gives, and whether the data determine it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from engine.arrays import Floats, Mask
from engine.families.terms import COUNT, DISPERSION, RowTerms
from engine.fitting.covariance import Errors
from engine.fitting.fit import Fit
from engine.formula.sample import Frame
from engine.inference.memory import once_per_fit
from engine.structures.catalogue import K
from engine.structures.predictive import Predictive

# Steps are taken in the linear predictors, which have no units, so one size suits all data.
_STEP = 1e-4
# A quantity has reached its limit if a step towards the edge changes it by less than this share.
_SETTLED = 1e-5
_ON_EDGE = 1e-4
_LARGEST = 1e100
"""Only a wild extrapolation goes beyond this, and its square would overflow."""


def differentiate(
    fit: Fit, function: Callable[[Predictive], Floats], predictive: Predictive, twice: bool = False
) -> RowTerms:
    """Each row's value, with its derivatives in the linear predictors and the dispersion."""
    at, value = predictive.at, function(predictive)

    def moved(step: float, *names: str) -> Floats:
        return function(Predictive(predictive.distribution, at.moved(step, *names)))

    terms, bends = RowTerms(value), {}
    for name in fit.spans:
        above = moved(_STEP, name)
        if name == DISPERSION and name not in at.parts and np.array_equal(above, value):
            continue
        below = moved(-_STEP, name)
        terms.first[name] = (above - below) / (2 * _STEP)
        if twice:
            bends[name] = above + below - 2 * value
    for a, b in combinations_with_replacement(sorted(bends), 2):
        bend = bends[a]
        if a != b:
            bend = (moved(_STEP, a, b) + moved(-_STEP, a, b) - 2 * value - bend - bends[b]) / 2
        terms.second[a, b] = bend / _STEP**2
    return terms


@dataclass(frozen=True, eq=False)
class Quantities:
    values: Floats
    """NaN where the data do not determine the quantity."""
    errors: Floats
    """NaN where there is no error."""
    df: Floats
    gradients: Floats
    """As `Fit.whitened` gives them; NaN where there is no error."""
    ceiling: Floats | float = np.inf
    """What no value can pass, such as the total of a mean."""

    @property
    def margins(self) -> Floats:
        return Errors(self.errors, self.df).margins()

    @np.errstate(all="ignore")
    def interval_above(self, floor: float) -> tuple[Floats, Floats]:
        """95% limits that stay above the floor: on the log scale or, under a ceiling, the logit scale."""
        excess = self.values - floor
        share = excess / (self.ceiling - floor)
        factor = np.exp(self.margins / (excess * (1 - share)))
        low, high = (floor + excess / (share + (1 - share) * by) for by in (factor, 1 / factor))
        return low, high

    def probability_interval(self) -> tuple[Floats, Floats]:
        return replace(self, ceiling=1.0).interval_above(0)


def multiplies_mean(fit: Fit, columns: set[str]) -> bool:
    """Whether these columns act on the overall mean by their rate ratios and in no other way."""
    others = {f.column for p in fit.predictors if p != COUNT for t in fit.design(p).terms for f in t.factors}
    return not (
        columns & others or fit.limit.structure.truncated or K in fit.limit.parts or fit.sample.has_total
    )


def lowest_mean(fit: Fit) -> float:
    return float(fit.model.structure.truncated and not fit.model.structure.spikes)


@np.errstate(all="ignore")
def judge(
    fit: Fit,
    values: Floats,
    gradients: Floats,
    estimable: Mask,
    from_effects: Floats | None = None,
    *,
    unit: float,
) -> Quantities:
    """Keep the values and errors that exist. At an edge, a value that is tiny beside `unit` has reached 0.

    `from_effects` is each value's error from its groups' effects; by default, that of an average.
    """
    known = estimable & np.isfinite(values) & np.isfinite(gradients).all(axis=1)
    gradients = np.where(known[:, None], gradients, 0.0)
    whitened = fit.whitened(gradients)
    errors, df = fit.whitened_errors(whitened)
    known &= ~(np.fmax(errors, np.abs(values)) > _LARGEST)
    if (at_edge := np.isnan(errors)).any():
        drift = np.linalg.norm(gradients @ (fit.coordinates.to_parameters @ fit.coordinates.flat), axis=1)
        known &= ~at_edge | (drift <= _SETTLED * (np.abs(values) + unit))
        values = np.where(at_edge & (np.abs(values) < _SETTLED * unit), 0.0, values)
    if fit.fixed or (fit.random and from_effects is not None):
        from_effects = values * fit.level_error if from_effects is None else from_effects
        has_collapsed = (errors == 0) & (np.linalg.norm(whitened, axis=1) > _SETTLED * np.abs(values))
        errors = np.where(has_collapsed, 0, np.hypot(errors, from_effects))
        values = np.where(np.isnan(from_effects) & (values < _SETTLED * unit), 0.0, values)  # only zeros
    elif from_effects is not None:
        errors = np.hypot(errors, from_effects)
    usable = known & (errors > 0)
    errors, whitened = np.where(usable, errors, np.nan), np.where(usable[:, None], whitened, np.nan)
    return Quantities(np.where(known, values, np.nan), errors, df, whitened)


def judge_means(
    fit: Fit, values: Floats, gradients: Floats, estimable: Mask, from_effects: Floats | None = None
) -> Quantities:
    return judge(fit, values, gradients, estimable, from_effects, unit=min(1.0, fit.sample.tally.mean))


@dataclass(frozen=True, eq=False)
class Alias:
    """A random direction in the null space of a part's design, which has collinear columns.

    A new row's prediction is estimable only if this change of the coefficients leaves it as it is.
    """

    change: Floats
    scales: Floats
    """For each coefficient, the change that would move the linear predictor by about 1."""
    tolerance: float


@once_per_fit
def aliases(fit: Fit) -> Mapping[str, Alias]:
    """For the parts that have collinear columns."""
    return {part: alias for part in fit.fitted_parts if (alias := _alias(fit, part))}


def estimable_rows(fit: Fit, frame: Frame) -> Mask:
    """False for rows that break a collinearity of the fitted rows, or fall in a cell that was empty."""
    estimable = fit.fixed.at(frame).are_estimable if fit.fixed else np.ones(frame.n_rows, bool)
    for part, alias in aliases(fit).items():
        estimable &= np.abs(fit.predictor_change(part, frame, alias.change)) <= alias.tolerance
    return estimable


def decided_rows(fit: Fit, frame: Frame) -> Mask:
    """False for rows in a gap, where coefficients at infinity separate the fitted rows on either side.

    Any dividing line in the gap fits equally well, so the stand-in's answer there is arbitrary.
    """
    decided, flat = np.ones(frame.n_rows, bool), fit.coordinates.flat
    if not flat.size:
        return decided
    steps = np.random.default_rng(0).uniform(1, 2, flat.shape[1])
    probe, run = (fit.coordinates.to_parameters @ np.c_[flat @ steps, fit.coordinates.edge]).T
    for part in fit.limit.parts:
        change, span = partial(fit.predictor_change, part), fit.spans[part]
        (moves, reach), (fitted_moves, fitted_reach) = (
            (np.abs(change(rows, probe[span])) > _ON_EDGE, np.abs(change(rows, run[span])))
            for rows in (frame, fit.sample.frame)
        )
        if fitted_moves.any():
            decided &= ~moves | (reach >= 0.99 * fitted_reach[fitted_moves].min())
    return decided


def _alias(fit: Fit, part: str) -> Alias | None:
    basis, design, frame = fit.basis(part), fit.design(part), fit.sample.frame
    if basis.kept.all():
        return None
    scales = np.empty(design.width)
    for term, span in design.spans():
        entries = [layer.value for layer in term.at(frame).layers]
        spreads = [np.std(values) if np.ptp(values) else abs(values[0]) or 1.0 for values in entries]
        scales[span] = 1 / np.repeat(np.array(spreads, float), term.n_cells)
    change = np.random.default_rng(0).uniform(1, 2, design.width) * scales * ~basis.kept
    change -= basis.to_design @ basis.project(fit.predictor_change(part, frame, change)[basis.order])
    return Alias(change, scales, 1e-7 + 100 * float(np.abs(fit.predictor_change(part, frame, change)).max()))
