import numpy as np
import pytest

from engine.data import limits
from engine.data.dataset import Kind
from engine.data.reading.load import read_file, read_text
from engine.data.reading.options import Ambiguous, ReadOptions
from engine.errors import Cancelled, InputError
from engine.progress import Progress

HEADER = "plot,habitat,area,nests\n"
ROWS = "P1,forêt,1250.5,3\nP2,dune,80.25,0\nP3,forêt,7,12\nP4,dune,2000.75,1\n"
CLEAN = HEADER + ROWS
CELLS = {
    "plot": ["P1", "P2", "P3", "P4"],
    "habitat": ["forêt", "dune", "forêt", "dune"],
    "area": ["1250.5", "80.25", "7", "2000.75"],
    "nests": ["3", "0", "12", "1"],
}
FRENCH = CLEAN.replace(",", ";").replace(".", ",")
QUOTED = "".join(",".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in CLEAN.splitlines())

# The file, and the number of its first row of data.
VARIANTS = {
    "clean": (CLEAN, 2),
    "windows": (("\ufeff" + CLEAN).replace("\n", "\r\n"), 2),
    "old mac": (CLEAN.replace("\n", "\r"), 2),
    "doubled line ends": (CLEAN.replace("\n", "\r\r\n"), 3),
    "no last line end": (CLEAN.strip(), 2),
    "end-of-file mark": (CLEAN + "\x1a", 2),
    "french": (FRENCH.encode("cp1252"), 2),
    "french with spaces for thousands": (FRENCH.replace("1250", "1\u202f250").replace("2000", "2 000"), 2),
    "french under a title with a comma": ("Nests, 2023\n" + FRENCH, 3),
    "german": (FRENCH.replace("1250", "1.250").replace("2000", "2.000"), 2),
    "thousands": (CLEAN.replace("1250.5", '"1,250.5"'), 2),
    "unicode text": (CLEAN.replace(",", "\t").encode("utf-16"), 2),
    "bars": (CLEAN.replace(",", "|"), 2),
    "aligned": (CLEAN.replace(",", "   ").replace("\n", " \n  "), 2),
    "spaces and decimal commas": (FRENCH.replace(";", " "), 2),
    "padded": (CLEAN.replace(",", " , "), 2),
    "quoted": (QUOTED, 2),
    "sep line": ("sep=;\n" + CLEAN.replace(",", ";"), 2),
    "trailing separators": (CLEAN.replace("\n", ",,\n"), 2),
    "trailing separators on data only": (HEADER + ROWS.replace("\n", ",\n"), 2),
    "starts at B4": ("Nests,,,,\n,,,,\n,,,,\n" + "".join(f",{x}\n" for x in CLEAN.splitlines()), 5),
    "title over two lines": ('"Nests\nof 2023",,,\n' + CLEAN, 3),
    "preamble": ("Source,Field team\nExported,2024-01-31\nRows,4\n" + CLEAN, 5),
    "wide preamble": ("Nests, by plot, habitat, and area\n\n" + CLEAN, 4),
    "long comments": ("# counted in May, June, July, and August\n" * 250 + CLEAN, 252),
    "grouped header": ("Place,,Measures,\n" + CLEAN, 3),
    "header on two rows": ("plot,habitat,Measures,\n,,area,nests\n" + ROWS, 3),
    "qualtrics": (
        HEADER + "Which plot?,Where?,How big?,How many?\n" + '"{""ImportId"":""Q""}",' * 4 + "\n" + ROWS,
        4,
    ),
    "no units": (HEADER + ",,-,-\n" + ROWS, 3),
    "rule": (HEADER + "----,----,----,----\n" + ROWS, 3),
    "units": (HEADER + ",,(m2),(n)\n" + ROWS, 3),
    "footnotes": (CLEAN + "\nCounted twice\nSource: field notes, 2023\n", 2),
    "footnote at once": (CLEAN + "* estimated,,,\n", 2),
    "prose at once": (CLEAN + "All plots were visited by two people\n", 2),
    "fenced": ("```csv\n" + CLEAN + "```\n", 3),
    "header repeated": (CLEAN.replace("P3", HEADER + "P3"), 2),
    "total and footnote": (CLEAN + "TOTAL:,,3338.5,16\n\nNote: provisional\n", 2),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_gives_the_clean_table(read, shown, variant):
    content, first_row = VARIANTS[variant]
    reading = read(content)
    assert shown(reading) == CELLS
    assert [column.kind for column in reading.dataset.columns] == ["category", "category", "number", "count"]
    assert reading.dataset.row_numbers[0] == first_row
    assert shown(read(content, **vars(reading.options))) == CELLS


def test_a_clean_file_has_a_summary_and_no_notes(read):
    reading = read(FRENCH)
    assert reading.summary == "Header in row 1, semicolon-separated, decimal comma, UTF-8"
    assert reading.dataset.notes == ()


def test_rows_are_numbered_as_in_a_spreadsheet(read):
    data = read('note,y\n"two\nlines",1\n\n,\nplain,2\n' + '"a, b\nc",3\n' * 60).dataset
    assert data.row_numbers.tolist() == [2, *range(5, 66)]
    assert data.column("note").levels == ("a, b c", "plain", "two lines")


def test_r_writes_a_short_header(read, shown):
    assert shown(read('"x" "y"\n"a" 1.5 3\n"b" NA 4\n')) == {
        "row name": ["a", "b"],
        "x": ["1.5", ""],
        "y": ["3", "4"],
    }


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("Nests, 2023\ng,y\na,1\nb,2\n", {"g": ["a", "b"], "y": ["1", "2"]}),
        ("Title,Nests\nAuthor,Me\n\ng,y\na,1\nb,2\n", {"g": ["a", "b"], "y": ["1", "2"]}),
        ("g,x,y\nopen,1,2\ncreated,,3\n", {"g": ["open", "created"], "x": ["1", ""], "y": ["2", "3"]}),
        ("# x y\n1 3\n2 4\n", {"x": ["1", "2"], "y": ["3", "4"]}),
        ("Plot name\nPlot 1\nPlot 2\nPlot 3\n", {"Plot name": ["Plot 1", "Plot 2", "Plot 3"]}),
        ("at\n2020-01-01 10:00\n2020-01-02 11:00\n", {"at": ["2020-01-01 10:00:00", "2020-01-02 11:00:00"]}),
        ("a,b\n+,-\n-,+\n", {"a": ["+", "-"], "b": ["-", "+"]}),
        ("g,y\n(none),\na,3\n", {"g": ["(none)", "a"], "y": ["", "3"]}),
        ("state\nopen\ncreated\ncreated\n", {"state": ["open", "created", "created"]}),
        ("g,x,y\na,1,2\nKey: brass,3,9\n", {"g": ["a", "Key: brass"], "x": ["1", "3"], "y": ["2", "9"]}),
        ("cases to date\n30000\n45000\n", {"cases to date": ["30000", "45000"]}),
        ("period\n2001-05\n2006-10\n", {"period": ["2001-05", "2006-10"]}),
        ("period\n2000-04\n2005-09\n2010-19\n", {"period": ["2000-04", "2005-09", "2010-19"]}),
        ("month\n2001-05\n2001-06\n", {"month": ["2001-05-01", "2001-06-01"]}),
        ("y\n3\n4\n", {"y": ["3", "4"]}),
        ("x\n1,5\n2,25\n3\n", {"x": ["1.5", "2.25", "3"]}),
        ("x\n1,5\nNA\n2,25\n", {"x": ["1.5", "", "2.25"]}),
        ("site\nSite 1\nSite 2\n", {"site": ["Site 1", "Site 2"]}),
        ("Counts\n\ny\n3\n4\n", {"y": ["3", "4"]}),
        (
            "g\ty\na,b\t1\nend of term\t2\na;b\t3\na,b\t4\n",
            {"g": ["a,b", "end of term", "a;b", "a,b"], "y": list("1234")},
        ),
        ("tags,y\na;b,1\nc;d,2\n", {"tags": ["a;b", "c;d"], "y": ["1", "2"]}),
        ("name;y\nLee, A;1\nRoy, B;2\n", {"name": ["Lee, A", "Roy, B"], "y": ["1", "2"]}),
        (
            'size,y\n5" pot,1\n6" pot,2\n7" pot,3\n',
            {"size": ['5" pot', '6" pot', '7" pot'], "y": list("123")},
        ),
        ("y,y,y_2,\n1,2,3,4\n", {"y": ["1"], "y_3": ["2"], "y_2": ["3"], "column D": ["4"]}),
        ("place,2019,2020\nA,1,2\nB,3,4\n", {"place": ["A", "B"], "2019": ["1", "3"], "2020": ["2", "4"]}),
        (",y\n0,5\n1,7\n", {"column A": ["0", "1"], "y": ["5", "7"]}),
        ("#,y\n1,5\n2,7\n", {"#": ["1", "2"], "y": ["5", "7"]}),
        ("g,y\na,several\nb,1\na,2\nd,4\n", {"g": list("abad"), "y": ["several", "1", "2", "4"]}),
        ("g,y\na,1\nb,2\nc,\n", {"g": list("abc"), "y": ["1", "2", ""]}),
        ("x,y\n1,2\nNA,NA\n3,4\n", {"x": ["1", "", "3"], "y": ["2", "", "4"]}),
        (
            "a,b,c,d,e\n1,,,,\n2,,,,\n3,4,5,6,7\n",
            {k: v.split(",") for k, v in zip("abcde", ["1,2,3", ",,4", ",,5", ",,6", ",,7"], strict=True)},
        ),
    ],
)
def test_awkward_shapes(read, shown, content, cells):
    assert shown(read(content)) == cells


@pytest.mark.parametrize("names", ["1,2,3", "0.5,1.0,2.0", "100,10,1", "7,3,9"])
def test_a_first_row_of_numbers_may_be_names_or_data(read, names):
    content = names + "\n5,0,2\n4,4,1\n"
    with pytest.raises(Ambiguous, match=r"(?s)--header-row 1.*--header-row 0"):
        read(content)
    assert read(content, header_row=1).dataset.names == tuple(names.split(","))
    assert read(content, header_row=0).dataset.n_rows == 3


LONG = "g,x,y\n" + "a,1,2\nb,3,4\n" * 150


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n,,\n", "empty"),
        (HEADER, "no rows"),
        (LONG + "c,5,6,7\n" + "a,1,2\n", "Row 302 has more cells"),
        ("g,x,y\nc,5,6,7\n" + "a,1,2\n" * 5, "Row 2 has more cells"),
        ("g,x,y\na,1,5,2\nb,2,5,3\n", "Row 2 has more cells"),
        (LONG + '"c,5,6\na,1,2\n', "row 302 is not closed"),
        (LONG + '"c,5,6\na,1,2\nb,3,4\n"d",1,1\n', "row 302 is not closed"),
        ('site,y\nNorth,1\n",2\n",3\nSouth,4\n', "row 3 .* ditto"),
        (LONG + 'c,",2\nd,",3\n', "row 302 .* ditto"),
        (LONG + '",",2\n', "row 302 .* ditto"),
        ("g x y\n" + "a 1 2\n" * 9 + "b 3\na 1 2\n", "too few values in row 11"),
        ("<html><table></table></html>", "web page"),
        ('[{"a": 1, "b": 2},\n{"a": 3, "b": 4}]', "JSON"),
        (b"PAR1\x15\x04", "Parquet.*CSV"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not a table|encoding"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("extra", [1, 150_000, 300_000])
def test_a_line_just_past_the_limit_is_refused(read, extra):
    with pytest.raises(InputError, match="a line of more than"):
        read("g,y\n" + "a" * (limits.MAX_LINE_CHARACTERS + extra) + ",1\n")


FIRST = "site,y\na,1\nb,2\nc,5\n"


@pytest.mark.parametrize(
    "content",
    [
        FIRST + "\nsite,people\na,300\nb,200\n",
        FIRST + ",\n2023,\nsite,y\na,3\nb,4\n",
        FIRST + "\nsite,2019,2020\na,3,4\nb,4,5\n",
        "site,y,,code,meaning\na,1,,1,dry\nb,2,,2,wet\nc,5,,,\n",
    ],
)
def test_a_second_table_is_asked_about(read, shown, content):
    with pytest.raises(Ambiguous, match="--tables first"):
        read(content)
    assert shown(read(content, tables="first")) == {"site": list("abc"), "y": list("125")}


def test_a_first_table_is_not_taken_for_the_title_of_a_wider_one(read, shown):
    content = FIRST + "\nsite,area,people\n" + "a,3,4\n" * 20
    with pytest.raises(Ambiguous, match="--header-row 1"):
        read(content)
    assert shown(read(content, header_row=1, tables="first"))["y"] == list("125")
    assert read(content, header_row=6).dataset.n_rows == 20


def test_a_second_row_of_words_may_hold_the_names(read):
    with pytest.raises(Ambiguous, match="--header-row 2"):
        read("Place,Count\n" + FIRST)


def test_a_short_row_is_noted(read):
    data = read(LONG + "c,5").dataset
    assert np.isnan(data.column("y").values[-1])
    assert "row 302" in data.notes[0]


def test_later_rows_may_depart_from_the_sample(read):
    column = read(LONG + 'c,"1,250.5",2\nc,n/a,2\nc,few,2\nc,TRUE,2\nc,inf,2\n').dataset.column("x")
    np.testing.assert_array_equal(column.values[299:], [3, 1250.5, np.nan, np.nan, np.nan, np.inf])
    assert column.bad_cells == {302: "few", 303: "TRUE"}
    assert column.kind is Kind.NUMBER


def test_a_late_decimal_mark_is_not_assumed(read):
    late = LONG.replace(",", ";") + "c;1.250;2\n" * 80
    assert "1.250" in read(late).open_doubts[0].text
    assert read(late + "c;2,5;2\n").dataset.column("x").values[-2:].tolist() == [1250, 2.5]


def test_a_late_accent_decides_the_encoding(read_path, tmp_path):
    path = tmp_path / "late.csv"
    path.write_bytes(("g,y\n" + "dune,1\n" * 40_000 + "forêt,2\n").encode("cp1252"))
    assert read_path(path).dataset.column("g").levels == ("dune", "forêt")


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("Málaga", "cp1252"),
        ("année", "cp1252"),
        ("Москва", "cp1251"),
        ("Iğdır", "cp1254"),
        ("Šiaulių", "cp1257"),
    ],
)
def test_one_word_among_many_numbers_shows_the_encoding(read, word, encoding):
    rows = "".join(f"{'north' if at % 3 else word},{at * 1.37:.2f},{at % 7}\n" for at in range(60))
    reading = read(f"site,depth,y\n{rows}".encode(encoding))
    assert (reading.dataset.column("site").text(0), reading.accented) == (word, (word,))
    assert word in reading.dataset.notes[0]


@pytest.mark.parametrize(
    ("words", "encoding"),
    [("Łódź Kraków Gdańsk Wrocław Białystok", "cp1250"), ("東京都 大阪府 北海道 さいたま", "cp932")],
)
def test_place_names_show_the_encoding(read, words, encoding):
    content = "site,y\n" + "".join(f"{word},1\n" for word in words.split() * 5)
    assert set(read(content.encode(encoding)).dataset.column("site").levels) == set(words.split())


def test_pounds_in_a_windows_file_are_amounts(read):
    content = "cost,y\n" + "".join(f"£{at},1\n" for at in range(60))
    assert read(content.encode("cp1252")).dataset.column("cost").values.tolist() == list(range(60))


def test_none_beside_counts_from_one_is_not_dropped_as_missing(read):
    assert read("y\n" + "None\n1\n2\n" * 40).dataset.column("y").doubts == ("dash",)
    assert read("y\n" + "None\n0\n2\n" * 40).dataset.column("y").text(0) == ""


def test_an_encoding_can_be_named(read):
    content = "g,y\nŁódź,1\n".encode("cp1250")
    assert read(content, encoding="cp1250").dataset.column("g").levels == ("Łódź",)
    with pytest.raises(InputError, match="--encoding"):
        read(content, encoding="utf-8")
    with pytest.raises(InputError, match="not an encoding"):
        read(content, encoding="klingon")


def test_every_double_is_read_exactly(read):
    rng = np.random.default_rng(0)
    values = rng.normal(size=400) * 10.0 ** rng.integers(-30, 30, 400)
    content = "x,y\n" + "".join(f"{value!r},1\n" for value in values.tolist())
    np.testing.assert_array_equal(read(content).dataset.column("x").values, values)


def test_pasted_text(shown):
    reading = read_text(CLEAN.replace(",", "\t").replace("\n", "\r\n"), "Pasted", ReadOptions(), Progress())
    assert (reading.dataset.name, shown(reading)) == ("Pasted", CELLS)


def test_a_long_file_reports_and_cancels(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("x,y\n" + "10.5,200\n" * 400_000)
    progress = Progress(lambda _, fraction: fraction and progress.cancel())
    with pytest.raises(Cancelled):
        read_file(path, ReadOptions(), progress)


def test_limits_and_absent_files(read, read_path, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="20,000 columns"):
        read("x," * 20_001)
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    with pytest.raises(InputError, match="100 rows"):
        read(LONG)
    with pytest.raises(InputError, match="no file"):
        read_path(tmp_path / "absent.csv")
