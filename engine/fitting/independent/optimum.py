"""Where one run of the optimiser ended."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Floats
from engine.families.terms import COUNT, DISPERSION
from engine.fitting.coordinates import Coordinates
from engine.fitting.fit import FEWEST_INFLATED_ROWS
from engine.fitting.independent.likelihood import Likelihood
from engine.fitting.optimiser.curvature import Curvature, examine
from engine.fitting.optimiser.objective import Point
from engine.fitting.threads import blocks, map_blocks
from engine.progress import Progress
from engine.structures.predictive import Predictive

_FIRST_LOOK = 20_000


@dataclass(frozen=True, eq=False)
class Optimum:
    """At α = 0 or π = 0, a model's optimum is that of the nested model, and so is its likelihood."""

    likelihood: Likelihood
    point: Point

    @property
    def loglik(self) -> float:
        return self.point.loglik

    def predictive(self) -> Predictive:
        """For the rows in ascending order of the outcome."""
        return self.likelihood.predictive(self.point.theta)

    @cached_property
    def curvature(self) -> Curvature | None:
        return examine(self.likelihood, self.point)

    @property
    def coordinates(self) -> Coordinates | None:
        """None unless it passes the check of convergence."""
        if not (curvature := self.curvature):
            return None
        likelihood = self.likelihood
        blocks = {part: likelihood.bases[part].to_design for part in likelihood.spans}
        return Coordinates(self.point.theta, blocks, curvature.flat, curvature.root, likelihood.mixing)

    @property
    def error(self) -> float:
        """The standard error of the linear predictors, in root mean square."""
        return float(np.linalg.norm(self.curvature.root)) if self.curvature else np.inf

    @property
    def at_edge(self) -> bool:
        return self.curvature is not None and self.curvature.flat.size > 0

    @property
    def at_telling_edge(self) -> bool:
        """Among many levels some have only zeros as a matter of course, which hints at no other optimum.

        Nor does an edge in a subsample's few rows of some level.
        """
        if not (self.curvature and self.at_edge) or self.likelihood.rows.is_thinned:
            return False
        flat, count = self.curvature.flat, self.likelihood.spans[COUNT]
        if not self.likelihood.bases[COUNT].n_levels:
            return True
        return bool(np.sum(flat[count] ** 2) < flat.shape[1] - 1e-6)

    @property
    def has_infinite_coefficient(self) -> bool:
        """Whether it is at an edge that is not a constant dispersion's alone."""
        return self.at_edge and (at := self.coordinates) is not None and at.runs_off(self.likelihood.parts)

    @property
    def at_geometric_limit(self) -> bool:
        """Whether its one edge is the COM-Poisson's ν = 0, and the likelihood rises towards that.

        Unlike at other edges, the slope's sign is not lost in rounding, unless there are random effects.
        """
        likelihood, kind = self.likelihood, self.likelihood.model.family.dispersion
        if not (kind and kind.poisson_inside and self.at_edge) or self.has_infinite_coefficient:
            return False
        place = likelihood.spans[DISPERSION].start
        return not likelihood.usual_start and bool(max(self.point.theta[place], self.point.score[place]) < 0)

    @cached_property
    def spurious(self) -> bool:
        """Whether an inflation part with predictors is small, and concentrated on a handful of rows."""
        likelihood, rows = self.likelihood, self.likelihood.rows
        has_predictors = any(likelihood.bases[part].rank > 1 for part in likelihood.model.structure.spikes)
        if not (likelihood.model.structure.inflated and has_predictors) or self.loglik == -np.inf:
            return False

        def sums(own: slice) -> Floats:
            """For each spike, of its shares and of their squares."""
            shares = likelihood.predictive(self.point.theta, own).spike_shares().values()
            return np.array([(rows.total(share, own), rows.total(share**2, own)) for share in shares])

        found = sums(slice(first := min(_FIRST_LOOK, len(rows))))
        if first < len(rows) and found[:, 0].min() < FEWEST_INFLATED_ROWS:  # the first rows often settle it
            found += sum(map_blocks(sums, blocks(first, len(rows)), len(rows), Progress()))
        return any(
            0.5 < expected < FEWEST_INFLATED_ROWS - 1e-6 and expected**2 < 2 * FEWEST_INFLATED_ROWS * squares
            for expected, squares in found
        )
