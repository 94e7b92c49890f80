from dataclasses import replace

import numpy as np
import pytest

from engine.analyses.regression.run import run_regression
from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Dataset, Kind
from engine.progress import Progress


@pytest.fixture(scope="session")
def table():
    """Arrays to a dataset; text makes a category."""

    def column(name, values):
        values = np.asarray(values)
        if values.dtype.kind != "U":
            return Column(name, Kind.NUMBER, values.astype(float))
        levels, codes = np.unique(values, return_inverse=True)
        return Column(name, Kind.CATEGORY, codes.astype(float), tuple(levels.tolist()))

    def make(data):
        columns = tuple(column(name, values) for name, values in data.items())
        return Dataset("data.csv", columns, np.arange(len(columns[0].values)) + 2)

    return make


@pytest.fixture(scope="session")
def regress(table):
    def run(data, formula, *models, **options):
        spec = RegressionSpec(formula=formula, models=models or ("poisson",), **{"se": "model"} | options)
        return run_regression(table(data), spec, Progress())

    return run


@pytest.fixture(scope="session")
def data():
    """Overdispersed counts with extra zeros and extra threes."""
    rng, n = np.random.default_rng(4), 500
    x, dose, time = rng.normal(size=n), rng.lognormal(0, 0.6, n), rng.uniform(0.5, 2, n)
    g = rng.choice(["a", "b", "c"], n)
    y = rng.poisson(
        time * np.exp(1.3 + 0.3 * x + 0.4 * (g == "b") + 0.3 * np.log(dose)) * rng.gamma(5, 0.2, n)
    )
    y[rng.random(n) < 0.15] = 3
    y[rng.random(n) < 1 / (1 + np.exp(1.2 + 0.7 * x))] = 0
    return {"y": y, "x": x, "dose": dose, "g": g, "time": time}


@pytest.fixture(scope="session")
def brute_error():
    """The delta method by differences in each parameter, for a function of a fit."""

    def error(fit, function):
        def moved(step):
            other = replace(fit)
            other.__dict__["parameters"] = fit.parameters + step
            return np.asarray(function(other))

        steps = 1e-4 * np.eye(len(fit.parameters))
        gradients = np.array([(moved(step) - moved(-step)) / 2e-4 for step in steps]).T
        return fit.errors(gradients).se

    return error
