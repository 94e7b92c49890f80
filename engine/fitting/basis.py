"""A design in whitened coordinates, where no result can depend on a predictor's units.

The columns are orthogonal with mean square 1, so a step of length 1 moves the linear predictor by 1 in
root mean square. Terms with many levels stay sparse, and are whitened through their coefficients. The
widest category comes last and is only scaled, so that its block of any Hessian stays diagonal.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dgeqrf, dpotrf

from engine.arrays import Floats, Indices, Mask
from engine.fitting.coordinates import product
from engine.fitting.threads import blocks, in_blocks, map_blocks
from engine.formula.columns import Columns, Indicator
from engine.formula.design import CONSTANT, INTERCEPT, CodedTerm, Design
from engine.formula.sample import Frame
from engine.progress import Progress

_SPARSE_FROM = 7
_ELIMINATED_FROM = 80
_FAR_OUT = 8.0  # standard deviations
_QR_ROWS, _QR_PANEL = 4_096, 32
# What earlier columns leave of a column, for it to count as their combination: relative to its spread
# (loose enough for single-precision files), to its size, and in a Gram matrix, where errors are squared.
_LEFT_OF_SPREAD, _LEFT_OF_SIZE, _LEFT_IN_GRAM = 2e-7, 1e-13, 1e-11


@dataclass(frozen=True, eq=False)
class Basis:
    design: Design
    columns: Columns
    mixing: Floats | None
    """From whitened coordinates to coefficients of `columns`; None where those are whitened already."""
    to_design: Floats
    """From whitened coordinates to the design's coefficients."""
    kept: Mask
    """The design's columns that are not combinations of earlier ones."""
    order: Indices
    """The sample's rows as `columns` holds them. Values for rows are given and returned in this order."""
    n_levels: int = 0
    """How many of the last coordinates each move just one level of the last indicator."""
    frame: Frame | None = None
    """From which the columns were made."""
    whole: "Basis | None" = None
    """If these are only some of the rows for which the columns were whitened."""

    @property
    def rank(self) -> int:
        return int(self.to_design.shape[1])

    @property
    def n_rows(self) -> int:
        return int(self.columns.dense.shape[1])

    def take(self, rows: Indices) -> "Basis":
        whole = self.whole or (self if len(rows) < self.n_rows else None)
        return replace(self, columns=self.columns.take(rows), order=self.order[rows], whole=whole)

    @cached_property
    def level_units(self) -> Floats:
        """How far a step of 1 in each of those coordinates moves its level."""
        return (
            np.ones(0) if self.mixing is None else self.mixing.diagonal()[self.rank - self.n_levels :].copy()
        )

    def mix(self, theta: Floats) -> Floats:
        """From coordinates, one set a column, to the coefficients of `columns`."""
        if self.mixing is None:
            return theta
        first = self.rank - self.n_levels
        mixed = self.mixing[:, :first] @ theta[:first]
        if self.n_levels:
            mixed[first:] += (theta[first:].T * self.level_units).T
        return mixed

    def unmix(self, sums: Floats) -> Floats:
        """From sums over `columns`, one set a line, to sums over the whitened columns."""
        if self.mixing is None:
            return sums
        if not self.n_levels:
            return sums @ self.mixing
        first = self.rank - self.n_levels
        return np.concatenate([sums @ self.mixing[:, :first], sums[..., first:] * self.level_units], axis=-1)

    def times(self, theta: Floats) -> Floats:
        return self.columns.times(self.mix(theta))

    def weighted_sum(self, weights: Floats) -> Floats:
        return self.unmix(self.columns.weighted_sum(weights))

    def gram(self, weights: Floats, progress: Progress) -> Floats:
        """X' diag(weights) X"""
        return self.unmix(self.unmix(_gram(self.columns, weights, progress)).T)

    def solve(self, gram: Floats, sums: Floats) -> Floats:
        """A solution of the normal equations, which may be singular, for a matrix that `gram` gave."""
        first = self.rank - self.n_levels
        border, diagonal = gram[first:, :first], gram.diagonal()[first:]
        inverses = 1 / np.where(diagonal > 1e-14 * gram.diagonal().max(), diagonal, np.inf)
        complement = gram[:first, :first] - border.T * inverses @ border
        rest = np.linalg.lstsq(complement, sums[:first] - sums[first:] * inverses @ border, 1e-12)[0]
        return np.concatenate([rest, (sums[first:] - border @ rest) * inverses])

    def project(self, values: Floats) -> Floats:
        """The least-squares coordinates of a linear predictor."""
        if self.whole:
            return self.solve(self.gram(np.ones(self.n_rows), Progress()), self.weighted_sum(values))
        return self.weighted_sum(values) / self.n_rows

    @cached_property
    def constant(self) -> Floats:
        """The coordinates of a predictor that is 1 in every row, or as near as the design allows."""
        if self.mixing is None and INTERCEPT in self.design.terms:  # whitening leaves it first, as ±1
            return np.asarray(np.eye(1, self.rank)[0] / self.columns.dense[0, 0])
        return self.whole.constant if self.whole else self.project(np.ones(self.n_rows))

    @property
    def has_constant(self) -> bool:
        return bool(self.constant @ self.constant > 1 - 1e-9)

    @cached_property
    def reach(self) -> float:
        """No step of length 1 moves any row's linear predictor further than this."""
        if self.mixing is not None:
            return math.sqrt((self.whole or self).n_rows)
        return math.sqrt(self.leverages().max())

    def leverages(self) -> Floats:
        """Each row's, times the number of rows. For a level with one row in 500, it is about 500."""
        inverse = None if self.mixing is None else product(self.mixing, self.mixing.T)

        def work(rows: slice) -> Floats:
            own = self.columns.take(rows)
            if inverse is None:
                return np.asarray(np.einsum("jn,jn->n", own.dense, own.dense))
            return own.quadratic_forms(inverse, own)

        return in_blocks(work, self.n_rows, Progress())

    @cached_property
    def centred_columns(self) -> Floats:
        """The coordinates of each of the design's columns less its mean; 0 for one that is not kept."""
        columns = np.zeros_like(self.to_design)
        columns[self.kept] = np.linalg.inv(self.to_design[self.kept]).T
        centred = columns - np.outer(columns @ self.constant, self.constant) * self.has_constant
        centred[np.linalg.norm(centred, axis=1) <= 1e-12 * np.linalg.norm(columns, axis=1)] = 0
        return centred

    @cached_property
    def long_tails(self) -> dict[int, tuple[float, float]]:
        """The columns of slopes, by level too, on values that lie far out: how far, and their spread.

        Not those that only add to an earlier slope, as the last of `g * x` do.
        """
        if self.whole or not self.frame or self.reach < _FAR_OUT:
            return self.whole.long_tails if self.whole else {}
        found, seen = dict[int, tuple[float, float]](), list[set[object]]()
        for term, span in self.design.spans():
            numbers = set[object](term.factors) - set(term.categories)
            if not numbers or numbers in seen or term.splines:
                continue
            values = term.at(self.frame).layers[0].value
            low, high, mean, spread = values.min(), values.max(), values.mean(), values.std()
            far = max(low - mean, high - mean, key=abs)
            if abs(far) > _FAR_OUT * spread > 0 and ((low < values) & (values < high)).any():  # not a flag
                found |= dict.fromkeys(range(span.start, span.stop), (float(far), float(spread)))
                seen.append(numbers)
        return found

    @cached_property
    def standardised_columns(self) -> Floats:
        """The same with a mean square of 1, but for the constant."""
        varying = self.centred_columns[self.centred_columns.any(axis=1)]
        return np.asarray(varying / np.linalg.norm(varying, axis=1, keepdims=True))


def constant_basis(order: Indices) -> Basis:
    return Basis(CONSTANT, Columns(np.ones((1, len(order)))), None, np.eye(1), np.ones(1, bool), order)


def whiten(design: Design, frame: Frame, order: Indices, progress: Progress) -> Basis:
    """The basis for the rows of `frame`, taken in the given order."""
    wide = [term for term in design.terms if _stays_sparse(term, len(order))]
    is_sparse = np.repeat([term in wide for term in design.terms], [term.width for term in design.terms])
    used = {factor.column for term in design.terms for factor in term.factors}
    frame = Frame(frame.n_rows, {name: frame.columns[name] for name in used})
    dense_design = Design(tuple(term for term in design.terms if term not in wide))
    dense = _DenseColumns(dense_design, frame, order, progress)
    kept = np.ones(design.width, bool)
    if not wide:
        kept, to_design = dense.whiten(kept)
        return Basis(design, Columns(dense.values), None, to_design, kept, order, frame=frame)

    widest = max(wide, key=lambda term: (_is_categorical(term), term.width))
    wide = [*(term for term in wide if term is not widest), widest]

    def layers(term: CodedTerm) -> list[Indicator]:
        return [layer.take(order) for layer in term.at(frame).layers]

    indicators = [layer for own in map_blocks(layers, wide, len(order), progress) for layer in own]
    starts = {term: range(span.start, span.stop, term.n_cells) for term, span in design.spans()}
    spans = [slice(start, start + term.n_cells) for term in wide for start in starts[term]]
    in_indicators = np.concatenate([np.arange(span.start, span.stop) for span in spans])
    while True:
        kept[~is_sparse], dense_to_design = dense.whiten(kept[~is_sparse])
        restricted = [term.restricted(kept[span]) for term, span in zip(indicators, spans, strict=True)]
        columns = Columns(dense.values, tuple(term for term in restricted if term.width))
        place = np.r_[np.flatnonzero(kept & ~is_sparse), in_indicators[kept[in_indicators]]]
        as_written = np.argsort(place)
        gram = _gram(columns, np.full(len(order), 1 / len(order)), progress)
        independent, root = _ordered_cholesky(gram[np.ix_(as_written, as_written)], progress)
        if independent.all():
            break
        kept[place[as_written[~independent]]] = False
        dense = _DenseColumns(dense_design, frame, order, progress)
    n_levels = restricted[-1].width if _is_categorical(widest) else 0
    if n_levels < _ELIMINATED_FROM or (mixing := _levels_apart(gram, n_levels)) is None:
        n_levels, mixing = 0, solve_triangular(root, np.eye(len(root)))[np.argsort(as_written)]
    to_design = np.zeros((design.width, len(root)))
    to_design[~is_sparse] = dense_to_design @ mixing[: len(dense.values)]
    to_design[place[len(dense.values) :]] = mixing[len(dense.values) :]
    return Basis(design, columns, mixing, to_design, kept, order, n_levels, frame)


def _levels_apart(gram: Floats, n_levels: int) -> Floats | None:
    """A mixing that scales the last columns, and takes each level's mean out of the others before it whitens
    them. None if too little of those is left to do so safely."""
    first = len(gram) - n_levels
    sizes = gram.diagonal()[first:]
    means = gram[first:, :first] / sizes[:, None]
    root, failed = dpotrf(gram[:first, :first] - gram[:first, first:] @ means)
    if failed or (root.diagonal() ** 2 <= _LEFT_IN_GRAM * gram.diagonal()[:first]).any():
        return None
    mixing = np.diag(np.r_[np.zeros(first), sizes**-0.5])
    mixing[:, :first] = np.vstack([np.eye(first), -means]) @ solve_triangular(root, np.eye(first))
    return mixing


def _is_categorical(term: CodedTerm) -> bool:
    return len(term.categories) == len(term.factors)


def _stays_sparse(term: CodedTerm, n_rows: int) -> bool:
    """Slopes by level can be ill-conditioned, so they stay dense, which is more exact, for longer."""
    return term.n_cells >= _SPARSE_FROM and term.width * n_rows > (
        20_000 if _is_categorical(term) else 10_000_000
    )


def _gram(columns: Columns, weights: Floats, progress: Progress) -> Floats:
    def work(rows: slice) -> Floats:
        block = columns.take(rows)
        return block.cross(weights[rows], block)

    return reduce(np.add, map_blocks(work, blocks(0, len(weights)), len(weights), progress))


class _DenseColumns:
    """Built, factorised and whitened a block at a time, in place."""

    def __init__(self, design: Design, frame: Frame, order: Indices, progress: Progress) -> None:
        self._blocks, self._progress = blocks(0, len(order)), progress
        self.values = np.empty((design.width, len(order)))
        # Centring first keeps the digits of columns such as timestamps, which vary little for their size.
        self._centres = np.zeros(design.width)
        self._centred = INTERCEPT in design.terms
        if self._centred:
            spaced = order[:: len(order) // 256 + 1]
            self._centres[1:] = design.matrix(frame.take(spaced)).mean(axis=0)[1:]

        def build(rows: slice) -> Floats:
            block, part = self.values[:, rows], frame.take(order[rows])
            for term, span in design.spans():
                term.at(part).write(block[span])
            block -= self._centres[:, None]
            return stacked_roots(block.T)

        self._root = np.vstack(map_blocks(build, self._blocks, len(order), progress)) / np.sqrt(len(order))

    def whiten(self, wanted: Mask) -> tuple[Mask, Floats]:
        """Which of the wanted columns are kept, and the map from the new coordinates to coefficients."""
        root = _triangle(self._root)
        spread = np.linalg.norm(root[int(self._centred) :], axis=0)
        kept, transform = whitening(root, wanted, spread, self._centres)

        def rotate(rows: slice) -> None:
            self.values[: kept.sum(), rows] = transform.T @ self.values[:, rows]

        map_blocks(rotate, self._blocks, self.values.shape[1], self._progress)
        self.values = self.values[: kept.sum()]
        transform[:1] -= self._centres @ transform
        return kept, transform


def stacked_roots(matrix: Floats) -> Floats:
    """A short matrix with the same cross-products, found in pieces that fit the cache."""
    return np.vstack([_triangle(matrix[i : i + _QR_ROWS]) for i in range(0, len(matrix), _QR_ROWS)])


def whitening(root: Floats, wanted: Mask, spread: Floats, centres: Floats) -> tuple[Mask, Floats]:
    """Which wanted columns of `root` are not combinations of earlier ones, and the map that whitens them."""
    kept, floor = wanted.copy(), np.maximum(_LEFT_OF_SPREAD * spread, _LEFT_OF_SIZE * np.abs(centres))
    while True:
        triangle = _triangle(root[:, kept])
        left = np.zeros(kept.sum())
        left[: min(triangle.shape)] = np.abs(np.diag(triangle))
        dependent = np.flatnonzero(kept)[left <= floor[kept]]
        if not dependent.size:
            break
        kept[dependent[0]] = False
    transform = np.zeros((len(kept), kept.sum()))
    transform[kept] = solve_triangular(triangle, np.eye(kept.sum()))
    return kept, transform


def _triangle(matrix: Floats) -> Floats:
    """R of a QR decomposition. NumPy's would keep the other threads waiting."""
    if not matrix.size:
        return np.zeros((min(matrix.shape), matrix.shape[1]))
    width = matrix.shape[1]
    return np.asarray(np.triu(dgeqrf(matrix, lwork=_QR_PANEL * width)[0][:width]))


def _ordered_cholesky(gram: Floats, progress: Progress) -> tuple[Mask, Floats]:
    """An upper factor that passes over each column that depends on earlier ones."""
    root, failed = dpotrf(gram)
    if not failed and (root.diagonal() ** 2 > _LEFT_IN_GRAM * gram.diagonal()).all():
        return np.ones(len(gram), bool), root
    root, independent = np.zeros_like(gram), np.zeros(len(gram), bool)
    for j in range(len(gram)):
        progress.check()
        left = gram[j, j:] - root[:j, j] @ root[:j, j:]
        independent[j] = left[0] > _LEFT_IN_GRAM * gram[j, j]
        if independent[j]:
            root[j, j:] = left / np.sqrt(left[0])
    return independent, root
