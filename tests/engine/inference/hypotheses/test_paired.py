import numpy as np
import pytest
from scipy.stats import ttest_1samp
from statsmodels.stats.multitest import multipletests

from engine.inference.hypotheses.paired import holm, paired_difference

DIFFERENCES = np.random.default_rng(0).normal(0.3, 1, 60)


def test_without_shared_training_rows_it_is_the_t_test():
    peer, own = ttest_1samp(DIFFERENCES, 0), paired_difference(DIFFERENCES, np.ones(60), None, 0)
    assert (own.p, *own.interval) == pytest.approx((peer.pvalue, *peer.confidence_interval()))
    assert paired_difference(DIFFERENCES, np.ones(60), None, 3).se == pytest.approx(2 * own.se)


def test_groups_are_the_units():
    peer = ttest_1samp(DIFFERENCES.reshape(10, 6).mean(axis=1), 0)
    assert paired_difference(DIFFERENCES, np.ones(60), np.arange(60) // 6, 0).p == pytest.approx(peer.pvalue)
    assert paired_difference(DIFFERENCES, np.ones(60), np.arange(60) // 20, 0).p is None


def test_holm_matches_statsmodels_and_passes_over_gaps():
    p = [0.04, 0.01, 0.03, 0.03, 0.6]
    assert holm([*p, None]) == pytest.approx([*multipletests(p, method="holm")[1], None])
