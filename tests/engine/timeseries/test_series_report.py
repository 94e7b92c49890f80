import json
import re

import numpy as np
import pandas as pd
import pytest

from engine.analyses.records import result_record
from engine.analyses.reports import build_document, build_section, outline
from engine.analyses.run import result_columns
from engine.cli.app import run_command
from engine.data.export import export_data
from engine.errors import InputError
from engine.inference.effects.second_file import predict_dataset
from engine.progress import Progress
from engine.report.document import Offer
from engine.report.render.text import render_text


def text(result, *keys):
    keys = keys or [topic.key for topic in outline(result)]
    return " ".join(render_text(build_document(result, keys, Progress())).split())


def test_every_section_describes_an_analysis_with_every_option(table, counts, run):
    options = {"lags": (1,), "predictor_lags": (("x", 1),), "trend": True, "waves": 1, "se": "newey-west"}
    others = {"holdout_last": 12, "forecast": 3, "at": ((("x", "1"),),), "without": (("count", "x"),)}
    result = run(table(**counts()), effects=True, **options, **others)
    report = text(result)
    assert "137 of the 150 rows" in report
    assert "Newey and West 1987" in report
    assert "not Newey–West ones" in report
    assert "vce(" not in report
    assert "Future values are assumed" in report
    assert result.reduction.outcome.n_params == result.fits[0].n_params - 1
    record = json.loads(json.dumps(result_record(result, Progress()), allow_nan=False))
    assert [e["term"] for e in record["models"][0]["effects"]] == ["x", "x (lag 1)", "trend (years)"]
    assert [step["time"] for step in record["forecast"]["steps"]] == ["Jul 2022", "Aug 2022", "Sep 2022"]
    with pytest.raises(InputError, match="ask for a forecast"):
        predict_dataset(result.focus, table(x=[1.0]), Progress())


def test_the_summary_warns_of_autocorrelation_and_offers_lags(table, counts, run):
    result = run(table(**counts(memory=0.7)))
    offers = [
        block for block in build_section(result, "summary", Progress()).blocks if isinstance(block, Offer)
    ]
    assert any(1 in offer.spec.lags for offer in offers)
    assert "The residuals are autocorrelated" in text(result, "summary")


def test_held_out_rows_without_a_time_are_the_last_of_the_file(table, counts, run):
    arrays = counts(60)
    result = run(table(**arrays), "y ~ 1", time=None, holdout_last=10)
    error = np.sqrt(np.mean((arrays["y"][50:] - arrays["y"][:50].mean()) ** 2))
    assert result_record(result, Progress())["models"][0]["holdout"]["rmse"] == pytest.approx(error)
    assert "last 10 rows of the file" in text(result, "forecast")


@pytest.mark.parametrize("included", [None, np.arange(60) != 20])
def test_the_scripts_find_the_fitted_rows_and_lags_in_the_export(table, counts, run, tmp_path, included):
    result = run(table(included, **counts(60)), lags=(2,), holdout_last=5)
    export_data(result.dataset, result_columns(result, Progress()), tmp_path / "data.csv", Progress())
    raw, code = pd.read_csv(tmp_path / "data.csv"), text(result, "code")
    rows = raw[raw.iloc[:, int(re.search(r'keep if v(\d+) == "1"', code)[1]) - 1] == 1]
    lag = rows.iloc[:, int(re.search(r"log_y_lag_2 = real\(v(\d+)\)", code)[1]) - 1]
    assert lag.tolist() == pytest.approx(result.sample.frame.columns["log y (lag 2)"].tolist())


def test_a_saved_project_gives_the_same_forecast(table, counts, tmp_path):
    data, project, first, again = (
        str(tmp_path / name) for name in ("d.csv", "p.countwise", "1.json", "2.json")
    )
    export_data(table(**counts(60)), [], tmp_path / "d.csv", Progress())
    options = "--time t --lags 1-2 --lag x=1 --trend --waves 1 --period 6.5 --se newey-west --bandwidth 2"
    options += " --holdout-last 6 --forecast 4 --models nb2"
    assert run_command(["fit", data, "y ~ x", *options.split(), "--json", first, "--save", project]) == 0
    assert run_command(["run", project, "--json", again]) == 0
    fitted, rerun = (json.loads((tmp_path / name).read_text("utf-8")) for name in ("1.json", "2.json"))
    assert len(fitted["forecast"]["steps"]) == 4
    assert rerun["analyses"][0]["forecast"] == fitted["forecast"]
