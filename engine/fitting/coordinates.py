"""The estimates in whitened coordinates, where tolerances do not depend on any predictor's units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from engine.arrays import Floats

_LARGE, _FEW_ENTRIES = 200, 0.05


def product(*factors: Floats) -> Floats:
    """Of matrices, passing over the zeros that fill those of a category with many levels."""
    left, right = factors[0] if len(factors) == 2 else product(*factors[:-1]), factors[-1]
    if left.ndim != 2 or right.ndim != 2 or min(*left.shape, right.shape[1]) <= _LARGE:
        return left @ right
    found = _sparse_if_empty(left) @ _sparse_if_empty(right)
    return np.asarray(found if isinstance(found, np.ndarray) else found.toarray())


def _sparse_if_empty(matrix: Floats) -> Floats | sparse.csr_array:
    if np.count_nonzero(is_set := matrix != 0) > _FEW_ENTRIES * matrix.size:
        return matrix
    rows, columns = np.divmod(np.flatnonzero(is_set), matrix.shape[1])
    return sparse.csr_array((matrix[rows, columns], (rows, columns)), matrix.shape)


def consecutive(sizes: Mapping[str, int]) -> dict[str, slice]:
    ends = accumulate(sizes.values())
    return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}


@dataclass(frozen=True, eq=False)
class Coordinates:
    theta: Floats
    blocks: Mapping[str, Floats]
    """For each named block of parameters, the map from its coordinates to its reported values."""
    flat: Floats
    """Orthonormal directions, one a column, in which the likelihood is highest at infinity."""
    root: Floats
    """root @ root.T is the inverse of the observed information, with the flat directions held fixed."""
    mixing: Floats | None = None
    """The map to the coefficients of `RowDerivatives.columns`, where that is not the identity."""

    @cached_property
    def spans(self) -> Mapping[str, slice]:
        """Where each block lies in `theta`."""
        return consecutive({name: block.shape[1] for name, block in self.blocks.items()})

    @cached_property
    def to_parameters(self) -> Floats:
        return np.asarray(block_diag(*self.blocks.values()))

    @property
    def n_free(self) -> int:
        return len(self.theta) - int(self.flat.shape[1])

    @property
    def edge(self) -> Floats:
        """The part of `theta` that stands in for infinity."""
        return np.asarray(self.flat @ (self.theta @ self.flat))

    def runs_off(self, names: Sequence[str]) -> bool:
        """Whether a coefficient of one of these blocks is infinite."""
        return bool(sum(np.sum(self.flat[self.spans[name]] ** 2) for name in names) > 1e-6)

    def columns(self, theta: Floats, names: Sequence[str]) -> Floats:
        """The reported values of these blocks at any `theta`, side by side."""
        return np.column_stack([self.blocks[name] @ theta[self.spans[name]] for name in names])

    def from_columns(self, scores: Floats) -> Floats:
        """Scores, one a line, from the coefficients of the columns to these coordinates."""
        return scores if self.mixing is None else product(scores, self.mixing)

    def roots_by_part(self) -> dict[str, Floats]:
        """Each part's lines of `root`, for the coefficients of its columns."""
        root = self.root if self.mixing is None else product(self.mixing, self.root)
        return {part: root[span] for part, span in self.spans.items()}
