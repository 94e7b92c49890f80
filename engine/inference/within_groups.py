"""A part's columns, less what each group's own mean and slopes explain.

Only sums are kept: with a category of many levels, the columns themselves would fill the memory.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from engine.arrays import Floats, Indices
from engine.fitting.basis import Basis
from engine.fitting.threads import map_blocks
from engine.formula.columns import Indicator
from engine.progress import Progress


class WithinGroups:
    """Values for rows are in the sample's order."""

    def __init__(self, basis: Basis, directions: Floats, weights: Floats, progress: Progress) -> None:
        """Each of the `directions`, in the basis's coordinates, makes one column."""
        self._basis, self._weights, self._progress = basis, weights, progress
        self._coefficients = basis.mix(directions)
        self._removed: list[tuple[Indices, Floats, Floats]] = []
        self.gram: Floats = directions.T @ basis.gram(weights[basis.order], progress) @ directions
        """The weighted cross-products of what is left."""

    def remove(self, codes: Indices, slopes: Sequence[Floats] = ()) -> None:
        """Each group's weighted mean, and its own slopes on these values."""
        weights, done = self._weights, list[Floats]()
        for line in (np.ones(len(codes)), *slopes):  # Gram–Schmidt within each group
            for earlier in done:
                line = line - earlier * np.bincount(codes, weights * earlier * line)[codes]
            size = np.sqrt(np.bincount(codes, weights * line**2))[codes]
            done.append(line := line / np.where(size > 1e-9, size, np.inf))
            sums = self.sums(codes, weights * line)
            self._removed.append((codes, line, sums))
            self.gram = self.gram - sums.T @ sums

    def sums(self, codes: Indices, values: Floats) -> Floats:
        """Groups × columns: what is left, times these values, summed within each group."""
        order, columns, count = self._basis.order, self._basis.columns, int(codes.max()) + 1
        member = Indicator(codes[order], values[order], count)
        dense = map_blocks(member.weighted_sum, list(columns.dense), len(order), self._progress)
        by_level = [member.cross(np.ones(()), term) for term in columns.indicators]
        sums = np.column_stack([np.zeros((count, 0)), *dense, *by_level]) @ self._coefficients
        for others, line, removed in self._removed:
            self._progress.check()
            sums -= sparse.csr_array((values * line, (codes, others))) @ removed
        return np.asarray(sums)
