import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from engine.analyses.regression.spec import RegressionSpec
from engine.cli.app import run_command
from engine.data.reading.load import read_file
from engine.data.reading.options import ReadOptions
from engine.progress import Progress
from engine.project.model import Analysis, Project
from engine.project.storage import save_project


@pytest.fixture
def rows():
    rng, n = np.random.default_rng(3), 120
    rows = pd.DataFrame({"step": np.arange(1, n + 1), "x": rng.normal(size=n), "z": rng.normal(size=n)})
    return rows.assign(y=rng.poisson(np.exp(2 + 0.3 * rows.x + 0.2 * rows.z - 0.4 * (rows.step >= 70))))


@pytest.fixture
def run(rows, tmp_path, capsys):
    """Runs a project with an analysis for each set of options, and gives what it prints."""

    def run(analyses, *arguments):
        rows.to_csv(tmp_path / "rows.csv", index=False)
        data = read_file(tmp_path / "rows.csv", ReadOptions(), Progress()).dataset
        specs = {
            name: RegressionSpec(models=("poisson",), se="model", **own) for name, own in analyses.items()
        }
        project = Project(data, tuple(Analysis(name, (), spec) for name, spec in specs.items()))
        save_project(project, tmp_path / "study.countwise", Progress())
        assert run_command(["run", str(tmp_path / "study.countwise"), *arguments]) == 0
        return " ".join(capsys.readouterr().out.split())

    return run


def test_each_analysis_gives_its_own_ratio(run, rows):
    analyses = {"Main": {"formula": "y ~ x + z", "interest": "x"}, "Alone": {"formula": "y ~ x"}}
    fits = [smf.poisson(own["formula"], rows).fit(disp=0) for own in analyses.values()]
    ratios = [np.exp([fit.params["x"], *fit.conf_int().loc["x"]]) for fit in fits]
    for ours, theirs in zip(json.loads(run(analyses, "--json", "-"))["together"], ratios, strict=True):
        found = ours["ratios"][0]["adjusted"]
        assert (ours["model"], ours["n"], ours["errors"]) == ("poisson", 120, "model-based")
        assert [found["estimate"], *found["interval"]] == pytest.approx(theirs, rel=1e-5)
    printed = run(analyses, "--sections", "together")
    assert "x: per unit " + " ".join("{:.3f} ({:.3f} to {:.3f})".format(*own) for own in ratios) in printed
    assert "z: per unit" not in printed
    assert "Summary" not in printed
    assert "side by side" not in run(analyses, "--sections", "summary")
    assert json.loads(run({"Main": analyses["Main"]}, "--json", "-"))["together"] == []


def test_an_intervention_is_compared_between_analyses(run, rows):
    analyses = {
        f"At {at}": {"formula": "y ~ x", "time": "step", "trend": True, "intervention": str(at)}
        for at in (70, 75)
    }
    formula = "y ~ x + step + after + I(after * (step - 70))"
    theirs = smf.poisson(formula, rows.assign(after=1 * (rows.step >= 70))).fit(disp=0)
    assert f"change of level {np.exp(theirs.params['after']):.2f} (" in run(
        analyses, "--sections", "together"
    )


def test_a_rate_needs_an_exposure(rows, tmp_path, capsys):
    rows.to_csv(tmp_path / "rows.csv", index=False)
    assert run_command(["fit", str(tmp_path / "rows.csv"), "y ~ x", "--per", "1000"]) == 2
    assert "needs --exposure" in capsys.readouterr().err
