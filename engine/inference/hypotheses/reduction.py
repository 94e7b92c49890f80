"""A model refitted without some of its terms, on the same rows, and the test of what that loses."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from engine.families.terms import COUNT
from engine.fitting.fit import Failure, Fit
from engine.fitting.fitter import fit_model
from engine.fitting.problem import Problem
from engine.formula.design import build_designs
from engine.formula.parser import Formula, Side, Term, parse_formula, term_name
from engine.inference.hypotheses.result import Test, chi_squared_test
from engine.inference.hypotheses.terms import joint_wald, ratio_is_chi_squared, ratio_statistic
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
    test: Test | None = None


def side_of(part: str) -> str:
    """A spike takes its terms from the zero side of the formula."""
    return COUNT if part == COUNT else ZERO


def sides(formula: Formula, model: Model) -> dict[str, Side]:
    """The terms that this model takes from the formula."""
    zero = formula.zero or (formula.count if model.structure is HURDLE else Side())
    return {COUNT: formula.count} | ({ZERO: zero} if model.structure.spikes else {})


def removable(fit: Fit, spec: FitSpec) -> list[Omission]:
    """Terms that can go while the rest keep their meaning: not x beside its square or its interactions."""
    return [
        (name, term_name(term))
        for name, side in sides(parse_formula(spec.formula), fit.model).items()
        for term in side.terms
        if not any(
            _builds_on(other, term) and (name, term_name(other)) not in spec.without for other in side.terms
        )
    ]


def _builds_on(other: Term, term: Term) -> bool:
    if len(term) == len(other) == 1 and other[0].column == term[0].column and other[0].transform == "power":
        return not term[0].transform or (term[0].transform == "power" and term[0].power < other[0].power)
    return set(term) < set(other)


def reduce_model(fit: Fit, spec: FitSpec, progress: Progress) -> Reduction | None:
    """None if the model has none of the terms in `spec.without`, which can outlive a formula or a focus."""
    formula = parse_formula(spec.formula)
    full = sides(formula, fit.model)
    present = [(name, term_name(term)) for name, side in full.items() for term in side.terms]
    if not (omitted := tuple(omission for omission in present if omission in spec.without)):
        return None
    progress.report(f"Refitting {fit.model.short_label} with fewer terms")
    smaller = _reduced_spec(spec, formula, fit.model, omitted)
    if any(
        not side.terms and not side.intercept
        for side in sides(parse_formula(smaller.formula), fit.model).values()
    ):
        return Reduction(omitted, smaller, Failure(fit.model, "Nothing would be left in one of its parts."))
    problem = Problem(fit.sample, build_designs(fit.sample, smaller), spec.link)
    if any(set(problem.design(fit.model, p).names) - set(fit.design(p).names) for p in fit.model.parts):
        reason = (
            "The terms that remain would be coded differently. Leave out an interaction before its terms."
        )
        return Reduction(omitted, smaller, Failure(fit.model, reason))
    outcome = fit_model(problem, fit.model, progress, fit.k, fit.sandwich)
    return Reduction(omitted, smaller, outcome, _test(fit, outcome) if isinstance(outcome, Fit) else None)


def _reduced_spec(spec: FitSpec, formula: Formula, model: Model, omitted: Collection[Omission]) -> FitSpec:
    kept = {
        name: replace(
            side, terms=tuple(term for term in side.terms if (name, term_name(term)) not in omitted)
        )
        for name, side in sides(formula, model).items()
    }
    reduced = replace(formula, count=kept[COUNT])
    if ZERO in kept and sides(reduced, model)[ZERO] != kept[ZERO]:
        reduced = replace(reduced, zero=kept[ZERO])
    references = tuple(pair for pair in spec.references if pair[0] in reduced.predictors)
    return replace(spec, formula=str(reduced), references=references, without=())


def _test(full: Fit, reduced: Fit) -> Test:
    """A likelihood ratio; but Wald's test where that ratio is not χ²."""
    df = full.n_params - reduced.n_params
    statistic = ratio_statistic(full, reduced) if df else None
    by_ratio = ratio_is_chi_squared(full, reduced)
    if not by_ratio:
        remaining = {(estimate.part, estimate.term) for estimate in reduced.estimates}
        places = [
            full.spans[estimate.part].start + full.design(estimate.part).names.index(estimate.term)
            for estimate in full.estimates
            if (estimate.part, estimate.term) not in remaining
            and estimate.part in full.spans
            and estimate.state != "collinear"
        ]
        statistic = joint_wald(full, np.array(places, np.intp)) if len(places) == df else None
    return chi_squared_test("lrt-reduced" if by_ratio else "wald-reduced", full.name, statistic, df)
