"""Fixed effects: their speed beside R's fixest and with more rows and levels, and their false alarms."""

import argparse
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from engine.analyses.regression.preparation import Preparation
from engine.analyses.regression.run import run_regression
from engine.analyses.regression.sections.checks.concerns import concerns, unresolved
from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Kind
from engine.progress import Progress
from engine.spec import DEFAULT_MODELS
from engine.structures.catalogue import MODELS
from tests.benchmarks.peers import peer_fit
from tests.benchmarks.shared import dataset_of, nb2
from tests.benchmarks.speed import row
from tests.benchmarks.tables import FORMULA, simulate

OUTCOMES = {"poisson": "p", "nb2": "y"}


def panel(rows, units, waves=50, seed=0):
    """Units of unequal size, crossed with waves. `p` is Poisson and `y` is NB2."""
    rng = np.random.default_rng(seed)
    shares = rng.gamma(3, size=units)
    unit, wave = rng.choice(units, rows, p=shares / shares.sum()), rng.integers(waves, size=rows)
    x = rng.normal(size=(rows, 4)) + rng.normal(0, 0.5, (units, 4))[unit]
    effects = rng.normal(0, 0.7, units)[unit] + rng.normal(0, 0.3, waves)[wave]
    mean = np.exp(0.5 + x @ [0.3, -0.2, 0.1, 0] + effects)
    numbers = {f"x{j + 1}": column for j, column in enumerate(x.T.round(4))}
    return pd.DataFrame(
        {**numbers, "unit": unit, "wave": wave, "p": rng.poisson(mean), "y": nb2(rng, mean, 0.5)}
    )


def best_seconds(dataset, spec, repeats):
    """CPU time of the set-up and the fits with their errors, and the last log-likelihood."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        prepared = Preparation(dataset, spec, Progress())
        fits = [prepared.fit(MODELS[name], spec, Progress()) for name in spec.models]
        times.append(time.process_time() - began)
    return min(times), fits[-1].loglik


def two_way(table, model, repeats):
    formula = f"{OUTCOMES[model]} ~ x1 + x2 + x3 + x4 + fe(unit) + fe(wave)"
    spec = RegressionSpec(formula=formula, models=(model,), se="robust", cluster="unit")
    return best_seconds(dataset_of(**table), spec, repeats)


def fixest():
    table = panel(100_000, 5_000)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "panel.csv"), index=False)
        for model, target in (("poisson", 1), ("nb2", 5)):
            ours, loglik = two_way(table, model, 3)
            runs = [found for _ in range(3) if (found := peer_fit("fixest", path, f"fe-{model}"))]
            assert all(abs(theirs - loglik) < 0.01 for _, theirs in runs), (loglik, runs)
            row(f"100,000 rows, two-way `{model}`", ours, "fixest", runs and min(runs)[0], target)


def growth(work, small, large, smaller, target):
    ratio = f"{large / small:.1f}× as long"
    print(f"| {work} | {large:.3g} s | ours {smaller} {small:.3g} s | {ratio} | at most {target}× |")


def tenfold():
    tables = panel(100_000, 5_000), panel(1_000_000, 50_000)
    for model in OUTCOMES:
        small, large = (two_way(table, model, 3)[0] for table in tables)
        tracemalloc.start()
        two_way(tables[1], model, 1)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        growth(f"1M rows, two-way `{model}` ({peak:,.0f} MB allocated)", small, large, "on 100,000", 11)


def category():
    def seconds(levels):
        table = simulate(20_000, levels)
        g = Column("g", Kind.CATEGORY, table.g.cat.codes.to_numpy(float), tuple(table.g.cat.categories))
        spec = RegressionSpec(formula=FORMULA, models=DEFAULT_MODELS)
        return best_seconds(dataset_of(**{**table, "g": g}), spec, 3)[0]

    growth(
        "20,000 rows, the four fits, a category of 1,000 levels", seconds(100), seconds(1_000), "with 100", 10
    )


def short_panel(rng, units, periods, level, noise, curve=0.0):
    """A policy without effect starts in half the units; each unit's noise has an autocorrelation of 0.7."""
    unit, period = np.divmod(np.arange(units * periods), periods)
    shocks = lfilter([0.51**0.5], [1, -0.7], rng.normal(0, noise, (units, periods + 10)))[:, 10:].ravel()
    starts = np.where(np.arange(units) % 2, rng.integers(1, periods, units), periods)
    effects = rng.normal(0, 0.7, units)[unit]
    x = rng.normal(size=len(unit)) + effects
    y = rng.poisson(np.exp(level + effects + 0.3 * x + curve * x**2 + shocks))
    return dataset_of(y=y, x=x, policy=period >= starts[unit], unit=unit, period=period)


def alarms(count=200):
    """With the default options."""
    print(
        "\n| Units × periods | Mean | Noise | Policy, p < 0.05 | Slope covered | Any concern |\n"
        + "|---" * 6
        + "|"
    )
    spec, rng = RegressionSpec(formula="y ~ policy + x + fe(unit) + fe(period)"), np.random.default_rng(0)
    for design in ((6, 12, 3, 0.3), (12, 8, 2, 0.3), (200, 3, -0.5, 0), (200, 3, 1, 0.7), (15, 80, 1, 0.5)):
        found = []
        for _ in range(count):
            result = run_regression(short_panel(rng, *design), spec, Progress())
            policy, x = result.focus.estimates
            raised = unresolved(concerns(result, result.focus, Progress()))
            found.append(((policy.p or 1) < 0.05, x.interval[0] < 0.3 < x.interval[1], bool(raised)))
        shares = " | ".join(f"{share:.1%}" for share in np.mean(found, axis=0))
        print(f"| {design[0]} × {design[1]} | {np.exp(design[2]):.2g} | {design[3]} | {shares} |", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (fixest, tenfold, category, alarms)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=jobs, default=list(jobs))
    names = parser.parse_args().only
    if set(names) != {"alarms"}:
        print("| Work | Countwise | Compared with | Ratio | Target |\n|---|---|---|---|---|")
    for name in names:
        jobs[name]()
