"""One reported parameter."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

from engine.fitting.covariance import critical_value, two_sided_p

State: TypeAlias = Literal["regular", "weak", "edge", "collinear"]
"""`weak` is finite, but so poorly determined that its size means nothing."""


@dataclass(frozen=True)
class Estimate:
    part: str
    term: str
    estimate: float | None
    se: float | None
    state: State = "regular"
    df: float = math.inf

    @property
    def z(self) -> float | None:
        return self.estimate / self.se if self.estimate is not None and self.se else None

    @property
    def p(self) -> float | None:
        return None if self.z is None else two_sided_p(self.z, self.df)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% Wald interval."""
        if self.estimate is None or self.se is None:
            return None
        margin = self.se * float(critical_value(self.df))
        return self.estimate - margin, self.estimate + margin
