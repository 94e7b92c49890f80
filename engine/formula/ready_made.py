"""Predictors that were worked out from others beforehand, such as age_sq beside age.

Such a column cannot stay fixed while its parents change. The fit uses it as it stands; whatever moves a
predictor afterwards moves it too.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from engine.arrays import Floats
from engine.formula.description import Factor, Term

_TRIED_ROWS = 1_000
_TRIED_PARENTS, _RELATED = 4, 0.3
# A relation must leave at most this share of the variance that a straight line leaves.
_LEFT_OVER = 0.01
_SINGLE_PRECISION = 1e-6
_SPARE_VALUES = 2
_ENOUGH_FOR_NEIGHBOURS = 100
# Small whole numbers were counted or coded, not rounded from a formula.
_EXACT_BELOW = 1_000


class Shape(NamedTuple):
    """A kind of relation: a sum of products of powers of the parents, each perhaps transformed first."""

    words: str
    powers: tuple[tuple[int, ...], ...]
    """Each product's exponents, one for each parent. The last product is the shape itself."""
    written: Factor = Factor("")
    """How a formula would have it."""
    inner: Callable[[Floats], Floats] = np.asarray
    inner_slope: Callable[[Floats], Floats] = np.ones_like


_LINE = ((0,), (1,))
_PRODUCT = Shape("the product", ((0, 0), (1, 0), (0, 1), (1, 1)))
_CURVES = (
    Shape("the square", (*_LINE, (2,)), Factor("", "power", 2)),
    Shape("the logarithm", _LINE, Factor("", "log"), np.log, np.reciprocal),
    # A formula has no log(x + 1). Like a root, and unlike a log, it has no one ratio for a doubling.
    Shape("the logarithm", _LINE, Factor("", "sqrt"), np.log1p, lambda x: 1 / (1 + x)),
    Shape("the square root", _LINE, Factor("", "sqrt"), np.sqrt, lambda x: 0.5 / np.sqrt(x)),
    Shape("the cube", (*_LINE, (2,), (3,)), Factor("", "power", 3)),
)


@dataclass(frozen=True, eq=False)
class Recipe:
    """How a column follows from its parents. They are centred and scaled, to keep the digits."""

    parents: tuple[str, ...]
    shape: Shape
    centres: Floats
    scales: Floats
    coefficients: Floats

    @np.errstate(all="ignore")
    def products(self, columns: Mapping[str, Floats], differentiated: str = "") -> Floats:
        """One a line; or their derivatives in a parent."""
        lines = np.ones((len(self.shape.powers), len(columns[self.parents[0]])))
        for place, parent in enumerate(self.parents):
            x = (self.shape.inner(columns[parent]) - self.centres[place]) / self.scales[place]
            for line, power in zip(lines, (powers[place] for powers in self.shape.powers), strict=True):
                if parent != differentiated:
                    line *= x**power
                else:
                    line *= power * x ** max(power - 1, 0) / self.scales[place]
        return lines

    def of(self, columns: Mapping[str, Floats]) -> Floats:
        return self.coefficients @ self.products(columns)

    @np.errstate(all="ignore")
    def derivative(self, columns: Mapping[str, Floats], parent: str) -> Floats:
        return self.coefficients @ self.products(columns, parent) * self.shape.inner_slope(columns[parent])

    @property
    def is_plain(self) -> bool:
        """Whether it is a mere multiple of its shape, with nothing centred."""
        return not self.coefficients[:-1].any()


@dataclass(frozen=True, eq=False)
class ReadyMade:
    recipes: Mapping[str, Recipe]
    """By column. One that is a parent of another comes before it."""

    def among(self, columns: Collection[str]) -> "ReadyMade":
        """For a model that has only these columns."""
        return ReadyMade(
            {name: own for name, own in self.recipes.items() if {name, *own.parents} <= {*columns}}
        )

    def written(self, term: Term) -> Term:
        """The term as a formula would have it without ready-made columns: age_sq becomes I(age**2)."""
        factors: list[Factor] = []
        for factor in term:
            if recipe := self.recipes.get(factor.column):
                form = factor if factor.is_computed else recipe.shape.written
                factors += self.written(tuple(replace(form, column=parent) for parent in recipe.parents))
            else:
                factors.append(factor)
        return tuple(factors)

    def columns_of(self, term: Term) -> list[str]:
        """Those of the term as it is `written`."""
        return [factor.column for factor in self.written(term)]

    def sources(self, column: str) -> set[str]:
        """The columns, themselves not ready-made, that this one follows from; or else itself."""
        return {factor.column for factor in self.written((Factor(column),))}

    def followers(self, column: str) -> list[str]:
        return [name for name in self.recipes if name != column and column in self.sources(name)]

    def completed(self, columns: Mapping[str, Floats], moved: str | None = None) -> dict[str, Floats]:
        """With those worked out anew that follow the `moved` column; by default, all."""
        complete = dict(columns)
        for name in self.recipes if moved is None else self.followers(moved):
            complete[name] = self.recipes[name].of(complete)
        return complete

    def rates(self, columns: Mapping[str, Floats], moved: str) -> dict[str, Floats | float]:
        """The derivative in the `moved` column of itself and of those that follow it."""
        rates: dict[str, Floats | float] = {moved: 1.0}
        for name in self.followers(moved):
            recipe = self.recipes[name]
            moving = (parent for parent in recipe.parents if parent in rates)
            rates[name] = sum(recipe.derivative(columns, parent) * rates[parent] for parent in moving)
        return rates


def find_ready_made(numbers: Mapping[str, Floats], two_levelled: Mapping[str, Floats]) -> ReadyMade:
    """Relations are sought on some rows, and must then hold on all, to within the columns' rounding.

    A category with two levels can be a parent in a product, but is never ready-made.
    """
    columns = {**numbers, **two_levelled}
    if not numbers or len(columns) < 2:
        return ReadyMade({})
    some = _some_rows(columns)
    found = [pair for pair in _relations(some, numbers.keys()) if _holds(*pair, columns, some)]
    order = list(columns)

    def doubt(pair: tuple[str, Recipe]) -> tuple[int, bool, bool, int]:
        """A relation can hold both ways, as for a square and a root. Names and the formula's order decide."""
        name, recipe = pair
        is_named_after = any(parent.casefold() in name.casefold() for parent in recipe.parents)
        latest = max(map(order.index, recipe.parents))
        return len(recipe.parents), not recipe.is_plain, not is_named_after, latest - order.index(name) > 0

    kept: dict[str, Recipe] = {}
    for name, recipe in sorted(found, key=lambda pair: (doubt(pair), max(map(order.index, pair[1].parents)))):
        if name not in kept and not any(name in _ancestry(parent, kept) for parent in recipe.parents):
            kept[name] = recipe
    return ReadyMade({name: kept[name] for name in sorted(kept, key=lambda name: len(_ancestry(name, kept)))})


def _ancestry(name: str, recipes: Mapping[str, Recipe]) -> set[str]:
    parents = recipes[name].parents if name in recipes else ()
    return {name}.union(*(_ancestry(parent, recipes) for parent in parents))


def _some_rows(columns: Mapping[str, Floats]) -> dict[str, Floats]:
    """A random few, with each column's extremes. Columns that do not vary are left out."""
    n_rows = len(next(iter(columns.values())))
    rows = np.arange(min(n_rows, _TRIED_ROWS))
    if n_rows > _TRIED_ROWS:
        ends = [end(values) for values in columns.values() for end in (np.argmin, np.argmax)]
        rows = np.r_[np.random.default_rng(0).integers(n_rows, size=_TRIED_ROWS), ends]
    return {name: own for name, values in columns.items() if np.ptp(own := values[rows])}


def _relations(some: Mapping[str, Floats], numbers: Collection[str]) -> Iterator[tuple[str, Recipe]]:
    """Each column is tried against only those most related to it, so that many predictors cost little."""
    names = list(some)
    if len(names) < 2:
        return
    standard = _standardised(np.array([some[name] for name in names]))
    # A centred square or product is uncorrelated with its parents, but their sizes are related.
    sizes = _standardised(np.abs(standard))
    crossed = np.abs(standard @ sizes.T)
    related = np.max([np.abs(standard @ standard.T), sizes @ sizes.T, crossed], axis=0)
    np.fill_diagonal(related, 0)
    for child in (place for place, name in enumerate(names) if name in numbers):
        closest = np.argsort(-related[child], kind="stable")[:_TRIED_PARENTS]
        pairs: set[tuple[int, ...]] = set()
        for parent in closest[related[child, closest] > _RELATED]:
            could_be_curve = names[parent] in numbers and _is_smooth(standard[child], standard[parent])
            if could_be_curve and (curve := _curve(names[child], names[parent], some)):
                yield names[child], curve
            pairs |= {tuple(sorted((parent, other))) for other in _partners(child, parent, standard)}
        for pair in sorted(pairs):
            if product := _fitted(names[child], tuple(names[place] for place in pair), _PRODUCT, some):
                yield names[child], product


def _standardised(lines: Floats) -> Floats:
    """Centred, and of length 1; or zero, if only rounding error is left."""
    centred = lines - lines.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    is_constant = lengths <= 1e-12 * np.linalg.norm(lines, axis=1, keepdims=True)
    return np.asarray(centred / np.where(is_constant, np.inf, lengths))


@np.errstate(all="ignore")
def _partners(child: int, parent: int, standard: Floats) -> list[int]:
    """The columns b for which the parent a, b and ab nearly give the child: all the regressions at once."""
    a, n_rows = standard[parent], standard.shape[1]
    c = standard[child] - (standard[child] @ a) * a
    with_a, b_c, ab_c = standard @ a, standard @ c, standard @ (a * c)
    b_b, ab_a, squares = 1 - with_a**2, standard @ a**2, standard**2
    b_ab = squares @ a - with_a * ab_a
    ab_ab = squares @ a**2 - with_a**2 / n_rows - ab_a**2 - b_ab**2 / b_b
    left_by_line = c @ c - b_c**2 / b_b
    left = left_by_line - (ab_c - b_ab * b_c / b_b) ** 2 / ab_ab
    is_close = (left_by_line > 1e-12) & (b_b > 1e-12) & (left < _LEFT_OVER * left_by_line)
    return [int(b) for b in np.flatnonzero(is_close) if b not in (child, parent)]


def _is_smooth(child: Floats, parent: Floats) -> bool:
    """Whether neighbours along the parent miss a straight line alike. Noise gives a ratio of 2."""
    left = (child - (child @ parent) * parent)[np.argsort(parent)]
    return len(left) < _ENOUGH_FOR_NEIGHBOURS or bool(np.sum(np.diff(left) ** 2) < 1.5 * left @ left)


def _curve(child: str, parent: str, some: Mapping[str, Floats]) -> Recipe | None:
    """The simplest shape that holds."""
    recipes = (_fitted(child, (parent,), shape, some) for shape in _CURVES)
    return next((own for own in recipes if own and _holds(child, own, some, some)), None)


@np.errstate(all="ignore")
def _fitted(child: str, parents: tuple[str, ...], shape: Shape, some: Mapping[str, Floats]) -> Recipe | None:
    """None unless the shape explains nearly all that a straight line does not, on enough distinct values."""
    values, raw = some[child], np.array([some[parent] for parent in parents])
    inner = shape.inner(raw)
    if not np.isfinite(inner).all() or not np.ptp(inner, axis=1).all():
        return None
    by_line = _least_squares(np.vstack([np.ones(len(values)), _standardised(raw)]), values)[1]
    recipe = Recipe(parents, shape, inner.mean(axis=1), inner.std(axis=1), np.empty(0))
    coefficients, left = _least_squares(recipe.products(some), values)
    if by_line <= 1e-12 * len(values) * values.var() or left > _LEFT_OVER * by_line:
        return None
    distinct = np.unique(raw, axis=1).shape[1]
    plain = replace(recipe, centres=0 * recipe.centres, scales=np.abs(inner).max(axis=1))
    (multiple,), _ = _least_squares(plain.products(some)[-1:], values)
    plain = replace(plain, coefficients=np.r_[0 * coefficients[:-1], multiple])
    if distinct > _SPARE_VALUES and _holds(child, plain, some, some):
        return plain
    # A curve passes through any few points. But a 0/1 column for one cell of four is a product.
    is_one_cell = len(np.unique(values)) == 2 and all(len(np.unique(line)) == 2 for line in raw)
    if distinct >= len(coefficients) + _SPARE_VALUES or (distinct == len(coefficients) and is_one_cell):
        return replace(recipe, coefficients=coefficients)
    return None


def _least_squares(lines: Floats, values: Floats) -> tuple[Floats, float]:
    coefficients = np.asarray(np.linalg.lstsq(lines.T, values)[0], float)
    return coefficients, float(np.sum((values - coefficients @ lines) ** 2))


def _holds(child: str, recipe: Recipe, columns: Mapping[str, Floats], some: Mapping[str, Floats]) -> bool:
    allowed: Floats | float = _rounding(some[child])
    for parent in recipe.parents:
        if (some[parent] % 1).any():  # whole numbers are taken to be exact
            slopes = np.abs(recipe.derivative(columns, parent))
            allowed = allowed + _rounding(some[parent]) * (slopes + np.median(slopes) / 4)
    return bool((np.abs(columns[child] - recipe.of(columns)) <= allowed).all())


def _rounding(values: Floats) -> float:
    """The last digit that the largest values have, which serves for decimals and for significant digits."""
    largest = np.unique(np.abs(values))[-20:]
    least = _SINGLE_PRECISION * largest[-1]
    if largest[-1] < _EXACT_BELOW and not (values % 1).any():
        return float(least)
    units = 10.0 ** np.arange(np.ceil(np.log10(least)), np.log10(largest[-1]) - 1)
    multiples = largest / units[:, None]
    is_rounded = (np.abs(multiples - multiples.round()) < 1e-7 * multiples + 1e-9).all(axis=1)
    return float(units[is_rounded].max(initial=least))
