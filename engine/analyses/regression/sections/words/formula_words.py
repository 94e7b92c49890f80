"""A formula in words, and what sets it apart from another."""

from engine.formula.description import Factor, Formula, Side, Term
from engine.formula.words import group_terms, term_label
from engine.labels import named
from engine.wording import joined, quoted

_MOST_LISTED = 20


def formula_in_words(formula: Formula) -> str:
    pieces = joined(_pieces(formula), most=_MOST_LISTED) or "an intercept only"
    return f"{named(formula.outcome)} by {pieces}"


def formula_changes(formula: Formula, other: Formula) -> list[str]:
    own, others = _pieces(formula), _pieces(other)
    changes = [f"the outcome {named(formula.outcome)}"] if formula.outcome != other.outcome else []
    for verb, these, those in (("adding", own, others), ("leaving out", others, own)):
        if pieces := [piece for piece in these if piece not in those]:
            changes.append(f"{verb} {joined(pieces, most=_MOST_LISTED)}")
    return changes


def _pieces(formula: Formula) -> list[str]:
    pieces = _of_side(formula.count)
    if formula.zero:
        pieces += [f"{own} in the zero part" for own in _of_side(formula.zero) or ["only an intercept"]]
    return pieces + [f"{own} for the dispersion" for own in _of_side(formula.dispersion)]


def _of_side(side: Side) -> list[str]:
    pieces = [*map(_term, side.terms), *group_terms(side)]
    return pieces if side.intercept else [*pieces, "no intercept"]


def _term(term: Term) -> str:
    """With what its label leaves unsaid, since two analyses may differ only in that."""
    return quoted(term_label(term)) + (_coding(term[0]) if len(term) == 1 else "")


def _coding(factor: Factor) -> str:
    if factor.is_spline:
        return f" with {factor.df} df"
    return " as a category" if factor.forces_category else ""
