"""Validation: how often its paired test errs, and its speed beside plain library calls.

python tasks.py bench validation errors [REPLICATES]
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
    return dataset, ValidationSpec(models=("poisson",), learners=("tree", "xgboost"), **options)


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
    parser.add_argument("part", nargs="?", choices=("errors", "speed"), default="speed")
    parser.add_argument("size", nargs="?", type=int, help="the replicates or the rows")
    options = parser.parse_args()
    if options.part == "errors":
        errors(options.size or 300)
    else:
        speed(options.size or 10_000)


if __name__ == "__main__":
    main()
