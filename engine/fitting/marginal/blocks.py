"""The rows cut into blocks of whole independent units, each of which is integrated by itself."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from engine.arrays import Floats, Indices
from engine.data.numbering import renumbered
from engine.errors import InputError
from engine.families.counts import Counts
from engine.families.terms import RowTerms
from engine.fitting.basis import Basis
from engine.fitting.independent.rows import Rows
from engine.formula.columns import Columns
from engine.formula.groups import Grouping, outermost
from engine.structures.distribution import Predictors

MOST_DENSE_GROUPS = 3_000
_BLOCK_ROWS = 30_000
_ROWS_PER_UNIT = 4
_ROWS_PER_DENSE_GROUP = 150  # keeps a block's dense matrix small where groups are nested


class Block:
    """Its rows are in ascending order of the outcome. Models with the same groupings share it."""

    def __init__(self, whole: Rows, places: Indices, groupings: Sequence[Grouping], units: Indices) -> None:
        self.places, self.rows = places, whole.take(places)
        self.units, self.unit_of_row = renumbered(units[places])
        self.levels: dict[tuple[str, ...], Indices] = {}
        """For each grouping, the largest first, its groups that are here."""
        self.codes: dict[tuple[str, ...], Indices] = {}
        """Each row's place among those."""
        for grouping in groupings:
            key = grouping.columns
            self.levels[key], self.codes[key] = renumbered(grouping.codes[self.rows.order])
        self._columns: dict[Basis, Columns] = {}
        self._entries: dict[Basis, Floats] = {}
        self._summing: dict[tuple[Basis, tuple[str, ...]], sparse.csc_array] = {}

    def columns(self, basis: Basis) -> Columns:
        if basis not in self._columns:
            self._columns[basis] = basis.columns.take(self.places)
        return self._columns[basis]

    def by_group(self, basis: Basis, grouping: tuple[str, ...], values: Floats) -> Floats:
        """Columns × groups: the weighted sums of each column times `values`, which may have a second axis."""
        columns, n_groups, n_rows = self.columns(basis), len(self.levels[grouping]), len(self.rows)
        if (key := (basis, grouping)) not in self._summing:
            cells = [*range(len(columns.dense)), *(span.start + term.cell for term, span in columns.placed())]
            lines = np.empty((n_rows, len(cells)), np.int32)
            for line, cell in zip(lines.T, cells, strict=True):
                line[:] = cell * n_groups + self.codes[grouping]
            if basis not in self._entries:
                entries = np.vstack([columns.dense, *(term.value for term in columns.indicators)])
                self._entries[basis] = self.weighted(entries).T.ravel()
            starts = np.arange(n_rows + 1, dtype=np.int32) * len(cells)
            shape = (columns.width * n_groups, n_rows)
            self._summing[key] = sparse.csc_array((self._entries[basis], lines.ravel(), starts), shape)
        return np.asarray(self._summing[key] @ values).reshape(-1, n_groups, *values.shape[1:])

    def weighted(self, values: Floats) -> Floats:
        return values if self.rows.weights is None else values * self.rows.weights

    def by_unit(self, values: Floats) -> Floats:
        """The rows are on the last axis."""
        if len(self.units) == 1:  # crossed groups; this sum is quicker, and loses fewer digits
            return np.asarray(self.weighted(values).sum(axis=-1, keepdims=True))
        if values.ndim == 1:
            return np.asarray(np.bincount(self.unit_of_row, self.weighted(values)), float)
        return np.asarray(self._membership @ values.T).T

    @cached_property
    def _membership(self) -> sparse.csc_array:
        return sparse.csc_array((self.rows.frequencies, self.unit_of_row, np.arange(len(self.rows) + 1)))

    def terms(
        self, special: tuple[float, ...], at: Predictors, work: Callable[[Counts, Predictors], RowTerms]
    ) -> RowTerms:
        """From `work` on a few rows at a time. The rows are on the last axis of each predictor."""
        shape = np.broadcast(*at.parts.values()).shape
        whole = RowTerms(np.empty(shape))

        def place(into: dict, own: Mapping, rows: slice) -> None:  # type: ignore[type-arg]
            for key, values in own.items():
                if key not in into:
                    into[key] = np.zeros(shape)
                into[key][..., rows] = values

        for rows, counts in self.rows.groups(special):
            parts = {part: values[..., rows] for part, values in at.parts.items()}
            terms = work(counts, Predictors(parts, at.phi))
            whole.value[..., rows] = terms.value
            place(whole.first, terms.first, rows)
            place(whole.second, terms.second, rows)
        return whole


def _unit_of_each(groups: Indices, units: Indices) -> Indices:
    """For each group that has rows."""
    found = np.full(groups.max() + 1, -1)
    found[groups] = units
    return found[found >= 0]


def cut(rows: Rows, groupings: Sequence[Grouping]) -> list[Block]:
    """Crossed groups are all one unit. Units with few events go together, as they need the finest rule."""
    groupings = sorted(groupings, key=lambda grouping: -grouping.count)
    outer = outermost(groupings)
    units = outer.codes[rows.order] if outer else np.zeros(len(rows), np.intp)
    sizes, dense = np.bincount(units), np.zeros(units.max() + 1, np.intp)
    for grouping in groupings[1:]:
        dense += np.bincount(_unit_of_each(grouping.codes[rows.order], units))
    if dense.max() > MOST_DENSE_GROUPS:
        names = " and ".join(f"“{grouping.name}”" for grouping in groupings[1:])
        raise InputError(
            f"Beside “{groupings[0].name}”, {dense.max():,} groups of {names} must be fitted together, and "
            f"the limit is {MOST_DENSE_GROUPS:,}. Use fewer random terms."
        )
    order = np.argsort(np.bincount(units, rows.y * rows.frequencies), kind="stable")
    costs = (sizes + _ROWS_PER_UNIT + _ROWS_PER_DENSE_GROUP * dense)[order]
    block_of_unit = np.empty(len(order), np.intp)
    block_of_unit[order] = (np.cumsum(costs) - costs) * -(-costs.sum() // _BLOCK_ROWS) // costs.sum()
    block_of_row = block_of_unit[units].astype(np.min_scalar_type(block_of_unit.max()))
    places = np.split(np.argsort(block_of_row, kind="stable"), np.cumsum(np.bincount(block_of_row)))
    return [Block(rows, own, groupings, units) for own in places if own.size]
