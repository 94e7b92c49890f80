import numpy as np
import pandas as pd
import pytest

from gui.panels.model.options import OptionGroup

FIRST, SECOND, CANCEL = 0, 1, None


@pytest.fixture
def doubtful(window, settle, tmp_path):
    rng = np.random.default_rng(2)
    days = np.arange("2023-01-01", "2023-09-01", dtype="datetime64[D]")
    calls = np.r_[1, rng.poisson(0.8, len(days) - 2), 1]
    rows = pd.DataFrame({"day": days, "calls": calls, "age": rng.integers(18, 80, len(days))})[calls > 0]
    rows.iloc[:3, 2] = -99
    rows.assign(w=rng.uniform(1, 9, len(rows))).to_csv(tmp_path / "calls.csv", index=False)
    window.commands.open(tmp_path / "calls.csv")
    settle(window)
    return window


@pytest.fixture
def respond(doubtful, answer, respec, settle, qtbot):
    def give(choice, **options):
        asked = answer("choose", choice)
        respec(doubtful, models=("poisson",), **options)
        qtbot.waitUntil(lambda: bool(asked))
        settle(doubtful)
        return asked

    return give


def test_an_answer_is_one_step_and_undo_does_not_reopen_the_dialog(doubtful, respond, settle):
    workspace, banner = doubtful.workspace, doubtful.bench.results.banner
    asked = respond(FIRST, formula="calls ~ age")
    assert asked[0][1] == ["Treat −99 as missing", "It is a real value"]
    assert workspace.runner.run.result.sample.n_dropped == 3
    workspace.undo()
    settle(doubtful)
    assert (len(asked), workspace.edits) == (1, ())
    assert "−99" in banner.text
    assert "--missing" not in banner.text
    banner.buttons["Answer…"].click()
    settle(doubtful)
    assert workspace.runner.fresh


def test_a_value_that_was_kept_is_not_asked_about_again(doubtful, respond, respec, settle):
    asked = respond(SECOND, formula="calls ~ age")
    respec(doubtful, formula="calls ~ age + w")
    settle(doubtful)
    assert (len(asked), doubtful.workspace.runner.run.result.sample.n_dropped) == (1, 0)
    assert doubtful.workspace.runner.fresh


def test_nothing_is_fitted_without_an_answer(doubtful, respond):
    respond(CANCEL, formula="calls ~ age")
    assert doubtful.workspace.runner.run is None


def test_rows_of_zero_show_in_the_data_until_undone(doubtful, respond, settle):
    table = doubtful.bench.data.model
    before = table.rowCount()
    respond(FIRST, formula="calls ~ 1", time="day")
    assert table.rowCount() == doubtful.workspace.runner.run.result.sample.n == 243
    doubtful.workspace.undo()
    settle(doubtful)
    assert table.rowCount() == before


@pytest.mark.parametrize(("choice", "kind"), [(FIRST, "frequency"), (SECOND, "sampling"), (CANCEL, None)])
def test_choosing_weights_asks_their_kind(doubtful, answer, respec, settle, choice, kind):
    respec(doubtful, formula="calls ~ 1", models=("poisson",))
    answer("choose", choice)
    options = next(part for part in doubtful.bench.model.parts if isinstance(part, OptionGroup))
    weights = options.inputs["weights"]
    weights.setCurrentText("w")
    weights.activated.emit(weights.currentIndex())
    settle(doubtful)
    assert (doubtful.workspace.spec.weight_kind, weights.value) == (kind, kind and "w")
    assert options.form.isRowVisible(options.inputs["weight_kind"]) == bool(kind)
    assert doubtful.workspace.runner.fresh == (kind != "frequency")  # these are fractions
