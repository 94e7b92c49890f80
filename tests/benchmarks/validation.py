"""Validation: how often its paired test errs, and its speed beside plain library calls.

python tasks.py bench validation errors [REPLICATES]
python tasks.py bench validation designs [REPLICATES]
python tasks.py bench validation speed [ROWS]
"""

import argparse
import time
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.signal import lfilter

from engine.analyses.validation.gains import compare
from engine.analyses.validation.run import run_validation
from engine.analyses.validation.spec import ValidationSpec
from engine.data.dataset import Column, Kind
from engine.inference.hypotheses.result import LEVEL
from engine.progress import Progress
from tests.benchmarks.shared import dataset_of, nb2, timed

ROWS = 400
SCENARIOS = {
    "Poisson counts": {},
    "Overdispersed counts": {"alpha": 2.0},
    "Predictors with no effect": {"slope": 0.0},
    "A single 20% test": {"holdout": 0.2},
    "40 clusters": {"cluster": "site"},
    "An autocorrelated series": {"time": "t"},
}


def simulate(rng, slope=0.3, alpha=0.0, **options):
    """`a` and `b` matter equally, so a method given only one is exactly as good as one given the other."""
    site, noise = np.arange(ROWS) % 40, rng.normal(size=(3, ROWS))
    if "cluster" in options:
        noise = 0.6 * noise + 0.8 * rng.normal(size=(3, 40))[:, site]
    if "time" in options:
        noise = lfilter([0.71], [1, -0.7], noise)
    is_dependent = "cluster" in options or "time" in options
    mean = np.exp(1 + slope * (noise[0] + noise[1]) + 0.4 * is_dependent * noise[2])
    y = nb2(rng, mean, alpha) if alpha else rng.poisson(mean)
    dataset = dataset_of(y=y, a=noise[0], b=noise[1], site=site, t=np.arange(ROWS))
    return dataset, ValidationSpec(
        models=("poisson",), learners=("tree", "xgboost"), split="given", **options
    )


def errors(replicates):
    print("Scenario: equals called different (Poisson, tree, XGBoost); a learner said to beat the true model")
    for name, settings in SCENARIOS.items():
        rng, found = np.random.default_rng(1), []
        for _ in range(replicates):
            dataset, spec = simulate(rng, **settings)
            a, b, both = (
                run_validation(dataset, replace(spec, formula=f"y ~ {terms}"), Progress())
                for terms in ("a", "b", "a + b")
            )
            differ = [(compare(*pair).p or 1) < LEVEL for pair in zip(a.entries, b.entries, strict=True)]
            found.append([*differ, any(gain.finding == "better" for gain in both.gains)])
        print(name, *(f"{share:.1%}" for share in np.mean(found, axis=0)), flush=True)


def study(rng, units, each, between=0.6, curve=0.0, drift=0.0):
    """Predictors that are noise, unless there is a curve. No option names the sites or the time."""
    site, n = np.arange(units * each) // each, units * each
    a, b = rng.normal(size=(2, units))[:, site] if between else rng.normal(size=(2, n))
    x, extra = rng.normal(size=n), {"site": site}
    log_mean = 2 + between * rng.normal(size=units)[site] - curve * x**2
    if drift:
        a, b, wander = lfilter([0.2], [1, -0.98], rng.normal(size=(3, n)))
        log_mean, extra = log_mean + drift * wander, {"week": np.arange(n)}
    kinds = {name: Column(name, Kind.COUNT, values.astype(float)) for name, values in extra.items()}
    dataset = dataset_of(y=rng.poisson(np.exp(log_mean)), a=a, b=b, x=x)
    return replace(dataset, columns=(*dataset.columns, *kinds.values()))


STUDIES = {
    "Noise, 40 sites of 12 rows": {"units": 40, "each": 12},
    "Noise, 10 sites of 30 rows": {"units": 10, "each": 30},
    "Noise that drifts over 300 weeks": {"units": 1, "each": 300, "between": 0, "drift": 0.6},
    "A true curve, 40 sites": {"units": 40, "each": 12, "between": 0.2, "curve": 0.5},
    "A true curve, independent rows with an idle site column": {
        "units": 40,
        "each": 12,
        "between": 0,
        "curve": 0.5,
    },
}


def designs(replicates):
    print("Study: XGBoost said to predict better, with --split given and by default; folds changed")
    spec = ValidationSpec(formula="y ~ a + b + x", models=("nb2",), learners=("xgboost",))
    for name, settings in STUDIES.items():
        rng, found = np.random.default_rng(1), []
        for _ in range(replicates):
            dataset = study(rng, **settings)
            runs = [
                run_validation(dataset, replace(spec, split=way), Progress()) for way in ("given", "auto")
            ]
            grouping = runs[1].plan.grouping
            found.append(
                [*(run.gains[0].finding == "better" for run in runs), bool(grouping.cluster or grouping.time)]
            )
        print(name, *(f"{share:.0%}" for share in np.mean(found, axis=0)), flush=True)


class Watch(Progress):
    def __init__(self):
        super().__init__()
        self.checks = []

    def check(self):
        self.checks.append(time.perf_counter())


def speed(rows):
    from sklearn.ensemble import AdaBoostRegressor, RandomForestRegressor
    from sklearn.model_selection import cross_val_predict
    from sklearn.tree import DecisionTreeRegressor
    from xgboost import XGBRegressor

    rng = np.random.default_rng(2)
    x = rng.normal(size=(rows, 12))
    mean = np.exp(0.5 + 0.2 * x[:, :4].sum(axis=1) + 0.4 * np.sin(2 * x[:, 4]) * x[:, 5])
    y = nb2(rng, mean, 0.5) * (rng.random(rows) > 0.2)
    columns = {f"x{j}": x[:, j].copy() for j in range(12)}
    watch, spec = Watch(), ValidationSpec(formula="y ~ " + "+".join(columns))
    result, seconds = timed(run_validation, dataset_of(y=y, **columns), spec, watch)
    longest = max(after - before for before, after in pairwise(sorted(watch.checks)))
    print(f"{rows:,} rows: {seconds:.1f} s; at most {longest:.2f} s between checkpoints")
    peers = {
        "tree": DecisionTreeRegressor(criterion="poisson"),
        "forest": RandomForestRegressor(criterion="poisson", n_jobs=-1),
        "adaboost": AdaBoostRegressor(),
        "xgboost": XGBRegressor(objective="count:poisson"),
    }
    for entry in result.entries:
        line = f"{entry.name}: {entry.seconds:.1f} s, RMSE {entry.test.rmse:.3f}"
        if entry.is_learner and rows <= 10_000:
            predicted, seconds = timed(cross_val_predict, peers[entry.name], x, y)
            rmse = np.sqrt(np.mean((y - predicted) ** 2))
            line += f"; library defaults {seconds:.1f} s, RMSE {rmse:.3f}"
        print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", choices=("errors", "designs", "speed"), default="speed")
    parser.add_argument("size", nargs="?", type=int, help="the replicates or the rows")
    options = parser.parse_args()
    if options.part == "errors":
        errors(options.size or 300)
    elif options.part == "designs":
        designs(options.size or 100)
    else:
        speed(options.size or 10_000)


if __name__ == "__main__":
    main()
