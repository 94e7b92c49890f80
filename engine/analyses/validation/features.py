"""Columns as the learners see them. Everything here is learned from training rows alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats
from engine.formula.design import Designs, Levels
from engine.formula.sample import Frame, Sample

Matrix = NDArray[np.float32]

_MOST_KNOTS = 1_024
_PRIOR_ROWS = 10


@dataclass(frozen=True, eq=False)
class Inputs:
    """The columns that a learner may use: those of both parts of the formula, and the exposure."""

    columns: tuple[str, ...]
    designs: Designs
    totals_in: Callable[[Frame], Floats | None] = lambda frame: None
    """A learner takes a total as an exposure, and so learns the proportion."""


@dataclass(frozen=True, eq=False)
class Examples:
    x: Matrix
    y: Floats
    exposure: Floats

    @property
    def rate(self) -> Floats:
        return self.y / self.exposure


class Encoder:
    """Numbers become ranks, so that neither their units nor single precision can change a tree.

    A category becomes the order of its levels' mean rates, along which its best splits lie.
    """

    def __init__(self, inputs: Inputs, frame: Frame, y: Floats) -> None:
        self._inputs = inputs
        offset = inputs.designs.offset(frame)
        self._centre = 0.0 if offset is None else float(np.median(offset))
        exposure = self.exposure(frame)
        self._orders: Mapping[str, Floats] = {
            name: _level_order(levels, frame, y, exposure)
            for name, levels in inputs.designs.all_levels.items()
        }
        self._knots = {name: _knots(frame.columns[name]) for name in inputs.columns}

    def exposure(self, frame: Frame) -> Floats:
        """Relative to the median, and rounded so that its units leave no trace in how ties are broken."""
        if (totals := self._inputs.totals_in(frame)) is not None:
            return totals
        offset = self._inputs.designs.offset(frame)
        if offset is None:
            return np.ones(frame.n_rows)
        return np.exp(np.clip(offset - self._centre, -60, 60)).astype(np.float32).astype(np.float64)

    def matrix(self, frame: Frame) -> Matrix:
        matrix = np.zeros((frame.n_rows, max(len(self._inputs.columns), 1)), np.float32)
        for place, name in enumerate(self._inputs.columns):
            if name in self._orders:
                matrix[:, place] = self._orders[name][self._inputs.designs.all_levels[name].codes(frame)]
            else:
                knots = self._knots[name]
                matrix[:, place] = np.interp(frame.columns[name], knots, np.arange(1, len(knots) + 1))
        return matrix

    def examples(self, rows: Sample) -> Examples:
        """Scaling a count and its exposure alike keeps the rate, and weights the row in a Poisson loss."""
        exposure = rows.weighted(self.exposure(rows.frame))
        return Examples(self.matrix(rows.frame), rows.weighted(rows.y), exposure)


def _knots(values: Floats) -> Floats:
    ordered = np.sort(values)
    if len(distinct := np.unique(ordered)) <= _MOST_KNOTS:
        return distinct
    return np.unique(ordered[np.linspace(0, len(ordered) - 1, _MOST_KNOTS).astype(np.intp)])


def _level_order(levels: Levels, frame: Frame, y: Floats, exposure: Floats) -> Floats:
    """Levels ranked by rate. Rare levels are shrunk towards the overall rate, and absent ones take it."""
    codes, size = levels.codes(frame), len(levels.values)
    events = np.bincount(codes, y, size) + _PRIOR_ROWS * y.mean()
    rates = events / (np.bincount(codes, exposure, size) + _PRIOR_ROWS * exposure.mean())
    return np.unique(rates, return_inverse=True)[1].astype(np.float64)
