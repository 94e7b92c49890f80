import time

import numpy as np
import statsmodels.api as sm

from engine.data.editing.edits import SetCell


def test_quick_edits_all_land_and_undo_covers_data_and_spec(fitted, settle):
    workspace = fitted.workspace
    workspace.apply_edit(SetCell("visits", 2, "6"))
    workspace.apply_edit(SetCell("visits", 3, "8"))
    settle(fitted)
    assert workspace.dataset.column("visits").values[:2].tolist() == [6, 8]
    for _ in range(3):
        fitted.menu_actions["undo"].trigger()
    assert workspace.dataset.column("visits").values[:2].tolist() == [0, 2]
    assert workspace.spec.formula == ""
    assert not workspace.files.modified
    assert not fitted.menu_actions["undo"].isEnabled()
    for _ in range(2):
        fitted.menu_actions["redo"].trigger()
    settle(fitted)
    y, age = (workspace.dataset.column(name).values for name in ("visits", "age"))
    assert y[:2].tolist() == [6, 2]
    peer = sm.GLM(y, sm.add_constant(age), sm.families.Poisson(), missing="drop").fit()
    assert np.isclose(workspace.runner.run.result.fit("poisson").loglik, peer.llf)
    assert fitted.status.rows.text() == "15 rows used, 1 left out"


def test_a_refused_edit_is_reported_and_changes_nothing(opened, settle):
    opened.workspace.apply_edit(SetCell("nowhere", 2, "1"))
    settle(opened)
    assert "nowhere" in opened.banner.text
    assert opened.workspace.edits == ()


def test_a_bad_cell_is_pointed_at_and_the_old_results_stay_greyed(fitted, settle, qtbot):
    workspace, results = fitted.workspace, fitted.bench.results
    before = workspace.runner.run
    with qtbot.waitSignal(workspace.cells_pointed) as pointed:
        workspace.apply_edit(SetCell("visits", 4, "-3"))
    settle(fitted)
    assert (pointed.args[0], list(pointed.args[1])) == ("visits", [2])
    assert "visits" in results.banner.text
    assert workspace.runner.run is before
    assert results.veil.isVisible()
    assert not fitted.menu_actions["export_pdf"].isEnabled()
    results.banner.buttons["Undo"].click()
    settle(fitted)
    assert not results.veil.isVisible()
    assert results.banner.text == ""


def test_each_analysis_keeps_its_own_data_spec_and_results(fitted, respec, settle):
    workspace = fitted.workspace
    first = workspace.runner.run
    workspace.duplicate_analysis()
    assert workspace.runner.fresh
    respec(fitted, formula="visits ~ sex")
    workspace.apply_edit(SetCell("visits", 2, "6"))
    workspace.rename_analysis("Analysis 1")
    settle(fitted)
    assert workspace.study.name == "Analysis 1 (2)"
    fitted.bench.bar.tabs.setCurrentIndex(0)
    assert (workspace.runner.run, workspace.edits, workspace.runner.working) == (first, (), False)
    workspace.delete_analysis()
    assert workspace.spec.formula == "visits ~ sex"
    workspace.undo()
    assert fitted.bench.bar.tabs.count() == 2


def test_paused_results_look_stale_until_run(fitted, respec, settle):
    results = fitted.bench.results
    fitted.bench.model.automatic.click()
    respec(fitted, formula="visits ~ sex")
    settle(fitted)
    assert results.veil.isVisible()
    assert "out of date" in results.banner.text
    fitted.bench.model.run.click()
    settle(fitted)
    assert fitted.workspace.runner.run.result.spec.formula == "visits ~ sex"
    assert not results.veil.isVisible()


def test_cancel_leaves_a_way_to_run_again(opened, respec, settle):
    respec(opened, formula="visits ~ age")
    opened.workspace.runner.start()
    opened.menu_actions["cancel"].trigger()
    assert opened.workspace.jobs.activity is None
    settle(opened)
    assert opened.workspace.runner.run is None
    opened.bench.results.banner.buttons["Run"].click()
    settle(opened)
    assert opened.workspace.runner.fresh


def test_the_status_bar_shows_progress_and_cancels(window, qtbot):
    def work(task):
        while True:
            task.report("Counting", 0.25)
            time.sleep(0.002)

    window.workspace.jobs.start("slow", work, label="Starting")
    qtbot.waitUntil(lambda: window.status.doing.text() == "Counting…" and window.status.cancel.isVisible())
    window.status.cancel.click()
    assert not window.workspace.jobs.busy
    assert not window.status.cancel.isVisible()


def test_undo_forgets_old_data_beyond_its_budget(opened, settle, monkeypatch):
    monkeypatch.setattr("gui.session.state.MAX_BYTES", 3 * 16 * 8)
    for value in range(8):
        opened.workspace.apply_edit(SetCell("visits", 2, str(20 + value)))
    settle(opened)
    assert len(opened.workspace.history.done) == 3
