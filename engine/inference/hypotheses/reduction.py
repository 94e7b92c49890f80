"""A model refitted without some of its terms, on the same rows, and the test of what that loses."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from engine.families.terms import COUNT, DISPERSION
from engine.fitting.fit import Failure, Fit
from engine.fitting.fitter import ErrorRule, fit_model
from engine.formula.description import Factor, Formula, Side, Term, term_name
from engine.formula.design import build_designs
from engine.inference.hypotheses.result import Test, chi_squared_test, wald_test
from engine.inference.hypotheses.terms import ratio_is_chi_squared, ratio_statistic
from engine.inference.inflation import chosen_terms
from engine.progress import Progress
from engine.spec import FitSpec
from engine.structures.catalogue import HURDLE, ZERO, Model

Omission = tuple[str, str]
"""A side of the formula, `count` or `zero`, and the name of a term on it."""


@dataclass(frozen=True, eq=False)
class Reduction:
    omitted: tuple[Omission, ...]
    spec: FitSpec
    """The analysis that has the reduced formula as its own."""
    outcome: Fit | Failure
    test: Test[Model] | None = None


def side_of(part: str) -> str:
    """A spike takes its terms from the zero side of the formula."""
    return part if part in (COUNT, DISPERSION) else ZERO


def _formula_of(fit: Fit) -> Formula:
    """With any inflation terms that were chosen from the data written out, so that a refit keeps them."""
    chosen = chosen_terms(fit)
    return replace(fit.sample.formula, zero=Side(chosen)) if chosen else fit.sample.formula


def sides(formula: Formula, model: Model) -> dict[str, Side]:
    """The terms that this model takes from the formula."""
    zero = formula.hurdle if model.structure is HURDLE else formula.zero or Side()
    return {COUNT: formula.count} | ({ZERO: zero} if model.structure.spikes else {})


def removable(fit: Fit, spec: FitSpec) -> list[Omission]:
    """Terms that can go while the rest keep their meaning: not x beside its square or its interactions."""
    written = fit.ready_made.written
    return [
        (name, term_name(term))
        for name, side in sides(_formula_of(fit), fit.model).items()
        for term in side.terms
        if not any(
            _builds_on(written(other), written(term)) and (name, term_name(other)) not in spec.without
            for other in side.terms
        )
    ]


def _builds_on(other: Term, term: Term) -> bool:
    if len(term) == len(other) == 1:
        return other[0].builds_on(term[0])
    # A ready-made product has `a` where the formula may have C(a), and spline(x) holds the x of x:g.
    return {_uncoded(factor) for factor in term} < {_uncoded(factor) for factor in other}


def _uncoded(factor: Factor) -> Factor:
    return Factor(factor.column) if factor.forces_category or factor.is_spline else factor


def reduce_model(fit: Fit, spec: FitSpec, errors: ErrorRule | None, progress: Progress) -> Reduction | None:
    """None if the model has none of the terms in `spec.without`, which can outlive a formula or a focus."""
    formula = _formula_of(fit)
    full = sides(formula, fit.model)
    present = [(name, term_name(term)) for name, side in full.items() for term in side.terms]
    if not (omitted := tuple(omission for omission in present if omission in spec.without)):
        return None
    progress.report(f"Refitting {fit.model.mention} with fewer terms")
    reduced = _reduced_formula(formula, fit.model, omitted)
    smaller = replace(spec, formula=str(reduced), references=reduced.keeps(spec.references), without=())
    if any(not side.terms and not side.intercept for side in sides(reduced, fit.model).values()):
        return Reduction(omitted, smaller, Failure(fit.model, "Nothing would be left in one of its parts."))
    estimator = fit.estimator.with_designs(build_designs(fit.sample, reduced, smaller))
    if any(set(estimator.design(fit.model, p).names) - set(fit.design(p).names) for p in fit.model.parts):
        reason = (
            "The terms that remain would be coded differently. Leave out an interaction before its terms."
        )
        return Reduction(omitted, smaller, Failure(fit.model, reason))
    outcome = fit_model(estimator, fit.model, progress, fit.k, errors)
    return Reduction(omitted, smaller, outcome, _test(fit, outcome) if isinstance(outcome, Fit) else None)


def _reduced_formula(formula: Formula, model: Model, omitted: Collection[Omission]) -> Formula:
    kept = {
        name: replace(
            side, terms=tuple(term for term in side.terms if (name, term_name(term)) not in omitted)
        )
        for name, side in sides(formula, model).items()
    }
    reduced = replace(formula, count=kept[COUNT])
    if ZERO in kept and sides(reduced, model)[ZERO] != kept[ZERO]:
        reduced = replace(reduced, zero=kept[ZERO])
    return reduced


def _test(full: Fit, reduced: Fit) -> Test[Model]:
    """A likelihood ratio; but Wald's test where that ratio is not χ²."""
    df = full.n_params - reduced.n_params
    if ratio_is_chi_squared(full, reduced):
        return chi_squared_test("lrt-reduced", full.model, ratio_statistic(full, reduced) if df else None, df)
    remaining = {(estimate.part, estimate.term) for estimate in reduced.estimates}
    places = [
        full.spans[estimate.part].start + full.design(estimate.part).names.index(estimate.term)
        for estimate in full.estimates
        if (estimate.part, estimate.term) not in remaining
        and estimate.part in full.spans
        and estimate.state != "collinear"
    ]
    return wald_test("wald-reduced", full, np.array(places, np.intp), df)
