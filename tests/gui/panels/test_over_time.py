import pytest
from PySide6.QtCore import Qt

from engine.analyses.examples import EXAMPLES
from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.validation.spec import ValidationSpec
from gui.panels.model.over_time import OverTime

EXAMPLE = next(example for example in EXAMPLES if getattr(example.spec, "time", None))


def enter(qtbot, box, text):
    box.selectAll()
    qtbot.keyClicks(box, text)
    qtbot.keyClick(box, Qt.Key.Key_Return)


def test_the_example_forecasts_and_its_options_can_be_changed_and_undone(window, settle, qtbot):
    workspace = window.workspace
    window.commands.open_example(EXAMPLE)
    settle(window)
    form = next(part for part in window.bench.model.parts if isinstance(part, OverTime))
    form.fold.toggle.click()
    assert form.inputs["lags"].text() == "1"
    enter(qtbot, form.inputs["lags"], "1-2")
    enter(qtbot, form.predictor_lags["temperature"], "3")
    assert (workspace.spec.lags, workspace.spec.predictor_lags) == ((1, 2), (("temperature", 3),))
    settle(window)
    for key in ("time", "forecast"):
        window.bench.results.show_section(key)
        settle(window)
        assert window.bench.results.key == key
    assert len(workspace.runner.run.result.sample.y) == 313 - 3 - 26

    with qtbot.waitSignal(workspace.refused):
        enter(qtbot, form.inputs["lags"], "soon")
    assert form.inputs["lags"].text() == "1, 2"

    before, time = workspace.spec, form.inputs["time"]
    time.setCurrentIndex(0)
    time.activated.emit(0)
    assert (workspace.spec.time, workspace.spec.lags, workspace.spec.forecast) == (None, (), 0)
    assert not form.inputs["lags"].isVisible()
    workspace.undo()
    assert workspace.spec == before
    assert form.inputs["lags"].isVisible()


@pytest.mark.parametrize("kind", [RegressionSpec, ValidationSpec])
def test_lags_of_stacked_series_ask_for_the_column(window, settle, answer, qtbot, tmp_path, kind):
    rows = (f"{town},{t},{(t * t + len(town)) % 7}" for town in ("Ely", "Bath") for t in range(30))
    (path := tmp_path / "towns.csv").write_text("\n".join(["town,t,y", *rows]))
    window.commands.open(path)
    settle(window)
    asked = answer("choose", 0)
    spec = kind(formula="y ~ 1", models=("poisson",), time="t", lags=(1,))
    spec = spec.changed(learners=()) if kind is ValidationSpec else spec
    window.workspace.set_spec(spec, "Add lags")
    qtbot.waitUntil(lambda: bool(asked))
    settle(window)
    assert window.workspace.spec == spec.changed(series="town")
    assert window.workspace.runner.run.result.sample.n == 58
    form = next(part for part in window.bench.model.parts if isinstance(part, OverTime))
    assert form.inputs["series"].value == "town"


def test_an_intervention_is_typed_and_brings_its_trend(window, settle, qtbot):
    workspace = window.workspace
    window.commands.open_example(EXAMPLE)
    settle(window)
    form = next(part for part in window.bench.model.parts if isinstance(part, OverTime))
    form.fold.toggle.click()
    assert not form.inputs["level_only"].isVisible()
    series = workspace.runner.run.result.preparation.series
    enter(qtbot, form.inputs["intervention"], series.clock.label(150))
    settle(window)
    assert workspace.runner.run.result.preparation.series.timeline.intervention == 150
    assert workspace.spec.trend
    assert form.inputs["level_only"].isVisible()
    assert not form.inputs["trend"].isVisible()
    workspace.set_options("Level only", level_only=True)
    form.inputs["intervention"].selectAll()
    qtbot.keyClick(form.inputs["intervention"], Qt.Key.Key_Delete)
    qtbot.keyClick(form.inputs["intervention"], Qt.Key.Key_Return)
    assert (workspace.spec.intervention, workspace.spec.level_only) == (None, False)
    settle(window)


def test_errors_are_automatic_again_once_newey_west_loses_its_time_column(window, settle):
    window.commands.open_example(EXAMPLE)
    settle(window)
    window.workspace.set_options("Change the errors", se="newey-west")
    time = next(part for part in window.bench.model.parts if isinstance(part, OverTime)).inputs["time"]
    time.setCurrentIndex(0)
    time.activated.emit(0)
    assert (window.workspace.spec.time, window.workspace.spec.se) == (None, "auto")
