import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pypdf import PdfReader

from engine.cli.app import run_command

FORMULA = "zinb ~ x + group | x"
MAIN = Path(__file__).parents[3] / "main.py"


@pytest.fixture
def file(tmp_path, study):
    pd.DataFrame(study).to_csv(tmp_path / "study.csv", index=False)
    return tmp_path / "study.csv"


@pytest.fixture
def countwise(capsys):
    def run(*arguments):
        status = run_command([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


def without_times(record):
    return [(model["loglik"], model["coefficients"]) for model in record["models"]], record["tests"]


def test_a_saved_project_runs_to_the_same_numbers(countwise, file, regress, study):
    project = file.with_suffix(".countwise")
    fitted = json.loads(
        countwise("fit", file, FORMULA, "--bootstrap", 3, "--seed", 5, "--save", project, "--json", "-")[1]
    )
    (again,) = json.loads(countwise("run", project, "--json", "-")[1])["analyses"]
    assert without_times(again) == without_times(fitted)
    assert [model["loglik"] for model in fitted["models"]] == [
        fit.loglik for fit in regress(study, FORMULA).fits
    ]


def test_tables_are_printed_and_every_output_is_written(countwise, file):
    outputs = {kind: file.with_suffix(f".{kind}") for kind in ("json", "pdf", "docx", "html")}
    flags = [word for kind, path in outputs.items() for word in (f"--{kind}", path)]
    status, printed, _ = countwise("fit", file, FORMULA, "--sections", "compare", *flags)
    loglik = f"{json.loads(outputs['json'].read_text(encoding='utf-8'))['models'][3]['loglik']:,.2f}".replace(
        "-", "−"
    )
    assert status == 0
    assert loglik in printed
    assert loglik in outputs["html"].read_text(encoding="utf-8")
    assert loglik in "".join(page.extract_text() for page in PdfReader(outputs["pdf"]).pages)
    assert outputs["docx"].read_bytes().startswith(b"PK")


def test_a_failed_model_does_not_spoil_the_rest(countwise, file):
    status, printed, _ = countwise("fit", file, FORMULA, "--models", "zt-poisson, ZINB", "--json", "-")
    failed, fitted = json.loads(printed)["models"]
    assert (status, failed["status"], failed["loglik"], fitted["status"]) == (0, "failed", None, "ok")


@pytest.mark.parametrize("option", ["--json", "--pdf", "--export", "--save"])
def test_no_output_replaces_the_input(countwise, file, option):
    before = file.read_bytes()
    status, _, message = countwise("fit", file, FORMULA, option, file)
    assert (status, file.read_bytes()) == (2, before)
    assert "overwrite" in message


def test_inspect_describes_each_column(countwise, file, study):
    record = json.loads(countwise("inspect", file, "--json", "-")[1])
    columns = {column["name"]: column for column in record["columns"]}
    assert (record["rows"], columns["group"]["levels"], columns["nb2"]["kind"]) == (600, 3, "count")
    assert columns["x"]["mean"] == pytest.approx(study["x"].mean())


def test_a_project_saved_by_inspect_runs_to_the_same_columns(countwise, file):
    project = file.with_suffix(".countwise")
    inspected = json.loads(countwise("inspect", file, "--save", project, "--json", "-")[1])
    (again,) = json.loads(countwise("run", project, "--json", "-")[1])["analyses"]
    assert again["columns"] == inspected["columns"]


@pytest.mark.parametrize(("option", "value"), [("--focus", "nb1"), ("--sections", "forecast")])
def test_an_option_that_names_nothing_in_the_analysis_is_refused(countwise, file, option, value):
    status, printed, message = countwise("fit", file, "nb2 ~ x", "--models", "nb2", option, value)
    assert (status, printed) == (2, "")
    assert value in message


def test_files_are_written_though_nobody_reads_the_tables(file):
    command = [sys.executable, MAIN, "inspect", file, "--html", file.with_suffix(".html")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    assert file.with_suffix(".html").exists()


def test_a_refusal_is_a_plain_message_and_status_2(file):
    done = subprocess.run(
        [sys.executable, MAIN, "fit", file, "x ~ group"], capture_output=True, encoding="utf-8"
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("countwise: Column “x” has")


def test_names_may_be_typed_in_another_case_or_unicode_form(countwise, file, study):
    def fit(path, formula, *options):
        status, printed, _ = countwise("fit", path, formula, "--models", "nb2", "--json", "-", *options)
        assert status == 0
        return without_times(json.loads(printed))

    table, shouted = pd.DataFrame(study).rename(columns={"group": "région"}), file.with_name("upper.csv")
    table.to_csv(file, index=False)
    table.rename(columns=lambda name: name.upper() + " ").to_csv(shouted, index=False)
    level = max(table["région"])
    clean = fit(file, "nb2 ~ x + x:région", "--offset", "x", "--reference", f"région={level}")
    assert (
        fit(shouted, "nb2 ~ x + X:région", "--offset", "X ", "--reference", f"Re\u0301gion={level}") == clean
    )


def test_names_that_differ_only_in_case_are_kept_apart(countwise, tmp_path):
    (path := tmp_path / "cases.csv").write_text("ab,AB\n1,5\n3,9\n2,7\n")
    assert json.loads(countwise("fit", path, "AB ~ 1", "--json", "-")[1])["outcome"]["mean"] == 7
    assert countwise("fit", path, "Ab ~ 1")[0] == 2


def test_ordinary_mistakes_name_their_cause(countwise, file):
    project = file.with_suffix(".countwise")
    countwise("inspect", file, "--save", project)
    for arguments, cause in (
        (("fit", project, FORMULA), "countwise run"),
        (("run", file), "countwise fit"),
        (("inspect", file.parent), "folder"),
        (("inspect", file, "--encoding", "undefined"), "not an encoding"),
        (("inspect", file, "--json", file.with_name("a" * 300)), "a" * 300),
        (("inspect", file, "--export", file.with_suffix(".txt")), ".xlsx or .csv"),
    ):
        status, printed, message = countwise(*arguments)
        assert (status, printed, cause in message) == (2, "", True)


@pytest.mark.parametrize(
    "arguments",
    [
        ("validate", FORMULA, "--models", "nb2,tree", "--folds", 3),
        ("distributions", "NB2", "--by", "Group", "--holdout", 0.25, "--models", "poisson,nb2"),
    ],
)
def test_every_kind_of_saved_analysis_runs_to_the_same_json(countwise, file, arguments):
    def timeless(text):
        return json.loads(
            text, object_hook=lambda found: {k: v for k, v in found.items() if "seconds" not in k}
        )

    command, *rest = arguments
    project = file.with_suffix(".countwise")
    first = timeless(countwise(command, file, *rest, "--seed", 3, "--save", project, "--json", "-")[1])
    assert timeless(countwise("run", project, "--json", "-")[1])["analyses"] == [
        {"name": "Analysis 1", **first}
    ]
