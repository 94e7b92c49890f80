"""Tests of the zeros and between models, where rows share a unit or are near in time.

The statistic stays the textbook one. Its p comes after dividing by its design effect (Rao and Scott 1981).
A test of dispersion is left alone: differences between clusters or stretches of time are real spread.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from engine.arrays import Floats, Indices
from engine.fitting.covariance import two_sided_p
from engine.fitting.fit import Fit
from engine.inference.design_effect import adds_only_spread, design_effect
from engine.inference.hypotheses.pairs import ratio_test
from engine.inference.hypotheses.result import Test, chi_squared_p
from engine.progress import Progress
from engine.structures.catalogue import Model


def allowing_for_design(
    tests: Iterable[Test[Model]], fits: Sequence[Fit], groupings: Sequence[Indices], progress: Progress
) -> Iterator[Test[Model]]:
    by_model, sample = {fit.model: fit for fit in fits}, fits[0].sample
    logliks = cache(lambda model: by_model[model].logliks(progress))
    between = cache(lambda first, second: design_effect(logliks(first) - logliks(second), sample, groupings))
    for test in tests:
        statistic, first, last = test.statistic, test.models[0], test.models[-1]
        if not statistic:
            yield test
        elif test.name == "score-zero":
            effect = design_effect(_zero_scores(by_model[first]), sample, groupings)
            yield replace(test, p=chi_squared_p(statistic / effect, 1), design_effect=effect)
        elif test.name == "lrt" and not adds_only_spread(first, last):
            effect = between(first, last)
            scaled = ratio_test((first, last), statistic / effect / 2, test.df or 1, test.null)
            yield replace(test, p=scaled.p, design_effect=effect)
        elif test.name.startswith("vuong"):
            effect = between(first, last)
            yield replace(test, p=two_sided_p(statistic / math.sqrt(effect)) / 2, design_effect=effect)
        else:
            yield test


def _zero_scores(fit: Fit) -> Floats:
    """Each row's score for a constant share of extra zeros. The cap keeps their squares finite."""
    surprise = np.minimum(-fit.predictive().log_pmf(0), 300)
    return np.asarray(np.where(fit.sample.y == 0, np.exp(surprise), 0.0) - 1)
