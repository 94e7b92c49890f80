"""Spikes that are too faint for a subsample to see."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from engine.fitting.independent import search
from engine.fitting.independent.faint import FaintSpike
from engine.progress import Progress


def table(n=40_000):
    rng = np.random.default_rng(3)
    x, level, total = rng.normal(size=n), rng.integers(9, size=n), rng.integers(8, 15, n)
    y = rng.poisson(2.5 * np.exp(0.3 * x + level / 20) * rng.gamma(4, 0.25, n)) * (rng.random(n) > 0.3)
    y[rng.random(n) < 0.003 * np.exp(x / 2)] = 6
    extras = {"w": rng.integers(1, 4, n), "time": rng.uniform(0.9, 1.1, n), "total": np.maximum(total, y)}
    return {"y": y, "capped": np.minimum(y, 9), "x": x, "g": [f"g{own}" for own in level], **extras}


@pytest.fixture
def stand_ins(monkeypatch):
    """Each that a search makes, with the likelihood that it stands for."""
    made, make = [], FaintSpike.__init__

    def noting(self, exact, *arguments):
        make(self, exact, *arguments)
        made.append((self, exact))

    monkeypatch.setattr(FaintSpike, "__init__", noting)
    return made


@pytest.mark.parametrize(
    ("model", "formula", "options"),
    [
        ("zki-nb2", "y ~ x | x", {}),
        ("zki-nb1", "y ~ x + g | g", {"weights": "w"}),
        ("zki-genpois", "y ~ x | 1", {"exposure": "time"}),
        ("zki-nb2", "y ~ x | x", {"dispersion": "x"}),
        ("zki-nb2", "capped ~ x | x", {"top_coded": 9}),
        ("zki-betabinomial", "y ~ x | x", {"out_of": "total"}),
        ("ki-nb2", "y ~ x | x", {"link": "probit"}),
    ],
)
def test_the_stand_in_leads_to_the_maximum_of_all_the_rows(
    regress, monkeypatch, stand_ins, model, formula, options
):
    monkeypatch.setattr(search, "_SUBSAMPLE_ROWS", 1_000)
    fit = regress(table(), formula, models=(model,), k=6, **options).fits[0]
    theta = fit.coordinates.theta
    cheap, exact = next(
        pair for pair in stand_ins if pair[0].model == fit.model and pair[0].size == len(theta)
    )
    near, true = cheap.evaluate(theta, Progress()), exact.evaluate(theta, Progress())
    gain = true.loglik - cheap._top.loglik
    assert near.loglik == pytest.approx(true.loglik, abs=0.01 + 0.1 * gain)

    step = np.random.default_rng(0).normal(0, 1e-5, len(theta))
    above, below = (cheap.evaluate(theta + sign * step, Progress()) for sign in (1, -1))
    assert (above.loglik - below.loglik) / 2 == pytest.approx(near.score @ step, rel=1e-4, abs=1e-8)
    assert (above.score - below.score) / 2 == pytest.approx(near.hessian @ step, rel=1e-4, abs=1e-8)

    monkeypatch.setattr(search, "_SUBSAMPLE_ROWS", 10**9)
    assert fit.loglik == pytest.approx(
        regress(table(), formula, models=(model,), k=6, **options).fits[0].loglik, abs=1e-5
    )


def test_a_spike_at_a_count_that_no_row_has_is_nothing(regress, stand_ins):
    rows = table()
    rows["y"][rows["y"] == 6] = 5
    with_spike, without = regress(rows, "y ~ x | x", models=("ki-nb2", "nb2"), k=6).fits
    assert with_spike.loglik == pytest.approx(without.loglik)
    assert not stand_ins


def faint_zeros(seed, n=50_000):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    y = rng.poisson(2 * np.exp(0.3 * x) * rng.gamma(2, 0.5, n)) * (rng.random(n) > 0.004 * np.exp(x))
    return {"y": y, "x": x}


@pytest.mark.parametrize("seed", [13, 25])
def test_faint_extra_zeros_are_found_though_a_subsample_points_elsewhere(regress, monkeypatch, seed):
    monkeypatch.setattr(search, "_SUBSAMPLE_ROWS", 1_000)
    rows = faint_zeros(seed)
    y, x = rows["y"], rows["x"]

    def deviance(at):
        share, size = special.expit(at[2] + at[3] * x), np.exp(at[4])
        counted = stats.nbinom.pmf(y, size, size / (size + np.exp(at[0] + at[1] * x)))
        return -np.log(share * (y == 0) + (1 - share) * counted).sum()

    truth = [np.log(2), 0.3, np.log(0.004), 1, np.log(2)]
    fit = regress(rows, "y ~ x | x", models=("zi-nb2",)).fits[0]
    assert fit.loglik == pytest.approx(-optimize.minimize(deviance, truth).fun, abs=1e-3)
