"""The shortcuts for columns of identifiers and timestamps give what the plain way does."""

import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.analyses.regression.spec import RegressionSpec
from engine.data.editing.applying import apply_edits
from engine.data.editing.edits import FilterRows, SetCell
from engine.data.reading import delimited, levels, load, packed, table
from engine.data.reading.dates import read_date, read_dates
from engine.data.reading.options import ReadOptions
from engine.progress import Progress
from engine.project.model import Analysis, Project
from engine.project.storage import load_project, save_project

STARTS = st.sampled_from(["", "P", "é", "site-" * 8])
NAMES = st.builds(str.__add__, STARTS, st.text("ab0Zé東\0𝒳", min_size=1, max_size=12))


@given(st.lists(st.sampled_from(["", " ", "a", "a ", "b  c", "b c", "d\te"]) | NAMES), st.booleans())
def test_each_text_is_held_once_in_the_order_met(texts, hashes_collide):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "_BATCH", 3)
        patch.setattr(table, "_UNMERGED_TEXTS", 2)
        if hashes_collide:
            patch.setattr(table, "hash", len, raising=False)
        cells = table.cells_from(texts, Progress())
    cleaned = [" ".join(text.split()) for text in texts]
    assert [cells.text(row) for row in range(len(texts))] == cleaned
    assert list(cells.texts) == list(dict.fromkeys(filter(None, cleaned)))


@given(st.lists(NAMES, min_size=1))
def test_identifiers_are_in_the_order_of_their_characters(texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(levels, "FEW_TEXTS", 0)
        column = levels.category_column("id", table.cells_from(texts, Progress()), (), Progress())
    assert list(column.levels) == sorted(set(texts))
    assert [column.text(row) for row in range(len(texts))] == texts


def test_a_long_column_of_identifiers_keeps_its_blanks_and_repeats(read_path, tmp_path):
    names = [f"P{number}" for number in np.random.default_rng(0).permutation(150_000)]
    names[5], names[90_000], names[-1], names[-2] = "", "", names[0], f" {names[1]} "
    (tmp_path / "ids.csv").write_text("id,n\n" + "".join(f"{name},1\n" for name in names), encoding="utf-8")
    column = read_path(tmp_path / "ids.csv").dataset.columns[0]
    assert [column.text(row) for row in range(len(names))] == [name.strip() for name in names]
    assert list(column.levels) == sorted(set(map(str.strip, names)) - {""})


ODD_CELLS = [
    "",
    " ",
    "P1",
    "P1 ",
    '" P1"',
    '"a,b"',
    '"a\nb"',
    "a  b",
    "a\tb",
    "e\u0301",
    "é",
    "x" * 63,
    "東" * 30,
]


@settings(max_examples=40, deadline=None)
@given(st.lists(st.sampled_from(ODD_CELLS), min_size=1), st.booleans())
def test_packed_identifiers_are_read_as_in_a_small_file(odd, is_last):
    names = [f"P{number}" for number in np.random.default_rng(0).permutation(260)]
    names[230:230] = odd
    text = "".join(f"3,{name}\n" if is_last else f"{name},3\n" for name in ["id", *names]).replace(
        "3", "n", 1
    )

    def read():
        dataset = load.read_text(text, "pasted", ReadOptions(), Progress()).dataset
        column = dataset.column("id")
        return dataset.notes, list(column.levels), [column.text(row) for row in range(dataset.n_rows)]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(levels, "FEW_TEXTS", 0)
        patch.setattr(packed, "FEW_TEXTS", 0)
        expected = read()
        patch.setattr(delimited, "_FIRST_CHARACTERS", 1)
        patch.setattr(delimited, "_BLOCK_CHARACTERS", 300)
        patch.setattr(delimited, "_CHARACTERS_PER_COLUMN", 1)
        assert read() == expected


@given(
    st.lists(st.text("ab0é東", min_size=1, max_size=3), min_size=1),
    st.text("ab0é東", max_size=3),
    st.slices(4),
)
def test_packed_texts_act_as_a_list(texts, wanted, part):
    plain = sorted(set(texts))
    lazy = packed.PackedTexts(np.array([text.encode() for text in plain]))
    assert (list(lazy), list(lazy[part]), lazy[-1], wanted in lazy) == (
        plain,
        plain[part],
        plain[-1],
        wanted in plain,
    )
    assert list(map(lazy.index, texts)) == list(map(plain.index, texts))


def test_many_identifiers_can_be_filtered_edited_and_saved(read_path, tmp_path):
    names = [f"P{number:06}" for number in np.random.default_rng(0).permutation(30_000)]
    rows = "".join(f"{name},2\n" for name in names)
    (tmp_path / "ids.csv").write_text(f"id,n\n{rows}\nTotal,60000\n", encoding="utf-8")
    assert read_path(tmp_path / "ids.csv", totals="drop").dataset.n_rows == 30_000
    (tmp_path / "ids.csv").write_text(f"id,n\n{rows}\n", encoding="utf-8")
    source = read_path(tmp_path / "ids.csv").dataset
    assert isinstance(source.column("id").levels, packed.PackedTexts)
    edits = (FilterRows(f"id = '{names[7]}'"), SetCell("id", 2, names[7]))
    assert np.flatnonzero(apply_edits(source, edits).included).tolist() == [0, 7]
    save_project(
        Project(source, (Analysis("a", edits, RegressionSpec()),)), tmp_path / "p.countwise", Progress()
    )
    assert load_project(tmp_path / "p.countwise", Progress()).source.column("id").levels == tuple(
        sorted(names)
    )


def test_a_short_row_is_noted_where_identifiers_come_last(read_path, tmp_path):
    rows = [f"1,2,P{number}" for number in range(40_000)]
    rows[30_000] = "1,2"
    (tmp_path / "ids.csv").write_text("\n".join(["a,b,id", *rows]), encoding="utf-8")
    assert "fewer cells than columns in row 30002" in read_path(tmp_path / "ids.csv").dataset.notes[0]


@pytest.mark.parametrize("zones", [["Z"], ["+02:00", "-05:30"], ["Z", "+02:00", ""]])
def test_a_time_stays_on_its_own_clock(zones):
    texts = sorted(f"1970-01-03T18:00:00{zone}" for zone in zones)
    for own in (texts, packed.PackedTexts(np.array(texts, "S"))):
        np.testing.assert_array_equal(read_dates(own), np.full((len(zones), 3), 2.75))


@given(st.lists(st.text("aAb1ßsS", min_size=1, max_size=3), unique=True))
def test_differences_in_case_are_not_missed(texts):
    assert levels.may_differ_in_case(texts, Progress()) == (len(set(map(str.casefold, texts))) < len(texts))


@given(
    st.lists(st.datetimes(datetime.datetime(1950, 1, 1), datetime.datetime(2049, 1, 1)), min_size=1),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%Y-%m-%d", "%d.%m.%Y,", "%d/%m/%Y %H:%M"]),
)
def test_timestamps_are_read_together_as_they_are_alone(moments, day):
    texts = [moment.strftime(f"{day} %H:%M:%S") for moment in moments]
    for own in (texts, packed.PackedTexts(np.array(sorted(map(str.encode, texts))))):
        np.testing.assert_allclose(read_dates(own), list(map(read_date, own)), rtol=0, atol=1e-9)


@pytest.mark.parametrize(("listener", "children"), [(None, 0), (lambda *_: None, 1)])
def test_only_the_window_finds_a_large_files_encoding_in_a_child(tmp_path, monkeypatch, listener, children):
    from engine.data.reading import child

    started, run = [], child.run_in_child
    monkeypatch.setattr(load, "_QUICK_TEXT_BYTES", 0)
    monkeypatch.setattr(child, "run_in_child", lambda *given: started.append(given) or run(*given))
    (tmp_path / "towns.csv").write_text("town,n\nŁódź,1\nBrno,2\n", encoding="utf-8")
    reading = load.read_file(tmp_path / "towns.csv", ReadOptions(), Progress(listener))
    assert (reading.dataset.columns[0].levels, len(started)) == (("Brno", "Łódź"), children)
