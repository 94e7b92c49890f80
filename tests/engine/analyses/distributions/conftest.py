import numpy as np
import pytest

from engine.analyses.distributions.run import run_distributions
from engine.analyses.distributions.spec import DistributionSpec
from engine.data.dataset import Column, Dataset, Kind
from engine.progress import Progress


@pytest.fixture(scope="session")
def analyse():
    """Fits values, which are counts if they are integers from 0 up, perhaps within named groups."""

    def run(values, groups=None, progress=None, **options):
        values = np.asarray(values)
        kind = Kind.COUNT if values.dtype.kind == "i" and values.min() >= 0 else Kind.NUMBER
        columns = [Column("y", kind, values.astype(float))]
        if groups is not None:
            levels, codes = np.unique(groups, return_inverse=True)
            columns.append(Column("site", Kind.CATEGORY, codes.astype(float), tuple(levels.tolist())))
        dataset = Dataset("study.csv", tuple(columns), np.arange(len(values)) + 2)
        spec = DistributionSpec(column="y", by=None if groups is None else "site", **options)
        return run_distributions(dataset, spec, progress or Progress())

    return run


@pytest.fixture(scope="session")
def fit_one(analyse):
    return lambda values, name, **options: analyse(values, models=(name,), **options).groups[0].fit(name)
