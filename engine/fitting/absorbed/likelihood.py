"""The likelihood in the slopes, the dispersion and every level's effect."""

import math
from collections.abc import Callable, Mapping
from functools import reduce

import numpy as np

from engine.arrays import Floats
from engine.families.base import Family
from engine.families.counts import Counts
from engine.families.terms import COUNT, DISPERSION
from engine.fitting.absorbed.panel import Panel
from engine.fitting.coordinates import consecutive
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.fit import Outcome
from engine.fitting.optimiser.crossed import CrossedInformation
from engine.fitting.optimiser.elimination import LevelPart
from engine.fitting.optimiser.objective import LAST_STEP, Point
from engine.fitting.threads import map_blocks
from engine.formula.columns import Columns
from engine.progress import Progress

EFFECTS = "effects"


class AbsorbedLikelihood:
    """An `Objective`. The effects come last in `theta`, each scaled by the root of its share of the rows."""

    def __init__(self, family: Family, panel: Panel, columns: Columns) -> None:
        self.family, self._rows, self._crossing = family, panel.rows, panel.crossing
        self._columns = {COUNT: columns}
        if family.dispersion:
            self._columns[DISPERSION] = panel.rows.constant.columns
        widths = {part: own.width for part, own in self._columns.items()}
        self._parts = consecutive(widths)
        self.spans: Mapping[str, slice] = consecutive({**widths, EFFECTS: panel.crossing.size})
        self.size = self.spans[EFFECTS].stop
        self.n_rows, self.rounding = len(panel.rows), panel.rows.rounding
        self.scales = np.sqrt(panel.sizes / self.n_rows)

    def may_end_with(self, length: float, gain: float) -> bool:
        return length < LAST_STEP and gain < self.rounding

    def evaluate(self, theta: Floats, progress: Progress) -> Point:
        slopes, weights = np.empty(self.n_rows), np.empty(self.n_rows)
        with_phi = np.empty(self.n_rows if self.family.dispersion else 0)

        def work(rows: slice, block: RowDerivatives) -> tuple[float, Floats, Floats]:
            terms = block.terms
            slopes[rows] = block.weighted(terms.first[COUNT])
            np.negative(block.weighted(terms.second[COUNT, COUNT]), out=weights[rows])
            if self.family.dispersion:
                np.negative(block.weighted(terms.second[COUNT, DISPERSION]), out=with_phi[rows])
            return self._rows.total(terms.value, rows), block.score(), block.hessian()

        values, scores, hessians = zip(*self._map_rows(theta, work, progress), strict=True)
        with np.errstate(all="ignore"):
            loglik, score, hessian = sum(values), reduce(np.add, scores), reduce(np.add, hessians)
            if not np.isfinite(loglik + score.sum() + hessian.sum() + weights.sum()):
                return Point(theta, -np.inf, score, hessian)
        crossing, places = self._crossing, np.arange(self.size)
        border = crossing.sums(weights, self._columns[COUNT].dense)
        if self.family.dispersion:
            border = np.column_stack([border, crossing.sums(with_phi)])
        information = CrossedInformation(crossing, weights, progress)
        levels = LevelPart(places[len(score) :], places[: len(score)], self.scales, information, border)
        return Point(theta, loglik, np.r_[score, crossing.sums(slopes) / self.scales], hessian, levels)

    def safe_stride(self, theta: Floats, step: Floats, longest: float) -> float:
        return math.inf

    def effects(self, theta: Floats) -> Floats:
        return theta[self.spans[EFFECTS]] / self.scales

    def phi(self, theta: Floats) -> float:
        return float(theta[self.spans[DISPERSION].start]) if self.family.dispersion else 0.0

    def eta(self, theta: Floats) -> Floats:
        """In the order of the panel's rows."""
        return self._eta(theta, self.effects(theta), slice(None))

    def _eta(self, theta: Floats, effects: Floats, rows: slice) -> Floats:
        eta = self._crossing.spread(effects, rows)
        eta += self._columns[COUNT].take(rows).times(theta[self.spans[COUNT]])
        return eta if self._rows.offset is None else eta + self._rows.offset[rows]

    def _map_rows(
        self, theta: Floats, work: Callable[[slice, RowDerivatives], Outcome], progress: Progress
    ) -> list[Outcome]:
        effects, order, weights = self.effects(theta), self._rows.order, self._rows.weights

        def one(block: tuple[slice, Counts]) -> Outcome:
            rows, counts = block
            terms = self.family.terms(counts, self._eta(theta, effects, rows), self.phi(theta), True)
            columns = {part: own.take(rows) for part, own in self._columns.items()}
            own = None if weights is None else weights[rows]
            return work(rows, RowDerivatives(order[rows], terms, columns, own, self._parts))

        return map_blocks(one, self._rows.groups(()), self.n_rows, progress)
