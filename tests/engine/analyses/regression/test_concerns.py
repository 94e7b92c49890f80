"""One list of concerns, worst first, whose remedies mend what they name."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from engine.analyses.records import result_record
from engine.analyses.regression.run import run_regression
from engine.analyses.regression.sections.checks.concerns import concerns
from engine.analyses.regression.sections.checks.finding import Severity
from engine.analyses.reports import build_section
from engine.inference.diagnostics.dependence import Dependence
from engine.inference.diagnostics.observations import every_row
from engine.inference.diagnostics.omitted import likeliest_omission
from engine.progress import Progress
from engine.report.document import Notice, Offer, Subheading


def listed(result):
    return concerns(result, result.focus, Progress())


def blocks(result, key, kind=object):
    """Of the Summary, those after the findings."""
    found = build_section(result, key, Progress()).blocks
    start = found.index(Subheading("The model")) + 1 if key == "summary" else 0
    return [block for block in found[start:] if isinstance(block, kind)]


@pytest.fixture(scope="module")
def planted():
    rng, n = np.random.default_rng(3), 600
    x, code, arm = rng.normal(size=n), rng.integers(1, 5, n), rng.choice(["a", "b"], n)
    years, mean = rng.uniform(1, 9, n), np.exp(1.5 + 0.3 * x)

    def counts(mean):
        return rng.poisson(mean * rng.gamma(5, 0.2, n))

    return {
        **{"x": x, "code": code, "arm": arm, "years": years},
        "clean": counts(mean),
        "curved": counts(mean * np.exp(-0.25 * x**2)),
        "crossed": counts(mean * np.exp(-0.6 * x * (arm == "b"))),
        "coded": counts(mean * np.array([0, 1, 2.2, 0.8, 1.4])[code]),
        "saturating": counts(mean * years**0.4),
        "spiked": np.where(rng.random(n) < 0.15, 7, counts(mean)),
    }


@pytest.mark.parametrize(
    ("formula", "options", "title", "button"),
    [
        ("curved ~ x + arm", {}, "A missing curve.", "Fit x as a curve"),
        ("crossed ~ x + arm", {}, "A missing interaction.", "Add x × arm"),
        ("coded ~ x + code", {}, "Codes fitted as a slope.", "Treat code as a category"),
        (
            "saturating ~ x",
            {"exposure": "years"},
            "Counts out of proportion to the exposure.",
            "Add log of years",
        ),
        ("spiked ~ x", {}, "A spike at 7.", "Add KINB"),
        ("clean ~ x", {"models": ("poisson",)}, "More spread than the model allows.", "Add NB2"),
    ],
)
def test_the_first_concern_names_the_cause_and_its_button_mends_it(
    regress, planted, formula, options, title, button
):
    used = {name: planted[name] for name in planted if name in formula.split() or name in options.values()}
    result = regress(used, formula, **{"models": ("nb2",)} | options)
    headline, first, offer, *rest = blocks(result, "summary")
    assert (headline.level, first.level, first.lead, offer.label) == ("warning", "warning", title, button)
    assert button not in [block.label for block in rest if isinstance(block, Offer)]
    assert "within chance of those" not in str(rest)
    assert result_record(result, Progress())["concerns"][0] == f"{title} {first.text}"
    head, same_offer, *_ = blocks(result, "checks")
    assert title[1:-1] in head.text
    assert same_offer == offer
    assert not listed(run_regression(result.dataset, offer.spec, Progress()))


def test_a_true_model_has_no_concern_anywhere(regress, planted):
    result = regress({name: planted[name] for name in ("clean", "x", "arm")}, "clean ~ x + arm")
    assert result_record(result, Progress())["concerns"] == []
    assert [notice.level for notice in blocks(result, "summary", Notice)] == ["verdict"]
    assert "no misfit" in blocks(result, "checks")[0].text


def test_a_model_in_focus_adds_its_own_concerns_by_name(regress, planted):
    data = {name: planted[name] for name in ("clean", "x")}
    result = regress(data, "clean ~ x", models=("poisson", "nb2"), focus="poisson")
    assert result_record(result, Progress())["concerns"][0].startswith("Poisson: More spread")
    assert listed(result)[0].offers[0].spec.focus == "nb2"


def test_a_wild_count_cannot_hide_in_a_small_sample(regress):
    rng = np.random.default_rng(0)
    data = {"y": np.r_[rng.negative_binomial(3, 0.5, 24), 400], "x": np.r_[rng.normal(size=24), 0]}
    first = listed(regress(data, "y ~ x", models=("nb2",)))[0]
    assert (first.title, first.severity) == ("An outlier in row 26.", Severity.SERIOUS)


@pytest.mark.parametrize(("se", "severity"), [("model", Severity.SERIOUS), ("auto", Severity.ALLOWED_FOR)])
def test_errors_that_allow_for_a_concern_are_not_called_wrong(regress, se, severity):
    data = {"y": np.random.default_rng(0).poisson(5, 150).repeat(2), "t": np.arange(300)}
    result = regress(data, "y ~ 1", models=("poisson",), time="t", se=se)
    (concern,) = listed(result)
    assert concern.severity is severity
    assert ("mislead" in concern.text) == (se == "model")
    assert blocks(result, "summary")[0].level == ("warning" if se == "model" else "verdict")


def test_a_few_clusters_raise_few_alarms_but_hide_no_curve_within_them(regress):
    site, alarms = np.arange(480) // 60, 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x, w = rng.normal(size=480), rng.random(8)[site]
        mean = np.exp(1.5 + 0.3 * x + 0.5 * w) * rng.gamma(5, 0.2, 8)[site] * rng.gamma(4, 0.25, 480)
        data = {
            "y": rng.poisson(mean),
            "bent": rng.poisson(mean * np.exp(-0.3 * x**2)),
            "x": x,
            "w": w,
            "site": site,
        }
        alarms += bool(listed(regress(data, "y ~ x + w", models=("nb2",), cluster="site", se="auto")))
    assert alarms <= 1
    assert (
        "spline"
        in listed(regress(data, "bent ~ x + w", models=("nb2",), cluster="site", se="auto"))[0].advice
    )


def test_errors_that_overlook_a_unit_are_a_concern(regress):
    rng, tank = np.random.default_rng(0), np.arange(240) // 30
    data = {"y": rng.poisson(6 * rng.gamma(5, 0.2, 8)[tank]), "feed": tank % 2, "tank": tank}
    said = {
        se: result_record(regress(data, "y ~ feed", se=se), Progress())["concerns"]
        for se in ("model", "auto")
    }
    assert said["model"][0].startswith("“tank” looks like a repeated unit.")
    assert not said["auto"]


def test_the_design_effect_is_kish_s():
    rng, groups = np.random.default_rng(0), np.arange(40_000) // 10
    values = rng.normal(size=40_000) * 0.8**0.5 + rng.normal(size=4_000)[groups] * 0.2**0.5
    shared, own = rng.normal(size=4_000)[groups], rng.normal(size=40_000)
    dependence, kish = Dependence((groups,)), 1 + 9 * 0.2
    assert dependence.design_effect(values) == pytest.approx(kish, rel=0.08)
    assert dependence.on_slopes(shared, values) == pytest.approx(kish, rel=0.08)
    assert dependence.on_slopes(own, values) == pytest.approx(1, rel=0.08)


def test_the_gain_of_a_term_is_the_glm_s_score_statistic(regress, planted):
    y, x = planted["curved"], planted["x"]
    found = likeliest_omission(
        every_row(regress(planted, "curved ~ x", models=("poisson",)).focus), Progress()
    )
    glm = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit()
    score = float(np.squeeze(glm.score_test(exog_extra=x[:, None] ** 2)[0]))
    noise = (glm.pearson_chi2 - score) / (len(y) - 3)
    assert found.explained == pytest.approx((score - noise) / glm.pearson_chi2, rel=1e-4)
    assert stats.f.sf(score / noise, 1, len(y) - 3) <= found.p * 1.001 < 1e-6


@pytest.mark.parametrize(("truth", "fitted"), [("NB1", "nb2"), ("NB2", "nb1")])
def test_a_variance_of_the_wrong_form_is_not_blamed_on_the_zeros_or_the_mean(regress, truth, fitted):
    rng = np.random.default_rng(0)
    x = rng.normal(size=2_000)
    mean = np.exp(1.2 + 0.7 * x)
    y = (
        rng.negative_binomial(mean / 3, 0.25)
        if truth == "NB1"
        else rng.poisson(mean * rng.gamma(1.5, 1 / 1.5, 2_000))
    )
    assert listed(regress({"y": y, "x": x}, "y ~ x", models=(fitted,)))[0].offers[0].label == f"Add {truth}"
