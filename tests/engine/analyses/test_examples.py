import numpy as np
import pytest
import statsmodels.api as sm

from engine.analyses.examples import EXAMPLES
from engine.analyses.reports import outline
from engine.analyses.run import run_analysis
from engine.progress import Progress


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.title)
def test_each_example_is_credited_and_runs(example):
    dataset = example.load()
    assert example.credit in dataset.notes
    assert outline(run_analysis(dataset, example.spec, Progress()))


def test_the_doctor_visits_are_the_rand_data_in_plain_terms():
    dataset, rand = EXAMPLES[0].load(), sm.datasets.randhie.load_pandas().data
    health = dataset.column("health")
    assert np.array_equal(dataset.column("visits").values, rand.mdvis)
    assert np.allclose(np.log1p(dataset.column("coinsurance").values), rand.lncoins, atol=1e-5)
    for level, flag in {"good": rand.hlthg, "fair": rand.hlthf, "poor": rand.hlthp}.items():
        assert np.array_equal(health.values == health.levels.index(level), flag == 1)
