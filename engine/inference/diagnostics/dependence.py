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
        lines, effects = np.atleast_2d(scores), [1.0]
        independent = max(float(np.sum(lines**2)), 1e-300)
        for groups in self.groupings:
            count = int(np.count_nonzero(np.bincount(groups)))
            grouped = sum(float(np.sum(np.bincount(groups, line) ** 2)) for line in lines)
            # The fit has used up about two of the groups' degrees of freedom: a level and a slope.
            effects.append(grouped / independent * count / max(count - 2, 1))
        return max(effects)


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
