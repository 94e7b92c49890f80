"""Do the predictors matter: all of them together, and each term with all its coefficients at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from engine.arrays import Indices
from engine.families.terms import COUNT, DISPERSION
from engine.fitting.fit import Fit, design_role
from engine.fitting.fitter import fit_model
from engine.formula.description import straightened
from engine.formula.design import CONSTANT, CodedTerm, Design
from engine.inference.covariance.automatic import Automatic
from engine.inference.hypotheses.result import Test, chi_squared_test, wald_test
from engine.inference.memory import once_per_fit
from engine.progress import Progress
from engine.structures.catalogue import Model

# Rows × parameters × terms. Beyond it the refits would take seconds, and Wald's test agrees with them.
_MOST_WORK_FOR_REFITS = 2_000_000
DISPERSION_TESTS = ("lrt-dispersion-terms", "wald-dispersion-terms")


@once_per_fit
def null_fit(fit: Fit, progress: Progress) -> Fit | None:
    """The same model with intercepts only."""
    null = fit.estimator.null.maximise(fit.model, fit.k, progress)
    return null if isinstance(null, Fit) else None


def against_null(fit: Fit, null: Fit) -> Test[Model] | None:
    df = fit.n_params - null.n_params
    if df < 1 or not (fit.fixed or all(fit.basis(part).has_constant for part in fit.model.parts)):
        return None
    slopes = np.concatenate(
        [np.empty(0, np.intp), *(term_places(fit, p, span) for p, _, span in _terms(fit) if p != DISPERSION)]
    )
    is_sandwich = fit.covariance.is_robust and not isinstance(fit.covariance, Automatic)
    if fit.sample.has_sampling_weights or (fit.fixed and is_sandwich):
        return wald_test("wald-null", fit, slopes, df)
    return _for_design(chi_squared_test("lrt-null", fit.model, ratio_statistic(fit, null), df), fit, slopes)


@once_per_fit
def against_one_dispersion(fit: Fit, progress: Progress) -> Test[Model] | None:
    """Whether the predictors of the dispersion are needed, all together."""
    if DISPERSION not in fit.fitted_parts or fit.basis(DISPERSION).rank < 2:
        return None
    return nested_test(fit, "dispersion-terms", DISPERSION, None, CONSTANT, True, progress)


def _for_design(test: Test[Model], fit: Fit, places: Indices) -> Test[Model]:
    """Under automatic errors, a likelihood ratio's p allows for the design effect on those parameters.

    One that is infinite has no design effect, so the others speak for it; failing those, the whole model.
    """
    if not isinstance(fit.covariance, Automatic) or test.statistic is None or not test.df:
        return test
    gradients = fit.whitened(np.eye(len(fit.parameters)))
    is_finite = np.linalg.norm(gradients, axis=1) > 0
    chosen = places[is_finite[places]] if is_finite[places].any() else np.flatnonzero(is_finite)
    if not chosen.size:
        return test
    found = fit.covariance.corrected(test.statistic, gradients[chosen])
    effect = test.statistic / found.statistic * found.df / len(chosen) if found.statistic else 1.0
    found = found._replace(df=found.df * test.df / len(chosen))
    return replace(test, p=found.p, null="f", residual_df=found.residual_df, design_effect=effect)


def wald_term_tests(fit: Fit) -> list[Test[Model]]:
    return _term_tests(fit, False, Progress())


@once_per_fit
def term_tests(fit: Fit, progress: Progress) -> list[Test[Model]]:
    return _term_tests(fit, can_refit(fit), progress)


def _term_tests(fit: Fit, may_refit: bool, progress: Progress) -> list[Test[Model]]:
    return [
        nested_test(fit, "term", part, term.name, fit.design(part).without(term), may_refit, progress)
        for part, term in _testable(fit)
    ]


def can_refit(fit: Fit) -> bool:
    return len(fit.sample.y) * fit.n_params * len(list(_testable(fit))) <= _MOST_WORK_FOR_REFITS


def nested_test(
    fit: Fit, kind: str, part: str, term: str | None, smaller: Design, may_refit: bool, progress: Progress
) -> Test[Model]:
    """That a part needs no columns beyond those of `smaller`.

    A likelihood ratio; but a Wald test under robust errors, since that ratio trusts the model. Under
    automatic errors, a corrected ratio tests a term that has an infinite coefficient, and any of the
    dispersion, where Wald's test loses its power as α nears 0.
    """
    remaining = set(smaller.names)
    is_tested = np.array([name not in remaining for name in fit.design(part).names]) & fit.basis(part).kept
    places = fit.spans[part].start + np.flatnonzero(is_tested)
    wald = wald_test(f"wald-{kind}", fit, places, len(places), part, term)
    is_weak = wald.p is None or (part == DISPERSION and not fit.sample.has_sampling_weights)
    needs_ratio = is_weak if isinstance(fit.covariance, Automatic) else not fit.covariance.is_robust
    if not (may_refit and needs_ratio and (restricted := _refitted(fit, part, smaller, progress))):
        return wald
    statistic, df = ratio_statistic(fit, restricted), fit.n_params - restricted.n_params
    return _for_design(chi_squared_test(f"lrt-{kind}", fit.model, statistic, df, part, term), fit, places)


def ratio_statistic(full: Fit, restricted: Fit) -> float:
    return max(2 * (full.loglik - restricted.loglik), 0.0)


def ratio_is_chi_squared(full: Fit, restricted: Fit) -> bool:
    """Not under robust errors, nor if the inflation vanishes with the terms: π = 0 is an edge."""
    return not full.covariance.is_robust and restricted.limit.parts == full.limit.parts


def _testable(fit: Fit) -> Iterator[tuple[str, CodedTerm]]:
    """Terms that no interaction contains: a test of one that is would depend on the reference levels."""
    for part, term, _ in _terms(fit):
        forms = [set(own) for own in (term.factors, *straightened(term.factors))]
        if not any(form < set(other.factors) for other in fit.design(part).terms for form in forms):
            yield part, term


def _terms(fit: Fit) -> Iterator[tuple[str, CodedTerm, slice]]:
    for part in fit.fitted_parts:
        yield from ((part, term, span) for term, span in fit.design(part).spans() if term.factors)


def terms_holding(fit: Fit, *columns: str) -> list[tuple[str, CodedTerm, slice]]:
    """The terms of the mean that hold all these columns, each with its part and its span there."""
    return [
        (part, term, span)
        for part in fit.limit.parts
        for term, span in fit.design(part).spans()
        if set(columns).issubset(fit.ready_made.columns_of(term.factors))
    ]


def p_of_columns(fit: Fit, columns: Sequence[str], progress: Progress) -> float | None:
    """Of all the terms that hold them. For one term it is the p in the table of terms, which also copes with
    a level that has only zeros.
    """
    (part, term, _), *others = holders = terms_holding(fit, *columns)
    if not others:
        tests = term_tests(fit, progress)
        return next((test.p for test in tests if (test.part, test.term) == (part, term.name)), None)
    wald = fit.wald(np.concatenate([term_places(fit, part, span) for part, _, span in holders]))
    return wald.p if wald else None


def term_places(fit: Fit, part: str, span: slice) -> Indices:
    return np.arange(len(fit.parameters))[fit.spans[part]][span][fit.basis(part).kept[span]]


def _refitted(fit: Fit, part: str, smaller: Design, progress: Progress) -> Fit | None:
    shared_by_two_spikes = len(fit.model.structure.spikes) > 1 and part not in (COUNT, DISPERSION)
    if not (smaller.terms or fit.fixed) or shared_by_two_spikes:
        return None
    changed: dict[str, Any] = {design_role(fit.model, part): smaller}
    restricted = fit_model(
        fit.estimator.with_designs(replace(fit.designs, **changed)), fit.model, progress, fit.k
    )
    if not isinstance(restricted, Fit) or restricted.limit.parts != fit.limit.parts:
        return None
    return restricted if restricted.n_params < fit.n_params else None
