"""The information in the effects of one or more crossed grouping columns.

The column with most levels has a diagonal block, which is eliminated. What is left for the other columns is
factorised if it is small, and otherwise solved by conjugate gradients: SciPy has no sparse Cholesky.
"""

from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, solve_triangular
from scipy.linalg.lapack import dpotrf, dpstrf

from engine.arrays import Floats, Indices
from engine.fitting.coordinates import consecutive
from engine.fitting.optimiser.elimination import REACH, Solver
from engine.fitting.threads import map_blocks
from engine.progress import Progress

MOST_FACTORISED = 1_500
_DENSE_CELLS_PER_ROW = 8
_LEVELS_IN_CACHE = 1_024
# Crossed effects are always redundant, since a constant can move from one column's to another's. This share
# of the diagonal, added to it, picks one solution and changes no fitted value.
_RIDGE = 1e-12
_TOLERANCE, _MOST_ITERATIONS = 1e-10, 10_000


class Unsolved(ArithmeticError):
    """Conjugate gradients did not converge."""


def can_factorise(counts: Sequence[int]) -> bool:
    """Whether columns with these numbers of levels leave a small enough system."""
    return sum(counts) - max(counts) <= MOST_FACTORISED


class Crossing:
    """Each row's level in each column. Effects lie in one vector, column after column."""

    def __init__(self, codes: Sequence[Indices], counts: Sequence[int]) -> None:
        """The column with most levels comes first."""
        self.codes, self.counts = codes, counts
        self.n_rows, self.size = len(codes[0]), sum(counts)
        self.spans = list(consecutive({str(place): count for place, count in enumerate(counts)}).values())
        self.is_factorised = can_factorise(counts)
        self._starts = np.arange(self.n_rows + 1)
        self._cells: dict[tuple[int, int], Indices] = {}

    def spread(self, effects: Floats, rows: slice = slice(None)) -> Floats:
        """For each row, the sum of its levels' effects."""
        each = zip(self.codes, self.spans, strict=True)
        return reduce(np.add, (effects[span].take(codes[rows]) for codes, span in each))

    def sums(self, weights: Floats, columns: Floats | None = None) -> Floats:
        """For each level, the sum over its rows of the weights, or of each line of `columns` times them."""
        each = zip(self.codes, self.counts, strict=True)
        if columns is None:
            return np.concatenate([np.bincount(codes, weights, count) for codes, count in each], dtype=float)
        sums = np.empty((len(columns), self.size))
        for (codes, count), span in zip(each, self.spans, strict=True):
            members = sparse.csc_array((weights, codes, self._starts), (count, self.n_rows))
            for column, own in zip(columns, sums, strict=True):
                own[span] = members @ column
        return sums.T

    def table(self, weights: Floats, first: int, second: int) -> Floats | sparse.csr_array:
        """The sums of the weights by the levels of two columns; dense if that is not mostly empty."""
        rows, columns = self.codes[first], self.codes[second]
        shape = (self.counts[first], self.counts[second])
        if self.is_factorised and shape[0] * sum(self.counts[1:]) <= _DENSE_CELLS_PER_ROW * self.n_rows:
            if (first, second) not in self._cells:
                self._cells[first, second] = rows * shape[1] + columns
            return np.bincount(self._cells[first, second], weights, shape[0] * shape[1]).reshape(shape)
        return sparse.csr_array((weights, (rows, columns)), shape)


class CrossedInformation:
    """D' diag(weights) D, where D has an indicator for each level."""

    def __init__(self, crossing: Crossing, weights: Floats, progress: Progress) -> None:
        self._crossing, self._weights, self._progress = crossing, weights, progress
        self._largest = crossing.counts[0]
        self.diagonal = crossing.sums(weights)

    def times(self, effects: Floats) -> Floats:
        return self._crossing.sums(self._weights * self._crossing.spread(effects))

    def safeguarded(self, score: Floats, noise: Floats) -> tuple[Solver, bool]:
        damping = np.maximum(np.abs(score) / REACH - self.diagonal - noise, 0)
        # Conjugate gradients cannot tell whether the information is positive definite.
        is_safe = self._crossing.is_factorised or self._weights.min() >= 0
        if (is_safe or score @ score < self._crossing.size * 1e-4) and (
            solve := self.solver(noise + damping)
        ):
            return solve, not damping.any()
        concave = CrossedInformation(self._crossing, np.abs(self._weights), self._progress)
        if not (solve := concave.solver(noise + damping)):
            raise Unsolved
        return solve, False

    def solver(self, floor: Floats) -> Solver | None:
        diagonal = self.diagonal + floor
        if diagonal.min() <= 0:
            return None
        first, rest = diagonal[: self._largest, None], diagonal[self._largest :] * (1 + _RIDGE)
        if not rest.size:
            return lambda sides: sides / first
        if self._crossing.is_factorised:
            lower, failed = dpotrf(self._complement(first, rest), lower=True)
            if failed:
                return None

        def solve(sides: Floats) -> Floats:
            alone = sides[: self._largest] / first
            left = sides[self._largest :] - self._border.T @ alone
            if self._crossing.is_factorised:
                others = cho_solve((lower, True), left, check_finite=False)
            else:
                others = self._iterated(first[:, 0], rest, left, np.sqrt(1 / diagonal @ sides**2))
            return np.vstack([alone - self._border @ others / first, others])

        return solve

    def rank(self) -> int:
        """How many effects are not redundant. Of three columns with very many levels, it can be a few too
        many: only what two of the columns share is found."""
        crossing, first, rest = self._crossing, *np.split(self.diagonal, [self._largest])
        if not rest.size:
            return crossing.size
        if crossing.is_factorised:
            scaled = self._complement(first[:, None], rest) / np.sqrt(np.outer(rest, rest))
            return self._largest + (int(dpstrf(scaled, tol=1e-10)[2]) if scaled.max() > 1e-10 else 0)
        from scipy.sparse.csgraph import connected_components

        def islands(a: int, b: int) -> int:
            table = crossing.table(self._weights, a, b)
            return int(connected_components(sparse.block_array([[None, table], [table.T, None]]))[0])

        # Each island of linked levels has one effect to spare. Of three pairs, any two give distinct ones.
        spare = sorted(islands(a, b) for a, b in combinations(range(len(crossing.counts)), 2))
        return crossing.size - sum(spare[-2:])

    def variances(self, codes: Sequence[Indices], floor: Floats) -> Floats:
        """d' H⁻¹ d for rows with these levels; NaN if the information is too large to factorise."""
        diagonal = self.diagonal + floor
        first, rest = diagonal[: self._largest, None], diagonal[self._largest :] * (1 + _RIDGE)
        variances: Floats = 1 / first[codes[0], 0]
        if not rest.size or not self._crossing.is_factorised:
            return variances * np.nan if rest.size else variances
        lower = dpotrf(self._complement(first, rest), lower=True)[0]
        step = 1 + 1_000_000 // len(rest)
        for rows in (slice(start, start + step) for start in range(0, len(variances), step)):
            self._progress.check()
            left = -_dense(self._border[codes[0][rows]]) * variances[rows, None]
            for own, span in zip(codes[1:], self._crossing.spans[1:], strict=True):
                left[np.arange(len(left)), own[rows] + span.start - self._largest] += 1
            variances[rows] += np.sum(solve_triangular(lower, left.T, lower=True) ** 2, axis=0)
        return variances

    @cached_property
    def _border(self) -> Floats | sparse.csr_array:
        tables = [self._crossing.table(self._weights, 0, j) for j in range(1, len(self._crossing.counts))]
        if len(tables) == 1:
            return tables[0]
        return sparse.hstack(tables, format="csr") if sparse.issparse(tables[0]) else np.hstack(tables)

    @cached_property
    def _between_others(self) -> sparse.csr_array:
        """The information between the second and the third column."""
        if len(self._crossing.counts) < 3:
            return sparse.csr_array((self._crossing.counts[1],) * 2)
        table = sparse.csr_array(self._crossing.table(self._weights, 1, 2))
        return sparse.block_array([[None, table], [table.T, None]], format="csr")

    def _complement(self, first: Floats, rest: Floats) -> Floats:
        complement = np.diag(rest) + _dense(self._between_others)
        step = len(first) if sparse.issparse(self._border) else _LEVELS_IN_CACHE
        for levels in (slice(start, start + step) for start in range(0, len(first), step)):
            rooted = self._border[levels] * (1 / np.sqrt(first[levels]))
            complement -= _dense(rooted.T @ rooted)
        return complement

    def _iterated(self, first: Floats, rest: Floats, sides: Floats, sizes: Floats) -> Floats:
        """The complement is scaled by each level's own information, which is Jacobi's preconditioner."""
        from scipy.sparse.linalg import LinearOperator, cg

        scaling = sparse.diags_array(rest**-0.5)
        border = sparse.diags_array(first**-0.5) @ self._border @ scaling
        turned, between = border.T.tocsr(), scaling @ self._between_others @ scaling

        def times(effects: Floats) -> Floats:
            self._progress.check()
            return np.asarray(effects + between @ effects - turned @ (border @ effects))

        complement, scaled = LinearOperator((len(rest),) * 2, times, dtype=float), scaling @ sides

        def one(j: int) -> Floats:
            least = _TOLERANCE * (sizes[j] + 10)  # at the optimum, the score is only rounding error
            found, failed = cg(complement, scaled[:, j], rtol=0, atol=least, maxiter=_MOST_ITERATIONS)
            if failed:
                raise Unsolved
            return np.asarray(found)

        solved = map_blocks(one, range(len(sizes)), self._crossing.n_rows, self._progress)
        return np.asarray(scaling @ np.column_stack(solved))


def _dense(matrix: Floats | sparse.sparray) -> Floats:
    return np.asarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())
