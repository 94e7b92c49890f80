"""Covariances that do not trust the model's variance, or the independence of rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Indices
from engine.errors import InputError
from engine.fitting.optimum import Optimum
from engine.fitting.problem import Problem
from engine.progress import Progress
from engine.wording import counted

_HAC_BLOCK = 8_192


@dataclass(frozen=True, eq=False)
class Sandwich:
    label: str
    """Completes “standard errors are …”."""
    meat: Callable[[Optimum, Progress], Floats]
    """The variance of the score, in whitened coordinates."""
    units: int
    """How many independent pieces the data have."""
    bandwidth: int | None = None
    """Set for Newey–West errors."""

    def root(self, optimum: Optimum, model_root: Floats, progress: Progress) -> Floats:
        """A square root of the covariance, from one of the inverse information."""
        variances, directions = np.linalg.eigh(model_root.T @ self.meat(optimum, progress) @ model_root)
        return np.asarray(model_root @ directions * np.sqrt(np.maximum(variances, 0)))


def robust(problem: Problem) -> Sandwich:
    n = problem.sample.n
    if n < 2:
        raise InputError("Robust standard errors need at least two observations.")

    def meat(optimum: Optimum, progress: Progress) -> Floats:
        return optimum.likelihood.score_products(optimum.point.theta, progress) * n / (n - 1)

    return Sandwich("robust (sandwich)", meat, n)


def clustered(problem: Problem, column: str) -> Sandwich:
    distinct, groups = np.unique(problem.sample.frame.columns[column][problem.order], return_inverse=True)
    count = len(distinct)
    if count < 2:
        raise InputError(f"“{column}” has one value in the rows used; clustering needs at least two.", column)

    def meat(optimum: Optimum, progress: Progress) -> Floats:
        scores = optimum.likelihood.group_scores(optimum.point.theta, groups, progress)
        return scores.T @ scores * count / (count - 1)

    return Sandwich(f"clustered by {column} ({count:,} clusters)", meat, count)


def newey_west(problem: Problem, steps: Indices, bandwidth: int | None) -> Sandwich:
    """Rows of one time are pooled, and a gap adds a score of zero, so distances in time stay true."""
    groups = (steps - steps.min())[problem.order]
    count = int(np.count_nonzero(np.bincount(groups)))
    lags = int(4 * (count / 100) ** (2 / 9)) if bandwidth is None else bandwidth
    if lags >= count - 1:
        raise InputError(f"Newey–West errors over {lags:,} steps need a longer series than {count:,} times.")

    def meat(optimum: Optimum, progress: Progress) -> Floats:
        from statsmodels.stats.sandwich_covariance import S_hac_simple

        scores = optimum.likelihood.group_scores(optimum.point.theta, groups, progress)
        total = np.zeros((scores.shape[1],) * 2)
        # In blocks, for the cache and for Cancel. Pairs within an overlap belong to the next block.
        for start in range(0, len(scores), _HAC_BLOCK):
            progress.check()
            end = start + _HAC_BLOCK
            total += S_hac_simple(scores[start : end + lags], lags) - S_hac_simple(
                scores[end : end + lags], lags
            )
        return total * count / (count - 1)

    return Sandwich(f"Newey–West (correlation up to {counted(lags, 'step')} apart)", meat, count, lags)
