"""The search where a few rows matter: those far out on a predictor, and those of rare levels."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from engine.fitting.independent import search
from engine.fitting.independent.rows import Rows


def incomes(seed, n=3_000):
    """The mean follows the log of a predictor that the model takes as it is."""
    rng = np.random.default_rng(seed)
    income = rng.lognormal(0, 1.5, n)
    y = rng.poisson(0.3 * income**0.15 * rng.gamma(2, 0.5, n)) * (rng.random(n) > 0.25)
    return {"y": y, "income": income}


def maxima(data):
    """Of the zero-inflated Poisson, by SciPy from a grid of slopes."""
    y, x = data["y"], data["income"] / 100

    def deviance(at):
        share, counted = special.expit(at[2] + at[3] * x), stats.poisson.pmf(y, np.exp(at[0] + at[1] * x))
        return -np.log(share * (y == 0) + (1 - share) * counted).sum()

    with np.errstate(all="ignore"):
        ends = [optimize.minimize(deviance, [-1, a, 0, b]) for a in (0, 2) for b in (-5, 0)]
    return [-end.fun for end in ends if np.isfinite(end.fun)]


@pytest.mark.parametrize("subsample", [12_000, 400, 80], ids=["all rows", "a subsample", "stages"])
@pytest.mark.parametrize("seed", [49, 99, 102, 111])
def test_zeros_far_out_on_a_predictor_do_not_hide_the_maximum(regress, monkeypatch, seed, subsample):
    monkeypatch.setattr(search, "_SUBSAMPLE_ROWS", subsample)
    found = maxima(data := incomes(seed))
    assert max(found) > min(found) + 0.1
    fit = regress(data, "y ~ income | income", models=("zi-poisson",)).fits[0]
    assert fit.loglik == pytest.approx(max(found), abs=1e-3)


@pytest.mark.parametrize("terms", ["g + g:income", "g * income"])
@pytest.mark.parametrize("seed", [10, 108, 170, 174])
def test_slopes_by_level_reach_the_maxima_of_the_levels_apart(regress, seed, terms):
    levels = incomes(seed), incomes(seed + 1)
    rows = {name: np.concatenate([own[name] for own in levels]) for name in ("y", "income")}
    fit = regress(
        rows | {"g": np.repeat(["a", "b"], 3_000)}, f"y ~ {terms} | {terms}", models=("zi-poisson",)
    )
    assert fit.fits[0].loglik == pytest.approx(sum(max(maxima(own)) for own in levels), abs=1e-3)


def test_a_maximum_that_is_behind_on_the_subsample_by_chance_still_wins(regress):
    """Dispersion and inflation can each explain these zeros, and the worse account leads by luck."""
    rng, n = np.random.default_rng([0, 77]), 420_000
    income, _, _, x = rng.lognormal(0, 1.5, n), rng.pareto(2, n), rng.lognormal(0, 1, n), rng.normal(size=n)
    mu = rng.choice([0.3, 1, 3]) * np.exp(0.2 * x) * income ** rng.choice([0, 0.15, 0.3])
    y = rng.poisson(mu * rng.gamma(2, 0.5, n)) * (rng.random(n) > rng.choice([0.1, 0.25, 0.5]))
    fit = regress({"y": y, "x": x, "income": income}, "y ~ x + income | income", models=("zi-nb2",)).fits[0]

    share, size = special.expit(-0.1517 - 2.0072 * income), np.exp(-0.7786)
    counted = stats.nbinom.pmf(y, size, size / (size + np.exp(-0.5431 + 0.1956 * x + 0.0254 * income)))
    assert fit.loglik == pytest.approx(np.log(share * (y == 0) + (1 - share) * counted).sum(), abs=0.05)


def test_far_out_zeros_count_though_their_groups_are_not_in_the_subsample(regress, monkeypatch):
    rng, n = np.random.default_rng(3), 45_000
    unit, income = rng.integers(1_500, size=n), rng.pareto(2, n) + 0.1
    mu = np.exp(rng.normal(0, 0.4, 1_500)[unit]) * income**0.3 / 2
    y = rng.poisson(mu * rng.gamma(2, 0.5, n)) * (rng.random(n) > 0.25)
    rows, formula = {"y": y, "income": income, "unit": unit.astype(str)}, "y ~ income + (1 | unit) | income"
    continued = regress(rows, formula, models=("zi-poisson",)).fits[0]
    monkeypatch.setattr(search, "_SUBSAMPLE_ROWS", n)
    direct = regress(rows, formula, models=("zi-poisson",)).fits[0]
    assert continued.loglik == pytest.approx(direct.loglik, abs=1e-3)


def rare_levels(n_levels, n=50_000):
    rng = np.random.default_rng(0)
    level, x = rng.integers(n_levels - 2, size=n) + 1, rng.normal(size=n)
    level[:40], level[40:60] = 0, n_levels - 1  # the reference is rare too
    return {
        "y": rng.poisson(np.exp(0.2 * x + level / n_levels)),
        "x": x,
        "g": [f"g{own:03}" for own in level],
    }


@pytest.mark.parametrize("n_levels", [4, 12, 100])
def test_a_subsample_keeps_rare_levels_and_a_constant_predictor(regress, n_levels):
    fit = regress(rare_levels(n_levels), "y ~ x + g", models=("poisson",)).fits[0]
    (few,) = fit.estimator._search._subsamples.values()
    kept = few._rows.order
    assert np.sum(kept < 40) >= 20
    assert np.sum((kept >= 40) & (kept < 60)) == 20
    basis = fit.basis("count").take(np.flatnonzero(np.isin(fit.basis("count").order, kept)))
    assert basis.times(basis.constant) == pytest.approx(1)
    assert basis.project(basis.times(fit.coordinates.theta)) == pytest.approx(fit.coordinates.theta)


@pytest.mark.parametrize("n_levels", [4, 12, 100])
def test_leverages_are_the_diagonal_of_the_hat_matrix(regress, n_levels):
    fit = regress(rare_levels(n_levels, 3_000), "y ~ x + g", models=("poisson",)).fits[0]
    basis, orthonormal = fit.basis("count"), np.linalg.qr(fit.design("count").matrix(fit.sample.frame))[0]
    assert basis.leverages() == pytest.approx(3_000 * np.sum(orthonormal**2, axis=1)[basis.order])


@pytest.mark.parametrize("seed", range(3))
def test_emphasised_rows_stand_for_no_more_than_their_share(seed):
    rng = np.random.default_rng(seed)
    y, emphasis = np.sort(rng.poisson(1, 50_000)) * 1.0, np.where(rng.random(50_000) < 0.002, 80.0, 1.0)
    picked, few = Rows(np.arange(len(y)), y, None, None).thinned(2_000, None, emphasis)
    assert set(np.flatnonzero(emphasis > 1)) <= set(picked)
    assert few.total(emphasis[picked] > 1) == pytest.approx(2_000 * np.mean(emphasis > 1))
    assert few.n == pytest.approx(2_000, abs=2)
    assert few.total(few.y) / few.n == pytest.approx(y.mean(), rel=0.01)
