import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QLabel,
    QMenu,
    QSpinBox,
)

from engine.analyses.distributions.spec import DistributionSpec
from engine.data.editing.edits import SetCell
from engine.plots import palette
from gui import theme
from gui.dialogs import manual
from gui.dialogs.compare import CompareDialog, differences
from gui.dialogs.export_report import ExportReportDialog
from gui.widgets.fold import Fold


def test_the_first_window_needs_no_heavy_library():
    code = "import gui.app, sys; print(sorted({'numpy', 'pandas', 'matplotlib', 'scipy'} & set(sys.modules)))"
    found = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2], text=True)
    assert found.strip() == "[]"


def test_plots_have_the_colours_of_the_page():
    for ours, theirs in ((theme.LIGHT, palette.LIGHT), (theme.DARK, palette.DARK)):
        assert (ours.paper, ours.text) == (theirs.background, theirs.text)


def test_only_ways_in_are_enabled_without_data(window):
    enabled = {key for key, action in window.menu_actions.items() if action.isEnabled()}
    assert {key for key in enabled if "theme" not in key} == {"open", "paste", "quit", "manual", "about"}


def test_controls_have_names_and_shortcuts_do_not_clash(fitted):
    for panel in (fitted.bench.bar, fitted.bench.model, fitted.bench.results):
        for kind in (QAbstractButton, QComboBox, QSpinBox, QAbstractItemView):
            for widget in panel.findChildren(kind):
                if widget.isVisible() and widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
                    assert widget.accessibleName() or widget.text()
    everywhere = [
        a for a in fitted.findChildren(QAction) if a.shortcutContext() == Qt.ShortcutContext.WindowShortcut
    ]
    keys = Counter(key.toString() for action in everywhere for key in action.shortcuts())
    assert max(keys.values()) == 1
    assert not {shortcut.key().toString() for shortcut in fitted.findChildren(QShortcut)} & set(keys) - {
        "Esc"
    }


def test_tab_reaches_every_panels_controls_in_reading_order_and_goes_back(fitted, qtbot):
    bench, visited = fitted.bench, []
    bench.bar.tabs.setFocus()
    while (focused := QApplication.focusWidget()) not in visited:
        visited.append(focused)
        qtbot.keyClick(focused, Qt.Key.Key_Tab)
    model, results = bench.model, bench.results
    wanted = [bench.data.table, bench.data.change_reading, model.kind, model.automatic, model.parts[1].editor]
    wanted += [model.parts[2].fit_all, results.focus, results.tabs.buttons["summary"], results.page]
    assert [widget for widget in visited if widget in wanted] == wanted
    qtbot.keyClick(focused, Qt.Key.Key_Backtab, Qt.KeyboardModifier.ShiftModifier)
    assert QApplication.focusWidget() is visited[-1]


def test_the_layout_is_remembered(opened, make_window):
    opened.menu_actions["show_data"].trigger()
    opened.close()
    bench = make_window().bench
    assert bench.data.isHidden()
    assert not bench.model.isHidden()


def test_in_a_narrow_window_data_and_model_take_turns(opened, qtbot):
    bench = opened.bench
    opened.resize(960, 520)
    qtbot.waitUntil(bench.data.isHidden)
    assert opened.width() == 960
    opened.menu_actions["show_data"].trigger()
    assert (bench.data.isVisible(), bench.model.isVisible()) == (True, False)
    opened.resize(1366, 730)
    qtbot.waitUntil(bench.model.isVisible)


def test_an_unexpected_error_is_logged_and_the_work_kept(fitted, qtbot, settle, tmp_path):
    fitted.workspace.jobs.start("faulty", lambda task: 1 / 0)
    qtbot.waitUntil(lambda: fitted.crashes.dialog is not None)
    fitted.crashed.clear()
    settle(fitted)
    fitted.crashes.dialog.copy.click()
    assert "ZeroDivisionError" in QApplication.clipboard().text()
    assert "ZeroDivisionError" in (tmp_path / "app" / "countwise.log").read_text("utf-8")
    assert list((tmp_path / "app" / "recovery").glob("*.countwise"))


def test_the_manual_opens_on_f1_and_searches(window, qtbot, monkeypatch, tmp_path):
    (tmp_path / "models.md").write_text("# Models\n\nA hurdle has two parts.")
    (tmp_path / "tutorial.md").write_text("# Start here\n\nSee [models](models.md).")
    monkeypatch.setattr(manual, "manual_folder", lambda: tmp_path)
    qtbot.keyClick(window, Qt.Key.Key_F1)
    dialog = window.findChild(manual.ManualDialog)
    assert dialog.reader.toPlainText().startswith("Start here")
    dialog.search.setText("HURDLE")
    assert dialog.reader.textCursor().selectedText() == "hurdle"


def test_every_page_of_the_manual_has_its_tables_pictures_and_links(window):
    dialog, folder = manual.ManualDialog(window), manual.manual_folder()
    pages = {page.name: page.read_text("utf-8") for page in folder.glob("*.md")}
    assert "models.md" in pages
    dialog.reader.setFixedHeight(100)  # so that a short page must scroll too, in any font
    for name, text in pages.items():
        dialog.reader.anchorClicked.emit(QUrl(name))
        document = dialog.reader.document()
        assert document.firstBlock().text() == text.partition("\n")[0].removeprefix("# ")
        rules = re.findall(r"^ *\|[-:| ]+\|$", text, re.MULTILINE)
        assert len(document.rootFrame().childFrames()) == len(rules), name
        for picture, target in re.findall(r"(!?)\[[^]]+\]\(((?!http)[^) ]*(?:\.md|\.png|#)[^)]*)\)", text):
            page, _, heading = target.partition("#")
            if picture:
                assert 0 < dialog.reader.loadResource(0, QUrl(target)).width() < dialog.reader.width()
                continue
            assert (page or name) in pages, f"{name} links to {target}"
            if heading:
                dialog.reader.verticalScrollBar().setValue(0)
                dialog.reader.anchorClicked.emit(QUrl(f"{page or name}#{heading}"))
                assert dialog.reader.verticalScrollBar().value() > 0, f"{name} links to {target}"


def test_the_roles_never_overlap_on_a_small_screen(fitted, respec, settle, qtbot):
    respec(fitted, formula="visits ~ age * sex * years | age + sex + years", time="age")
    for fold in fitted.bench.model.findChildren(Fold):
        fold.toggle.setChecked(True)
    settle(fitted)
    board, formula = fitted.bench.model.parts[:2]

    def apart():
        boxes = [own.geometry() for own in (*board.boxes, *board.findChildren(QLabel))]
        assert all(map(board.rect().contains, boxes))
        assert not any(one.intersects(other) for one, other in combinations(boxes, 2))
        assert board.geometry().bottom() < formula.y()

    qtbot.waitUntil(apart)


def test_a_report_holds_the_chosen_sections(fitted, monkeypatch, answer, settle, tmp_path):
    def fill_in(dialog):
        dialog.kinds.setCurrentText("Web page")
        dialog.lengths.setCurrentIndex(1)
        for key, box in dialog.sections.items():
            box.setChecked(key == "compare")
        return dialog.DialogCode.Accepted

    monkeypatch.setattr(ExportReportDialog, "exec", fill_in)
    answer("file_to_save", path := tmp_path / "report.html")
    fitted.menu_actions["export_report"].trigger()
    settle(fitted)
    assert path.read_text("utf-8").count("<h2") == 1


def test_analyses_are_compared_side_by_side(fitted, respec, settle):
    fitted.workspace.runner.set_automatic(False)
    fitted.workspace.duplicate_analysis()
    respec(fitted, exposure="years")
    dialog = CompareDialog(fitted.workspace, fitted)
    dialog.show()
    settle(fitted)
    dialog.tabs.choose("summary")
    settle(fitted)
    assert [side.differences.text() for side in dialog.sides] == ["Exposure: none", "Exposure: years"]
    assert [side.run.result.spec.exposure for side in dialog.sides] == [None, "years"]
    assert all(len(side.page.contents) > 1 for side in dialog.sides)
    dialog.reject()


def test_differences_are_put_in_the_windows_words(fitted):
    study = fitted.workspace.study
    spec = replace(study.spec, se="robust", predictor_lags=(("age", 1),), at=((("age", "3"), ("sex", "f")),))
    assert differences(replace(study, spec=spec), study) == [
        "Lags of predictors: age = 1",
        "Standard errors: robust",
        "Predictions for: age = 3, sex = f",
    ]
    other = replace(study, spec=DistributionSpec(column="age"))
    assert differences(other, study)[:2] == ["Fit distributions", "Column: age"]


def test_edits_that_are_not_listed_are_counted(opened):
    study = opened.workspace.study
    edits = tuple(SetCell("age", row, "1") for row in range(1, 7))
    assert differences(replace(study, edits=edits[:5]), study)[-1] == "and 1 more change to the data"
    assert differences(replace(study, edits=edits), study)[-1] == "and 2 more changes to the data"


def test_find_brings_back_a_hidden_data_panel(opened, qtbot):
    opened.menu_actions["show_data"].trigger()
    qtbot.keyClick(opened, Qt.Key.Key_F, Qt.KeyboardModifier.ControlModifier)
    assert opened.bench.data.find_bar.isVisible()


def test_the_edit_menu_and_its_keys_act_where_the_cursor_is(opened, qtbot, settle):
    (menu,) = (menu for menu in opened.findChildren(QMenu) if menu.title() == "&Edit")
    entries = {action.text().replace("&", ""): action for action in menu.actions()}
    table, clipboard = opened.bench.data.table, QApplication.clipboard()
    table.setFocus()
    table.go_to(0, 1)
    entries["Copy"].trigger()
    settle(opened)
    assert clipboard.text().strip() == "31"
    table.go_to(1, 1)
    qtbot.keySequence(table, QKeySequence.StandardKey.Copy)
    settle(opened)
    assert clipboard.text().strip() == "45"
    opened.bench.data.find_bar.begin()
    box = QApplication.focusWidget()
    box.setText("old")
    for name in ("Select all", "Cut", "Paste", "Paste"):
        entries[name].trigger()
    assert box.text() == "oldold"


def test_column_headers_grow_with_the_font(opened, clinic, settle):
    table = opened.bench.data.table
    font = table.font()
    font.setPointSizeF(2 * font.pointSizeF())
    table.setFont(font)
    table.header.setFont(font)
    opened.commands.open(clinic)
    settle(opened)
    for place, name in enumerate(opened.workspace.dataset.names):
        assert table.columnWidth(place) > table.fontMetrics().horizontalAdvance(name) + 20
