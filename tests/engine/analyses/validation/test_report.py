import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from engine.analyses.records import result_record
from engine.analyses.reports import build_document, outline
from engine.analyses.run import run_analysis
from engine.analyses.validation.charts import MOST_POINTS, predicted_chart
from engine.analyses.validation.spec import ALL_LEARNERS, ValidationSpec
from engine.cli.app import run_command
from engine.data.export import export_data
from engine.plots.chart import Points
from engine.progress import Progress
from engine.report.render.text import render_text


def words(result):
    document = build_document(result, [topic.key for topic in outline(result)], Progress())
    json.dumps(result_record(result, Progress()), allow_nan=False)
    return " ".join(render_text(document).split())


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"models": ("poisson", "nb2")}, "No tree learner was run"),
        ({"models": (), "learners": ("tree",)}, "Only the decision tree has scores"),
        ({"holdout_last": 1, "learners": ALL_LEARNERS}, "MASE and R² do not exist"),
        ({"holdout_last": 3, "learners": ("tree",)}, "cannot separate"),
        ({"formula": "y ~ 1", "learners": ALL_LEARNERS, "holdout": 0.2}, "given no predictor"),
        ({"time": "t", "lags": (1,), "learners": ("tree",)}, "1 that lacks the earlier values"),
        ({"cluster": "group", "holdout_last": 50}, "3 values of “group” had rows in both"),
        ({"models": ("poisson", "zt-nb2", "ki-poisson")}, "ZT NB2 has no scores"),
    ],
)
def test_the_report_says_what_happened(columns, validate, options, expected):
    assert expected in words(validate(columns, **options))


def test_the_report_names_the_column_that_the_formula_misses(columns, validate):
    columns["y"] = np.random.default_rng(2).poisson(np.exp(3 - columns["x"] ** 2))
    text = words(validate(columns, "y ~ x + noise", learners=("xgboost",)))
    assert "XGBoost makes far more of “x” than Poisson does" in text
    assert "keep such rows together" in text
    assert "Chen, T., & Guestrin" in text
    assert "Breiman, L., Friedman" not in text


def test_many_observations_are_capped_for_learners_and_plots(columns, validate):
    many = {name: np.tile(values, 10) for name, values in columns.items()} | {"w": np.full(2400, 1e9)}
    result = validate(many, weights="w", learners=("tree",), holdout=0.2)
    assert "was trained on a random 25,000 of the training observations" in words(result)
    layers = predicted_chart(result.entries, "y").panels[0].layers
    assert sum(len(layer.x) for layer in layers if isinstance(layer, Points)) <= MOST_POINTS


@pytest.fixture
def file(columns, table, tmp_path):
    export_data(table(columns), [], path := tmp_path / "made up.csv", Progress())
    return str(path)


def test_a_saved_validation_runs_again_with_the_same_scores(file, tmp_path, capsys):
    project = str(tmp_path / "saved.countwise")
    options = ["--models", "zip,tree", "--folds", "3", "--seed", "4", "--json", "-"]
    assert run_command(["validate", file, "y ~ x", *options, "--save", project]) == 0
    first = json.loads(capsys.readouterr().out)
    assert [(s["name"], s["log_score"] is None) for s in first["scores"]] == [
        ("zi-poisson", False),
        ("tree", True),
    ]
    assert run_command(["run", project, "--json", "-"]) == 0
    (again,) = json.loads(capsys.readouterr().out)["analyses"]
    assert (again["gains"], again["importance"]) == (first["gains"], first["importance"])


def test_two_ways_of_dividing_are_refused(file, capsys):
    assert run_command(["validate", file, "y ~ x", "--folds", "3", "--holdout", "0.2"]) == 2
    assert "Choose one of" in capsys.readouterr().err


def test_count_models_alone_load_no_learner_library(file):
    script = (
        "import sys; from engine.cli.app import run_command; run_command(sys.argv[1:]);"
        "sys.exit(bool({'sklearn', 'xgboost'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", script, "validate", file, "y ~ x"], capture_output=True)
    assert done.returncode == 0
    assert b"Predicting y" in done.stdout


def test_the_methods_own_up_to_a_filter(table, columns):
    dataset = replace(table(columns), included=columns["t"] < 100)
    spec = ValidationSpec(formula="y ~ x", models=("poisson",), learners=())
    assert "used 100 observations from a filtered subset" in words(run_analysis(dataset, spec, Progress()))


def test_methods_gives_the_random_terms_and_the_search_beside_them(columns, validate):
    printed = words(
        validate(columns | {"site": np.arange(240) % 12}, "y ~ x + (1 | site)", models=("zip",), folds=2)
    )
    assert "The models also had a random intercept for each “site”." in printed
    assert "those of the count terms that score tests called for" in printed


def test_methods_names_a_pseudo_likelihood_and_all_that_the_learners_get(columns, validate):
    options = {"weights": "years", "weight_kind": "sampling", "learners": ("tree",)}
    printed = words(validate(columns | {"square": columns["x"] ** 2}, "y ~ x + square", **options))
    assert "by maximum weighted pseudo-likelihood" in printed
    assert "The learners were given “x” and “square”." in printed
