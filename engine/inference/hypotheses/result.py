"""The standard result of a test."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import chdtrc

from engine.arrays import Mask
from engine.fitting.estimate import Z_95

LEVEL = 0.05
MISFIT_LEVEL = 0.01
"""A check of fit speaks up below this p. There are many checks, so 5% would raise false alarms."""

Null: TypeAlias = Literal["normal", "chi-squared", "mixture", "bootstrap", "none"]
"""Where p comes from. `mixture` is ½χ²₀ + ½χ²₁; `none` means that only a bootstrap could give one."""


@dataclass(frozen=True)
class Test:
    __test__ = False  # pytest would otherwise take it for a group of tests

    name: str
    models: tuple[str, ...]
    statistic: float | None
    p: float | None
    null: Null
    df: int | None = None
    part: str | None = None
    term: str | None = None
    estimate: float | None = None
    """The size of what was tested, where there is one."""

    @property
    def rejects(self) -> bool:
        return self.p is not None and self.p < LEVEL

    @property
    def favoured(self) -> str | None:
        """For Vuong's z: the model that is closer to the data at the 5% level, if either is."""
        return self.models[self.statistic < 0] if self.statistic and abs(self.statistic) > Z_95 else None


def chi_squared_p(statistic: float, df: int) -> float:
    return float(chdtrc(df, statistic))


def chi_squared_test(
    name: str, model: str, statistic: float | None, df: int, part: str | None = None, term: str | None = None
) -> Test:
    p = None if statistic is None else chi_squared_p(statistic, df)
    return Test(name, (model,), statistic, p, "chi-squared", df, part, term)


def simulated_p(is_as_extreme: Mask) -> float:
    """The data count as one more replicate, so p is never 0."""
    return float(1 + np.sum(is_as_extreme)) / (1 + len(is_as_extreme))
