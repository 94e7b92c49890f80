"""A design in whitened coordinates, where no result can depend on a predictor's units.

The columns are orthogonal with mean square 1, so a step of length 1 moves the linear predictor by 1 in
root mean square. Terms with many levels stay sparse, and are whitened through their coefficients.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.linalg import solve_triangular

from engine.arrays import Floats, Indices, Mask
from engine.fitting.threads import blocks, map_blocks
from engine.formula.columns import Columns, Indicator
from engine.formula.design import CONSTANT, INTERCEPT, CodedTerm, Design
from engine.formula.sample import Frame
from engine.progress import Progress

_SPARSE_FROM = 7
_QR_ROWS = 4_096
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

    @property
    def rank(self) -> int:
        return int(self.to_design.shape[1])

    @property
    def n_rows(self) -> int:
        return int(self.columns.dense.shape[1])

    def take(self, rows: Indices) -> "Basis":
        return Basis(
            self.design, self.columns.take(rows), self.mixing, self.to_design, self.kept, self.order[rows]
        )

    def mix(self, theta: Floats) -> Floats:
        return theta if self.mixing is None else self.mixing @ theta

    def times(self, theta: Floats) -> Floats:
        return self.columns.times(self.mix(theta))

    def weighted_sum(self, weights: Floats) -> Floats:
        sums = self.columns.weighted_sum(weights)
        return sums if self.mixing is None else sums @ self.mixing

    def gram(self, weights: Floats, progress: Progress) -> Floats:
        """X' diag(weights) X"""
        gram = _gram(self.columns, weights, progress)
        return gram if self.mixing is None else self.mixing.T @ gram @ self.mixing

    def project(self, values: Floats) -> Floats:
        """The least-squares coordinates of a linear predictor."""
        return self.weighted_sum(values) / self.n_rows

    @cached_property
    def constant(self) -> Floats:
        """The coordinates of a predictor that is 1 in every row, or as near as the design allows."""
        return self.project(np.ones(self.n_rows))

    @property
    def has_constant(self) -> bool:
        return bool(self.constant @ self.constant > 1 - 1e-9)

    @cached_property
    def standardised_columns(self) -> Floats:
        """The coordinates of each of the design's columns, centred and scaled, but for the constant."""
        centred = np.linalg.inv(self.to_design[self.kept]).T
        sizes = np.linalg.norm(centred, axis=1)
        centred -= np.outer(centred @ self.constant, self.constant)
        spreads = np.linalg.norm(centred, axis=1)
        return np.asarray((centred / np.maximum(spreads, 1e-300)[:, None])[spreads > 1e-12 * sizes])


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
        return Basis(design, Columns(dense.values), None, to_design, kept, order)

    def indicator(term: CodedTerm) -> Indicator:
        return term.at(frame).take(order)

    indicators = map_blocks(indicator, wide, len(order), progress)
    spans = [span for term, span in design.spans() if term in wide]
    while True:
        kept[~is_sparse], dense_to_design = dense.whiten(kept[~is_sparse])
        restricted = [term.restricted(kept[span]) for term, span in zip(indicators, spans, strict=True)]
        columns = Columns(dense.values, tuple(term for term in restricted if term.width))
        place = np.r_[np.flatnonzero(kept & ~is_sparse), np.flatnonzero(kept & is_sparse)]
        as_written = np.argsort(place)
        gram = _gram(columns, np.full(len(order), 1 / len(order)), progress)[np.ix_(as_written, as_written)]
        independent, root = _ordered_cholesky(gram, progress)
        if independent.all():
            break
        kept[place[as_written[~independent]]] = False
        dense = _DenseColumns(dense_design, frame, order, progress)
    mixing = solve_triangular(root, np.eye(len(root)))[np.argsort(as_written)]
    to_design = np.zeros((design.width, len(root)))
    to_design[~is_sparse] = dense_to_design @ mixing[: len(dense.values)]
    to_design[kept & is_sparse] = mixing[len(dense.values) :]
    return Basis(design, columns, mixing, to_design, kept, order)


def _stays_sparse(term: CodedTerm, n_rows: int) -> bool:
    """Slopes by level can be ill-conditioned, so they stay dense, which is more exact, for longer."""
    only_categories = len(term.categories) == len(term.factors)
    return term.width >= _SPARSE_FROM and term.width * n_rows > (20_000 if only_categories else 10_000_000)


def _gram(columns: Columns, weights: Floats, progress: Progress) -> Floats:
    def work(rows: slice) -> Floats:
        block = columns.take(rows)
        return -block.cross(-weights[rows], block)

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
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _ordered_cholesky(gram: Floats, progress: Progress) -> tuple[Mask, Floats]:
    """An upper factor that passes over each column that depends on earlier ones."""
    root, independent = np.zeros_like(gram), np.zeros(len(gram), bool)
    for j in range(len(gram)):
        progress.check()
        left = gram[j, j:] - root[:j, j] @ root[:j, j:]
        independent[j] = left[0] > _LEFT_IN_GRAM * gram[j, j]
        if independent[j]:
            root[j, j:] = left / np.sqrt(left[0])
    return independent, root
