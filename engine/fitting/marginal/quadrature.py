"""Adaptive Gauss–Hermite quadrature, for the effects of one grouping.

At fixed nodes a group's likelihood is a finite mixture. So its score is the mean score at the nodes, and its
Hessian is the mean Hessian plus the variance of the score (Louis 1982). Where a group has many events those
two nearly cancel, so the derivatives are taken with the nodes moving as the mode does.
"""

import math
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import product
from typing import TypeAlias

import numpy as np

from engine.arrays import Floats, Indices
from engine.families.terms import COUNT, DISPERSION, RowTerms
from engine.fitting.marginal.integral import EXACT_MODE, Integral, Integrated
from engine.fitting.marginal.joint import Expansion, Joint, Quadratic
from engine.progress import Progress
from engine.structures.averaged import gauss_hermite
from engine.structures.distribution import CountDistribution

MOST_EFFECTS = 3
_POINTS = (3, 5, 7, 9, 13, 19, 27, 41, 61, 101, 151, 201, 301)
_MOST_NODES, _MOST_NODES_FOR_VALUE = 2_500, 20_000
_FIRST_LEVEL, _LEVEL_FOR_TWO_PEAKS = _POINTS.index(5), _POINTS.index(19)
_NEAR_MODE, _ROUGHLY_AT_MODE = 1e-2, 0.25  # the square of the step that is left, in conditional SDs
_PEAKS_APART = 2.0  # in u; a rule about one of two closer peaks sees the other
_RULE_HOLDS_WITHIN = 0.2  # a distance between whitened parameters
_SDS_HOLD_WITHIN = 0.5
_SETTLED = 0.2  # in u; while the modes move further than this at a step, the top is far and any rule will do
_FOLLOWED_WITHIN, _FOLLOWED_SHIFT = 0.03, 0.3  # in whitened parameters, and in conditional SDs
_CELLS_AT_ONCE = 250_000
_MOST_SCORES = 20_000_000  # nodes × groups × parameters in a block, all of which are held at once

Levels: TypeAlias = tuple[int, ...]
"""A rule: for each effect, a place in `_POINTS`."""


@cache
def _rule(levels: Levels) -> tuple[Floats, Floats]:
    """Nodes, the centre first, and their log weights for an integrand that includes exp(−u²/2)."""
    lines = zip(*(gauss_hermite(_POINTS[level]) for level in levels), strict=True)
    nodes, weights = (np.array(list(product(*line))) for line in lines)
    squares = np.sum(nodes**2, axis=1)
    order = np.argsort(squares, kind="stable")
    return nodes[order], (np.log(weights).sum(axis=1) + squares / 2)[order]


def _finer(levels: Levels, effects: Container[int], most_nodes: int) -> Levels:
    """With more points for these effects, as far as there is room."""
    finer = tuple(min(level + (s in effects), len(_POINTS) - 1) for s, level in enumerate(levels))
    return finer if math.prod(_POINTS[level] for level in finer) <= most_nodes else levels


class Quadrature(Integral):
    def __init__(
        self, joint: Joint, uninflated: CountDistribution | None, tolerance: float, most_error: float
    ) -> None:
        """`uninflated` is an inflated model's count process. `logliks` is held to `most_error` in sum."""
        super().__init__(joint)
        self._tolerance, self._most_error, rows = tolerance, most_error, joint.block.rows
        self._levels: Levels = (_FIRST_LEVEL + 1,) * joint.layout.depth
        room = _MOST_SCORES // (len(joint.block.units) * len(joint.coefficients))
        self._most_nodes = min(max(room, 7**joint.layout.depth), _MOST_NODES)
        self._checked_at = self._low_at = np.full(len(joint.coefficients), np.inf)
        self._anchor: tuple[Floats, Floats, Floats] | None = None
        """Where the modes were last sought, with the centres and roots of the nodes there."""
        self._first_of_l = min(joint.spans[name].start for name in joint.effect_places)
        # An inflation part without effects does little to the shape of an integrand.
        self._shaping = np.ones(len(joint.coefficients), bool)
        for part in set(joint.parts) - {COUNT, DISPERSION, *joint.owners}:
            self._shaping[joint.spans[part]] = False
        all_at_spikes = (
            joint.block.by_unit(np.where(np.isin(rows.y, joint.distribution.spikes), 0.0, 1.0)) == 0
        )
        self._uninflated = uninflated if all_at_spikes.any() else None
        self._in_doubt, self._low = all_at_spikes[joint.layout.unit_of_effect], np.zeros(joint.layout.size)

    def mode(self, coefficients: Floats, progress: Progress, tolerance: float = EXACT_MODE) -> Expansion:
        usual, other = self._peaks(coefficients, progress, tolerance)
        if not other:
            return usual
        is_higher = (other.values > usual.values)[usual.joint.layout.unit_of_effect]
        return Expansion(usual.joint, np.where(is_higher, other.u, usual.u))

    def _peaks(
        self, coefficients: Floats, progress: Progress, tolerance: float
    ) -> tuple[Expansion, Expansion | None]:
        """A group of zeros may be all inflation, near u = 0, or else have a low mean."""
        usual = super().mode(coefficients, progress, tolerance)
        if not self._uninflated:
            return usual, None
        if self._has_left(self._low_at, coefficients):
            low = replace(usual.joint, distribution=self._uninflated).mode(self._low, 1.0, progress)
            self._low, self._low_at = low.u + low.step, coefficients
        if np.abs(self._low[self._in_doubt]).max() < _PEAKS_APART:
            return usual, None
        # Any other peak lies between those two. Start from the end that is further from the one found.
        by_unit, units = usual.joint.layout.by_unit, usual.joint.layout.unit_of_effect
        far = np.where((by_unit((self._low - usual.u) ** 2) > by_unit(usual.u**2))[units], self._low, 0)
        return usual, usual.joint.mode(np.where(self._in_doubt, far, usual.u), tolerance, progress)

    def _has_left(self, before: Floats, coefficients: Floats) -> bool:
        gap = (coefficients - before)[self._shaping]
        return bool(gap @ gap > _RULE_HOLDS_WITHIN**2)

    def _nodes(self, coefficients: Floats, progress: Progress) -> "_Nodes":
        nodes, has_settled = self._followed(coefficients), True
        if not nodes:
            modes = self._last[1]
            usual, other = self._peaks(coefficients, progress, _NEAR_MODE)
            nodes = _Nodes.over(usual, other) if other else _Nodes.about(usual)
            self._anchor = None if other else (coefficients, nodes.centres, nodes.roots)
            has_settled = bool(other or np.mean((self._last[1] - modes) ** 2) < _SETTLED**2)
        has_other_sds = np.abs(coefficients - self._checked_at)[self._first_of_l :].max() > _SDS_HOLD_WITHIN
        needs_more = nodes.has_two_peaks and self._levels[0] < _LEVEL_FOR_TWO_PEAKS
        if needs_more or has_other_sds or (has_settled and self._has_left(self._checked_at, coefficients)):
            self._levels, self._checked_at = self._sufficient(nodes, progress), coefficients
        return nodes

    def _followed(self, coefficients: Floats) -> "_Nodes | None":
        """After a short step, the nodes move as the modes are expected to, which spares the search."""
        if self._anchor is None or self._drift is None:
            return None
        at, centres, roots = self._anchor
        if np.linalg.norm(coefficients - at) > _FOLLOWED_WITHIN:
            return None
        shifts = (self._drift @ (coefficients - at)).reshape(centres.shape[::-1]).T
        if (np.abs(shifts) > _FOLLOWED_SHIFT * roots.diagonal(axis1=1, axis2=2)).any():
            return None
        return _Nodes(self.joint(coefficients), centres + shifts, roots)

    def _sufficient(self, nodes: "_Nodes", progress: Progress) -> Levels:
        """The coarsest rule that agrees with the next, from one below the last."""
        effects = range(len(self._levels))
        levels = tuple(max(level - 1, 0) for level in self._levels)
        if nodes.has_two_peaks:  # they lie along the first effect, the count part's intercept
            levels = (max(levels[0], _LEVEL_FOR_TWO_PEAKS), *levels[1:])
        for s in effects:
            while (finer := _finer(levels, [s], self._most_nodes)) != levels:
                gaps = nodes.logliks(finer, progress) - nodes.logliks(levels, progress)
                if np.abs(gaps).sum() < self._tolerance / len(effects):
                    break
                levels = finer
        return levels

    def _integrate(self, coefficients: Floats, progress: Progress) -> Integrated:
        return self._nodes(coefficients, progress).integrate(self._levels, progress)

    def refine(self) -> None:
        """Go on with a finer rule, about modes that are found anew."""
        self._anchor, self._low_at = None, np.full(len(self._low_at), np.inf)
        self._levels = _finer(self._levels, range(len(self._levels)), self._most_nodes)

    def sketch(self, coefficients: Floats, progress: Progress) -> Integrated:
        """By the coarsest rule, unchecked."""
        nodes = _Nodes.about(super().mode(coefficients, progress, _ROUGHLY_AT_MODE))
        return self._noted(nodes.integrate((0,) * len(self._levels), progress))

    def logliks(self, coefficients: Floats, progress: Progress) -> Floats:
        """By finer rules until two agree. They differ by about the error of the coarser."""
        nodes, effects = self._nodes(coefficients, progress), range(len(self._levels))
        levels = tuple(min(level, len(_POINTS) - 2) for level in self._levels)
        while (finer := _finer(levels, effects, _MOST_NODES_FOR_VALUE)) != levels:
            self.error = abs(float(np.sum(nodes.logliks(finer, progress) - nodes.logliks(levels, progress))))
            levels = finer
            if self.error < 2 * self._most_error:
                break
        return nodes.logliks(levels, progress)

    def hessians(self, coefficients: Floats, codes: Indices, wanted: Indices, progress: Progress) -> Floats:
        found = self.integrate(coefficients, progress)
        code_of_unit = np.empty(len(self.block.units), np.intp)
        code_of_unit[self.block.unit_of_row] = codes
        lines = code_of_unit[found.unit_of_line]

        def hessian(code: int) -> Floats:
            progress.check()
            left, right = (matrix[lines == code] for matrix in found.missing)
            return np.asarray(found.rows.take(np.flatnonzero(codes == code)).hessian() + left.T @ right)

        return np.array([hessian(code) for code in wanted.tolist()])


@dataclass(frozen=True, eq=False)
class _Nodes:
    """A normal distribution for each group, to which the rule is adapted."""

    joint: Joint
    centres: Floats
    roots: Floats
    has_two_peaks: bool = False
    _logliks: dict[Levels, Floats] = field(default_factory=dict)

    @staticmethod
    def about(mode: Expansion) -> "_Nodes":
        centres = (mode.u + mode.step).reshape(mode.joint.layout.depth, -1).T
        roots = mode.precision.own_root
        # The tails are no wider than the effects' own distribution, however flat the peak.
        widest = np.abs(roots).max(axis=(1, 2), keepdims=True)
        return _Nodes(mode.joint, centres, roots / np.maximum(widest / 1.25, 1))

    @staticmethod
    def over(usual: Expansion, other: Expansion) -> "_Nodes":
        """With the mean and covariance of the two peaks together."""
        a, b = _Nodes.about(usual), _Nodes.about(other)
        odds = other.values + b._log_scales - usual.values - a._log_scales
        share, apart = (1 / (1 + np.exp(-odds)))[:, None, None], (b.centres - a.centres)[:, :, None]
        between = share * (1 - share) * apart * apart.swapaxes(1, 2)
        within = (1 - share) * a.roots @ a.roots.swapaxes(1, 2) + share * b.roots @ b.roots.swapaxes(1, 2)
        is_split = (np.abs(odds) < 12) & (np.abs(apart).max(axis=(1, 2)) > 1)
        centres = a.centres + (share * apart)[:, :, 0]
        return _Nodes(a.joint, centres, np.linalg.cholesky(within + between), bool(is_split.any()))

    @cached_property
    def _log_scales(self) -> Floats:
        return np.asarray(np.log(self.roots.diagonal(axis1=1, axis2=2)).sum(axis=1))

    def logliks(self, levels: Levels, progress: Progress) -> Floats:
        if levels not in self._logliks:
            logs = np.vstack([logs for _, logs, _ in self._chunks(levels, False, progress)])
            self._logliks[levels] = logs[0] + np.log(np.exp(logs - logs[0]).sum(axis=0))
        return self._logliks[levels]

    def integrate(self, levels: Levels, progress: Progress) -> Integrated:
        joint, groups = self.joint, self.joint.block.unit_of_row
        centre, sums, nodes, weights, scores = None, RowTerms(np.zeros(())), [], [], []
        for u, logs, terms in self._chunks(levels, True, progress):
            centre = logs[0] if centre is None else centre
            nodes.append(u)
            weights.append(np.exp(logs - centre))
            scores.append(self._scores(u, terms))
            sums += _weighted_sums(joint, terms, u, weights[-1])
        weight, score, u = np.vstack(weights), np.concatenate(scores, axis=2), np.hstack(nodes)
        total = weight.sum(axis=0)
        shares, by_row = (weight / total).T, 1 / total[groups]
        for values in (sums.value, *sums.first.values(), *sums.second.values()):
            values *= by_row
        mean = Quadratic(joint, np.einsum("skg,gk->sg", u, shares).ravel(), sums)
        drift = mean.drift.reshape(len(u), len(total), -1)
        score, gradient = score[: -len(u)], score[-len(u) :]
        score += np.einsum("sgp,sgk->pgk", drift, gradient)
        score -= np.einsum("pgk,gk->pg", score, shares)[:, :, None]
        spread = (score * np.sqrt(shares)).reshape(len(score), -1).T
        lines = np.r_[joint.layout.unit_of_effect, np.arange(len(total)).repeat(len(weight))]
        rows = joint.derivatives(RowTerms(sums.value, mean.moved(sums.first, mean.step), sums.second))
        missing = np.vstack([mean.coupling, spread]), np.vstack([mean.drift, spread])
        return Integrated(centre + np.log(total), rows, missing, lines)

    def _chunks(
        self, levels: Levels, derivatives: bool, progress: Progress
    ) -> Iterator[tuple[Floats, Floats, RowTerms]]:
        """For some nodes at a time: u as effects × nodes × groups, the log summands, the rows' terms."""
        joint, block = self.joint, self.joint.block
        nodes, log_weights = _rule(levels)
        step = max(1, _CELLS_AT_ONCE // len(block.rows))
        for start in range(0, len(nodes), step):
            progress.check()
            u = self.centres.T[:, None] + np.einsum("gst,kt->skg", self.roots, nodes[start : start + step])
            terms = joint.terms(joint.at(u.take(block.unit_of_row, axis=2)), derivatives)
            logs = np.ascontiguousarray(block.by_unit(terms.value))
            if not np.isfinite(logs).all():  # a far node can overflow, and has no weight
                logs = np.where(np.isfinite(logs), logs, -np.inf)
                for values in (terms.value, *terms.first.values(), *terms.second.values()):
                    values[~np.isfinite(values)] = 0
            logs += log_weights[start : start + step, None] + self._log_scales - np.sum(u * u, axis=0) / 2
            yield u, logs, terms

    def _scores(self, u: Floats, terms: RowTerms) -> Floats:
        """Derivatives of the joint log-density in the parameters and then in u, by group and node."""
        joint, scores, gradient = self.joint, [], -u.swapaxes(1, 2)
        by_row = {part: np.ascontiguousarray(slopes.T) for part, slopes in terms.first.items()}
        for name, owner in joint.owner_of.items():
            sums = joint.block.by_group(joint.bases[name], joint.layout.effects[0].term.group, by_row[owner])
            if (s := joint.effect_places.get(name)) is not None:
                gradient[s] += np.einsum("p,pgk->gk", joint.coefficients[joint.spans[name]], sums)
                sums *= u[s].T
            scores.append(sums)
        return np.concatenate([*scores, gradient])


def _weighted_sums(joint: Joint, terms: RowTerms, u: Floats, weights: Floats) -> RowTerms:
    """The rows' terms in every block of parameters, summed over some nodes."""

    @cache
    def by_row(effects: tuple[int, ...]) -> Floats:
        return np.asarray((weights * u[list(effects)].prod(axis=0)).take(joint.block.unit_of_row, axis=1))

    return joint.extended(terms, lambda values, effects: np.einsum("kn,kn->n", values, by_row(effects)))
