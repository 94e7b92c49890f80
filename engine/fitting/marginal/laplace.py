"""Laplace's approximation, with the observed Hessian at the joint mode, as in glmmTMB.

It is the joint log-density at the mode less ½ log|H|. The score is exact. The Hessian that `integrate` gives
lacks the curvature of the determinant, which `determinant_hessian` finds at a greater cost.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from engine.arrays import Floats, Indices
from engine.families.terms import RowTerms
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.marginal.integral import Integral, Integrated
from engine.fitting.marginal.joint import STEP, Expansion, pair
from engine.progress import Progress


class Laplace(Integral):
    def _integrate(self, coefficients: Floats, progress: Progress) -> Integrated:
        mode = self.mode(coefficients, progress)
        rows, pull = _rows(mode)
        layout = mode.joint.layout
        # The last term allows for the step to the mode that was not taken.
        logliks = mode.values - mode.precision.half_log_determinants() + layout.by_unit(pull * mode.step)
        return Integrated(logliks, rows, (mode.coupling, mode.drift), layout.unit_of_effect)

    def determinant_hessian(self, coefficients: Floats, progress: Progress) -> Floats:
        def score(moved: Expansion) -> Floats:
            return moved.joint.derivatives(RowTerms(moved.terms.value, _determinant_slopes(moved)[0])).score()

        return self._differences(self.mode(coefficients, progress), score, progress)

    def hessians(self, coefficients: Floats, codes: Indices, wanted: Indices, progress: Progress) -> Floats:
        places = np.flatnonzero(np.isin(codes, wanted))
        groups = wanted.searchsorted(codes[places])

        def scores(at: Expansion) -> Floats:
            rows = _rows(at)[0].take(places)
            return rows.group_sums(groups, rows.terms.first)

        return self._differences(self.mode(coefficients, progress), scores, progress)

    def _differences(
        self, mode: Expansion, function: Callable[[Expansion], Floats], progress: Progress
    ) -> Floats:
        """Its derivative in each parameter, on the last axis, as the mode follows them."""

        def at(change: Floats) -> Floats:
            progress.check()
            joint = self.joint(mode.joint.coefficients + change)
            return function(Expansion(joint, mode.u + mode.step + mode.drift @ change))

        changes = STEP * np.eye(len(mode.joint.coefficients))
        here = at(0 * changes[0])
        return np.stack([at(change) - here for change in changes], axis=-1) / STEP


def _rows(mode: Expansion) -> tuple[RowDerivatives, Floats]:
    (slopes, pull), terms = _determinant_slopes(mode, mode.step), mode.extended()
    first = {name: terms.first[name] + slopes[name] for name in slopes}
    return mode.joint.derivatives(RowTerms(terms.value, first, terms.second)), pull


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
    for a in varying:
        third = joint.third_derivatives(mode.at, a)
        for b, c in product(varying, terms.first):
            slopes[c] = slopes[c] + between[b][a] * third[pair(b, c)] / 2
    pull = joint.pulled_back(slopes)
    for s, a in enumerate(owners):
        direct = sum(terms.second[pair(a, b)] * with_part[s][b] for b in varying)
        slopes[joint.layout.effects[s].name] = slopes[a] * mode.effects[s] + direct
    return mode.moved(slopes, mode.precision.solve(pull) + step), pull
