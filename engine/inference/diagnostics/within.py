"""Checks of a fit with fixed effects that hold however short the panel. Whole groups are their units."""

import math

import numpy as np

from engine.arrays import Floats, Indices
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.fitting.fixed_effects import FixedEffects
from engine.formula.description import Term
from engine.inference.diagnostics.observations import Observations
from engine.inference.diagnostics.omitted import (
    PRICE_OF_A_COEFFICIENT,
    OmittedTerm,
    best_candidate,
    orthonormal,
)
from engine.inference.hypotheses.result import chi_squared_p
from engine.progress import Progress


def omission_within(fit: Fit, fixed: FixedEffects, progress: Progress) -> OmittedTerm | None:
    """Score tests of the terms that the mean might lack, with their variance taken from the groups."""
    rows = Observations(fit, np.arange(len(fit.sample.y)), fit.predictive())
    return best_candidate(rows, _WithinRegression(rows, fixed, progress).test, progress)


class _WithinRegression:
    """Of Pearson residuals on a term, beside the fixed effects and the model's own terms."""

    def __init__(self, rows: Observations, fixed: FixedEffects, progress: Progress) -> None:
        self._progress = progress
        sample, basis = rows.fit.sample, rows.fit.basis(COUNT)
        scale = rows.can_vary * np.sqrt(sample.frequencies / np.maximum(rows.variance, 1e-300))
        self._fixed, self._slopes, self._residuals = fixed, rows.mean * scale, (rows.y - rows.mean) * scale
        own = np.empty((basis.rank, len(rows)))
        own[:, basis.order] = basis.columns.dense
        self._own = orthonormal(fixed.within(own, progress) * self._slopes)

    def test(self, term: Term, columns: Floats) -> OmittedTerm | None:
        """None if the model already spans the term, or the groups are too few to judge it."""
        centred = columns - columns.mean(axis=1, keepdims=True)
        centred /= np.maximum(np.linalg.norm(centred * self._slopes, axis=1, keepdims=True), 1e-300)
        lines = self._fixed.within(centred, self._progress) * self._slopes
        lines = orthonormal(lines - lines @ self._own.T @ self._own)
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
            statistic - PRICE_OF_A_COEFFICIENT * len(lines),
        )
