import numpy as np
import pandas as pd
import pytest

from engine.analyses.questions.zero_times import zero_rows_of
from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Kind
from engine.data.editing.applying import apply_edits
from engine.data.editing.edits import (
    ComputeColumn,
    DeclareMissing,
    FilterRows,
    MergeLevels,
    OrderLevels,
    RemoveComputed,
    SetCell,
)
from engine.data.editing.grouping import GroupRows
from engine.data.editing.joining import bring_columns
from engine.data.editing.stacking import StackColumns
from engine.data.reading.load import read_text
from engine.data.reading.options import ReadOptions
from engine.errors import InputError
from engine.progress import Progress
from engine.project.model import Analysis, Project
from engine.project.renewal import renew
from engine.project.storage import load_project, save_project

OLD = "id,g,y\n1,m,3\n2,n,99\n3,m,0\n4,o,5"


def table(text):
    text = text if isinstance(text, str) else text.to_csv(index=False)
    return read_text(text, "data.csv", ReadOptions(), Progress()).dataset


def project(*edits, text=OLD, formula="y ~ g"):
    return Project(table(text), (Analysis("Main", edits, RegressionSpec(formula=formula)),))


def renewed(old, text, append=False):
    renewal = renew(old, table(text), Progress(), append)
    afresh = apply_edits(renewal.project.source, renewal.project.analyses[0].edits)
    assert rows(afresh) == rows(renewal.datasets[0])
    return renewal


def rows(dataset):
    return [",".join(own.text(row) for own in dataset.columns) for row in np.flatnonzero(dataset.passing)]


@pytest.mark.parametrize("seed", range(25))
def test_an_edit_follows_its_own_row_or_none(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"id": np.arange(40), "g": rng.choice(["m", "n"], 40), "y": rng.poisson(2, 40)})
    typed, left_out = rng.choice(30, 2, replace=False)
    old = project(
        SetCell("y", typed + 2, "777"), FilterRows(f"row() not in ({left_out + 2})"), text=frame[:30]
    )
    newer = frame.sample(frac=rng.uniform(0.7, 1), random_state=seed).copy()
    newer.loc[changed := rng.random(len(newer)) < 0.15, "y"] += 1
    intact = set(newer.id[~changed])
    data = renewed(old, newer).datasets[0]
    ids = data.column("id").values
    assert set(ids[data.column("y").values == 777]) == {typed} & intact
    assert set(ids[~data.passing]) == {left_out} & intact


def test_a_row_that_is_alike_by_chance_is_not_edited():
    rng = np.random.default_rng(0)
    months = [pd.DataFrame({"g": rng.choice(["m", "n"], 60), "y": rng.poisson(1, 60)}) for _ in range(2)]
    for frame in months:
        frame.loc[10] = "m", 40
    renewal = renewed(project(SetCell("y", 12, "4"), text=months[0]), months[1])
    assert renewal.datasets[0].column("y").values[10] == 40
    assert "Set “y” in row 12 to “4”" in renewal.changes[-1]
    assert "Set “y” in row 12 to “4”" in renewal.datasets[0].notes[-1]
    longer = renewed(project(SetCell("y", 12, "4"), text=months[0]), pd.concat(months))
    assert longer.datasets[0].column("y").values[[10, 70]].tolist() == [4, 40]


def test_changes_are_told_and_the_reference_and_kinds_stay():
    renewal = renewed(project(formula="y ~ 1"), "G,Y,age\na,1,30\nn,2,31\nm,3,32")
    assert renewal.changes == (
        "3 rows, where there were 4.",
        "New column: “age”.",
        "Column no longer there: “id”.",
        "“g” has the new level “a”.",
        "“g” no longer has “o”.",
    )
    assert renewal.project.source.column("g").levels == ("m", "n", "a")
    assert renewed(project(), "id,g,y\n1,7,3\n2,8,1").project.source.column("g").kind is Kind.CATEGORY


def test_a_code_or_level_that_one_file_lacks_still_applies_to_the_next(tmp_path):
    old = project(DeclareMissing("y", "99"), MergeLevels("g", ("n", "o"), "rest"))
    between = renewed(old, "id,g,y\n1,m,3\n2,n,1")
    assert rows(between.datasets[0]) == ["1,m,3", "2,rest,1"]
    save_project(between.project, path := tmp_path / "a.countwise", Progress())
    last = renewed(load_project(path, Progress()), "id,g,y\n1,n,99\n2,o,1")
    assert rows(last.datasets[0]) == ["1,rest,", "2,rest,1"]
    assert last.project.analyses[0].edits == old.analyses[0].edits


def test_an_order_of_levels_holds_for_those_that_remain():
    renewal = renewed(project(OrderLevels("g", ("o", "n", "m"))), "id,g,y\n1,m,3\n2,o,1")
    assert renewal.datasets[0].column("g").levels == ("o", "m")


def test_appending_keeps_the_edits_and_warns_of_rows_that_are_there_already():
    renewal = renewed(project(SetCell("y", 3, "9")), "y,g,id,note\n99,n,2,x\n1,a,5,z", append=True)
    assert rows(renewal.datasets[0]) == ["1,m,3,", "2,n,9,", "3,m,0,", "4,o,5,", "2,n,99,x", "5,a,1,z"]
    assert renewal.project.source.row_numbers.tolist() == [2, 3, 4, 5, 6, 7]
    assert "had 1 of the rows" in renewal.changes[1]


@pytest.mark.parametrize(
    ("edits", "text", "append", "message"),
    [
        ((), "a,b\n1,2\n3,4", False, "none of the project’s columns"),
        ((), OLD, True, "every row of “data.csv” already"),
        ((), "id,y\n1,2\n3,4", False, "no column called “g”"),
        ((), "id,y\n1,2\n3,4", True, "no column called “g”"),
        ((), "id,g,y\n1,m,low\n2,n,high", False, "was a count, and is now a category"),
        ((), "id,g,y\n1,m,low\n2,n,high", True, "cannot share"),
        ((FilterRows("id > 1"),), "g,y\nm,1\nn,2", False, "Keep the rows where id > 1"),
        ((FilterRows("row() < 4"),), "id,g,y\n3,m,0\n1,m,3\n2,n,99\n4,o,5", False, "by their numbers"),
        ((ComputeColumn("z", "if(row() = 2, 1, 0)"),), "id,g,y\n3,m,0\n1,m,3", False, "by their numbers"),
    ],
)
def test_a_mismatch_is_refused(edits, text, append, message):
    with pytest.raises(InputError, match=message):
        renewed(project(*edits), text, append)


def test_edits_that_were_taken_back_are_no_obstacle():
    edits = (ComputeColumn("z", "id"), FilterRows("id > 1"), RemoveComputed("z"), FilterRows("y > 1"))
    assert rows(renewed(project(*edits), "g,y\nm,1\nn,2").datasets[0]) == ["n,2"]


def test_zeros_are_saved_and_filled_in_afresh(tmp_path):
    text = "t,y\n1,2\n2,1\n4,1\n5,3"
    edit = zero_rows_of(table(text), "y", "t", None, RegressionSpec(), Progress())
    assert rows(edit.lookup.table) == ["0,3"]
    save_project(project(edit, text=text, formula="y ~ 1"), path := tmp_path / "a.countwise", Progress())
    saved = load_project(path, Progress())
    assert rows(apply_edits(saved.source, saved.analyses[0].edits))[-1] == "3,0"
    renewal = renewed(saved, "t,y\n3,8\n7,1", append=True)
    assert sorted(rows(renewal.datasets[0])) == ["1,2", "2,1", "3,8", "4,1", "5,3", "6,0", "7,1"]


def test_reshapings_and_second_tables_are_saved_and_renewed(tmp_path):
    beds = bring_columns(table(OLD), table("g,beds\nm,10\nn,20\no,30"), [("g", "g")], ["beds"])
    edits = (GroupRows(("g",), sums=("y", "id")), beds, SetCell("y", 3, "9"), StackColumns(("y", "id")))
    save_project(project(*edits, formula="value ~ g"), path := tmp_path / "a.countwise", Progress())
    renewal = renewed(load_project(path, Progress()), "id,g,y\n7,p,1\n8,m,1", append=True)
    assert rows(renewal.datasets[0])[::2] == ["m,10,y,4", "n,20,y,9", "o,30,y,5", "p,,y,1"]
    assert any("No match" in change and "“p”" in change for change in renewal.changes)
