import numpy as np
import pytest

from engine.analyses.describe.sections import describe_section
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing.applying import apply_edits
from engine.data.editing.edits import FilterRows
from engine.errors import InputError
from engine.progress import Progress
from engine.report.document import Figure, Notice, Table


def tables(section):
    return {
        block.caption: [row.cells for row in block.rows]
        for block in section.blocks
        if isinstance(block, Table)
    }


def test_tables(patients):
    found = tables(describe_section(patients, "visits", ["home region", "age", "dose"], Progress()))
    assert found["Counts and numbers"][0] == ("visits", 4, 1, 4, pytest.approx(30**0.5), 0, 2, 12)
    assert found["Categories"] == [("home region", 4, 1, 3, "North", 0.5)]
    assert found["Dates"] == [("seen", 4, 1, "2024-01-31", "2024-12-31")]
    assert found["Frequencies of visits"][2] == ("3", 1, 0.25, 0.75)
    assert found["Summary of visits by home region"][0] == ("North", 2, 0.5, 0.5, 0.5, 1, 0.5)
    expected = np.corrcoef([34, -99, 28, 62], [1.5, 2, 0.5, 3])[0, 1]
    assert found["Correlation matrix"][1] == ("2. dose", pytest.approx(expected))


def test_the_filter_and_weights_apply(patients):
    filtered = apply_edits(patients, [FilterRows("age > 0")])
    found = tables(describe_section(filtered, None, [], Progress(), weights="visits"))
    assert found["Counts and numbers"][1][:4] == ("age", 15, 0, pytest.approx((3 * 51 + 12 * 28) / 15))
    with pytest.raises(InputError, match="whole numbers"):
        describe_section(patients, None, [], Progress(), weights="age")


def test_an_unsuitable_outcome_is_explained(patients):
    blocks = describe_section(patients, "seen", [], Progress()).blocks
    assert any(isinstance(block, Notice) and "must hold numbers" in block.text for block in blocks)
    assert not any(isinstance(block, Figure) for block in blocks)


def test_empty_columns_many_levels_and_many_predictors():
    random = np.random.default_rng(0)
    numbers = [Column(f"x{place}", Kind.NUMBER, random.normal(size=200)) for place in range(10)]
    columns = (
        Column("y", Kind.COUNT, np.arange(200.0)),
        Column("id", Kind.CATEGORY, np.arange(200.0), tuple(map(str, range(200)))),
        *(Column(kind.value, kind, np.full(200, np.nan)) for kind in Kind),
        Column("twin", Kind.NUMBER, -numbers[4].values),
        *numbers,
    )
    dataset = Dataset("data", columns, np.arange(200))
    found = tables(describe_section(dataset, "y", dataset.names, Progress()))
    assert len(found["Summary of y by id"]) == 30
    assert found["The 20 strongest of 91 correlations"][0] == ("twin", "x4", pytest.approx(-1))


def test_one_row_and_one_column_are_singular():
    dataset = Dataset("one", (Column("y", Kind.COUNT, np.ones(1)),), np.array([2]))
    assert (
        describe_section(dataset, None, [], Progress()).blocks[0].text == "The data have 1 row and 1 column."
    )


def test_a_count_out_of_a_total_is_described_by_its_proportions():
    numbers = {"grown": [1, 9, 0, 4, 2, 0], "sown": [2, 18, 10, 4, np.nan, 0], "times": [1, 1, 2, 1, 1, 1]}
    columns = [Column(name, Kind.COUNT, np.array(own, float)) for name, own in numbers.items()]
    arm = Column("arm", Kind.CATEGORY, np.array([0.0, 0, 1, 1, 1, 1]), ("a", "b"))
    data = Dataset("seeds.csv", (*columns, arm), np.arange(6) + 2)
    section = describe_section(data, "grown", ["arm"], Progress(), weights="times", out_of="sown")
    whole, by_arm = (block for block in section.blocks if isinstance(block, Figure))
    assert whole.reading == "In all it is 14 of 44 (31.8%); 40.0% of the values are zero."
    assert by_arm.reading.startswith("The proportions run from 16.7% (“b”) to 50.0% (“a”)")
    assert by_arm.chart.panels[0].y.label == "Proportion of grown"
    assert tables(section)["Summary of grown by arm"][1] == pytest.approx(
        ("b", 3, 4 / 24, 24, 0, 1 / 3, 2 / 3)
    )
    of_twenty = describe_section(data, "grown", [], Progress(), out_of=20)
    assert any(
        "16 of 120 (13.3%)" in block.reading for block in of_twenty.blocks if isinstance(block, Figure)
    )
