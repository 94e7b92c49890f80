from dataclasses import replace
from itertools import combinations
from typing import get_args

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtWidgets import QApplication, QLabel, QPushButton

from engine.data.editing.edits import SetCell
from engine.plots.chart import Axis, Chart, Panel, Points
from engine.progress import Progress
from engine.report import document as doc
from gui.panels.results.loader import prepare

LEFT = Qt.MouseButton.LeftButton
MARKUP = "<b>R&D</b>"
POINTS = Points(np.array([1.0, 10, 100]), np.array([3.0, 1, 2]), np.array([4, 7, 9]))
FIGURE = doc.Figure(MARKUP, Chart((Panel((POINTS,), Axis("x", "log")),)), MARKUP)


@pytest.fixture
def show(fitted, settle):
    def put(*blocks):
        page = fitted.bench.results.page
        page.show_contents(prepare(doc.Section("", "", blocks), page.content_width, Progress()))
        settle(fitted)
        return page.views

    return put


@pytest.fixture
def figure(show, qtbot):
    (view,) = show(FIGURE)
    canvas = view.canvas
    qtbot.waitUntil(lambda: bool(canvas.picture and canvas.picture.chart is FIGURE.chart))
    return view


def table(*cells, rows=1):
    headings = tuple(doc.Heading(f"Column {n}", doc.Format.NUMBER, MARKUP) for n in range(len(cells)))
    return doc.Table(MARKUP, headings, (doc.Row(cells),) * rows, MARKUP)


def test_every_kind_of_block_is_shown_and_text_stays_text(fitted, show):
    blocks = (
        doc.Paragraph(MARKUP, MARKUP),
        doc.Bullets((MARKUP,)),
        doc.Notice(MARKUP, "verdict", MARKUP),
        doc.Subheading(MARKUP),
        table(MARKUP),
        FIGURE,
        doc.Code(MARKUP, MARKUP),
        doc.Offer(MARKUP, fitted.workspace.spec, MARKUP),
    )
    assert set(map(type, blocks)) == set(get_args(doc.Block))
    views = show(*blocks)
    assert len(views) == len(blocks)
    for label in (label for view in views for label in view.findChildren(QLabel)):
        plain = label.textFormat() == Qt.TextFormat.PlainText
        assert MARKUP in (
            label.text() if plain else QTextDocumentFragment.fromHtml(label.text()).toPlainText()
        )
    help = views[4].view.model().headerData(0, Qt.Orientation.Horizontal, Qt.ItemDataRole.ToolTipRole)
    assert QTextDocumentFragment.fromHtml(help).toPlainText() == MARKUP
    views[6].copy_button.click()
    assert QApplication.clipboard().text() == MARKUP


def test_an_offer_in_a_cell_sets_its_spec_unless_it_is_stale(fitted, show, respec, settle, qtbot):
    workspace = fitted.workspace
    offer = doc.Offer("Add sex", replace(workspace.spec, formula="visits ~ age + sex"))

    def click():
        view = show(table(1.5, offer))[0].view
        qtbot.mouseClick(view.viewport(), LEFT, pos=view.visualRect(view.model().index(0, 1)).center())

    workspace.runner.set_automatic(False)
    respec(fitted, exposure="years")
    click()
    assert workspace.spec.exposure == "years"
    workspace.undo()
    click()
    settle(fitted)
    assert workspace.runner.run.result.spec == offer.spec
    assert workspace.history.done[-1].description == "Add sex"


def test_a_large_table_scrolls_and_copies(show):
    (block,) = show(table(*np.arange(25) - 1234.5678, rows=400))
    assert block.view.horizontalScrollBar().maximum() > 0
    assert block.view.height() < 600
    block.copy()
    assert QApplication.clipboard().text().splitlines()[400].startswith("-1234.5678\t")
    assert "<table" in QApplication.clipboard().mimeData().html()
    block.copy_latex()
    assert r"\toprule" in QApplication.clipboard().text()


def test_a_click_on_a_point_selects_its_row(fitted, figure, qtbot):
    place = QPoint(*figure.canvas.picture.panels[0].places[1].round().astype(int).tolist())
    image = figure.canvas.grab().toImage()
    assert image.pixelColor(place) != image.pixelColor(place + QPoint(15, -15))
    with qtbot.waitSignal(fitted.workspace.cells_pointed) as pointed:
        qtbot.mouseClick(figure.canvas, LEFT, pos=place)
    assert pointed.args == ["", [7]]


def test_dragging_zooms_to_the_box_and_zero_resets(figure, qtbot):
    canvas = figure.canvas
    first, middle, _ = (QPoint(*xy) for xy in canvas.picture.panels[0].places.round().astype(int).tolist())
    with qtbot.waitSignal(canvas.drawn):
        qtbot.mousePress(canvas, LEFT, pos=first)
        qtbot.mouseMove(canvas, middle)
        qtbot.mouseRelease(canvas, LEFT, pos=middle)
    panel = canvas.picture.panels[0]
    assert np.ravel(panel.limits(panel.box)) == pytest.approx([1, 10, 1, 3], rel=0.02)
    qtbot.keyClick(canvas, "0")
    assert canvas.zoom == {}


def test_a_zoomed_plot_is_saved_as_it_is_seen(fitted, figure, answer, settle, qtbot, tmp_path):
    def saved():
        answer("file_to_save", path := tmp_path / "plot.svg")
        figure.save("svg")
        settle(fitted)
        return path.read_text("utf-8")

    assert ">100<" in saved()
    with qtbot.waitSignal(figure.canvas.drawn):
        figure.canvas.zoom_by(3)
    assert ">100<" not in saved()


def test_every_tab_is_in_view_and_an_offer_opens_the_one_it_adds(fitted, show, settle, qtbot):
    tabs = fitted.bench.results.tabs
    (view,) = show(doc.Offer("Hold out", replace(fitted.workspace.spec, holdout_last=3)))
    view.button.click()
    settle(fitted)
    assert tabs.key == "forecast"
    boxes = [tabs.buttons[key].geometry() for key in tabs.titles]
    assert all(map(tabs.rect().contains, boxes))
    assert not any(one.intersects(other) for one, other in combinations(boxes, 2))
    tabs.setFocus()
    qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Left)
    assert QApplication.focusWidget() is tabs.buttons["code"]
    assert fitted.bench.results.key == "code"


def test_a_refused_cell_is_shown_and_its_row_can_be_left_out(fitted, respec, settle):
    fitted.workspace.apply_edit(SetCell("years", 5, "0"))
    settle(fitted)
    respec(fitted, exposure="years")
    settle(fitted)
    table = fitted.bench.data.table
    assert (table.column.name, table.position) == ("years", 3)
    fitted.bench.results.banner.buttons["Leave out row 5"].click()
    settle(fitted)
    assert fitted.workspace.runner.run.rows_used == 14


def test_a_cancelled_run_can_be_undone_from_its_banner(fitted, respec, settle):
    respec(fitted, bootstrap=9_999)
    fitted.workspace.cancel()
    fitted.bench.results.banner.buttons["Undo"].click()
    settle(fitted)
    assert fitted.workspace.spec.bootstrap == 0
    assert fitted.workspace.runner.fresh


def test_a_plot_is_saved_copied_and_follows_the_theme(fitted, figure, answer, settle, qtbot, tmp_path):
    answer("file_to_save", path := tmp_path / "plot.svg")
    figure.save("svg")
    figure.copy()
    settle(fitted)
    assert "<svg" in path.read_text("utf-8")
    assert QApplication.clipboard().image().width() > 1000
    fitted.theme.choose("dark")
    try:
        qtbot.waitUntil(lambda: figure.canvas.picture.image.pixelColor(0, 0).lightness() < 60)
    finally:
        fitted.theme.choose("system")


def test_tab_scroll_and_fits_survive_a_change_of_focus(fitted, settle, qtbot):
    results, runner = fitted.bench.results, fitted.workspace.runner
    fitted.resize(1366, 330)
    results.tabs.buttons["compare"].click()
    settle(fitted)
    bar, fits, first_view = results.page.verticalScrollBar(), runner.run.result.fits, results.page.views[0]
    qtbot.waitUntil(lambda: bar.maximum() > 60)
    bar.setValue(60)
    results.focus.setCurrentText("Poisson")
    results.focus.activated.emit(1)
    settle(fitted)
    assert runner.run.result.focus.name == "poisson"
    assert runner.run.result.fits == fits
    assert (results.key, bar.value(), results.page.views[0]) == ("compare", 60, first_view)


def leads(page):
    return [getattr(block, "lead", "") for block in page.contents]


def test_a_concern_s_button_applies_its_remedy(window, tmp_path, respec, settle, qtbot):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 300)
    lines = (f"{y},{value:.3f}\n" for y, value in zip(rng.poisson(np.exp(2 - 0.4 * x**2)), x, strict=True))
    (path := tmp_path / "curve.csv").write_text("y,x\n" + "".join(lines))
    window.commands.open(path)
    settle(window)
    respec(window, formula="y ~ x")
    settle(window)
    page = window.bench.results.page
    assert {"Do not rely on these findings yet.", "A missing curve."} <= set(leads(page))
    next(own for own in page.findChildren(QPushButton) if own.text() == "Fit x as a curve").click()
    settle(window)
    assert window.workspace.spec.formula == "y ~ spline(x)"
    assert leads(page)[0] == "Findings."
    assert "verdict" in [getattr(block, "level", "") for block in page.contents]
