import openpyxl
import pytest
from PySide6.QtCore import Qt

from engine.data.reading.options import ReadOptions
from gui.dialogs.import_options import ImportOptionsDialog


@pytest.fixture
def open_dialog(qtbot):
    dialogs = []

    def open_dialog(path):
        dialogs.append(ImportOptionsDialog(path, ReadOptions(), None))
        qtbot.addWidget(dialogs[-1])
        dialogs[-1].show()
        return dialogs[-1]

    yield open_dialog
    for dialog in dialogs:
        dialog.reject()


def test_all_questions_are_answered_in_place_with_their_cells_in_view(qtbot, tmp_path, open_dialog):
    path = tmp_path / "counts.csv"
    path.write_text("seen;g;y\n" + "03/04/2024;Aa;1\n05/06/2024;aa;2\n" * 600 + ";Mean;1,5\n")
    dialog = open_dialog(path)
    qtbot.waitUntil(dialog.questions.isVisible)
    assert {key[:2] for key in dialog.questions.buttons} == {
        ("totals", ""),
        ("date-order", "seen"),
        ("case", "g"),
    }
    last = dialog.table.rowCount() - 1
    assert (dialog.table.verticalHeaderItem(last).text(), dialog.table.item(last, 1).text()) == (
        "1202",
        "Mean",
    )
    assert not dialog.open_button.isEnabled()
    for key in (("totals", "", "drop"), ("date-order", "seen", "mdy")):
        dialog.questions.buttons[key].click()
        qtbot.waitUntil(dialog.open_button.isEnabled)
        assert dialog.questions.buttons[key].isChecked()
    assert dialog.table.item(0, 0).text() == "2024-03-04"
    with qtbot.waitSignal(dialog.accepted):
        dialog.open_button.click()
    assert dialog.options == ReadOptions(answers=(("totals", "", "drop"), ("date-order", "seen", "mdy")))


def test_accented_words_follow_the_encoding(qtbot, tmp_path, open_dialog):
    path = tmp_path / "counts.csv"
    path.write_bytes("city,y\nŁódź,1\nOpole,2\n".encode("cp1250"))
    dialog = open_dialog(path)
    qtbot.waitUntil(dialog.accented.isVisible)
    box = dialog.lists["encoding"]
    for name, word in (("Western European", "£ódŸ"), ("Central European", "Łódź")):
        box.setCurrentText(name)
        box.activated.emit(box.currentIndex())
        qtbot.waitUntil(lambda word=word: word in dialog.accented.text())


def test_the_preview_follows_the_header_row(qtbot, tmp_path, open_dialog):
    path = tmp_path / "counts.csv"
    path.write_text("g,y\na,1\nb,2\n")
    dialog = open_dialog(path)
    qtbot.waitUntil(lambda: dialog.table.rowCount() == 2)
    dialog.header_row.setValue(2)
    qtbot.waitUntil(lambda: dialog.table.rowCount() == 1)
    assert dialog.table.verticalHeaderItem(0).text() == "3"
    dialog.has_header.click()
    qtbot.waitUntil(lambda: dialog.table.rowCount() == 3)
    assert dialog.summary.text().startswith("No header")


def test_another_sheet_can_be_chosen_after_an_error(qtbot, tmp_path, open_dialog):
    book = openpyxl.Workbook()
    book.active.append(["a long header", "and", "no", "rows"])
    names = book.create_sheet("Names")
    for cell in ("site", "Alder"):
        names.append([cell])
    book.save(tmp_path / "book.xlsx")
    dialog = open_dialog(tmp_path / "book.xlsx")
    qtbot.waitUntil(dialog.lists["sheet"].isVisible)
    assert "no rows" in dialog.banner.text
    qtbot.keyClick(dialog.lists["sheet"], Qt.Key.Key_End)
    qtbot.waitUntil(dialog.open_button.isEnabled)
    assert (dialog.options.sheet, dialog.table.item(0, 0).text()) == ("Names", "Alder")
