import json
import shlex

import numpy as np
import pandas as pd
import pytest

from engine.cli.app import run_command

POISSON = "--models poisson --se model --json -"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 730, 300), "D")
    events = pd.DataFrame(
        {"ward": rng.choice(["A", "B"], 300), "date": days, "age": rng.integers(1, 90, 300)}
    )
    events.to_csv("events.csv", index=False)
    events[:200].to_csv("first.csv", index=False)
    events[200:].to_csv("rest.csv", index=False)
    wards = {"ward": ["A", "A", "B", "B"], "year": [2021, 2022] * 2, "beds": [10, 10, 40, 40]}
    pd.DataFrame(wards).to_csv("beds.csv", index=False)
    pd.DataFrame({"ward": ["A", "B"], "wing": ["east", "west"]}).to_csv("wings.csv", index=False)

    def command(line, status=0):
        assert run_command(shlex.split(line)) == status, capsys.readouterr().err
        out, err = capsys.readouterr()
        return err if status else json.loads(out)

    command.events = events
    return command


def estimates(record):
    return [term["estimate"] for term in record["models"][0]["coefficients"]]


def test_events_become_rates_and_the_project_needs_no_other_file(run, tmp_path):
    reshape = "--count-by 'ward,month(date)' --join beds.csv --on ward,date=year --exposure beds"
    fitted = run(f"fit events.csv 'count ~ ward' {reshape} {POISSON} --save p.countwise --export out.csv")
    a, b = run.events.groupby("ward").size() / np.array([10, 40]) / 24
    assert estimates(fitted) == pytest.approx(np.log([a, b / a]))
    assert len(pd.read_csv("out.csv")) == 48
    run(f"fit first.csv 'count ~ ward' {reshape} {POISSON} --save early.countwise")
    (tmp_path / "beds.csv").unlink()
    for line in ("p.countwise", "early.countwise --data events.csv", "early.countwise --append rest.csv"):
        assert estimates(run(f"run {line} --json -")["analyses"][0]) == pytest.approx(estimates(fitted))


def test_bands_and_brought_columns_can_be_counted_by(run):
    reshape = "--bands age=18,65 --join wings.csv --on ward --count-by 'wing,age_band,year(date)'"
    assert run(f"inspect events.csv {reshape} --json -")["rows"] == 12


def test_nested_groups_are_asked_about(run):
    line = "inspect events.csv --join wings.csv --on ward --count-by wing,ward --json -"
    assert "--combinations seen" in run(line, 2)
    assert run(f"{line} --combinations seen")["rows"] == 2


def test_the_options_that_a_refusal_names_add_the_rows_up(run):
    pd.DataFrame({"t": [*range(30), 3, 4], "y": np.arange(32) % 5}).to_csv("twice.csv", index=False)
    line = f"fit twice.csv 'y ~ 1' --time t --lags 1 {POISSON}"
    advice = run(line, 2).strip().rpartition("add ")[2].removesuffix(".")
    assert run(f"{line} {advice}")["n"] == 29


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sum age", "need --count-by"),
        ("--join beds.csv", "--on"),
        ("--join beds.csv --on ward", "different values of “year”"),
        ("--join beds.csv --on age", "no column “age”"),
        ("--count-by 'year(date),month(date)'", "one period"),
        ("--count-by wart", "Did you mean “ward”"),
        ("--bands size=1", "no column called “size”"),
        ("--join wings.csv --on ward --export wings.csv", "would overwrite"),
    ],
)
def test_refusals(run, options, message):
    assert message in run(f"inspect events.csv {options}", 2)
