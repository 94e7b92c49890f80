"""The one kernel: any distribution's row derivatives to the log-likelihood, score and Hessian."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from engine.arrays import Floats, Indices
from engine.families.base import Phi
from engine.families.counts import Counts
from engine.families.terms import COUNT, DISPERSION, RowTerms
from engine.fitting.basis import Basis
from engine.fitting.coordinates import consecutive
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.fit import Outcome
from engine.fitting.independent.rows import Rows
from engine.fitting.independent.wide import WideCategory
from engine.fitting.optimiser.newton import maximise
from engine.fitting.optimiser.objective import LAST_STEP, Point
from engine.fitting.threads import blocks, map_blocks
from engine.formula.columns import Columns
from engine.formula.design import CONSTANT
from engine.progress import Progress
from engine.structures.catalogue import Model
from engine.structures.distribution import CountDistribution, Predictors
from engine.structures.predictive import Predictive

_LEAP = 4.0
# A subsample's optimum is only a start for all the rows. These leave it far nearer than its own noise.
_LAST_STEP_THINNED, _LAST_GAIN_THINNED = 0.05, 1e-5


@dataclass(frozen=True, eq=False)
class RowBlock:
    rows: slice
    counts: Counts
    columns: Mapping[str, Columns]
    order: Indices
    weights: Floats | None


class Likelihood:
    """An `Objective` whose parameters are each part's whitened coefficients."""

    last_step = LAST_STEP

    def __init__(
        self, model: Model, distribution: CountDistribution, rows: Rows, bases: Mapping[str, Basis]
    ) -> None:
        self.model, self.distribution, self.rows, self.bases = model, distribution, rows, bases
        self.spans: Mapping[str, slice] = consecutive({part: basis.rank for part, basis in bases.items()})
        self.has_dispersion_terms = DISPERSION in bases and bases[DISPERSION].design is not CONSTANT
        self.parts = model.all_parts if self.has_dispersion_terms else model.parts
        """Those that have a value for each row."""
        self.has_random_effects = len(bases) > len(model.all_parts)
        self.size = sum(bases[part].rank for part in self.spans)
        self.n_rows, self.rounding = len(rows), rows.rounding
        self.is_wide = any(bases[part].n_levels for part in self.spans)
        self._wide = WideCategory(bases, self.spans) if self.is_wide else None
        self.usual_start: Mapping[str, Floats] = {}
        """For the blocks of parameters that a start need not give."""

    def further_starts(self, best: Point, progress: Progress) -> Iterator[Mapping[str, Floats]]:
        """Where else a maximum may lie, by block of parameters, given the best that has been found."""
        return iter(())

    def shortlist(
        self, starts: Sequence[Mapping[str, Floats]], best: Point, progress: Progress
    ) -> Iterable[Mapping[str, Floats]]:
        """The starts that are worth following, if there is a cheaper way to tell than to follow them."""
        return starts

    def with_bases(self, bases: Mapping[str, Basis]) -> Self:
        return type(self)(self.model, self.distribution, self.rows, bases)

    def maximise(
        self,
        start: Floats,
        progress: Progress,
        to_beat: float = -np.inf,
        is_unwanted: Callable[[Point], bool] | None = None,
    ) -> Point:
        return maximise(self, start, progress, to_beat, is_unwanted)

    def may_end_with(self, length: float, gain: float) -> bool:
        if self.rows.is_thinned:
            return length < _LAST_STEP_THINNED and gain < _LAST_GAIN_THINNED * self.n_rows
        return length < self.last_step and gain < self.rounding

    def evaluate(self, theta: Floats, progress: Progress) -> Point:
        def work(block: RowDerivatives) -> tuple[float, Floats, Floats]:
            value = block.terms.value
            total = value.sum() if block.weights is None else block.weights @ value
            return float(total), block.score(), self._wide.hessian(block) if self._wide else block.hessian()

        return self._point(theta, self.map_rows(theta, work, progress))

    def _point(self, theta: Floats, sums: Sequence[tuple[float, Floats, Floats]]) -> Point:
        values, scores, hessians = zip(*sums, strict=True)
        with np.errstate(all="ignore"):
            loglik, score, hessian = sum(values), reduce(np.add, scores), reduce(np.add, hessians)
            if not np.isfinite(loglik + score.sum() + hessian.sum()):
                return Point(theta, -np.inf, score, hessian)
        if self._wide:
            score = np.concatenate([self.bases[part].unmix(score[span]) for part, span in self.spans.items()])
            return Point(theta, loglik, score, *self._wide.whitened(hessian))
        if self.mixing is not None:
            score, hessian = score @ self.mixing, self.mixing.T @ hessian @ self.mixing
        return Point(theta, loglik, score, hessian)

    def safe_stride(self, theta: Floats, step: Floats, longest: float) -> float:
        """A short step can move a rare level very far, to where no gradient would lead it back."""
        leap = 0.0
        for basis, span, reach in self._leaping:
            own = step[span]
            if longest * reach * math.sqrt(own.dot(own)) > _LEAP:
                now, change = basis.times(theta[span]), basis.times(own)
                leap = max(leap, float((np.abs(change) / (_LEAP + np.abs(now))).max()))
        return 1 / leap if leap else math.inf

    @cached_property
    def reach(self) -> float:
        """The most that a step of length 1 can move one row's predictor, in the parts that have plateaus."""
        return max((reach for _, _, reach in self._leaping), default=1.0)

    @cached_property
    def _leaping(self) -> list[tuple[Basis, slice, float]]:
        parts = self.parts if self.model.structure.truncated else self.parts[1:]
        return [(self.bases[p], self.spans[p], self.bases[p].reach) for p in parts if self.bases[p].rank > 1]

    def map_rows(
        self,
        theta: Floats,
        work: Callable[[RowDerivatives], Outcome],
        progress: Progress,
        derivatives: bool = True,
    ) -> list[Outcome]:
        coefficients = self._mixed(theta)

        def one(block: RowBlock) -> Outcome:
            terms = self._terms(block, coefficients, derivatives)
            return work(RowDerivatives(block.order, terms, block.columns, block.weights, self.spans))

        return map_blocks(one, self._blocks, self.n_rows, progress)

    def _terms(self, block: RowBlock, coefficients: Floats, derivatives: bool) -> RowTerms:
        at = self._predictors(block.columns, block.rows, coefficients)
        return self.distribution.terms(block.counts, at, derivatives)

    def take(self, rows: Indices) -> "Likelihood":
        bases = {part: basis.take(rows) for part, basis in self.bases.items()}
        return Likelihood(self.model, self.distribution, self.rows.take(rows), bases)

    def predictive(self, theta: Floats, rows: slice = slice(None)) -> Predictive:
        """For the rows in ascending order of the outcome."""
        columns = {part: self.bases[part].columns.take(rows) for part in self.parts}
        return Predictive(self.distribution, self._predictors(columns, rows, self._mixed(theta)))

    def in_sample_order(self, theta: Floats) -> Predictive:
        """The checks of one fit ask for it again and again, so the rows remember the last."""
        known, key = self.rows.last_predicted, theta.tobytes()
        if (last := known.get(self)) and last[0] == key:
            return last[1]
        first = self.predictive(theta, slice(1)).at
        parts = {part: np.empty(self.n_rows) for part in first.parts}

        def fill(rows: slice) -> None:
            for part, values in self.predictive(theta, rows).at.parts.items():
                parts[part][self.rows.order[rows]] = values

        map_blocks(fill, blocks(0, self.n_rows), self.n_rows, Progress())
        for values in parts.values():
            values.flags.writeable = False
        known.clear()
        known[self] = last = key, Predictive(self.distribution, Predictors(parts, first.phi))
        return last[1]

    def _mixed(self, theta: Floats) -> Floats:
        if self._wide:
            return np.concatenate([self.bases[part].mix(theta[span]) for part, span in self.spans.items()])
        return theta if self.mixing is None else self.mixing @ theta

    def _predictors(self, columns: Mapping[str, Columns], rows: slice, coefficients: Floats) -> Predictors:
        """A `Stack` gives several lines of coefficients, and gets a line of predictors for each."""
        spans = self.spans
        parts = {part: columns[part].times(coefficients[..., spans[part]]) for part in self.parts}
        if self.rows.offset is not None:
            parts[COUNT] += self.rows.offset[rows]
        phi: Phi = 0.0
        if DISPERSION in spans and coefficients.ndim == 1:
            phi = coefficients[spans[DISPERSION].start]
        elif DISPERSION in spans:
            parts.setdefault(DISPERSION, coefficients[:, spans[DISPERSION]])
        return Predictors(parts, phi).out_of(self.rows.totals_of(rows))

    @cached_property
    def _blocks(self) -> list[RowBlock]:
        return [
            RowBlock(
                rows,
                counts,
                {part: self.bases[part].columns.take(rows) for part in self.spans},
                self.rows.order[rows],
                None if self.rows.weights is None else self.rows.weights[rows],
            )
            for rows, counts in self.rows.groups(self.distribution.special)
        ]

    @cached_property
    def mixing(self) -> Floats | None:
        bases = [self.bases[part] for part in self.spans]
        if all(basis.mixing is None for basis in bases):
            return None
        return np.asarray(
            block_diag(*(np.eye(basis.rank) if basis.mixing is None else basis.mixing for basis in bases))
        )
