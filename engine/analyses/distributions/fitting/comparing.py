"""Tests between fits to the same values, and ranks over groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from engine.analyses.distributions.fitting.base import Distribution, Fitted, Unfitted
from engine.analyses.distributions.fitting.values import at_values
from engine.arrays import Floats
from engine.data.tally import Tally
from engine.inference.hypotheses.pairs import likelihood_ratio, ratio_test, vuong_tests
from engine.inference.hypotheses.result import LEVEL, Test
from engine.inference.selection import CLOSE
from engine.progress import Progress

KS_LEVELS = (LEVEL, 0.025)
CRITERIA = ("aic", "bic", "ks")
_TIE = 1e-6
_CLEAR_LEAD = 10.0


def compare_pairs(fits: Sequence[Fitted], tally: Tally, progress: Progress) -> Iterator[Test[str]]:
    """A likelihood ratio for each nested pair, and Vuong's test for each of the others."""
    logliks = {fit: at_values(fit.curve.log_density, tally, progress) for fit in fits}
    for first, second in combinations(fits, 2):
        progress.check()
        if first.name in second.distribution.nests:
            yield _nested(first, second)
        elif second.name in first.distribution.nests:
            yield _nested(second, first)
        else:
            extra = first.distribution.n_params - second.distribution.n_params
            differences = logliks[first] - logliks[second]
            yield from vuong_tests((first.name, second.name), differences, tally.frequencies, extra)


def _nested(restricted: Fitted, full: Fitted) -> Test[str]:
    if restricted.solution.regression and full.solution.regression:
        test: Test[Any] = likelihood_ratio(restricted.solution.regression, full.solution.regression)
        return replace(test, models=(restricted.name, full.name))
    df = full.distribution.n_params - restricted.distribution.n_params
    gain = full.loglik - restricted.loglik
    # The Poisson is on the Skellam's boundary; the continuous families nest inside one another.
    if full.distribution.discrete:
        return ratio_test((restricted.name, full.name), gain if gain > _TIE else 0.0, df, "mixture")
    return ratio_test(
        (restricted.name, full.name), gain, df, "none" if full.curve.ends_at_largest else "chi-squared"
    )


def best_of(fits: Sequence[Fitted]) -> Fitted | None:
    """The simplest of those whose AIC is within `CLOSE` of the lowest."""
    rival = min((fit.aic for fit in fits if not fit.curve.ends_at_largest), default=np.inf)
    fits = [fit for fit in fits if not fit.curve.ends_at_largest or fit.aic < rival - _CLEAR_LEAD]
    lowest = min((fit.aic for fit in fits), default=0.0)
    close = [fit for fit in fits if fit.aic < lowest + CLOSE - _TIE]
    return min(close, key=lambda fit: (fit.distribution.n_params, round(fit.aic - lowest, 6)), default=None)


@dataclass(frozen=True)
class Standing:
    """How one distribution does over the groups."""

    distribution: Distribution
    mean: dict[str, float]
    median: dict[str, float]
    """Ranks by each of `CRITERIA`; 1 is best."""
    fitted: int
    passing: tuple[float, ...] | None
    """The share of groups whose KS test does not reject it, at each of `KS_LEVELS`."""


def standings(groups: Sequence[Sequence[Fitted | Unfitted]]) -> tuple[Standing, ...]:
    """Ties share their places. A distribution that fails in a group comes last there, and does not pass."""
    columns = [own for own in zip(*groups, strict=True) if any(isinstance(fit, Fitted) for fit in own)]

    def ranks(criterion: str) -> Floats:
        # scipy.stats.rankdata has no tolerance for ties, and its import adds half to a small command's time.
        scores = np.array([[getattr(fit, criterion, np.inf) for fit in own] for own in columns])
        behind = np.array([(scores < own - _TIE).sum(axis=0) for own in scores])
        ahead = np.array([(scores > own + _TIE).sum(axis=0) for own in scores])
        return np.asarray((1 + behind + len(columns) - ahead) / 2)

    table = {criterion: ranks(criterion) for criterion in CRITERIA}
    return tuple(
        Standing(
            own[0].distribution,
            {criterion: float(table[criterion][row].mean()) for criterion in CRITERIA},
            {criterion: float(np.median(table[criterion][row])) for criterion in CRITERIA},
            sum(isinstance(fit, Fitted) for fit in own),
            _passing(own),
        )
        for row, own in enumerate(columns)
    )


def _passing(outcomes: Sequence[Fitted | Unfitted]) -> tuple[float, ...] | None:
    ps = [fit.ks_p for fit in outcomes if isinstance(fit, Fitted) and fit.ks_p is not None]
    return tuple(sum(p > level for p in ps) / len(outcomes) for level in KS_LEVELS) if ps else None
