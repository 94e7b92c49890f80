from dataclasses import replace

import numpy as np
import pytest

from engine.data.editing.expression import UNDEFINED
from engine.errors import InputError
from engine.formula.sample import refuse_text

Y, X = np.array([0, 2, 1, 5, 3, 0, 1, 4]), np.array([1.0, 2, 3, 4, 5, 6, 7, 8])


def with_cell(values, value):
    return np.array([*values[:3], value, *values[4:]])


@pytest.mark.parametrize(
    ("data", "formula", "options", "column", "shown"),
    [
        ({"y": with_cell(Y, -9)}, "y ~ x", {}, "y", "-9"),
        ({"y": with_cell(Y, 2.5)}, "y ~ x", {}, "y", "2.5"),
        ({"y": with_cell(Y.astype(str), "many")}, "y ~ x", {}, "y", "many"),
        ({"x": with_cell(X, np.inf)}, "y ~ x", {}, "x", "inf"),
        ({"x": with_cell(X, 0)}, "y ~ log(x)", {}, "x", "0"),
        ({"x": with_cell(X, -1)}, "y ~ 1 | sqrt(x)", {}, "x", "-1"),
        ({"t": with_cell(X, 0)}, "y ~ x", {"exposure": "t"}, "t", "0"),
        ({"t": with_cell(X, 5000)}, "y ~ x", {"offset": "t"}, "t", "5000"),
        ({"w": with_cell(X, 0.5)}, "y ~ x", {"weights": "w"}, "w", "0.5"),
    ],
)
def test_a_value_that_cannot_be_analysed_is_named_with_its_row(
    regress, data, formula, options, column, shown
):
    with pytest.raises(InputError, match=f"“{column}” has “{shown}” in row 5") as refusal:
        regress({"y": Y, "x": X} | data, formula, **options)
    assert (refusal.value.column, refusal.value.rows) == (column, [3])


@pytest.mark.parametrize(
    ("data", "formula", "options", "cause"),
    [
        ({"y": 0 * Y}, "y ~ x", {}, "zero in every row"),
        ({"x": X * np.nan}, "y ~ x", {}, "“x” is missing in 8 of 8"),
        ({"id": X.astype(str)}, "y ~ id", {}, "“id” alone takes 7"),
        ({}, "y ~ X", {}, "Did you mean “x”"),
        ({}, "y ~ x + y", {}, "is the outcome"),
        ({}, "y ~ C(x)", {"references": (("x", "99"),)}, "no level “99”"),
        ({}, "y ~ x", {"models": ("zt-nb2",)}, "allows no zeros"),
        ({}, "y ~ x", {"models": ("negbin",)}, "no model called “negbin”"),
        ({"y": [7], "x": [2.0]}, "y ~ 1", {"exposure": "x", "se": "robust"}, "two observations"),
        ({"c": 0 * Y}, "y ~ x", {"cluster": "c"}, "at least 3 clusters"),
        ({"c": 0 * Y}, "y ~ x", {"cluster": "c", "as_given": True}, "at least two"),
    ],
)
def test_an_analysis_that_cannot_be_run_is_refused_with_its_cause(regress, data, formula, options, cause):
    with pytest.raises(InputError, match=cause):
        regress({"y": Y, "x": X} | data, formula, **options)


def test_a_gap_in_one_part_leaves_the_row_out_of_every_model(regress):
    result = regress({"y": Y, "x": X, "z": with_cell(X**2, np.nan), "unused": X * np.nan}, "y ~ x | z")
    assert (result.sample.n, result.sample.n_dropped) == (7, 1)
    assert result.fit("poisson").predictive().mean().sum() == pytest.approx(Y.sum() - 5)


def test_a_saturated_table_of_events_and_exposures_gives_the_rate_ratio(regress):
    table = {"y": [30, 12], "group": ["a", "b"], "years": [1000.0, 800.0]}
    result = regress(table, "y ~ group", exposure="years")
    ratio = result.fit("poisson").estimates[1]
    assert (ratio.estimate, ratio.se) == pytest.approx((np.log(0.5), np.sqrt(1 / 30 + 1 / 12)), rel=1e-4)
    assert [fit.name for fit in result.fits] == ["poisson"]


def test_a_computed_cell_without_a_value_is_not_called_text(patients):
    column = replace(patients.column("dose"), bad_cells={1: UNDEFINED})
    with pytest.raises(InputError, match=r"“#undefined” in row 3\. Its formula has no value there"):
        refuse_text(patients, column, np.ones(5, bool))
