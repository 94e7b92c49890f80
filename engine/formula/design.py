"""Terms to design matrices. Each term makes its own columns, and no matrix is built until it is needed."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import product

import numpy as np

from engine.arrays import Floats, Indices, Mask
from engine.data.dataset import Column, Kind
from engine.data.editing.recode import find_level
from engine.errors import InputError
from engine.formula.columns import Indicator, TermColumns
from engine.formula.description import Factor, Formula, RandomTerm, Side, Term, straightened, term_name
from engine.formula.sample import Frame, Sample
from engine.formula.spline import Spline, learn_spline
from engine.spec import ModelSpec

MAX_COEFFICIENTS = 2_000
MAX_FIXED_LEVELS = 1_000_000


@dataclass(frozen=True, eq=False)
class Levels:
    """The levels that a category takes in the fitted rows."""

    column: Column
    values: Floats
    """In ascending order, as the column holds them."""
    reference: int = 0

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.column.format(value) for value in self.values)

    def codes(self, frame: Frame) -> Indices:
        given = frame.columns[self.column.name]
        if self.column.kind is Kind.CATEGORY and len(self.values) == len(self.column.levels):
            return given.astype(np.intp)
        codes = np.searchsorted(self.values, given).clip(max=len(self.values) - 1)
        if (unseen := self.values[codes] != given).any():
            level = self.column.format(given[unseen][0])
            raise InputError(f"The model was fitted without the level “{level}” of “{self.column.name}”.")
        return codes


@dataclass(frozen=True, eq=False)
class CodedTerm:
    factors: Term
    categories: Mapping[Factor, tuple[Levels, Indices]]
    """For each categorical factor, its levels and which of them have a coefficient."""
    splines: Mapping[Factor, Spline] = field(default_factory=dict)
    """With these, the columns run through the levels once for each product of the splines' functions."""

    @property
    def name(self) -> str:
        return term_name(self.factors)

    @cached_property
    def n_cells(self) -> int:
        return math.prod(len(shown) for _, shown in self.categories.values())

    @cached_property
    def width(self) -> int:
        return self.n_cells * math.prod(spline.df for spline in self.splines.values())

    @cached_property
    def names(self) -> list[str]:
        def spellings(factor: Factor) -> list[str]:
            if factor in self.splines:
                return [f"{factor.name}[{place + 1}]" for place in range(self.splines[factor].df)]
            if factor not in self.categories:
                return [factor.name]
            levels, shown = self.categories[factor]
            return [f"{factor.name}[{levels.labels[code]}]" for code in shown]

        order = sorted(self.factors, key=lambda factor: factor not in self.splines)
        return [
            ":".join(parts[order.index(factor)] for factor in self.factors) or "Intercept"
            for parts in product(*map(spellings, order))
        ]

    def at(self, frame: Frame) -> TermColumns:
        """The term's columns for these rows."""
        return self._product(frame, None)

    def derivatives(self, frame: Frame, column: str) -> list[TermColumns]:
        """Their derivative in a numeric column: by the product rule, the sum of these."""
        return [self._product(frame, factor) for factor in self.factors if factor.column == column]

    def _product(self, frame: Frame, differentiated: Factor | None) -> TermColumns:
        cell, factors, bases = np.zeros(frame.n_rows, np.intp), list[Floats | Mask](), []
        for factor in self.factors:
            if factor in self.categories:
                levels, shown = self.categories[factor]
                place = np.full(len(levels.values), -1)
                place[shown] = np.arange(len(shown))
                place = place[levels.codes(frame)]
                cell = cell * len(shown) + np.maximum(place, 0)
                factors.append(place >= 0)
            elif spline := self.splines.get(factor):
                values = frame.columns[factor.column]
                bases.append(spline.derivative(values) if factor == differentiated else spline.basis(values))
            elif factor == differentiated:
                factors.append(factor.derivative(frame.columns[factor.column]))
            else:
                factors.append(frame.evaluate(factor))
        value = np.ascontiguousarray(reduce(np.multiply, factors or [np.ones(frame.n_rows)]), float)
        layers = (reduce(np.multiply, functions, value) for functions in product(*bases))
        return TermColumns(tuple(Indicator(cell, layer, self.n_cells) for layer in layers))


@dataclass(frozen=True, eq=False)
class Design:
    """The columns of one part of a model."""

    terms: tuple[CodedTerm, ...]

    @property
    def width(self) -> int:
        return sum(term.width for term in self.terms)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(name for term in self.terms for name in term.names)

    def spans(self) -> Iterator[tuple[CodedTerm, slice]]:
        start = 0
        for term in self.terms:
            yield term, slice(start, start + term.width)
            start += term.width

    def matrix(self, frame: Frame) -> Floats:
        """Rows × columns. For many rows, prefer `times`."""
        transposed = np.empty((self.width, frame.n_rows))
        for term, span in self.spans():
            term.at(frame).write(transposed[span])
        return transposed.T

    def times(self, frame: Frame, coefficients: Floats) -> Floats:
        """Xβ"""
        total = np.zeros(frame.n_rows)
        for term, span in self.spans():
            total += term.at(frame).times(coefficients[span])
        return total

    def without(self, term: CodedTerm) -> "Design":
        return Design(tuple(other for other in self.terms if other is not term))


INTERCEPT = CodedTerm((), {})
CONSTANT = Design((INTERCEPT,))


@dataclass(frozen=True, eq=False)
class RandomDesign:
    """The columns whose coefficients vary by group."""

    group: tuple[str, ...]
    design: Design

    @property
    def group_name(self) -> str:
        return ":".join(self.group)


@dataclass(frozen=True, eq=False)
class Designs:
    """The designs that the models of one analysis choose from. Parts with the same terms share one."""

    count: Design
    inflation: Design
    hurdle: Design
    offsets: tuple[Factor, ...]
    levels: Mapping[str, Levels]
    """Of each column that is used as a category."""
    fixed: Mapping[str, Levels] = field(default_factory=dict)
    """Of each column in an `fe()` term. They absorb the intercept, so `count` then has none."""
    random: Mapping[str, tuple[RandomDesign, ...]] = field(default_factory=dict)
    """The random terms that go with `count`, `inflation` and `hurdle`."""
    splines: Mapping[Factor, Spline] = field(default_factory=dict)
    """The knots, which every part and every refit shares."""
    dispersion: Design = CONSTANT

    @property
    def all_levels(self) -> Mapping[str, Levels]:
        """Of each column in which a new row must have a value that was fitted."""
        return {**self.fixed, **self.levels}

    @property
    def random_terms(self) -> list[RandomDesign]:
        return list(dict.fromkeys(term for terms in self.random.values() for term in terms))

    def without_random(self, group: tuple[str, ...]) -> "Designs":
        kept = {role: tuple(t for t in terms if t.group != group) for role, terms in self.random.items()}
        return replace(self, random=kept)

    def offset(self, frame: Frame) -> Floats | None:
        return sum(map(frame.evaluate, self.offsets), np.zeros(())) if self.offsets else None

    def cells(self, frame: Frame) -> dict[str, Indices]:
        """Each row's cell in every interaction of categories."""
        cells = {}
        for term in (*self.count.terms, *self.inflation.terms, *self.dispersion.terms):
            if len(crossed := [levels for levels, _ in term.categories.values()]) > 1:
                codes = tuple(levels.codes(frame) for levels in crossed)
                cells[term.name] = np.ravel_multi_index(codes, [len(levels.values) for levels in crossed])
        return cells

    def intercepts_only(self) -> "Designs":
        """The null model. It keeps fixed effects, the dispersion's terms and a hurdle's for the offset."""
        exposures = [term for term in self.hurdle.terms if term.factors in [(f,) for f in self.offsets]]
        hurdle = Design((INTERCEPT, *exposures)) if exposures else CONSTANT
        return replace(self, count=Design(()) if self.fixed else CONSTANT, inflation=CONSTANT, hurdle=hurdle)


def build_designs(sample: Sample, formula: Formula, spec: ModelSpec) -> Designs:
    if formula.count.fixed and formula.dispersion.terms:
        raise InputError(
            f"The dispersion cannot have predictors beside fe({formula.count.fixed[0]}), which biases it. "
            "Use a random intercept or an ordinary category instead, or keep the Poisson, whose robust "
            "errors allow for any spread."
        )
    fixed = {column: _fixed_levels(sample, column) for column in formula.count.fixed}
    terms = (*formula.count.terms, *((factor,) for factor in sample.derived))
    formula = replace(formula, count=replace(formula.count, terms=terms))
    offsets = offset_factors(spec)
    inflation, hurdle = formula.zero or Side(), formula.hurdle
    # Longer exposure makes a zero rarer; without this term a hurdle would credit that to the predictors.
    varying = [(f,) for f in offsets if np.ptp(sample.frame.columns[f.column]) > 0]
    hurdle = replace(hurdle, terms=tuple(dict.fromkeys([*hurdle.terms, *varying])))
    sides = (formula.count, inflation, hurdle)
    factors = {factor for side in (*sides, formula.dispersion) for factor in side.factors}
    categories = {factor.column for factor in factors if _is_category(sample, factor)}
    levels = {name: _levels(sample, name) for name in sorted(categories)}
    for name, label in spec.references:
        levels[name] = _with_reference(levels.get(name), sample.dataset.column(name), label)
    splines = {factor: learn_spline(sample, factor) for factor in formula.factors if factor.is_spline}
    random = {
        role: tuple(_random_design(sample, term, levels) for term in side.random)
        for role, side in zip(("count", "inflation", "hurdle"), sides, strict=True)
    }
    ordinary = [replace(side, random=()) for side in sides]
    designs = {side: side_design(sample, side, levels, splines) for side in dict.fromkeys(ordinary)}
    if not all(side.terms or side.intercept for side in sides):
        raise InputError("Each side of the formula needs an intercept or a predictor.")
    count, of_inflation, of_hurdle = (designs[side] for side in ordinary)
    dispersion = (
        side_design(sample, formula.dispersion, levels, splines) if formula.dispersion.terms else CONSTANT
    )
    return Designs(count, of_inflation, of_hurdle, offsets, levels, fixed, random, splines, dispersion)


def _fixed_levels(sample: Sample, column: str) -> Levels:
    levels = _levels(sample, column)
    if (count := len(levels.values)) > MAX_FIXED_LEVELS:
        raise InputError(f"fe({column}) has {count:,} levels, and the limit is {MAX_FIXED_LEVELS:,}.", column)
    if count == 1:
        raise InputError(
            f"“{column}” has one value in the rows used, so fe({column}) has no groups to tell apart. "
            "Take it out of the formula.",
            column,
        )
    return levels


def offset_factors(spec: ModelSpec) -> tuple[Factor, ...]:
    return (
        *([Factor(spec.exposure, "log")] if spec.exposure else []),
        *([Factor(spec.offset)] if spec.offset else []),
    )


def _random_design(sample: Sample, term: RandomTerm, levels: Mapping[str, Levels]) -> RandomDesign:
    design = side_design(sample, term.effects, levels, {})
    for slope in design.terms:
        if slope.width > 1:
            raise InputError(
                f"{term} cannot be fitted. A random slope needs a number, or a category with two levels "
                f"beside an intercept. For “{slope.name}”, use "
                f"(1 | {term.group_name}/{slope.factors[0].column})."
            )
    return RandomDesign(term.group, design)


def _is_category(sample: Sample, factor: Factor) -> bool:
    return factor.forces_category or sample.dataset.column(factor.column).kind is Kind.CATEGORY


def _levels(sample: Sample, name: str) -> Levels:
    column, values = sample.dataset.column(name), sample.frame.columns[name]
    if column.kind is Kind.CATEGORY:
        return Levels(column, np.flatnonzero(np.bincount(values.astype(np.intp))).astype(float))
    return Levels(column, np.unique(values))


def _with_reference(levels: Levels | None, column: Column, label: str) -> Levels:
    if levels is None:
        raise InputError(f"“{column.name}” is not a category in the formula, so it has no reference level.")
    if (code := find_level(levels.labels, label)) is not None:
        return replace(levels, reference=code)
    known = ", ".join(levels.labels[:12]) + (", …" if len(levels.labels) > 12 else "")
    raise InputError(
        f"“{column.name}” has no level “{label}” in the rows used. It has: {known}.", column.name
    )


def side_design(
    sample: Sample, side: Side, levels: Mapping[str, Levels], splines: Mapping[Factor, Spline]
) -> Design:
    """A category drops its reference level where the model already holds the rest of its term."""
    terms = [INTERCEPT] if side.intercept and not side.fixed else []
    spanned = {frozenset[Factor]()} if side.intercept else set()
    for factors in side.terms:
        categories = {}
        for factor in (factor for factor in factors if _is_category(sample, factor)):
            own = levels[factor.column]
            shown = np.arange(len(own.values))
            rest = frozenset(factors) - {factor}
            if rest in spanned and len(shown) > 1:
                shown = np.delete(shown, own.reference)
            categories[factor] = (own, shown)
        spanned |= {frozenset(factors), *(frozenset(factors) - {factor} for factor in categories)}
        spanned |= set(map(frozenset, straightened(factors)))
        terms.append(CodedTerm(factors, categories, {f: splines[f] for f in factors if f.is_spline}))
    design = Design(tuple(terms))
    if design.width > MAX_COEFFICIENTS:
        raise InputError(
            f"The formula needs {design.width:,} coefficients, and the limit is {MAX_COEFFICIENTS:,}. "
            + widest_term_hint(design)
        )
    return design


def widest_term_hint(design: Design) -> str:
    widest = max(design.terms, key=lambda term: term.width, default=INTERCEPT)
    if widest.width < max(3, design.width / 2):
        return "Use fewer predictors."
    return (
        f"“{widest.name}” alone takes {widest.width:,}. If it identifies rows, remove it from the "
        "predictors. Otherwise merge some of its levels, or put it in fe() if you do not need their "
        "estimates."
    )
