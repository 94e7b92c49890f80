import datetime
import multiprocessing
import zipfile

import openpyxl
import pytest
import xlsxwriter

from engine.data import limits
from engine.data.reading import load
from engine.data.reading.options import Ambiguous, ReadOptions
from engine.errors import Cancelled, InputError
from engine.progress import Progress

TABLE = [
    ["seen", "grazed", "area", 2020],
    [datetime.date(2024, 3, 4), True, 1.234, 3],
    [datetime.datetime(2024, 3, 5, 6, 30), False, "2,5", "4"],
    ["2024-03-06", True, "#DIV/0!", 0],
]
CELLS = {
    "seen": ["2024-03-04", "2024-03-05 06:30:00", "2024-03-06"],
    "grazed": ["TRUE", "FALSE", "TRUE"],
    "area": ["1.234", "2.5", ""],
    "2020": ["3", "4", "0"],
}


@pytest.fixture
def save(tmp_path):
    def save(name="book.xlsx", change=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        if change:
            change(sheet)
        book.save(tmp_path / name)
        return tmp_path / name

    return save


def test_a_table_at_b4_behind_a_notes_sheet(save, read_path, shown):
    rows = [[], [None, "Nests"], [], *([None, *row] for row in TABLE)]
    reading = read_path(save(Blank=[], About=[["name", "meaning"]] * 30, Data=rows))
    assert shown(reading) == CELLS
    assert reading.dataset.row_numbers.tolist() == [5, 6, 7]
    assert reading.sheets == ("Blank", "About", "Data")
    assert reading.summary.startswith("Sheet “Data”, header in row 4")
    assert "“About”" in reading.dataset.notes[0]


def test_a_sheet_can_be_named(save, read_path):
    path = save(First=TABLE, Second=[["y"], [7]])
    assert read_path(path, sheet="second").dataset.names == ("y",)
    with pytest.raises(InputError, match="“First”, “Second”"):
        read_path(path, sheet="Third")


def test_content_counts_and_not_the_name(save, read_path, read, shown):
    assert shown(read_path(save("book.csv", Data=TABLE))) == CELLS
    assert shown(read("g\ty\na\t1\n", name="export.xls")) == {"g": ["a"], "y": ["1"]}


def test_a_merged_cell_belongs_to_all_its_rows(save, read_path, shown):
    rows = [["site", "y"], ["a", 1], [None, 2], ["b", 4], [None, 5]]
    reading = read_path(save(change=lambda sheet: sheet.merge_cells("A2:A3"), Data=rows))
    assert shown(reading)["site"] == ["a", "a", "b", ""]


def test_merged_cells_in_opendocument(tmp_path, read_path, shown):
    def cell(text, more=""):
        return (
            f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'
        )

    margin, covered = '<table:table-cell table:number-columns-repeated="2"/>', "<table:covered-table-cell/>"
    merged = cell("a", 'table:number-rows-spanned="2" table:number-columns-spanned="1"')
    rows = [cell("site") + cell("y"), merged + cell(1), covered + cell(2), cell("b") + cell(4)]
    body = f'<table:table-row table:number-rows-repeated="3">{margin}</table:table-row>' + "".join(
        f"<table:table-row>{margin}{row}</table:table-row>" for row in rows
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="S">'
            f"{body}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert shown(read_path(tmp_path / "a.ods")) == {"site": ["a", "a", "b"], "y": ["1", "2", "4"]}


def test_calamine_judges_what_is_a_workbook(save, read_path, shown, tmp_path):
    path = save(Data=TABLE)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "flat.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name.replace("xl/", ""), old.read(name).replace(b"xl/", b""))
    assert shown(read_path(tmp_path / "flat.xlsx")) == CELLS
    content = bytearray(path.read_bytes())
    content[10] ^= 1  # the time in the first member's own header, which the directory repeats
    path.write_bytes(content)
    assert shown(read_path(path)) == CELLS
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("a.csv", "y\n1\n")
    with pytest.raises(InputError, match="not a workbook"):
        read_path(tmp_path / "other.zip")


def test_durations_are_hours(save, read_path):
    data = read_path(save(Data=[["effort"], *([datetime.timedelta(hours=h)] for h in (2, 26.5))])).dataset
    assert (data.column("effort").values.tolist(), "hours" in data.notes[0]) == ([2, 26.5], True)


def test_an_impossible_date_is_a_bad_cell(save, read_path):
    def spoil(sheet):
        sheet["A3"].value, sheet["A3"].number_format = 20240305_000, "yyyy-mm-dd"

    assert list(read_path(save(change=spoil, Data=TABLE)).dataset.column("seen").bad_cells) == [1]


def test_a_second_table_under_the_first(save, read_path, shown):
    path = save(Data=[*TABLE, [], ["Areas"], ["site", "people"], ["a", 300]])
    with pytest.raises(Ambiguous, match="row 6, with “Areas”"):
        read_path(path)
    assert shown(read_path(path, tables="first")) == CELLS


def test_true_and_a_date_among_numbers_are_flagged(save, read_path):
    rows = [["y"], [1], [True], [datetime.date(2024, 1, 2)], [3], [0]]
    assert read_path(save(Data=rows)).dataset.column("y").bad_cells == {1: "TRUE", 2: "2024-01-02"}


def test_refusals(save, read_path, monkeypatch):
    with pytest.raises(InputError, match="empty"):
        read_path(save(Data=[]))
    with pytest.raises(InputError, match="stray cell"):
        read_path(save(change=lambda sheet: sheet.cell(1_000_000, 16_000, 1), Data=TABLE))
    path = save(Data=TABLE)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="unpacks"):
        read_path(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="damaged"):
        read_path(path)


def test_a_large_workbook_is_read_in_a_child_that_cancel_ends(save, read_path, shown, monkeypatch):
    monkeypatch.setattr(load, "_QUICK_BYTES", 0)
    path = save(Data=TABLE, Doubt=[["g", "x"], ["a", 1], ["Total", 5]])
    assert shown(read_path(path)) == CELLS
    with pytest.raises(Ambiguous, match="Total, 5"):
        read_path(path, sheet="Doubt")
    progress = Progress(lambda *_: progress.cancel())
    with pytest.raises(Cancelled):
        load.read_file(path, ReadOptions(), progress)
    assert not multiprocessing.active_children()


def test_a_formula_without_its_result_is_neither_blank_nor_zero(save, read_path, tmp_path):
    path = save(Plain=[["y"], [1]], Sums=[["x", "y"], [1, 2], [3, "=A3*2"]])
    assert read_path(path, sheet="Plain").dataset.n_rows == 1
    with pytest.raises(InputError, match="Cell B3 holds a formula"):
        read_path(path, sheet="Sums")

    def with_results(*results):
        with xlsxwriter.Workbook(tmp_path / "written.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write(0, 0, "y")
            for row, result in enumerate(results, 1):
                sheet.write_formula(row, 0, "=ROW()-2", None, result)
        return read_path(tmp_path / "written.xlsx").dataset.column("y").values.tolist()

    assert with_results(0, 1) == [0, 1]
    with pytest.raises(InputError, match="Cell A2 holds a formula"):
        with_results(0, 0)


def test_dates_that_a_spreadsheet_program_turned_round_are_flagged(save, read_path):
    typed = [["13/03/2020"], ["14/03/2020"]]
    turned = [["day"], [datetime.date(2020, 11, 3)], [datetime.date(2020, 12, 3)], *typed]
    assert list(read_path(save(Data=turned)).dataset.column("day").bad_cells) == [0, 1]
    sound = [["day"], [datetime.date(2020, 3, 11)], [datetime.date(2020, 3, 12)], *typed]
    assert not read_path(save(Data=sound)).dataset.column("day").bad_cells
