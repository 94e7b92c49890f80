import csv
import datetime

import numpy as np
import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from engine.data import export
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing.applying import apply_edits
from engine.data.editing.edits import FilterRows
from engine.data.export import clipboard_text, export_data
from engine.errors import Cancelled, InputError
from engine.progress import Progress

TEXTS = ("=1+1", "+44 20", "-a", "@home", "{=A1}", "<r>a & b</r>", 'a,"b"\nc', "東京", "-5")


def table(*columns):
    return Dataset("data", columns, np.arange(len(columns[0].values)) + 2)


def texts():
    return table(Column("=name", Kind.CATEGORY, np.arange(len(TEXTS), dtype=float), TEXTS))


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_csv_has_every_row_and_digit(patients, tmp_path):
    extra = Column("Age", Kind.NUMBER, np.array([0.1 + 0.2, np.nan, 1e-20, 1, 2]))
    export_data(apply_edits(patients, [FilterRows("age > 40")]), [extra], tmp_path / "out.CSV", Progress())
    rows = read_csv(tmp_path / "out.CSV")
    assert rows[:3] == [
        ["visits", "age", "dose", "home region", "seen", "passes_filter", "Age_new"],
        ["0", "34", "1.5", "North", "2024-01-31", "0", "0.30000000000000004"],
        ["3", "51", "two", "South", "2024-02-29", "1", ""],
    ]
    assert len(rows) == 6


@example([np.inf, 0.1 + 0.2, np.nan, -np.inf, 100.0, 1e16])
@given(st.lists(st.floats(), min_size=1))
def test_numbers_come_back_exactly(tmp_path_factory, numbers):
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    export_data(table(Column("x", Kind.NUMBER, np.array(numbers))), [], path, Progress())
    np.testing.assert_array_equal([float(text or "nan") for (text,) in read_csv(path)[1:]], numbers)


def test_workbook_cells_keep_their_types(patients, tmp_path):
    export_data(patients, [], tmp_path / "out.xlsx", Progress())
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)
    assert rows[2] == (3, 51, "two", "South", datetime.datetime(2024, 2, 29))
    assert rows[5] == (None, 62, 3, "East", None)


def test_what_excel_cannot_hold_is_written_as_text(tmp_path):
    odd = table(Column("day", Kind.DATE, np.array([-40_000.0])), Column("x", Kind.NUMBER, np.array([np.inf])))
    export_data(odd, [], tmp_path / "out.xlsx", Progress())
    assert list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)[1] == ("1860-06-26", "inf")


def test_text_stays_text_in_a_workbook(tmp_path):
    export_data(texts(), [], tmp_path / "out.xlsx", Progress())
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ("=name", *TEXTS)]


def test_text_stays_text_in_csv_and_on_the_clipboard(tmp_path):
    export_data(texts(), [], tmp_path / "out.csv", Progress())
    expected = ["'=name", "'=1+1", "'+44 20", "'-a", "'@home", *TEXTS[4:]]
    assert [row[0] for row in read_csv(tmp_path / "out.csv")] == expected
    assert clipboard_text(texts().columns, np.array([7, 0]), False, Progress()) == "東京\n'=1+1"


@pytest.mark.parametrize(("name", "message"), [("out.xlsx", "1,048,576 rows.*CSV"), ("out.ods", "neither")])
def test_refusals(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        export_data(table(Column("x", Kind.COUNT, np.zeros(2**20))), [], tmp_path / name, Progress())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_cancelling_keeps_the_old_file(patients, tmp_path, name):
    (tmp_path / name).write_text("old")
    progress = Progress(lambda *_: progress.cancel())
    with pytest.raises(Cancelled):
        export_data(patients, [], tmp_path / name, progress)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.filterwarnings("error")
def test_cancel_is_felt_part_way_through_a_workbook(tmp_path):
    reports = []
    progress = Progress(lambda _, done: (reports.append(done), done and progress.cancel()))
    with pytest.raises(Cancelled):
        export_data(table(Column("x", Kind.COUNT, np.zeros(100_000))), [], tmp_path / "data.xlsx", progress)
    assert (reports, list(tmp_path.iterdir())) == ([0, 0.2], [])


@example([(" a\r\n", 1e-300), ("_x0041_x0042_\x00\uffff", 1e22), ("]]></t>&amp;", np.nan)])
@given(st.lists(st.tuples(st.text(min_size=1), st.floats(allow_infinity=False)), min_size=1))
def test_a_workbook_gives_back_every_character_and_digit(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "cells.xlsx"
    words, numbers = zip(*rows, strict=True)
    named = Column("name", Kind.CATEGORY, np.arange(len(rows), dtype=float), words)
    export_data(table(named, Column("x", Kind.NUMBER, np.array(numbers))), [], path, Progress())
    found = list(openpyxl.load_workbook(path).active.values)[1:]
    assert [openpyxl.utils.escape.unescape(text) for text, _ in found] == list(words)
    np.testing.assert_array_equal(np.array([number for _, number in found], float), numbers)


def test_a_workbook_has_its_size_styles_and_rows_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_CELLS_AT_ONCE", 6)
    days = np.arange(5.0)
    columns = Column("day", Kind.DATE, days), Column("at", Kind.DATE, days + 0.5)
    export_data(table(*columns, Column("to", Kind.DATE, days)), [], tmp_path / "out.xlsx", Progress())
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx", read_only=True).active
    assert (sheet.calculate_dimension(), sheet["C1"].font.bold) == ("A1:C6", True)
    assert [cell.number_format for cell in sheet[6]] == ["yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd"]
    assert [row[1] for row in sheet.values][1:] == [datetime.datetime(1970, 1, d, 12) for d in range(1, 6)]
