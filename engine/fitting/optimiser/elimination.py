"""Block elimination, for parameters that each belong to one level of a grouping column.

No row is in two levels, so their information is block-diagonal. Solving for them first leaves a small dense
system for the other parameters, the Schur complement, and the work grows in step with the levels.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeAlias

import numpy as np
from scipy import sparse

from engine.arrays import Floats, Indices

REACH = 2.0
"""How far one step may move a level's linear predictor on that level's own account."""

Solver: TypeAlias = Callable[[Floats], Floats]
"""Multiplies by the inverse of the levels' information; right-hand sides come one a column."""


class LevelInformation(Protocol):
    """Minus the Hessian in the levels' effects, on the scale of the linear predictor."""

    @property
    def diagonal(self) -> Floats: ...

    def times(self, effects: Floats) -> Floats: ...

    def safeguarded(self, score: Floats, noise: Floats) -> tuple[Solver, bool]:
        """For a positive definite stand-in that keeps steps within `REACH`, and whether none was needed."""

    def solver(self, floor: Floats) -> Solver | None:
        """With `floor` added to the diagonal; None unless that is positive definite."""


@dataclass(frozen=True, eq=False)
class LevelPart:
    """The lines of the information that belong to levels."""

    places: Indices
    others: Indices
    """Where the levels' parameters, and the rest, lie in `theta`."""
    scales: Floats
    """A level's parameter is its effect times this: the root of its share of the rows."""
    information: LevelInformation
    border: Floats
    """The information between the effects and the other parameters."""

    def joined(self, own: Floats, others: Floats) -> Floats:
        whole = np.empty((len(own) + len(others), *own.shape[1:]))
        whole[self.places], whole[self.others] = own, others
        return whole

    def effects_score(self, score: Floats) -> Floats:
        return score[self.places] * self.scales


class Elimination:
    """The score and information of the other parameters, when the levels' effects follow them."""

    def __init__(self, levels: LevelPart, score: Floats, hessian: Floats, solve: Solver) -> None:
        own = levels.effects_score(score)
        solved = solve(np.column_stack([levels.border, own]))
        self._levels, self._alone = levels, solved[:, -1]
        self.following = -solved[:, :-1]
        """How each effect's best value changes with each of the other parameters."""
        self.gain = float(own @ self._alone) / 2
        """What the effects could still add to the log-likelihood by themselves."""
        self.score = score[levels.others] + own @ self.following
        information = levels.border.T @ self.following - hessian
        self.information = (information + information.T) / 2

    def whole_step(self, step: Floats) -> Floats:
        """A step in the other parameters, with the effects' answer to it."""
        return self._levels.joined((self._alone + self.following @ step) * self._levels.scales, step)

    def whole_directions(self, directions: Floats) -> Floats:
        """The same for directions, one a column, from a point where the effects are at their best."""
        return self._levels.joined(self.following @ directions * self._levels.scales[:, None], directions)


class LevelBlocks:
    """A small matrix for each level, which has a parameter in each of one or more parts of the model.

    Parameters run part after part, and within a part level after level.
    """

    def __init__(self, blocks: Floats) -> None:
        """Levels × parts × parts."""
        self._blocks = blocks

    @property
    def diagonal(self) -> Floats:
        return self._blocks.diagonal(axis1=1, axis2=2).T.ravel()

    def times(self, effects: Floats) -> Floats:
        return _by_level(self._blocks, effects)

    def safeguarded(self, score: Floats, noise: Floats) -> tuple[Solver, bool]:
        curvatures, directions = self._decomposed(noise)
        least = np.abs(np.einsum("al,lab->lb", score.reshape(-1, len(directions)), directions)) / REACH
        # Where the surface curves upwards there is more to gain than its curvature says, so steps are longer.
        safe = np.maximum(np.where(curvatures > 0, curvatures, -curvatures / 4), np.maximum(least, 1e-300))
        return _solver(1 / safe, directions), bool((safe == curvatures).all())

    def solver(self, floor: Floats) -> Solver | None:
        curvatures, directions = self._decomposed(floor)
        return _solver(1 / curvatures, directions) if curvatures.min() > 0 else None

    def examined(self, floor: Floats) -> tuple[Solver, sparse.csr_array, sparse.csr_array]:
        """With the directions whose curvature is below `floor` held fixed: a solver, a square root of the
        inverse, and those directions, one a column."""
        curvatures, directions = self._decomposed(0 * floor)
        count, width = curvatures.shape
        is_flat = curvatures < np.einsum("al,lab->lb", floor.reshape(width, count), directions**2)
        inverses = np.where(is_flat, 0, 1 / np.where(is_flat, 1, curvatures))
        level, part, direction = np.indices(directions.shape).reshape(3, -1)
        places = (part * count + level, direction * count + level)
        root = sparse.csr_array(((directions * np.sqrt(inverses)[:, None]).ravel(), places))
        flat = sparse.csr_array((directions.ravel(), places))[:, np.flatnonzero(is_flat.T)]
        return _solver(inverses, directions), root, flat

    def _decomposed(self, added: Floats) -> tuple[Floats, Floats]:
        width = self._blocks.shape[1]
        if width == 1:
            return self._blocks[:, 0] + added[:, None], np.ones_like(self._blocks)
        return np.linalg.eigh(self._blocks + added.reshape(width, -1).T[:, None] * np.eye(width))


def _solver(inverses: Floats, directions: Floats) -> Solver:
    return partial(_by_level, np.einsum("lac,lc,lbc->lab", directions, inverses, directions))


def _by_level(blocks: Floats, values: Floats) -> Floats:
    by_part = values.reshape(blocks.shape[1], len(blocks), -1)
    return np.asarray(np.einsum("lab,blk->alk", blocks, by_part).reshape(values.shape))
