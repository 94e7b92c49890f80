"""The estimator for independent rows, and its fits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ParamSpec
from weakref import WeakMethod

import numpy as np

from engine.arrays import Floats, Indices
from engine.families.poisson import POISSON
from engine.families.terms import DISPERSION, concatenated
from engine.fitting.basis import Basis, whiten
from engine.fitting.coordinates import Coordinates
from engine.fitting.covariance import Covariance
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.fit import Estimator, Failure, Fit, Outcome
from engine.fitting.independent.likelihood import Likelihood
from engine.fitting.independent.optimum import Optimum
from engine.fitting.independent.rows import Rows
from engine.fitting.independent.search import Likelihoods, Search
from engine.fitting.optimiser.newton import maximise
from engine.formula.design import CONSTANT, Design, Designs
from engine.formula.sample import Frame, Sample
from engine.progress import Progress
from engine.spec import LinkName
from engine.structures.catalogue import Model
from engine.structures.predictive import Predictive

_UNCHECKED = (
    "The search ended at a point that fails the check of gradient and curvature, so no estimate could be "
    "trusted. This happens where the counts take few values, or there are few rows for the terms. Try a "
    "simpler model, or another family."
)


Arguments = ParamSpec("Arguments")


def weakly(method: Callable[Arguments, Outcome]) -> Callable[Arguments, Outcome]:
    """For an estimator's own search. In a circle of references, its arrays would outlive it by far."""
    reference = WeakMethod(method)

    def call(*arguments: Arguments.args, **named: Arguments.kwargs) -> Outcome:
        alive = reference()
        assert alive
        return alive(*arguments, **named)

    return call


class IndependentRows(Estimator):
    def __init__(
        self,
        sample: Sample,
        designs: Designs,
        link: LinkName = "logit",
        thorough: bool = True,
        rows: Rows | None = None,
    ) -> None:
        self.sample, self.designs, self.link = sample, designs, link
        self._rows = (
            Rows.of(sample, designs.offset(sample.frame), sample.by_outcome) if rows is None else rows
        )
        self._bases: dict[Design, Basis] = {}
        self._search = Search(self._rows, weakly(self.basis), link, thorough, Likelihoods(), sample.top)

    def basis(self, model: Model, part: str, progress: Progress) -> Basis:
        if (design := self.design(model, part)) is CONSTANT:
            return self._rows.constant
        if design not in self._bases:
            self._bases[design] = whiten(design, self.sample.frame, self._rows.order, progress)
        return self._bases[design]

    def maximise(self, model: Model, k: int | None, progress: Progress) -> Fit | Failure:
        optimum = self._search_for(model).ranking(model, k, progress)[0]
        limit, theta = optimum.likelihood.model, optimum.point.theta
        phi = theta[optimum.likelihood.spans[DISPERSION].start] if limit.family.dispersion else 0.0
        if optimum.likelihood.has_dispersion_terms:
            phi = optimum.predictive().at.phi
        if reason := limit.family.objection(lambda: optimum.predictive().at.eta, phi):
            return Failure(model, reason)
        if not (coordinates := optimum.coordinates):
            return Failure(model, _UNCHECKED)
        return self._fit_type(optimum.likelihood)(
            model=model,
            limit=limit,
            k=k,
            estimator=self,
            loglik=float(optimum.loglik),
            rounding=optimum.likelihood.rounding,
            coordinates=coordinates,
            covariance=Covariance(coordinates.root),
            integration_error=optimum.point.error,
            is_spurious=optimum.spurious,
            likelihood=optimum.likelihood,
        )

    def max_loglik(self, model: Model, k: int | None, progress: Progress) -> float:
        return self._search_for(model).ranking(model, k, progress)[0].loglik

    def may_exceed(self, loglik: float, model: Model, k: int | None, like: Model, progress: Progress) -> bool:
        if not self.groupings and self._search.first_look(model, k, like, progress) <= loglik:
            return False
        return super().may_exceed(loglik, model, k, like, progress)

    def _search_for(self, model: Model) -> Search:
        return self._search

    def _fit_type(self, likelihood: Likelihood) -> type["IndependentFit"]:
        return IndependentFit

    def _like(self, sample: Sample, designs: Designs, thorough: bool = True) -> "IndependentRows":
        return IndependentRows(sample, designs, self.link, thorough, self._rows_for(sample, designs))

    def _rows_for(self, sample: Sample, designs: Designs) -> Rows | None:
        """These rows, with all that is known of them, if they serve."""
        return self._rows if sample is self.sample and designs.offsets == self.designs.offsets else None

    def with_designs(self, designs: Designs) -> Estimator:
        other = self._like(self.sample, designs, self._search.thorough)
        other._bases = self._bases.copy()
        shared = ("count", "offsets", "random", "dispersion")
        if all(getattr(designs, name) == getattr(self.designs, name) for name in shared):
            other._search_for(Model(POISSON)).borrow_plain(self._search_for(Model(POISSON)))
        return other

    def with_sample(self, sample: Sample) -> Estimator:
        return self._like(sample, self.designs)

    def with_outcome(self, y: Floats, thorough: bool) -> Estimator:
        other = self._like(replace(self.sample, y=y), self.designs, thorough)
        moved = np.argsort(self._rows.order)[other._rows.order]
        other._bases = {design: basis.take(moved) for design, basis in self._bases.items()}
        if y is self.sample.y:
            other._search.resume(self._search)
        return other

    @property
    def _null_has_no_columns(self) -> bool:
        designs = self.designs
        return not (designs.offsets or isinstance(self.sample.out_of, str)) and designs.dispersion is CONSTANT

    @cached_property
    def null(self) -> Estimator:
        """Where no column is left in it, a tally of the outcome is all that it needs."""
        sample, designs = self.sample, self.designs.intercepts_only()
        if self._null_has_no_columns:
            values, frequencies = sample.tally.values, sample.tally.frequencies
            positions = sample.positions[self._rows.order[self._rows.y.searchsorted(values)]]
            sample = replace(
                sample, positions=positions, frame=Frame(len(values), {}), y=values, weights=frequencies
            )
        return IndependentRows(sample, designs, self.link, rows=self._rows_for(sample, designs))


@dataclass(frozen=True, eq=False, kw_only=True)
class IndependentFit(Fit):
    likelihood: Likelihood

    def predictive(self, frame: Frame | None = None) -> Predictive:
        if frame is not None:
            return self.predictive_at(frame, self.parameters)
        return self.likelihood.in_sample_order(self.coordinates.theta)

    def derivatives(self, rows: Indices) -> RowDerivatives:
        some = self.likelihood.take(self._places[rows])
        blocks = some.map_rows(self.coordinates.theta, lambda block: block.terms, Progress())
        columns = {part: some.bases[part].columns for part in some.spans}
        return RowDerivatives(rows, concatenated(blocks), columns, some.rows.weights, some.spans)

    def map_rows(
        self, work: Callable[[RowDerivatives], Outcome], progress: Progress, derivatives: bool = True
    ) -> list[Outcome]:
        return self.likelihood.map_rows(self.coordinates.theta, work, progress, derivatives)

    def without(self, row: int, progress: Progress) -> Coordinates | None:
        whole = self.likelihood
        weights = whole.rows.frequencies.copy()
        weights[self._places[row]] -= weights[self._places[row]] if self.sample.repeats is None else 1
        rest = Likelihood(whole.model, whole.distribution, whole.rows.reweighted(weights), whole.bases)
        return Optimum(rest, maximise(rest, self.coordinates.theta, progress)).coordinates

    @cached_property
    def _places(self) -> Indices:
        """Where the kernel holds each row of the sample."""
        places = np.empty(self.likelihood.n_rows, np.intp)
        places[self.likelihood.rows.order] = np.arange(len(places))
        return places
