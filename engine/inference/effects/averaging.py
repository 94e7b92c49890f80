"""Averages over rows of the mean with one column set to a value, and of its slope in one column.

One pass serves every column. A column recomputes only the terms that hold it, and all the gradients
come from one matrix product for each block of rows.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Indices, Mask
from engine.families.terms import COUNT, RowTerms
from engine.fitting.fit import Fit
from engine.fitting.threads import BLOCK_ROWS, map_blocks
from engine.formula.columns import TermColumns
from engine.formula.description import Factor
from engine.formula.design import CodedTerm, Design
from engine.formula.sample import Frame
from engine.inference.effects.delta import (
    Quantities,
    aliases,
    differentiate,
    judge,
    judge_means,
    multiplies_mean,
)
from engine.inference.memory import once_per_fit
from engine.progress import Progress
from engine.structures.distribution import Predictors
from engine.structures.predictive import Predictive

_CELLS_IN_BLOCK = 3_000_000
_CELLS_IN_CACHE = 65_536
_SPARSE_FROM = 24


@dataclass(frozen=True, eq=False)
class Population:
    """The rows to average over."""

    frame: Frame
    shares: Floats

    @staticmethod
    def of(fit: Fit) -> "Population":
        return Population(fit.sample.frame, fit.sample.frequencies / fit.sample.n)

    def draw(self, count: int, sizes: Floats, order: Indices) -> "Population":
        """A stratified sample along `order`, whose average is exact for anything proportional to `sizes`."""
        reach = np.cumsum((self.shares * sizes)[order])
        marks = (np.arange(count) + np.random.default_rng(0).random(count)) * (reach[-1] / count)
        rows, repeats = np.unique(order[np.searchsorted(reach[:-1], marks, "right")], return_counts=True)
        return Population(self.frame.take(rows), repeats * (reach[-1] / count) / sizes[rows])


def average_means(
    fit: Fit,
    population: Population,
    settings: Mapping[str, Floats],
    progress: Progress,
    kept: Mapping[str, float] | None = None,
) -> dict[str, Quantities]:
    """For each column and each of its values, the average mean if every row had that value.

    For a column in `kept`, each row adds that multiple of its own value.
    """
    scaled = [
        name for name, values in settings.items() if values[1:].size and not kept and only_scales(fit, name)
    ]
    tried = {**settings, **{name: settings[name][:1] for name in scaled}}

    def means(block: "_Block", name: str) -> "list[_Piece]":
        return block.means(name, tried[name], (kept or {}).get(name, 0.0))

    sums = _sum(fit, population, {name: len(values) for name, values in tried.items()}, means, progress)
    sums |= {name: _scaled(fit, name, settings[name], *sums[name]) for name in scaled}
    totals = fit.sample.totals_in(population.frame)
    ceiling = np.inf if totals is None else float(population.shares @ totals)
    return {column: replace(judge_means(fit, *own), ceiling=ceiling) for column, own in sums.items()}


def only_scales(fit: Fit, column: str) -> bool:
    """Whether the column multiplies every row's mean alike, so that one average serves all its values."""
    is_alone = all(
        holder.span and {factor.column for factor in holder.term.factors} == {column}
        for holder in _holders(fit).get(column, [])
    )
    return is_alone and multiplies_mean(fit, {column}) and not (aliases(fit) or fit.coordinates.flat.size)


@np.errstate(all="ignore")
def _scaled(
    fit: Fit, column: str, values: Floats, mean: Floats, gradient: Floats, estimable: Mask
) -> tuple[Floats, Floats, Mask]:
    """From the mean at the first of these values to those at all."""
    changes, frame = np.zeros((len(values), len(fit.parameters))), Frame(len(values), {column: values})
    for holder in _holders(fit).get(column, []):
        rows = Design((holder.term,)).matrix(frame)
        changes[:, fit.spans[COUNT]][:, holder.span] = rows - rows[0]
    ratios = np.exp(changes @ fit.parameters)
    return mean * ratios, (gradient + mean * changes) * ratios[:, None], estimable.repeat(len(values))


def average_slopes(
    fit: Fit, population: Population, columns: Sequence[str], progress: Progress
) -> dict[str, Quantities]:
    sums = _sum(fit, population, dict.fromkeys(columns, 1), _Block.slope, progress)
    return {column: judge(fit, *totals, unit=0.0) for column, totals in sums.items()}


@np.errstate(all="ignore")
def stand_ins(fit: Fit, population: Population, column: str, values: Floats, count: int) -> Population:
    """At most `count` rows that give the same means; exactly so where the column multiplies the mean."""
    if population.frame.n_rows <= count:
        return population
    block = _Block(fit, _holders(fit), population)
    tried = values[[0, len(values) // 2, -1]]
    sizes = np.sum([block.at(column, np.array([value]))[0].mean() for value in tried], axis=0)
    if not 0 < sizes.sum() < np.inf:
        sizes = np.ones(len(sizes))
    return population.draw(count, sizes, np.argsort(sizes))


@dataclass(frozen=True, eq=False)
class _Holder:
    """A term that holds a column, or one that is made from it."""

    part: str
    term: CodedTerm
    coefficients: Floats
    span: slice | None
    """Within its part; None for an offset."""


_Holders = Mapping[str, list[_Holder]]
_Entries = list[tuple[_Holder, TermColumns]]


@once_per_fit
def _holders(fit: Fit) -> _Holders:
    every = [_Holder(COUNT, CodedTerm((f,), {}), np.ones(1), None) for f in fit.designs.offsets]
    for part in fit.predictors:
        coefficients = fit.coefficients(part)
        every += [_Holder(part, term, coefficients[span], span) for term, span in fit.design(part).spans()]
    holders = defaultdict(list)
    for holder in every:
        for column in {factor.column for factor in fit.ready_made.written(holder.term.factors)}:
            holders[column].append(holder)
    return dict(holders)


@dataclass(frozen=True, eq=False)
class _Piece:
    """A block's share of some averages, one a line."""

    values: Floats
    estimable: Mask
    by_row: Mapping[str, Floats]
    """Derivatives in each row's linear predictors, which reach the gradient through the design as it is.

    Empty if `direct` is the whole gradient."""
    direct: Floats
    """The gradient through the terms that hold the column."""
    replaced: list[slice] = field(default_factory=list)
    """The parameters for which `direct` is the whole gradient."""


class _Block:
    def __init__(self, fit: Fit, holders: _Holders, population: Population) -> None:
        self._fit, self._holders = fit, holders
        self._frame, self._shares = population.frame, population.shares
        self._predictive = fit.population(self._frame)

    def at(self, column: str, values: Floats, kept: float = 0.0) -> tuple[Predictive, _Entries, _Entries]:
        """The rows once for each value, with the entries of the column's terms before and after."""
        holders, frame, at = self._holders.get(column, []), self._frame, self._predictive.at
        ready_made = self._fit.ready_made
        others = {factor.column for holder in holders for factor in holder.term.factors}
        others.update(*(ready_made.recipes[name].parents for name in ready_made.followers(column)))
        columns = {name: np.tile(frame.columns[name], len(values)) for name in others - {column}}
        columns[column] = np.repeat(values, frame.n_rows)
        if kept:
            columns[column] += np.tile(kept * frame.columns[column], len(values))
        repeated = Frame(frame.n_rows * len(values), ready_made.completed(columns, column))
        before = [(holder, holder.term.at(frame)) for holder in holders]
        after = [(holder, holder.term.at(repeated)) for holder in holders]
        parts = {
            part: np.tile(eta - _total(before, part), len(values)) + _total(after, part)
            for part, eta in at.parts.items()
        }
        return Predictive(self._predictive.distribution, Predictors(parts, at.phi)), before, after

    def means(self, column: str, values: Floats, kept: float) -> list[_Piece]:
        step = max(1, _CELLS_IN_CACHE // self._frame.n_rows)
        return [self._means(column, values[i : i + step], kept) for i in range(0, len(values), step)]

    def _means(self, column: str, values: Floats, kept: float) -> _Piece:
        fit, shape = self._fit, (len(values), self._frame.n_rows)
        predictive, before, after = self.at(column, values, kept)
        mean = differentiate(fit, Predictive.mean, predictive)
        by_row = {name: slope.reshape(shape) * self._shares for name, slope in mean.first.items()}
        estimable = np.ones(len(values), bool)
        for part, alias in aliases(fit).items():
            rest = self._aliased[part] - _total(before, part, alias.change)
            noticed = np.tile(rest, len(values)) + _total(after, part, alias.change)
            estimable &= (np.abs(noticed).reshape(shape) <= alias.tolerance).all(axis=1)
        replaced = [self._places(holder) for holder, _ in after]
        averages = mean.value.reshape(shape) @ self._shares
        return _Piece(averages, estimable, by_row, self._direct(after, by_row), replaced)

    def slope(self, column: str) -> list[_Piece]:
        fit, holders = self._fit, self._holders.get(column, [])
        # A straight line rises alike in every row, so one row and the sums over all of them will do.
        is_straight = all(holder.term.factors == (Factor(column),) for holder in holders)
        frame, first = self._as_one_row if is_straight else (self._frame, self._mean.first)
        entries = [
            (holder, one.scaled(rate))
            for moved, rate in fit.ready_made.rates(frame.columns, column).items()
            for holder in holders
            for one in holder.term.derivatives(frame, moved)
        ]
        rises = {part: _total(entries, part) for part in dict.fromkeys(entry[0].part for entry in entries)}
        estimable = True
        for part, alias in aliases(fit).items():
            size = _total([(holder, abs(columns)) for holder, columns in entries], part, alias.scales)
            estimable &= not np.any(np.abs(_total(entries, part, alias.change)) > alias.tolerance * size)
        value = sum(np.sum(first[part] * rise) for part, rise in rises.items())
        direct = self._direct(entries, {name: slope[None] for name, slope in first.items()})
        by_row: dict[str, Floats] = {}
        for part, rise in rises.items():
            if is_straight:
                direct += rise * self._bend_gradients[part]
            else:
                by_row = {name: by_row.get(name, 0) + own * rise for name, own in self._bends(part).items()}
        return [_Piece(np.array([value], float), np.array([estimable]), by_row, direct)]

    @cached_property
    def _as_one_row(self) -> tuple[Frame, dict[str, Floats]]:
        sums = {name: slope.sum(keepdims=True) for name, slope in self._mean.first.items()}
        return self._frame.take(slice(1)), sums

    def _bends(self, part: str) -> dict[str, Floats]:
        """The derivatives of the mean's slope in this part's linear predictor."""
        return {name: self._mean.second[min(name, part), max(name, part)][None] for name in self._mean.first}

    @cached_property
    def _bend_gradients(self) -> dict[str, Floats]:
        parts = list(self._mean.first)
        return dict(zip(parts, self._through_design([self._bends(part) for part in parts]), strict=True))

    def gradients(self, pieces: Sequence[_Piece]) -> Floats:
        by_row = [piece.by_row for piece in pieces if piece.by_row]
        is_through = np.concatenate([np.full(len(piece.values), bool(piece.by_row)) for piece in pieces])
        gradients = np.vstack([piece.direct for piece in pieces])
        if by_row:
            replaced = np.zeros(gradients.shape, bool)
            ends = np.cumsum([len(piece.values) for piece in pieces])
            for piece, own in zip(pieces, np.split(replaced, ends[:-1]), strict=True):
                for places in piece.replaced:
                    own[:, places] = True
            gradients[is_through] += self._through_design(by_row, replaced[is_through])
        return gradients

    def _through_design(
        self, by_row: Sequence[Mapping[str, Floats]], replaced: Mask | bool = False
    ) -> Floats:
        """The gradients that these derivatives in the linear predictors give."""
        fit, of_count = self._fit, np.vstack([own[COUNT] for own in by_row])
        gradients = np.zeros((len(of_count), len(fit.parameters)))
        for name, span in fit.spans.items():
            if any(name in own for own in by_row):  # most means do not depend on the dispersion
                lines = [own[name] if name in own else 0 * own[COUNT] for own in by_row]
                weights = of_count if name == COUNT else np.vstack(lines)
                gradients[:, span] = _weighted_sums(fit.design(name), self._frame, weights)
        gradients = np.where(replaced, 0, gradients)
        if fit.fixed:
            gradients += of_count @ fit.fixed.at(self._frame).total(fit.fixed.following)
        return gradients

    @cached_property
    def _mean(self) -> RowTerms:
        """Its derivatives are weighted by each row's share."""
        mean = differentiate(self._fit, Predictive.mean, self._predictive, twice=True)
        for derivative in (*mean.first.values(), *mean.second.values()):
            derivative *= self._shares
        return mean

    @cached_property
    def _aliased(self) -> dict[str, Floats]:
        fit = self._fit
        return {part: fit.predictor_change(part, self._frame, a.change) for part, a in aliases(fit).items()}

    def _places(self, holder: _Holder) -> slice:
        start = self._fit.spans[holder.part].start
        return slice(start + holder.span.start, start + holder.span.stop) if holder.span else slice(0)

    def _direct(self, entries: _Entries, by_row: Mapping[str, Floats]) -> Floats:
        direct = np.zeros((len(by_row[COUNT]), len(self._fit.parameters)))
        for holder, columns in entries:
            if holder.span:
                direct[:, self._places(holder)] += columns.stacked_sums(by_row[holder.part])
        return direct


def _total(entries: _Entries, part: str, instead: Floats | None = None) -> Floats:
    """What these terms add to a part's linear predictor, perhaps with other coefficients for that part."""
    total: Floats = np.zeros(())
    for holder, columns in entries:
        if holder.part == part and (instead is None or holder.span):
            coefficients = holder.coefficients if instead is None else instead[holder.span]
            total = total + columns.times(coefficients)
    return total


def _weighted_sums(design: Design, frame: Frame, weights: Floats) -> Floats:
    """weights @ X, for many lines of weights at once."""
    sums = np.empty((len(weights), design.width))
    is_narrow = np.array([t.width < _SPARSE_FROM for t in design.terms for _ in range(t.width)], bool)
    narrow = Design(tuple(t for t in design.terms if t.width < _SPARSE_FROM))
    sums[:, is_narrow] = weights @ narrow.matrix(frame)
    for term, span in design.spans():
        if term.width >= _SPARSE_FROM:
            sums[:, span] = term.at(frame).weighted_sums(weights)
    return sums


def _sum(
    fit: Fit,
    population: Population,
    sizes: Mapping[str, int],
    pieces_of: Callable[[_Block, str], list[_Piece]],
    progress: Progress,
) -> dict[str, tuple[Floats, Floats, Mask]]:
    """For each column, its `sizes[column]` values, their gradients and whether they are estimable."""
    if not sizes:
        return {}
    holders, frame, count = _holders(fit), population.frame, sum(sizes.values())
    aliases(fit)  # found once, before the threads want them
    step = min(BLOCK_ROWS, _CELLS_IN_BLOCK // max(count, min(len(fit.parameters), 200)))

    def work(rows: slice) -> tuple[Floats, Floats, Mask]:
        block, pieces = _Block(fit, holders, Population(frame.take(rows), population.shares[rows])), []
        for column in sizes:
            progress.check()
            pieces += pieces_of(block, column)
        values, estimable = [piece.values for piece in pieces], [piece.estimable for piece in pieces]
        return np.concatenate(values), block.gradients(pieces), np.concatenate(estimable)

    blocks = [slice(start, start + step) for start in range(0, frame.n_rows, step)]
    values, gradients, estimable = zip(*map_blocks(work, blocks, frame.n_rows * count, progress), strict=True)
    cuts = np.cumsum(list(sizes.values()))[:-1]
    with np.errstate(all="ignore"):
        totals = (sum(values), sum(gradients), np.all(estimable, axis=0))
    return dict(zip(sizes, zip(*(np.split(total, cuts) for total in totals), strict=True), strict=True))
