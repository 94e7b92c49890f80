import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.report.document import Format, Interval, Offer, WithError
from engine.report.formatting import format_cell, format_number, format_p


@pytest.mark.parametrize(
    ("value", "format", "text"),
    [
        (-1.23456, Format.NUMBER, "−1.235"),
        (0.0, Format.NUMBER, "0.000"),
        (0.00123, Format.NUMBER, "0.0012"),
        (-1e-9, Format.NUMBER, "−1.00 × 10⁻⁹"),
        (12345.678, Format.NUMBER, "12,345.7"),
        (3e20, Format.NUMBER, "3.00 × 10²⁰"),
        (np.int64(1200), Format.NUMBER, "1,200"),
        (-7e9, Format.FIXED, "−7,000,000,000.00"),
        (-1e-12, Format.FIXED, "0.00"),
        (1e6, Format.INTEGER, "1,000,000"),
        (2020, Format.TEXT, "2020"),
        (0.0009, Format.P, "< 0.001"),
        (0.0264, Format.P, "0.026"),
        (0.523, Format.PERCENT, "52.3%"),
        (1e-6, Format.PERCENT, "< 0.1%"),
        (-2e-4, Format.PERCENT, "−0.020%"),
        (0.99999, Format.PERCENT, "> 99.9%"),
        (-math.inf, Format.NUMBER, "−∞"),
        (math.nan, Format.P, "–"),
        (None, Format.FIXED, "–"),
    ],
)
def test_numbers(value, format, text):
    assert format_number(value, format) == text


@given(st.floats(1e-300, 1e300), st.sampled_from([-1, 1]))
def test_a_number_of_any_size_reads_back_to_two_digits(size, sign):
    text = format_number(sign * size).replace(" × 10", "e").replace(",", "")
    read = float(text.translate(str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789")))
    assert read == pytest.approx(sign * size, rel=0.05, abs=0)


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (Interval(-0.5, 2.0), "−0.500 to 2.000"),
        (Interval(None, math.nan), "–"),
        (WithError(1.5, 0.25), "1.500 (0.250)"),
        (WithError(0.0, None), "0.000 (–)"),
        (WithError(None, None), "–"),
        (Offer("Run", None), "–"),
        ("-1", "-1"),
    ],
)
def test_cells(cell, text):
    assert format_cell(cell, Format.NUMBER) == text


def test_p_in_a_sentence():
    assert [format_p(p) for p in (0.026, 0.001, 1e-9)] == ["p = 0.026", "p = 0.001", "p < 0.001"]


def test_a_large_ratio_has_four_significant_digits():
    printed = [
        format_number(value, Format.RATIO) for value in (0.01234, 1.23456, 12.3456, 123.456, 1234.567, 1)
    ]
    assert printed == ["0.012", "1.235", "12.35", "123.5", "1,235", "1"]
