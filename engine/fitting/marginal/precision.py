"""The curvature of a block's joint log-density in its random effects: H = I + A'WA.

The largest grouping's effects come first. Their part of H has one small matrix for each group, and
eliminating it leaves a dense Schur complement for the other groupings.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, combinations_with_replacement

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve

from engine.arrays import Floats, Indices
from engine.fitting.marginal.blocks import Block
from engine.fitting.random import RandomEffect

_CELLS_AT_ONCE = 1_000_000
_CELLS_IN_CACHE, _FEWEST_LINES = 250_000, 500
_WELL_FILLED = 0.1


class Layout:
    """Where each effect of each group of a block lies in the vector u."""

    def __init__(self, block: Block, effects: Sequence[RandomEffect]) -> None:
        groupings = list(block.levels)
        self.effects = sorted(effects, key=lambda effect: groupings.index(effect.term.group))
        sizes = [len(block.levels[effect.term.group]) for effect in self.effects]
        self.spans = [slice(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]
        self.codes = [block.codes[effect.term.group] for effect in self.effects]
        self.size, self.n_groups = sum(sizes), sizes[0]
        self.depth = sum(effect.term.group == groupings[0] for effect in effects)
        """How many effects each group of the largest grouping has."""
        self.n_first = self.depth * self.n_groups
        self.n_rest = self.size - self.n_first
        self.unit_of_effect = np.empty(self.size, np.intp)
        for span, codes in zip(self.spans, self.codes, strict=True):
            self.unit_of_effect[span][codes] = block.unit_of_row
        self.rest = {
            s: self.codes[s] + (self.spans[s].start - self.n_first) for s in range(self.depth, len(sizes))
        }
        """For each of the other effects, each row's place in the dense part."""
        if self.rest:
            cells = np.array([self.codes[0] * self.n_rest + own for own in self.rest.values()])
            links, inverse = np.unique(cells, return_inverse=True)
            self.link_of_row = dict(zip(self.rest, inverse.reshape(cells.shape), strict=True))
            """A link is a group of the largest grouping and an effect of the rest that share a row."""
            self.link_group, self.link_rest = np.divmod(links, self.n_rest)
            self.link_starts = self.link_group.searchsorted(np.arange(self.n_groups + 1))

    def at_rows(self, u: Floats) -> list[Floats]:
        return [u[span].take(codes) for span, codes in zip(self.spans, self.codes, strict=True)]

    def summed(self, values: Sequence[Floats]) -> Floats:
        """The transpose of `at_rows`."""
        return np.concatenate([_sums(codes, own) for codes, own in zip(self.codes, values, strict=True)])

    def by_unit(self, values: Floats) -> Floats:
        return _sums(self.unit_of_effect, values)

    def linked(self, values: Floats) -> sparse.csr_array:
        """A value for each link, as groups × the rest."""
        return sparse.csr_array((values, self.link_rest, self.link_starts), (self.n_groups, self.n_rest))


def _sums(codes: Indices, values: Floats, size: int = 0) -> Floats:
    return np.asarray(np.bincount(codes, values, size), float)


def _dense_pieces(matrix: sparse.csr_array) -> Iterator[Floats]:
    """A few lines at a time, which stay in the cache."""
    step = max(_CELLS_IN_CACHE // matrix.shape[1], _FEWEST_LINES)
    for start in range(0, matrix.shape[0], step):
        yield (matrix if step >= matrix.shape[0] else matrix[start : start + step]).toarray()


def _cross_product(left: sparse.csr_array, right: sparse.csr_array) -> Floats:
    """Where most groups meet many of the rest, dense algebra is several times faster."""
    if left.nnz > _WELL_FILLED * left.shape[0] * left.shape[1]:
        return np.asarray(
            sum(a.T @ b for a, b in zip(_dense_pieces(left), _dense_pieces(right), strict=True))
        )
    return np.asarray((left.T @ right).toarray())


def _cholesky(matrices: Floats) -> Floats:
    """Away from a mode an inflated model's density can curve upwards. There this still points uphill."""
    if matrices.shape[-1] == 1 and matrices.min() > 0:
        return np.sqrt(matrices)
    try:
        return np.asarray(np.linalg.cholesky(matrices))
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(matrices)
        values = np.where(values > 1e-6, values, np.maximum(-values, 0.5))
        values = np.maximum(values, 1e-12 * values.max(axis=-1, keepdims=True))
        return np.linalg.cholesky(vectors * values[..., None, :] @ vectors.swapaxes(-1, -2))


class Precision:
    def __init__(self, layout: Layout, weights: Callable[[int, int], Floats]) -> None:
        """`weights` gives what each row adds to H for a pair of effects."""
        self._layout, depth = layout, layout.depth
        own = np.empty((layout.n_groups, depth, depth))
        for s, t in combinations_with_replacement(range(depth), 2):
            own[:, s, t] = own[:, t, s] = _sums(layout.codes[0], weights(s, t)) + (s == t)
        root = _cholesky(own)
        self.own_root: Floats = 1 / root if depth == 1 else np.asarray(np.linalg.inv(root)).swapaxes(1, 2)
        """For each group of the largest grouping, a square root of the inverse of its matrix."""
        self._own_inverse = np.einsum("gik,gjk->gij", self.own_root, self.own_root)
        self._pivots = root.diagonal(axis1=1, axis2=2).T.ravel()
        if layout.rest:
            self._eliminate(weights)

    def _eliminate(self, weights: Callable[[int, int], Floats]) -> None:
        layout, size = self._layout, self._layout.n_rest
        cross = np.zeros((layout.depth, len(layout.link_group)))
        for s in range(layout.depth):
            for t, links in layout.link_of_row.items():
                cross[s] += _sums(links, weights(s, t), cross.shape[1])
        schur = np.eye(size)
        for s, t in combinations_with_replacement(layout.rest, 2):
            sums = _sums(layout.rest[s] * size + layout.rest[t], weights(s, t), size**2).reshape(size, size)
            schur += sums if s == t else sums + sums.T
        self._regression = [
            layout.linked(line)
            for line in np.einsum("lst,tl->sl", self._own_inverse[layout.link_group], cross)
        ]
        for line, regression in zip(cross, self._regression, strict=True):
            schur -= _cross_product(layout.linked(line), regression)
        self._rest_root = _cholesky(schur)
        self._pivots = np.concatenate([self._pivots, self._rest_root.diagonal()])

    def half_log_determinants(self) -> Floats:
        """For each unit."""
        return self._layout.by_unit(np.log(self._pivots))

    def solve(self, right: Floats) -> Floats:
        layout = self._layout
        first = right[: layout.n_first].reshape(layout.depth, layout.n_groups, *right.shape[1:])
        solved = np.einsum("gst,tg...->sg...", self._own_inverse, first)
        rest = right[layout.n_first :]
        if layout.rest:
            rest = rest - sum(own.T @ line for own, line in zip(self._regression, first, strict=True))
            rest = cho_solve((self._rest_root, True), rest, check_finite=False)
            solved -= np.array([own @ rest for own in self._regression])
        return np.concatenate([solved.reshape(layout.n_first, *right.shape[1:]), rest])

    def covariance(self, s: int, t: int) -> Floats:
        """For each row, the element of H⁻¹ for two of its effects."""
        layout, (s, t) = self._layout, sorted((s, t))
        own, cross, rest = self._inverse
        if t < layout.depth:
            return own[:, s, t].take(layout.codes[0])
        return (
            cross[s].take(layout.link_of_row[t]) if s < layout.depth else rest[layout.rest[s], layout.rest[t]]
        )

    @cached_property
    def _inverse(self) -> tuple[Floats, Floats, Floats]:
        """The elements of H⁻¹ where H has any: within groups, on links, and in the dense part."""
        layout = self._layout
        if not layout.rest:
            return self._own_inverse, np.zeros(0), np.zeros(0)
        rest = cho_solve((self._rest_root, True), np.eye(layout.n_rest), check_finite=False)
        cross, step = np.empty((layout.depth, len(layout.link_group))), _CELLS_AT_ONCE // layout.n_rest
        for start in range(0, layout.n_groups, step):
            links = slice(layout.link_starts[start], layout.link_starts[min(start + step, layout.n_groups)])
            cells = (layout.link_group[links] - start) * layout.n_rest + layout.link_rest[links]
            for s, regression in enumerate(self._regression):
                some = regression if step >= layout.n_groups else regression[start : start + step]
                cross[s, links] = -(some @ rest).take(cells)
        shared = [[_sums(layout.link_group, line * own.data) for own in self._regression] for line in cross]
        return self._own_inverse - np.array(shared).transpose(2, 0, 1), cross, rest
