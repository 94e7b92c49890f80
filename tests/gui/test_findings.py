from PySide6.QtWidgets import QLabel

from gui.dialogs.export_report import ExportReportDialog
from gui.panels.model.roles import PREDICTORS, plain_terms


def test_a_predictor_is_marked_above_the_results_or_in_its_menu(fitted, respec, settle):
    results, workspace = fitted.bench.results, fitted.workspace
    assert not results.interest.isVisible()
    respec(fitted, formula="visits ~ age + sex")
    settle(fitted)
    results.interest.setCurrentText("sex")
    results.interest.activated.emit(results.interest.currentIndex())
    settle(fitted)
    assert "adjusted for “age”" in results.page.contents[0].text
    choices = PREDICTORS.choices(workspace.spec, workspace.dataset, plain_terms(["age"]))
    assert choices["Mark as the predictor of interest"].interest == "age"
    respec(fitted, formula="visits ~ age + years")
    settle(fitted)
    assert results.interest.currentText() == "All predictors"


def test_the_full_report_is_one_step_from_the_short_one(fitted, answer, settle, tmp_path):
    for key in ("export_pdf", "export_full_pdf"):
        answer("file_to_save", tmp_path / f"{key}.pdf")
        fitted.menu_actions[key].trigger()
        settle(fitted)
    assert (tmp_path / "export_pdf.pdf").stat().st_size < (tmp_path / "export_full_pdf.pdf").stat().st_size
    dialog = ExportReportDialog(fitted.workspace.runner.run, fitted)
    assert not dialog.keys
    dialog.lengths.setCurrentIndex(1)
    assert "effects" in dialog.keys
    assert not dialog.sections["describe"].isChecked()


def test_a_list_of_events_is_not_told_to_pick_its_counts(window, settle, tmp_path):
    rows = (f"2024-{1 + row % 12:02}-{1 + row % 27:02},{'AB'[row % 2]}" for row in range(200))
    (path := tmp_path / "falls.csv").write_text("\n".join(["date,ward", *rows]))
    window.commands.open(path)
    settle(window)
    said = " ".join(own.text() for own in window.bench.results.banner.findChildren(QLabel))
    assert "count the rows first" in said
