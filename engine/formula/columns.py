"""Rows of a design, held so that the products that Newton's method needs are cheap."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate

import numpy as np
from scipy import sparse

from engine.arrays import Floats, Indices, Mask

_SYMMETRIC_PRODUCT_FROM = 20
_MANY_ROWS, _PIECE_ROWS = 4_096, 1_024
_MOST_SCALED = 2_000_000  # cells; a larger copy would be fresh memory each time
_FEW_CELLS, _CELLS_FOR_THREADS = 6, 500


@dataclass(frozen=True, eq=False)
class Indicator:
    """Columns in which each row has one entry: which column that is, and its value."""

    cell: Indices
    value: Floats
    width: int

    def take(self, rows: slice | Indices) -> "Indicator":
        return Indicator(self.cell[rows], self.value[rows], self.width)

    def __abs__(self) -> "Indicator":
        return Indicator(self.cell, np.abs(self.value), self.width)

    def restricted(self, kept: Mask) -> "Indicator":
        place = np.maximum(np.cumsum(kept) - 1, 0)
        return Indicator(place[self.cell], self.value * kept[self.cell], int(kept.sum()))

    def times(self, coefficients: Floats) -> Floats:
        return self.value * (coefficients[self.cell] if self.width > 1 else coefficients)

    def write(self, out: Floats) -> None:
        """Fill `out`, which has a line for each column."""
        out[:] = self.value if self.width == 1 else (self.cell == np.arange(self.width)[:, None]) * self.value

    def stacked_sums(self, weights: Floats) -> Floats:
        """`weighted_sum` of each of several equal runs of rows, whose weights come one run a line."""
        runs, products = len(weights), self.value * weights.ravel()
        if self.width == 1:
            return np.asarray(products.reshape(runs, -1).sum(axis=1, keepdims=True))
        cells = self.cell + np.repeat(np.arange(runs) * self.width, weights.shape[1])
        return np.asarray(np.bincount(cells, products, runs * self.width), float).reshape(runs, -1)

    def weighted_sum(self, weights: Floats) -> Floats:
        return np.asarray(np.bincount(self.cell, weights * self.value, self.width), float)

    def cross(self, weights: Floats, other: "Indicator") -> Floats:
        if other is self:
            return np.diag(self.weighted_sum(weights * self.value))
        pairs = Indicator(self.cell * other.width + other.cell, self.value, self.width * other.width)
        return pairs.weighted_sum(weights * other.value).reshape(self.width, other.width)

    def cross_dense(self, scaled: Floats) -> Floats:
        return np.array([self.weighted_sum(column) for column in scaled]).reshape(-1, self.width).T

    def matrix(self) -> sparse.csr_array:
        starts = np.arange(len(self.cell) + 1)
        return sparse.csr_array((self.value, self.cell, starts), shape=(len(self.cell), self.width))


@dataclass(frozen=True, eq=False)
class TermColumns:
    """One term's columns: an indicator, or with a spline one for each of its functions, side by side."""

    layers: tuple[Indicator, ...]

    def __abs__(self) -> "TermColumns":
        return TermColumns(tuple(abs(layer) for layer in self.layers))

    def scaled(self, by_row: Floats | float) -> "TermColumns":
        return TermColumns(tuple(replace(layer, value=layer.value * by_row) for layer in self.layers))

    def _shares(self, by_column: Floats) -> Iterator[tuple[Indicator, Floats]]:
        for place, layer in enumerate(self.layers):
            yield layer, by_column[place * layer.width : (place + 1) * layer.width]

    def times(self, coefficients: Floats) -> Floats:
        return reduce(np.add, (layer.times(own) for layer, own in self._shares(coefficients)))

    def write(self, out: Floats) -> None:
        for layer, own in self._shares(out):
            layer.write(own)

    def stacked_sums(self, weights: Floats) -> Floats:
        return np.hstack([layer.stacked_sums(weights) for layer in self.layers])

    def weighted_sums(self, weights: Floats) -> Floats:
        """weights @ X, for many lines of weights."""
        return np.hstack([weights @ layer.matrix() for layer in self.layers])


@dataclass(frozen=True, eq=False)
class Columns:
    """The dense columns, transposed, and then those of each term with many levels."""

    dense: Floats
    indicators: tuple[Indicator, ...] = ()

    def placed(self) -> list[tuple[Indicator, slice]]:
        """Each indicator, with its place among all the columns."""
        starts = accumulate((term.width for term in self.indicators), initial=len(self.dense))
        return [(term, slice(at, at + term.width)) for term, at in zip(self.indicators, starts, strict=False)]

    @property
    def width(self) -> int:
        return len(self.dense) + sum(term.width for term in self.indicators)

    def take(self, rows: slice | Indices) -> "Columns":
        dense = self.dense[:, rows] if isinstance(rows, slice) else self.dense.take(rows, axis=1)
        return Columns(dense, tuple(term.take(rows) for term in self.indicators))

    def times(self, coefficients: Floats) -> Floats:
        if not self.indicators:
            return coefficients * self.dense[0] if len(self.dense) == 1 else coefficients @ self.dense
        dense = coefficients[: len(self.dense)] @ self.dense
        return sum((term.times(coefficients[span]) for term, span in self.placed()), dense)

    def weighted_sum(self, weights: Floats) -> Floats:
        dense = self.dense @ weights if len(weights) < _MANY_ROWS else _cross(self.dense, weights[None])[:, 0]
        if not self.indicators:
            return dense
        return np.concatenate([dense, *(term.weighted_sum(weights) for term in self.indicators)])

    def cross(self, weights: Floats, other: "Columns") -> Floats:
        """X' diag(weights) Z"""
        if other is self and self.dense.size > _MOST_SCALED and len(weights) > _MANY_ROWS:
            halves = slice(len(weights) // 2), slice(len(weights) // 2, None)
            return np.asarray(sum((half := self.take(rows)).cross(weights[rows], half) for rows in halves))
        if not (self.indicators or other.indicators):
            if other is self and len(self.dense) >= _SYMMETRIC_PRODUCT_FROM and (sign := _sign(weights)):
                rooted = self.dense * np.sqrt(sign * weights)
                return np.asarray(sign * rooted.dot(rooted.T))  # BLAS computes only half of this
            return _cross(self.dense, other.dense * weights)
        product, scaled = np.empty((self.width, other.width)), other.dense * weights
        product[: len(self.dense), : len(scaled)] = _cross(self.dense, scaled)
        for term, rows in self.placed():
            product[rows, : len(scaled)] = term.cross_dense(scaled)
        for partner, span in other.placed():
            if other is self:
                product[: span.start, span] = product[span, : span.start].T
            else:
                product[: len(self.dense), span] = partner.cross_dense(self.dense * weights).T
            for term, rows in self.placed():
                if other is not self or rows.start >= span.start:
                    product[rows, span] = term.cross(weights, partner)
        return product

    def quadratic_forms(self, matrix: Floats, other: "Columns") -> Floats:
        """x' M z for each row, at a cost that does not grow with a category's number of levels."""
        a, b = len(self.dense), len(other.dense)
        mine, theirs = ([(span.start + t.cell, t.value) for t, span in one.placed()] for one in (self, other))
        through = matrix[:a, :b].T @ self.dense
        for row, value in mine:
            through += matrix[row, :b].T * value
        total = np.einsum("jn,jn->n", through, other.dense)
        for column, weight in theirs:
            total += weight * np.einsum("jn,jn->n", matrix[:a, column], self.dense)
            for row, value in mine:
                total += weight * value * matrix[row, column]
        return np.asarray(total)

    def matrix(self) -> sparse.csr_array:
        """Rows × columns."""
        return sparse.hstack(
            [sparse.csr_array(self.dense.T), *(own.matrix() for own in self.indicators)], "csr"
        )

    def grouped(self, membership: sparse.csr_array | sparse.csc_array) -> Floats:
        """membership @ X"""
        indicators = ((membership @ term.matrix()).toarray() for term in self.indicators)
        return np.hstack([membership @ self.dense.T, *indicators])


def _sign(values: Floats) -> int:
    """The one that they all share, or 0."""
    return -1 if values.max(initial=0) <= 0 else int(values.min() >= 0)


def _cross(left: Floats, right: Floats) -> Floats:
    """left @ right.T, in pieces if the rows are many.

    BLAS multiplies small matrices without first copying them. And `@` keeps the interpreter lock, so that
    other threads wait, unless its result has over 500 cells; `dot` always lets go, but copies a slice.
    """
    n, cells = left.shape[1], len(left) * len(right)
    if n < _MANY_ROWS or not cells:
        return left @ right.T
    if cells <= _FEW_CELLS:
        return np.array([[line.dot(other) for other in right] for line in left])
    pieces = max(n // _PIECE_ROWS, _CELLS_FOR_THREADS // cells + 1)
    cut = n - n % pieces
    a, b = (own[:, :cut].reshape(len(own), pieces, -1).swapaxes(0, 1) for own in (left, right))
    return np.asarray((a @ b.mT).sum(axis=0) + left[:, cut:] @ right[:, cut:].T)
