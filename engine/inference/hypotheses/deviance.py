"""The residual deviance of a Poisson or binomial fit, a test of fit where expected counts are large."""

import math

import numpy as np
from scipy.special import xlogy

from engine.fitting.fit import Fit
from engine.inference.hypotheses.result import Test, chi_squared_test
from engine.structures.catalogue import Model

# Cochran's rule for a table: no expected count below 1, and at most a fifth below 5.
_LEAST, _SMALL, _MOST_SMALL = 1.0, 5.0, 0.2
_MOST_BIAS = 0.15  # in standard deviations of χ²


def deviance_test(fit: Fit) -> Test[Model] | None:
    """None where χ² would not hold."""
    rows, df = fit.sample, fit.sample.n - fit.n_params
    if fit.fixed or rows.has_sampling_weights or df < 1 or rows.tally.mean < _SMALL:
        return None
    if rows.is_top_coded:  # a row at the limit has no exact fit to be compared with
        return None
    y, mu = rows.y[None], fit.predictive().mean()[None]
    if (totals := rows.totals) is not None:  # the failures are cells of the table too
        y, mu = np.vstack([y, totals - y]), np.vstack([mu, totals - mu])
    if mu.min() < _LEAST or rows.average(np.mean(mu < _SMALL, axis=0)) > _MOST_SMALL:
        return None
    # Each row's deviance averages about 1 + 1/(6μ), and over many rows that excess alone would reject.
    if rows.total(np.sum(1 / (6 * mu), axis=0)) > _MOST_BIAS * math.sqrt(2 * df):
        return None
    deviance = 2 * rows.total(np.sum(xlogy(y, y / mu) - y + mu, axis=0))
    return chi_squared_test("deviance", fit.model, max(deviance, 0.0), df)
