"""Descriptive statistics beyond a tally's own: bins, tallies by group, and correlations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.data.tally import Tally
from engine.progress import Progress

_MOST_SINGLE_COUNTS = 40
_BLOCK = 32_768


@dataclass(frozen=True, eq=False)
class Bins:
    """Each bin runs from its edge up to, but not including, the next."""

    edges: Floats
    frequencies: Floats
    whole: bool
    """The values are counts."""
    widening: bool = False

    @property
    def labels(self) -> tuple[str, ...]:
        pairs = zip(self.edges[:-1], self.edges[1:], strict=True)
        if not self.whole:
            return tuple(f"{low:,.12g} to under {high:,.12g}".replace("-", "−") for low, high in pairs)
        return tuple(
            f"{low:,.0f}" if high - low == 1 else f"{low:,.0f}–{high - 1:,.0f}" for low, high in pairs
        )


def tally_by_group(
    values: Floats, groups: Floats, wanted: Sequence[float], weights: Floats | None
) -> list[Tally]:
    selections = (np.flatnonzero(groups == group) for group in wanted)
    return [Tally.of(values[rows], None if weights is None else weights[rows]) for rows in selections]


def bins(counted: Tally, may_widen: bool = True) -> Bins:
    """Bins with round edges: one for each small count, and widening ones for counts with a long tail."""
    if not counted.n:
        return Bins(np.zeros(1), np.zeros(0), whole=True)
    low, high = counted.values[[0, -1]]
    whole = counted.is_counts and high < 2**52
    long_tailed = high - low > _MOST_SINGLE_COUNTS and counted.quantiles(0.75)[0] < high / 8
    widening = may_widen and whole and long_tailed
    if widening:
        ladder = np.append([0.0, 1, 2, 3], np.outer(10.0 ** np.arange(16), [5, 10, 20]))
        edges = ladder[np.searchsorted(ladder, low, "right") - 1 : np.searchsorted(ladder, high, "right") + 1]
    elif whole and high - low <= _MOST_SINGLE_COUNTS:
        edges = np.arange(0 if high <= _MOST_SINGLE_COUNTS else low, high + 2)
    else:
        edges = _round_edges(low, high, int(np.clip(2 * counted.n**0.5, 8, 30)))
    places = np.clip(np.searchsorted(edges, counted.values, side="right") - 1, 0, len(edges) - 2)
    frequencies = np.bincount(places, counted.frequencies, len(edges) - 1).astype(np.float64)
    return Bins(edges, frequencies, bool(whole), bool(widening))


def _round_edges(low: float, high: float, most: int) -> Floats:
    rough = max((high / most - low / most), abs(high) * 1e-9) or 1.0
    power = np.floor(np.log10(rough))
    step = next(factor * 10**power for factor in (1, 2, 5, 10, 20) if factor * 10**power >= rough)
    multiples = np.arange(np.floor(low / step) - 1, np.floor(high / step) + 3)
    # Rounded through text, so that the edge shown as 0.3 equals a cell that holds 0.3.
    edges = np.array([float(f"{multiple * step + 0.0:.13g}") for multiple in multiples])
    return edges[np.searchsorted(edges, low, "right") - 1 : np.searchsorted(edges, high, "right") + 1]


def correlations(columns: Sequence[Floats], weights: Floats | None, progress: Progress) -> Floats:
    """Pearson's r of each pair, on the rows where both are present. NaN where one of them is constant."""
    centres = np.array([_centre(column) for column in columns])
    n, sums, squares, products = np.zeros((4, len(columns), len(columns)))
    for start in range(0, len(columns[0]), _BLOCK):
        progress.check()
        block = np.array([column[start : start + _BLOCK] for column in columns]) - centres[:, None]
        present = np.isfinite(block)
        block[~present] = 0
        weight = present * (1.0 if weights is None else weights[start : start + _BLOCK])
        n += weight @ present.T
        sums += block @ weight.T
        squares += block**2 @ weight.T
        products += (block * weight) @ block.T
    with np.errstate(all="ignore"):
        spread = squares - sums**2 / n
        spread[spread <= 1e-12 * squares] = np.nan
        return np.asarray(np.clip((products - sums * sums.T / n) / np.sqrt(spread * spread.T), -1, 1))


def _centre(values: Floats) -> float:
    """Near the mean, which keeps sums of squares from cancelling."""
    present = values[np.isfinite(values)]
    return float(present.mean()) if len(present) else 0.0
