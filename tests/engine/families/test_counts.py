import numpy as np
import pytest
from scipy.special import gammaln

from engine.families.counts import Counts


@pytest.mark.parametrize("odd", [3.0, 2.5, 1e9, np.nan])
def test_a_table_of_small_counts_gives_what_each_row_would(odd):
    y = np.append(np.random.default_rng(0).integers(1, 40, 2_000), odd)
    found = Counts(y).tabulate(lambda own: np.array([gammaln(own + 0.3), own]))
    np.testing.assert_array_equal(found, [gammaln(y + 0.3), y])
