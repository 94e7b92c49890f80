"""The levels' effects at an optimum, and how uncertain they are."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Indices
from engine.fitting.absorbed.likelihood import AbsorbedLikelihood
from engine.fitting.absorbed.panel import Panel, Within
from engine.fitting.fixed_effects import FixedEffects
from engine.fitting.optimiser.crossed import CrossedInformation, Unsolved
from engine.fitting.optimiser.elimination import Elimination, Solver
from engine.fitting.optimiser.objective import Point
from engine.progress import Progress

_LEAST_INFORMATION = 1e-13  # for each row of a level


def fixed_effects(
    panel: Panel, within: Within, likelihood: AbsorbedLikelihood, point: Point, rest: Elimination
) -> FixedEffects:
    """The search's effects go with columns that are centred within levels; these go with the design's own."""
    rank, expected = within.basis.rank, _Expected(panel, likelihood, point.theta)
    coefficients = within.basis.to_design @ point.theta[:rank]
    by_slopes = rest.following[:, :rank] @ within.from_design - within.means
    return FixedEffects(
        columns=panel.columns,
        effects=likelihood.effects(point.theta) - within.means @ coefficients,
        following=np.column_stack([by_slopes, rest.following[:, rank:]]),
        redundancy=within.redundancy,
        has_finite_effects=panel.is_kept,
        n_finite=panel.n_finite,
        rows_each=panel.rows.n / panel.n_finite,
        within=expected.within,
        has_row_errors=panel.crossing.is_factorised,
        row_variances=expected.row_variances,
        average_variance=expected.average_variance,
    )


class _Expected:
    """The effects' expected information, which unlike the observed is positive in every row."""

    def __init__(self, panel: Panel, likelihood: AbsorbedLikelihood, theta: Floats) -> None:
        self._panel, self._likelihood, self._theta = panel, likelihood, theta
        self._rows, self._crossing = panel.rows, panel.crossing
        self._floor = _LEAST_INFORMATION * panel.sizes
        self._solvers: dict[Progress, Solver] = {}

    def within(self, lines: Floats, progress: Progress) -> Floats:
        kept, left = lines[:, self._rows.order], np.zeros_like(lines)
        means = self._solver(progress)(self._crossing.sums(self._weights, kept))
        for own, line, level_means in zip(left, kept, means.T.copy(), strict=True):
            own[self._rows.order] = line - self._crossing.spread(level_means)
        return left

    def row_variances(self, places: Sequence[Indices]) -> Floats:
        information = CrossedInformation(self._crossing, self._weights, Progress())
        return information.variances(self._panel.codes_at(list(places)), self._floor)

    def average_variance(self, is_robust: bool) -> float:
        model, robust = self._average_variances
        return max(model, robust) if is_robust else model

    @cached_property
    def _average_variances(self) -> tuple[float, float]:
        rows, (mean, per_count) = self._rows, self._moments
        shares = self._crossing.sums(rows.frequencies * mean) / rows.total(mean)
        pulls = self._solver(Progress())(shares[:, None])[:, 0]
        robust = rows.total(((rows.y - mean) * per_count * self._crossing.spread(pulls)) ** 2)
        return float(shares @ pulls), robust * rows.n / max(rows.n - self._panel.n_finite, 1)

    def _solver(self, progress: Progress) -> Solver:
        if progress not in self._solvers:
            if not (solve := CrossedInformation(self._crossing, self._weights, progress).solver(self._floor)):
                raise Unsolved
            self._solvers = {progress: solve}  # one at a time: each holds the table of the levels
        return self._solvers[progress]

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        """Each row's mean, and that over its variance."""
        family, eta = self._likelihood.family, self._likelihood.eta(self._theta)
        mean = family.mean(eta)
        return mean, mean / np.maximum(family.variance(eta, self._likelihood.phi(self._theta)), 1e-300)

    @cached_property
    def _weights(self) -> Floats:
        return self._rows.frequencies * self._moments[0] * self._moments[1]
