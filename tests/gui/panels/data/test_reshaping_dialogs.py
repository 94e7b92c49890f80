import numpy as np
import pandas as pd
import pytest
from PySide6.QtWidgets import QDialog

from engine.data.editing.edits import SetCell
from engine.data.editing.grouping import GroupRows
from gui.widgets.inputs import Button


@pytest.fixture
def user(window, settle, qtbot, tmp_path, answer):
    class User:
        workspace = window.workspace

        def write(self, name, **columns):
            pd.DataFrame(columns).to_csv(path := tmp_path / name, index=False)
            return path

        def open(self, path):
            window.commands.open(path)
            settle(window)
            self.panel = window.bench.data

        def dialog(self):
            settle(window)
            return next(filter(QDialog.isVisible, window.findChildren(QDialog)))

        def pick(self, start):
            self.panel.reshape_menu.aboutToShow.emit()
            next(
                item for item in self.panel.reshape_menu.actions() if item.text().startswith(start)
            ).trigger()
            return self.dialog()

        def see(self, dialog, text):
            qtbot.waitUntil(lambda: text in dialog.status.text())

        def accept(self, dialog):
            dialog.accept()
            settle(window)
            assert not list(filter(QDialog.isVisible, window.findChildren(QDialog)))

        def values(self, name):
            return self.workspace.dataset.column(name).values.tolist()

    return User()


@pytest.fixture
def events(user):
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(np.arange(30) * 24, "D")
    return user.write("events.csv", ward=["A", "B", "C"] * 10, wing=["x", "x", "z"] * 10, date=days)


def test_a_list_of_events_is_counted_from_the_offer_and_undone(user, events):
    user.open(events)
    user.panel.offer.take.click()
    user.see(dialog := user.dialog(), "30 rows became 69")
    assert dialog.preview.cells.item(0, 1).text() == "2021-01-01"
    user.accept(dialog)
    assert sum(user.values("count")) == 30
    assert user.panel.model.rowCount() == 69
    assert user.panel.offer.isHidden()
    user.workspace.undo()
    assert user.panel.model.rowCount() == 30


def test_a_ready_table_gets_no_offer(opened):
    assert opened.bench.data.offer.isHidden()


def test_nested_groups_are_asked_about(user, events, answer):
    asked = answer("choose", 0)
    user.open(events)
    dialog = user.pick("Count")
    dialog.by.choose(["ward", "wing"])
    user.accept(dialog)
    assert "only one value of “wing”" in asked[0][0]
    assert user.workspace.dataset.n_rows == 69


def test_a_cell_typed_during_a_reshaping_does_not_land_in_the_new_table(user, events, window, settle):
    user.open(events)
    user.workspace.apply_edit(GroupRows(("ward",)))
    user.workspace.apply_edit(SetCell("ward", 2, "Z"))
    settle(window)
    assert user.workspace.dataset.column("ward").levels == ("A", "B", "C")
    assert "not applied" in window.banner.text


def test_wide_columns_are_stacked_and_cut_into_bands(user):
    user.open(user.write("wide.csv", site=["p", "q"], y2020=[1, 2], y2021=[3, 4], y2022=[5, 6]))
    user.panel.offer.take.click()
    (dialog := user.dialog()).name.setText("year")
    user.accept(dialog)
    assert user.workspace.dataset.names == ("site", "year", "value")
    dialog = user.pick("Cut")
    dialog.number.setCurrentText("value")
    dialog.cuts.setText("3, 6")
    user.see(dialog, "under 3: 2 rows; 3 to <6: 3 rows; 6+: 1 row")
    user.accept(dialog)
    assert user.values("value_band") == [0, 1, 1, 0, 1, 2]


def test_columns_come_from_the_other_sheet(user, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"ward": list("ABAC"), "y": [1, 2, 3, 4]}).to_excel(
            book, sheet_name="Counts", index=False
        )
        pd.DataFrame({"Ward": list("AB"), "beds": [7, 9]}).to_excel(book, sheet_name="Wards", index=False)
    user.open(path)
    user.see(dialog := user.pick("Bring"), "missing: “C”")
    user.accept(dialog)
    np.testing.assert_array_equal(user.values("beds"), [7, 9, 7, np.nan])


def test_absent_times_are_filled(user):
    user.open(user.write("gaps.csv", t=[1, 2, 4, 5], y=[5, 6, 7, 8]))
    dialog = user.pick("Fill")
    dialog.count.setCurrentText("y")
    dialog.time.setCurrentText("t")
    user.accept(dialog)
    assert (user.values("t")[-1], user.values("y")[-1]) == (3, 0)


def test_the_refusal_of_repeated_times_has_a_button_that_adds_them_up(user, window, respec, settle):
    user.open(user.write("twice.csv", t=[*range(30), 3, 4], y=np.arange(32) % 5))
    respec(window, formula="y ~ 1", time="t", lags=(1,), models=("poisson",))
    settle(window)
    window.bench.results.banner.buttons["Add up the rows…"].click()
    user.accept(user.dialog())
    assert user.workspace.runner.fresh
    assert user.values("y")[4] == 5


def test_renewing_keeps_every_analysis_and_can_be_undone(user, fitted, clinic, answer, settle):
    workspace = user.workspace
    workspace.apply_edit(SetCell("visits", 2, "6"))
    settle(fitted)
    workspace.duplicate_analysis()
    before = workspace.state
    answer("file_to_open", user.write("newer.csv", **pd.read_csv(clinic)[::-1].assign(site="new")))
    fitted.menu_actions["renew"].trigger()
    dialog = user.dialog()
    assert "New column: “site”." in dialog.changes.toPlainText()
    user.accept(dialog)
    assert [study.edits for study in workspace.state.studies] == [(SetCell("visits", 17, "6"),)] * 2
    assert workspace.runner.fresh
    assert workspace.files.modified
    workspace.undo()
    assert workspace.state is before


def test_dates_of_the_newer_file_that_could_be_read_two_ways_are_asked_about(
    user, events, window, answer, settle
):
    user.open(events)
    user.workspace.apply_edit(GroupRows(time="date", period="quarter"))
    settle(window)
    asked = answer("choose", 0)
    answer(
        "file_to_open", user.write("more.csv", ward=["A", "B"], wing="x", date=["02/05/2023", "03/06/2023"])
    )
    window.menu_actions["renew"].trigger()
    user.accept(user.dialog())
    assert len(asked) == 1
    assert user.workspace.dataset.column("date").text(0) == "2023-04-01"


def test_a_file_that_does_not_suit_changes_nothing(user, fitted, answer):
    before = user.workspace.state
    answer("file_to_open", user.write("other.csv", visits=[1, 2], sex=["f", "m"]))
    fitted.menu_actions["renew"].trigger()
    dialog = user.dialog()
    assert "no column called “age”" in dialog.changes.toPlainText()
    assert not dialog.buttons.button(Button.Ok).isEnabled()
    dialog.accept()
    dialog.reject()
    assert user.workspace.state is before
