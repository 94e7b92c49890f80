"""The outcome in ascending order, cut into blocks that need no masks."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from engine.arrays import Floats, Indices
from engine.families.counts import Counts, SortedCounts
from engine.fitting.basis import Basis, constant_basis
from engine.fitting.threads import blocks
from engine.formula.sample import Sample
from engine.structures.predictive import Predictive


@dataclass(frozen=True, eq=False)
class Rows:
    order: Indices
    """Where each is in the sample."""
    y: Floats
    weights: Floats | None
    offset: Floats | None
    totals: Floats | None = None
    is_thinned: bool = False
    _groups: dict[tuple[float, ...], list[tuple[slice, Counts]]] = field(default_factory=dict)
    _thinned: dict[tuple[int, int | None], tuple[Indices, "Rows"]] = field(default_factory=dict)
    last_predicted: WeakKeyDictionary[object, tuple[bytes, Predictive]] = field(
        default_factory=WeakKeyDictionary
    )
    """By likelihood, with its parameters."""

    @staticmethod
    def of(sample: Sample, offset: Floats | None, order: Indices) -> "Rows":
        weights, offset, totals = (
            None if values is None else values[order] for values in (sample.weights, offset, sample.totals)
        )
        return Rows(order, sample.y[order], weights, offset, totals)

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def n(self) -> float:
        return len(self.y) if self.weights is None else float(self.weights.sum())

    @property
    def frequencies(self) -> Floats:
        """`weights`, or ones."""
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def total(self, values: Floats, rows: slice = slice(None)) -> float:
        return float(values.sum() if self.weights is None else self.weights[rows] @ values)

    @cached_property
    def rounding(self) -> float:
        """About how much rounding can move a log-likelihood; its terms are as large as y·log(y)."""
        sizes = self.y if self.totals is None else self.totals
        return 2e-15 * (self.n + self.total(sizes) * float(np.log1p(sizes.max())))

    @cached_property
    def typical_size(self) -> float:
        """The mean count or total, on which the effect of a dispersion depends."""
        return self.total(self.y if self.totals is None else self.totals) / self.n

    def totals_of(self, rows: slice) -> Floats | None:
        return None if self.totals is None else self.totals[rows]

    def take(self, rows: Indices) -> "Rows":
        weights, offset, totals = (
            None if values is None else values[rows] for values in (self.weights, self.offset, self.totals)
        )
        return Rows(self.order[rows], self.y[rows], weights, offset, totals)

    def reweighted(self, weights: Floats) -> "Rows":
        return Rows(self.order, self.y, weights, self.offset, self.totals)

    def unsorted(self, values: Floats) -> Floats:
        """Back in the sample's order."""
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored

    @cached_property
    def constant(self) -> Basis:
        return constant_basis(self.order)

    def span(self, value: float) -> slice:
        """The rows with this count."""
        return slice(int(self.y.searchsorted(value)), int(self.y.searchsorted(value, "right")))

    def groups(self, spikes: tuple[float, ...]) -> list[tuple[slice, Counts]]:
        """Blocks in which the zeros, and the rows at each spike, are apart from the rest."""
        special = tuple(sorted({0.0, *spikes}))
        if special not in self._groups:
            spans = [self.span(value) for value in special]
            edges = sorted({0, len(self), *(span.start for span in spans), *(span.stop for span in spans)})
            self._groups[special] = [
                (rows, Counts(self.y[start]) if self.y[start] in special else SortedCounts(self.y[rows]))
                for start, stop in pairwise(edges)
                for rows in blocks(start, stop)
            ]
        return self._groups[special]

    def thinned(
        self, size: int, k: int | None = None, emphasis: Floats | None = None
    ) -> tuple[Indices, "Rows"]:
        """Evenly spaced rows that weigh about `size`. Whichever of zeros and positives is rare keeps a share.

        So do the rows at `k`, which hold nearly all that there is to know about a spike there. A row's
        `emphasis` multiplies its chance.
        """
        if emphasis is None and (size, k) in self._thinned:
            return self._thinned[size, k]
        zeros, at_k = self.span(0).stop, self.span(k) if k else slice(len(self), len(self))
        strata = (
            (0, zeros, size // 4),
            (zeros, at_k.start, size // (8 if k else 4)),
            (at_k.start, at_k.stop, size),
            (at_k.stop, len(self), size // 8),
        )
        picks, chances = [], []
        for start, stop, least in strata:
            if not (count := min(stop - start, max(least, size * (stop - start) // len(self)))):
                continue
            if emphasis is None:
                picks.append(start + ((np.arange(count) + 0.5) * (stop - start) / count).astype(np.intp))
                chances.append(np.full(count, count / (stop - start)))
            else:
                own = np.minimum(emphasis[start:stop] * count / (stop - start), 1)
                places = np.flatnonzero(np.diff(np.floor(own.cumsum() + 0.5), prepend=0))
                picks.append(start + places)
                chances.append(own[places])
        few = self.take(picked := np.concatenate(picks))
        shares = size / len(self) / np.concatenate(chances) * few.frequencies
        found = picked, Rows(few.order, few.y, shares, few.offset, few.totals, True)
        if emphasis is None:
            self._thinned[size, k] = found
        return found
