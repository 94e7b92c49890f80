"""A fit's coefficients and terms in words, by the names that its estimates and tests give them."""

from engine.fitting.added_terms import spline_coefficients
from engine.fitting.fit import Fit
from engine.formula.words import coefficient_labels, term_label


def wording_of(fit: Fit) -> dict[str, str]:
    designs = [*map(fit.design, fit.parts), *(own.term.design for own in fit.random)]
    words = {term.name: term_label(term.factors) for design in designs for term in design.terms}
    for design in designs:
        words |= coefficient_labels(design)
    return words


def worded(fit: Fit, name: str) -> str:
    """For one name. Any other, such as the dispersion's symbol, is left as it is."""
    return wording_of(fit).get(name, name)


def movement(fit: Fit, name: str, shift: float) -> str:
    """A verb for a coefficient's shift. A spline's has no direction that a reader could use."""
    if name in spline_coefficients(fit):
        return "move"
    return "rise" if shift > 0 else "fall"
