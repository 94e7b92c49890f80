"""A maximum of the marginal likelihood, and what follows from the groups' modes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Indices
from engine.fitting.coordinates import Coordinates
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.fit import Fit
from engine.fitting.independent.estimator import IndependentFit
from engine.fitting.marginal.drawn import draw_effects, given_effects
from engine.fitting.marginal.integral import Integral
from engine.fitting.marginal.likelihood import Marginal
from engine.fitting.marginal.precision import Layout, Precision
from engine.fitting.marginal.profile import correlation_limits, variance_limits
from engine.fitting.mixed import MixedFit
from engine.fitting.random import Modes, RandomEffect, VarianceComponent
from engine.formula.sample import Frame
from engine.progress import Progress

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class _Posterior:
    """The normal approximation to a block's effects, given its rows."""

    layout: Layout
    u: Floats
    precision: Precision
    drift: Floats
    groups: list[Indices]
    """For each effect, the groups that its span of `u` stands for, in ascending order."""


@dataclass(frozen=True, eq=False, kw_only=True)
class MarginalFit(MixedFit, IndependentFit):
    likelihood: Marginal

    @cached_property
    def _posteriors(self) -> list[_Posterior]:
        def work(integral: Integral, coefficients: Floats) -> _Posterior:
            mode = integral.mode(coefficients, Progress())
            groups = [integral.block.levels[effect.term.group] for effect in mode.joint.layout.effects]
            return _Posterior(mode.joint.layout, mode.u, mode.precision, mode.drift, groups)

        return self.likelihood.map_integrals(self.coordinates.theta, work, Progress())

    @cached_property
    def standard_modes(self) -> Mapping[RandomEffect, Floats]:
        modes = {effect: np.zeros(self.grouping(effect).count) for effect in self.random_effects}
        for own in self._posteriors:
            for effect, span, groups in zip(own.layout.effects, own.layout.spans, own.groups, strict=True):
                modes[effect][groups] = own.u[span]
        return modes

    def modes(self, component: VarianceComponent) -> Modes | None:
        if (root := component.root) is None or component.is_unbounded:
            return None
        effects, size = component.effects, len(root)
        u = np.column_stack([self.standard_modes[effect] for effect in effects])
        covariances = np.empty((len(u), size, size))
        for own in self._posteriors:
            places = [own.layout.effects.index(effect) for effect in effects]
            groups = own.groups[places[0]][own.layout.codes[places[0]]]
            for i, j in np.ndindex(size, size):
                covariances[groups, i, j] = own.precision.covariance(places[i], places[j])
        return Modes(u @ root.T, np.sqrt(np.einsum("ai,gij,aj->ga", root, covariances, root)))

    def through_modes(self, frame: Frame, slopes: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        loadings = self.predictors_at(frame, self.parameters).parts
        codes = {effect: self.grouping(effect).find(frame) for effect in self.random_effects}
        drift, variances = np.zeros((frame.n_rows, self.likelihood.size)), np.zeros(frame.n_rows)
        for own in self._posteriors if any((found >= 0).any() for found in codes.values()) else ():
            effects = list(zip(own.layout.effects, own.layout.spans, own.groups, strict=True))
            is_here = [np.isin(codes[effect], groups) for effect, _, groups in effects]
            here, step = np.flatnonzero(np.any(is_here, axis=0)), 1 + _CELLS_AT_ONCE // len(own.u)
            for rows in np.split(here, range(step, len(here), step)) if here.size else ():
                by_u = np.zeros((len(own.u), len(rows)))
                for (effect, span, groups), seen in zip(effects, is_here, strict=True):
                    places = span.start + groups.searchsorted(codes[effect][rows]).clip(max=len(groups) - 1)
                    by_u[places, np.arange(len(rows))] = (slopes[effect.part] * loadings[effect.name] * seen)[
                        rows
                    ]
                drift[rows] += by_u.T @ own.drift
                variances[rows] += np.sum(by_u * own.precision.solve(by_u), axis=0)
        gradients = self._to_parameters(self.coordinates.from_columns(drift))
        for effect, found in codes.items():
            slope = np.where(found < 0, 0, slopes[effect.part] * self.standard_modes[effect][found])
            gradients[:, self.spans[effect.name]] += effect.term.design.matrix(frame) * slope[:, None]
        return gradients, np.sqrt(variances)

    def _to_parameters(self, whitened: Floats) -> Floats:
        """The reverse of `whitened`."""
        gradients = np.zeros((len(whitened), len(self.parameters)))
        for name, block in self.coordinates.blocks.items():
            free = np.flatnonzero(self.basis(name).kept)[-block.shape[1] :]
            own = whitened[:, self.coordinates.spans[name]]
            gradients[:, self.spans[name].start + free] = np.linalg.solve(block[free].T, own.T).T
        return gradients

    def sd_interval(
        self, component: VarianceComponent, place: int, progress: Progress
    ) -> tuple[float, float] | None:
        def variance(theta: Floats) -> float:
            return float(np.sum(self.coordinates.columns(theta, component.blocks)[place] ** 2))

        if component.sd(place) is None:
            return None
        if (effect := component.effects[place]) not in self._sd_intervals:
            low, high = variance_limits(self.likelihood, self.coordinates, variance, component.part, progress)
            self._sd_intervals[effect] = math.sqrt(low), math.sqrt(high)
        return self._sd_intervals[effect]

    @cached_property
    def _sd_intervals(self) -> dict[RandomEffect, tuple[float, float]]:
        return {}

    def correlation_interval(
        self, component: VarianceComponent, place: int, progress: Progress
    ) -> tuple[float, float] | None:
        def correlation(theta: Floats) -> float:
            return (
                replace(component, root=self.coordinates.columns(theta, component.blocks)).correlation(place)
                or 0.0
            )

        if component.correlation(place) is None:
            return None
        # Beside a standard deviation of 0, every correlation fits as well.
        if not all((self.sd_interval(component, own, progress) or (0,))[0] for own in (0, place)):
            return -1.0, 1.0
        return correlation_limits(self.likelihood, self.coordinates, correlation, progress)

    @cached_property
    def drawn_effects(self) -> Mapping[RandomEffect, Floats]:
        return draw_effects(self, self.likelihood, Progress())

    @cached_property
    def given_effects(self) -> Fit:
        return given_effects(self, self.likelihood, Progress())

    def logliks(self, progress: Progress) -> Floats:
        shares = np.empty(len(self.sample.y))

        def work(integral: Integral, coefficients: Floats) -> None:
            block, logliks = integral.block, integral.logliks(coefficients, progress)
            shares[block.rows.order] = (logliks / block.by_unit(np.ones(len(block.rows))))[block.unit_of_row]

        self.likelihood.map_integrals(self.coordinates.theta, work, progress)
        return shares

    def group_informations(self, codes: Indices, wanted: Indices, progress: Progress) -> Floats:
        size, whitened = self.likelihood.size, self.coordinates.from_columns

        def work(integral: Integral, coefficients: Floats) -> tuple[Indices, Floats]:
            own = codes[integral.block.rows.order]
            if not (present := np.unique(own[np.isin(own, wanted)])).size:
                return present, np.zeros((0, size, size))
            return present, integral.hessians(coefficients, own, present, progress)

        order, hessians = np.argsort(wanted), np.zeros((len(wanted), size, size))
        for present, found in self.likelihood.map_integrals(self.coordinates.theta, work, progress):
            hessians[order[wanted.searchsorted(present, sorter=order)]] += found
        return -whitened(whitened(hessians + hessians.mT).mT) / 2

    def derivatives(self, rows: Indices) -> RowDerivatives:
        raise NotImplementedError("A row of a mixed model has no score of its own; see `group_informations`.")

    def without(self, row: int, progress: Progress) -> Coordinates | None:
        return None
