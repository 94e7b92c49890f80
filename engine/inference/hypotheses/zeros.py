"""Are zeros, or some other count, more common than a plain model expects?"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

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
    rows, family, basis, eta = fit.sample, fit.limit.family, fit.basis(COUNT), fit.predictive().at.eta
    frequencies = rows.frequencies
    phi_information = _phi_information(family, eta, fit.phi) if family.dispersion else np.zeros_like
    # The score and its variance are scaled by the smallest P(0), whose reciprocal can overflow.
    scale = float(-family.terms(ZEROS, eta.max(keepdims=True), fit.phi, derivatives=False).value[0])

    def work(block: slice) -> tuple[Floats, Floats, Floats]:
        places, columns = basis.order[block], basis.columns.take(block)
        own, weights = eta[places], frequencies[places]
        zero = family.terms(ZEROS, own, fit.phi, derivatives=True)
        information = np.nan_to_num(family.mean(own) ** 2 / family.variance(own, fit.phi), copy=False)
        by_row = (
            np.exp(zero.value),
            np.exp(-zero.value - scale),
            np.exp(-zero.value - scale / 2, where=rows.y[places] == 0, out=np.zeros(len(own))),
            zero.first.get(DISPERSION, np.zeros(len(own))),
            phi_information(own),
        )
        return (
            np.array([weights @ values for values in by_row]),
            columns.weighted_sum(weights * zero.first[COUNT]),
            columns.cross(weights * information, columns),
        )

    found = map_blocks(work, blocks(0, len(eta)), len(eta), progress)
    sums, shared, gram = (reduce(np.add, each) for each in zip(*found, strict=True))
    (expected, inverses, at_zeros, in_phi, on_phi), shared = sums, basis.unmix(shared)
    explained = shared @ basis.solve(basis.unmix(basis.unmix(gram).T), shared)
    explained += in_phi**2 / on_phi if family.dispersion else 0
    variance = inverses - (rows.n + explained) * math.exp(-scale)
    excess = float(rows.tally.zeros - expected)
    if not variance > 1e-12:
        return Test("score-zero", (fit.model,), None, None, "chi-squared", 1, estimate=excess)
    with np.errstate(over="ignore"):
        statistic = float(np.square(at_zeros - rows.n * math.exp(-scale / 2)) / variance)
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
