import numpy as np
import pytest

from engine.analyses.run import run_analysis
from engine.analyses.validation.spec import ValidationSpec
from engine.data.dataset import Column, Dataset, Kind
from engine.progress import Progress


@pytest.fixture
def table():
    """A dataset from arrays; an array of text is a category."""

    def column(name, values):
        if values.dtype.kind != "U":
            return Column(name, Kind.NUMBER, values.astype(float))
        levels, codes = np.unique(values, return_inverse=True)
        return Column(name, Kind.CATEGORY, codes.astype(float), tuple(map(str, levels)))

    def make(columns):
        made = tuple(column(name, np.asarray(values)) for name, values in columns.items())
        return Dataset("made up", made, np.arange(len(made[0].values)) + 2)

    return make


@pytest.fixture
def columns():
    rng, n = np.random.default_rng(0), 240
    x, noise, years = rng.normal(size=n), rng.normal(size=n), rng.uniform(0.5, 4, n)
    group = rng.choice(list("abc"), n)
    y = rng.poisson(years * np.exp(0.3 + 0.6 * x + 0.8 * (group == "b")))
    return {"y": y, "x": x, "noise": noise, "group": group, "years": years, "t": np.arange(n)}


@pytest.fixture
def validate(table):
    def run(columns, formula="y ~ x + group", **options):
        spec = ValidationSpec(formula=formula, **{"models": ("poisson",), "learners": ()} | options)
        return run_analysis(table(columns), spec, Progress())

    return run
