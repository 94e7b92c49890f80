"""Links between a part's linear predictor and the probability of its spike."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, logit, ndtri

from engine.arrays import Floats
from engine.families.terms import RowTerms, outer
from engine.spec import LinkName

Shares = tuple[dict[str, RowTerms], RowTerms]
"""Each spike's log odds against the count process, and the log probability of the count process."""

_ONE: Floats = np.ones(())
_NO_OVERFLOW = 300.0


@dataclass(frozen=True)
class Link:
    shares: Callable[[dict[str, Floats], bool], Shares]
    predictor: Callable[[float], float]
    """The linear predictor that gives a probability."""


def _logit_shares(predictors: dict[str, Floats], derivatives: bool) -> Shares:
    """With two spikes, a multinomial logit."""
    largest: Floats | float = 0.0
    for values in predictors.values():
        if not values.max(initial=0) < _NO_OVERFLOW:
            largest = np.maximum(largest, values)
    is_shifted = isinstance(largest, np.ndarray)
    scaled = {part: np.exp(own - largest if is_shifted else own) for part, own in predictors.items()}
    total = sum(scaled.values(), np.exp(-largest))
    process = RowTerms(-largest - np.log(total))
    if not derivatives:
        return {part: RowTerms(values) for part, values in predictors.items()}, process
    factor = -1 / total
    process.first = {part: values * factor for part, values in scaled.items()}
    process.second = outer(process.first, process.first)
    for part, slope in process.first.items():
        process.second[part, part] += slope
    return {part: RowTerms(values, {part: _ONE}) for part, values in predictors.items()}, process


def _probit_shares(predictors: dict[str, Floats], derivatives: bool) -> Shares:
    ((part, values),) = predictors.items()

    def log_probability(sign: float) -> RowTerms:
        x = sign * values
        value = log_ndtr(x)
        if not derivatives:
            return RowTerms(value)
        hazard = np.exp(-x * x / 2 - math.log(2 * math.pi) / 2 - value)
        return RowTerms(value, {part: sign * hazard}, {(part, part): -hazard * (x + hazard)})

    process = log_probability(-1)
    return {part: log_probability(1) - process}, process


LINKS: dict[LinkName, Link] = {"logit": Link(_logit_shares, logit), "probit": Link(_probit_shares, ndtri)}
