"""Do the predictors matter: all of them together, and each term with all its coefficients at once."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from engine.arrays import Indices
from engine.families.terms import COUNT
from engine.fitting.fit import Fit, design_role
from engine.fitting.fitter import fit_model
from engine.formula.design import CodedTerm
from engine.inference.hypotheses.result import Test, chi_squared_test, wald_test
from engine.inference.memory import once_per_fit
from engine.progress import Progress
from engine.structures.catalogue import Model

# Rows × parameters × terms. Beyond it the refits would take seconds, and Wald's test agrees with them.
_MOST_WORK_FOR_REFITS = 2_000_000


@once_per_fit
def null_fit(fit: Fit, progress: Progress) -> Fit | None:
    """The same model with intercepts only."""
    null = fit_model(fit.estimator.null, fit.model, progress, fit.k)
    return null if isinstance(null, Fit) else None


def against_null(fit: Fit, null: Fit) -> Test[Model] | None:
    df = fit.n_params - null.n_params
    if df < 1 or not (fit.fixed or all(fit.basis(part).has_constant for part in fit.model.parts)):
        return None
    if fit.sample.has_sampling_weights:
        slopes = [_places(fit, part, span) for part, _, span in _terms(fit)]
        return wald_test("wald-null", fit, np.concatenate([np.empty(0, np.intp), *slopes]), df)
    return chi_squared_test("lrt-null", fit.model, ratio_statistic(fit, null), df)


def wald_term_tests(fit: Fit) -> list[Test[Model]]:
    return [_wald(fit, part, term, span) for part, term, span in _testable(fit)]


@once_per_fit
def term_tests(fit: Fit, progress: Progress) -> list[Test[Model]]:
    """Likelihood ratios; but Wald tests under robust errors, since those ratios trust the model."""
    terms = list(_testable(fit))
    if fit.covariance.is_robust or len(fit.sample.y) * fit.n_params * len(terms) > _MOST_WORK_FOR_REFITS:
        return wald_term_tests(fit)
    return [
        _refitted(fit, part, term, progress) or _wald(fit, part, term, span) for part, term, span in terms
    ]


def ratio_statistic(full: Fit, restricted: Fit) -> float:
    return max(2 * (full.loglik - restricted.loglik), 0.0)


def ratio_is_chi_squared(full: Fit, restricted: Fit) -> bool:
    """Not under robust errors, nor if the inflation vanishes with the terms: π = 0 is an edge."""
    return not full.covariance.is_robust and restricted.limit.parts == full.limit.parts


def _testable(fit: Fit) -> Iterator[tuple[str, CodedTerm, slice]]:
    """Terms that no interaction contains: a test of one that is would depend on the reference levels."""
    for part, term, span in _terms(fit):
        if not any(set(term.factors) < set(other.factors) for other in fit.design(part).terms):
            yield part, term, span


def _terms(fit: Fit) -> Iterator[tuple[str, CodedTerm, slice]]:
    for part in fit.limit.parts:
        yield from ((part, term, span) for term, span in fit.design(part).spans() if term.factors)


def _places(fit: Fit, part: str, span: slice) -> Indices:
    return np.arange(len(fit.parameters))[fit.spans[part]][span][fit.basis(part).kept[span]]


def _wald(fit: Fit, part: str, term: CodedTerm, span: slice) -> Test[Model]:
    places = _places(fit, part, span)
    return wald_test("wald-term", fit, places, len(places), part, term.name)


def _refitted(fit: Fit, part: str, term: CodedTerm, progress: Progress) -> Test[Model] | None:
    smaller = fit.design(part).without(term)
    shared_by_two_spikes = len(fit.model.structure.spikes) > 1 and part != COUNT
    if not (smaller.terms or fit.fixed) or shared_by_two_spikes:
        return None
    changed: dict[str, Any] = {design_role(fit.model, part): smaller}
    restricted = fit_model(
        fit.estimator.with_designs(replace(fit.designs, **changed)), fit.model, progress, fit.k
    )
    if not isinstance(restricted, Fit) or not ratio_is_chi_squared(fit, restricted):
        return None
    if (df := fit.n_params - restricted.n_params) < 1:
        return None
    return chi_squared_test("lrt-term", fit.model, ratio_statistic(fit, restricted), df, part, term.name)
