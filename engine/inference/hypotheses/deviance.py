"""The residual deviance of a Poisson fit, which tests its fit where the expected counts are large."""

import math

import numpy as np
from scipy.special import xlogy

from engine.fitting.fit import Fit
from engine.inference.hypotheses.result import Test, chi_squared_test
from engine.structures.catalogue import Model

# Cochran's rule for a table: no expected count below 1, and at most a fifth below 5.
_LEAST, _SMALL, _MOST_SMALL = 1.0, 5.0, 0.2
_MOST_BIAS = 0.15  # in standard deviations of χ²


def deviance_test(poisson: Fit) -> Test[Model] | None:
    """None where χ² would not hold."""
    rows, df = poisson.sample, poisson.sample.n - poisson.n_params
    if poisson.fixed or rows.has_sampling_weights or df < 1 or rows.tally.mean < _SMALL:
        return None
    mu = poisson.predictive().mean()
    if mu.min() < _LEAST or rows.average(mu < _SMALL) > _MOST_SMALL:
        return None
    # Each row's deviance averages about 1 + 1/(6μ), and over many rows that excess alone would reject.
    if rows.total(1 / (6 * mu)) > _MOST_BIAS * math.sqrt(2 * df):
        return None
    deviance = 2 * rows.total(np.asarray(xlogy(rows.y, rows.y / mu)) - rows.y + mu)
    return chi_squared_test("deviance", poisson.model, max(deviance, 0.0), df)
