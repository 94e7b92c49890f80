import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.report.render.columns import Column, ColumnText, Medium, share, split

LETTERS = Medium(lambda text, bold: len(text), padding=2, label=10, sentence=20)


def test_words_wrap_and_numbers_stay_whole():
    numbers = ColumnText("Standard error", True, [("1,234", False)], [(".5678", False)], [])
    words = ColumnText("Term", False, [], [], [("a few short words " * 5, False)])
    assert LETTERS.measure(numbers) == Column(True, least=12, ideal=16, head=5, tail=5)
    assert LETTERS.measure(words) == Column(False, least=22, ideal=92, head=0, tail=0)


@pytest.mark.parametrize(("room", "widths"), [(5, [10, 10]), (25, [15, 10]), (35, [20, 15]), (99, [20, 20])])
def test_spare_room_goes_to_words_before_the_titles_of_numbers(room, widths):
    assert share([Column(False, 10, 20, 0, 0), Column(True, 10, 20, 0, 0)], room) == widths


@given(st.lists(st.integers(1, 50), min_size=1, max_size=30))
def test_parts_fit_and_hold_each_column_once_after_the_first(widths):
    parts = split([Column(True, width, width, 0, 0) for width in widths], 100)
    assert all(part[0] == 0 and sum(widths[index] for index in part) <= 100 for part in parts)
    assert [index for part in parts for index in part[1:]] == list(range(1, len(widths)))
    assert len(parts) == 1 or sum(widths) > 100
