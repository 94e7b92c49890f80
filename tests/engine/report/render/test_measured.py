import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.plots.drawing.text import width_of
from engine.report.document import Format, Heading, Row, Table
from engine.report.render.measured import TEXT_WIDTH, fit_table


@given(
    st.lists(
        st.tuples(st.integers(0, 300), st.floats() | st.integers(0, 300).map("w".__mul__)),
        min_size=1,
        max_size=30,
    )
)
def test_any_table_fits_the_page_and_keeps_every_column(columns):
    headings = tuple(Heading(f"{i} " + "W" * length, Format.NUMBER) for i, (length, _) in enumerate(columns))
    parts = fit_table(Table("", headings, (Row(tuple(cell for _, cell in columns)),)))
    assert all(sum(part.widths) <= TEXT_WIDTH + 1e-6 for part in parts)
    assert [title for part in parts for title in part.titles[1:]] == [each.title for each in headings[1:]]


def test_decimal_points_line_up():
    rows = (Row((-2071.79,)), Row((0.0012,)), Row((3.5,), format=Format.FIXED))
    (part,) = fit_table(Table("", (Heading("Value", Format.NUMBER),), rows))
    lines = [row.cells[0][0] for row in part.rows]
    points = [line.indent + width_of(line.text[line.text.index(".") :], part.size) for line in lines]
    assert points == pytest.approx([points[0]] * 3)


def test_a_part_of_a_split_table_leaves_out_rows_that_belong_to_other_parts():
    headings = tuple(Heading(f"Model {i}", Format.NUMBER) for i in range(21))
    rows = (Row(("count", *[1.0] * 20)), Row(("Zero part",), "group"), Row(("zero", *[""] * 19, 1.0)))
    parts = fit_table(Table("", headings, rows))
    assert [row.cells[0][0].text for row in parts[0].rows] == ["count"]
    assert [row.cells[0][0].text for row in parts[-1].rows] == ["count", "Zero part", "zero"]
