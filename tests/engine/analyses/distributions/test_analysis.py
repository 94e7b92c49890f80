"""Which rows and distributions are used, the tests, and the ranks."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from engine.analyses.distributions.run import run_distributions
from engine.errors import Cancelled, InputError
from engine.progress import Progress

TIMES = np.random.default_rng(1).gamma(3, 2, 300)
SITES = np.arange(300) % 3
COUNTS = np.random.default_rng(1).poisson(2, 300)


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (TIMES, ["exponential", "gamma", "lognormal", "weibull", "exp-weibull"]),
        (COUNTS, ["poisson", "nb2", "zi-poisson", "zi-nb2"]),
        (COUNTS + 1, ["poisson", "nb2"]),
        (COUNTS - COUNTS[::-1], ["skellam"]),
    ],
)
def test_the_column_decides_the_default_distributions(analyse, values, names):
    assert [fit.name for fit in analyse(values).groups[0].fits] == names


@pytest.mark.parametrize(
    ("values", "options", "words"),
    [
        (COUNTS, {"models": ("gamma", "poisson")}, "cannot be compared"),
        (TIMES, {"models": ("poisson",)}, "in row 2 .* whole numbers"),
        (TIMES - 5, {}, "of the 300 values are negative"),
        (TIMES, {"models": ("gama",)}, "no distribution called “gama”"),
        (TIMES, {"holdout": float("nan")}, "share to hold out"),
        ([1.5, np.inf], {}, "row 3"),
        ([0, 0, 0], {}, "Every value is zero"),
        ([np.nan], {}, "no rows"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_its_cause(analyse, values, options, words):
    with pytest.raises(InputError, match=words):
        analyse(values, **options)


def test_zeros_and_negatives_are_counted_and_kept_from_every_fit(analyse):
    group, clean = analyse(np.r_[TIMES, 0, 0, -1, np.nan]).groups[0], analyse(TIMES).groups[0]
    assert (group.tally.n, group.zeros, group.negatives) == (300, 2, 1)
    assert [fit.loglik for fit in group.fits] == [fit.loglik for fit in clean.fits]


def test_a_count_model_fails_on_negatives_and_leaves_the_skellam_all_rows(analyse):
    poisson, skellam = analyse(np.r_[COUNTS, -1, -2], models=("poisson", "skellam")).groups[0].outcomes
    assert "2 of the 302" in poisson.reason
    assert skellam.n == 302


def test_tiny_constant_and_empty_groups_leave_the_ranks_alone(analyse):
    sites = [*map(str, SITES), "tiny", "tiny", *["constant"] * 6, "empty"]
    result = analyse(np.r_[TIMES, 1, 2, [3] * 6, np.nan], sites)
    assert {group.name: group.tally.n for group in result.groups[3:]} == {
        "constant": 6,
        "empty": 0,
        "tiny": 2,
    }
    assert result.ranking == analyse(TIMES, SITES.astype(str)).ranking


def test_ranks_and_pass_rates_are_those_of_the_groups(analyse):
    result = analyse(TIMES, SITES.astype(str), bootstrap=39)
    ranks = stats.rankdata([[fit.bic for fit in group.fits] for group in result.groups], axis=1)
    ps = np.array([[fit.ks_p for fit in group.fits] for group in result.groups])
    assert [one.mean["bic"] for one in result.ranking] == pytest.approx(ranks.mean(axis=0))
    assert [one.median["bic"] for one in result.ranking] == pytest.approx(np.median(ranks, axis=0))
    assert [one.passing[0] for one in result.ranking] == pytest.approx((ps > 0.05).mean(axis=0))
    assert result.ranking[0].passing == (0, 0)


def test_a_failure_comes_last_in_its_group(analyse):
    result = analyse(np.r_[COUNTS + 3, COUNTS], ["a"] * 300 + ["b"] * 300, models=("zt-nb2", "poisson"))
    without_zeros = result.groups[0]
    assert without_zeros.fit("zt-nb2").aic < without_zeros.fit("poisson").aic
    assert [(one.fitted, one.mean["aic"]) for one in result.ranking] == [(1, 1.5), (2, 1.5)]


def test_nested_pairs_get_a_likelihood_ratio_and_the_others_vuong(analyse):
    tests = {(test.name, *test.models): test for test in analyse(TIMES).groups[0].tests}
    nested = {key[1:] for key in tests if key[0] == "lrt"}
    fuller = [("exponential", name) for name in ("gamma", "weibull", "exp-weibull")]
    assert nested == {*fuller, ("weibull", "exp-weibull")}
    assert len({key[1:] for key in tests if key[0] == "vuong"} - nested) == 6
    peers = (stats.gamma, stats.lognorm, stats.expon)
    gamma, lognormal, exponential = (peer.logpdf(TIMES, *peer.fit(TIMES, floc=0)) for peer in peers)
    gaps = gamma - lognormal
    assert tests["vuong", "gamma", "lognormal"].statistic == pytest.approx(
        gaps.mean() / gaps.std() * 300**0.5
    )
    expected = stats.chi2.sf(2 * (gamma - exponential).sum(), 1)
    assert tests["lrt", "exponential", "gamma"].p == pytest.approx(expected, rel=1e-6, abs=0)


def test_stopping_at_the_largest_value_does_not_win_small_samples_by_chance(analyse):
    rng = np.random.default_rng(1)
    groups = analyse(rng.weibull(1.5, 3000), (np.arange(3000) % 200).astype(str)).groups
    ratios = [test for group in groups for test in group.tests if test.models == ("weibull", "exp-weibull")]
    assert np.mean([test.rejects for test in ratios]) < 0.05
    assert np.mean([group.best.name == "exp-weibull" for group in groups]) < 0.05
    assert analyse(rng.random(300)).best.name == "exp-weibull"


def test_the_bootstrap_p_agrees_with_scipy(fit_one):
    peer = stats.goodness_of_fit(
        stats.expon, TIMES[:20] ** 2, known_params={"loc": 0}, statistic="ks", n_mc_samples=1999, rng=0
    )
    assert fit_one(TIMES[:20] ** 2, "exponential", bootstrap=1999).ks_p == pytest.approx(
        peer.pvalue, abs=0.04
    )


def test_the_bootstrap_depends_only_on_its_seed(analyse, fit_one):
    alone = fit_one(TIMES, "gamma", bootstrap=99).ks_p
    assert (
        analyse(TIMES[::-1], models=("lognormal", "gamma"), bootstrap=99).groups[0].fit("gamma").ks_p == alone
    )
    assert fit_one(TIMES, "gamma", bootstrap=99, seed=1).ks_p != alone


def test_rounding_alone_does_not_reject_a_true_distribution(fit_one):
    fit = fit_one(np.random.default_rng(2).gamma(30, 0.1, 2000).round(1), "gamma", bootstrap=99)
    assert stats.kstwo.sf(fit.ks, 2000) < 0.01 < 0.05 < fit.ks_p


def test_held_out_rows_are_tested_and_not_fitted(analyse):
    group = analyse(TIMES, holdout=0.25, models=("lognormal",)).groups[0]
    kept = np.isin(TIMES, group.tally.values)
    peer = stats.kstest(TIMES[~kept], stats.lognorm(*stats.lognorm.fit(TIMES[kept], floc=0)).cdf)
    assert (kept.sum(), group.n_held_out) == (225, 75)
    assert group.best.ks == pytest.approx(peer.statistic)
    assert group.best.ks_p == pytest.approx(peer.pvalue, abs=0.015)
    assert analyse(COUNTS, holdout=0.25).groups[0].best.ks_p is None


def test_showing_another_group_fits_nothing_again(analyse):
    result = analyse(TIMES, SITES.astype(str))
    again = run_distributions(result.dataset, replace(result.spec, group="1"), Progress(), result)
    assert again.plotted(Progress()) is result.groups[1]
    assert result.plotted(Progress()).tally.n == 300


def test_a_bootstrap_can_be_cancelled(analyse):
    progress = Progress(lambda message, _: message.startswith("Bootstrap") and progress.cancel())
    with pytest.raises(Cancelled):
        analyse(TIMES, progress=progress, bootstrap=100_000)
