"""One estimate of the variance of the score.

Here and in its subclasses, a quantity's gradient is multiplied by the root of the inverse information. In
these `directions`, one a line, the model's covariance is the identity.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from engine.arrays import Floats
from engine.families.terms import COUNT, DISPERSION
from engine.fitting.coordinates import product
from engine.fitting.fit import Fit
from engine.inference.diagnostics.adequacy import informative_rows


@dataclass(frozen=True, eq=False)
class Source(ABC):
    meat: Floats
    most_df: float
    is_model: bool = field(default=False, kw_only=True)
    """Whether it is the model's own variance, whose degrees of freedom then count in full."""

    @abstractmethod
    def estimate(self, directions: Floats) -> tuple[Floats, Floats]:
        """The variances, and Satterthwaite's degrees of freedom for each."""

    def pooled_df(self, directions: Floats) -> Floats:
        """For the mean of their variances, which may rest on different rows."""
        dfs = self.estimate(directions)[1]
        return np.asarray(np.minimum(len(dfs) ** 2 / np.sum(1 / dfs), self.most_df))


def variances(directions: Floats, covariance: Floats) -> Floats:
    return np.asarray(np.sum(product(directions, covariance) * directions, axis=1).clip(0))


def positive_part(matrix: Floats) -> Floats:
    values, axes = np.linalg.eigh(matrix)
    return np.asarray(axes * values.clip(0) @ axes.T)


def n_dispersion(fit: Fit) -> int:
    """The parameters that describe the spread, and so take no degrees of freedom from the residuals."""
    return fit.basis(DISPERSION).rank if DISPERSION in fit.spans else 0


def residual_df(fit: Fit) -> int:
    effects = fit.fixed.n_finite if fit.fixed else 0
    return n_informative(fit) - effects - fit.coordinates.n_free + n_dispersion(fit)


def is_saturated(fit: Fit) -> bool:
    """Whether the means take up every observation, and the variance follows from them alone."""
    return tuple(fit.spans) == (COUNT,) and residual_df(fit) < 1


def n_informative(fit: Fit) -> int:
    """The observations, but for those in a level that has only zeros."""
    informative = informative_rows(fit)
    return fit.sample.n if informative is None else round(fit.sample.total(informative))
