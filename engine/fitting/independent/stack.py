"""A likelihood at several points at once. On few rows, a call of NumPy costs more than its arithmetic."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np

from engine.arrays import Floats
from engine.families.terms import Pair
from engine.fitting.coordinates import consecutive
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.independent.likelihood import Likelihood
from engine.fitting.optimiser.objective import Point
from engine.progress import Progress

_MOST_CELLS = 24_000  # points × rows; more would outgrow the cache
_MOST_PRODUCTS = 1_500_000  # rows × parameters²


def stack_height(likelihood: Likelihood) -> int:
    """How many points are best taken together."""
    is_dense = all(basis.mixing is None for basis in likelihood.bases.values())
    if (
        likelihood.has_random_effects
        or not is_dense
        or likelihood.n_rows * likelihood.size**2 > _MOST_PRODUCTS
    ):
        return 1
    return max(_MOST_CELLS // likelihood.n_rows, 1)


class _Layout:
    """Of a point's sums over the rows: the score, and then each distinct cell of the Hessian."""

    def __init__(self, sizes: Iterable[tuple[str, int]]) -> None:
        spans = consecutive(dict(sizes))
        size = self.width = max(span.stop for span in spans.values())
        self.pairs: dict[Pair, slice] = {}
        self.places = np.empty((size, size), np.intp)
        """Which of the sums fills each cell."""
        self.runs: list[tuple[slice, int, slice]] = []
        """Some of the sums, with the line and the columns of their cells."""
        for a, b in combinations_with_replacement(sorted(spans), 2):
            first = self.width
            for line in range(spans[a].start, spans[a].stop):
                columns = slice(line if a == b else spans[b].start, spans[b].stop)
                own = slice(self.width, self.width + columns.stop - columns.start)
                self.places[line, columns] = self.places[columns, line] = np.r_[own]
                self.runs.append((own, line, columns))
                self.width = own.stop
            self.pairs[a, b] = slice(first, self.width)

    def products(self, block: RowDerivatives) -> Floats:
        """What multiplies each row's derivative in each of the sums, one a line."""
        columns = np.vstack([block.columns[part].dense for part in block.spans])
        weighted, products = block.weighted(columns), np.empty((self.width, len(block.rows)))
        products[: len(columns)] = weighted
        for own, line, others in self.runs:
            np.multiply(weighted[line], columns[others], out=products[own])
        return products


_layout = lru_cache(_Layout)


class Stack:
    """Each row's products of columns are kept, so one matrix product gives all the points' Hessians."""

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood = likelihood
        self._products: list[Floats] = []

    def evaluate(self, thetas: Sequence[Floats], progress: Progress) -> list[Point]:
        likelihood = self._likelihood
        if len(thetas) == 1:
            return [likelihood.evaluate(thetas[0], progress)]
        blocks = likelihood.map_rows(np.array(thetas), lambda block: block, progress)
        layout = _layout(tuple((part, likelihood.bases[part].rank) for part in likelihood.spans))
        self._products = self._products or [layout.products(block) for block in blocks]
        logliks, sums = np.zeros(len(thetas)), np.zeros((len(thetas), layout.width))
        with np.errstate(all="ignore"):
            for block, products in zip(blocks, self._products, strict=True):
                logliks += block.weighted(block.terms.value).sum(axis=1)
                for part, slope in block.terms.first.items():
                    sums[:, block.spans[part]] += slope @ products[block.spans[part]].T
                for pair, factor in block.terms.second.items():
                    sums[:, layout.pairs[pair]] += factor @ products[layout.pairs[pair]].T
            logliks[~np.isfinite(logliks + sums.sum(axis=1))] = -np.inf
        scores, hessians = sums[:, : likelihood.size], sums.take(layout.places, axis=1)
        return list(map(Point, thetas, logliks.tolist(), scores, hessians))
