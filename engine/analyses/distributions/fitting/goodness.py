"""The Kolmogorov–Smirnov distance, and p-values for it when the parameters were fitted."""

from dataclasses import dataclass

import numpy as np
from scipy.special import kolmogorov

from engine.analyses.distributions.fitting.base import CannotFit, Curve, Fitted, solve
from engine.analyses.distributions.fitting.values import at_values
from engine.data.tally import Tally
from engine.fitting.threads import blocks
from engine.inference.hypotheses.result import simulated_p
from engine.progress import Progress

_TIE = 1e-9


def ks_distance(curve: Curve, tally: Tally, discrete: bool, progress: Progress) -> float:
    """The empirical cdf is flat between values, so the largest gap is at one of them or just before it."""
    at = at_values(curve.cdf, tally, progress)
    before = at_values(lambda x: curve.cdf(x - 1), tally, progress) if discrete else at
    return float(max((tally.cumulative - at).max(), (before - tally.cumulative + tally.shares).max()))


def held_out_p(distance: float, n: int) -> float:
    """As if the parameters were known. They were fitted to other rows, so this is somewhat too small."""
    return float(kolmogorov((n**0.5 + 0.12 + 0.11 / n**0.5) * distance))  # Stephens' (1970) form for finite n


@dataclass(frozen=True)
class Replication:
    """How the data arose, which each simulated sample must follow."""

    n_held_out: int
    grid: float | None
    """The step to which measurements were rounded. Ties add to the distance, so replicates need them too."""


def simulated_distance(fit: Fitted, like: Replication, rng: np.random.Generator, progress: Progress) -> float:
    """One replicate: draw from the fit, fit again, and measure. NaN if the sample cannot be fitted."""

    def draw(n: int) -> Tally:
        pieces = []
        for rows in blocks(0, n):
            progress.check()
            with np.errstate(all="ignore"):
                pieces.append(fit.curve.draw(rng, rows.stop - rows.start))
        x = np.concatenate(pieces)
        x = np.rint(x / like.grid) * like.grid if like.grid else x
        return Tally.of(x if fit.distribution.discrete else x[(x > 0) & (x < np.inf)])

    fitted = draw(fit.n)
    tested = draw(like.n_held_out) if like.n_held_out else fitted
    try:
        curve = solve(fit.distribution, fitted, progress).curve
    except CannotFit:
        return np.nan
    return ks_distance(curve, tested, fit.distribution.discrete, progress) if tested.n else np.nan


def bootstrap_p(observed: float, simulated: list[float]) -> float | None:
    usable = np.array(simulated)[~np.isnan(simulated)]
    return simulated_p(usable >= observed - _TIE) if len(usable) else None
