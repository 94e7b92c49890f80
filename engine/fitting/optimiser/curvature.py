"""The check of convergence: is this a maximum, and which directions lead to an edge?"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv

from engine.arrays import Floats
from engine.fitting.optimiser.elimination import Elimination, LevelBlocks, LevelPart
from engine.fitting.optimiser.newton import curvature_noise
from engine.fitting.optimiser.objective import Objective, Point

# Curvature per row, in whitened coordinates. An edge leaves a hundredth of this or less. At a finite optimum,
# a direction this flat would have a standard error in the tens on the scale of its linear predictor.
_FLAT = 1e-9
_GAIN_LEFT = 1e-6


@dataclass(frozen=True, eq=False)
class Curvature:
    flat: Floats
    """Orthonormal directions, one a column, along which the likelihood has stopped changing."""
    root: Floats
    """root @ root.T is the inverse of the observed information, with the flat directions held fixed."""


def examine(objective: Objective, point: Point) -> Curvature | None:
    """None unless the gradient vanishes and the surface curves down, or is flat, in every direction."""
    if point.loglik == -np.inf:
        return None
    if point.levels:
        return _examine_by_blocks(objective, point, point.levels)
    return _examine(-point.hessian, point.score, _floor(objective, point), _gain_allowed(objective))


def examine_rest(objective: Objective, point: Point) -> tuple[Elimination, Curvature] | None:
    """The same check, with the curvature in only those parameters that belong to no level."""
    if point.loglik == -np.inf or not (levels := point.levels):
        return None
    noise = curvature_noise(objective, point)[levels.places] * levels.scales**2
    if not (solve := levels.information.solver(noise)):
        return None
    rest = Elimination(levels, point.score, point.hessian, solve)
    allowed = _gain_allowed(objective) - 2 * rest.gain
    curvature = _examine(rest.information, rest.score, _floor(objective, point)[levels.others], allowed)
    return (rest, curvature) if curvature else None


def _examine_by_blocks(objective: Objective, point: Point, levels: LevelPart) -> Curvature | None:
    assert isinstance(levels.information, LevelBlocks)  # crossed levels are never wanted in full
    floor, score = _floor(objective, point), levels.effects_score(point.score)
    own_floor = floor[levels.places] * levels.scales**2
    if not (floored := levels.information.solver(own_floor)):
        return None
    solve, own_root, own_flat = levels.information.examined(own_floor)
    rest = Elimination(levels, point.score, point.hessian, solve)
    allowed = _gain_allowed(objective) - float(score @ floored(score))
    if not (others := _examine(rest.information, rest.score, floor[levels.others], allowed)):
        return None
    root = np.zeros((objective.size,) * 2)
    cells = own_root.tocoo()
    root[levels.places[cells.row], levels.places[cells.col]] = cells.data * levels.scales[cells.row]
    root[:, levels.others] = rest.whole_directions(others.root)
    shared = np.linalg.qr(rest.whole_directions(others.flat))[0]
    if shared.size:
        root -= shared @ (shared.T @ root)
    alone = levels.joined(own_flat.toarray(), np.zeros((len(levels.others), own_flat.shape[1])))
    return Curvature(np.hstack([alone, shared]), root)


def _floor(objective: Objective, point: Point) -> Floats:
    return _FLAT * objective.n_rows + 100 * curvature_noise(objective, point)


def _gain_allowed(objective: Objective) -> float:
    return max(_GAIN_LEFT, objective.rounding)


def _examine(information: Floats, score: Floats, floor: Floats, allowed: float) -> Curvature | None:
    size, scale = len(score), np.sqrt(floor)
    if not size:
        return Curvature(information, information) if allowed >= 0 else None
    # Cholesky, unlike an eigendecomposition, is not upset by parts whose scales differ by billions.
    _, inverse, failed = dposv(information + np.diag(floor), np.eye(size))
    if failed or score @ inverse @ score > allowed:
        return None
    flat, firm = np.zeros((size, 0)), np.eye(size)
    if inverse.diagonal() @ floor > 0.5:
        flatness, directions = np.linalg.eigh(inverse * np.outer(scale, scale))
        flat = np.linalg.qr(directions[:, flatness > 0.5] / scale[:, None])[0]
        firm -= flat @ flat.T
        information = firm @ information @ firm + flat @ flat.T * (floor.max() / _FLAT)
    try:
        lower = np.linalg.cholesky(information)
    except np.linalg.LinAlgError:
        return None
    return Curvature(flat, np.linalg.solve(lower, firm).T)
