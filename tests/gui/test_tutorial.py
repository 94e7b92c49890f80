"""The steps of docs/tutorial.md in the window. Whatever is pressed or read here must be on that page too."""

import docx
import pytest
from pypdf import PdfReader
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from gui.dialogs.compare import CompareDialog
from gui.dialogs.export_report import ExportReportDialog
from gui.dialogs.manual import manual_folder
from gui.panels.model.options import OptionGroup
from gui.panels.results.blocks import OfferView, TableBlock

TUTORIAL = " ".join((manual_folder() / "tutorial.md").read_text("utf-8").split())


def named(text):
    assert f"{text}**" in TUTORIAL
    return text


def shown_text(page):
    grids = [view.view.text.grid for view in page.views if isinstance(view, TableBlock)]
    cells = [cell.text for grid in grids for row in grid.rows for cell in row.cells]
    return " ".join([*cells, *(label.text() for view in page.views for label in view.findChildren(QLabel))])


def reads(page, *quoted):
    shown = shown_text(page)
    for words in quoted:
        assert words in shown
        assert words in TUTORIAL


@pytest.fixture
def choose(window, settle):
    def trigger(key):
        action = window.menu_actions[key]
        named(action.text().replace("&", "").removesuffix("…").partition(":")[0])
        action.trigger()
        settle(window)

    return trigger


@pytest.fixture
def open_tab(window, settle):
    def click(key):
        tab = window.bench.results.tabs.buttons[key]
        named(tab.text())
        tab.click()
        settle(window)
        return window.bench.results.page

    return click


@pytest.fixture
def press(window, settle):
    def click(label):
        offers = [view.button for view in window.bench.results.page.views if isinstance(view, OfferView)]
        named(label)
        (button,) = (one for one in offers if one.accessibleName() == label)
        button.click()
        settle(window)

    return click


def test_the_tutorial(window, qtbot, settle, choose, open_tab, press, answer, monkeypatch, tmp_path):
    window.welcome.examples[1].click()
    qtbot.waitUntil(lambda: window.workspace.state is not None)
    settle(window)
    workspace, results = window.workspace, window.bench.results
    named(workspace.dataset.name)
    example = workspace.spec

    # 2. Say what to explain
    choose("new")
    search = window.bench.model.parts[0].columns.search
    for column in ("bees", "margin", "temperature", "wind"):
        search.setText(column)
        qtbot.keyClick(search, Qt.Key.Key_Return)
    search.setFocus()
    search.setText("minutes")
    qtbot.keyClick(search, Qt.Key.Key_4, Qt.KeyboardModifier.ControlModifier)
    settle(window)

    # 3. Read the findings
    results.interest.setCurrentText("margin")
    results.interest.activated.emit(results.interest.currentIndex())
    settle(window)
    reads(open_tab("summary"), "72% higher", "95% CI 0.98 to 3.00", "negative binomial (NB2)", "4.53 times")

    # 4. Allow for the meadows
    press("Treat rows as independent")
    reads(results.page, "1.32 to 2.24")
    assert "Do not rely" in shown_text(results.page)
    choose("undo")
    press("Add a random intercept for meadow")
    assert (workspace.spec.formula, workspace.spec.exposure) == (example.formula, example.exposure)
    reads(results.page, "60.9 lower", "1.77 times")
    reads(open_tab("summary"), "62% higher", "95% CI 0.91 to 2.88, p = 0.098")

    # 5. Check the fit
    open_tab("fit")
    reads(open_tab("checks"), "no misfit that is both clear and large enough to matter")

    # 6. Get the tables
    (options,) = (one for one in window.findChildren(OptionGroup) if "per" in one.inputs)
    named(options.form.labelForField(options.inputs["per"]).text())
    options.inputs["per"].setValue(60)
    settle(window)
    reads(open_tab("estimates"), "15.1", "25.0", "1.653", "1.616")

    # 7. Try it another way
    choose("duplicate")
    predictors = window.bench.model.parts[0].boxes[1]
    predictors.setCurrentRow(2)
    qtbot.keyClick(predictors, Qt.Key.Key_Delete)
    settle(window)
    dialog = CompareDialog(workspace, window)
    dialog.show()
    settle(window)
    reads(dialog.all.page, "1.59 (0.89 to 2.84)")
    dialog.reject()
    choose("delete")

    # 8. Export and save
    answer("file_to_save", tmp_path / "bees.pdf")
    choose("export_pdf")
    pages = PdfReader(tmp_path / "bees.pdf").pages
    assert "62% higher" in pages[0].extract_text()

    def pick_word(dialog):
        dialog.kinds.setCurrentText(named("Word document"))
        return dialog.DialogCode.Accepted

    monkeypatch.setattr(ExportReportDialog, "exec", pick_word)
    answer("file_to_save", tmp_path / "bees.docx")
    choose("export_report")
    assert any("62% higher" in one.text for one in docx.Document(tmp_path / "bees.docx").paragraphs)
    answer("file_to_save", tmp_path / "bees.countwise")
    choose("save")
    assert (tmp_path / "bees.countwise").exists()
