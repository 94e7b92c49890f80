"""Single counts that are more common than a fit expects."""

import numpy as np
from scipy.special import gammainc

from engine.fitting.fit import Fit
from engine.inference.diagnostics.frequencies import Frequencies
from engine.inference.hypotheses.result import MISFIT_LEVEL
from engine.inference.hypotheses.zeros import Spike

SPIKE_SHARE = 0.03
"""A smaller excess at one count, as a share of the observations, hardly changes the estimates."""
_SMALL_MISFIT = 0.025


def spike_under(fit: Fit, k: int) -> Spike:
    sample = fit.sample
    return Spike(k, sample.total(sample.y == k), sample.total(fit.predictive().pmf(k)))


def is_clear(spike: Spike, fit: Fit) -> bool:
    """Beyond chance even for the most extreme of all the distinct counts."""
    tail = float(gammainc(spike.observed, spike.expected))
    return spike.stands_out and tail * len(fit.sample.tally.values) < MISFIT_LEVEL


def spike_bin(counted: Frequencies) -> int | None:
    """A single positive count that is far too common while its neighbours are not."""
    ratio = (counted.observed + 1) / (counted.expected + 1)
    beside = np.maximum(np.r_[np.inf, ratio[:-1]], np.r_[ratio[1:], np.inf])
    excess = counted.observed - counted.expected
    stands_out = (
        (np.diff(counted.starts, append=np.inf) == 1) & (ratio > 1.4 * beside) & counted.beyond_chance()
    )
    stands_out &= (excess > SPIKE_SHARE * counted.observed.sum()) & (counted.starts > 1)
    return int(np.argmax(excess * stands_out)) if stands_out.any() else None


def is_slight(counted: Frequencies) -> bool:
    """Whether the frequencies miss by too little to matter, which no spike does."""
    return counted.misplaced - counted.misplaced_by_chance < _SMALL_MISFIT and spike_bin(counted) is None
