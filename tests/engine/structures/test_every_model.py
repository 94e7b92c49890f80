"""One set of checks for every model."""

import numpy as np
import pytest

from engine.families.counts import Counts
from engine.families.terms import DISPERSION
from engine.structures.catalogue import EVERY_MODEL
from engine.structures.distribution import Predictors
from engine.structures.predictive import Predictive

K, TOP = 3, 17
CASES = [
    pytest.param(model, link, option, id=f"{name}-{link}-{option}")
    for name, model in EVERY_MODEL.items()
    for link in (["logit", "probit"] if len(model.parts) == 2 else ["logit"])
    for option in ["usual", "dispersion", "top-coded", "dispersion, top-coded"]
    if option == "usual" or (link == "logit" and (model.family.dispersion or option == "top-coded"))
    if not (model.family.has_total and "top-coded" in option)
]
pytestmark = pytest.mark.parametrize(("model", "link", "option"), CASES)


def distribution_of(model, link, option):
    return model.distribution(K, link, TOP if "top-coded" in option else np.inf)


def predictors(model, option, rows=6):
    rng = np.random.default_rng(0)
    parts = {part: rng.normal(-0.7, 0.8, rows) for part in model.parts}
    parts["count"] = np.linspace(-3, 3, rows)
    dispersion = model.family.dispersion
    if "dispersion" in option:
        parts[DISPERSION] = np.array([dispersion.from_ratio(ratio, 3) for ratio in rng.uniform(1.2, 2, rows)])
    totals = np.array([TOP, 40, 500, 25, TOP, 60.0]) if model.family.has_total else None
    return Predictors(parts, dispersion.from_ratio(1.8, 3) if dispersion else 0.0).out_of(totals)


def test_probabilities_sum_to_one_and_give_the_moments_and_cdf(model, link, option):
    predictive = Predictive(distribution_of(model, link, option), predictors(model, option))
    y = np.arange(600.0)[:, None]
    p = predictive.pmf(y)
    mean = (y * p).sum(axis=0)
    np.testing.assert_allclose(p.sum(axis=0), 1, rtol=1e-10)
    np.testing.assert_allclose(predictive.mean(), mean, rtol=1e-9)
    np.testing.assert_allclose(predictive.variance(), ((y - mean) ** 2 * p).sum(axis=0), rtol=1e-8)
    np.testing.assert_allclose(predictive.cdf(y[:60]), p.cumsum(axis=0)[:60], atol=1e-10)
    np.testing.assert_array_equal(predictive.quantile(0.8), (p.cumsum(axis=0) < 0.8).sum(axis=0))


@pytest.mark.parametrize("y", [0, 1, K, TOP])
def test_derivatives_match_numerical_ones(model, link, option, y):
    distribution, at, step = distribution_of(model, link, option), predictors(model, option), 1e-5
    y = max(y, not distribution.allows_zero)
    exact = distribution.terms(Counts(y), at, derivatives=True)
    names = sorted([*model.parts, *([DISPERSION] if model.family.dispersion else [])])
    for i, name in enumerate(names):
        up, down = (distribution.terms(Counts(y), at.moved(h, name), derivatives=True) for h in (step, -step))
        np.testing.assert_allclose(exact.first.get(name, 0), (up.value - down.value) / (2 * step), atol=1e-6)
        for other in names[i:]:
            slope = (up.first.get(other, 0) - down.first.get(other, 0)) / (2 * step)
            np.testing.assert_allclose(exact.second.get((name, other), 0), slope, atol=1e-6)


def test_draws_follow_the_probabilities(model, link, option):
    draws = 4000
    predictive = Predictive(distribution_of(model, link, option), predictors(model, option)).take(
        np.full(draws, 3)
    )
    drawn = predictive.draw(np.random.default_rng(1))
    y = np.arange(15.0)[:, None]
    distance = np.abs((drawn <= y).mean(axis=1) - predictive.take(slice(1)).cdf(y)[:, 0]).max()
    assert distance < 1.95 / np.sqrt(draws)


@pytest.mark.filterwarnings("error::RuntimeWarning:engine")
def test_a_fit_recovers_the_parameters(regress, model, link, option):
    rng, n, kind = np.random.default_rng(3), 3000, model.family.dispersion
    x, phi = rng.normal(size=n), kind.from_ratio(1.7, 3) if kind else 0
    truth = {"count": (1.0, 0.4), "zero": (-1.0, 0.6), "k": (-1.5, -0.5), DISPERSION: (phi, 0.1)}
    parts = model.all_parts if "dispersion" in option else model.parts
    along = {part: np.sign(x) if part == DISPERSION else x for part in parts}
    at = Predictors({part: truth[part][0] + truth[part][1] * along[part] for part in parts}, phi)
    totals = 3.0 + np.arange(n) % 9
    y = Predictive(model.distribution(2, link), at.out_of(totals)).draw(rng)
    options = {
        "out_of": "n" if model.family.has_total else None,
        "dispersion": "side" if "dispersion" in option else "",
        "top_coded": 6 if "top-coded" in option else None,
    }
    data = {"y": y, "x": x, "side": np.sign(x), "n": totals}
    fit = regress(data, "y ~ x | x", models=(model.name,), k=2, link=link, **options).fit(model.name)
    found = [*fit.estimates, *filter(None, [fit.dispersion])]
    wanted = [value for part in parts for value in truth[part]]
    wanted += [kind.natural(phi)] if fit.dispersion else []
    assert fit.status == "ok"
    assert max(abs(e.estimate - true) / e.se for e, true in zip(found, wanted, strict=True)) < 3.5
