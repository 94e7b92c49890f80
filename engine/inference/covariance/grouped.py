"""Variances for a mixed model, whose rows have no scores of their own.

A comparison between groups rests on as many observations as there are groups, and maximum likelihood puts
their variance too low. A comparison within groups is too precise if its slope varies and the model says not.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Indices
from engine.data.numbering import renumbered
from engine.fitting.fit import Fit
from engine.inference.covariance.candidates import FEWEST_UNITS, Unit
from engine.inference.covariance.source import Source, positive_part, residual_df, variances
from engine.inference.within_groups import WithinGroups
from engine.progress import Progress


@dataclass(frozen=True, eq=False)
class BetweenAndWithin(Source):
    """`most_df` is for a comparison within groups."""

    between: Floats
    """The share of the information in each direction that comes from differences between groups."""
    between_df: float

    @np.errstate(all="ignore")
    def estimate(self, directions: Floats) -> tuple[Floats, Floats]:
        share = np.nan_to_num(variances(directions, self.between) / np.sum(directions**2, axis=1))
        return variances(directions, self.meat), 1 / (share / self.between_df + (1 - share) / self.most_df)

    def pooled_df(self, directions: Floats) -> Floats:
        """They all rest on the same groups."""
        return np.asarray(1 / np.mean(1 / self.estimate(directions)[1]))


class GroupVariances:
    def __init__(self, fit: Fit, progress: Progress) -> None:
        self._fit, self._progress, root = fit, progress, fit.coordinates.root
        self._blocks = fit.map_rows(lambda block: block, progress)
        self._roots = {part: root[fit.coordinates.spans[part]] for part in fit.limit.parts}
        _, lengths, axes = np.linalg.svd(np.vstack(list(self._roots.values())), False)
        axes = axes[lengths > 1e-9 * lengths.max(initial=0)]
        self._of_means, self._identity = axes.T @ axes, np.eye(len(root))

    def sources(self, units: Sequence[Unit]) -> Iterator[Source]:
        """The model's variance as restricted likelihood would nearly give it, and then the sandwiches."""
        groupings, sandwiches = self._fit.estimator.groupings.values(), []
        for grouping in groupings:
            coarser = [g.count for g in groupings if g.count < grouping.count and grouping.fixes(g.codes)]
            count = grouping.count + 1 - max(coarser, default=1)
            between, df = self._between(grouping.codes, count, grouping.columns)
            meat = self._identity + between * (count / df - 1)
            yield BetweenAndWithin(meat, max(residual_df(self._fit), df), between, df, is_model=True)
            if grouping.count >= FEWEST_UNITS:
                sandwiches.append(self._sandwich(grouping.codes, grouping.columns, between, df))
        yield from sandwiches
        yield from (self._sandwich(u.codes, (), *self._between(u.codes, u.count, ())) for u in units)

    def _sandwich(self, codes: Indices, columns: tuple[str, ...], between: Floats, df: float) -> Source:
        """Over these units. If they cut across groups, only for comparisons within all groups."""
        fit, count = self._fit, int(codes.max()) + 1
        if (units := fit.estimator.units) and units.fixes(codes):
            sums = np.zeros((count, len(self._identity)))
            for block in self._blocks:
                self._progress.check()
                present, local = renumbered(codes[block.rows])
                sums[present] += block.group_sums(local, block.terms.first)
            scores, rest = fit.coordinates.from_columns(sums) @ fit.coordinates.root, 0 * self._identity
        else:
            scores, rest = np.zeros((count, len(self._identity))), self._identity.copy()
            groupings = sorted(fit.estimator.groupings.values(), key=lambda g: g.columns == columns)
            for part, (slopes, _) in self._by_row.items():
                within = self._within(part, [(own.codes, own.columns) for own in groupings])
                scores += within.sums(codes, slopes)
                rest -= within.gram
        scores = scores @ (self._identity + between * (math.sqrt((count - 1) / df) - 1))
        meat = scores.T @ scores * count / (count - 1) + positive_part(rest)
        return BetweenAndWithin(meat, count - 1, between, df)

    def _between(self, codes: Indices, count: int, columns: tuple[str, ...]) -> tuple[Floats, float]:
        """With the groups that are left when the comparisons between them have taken theirs."""
        within = sum(self._within(part, [(codes, columns)]).gram for part in self._roots)
        between = positive_part(self._of_means - within)
        effects = sum(effect.term.group == columns for effect in self._fit.random_effects)
        spent = float(np.trace(between)) / max(effects, len(self._roots))
        return between, float(np.clip(count - spent, 1, max(count - 1, 1)))

    def _within(self, part: str, groupings: Sequence[tuple[Indices, tuple[str, ...]]]) -> WithinGroups:
        """Less each group's own mean, and its own slopes where those are random."""
        fit = self._fit
        within = WithinGroups(fit.basis(part), self._roots[part], self._by_row[part][1], self._progress)
        for codes, columns in groupings:
            terms = {e.term for e in fit.random_effects if e.part == part and e.term.group == columns}
            slopes = (term for own in terms for term in own.design.terms if term.factors)
            within.remove(codes, [slope.at(fit.sample.frame).layers[0].value for slope in slopes])
        return within

    @cached_property
    def _by_row(self) -> dict[str, tuple[Floats, Floats]]:
        """For each part, the rows' scores and information, given their groups."""
        n_rows = len(self._fit.sample.y)
        found = {part: (np.zeros(n_rows), np.zeros(n_rows)) for part in self._roots}
        for block in self._blocks:
            for part, (slopes, weights) in found.items():
                slopes[block.rows] = block.weighted(block.terms.first[part])
                weights[block.rows] = block.weighted(-block.terms.second[part, part]).clip(0)
        return found
