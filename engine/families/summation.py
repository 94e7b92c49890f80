"""Sums over all counts, at a cost that does not grow with the size of the counts."""

from functools import cache

import numpy as np

from engine.arrays import Floats
from engine.families.base import Family, Phi
from engine.families.counts import ZEROS, Counts

_GRID_POINTS = 512
_EXACT_TERMS = 128
_TERMS_AT_ONCE = 16
_ROWS_AT_ONCE = 8_192
_TABLES_AT_ONCE = 256


def bulk(mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The counts outside which the probability is negligible. Only the right tail can be long."""
    sd = np.sqrt(variance)
    tail_length = variance / np.maximum(mean, np.finfo(float).tiny)
    return np.floor(np.maximum(mean - 10 * sd - 10, 0)), np.ceil(mean + 10 * sd + 60 * tail_length + 10)


def summation_grid(low: Floats, high: Floats, points: int = _GRID_POINTS) -> tuple[Floats, Floats]:
    """Points and weights, a column for each range, that stand for a sum over its whole numbers.

    A smooth summand's sum equals its integral, for which the trapezoid rule converges exponentially.
    So a long range away from zero is strided. One that starts at zero keeps the whole numbers there,
    where the summand is not smooth, and then spreads out geometrically.
    """
    span = high - low
    steps = np.arange(min(span.max() + 1, points))[:, None]
    long = span >= points
    stride = np.where(long & (low > 0), span / (points - 1), 1.0)
    growth = (np.log(high) + 30) / points
    spread = np.where(long & (low == 0), high, 0.0) * np.exp(growth * (steps - points))
    return low + stride * steps + spread, stride + growth * spread


def phi_at(phi: Phi, rows: np.ndarray | slice) -> Phi:
    return phi[rows] if isinstance(phi, np.ndarray) else phi


def summed_survival(family: Family, y: Floats, eta: Floats, phi: Phi) -> Floats:
    """P(Y > y) for a family that has no closed form."""
    y, eta = np.broadcast_arrays(y, eta)
    shape, y, eta = y.shape, y.ravel(), eta.ravel()
    if isinstance(phi, np.ndarray):
        phi = np.broadcast_to(phi, shape).ravel()
    chunks = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, max(y.size, 1), _ROWS_AT_ONCE)]
    tails = [_survival(family, y[rows], eta[rows], phi_at(phi, rows)) for rows in chunks]
    return np.concatenate(tails).reshape(shape)


def _survival(family: Family, y: Floats, eta: Floats, phi: Phi) -> Floats:
    def probability(counts: Floats, rows: np.ndarray) -> Floats:
        return np.exp(family.terms(Counts(counts), eta[rows], phi_at(phi, rows), derivatives=False).value)

    low, high = bulk(family.mean(eta), family.variance(eta, phi))
    first, last = np.maximum(low, 1), np.where(y < high, y, 0)
    tail = -np.expm1(family.terms(ZEROS, eta, phi, derivatives=False).value)
    for done in range(0, _EXACT_TERMS, _TERMS_AT_ONCE):
        rows = np.flatnonzero(first + done <= last)
        if not rows.size:
            break
        counts = first[rows] + done + np.arange(_TERMS_AT_ONCE)[:, None]
        tail[rows] -= np.sum(probability(counts, rows), axis=0, where=counts <= last[rows])
    rows = np.flatnonzero(first + _EXACT_TERMS <= last)
    if rows.size:  # Euler–Maclaurin: an integral, on a log scale, and a correction at each end
        start, stop = first[rows] + _EXACT_TERMS - 0.5, last[rows] + 0.5
        nodes, weights = _gauss_legendre()
        half_width = np.log(stop / start) / 2
        counts = start * np.exp(half_width * (nodes[:, None] + 1))
        integral = half_width * (weights @ (counts * probability(counts, rows)))
        ends = probability(np.array([start - 0.5, start + 0.5, stop - 0.5, stop + 0.5]), rows)
        tail[rows] -= integral - np.array([1, -1, -1, 1]) @ ends / 24
    return np.where(y < high, np.clip(tail, 0, 1), 0.0)


def tabled_draws(family: Family, rng: np.random.Generator, eta: Floats, phi: Phi) -> Floats:
    """One count for each row, from a table of probabilities that rows with the same parameters share.

    A table has a cell for each count. Where that would take too many, the cells widen gradually, and a
    count is drawn evenly within its cell, across which the probability barely changes.
    """
    keys = eta + 1j * phi if isinstance(phi, np.ndarray) else eta  # complex numbers sort as pairs
    order, drawn = np.argsort(keys), np.empty(len(eta))
    firsts = np.append(np.flatnonzero(np.diff(keys[order], prepend=-np.inf)), len(eta))
    for start in range(0, len(firsts) - 1, _TABLES_AT_ONCE):
        bounds = firsts[start : start + _TABLES_AT_ONCE + 1]
        edges, cumulative = _tables(family, eta[order[bounds[:-1]]], phi_at(phi, order[bounds[:-1]]))
        table = np.repeat(np.arange(len(edges)), np.diff(bounds))
        # Table j is shifted to run from j to j + 1, so that one search serves them all.
        shifted = (cumulative + np.arange(len(edges))[:, None]).ravel()
        cell = (shifted.searchsorted(table + rng.random(len(table)), "right") + table).clip(
            max=edges.size - 2
        )
        low, high = edges.ravel()[cell], edges.ravel()[cell + 1]
        drawn[order[bounds[0] : bounds[-1]]] = low + np.floor(rng.random(len(table)) * (high - low))
    return drawn


def _tables(family: Family, eta: Floats, phi: Phi) -> tuple[Floats, Floats]:
    """A line for each mean: the edges of its cells, and the probability up to the end of each."""
    low, high = bulk(family.mean(eta), family.variance(eta, phi))
    cells = int(min(np.max(high - low), _GRID_POINTS))
    steps = np.arange(cells + 1)[:, None]
    edges = low + steps + np.floor(np.maximum(high - low - cells, 0) * (steps / cells) ** 3)
    middles = (edges[:-1] + edges[1:] - 1) / 2
    log_p = family.terms(Counts(np.maximum(middles, 1)), eta, phi, derivatives=False).value
    log_p = np.where(edges[:-1] == 0, family.terms(ZEROS, eta, phi, derivatives=False).value, log_p)
    cumulative = np.cumsum(np.exp(log_p - log_p.max(axis=0)) * np.diff(edges, axis=0), axis=0)
    return np.ascontiguousarray(edges.T), (cumulative / cumulative[-1]).T


@cache
def _gauss_legendre() -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(64)
