import csv

import pytest
from pypdf import PdfReader
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog

from engine.data.editing.edits import SetCell
from engine.data.reading.options import ReadOptions
from engine.progress import Progress
from engine.project.storage import SUFFIX, load_project
from gui import commands
from gui.session.files import PROJECT_SUFFIX, recent_files
from gui.widgets import prompts


def test_the_suffix_is_the_engines():
    assert PROJECT_SUFFIX == SUFFIX


def test_a_saved_project_reopens_with_the_same_work(fitted, make_window, answer, settle, tmp_path, clinic):
    fitted.workspace.duplicate_analysis()
    fitted.workspace.apply_edit(SetCell("visits", 2, "6"))
    settle(fitted)
    assert fitted.isWindowModified()
    answer("file_to_save", path := tmp_path / "work.countwise")
    fitted.menu_actions["save"].trigger()
    settle(fitted)
    assert not fitted.isWindowModified()
    assert recent_files() == [path, clinic]
    other = make_window()
    other.commands.open(path)
    settle(other)
    other.workspace.switch_analysis(1)
    settle(other)
    logliks = [[fit.loglik for fit in one.workspace.runner.run.result.fits] for one in (fitted, other)]
    assert logliks[0] == pytest.approx(logliks[1])
    answer("file_to_save", clinic)
    other.commands.export_data()
    assert "never writes over" in other.banner.text


def test_a_bad_file_is_named_and_the_work_stays(fitted, answer, settle, tmp_path):
    (path := tmp_path / "broken.countwise").write_text("not a project")
    answer("save_first", False)
    fitted.commands.open(path)
    settle(fitted)
    assert "broken.countwise" in fitted.banner.text
    assert fitted.workspace.runner.fresh


def test_closing_asks_and_waits_for_the_save(fitted, answer, qtbot, tmp_path):
    answer("save_first", None)
    assert not fitted.close()
    answer("save_first", True)
    answer("file_to_save", tmp_path / "missing" / "work.countwise")
    fitted.close()
    qtbot.waitUntil(lambda: "could not be saved" in fitted.banner.text)
    assert fitted.isVisible()
    answer("file_to_save", path := tmp_path / "work.countwise")
    fitted.close()
    qtbot.waitUntil(fitted.isHidden)
    assert path.exists()


def test_work_done_while_a_file_opens_is_not_replaced_unasked(opened, clinic, respec, answer, settle):
    asked = answer("save_first", None)
    opened.commands.open(clinic)
    respec(opened, formula="visits ~ 1", models=("poisson",))
    settle(opened)
    assert len(asked) == 1
    assert opened.workspace.spec.formula == "visits ~ 1"


def test_data_export_has_fitted_values_and_spares_the_data_file(fitted, clinic, answer, settle, tmp_path):
    original = clinic.read_bytes()
    for path in (clinic, tmp_path / "out.csv"):
        answer("file_to_save", path)
        fitted.menu_actions["export_data"].trigger()
        settle(fitted)
    assert clinic.read_bytes() == original
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    assert sum(float(row["Poisson fitted"] or 0) for row in rows) == pytest.approx(48)


def test_an_export_of_stale_results_describes_the_present_spec(fitted, respec, answer, settle, tmp_path):
    fitted.workspace.runner.set_automatic(False)
    respec(fitted, formula="visits ~ years")
    answer("file_to_save", path := tmp_path / "report.pdf")
    fitted.menu_actions["export_pdf"].trigger()
    settle(fitted)
    text = " ".join(word for page in PdfReader(path).pages for word in page.extract_text().split())
    assert "visits ~ years" in text
    assert "visits ~ age" not in text


def test_an_ambiguous_paste_asks(window, answer, settle):
    QApplication.clipboard().setText("site\tn\na\t1\nb\t2\nTotal\t9\n")
    asked = answer("choose", 0)
    window.menu_actions["paste"].trigger()
    settle(window)
    assert (len(asked), window.workspace.dataset.n_rows) == (1, 2)
    assert window.workspace.files.modified


def test_a_question_left_in_the_import_dialog_is_asked_when_its_column_is_used(
    window, answer, settle, respec, qtbot, tmp_path, monkeypatch
):
    shown = []
    monkeypatch.setattr(commands, "_run", lambda dialog: shown.append(dialog.reject()) or True)
    (path := tmp_path / "sites.csv").write_text("g,y\n" + "north,1\nNorth,2\nnorth,4\nsouth,3\n" * 3)
    asked = answer("choose", 0)
    window.commands.open(path)
    qtbot.waitUntil(lambda: window.workspace.dataset is not None)
    respec(window, formula="y ~ 1", models=("poisson",))
    settle(window)
    assert (len(shown), len(asked)) == (1, 0)
    respec(window, formula="y ~ g")
    qtbot.waitUntil(lambda: window.workspace.dataset.column("g").levels == ("north", "south"))
    settle(window)
    assert len(asked) == 1
    window.workspace.undo()
    assert window.workspace.dataset.column("g").levels == ("North", "north", "south")


def test_a_dropped_file_opens(window, clinic, qtbot):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(clinic)])
    left, plain = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    with qtbot.waitSignal(window.workspace.began):
        window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, left, plain))
    assert window.workspace.dataset.n_rows == 16


def test_reading_again_keeps_the_spec_and_can_be_undone(fitted, settle):
    workspace = fitted.workspace
    workspace.apply_edit(SetCell("visits", 2, "6"))
    settle(fitted)
    workspace.files.read_again(ReadOptions(header_row=1))
    settle(fitted)
    assert (workspace.edits, workspace.spec.formula) == ((), "visits ~ age")
    assert "Undo" in fitted.banner.text
    workspace.undo()
    assert len(workspace.edits) == 1


def test_a_name_with_another_suffix_gains_the_right_one(monkeypatch, clinic):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(clinic), "PDF (*.pdf)"))
    assert prompts.file_to_save(None, "", "report", {".pdf": "PDF"}).name == "clinic.csv.pdf"


@pytest.mark.parametrize("command", ["save", "quit"])
def test_a_cell_that_is_still_being_typed_is_saved(opened, answer, settle, qtbot, tmp_path, command):
    answer("save_first", True)
    answer("file_to_save", path := tmp_path / "work.countwise")
    table = opened.bench.data.table
    table.go_to(0, 0)
    table.edit_cell()
    table.indexWidget(table.currentIndex()).setText("8")
    opened.close() if command == "quit" else opened.menu_actions[command].trigger()
    settle(opened)
    assert load_project(path, Progress()).analyses[0].edits == (SetCell("visits", 2, "8"),)
    assert opened.isVisible() == (command == "save")


def test_a_save_is_offered_the_folder_of_a_file_that_was_dropped(opened, clinic, monkeypatch):
    starts = []
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *asked: (starts.append(asked[2]), ("", ""))[1])
    opened.menu_actions["save"].trigger()
    assert starts == [str(clinic.with_suffix(SUFFIX))]
