from PySide6.QtCore import Qt

from engine.analyses.examples import EXAMPLES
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
    assert form.lags.text() == "1"
    enter(qtbot, form.lags, "1-2")
    enter(qtbot, form.predictor_lags["temperature"], "3")
    assert (workspace.spec.lags, workspace.spec.predictor_lags) == ((1, 2), (("temperature", 3),))
    settle(window)
    for key in ("time", "forecast"):
        window.bench.results.show_section(key)
        settle(window)
        assert window.bench.results.key == key
    assert len(workspace.runner.run.result.sample.y) == 313 - 3 - 26

    with qtbot.waitSignal(workspace.refused):
        enter(qtbot, form.lags, "soon")
    assert form.lags.text() == "1, 2"

    before, time = workspace.spec, form.inputs["time"]
    time.setCurrentIndex(0)
    time.activated.emit(0)
    assert (workspace.spec.time, workspace.spec.lags, workspace.spec.forecast) == (None, (), 0)
    assert not form.lags.isVisible()
    workspace.undo()
    assert workspace.spec == before
    assert form.lags.isVisible()
