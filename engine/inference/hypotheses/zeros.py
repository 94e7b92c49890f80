"""Are zeros, or some other count, more common than a plain model expects?"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Chebyshev

from engine.arrays import Floats
from engine.families.base import Family
from engine.families.counts import ZEROS, Counts
from engine.families.summation import bulk, summation_grid
from engine.families.terms import COUNT, DISPERSION
from engine.fitting.fit import Fit
from engine.formula.sample import Sample
from engine.inference.hypotheses.result import Test, chi_squared_p
from engine.progress import Progress
from engine.structures.catalogue import Model

_MOST_CANDIDATES = 40
_ROWS_FOR_EXPECTED = 20_000


def score_zero(fit: Fit, progress: Progress) -> Test[Model]:
    """The score test for constant zero inflation in a Poisson or NB2 fit, with expected information
    (van den Broek 1995; Jansakul and Hinde 2009). `estimate` is observed minus expected zeros."""
    rows, family, basis, at = fit.sample, fit.limit.family, fit.basis(COUNT), fit.predictive().at
    zeros = np.flatnonzero(rows.y == 0)
    with np.errstate(all="ignore"):
        zero = family.terms(ZEROS, at.eta, at.phi, derivatives=True)
        row_information = np.nan_to_num(family.mean(at.eta) ** 2 / family.variance(at.eta, at.phi))
    information = basis.gram(rows.weighted(row_information)[basis.order], progress)
    shared = basis.weighted_sum(rows.weighted(zero.first[COUNT])[basis.order])
    explained = shared @ basis.solve(information, shared)
    if DISPERSION in zero.first:
        explained += rows.total(zero.first[DISPERSION]) ** 2 / rows.total(
            _phi_information(family, at.eta, at.phi)
        )
    progress.check()
    # Both are scaled by the smallest P(0), whose reciprocal can overflow.
    scale = float(-zero.value.min())
    variance = rows.total(np.exp(-zero.value - scale)) - (rows.n + explained) * math.exp(-scale)
    excess = rows.tally.zeros - rows.total(np.exp(zero.value))
    if not variance > 1e-12:
        return Test("score-zero", (fit.model,), None, None, "chi-squared", 1, estimate=excess)
    with np.errstate(over="ignore"):
        score = rows.frequencies[zeros] @ np.exp(-zero.value[zeros] - scale / 2) - rows.n * math.exp(
            -scale / 2
        )
        statistic = float(np.square(score) / variance)
    finite = statistic if math.isfinite(statistic) else None
    return Test(
        "score-zero", (fit.model,), finite, chi_squared_p(statistic, 1), "chi-squared", 1, estimate=excess
    )


def _phi_information(family: Family, eta: Floats, phi: float) -> Floats:
    """E[score²] in φ for each row. It is smooth in η, so it is summed at a few means and interpolated."""

    def log_information(nodes: Floats) -> Floats:
        y, weights = summation_grid(*bulk(family.mean(nodes), family.variance(nodes, phi)))
        zero = family.terms(ZEROS, nodes, phi, derivatives=True)
        positive = family.terms(Counts(np.maximum(y, 1)), nodes, phi, derivatives=True)
        at_zero, above = (np.exp(terms.value) * terms.first[DISPERSION] ** 2 for terms in (zero, positive))
        return np.asarray(np.log(np.sum(weights * np.where(y < 0.5, at_zero, above), axis=0)))

    eta = np.maximum(eta, eta.max() - 25)
    grid, step = np.linspace(eta.min(), eta.max() + 0.1, 4001, retstep=True)
    curve = Chebyshev.interpolate(log_information, 20, domain=[grid[0], grid[-1]])
    return np.asarray(np.exp(curve(grid))[np.rint((eta - grid[0]) / step).astype(np.intp)])


@dataclass(frozen=True)
class Spike:
    k: int
    observed: float
    expected: float
    step: float = 1.0
    """How far one observation moves `observed`: its sampling weight, where there are any."""

    @staticmethod
    def among(sample: Sample, k: float, expected: float) -> "Spike":
        observed = sample.total(at_k := sample.y == k)
        is_scaled = sample.has_sampling_weights and observed > 0
        return Spike(
            int(k), observed, expected, sample.variance_weights @ at_k / observed if is_scaled else 1.0
        )

    @property
    def stands_out(self) -> bool:
        """Far beyond chance, allowing for k having been picked from many, and large enough to matter."""
        excess = self.observed - self.expected
        return (
            excess > 4 * math.sqrt(self.step * (self.expected + self.step)) and excess > 0.15 * self.expected
        )


def find_spike(fit: Fit, progress: Progress) -> Spike | None:
    """The positive count whose frequency most exceeds what the fit expects."""
    rows, predictive = fit.sample, fit.given_effects.predictive()
    if len(rows.y) > 2 * _ROWS_FOR_EXPECTED:  # evenly spaced in the mean, which is all that varies
        spaced = np.linspace(0, 1, 2 * _ROWS_FOR_EXPECTED + 1)[1::2]
        order = np.argsort(predictive.at.eta)
        position = np.cumsum(rows.frequencies[order])
        predictive = predictive.take(order[position.searchsorted(spaced * rows.n)])
    tally = fit.sample.tally
    best = None
    for index in np.argsort(-tally.frequencies, kind="stable")[:_MOST_CANDIDATES]:
        k, observed = tally.values[index], float(tally.frequencies[index])
        margin = best.observed - best.expected if best else 0
        if k > 0 and observed > margin:
            progress.check()
            p = predictive.pmf(k)
            expected = rows.total(p) if len(p) == len(rows.y) else float(p.mean()) * rows.n
            if observed - expected > margin:
                best = Spike.among(rows, k, expected)
    return best
