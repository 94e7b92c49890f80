"""The scores of many units in a model with many levels are held as a sparse matrix."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from engine.inference.covariance import scores


@pytest.fixture(scope="module")
def visits():
    rng, n = np.random.default_rng(5), 3_000
    patient, ward, x = rng.integers(400, size=n), rng.integers(12, size=n), rng.normal(size=n)
    mean = np.exp(0.3 * x + rng.normal(0, 0.5, 400)[patient] + rng.normal(0.5, 0.3, 12)[ward])
    y = rng.poisson(mean * rng.gamma(3, 1 / 3, n)) * (rng.random(n) > 0.2)
    return {"y": y, "x": x, "patient": patient, "ward": ward, "w": rng.integers(1, 4, n)}


@pytest.fixture
def go_sparse(monkeypatch):
    def switch():
        monkeypatch.setattr(scores, "_SPARSE_FROM", 0)
        monkeypatch.setattr(scores, "_FEW_CELLS", 0)

    return switch


def errors(fit):
    return np.array([(own.se, min(own.df, 1e9)) for own in fit.estimates])


def test_clustered_errors_match_statsmodels(regress, visits, go_sparse):
    go_sparse()
    fit = regress(visits, "y ~ C(ward) + x", models=("poisson",), se="robust", cluster="patient").focus
    options = {"groups": visits["patient"], "use_correction": False}
    theirs = smf.poisson("y ~ C(ward) + x", pd.DataFrame(visits)).fit(
        disp=False, cov_type="cluster", cov_kwds=options
    )
    units = len(set(visits["patient"]))
    np.testing.assert_allclose(errors(fit)[:, 0], theirs.bse * np.sqrt(units / (units - 1)), rtol=1e-6)


@pytest.mark.parametrize(
    ("formula", "model", "options"),
    [
        ("y ~ x + C(ward) | x", "zi-nb2", {"se": "auto"}),
        ("y ~ x + C(ward)", "hurdle-nb2", {"se": "auto", "weights": "w", "weight_kind": "sampling"}),
        ("y ~ x + fe(ward)", "nb2", {"se": "auto"}),
        ("y ~ x + C(ward) + (1 | patient)", "nb2", {"se": "robust"}),
    ],
)
def test_errors_are_those_of_the_full_matrix(regress, visits, go_sparse, formula, model, options):
    full = regress(visits, formula, models=(model,), cluster="patient", **options).focus
    go_sparse()
    sparse = regress(visits, formula, models=(model,), cluster="patient", **options).focus
    np.testing.assert_allclose(errors(sparse), errors(full), rtol=1e-7)
