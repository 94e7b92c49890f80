"""A dispersion for each row gives what each row's own constant dispersion does."""

import numpy as np
import pytest
from scipy.special import polygamma

from engine.families.counts import Counts
from engine.families.gamma import trigamma
from engine.families.registry import FAMILIES
from engine.structures.catalogue import MODELS


def test_trigamma_matches_scipy():
    x = np.geomspace(1e-40, 1e40, 5000)
    np.testing.assert_allclose(trigamma(x), polygamma(1, x), rtol=1e-13)


@pytest.mark.parametrize("levels", [3, None])
def test_the_com_poisson_series_is_interpolated_between_values_of_nu(levels):
    rng, family = np.random.default_rng(0), MODELS["cmp"].family
    eta, phi, y = rng.uniform(-3, 5, 6000), rng.uniform(-1, 2.5, 6000), rng.integers(1, 9, 6000).astype(float)
    if levels:
        phi = rng.choice(phi[:levels], len(phi))
    together = family.terms(Counts(y), eta, phi, derivatives=True)
    for row in range(0, len(y), 150):
        alone = family.terms(Counts(y[row]), eta[row : row + 1], phi[row], derivatives=True)
        assert together.value[row] == pytest.approx(alone.value[0], rel=1e-9, abs=1e-9)
        for pair, values in alone.second.items():
            assert together.second[pair][row] == pytest.approx(values[0], rel=1e-7, abs=1e-7)


@pytest.mark.parametrize("name", ["nb2", "nb1", "genpois", "cmp"])
def test_rows_with_one_mean_are_drawn_with_their_own_spread(name):
    family = next(family for family in FAMILIES if family.name == name)
    phi = np.tile([family.dispersion.from_ratio(ratio, 5) for ratio in (1.2, 3)], 5000)
    eta = np.full(len(phi), np.log(5))
    drawn = family.draw(np.random.default_rng(0), eta, phi).reshape(-1, 2)
    np.testing.assert_allclose(drawn.var(axis=0), family.variance(eta, phi)[:2], rtol=0.1)
