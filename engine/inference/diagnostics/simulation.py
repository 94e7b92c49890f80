"""The data beside data simulated from the fit, as in R's DHARMa: dispersion, zeros, outliers, variance."""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.fitting.threads import map_blocks
from engine.inference.covariance.source import n_dispersion
from engine.inference.diagnostics.observations import Observations, equal_groups
from engine.inference.hypotheses.result import simulated_p
from engine.progress import Progress

REPLICATES = 400
MOST_OBSERVATIONS = 5_000

_ROWS_AT_ONCE = 250
_MOST_GROUPS, _SMALLEST_GROUP = 12, 15


@dataclass(frozen=True, eq=False)
class Statistic:
    observed: float
    simulated: Floats
    two_sided: bool = True

    @property
    def expected(self) -> float:
        return float(self.simulated.mean())

    @property
    def ratio(self) -> float:
        return self.observed / self.expected if self.expected else math.inf

    @property
    def varies(self) -> bool:
        return bool(0 < np.ptp(np.r_[self.simulated, self.observed]) < math.inf)

    @property
    def usual_range(self) -> tuple[float, float]:
        low, high = np.quantile(self.simulated, [0.025, 0.975], method="nearest")
        return float(low), float(high)

    @property
    def p(self) -> float:
        above, below = (simulated_p(side * self.simulated >= side * self.observed) for side in (1, -1))
        return min(1.0, 2 * above, 2 * below) if self.two_sided else above


@dataclass(frozen=True, eq=False)
class VarianceGroups:
    """Observations in groups of similar fitted mean, and the mean squared residual in each."""

    mean: Floats
    observed: Floats
    expected: Floats
    low: Floats
    high: Floats
    """95% of the simulated values lie between `low` and `high`."""


@dataclass(frozen=True, eq=False)
class Simulation:
    n: int
    dispersion: Statistic
    """Pearson's χ² over its degrees of freedom."""
    zeros: Statistic
    outliers: Statistic
    """How many counts lie outside the whole range simulated for their row."""
    variance: VarianceGroups


def simulate(observations: Observations, seed: int, progress: Progress) -> Simulation:
    rng, fit = np.random.default_rng([seed, 1]), observations.fit
    chosen = observations.at_most(MOST_OBSERVATIONS, rng)
    # Rows of like mean draw together faster, where a family tabulates its probabilities.
    chosen = chosen.take(np.argsort(chosen.mean, kind="stable"))
    count = int(np.clip(len(chosen) // _SMALLEST_GROUP, 1, _MOST_GROUPS))
    groups, varies = equal_groups(chosen.mean, count), chosen.can_vary
    membership = (groups[:, None] == np.unique(groups[varies])) * varies[:, None].astype(float)
    membership /= membership.sum(axis=0)
    precision = varies / np.where(varies, chosen.variance, 1)

    def work(job: tuple[int, np.random.Generator]) -> Floats:
        """The sums for some rows: a line for the data, and then one for each replicate."""
        rows = np.arange(job[0], min(job[0] + _ROWS_AT_ONCE, len(chosen)))
        drawn = chosen.predictive.take(np.tile(rows, REPLICATES)).draw(job[1])
        y = np.vstack([chosen.y[rows], drawn.reshape(REPLICATES, -1)])
        squares = (y - chosen.mean[rows]) ** 2
        outside = _alone(y == y.max(axis=0)) + _alone(y == y.min(axis=0))
        return np.column_stack(
            [squares @ precision[rows], np.sum(y == 0, axis=1), outside, squares @ membership[rows]]
        )

    starts = range(0, len(chosen), _ROWS_AT_ONCE)
    jobs = list(zip(starts, rng.spawn(len(starts)), strict=True))
    pearson, zeros, outside, *squares = np.sum(
        map_blocks(work, jobs, len(chosen) * REPLICATES, progress), 0
    ).T
    # The estimates were chosen to suit the data but not the replicates.
    free = max(int(varies.sum()), 1)
    spent = (fit.coordinates.n_free - n_dispersion(fit)) * len(chosen)
    left = max(free - spent / fit.sample.n, 1)
    by_group = np.reshape(squares, (-1, REPLICATES + 1))
    low, high = np.quantile(by_group[:, 1:], [0.025, 0.975], axis=1).reshape(2, -1)
    return Simulation(
        len(chosen),
        Statistic(float(pearson[0] / left), pearson[1:] / free),
        Statistic(float(zeros[0]), zeros[1:]),
        Statistic(float(outside[0]), outside[1:], two_sided=False),
        VarianceGroups(
            chosen.mean @ membership, by_group[:, 0] * free / left, chosen.variance @ membership, low, high
        ),
    )


def _alone(is_extreme: np.ndarray) -> Floats:
    """For each line, in how many columns it alone has the extreme. The data are one line among equals."""
    return np.asarray(is_extreme[:, is_extreme.sum(axis=0) == 1].sum(axis=1))
