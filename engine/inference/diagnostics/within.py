"""Checks of a fit with fixed effects that hold however short the panel. Whole groups are their units."""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Indices
from engine.families.terms import COUNT
from engine.fitting.estimate import Estimate
from engine.fitting.fit import Fit
from engine.fitting.fixed_effects import FixedEffects
from engine.formula.description import Term
from engine.inference.covariance.scores import group_scores
from engine.inference.diagnostics.observations import Observations
from engine.inference.diagnostics.omitted import OmittedTerm, candidate_terms, clearest_omission
from engine.inference.hypotheses.result import chi_squared_p
from engine.progress import Progress

_LEADERS, _SUSPECTS = 5, 20
_MOST_LEVERAGE = 0.95
_PRICE_OF_A_COEFFICIENT = 4


@dataclass(frozen=True)
class GroupShift:
    """What leaving out one group would add to the coefficient that it moves most, in standard errors."""

    label: str
    observations: int
    estimate: Estimate
    shift: float


def influential_groups(fit: Fit, fixed: FixedEffects, progress: Progress) -> list[GroupShift]:
    """By one Newton step without the group's score and information; the largest first."""
    places = [j for j, own in enumerate(fit.estimates) if own.se and own.state == "regular"]
    if not places:
        return []
    codes, root, sample = fixed.units.codes, fit.coordinates.root, fit.sample
    slopes = fit.coordinates.to_parameters[places] @ root
    # A sandwich from few groups can be small by chance, which would make every shift look large.
    errors = np.maximum([fit.estimates[j].se or 0 for j in places], np.linalg.norm(slopes, axis=1))
    slopes, scores = slopes / errors[:, None], group_scores(fit, codes, progress) @ root
    column, sorted_codes = sample.dataset.column(fixed.units.name), codes[sample.by_outcome]
    found = []
    for group in np.argsort(-np.abs(scores @ slopes.T).max(axis=1), kind="stable")[:_SUSPECTS]:
        progress.check()
        rows = sample.by_outcome[sorted_codes == group]
        leverages, directions = np.linalg.eigh(-root.T @ fit.derivatives(rows).hessian() @ root)
        shifts = (
            -slopes @ directions @ (scores[group] @ directions / (1 - leverages.clip(max=_MOST_LEVERAGE)))
        )
        largest = int(np.argmax(np.abs(shifts)))
        label = column.format(sample.frame.columns[column.name][rows[0]])
        size = len(rows) if sample.repeats is None else int(sample.repeats[rows].sum())
        found.append(GroupShift(label, size, fit.estimates[places[largest]], float(shifts[largest])))
    return sorted(found, key=lambda own: -abs(own.shift))[:_LEADERS]


def omission_within(fit: Fit, fixed: FixedEffects, progress: Progress) -> OmittedTerm | None:
    """Score tests of the terms that the mean might lack, with their variance taken from the groups."""
    rows = Observations(fit, np.arange(len(fit.sample.y)), fit.predictive())
    regression, tested = _WithinRegression(rows, fixed, progress), []
    for term, columns in candidate_terms(rows):
        progress.check()
        if found := regression.test(term, columns):
            tested.append(found)
    return clearest_omission(tested)


class _WithinRegression:
    """Of Pearson residuals on a term, beside the fixed effects and the model's own terms."""

    def __init__(self, rows: Observations, fixed: FixedEffects, progress: Progress) -> None:
        self._progress = progress
        sample, basis = rows.fit.sample, rows.fit.basis(COUNT)
        scale = rows.can_vary * np.sqrt(sample.frequencies / np.maximum(rows.variance, 1e-300))
        self._fixed, self._slopes, self._residuals = fixed, rows.mean * scale, (rows.y - rows.mean) * scale
        own = np.empty((basis.rank, len(rows)))
        own[:, basis.order] = basis.columns.dense
        self._own = _orthonormal(fixed.within(own, progress) * self._slopes)

    def test(self, term: Term, columns: Floats) -> OmittedTerm | None:
        """None if the model already spans the term, or the groups are too few to judge it."""
        centred = columns - columns.mean(axis=1, keepdims=True)
        centred /= np.maximum(np.linalg.norm(centred * self._slopes, axis=1, keepdims=True), 1e-300)
        lines = self._fixed.within(centred, self._progress) * self._slopes
        lines = _orthonormal(lines - lines @ self._own.T @ self._own)
        codes: Indices = self._fixed.units.codes
        if not 0 < len(lines) < self._fixed.units.count:
            return None
        scores = np.array([np.bincount(codes, line * self._residuals) for line in lines])
        totals, variance = scores.sum(axis=1), scores @ scores.T
        statistic = float(totals @ np.linalg.lstsq(variance, totals)[0])
        excess = max(float(totals @ totals - np.trace(variance)), 0)
        return OmittedTerm(
            term,
            chi_squared_p(statistic, len(lines)),
            math.sqrt(excess / float(self._slopes @ self._slopes)),
            excess / max(float(self._residuals @ self._residuals), 1e-12),
            statistic - _PRICE_OF_A_COEFFICIENT * len(lines),
        )


def _orthonormal(lines: Floats) -> Floats:
    """Without the directions in which next to nothing is left."""
    variances, directions = np.linalg.eigh(lines @ lines.T)
    is_new = variances > 1e-9
    return np.asarray((directions[:, is_new] / np.sqrt(variances[is_new])).T @ lines)
