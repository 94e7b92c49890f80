"""Formulas as they are while being built, when predictors may be chosen before the outcome: `~ age`."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations

from engine.errors import InputError
from engine.formula.description import Factor, Formula, Side, Term
from engine.formula.parser import parse_formula

BLANK = Formula("")


def parse_draft(text: str) -> Formula:
    text = text.strip()
    if text.startswith("~"):
        return replace(parse_formula(f"outcome {text}"), outcome="")
    return parse_formula(text) if text else BLANK


def read_formula(text: str) -> Formula:
    """As `parse_draft`, but blank where the text cannot be read."""
    try:
        return parse_draft(text)
    except InputError:
        return BLANK


def write_formula(formula: Formula) -> str:
    if formula.outcome:
        return str(formula)
    return "" if formula == BLANK else str(replace(formula, outcome="y")).removeprefix("y ")


def with_terms(side: Side, terms: Iterable[Term]) -> Side:
    """The side with these terms instead: each once, and main effects first, as the parser orders them."""
    distinct: dict[frozenset[Factor], Term] = {}
    for term in terms:
        distinct.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
    return replace(side, terms=tuple(sorted(distinct.values(), key=len)))


def pairwise_interactions(terms: Iterable[Term]) -> list[Term]:
    return [first + second for first, second in combinations(terms, 2)]
