"""Ratios of the overall mean."""

import numpy as np
import pytest

from engine.inference.effects.overall import overall_ratios
from engine.progress import Progress


@pytest.mark.parametrize("formula", ["y ~ x + log(z) + t | x", "y ~ x + log(z) | log(z) + t"])
def test_a_ratio_compares_the_average_predictions_after_and_before_a_step(regress, formula):
    rng = np.random.default_rng(4)
    x, z, t = rng.normal(size=400), rng.lognormal(size=400), rng.uniform(1, 3, 400)
    y = rng.poisson(t * z**0.3 * np.exp(1 + 0.3 * x)) * (rng.random(400) > 0.3 + 0.1 * np.tanh(x))
    fit = regress({"y": y, "x": x, "z": z, "t": t}, formula, "zi-poisson", exposure="t").fits[0]
    frame, ratios = fit.sample.frame, overall_ratios(fit, Progress())

    def log_rate(rows):
        return np.log(fit.predictive(rows).mean().sum() / rows.columns["t"].sum())

    assert len(ratios) == 3
    for comparison, ratio in ratios.items():
        ((column, kind, _, step),) = comparison.changes
        own = frame.columns[column]
        after = frame.with_column(column, own * step if kind == "doubling" else own + step)
        assert ratio.log == pytest.approx(log_rate(after) - log_rate(frame))
