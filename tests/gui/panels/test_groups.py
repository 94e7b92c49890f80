import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QDropEvent

from engine.report.document import Offer
from gui.mime import pack_columns
from gui.panels.model.groups import CROSSED, FIXED, SAMPLE
from gui.panels.model.roles import plain_terms
from gui.panels.results.blocks import TableBlock
from gui.widgets import prompts

Key, CONTROL = Qt.Key, Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def field(window, tmp_path, settle, respec):
    """4 regions of 3 sites, each with plots 1 to 3, visited in 2 years."""
    rng, n = np.random.default_rng(0), 72
    site, x = np.arange(n) // 6, rng.normal(size=n).round(2)
    table = {
        "y": rng.poisson(np.exp(1.5 + 0.3 * x + rng.normal(0, 0.8, 12)[site])),
        "x": x,
        "height": site * 1.5,
        "soil": rng.choice(["clay", "loam", "sand"], n),
        "shade": rng.choice(["no", "yes"], n),
        "site": [f"s{number}" for number in site],
        "region": [f"r{number}" for number in site // 3],
        "plot": np.arange(n) // 2 % 3 + 1,
        "year": np.arange(n) % 2 + 2020,
        "country": "here",
    }
    pd.DataFrame(table).to_csv(path := tmp_path / "field.csv", index=False)
    window.commands.open(path)
    settle(window)
    window.workspace.runner.set_automatic(False)
    respec(window, formula="y ~ x")
    return window


@pytest.fixture
def box(field):
    return field.bench.model.parts[0].boxes[-1]


@pytest.fixture
def say(monkeypatch):
    """Press these buttons in turn; None is Cancel. Returns the questions."""

    def give(*labels):
        asked = []

        def choose(parent, question, answers):
            asked.append(question)
            return labels[len(asked) - 1] and answers.index(labels[len(asked) - 1])

        monkeypatch.setattr(prompts, "choose", choose)
        return asked

    return give


def formula(window):
    assert window.bench.model.parts[1].editor.toPlainText() == window.workspace.spec.formula
    return window.workspace.spec.formula


def lines(box):
    return [box.item(row).text() for row in range(box.count())]


def menu(box, row=0):
    box.setCurrentRow(row)
    return {action.text(): action for action in box.menu().actions()}


def test_a_group_is_added_undone_and_removed_by_keyboard(field, box, say, qtbot):
    asked, search = say(SAMPLE), field.bench.model.parts[0].columns.search
    qtbot.keyClicks(search, "sit")
    qtbot.keyClick(search, Key.Key_5, CONTROL)
    assert "12 groups" in asked[0]
    assert (formula(field), lines(box)) == ("y ~ x + (1 | site)", ["site"])
    qtbot.keyClick(search, Key.Key_Z, CONTROL)
    assert (formula(field), lines(box)) == ("y ~ x", [])
    field.workspace.redo()
    box.setCurrentRow(0)
    qtbot.keyClick(box, Key.Key_Delete)
    assert formula(field) == "y ~ x"


@pytest.mark.parametrize("columns", [["region", "site"], ["site", "region"]])
def test_a_drop_sees_nesting_in_either_order_and_is_one_step(field, box, say, qtbot, columns):
    say(SAMPLE)
    data = pack_columns(columns)
    box.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, CONTROL))
    qtbot.waitUntil(lambda: box.count() > 0)
    assert (formula(field), lines(box)) == ("y ~ x + (1 | region/site)", ["region", "site in region"])
    field.workspace.undo()
    assert formula(field) == "y ~ x"


@pytest.mark.parametrize(
    ("column", "labels", "expected"),
    [
        ("plot", ["Each site has its own plot"], "(1 | region/site/plot)"),
        ("plot", [CROSSED], "(1 | region/site) + (1 | plot)"),
        ("plot", [None], "(1 | region/site)"),
        ("year", [], "(1 | region/site) + (1 | year)"),
        ("site", [], "(1 | region/site)"),
    ],
)
def test_only_labels_that_restart_are_asked_about(field, box, say, respec, column, labels, expected):
    respec(field, formula="y ~ x + (1 | region/site)")
    asked = say(*labels)
    box.add(plain_terms([column]))
    assert (formula(field), len(asked)) == (f"y ~ x + {expected}", len(labels))


def test_the_menu_offers_the_slopes_that_can_vary_and_the_zero_part(field, box, respec):
    respec(field, formula="y ~ x + height + soil + shade + (1 | site)")
    slopes = [title for title in menu(box) if title.startswith("Let the effect")]
    assert slopes == ["Let the effect of x vary", "Let the effect of shade vary"]
    menu(box)["Let the effect of x vary"].trigger()
    menu(box)["Let the chance of a zero vary"].trigger()
    assert formula(field) == "y ~ x + height + soil + shade + (1 + x | site) | (1 | site)"
    assert lines(box) == ["site (x, zeros too)"]
    menu(box)["Use one effect of x for all"].trigger()
    menu(box)["Use one chance of a zero for all"].trigger()
    assert formula(field) == "y ~ x + height + soil + shade + (1 | site)"


def test_fixed_groups_leave_the_predictors_and_the_picker_follows(field, box, say, respec):
    respec(field, formula="y ~ x + site")
    picker, asked = field.bench.model.parts[2], say(FIXED)
    box.add(plain_terms(["site", "year"]))
    assert (formula(field), len(asked)) == ("y ~ x + fe(site) + fe(year)", 1)
    assert [name for name, own in picker.boxes.items() if own.isChecked()] == ["poisson", "nb2"]
    assert picker.plain_only.isVisible()
    menu(box)["Treat the groups as a sample of many"].trigger()
    assert formula(field) == "y ~ x + (1 | site) + (1 | year)"
    assert picker.boxes["zi-nb2"].isChecked()
    assert not picker.plain_only.isVisible()
    respec(field, models=("nb1", "zi-nb2"))
    menu(box)["Hold each group fixed"].trigger()
    assert field.workspace.spec.models == ("nb1",)


def test_a_change_past_a_limit_is_refused_with_its_reason(field, box, respec):
    respec(field, formula=(text := "y ~ x + fe(site) + fe(year) + fe(plot)"))
    box.add(plain_terms(["soil"]))
    assert "fe(soil) is one more" in field.banner.text
    field.bench.model.parts[0].boxes[2].add(plain_terms(["x"]))
    assert "without a zero part" in field.banner.text
    assert formula(field) == text


def test_a_malformed_term_shows_under_the_formula_and_a_single_group_over_the_results(field, qtbot, settle):
    typed = field.bench.model.parts[1]
    typed.editor.selectAll()
    qtbot.keyClicks(typed.editor, "y ~ x + (1 | )\r")
    assert "needs a grouping column" in typed.problem.text()
    typed.editor.selectAll()
    qtbot.keyClicks(typed.editor, "y ~ x + (1 | country)\r")
    field.workspace.runner.start()
    settle(field)
    assert "“country” has one value" in field.bench.results.banner.text


def test_integration_is_out_of_sight_without_a_random_term(field, respec):
    options = field.bench.model.parts[3]
    assert not options.form.isRowVisible(options.inputs["integration"])
    respec(field, formula="y ~ x + (1 | site)")
    assert options.form.isRowVisible(options.inputs["integration"])


def test_one_button_adds_a_repeated_units_intercept_and_shows_what_changed(field, respec, settle):
    results = field.bench.results
    respec(field, formula="y ~ x + height", models=("poisson",))
    field.workspace.runner.set_automatic(True)
    settle(field)
    before = field.workspace.runner.run.result.focus
    offers = [block for block in results.page.contents if isinstance(block, Offer)]
    results.page.offered.emit(next(own for own in offers if "random intercept" in own.label))
    settle(field)
    after = field.workspace.runner.run.result.focus
    assert after.random
    assert results.tabs.buttons["groups"].isChecked()
    table = next(view for view in results.page.views if isinstance(view, TableBlock)).view.text.grid.rows
    shown = {row.cells[0].text: [cell.text.strip() for cell in row.cells[1:]] for row in table}
    assert shown["AIC"] == [f"{fit.aic:,.2f}" for fit in (before, after)]
    for text, fit in zip(shown["x"], (before, after), strict=True):
        assert f"({fit.estimates[1].se:.3f})" in text


def test_cancel_stops_a_mixed_fit_and_run_finishes_it(field, respec, settle, qtbot):
    respec(field, formula="y ~ x + (x | site) + (1 | year) | (1 | site)", models=("poisson", "zi-nb2"))
    runner = field.workspace.runner
    runner.start()
    qtbot.waitUntil(lambda: runner.run is not None)
    field.workspace.cancel()
    settle(field)
    assert not runner.fresh
    assert field.bench.results.banner.text
    respec(field, models=("poisson",))
    runner.start()
    settle(field)
    assert runner.fresh
