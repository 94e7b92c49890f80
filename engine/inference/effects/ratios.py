"""Rate ratios and odds ratios, each for a comparison that can be put into words.

A ratio is worked out from rows of the design that differ only in what is compared, so it is right whatever
the transforms, the interactions and the coding of categories.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product
from typing import Literal, NamedTuple

import numpy as np

from engine.data.dataset import Kind
from engine.families.terms import COUNT, DISPERSION
from engine.fitting.covariance import critical_value, two_sided_p
from engine.fitting.fit import Fit
from engine.formula.description import Factor
from engine.formula.design import CodedTerm
from engine.formula.sample import Frame

# With a standard deviation in this range, one unit is a step that readers can picture.
_USUAL_SPREAD = (0.25, 30.0)
_YEAR = 365.25
LARGEST_LOG = math.log(1e12)


class Change(NamedTuple):
    """`between` is from one value to another; `step` and `doubling` hold wherever they start."""

    column: str
    kind: Literal["between", "step", "doubling"]
    before: float
    after: float


@dataclass(frozen=True, eq=False)
class Comparison:
    term: CodedTerm
    changes: tuple[Change, ...]
    """More than one makes a ratio of ratios."""
    held: Mapping[str, float]
    """The values of other columns on which the ratio depends."""
    is_along_curve: bool = False

    @property
    def columns(self) -> frozenset[str]:
        """Those that change, and those that are held."""
        return frozenset([*(change.column for change in self.changes), *self.held])


@dataclass(frozen=True, eq=False)
class Ratio:
    comparison: Comparison
    log: float
    se: float
    df: float
    coefficient: str | None = None
    """The name of the coefficient, if the ratio rests on just one."""

    @property
    def value(self) -> float:
        return math.exp(self.log)

    @property
    def interval(self) -> tuple[float, float]:
        margin = self.se * float(critical_value(self.df))
        return math.exp(self.log - margin), math.exp(self.log + margin)

    @property
    def p(self) -> float:
        return two_sided_p(self.log / self.se, self.df)


def has_ratios(fit: Fit, part: str) -> bool:
    """A probit part has none."""
    return part in (COUNT, DISPERSION) or fit.link == "logit"


def ratios(fit: Fit, part: str) -> list[Ratio]:
    """Those that the data determine."""
    if part not in fit.limit.parts or not has_ratios(fit, part):
        return []
    return list(filter(None, ratios_for(fit, part, planned(fit, part))))


def planned(fit: Fit, part: str) -> list[Comparison]:
    """What to compare, for each coefficient of the part."""
    return list(_Planner(fit, part).comparisons())


def usual_change(fit: Fit, part: str, column: str) -> Change:
    """One change by which to judge a number: its step, or from quartile to quartile if it is a curve."""
    return _Planner(fit, part).usual_change(column)


def ratios_for(fit: Fit, part: str, comparisons: Sequence[Comparison]) -> list[Ratio | None]:
    """None for one that the data do not determine."""
    if not comparisons:
        return []
    gradients = np.zeros((len(comparisons), len(fit.parameters)))
    gradients[:, fit.spans[part]] = contrasts = design_contrasts(fit, part, comparisons)
    estimates = [estimate for estimate in fit.estimates if estimate.part == part]
    found: list[Ratio | None] = [None] * len(comparisons)
    logs, errors = gradients @ fit.parameters, fit.errors(gradients)
    is_moderate = np.abs(logs) + errors.margins() < LARGEST_LOG
    for j in np.flatnonzero(is_moderate & (errors.se > 0)).tolist():
        used = [estimates[place] for place in np.flatnonzero(contrasts[j])]
        if all(estimate.state == "regular" and estimate.se for estimate in used):
            numbers = float(logs[j]), float(errors.se[j]), float(errors.df[j])
            found[j] = Ratio(comparisons[j], *numbers, used[0].term if len(used) == 1 else None)
    return found


def design_contrasts(fit: Fit, part: str, comparisons: Sequence[Comparison]) -> np.ndarray:
    """For each comparison, the difference of design rows; or the difference of differences."""
    design, levels = fit.design(part), fit.designs.levels
    corners = [
        {**comparison.held, **dict(zip((c.column for c in comparison.changes), values, strict=True))}
        for comparison in comparisons
        for values in product(*((change.before, change.after) for change in comparison.changes))
    ]
    columns = {}
    for name in {factor.column for factor in fit.factors}:
        any_value = levels[name].values[0] if name in levels else 1.0
        columns[name] = np.array([corner.get(name, any_value) for corner in corners])
    rows = design.matrix(Frame(len(corners), fit.ready_made.completed(columns)))
    contrasts = []
    for block in np.split(rows, np.cumsum([2 ** len(c.changes) for c in comparisons])[:-1]):
        while len(block) > 1:
            block = block[1::2] - block[::2]
        contrasts.append(block[0])
    return np.array(contrasts)


def _written(fit: Fit, term: CodedTerm) -> CodedTerm:
    """The term in the columns that any ready-made one follows from."""
    factors = fit.ready_made.written(term.factors)
    categories = dict(term.categories)
    for place, factor in enumerate(factors):
        if factor not in term.factors and (levels := fit.designs.levels.get(factor.column)):
            spelt = next(own for own in fit.factors if own.column == factor.column)
            factors = (*factors[:place], spelt, *factors[place + 1 :])
            categories[spelt] = levels, np.delete(np.arange(len(levels.values)), levels.reference)
    return CodedTerm(factors, categories)


class _Planner:
    """Decides what to compare for each coefficient of one part."""

    def __init__(self, fit: Fit, part: str) -> None:
        self._sample, self._levels = fit.sample, fit.designs.levels
        self._terms = [_written(fit, term) for term in fit.design(part).terms if term.factors]
        self._spellings: dict[str, set[Factor]] = {}
        for factor in (factor for term in self._terms for factor in term.factors):
            self._spellings.setdefault(factor.column, set()).add(factor)
        self._numeric_change, self._resting = cache(self._find_numeric_change), cache(self._find_resting)

    def comparisons(self) -> Iterator[Comparison]:
        traced: set[str] = set()
        for term in self._terms:
            names = {factor.column for factor in term.factors}
            if names & self._sample.paired:
                continue
            if not any(map(self._is_curved, names)):
                yield from self._of_coefficients(term)
            elif len(names) == 1 and not names <= traced | self._levels.keys():
                traced |= names
                yield from self._along_curve(term)

    def usual_change(self, name: str) -> Change:
        if not self._is_curved(name):
            return self._numeric_change(next(iter(self._spellings[name])))
        stops = self._sample.quartiles(name)
        return Change(name, "between", stops[0], stops[-1])

    def _is_curved(self, name: str) -> bool:
        """Whether the ratio for a change in the column depends on where the change starts."""
        factors = self._spellings[name]
        return len(factors) > 1 or any(factor.is_curved for factor in factors)

    def _of_coefficients(self, term: CodedTerm) -> Iterator[Comparison]:
        for choice in product(*(self._choices(term, factor) for factor in term.factors)):
            # A category that has a coefficient for every level says where, not what, is compared.
            where = {change.column: change.after for change in choice if change.before == change.after}
            if changes := tuple(change for change in choice if change.column not in where):
                yield Comparison(term, changes, self._held(changes) | where)

    def _choices(self, term: CodedTerm, factor: Factor) -> list[Change]:
        if factor not in term.categories:
            return [self._numeric_change(factor)]
        levels, shown = term.categories[factor]
        has_reference = len(shown) < len(levels.values)
        return [
            Change(factor.column, "between", levels.values[levels.reference] if has_reference else to, to)
            for to in levels.values[shown]
        ]

    def _along_curve(self, term: CodedTerm) -> Iterator[Comparison]:
        name = term.factors[0].column
        for before, after in pairwise(self._sample.quartiles(name)):
            changes = (Change(name, "between", before, after),)
            yield Comparison(term, changes, self._held(changes), is_along_curve=True)

    def _held(self, changes: tuple[Change, ...]) -> dict[str, float]:
        changed = {change.column for change in changes}
        return {
            factor.column: self._resting(factor.column)
            for term in self._terms
            if changed <= {factor.column for factor in term.factors}
            for factor in term.factors
            if factor.column not in changed
        }

    def _find_resting(self, name: str) -> float:
        """Where the column's terms vanish; but its median if the data never go there, or for a spline."""
        if name in self._levels:
            return float(self._levels[name].values[self._levels[name].reference])
        if any(factor.is_spline for factor in self._spellings[name]):
            return self._sample.quantiles(name, 0.5)[0]
        values = self._sample.frame.columns[name]
        vanishing = float(all(factor.is_log for factor in self._spellings[name]))
        return (
            vanishing if values.min() <= vanishing <= values.max() else self._sample.quantiles(name, 0.5)[0]
        )

    def _find_numeric_change(self, factor: Factor) -> Change:
        name, sample = factor.column, self._sample
        if factor.is_log:
            return Change(name, "doubling", 1.0, 2.0)
        values, kind = sample.frame.columns[name], sample.dataset.column(name).kind
        ends = sample.two_values(name)
        if ends is not None and (not sample.plain_slopes or ends.tolist() == [0, 1]):
            return Change(name, "between", *ends.tolist())
        spread = math.sqrt(sample.average((values - sample.average(values)) ** 2))
        step = 10.0 ** math.floor(math.log10(spread)) if spread else 1.0
        if _USUAL_SPREAD[0] <= spread <= _USUAL_SPREAD[1] or (kind is Kind.COUNT and step < 1):
            step = 1.0
        return Change(name, "step", 0.0, _YEAR if kind is Kind.DATE and step >= 100 else step)
