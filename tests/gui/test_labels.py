from pypdf import PdfReader
from PySide6.QtWidgets import QApplication

from engine.data.editing.stacking import StackColumns
from engine.labels import Label
from gui.dialogs.report_details import ReportDetailsDialog
from gui.panels.data.labelling import LabelDialog
from gui.widgets.inputs import Button


def label_dialog(window, name):
    panel = window.bench.shown_data()
    panel.table.go_to_column(window.workspace.dataset.names.index(name))
    panel.column_menu.aboutToShow.emit()
    next(own for own in panel.column_menu.actions() if own.text().startswith("Label and unit")).trigger()
    dialog = QApplication.activeModalWidget()
    assert isinstance(dialog, LabelDialog)
    return dialog


def give(window, name, text, unit=""):
    dialog = label_dialog(window, name)
    dialog.text.setText(text)
    dialog.unit.setText(unit)
    dialog.accept()


def test_a_label_changes_the_words_refits_nothing_and_is_undone(fitted, settle):
    workspace, results = fitted.workspace, fitted.bench.results
    run, before = workspace.runner.run, results.page.contents
    give(fitted, "age", "Age at entry", "years")
    assert not workspace.runner.working
    settle(fitted)
    assert workspace.runner.run is run
    assert "1 year in “Age at entry”" in repr(results.page.contents[:3])
    workspace.undo()
    settle(fitted)
    assert results.page.contents is before


def test_two_columns_cannot_be_printed_alike(opened):
    dialog = label_dialog(opened, "age")
    dialog.text.setText("sex")
    assert not dialog.buttons.button(Button.Ok).isEnabled()
    dialog.accept()
    assert not opened.workspace.presentation.labels
    dialog.reject()


def test_labels_and_title_are_saved_and_printed(fitted, make_window, answer, settle, tmp_path):
    project = tmp_path / "clinic.countwise"
    fitted.workspace.files.save(project)
    settle(fitted)
    give(fitted, "visits", "Clinic visits")
    dialog = ReportDetailsDialog(fitted.workspace, fitted)
    dialog.title.setText("Visits and age")
    dialog.author.setText("The clinic")
    dialog.accept()
    assert fitted.workspace.files.modified
    fitted.commands.save()
    settle(fitted)
    other = make_window()
    other.commands.open(project)
    settle(other)
    answer("file_to_save", tmp_path / "report.pdf")
    other.menu_actions["export_pdf"].trigger()
    settle(other)
    first = PdfReader(tmp_path / "report.pdf").pages[0].extract_text()
    assert first.startswith("Visits and age\nThe clinic")
    assert "Clinic visits" in first


def test_labels_follow_columns_through_stacking(opened, settle):
    workspace = opened.workspace
    give(opened, "age", "Age at entry", "years")
    give(opened, "years", "", "years")
    give(opened, "visits", "Clinic visits")
    workspace.apply_edit(StackColumns(("age", "years"), value="visits"))
    settle(opened)
    assert workspace.dataset.column("name").levels == ("Age at entry", "years")
    assert workspace.presentation.label("visits") == Label("", "years")
    (kept,) = (name for name in workspace.dataset.names if name.startswith("visits") and name != "visits")
    assert workspace.presentation.label(kept) == Label("Clinic visits")
    workspace.undo()
    assert workspace.presentation.label("visits") == Label("Clinic visits")
