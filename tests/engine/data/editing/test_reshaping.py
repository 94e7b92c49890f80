import numpy as np
import pandas as pd
import pytest

from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing.applying import Recipe, apply_edits
from engine.data.editing.edits import (
    ComputeColumn,
    FilterRows,
    MarkBadMissing,
    MergeLevels,
    RemoveComputed,
    SetCell,
    cut_into_bands,
)
from engine.data.editing.grouping import PERIODS, GroupRows, nesting_question
from engine.data.editing.joining import bring_columns
from engine.data.editing.shapes import suggestion
from engine.data.editing.stacking import StackColumns
from engine.data.reading.load import read_text
from engine.data.reading.options import ReadOptions
from engine.errors import Cancelled, InputError
from engine.progress import Progress

FREQUENCIES = dict(zip(PERIODS, ("D", "W-SUN", "M", "Q", "Y"), strict=True))
EVENTS = "ward,date,age\nA,2024-01-31,4\nB,2024-03-01,70\nA,2024-01-02,18\n,2024-02-05,9\nB,,40"


def table(text, name="data.csv"):
    text = text if isinstance(text, str) else text.to_csv(index=False)
    return read_text(text, name, ReadOptions(), Progress()).dataset


def rows(dataset):
    return [",".join(column.text(row) for column in dataset.columns) for row in range(dataset.n_rows)]


def events(seed, size=150):
    rng = np.random.default_rng(seed)
    hours = pd.to_timedelta(rng.integers(0, 24 * 900, size), "h")
    return pd.DataFrame(
        {
            "ward": rng.choice(["A", "B", "C"], size),
            "grade": rng.choice([1, 2, 5], size),
            "date": pd.Timestamp("1968-11-20") + hours,
            "cases": rng.poisson(2, size),
        }
    )


@pytest.mark.parametrize(("seed", "period"), list(enumerate(PERIODS)))
def test_counts_and_totals_agree_with_pandas(seed, period):
    frame = events(seed)
    spans = frame.date.dt.to_period(FREQUENCIES[period])
    groups = frame.groupby(["ward", "grade", spans])
    grid = [["A", "B", "C"], [1, 2, 5], pd.period_range(spans.min(), spans.max())]
    counts = groups.size().reindex(pd.MultiIndex.from_product(grid), fill_value=0)
    for sums, expected in (((), counts), (("cases",), groups.cases.sum())):
        made = apply_edits(table(frame), [GroupRows(("ward", "grade"), "date", period, sums)])
        assert rows(made) == [f"{w},{g},{t.start_time.date()},{n}" for (w, g, t), n in expected.items()]


def test_rows_without_a_key_are_left_out_and_named():
    made = apply_edits(table(EVENTS), [GroupRows(("ward",), "date")])
    assert made.names == ("ward", "date", "count")
    assert made.column("count").values.tolist() == [2, 0, 0, 0, 0, 1]
    assert "Left out, with no value for “ward” or “date”: 2 rows (rows 5 and 6)." in made.notes


def test_a_filter_and_computed_columns_come_first_and_later_edits_start_afresh():
    before = [cut_into_bands("age", "18"), FilterRows('ward = "A"'), GroupRows(("ward", "age_band"))]
    after = [SetCell("count", 3, "7"), ComputeColumn("twice", "2 * count")]
    made = apply_edits(table(EVENTS), before + after)
    assert rows(made) == ["A,under 18,1,2", "A,18+,7,14"]
    assert rows(apply_edits(apply_edits(table(EVENTS), before), after)) == rows(made)
    assert made.included is None
    assert not Recipe(before).condition
    assert any("no rows for “B”" in note for note in made.notes)


def test_a_total_with_a_missing_part_is_missing():
    made = apply_edits(table("g,y,t\na,1,2.5\na,,1\nb,3,1\nb,4,1"), [GroupRows(("g",), sums=("y", "t"))])
    assert rows(made) == ["a,,3.5", "b,7,2"]


def test_years_written_as_numbers_are_filled_in():
    made = apply_edits(table("year,g\n2019,a\n2021,a\n2021,b"), [GroupRows(time="year", period="year")])
    assert rows(made) == ["2019,1", "2020,0", "2021,2"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (GroupRows(), "Choose a column"),
        (GroupRows(("date",)), r"month\(date\)"),
        (GroupRows(time="age"), "does not hold dates"),
        (GroupRows(("ward", "ward")), "twice"),
        (GroupRows(("age",), sums=("ward",)), "cannot be added up"),
        (GroupRows(("ward",), sums=("less",)), "-6 in row 2"),
        (GroupRows(("log",)), "#undefined.* in row 2"),
        (StackColumns(("age",)), "two columns"),
        (StackColumns(("age", "ward")), "cannot share"),
        (StackColumns(("age", "less"), "a", "A"), "different"),
        (cut_into_bands("age", "40, 18"), "must rise"),
        (cut_into_bands("ward", "1"), "column of numbers"),
    ],
)
def test_refusals(edit, message):
    with pytest.raises(InputError, match=message):
        apply_edits(
            table(EVENTS), [ComputeColumn("less", "age - 10"), ComputeColumn("log", "log(less)"), edit]
        )


def test_a_question_about_a_column_that_the_filter_reads_comes_first():
    dataset = table("g,kind\na,fall\nb,Fall\na,burn\nb,fall")
    with pytest.raises(InputError, match="letter case"):
        apply_edits(dataset, [FilterRows('kind = "fall"'), GroupRows(("g",))])
    assert rows(apply_edits(dataset, [GroupRows(("g",))])) == ["a,2", "b,2"]


def test_too_many_combinations_are_refused_before_they_are_made():
    columns = tuple(Column(name, Kind.COUNT, np.arange(3000.0)) for name in "abcdefg")
    dataset = Dataset("wide", columns, np.arange(2, 3002))
    with pytest.raises(InputError, match="at most 5,000,000"):
        apply_edits(dataset, [GroupRows(dataset.names)])
    assert apply_edits(dataset, [GroupRows(dataset.names, crossed=False)]).n_rows == 3000


def test_cancel_stops_a_reshaping():
    (progress := Progress()).cancel()
    with pytest.raises(Cancelled):
        apply_edits(table(EVENTS), [GroupRows(("ward",))], progress)


def test_only_nested_groups_raise_a_question():
    dataset = table(events(0).assign(site=lambda frame: np.where(frame.ward == "A", "east", "west")))
    assert nesting_question(dataset, GroupRows(("ward", "grade"))) is None
    question = nesting_question(dataset, GroupRows(("site", "ward")))
    assert [apply_edits(dataset, [answer.change]).n_rows for answer in question.answers] == [3, 6]


def test_stacking_agrees_with_pandas():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.poisson(3, (9, 3)), columns=["wren", "jay", "owl"], index=list("abcdefghi"))
    made = apply_edits(table(frame.reset_index()), [StackColumns(("wren", "jay", "owl"))])
    assert rows(made) == [f"{site},{bird},{n}" for (site, bird), n in frame.stack().items()]


def test_stacking_keeps_gaps_bad_cells_and_the_row_that_each_came_from():
    dataset = table("name,a,b\nx,2,\nx,2,0\ny,3,4")
    edits = [ComputeColumn("c", "log(b)"), FilterRows("a < 3"), StackColumns(("b", "c"))]
    made = apply_edits(dataset, edits)
    assert made.names == ("row_id", "name_2", "a", "name", "value")
    assert rows(made) == ["2,x,2,b,", "2,x,2,c,", "3,x,2,b,0", "3,x,2,c,#undefined"]
    assert not apply_edits(made, [MarkBadMissing("value")]).column("value").bad_cells


def test_categories_are_stacked_by_their_text():
    made = apply_edits(table("id,a,b\n1,x,z\n2,y,x"), [StackColumns(("a", "b"))])
    assert rows(made) == ["1,a,x", "1,b,z", "2,a,y", "2,b,x"]


@pytest.mark.parametrize("seed", range(4))
def test_bringing_in_agrees_with_a_left_merge(seed):
    frame = events(seed).drop(columns="date")
    other = events(seed + 9, 8).drop_duplicates(["ward", "grade"])[["grade", "ward"]]
    other["people"] = np.arange(len(other)) + 100
    dataset = table(frame)
    edit = bring_columns(dataset, table(other), [("ward", "ward"), ("grade", "grade")], ["people"])
    made = apply_edits(dataset, [edit])
    np.testing.assert_array_equal(made.column("people").values, frame.merge(other, how="left").people)


def test_unmatched_keys_are_shown_and_a_correction_finds_its_match():
    dataset, other = table(EVENTS), table("unit,age\nA,10\nA,10\nBee,20\n,30", "beds.csv")
    made = apply_edits(dataset, [bring_columns(dataset, other, [("ward", "unit")], ["age"])])
    assert [row.split(",")[-1] for row in rows(made)] == ["10", "", "10", "", ""]
    notes = " ".join(made.notes)
    assert "3 rows (rows 3, 5 and 6), kept with “age_2” missing: “B” and “(missing)”" in notes
    assert "repeats keys, such as “A”" in notes
    assert "“Bee”" in notes
    fixed = apply_edits(made, [ComputeColumn("half", "age_2 / 2"), MergeLevels("ward", ("B",), "Bee")])
    assert [row.split(",")[-1] for row in rows(fixed)] == ["5", "10", "5", "", "10"]
    removed = apply_edits(made, [RemoveComputed("age_2")])
    assert (removed.names, removed.notes) == (dataset.names, dataset.notes)


@pytest.mark.parametrize(
    ("other", "message"),
    [("ward,beds\nA,1\nB,2\nA,3", "“A” in rows 2 and 4"), ("ward,beds\nX,1\nY,2", "No row has a match")],
)
def test_keys_that_cannot_be_used_are_refused(other, message):
    dataset = table(EVENTS)
    with pytest.raises(InputError, match=message):
        apply_edits(dataset, [bring_columns(dataset, table(other), [("ward", "ward")], ["beds"])])


def test_a_date_finds_its_year():
    dataset, other = table(EVENTS), table("year,people\n2023,5\n2024,6")
    made = apply_edits(dataset, [bring_columns(dataset, other, [("date", "year")], ["people"])])
    np.testing.assert_array_equal(made.column("people").values, [6, 6, 6, 6, np.nan])


def test_bands_agree_with_pandas():
    frame = events(3)
    made = apply_edits(table(frame), [cut_into_bands("cases", "1, 2.5 4")]).column("cases_band")
    assert made.levels == ("under 1", "1 to <2.5", "2.5 to <4", "4+")
    assert made.values.tolist() == pd.cut(frame.cases, [-1, 1, 2.5, 4, 99], right=False).cat.codes.tolist()


def test_only_events_and_wide_columns_get_an_offer():
    frame = events(5)
    assert suggestion(table(frame[["ward", "date"]])).edit == GroupRows(("ward",), "date", "month")
    counts = np.random.default_rng(0).poisson(2, (30, 3))

    def offered(*names):
        found = suggestion(
            table(pd.DataFrame(counts, columns=names).assign(site=[f"s{n}" for n in range(30)]))
        )
        return found and found.edit.columns

    assert offered("y2019", "y2020", "y2021") == ("y2019", "y2020", "y2021")
    assert offered("wren", "jay", "owl") == ("wren", "jay", "owl")
    assert offered("visits", "children", "illnesses") is None
    assert offered("y", "x1", "x2") is None
    assert suggestion(table(frame)) is None
    assert suggestion(table(frame[["date", "cases"]])) is None


@pytest.mark.parametrize(
    ("period", "size"),
    [("year", "3 rows became 2."), ("month", "3 rows became 6, 4 of them with a count of 0.")],
)
def test_the_note_speaks_of_zeros_only_if_there_are_some(period, size):
    made = apply_edits(table(EVENTS), [GroupRows(("ward",), "date", period, ())])
    assert any(note.endswith(size) for note in made.notes)
