"""Laplace's approximation, with the observed Hessian at the joint mode, as in glmmTMB.

It is the joint log-density at the mode less ½ log|H|. The score is exact. The Hessian that `integrate` gives
lacks the curvature of the determinant, which `determinant_hessian` finds at a greater cost.
"""

from itertools import product

import numpy as np

from engine.arrays import Floats
from engine.families.terms import RowTerms
from engine.fitting.marginal.integral import Integral, Integrated
from engine.fitting.marginal.joint import Expansion, pair
from engine.progress import Progress

_STEP = 1e-4  # in a linear predictor, or in whitened parameters


class Laplace(Integral):
    def integrate(self, coefficients: Floats, progress: Progress) -> Integrated:
        mode = self.mode(coefficients, progress)
        joint, terms = mode.joint, mode.extended
        slopes, pull = _determinant_slopes(mode, mode.step)
        first = {name: terms.first[name] + slopes[name] for name in slopes}
        # The last term allows for the step to the mode that was not taken.
        logliks = (
            mode.values - mode.precision.half_log_determinants() + joint.layout.by_unit(pull * mode.step)
        )
        rows = joint.derivatives(RowTerms(terms.value, first, terms.second))
        return Integrated(logliks, rows, (mode.coupling, mode.drift), joint.layout.unit_of_effect)

    def determinant_hessian(self, coefficients: Floats, directions: Floats, progress: Progress) -> Floats:
        """The change in the score of −½ log|H| along each direction, by central differences."""
        mode = self.mode(coefficients, progress)

        def score(change: Floats) -> Floats:
            progress.check()
            moved = Expansion(self.joint(coefficients + change), mode.u + mode.step + mode.drift @ change)
            return moved.joint.derivatives(RowTerms(moved.terms.value, _determinant_slopes(moved)[0])).score()

        return np.array([score(change) - score(-change) for change in _STEP * directions]) / (2 * _STEP)


def _determinant_slopes(mode: Expansion, step: Floats | float = 0.0) -> tuple[dict[str, Floats], Floats]:
    """Each row's share in the score of −½ log|H| as the mode moves with the parameters; its gradient in u.

    The shares include what a further `step` in u would add to the score of the joint density.
    """
    joint, terms = mode.joint, mode.terms
    owners, effects = joint.owners, range(len(joint.owners))
    varying = list(dict.fromkeys(owners))
    # The conditional covariance of each effect with each linear predictor, and then of those predictors.
    with_part = [joint.shifts([mode.precision.covariance(s, t) for t in effects]) for s in effects]
    between = {b: joint.shifts([own[b] for own in with_part]) for b in varying}
    slopes = dict.fromkeys(terms.first, np.zeros(()))
    for a in varying:  # third derivatives, as differences of the second
        above, below = (joint.terms(mode.at.moved(change, a)).second for change in (_STEP, -_STEP))
        for b, c in product(varying, terms.first):
            slopes[c] = slopes[c] + between[b][a] * (above[pair(b, c)] - below[pair(b, c)]) / (4 * _STEP)
    pull = joint.pulled_back(slopes)
    for s, a in enumerate(owners):
        direct = sum(terms.second[pair(a, b)] * with_part[s][b] for b in varying)
        slopes[joint.layout.effects[s].name] = slopes[a] * mode.effects[s] + direct
    return mode.moved(slopes, mode.precision.solve(pull) + step), pull
