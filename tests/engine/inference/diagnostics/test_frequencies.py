import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from engine.data.tally import Tally
from engine.inference.diagnostics.frequencies import bin_starts, frequencies
from engine.progress import Progress


@pytest.mark.parametrize(("n", "level"), [(500, 1), (500, 8), (20_000, 1), (20_000, 8)])
def test_expected_frequencies_match_scipy_even_where_rows_are_merged(regress, n, level):
    rng = np.random.default_rng(1)
    x, z = rng.normal(size=(2, n))
    y = rng.negative_binomial(3, 3 / (3 + np.exp(level + 0.5 * x))) * (rng.logistic(size=n) > z - 1)
    fit = regress({"y": y, "x": x, "z": z}, "y ~ x | z", models=("zinb",)).fits[0]
    counted = frequencies(fit, Progress())
    mu = np.exp(fit.coefficients("count") @ [np.ones(n), x])
    pi = stats.logistic.cdf(fit.coefficients("zero") @ [np.ones(n), z])
    r = 1 / fit.dispersion.estimate
    below = pi + (1 - pi) * stats.nbinom.cdf(counted.starts[1:, None] - 1, r, r / (r + mu))
    p = np.diff(below, axis=0, prepend=0, append=1)
    variance = (p * (1 - p)).sum(axis=1)
    assert counted.observed.tolist() == np.histogram(y, [*counted.starts, np.inf])[0].tolist()
    assert np.abs((counted.expected - p.sum(axis=1)) / np.sqrt(variance)).max() < (1e-8 if n == 500 else 0.05)
    assert counted.variance == pytest.approx(variance, rel=2e-3)
    assert not counted.misfits


@given(st.lists(st.integers(0, 10**15) | st.integers(0, 60), min_size=1, max_size=200).filter(any))
def test_bins_are_few_whole_and_start_with_zero_alone(values):
    starts = bin_starts(Tally.of(np.asarray(values, float)))
    assert starts[:2].tolist() == [0, 1]
    assert (np.diff(starts) >= 1).all()
    assert (starts % 1 == 0).all()
    assert len(starts) <= 45


def test_a_spike_among_ranges_has_a_bin_of_its_own():
    starts = bin_starts(Tally.of(np.r_[np.arange(400.0), np.full(60, 365)]))
    assert {365, 366} <= set(starts)


def test_a_poisson_is_seen_to_misplace_overdispersed_counts(regress, study):
    poisson, nb2 = (frequencies(fit, Progress()) for fit in regress(study, "nb2 ~ x + group").fits[:2])
    assert poisson.misfits
    assert poisson.misplaced > 2 * poisson.misplaced_by_chance
    assert not nb2.misfits
    assert poisson.labels == nb2.labels
    assert nb2.labels[-1].endswith("or more")
