"""A fit with fixed effects.

Its rows' derivatives are those of the profile likelihood, in which the effects follow the other parameters.
So the columns have the effects partialled out, and a sandwich made from them allows for the effects.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from engine.arrays import Floats, Indices
from engine.families.counts import Counts
from engine.families.terms import COUNT, DISPERSION, RowTerms, concatenated, with_dispersion
from engine.fitting.absorbed.effects import fixed_effects
from engine.fitting.absorbed.likelihood import AbsorbedLikelihood
from engine.fitting.absorbed.panel import Panel, Within
from engine.fitting.basis import Basis, constant_basis
from engine.fitting.coordinates import Coordinates
from engine.fitting.covariance import Covariance
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.fit import Estimator, Fit, Outcome
from engine.fitting.fixed_effects import AT_ZERO, FixedEffects
from engine.fitting.independent.rows import Rows
from engine.fitting.optimiser.curvature import Curvature
from engine.fitting.optimiser.elimination import Elimination
from engine.fitting.optimiser.objective import Point
from engine.fitting.threads import blocks, map_blocks
from engine.formula.columns import Columns
from engine.formula.sample import Frame
from engine.progress import Progress
from engine.structures.catalogue import Model
from engine.structures.distribution import Predictors
from engine.structures.predictive import Predictive


def absorbed_fit(
    estimator: Estimator,
    model: Model,
    panel: Panel,
    within: Within,
    likelihood: AbsorbedLikelihood,
    point: Point,
    rest: Elimination,
    curvature: Curvature,
) -> Fit:
    basis, rank, n_rows = within.basis, within.basis.rank, len(estimator.sample.y)
    # The rows of levels that have only zeros come first, with columns of 0: they say nothing of any slope.
    order = np.r_[np.flatnonzero(~panel.is_kept), panel.rows.order]
    kept, following = slice(n_rows - len(panel.rows), None), rest.following.T.copy()
    # A line for each slope, and then one for the dispersion, which stays 0 without one.
    lines, eta = np.zeros((rank + 1, n_rows)), np.full(n_rows, AT_ZERO)
    columns, eta[kept] = lines[:rank], likelihood.eta(point.theta)

    def profile(rows: slice) -> Floats:
        block = lines[:, kept][:, rows]
        block[:rank] = basis.columns.dense[:, rows]
        for line, effects in zip(block, following, strict=False):
            line += panel.crossing.spread(effects, rows)
        return np.asarray(block[:rank] @ block[:rank].T)

    # The search whitened the columns without the fit's weights, so they are whitened once more.
    gram = np.sum(map_blocks(profile, blocks(0, len(panel.rows)), n_rows, Progress()), axis=0)
    upper = np.linalg.cholesky(gram / n_rows).T
    inverse = np.linalg.inv(upper)
    for rows in blocks(0, n_rows):
        columns[:, rows] = inverse.T @ columns[:, rows]
    turn = block_diag(upper, np.eye(len(following) - rank))
    flat, root = np.linalg.qr(turn @ curvature.flat)[0], turn @ curvature.root
    maps = {COUNT: basis.to_design @ inverse}
    if likelihood.family.dispersion:
        maps[DISPERSION] = np.eye(1)
    coordinates = Coordinates(turn @ point.theta[: len(turn)], maps, flat, root - flat @ (flat.T @ root))
    return _AbsorbedFit(
        model=model,
        limit=replace(model, family=likelihood.family),
        k=None,
        estimator=estimator,
        loglik=float(point.loglik),
        rounding=likelihood.rounding,
        coordinates=coordinates,
        covariance=Covariance(coordinates.root),
        fixed=fixed_effects(panel, within, likelihood, point, rest),
        profiled=Basis(basis.design, Columns(columns), None, maps[COUNT], basis.kept, order),
        eta=eta,
        eta_by_phi=lines[rank],
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class _AbsorbedFit(Fit):
    fixed: FixedEffects
    profiled: Basis
    eta: Floats
    eta_by_phi: Floats
    """How the effects move each row's linear predictor as they follow the dispersion. Both are in the order
    of `profiled`."""

    def basis(self, part: str) -> Basis:
        return self.profiled if part == COUNT else self._constant

    def predictive(self, frame: Frame | None = None) -> Predictive:
        if frame is not None:
            return self.predictive_at(frame, self.parameters)
        return Predictive(
            self.limit.distribution(), Predictors({COUNT: self._rows.unsorted(self.eta)}, self.phi)
        )

    def predictive_at(self, frame: Frame, parameters: Floats) -> Predictive:
        without, rows, effects = (
            super().predictive_at(frame, parameters),
            self.fixed.at(frame),
            self.fixed.effects,
        )
        if parameters is not self.parameters:
            effects = effects + self.fixed.following @ (parameters - self.parameters)
        eta = np.where(rows.is_finite, without.at.eta + rows.total(effects), AT_ZERO)
        return Predictive(without.distribution, without.at.with_eta(eta))

    def derivatives(self, rows: Indices) -> RowDerivatives:
        places = self._places[rows]
        with np.errstate(all="ignore"):
            parts = [
                self._terms(places[own], counts, True) for own, counts in self._rows.take(places).groups(())
            ]
        return self._block(places, concatenated(parts))

    def map_rows(
        self, work: Callable[[RowDerivatives], Outcome], progress: Progress, derivatives: bool = True
    ) -> list[Outcome]:
        def one(block: tuple[slice, Counts]) -> Outcome:
            return work(self._block(block[0], self._terms(*block, derivatives)))

        return map_blocks(one, self._rows.groups(()), len(self.eta), progress)

    def without(self, row: int, progress: Progress) -> Coordinates | None:
        weights = self.sample.frequencies.copy()
        weights[row] -= weights[row] if self.sample.repeats is None else 1
        rest = replace(self.sample, weights=weights).take(np.flatnonzero(weights))
        other = (
            self.estimator.with_sample(rest).maximise(self.limit, None, progress) if rest.y.any() else None
        )
        if not isinstance(other, Fit) or other.limit != self.limit:
            return None
        if not np.array_equal(other.basis(COUNT).kept, self.profiled.kept):
            return None
        turn = np.linalg.lstsq(self.coordinates.to_parameters, other.coordinates.to_parameters)[0]
        theirs = other.coordinates
        return Coordinates(
            turn @ theirs.theta,
            self.coordinates.blocks,
            np.linalg.qr(turn @ theirs.flat)[0],
            turn @ theirs.root,
        )

    def _terms(self, rows: slice | Indices, counts: Counts, derivatives: bool) -> RowTerms:
        terms = self.limit.family.terms(counts, self.eta[rows], self.phi, derivatives)
        if DISPERSION not in terms.first:
            return terms
        move, first, second = self.eta_by_phi[rows], terms.first, terms.second
        eta_phi = second[COUNT, DISPERSION] + move * second[COUNT, COUNT]
        return with_dispersion(
            terms.value,
            eta=first[COUNT],
            phi=first[DISPERSION] + move * first[COUNT],
            eta_eta=second[COUNT, COUNT],
            eta_phi=eta_phi,
            phi_phi=second[DISPERSION, DISPERSION] + move * (second[COUNT, DISPERSION] + eta_phi),
        )

    def _block(self, rows: slice | Indices, terms: RowTerms) -> RowDerivatives:
        spans, weights = self.coordinates.spans, self._rows.weights
        columns = {part: self.basis(part).columns.take(rows) for part in spans}
        return RowDerivatives(
            self._rows.order[rows], terms, columns, None if weights is None else weights[rows], spans
        )

    @cached_property
    def _rows(self) -> Rows:
        sample = self.sample
        return Rows(np.arange(len(sample.y)), sample.y, sample.weights, None).take(self.profiled.order)

    @cached_property
    def _constant(self) -> Basis:
        return constant_basis(self.profiled.order)

    @cached_property
    def _places(self) -> Indices:
        return np.argsort(self.profiled.order)
