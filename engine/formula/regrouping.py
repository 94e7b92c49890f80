"""The changes to a formula's groups that the window's Groups role and the report's buttons make."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeAlias

from engine.data.dataset import Dataset, Kind
from engine.formula.description import Factor, Formula, RandomTerm, Side
from engine.formula.nesting import lies_within

Group: TypeAlias = tuple[str, ...]
"""The columns that mark out a grouping, from the outermost."""


def groupings(formula: Formula) -> list[Group]:
    fixed = [(name,) for name in formula.count.fixed]
    return list(dict.fromkeys([*fixed, *(term.group for term in formula.random)]))


def with_fixed(formula: Formula, name: str) -> Formula:
    count = _without_category(formula.count, name, is_category=True)
    return replace(formula, count=replace(count, fixed=tuple(dict.fromkeys([*count.fixed, name]))))


def with_intercept(formula: Formula, dataset: Dataset, group: Group) -> Formula:
    """A random one, nested where the data show that it holds other groups or lies within them."""
    present = [own for own in groupings(formula) if set(own) <= set(dataset.names)]
    if any(own[-1] == group[-1] for own in present):
        return formula
    outer = max((own for own in present if lies_within(dataset, group, own)), key=len, default=())
    group = tuple(dict.fromkeys(outer + group))
    for own in present:
        if set(own[:-1]) <= set(group) and lies_within(dataset, own, group):
            formula = nested(formula, own, group)
    is_category = dataset.column(group[-1]).kind is Kind.CATEGORY
    count = _without_category(formula.count, group[-1], is_category)
    return with_random(replace(formula, count=count), [*count.random, RandomTerm(group)])


def _without_category(side: Side, name: str, is_category: bool) -> Side:
    """As a predictor too, it would leave its groups nothing to explain. A number may stay, as a trend."""
    gone = [(Factor(name, "C"),), (Factor(name),)] if is_category else [(Factor(name, "C"),)]
    return replace(side, terms=tuple(term for term in side.terms if term not in gone))


def nested(formula: Formula, group: Group, outer: Group) -> Formula:
    """With this grouping, and those within it, moved into `outer`; or out of any, if that is empty."""

    def moved(term: RandomTerm) -> RandomTerm:
        if term.group[: len(group)] != group:
            return term
        return replace(term, group=tuple(dict.fromkeys(outer + term.group[len(group) - 1 :])))

    return _in_both_parts(formula, lambda terms: map(moved, terms))


def without_group(formula: Formula, group: Group) -> Formula:
    count = replace(formula.count, fixed=tuple(name for name in formula.count.fixed if (name,) != group))
    return _in_both_parts(replace(formula, count=count), lambda terms: (t for t in terms if t.group != group))


def with_random(formula: Formula, terms: Iterable[RandomTerm], in_zero_part: bool = False) -> Formula:
    """With these random terms in one part, each nested one after its outer one."""
    kept = [term for term in dict.fromkeys(terms) if term.intercept or term.slopes]
    outermost = [term.group[0] for term in kept]
    random = tuple(sorted(kept, key=lambda term: (outermost.index(term.group[0]), len(term.group))))
    if not in_zero_part:
        return replace(formula, count=replace(formula.count, random=random))
    before = formula.zero or Side()
    if random == before.random:
        return formula
    return replace(formula, zero=replace(before, random=random) if before.terms or random else None)


def without_slope(terms: Iterable[RandomTerm], group: Group, slope: Factor) -> list[RandomTerm]:
    return [
        replace(term, slopes=tuple(own for own in term.slopes if own != slope))
        if term.group == group
        else term
        for term in terms
    ]


def _in_both_parts(
    formula: Formula, change: Callable[[tuple[RandomTerm, ...]], Iterable[RandomTerm]]
) -> Formula:
    formula = with_random(formula, change(formula.count.random))
    return with_random(formula, change(formula.zero.random), in_zero_part=True) if formula.zero else formula
