import docx
import numpy as np
import pytest
from matplotlib.image import imread
from pypdf import PdfReader

from gui.exports import export_report
from gui.panels.results.blocks import FigureBlock
from gui.panels.results.canvas import PIXELS_PER_INCH
from gui.panels.results.figure_dialog import FigureDialog
from gui.widgets.inputs import Button


@pytest.fixture
def figure(settle):
    def first_of(window, key):
        window.bench.results.show_section(key)
        settle(window)
        return next(view for view in window.bench.results.page.views if isinstance(view, FigureBlock))

    return first_of


def dialog_of(block):
    block.change()
    return next(dialog for dialog in block.window().findChildren(FigureDialog) if dialog.isVisible())


def test_changes_outlast_a_refit_and_a_save_and_reach_the_reports(
    fitted, figure, respec, settle, make_window, tmp_path, qtbot
):
    run, block = fitted.workspace.runner.run, figure(fitted, "fit")
    dialog = dialog_of(block)
    dialog.titles["visits"].setText("Visits in a year")
    dialog.wide.setValue(100)
    dialog.colours.setCurrentIndex(1)
    dialog.accept()
    qtbot.waitUntil(lambda: bool(block.canvas.picture and block.canvas.picture.chart.width))
    assert block.canvas.picture.image.width() == pytest.approx(100 / 25.4 * PIXELS_PER_INCH, abs=1)
    assert fitted.workspace.runner.run is run

    respec(fitted, formula="visits ~ age + sex", models=("poisson",))
    settle(fitted)
    fitted.workspace.files.save(path := tmp_path / "study.countwise")
    settle(fitted)
    later = make_window()
    later.commands.open(path)
    settle(later)
    assert "Visits in a year" in figure(later, "fit").canvas.chart.titles

    for kind in ("pdf", "docx"):
        export_report(later.workspace, tmp_path / f"report.{kind}", kind, "a4", ["fit"])
        settle(later)
    assert "Visits in a year" in PdfReader(tmp_path / "report.pdf").pages[0].extract_text()
    widths = [round(picture.width.mm) for picture in docx.Document(tmp_path / "report.docx").inline_shapes]
    assert widths[:2] == [100, 160]


def test_every_figure_can_be_grey_and_that_can_be_undone(fitted, figure):
    before = fitted.workspace.presentation
    dialog = dialog_of(figure(fitted, "fit"))
    dialog.colours.setCurrentIndex(2)
    dialog.accept()
    other = figure(fitted, "checks")
    assert "nb2" not in {layer.series for panel in other.canvas.chart.panels for layer in panel.layers}
    dialog = dialog_of(other)
    dialog.buttons.button(Button.RestoreDefaults).click()
    dialog.accept()
    assert fitted.workspace.presentation == before
    fitted.workspace.undo()
    assert fitted.workspace.presentation.grey


@pytest.mark.parametrize("kind", ["png", "svg", "pdf"])
def test_one_panel_is_saved_alone(fitted, figure, answer, settle, tmp_path, kind):
    menu = figure(fitted, "checks").panel_menu
    answer("file_to_save", path := tmp_path / f"panel.{kind}")
    menu.aboutToShow.emit()
    menu.actions()[1].trigger()
    settle(fitted)
    if kind == "png":
        assert np.shape(imread(path))[1] / 300 * 25.4 == pytest.approx(85, abs=0.5)
        return
    text = PdfReader(path).pages[0].extract_text() if kind == "pdf" else path.read_text(encoding="utf-8")
    assert "Fitted mean" in text
    assert "Quantile residual" in text
    assert "Normal quantile" not in text
