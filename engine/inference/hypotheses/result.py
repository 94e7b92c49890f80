"""The standard result of a test."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeAlias, TypeVar

import numpy as np
from scipy.special import chdtrc

from engine.arrays import Indices, Mask
from engine.fitting.covariance import Z_95
from engine.fitting.fit import Fit
from engine.structures.catalogue import Model

LEVEL = 0.05
MISFIT_LEVEL = 0.01
"""A check of fit speaks up below this p. There are many checks, so 5% would raise false alarms."""

Null: TypeAlias = Literal["normal", "chi-squared", "f", "mixture", "bootstrap", "none"]
"""Where p comes from. `mixture` is ½χ²₀ + ½χ²₁; `f` is after a correction for the study's design; `none`
means that only a bootstrap could give one."""


Tested = TypeVar("Tested")
"""A model or a distribution."""


@dataclass(frozen=True)
class Test(Generic[Tested]):
    __test__ = False  # pytest would otherwise take it for a group of tests

    name: str
    models: tuple[Tested, ...]
    statistic: float | None
    p: float | None
    null: Null
    df: int | None = None
    part: str | None = None
    term: str | None = None
    estimate: float | None = None
    """The size of what was tested, where there is one."""
    replicates: int = 0
    """Of the bootstrap that gave p."""
    residual_df: float | None = None
    design_effect: float = 1.0
    """p is that of χ² divided by this, or of z divided by its root."""

    @property
    def rejects(self) -> bool:
        return self.p is not None and self.p < LEVEL

    @property
    def favoured(self) -> Tested | None:
        """For Vuong's z: the model that is closer to the data at the 5% level, if either is."""
        z = (self.statistic or 0.0) / self.design_effect**0.5
        return self.models[z < 0] if abs(z) > Z_95 else None


def chi_squared_p(statistic: float, df: float) -> float:
    return float(chdtrc(df, statistic))


def chi_squared_test(
    name: str,
    model: Model,
    statistic: float | None,
    df: int,
    part: str | None = None,
    term: str | None = None,
) -> Test[Model]:
    p = None if statistic is None else chi_squared_p(statistic, df)
    return Test(name, (model,), statistic, p, "chi-squared", df, part, term)


def wald_test(
    name: str, fit: Fit, places: Indices, df: int, part: str | None = None, term: str | None = None
) -> Test[Model]:
    """That these `df` parameters are all zero."""
    if not (wald := fit.wald(places) if len(places) == df else None):
        return Test(name, (fit.model,), None, None, "chi-squared", df, part, term)
    statistic = wald.statistic * df / wald.df
    if fit.covariance.kind != "auto":
        return Test(name, (fit.model,), statistic, wald.p, "chi-squared", df, part, term)
    return Test(name, (fit.model,), statistic, wald.p, "f", df, part, term, residual_df=wald.residual_df)


def simulated_p(is_as_extreme: Mask) -> float:
    """The data count as one more replicate, so p is never 0."""
    return float(1 + np.sum(is_as_extreme)) / (1 + len(is_as_extreme))
