"""Which observations each fold trains on and is tested on.

A split is a pair of frequencies for every row, because a weighted row stands for several observations,
which may fall on both sides.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from engine.arrays import Floats, Indices, Mask
from engine.formula.sample import Sample

_MOST_SHUFFLED = 5_000_000


class Split(NamedTuple):
    train: Floats
    test: Floats


class Splitter(Protocol):
    def split(self, fold: int) -> Split: ...


@dataclass(frozen=True, eq=False)
class Units:
    """The units that a split keeps whole. Clusters and times are numbered from 0, with times in order."""

    frequencies: Floats
    clusters: Indices | None = None
    times: Indices | None = None

    @property
    def count(self) -> int:
        """How many times, clusters or observations there are to assign to folds."""
        groups = self.clusters if self.times is None else self.times
        return int(self.frequencies.sum() if groups is None else groups.max() + 1)

    def take(self, rows: Indices, frequencies: Floats) -> "Units":
        clusters, times = (
            None if of is None else _renumbered(of[rows]) for of in (self.clusters, self.times)
        )
        return Units(frequencies, clusters, times)


def _renumbered(numbers: Indices) -> Indices:
    return (np.cumsum(np.bincount(numbers) > 0) - 1)[numbers]


def numbered(values: Floats | Indices) -> Indices:
    return np.unique(values, return_inverse=True)[1]


def fewest_units(units: Units, folds: int) -> int:
    return max(2, folds if units.times is None else 2 * folds)


def make_splitter(units: Units, folds: int, holdout: float, seed: int) -> Splitter:
    """Cross-validation or, if `folds` is 1, a single split that tests on the share `holdout`."""
    rng, count = np.random.default_rng(seed), units.count
    if folds == 1:
        first = count - min(max(round(holdout * count), 1), count - 1)
    else:  # the first half of a series is never tested, so that every fold has enough to train on
        first = 0 if units.times is None else count // 2
    edges = np.array([first + (count - first) * fold // folds for fold in range(folds + 1)])
    sizes = np.diff(edges, prepend=0)
    if units.times is not None:
        return _ExpandingWindow(units, edges, rng)
    if units.clusters is None and count > max(_MOST_SHUFFLED, len(units.frequencies)):
        return _Multinomial(units.frequencies, sizes / count, rng)
    return _Shuffled(units, rng.permutation(np.repeat(np.arange(-1, folds, dtype=np.int8), sizes)))


@dataclass(frozen=True, eq=False)
class _Shuffled:
    units: Units
    labels: np.ndarray
    """The fold that tests each cluster or, without clusters, each observation."""

    def split(self, fold: int) -> Split:
        frequencies, tested = self.units.frequencies, self.labels == fold
        if self.units.clusters is not None:
            test = frequencies * tested[self.units.clusters]
        else:
            starts = (np.cumsum(frequencies) - frequencies).astype(np.intp)
            test = np.add.reduceat(tested, starts, dtype=np.float64)
        return Split(frequencies - test, test)


class _Multinomial:
    """Too many observations to shuffle: each goes to a fold independently."""

    def __init__(self, frequencies: Floats, shares: Floats, rng: np.random.Generator) -> None:
        self._frequencies = frequencies
        self._tallies = rng.multinomial(frequencies.astype(np.int64), shares)

    def split(self, fold: int) -> Split:
        test = self._tallies[:, fold + 1].astype(np.float64)
        return Split(self._frequencies - test, test)


class _ExpandingWindow:
    """Each fold trains on all that precedes its stretch of time."""

    def __init__(self, units: Units, edges: Indices, rng: np.random.Generator) -> None:
        self._units, self._edges = units, edges
        self._order = None if units.clusters is None else rng.permutation(units.clusters.max() + 1)

    def split(self, fold: int) -> Split:
        times, clusters = self._units.times, self._units.clusters
        assert times is not None
        train = times < self._edges[fold]
        test = ~train & (times < self._edges[fold + 1])
        if clusters is not None and self._order is not None:
            # A cluster with rows on both sides keeps those of one side; the folds take turns to test it.
            both = np.intersect1d(clusters[train], clusters[test])
            both = both[np.argsort(self._order[both])]
            folds = len(self._edges) - 1
            turns = min(len(both), folds if folds > 1 else round(1 / np.mean(~train)))
            tested = both[fold % turns :: turns] if turns > 1 else both[: len(both) // 2]
            train &= ~np.isin(clusters, tested)
            test &= ~np.isin(clusters, np.setdiff1d(both, tested))
        return Split(self._units.frequencies * train, self._units.frequencies * test)


class LaterOfNewUnits:
    """Each fold tests the later half of some clusters, and trains on the earlier half of the rest.

    Every later row is tested. An expanding window would test only one in `folds` of them.
    """

    def __init__(self, units: Units, folds: int, seed: int) -> None:
        assert units.times is not None
        assert units.clusters is not None
        self._frequencies, self._is_late = units.frequencies, units.times >= units.count // 2
        tested = np.random.default_rng(seed).permutation(np.unique(units.clusters[self._is_late]))
        labels = np.full(units.clusters.max() + 1, -1)
        labels[tested] = np.arange(len(tested)) % folds
        self._labels, self.folds = labels[units.clusters], min(folds, len(tested))

    def split(self, fold: int) -> Split:
        own = self._labels == fold
        return Split(self._frequencies * (~own & ~self._is_late), self._frequencies * (own & self._is_late))


@dataclass(frozen=True, eq=False)
class LastRows:
    frequencies: Floats
    tested: Mask

    def split(self, fold: int) -> Split:
        return Split(self.frequencies * ~self.tested, self.frequencies * self.tested)


def subsample(sample: Sample, frequencies: Floats) -> Sample:
    rows = np.flatnonzero(frequencies)
    kept = sample.take(rows)
    return kept if sample.repeats is None else replace(kept, weights=frequencies[rows])


def draw_observations(frequencies: Floats, most: int, rng: np.random.Generator) -> Indices:
    """The row of each observation, in order; or of a random `most` of them.

    Given sampling weights, this is a systematic sample of the rows in proportion to their weights.
    """
    n = int(frequencies.sum())
    chosen = np.arange(n) if n <= most else np.sort(rng.choice(n, most, replace=False, shuffle=False))
    return np.cumsum(frequencies).searchsorted(chosen, "right")
