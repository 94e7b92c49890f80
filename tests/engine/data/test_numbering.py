"""Numbering the values of a column, against NumPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.data.numbering import numbered


@given(st.lists(st.integers(0, 6) | st.sampled_from([-1, 0.5, 1e18]), min_size=1, max_size=8))
def test_values_are_numbered_in_ascending_order(values):
    values = np.array(values, float)
    for ours, theirs in zip(numbered(values), np.unique(values, return_inverse=True), strict=True):
        assert ours.tolist() == theirs.tolist()


def test_a_missing_value_has_no_number():
    assert numbered(np.array([2, np.nan, 0]))[1].tolist() == [1, -1, 0]
