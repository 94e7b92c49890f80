"""Terms that Countwise adds to a model. The user cannot change them, so no warning is about them."""

from engine.fitting.estimate import Estimate
from engine.fitting.fit import Fit
from engine.formula.description import term_name


def added_terms(fit: Fit) -> set[str]:
    """The pairs that make up a lag or a wave, and the exposure in a hurdle's zero part."""
    formula = fit.sample.formula
    written = {term_name(term) for side in (formula.count, formula.zero) if side for term in side.terms}
    return {*fit.sample.paired, *(factor.name for factor in fit.designs.offsets)} - written


def shown_estimates(fit: Fit) -> list[Estimate]:
    """Without added terms that the data leave empty, such as that for a zero past where no count is zero."""
    added = added_terms(fit)
    return [own for own in readable_estimates(fit) if own.state != "collinear" or own.term not in added]


def readable_estimates(fit: Fit) -> list[Estimate]:
    """Without the coefficients of splines, which depend on the basis and mean nothing singly."""
    hidden = spline_coefficients(fit)
    return [own for own in fit.estimates if own.term not in hidden]


def spline_coefficients(fit: Fit) -> set[str]:
    terms = (term for part in fit.parts for term in fit.design(part).terms)
    return {name for term in terms if term.splines for name in term.names}
