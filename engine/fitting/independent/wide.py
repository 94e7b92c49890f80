"""The Hessian of a model with a category of many levels, in the form that block elimination takes."""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import block_diag

from engine.arrays import Floats
from engine.fitting.basis import Basis
from engine.fitting.coordinates import consecutive
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.optimiser.elimination import LevelBlocks, LevelPart
from engine.formula.columns import Columns


class WideCategory:
    """The parts that hold the widest category each have a parameter for each of its levels."""

    def __init__(self, bases: Mapping[str, Basis], spans: Mapping[str, slice]) -> None:
        widest = max((bases[part] for part in spans), key=lambda basis: basis.n_levels)
        self._count, cells = widest.n_levels, widest.columns.indicators[-1].cell
        self._holders = [
            part
            for part in spans
            if bases[part].n_levels == self._count
            and np.array_equal(bases[part].columns.indicators[-1].cell, cells)
        ]
        widths = {part: bases[part].rank - (self._count if part in self._holders else 0) for part in spans}
        self._spans = consecutive(widths)
        is_other = np.concatenate([np.arange(bases[part].rank) < widths[part] for part in spans])
        self._places, self._others = np.flatnonzero(~is_other), np.flatnonzero(is_other)
        # What the other parameters add to the coefficients of the other columns, and to those of the levels.
        mixing = block_diag(*(bases[part].mix(np.eye(bases[part].rank, widths[part])) for part in spans))
        self._to_others, self._to_levels = mixing[self._others], mixing[self._places]
        self._scales = 1 / np.concatenate([bases[part].level_units for part in self._holders])

    def hessian(self, block: RowDerivatives) -> Floats:
        """Of the other columns, with the levels' lines below it, and their own blocks beside those."""
        size, holders = len(self._others), self._holders
        rest, own = dict(block.columns), {}
        for part in holders:
            dense, (*others, last) = rest[part].dense, rest[part].indicators
            rest[part], own[part] = Columns(dense, tuple(others)), Columns(dense[:0], (last,))
        total = np.zeros((size + len(self._places), size + len(holders)))
        total[:size, :size] = RowDerivatives(
            block.rows, block.terms, rest, block.weights, self._spans
        ).hessian()
        lines = dict(zip(holders, np.split(total[size:], len(holders)), strict=True))
        for pair, factor in block.terms.second.items():
            weights = np.broadcast_to(block.weighted(factor), len(block.rows))
            for a, b in {pair, pair[::-1]}:
                if a in holders:
                    lines[a][:, self._spans[b]] = own[a].cross(weights, rest[b])
                if a in holders and b in holders:
                    within = own[a].weighted_sum(weights * own[b].indicators[0].value)
                    lines[a][:, size + holders.index(b)] = within
        return total

    def whitened(self, hessian: Floats) -> tuple[Floats, LevelPart]:
        """From a sum of such Hessians to what a `Point` holds."""
        size, width = len(self._others), len(self._holders)
        corner, border = hessian[:size, :size], hessian[size:, :size]
        blocks = LevelBlocks(-hessian[size:, size:].reshape(width, self._count, width).transpose(1, 0, 2))
        information = blocks.times(self._to_levels) - border @ self._to_others
        corner = self._to_others.T @ (corner @ self._to_others + border.T @ self._to_levels)
        corner -= self._to_levels.T @ information
        return corner, LevelPart(self._places, self._others, self._scales, blocks, information)
