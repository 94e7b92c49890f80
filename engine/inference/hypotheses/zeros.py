"""Are zeros, or some other count, more common than a plain model expects?"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Chebyshev

from engine.arrays import Floats
from engine.families.base import Family
from engine.families.counts import ZEROS, Counts
from engine.families.summation import bulk, summation_grid
from engine.families.terms import COUNT, DISPERSION
from engine.fitting.fit import Fit
from engine.fitting.threads import blocks, map_blocks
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
    eta, weights = at.eta[basis.order], rows.frequencies[basis.order]
    phi_information = _phi_information(family, eta, fit.phi) if family.dispersion else np.zeros_like
    log_zero, slope, curvature = np.empty((3, len(eta)))

    def work(block: slice) -> tuple[float, float, float]:
        own, zero = weights[block], family.terms(ZEROS, eta[block], fit.phi, derivatives=True)
        information = np.nan_to_num(family.mean(eta[block]) ** 2 / family.variance(eta[block], fit.phi))
        log_zero[block] = zero.value
        slope[block] = own * zero.first[COUNT]
        curvature[block] = own * information
        in_phi = zero.first.get(DISPERSION, np.zeros(len(own)))
        return float(own @ np.exp(zero.value)), float(own @ in_phi), float(own @ phi_information(eta[block]))

    expected, in_phi, on_phi = np.sum(map_blocks(work, blocks(0, len(eta)), len(eta), progress), axis=0)
    shared = basis.weighted_sum(slope)
    explained = shared @ basis.solve(basis.gram(curvature, progress), shared)
    explained += in_phi**2 / on_phi if family.dispersion else 0
    # Both are scaled by the smallest P(0), whose reciprocal can overflow.
    scale = float(-log_zero.min())
    variance = weights @ np.exp(-log_zero - scale) - (rows.n + explained) * math.exp(-scale)
    excess = float(rows.tally.zeros - expected)
    if not variance > 1e-12:
        return Test("score-zero", (fit.model,), None, None, "chi-squared", 1, estimate=excess)
    with np.errstate(over="ignore"):
        zeros = rows.y[basis.order] == 0
        score = weights[zeros] @ np.exp(-log_zero[zeros] - scale / 2) - rows.n * math.exp(-scale / 2)
        statistic = float(np.square(score) / variance)
    finite = statistic if math.isfinite(statistic) else None
    return Test(
        "score-zero", (fit.model,), finite, chi_squared_p(statistic, 1), "chi-squared", 1, estimate=excess
    )


def _phi_information(family: Family, eta: Floats, phi: float) -> Callable[[Floats], Floats]:
    """E[score²] in φ over this range. It is smooth in η, so it is summed at a few means and interpolated."""

    def log_information(nodes: Floats) -> Floats:
        y, weights = summation_grid(*bulk(family.mean(nodes), family.variance(nodes, phi)))
        zero = family.terms(ZEROS, nodes, phi, derivatives=True)
        positive = family.terms(Counts(np.maximum(y, 1)), nodes, phi, derivatives=True)
        at_zero, above = (np.exp(terms.value) * terms.first[DISPERSION] ** 2 for terms in (zero, positive))
        return np.asarray(np.log(np.sum(weights * np.where(y < 0.5, at_zero, above), axis=0)))

    grid, step = np.linspace(max(eta.min(), eta.max() - 25), eta.max() + 0.1, 4001, retstep=True)
    curve = Chebyshev.interpolate(log_information, 20, domain=[grid[0], grid[-1]])
    table = np.exp(curve(grid))
    return lambda at: np.asarray(table[np.rint((at - grid[0]) / step).clip(0).astype(np.intp)])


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
        if 0 < k < rows.top and observed > margin:
            progress.check()
            p = predictive.pmf(k)
            expected = rows.total(p) if len(p) == len(rows.y) else float(p.mean()) * rows.n
            if observed - expected > margin:
                best = Spike.among(rows, k, expected)
    return best
