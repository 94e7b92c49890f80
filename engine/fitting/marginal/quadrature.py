"""Adaptive Gauss–Hermite quadrature, for the effects of one grouping.

At fixed nodes a group's likelihood is a finite mixture. So its score is the mean score at the nodes, and its
Hessian is the mean Hessian plus the variance of the score (Louis 1982). Where a group has many events those
two nearly cancel, so the derivatives are taken with the nodes moving as the mode does.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product

import numpy as np
from scipy import sparse

from engine.arrays import Floats, Indices
from engine.families.terms import RowTerms
from engine.fitting.marginal.integral import EXACT_MODE, Integral, Integrated
from engine.fitting.marginal.joint import Expansion, Joint, Quadratic, pair
from engine.progress import Progress
from engine.structures.averaged import gauss_hermite
from engine.structures.distribution import CountDistribution

MOST_EFFECTS = 3
_POINTS = (3, 5, 7, 9, 13, 19, 27, 41, 61, 101, 151, 201)
_MOST_NODES = 7_000
_POINTS_FOR_TWO_PEAKS = 19
_NEAR_MODE = 1e-2
_RULE_HOLDS_WITHIN = 0.2  # a distance between whitened parameters
_CELLS_AT_ONCE = 100_000


@cache
def _rule(points: int, depth: int) -> tuple[Floats, Floats]:
    """Nodes, the centre first, and their log weights for an integrand that includes exp(−u²/2)."""
    nodes, weights = (np.array(list(product(line, repeat=depth))) for line in gauss_hermite(points))
    squares = np.sum(nodes**2, axis=1)
    order = np.argsort(squares, kind="stable")
    return nodes[order], (np.log(weights).sum(axis=1) + squares / 2)[order]


class Quadrature(Integral):
    def __init__(
        self, joint: Joint, uninflated: CountDistribution | None, tolerance: float, most_error: float
    ) -> None:
        """`uninflated` is an inflated model's count process. `logliks` is held to `most_error` in sum."""
        super().__init__(joint)
        self._tolerance, self._most_error, rows = tolerance, most_error, joint.block.rows
        self._points = [points for points in _POINTS if points**joint.layout.depth <= _MOST_NODES]
        self._level, self._checked_at = 2, np.full(len(joint.coefficients), np.inf)
        all_at_spikes = (
            joint.block.by_unit(np.where(np.isin(rows.y, joint.distribution.spikes), 0.0, 1.0)) == 0
        )
        self._uninflated = uninflated if all_at_spikes.any() else None

    def mode(self, coefficients: Floats, progress: Progress, tolerance: float = EXACT_MODE) -> Expansion:
        if not self._uninflated:
            return super().mode(coefficients, progress, tolerance)
        usual, other = self._peaks(coefficients, progress, tolerance)
        is_higher = (other.values > usual.values)[usual.joint.layout.unit_of_effect]
        return Expansion(usual.joint, np.where(is_higher, other.u, usual.u))

    def _peaks(self, coefficients: Floats, progress: Progress, tolerance: float) -> list[Expansion]:
        """A group of zeros may be all inflation, near u = 0, or else have a low mean."""
        assert self._uninflated
        joint = self.joint(coefficients)
        low = replace(joint, distribution=self._uninflated).mode(self._modes, 1.0, progress)
        self._modes = low.u + low.step
        return [joint.mode(start, tolerance, progress) for start in (0 * low.u, self._modes)]

    def _nodes(self, coefficients: Floats, progress: Progress) -> "_Nodes":
        """The rule becomes the coarsest that agrees with the next, whenever the parameters have moved."""
        if self._uninflated:
            nodes = _Nodes.over(*self._peaks(coefficients, progress, _NEAR_MODE))
        else:
            nodes = _Nodes.about(self.mode(coefficients, progress, _NEAR_MODE))
        if np.linalg.norm(coefficients - self._checked_at) > _RULE_HOLDS_WITHIN:
            logliks = cache(lambda level: nodes.logliks(self._points[level], progress))
            last, level = len(self._points) - 1, max(self._level - 1, 0)
            if nodes.has_two_peaks:
                level = min(max(level, _POINTS.index(_POINTS_FOR_TWO_PEAKS)), last - 1)
            while level < last and not np.abs(logliks(level + 1) - logliks(level)).sum() < self._tolerance:
                level += 1
            self._level, self._checked_at = level, coefficients
        return nodes

    def integrate(self, coefficients: Floats, progress: Progress) -> Integrated:
        return self._nodes(coefficients, progress).integrate(self._points[self._level], progress)

    def logliks(self, coefficients: Floats, progress: Progress) -> Floats:
        """By finer rules until two agree. They differ by about the error of the coarser."""
        nodes, last = self._nodes(coefficients, progress), len(self._points) - 1
        coarser, *finer = self._points[min(self._level, last - 1) :]
        logliks = nodes.logliks(coarser, progress)
        for points in finer:
            before, logliks = logliks, nodes.logliks(points, progress)
            self.error = abs(float(np.sum(logliks - before)))
            if self.error < 2 * self._most_error:
                break
        return logliks

    def by_group(self, coefficients: Floats, codes: Indices, progress: Progress) -> tuple[Floats, Floats]:
        found = self.integrate(coefficients, progress)
        rows, (left, right) = found.rows, found.missing
        code_of_unit = np.empty(len(self.block.units), np.intp)
        code_of_unit[self.block.unit_of_row] = codes
        lines = code_of_unit[found.unit_of_line]
        membership, columns = sparse.csr_array((np.ones(len(lines)), (lines, np.arange(len(lines))))), []
        for name, span in rows.spans.items():
            for j, unit in enumerate(np.eye(span.stop - span.start), span.start):
                progress.check()
                column = rows.columns[name].times(unit)
                slopes = {other: rows.terms.second[pair(name, other)] * column for other in rows.spans}
                columns.append(rows.group_sums(codes, slopes) + membership @ (left * right[:, [j]]))
        return rows.group_sums(codes, rows.terms.first), np.stack(columns, axis=-1)


@dataclass(frozen=True, eq=False)
class _Nodes:
    """A normal distribution for each group, to which the rule is adapted."""

    joint: Joint
    centres: Floats
    roots: Floats
    has_two_peaks: bool = False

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

    def logliks(self, points: int, progress: Progress) -> Floats:
        logs = np.vstack([logs for _, logs, _ in self._chunks(points, False, progress)])
        return np.asarray(logs[0] + np.log(np.exp(logs - logs[0]).sum(axis=0)))

    def integrate(self, points: int, progress: Progress) -> Integrated:
        joint, groups = self.joint, self.joint.block.unit_of_row
        centre, sums, nodes, weights, scores = None, RowTerms(np.zeros(())), [], [], []
        for u, logs, terms in self._chunks(points, True, progress):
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
        self, points: int, derivatives: bool, progress: Progress
    ) -> Iterator[tuple[Floats, Floats, RowTerms]]:
        """For some nodes at a time: u as effects × nodes × groups, the log summands, the rows' terms."""
        joint, block = self.joint, self.joint.block
        nodes, log_weights = _rule(points, joint.layout.depth)
        step = max(1, _CELLS_AT_ONCE // len(block.rows))
        for start in range(0, len(nodes), step):
            progress.check()
            u = self.centres.T[:, None] + np.einsum("gst,kt->skg", self.roots, nodes[start : start + step])
            terms = joint.terms(joint.at(u.take(block.unit_of_row, axis=2)), derivatives)
            logs = np.array([block.by_unit(line) for line in terms.value])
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
