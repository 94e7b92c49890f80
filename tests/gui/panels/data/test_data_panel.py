import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QDialog, QLineEdit, QPushButton

from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing.edits import ComputeColumn, FilterRows, MergeLevels, SetCell
from gui.mime import unpack_columns
from gui.panels.data.cells import brief
from gui.panels.data.lookups import profile
from gui.panels.data.panel import DataPanel
from gui.session.state import State, Study
from gui.workspace import Workspace

Key = Qt.Key
CTRL = Qt.KeyboardModifier.ControlModifier


class User:
    """Works the panel, waiting for each step's background work."""

    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.workspace = Workspace()
        self.workspace.runner.set_automatic(False)
        self.problems = []
        self.workspace.refused.connect(self.problems.append)
        self.workspace.jobs.crashed.connect(self.problems.append)
        self.panel = DataPanel(self.workspace)
        self.table, self.model = self.panel.table, self.panel.model
        qtbot.addWidget(self.panel)
        self.panel.resize(700, 500)
        with qtbot.waitActive(self.panel):
            self.panel.show()

    def open(self, dataset):
        self.workspace.begin(State(dataset, (Study("Main", (), RegressionSpec(), dataset),)))
        self.table.setFocus()
        self.wait()

    def wait(self):
        self.qtbot.waitUntil(lambda: not self.workspace.jobs.busy)
        self.panel.grab()

    def apply(self, edit):
        self.workspace.apply_edit(edit)
        self.wait()

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(QApplication.focusWidget(), key, modifier)
        QApplication.processEvents()
        self.wait()

    def type(self, text):
        for character in text:
            self.qtbot.keyClicks(QApplication.focusWidget(), character)
        self.press(Key.Key_Return)

    def choose(self, menu, *titles):
        menu.aboutToShow.emit()
        for title in titles:
            action = next(action for action in menu.actions() if action.text().startswith(title))
            menu = action.menu()
        action.trigger()
        self.wait()

    def click_row(self, row, modifier=Qt.KeyboardModifier.NoModifier):
        point = QPoint(5, self.table.rowViewportPosition(row) + 5)
        self.qtbot.mouseClick(self.table.numbers.viewport(), Qt.MouseButton.LeftButton, modifier, point)

    def on_column(self, place, *titles):
        self.table.go_to_column(place)
        self.choose(self.panel.column_menu, *titles)

    @property
    def dialog(self):
        return next((dialog for dialog in self.panel.findChildren(QDialog) if dialog.isVisible()), None)

    def confirm(self):
        self.dialog.accept()
        self.wait()

    def shown(self, place):
        return "|".join(self.model.index(row, place).data() for row in range(self.model.rowCount()))


@pytest.fixture
def user(qtbot, patients):
    made = User(qtbot)
    made.open(patients)
    yield made
    made.workspace.close()
    assert made.problems == []


def test_headers_tell_kind_range_and_missing(user):
    about = user.model.headerData(0, Qt.Orientation.Horizontal, Qt.ItemDataRole.AccessibleDescriptionRole)
    assert about == "visits (count)\nVisits in a year\nFrom 0 to 12\n1 missing"


@pytest.mark.parametrize(("levels", "words"), [(("a",), "1 level"), (("a", "b"), "2 levels")])
def test_a_header_counts_the_levels(levels, words):
    column = Column("x", Kind.CATEGORY, np.arange(len(levels), dtype=float), levels)
    assert profile(column).extent == f"{words}; the reference is “a”"


def test_a_block_is_pasted_and_cleared_as_one_step(user):
    user.on_column(0, "Sort descending")
    QApplication.clipboard().setText("20\t61\r\n10\t\r\n")
    user.table.go_to(0, 0)
    user.press(Key.Key_V, CTRL)
    assert (user.shown(0), user.shown(1)) == ("20|10|1|0|", "61||-99|34|62")
    user.press(Key.Key_Down, Qt.KeyboardModifier.ShiftModifier)
    user.press(Key.Key_Right, Qt.KeyboardModifier.ShiftModifier)
    user.press(Key.Key_Delete)
    assert user.shown(0) == "1|0|||"
    user.workspace.undo()
    user.workspace.undo()
    assert user.workspace.edits == ()


@pytest.mark.parametrize(("text", "cause"), [("1\tmany", "not a number"), ("1\n" * 6, "past the edge")])
def test_a_paste_that_does_not_fit_changes_nothing(user, text, cause):
    QApplication.clipboard().setText(text)
    user.table.go_to(0, 0)
    user.press(Key.Key_V, CTRL)
    assert cause in user.problems.pop()
    assert user.workspace.edits == ()


def test_typing_in_a_sorted_table_edits_the_row_on_show(user):
    user.on_column(0, "Sort descending")
    assert user.shown(0) == "12|3|1|0|"
    user.table.go_to(0, 1)
    user.type("29")
    assert user.workspace.edits == (SetCell("age", 6, "29"),)
    assert user.table.currentIndex().row() == 1
    user.workspace.undo()
    user.on_column(0, "Back to")
    assert user.shown(1) == "34|51|-99|28|62"


def test_a_sort_follows_edits_but_an_open_editor_keeps_its_row(user):
    user.on_column(0, "Sort ascending")
    user.table.go_to(0, 1)
    user.press(Key.Key_F2)
    user.apply(SetCell("visits", 2, "50"))
    assert user.shown(0) == "1|3|12|50|"
    user.type("35")
    assert user.workspace.edits[-1] == SetCell("age", 2, "35")


def test_categories_sort_by_name_and_bad_cells_come_last(user):
    user.apply(MergeLevels("home region", ("East",), "west"))
    user.on_column(3, "Sort ascending")
    assert user.shown(3) == "North|North|South|west|"
    user.on_column(2, "Sort descending")
    assert user.shown(2) == "3|2|1.5|0.5|two"


def test_a_bad_cell_is_corrected_or_marked_missing_from_its_banner(user):
    assert user.panel.flagged.message.text() == "Row 3 of “dose” is not a number: “two”."
    user.panel.flagged.correct.click()
    user.type("2")
    assert (user.shown(2), user.panel.flagged.isHidden()) == ("1.5|2|2|0.5|3", True)
    user.workspace.undo()
    user.panel.flagged.mark.click()
    user.wait()
    assert user.shown(2) == "1.5||2|0.5|3"


def test_delete_makes_a_cell_missing_and_a_word_is_refused(user):
    user.press(Key.Key_Delete)
    user.type("few")
    assert user.shown(0) == "|3|1|12|"
    assert "“few” is not a number" in user.problems.pop()


def test_rows_left_out_give_their_reason_as_plain_text(user):
    user.workspace.set_spec(RegressionSpec(formula="visits ~ dose"))
    user.apply(FilterRows("0<age"))
    tips = [user.model.index(row, 0).data(Qt.ItemDataRole.ToolTipRole) for row in range(5)]
    assert tips[:2] == ["", ""]
    assert "by the filter: 0&lt;age" in tips[2]
    assert "no value for “visits”" in tips[4]


def test_leaving_out_a_row_adds_to_the_filter(user):
    user.apply(FilterRows("age > 50 or visits < 2"))
    user.click_row(1)
    user.click_row(4, CTRL)
    user.choose(user.panel.cell_menu, "Leave out these 2 rows")
    assert user.workspace.dataset.included.tolist() == [True, False, True, False, False]


def test_find_goes_round_the_matches_then_tries_column_names(user):
    bar, visited = user.panel.find_bar, []
    user.panel.find_bar.begin()
    user.type("3")
    for _ in range(3):
        visited.append(
            (user.table.currentIndex().row(), user.table.currentIndex().column(), bar.tally.text())
        )
        user.press(Key.Key_Return)
    assert visited == [(1, 0, "1 of 2"), (4, 2, "2 of 2"), (1, 0, "1 of 2")]
    for text, place, tally in (("sou", 3, "1 of 1"), ("2024-03-01", 4, "1 of 1"), ("dos", 2, "Column")):
        bar.begin()
        user.type(text)
        assert (user.table.currentIndex().column(), bar.tally.text()) == (place, tally)


def test_clicked_headers_are_copied_with_names_and_dragged_together(user):
    header = user.table.header
    for place, modifier in ((0, Qt.KeyboardModifier.NoModifier), (1, Qt.KeyboardModifier.ShiftModifier)):
        point = QPoint(header.sectionViewportPosition(place) + 20, 10)
        user.qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, modifier, point)
    user.press(Key.Key_C, CTRL)
    assert QApplication.clipboard().text() == "visits\tage\n0\t34\n3\t51\n1\t-99\n12\t28\n\t62"
    assert unpack_columns(header.drag_of(1).mimeData()) == ["visits", "age"]
    assert unpack_columns(header.drag_of(3).mimeData()) == ["home region"]


def test_a_dialog_stays_open_until_its_edit_works(user):
    user.panel.commands.compute()
    user.dialog.name.setText("double")
    user.dialog.expression.setText("2 * visit")
    user.confirm()
    assert "Did you mean “visits”" in user.dialog.status.text()
    user.dialog.expression.insert("s")
    user.confirm()
    assert user.dialog is None
    assert (user.table.column.name, user.shown(5)) == ("double", "0|6|2|24|")
    user.table.edit_cell()
    assert not user.table.viewport().findChildren(QLineEdit)
    user.on_column(5, "Remove this column")
    assert user.model.columnCount() == 5


def test_a_filter_is_built_from_the_lists_and_previewed(user):
    user.panel.commands.filter()
    dialog = user.dialog
    for picker, row in ((dialog.columns, 3), (dialog.pieces, 0), (dialog.levels, 1)):
        picker.setCurrentIndex(picker.model().index(row, 0))
        user.qtbot.keyClick(picker, Key.Key_Space)
    user.qtbot.waitUntil(lambda: dialog.status.text() == "Keeps 2 of 5 rows.")
    user.confirm()
    assert user.panel.filter_line.text() == '2 kept: `home region` = "North"'


def test_column_edits_from_the_menu_are_listed(user):
    user.workspace.set_spec(RegressionSpec(references=(("home region", "East"),)))
    user.on_column(0, "Treat as", "Category")
    user.on_column(1, "Declare a missing")
    user.dialog.code.setText("-99")
    user.confirm()
    for title, rows in (("Merge", (0, 2)), ("Set the reference", (1,))):
        user.on_column(3, title)
        for row in rows:
            user.dialog.levels.setCurrentIndex(user.dialog.levels.model().index(row, 0))
        user.confirm()
    assert user.workspace.dataset.column("home region").levels == ("North", "East / South")
    assert user.workspace.spec.references == ()
    user.panel.edits_button.click()
    assert user.dialog.edits.model().stringList()[:2] == [
        "1. Treat “visits” as a category",
        "2. Treat “-99” in “age” as missing",
    ]


def test_searching_many_levels_keeps_those_chosen(user):
    levels = tuple(f"site {number}" for number in range(5_000))
    user.open(
        Dataset("sites", (Column("site", Kind.CATEGORY, np.arange(5_000.0), levels),), np.arange(5_000))
    )
    user.on_column(0, "Merge")
    view = user.dialog.levels
    for text in ("e 12", "4321"):
        user.dialog.search.setText(text)
        user.qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(10, 8))
    user.confirm()
    assert user.workspace.edits == (MergeLevels("site", ("site 12", "site 4321"), "site 12 / site 4321"),)


def test_levels_are_reordered_and_cells_keep_their_text(user):
    dose = Column("dose", Kind.CATEGORY, np.arange(3.0), ("high", "low", "medium"))
    user.open(Dataset("doses", (dose,), np.arange(3)))
    user.on_column(0, "Reorder")
    for move in (user.dialog.up, user.dialog.down, user.dialog.down, user.dialog.down):
        move.click()
    user.confirm()
    assert user.workspace.dataset.column("dose").levels == ("low", "medium", "high")
    assert user.shown(0) == "high|low|medium"


def test_a_waiting_question_is_answered_from_the_menu(user, answer):
    day = Column("day", Kind.DATE, np.array([np.nan]), bad_cells={0: "03/04/2024"}, doubts=("date-order",))
    user.open(Dataset("days", (day,), np.arange(1)))
    answer("choose", 1)
    user.on_column(0, "Answer")
    assert user.shown(0) == "2024-03-04"
    user.workspace.undo()
    user.wait()
    next(own for own in user.panel.findChildren(QPushButton) if own.text() == "Say which…").click()
    user.wait()
    assert user.shown(0) == "2024-03-04"


def test_undoing_the_column_that_sorts_the_table_unsorts_it(user):
    user.apply(ComputeColumn("back", "-row()"))
    user.on_column(5, "Sort ascending")
    assert user.shown(0) == "|12|1|3|0"
    user.workspace.undo()
    assert user.shown(0) == "0|3|1|12|"


def test_a_command_takes_in_the_cell_being_typed(user):
    user.press(Key.Key_7)
    user.workspace.finishing.emit()
    user.wait()
    assert user.workspace.edits == (SetCell("visits", 2, "7"),)


@pytest.mark.parametrize(
    ("values", "expected"),
    [([1.5, 2, -0.25], ["1.50", "2.00", "-0.25"]), ([1 / 3, 2 / 3, 1e-9], ["0.3333", "0.6667", "1e-09"])],
)
def test_numbers_line_up_and_none_is_rounded_to_zero(values, expected):
    column = Column("x", Kind.NUMBER, np.array(values))
    assert [brief(column, row) for row in range(3)] == expected


def test_a_long_table_reads_only_the_cells_in_view(user, monkeypatch):
    size = 3_000_000
    user.open(Dataset("long", (Column("y", Kind.COUNT, np.arange(size) % 7.0),), np.arange(size) + 2))
    asked = []
    position, flags = user.model.position, type(user.model).flags
    monkeypatch.setattr(user.model, "position", lambda row: asked.append(row) or position(row))
    monkeypatch.setattr(type(user.model), "flags", lambda *cell: asked.append(0) or flags(*cell))
    user.workspace.cells_pointed.emit("y", np.array([2_500_000]))
    assert user.table.viewport().rect().contains(user.table.visualRect(user.table.currentIndex()))
    assert user.table.position == 2_500_000
    user.press(Key.Key_A, CTRL)
    user.press(Key.Key_C, CTRL)
    assert "Export the data instead" in user.problems.pop()
    user.click_row(2_500_001)
    assert user.table.selected() == ([range(2_500_001, 2_500_002)], [0])
    assert len(asked) < 5_000
