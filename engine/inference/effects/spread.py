"""The dispersion at some values of each of its predictors, and what that means for the variance."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.families.terms import DISPERSION
from engine.fitting.fit import Fit
from engine.formula.sample import Frame
from engine.inference.effects.new_rows import model_inputs

_MOST_LEVELS = 24
_LARGEST_MARGIN = 6.0  # of the working dispersion; a wider interval says nothing


@dataclass(frozen=True)
class SpreadAt:
    column: str
    value: float
    dispersion: float | None
    """None where it grows without limit."""
    interval: tuple[float, float] | None
    variance_ratio: float | None
    """At the typical mean, over the variance of the family that has no dispersion."""


def typical_row(fit: Fit) -> tuple[Floats, Floats | None]:
    """The median linear predictor of the count part, and the median total if there is one."""
    at = fit.predictive().at
    return np.array([np.median(at.eta)]), None if at.total is None else np.ceil([np.median(at.total)])


@np.errstate(all="ignore")
def spread_by_predictor(fit: Fit) -> Iterator[SpreadAt]:
    """At each level, or at a low, middle and high value of a number. The others take typical values."""
    family, kind = fit.limit.family, fit.limit.family.dispersion
    if not (kind and family.nested and DISPERSION in fit.fitted_parts):
        return
    typical, (eta, total) = {own.name: own.typical for own in model_inputs(fit)}, typical_row(fit)
    plain = float(family.nested.out_of(total).variance(eta, 0.0)[0])
    for column in fit.sample.formula.dispersion.columns:
        if column in fit.ready_made.recipes:
            continue
        values = _values(fit, column)
        columns = {name: np.full(len(values), value) for name, value in typical.items()} | {column: values}
        gradients = np.zeros((len(values), len(fit.parameters)))
        frame = Frame(len(values), fit.ready_made.completed(columns))
        gradients[:, fit.spans[DISPERSION]] = fit.design(DISPERSION).matrix(frame)
        lines = zip(values, gradients @ fit.parameters, fit.errors(gradients).margins(), strict=True)
        for value, phi, margin in lines:
            if math.isnan(margin) and phi > 0:
                yield SpreadAt(column, value, None, None, None)
                continue
            ends = (
                (kind.natural(phi - margin), kind.natural(phi + margin))
                if 0 < margin < _LARGEST_MARGIN
                else None
            )
            ratio = float(family.out_of(total).variance(eta, phi)[0]) / plain
            yield SpreadAt(column, value, kind.natural(-math.inf if math.isnan(margin) else phi), ends, ratio)


def _values(fit: Fit, column: str) -> Floats:
    if levels := fit.designs.levels.get(column):
        return levels.values[:_MOST_LEVELS]
    if (ends := fit.sample.two_values(column)) is not None:
        return ends
    return np.array(fit.sample.quantiles(column, 0.1, 0.5, 0.9))
