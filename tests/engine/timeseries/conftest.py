import numpy as np
import pytest

from engine.analyses.regression.run import run_regression
from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Dataset, Kind
from engine.progress import Progress
from engine.timeseries.readings import Readings


@pytest.fixture
def table():
    """A dataset from arrays of numbers, dates or text."""

    def column(name, values):
        values = np.asarray(values)
        if values.dtype.kind == "M":
            return Column(name, Kind.DATE, values.astype("datetime64[s]").astype(float) / 86_400)
        if values.dtype.kind == "U":
            levels, codes = np.unique(values, return_inverse=True)
            return Column(name, Kind.CATEGORY, codes.astype(float), tuple(map(str, levels)))
        return Column(name, Kind.NUMBER, values.astype(float))

    def make(included=None, **arrays):
        columns = tuple(column(name, values) for name, values in arrays.items())
        return Dataset("series", columns, np.arange(len(columns[0].values)) + 2, included)

    return make


@pytest.fixture
def counts():
    """Arrays of a monthly Poisson series whose log mean takes `memory` of the last count's log."""

    def make(n=150, memory=0.5, seed=0):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=n), np.full(n, 3.0)
        for t in range(1, n):
            y[t] = rng.poisson(np.exp(0.6 + 0.3 * x[t] + memory * np.log(max(y[t - 1], 1))))
        return {"t": np.datetime64("2010-01") + np.arange(n), "y": y, "x": x}

    return make


@pytest.fixture
def run():
    def go(dataset, formula="y ~ x", **options):
        spec = RegressionSpec(
            formula=formula, **{"models": ("poisson",), "time": "t", "se": "model"} | options
        )
        return run_regression(dataset, spec, Progress())

    return go


@pytest.fixture
def single():
    """The readings of one series that has NaN in its gaps."""

    def make(values):
        steps = np.flatnonzero(~np.isnan(values))
        return Readings(values[steps], steps, np.zeros(len(steps), np.intp))

    return make
