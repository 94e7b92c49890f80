"""Random effects: their speed beside GPBoost and glmmTMB and with more rows, and their coverage."""

import argparse
import importlib.util
import tempfile
import time
import tracemalloc
from itertools import product
from pathlib import Path

import numpy as np

from engine.analyses.regression.preparation import Preparation
from engine.analyses.regression.run import run_regression
from engine.analyses.regression.spec import RegressionSpec
from engine.data.reading.load import read_file
from engine.data.reading.options import ReadOptions
from engine.progress import Progress
from engine.spec import DEFAULT_MODELS
from engine.structures.catalogue import MODELS
from tests.benchmarks.fixed_effects import panel
from tests.benchmarks.peers import peer_fit
from tests.benchmarks.shared import dataset_of, nb2
from tests.benchmarks.speed import row

SLOPES = ["x1", "x2", "x3", "x4"]
CASES = {  # the outcome, the model, the rest of the formula, the peer and the target
    "poisson": ("p", "poisson", "(1 | unit)", "GPBoost", 2),
    "nb2": ("y", "nb2", "(1 | unit)", "GPBoost", 2),
    "zi-nb2": ("y0", "zi-nb2", "(1 | unit) | x1", "glmmTMB", 40),
    "slope": ("y", "nb2", "(1 + x1 | unit)", "glmmTMB", 50),
    "crossed": ("y", "nb2", "(1 | unit) + (1 | wave)", "GPBoost", 2),
}
SALAMANDERS = Path(__file__).parents[3] / "shared" / "acceptance" / "data" / "salamanders.csv"


def grouped(rows, units):
    table = panel(rows, units)
    return table.assign(y0=table.y * (np.random.default_rng(1).logistic(size=rows) > 0.6 * table.x1 - 1))


def fastest(work, clock, repeats=3):
    def once():
        began = clock()
        work()
        return clock() - began

    return min(once() for _ in range(repeats))


def fitter(table, case):
    outcome, model, terms, *_ = CASES[case]
    dataset = dataset_of(**table)
    spec = RegressionSpec(formula=f"{outcome} ~ {' + '.join(SLOPES)} + {terms}", models=(model,), se="model")
    return lambda: Preparation(dataset, spec, Progress()).fit(MODELS[model], spec, Progress())


def gpboost_seconds(table, case, clock):
    if not importlib.util.find_spec("gpboost"):
        return None
    import gpboost

    outcome, model, terms, *_ = CASES[case]

    def work():
        groups = table[[name for name in ("unit", "wave") if name in terms]]
        peer = gpboost.GPModel(group_data=groups, likelihood=model.replace("nb2", "negative_binomial"))
        peer.fit(y=table[outcome].to_numpy(float), X=np.c_[np.ones(len(table)), table[SLOPES]])
        peer.get_coef(std_err=True)

    return fastest(work, clock)


def glmmtmb_seconds(table, job):
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "groups.csv", index=False)
        return (peer_fit("glmmTMB", path, f"mixed-{job}") or [None])[0]


def four_models(dataset, formula, rivals=True):
    spec = RegressionSpec(formula=formula, models=DEFAULT_MODELS, se="model", rivals=rivals)
    return lambda: run_regression(dataset, spec, Progress())


def peers(clock, cases):
    print("| Work | Countwise | Fastest peer | Ratio | Target |\n|---|---|---|---|---|")
    table = grouped(100_000, 5_000)
    for case in (case for case in cases if case in CASES):
        _, model, terms, peer, target = CASES[case]
        theirs = gpboost_seconds(table, case, clock) if peer == "GPBoost" else glmmtmb_seconds(table, case)
        work = f"`{model}`, `{terms}`".replace("|", r"\|")
        row(work, fastest(fitter(table, case), clock), peer, theirs, target)
    if "small" in cases:
        small = grouped(644, 23)
        ours = fastest(
            four_models(dataset_of(**small), f"y0 ~ {' + '.join(SLOPES)} + (1 | unit) | x1"), clock
        )
        work = "644 rows in 23 groups, four models with their tests"
        row(work, ours, "glmmTMB", glmmtmb_seconds(small, "four"), 10)
    if "salamanders" in cases and SALAMANDERS.exists():
        dataset = read_file(SALAMANDERS, ReadOptions(), Progress()).dataset
        theirs = (peer_fit("glmmTMB", SALAMANDERS, "mixed-salamanders") or [None])[0]
        for rivals, models in ((False, "four models"), (True, "the default, which adds NB1,")):
            ours = fastest(four_models(dataset, "count ~ mined + spp + (1 | site) | mined", rivals), clock)
            row(
                f"The salamanders, {models} with their tests", ours, "glmmTMB", theirs, None if rivals else 10
            )


def scaling(clock, cases):
    print("| Fit | 100,000 rows | 1M rows | Ratio | Peak memory |\n|---|---|---|---|---|")
    tables = grouped(100_000, 5_000), grouped(1_000_000, 50_000)
    for case in (case for case in cases if case in CASES):
        few, many = fastest(fitter(tables[0], case), clock), fastest(work := fitter(tables[1], case), clock)
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"| {case} | {few:.3g} s | {many:.3g} s | {many / few:.1f}× | {peak:,.0f} MB |", flush=True)


def coverage(*_, replicates=200):
    print("| Groups | Predictor | SD 0.2 | SD 0.5 | SD 1 |\n|---|---|---|---|---|")
    spec = RegressionSpec(formula="y ~ x + (1 | site)", models=("poisson",), se="model")

    def covers(rng, groups, sd, is_between):
        site = np.arange(groups).repeat(10)
        x = rng.normal(size=groups)[site] if is_between else rng.normal(size=len(site))
        y = rng.poisson(np.exp(1 + 0.3 * x + rng.normal(0, sd, groups)[site]))
        fit = Preparation(dataset_of(y=y, x=x, site=site), spec, Progress()).fit(
            MODELS["poisson"], spec, Progress()
        )
        low, high = fit.sd_interval(fit.random[0], 0, Progress())
        return low <= sd <= high

    rng = np.random.default_rng(0)
    for groups, place in product((5, 10, 30), ("Within", "Between")):
        shares = [
            np.mean([covers(rng, groups, sd, place == "Between") for _ in range(replicates)])
            for sd in (0.2, 0.5, 1)
        ]
        print(f"| {groups} | {place} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


def alarms(*_, replicates=200):
    print("| Groups | `lrt-random` rejects |\n|---|---|")
    spec = RegressionSpec(formula="y ~ x + (1 | site)", models=("nb2",), se="model")
    for groups in (6, 30):
        rng, site, rejects = np.random.default_rng(0), np.arange(groups).repeat(10), []
        for _ in range(replicates):
            x = rng.normal(size=len(site))
            y = nb2(rng, np.exp(1 + 0.3 * x + rng.normal(0, 0, groups)[site]), 0.5)
            result = run_regression(dataset_of(y=y, x=x, site=site), spec, Progress())
            rejects.append(result.test("lrt-random", "nb2").rejects)
        print(f"| {groups} | {np.mean(rejects):.1%} |", flush=True)


if __name__ == "__main__":
    parts = {"peers": peers, "scaling": scaling, "coverage": coverage, "alarms": alarms}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    cases = [*CASES, "small", "salamanders"]
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases, help="rows of peers and scaling")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine; but not for R")
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        parts[name](time.process_time if options.cpu else time.perf_counter, options.cases)
