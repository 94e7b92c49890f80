import io
import json

import docx
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from matplotlib.image import imread
from pypdf import PdfReader

from engine.cli.app import run_command

MARKUP = "$x_1$ #let <b>&amp;</b> \\alpha {0}"
FIT = ("nb2 ~ dose + group", "--models", "nb2")


@pytest.fixture
def countwise(capsys):
    def run(*arguments):
        status = run_command([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return status, " ".join(out.split()), err

    return run


@pytest.fixture
def file(tmp_path, study):
    pd.DataFrame(study).to_csv(tmp_path / "study.csv", index=False)
    return tmp_path / "study.csv"


def test_the_users_words_stay_text_in_every_format_and_its_metadata(countwise, file):
    paths = {kind: file.with_suffix(f".{kind}") for kind in ("pdf", "docx", "html")}
    words = ("--title", f"T {MARKUP}", "--author", f'A "{MARKUP}"', "--notes", "First.\n\nSecond <i>.")
    outputs = [item for kind, path in paths.items() for item in (f"--{kind}", path)]
    assert (
        countwise("fit", file, *FIT, *words, "--label", f"nb2={MARKUP}", "--unit", "nb2=$", *outputs)[0] == 0
    )
    pdf, word = PdfReader(paths["pdf"]), docx.Document(paths["docx"])
    for about in (pdf.metadata, word.core_properties):
        assert (about.title, about.author) == (f"T {MARKUP}", f'A "{MARKUP}"')
    printed = " ".join(page.extract_text() for page in pdf.pages)
    assert "Second <i>." in printed
    assert f"{MARKUP} ($)" in printed  # the title of an axis
    opening = [paragraph.text for paragraph in word.paragraphs[:5]]
    assert opening == [
        f"T {MARKUP}",
        f'A "{MARKUP}"',
        "600 observations from study.csv",
        "First.",
        "Second <i>.",
    ]
    page = paths["html"].read_text(encoding="utf-8")
    assert '<meta name="author" content="A &quot;$x_1$ #let &lt;b&gt;' in page
    assert "<b>" not in page
    assert "<i>" not in page


def test_labels_are_saved_and_outlast_newer_data_but_change_no_record(countwise, file):
    project, words = file.with_suffix(".countwise"), ("--label", "DOSE=Daily dose", "--unit", "dose=mg")
    countwise("fit", file, *FIT, *words, "--title", "Doses", "--save", project)
    shown = countwise("run", project, "--data", file, "--sections", "estimates,effects,methods")[1]
    assert shown.startswith("Doses")
    assert "Daily dose (mg)" in shown
    assert "per 1 mg" in shown
    plain = countwise("fit", file, *FIT, "--sections", "methods")[1]
    assert plain.partition("Formula:")[2] == shown.partition("Formula:")[2] != ""  # with the fingerprint
    (record,) = json.loads(countwise("run", project, "--json", "-")[1])["analyses"]
    assert "Daily" not in json.dumps(record)
    assert "dose (mg)" in countwise("run", project, "--label", "dose=")[1].replace("Daily dose", "")


def test_only_short_and_distinct_labels_are_taken_from_a_file(countwise, tmp_path, study):
    labels = {
        "nb2": "Visits",
        "x": "How old were you?",
        "dose": "Rating",
        "noise": "Rating",
        "under": "Long" * 11,
    }
    pyreadstat.write_dta(pd.DataFrame(study), tmp_path / "study.dta", column_labels=labels)
    shown = countwise("fit", tmp_path / "study.dta", "nb2 ~ x + dose + under", "--models", "nb2")[1]
    assert shown.startswith("Count models for Visits")
    assert not any(text in shown for text in ("How old", "Rating", "Long"))


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("dosee=Dose", "--label: The data have no column called “dosee”. Did you mean “dose”?"),
        ("dose=group", "would both be printed as “group”"),
        ("dose=" + "x" * 81, "can have 80 characters"),
    ],
)
def test_a_label_that_cannot_be_used_is_refused(countwise, file, option, message):
    status, _, error = countwise("fit", file, *FIT, "--label", option)
    assert status == 2
    assert message in error


def test_a_column_that_reshaping_makes_can_be_labelled(countwise, file):
    shown = countwise("fit", file, "count ~ 1", "--count-by", "group", "--label", "count=Rows seen")[1]
    assert shown.startswith("Count models for Rows seen")


def test_grey_figures_are_saved_with_the_project(countwise, file):
    path = file.with_suffix(".docx")

    def is_grey(*command):
        assert countwise(*command, "--sections", "fit", "--docx", path)[0] == 0
        pictures = [imread(io.BytesIO(part.blob)) for part in docx.Document(path).part.package.image_parts]
        return max(np.ptp(picture[..., :3], axis=2).max() for picture in pictures) == 0

    project = file.with_suffix(".countwise")
    assert not is_grey("fit", file, *FIT)
    assert is_grey("fit", file, *FIT, "--grey", "--save", project)
    assert is_grey("run", project)
