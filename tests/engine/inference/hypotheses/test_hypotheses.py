"""Each test against its definition, computed another way."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from engine.inference.hypotheses.terms import term_tests
from engine.progress import Progress


def test_cameron_trivedi_regresses_on_the_mean(regress, study):
    result, y = regress(study, "nb2 ~ x", models=("poisson",)), study["nb2"]
    mu = sm.Poisson(y, sm.add_constant(study["x"])).fit(disp=0).predict()
    for form, regressor in (("nb2", mu), ("nb1", np.ones_like(mu))):
        wanted = sm.OLS(((y - mu) ** 2 - y) / mu, regressor).fit().tvalues[0]
        assert result.test(f"cameron-trivedi-{form}", "poisson").statistic == pytest.approx(wanted)


def test_the_poisson_score_test_is_van_den_broeks(regress, study):
    theirs = sm.Poisson(study["poisson"], sm.add_constant(study["x"])).fit(disp=0).get_diagnostic()
    ours = regress(study, "poisson ~ x", models=("poisson",)).test("score-zero", "poisson")
    assert ours.statistic == pytest.approx(theirs.test_poisson_zeroinflation(method="broek").statistic ** 2)


def test_the_nb2_score_test_uses_the_expected_information(regress, study):
    result, y = regress(study, "zinb ~ 1", models=("nb2",)), study["zinb"]
    truth, counts = np.array([y.mean(), result.fits[0].dispersion.estimate, 0]), np.arange(500)

    def log_p(mu, alpha, pi):
        return np.log(
            pi * (counts == 0) + (1 - pi) * stats.nbinom.pmf(counts, 1 / alpha, 1 / (1 + alpha * mu))
        )

    scores = np.array([(log_p(*truth + h) - log_p(*truth - h)) / 2e-6 for h in 1e-6 * np.eye(3)])
    information, total = len(y) * (scores * np.exp(log_p(*truth))) @ scores.T, scores[:, y].sum(axis=1)
    assert result.test("score-zero", "nb2").statistic == pytest.approx(
        total @ np.linalg.solve(information, total), rel=1e-4
    )


def test_vuongs_sign_favours_the_first_model(regress, study):
    result, y = regress(study, "zinb ~ 1", models=("nb2", "zip")), study["zinb"]
    nb2, inflated = result.fits
    r, (mu, odds) = 1 / nb2.dispersion.estimate, np.exp(inflated.parameters)
    m = stats.nbinom.logpmf(y, r, r / (r + y.mean())) - np.log(
        (odds * (y == 0) + stats.poisson.pmf(y, mu)) / (1 + odds)
    )
    vuong = result.test("vuong", "nb2", "zi-poisson")
    assert vuong.statistic == pytest.approx(np.sqrt(len(y)) * m.mean() / m.std(), rel=1e-5)
    assert vuong.p == pytest.approx(stats.norm.sf(vuong.statistic))
    assert nb2.loglik > inflated.loglik


def test_a_pair_gets_only_its_valid_tests(regress, study):
    result = regress(study, "nb2 ~ x + group", models=("poisson", "nb2", "cmp", "zinb", "zki-nb2"), k=1)
    nulls = {tuple(map(str, test.models)): test.null for test in result.tests if test.name == "lrt"}
    assert nulls == {
        ("poisson", "nb2"): "mixture",
        ("poisson", "cmp"): "chi-squared",
        ("nb2", "zi-nb2"): "mixture",
        ("nb2", "zki-nb2"): "none",
        ("zi-nb2", "zki-nb2"): "mixture",
    }
    assert result.test("vuong", "poisson", "nb2") is None
    assert result.test("vuong", "poisson", "zi-nb2") is None
    assert result.test("vuong", "nb2", "cmp").statistic is not None


def test_vuong_has_no_statistic_where_two_fits_coincide(regress, study):
    result = regress(study, "zinb ~ 1", models=("zip", "hurdle-poisson"))
    assert result.test("vuong-bic", "zi-poisson", "hurdle-poisson").statistic is None


def test_wald_dispersion_shows_underdispersion(regress, study):
    result = regress(study, "under ~ x + group", models=("genpois", "cmp"))
    assert all(result.test("wald-dispersion", name).statistic < -2 for name in ("genpois", "cmp"))


def test_term_tests_are_ratios_but_wald_under_robust_errors(regress, study):
    design = np.c_[np.ones(600), study["x"], study["group"] == "b", study["group"] == "c"]
    full, smaller = (sm.Poisson(study["nb2"], x) for x in (design, design[:, :2]))
    wald = full.fit(disp=0, cov_type="HC0").wald_test(np.eye(4)[2:], scalar=True).statistic * 599 / 600
    ratio = 2 * (full.fit(disp=0).llf - smaller.fit(disp=0).llf)
    for se, name, wanted in (("model", "lrt-term", ratio), ("robust", "wald-term", wald)):
        test = term_tests(regress(study, "nb2 ~ x + group", models=("poisson",), se=se).fits[0], Progress())[
            1
        ]
        assert (test.name, test.term, test.df, test.statistic) == (
            name,
            "group",
            2,
            pytest.approx(wanted, rel=1e-4),
        )


def test_the_bootstrap_is_seeded_and_fills_only_the_missing_p(regress, study):
    def p(outcome, **options):
        few = {name: values[:120] for name, values in study.items()}
        result = regress(few, f"{outcome} ~ x + group | noise", models=("poisson", "zip"), **options)
        return result.test("lrt", "poisson", "zi-poisson").p

    assert p("zinb") is None
    assert p("zinb", bootstrap=19) == 1 / 20
    assert p("poisson", bootstrap=19, seed=4) == p("poisson", bootstrap=19, seed=4) > 0.05


def test_a_spike_is_found_and_said_to_be_chosen_from_the_data(regress, study):
    found, given = (regress(study, "spiked ~ x", models=("kinb",), k=k) for k in (None, 3))
    assert (found.fits[0].k, found.fits[0].loglik) == (3, given.fits[0].loglik)
    assert "chosen from the data" in found.fits[0].notes[0]
    assert not given.fits[0].notes
    assert found.preparation.spike(Progress()).stands_out
    assert not regress(study, "nb2 ~ x").preparation.spike(Progress()).stands_out
