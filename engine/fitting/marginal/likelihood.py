"""The marginal likelihood: the blocks' integrals, as an objective for Newton's method."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from engine.arrays import Floats, Mask
from engine.fitting.basis import Basis
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.fit import Outcome
from engine.fitting.independent.likelihood import Likelihood
from engine.fitting.independent.rows import Rows
from engine.fitting.marginal.blocks import Block
from engine.fitting.marginal.integral import Integral
from engine.fitting.marginal.joint import Joint, NotFinite
from engine.fitting.marginal.known_optima import KnownOptima, Reached
from engine.fitting.marginal.laplace import Laplace
from engine.fitting.marginal.precision import Layout
from engine.fitting.marginal.quadrature import Quadrature
from engine.fitting.marginal.screen import Screen
from engine.fitting.marginal.shifted import Shifted
from engine.fitting.optimiser.newton import short_step
from engine.fitting.optimiser.objective import Point
from engine.fitting.random import LARGEST_SD, RandomEffect
from engine.fitting.threads import BLOCK_ROWS, map_blocks
from engine.progress import Progress
from engine.structures.catalogue import Model
from engine.structures.distribution import CountDistribution, Predictors
from engine.structures.predictive import Predictive

_FIRST_SD, _SMALL_SD = 0.5, 0.05
_CLEARLY_HIGHER = 0.01
_NO_VARIANCE = 1e-5  # the square of a parameter of L over its standard error
_LEAST_ERROR, _MOST_ERROR = 1e-4, 0.005
_ROUGH_ERROR = 0.02  # the sum of the groups' absolute errors, most of which cancel
_LEAST_GAIN_PER_ROW = 1e-9
_LONGEST_COARSE_STEP = 0.3


class Marginal(Likelihood, ABC):
    """Its parameters are each part's whitened coefficients, and then the columns of each L."""

    def __init__(
        self,
        model: Model,
        distribution: CountDistribution,
        rows: Rows,
        bases: Mapping[str, Basis],
        effects: Sequence[RandomEffect],
        blocks: Sequence[Block],
    ) -> None:
        super().__init__(model, distribution, rows, bases)
        self.effects, self.blocks = effects, blocks
        self._wide = None  # random effects link the levels of a category, so its Hessian is not diagonal
        self.usual_start = {effect.name: _FIRST_SD * np.eye(bases[effect.name].rank)[0] for effect in effects}
        self.rounding += self._noise()
        self.penalty: Callable[[Point], Point] | None = None
        self._optima = KnownOptima([self.spans[effect.name] for effect in effects], self.n_rows)
        self._screen: Screen | None = None
        self._screened_at = -np.inf
        self._predicted: tuple[Floats, Predictive] | None = None

    def with_bases(self, bases: Mapping[str, Basis]) -> Self:
        return type(self)(self.model, self.distribution, self.rows, bases, self.effects, self.blocks)

    def rough(self) -> Self:
        """A copy that is accurate enough for a profile, or to search by."""
        return self.with_bases(self.bases)

    def further_starts(self, best: Point, progress: Progress) -> Iterator[Mapping[str, Floats]]:
        """With few groups, there can be one maximum at an SD of 0 and another away from it."""
        parts = self._by_name(best.theta)
        if vanished := [name for name in self.usual_start if not parts[name].any()]:
            yield parts | {name: 3 * self.usual_start[name] for name in vanished}
        plain = Shifted(self, {})
        point = plain.maximise(best.theta[: plain.size], progress, best.loglik)
        if point.loglik > best.loglik + self.rounding:
            zeros = {name: 0 * values for name, values in self.usual_start.items()}
            yield {part: point.theta[span] for part, span in plain.spans.items()} | zeros

    def shortlist(
        self, starts: Sequence[Mapping[str, Floats]], best: Point, progress: Progress
    ) -> Iterable[Mapping[str, Floats]]:
        if best.loglik == -np.inf:
            return starts
        if not self._screen or best.loglik > self._screened_at + _CLEARLY_HIGHER:
            given, fixed = self.predictive(best.theta).at, super().predictive(best.theta).at
            varying = {effect.part for effect in self.effects}
            held = Shifted(self, {part: given.parts[part] - fixed.parts[part] for part in varying})
            self._screen, self._screened_at = Screen(held, self._by_name(best.theta), progress), best.loglik
        return self._screen.passed(starts)

    def _by_name(self, theta: Floats) -> dict[str, Floats]:
        return {name: theta[span] for name, span in self.spans.items()}

    @cached_property
    def integrals(self) -> list[Integral]:
        shared = (self.distribution, self.parts, self.bases, self.spans, np.zeros(self.size))
        return [self._integral(Joint(block, Layout(block, self.effects), *shared)) for block in self.blocks]

    @abstractmethod
    def _integral(self, joint: Joint) -> Integral: ...

    def _noise(self) -> float:
        """How much the log-likelihood can jump as the modes and the rule change, or is not worth a pass."""
        return min(max(1e-8, _LEAST_GAIN_PER_ROW * self.n_rows), _MOST_ERROR)

    def map_integrals(
        self, theta: Floats, work: Callable[[Integral, Floats], Outcome], progress: Progress
    ) -> list[Outcome]:
        """`work` gets the coefficients of the columns too."""
        coefficients = self._mixed(theta)
        return map_blocks(
            lambda integral: work(integral, coefficients), self.integrals, self.n_rows, progress
        )

    def evaluate(self, theta: Floats, progress: Progress) -> Point:
        def work(integral: Integral, coefficients: Floats) -> tuple[float, Floats, Floats]:
            return integral.integrate(coefficients, progress).totals()

        self._optima.check(theta)
        try:
            point = self._point(theta, self.map_integrals(theta, work, progress))
        except NotFinite:
            return Point(theta, -np.inf, np.zeros(self.size), -np.eye(self.size))
        return self._walled(self.penalty(point) if self.penalty else point)

    def _walled(self, point: Point) -> Point:
        """Where whole groups are zeros or not, an SD would grow without end, and no rule could follow it."""
        beyond = np.maximum(np.abs(point.theta) - LARGEST_SD, 0)
        beyond[: self.spans[self.effects[0].name].start] = 0
        if not beyond.any():
            return point
        stiffness, away = self.n_rows, np.copysign(beyond, point.theta)
        loglik, hessian = point.loglik - stiffness * (beyond @ beyond) / 2, np.diag(stiffness * (beyond > 0))
        return Point(point.theta, loglik, point.score - stiffness * away, point.hessian - hessian)

    def maximise(
        self,
        start: Floats,
        progress: Progress,
        to_beat: float = -np.inf,
        is_unwanted: Callable[[Point], bool] | None = None,
    ) -> Point:
        """The sign of a column of L means nothing, and one that has all but vanished is made to."""
        try:
            with self._optima.watched():
                point = super().maximise(
                    self._approach(start, progress, is_unwanted), progress, to_beat, is_unwanted
                )
        except Reached as known:
            return known.optimum
        if not self.penalty and point.loglik > -np.inf:
            to_beat = np.inf if is_unwanted and is_unwanted(point) else to_beat
            point = self._polished(point, to_beat, progress)
        signs, kept = np.ones(self.size), np.ones(self.size)
        for effect in self.effects:
            span = self.spans[effect.name]
            signs[span] = np.copysign(1, point.theta[span.start])
            tiny = point.theta[span] ** 2 * np.maximum(-point.hessian.diagonal()[span], 1) < _NO_VARIANCE
            kept[span] = ~(tiny & tiny[0])
        theta, hessian = point.theta * signs * kept, point.hessian * np.outer(signs, signs)
        point = replace(point, theta=theta, score=point.score * signs * kept, hessian=hessian)
        if not self.penalty and point.loglik > to_beat:
            self._optima.add(point)
        return point

    def _approach(
        self, start: Floats, progress: Progress, is_unwanted: Callable[[Point], bool] | None
    ) -> Floats:
        """A start that is nearer the top, if there is a cheap way to one."""
        return start

    @abstractmethod
    def _polished(self, point: Point, to_beat: float, progress: Progress) -> Point:
        """With the log-likelihood and the Hessian to full accuracy, if it could be the best."""

    def map_rows(
        self,
        theta: Floats,
        work: Callable[[RowDerivatives], Outcome],
        progress: Progress,
        derivatives: bool = True,
    ) -> list[Outcome]:
        return self.map_integrals(theta, lambda own, at: work(own.integrate(at, progress).rows), progress)

    def predictive(self, theta: Floats, rows: slice = slice(None)) -> Predictive:
        """Given each group's mode."""

        def work(integral: Integral, coefficients: Floats) -> Predictors:
            try:
                return integral.mode(coefficients, Progress()).at
            except NotFinite:  # at the end of a run that failed
                return integral.joint(coefficients).fixed

        if not (self._predicted and np.array_equal(self._predicted[0], theta)):
            found = self.map_integrals(theta, work, Progress())
            parts = {part: np.empty(self.n_rows) for part in self.parts}
            for block, at in zip(self.blocks, found, strict=True):
                for part, values in parts.items():
                    values[block.places] = at.parts[part]
            at = Predictors(parts, found[0].phi).out_of(self.rows.totals)
            self._predicted = theta, Predictive(self.distribution, at)
        return self._predicted[1].take(rows)


class ByQuadrature(Marginal):
    last_step = 1e-3  # moves standard errors by half a part in 1,000, and estimates by about its square

    @cached_property
    def _tolerance(self) -> float:
        """Of the rule that finds the estimates. It biases them by a few thousandths of their errors."""
        groups = sum(len(block.units) for block in self.blocks)
        return max(_LEAST_ERROR, min(1e-5 * groups, 1e-3 * math.sqrt(groups)))

    def rough(self) -> Self:
        copy = super().rough()
        copy._tolerance = max(self._tolerance, _ROUGH_ERROR)
        copy.rounding = self.rows.rounding + copy._noise()
        return copy

    @cached_property
    def _scout(self) -> Self:
        scout = self.rough()
        scout._optima = self._optima
        return scout

    def _approach(
        self, start: Floats, progress: Progress, is_unwanted: Callable[[Point], bool] | None
    ) -> Floats:
        """With many rows or three effects the nodes of a fine rule are dear, and wasted on the way up."""
        if self.n_rows > BLOCK_ROWS and not self.penalty:
            start = self._stepped_coarsely(start, progress)
            if self._vanished(start).any():  # only now are the others near enough to tell if it will stay so
                start = self._stepped_coarsely(start, progress)
        if len(self.effects) < 3 or self._tolerance > _ROUGH_ERROR / 10:
            return start
        return Likelihood.maximise(self._scout, start, progress, np.inf, is_unwanted).theta

    def _stepped_coarsely(self, start: Floats, progress: Progress) -> Floats:
        """A subsample's optimum is further from the top than even the coarsest rule's."""

        def work(integral: Integral, coefficients: Floats) -> tuple[float, Floats, Floats]:
            assert isinstance(integral, Quadrature)
            return integral.sketch(coefficients, progress).totals()

        try:
            point = self._point(start, self.map_integrals(start, work, progress))
        except NotFinite:
            return start
        # An SD too small for the subsample to see is a saddle here, from which Newton's method would leap.
        if (is_saddle := self._vanished(start) & (point.hessian.diagonal() > 0)).any():
            return np.where(is_saddle, _SMALL_SD, start)
        return start + short_step(self, point, _LONGEST_COARSE_STEP)

    def _vanished(self, theta: Floats) -> Mask:
        """The diagonal entries of L that are all but 0."""
        diagonal = [self.spans[effect.name].start for effect in self.effects]
        return np.isin(np.arange(self.size), diagonal) & (np.abs(theta) < _SMALL_SD / 10)

    def _noise(self) -> float:
        return min(2 * self._tolerance, _MOST_ERROR)

    def _integral(self, joint: Joint) -> Integral:
        share = 1 / len(self.blocks)
        process = self.model.process(self.distribution.top) if self.model.structure.inflated else None
        return Quadrature(joint, process, self._tolerance * share, _MOST_ERROR * share)

    def _polished(self, point: Point, to_beat: float, progress: Progress) -> Point:
        if point.loglik < to_beat - 2 * self._tolerance:
            return point
        exact = self._with_exact_loglik(point, progress)
        if abs(exact.loglik - point.loglik) < 2 * self._tolerance:
            return exact
        # Two rules agreed by chance, or no longer do here, so the run may have been misled.
        for integral in self.integrals:
            assert isinstance(integral, Quadrature)
            integral.refine()
        again = Likelihood.maximise(self, point.theta, progress)
        return self._with_exact_loglik(again, progress) if again.loglik > -np.inf else exact

    def _with_exact_loglik(self, point: Point, progress: Progress) -> Point:
        logliks = self.map_integrals(point.theta, lambda own, at: own.logliks(at, progress).sum(), progress)
        # A finer rule can reach effects at which a family has no probabilities.
        loglik = float(total) if np.isfinite(total := sum(logliks)) else -np.inf
        return replace(point, loglik=loglik, error=sum(own.error for own in self.integrals))


class ByLaplace(Marginal):
    """On the way up, the determinant's curvature is learnt from the scores by symmetric rank-one updates."""

    _last: Point | None = None
    _learnt: Floats = np.zeros(())
    _is_exact = False

    def _integral(self, joint: Joint) -> Integral:
        return Laplace(joint)

    def maximise(
        self,
        start: Floats,
        progress: Progress,
        to_beat: float = -np.inf,
        is_unwanted: Callable[[Point], bool] | None = None,
    ) -> Point:
        self._last, self._learnt = None, np.zeros((self.size, self.size))
        return super().maximise(start, progress, to_beat, is_unwanted)

    def evaluate(self, theta: Floats, progress: Progress) -> Point:
        point = super().evaluate(theta, progress)
        if point.loglik == -np.inf:
            return point
        if self._is_exact:
            self._learnt = self._determinant_hessian(theta, progress)
        elif last := self._last:
            step = theta - last.theta
            missed = point.score - last.score - ((point.hessian + last.hessian) / 2 + self._learnt) @ step
            is_stable = abs(missed @ step) > 0.05 * np.linalg.norm(missed) * np.linalg.norm(step)
            if step @ step < 0.25 and is_stable:
                self._learnt = self._learnt + np.outer(missed, missed) / (missed @ step)
        self._last = point
        return replace(point, hessian=point.hessian + self._learnt)

    def _polished(self, point: Point, to_beat: float, progress: Progress) -> Point:
        if point.loglik < to_beat + self.rounding:  # its rough Hessian must never pass as a maximum's
            return replace(point, hessian=np.eye(self.size))
        self._is_exact = True
        try:
            return Likelihood.maximise(self, point.theta, progress)
        finally:
            self._is_exact = False

    def _determinant_hessian(self, theta: Floats, progress: Progress) -> Floats:
        def work(integral: Integral, coefficients: Floats) -> Floats:
            assert isinstance(integral, Laplace)
            return integral.determinant_hessian(coefficients, progress)

        hessian = reduce(np.add, self.map_integrals(theta, work, progress))
        hessian = hessian if self.mixing is None else self.mixing.T @ hessian @ self.mixing
        return np.asarray(hessian + hessian.T) / 2
