"""How much less rows tell than independent ones would, if they share a unit or are near in time.

A check divides its statistic by this design effect (Rao and Scott 1981).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from engine.arrays import Floats, Indices, Mask

_FEWEST_BLOCKS, _TIMES_IN_A_BLOCK = 6, 20
_MOST_BLOCKS = 50


@dataclass(frozen=True, eq=False)
class Dependence:
    groupings: tuple[Indices, ...] = ()
    """Each gives every row a group, from 0. Rows of one group may be alike."""

    def take(self, rows: Indices | Mask | slice) -> "Dependence":
        return Dependence(tuple(groups[rows] for groups in self.groupings))

    def design_effect(self, scores: Floats) -> float:
        """For sums of these values over the rows, one sum a line. It is that of the worst grouping."""
        lines = np.atleast_2d(scores)
        grouped = (_allowance(groups) * _grouped_squares(groups, lines) for groups in self.groupings)
        return max(1.0, max(grouped, default=0.0) / max(float(np.sum(lines**2)), 1e-300))

    def on_slopes(self, lines: Floats, residuals: Floats) -> float:
        """For the regression of the residuals on these lines, which are orthogonal to one another."""
        lines = np.atleast_2d(lines)
        if not self.groupings or not (lengths := np.linalg.norm(lines, axis=1, keepdims=True)).all():
            return 1.0
        lines, residuals = lines / lengths, residuals - residuals.mean()
        sandwich = self.design_effect(lines * (residuals - lines @ residuals @ lines))
        # A curve can pass through the means of a few groups, and leave the sandwich nothing to see.
        return max(sandwich, *(_moulton(groups, lines, residuals) for groups in self.groupings))


def _moulton(groups: Indices, lines: Floats, residuals: Floats) -> float:
    """The design effect if any two rows of a group are equally correlated (Moulton 1986)."""
    sizes, total = np.bincount(groups), float(residuals @ residuals)
    pairs = float(sizes @ (sizes - 1))
    if not pairs or not total:
        return 1.0
    shared = _allowance(groups) * np.sum(np.bincount(groups, residuals) ** 2) - total
    correlation = np.clip(shared / pairs / (total / len(groups)), 0, 1)
    return float(1 + correlation * (_grouped_squares(groups, lines) / len(lines) - 1))


def _grouped_squares(groups: Indices, lines: Floats) -> float:
    return sum(float(np.sum(np.bincount(groups, line) ** 2)) for line in lines)


def _allowance(groups: Indices) -> float:
    """The fit has used up about two of the groups' degrees of freedom: a level and a slope."""
    count = int(np.count_nonzero(np.bincount(groups)))
    return count / max(count - 2, 1)


INDEPENDENT = Dependence()


def time_blocks(times: Floats | Indices) -> Indices:
    """Stretches of time, long enough that one says little about the next."""
    distinct, places = np.unique(times, return_inverse=True)
    count = int(np.clip(len(distinct) // _TIMES_IN_A_BLOCK, _FEWEST_BLOCKS, _MOST_BLOCKS))
    return np.asarray(places * count // len(distinct))


def widened(p: float, design_effect: float) -> float:
    """A two-sided p, had its statistic's variance been so many times as large."""
    if design_effect == 1:
        return p
    return float(2 * ndtr(ndtri(max(p, 1e-300) / 2) / math.sqrt(design_effect)))
