"""Top-coding and predictors of the dispersion, as the window offers them."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt

from gui.panels.model.options import OptionGroup
from gui.panels.model.roles import OUTCOME, PREDICTORS, plain_terms


@pytest.fixture
def survey(window, settle, tmp_path):
    rng = np.random.default_rng(0)
    arm = rng.choice(["a", "b"], 200)
    y = rng.poisson(3 * rng.gamma(1, 1, 200))
    pd.DataFrame({"y": y, "visits": np.where(y > 4, "5+", y), "arm": arm}).to_csv(
        tmp_path / "s.csv", index=False
    )
    window.commands.open(tmp_path / "s.csv")
    settle(window)
    return window


def more_options(window):
    return next(part for part in window.bench.model.parts if isinstance(part, OptionGroup))


def test_cells_such_as_five_plus_lead_to_a_top_coded_fit(survey, answer, respec, settle, qtbot):
    asked = answer("choose", 0)
    respec(survey, formula="visits ~ arm", models=("poisson",))
    qtbot.waitUntil(lambda: bool(asked))
    settle(survey)
    assert asked[0][1] == ["Top-code at 5"]
    assert survey.workspace.runner.run.result.sample.top == 5
    assert more_options(survey).inputs["top_coded"].value() == 5
    assert survey.workspace.edits == ()
    assert OUTCOME.holding(survey.workspace.spec, plain_terms(["y"])).top_coded is None


def test_the_dispersion_is_typed_or_chosen_from_a_predictor(survey, respec, settle, qtbot):
    workspace = survey.workspace
    respec(survey, formula="y ~ arm", models=("nb2",))
    line = more_options(survey).inputs["dispersion"]
    qtbot.keyClicks(line, "arm")
    qtbot.keyClick(line, Qt.Key.Key_Return)
    settle(survey)
    assert workspace.runner.run.result.focus.parts == ("count", "dispersion")

    def choices():
        return PREDICTORS.choices(workspace.spec, workspace.dataset, PREDICTORS.terms(workspace.spec))

    workspace.take(choices()["Keep the spread the same for it"])
    assert line.text() == ""
    workspace.take(choices()["Let the spread differ with it"])
    assert line.text() == "arm"


def test_undo_works_while_the_cursor_is_in_the_dispersion(survey, respec, qtbot):
    respec(survey, formula="y ~ arm", models=("nb2",))
    options = more_options(survey)
    options.fold.toggle.click()
    line = options.inputs["dispersion"]
    line.setFocus()
    qtbot.keyClicks(line, "arm")
    qtbot.keyClick(line, Qt.Key.Key_Return)
    qtbot.keyClick(line, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert (survey.workspace.spec.dispersion, line.text()) == ("", "")
