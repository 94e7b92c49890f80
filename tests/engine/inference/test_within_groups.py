import numpy as np
import pytest

from engine.inference.within_groups import WithinGroups
from engine.progress import Progress


def residuals(columns, weights, codes, slopes=()):
    members = np.eye(codes.max() + 1)[codes]
    lines, root = np.hstack([members, *(members * x[:, None] for x in slopes)]), np.sqrt(weights)[:, None]
    return columns - lines @ np.linalg.lstsq(lines * root, columns * root)[0]


@pytest.mark.parametrize("levels", [3, 30, 90])
@pytest.mark.parametrize("seed", range(2))
def test_the_sums_are_those_of_least_squares_residuals(regress, levels, seed):
    rng, n = np.random.default_rng(seed), 1_500
    x, site, wave, weights = (
        rng.normal(size=n),
        rng.integers(40, size=n),
        rng.integers(7, size=n),
        rng.random(n),
    )
    data = {"y": rng.poisson(3, n), "x": x, "g": [f"g{level}" for level in rng.integers(levels, size=n)]}
    fit = regress(data, "y ~ x + g", models=("poisson",)).focus
    basis, values = fit.basis("count"), rng.normal(size=n)
    directions = rng.normal(size=(basis.rank, 4))
    columns = fit.design("count").matrix(fit.sample.frame) @ basis.to_design @ directions
    within = WithinGroups(basis, directions, weights, Progress())
    for codes, slopes in ((wave, ()), (site, (x,))):
        within.remove(codes, slopes)
        columns = residuals(columns, weights, codes, slopes)
        assert within.gram == pytest.approx(columns.T * weights @ columns)
        assert within.sums(wave, values) == pytest.approx(np.eye(7)[wave].T * values @ columns)
