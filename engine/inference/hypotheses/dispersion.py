"""Do the counts vary as much as a Poisson says?"""

import math

import numpy as np

from engine.arrays import Floats
from engine.fitting.covariance import two_sided_p
from engine.fitting.fit import Fit
from engine.formula.sample import Sample
from engine.inference.hypotheses.result import Test
from engine.structures.catalogue import Model


def cameron_trivedi(poisson: Fit) -> list[Test[Model]]:
    """Cameron and Trivedi's (1990) regressions. μ is the fitted mean, not the linear predictor."""
    rows = poisson.sample
    mu = np.maximum(poisson.predictive().mean(), 1e-100)
    excess = ((rows.y - mu) ** 2 - rows.y) / mu
    tests = []
    for form, regressor in (("nb2", mu), ("nb1", np.ones(len(mu)))):
        slope, t = _through_origin(rows, excess, regressor)
        p = None if t is None else two_sided_p(t)
        tests.append(Test(f"cameron-trivedi-{form}", (poisson.model,), t, p, "normal", estimate=slope))
    return tests


def _through_origin(rows: Sample, y: Floats, x: Floats) -> tuple[float, float | None]:
    sum_of_squares = float(rows.weighted(x) @ x)
    slope = float(rows.weighted(x) @ y) / sum_of_squares
    left = y - slope * x
    residual = float(rows.weighted(left) @ left)
    if rows.n < 2 or not residual > 1e-16 * (rows.weighted(y) @ y):
        return slope, None
    if rows.has_sampling_weights:  # a sandwich, as for the coefficients
        meat = rows.variance_weights @ (x * left) ** 2 * rows.n / (rows.n - 1)
        return slope, slope * sum_of_squares / math.sqrt(meat)
    return slope, slope / math.sqrt(residual / (rows.n - 1) / sum_of_squares)


def can_test_spread(fit: Fit) -> bool:
    """Fixed effects mimic underdispersion, which would raise false alarms in a family that allows it."""
    kind = fit.model.family.dispersion
    return not (fit.fixed and kind and kind.poisson_inside)


def wald_dispersion(fit: Fit) -> Test[Model] | None:
    """The dispersion against its Poisson value; a positive statistic means more spread than a Poisson.

    One-sided for the negative binomials, whose α cannot be below 0.
    """
    kind, dispersion = fit.model.family.dispersion, fit.dispersion
    if kind is None or dispersion is None or dispersion.estimate is None or not dispersion.se:
        return None
    if not can_test_spread(fit):
        return None
    if kind.poisson_inside:  # on the log scale, where the estimate is closer to normal
        z = fit.phi * math.exp(fit.phi) / dispersion.se * (1 if kind.rises_with_spread else -1)
        p = two_sided_p(z, dispersion.df)
    else:
        z = dispersion.estimate / dispersion.se
        p = two_sided_p(z, dispersion.df) / 2
    return Test("wald-dispersion", (fit.model,), z, p, "normal", estimate=dispersion.estimate)
