"""A model as its formula describes it, before it meets any data."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, TypeAlias

import numpy as np

from engine.arrays import Floats
from engine.spec import DEFAULT_MODELS, DEFAULT_WITH_FIXED_EFFECTS, DEFAULT_WITH_TOTAL, ModelSpec

BARE_NAME = r"""[^\s~|+\-*:()`^/,=<>"'\[\]{}]+"""
NUMBER = re.compile(r"\d*\.?\d+")

Transform: TypeAlias = Literal["", "log", "sqrt", "power", "C", "spline"]

SPLINE_DF = 3


def quote(name: str) -> str:
    """A column's name as a formula must spell it."""
    if re.fullmatch(BARE_NAME, name) and not NUMBER.fullmatch(name):
        return name
    return "`" + name.replace("`", "``") + "`"


def unquote(token: str) -> str | None:
    """The column that a formula spells so, if the token can be a column."""
    if len(token) > 2 and token.startswith("`"):
        return token[1:-1].replace("``", "`")
    return token if token and quote(token) == token else None


@dataclass(frozen=True)
class Factor:
    """A column, perhaps transformed."""

    column: str
    transform: Transform = ""
    power: float = 2
    df: int = SPLINE_DF
    """A spline's degrees of freedom."""

    @property
    def name(self) -> str:
        """As tables show it, without backticks."""
        return self._around(self.column)

    def __str__(self) -> str:
        return self._around(quote(self.column))

    def _around(self, column: str) -> str:
        if self.transform == "power":
            return f"I({column}**{self.power:g})"
        if self.is_spline and self.df != SPLINE_DF:
            return f"spline({column}, {self.df})"
        return f"{self.transform}({column})" if self.transform else column

    def as_code(self, variable: str, log: str = "log", power: str = "{}") -> str:
        """For a script, given the language's name for the logarithm and what it puts round a power."""
        if self.transform == "power":
            return power.format(f"{variable}^{self.power:.15g}")
        return f"{log if self.is_log else self.transform}({variable})" if self.is_computed else variable

    @property
    def forces_category(self) -> bool:
        return self.transform == "C"

    @property
    def is_computed(self) -> bool:
        """Whether it is a function of the column's numbers."""
        return self.transform not in ("", "C")

    @property
    def is_log(self) -> bool:
        return self.transform == "log"

    @property
    def is_spline(self) -> bool:
        """Then its columns come from a `Spline`, and `of` gives only the numbers that go into that."""
        return self.transform == "spline"

    @property
    def is_curved(self) -> bool:
        """Whether the effect of a step, or of a doubling, depends on where it starts."""
        return self.is_computed and not self.is_log

    def builds_on(self, other: "Factor") -> bool:
        """Whether it is a higher power of the other, which a model should then keep."""
        if self.column != other.column or self.transform != "power":
            return False
        return not other.transform or (other.transform == "power" and other.power < self.power)

    @np.errstate(all="ignore")
    def of(self, values: Floats) -> Floats:
        if self.is_log:
            return np.log(values)
        return values**self._exponent if self.is_computed else values

    @np.errstate(all="ignore")
    def derivative(self, values: Floats) -> Floats:
        if self.is_log:
            return 1 / values
        exponent = self._exponent
        return np.full(len(values), exponent) if exponent in (0, 1) else exponent * values ** (exponent - 1)

    @property
    def _exponent(self) -> float:
        return {"power": self.power, "sqrt": 0.5}.get(self.transform, 1.0)


Term: TypeAlias = tuple[Factor, ...]
"""A product of factors; the intercept is the empty product."""


def term_name(term: Term) -> str:
    return ":".join(factor.name for factor in term) or "Intercept"


def straightened(term: Term) -> list[Term]:
    """The terms that this one holds already: itself, with a straight line for one or more of its splines."""
    forms = [(factor, Factor(factor.column)) if factor.is_spline else (factor,) for factor in term]
    return list(product(*forms))[1:]


@dataclass(frozen=True)
class RandomTerm:
    """Correlated normal effects for each group: `(1 + x | site)`."""

    group: tuple[str, ...]
    """The columns whose values together mark out a group."""
    slopes: tuple[Factor, ...] = ()
    intercept: bool = True

    @property
    def group_name(self) -> str:
        return ":".join(self.group)

    @property
    def effects(self) -> "Side":
        return Side(tuple((slope,) for slope in self.slopes), self.intercept)

    def __str__(self) -> str:
        effects = " + ".join(["1" if self.intercept else "0", *map(str, self.slopes)])
        return f"({effects} | {':'.join(map(quote, self.group))})"


def _written(terms: tuple[RandomTerm, ...]) -> list[str]:
    """With (1 | a) + (1 | a:b) as (1 | a/b)."""
    texts: list[str] = []
    for before, term in zip((None, *terms), terms, strict=False):
        if before == replace(term, group=term.group[:-1]):
            texts[-1] = f"{texts[-1][:-1]}/{quote(term.group[-1])})"
        else:
            texts.append(str(term))
    return texts


@dataclass(frozen=True)
class Side:
    terms: tuple[Term, ...] = ()
    intercept: bool = True
    fixed: tuple[str, ...] = ()
    """The columns in `fe()`, which have a fixed effect for each value."""
    random: tuple[RandomTerm, ...] = ()

    @property
    def factors(self) -> tuple[Factor, ...]:
        """Of the terms, and then of the random slopes."""
        terms = (*self.terms, *(term.slopes for term in self.random))
        return tuple(dict.fromkeys(factor for term in terms for factor in term))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(factor.column for factor in self.factors))

    def recoded(self, form: Factor) -> "Side":
        """With this form of a column in place of every other."""
        terms = (tuple(dict.fromkeys(form if f.column == form.column else f for f in t)) for t in self.terms)
        return replace(self, terms=tuple(dict.fromkeys(terms)))

    def __str__(self) -> str:
        terms = [":".join(map(str, term)) for term in self.terms]
        terms += [*(f"fe({quote(column)})" for column in self.fixed), *_written(self.random)]
        return (" + ".join(terms) or "1") + ("" if self.intercept else " - 1")


@dataclass(frozen=True)
class Formula:
    outcome: str
    count: Side = Side()
    zero: Side | None = None
    """None where the formula has no `|`."""
    dispersion: Side = Side()
    """An option gives these terms, so they are no part of the formula's text."""

    @property
    def predictors(self) -> tuple[str, ...]:
        """Of the count and zero parts."""
        return tuple(dict.fromkeys(self.count.columns + (self.zero.columns if self.zero else ())))

    @property
    def groups(self) -> tuple[str, ...]:
        """The columns that put rows in groups."""
        return tuple(
            dict.fromkeys([*self.count.fixed, *(name for term in self.random for name in term.group)])
        )

    @property
    def factors(self) -> tuple[Factor, ...]:
        sides = filter(None, [self.count, self.zero, self.dispersion])
        return tuple(dict.fromkeys(factor for side in sides for factor in side.factors))

    def recoded(self, form: Factor) -> "Formula":
        return replace(self, count=self.count.recoded(form), zero=self.zero and self.zero.recoded(form))

    def keeps(self, references: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
        """The reference levels whose columns it still has."""
        columns = {factor.column for factor in self.factors}
        return tuple(pair for pair in references if pair[0] in columns)

    @property
    def hurdle(self) -> Side:
        """A hurdle's zero part. Without a `|` it copies the count part, but for the random slopes."""
        intercepts = tuple(RandomTerm(term.group) for term in self.count.random if term.intercept)
        return self.zero or replace(self.count, random=intercepts)

    @property
    def random(self) -> tuple[RandomTerm, ...]:
        return self.count.random + (self.zero.random if self.zero else ())

    def columns(self, spec: ModelSpec) -> tuple[str, ...]:
        """Every column that the analysis uses; a row with a gap in one of them is left out."""
        own = [self.outcome, *self.predictors, *self.groups, *self.dispersion.columns]
        return tuple(dict.fromkeys([*own, *spec.role_columns]))

    def __str__(self) -> str:
        return f"{quote(self.outcome)} ~ {self.count}" + (f" | {self.zero}" if self.zero else "")


def chosen_models(spec: ModelSpec, formula: Formula) -> tuple[str, ...]:
    """`spec.models`; but for the default ones, those that suit a total or fixed effects if there are any."""
    if spec.out_of is not None and set(spec.models) >= set(DEFAULT_MODELS):
        usual = DEFAULT_WITH_TOTAL[:1] if spec.out_of == 1 else DEFAULT_WITH_TOTAL
        return (*usual, *(name for name in spec.models if name not in (*DEFAULT_MODELS, *usual)))
    return (
        DEFAULT_WITH_FIXED_EFFECTS if formula.count.fixed and spec.models == DEFAULT_MODELS else spec.models
    )
