"""Crude ratios: what a comparison gives in the observed counts, with no other predictor and no group effects.

A Poisson regression on one category reproduces each level's observed rate, so it gives the ratio of those.
It does the same job for a number or a curve, and a binomial regression does it for proportions. The errors
never rest on those distributions.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.arrays import Floats
from engine.families.terms import COUNT
from engine.fitting.covariance import Covariance, Errors
from engine.fitting.estimators import estimator_for
from engine.fitting.fit import Estimator, Fit
from engine.fitting.fitter import ErrorRule
from engine.formula.design import INTERCEPT, CodedTerm, Design
from engine.inference.effects.marginal import plotted_population
from engine.inference.effects.means import model_columns
from engine.inference.effects.overall import averaged_ratios, is_proportional
from engine.inference.effects.rates import Rates
from engine.inference.effects.ratios import Comparison, Ratio, ratios_for
from engine.progress import Progress
from engine.structures.catalogue import simplest_model

_MOST_CELLS = 5_000


@dataclass(frozen=True, eq=False, kw_only=True)
class _Through(Covariance):
    """Of estimates that are a function of another fit's."""

    other: Covariance
    jacobian: Floats

    def errors(self, gradients: Floats) -> Errors:
        return self.other.errors(gradients @ self.jacobian)


class CrudeFits:
    def __init__(self, fit: Fit, errors: ErrorRule, of_strata: Callable[[], Fit | None]) -> None:
        """`of_strata` gives the Poisson model with all the terms, and is asked only for a table of strata."""
        self._fit, self._errors = fit, errors
        self.strata = of_strata() if _is_table_of_strata(fit) else None

    def ratios(
        self, comparisons: Collection[Comparison], progress: Progress
    ) -> dict[Comparison, Ratio | None]:
        alike: dict[tuple[CodedTerm, ...], list[Comparison]] = {}
        for comparison in comparisons:
            alike.setdefault(self._terms(comparison), []).append(comparison)
        found: dict[Comparison, Ratio | None] = dict.fromkeys(comparisons)
        for terms, own in alike.items():
            if not (crude := self._fitted(terms, progress)):
                continue
            if crude.sample.has_total and not is_proportional(self._fit):  # of proportions, not of odds
                ratios = averaged_ratios(crude, plotted_population(crude), own, progress)
            else:
                ratios = ratios_for(crude, COUNT, own)
            found.update(zip(own, ratios, strict=True))
        return found

    def with_design_limits(self, rates: Rates, progress: Progress) -> Rates:
        """In place of the exact ones, formed on the log scale."""
        term = INTERCEPT
        if levels := rates.levels:
            factor = next(own for own in self._fit.factors if own.column == levels.column.name)
            term = CodedTerm((factor,), {factor: (levels, np.arange(len(levels.values)))})
        margins = np.full(len(rates.rate), np.nan)
        if crude := self._fitted((term,), progress):
            errors = crude.errors(np.eye(term.width))
            margins = np.where(errors.se > 0, errors.margins(), np.nan)
        return replace(rates, low=rates.rate * np.exp(-margins), high=rates.rate * np.exp(margins))

    def _terms(self, comparison: Comparison) -> tuple[CodedTerm, ...]:
        """Those that hold no other column, from the first part that makes the comparison."""
        fit, changed = self._fit, {change.column for change in comparison.changes}
        for part in fit.limit.parts:
            columns = {term: set(fit.ready_made.columns_of(term.factors)) for term in fit.design(part).terms}
            kept = [term for term, own in columns.items() if own and own <= comparison.columns]
            if any(changed <= columns[term] for term in kept):
                return (INTERCEPT, *kept)
        return (INTERCEPT,)

    @cached_property
    def _estimator(self) -> Estimator:
        fit = self._fit
        if not (fit.fixed or fit.designs.random_terms):
            return fit.estimator
        return estimator_for(fit.sample, replace(fit.designs, fixed={}, random={}), fit.link)

    def _fitted(self, terms: tuple[CodedTerm, ...], progress: Progress) -> Fit | None:
        designs = replace(self._estimator.designs, count=Design(terms))
        model = simplest_model(self._fit.sample)
        crude = self._estimator.with_designs(designs).maximise(model, None, progress)
        if not isinstance(crude, Fit):
            return None
        covariance = _given_strata(crude, self.strata) if self.strata else self._errors(crude, progress)
        return replace(crude, covariance=covariance)


def _is_table_of_strata(fit: Fit) -> bool:
    """Whether each row is one cell of a cross-classification, with its exposure.

    Such rows are no sample. What age does to the rate is no chance variation in a crude ratio for smoking.
    """
    sample, columns = fit.sample, model_columns(fit)
    has_more = sample.derived or sample.has_total or sample.weights is not None or sample.formula.groups
    if has_more or not fit.designs.offsets or len(columns) < 2 or len(sample.y) > _MOST_CELLS:
        return False
    values = [sample.frame.columns[name] for name in columns]
    sizes = [len(np.unique(own)) for own in values]
    is_grid = max(sizes) < len(sample.y) and math.prod(sizes) <= 2 * len(sample.y)
    return is_grid and np.unique(values, axis=1).shape[1] == len(sample.y)


def _given_strata(crude: Fit, full: Fit) -> Covariance:
    """The crude score sees the counts only through totals that the full model reproduces."""
    own, all_terms = (
        fit.design(COUNT).matrix(fit.sample.frame) @ fit.coordinates.to_parameters for fit in (crude, full)
    )
    root = crude.coordinates.root
    jacobian = root @ root.T @ (own.T * full.predictive().mean()) @ all_terms
    return _Through(
        root, full.covariance.kind, full.covariance.wording, other=full.covariance, jacobian=jacobian
    )
