"""A category with many levels is eliminated by blocks, which must change no result."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from engine.fitting import basis
from engine.fitting.coordinates import product

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:engine")


def sites(seed, levels=90, rows=1500):
    rng = np.random.default_rng(seed)
    site, x = rng.permutation(rows) % levels, rng.normal(size=rows)
    mean = np.exp(1.2 + 0.4 * x + rng.normal(0, 0.4, levels)[site])
    y = rng.poisson(mean * rng.gamma(3, 1 / 3, rows)) * (rng.random(rows) > 0.2)
    others = {"height": rng.normal(size=levels)[site], "month": rng.integers(20, size=rows)}
    return {"y": y, "x": x, "site": site, "w": rng.integers(1, 4, rows), **others}


def numbers(fit):
    return np.array([(e.estimate, e.se) for e in fit.estimates], float)


def test_it_is_statsmodels_fit(regress):
    data = sites(0, levels=250, rows=5000)
    ours = regress(data, "y ~ C(site) + x", models=("poisson",), se="model").fit("poisson")
    theirs = smf.glm("y ~ C(site) + x", pd.DataFrame(data), family=sm.families.Poisson()).fit(tol=1e-12)
    assert ours.basis("count").n_levels == 249
    assert numbers(ours) == pytest.approx(np.c_[theirs.params, theirs.bse], rel=1e-6, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "formula", "empty"),
    [
        ("nb2", "y ~ x + C(site) + C(month)", None),
        ("nb2", "y ~ x + C(site)", 0),  # the reference level
        ("nb1", "y ~ x + C(site) - 1", 7),
        ("poisson", "y ~ height + C(site) + x", 7),
        ("poisson", "y ~ C(site) + height + x", None),
        ("zi-nb2", "y ~ x + C(site) | x", 7),
        ("zi-poisson", "y ~ x + C(site) | C(site)", None),
        ("hurdle-nb2", "y ~ x + C(site)", 7),
        ("hurdle-poisson", "y ~ x | C(site)", 0),
    ],
)
def test_estimates_edges_and_notes_are_those_of_the_dense_fit(regress, monkeypatch, name, formula, empty):
    data = sites(1)
    data["y"] = data["y"] * (data["site"] != empty)

    def fitted():
        return regress(data, formula, models=(name,), weights="w", se="model").fit(name)

    by_blocks = fitted()
    monkeypatch.setattr(basis, "_ELIMINATED_FROM", 10_000)
    dense = fitted()
    assert [any(fit.basis(part).n_levels for part in fit.spans) for fit in (by_blocks, dense)] == [
        True,
        False,
    ]
    assert by_blocks.loglik == pytest.approx(dense.loglik, abs=1e-6)
    assert (by_blocks.status, by_blocks.notes) == (dense.status, dense.notes)
    assert numbers(by_blocks) == pytest.approx(numbers(dense), rel=1e-4, abs=1e-5, nan_ok=True)


def test_a_product_may_pass_over_zeros():
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=(300, 250)) * (rng.random((300, 250)) < 0.01), rng.normal(size=(250, 220))
    left[3] = np.nan
    np.testing.assert_allclose(product(left, right), left @ right, atol=1e-12)
    left[3] = 0
    np.testing.assert_allclose(product(right.T, left.T, left), right.T @ left.T @ left, atol=1e-12)
    np.testing.assert_allclose(product(left, left.T), left @ left.T, atol=1e-12)
