"""The rows that tell about the slopes, with their levels, and the predictors with those levels taken out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import sparse

from engine.arrays import Floats, Indices, Mask
from engine.errors import InputError
from engine.fitting.basis import Basis, stacked_roots, whitening
from engine.fitting.fixed_effects import ONLY_ZEROS, FixedColumn
from engine.fitting.independent.rows import Rows
from engine.fitting.optimiser.crossed import CrossedInformation, Crossing, Unsolved, can_factorise
from engine.fitting.threads import blocks
from engine.formula.columns import Columns
from engine.formula.design import Design, Designs, widest_term_hint
from engine.formula.groups import Grouping
from engine.formula.sample import Frame, Sample
from engine.progress import Progress

MAX_CELLS = 60_000_000
"""Rows × coefficients. Unlike an ordinary model's, these columns are all held in full."""


class Panel:
    """A level that has only zeros is fitted exactly by an effect of −∞, so its rows are set aside."""

    def __init__(self, sample: Sample, designs: Designs) -> None:
        self._frame = sample.frame
        groups = [Grouping(sample, (column,)) for column in designs.fixed]
        has_events = [np.bincount(own.codes, sample.y) > 0 for own in groups]
        self.is_kept = np.all([has_events[j][own.codes] for j, own in enumerate(groups)], axis=0)
        # Newton's method follows the other effects to infinity, but conjugate gradients stall on the way.
        if not can_factorise([int(own.sum()) for own in has_events]):
            self.is_kept = _without_separated(sample.y, groups, self.is_kept)
        order = sample.by_outcome[self.is_kept[sample.by_outcome]]
        self.rows = Rows.of(sample, designs.offset(sample.frame), order)
        self._by_size = sorted(range(len(groups)), key=lambda j: -has_events[j].sum())
        numbers = [np.cumsum(own) - 1 for own in has_events]
        self.crossing = Crossing(
            [numbers[j][groups[j].codes[order]] for j in self._by_size],
            [int(has_events[j].sum()) for j in self._by_size],
        )
        starts = {j: span.start for j, span in zip(self._by_size, self.crossing.spans, strict=True)}
        self.columns = tuple(
            FixedColumn(own, np.where(has_events[j], starts[j] + numbers[j], ONLY_ZEROS))
            for j, own in enumerate(groups)
        )

    def codes_at(self, places: list[Indices]) -> list[Indices]:
        """From each column's places to the codes of `crossing`."""
        return [places[j] - span.start for j, span in zip(self._by_size, self.crossing.spans, strict=True)]

    @cached_property
    def sizes(self) -> Floats:
        """The rows in each level."""
        return self.crossing.sums(np.ones(len(self.rows)))

    @cached_property
    def n_finite(self) -> int:
        return _rank(self.crossing)

    @cached_property
    def n_effects(self) -> int:
        """Those that are not redundant, the infinite ones among them."""
        if self.is_kept.all():
            return self.n_finite
        infinite = [int(own.only_zeros.sum()) for own in self.columns if own.only_zeros.any()]
        # Where the other rows link all their levels, each infinite effect of one column is a new one.
        if len(infinite) == 1 and self.crossing.size - self.n_finite == len(self.columns) - 1:
            return self.n_finite + infinite[0]
        largest_first = sorted((own.groups for own in self.columns), key=lambda own: -own.count)
        return _rank(Crossing([own.codes for own in largest_first], [own.count for own in largest_first]))

    def within(self, design: Design, progress: Progress) -> "Within":
        order, crossing = self.rows.order, self.crossing
        if design.width * len(order) > MAX_CELLS:
            raise InputError(
                f"With fe(), rows times coefficients may be up to {MAX_CELLS:,}, and there are "
                f"{len(order):,} rows and {design.width:,} coefficients. {widest_term_hint(design)}"
            )
        used = {factor.column for term in design.terms for factor in term.factors}
        frame = Frame(self._frame.n_rows, {name: self._frame.columns[name] for name in used})
        columns, pieces = np.empty((design.width, len(order))), blocks(0, len(order))
        for rows in pieces:
            progress.check()
            columns[:, rows] = design.matrix(frame.take(order[rows])).T
        # Centring first keeps the digits of columns such as timestamps, which vary little for their size.
        centres = columns.mean(axis=1)
        columns -= centres[:, None]
        spread = np.sqrt(np.einsum("jn,jn->j", columns, columns) / len(order))
        weights, probe = self.rows.frequencies, np.random.default_rng(0).standard_normal(crossing.size)
        information = CrossedInformation(crossing, weights, progress)
        if not (solve := information.solver(np.zeros(crossing.size))):
            raise Unsolved
        if self.rows.weights is None:  # while the table of levels, which is dear, is at hand
            self.n_finite = information.rank()
        units = np.where(spread > 0, spread, 1)
        solved = solve(np.column_stack([crossing.sums(weights, columns) / units, information.times(probe)]))
        means = solved[:, :-1] * units
        for column, own in zip(columns, np.ascontiguousarray(means.T), strict=True):
            progress.check()
            for rows in pieces:
                column[rows] -= crossing.spread(own, rows)
        root = stacked_roots(columns.T) / np.sqrt(len(order))
        kept, to_design = whitening(root, np.ones(design.width, bool), spread, centres)
        means[crossing.spans[0]] += centres
        for rows in pieces:
            columns[: kept.sum(), rows] = to_design.T @ columns[:, rows]
        basis = Basis(design, Columns(columns[: kept.sum()]), None, to_design, kept, order)
        return Within(basis, means, (root @ to_design).T @ root, probe - solved[:, -1])


@dataclass(frozen=True, eq=False)
class Within:
    """A design less its least-squares fit on the levels. A column that they determine is not `kept`."""

    basis: Basis
    means: Floats
    """Levels × the design's columns: that fit."""
    from_design: Floats
    """From the design's coefficients to whitened coordinates."""
    redundancy: Floats
    """A random change of the effects that changes no row."""


def _without_separated(y: Floats, groups: Sequence[Grouping], is_kept: Mask) -> Mask:
    """Without the zeros that two columns' effects together can fit exactly, while no other row changes.

    Take each row as an arrow from one of its levels to the other, and a positive count as an arrow back too.
    Such a zero is an arrow from which there is no way back.
    """
    from scipy.sparse.csgraph import connected_components

    is_kept, positive, before = is_kept.copy(), y > 0, -1
    while before != (before := int(is_kept.sum())):
        for first, second in combinations(groups, 2):
            a, b, size = first.codes, second.codes + first.count, first.count + second.count
            ends = np.r_[a[is_kept], b[positive]], np.r_[b[is_kept], a[positive]]
            arrows = sparse.csr_array((np.ones(len(ends[0])), ends), (size, size))
            labels = connected_components(arrows, connection="strong")[1]
            is_kept &= labels[a] == labels[b]
    return is_kept


def _rank(crossing: Crossing) -> int:
    return CrossedInformation(crossing, np.ones(crossing.n_rows), Progress()).rank()
