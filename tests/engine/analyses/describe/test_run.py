import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.cbook import boxplot_stats

from engine.analyses.describe.run import bins, correlations
from engine.data.tally import Tally
from engine.progress import Progress


@given(st.lists(st.tuples(st.integers(-30, 300), st.integers(0, 4)), max_size=30))
def test_statistics_are_those_of_the_repeated_rows(pairs):
    values, weights = np.array([(1, 1), (2, 1), *pairs], dtype=float).T
    repeated = np.repeat(values, weights.astype(int))
    box = boxplot_stats(repeated)[0]
    for counted in (Tally.of(values, weights), Tally.of(np.append(repeated, np.nan))):
        assert counted.n == len(repeated)
        assert (counted.mean, counted.variance) == pytest.approx((repeated.mean(), repeated.var(ddof=1)))
        assert counted.quantiles(0, 0.37, 1) == pytest.approx(np.quantile(repeated, [0, 0.37, 1]))
        assert counted.box() == pytest.approx([box[key] for key in ("whislo", "q1", "med", "q3", "whishi")])


@given(st.lists(st.floats(-1e18, 1e18), min_size=1) | st.lists(st.integers(0, 10**7), min_size=1))
def test_bins_hold_every_value_once(numbers):
    values = np.array(numbers, dtype=float)
    binned = bins(Tally.of(values))
    assert binned.edges[0] <= values.min() <= values.max() < binned.edges[-1]
    assert binned.frequencies.tolist() == np.histogram(values, binned.edges)[0].tolist()
    assert len(set(binned.labels)) == len(binned.frequencies) <= 41


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([1, 3], "0|1|2|3"),
        ([0, 0, 1, 2, 4, 7, 150], "0|1|2|3–4|5–9|10–19|20–49|50–99|100–199"),
        ([1000, 1200, 1490], "1,000–1,099|1,100–1,199|1,200–1,299|1,300–1,399|1,400–1,499"),
        (
            [0.1, 0.3],
            "0.1 to under 0.15|0.15 to under 0.2|0.2 to under 0.25|0.25 to under 0.3|0.3 to under 0.35",
        ),
    ],
)
def test_bins_are_round(values, labels):
    assert "|".join(bins(Tally.of(np.array(values, dtype=float))).labels) == labels


def test_correlations_are_pairwise_and_weighted():
    random = np.random.default_rng(0)
    table = random.normal(size=(40_000, 4)) @ random.normal(size=(4, 4)) + 1e6
    table[:, 3] = 0.1
    table[random.random(table.shape) < 0.2] = np.nan
    weights = random.integers(0, 3, len(table))
    found = correlations(list(table.T), weights.astype(float), Progress())
    expected = pd.DataFrame(np.repeat(table[:, :3], weights, axis=0)).corr()
    np.testing.assert_allclose(found[:3, :3], expected, atol=1e-9)
    assert np.isnan(found[3]).all()
