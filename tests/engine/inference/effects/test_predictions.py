import csv
import json

import numpy as np
import pandas as pd
import pytest

from engine.cli.app import run_command
from engine.data.editing.edits import ComputeColumn, DeclareMissing, MergeLevels, SetCell
from engine.data.reading.load import read_text
from engine.data.reading.options import ReadOptions
from engine.errors import InputError
from engine.formula.sample import Frame
from engine.inference.effects.new_rows import typed_cases
from engine.inference.effects.prediction import case_frame, distribution, predict
from engine.inference.effects.second_file import predict_dataset, recoded_like
from engine.progress import Progress


def frame_at(fit, *cases):
    found, refusals = typed_cases(fit, [tuple(case.items()) for case in cases])
    assert not refusals
    return case_frame(found)


def for_text(fit, text):
    rows = read_text(text, "new.csv", ReadOptions(), Progress()).dataset
    columns, warnings = predict_dataset(fit, rows, Progress())
    return columns[0].values, " ".join(warnings)


@pytest.fixture(scope="module")
def fit(data, regress):
    return regress(data, "y ~ x + g + log(dose)", exposure="time").focus


def test_poisson_agrees_with_statsmodels_and_scipy(data, fit):
    from scipy.stats import poisson
    from statsmodels.formula.api import poisson as model

    theirs = model("y ~ x + g + np.log(dose)", pd.DataFrame(data), exposure=data["time"]).fit(disp=False)
    expected = theirs.get_prediction(
        pd.DataFrame({"x": [1], "g": ["b"], "dose": [2]}), exposure=np.array([3])
    )
    found = predict(fit, frame_at(fit, {"x": "1", "G": "B", "dose": "2", "time": "3"}), Progress())
    mean = expected.predicted[0]
    assert [found.mean[0], found.se[0]] == pytest.approx([mean, expected.se[0]])
    assert [found.mean_low[0], found.mean_high[0]] == pytest.approx(expected.conf_int()[0])
    assert found.p_zero[0] == pytest.approx(np.exp(-mean), rel=1e-5)
    means = mean * np.exp(np.random.default_rng(0).normal(0, found.se[0] / mean, (4_000, 1)))
    mixed = poisson.cdf(np.arange(100), means).mean(axis=0)
    limits = np.searchsorted(mixed, [0.025, 0.975])
    assert [found.count_low[0], found.count_high[0]] == pytest.approx(limits, abs=1)


@pytest.mark.parametrize(("name", "zeros"), [("poisson", 0), ("zi-poisson", 0.3)])
def test_prediction_intervals_cover_large_counts_whose_mean_is_uncertain(regress, name, zeros):
    rng, covered = np.random.default_rng(0), []
    for _ in range(120):
        y = rng.poisson(3, 100) * (rng.random(100) > zeros)
        fit = regress({"y": y, "t": np.ones(100)}, "y ~ 1", name, exposure="t").focus
        found = predict(fit, frame_at(fit, {"t": "1000"}), Progress())
        new = rng.poisson(3_000, 100) * (rng.random(100) > zeros)
        covered.append((found.count_low <= new) & (new <= found.count_high))
    assert np.mean(covered) > 0.92


@pytest.mark.parametrize("name", ["zi-nb2", "hurdle-cmp", "zki-genpois"])
def test_errors_agree_with_brute_force_and_distributions_with_simulation(data, regress, brute_error, name):
    fit = regress(data, "y ~ x + g | x", name, k=3).focus
    frame = frame_at(fit, {"x": "1.5"})
    found, row = predict(fit, frame, Progress()), fit.predictive(frame)
    assert found.se == pytest.approx(brute_error(fit, lambda fit: fit.predictive(frame).mean()), rel=1e-5)

    def logit(p):
        return np.log(p / (1 - p))

    error = brute_error(fit, lambda fit: logit(fit.predictive(frame).pmf(0.0)))
    assert logit(found.p_zero_high) - logit(found.p_zero) == pytest.approx(1.959964 * error, rel=1e-5)
    drawn = row.take(np.zeros(40_000, int)).draw(np.random.default_rng(0))
    for may_widen in (False, True):
        ranges = distribution(row, 8, may_widen)
        shares = np.histogram(drawn, [*ranges.starts, np.inf])[0] / len(drawn)
        assert ranges.labels[0] == "0"
        np.testing.assert_allclose(ranges.probabilities[:, 0], shares, atol=0.008)
        assert ranges.probabilities.sum() == pytest.approx(1)


def test_values_not_given_are_the_weighted_median_and_commonest_level(regress):
    data = {"y": [1, 2, 0, 4, 3], "x": [1, 2, 3, 4, 5], "g": list("aaabb"), "w": [1, 1, 1, 2, 9]}
    (case,), _ = typed_cases(regress(data, "y ~ x + g", weights="w").focus, [()])
    assert case.values == {"x": 5, "g": 1}


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ((("g", "z"),), "without that level"),
        ((("x", "ten"),), "not a number"),
        ((("x", "inf"),), "this large"),
        ((("x", ""),), "Give a value"),
        ((("dose", "0"),), "log(dose)"),
        ((("time", "-1"),), "log(time)"),
        ((("does", "1"),), "no column called"),
        ((("x", "1"), ("X", "2")), "twice"),
    ],
)
def test_a_bad_case_is_refused_alone(fit, typed, cause):
    cases, refusals = typed_cases(fit, [typed, ()])
    assert [case.number for case in cases] == [2]
    assert cause in refusals[1]


def test_an_empty_cell_or_an_overflow_has_no_prediction(data, regress):
    data = data | {"h": np.where((data["x"] > 0) & (data["g"] != "c"), "v", "u")}
    fit = regress(data, "y ~ g * h + x").focus
    frame = frame_at(fit, {"g": "c", "h": "v"}, {"x": "1e6"}, {"g": "c", "h": "u"})
    found = np.array(predict(fit, frame, Progress()))
    assert np.isnan(found[:, :2]).all()
    assert np.isfinite(found[:, 2]).all()


def test_the_gap_of_a_separated_zero_part_has_no_prediction(regress):
    x = np.r_[np.linspace(-3, -1, 30), np.linspace(1, 3, 30)]
    y = (x > 0) * (np.arange(60) % 5 + 1)
    fit = regress({"y": y, "x": x}, "y ~ 1 | x", "hurdle-poisson").focus
    found = predict(fit, frame_at(fit, *({"x": value} for value in ("-2", "0", "0.7", "2"))), Progress())
    np.testing.assert_allclose(found.mean, [0, np.nan, np.nan, 3], atol=1e-6)
    np.testing.assert_allclose(found.p_zero, [1, np.nan, np.nan, 0], atol=1e-6)


def test_a_file_is_matched_by_names_and_labels(fit):
    means, warnings = for_text(fit, "TIME,dose,g,x\n1,1,C,0\n1,1,b,\n50,1,b,9\n")
    frame = frame_at(
        fit, *({"time": t, "dose": "1", "g": g, "x": x} for t, g, x in ("1c0", ("50", "b", "9")))
    )
    np.testing.assert_allclose(means[[0, 2]], fit.predictive(frame).mean())
    assert np.isnan(means[1])
    assert "row 3, “x” is missing" in warnings
    assert "row 4, “x” is outside" in warnings
    assert "time" not in warnings


def test_levels_that_look_like_numbers_are_matched(data, regress):
    fit = regress(data | {"g": np.array(["01", "2", "10+"])[np.arange(500) % 3]}, "y ~ g").focus
    expected = [data["y"][start::3].mean() for start in (1, 0)]
    assert for_text(fit, "g,id\n2,a\n1,b\n")[0] == pytest.approx(expected)
    assert for_text(fit, "g,id\n" + "2,a\n" * 40 + "10+,b\n")[0][-1] == pytest.approx(data["y"][2::3].mean())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,g\n1,a\n", "lacks the columns “dose” and “time”"),
        ("x,g,dose,time\n1,a,1,1\n1,z,1,1\n", "“g” has “z” in row 3"),
        ("x,g,dose,time\n1,a,1,1\n1,a,1,0\n", "“time” has “0” in row 3"),
        ("x,g,dose,time\n1,a,1,1\nten,a,1,1\n", "“x” has “ten” in row 3"),
        ("x,g,dose,time\n2024-01-31,a,1,1\n", "“x” has “2024-01-31” in row 2"),
        ("x,g,dose,time\n,a,1,1\n", "No row"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_row(fit, text, cause):
    with pytest.raises(InputError, match=cause):
        for_text(fit, text)


def test_a_file_is_recoded_as_the_data_were_but_keeps_its_cells(table):
    edits = [
        DeclareMissing("x", "-99"),
        SetCell("x", 2, "7"),
        MergeLevels("g", ("b", "c"), "other"),
        ComputeColumn("double", "2 * x"),
        ComputeColumn("unrelated", "absent + 1"),
    ]
    rows = recoded_like(table({"x": [1, -99], "g": ["a", "c"]}), edits)
    np.testing.assert_array_equal(rows.column("double").values, [2, np.nan])
    assert [rows.column("g").text(row) for row in (0, 1)] == ["a", "other"]


def test_the_command_line_predicts_saves_and_runs_again(data, tmp_path, capsys):
    source, new, out, project = (str(tmp_path / name) for name in ("d.csv", "n.csv", "o.csv", "p.countwise"))
    pd.DataFrame(data).replace({"g": {"a": "North, upper"}}).to_csv(source, index=False)
    pd.DataFrame({"x": [0.5], "g": ["North, upper"]}).to_csv(new, index=False)
    fit = ["fit", source, "y ~ x + g", "--models", "nb2", "--json", "-"]
    options = ["--at", "g=North, upper, x=0.5", "--predict", new, "--predictions", out, "--save", project]
    assert run_command([*fit, *options]) == 0
    (typed,) = json.loads(capsys.readouterr().out)["predictions"]
    with (tmp_path / "o.csv").open(encoding="utf-8-sig") as file:
        assert float(next(csv.DictReader(file))["NB2 predicted mean"]) == pytest.approx(typed["mean"])
    assert typed["distribution"][0] == {"from": 0, "to": 0, "probability": pytest.approx(typed["p_zero"])}
    assert run_command(["run", project, "--json", "-"]) == 0
    assert json.loads(capsys.readouterr().out)["analyses"][0]["predictions"] == [typed]
    for wrong in (["--at", "g=z"], ["--predict", new], ["--predict", new, "--predictions", new]):
        assert run_command([*fit, *wrong]) == 2


def test_intervals_from_a_dozen_rows_cover_new_counts(regress):
    rng, covered = np.random.default_rng(0), []
    for _ in range(60):
        x = rng.normal(size=212)
        y = rng.poisson(200 * np.exp(0.3 * x) * rng.gamma(2.5, 0.4, 212))
        fit = regress({"y": y[:12], "x": x[:12]}, "y ~ x", "nb2", se="auto").focus
        found = predict(fit, Frame(200, {"x": x[12:]}), Progress())
        covered.append((found.count_low <= y[12:]) & (y[12:] <= found.count_high))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)
