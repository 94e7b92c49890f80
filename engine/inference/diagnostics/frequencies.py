"""How often each count occurs, how often a fit expects it to, and the spikes where the two differ."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import gammainc, gammaincc, ndtri

from engine.arrays import Floats, Mask
from engine.data.tally import Tally
from engine.families.terms import COUNT, TOTAL
from engine.fitting.fit import Fit
from engine.fitting.threads import blocks, map_blocks
from engine.formula.sample import Sample
from engine.inference.hypotheses.result import MISFIT_LEVEL, chi_squared_p
from engine.inference.hypotheses.zeros import Spike
from engine.inference.memory import once_per_fit
from engine.progress import Progress
from engine.structures.distribution import Predictors
from engine.structures.predictive import Predictive

_MOST_BINS = 30
_TAIL_SHARE = 0.002
_COMMON_SHARE = 0.03
# Round numbers within a decade, from fine to coarse.
_LADDERS = ((1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))
_EXACT_ROWS = 3_000
# Widths of the cells in which rows are merged. The error is about width² / 24, well below chance.
_COUNT_CELL, _SPIKE_CELL = 0.05, 0.15
SPIKE_SHARE = 0.03
"""A smaller excess at one count, as a share of the observations, hardly changes the estimates."""
_SMALL_MISFIT = 0.025


@dataclass(frozen=True, eq=False)
class Frequencies:
    """A bin holds the counts from its start up to the next. The first is 0 alone; the last is open."""

    starts: Floats
    observed: Floats
    expected: Floats
    variance: Floats
    """Of each observed frequency if the model is true. It ignores estimation, so it errs high."""
    step: Floats | float = 1.0
    """How far one observation moves each frequency: its sampling weight, where there are any."""
    design_effect: float = 1.0
    """How many times as large that variance is, for rows that are not independent."""
    top: float = np.inf
    """The largest total, where the last bin ends."""

    @property
    def labels(self) -> tuple[str, ...]:
        return range_labels(self.starts, self.ends, " or more")

    @property
    def ends(self) -> Floats:
        return np.append(self.starts[1:] - 1, self.top)

    @property
    def misplaced(self) -> float:
        """The share of observations that would have to change bins for the fit to be perfect."""
        return float(np.abs(self.observed - self.expected).sum() / (2 * self.observed.sum()))

    @property
    def misplaced_by_chance(self) -> float:
        """About what `misplaced` would be if the model were true."""
        typical = np.minimum(np.sqrt(2 * self.variance / np.pi), 2 * self.variance / self.step)
        return float(typical.sum() / (2 * self.observed.sum()))

    @cached_property
    def z(self) -> Floats:
        """Each bin's excess as a normal deviate, from an exact tail, so that it holds for rare counts too."""
        # A Poisson with the frequency's variance, shifted to its mean, and mirrored if most rows are sure.
        side = np.where(self.variance < self.step * self.expected / 2, -1, 1)
        spread = np.maximum(self.variance / self.step**2, 1e-12)
        excess = (self.observed - self.expected) / self.step
        count = np.maximum(spread + side * excess, 0)
        at_least = np.where(count > 0, gammainc(count, spread), 1.0)
        at_most = gammaincc(count + 1, spread)
        exact = side * (ndtri(at_most.clip(1e-300, 0.5)) - ndtri(at_least.clip(1e-300, 0.5)))
        normal = np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0) / np.sqrt(spread)
        return np.asarray(np.where(count > 0, exact, np.clip(normal, -37, 37)) / self.design_effect**0.5)

    def beyond_chance(self) -> Mask:
        """The bins that miss by more than chance allows, for all the bins together."""
        return np.asarray(np.abs(self.z) > -ndtri(MISFIT_LEVEL / (2 * len(self.starts))))

    @property
    def misfits(self) -> bool:
        """Whether one bin, or all of them together, miss by more than chance allows."""
        return bool(
            self.beyond_chance().any()
            or chi_squared_p(float(self.z @ self.z), len(self.starts)) < MISFIT_LEVEL
        )


def range_labels(starts: Floats, ends: Floats, when_open: str) -> tuple[str, ...]:
    return tuple(
        f"{start:,.0f}" + ("" if end == start else when_open if end == np.inf else f"–{end:,.0f}")
        for start, end in zip(starts, ends, strict=True)
    )


@once_per_fit
def frequencies(fit: Fit, progress: Progress) -> Frequencies:
    """The bins depend on the outcome alone, so all the models of an analysis share them."""
    tally, top = fit.sample.tally, fit.sample.largest_total
    starts = bin_starts(tally)
    if starts[-1] >= fit.sample.top or tally.values[-1] == fit.sample.top:
        starts = np.append(starts[starts < fit.sample.top], fit.sample.top)
    starts = starts[starts <= top]
    observed = np.bincount(
        starts.searchsorted(tally.values, "right") - 1, tally.frequencies, len(starts)
    ).astype(float)
    expected, variance = _expected(*_merged_rows(fit), starts, progress)
    step = _typical_weights(fit.sample, starts, observed) if fit.sample.has_sampling_weights else 1.0
    return Frequencies(starts, observed, expected, variance * step, step, top=top)


def _typical_weights(sample: Sample, starts: Floats, observed: Floats) -> Floats:
    """Σw² / Σw in each bin, since weights may go with the count. An empty bin takes that of the sample."""
    squares = np.bincount(starts.searchsorted(sample.y, "right") - 1, sample.variance_weights, len(starts))
    inside, outside = (
        (square + sample.design_effect) / (total + 1)
        for square, total in ((squares, observed), (squares.sum() - squares, sample.n - observed))
    )
    return np.asarray(inside + (outside - inside) * observed / sample.n)


def bin_starts(tally: Tally) -> Floats:
    """Single counts where there are few; otherwise round ranges, equal or widening."""
    values, counts = tally.values[tally.values > 0], tally.frequencies[tally.values > 0]
    tail = max(_TAIL_SHARE * counts.sum(), min(2, counts.sum() / 20))
    ranks = [tail, 0.9 * counts.sum(), counts.sum() - tail]
    low, usual, high = values[np.cumsum(counts).searchsorted(ranks)]
    most = np.clip(2 * np.sqrt(counts.sum()), 15, _MOST_BINS)
    low = 1 if low <= 5 else low
    if high - low < (_MOST_BINS if usual > 0.6 * high else _MOST_BINS / 2):
        starts = np.arange(low, high + 2)
    elif high < 8 * low:
        rough = (high - low) / (most - 5)
        step = min(size for size in _ladder(_LADDERS[2]) if size >= rough)
        starts = step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)
    else:
        singles = np.arange(1, 6 if usual > 20 else max(11, 5 * np.ceil(usual / 5) + 1))
        ladders = [np.union1d(_ladder(rungs), singles[: len(rungs) ** 2]) for rungs in _LADDERS]
        within = [ladder[(ladder >= low) & (ladder <= high)] for ladder in ladders]
        starts = next((ladder for ladder in within if len(ladder) <= most), within[-1])
    # A spike would be lost in a range.
    inner = np.pad(counts, 1)
    neighbours = np.maximum(inner[:-2], inner[2:])
    spikes = values[(counts >= max(_COMMON_SHARE * counts.sum(), 10)) & (counts > 2 * neighbours)]
    return np.unique(np.concatenate([[0.0, 1.0], starts, spikes, spikes + 1]))


def _ladder(rungs: tuple[float, ...]) -> Floats:
    return np.unique(np.round(np.outer(10.0 ** np.arange(16), rungs)))


def _merged_rows(fit: Fit) -> tuple[Predictive, Floats]:
    """Rows with nearly the same distribution as one row at their centre, and how many each stands for."""
    predictive, weights = fit.given_effects.predictive(), fit.sample.frequencies
    if len(predictive) <= _EXACT_ROWS:
        return predictive, weights
    at = predictive.at
    large = np.quantile(at.eta[fit.sample.by_outcome[:: len(weights) // _EXACT_ROWS]], [0.99]).clip(-30, 40)
    family = fit.limit.family
    if at.total is not None:  # a proportion is at its most precise, in log odds, at a half
        family, large = family.out_of(np.quantile(at.total, [0.99])), np.zeros(1)
    relative_sd = float(
        np.sqrt(family.variance(large, float(np.median(at.phi))))[0] / family.mean_slope(large)[0]
    )
    keys = np.zeros(len(weights), np.int64)
    for part, values in at.parts.items():
        width, reach = (_COUNT_CELL * min(1, 3 * relative_sd), 200) if part == COUNT else (_SPIKE_CELL, 20)
        if part == TOTAL:
            values, width, reach = np.log(values), _COUNT_CELL * min(1, relative_sd), 200
        cells = np.floor(values.clip(-reach, reach) / width).astype(np.int64)
        keys = keys * (np.ptp(cells) + 1) + cells - cells.min()
    if keys.max() > 4 * len(keys):
        keys = np.unique(keys, return_inverse=True)[1]
    totals = np.bincount(keys, weights)
    filled = totals > 0
    centres = {
        part: np.bincount(keys, weights * values)[filled] / totals[filled]
        for part, values in at.parts.items()
    }
    if at.total is not None:
        centres[TOTAL] = centres[TOTAL].round()
    return Predictive(predictive.distribution, Predictors(centres, at.phi)), totals[filled].astype(float)


def _expected(predictive: Predictive, weights: Floats, starts: Floats, progress: Progress) -> Floats:
    """Stacked: each bin's expected frequency, and its variance."""

    def work(rows: slice) -> Floats:
        some, left = predictive.take(rows), np.ones(rows.stop - rows.start)
        sums = np.empty((2, len(starts)))
        for j, (start, stop) in enumerate(pairwise([*starts, np.inf])):
            progress.check()
            if stop - start == 1:
                p = some.pmf(start)
            else:
                p = left if stop == np.inf else left - some.survival(stop - 1)
            p = p.clip(0, left)
            left = left - p
            sums[:, j] = weights[rows] @ p, weights[rows] @ (p * (1 - p))
        return sums

    return np.asarray(np.sum(map_blocks(work, blocks(0, len(weights)), len(weights), progress), axis=0))


def spike_under(fit: Fit, k: int) -> Spike:
    return Spike.among(fit.sample, k, fit.sample.total(fit.given_effects.predictive().pmf(k)))


def is_clear(spike: Spike, fit: Fit) -> bool:
    """Beyond chance even for the most extreme of all the distinct counts."""
    tail = float(gammainc(spike.observed / spike.step, spike.expected / spike.step))
    return spike.stands_out and tail * len(fit.sample.tally.values) < MISFIT_LEVEL


def spike_bin(counted: Frequencies) -> int | None:
    """A single positive count that is far too common while its neighbours are not."""
    ratio = (counted.observed + 1) / (counted.expected + 1)
    beside = np.maximum(np.r_[np.inf, ratio[:-1]], np.r_[ratio[1:], 0])
    excess = counted.observed - counted.expected
    stands_out = (counted.ends == counted.starts) & (ratio > 1.4 * beside) & counted.beyond_chance()
    stands_out &= (excess > SPIKE_SHARE * counted.observed.sum()) & (counted.starts > 1)
    return int(np.argmax(excess * stands_out)) if stands_out.any() else None


def is_slight(counted: Frequencies) -> bool:
    """Whether the frequencies miss by too little to matter, which no spike does."""
    return counted.misplaced - counted.misplaced_by_chance < _SMALL_MISFIT and spike_bin(counted) is None
