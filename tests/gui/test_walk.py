"""Whole journeys through the window."""

import statsmodels.api as sm
from pypdf import PdfReader
from PySide6.QtCore import Qt

from gui.panels.results.blocks import TableBlock


def shown_numbers(window, settle, key):
    results = window.bench.results
    results.tabs.buttons[key].click()
    settle(window)
    grids = [view.view.text.grid for view in results.page.views if isinstance(view, TableBlock)]
    return {cell.text for grid in grids for row in grid.rows for cell in row.cells}


def type_formula(window, qtbot, text):
    editor = window.bench.model.parts[1].editor
    editor.selectAll()
    qtbot.keyClicks(editor, text)
    qtbot.keyClick(editor, Qt.Key.Key_Return)


def test_from_the_example_to_a_pdf(window, qtbot, settle, answer, tmp_path):
    window.welcome.examples[0].click()
    qtbot.waitUntil(lambda: window.workspace.state is not None)
    type_formula(window, qtbot, "visits ~ deductible + diseases")
    settle(window)
    data = sm.datasets.randhie.load_pandas().data
    design = sm.add_constant(data[["idp", "disea"]])
    peers = [model(data.mdvis, design).fit(disp=0) for model in (sm.Poisson, sm.NegativeBinomial)]
    expected = {f"−{-peer.llf:,.2f}" for peer in peers}
    assert expected <= shown_numbers(window, settle, "compare")
    answer("file_to_save", path := tmp_path / "report.pdf")
    window.menu_actions["export_pdf"].trigger()
    settle(window)
    text = "".join("".join(page.extract_text().split()) for page in PdfReader(path).pages)
    assert all(number in text for number in expected)


def test_the_published_corruption_figures(window, acceptance, qtbot, settle):
    window.commands.open(acceptance / "data" / "corruption.csv")
    settle(window)
    type_formula(window, qtbot, "violations ~ staff + post + corruption | corruption")
    settle(window)
    assert {"−2,071.79", "−567.40", "−1,781.31", "−557.26"} <= shown_numbers(window, settle, "compare")
    assert {"−2.993", "−1.947"} <= shown_numbers(window, settle, "tests")
