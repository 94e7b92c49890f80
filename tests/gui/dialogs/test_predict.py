import csv

import pytest
from PySide6.QtCore import Qt

from engine.report.document import Offer
from gui.dialogs.predict import PredictDialog
from gui.panels.results.blocks import OfferView


@pytest.fixture
def ready(opened, respec, settle):
    respec(opened, formula="visits ~ age + sex", exposure="years", models=("poisson",))
    settle(opened)
    return opened


def dialog_of(window, settle):
    settle(window)
    return next(dialog for dialog in window.findChildren(PredictDialog) if dialog.isVisible())


def test_typed_values_reach_the_spec_without_a_refit_and_can_be_undone(ready, settle, qtbot):
    fit = ready.workspace.runner.run.result.focus
    ready.menu_actions["predict"].trigger()
    dialog = dialog_of(ready, settle)
    qtbot.keyClicks(dialog.fields["age"], "40")
    dialog.add_button.click()
    qtbot.keyClick(dialog.fields["sex"], Qt.Key.Key_Down)
    dialog.ok_button.click()
    settle(ready)
    assert ready.workspace.spec.at == ((("age", "40"),), (("age", "40"), ("sex", "f")))
    assert ready.bench.results.key == "predict"
    assert any(not isinstance(block, Offer) for block in ready.bench.results.page.contents)
    assert ready.workspace.runner.run.result.focus is fit
    ready.workspace.undo()
    settle(ready)
    assert ready.workspace.spec.at == ()


def test_a_random_group_is_new_until_one_is_chosen(ready, respec, settle, qtbot):
    respec(ready, formula="visits ~ age + (1 | sex)")
    settle(ready)
    ready.menu_actions["predict"].trigger()
    dialog = dialog_of(ready, settle)
    assert dialog.fields["sex"].currentText().startswith("A new group")
    dialog.add_button.click()
    qtbot.keyClick(dialog.fields["sex"], Qt.Key.Key_Down)
    dialog.ok_button.click()
    settle(ready)
    said = " ".join(getattr(block, "lead", "") for block in ready.bench.results.page.contents)
    assert "Case 2 is for a fitted “sex”" in said
    assert "Case 1 is for a new “sex”" in said


def test_the_tab_opens_the_dialog_which_stays_open_on_a_bad_value(ready, settle, qtbot):
    ready.bench.results.show_section("predict")
    settle(ready)
    next(view for view in ready.bench.results.page.views if isinstance(view, OfferView)).button.click()
    dialog = dialog_of(ready, settle)
    qtbot.keyClicks(dialog.fields["age"], "400")
    assert "extrapolation" in dialog.status.text()
    qtbot.keyClicks(dialog.fields["years"], "0")
    dialog.ok_button.click()
    assert dialog.isVisible()
    assert "years" in dialog.status.text()
    assert ready.workspace.spec.at == ()
    dialog.reject()


def test_removing_the_last_case_clears_the_predictions(ready, respec, settle):
    respec(ready, at=((("AGE", "50"),),))
    settle(ready)
    ready.menu_actions["predict"].trigger()
    dialog = dialog_of(ready, settle)
    assert dialog.fields["age"].text() == "50"
    dialog.remove_button.click()
    dialog.ok_button.click()
    settle(ready)
    assert ready.workspace.spec.at == ()


def test_a_second_file_is_saved_with_predictions_after_its_warnings(ready, settle, answer, tmp_path):
    source, target = tmp_path / "new.csv", tmp_path / "out.csv"
    source.write_text("age,sex,years\n40,f,1\n40,f,2\n99,m,1\n")
    answer("file_to_open", source)
    asked = answer("choose", 0)
    answer("file_to_save", target)
    ready.menu_actions["predict_file"].trigger()
    settle(ready)
    assert "row 4" in asked[0][0]
    with target.open(encoding="utf-8-sig") as file:
        means = [float(row["Poisson predicted mean"]) for row in csv.DictReader(file)]
    assert means[1] == pytest.approx(2 * means[0])


@pytest.mark.parametrize(("rows", "cause"), [("40,f,1\n41,x,1\n", "row 3"), ("40,f,1\n", "another name")])
def test_a_bad_file_or_its_own_name_is_refused(ready, settle, answer, tmp_path, qtbot, rows, cause):
    source = tmp_path / "new.csv"
    source.write_text("age,sex,years\n" + rows)
    answer("file_to_open", source)
    answer("file_to_save", source)
    with qtbot.waitSignal(ready.workspace.refused) as refusal:
        ready.menu_actions["predict_file"].trigger()
    settle(ready)
    assert cause in refusal.args[0]
    assert source.read_text() == "age,sex,years\n" + rows


def test_a_ready_made_column_has_no_field(window, tmp_path, respec, settle):
    path = tmp_path / "ages.csv"
    path.write_text("trips,age,age_sq\n" + "".join(f"{a * 7 % 5},{a},{a**2}\n" for a in range(20, 60)))
    window.commands.open(path)
    settle(window)
    respec(window, formula="trips ~ age + age_sq", models=("poisson",))
    settle(window)
    dialog = PredictDialog(window.workspace, window.workspace.runner.run.result.focus, window)
    assert list(dialog.fields) == ["age"]


def test_one_of_very_many_fixed_effects_is_typed(ready, respec, settle, qtbot, monkeypatch):
    monkeypatch.setattr("gui.dialogs.predict._MOST_LISTED", 1)
    respec(ready, formula="visits ~ age + fe(sex)")
    settle(ready)
    ready.menu_actions["predict"].trigger()
    dialog = dialog_of(ready, settle)
    qtbot.keyClicks(dialog.fields["sex"], "F")
    dialog.ok_button.click()
    settle(ready)
    assert ready.workspace.spec.at == ((("sex", "F"),),)
    assert any(not isinstance(block, Offer) for block in ready.bench.results.page.contents)
