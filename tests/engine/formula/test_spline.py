"""The knots and the basis, against NumPy's quantiles and patsy's natural splines."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from patsy import cr

from engine.errors import InputError
from engine.formula.description import Factor
from engine.formula.spline import Spline


def spline_of(regress, x, df, **columns):
    data = {"y": np.arange(len(x)) % 5, "x": x, **columns}
    result = regress(data, f"y ~ spline(x, {df})", models=("poisson",), weights=next(iter(columns), None))
    return result.fits[0].designs.splines[Factor("x", "spline", df=df)]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(2, 7))
def test_knots_are_the_quantiles_of_the_rows_repeated(regress, seed, df):
    rng = np.random.default_rng(seed)
    x, times = rng.gamma(2, size=60).round(2), rng.integers(1, 4, 60)
    shares = np.linspace(0, 1, df + 1)
    np.testing.assert_allclose(spline_of(regress, x, df).knots, np.quantile(x, shares))
    weighted = spline_of(regress, x, df, times=times)
    np.testing.assert_allclose(weighted.knots, np.quantile(x.repeat(times), shares))


def test_knots_that_would_coincide_are_spread_over_the_distinct_values(regress):
    spline = spline_of(regress, np.r_[np.zeros(50), np.arange(1.0, 10).repeat(3)], 3)
    assert (spline.knots.tolist(), spline.avoids_ties) == ([0, 3, 6, 9], True)


@pytest.mark.parametrize("knots", [[0, 1, 5], [-3, 0.5, 0.6, 2, 400], [1.7e9, 1.71e9, 1.73e9, 1.8e9]])
def test_the_basis_spans_the_natural_splines_and_has_their_slopes(knots):
    anchors, reach = (np.mean(knots[:2]), np.mean(knots[-2:])), knots[-1] - knots[0]
    spline = Spline(np.array(knots, float), anchors, knots[0])
    x = np.linspace(knots[0], knots[-1], 2001)
    theirs = cr(x, knots=knots[1:-1], lower_bound=knots[0], upper_bound=knots[-1])[:, 1:]
    ours = spline.basis(x).T
    np.testing.assert_allclose(ours @ np.linalg.lstsq(ours, theirs)[0], theirs, atol=1e-8)
    wider, step = np.linspace(knots[0] - reach, knots[-1] + reach, 50), reach * 1e-6
    slopes = (spline.basis(wider + step) - spline.basis(wider - step)) / (2 * step)
    np.testing.assert_allclose(spline.derivative(wider), slopes, rtol=1e-5, atol=1e-6 / reach)
    np.testing.assert_allclose(np.diff(spline.derivative(wider[:10])), 0)


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (np.arange(40) % 3, r"4 different values, and “x” has 3.*spline\(x, 2\), or C\(x\)"),
        (np.arange(40) % 2, "“x” has 2.*as it is"),
        (np.array(["a", "b", "c", "d"] * 10), "“x” has “a” in row 2.*needs a column of numbers"),
    ],
)
def test_a_column_that_cannot_carry_a_spline_is_refused_by_name(regress, column, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        spline_of(regress, column, 3)
    assert refusal.value.column == "x"
