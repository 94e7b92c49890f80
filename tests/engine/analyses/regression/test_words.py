import re
from dataclasses import replace

import numpy as np
import pytest

from engine.analyses.regression.sections.comparing.pairs import favoured
from engine.analyses.reports import build_section
from engine.inference.hypotheses.result import Test
from engine.progress import Progress
from engine.report.document import Document, Offer, Table
from engine.report.render.text import render_text
from engine.report.reproducibility import fingerprint
from engine.structures.catalogue import MODELS

SECTIONS = ("summary", "compare", "tests", "estimates", "methods", "code")


def text(result, *keys):
    sections = tuple(build_section(result, key, Progress()) for key in keys)
    return " ".join(render_text(Document("", "", sections)).split())


def offers(result, key):
    blocks = build_section(result, key, Progress()).blocks
    cells = [cell for block in blocks if isinstance(block, Table) for row in block.rows for cell in row.cells]
    return {item.label: item.spec for item in (*blocks, *cells) if isinstance(item, Offer)}


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("zinb ~ 1", {"models": ("nb2",)}),
        ("poisson ~ x", {"models": ("zinb",)}),
        ("zinb ~ x * group | x", {"models": ("zt-nb2", "hurdle-nb1", "zip"), "link": "probit"}),
        ("spiked ~ log(dose) + x:noise:group - 1", {"models": ("zki-nb2", "nb2"), "cluster": "poisson"}),
        ("nb2 ~ x * noise * group", {"weights": "poisson", "se": "robust", "without": (("count", "x"),)}),
    ],
)
def test_every_section_is_written_for_whole_and_partial_results(regress, study, formula, options):
    results = []
    results.append(regress(study, formula, results.append, **options))
    for result in results:
        assert not re.search(r"\b(None[^ ]|nan|inf|True|False)\b", text(result, *SECTIONS[:-1]))
        assert "read.csv" in text(result, "code")
    assert "Still working" in text(results[0], "summary")


def test_many_models_stay_readable(regress, study):
    result = regress({name: values[:150] for name, values in study.items()}, "poisson ~ x", models=("all",))
    tables = [b for b in build_section(result, "tests", Progress()).blocks if isinstance(b, Table)]
    assert len(result.outcomes) == 25
    assert max(len(table.rows) for table in tables) < 25
    assert f"that involve {result.focus.model.short_label}." in text(result, "tests")
    assert text(result, "compare").count("The data show no extra zeros") <= 1


def test_many_zeros_are_not_taken_for_inflation(regress):
    y = np.random.default_rng(2).poisson(0.3, 800)
    summary = text(regress({"y": y}, "y ~ 1"), "summary")
    assert "Suggested model: Poisson." in summary
    assert "Many zeros are not in themselves inflation." in summary


@pytest.mark.parametrize(
    ("outcome", "models", "wanted"),
    [
        ("spiked", ("poisson", "nb2"), "ki-nb2"),
        ("under", ("poisson", "nb2"), "cmp"),
        ("nb2", ("poisson",), "nb2"),
        ("zinb", ("poisson",), "zi-poisson"),
        ("positive", ("poisson", "nb2"), "zt-nb2"),
    ],
)
def test_a_misfit_is_admitted_and_the_missing_model_offered(regress, study, outcome, models, wanted):
    data = study | {"positive": np.where(study["nb2"] > 0, study["nb2"], np.nan)}
    result = regress(data, f"{outcome} ~ x + group", models=models)
    assert (*models, wanted) in [spec.models for spec in offers(result, "summary").values()]
    assert re.search("No model here fits well|does not fit well", text(result, "summary"))


def test_extra_zeros_are_not_taken_for_a_spike(regress):
    rng = np.random.default_rng(0)
    result = regress({"y": rng.poisson(6, 2000) * (rng.random(2000) > 0.4)}, "y ~ 1")
    assert result.preparation.spike(Progress()).stands_out
    assert not offers(result, "summary")


def test_the_verdict_admits_a_test_that_it_overrules(regress):
    data = {"y": np.arange(7), "times": np.array([65, 90, 98, 72, 40, 18, 7])}
    result = regress(data, "y ~ 1", models=("poisson", "zip"), weights="times")
    assert result.test("lrt", "poisson", "zi-poisson").rejects
    assert result.recommendation.fit.name == "poisson"
    assert "passes a 5% test, but not the stricter bar" in text(result, "summary")


def test_a_repeated_unit_is_clustered_on_and_one_click_changes_that(regress, study):
    data = study | {"patient_id": np.arange(600) // 3}
    chosen = regress(data, "nb2 ~ x", models=("nb2",), se="model")
    automatic = regress(data, **vars(offers(chosen, "summary")["Use automatic errors"]))
    assert "clustered by “patient_id”" in text(automatic, "summary")
    assert "over the 200 clusters of “patient_id”" in text(automatic, "methods")
    assert offers(automatic, "summary")["Treat rows as independent"].se == "robust"


def test_rows_left_out_are_traced_to_their_columns(regress, study):
    gaps = {name: np.where(np.arange(600) < n, np.nan, study[name]) for name, n in (("x", 3), ("dose", 8))}
    summary = text(regress(study | gaps, "nb2 ~ x + dose", models=("nb2",)), "summary")
    assert "592 of the 600 rows" in summary
    assert "8 for a missing value of “dose” (8) or “x” (3)" in summary


@pytest.mark.parametrize(
    ("statistics", "words"),
    [
        ((-2.993, -2.972, -2.934), "ZIP"),
        ((-1.947, -1.563, -0.853), "Neither"),
        ((-2.1, 0.3, 2.5), "ZIP (raw only); NB2 (BIC only)"),
        ((None, None, None), "Same fit"),
    ],
)
def test_vuong_names_the_model_on_the_side_of_its_sign(statistics, words):
    names = ("vuong", "vuong-aic", "vuong-bic")
    tests = [
        Test(n, (MODELS["nb2"], MODELS["zi-poisson"]), z, None, "normal")
        for n, z in zip(names, statistics, strict=True)
    ]
    assert favoured(tests) == words


def test_a_missing_p_offers_the_bootstrap(regress, study):
    result = regress(study, "zinb ~ x | x", models=("poisson", "zip"))
    assert offers(result, "tests")["Bootstrap"] == replace(result.spec, bootstrap=499)
    assert "--bootstrap 499" in text(result, "tests")


def test_a_sentence_gives_the_ratio_and_its_direction(regress):
    data = {"y": np.array([10, 30, 4, 6]).repeat(25), "arm": np.array(["a", "a", "b", "b"]).repeat(25)}
    assert (
        "The mean of “y” is 75% lower (ratio 0.25, 95% CI 0.22 to 0.29, p < 0.001) "
        "where “arm” is “b” than where it is “a”."
        in text(regress(data, "y ~ arm", models=("poisson",)), "summary")
    )


def test_no_level_gets_a_sentence_of_its_own(regress, study):
    data = study | {"site": (np.arange(600) % 100).astype(str)}
    said = text(regress(data, "poisson ~ site + x", models=("poisson",)), "summary", "estimates")
    assert said.count("he mean of “poisson”") <= 2
    assert "for each increase of 1 in “x”" in said


def test_non_significant_terms_go_in_one_click(regress, study):
    result = regress(study, "poisson ~ x + noise + dose + group", models=("poisson",))
    spec = offers(result, "estimates")["Refit without the non-significant terms"]
    reduced = regress(study, **vars(spec))
    assert offers(reduced, "estimates")["Use the reduced formula"].formula == "poisson ~ x + group"
    assert "Report the full model too" in text(reduced, "estimates")


def test_a_column_of_buttons_is_not_printed(regress, study):
    result = regress(study, "poisson ~ x", models=("poisson",))
    assert "Leave out" in offers(result, "estimates")
    assert re.search(r"Likelihood ratio [\d.]+ 1 < 0.001 ---", text(result, "estimates"))


def test_methods_cite_only_what_was_run(regress, study):
    methods = text(regress(study, "nb2 ~ x", models=("poisson", "nb2"), se="robust"), "methods")
    cited = set(re.findall(r"\((\d{4})\)\.", methods))
    assert set(map(int, cited)) == {1974, 1978, 1982, 1987, 1990, 1995, 1996, 2002, 2004, 2009, 2013, 2016}
    assert not re.search("Vuong|Lambert|bootstrap|hurdle|Šidák", methods)


def test_the_fingerprint_follows_the_values_used(regress, study):
    def of(data):
        sample = regress(data, "nb2 ~ group", models=("poisson",)).sample
        return fingerprint(sample.dataset, sample.frame.columns, sample.positions)

    assert of(study) == of({"group": study["group"], "nb2": study["nb2"]})
    assert of(study) != of(study | {"nb2": study["nb2"] + (np.arange(600) == 7)})


def test_the_summary_says_that_chosen_errors_are_clustered(regress, study):
    result = regress(
        study | {"site": np.arange(len(study["x"])) % 40}, "nb2 ~ x", se="robust", cluster="site"
    )
    assert "Standard errors are clustered by site" in text(result, "summary")
