"""The products of a design's columns against those of the matrix written out."""

import numpy as np
import pytest

from engine.formula.columns import Columns, Indicator


@pytest.mark.parametrize("n", [50, 4_096, 5_003])
@pytest.mark.parametrize("levels", [0, 9])
def test_cross_products_match_the_matrix(n, levels):
    rng = np.random.default_rng(n)
    dense, other, cells = rng.normal(size=(5, n)), rng.normal(size=(3, n)), rng.integers(9, size=n)
    columns = Columns(dense, (Indicator(cells, np.ones(n), levels),) if levels else ())
    matrix, weights = np.vstack([dense, cells == np.arange(levels)[:, None]]), rng.normal(size=n)
    np.testing.assert_allclose(columns.cross(weights, columns), matrix * weights @ matrix.T, atol=1e-10)
    np.testing.assert_allclose(columns.cross(weights, Columns(other)), matrix * weights @ other.T, atol=1e-10)


@pytest.mark.parametrize("shift", [-1, -0.5, 0])
def test_a_wide_block_gives_the_same_product_in_halves_whatever_the_signs(shift):
    rng = np.random.default_rng(0)
    matrix, weights = rng.normal(size=(130, 32_001)), rng.random(32_001) + shift
    columns = Columns(matrix)
    np.testing.assert_allclose(columns.cross(weights, columns), matrix * weights @ matrix.T, atol=1e-8)
