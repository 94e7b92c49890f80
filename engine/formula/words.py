"""Terms and coefficients as a journal prints them. The JSON and scripts keep the formula's spelling."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from engine.formula.description import Factor, Side, Term
from engine.formula.design import CodedTerm, Design
from engine.labels import label_of, named, titled
from engine.wording import joined, quoted, raised

_TIMES = " × "


class Coefficient(NamedTuple):
    name: str
    """As `Estimate.term` has it."""
    label: str
    """ "year: 1983 × age" """
    level: str
    """ "1983", for a row under its term; empty if the term has no category."""


def factor_label(factor: Factor) -> str:
    """ "year" for C(year), "age²", "log of income"."""
    label = label_of(factor.column)
    if not factor.is_computed:
        return label
    if factor.is_spline:
        return f"{label} (curve)"
    if factor.transform != "power":
        return f"{'log' if factor.is_log else 'square root'} of {label}"
    if factor.power != round(factor.power):
        return f"{label} to the power {factor.power:g}".replace("power -", "power −")
    return label + raised(round(factor.power))


def term_label(term: Term) -> str:
    return _TIMES.join(map(factor_label, term)) or "Intercept"


def term_title(term: CodedTerm) -> str:
    """For a table of coefficients, where a plain slope is per its column's unit."""
    if len(term.factors) == 1 and not term.categories and not term.factors[0].is_computed:
        return titled(term.factors[0].column)
    return term_label(term.factors)


def group_label(columns: Iterable[str]) -> str:
    """Of a random term's groups: "plot within site" for site/plot."""
    return " within ".join(map(label_of, reversed(list(columns))))


def coefficients(term: CodedTerm) -> Iterator[Coefficient]:
    def choices(factor: Factor) -> list[tuple[str, str]]:
        if factor not in term.categories:
            return [(factor_label(factor), "")]
        levels, shown = term.categories[factor]
        return [(f"{factor_label(factor)}: {levels.labels[code]}", levels.labels[code]) for code in shown]

    # A spline's coefficients mean nothing singly, so each goes by the name of its curve.
    cells = list(product(*map(choices, term.factors))) * (term.width // term.n_cells)
    for name, parts in zip(term.names, cells, strict=True):
        label = _TIMES.join(label for label, _ in parts) or "Intercept"
        yield Coefficient(name, label, _TIMES.join(level for _, level in parts if level))


def coefficient_labels(design: Design) -> dict[str, str]:
    """By the name that `Estimate.term` has."""
    return {own.name: own.label for term in design.terms for own in coefficients(term)}


def group_terms(side: Side) -> list[str]:
    """Its fixed and random effects, each as a phrase."""
    pieces = [f"a fixed effect for each {named(name)}" for name in side.fixed]
    for term in side.random:
        effects = ["intercept"] if term.intercept else []
        effects += [f"slope of {quoted(factor_label(slope))}" for slope in term.slopes]
        pieces.append(f"a random {joined(effects)} for each {quoted(group_label(term.group))}")
    return pieces
