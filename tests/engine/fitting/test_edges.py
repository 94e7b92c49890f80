"""At an edge, the likelihood and the estimates that exist are those of the limiting model."""

import numpy as np
import pytest
from scipy import optimize, stats


def by_term(fit, part="count"):
    return {e.term: e for e in fit.estimates if e.part == part}


def test_underdispersion_puts_alpha_at_zero(regress, study):
    poisson, nb2, nb1 = regress(study, "under ~ x", models=("poisson", "nb2", "nb1")).fits
    for fit in (nb2, nb1):
        assert (fit.status, fit.loglik, fit.n_params) == ("boundary", poisson.loglik, 3)
        assert (fit.dispersion.estimate, fit.dispersion.se) == (0, None)
        assert fit.estimates == poisson.estimates


def test_without_zeros_there_is_no_inflation(regress, study):
    nb2, zinb = regress(study | {"y": study["nb2"] + 1}, "y ~ x | x", models=("nb2", "zinb")).fits
    assert (zinb.status, zinb.loglik, zinb.n_params) == ("boundary", nb2.loglik, 5)
    assert [(e.estimate, e.se) for e in by_term(zinb, "zero").values()] == [(None, None)] * 2
    assert "never 0" in zinb.notes[0]


@pytest.mark.parametrize("scale", [1, 10**8])
@pytest.mark.parametrize("model", ["poisson", "nb2", "zinb", "hurdle-nb2", "nb1"])
def test_a_level_with_only_zeros_leaves_the_fit_of_the_other_rows(regress, study, model, scale):
    data = study | {"y": study["zinb"] * (study["group"] != "c") * scale}
    others = {name: values[study["group"] != "c"] for name, values in data.items()}
    fit, rest = (regress(rows, "y ~ x + group", models=(model,)).fits[0] for rows in (data, others))
    assert (fit.status, fit.loglik) == ("boundary", pytest.approx(rest.loglik, rel=1e-12, abs=1e-5))
    assert (by_term(fit)["group[c]"].estimate, by_term(fit)["group[c]"].se) == (None, None)
    for term, wanted in by_term(rest).items():
        assert (by_term(fit)[term].estimate, by_term(fit)[term].se) == pytest.approx(
            (wanted.estimate, wanted.se), rel=1e-3
        )
    assert "always 0 where “group” is “c”" in fit.notes[0]


def test_a_reference_level_with_only_zeros_keeps_the_slope(regress, study):
    fit = regress(
        study | {"y": study["nb2"] * (study["group"] != "a")}, "y ~ x + group", models=("nb2",)
    ).fits[0]
    assert [term for term, e in by_term(fit).items() if e.estimate is not None] == ["x"]


def test_a_number_that_separates_the_zeros_is_named(regress, study):
    y = (study["nb2"] + 1) * (study["dose"] > 20)
    hurdle = regress(study | {"y": y}, "y ~ x | dose", models=("hurdle-nb2",)).fits[0]
    truncated = regress({"y": y[y > 0], "x": study["x"][y > 0]}, "y ~ x", models=("zt-nb2",)).fits[0]
    assert (hurdle.status, hurdle.loglik) == ("boundary", pytest.approx(truncated.loglik, abs=1e-6))
    assert by_term(hurdle, "zero")["dose"].estimate is None
    assert "“dose”" in hurdle.notes[0]


def test_a_truncated_negative_binomial_reaches_the_log_series(regress):
    y = stats.zipf(2.2).rvs(400, random_state=0)
    best = optimize.minimize_scalar(
        lambda p: -stats.logser.logpmf(y, p).sum(), bounds=(0, 1), options={"xatol": 1e-12}
    )
    for fit in regress({"y": y}, "y ~ 1", models=("zt-nb2", "zt-nb1")).outcomes:
        assert (fit.status, fit.loglik) == ("boundary", pytest.approx(-best.fun, abs=1e-6))
        assert fit.estimates[0].estimate is None
        assert fit.predictive().mean()[0] == pytest.approx(y.mean(), rel=1e-4)
        assert "log-series" in fit.notes[0]


def test_a_com_poisson_reaches_the_geometric(regress):
    y = np.random.default_rng(0).negative_binomial(0.3, 0.1, 300)
    fit = regress({"y": y}, "y ~ 1", models=("cmp",)).fits[0]
    assert fit.loglik == pytest.approx(stats.nbinom(1, 1 / (1 + y.mean())).logpmf(y).sum(), abs=1e-6)
    assert (fit.status, fit.dispersion.estimate, fit.dispersion.se) == ("boundary", 0, None)


def test_a_generalised_poisson_that_is_no_distribution_fails_alone(regress):
    y = np.random.default_rng(0).binomial(2, 0.55, 300)
    genpois, cmp = regress({"y": y}, "y ~ 1", models=("genpois", "cmp")).outcomes
    assert "cmp" in genpois.reason
    assert cmp.dispersion.estimate > 2


def test_inflation_that_singles_out_two_rows_does_not_replace_no_inflation(regress):
    x = np.linspace(0, 1, 200)
    y = np.r_[np.tile([0, 1, 1, 1, 2, 2], 33), 0, 0]
    poisson, inflated = regress({"y": y, "x": x}, "y ~ 1 | x", models=("poisson", "zip")).fits
    assert inflated.loglik == poisson.loglik


def test_one_impossible_zero_is_not_reported_as_no_inflation(regress):
    data = {"y": np.r_[np.random.default_rng(0).poisson(20, 80), 0], "x": np.arange(81.0)}
    constant, tilted = (regress(data, formula, models=("zip",)).fits[0] for formula in ("y ~ 1", "y ~ 1 | x"))
    assert tilted.loglik >= constant.loglik
    assert "singles out" in tilted.notes[-1]


def test_a_wild_count_does_not_break_a_truncated_poisson(regress):
    x = np.r_[np.linspace(-3, 2.9, 60), 3]
    y = np.r_[np.tile([1, 2, 3], 20), 10**6]
    fit = regress({"y": y, "x": x}, "y ~ x", models=("zt-poisson",)).fits[0]
    eta = fit.parameters[0] + fit.parameters[1] * x
    positive = np.where(eta < -30, eta, np.log(-np.expm1(-np.exp(np.maximum(eta, -30)))))
    assert eta.min() < -200
    assert fit.loglik == pytest.approx(
        np.sum(y * eta - np.exp(eta) + stats.poisson.logpmf(y, 1) + 1 - positive)
    )


def test_rare_levels_in_large_data_are_not_thrown_onto_a_false_edge(regress, monkeypatch):
    """A step that is short on average can be long for twelve rows."""
    rng, n = np.random.default_rng(10), 12_000
    site = np.r_[np.arange(1, 6).repeat(12), np.zeros(n - 60, int)]
    y = rng.poisson(np.exp(1.5 + rng.normal(0, 0.7, 6)[site])) * (
        rng.random(n) > rng.uniform(0.2, 0.7, 6)[site]
    )
    monkeypatch.setattr("engine.fitting.independent.search._SUBSAMPLE_ROWS", 300)
    whole = regress({"y": y, "site": site}, "y ~ C(site) | C(site)", models=("zip",)).fits[0]
    apart = [regress({"y": y[site == level]}, "y ~ 1", models=("zip",)).fits[0].loglik for level in range(6)]
    assert whole.loglik == pytest.approx(sum(apart), abs=1e-6)


def test_a_far_out_zero_is_an_extra_zero_whose_runaway_mean_is_named(regress, study):
    data = {"y": np.r_[study["zinb"], 0], "x": np.r_[study["x"], 5000]}
    for fit in regress(data, "y ~ x | 1", models=("zip", "hurdle-poisson")).outcomes:
        assert fit.estimates[1].estimate == pytest.approx(0.5, abs=0.1)
        assert np.isfinite(fit.predictive().variance()).all()
        assert "In 1 row the fitted mean" in fit.notes[-1]
