import json

import numpy as np
import pytest
from scipy import integrate, stats

from engine.analyses.records import result_record
from engine.analyses.reports import build_document, build_section
from engine.analyses.run import result_columns
from engine.errors import InputError
from engine.progress import Progress
from engine.report.document import Figure, Offer
from engine.report.render.text import render_text

SITES = np.arange(60).repeat(3)


@pytest.fixture(scope="module")
def roads():
    """`y` has lasting differences between sites; `noisy` varies as much, but from row to row."""
    rng = np.random.default_rng(5)
    x = rng.normal(size=60)[SITES]
    mean = np.exp(1.5 + 0.4 * x)
    return {
        "site": np.array([f"S{number:02}" for number in SITES]),
        "t": np.tile([1, 2, 3], 60),
        "x": x,
        "y": rng.poisson(mean * rng.gamma(2, 0.5, 60)[SITES]),
        "noisy": rng.poisson(mean * rng.gamma(2, 0.5, 180)),
        "even": rng.binomial(10, 0.5, 180),
        "weight": rng.uniform(1, 2, 180),
    }


def record(result):
    return json.loads(json.dumps(result_record(result, Progress()), allow_nan=False))


def by_unit(result, name):
    return np.array([own[name] for own in sorted(record(result)["ranking"], key=lambda own: own["unit"])])


def text(result, *keys):
    return " ".join(render_text(build_document(result, keys, Progress())).split())


def offers(result, key):
    return [block for block in build_section(result, key, Progress()).blocks if isinstance(block, Offer)]


def test_nb2_gives_the_highway_safety_manuals_estimate(roads, regress):
    result = regress(roads, "y ~ x", models=("nb2",), rank="site")
    fit, observed = result.focus, np.bincount(SITES, roads["y"])
    alpha, design = fit.dispersion.estimate, np.c_[np.ones(60), roads["x"][::3]]
    predicted = 3 * np.exp(design @ fit.parameters[:2])
    w = 1 / (1 + alpha * predicted)
    expected = w * predicted + (1 - w) * observed
    assert by_unit(result, "expected") == pytest.approx(expected)
    assert by_unit(result, "rank").tolist() == stats.rankdata(predicted - expected).tolist()
    top = stats.gamma(1 / alpha + observed, scale=1 - w).ppf(0.975)
    blur = (1 - w) * predicted * fit.errors(np.c_[design, np.zeros(60)]).margins()
    assert by_unit(result, "high") == pytest.approx(expected - predicted + np.hypot(top - expected, blur))


def test_a_random_intercept_gives_the_posterior_mean(roads, regress):
    result = regress(roads, "y ~ x + (1 | site)", models=("poisson",), rank="site")
    sd, b = result.focus.random[0].sd(0), result.focus.parameters
    base, observed = 3 * np.exp(b[0] + b[1] * roads["x"][::3]), np.bincount(SITES, roads["y"])
    u = np.linspace(-8, 8, 8_001)[:, None]
    density = stats.norm.pdf(u) * stats.poisson.pmf(observed, means := base * np.exp(sd * u))
    density /= integrate.trapezoid(density, axis=0)
    expected = integrate.trapezoid(density * means, axis=0)
    assert by_unit(result, "predicted") == pytest.approx(base * np.exp(sd**2 / 2))
    assert by_unit(result, "expected") == pytest.approx(expected, 1e-4)
    # The error of the prediction can only widen the posterior's limits.
    lowest = means[(density.cumsum(axis=0) < 0.025).sum(axis=0), np.arange(60)] - by_unit(result, "predicted")
    assert (by_unit(result, "low") < lowest + 0.02).all()
    assert np.median(lowest - by_unit(result, "low")) < 1


def test_frequency_weights_are_repeated_rows(roads, regress):
    times = np.arange(180) % 2 + 1
    weighted = regress(roads | {"n": times}, "y ~ x", models=("nb2",), rank="site", weights="n")
    repeated = regress({k: v.repeat(times) for k, v in roads.items()}, "y ~ x", models=("nb2",), rank="site")
    assert by_unit(weighted, "low") == pytest.approx(by_unit(repeated, "low"), 1e-5)


def test_another_model_in_focus_leaves_the_ranking_to_nb2(roads, regress):
    result = regress(roads, "y ~ x", models=("poisson",), rank="site")
    assert (
        record(result)["ranking"] == record(regress(roads, "y ~ x", models=("nb2",), rank="site"))["ranking"]
    )
    assert "uses NB2 and not Poisson" in text(result, "groups")
    assert f"“{record(result)['ranking'][0]['unit']}” has the greatest excess" in text(result, "summary")


def test_the_export_has_every_unit(roads, regress):
    result = regress(roads, "y ~ x", models=("nb2",), rank="site")
    columns = {column.name: column.values for column in result_columns(result, Progress())}
    assert columns["site excess"] == pytest.approx(by_unit(result, "excess")[SITES])
    assert set(columns["site rank"]) == set(range(1, 61))


@pytest.mark.parametrize(("outcome", "is_raised"), [("y", False), ("noisy", True)])
def test_variance_that_does_not_last_is_a_concern(roads, regress, outcome, is_raised):
    result = regress(roads, f"{outcome} ~ x", models=("nb2",), rank="site")
    assert any("lasting differences" in concern for concern in record(result)["concerns"]) == is_raised


@pytest.mark.parametrize(
    ("formula", "options", "reason"),
    [
        ("even ~ x", {}, "every excess is zero"),
        ("even ~ x + (1 | site)", {}, "every excess is zero"),
        ("y ~ site", {}, "a level for each"),
        ("y ~ t + fe(site)", {}, "a level for each"),
        ("y ~ x + (1 | t)", {}, "needs a random intercept"),
        ("y ~ x", {"time": "t", "series": "site", "lags": (1,)}, "With lags"),
        ("y ~ x", {"weights": "weight", "weight_kind": "sampling"}, "Sampling weights"),
    ],
)
def test_it_says_why_there_is_no_ranking(roads, regress, formula, options, reason):
    result = regress(roads, formula, models=("poisson",), rank="site", **options)
    assert record(result)["ranking"] == []
    assert reason in record(result)["ranked_by"]["refused"]
    assert reason in text(result, "summary")


@pytest.mark.parametrize(("column", "message"), [("y", "is the outcome"), ("sight", "no column")])
def test_a_column_that_names_no_units_is_refused(roads, regress, column, message):
    with pytest.raises(InputError, match=message):
        regress(roads, "y ~ x", rank=column)


@pytest.mark.parametrize(("model", "wanted"), [("nb2", ["site"]), ("poisson", [])])
def test_it_is_offered_where_the_model_suits(roads, regress, model, wanted):
    found = offers(regress(roads, "y ~ x", models=(model,)), "checks")
    assert [offer.spec.rank for offer in found if offer.spec.rank] == wanted


def test_cure_limits_are_hauer_and_bamfos(study, regress):
    result = regress(study, "nb2 ~ x", models=("nb2",), cure_limits=True)
    blocks = build_section(result, "checks", Progress()).blocks
    (figure,) = (block for block in blocks if isinstance(block, Figure) and "±2σ" in block.caption)
    panel = next(panel for panel in figure.chart.panels if panel.x.label == "x")
    residuals = (study["nb2"] - result.focus.predictive().mean())[np.argsort(study["x"])]
    squares = np.cumsum(residuals**2)
    assert panel.layers[1].y == pytest.approx(np.cumsum(residuals), abs=1e-6)
    assert panel.layers[2].y == pytest.approx(
        2 * np.sqrt(squares) * np.sqrt(1 - squares / squares[-1]), abs=1e-6
    )
    assert "±2σ" not in text(regress(study, "nb2 ~ x", models=("nb2",)), "checks", "methods")
