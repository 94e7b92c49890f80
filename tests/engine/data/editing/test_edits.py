import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing.applying import apply_edits
from engine.data.editing.edits import (
    ChangeKind,
    ComputeColumn,
    DeclareMissing,
    FilterRows,
    MarkBadMissing,
    MergeLevels,
    OrderLevels,
    RemoveComputed,
    SetCell,
    SetReference,
)
from engine.errors import InputError

REGION = "home region"


def cells(dataset, name):
    return "|".join(dataset.column(name).text(row) for row in range(dataset.n_rows))


@pytest.mark.parametrize(
    ("edits", "kind", "expected"),
    [
        ([SetCell("visits", 7, " 4 ")], Kind.COUNT, "0|3|1|12|4"),
        ([SetCell("visits", 2, "2,5")], Kind.NUMBER, "2.5|3|1|12|"),
        ([SetCell("visits", 6, "")], Kind.COUNT, "0|3|1||"),
        ([SetCell("dose", 3, "2")], Kind.NUMBER, "1.5|2|2|0.5|3"),
        ([SetCell(REGION, 6, " south")], Kind.CATEGORY, "North|South|North|South|East"),
        ([SetCell(REGION, 2, "West"), SetCell(REGION, 3, "NA")], Kind.CATEGORY, "West||North||East"),
        ([SetCell("seen", 2, "25/12/2023")], Kind.DATE, "2023-12-25|2024-02-29|2024-03-01|2024-12-31|"),
        ([MarkBadMissing("dose")], Kind.NUMBER, "1.5||2|0.5|3"),
        ([DeclareMissing("dose", "TWO")], Kind.NUMBER, "1.5||2|0.5|3"),
        ([DeclareMissing("age", "−99")], Kind.COUNT, "34|51||28|62"),
        ([ChangeKind("visits", Kind.NUMBER), SetCell("visits", 7, "4")], Kind.NUMBER, "0|3|1|12|4"),
        ([ChangeKind("dose", Kind.CATEGORY)], Kind.CATEGORY, "1.5|two|2|0.5|3"),
        (
            [ChangeKind("dose", Kind.CATEGORY), ChangeKind("dose", Kind.NUMBER)],
            Kind.NUMBER,
            "1.5|two|2|0.5|3",
        ),
        ([ChangeKind("visits", Kind.CATEGORY), ChangeKind("visits", Kind.COUNT)], Kind.COUNT, "0|3|1|12|"),
        ([ChangeKind("seen", Kind.NUMBER)], Kind.NUMBER, "19753|19782|19783|20088|"),
        ([MergeLevels(REGION, ("East", "South"), "Other")], Kind.CATEGORY, "North|Other|North||Other"),
        ([MergeLevels(REGION, ("East",), "north")], Kind.CATEGORY, "North|South|North||North"),
        ([SetReference(REGION, "South")], Kind.CATEGORY, "North|South|North||East"),
    ],
)
def test_column_edits(patients, edits, kind, expected):
    name = edits[0].column
    before = cells(patients, name)
    edited = apply_edits(patients, edits)
    assert (edited.column(name).kind, cells(edited, name)) == (kind, expected)
    assert cells(patients, name) == before
    assert sum(new is old for new, old in zip(edited.columns, patients.columns, strict=True)) == 4


@pytest.mark.parametrize(
    ("edits", "levels"),
    [
        ([SetReference(REGION, "South")], ("South", "East", "North")),
        ([SetReference(REGION, "South"), MergeLevels(REGION, ("North", "South"), "Z")], ("Z", "East")),
        ([DeclareMissing(REGION, "East")], ("North", "South")),
        ([SetCell(REGION, 3, "Abroad")], ("East", "North", "Abroad")),
        ([ChangeKind("visits", Kind.CATEGORY)], ("0", "1", "3", "12")),
    ],
)
def test_order_of_levels(patients, edits, levels):
    assert apply_edits(patients, edits).column(edits[0].column).levels == levels


def test_computed_columns_and_the_filter_follow_later_edits(patients):
    edits = [ComputeColumn("a", "visits * 2"), ComputeColumn("b", "a + 1"), FilterRows("b > 5")]
    before = apply_edits(patients, edits)
    after = apply_edits(before, [SetCell("visits", 2, "10")])
    assert cells(after, "b") == "21|7|3|25|"
    assert after.included.tolist() == [True, True, False, True, False]
    assert before.included.tolist() == [False, True, False, True, False]
    assert apply_edits(after, [SetCell("age", 2, "1")]).column("b") is after.column("b")
    assert apply_edits(after, [FilterRows("")]).included is None


def test_a_computed_column_keeps_its_own_edits_and_may_read_a_later_one(patients):
    edits = [
        ComputeColumn("a", "1"),
        ComputeColumn("b", "12 / visits"),
        MarkBadMissing("b"),
        ComputeColumn("a", "b + 1"),
        SetCell("visits", 3, "0"),
    ]
    assert cells(apply_edits(patients, edits), "a") == "||13|2|"


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ([SetCell("visits", 2, "many")], "“many” is not a number"),
        ([SetCell("visits", 5, "1")], "no row 5"),
        ([SetCell("visits", 10**30, "1")], "no row"),
        ([SetCell("absent", 2, "1")], "no column"),
        ([DeclareMissing("age", "-9")], "No cell"),
        ([ChangeKind("age", Kind.COUNT)], "such as -99"),
        ([ChangeKind(REGION, Kind.NUMBER)], "none of its values"),
        ([SetReference("age", "34")], "no level"),
        ([MergeLevels(REGION, ("East",), " ")], "needs a name"),
        ([FilterRows("age > 100")], "No row"),
        ([ComputeColumn("AGE", "1")], "already a column"),
        ([RemoveComputed("age")], "not a computed"),
        ([ComputeColumn("a", "a + 1")], "from itself"),
        ([ComputeColumn("a", "age"), SetCell("a", 2, "1")], "is computed"),
        (
            [ComputeColumn("a", "age"), ComputeColumn("b", "a"), RemoveComputed("a")],
            "break the computed column “b”",
        ),
        ([FilterRows("`home region` != 'East'"), MergeLevels(REGION, ("East",), "E")], "break the filter"),
    ],
)
def test_refusals(patients, edits, message):
    with pytest.raises(InputError, match=message):
        apply_edits(apply_edits(patients, edits[:-1]), edits[-1:])


def test_digits_beyond_those_on_show():
    values = np.array([1234567890123456, 1234567890123457, np.float32(-99.9)])
    dataset = Dataset("data", (Column("id", Kind.NUMBER, values),), np.arange(3))
    edits = [DeclareMissing("id", dataset.column("id").text(2)), ChangeKind("id", Kind.CATEGORY)]
    assert cells(apply_edits(dataset, edits), "id") == "1234567890123456|1234567890123457|"


def test_notes_state_what_is_in_force(patients):
    edits = [
        FilterRows("age > 50"),
        DeclareMissing("age", "-99"),
        ComputeColumn("a", "1"),
        RemoveComputed("a"),
    ]
    assert apply_edits(patients, [*edits, FilterRows("age > 30")]).notes == (
        "Data edit: Treat “-99” in “age” as missing.",
        "A filter keeps 3 of 5 rows: those where age > 30.",
    )


POOL = [
    SetCell("visits", 2, "2.5"),
    SetCell("visits", 2, "7"),
    SetCell(REGION, 7, "North"),
    SetCell(REGION, 6, "east"),
    DeclareMissing("visits", "3"),
    ChangeKind("visits", Kind.CATEGORY),
    ChangeKind("visits", Kind.NUMBER),
    SetReference(REGION, "South"),
    ComputeColumn("a", "visits + 1"),
    ComputeColumn("a", "`home region` = 'North'"),
    ComputeColumn("b", "a * 2"),
    RemoveComputed("a"),
    FilterRows("a > 0"),
    FilterRows(""),
]


@given(st.permutations(POOL))
def test_a_reopened_project_has_the_data_that_the_window_had(patients, edits):
    stepwise, accepted = patients, []
    for edit in edits:
        try:
            stepwise = apply_edits(stepwise, [edit])
        except InputError:
            continue
        accepted.append(edit)
        together = apply_edits(patients, accepted)
        assert (together.names, together.notes) == (stepwise.names, stepwise.notes)
        np.testing.assert_equal(together.included, stepwise.included)
        np.testing.assert_equal(
            [vars(one) for one in together.columns], [vars(one) for one in stepwise.columns]
        )
    assert len(accepted) >= len(POOL) // 3


LEVELS = ("A", "a", "b", "c", "d", "e")


@given(st.lists(st.sampled_from(LEVELS), min_size=1), st.sampled_from(["new", "a ", *LEVELS]))
def test_merging_and_ordering_levels_keep_every_other_cell(chosen, into):
    values = np.array([5, 0, np.nan, 2, 1, 4, 2])  # no row has “c”
    data = Dataset("t", (Column("g", Kind.CATEGORY, values, LEVELS),), np.arange(7) + 2)
    ordered = apply_edits(data, [OrderLevels("g", tuple(chosen))])
    assert ordered.column("g").levels == tuple(dict.fromkeys([*chosen, *LEVELS]))
    assert cells(ordered, "g") == cells(data, "g")
    merged, renamed = (
        apply_edits(data, [MergeLevels("g", tuple(chosen), into)]),
        dict.fromkeys(chosen, into.strip()),
    )
    assert merged.column("g").levels == tuple(dict.fromkeys(renamed.get(own, own) for own in LEVELS))
    assert cells(merged, "g").split("|") == [renamed.get(own, own) for own in cells(data, "g").split("|")]
