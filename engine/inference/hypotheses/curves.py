"""Two tests of each spline: whether its column matters at all, and whether a straight line would do."""

from dataclasses import dataclass, replace

from engine.fitting.fit import Fit
from engine.formula.description import Factor
from engine.formula.design import CodedTerm, Design
from engine.inference.hypotheses.result import Test
from engine.inference.hypotheses.terms import can_refit, nested_test
from engine.inference.memory import once_per_fit
from engine.progress import Progress
from engine.structures.catalogue import Model


@dataclass(frozen=True, eq=False)
class CurveTests:
    """Both take in the spline's interactions, so that neither depends on a reference level."""

    part: str
    factor: Factor
    association: Test[Model]
    bend: Test[Model]


def splines_in(fit: Fit) -> list[tuple[str, Factor]]:
    """Each spline with its part."""
    found = ((part, f) for part in fit.fitted_parts for term in fit.design(part).terms for f in term.splines)
    return list(dict.fromkeys(found))


@once_per_fit
def curve_tests(fit: Fit, progress: Progress) -> list[CurveTests]:
    """Likelihood ratios or Wald tests, as for any term."""
    return [_tests(fit, part, factor, can_refit(fit), progress) for part, factor in splines_in(fit)]


def wald_curve_tests(fit: Fit) -> list[CurveTests]:
    return [_tests(fit, part, factor, False, Progress()) for part, factor in splines_in(fit)]


def _tests(fit: Fit, part: str, factor: Factor, may_refit: bool, progress: Progress) -> CurveTests:
    terms = fit.design(part).terms
    others = (t for t in terms if factor.column not in fit.ready_made.columns_of(t.factors))
    absent, straight = Design(tuple(others)), Design(tuple(_straight(term, factor) for term in terms))
    association, bend = (
        nested_test(fit, kind, part, factor.name, smaller, may_refit, progress)
        for kind, smaller in (("curve", absent), ("bend", straight))
    )
    return CurveTests(part, factor, association, bend)


def _straight(term: CodedTerm, factor: Factor) -> CodedTerm:
    """A spline without inner knots is the line that its basis starts with."""
    if factor not in term.splines:
        return term
    spline = term.splines[factor]
    return replace(term, splines={**term.splines, factor: replace(spline, knots=spline.knots[[0, -1]])})
