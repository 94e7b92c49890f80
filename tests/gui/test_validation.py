"""A validation, from the example or from a regression, to its report and project."""

import pytest
from pypdf import PdfReader

from engine.analyses.examples import EXAMPLES
from engine.analyses.validation.spec import ValidationSpec
from engine.progress import Progress
from engine.project.storage import load_project
from gui.panels.model.forms import FORMS
from gui.panels.model.model_picker import ModelPicker
from gui.panels.model.over_time import OverTime
from gui.panels.model.validation import LearnerPicker, SplitChoice


def part(window, kind):
    return next(one for one in window.bench.model.parts if isinstance(one, kind))


def choose(combo, index):
    combo.setCurrentIndex(index)
    combo.activated.emit(index)


@pytest.fixture
def validating(fitted, settle):
    choose(fitted.bench.model.kind, list(FORMS).index(ValidationSpec))
    for name in ("forest", "adaboost", "xgboost"):
        part(fitted, LearnerPicker).boxes[name].click()
    settle(fitted)
    return fitted


def test_from_the_example_to_a_pdf(window, qtbot, settle, answer, tmp_path):
    place = next(place for place, one in enumerate(EXAMPLES) if isinstance(one.spec, ValidationSpec))
    runner, unfinished = window.workspace.runner, []
    runner.changed.connect(lambda: unfinished.append(runner.run and not runner.run.complete))
    window.welcome.examples[place].click()
    qtbot.waitUntil(lambda: window.workspace.state is not None)
    settle(window)
    assert any(unfinished)
    best = runner.run.result.ranking[0]
    assert best.is_learner
    for key, _ in runner.run.outline:
        window.bench.results.tabs.buttons[key].click()
        settle(window)
        assert window.bench.results.page.views
    answer("file_to_save", path := tmp_path / "report.pdf")
    window.menu_actions["export_pdf"].trigger()
    settle(window)
    text = "".join("".join(page.extract_text().split()) for page in PdfReader(path).pages)
    for expected in ("predictsbetterthanthecountmodels", f"{best.test.rmse:.3f}", "Fingerprint"):
        assert expected in text


def test_a_regression_becomes_a_validation_of_the_same_models(validating):
    workspace = validating.workspace
    assert workspace.spec == ValidationSpec(
        formula="visits ~ age", models=("poisson", "nb2"), learners=("tree",)
    )
    assert [entry.name for entry in workspace.runner.run.result.entries] == ["poisson", "nb2", "tree"]


def test_the_rows_can_be_divided_in_each_way(validating, settle):
    split = part(validating, SplitChoice)
    for way, number, sizes in ((1, 40, [6]), (2, 4, [4]), (0, 3, [5, 5, 5])):
        choose(split.way, way)
        split.number.setValue(number)
        settle(validating)
        assert [len(fold.rows) for fold in validating.workspace.runner.run.result.plan.tested] == sizes


def test_a_time_column_can_be_set_and_removed(validating, settle):
    time, before = part(validating, OverTime).inputs["time"], validating.workspace.spec
    choose(time, time.findText("age"))
    settle(validating)
    assert validating.workspace.runner.run.result.plan.timeline
    choose(time, 0)
    assert validating.workspace.spec == before


def test_ticking_a_count_model_keeps_the_learners(validating, settle):
    part(validating, ModelPicker).boxes["nb1"].click()
    settle(validating)
    assert [entry.name for entry in validating.workspace.runner.run.result.entries][2:] == ["nb1", "tree"]


def test_it_is_saved_in_the_project(validating, settle, answer, tmp_path):
    answer("file_to_save", path := tmp_path / "clinic.countwise")
    validating.menu_actions["save"].trigger()
    settle(validating)
    assert load_project(path, Progress()).analyses[0].spec == validating.workspace.spec
