import sys
from dataclasses import astuple, replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import poisson

from engine.analyses.reports import build_document, chosen_sections
from engine.analyses.run import result_columns, run_analysis
from engine.analyses.validation.learners import LEARNERS, load_library
from engine.analyses.validation.sections.notes import all_notes
from engine.analyses.validation.spec import ALL_LEARNERS, ValidationSpec
from engine.errors import Cancelled, InputError
from engine.progress import Progress
from engine.report.render.text import render_text

EVERYTHING = {"learners": ALL_LEARNERS, "holdout": 0.3}


def test_scores_match_statsmodels_on_the_same_folds(columns, validate):
    result = validate(columns, exposure="years")
    y, years = columns["y"], columns["years"]
    design = np.column_stack([np.ones(240), columns["x"], columns["group"] == "b", columns["group"] == "c"])
    mean, fold_errors = np.full(240, np.nan), []
    for fold in result.plan.tested:
        test = np.isin(np.arange(240), fold.rows)
        fit = sm.GLM(y[~test], design[~test], sm.families.Poisson(), exposure=years[~test]).fit()
        mean[test] = fit.predict(design[test], exposure=years[test])
        fold_errors.append(np.sqrt(np.mean((y - mean)[test] ** 2)))
    (entry,) = result.entries
    assert entry.test.rmse == pytest.approx(np.sqrt(np.mean((y - mean) ** 2)))
    assert entry.test.log_score == pytest.approx(-poisson.logpmf(y, mean).mean())
    assert entry.spread.rmse == pytest.approx(np.std(fold_errors, ddof=1), rel=1e-5)
    assert result_columns(result, Progress())[0].values == pytest.approx(mean, rel=1e-5)


def test_weights_give_what_repeating_the_rows_would(columns, validate):
    weights = np.random.default_rng(1).integers(0, 4, 240)
    weighted = validate(columns | {"w": weights}, weights="w", **EVERYTHING)
    repeated = validate({name: values.repeat(weights) for name, values in columns.items()}, **EVERYTHING)
    for one, other in zip(weighted.entries, repeated.entries, strict=True):
        assert astuple(one.test) == pytest.approx(astuple(other.test))
        assert astuple(one.train) == pytest.approx(astuple(other.train))
        assert list(one.importance.values()) == pytest.approx(list(other.importance.values()))
    assert [gain.p for gain in weighted.gains] == pytest.approx([gain.p for gain in repeated.gains], rel=1e-4)


def test_units_change_nothing(columns, validate):
    plain = validate(columns, exposure="years", **EVERYTHING)
    stamped = columns | {"x": 1.7e9 + 60 * columns["x"], "years": columns["years"] * 3.1e7}
    for one, other in zip(
        plain.entries, validate(stamped, exposure="years", **EVERYTHING).entries, strict=True
    ):
        assert one.mean == pytest.approx(other.mean, rel=1e-5)


def test_nothing_is_learned_from_the_test_rows(columns, validate):
    columns["y"][:160:5] = 2
    options = {"models": ("ki-poisson",), "learners": ALL_LEARNERS, "holdout_last": 80}
    before = validate(columns, **options)
    columns["y"][160:], columns["x"][-1] = 7, 40
    after = validate(columns, **options)
    assert after.entries[0].attempts[0].k == 2
    for one, other in zip(before.entries, after.entries, strict=True):
        assert np.array_equal(one.mean[:-1], other.mean[:-1])


def test_learners_get_the_exposure_and_the_zero_part(columns, validate):
    columns["years"] = np.exp(2 * columns["x"])
    columns["y"] = np.round(50 * columns["years"]) * (columns["noise"] > -0.3)
    result = validate(columns, "y ~ group | noise", exposure="years", **EVERYTHING)
    for entry in result.entries[1:]:
        importance = entry.importance
        assert min(importance["years"], importance["noise"]) > 5 * abs(importance["group"])
        assert entry.test.r2 > 0.8


def test_a_curve_is_a_gain_beyond_noise_and_a_true_model_is_not_beaten(columns, validate):
    assert validate(columns, exposure="years", learners=("xgboost",)).gains[0].finding != "better"
    columns["y"] = np.random.default_rng(2).poisson(np.exp(3 - columns["x"] ** 2))
    assert validate(columns, learners=("xgboost",)).gains[0].finding == "better"


def test_a_level_that_training_lacks_is_predicted_as_a_typical_one(columns, validate):
    columns["group"][-3:] = "A"  # it sorts first, so it would be the reference
    result = validate(columns, "y ~ group", holdout_last=10, learners=("tree",))
    y, group = columns["y"][:-10], columns["group"][:-10]
    typical = min((y[group == level].mean() for level in "abc"), key=lambda mean: abs(mean - y.mean()))
    assert result.entries[0].mean[-3:] == pytest.approx(typical)
    assert any("3 test rows had a level of “group”" in note for note in all_notes(result))


def test_a_count_that_an_edge_rules_out_leaves_no_log_score(columns, validate):
    columns["y"][columns["group"] == "c"] = 0
    assert validate(columns, holdout_last=20).entries[0].test.log_score
    columns["y"][-1], columns["group"][-1] = 1, "c"
    (entry,) = validate(columns, holdout_last=20).entries
    assert (entry.status, entry.impossible, entry.test.log_score) == ("boundary", 1, None)
    assert entry.test.rmse > 0


def test_a_model_that_fails_in_one_fold_has_no_score_and_spoils_no_other(columns, validate):
    columns["x"][5] = 1e6
    result = validate(columns, models=("poisson", "zt-poisson"), learners=("tree",))
    assert [entry.status for entry in result.entries] == ["failed", "failed", "ok"]
    assert len(result.entries[0].successes) == 4
    assert result.entries[0].test.rmse is None
    assert any("row 7 is infinite" in note for note in all_notes(result))


def test_a_fold_with_nothing_to_learn_is_left_out_for_all_and_named(columns, validate):
    columns["y"][:125] = 0
    result = validate(columns, "y ~ x", time="t", learners=("tree",))
    assert [fold.number for fold in result.plan.tested] == [2, 3, 4, 5]
    assert {len(entry.mean) for entry in result.entries} == {96}
    assert "Fold 1 is left out of every score" in all_notes(result)[0]


def test_lags_are_shuffled_as_one_column(columns, validate):
    result = validate(columns, "y ~ x", time="t", lags=(1, 2), predictor_lags=(("x", 1),))
    assert list(result.entries[0].importance) == ["x", "past y"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "2 to 100 folds"),
        ({"holdout": 20}, "between 0 and 1"),
        ({"cluster": "group"}, "at least 5 different values of “group”"),
        ({"learners": ("net",)}, "no learner called “net”"),
        ({"models": ()}, "at least one"),
        ({"models": ("zt-poisson",)}, "allows no zeros"),
        ({"holdout_last": 240}, "too few to fit"),
    ],
)
def test_what_cannot_be_done_is_refused(columns, validate, options, message):
    with pytest.raises(InputError, match=message):
        validate(columns, **options)


def test_earlier_work_is_shown_and_used_again(columns, table):
    dataset, parts = table(columns), []
    spec = ValidationSpec(formula="y ~ x", models=("poisson",), learners=("tree",))
    first = run_analysis(dataset, spec, Progress(), on_partial=parts.append)
    assert [(len(part.entries), part.pending) for part in parts] == [(1, 1)]
    more = run_analysis(dataset, replace(spec, models=("poisson", "nb2")), Progress(), first)
    assert more.entries[-1] is first.entries[-1]
    reseeded = run_analysis(dataset, replace(spec, seed=1), Progress(), first)
    assert reseeded.entries[0].test != first.entries[0].test


@pytest.mark.parametrize("learner", ALL_LEARNERS)
def test_cancel_stops_a_learner(columns, table, learner):
    progress = Progress(lambda message, _: message.startswith("Training") and progress.cancel())
    spec = ValidationSpec(formula="y ~ x", models=(), learners=(learner,), holdout=0.2)
    with pytest.raises(Cancelled):
        run_analysis(table(columns), spec, progress)


def test_a_ready_made_square_is_shuffled_with_its_parent(validate, columns):
    columns["x_sq"] = columns["x"] ** 2
    ready, written = (validate(columns, f"y ~ x + {square}").fits[0] for square in ("x_sq", "I(x**2)"))
    assert list(ready.importance) == ["x"]
    assert ready.importance["x"] == pytest.approx(written.importance["x"], rel=1e-4)


def test_a_library_that_does_not_load_is_one_failed_learner(columns, validate, monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    result = validate(columns, learners=("tree", "xgboost"))
    assert [entry.status for entry in result.entries] == ["ok", "ok", "failed"]
    report = render_text(build_document(result, chosen_sections(result, ["all"], False), Progress()))
    assert "could not be loaded" in " ".join(report.split())
    assert "Chen and Guestrin" not in report
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "brew install libomp" in load_library(LEARNERS["xgboost"])


@pytest.mark.parametrize(
    ("before", "after"),
    [(("zip",), ("zip", "zinb")), (("zinb",), ("zip", "zinb")), (("zip", "zinb"), ("zip",))],
)
def test_the_scores_do_not_depend_on_what_was_ticked_before(table, before, after):
    rng, n = np.random.default_rng(0), 300
    x, z = rng.normal(size=(2, n))
    y = rng.poisson(np.exp(1 + 0.6 * x) * rng.gamma(1.5, 1 / 1.5, n)) * (rng.random(n) > 0.25)
    data, spec = (
        table({"y": y, "x": x, "z": z}),
        ValidationSpec(formula="y ~ x + z", models=after, learners=()),
    )
    earlier = run_analysis(data, replace(spec, models=before), Progress())
    fresh, reused = (run_analysis(data, spec, Progress(), previous) for previous in (None, earlier))
    assert [entry.test for entry in reused.entries] == [entry.test for entry in fresh.entries]
