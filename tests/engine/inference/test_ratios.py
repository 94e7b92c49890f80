import math

import numpy as np
import pytest

from engine.inference.effects.ratios import ratios


@pytest.fixture
def fitted(regress, study):
    def fit(terms, **columns):
        fit = regress(study | columns, f"poisson ~ {terms}", models=("poisson",)).fits[0]
        return fit, {e.term: e for e in fit.estimates}, ratios(fit, "count")

    return fit


def test_a_level_against_its_reference_is_the_ratio_of_their_means(fitted, study):
    _, _, (b, c) = fitted("group")
    y = {level: study["poisson"][study["group"] == level] for level in "abc"}
    assert (b.value, c.value) == pytest.approx([y[level].mean() / y["a"].mean() for level in "bc"])
    assert b.se == pytest.approx(math.sqrt(1 / y["a"].sum() + 1 / y["b"].sum()))


def test_a_logged_predictor_is_doubled(fitted):
    _, estimates, (ratio,) = fitted("log(dose)")
    assert ratio.value == pytest.approx(2 ** estimates["log(dose)"].estimate)


@pytest.mark.parametrize("scale", [1e-7, 1e-2, 1e3, 1e9])
def test_the_step_follows_the_units(fitted, study, scale):
    spread = 2 * study["x"]
    _, _, (usual,) = fitted("z", z=spread)
    _, _, (scaled,) = fitted("z", z=spread * scale)
    assert scaled.comparison.changes[0].after == pytest.approx(scale)
    assert scaled.interval == pytest.approx(usual.interval)


def test_a_curve_is_compared_between_its_quartiles(fitted, study):
    _, estimates, found = fitted("x + I(x**2)")
    stops = np.sort(study["x"])[[149, 299, 449]]
    curve = estimates["x"].estimate * stops + estimates["I(x**2)"].estimate * stops**2
    assert [ratio.log for ratio in found] == pytest.approx(np.diff(curve))
    assert [ratio.coefficient for ratio in found] == [None, None]


def test_an_interaction_is_read_within_the_data(fitted, study):
    _, estimates, (b, _, slope, product, _) = fitted("group * dose")
    median = np.sort(study["dose"])[299]
    assert b.comparison.held == {"dose": median}
    assert b.log == pytest.approx(
        estimates["group[b]"].estimate + median * estimates["group[b]:dose"].estimate
    )
    assert (slope.comparison.held, slope.coefficient) == ({"group": 0}, "dose")
    assert (len(product.comparison.changes), product.coefficient) == (2, "group[b]:dose")


def test_cell_means_are_not_ratios_but_slopes_within_levels_are(fitted):
    _, _, found = fitted("group + group:x - 1")
    assert [(ratio.coefficient, ratio.comparison.held) for ratio in found] == [
        (f"group[{level}]:x", {"group": code}) for code, level in enumerate("abc")
    ]


def test_edges_and_collinear_terms_have_no_ratio(fitted, study):
    y = study["poisson"] * (study["group"] != "c")
    _, _, found = fitted("group + x + twice", poisson=y, twice=2 * study["x"])
    assert [ratio.coefficient for ratio in found] == ["group[b]", "x"]


def test_a_probit_part_has_no_odds_ratios(regress, study):
    fit = regress(study, "zinb ~ x | x", models=("hurdle-nb2",), link="probit").fits[0]
    assert (len(ratios(fit, "count")), ratios(fit, "zero")) == (1, [])
