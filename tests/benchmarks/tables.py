"""Seeded tables for the speed benchmarks."""

import numpy as np
import pandas as pd

from tests.benchmarks.shared import nb2

NUMBERS = [f"x{i}" for i in range(1, 9)]
FORMULA = f"y ~ {' + '.join(NUMBERS)} + g | x1 + x2"


def simulate(rows, levels=4, seed=0, alpha=0.7, inflated=True):
    """An outcome on eight correlated numbers and a category; by default overdispersed, with extra zeros."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=rows)
    table = pd.DataFrame({name: np.round(rng.normal(size=rows) + shared / 2, 4) for name in NUMBERS})
    group = rng.integers(levels, size=rows)
    mean = np.exp(
        1 + table.to_numpy() @ rng.normal(0, 0.18, len(NUMBERS)) + rng.normal(0, 0.3, levels)[group]
    )
    table["g"] = pd.Categorical.from_codes(group, [f"g{level:03}" for level in range(levels)])
    extra_zero = rng.random(rows) < inflated / (1 + np.exp(1 - 0.6 * table.x1 + 0.4 * table.x2))
    table["y"] = np.where(extra_zero, 0, rng.poisson(mean * rng.gamma(1 / alpha, alpha, rows)))
    return table


def study(rows, seed=0):
    """Units of 30 rows each, with a column for every feature."""
    rng = np.random.default_rng(seed)
    unit, x = np.arange(rows) // 30, rng.normal(size=rows).round(4)
    arm, kind = rng.integers(2, size=unit[-1] + 1)[unit], rng.integers(5, size=rows)
    t, total = rng.uniform(0.8, 1.25, rows).round(4), rng.integers(5, 30, rows)
    eta = 0.3 * x - 0.4 * arm + 0.1 * kind + rng.normal(0, 0.4, unit[-1] + 1)[unit]
    return pd.DataFrame(
        {
            "y": nb2(rng, t * np.exp(0.7 + eta), 0.4),
            "some": rng.binomial(total, 1 / (1 + np.exp(-eta))),
            "arm": pd.Categorical.from_codes(arm, ["control", "new"]),
            "kind": pd.Categorical.from_codes(kind, list("abcde")),
            "unit": unit,
            "x": x,
            "t": t,
            "total": total,
            "step": np.arange(rows) % 30 + 1,
        }
    )
