"""The head of the Summary, and the short report."""

import re

import numpy as np
import pytest
from scipy.special import expit

from engine.analyses.reports import build_document, build_section, chosen_sections, project_document
from engine.analyses.together import Analysed
from engine.inference.effects.association import association
from engine.inference.effects.overall import overall_ratios
from engine.labels import Label, labelled, with_unit
from engine.progress import Progress
from engine.report.document import Bullets, Figure, Notice, Subheading, Table
from engine.report.render.text import render_text


def findings(result):
    blocks = build_section(result, "summary", Progress()).blocks
    return blocks[: blocks.index(Subheading("The model"))]


def report(result, short=True, keys=()):
    return build_document(result, chosen_sections(result, keys, brief=False), Progress(), short)


def said(document):
    return " ".join(render_text(document).split())


@pytest.fixture(scope="module")
def trial():
    rng, n = np.random.default_rng(11), 1500
    arm, x, noise = rng.integers(0, 2, n), rng.normal(size=n), rng.normal(size=n)
    count = rng.poisson(np.exp(1.2 + 0.4 * arm + 0.3 * x))
    return {
        "plain": count,
        "cancelling": count * (rng.random(n) > np.where(arm, 1 - 0.9 * np.exp(-0.4), 0.1)),
        "arm": np.where(arm, "new", "control"),
        "x": x,
        "noise": noise,
    }


def test_the_findings_come_first_with_one_figure(regress, trial):
    opening, bullets, figure = findings(regress(trial, "plain ~ noise + arm + x"))
    assert (opening.lead, type(figure)) == ("Findings.", Figure)
    assert ["“x”" in bullets.items[0], "“arm”" in bullets.items[1]] == [True, True]
    assert bullets.items[2].startswith("There is no clear association with “noise” (ratio ")


def test_the_rest_are_adjusted_for_the_predictor_of_interest(regress, trial):
    opening, bullets, figure = findings(regress(trial, "plain ~ noise + arm + x", interest="noise"))
    assert "adjusted for “arm” and “x”" in opening.text
    (sentence,) = bullets.items
    assert "“noise”" in sentence
    assert "does not show that there is no association" in sentence
    assert [panel.x.label for panel in figure.chart.panels] == ["noise"]


def test_a_predictor_in_both_parts_is_judged_by_the_overall_mean(regress, trial):
    """The new arm has higher counts and more zeros, which cancel."""
    fit = regress(trial, "cancelling ~ arm + x | arm", models=("zip",)).focus
    count, zero = fit.coefficients("count"), fit.coefficients("zero")
    by_hand = np.exp(count[1]) * (1 - expit(zero.sum())) / (1 - expit(zero[0]))
    found = association(fit, "arm", Progress())
    assert found.ratios[0].value == pytest.approx(by_hand, rel=1e-6)
    assert np.exp(count[1]) > 1.4
    assert not found.is_clear


def test_a_hurdles_ratio_is_that_of_the_observed_means(regress, trial):
    fit = regress(trial, "cancelling ~ arm", models=("hurdle-poisson",)).focus
    new, control = (trial["cancelling"][trial["arm"] == arm].mean() for arm in ("new", "control"))
    assert association(fit, "arm", Progress()).ratios[0].value == pytest.approx(new / control, rel=1e-5)


def test_a_serious_concern_is_said_before_any_number(regress, trial):
    wild = trial | {"plain": np.where(np.arange(1500) == 7, 90_000, trial["plain"])}
    first, *rest = findings(regress(wild, "plain ~ arm + x", models=("poisson",)))
    assert (type(first), first.level) == (Notice, "warning")
    assert any(isinstance(block, Bullets) for block in rest)


def test_the_short_report_has_the_main_tables_and_no_method_of_another(regress, study):
    result = regress(study, "zinb ~ x + group")
    short, full = report(result), report(result, short=False)
    captions = [b.caption for own in short.sections for b in own.blocks if isinstance(b, Table | Figure)]
    for wanted in ("Fit of", "Tests of dispersion", "Likelihood-ratio", "Vuong", "Estimates", "Hanging"):
        assert sum(caption.startswith(wanted) for caption in captions) == 1
    assert len(said(short)) < 0.65 * len(said(full))
    for absent in ("cumulative residuals", "Lin, D. Y.", "Cook’s", "Marginal effects"):
        assert (absent in said(short), absent in said(full)) == (False, True)
    assert "Vuong" not in said(report(result, short=False, keys=["estimates", "methods"]))


def test_the_full_report_can_describe_the_data(regress, study):
    result = regress(study, "nb2 ~ x + group", models=("nb2",))
    assert [own.key for own in report(result, False, ["summary", "describe"]).sections] == [
        "describe",
        "summary",
    ]
    assert "describe" not in [own.key for own in report(result, False).sections]


def test_data_without_zeros_get_no_results_on_inflation(regress, trial):
    result = regress({"y": np.random.default_rng(0).poisson(30, 1500), "x": trial["x"]}, "y ~ x")
    printed = said(report(result, short=False))
    assert len(result.fits) == 4
    assert not any(word in printed for word in ("ZIP", "ZINB", "Lambert", "extra zeros.", "Score tests"))


def test_the_summary_gives_the_ratio_that_the_table_does(regress, trial):
    fit = regress(trial, "cancelling ~ arm + x", models=("hurdle-poisson",)).focus
    tabled = [ratio.value for ratio in overall_ratios(fit, Progress()).values()]
    found = [association(fit, name, Progress()).ratios[0].value for name in ("arm", "x")]
    assert found == pytest.approx(tabled)


def test_methods_say_each_thing_once(regress, study):
    methods = report(regress(study, "nb2 ~ x * group", models=("nb2",), interest="group")).sections[-1]
    sentences = [one for block in methods.blocks[:3] for one in getattr(block, "text", "").split(". ")]
    assert any("Šidák" in one for one in sentences)
    assert len(sentences) == len(set(sentences))


@pytest.mark.parametrize(
    ("exposure", "right", "wrong"), [(None, "of means", "rate ratio"), ("time", "rate ratio", "of means")]
)
def test_a_ratio_has_one_name_throughout(regress, trial, exposure, right, wrong):
    data = trial | {"time": np.linspace(1, 1.1, 1500)}
    document = report(regress(data, "plain ~ arm * x", models=("poisson",), exposure=exposure), short=False)
    figure = next(block for block in document.sections[0].blocks if isinstance(block, Figure))
    assert right in figure.chart.panels[0].x.label.lower()
    assert right in said(document)
    assert wrong not in said(document).lower()


def test_an_unclear_interaction_is_the_last_finding(regress, trial):
    _, bullets, _ = findings(regress(trial, "plain ~ arm * x", models=("poisson",)))
    assert "does not clearly depend on" in bullets.items[-1]


def test_quartiles_have_the_digits_that_their_spread_deserves(regress, trial):
    printed = said(report(regress(trial, "plain ~ spline(x)", models=("poisson",))))
    low, middle = (f"{value:.2f}".replace("-", "−") for value in np.quantile(trial["x"], [0.25, 0.5]))
    assert f"{middle} vs {low} " in printed


def test_the_short_report_gives_a_standard_deviation_once_and_no_absent_test(regress, trial):
    site = np.arange(1500) % 15
    data = {"y": trial["plain"] + site // 3, "x": trial["x"], "site": site.astype(str)}
    result = regress(data, "y ~ x + (1 | site)", models=("poisson",))
    printed = said(report(result))
    assert printed.count(f" {result.focus.random[0].sd(0):.3f} ") == 1
    assert "Vuong" not in printed
    assert "SD of the intercept" in said(report(result, False, ["estimates"]))


def test_a_saturated_table_has_no_failed_inflation_and_no_rootogram(regress):
    data = {"y": np.array([12, 30, 41, 55]), "a": np.array([*"ppqq"]), "b": np.array([*"rsrs"])}
    data["years"] = np.array([100.5, 210, 180, 320])
    printed = said(report(regress(data, "y ~ a * b", exposure="years")))
    assert "NB2 could not be fitted" in printed
    assert not re.search("ZIP|ZINB|rootogram", printed)


def test_several_analyses_share_their_references_and_a_row_for_the_predictor_of_interest(regress, trial):
    results = [regress(trial, f"plain ~ arm {sign} x", models=("nb2",), interest="arm") for sign in "+*"]
    parts = [
        (Analysed(name, (), own), ["estimates", "methods"]) for name, own in zip("AB", results, strict=True)
    ]
    document = project_document(parts, (), Progress(), short=True)
    name, *cells = (
        next(block for block in document.sections[0].blocks if isinstance(block, Table)).rows[0].cells
    )
    assert name == "arm: new vs control"
    assert [float(cell.split()[0]) for cell in cells] == pytest.approx([np.exp(0.4)] * 2, abs=0.06)
    assert document.sections[-1].title == "References"
    assert said(document).count("Regression analysis of count data") == 1


@pytest.mark.parametrize(
    ("unit", "one"),
    [
        *(("years", "year"), ("person-years", "person-year"), ("metres per second", "metre per second")),
        *((same, same) for same in ("ms", "species", "inches", "Celsius", "km²", "mass")),
    ],
)
def test_one_of_a_unit_is_singular(unit, one):
    with labelled({"x": Label("", unit)}):
        assert (with_unit("x", "1"), with_unit("x", "10")) == (f"1 {one}", f"10 {unit}")


@pytest.mark.parametrize("model", ["poisson", "hurdle-poisson"])
def test_a_level_with_no_finite_ratio_is_not_taken_for_no_association(regress, model):
    y, g = np.r_[np.tile([0, 1, 1, 2, 3, 5], 20), np.full(60, 5)], np.repeat(["a", "b", "c"], 60)
    data = {"y": y, "g": g, "x": np.arange(180) % 7}
    for interest in (None, "g"):
        result = regress(data, "y ~ g + x", models=(model,), top_coded=5, se="robust", interest=interest)
        words = " ".join(next(own for own in findings(result) if isinstance(own, Bullets)).items)
        assert "The data give no test of “g” as a whole. Against “a”, the ratio is" in words
        assert "within chance" not in words


def test_levels_are_compared_without_an_intercept(regress, trial):
    plain, own = (regress(trial, f"plain ~ {terms}").focus for terms in ("arm", "arm - 1"))
    (known,), (found,) = (association(fit, "arm", Progress()).ratios for fit in (plain, own))
    assert (found.log, found.se) == pytest.approx((known.log, known.se), rel=1e-4)
