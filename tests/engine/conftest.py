import numpy as np
import pytest

from engine.analyses.regression.run import run_regression
from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Dataset, Kind
from engine.progress import Progress


def _column(name, values):
    values = np.asarray(values)
    if values.dtype.kind == "U":
        levels, codes = np.unique(values, return_inverse=True)
        return Column(name, Kind.CATEGORY, codes.astype(float), tuple(levels.tolist()))
    return Column(name, Kind.COUNT if values.dtype.kind == "i" else Kind.NUMBER, values.astype(float))


@pytest.fixture(scope="session")
def regress():
    """Runs a regression on a dict of arrays: of text, whole numbers or other numbers.

    Errors are the model's unless a test says otherwise, since those are what other programs give.
    """

    def run(data, formula, on_partial=None, **options):
        columns = tuple(_column(name, values) for name, values in data.items())
        dataset = Dataset("study.csv", columns, np.arange(len(columns[0].values)) + 2)
        spec = RegressionSpec(formula=formula, **{"se": "model"} | options)
        return run_regression(dataset, spec, Progress(), on_partial=on_partial)

    return run


@pytest.fixture(scope="session")
def study():
    """An outcome of each kind, which depends on `x` and `group` but not on `noise` or `dose`."""
    rng, n = np.random.default_rng(11), 600
    x, group = rng.normal(size=n), rng.choice(["a", "b", "c"], n)
    mu = np.exp(1 + 0.5 * x + 0.4 * (group == "b"))
    nb2 = rng.negative_binomial(2, 2 / (2 + mu))
    return {
        "x": x,
        "group": group,
        "noise": rng.normal(size=n),
        "dose": rng.uniform(5, 50, n),
        "poisson": rng.poisson(mu),
        "nb2": nb2,
        "zinb": nb2 * (rng.random(n) > 0.35),
        "spiked": np.where(rng.random(n) < 0.25, 3, nb2),
        "under": rng.binomial(12, mu / (3 + mu)),
    }
