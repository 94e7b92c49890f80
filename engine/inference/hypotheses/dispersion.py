"""Do the counts vary as much as a Poisson says?"""

import math

import numpy as np

from engine.arrays import Floats
from engine.fitting.estimate import two_sided_p
from engine.fitting.fit import Fit
from engine.fitting.rows import Rows
from engine.inference.hypotheses.result import Test


def cameron_trivedi(poisson: Fit) -> list[Test]:
    """Cameron and Trivedi's (1990) regressions. μ is the fitted mean, not the linear predictor."""
    rows = poisson.problem.rows
    mu = np.maximum(poisson.optimum.predictive().mean(), 1e-100)
    excess = ((rows.y - mu) ** 2 - rows.y) / mu
    tests = []
    for form, regressor in (("nb2", mu), ("nb1", np.ones(len(mu)))):
        slope, t = _through_origin(rows, excess, regressor)
        p = None if t is None else two_sided_p(t)
        tests.append(Test(f"cameron-trivedi-{form}", (poisson.name,), t, p, "normal", estimate=slope))
    return tests


def _through_origin(rows: Rows, y: Floats, x: Floats) -> tuple[float, float | None]:
    sum_of_squares = rows.total(x * x)
    slope = rows.total(x * y) / sum_of_squares
    residual = rows.total((y - slope * x) ** 2)
    if rows.n < 2 or not residual > 1e-16 * rows.total(y * y):
        return slope, None
    return slope, slope / math.sqrt(residual / (rows.n - 1) / sum_of_squares)


def wald_dispersion(fit: Fit) -> Test | None:
    """The dispersion against its Poisson value; a positive statistic means more spread than a Poisson.

    One-sided for the negative binomials, whose α cannot be below 0.
    """
    kind, dispersion = fit.model.family.dispersion, fit.dispersion
    if kind is None or dispersion is None or dispersion.estimate is None or not dispersion.se:
        return None
    if kind.poisson_inside:  # on the log scale, where the estimate is closer to normal
        phi = float(fit.parameters[-1])
        z = phi * math.exp(phi) / dispersion.se * (1 if kind.rises_with_spread else -1)
        p = two_sided_p(z)
    else:
        z = dispersion.estimate / dispersion.se
        p = two_sided_p(z) / 2
    return Test("wald-dispersion", (fit.name,), z, p, "normal", estimate=dispersion.estimate)
