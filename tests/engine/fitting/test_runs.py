"""The short cuts of the search must give what one run after another would."""

import numpy as np
import pandas as pd
import pytest

from engine.fitting.independent import runs, search, stack
from engine.fitting.independent.optimum import Optimum
from engine.fitting.independent.rows import Rows
from engine.fitting.independent.stack import Stack
from engine.progress import Progress
from engine.structures.catalogue import EVERY_MODEL, MODELS


def table(rng, n=150, extra_zeros=0.3):
    x, z = rng.normal(size=(2, n))
    y = rng.negative_binomial(3, 3 / (3 + np.exp(0.8 + 0.4 * x))) * (rng.random(n) > extra_zeros)
    return pd.DataFrame({"y": y, "x": x, "z": z, "w": rng.integers(1, 4, n), "n": y + rng.integers(3, 9, n)})


def cases():
    for name, model in EVERY_MODEL.items():
        if model.structure.spikes:
            always = {"out_of": "n"} if model.family.has_total else {}
            yield name, always
            yield name, always | ({"dispersion": "z"} if model.family.dispersion else {"weights": "w"})
            if not model.family.has_total:
                yield name, {"top_coded": 5}


@pytest.mark.parametrize(("name", "options"), list(cases()), ids=str)
def test_a_stack_gives_each_point_what_it_gets_alone(regress, name, options):
    rng = np.random.default_rng(5)
    rows = table(rng)
    rows["y"] = rows.y.clip(upper=options.get("top_coded"))
    rows.loc[:19, "y"], rows["n"] = 2, rows.n + 2
    fit = regress(rows, "y ~ x + z | x", models=(name,), k=2, **options).fits[0]
    likelihood = fit.likelihood
    thetas = [
        *(fit.coordinates.theta + rng.normal(0, 0.05, (3, likelihood.size))),
        np.full(likelihood.size, np.nan),
    ]
    *together, impossible = Stack(likelihood).evaluate(thetas, Progress())
    assert impossible.loglik == -np.inf
    for point in together:
        alone = likelihood.evaluate(point.theta, Progress())
        assert point.loglik == pytest.approx(alone.loglik, abs=1e-7)
        np.testing.assert_allclose(point.score, alone.score, rtol=1e-7, atol=1e-6)
        np.testing.assert_allclose(point.hessian, alone.hessian, rtol=1e-7, atol=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_faint_inflation_reaches_the_maximum_of_separate_runs(regress, monkeypatch, seed):
    rows, models = table(np.random.default_rng(seed), extra_zeros=0), ("zi-poisson", "zi-nb2")
    quick = regress(rows, "y ~ x | x + z", models=models).fits
    monkeypatch.setattr(stack, "_MOST_CELLS", 0)
    monkeypatch.setattr(runs, "_NEAR", 0)
    separate = regress(rows, "y ~ x | x + z", models=models).fits
    assert [fit.loglik for fit in quick] == pytest.approx([fit.loglik for fit in separate], abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_a_search_that_is_resumed_ends_as_a_fresh_one(regress, seed):
    rng, model = np.random.default_rng(seed), MODELS["zi-nb2"]
    plain = regress(table(rng), "y ~ x | x + z", models=("nb2",)).fits[0]
    y = plain.simulator(plain.sample.frame)(rng)
    quick = plain.estimator.with_outcome(y, thorough=False)
    quick.max_loglik(model, None, Progress())
    resumed, fresh = (one.with_outcome(y, thorough=True) for one in (quick, plain.estimator))
    assert resumed.max_loglik(model, None, Progress()) == pytest.approx(
        fresh.max_loglik(model, None, Progress()), abs=1e-6
    )


@pytest.mark.parametrize(("size", "status"), [(0.5, "boundary"), (1.15, "ok")])
def test_the_geometric_limit_of_a_subsample_is_kept_only_if_it_holds(regress, monkeypatch, size, status):
    rng = np.random.default_rng(2)
    x = rng.normal(size=4000)
    rows = {"x": x, "y": rng.negative_binomial(size, size / (size + np.exp(1 + 0.3 * x)))}
    direct = regress(rows, "y ~ x", models=("cmp",)).fits[0]

    def wilder(self, rows, size, k, count):  # a subsample of the extremes, which is at the limit either way
        picked = np.r_[0:400, len(rows) - 100 : len(rows)]
        return picked, rows.take(picked)

    monkeypatch.setattr(search, "_SUBSAMPLE_ROWS", 500)
    monkeypatch.setattr(search.Likelihoods, "thinned", wilder)
    continued = regress(rows, "y ~ x", models=("cmp",)).fits[0]
    assert (direct.status, continued.status) == (status, status)
    assert continued.loglik == pytest.approx(direct.loglik, abs=1e-6)


@pytest.mark.parametrize("extra_zeros", [0.3, 0.0])
def test_a_search_in_stages_ends_where_one_from_the_subsample_does(regress, monkeypatch, extra_zeros):
    rows, models = table(np.random.default_rng(1), 20_000, extra_zeros), ("nb2", "zi-nb2", "ki-nb1")
    rows.loc[::4, "y"] = 2  # a faint spike would take another way
    monkeypatch.setattr(search, "_SUBSAMPLE_ROWS", 500)
    staged = regress(rows, "y ~ x | z", models=models, k=2)
    assert set(staged.fits[0].estimator._search._subsamples) == {(500, None), (2_000, None), (2_000, 2)}
    monkeypatch.setattr(search.Likelihoods, "thins_in_stages", False)
    direct = regress(rows, "y ~ x | z", models=models, k=2)
    assert [fit.loglik for fit in staged.fits] == pytest.approx([fit.loglik for fit in direct.fits], abs=1e-6)


@pytest.mark.parametrize("k", [None, 1, 4, 500])
def test_a_subsample_stands_for_all_the_rows_and_favours_those_at_k(k):
    y = np.sort(table(np.random.default_rng(0), 20_000).y.to_numpy(float))
    picked, few = Rows(np.arange(len(y)), y, None, None).thinned(2_000, k)
    assert (np.diff(picked) > 0).all()
    assert few.n == pytest.approx(2_000)
    assert few.total(few.y) / few.n == pytest.approx(y.mean(), rel=0.01)
    assert few.total(few.y == k) / few.n == pytest.approx(np.mean(y == k))
    assert np.sum(few.y == k) == min(np.sum(y == k), 2_000)


@pytest.mark.parametrize("seed", range(4))
def test_tilts_that_start_at_the_geometric_limit_lose_no_optimum(regress, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, 300))
    y = rng.negative_binomial(0.6, 0.6 / (0.6 + np.exp(1 + 0.4 * x))) * (rng.random(300) > 0.3 * (z > 1))
    options = {"models": ("zi-cmp", "ki-cmp"), "k": 2}
    quick = regress({"y": y, "x": x, "z": z}, "y ~ x | x + z", **options)
    assert quick.fit("ki-cmp").dispersion.estimate == 0
    monkeypatch.setattr(Optimum, "at_geometric_limit", False)
    slow = regress({"y": y, "x": x, "z": z}, "y ~ x | x + z", **options)
    assert [fit.loglik for fit in quick.fits] == pytest.approx([fit.loglik for fit in slow.fits], abs=1e-5)
