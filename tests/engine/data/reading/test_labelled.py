import datetime

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from engine.errors import InputError

FRAME = pd.DataFrame(
    {
        "dose": [2, 1, 3, 1],
        "visits": [0, 99, 4, 2],
        "trips": [1, 2, 3, 10],
        "pets": [1, 98, 0, 2],
        "seen": [datetime.date(2024, 3, day) for day in (1, 2, 3, 4)],
        "site": ["b", "a", "", "a"],
    }
)
LABELS = {
    "dose": {1: "low", 2: "medium", 3: "high", 4: "unused"},
    "visits": {99: "Refused"},
    "trips": {10: "10 or more"},
    "pets": {98: "weiß nicht"},
}


@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_labels(tmp_path, read_path, shown, ending):
    path = tmp_path / f"survey.{ending}"
    write = getattr(pyreadstat, f"write_{ending}")
    write(FRAME, path, variable_value_labels=LABELS, column_labels={"dose": "Daily dose"})
    reading = read_path(path)
    assert shown(reading) == {
        "dose": ["medium", "low", "high", "low"],
        "visits": ["0", "99 (Refused)", "4", "2"],
        "trips": ["1", "2", "3", "10"],
        "pets": ["1", "98 (weiß nicht)", "0", "2"],
        "seen": ["2024-03-01", "2024-03-02", "2024-03-03", "2024-03-04"],
        "site": ["b", "a", "", "a"],
    }
    data = reading.dataset
    assert (data.column("dose").levels, data.column("dose").label) == (
        ("low", "medium", "high"),
        "Daily dose",
    )
    assert [data.column(name).kind for name in ("visits", "trips", "pets")] == ["count"] * 3
    assert list(data.column("pets").bad_cells) == [1]
    assert [doubt.column for doubt in reading.open_doubts] == ["visits", "pets"]
    assert shown(read_path(path, labelled="missing"))["visits"] == ["0", "", "4", "2"]
    assert read_path(path, labelled="values").dataset.column("pets").values.tolist() == [1, 98, 0, 2]


def test_the_words_of_a_label_delete_nothing(tmp_path, read_path):
    labels = {"y": {0: "No missing teeth"}}
    pyreadstat.write_sav(pd.DataFrame({"y": [0, 3, 0, 5]}), tmp_path / "a.sav", variable_value_labels=labels)
    reading = read_path(tmp_path / "a.sav")
    assert (reading.dataset.column("y").values.tolist(), reading.doubts) == ([0, 3, 0, 5], ())


@pytest.mark.parametrize(
    ("writer", "form", "stored", "meant"),
    [
        ("dta", "%tdnn/dd/CCYY", 21_916, "2020-01-02"),
        ("dta", "%tc", 21_916 * 86_400_000 + 5_400_000, "2020-01-02 01:30:00"),
        ("dta", "%tw", 60 * 52 + 2, "2020-01-15"),
        ("dta", "%tm", 722, "2020-03-01"),
        ("dta", "%tq", -1, "1959-10-01"),
        ("dta", "%th", 121, "2020-07-01"),
        ("dta", "%ty", 2020, "2020"),
        ("dta", "%9.0g", 722, "722"),
        ("sav", "MOYR8", 13_797_216_000, "2020-01-01"),
        ("sav", "QYR8", 13_797_216_000, "2020-01-01"),
        ("sav", "TIME8", 95_400, "26.5"),
        ("sav", "DTIME11", 180_000, "50"),
        ("sav", "WKDAY3", 2, "2"),
        ("xport", "MONYY7.", 21_946, "2020-02-01"),
        ("xport", "DDMMYYS10.", 21_946, "2020-02-01"),
        ("xport", "DATETIME20.", 21_946 * 86_400 + 60, "2020-02-01 00:01:00"),
        ("xport", "HHMM5.", 95_400, "26.5"),
        ("xport", "DOLLAR8.", 21_946, "21946"),
    ],
)
def test_a_format_makes_a_number_a_date_or_hours(tmp_path, read_path, shown, writer, form, stored, meant):
    path, frame = tmp_path / f"a.{writer}", pd.DataFrame({"t": [stored, np.nan], "y": [1, 2]})
    getattr(pyreadstat, f"write_{writer}")(frame, path, variable_format={"t": form})
    assert shown(read_path(path))["t"] == [meant, ""]


def test_one_impossible_date_is_a_bad_cell(tmp_path, read_path):
    pyreadstat.write_dta(
        pd.DataFrame({"t": [0, 99_999_999.0]}), tmp_path / "a.dta", variable_format={"t": "%td"}
    )
    column = read_path(tmp_path / "a.dta").dataset.column("t")
    assert (column.text(0), column.bad_cells) == ("1960-01-01", {1: "99999999"})


def test_spss_declares_missing_codes_and_labels_text(tmp_path, read_path, shown):
    path = tmp_path / "survey.sav"
    ranges = {"pets": [{"lo": 90, "hi": 99}], "site": ["b"]}
    pyreadstat.write_sav(FRAME, path, missing_ranges=ranges, variable_value_labels={"site": {"a": "Alder"}})
    reading = read_path(path)
    assert shown(reading)["pets"] == ["1", "", "0", "2"]
    assert shown(reading)["site"] == ["", "Alder", "", "Alder"]
    assert "98" in reading.dataset.notes[0]


@pytest.mark.parametrize(
    ("write", "name"), [(pyreadstat.write_xport, "a.xpt"), (pyreadstat.write_por, "a.por")]
)
def test_transport_files(tmp_path, read_path, write, name):
    write(pd.DataFrame({"Y": [1.0, np.nan, 3.0]}), tmp_path / name)
    np.testing.assert_array_equal(read_path(tmp_path / name).dataset.column("Y").values, [1, np.nan, 3])


@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_a_file_cut_short_is_refused(tmp_path, read_path, ending):
    path = tmp_path / f"survey.{ending}"
    getattr(pyreadstat, f"write_{ending}")(pd.concat([FRAME] * 200), path)
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(InputError, match="damaged"):
        read_path(path)
