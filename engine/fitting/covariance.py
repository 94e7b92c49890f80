"""How uncertain the estimates are, and the distribution that turns that into intervals and p-values."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtr, stdtrit

from engine.arrays import Floats
from engine.fitting.coordinates import product

Z_95 = 1.959963984540054


def two_sided_p(statistic: float, df: float = math.inf) -> float:
    if df == math.inf:
        return math.erfc(abs(statistic) / math.sqrt(2))
    return float(2 * stdtr(df, -abs(statistic)))


def critical_value(df: Floats | float, level: float = 0.05) -> Floats:
    """Of a two-sided t test. With infinite degrees of freedom, that is the normal."""
    distinct, places = np.unique(df, return_inverse=True)  # the inverse of t is slow
    return np.asarray(stdtrit(distinct, 1 - level / 2)[places].reshape(np.shape(df)))


class Errors(NamedTuple):
    """For each of some quantities."""

    se: Floats
    df: Floats

    def margins(self, level: float = 0.05) -> Floats:
        """Half the width of each interval."""
        return self.se * critical_value(self.df, level)


class Wald(NamedTuple):
    """A joint test. `statistic` is on the scale of χ², and `p` is from F if `residual_df` is finite."""

    statistic: float
    df: float
    residual_df: float = math.inf

    @property
    def p(self) -> float:
        if self.residual_df == math.inf:
            return float(chdtrc(self.df, self.statistic))
        return float(fdtrc(self.df, self.residual_df, self.statistic / self.df))


@dataclass(frozen=True, eq=False)
class Covariance:
    """A quantity is given by its gradient in whitened coordinates, one a line."""

    root: Floats
    """A square root of the covariance."""
    kind: str = "model"
    wording: Callable[[], str] = lambda: "model-based"
    """Called each time, since it may name a column whose label has changed."""
    units: int = 0
    """How many independent pieces a sandwich takes the data to have."""
    bandwidth: int = 0
    df: float = math.inf

    @property
    def label(self) -> str:
        """Completes “standard errors are …”."""
        return self.wording()

    @property
    def is_robust(self) -> bool:
        """Whether it does not trust the model, as likelihood ratios do."""
        return self.kind != "model"

    @property
    def sampling_root(self) -> Floats:
        """For drawing the parameters from their sampling distribution."""
        return self.root

    def errors(self, gradients: Floats) -> Errors:
        se = np.asarray(np.linalg.norm(product(gradients, self.root), axis=-1))
        return Errors(se, np.full(se.shape, self.df))

    def wald(self, gradients: Floats, values: Floats) -> Wald | None:
        """That the quantities are all zero; None if their covariance is singular."""
        roots = gradients @ self.root
        errors = np.linalg.norm(roots, axis=1)
        variances, directions = np.linalg.eigh(roots / errors[:, None] @ (roots / errors[:, None]).T)
        if variances[0] < 1e-10:  # as when a term has as many coefficients as there are clusters
            return None
        return Wald(float(np.sum((values / errors @ directions) ** 2 / variances)), len(values), self.df)
