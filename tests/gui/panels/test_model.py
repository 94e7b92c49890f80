import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QDropEvent

from gui.mime import pack_columns
from gui.panels.model.options import Control, OptionGroup

Key, LEFT, CONTROL = Qt.Key, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def parts(opened):
    opened.workspace.runner.set_automatic(False)
    return opened.bench.model.parts


def names(box):
    return [box.item(row).text() for row in range(box.count())]


def double_click(qtbot, view, text):
    place = view.visualItemRect(view.findItems(text, Qt.MatchFlag.MatchExactly)[0]).center()
    qtbot.mouseClick(view.viewport(), LEFT, pos=place)
    qtbot.mouseDClick(view.viewport(), LEFT, pos=place)


def choose(box, rows, title):
    for row in rows:
        box.item(row).setSelected(True)
    next(action for action in box.menu().actions() if action.text() == title).trigger()


def test_double_clicks_fill_the_outcome_with_a_count_and_the_rest_as_predictors(opened, parts, qtbot):
    for name in ("sex", "visits", "R&D <b>spend</b>", "visits"):
        double_click(qtbot, parts[0].columns.view, name)
    assert opened.workspace.spec.formula == "visits ~ sex + `R&D <b>spend</b>`"
    assert parts[1].editor.toPlainText() == opened.workspace.spec.formula


def test_roles_fill_and_undo_by_keyboard(opened, parts, qtbot):
    search = parts[0].columns.search
    assert search.hasFocus()
    for text in ("vis", "ag"):
        qtbot.keyClicks(search, text)
        qtbot.keyClick(search, Key.Key_Return)
    qtbot.keyClicks(search, "yea")
    qtbot.keyClick(search, Key.Key_4, CONTROL)
    assert (opened.workspace.spec.formula, opened.workspace.spec.exposure) == ("visits ~ age", "years")
    search.clear()
    qtbot.keyClick(search, Key.Key_Z, CONTROL)
    assert opened.workspace.spec.exposure is None
    predictors = parts[0].boxes[1]
    predictors.setCurrentRow(0)
    qtbot.keyClick(predictors, Key.Key_Delete)
    assert opened.workspace.spec.formula == "visits ~ 1"


def test_dropped_columns_join_the_role(opened, parts, respec, qtbot):
    respec(opened, formula="visits ~ age")
    data = pack_columns(["sex", "years"])
    parts[0].boxes[2].dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, CONTROL))
    qtbot.waitUntil(lambda: opened.workspace.spec.formula != "visits ~ age")
    assert opened.workspace.spec.formula == "visits ~ age | sex + years"


def test_a_typed_formula_fills_the_roles_and_a_bad_one_changes_nothing(opened, parts, qtbot):
    board, formula = parts[:2]
    qtbot.keyClicks(formula.editor, "visits ~ age*sex | log(years)\r")
    assert [names(box) for box in board.boxes] == [
        ["visits"],
        ["age", "sex", "age:sex"],
        ["log(years)"],
        [],
        [],
    ]
    qtbot.keyClicks(formula.editor, " +\r")
    assert "Not applied" in formula.problem.text()
    assert opened.workspace.spec.formula == "visits ~ age*sex | log(years)"


def test_a_typed_formula_takes_the_columns_own_letter_case(opened, parts, qtbot):
    qtbot.keyClicks(parts[1].editor, "Visits ~ AGE\r")
    assert opened.workspace.spec.formula == parts[1].editor.toPlainText() == "visits ~ age"


def test_the_menu_makes_interactions_and_transforms_them_too(opened, parts, respec):
    respec(opened, formula="visits ~ age + sex - 1")
    choose(parts[0].boxes[1], [0, 1], "Add their interaction")
    choose(parts[0].boxes[1], [0], "Use its logarithm")
    assert opened.workspace.spec.formula == "visits ~ log(age) + sex + log(age):sex - 1"


def test_the_picker_sets_the_models(opened, parts):
    picker, workspace = parts[2], opened.workspace
    picker.boxes["zi-poisson"].click()
    picker.boxes["hurdle-nb2"].click()
    chosen = ("poisson", "nb2", "zi-nb2", "hurdle-nb2")
    assert workspace.spec.models == chosen
    picker.fit_all.click()
    assert workspace.spec.models == ("all",)
    picker.fit_all.click()
    assert workspace.spec.models == chosen


def test_options_set_their_fields_and_a_reference_leaves_with_its_column(opened, parts, respec):
    respec(opened, formula="visits ~ sex + age")
    options, references, workspace = parts[3], parts[4], opened.workspace
    options.inputs["k"].setValue(2)
    for combo, text in ((options.inputs["cluster"], "years"), (references.inputs["sex"], "m")):
        combo.setCurrentText(text)
        combo.activated.emit(combo.currentIndex())
    assert (workspace.spec.k, workspace.spec.cluster, workspace.spec.references) == (
        2,
        "years",
        (("sex", "m"),),
    )
    assert options.fold.summary.text() == "2 set"
    options.inputs["k"].setValue(0)
    choose(parts[0].boxes[1], [0], "Remove\tDel")
    assert (workspace.spec.k, workspace.spec.references) == (None, ())


def test_the_formula_box_grows_and_shrinks_to_show_its_text(opened, qtbot):
    editor = opened.bench.model.parts[1].editor
    one_line = editor.height()
    for terms in range(3, 18):
        editor.setPlainText("visits ~ " + " + ".join(["years"] * terms))
        qtbot.waitUntil(lambda: editor.verticalScrollBar().maximum() == 0)
    qtbot.waitUntil(lambda: editor.height() > one_line)
    editor.setPlainText("visits ~ age")
    qtbot.waitUntil(lambda: editor.height() == one_line)


def test_an_option_that_is_on_or_off_is_offered_as_yes_or_no(opened, qtbot):
    group = OptionGroup(opened.workspace, "Options", [Control("effects")])
    qtbot.addWidget(group)
    group.refresh()
    box = group.inputs["effects"]
    assert box.currentText() == "No"
    qtbot.keyClick(box, Key.Key_Down)
    assert box.currentText() == "Yes"
    assert opened.workspace.spec.effects is True


def test_the_formula_box_takes_fixed_effects_and_the_roles_keep_them(opened, parts, qtbot):
    qtbot.keyClicks(parts[1].editor, "visits ~ fe(sex)")
    qtbot.keyClick(parts[1].editor, Key.Key_Return)
    double_click(qtbot, parts[0].columns.view, "age")
    assert opened.workspace.spec.formula == "visits ~ age + fe(sex)"
    assert [name for name, box in parts[2].boxes.items() if box.isChecked()] == ["poisson", "nb2"]


def test_the_menu_turns_a_number_into_a_curve_and_back(opened, parts, respec):
    respec(opened, formula="visits ~ age + I(age**2) + sex + age:sex")
    choose(parts[0].boxes[1], [0], "Fit as a curve (spline)")
    choose(parts[0].boxes[1], [0], "Let the curve bend more")
    assert opened.workspace.spec.formula == "visits ~ spline(age, 4) + sex + spline(age, 4):sex"
    choose(parts[0].boxes[1], [0], "Use as it is")
    assert opened.workspace.spec.formula == "visits ~ age + sex + age:sex"


def test_an_offset_typed_as_in_r_becomes_the_exposure(opened, parts, qtbot):
    qtbot.keyClicks(parts[1].editor, "visits ~ ns(age, 3) + offset(log(Years))\r")
    spec = opened.workspace.spec
    assert (spec.formula, spec.exposure) == ("visits ~ spline(age)", "years")
    assert parts[1].editor.toPlainText() == spec.formula
