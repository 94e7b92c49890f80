"""Countwise beside its peers, in one run. Prints a Markdown table of ratios.

It stops if a peer reaches a higher likelihood than Countwise, and marks one that ends lower.
"""

import argparse
import json
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from engine.analyses.regression.run import run_regression
from engine.analyses.regression.spec import RegressionSpec
from engine.data.reading.load import read_file
from engine.data.reading.options import ReadOptions
from engine.progress import Progress
from engine.spec import DEFAULT_MODELS
from tests.benchmarks.peers import peer_fit
from tests.benchmarks.shared import MAIN, run_python
from tests.benchmarks.tables import FORMULA, simulate

AT_A_MILLION = {  # the peers that can be fastest, and the target
    "poisson": (("glum", "statsmodels", "fixest"), 3),
    "nb2": (("statsmodels", "fixest"), 15),
    "zi-poisson": (("statsmodels",), 30),
    "zi-nb2": (("statsmodels",), 100),
    "hurdle-nb2": (("pscl",), 50),
}


def row(work, ours, peer, theirs, target):
    ratio = f"{theirs / ours:,.1f}×" if theirs else "not timed"
    peer = f"{peer} {theirs:.3g} s" if theirs else f"{peer} is not installed"
    print(f"| {work} | {ours:.3g} s | {peer} | {ratio} | {f'{target}×' if target else ''} |", flush=True)


def fit_seconds(path, models, repeats=3, **options):
    """Each model's median `seconds` and its log-likelihood; and the median for the whole analysis."""
    dataset, runs, wholes = read_file(path, ReadOptions(), Progress()).dataset, [], []
    for _ in range(repeats):
        began = time.perf_counter()
        result = run_regression(
            dataset, RegressionSpec(formula=FORMULA, models=models, **options), Progress()
        )
        wholes.append(time.perf_counter() - began)
        runs.append({fit.name: fit.seconds for fit in result.fits})
    return {f.name: (median(run[f.name] for run in runs), f.loglik) for f in result.fits}, median(wholes)


def against(peers, path, model, loglik):
    """The seconds of each peer that is installed."""
    times = {}
    for peer in peers:
        if found := peer_fit(peer, path, model):
            seconds, theirs = found
            assert not theirs > loglik + 1e-3, f"{peer} reached {theirs} for {model}, and we only {loglik}"
            times[peer if theirs > loglik - 0.01 else f"{peer} (ends {loglik - theirs:.2f} lower)"] = seconds
    return times


def compare(work, path, model, ours, peers, target):
    seconds, loglik = ours[model]
    times = against(peers, path, model, loglik)
    fastest = min(times, key=times.get, default=peers[0])
    row(work, seconds, fastest, times.get(fastest), target)
    return times


def in_turn(*works, rounds=5):
    """Each one's typical outcome, after a run that warms it up. Taking turns evens out a machine's moods."""
    outcomes = [[work() for work in works] for _ in range(1 + rounds)][1:]
    return [sorted(own)[rounds // 2] for own in zip(*outcomes, strict=True)]


def command(path, *options):
    """Seconds and peak megabytes of the whole `fit` command."""
    seconds, peak, output = run_python(path.parent, MAIN, "fit", path, FORMULA, *options, "--json", "-")
    allowed = ("ok", "boundary") if options else ("ok",)
    assert all(model["status"] in allowed for model in json.loads(output)["models"])
    return seconds, peak


def identifiers(table):
    """The usual table with one more column. pandas leaves that as text, unsorted and unparsed."""
    plain, rng = table(1_000_000), np.random.default_rng(0)
    frame, path = pd.read_csv(plain), plain.with_name("identifiers.csv")
    moments = pd.Timestamp("2020") + pd.to_timedelta(np.sort(rng.integers(10**8, size=len(frame))), "s")
    for what, kind, texts in (
        ("shuffled identifiers", "category", [f"P{number:07}" for number in rng.permutation(len(frame))]),
        ("timestamps", "date", moments),
    ):
        frame.assign(key=texts).to_csv(path, index=False)
        (ours, _, output), (theirs, _, _) = in_turn(
            partial(run_python, path.parent, MAIN, "inspect", path, "--json", "-"),
            partial(run_python, path.parent, "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", path),
        )
        assert json.loads(output)["columns"][-1]["kind"] == kind
        ratio = f"{ours / theirs:.1f}× as long"
        work = f"`inspect`, 1M rows with {what}"
        print(f"| {work} | {ours:.3g} s | pandas {theirs:.3g} s | {ratio} | at most 1.5× |")


def million(table):
    path = table(1_000_000)
    ours, _ = fit_seconds(path, tuple(AT_A_MILLION))
    times = [compare(f"1M rows, `{m}`", path, m, ours, *AT_A_MILLION[m]) for m in AT_A_MILLION]
    four = sum(seconds for each in times for peer, seconds in each.items() if peer.startswith("statsmodels"))
    row("1M rows, the four fits", sum(ours[m][0] for m in DEFAULT_MODELS), "statsmodels", four, 30)
    ((seconds, peak),) = in_turn(partial(command, path))
    row(f"1M rows, the whole command (peak {peak:,.0f} MB)", seconds, "statsmodels' four fits", four, 36)


def ten_million(table):
    (small, _), (large, peak) = in_turn(*(partial(command, table(n)) for n in (10**6, 10**7)), rounds=3)
    work = f"10M rows, the whole command (peak {peak:,.0f} MB)"
    ratio = f"{large / small:.1f}× as long"
    print(f"| {work} | {large:.3g} s | ours on 1M rows {small:.3g} s | {ratio} | at most 11× |")


def all_models(table):
    default = partial(command, table(1_000_000))
    (usual, _), (every, _) = in_turn(default, partial(default, "--models", "all"))
    ratio = f"{every / usual:.1f}× as long"
    print(f"| 1M rows, `--models all` | {every:.3g} s | the default {usual:.3g} s | {ratio} | at most 5× |")


def thousand(table):
    path = table(1000)
    fits, _ = fit_seconds(path, DEFAULT_MODELS)
    whole, theirs = in_turn(
        lambda: fit_seconds(path, DEFAULT_MODELS)[1],
        lambda: sum(sum(against(["statsmodels"], path, m, fits[m][1]).values()) for m in DEFAULT_MODELS),
        rounds=15,
    )
    row("1,000 rows, the four fits with all their tests", whole, "statsmodels", theirs, 2)


def many_levels(table):
    path = table(100_000, levels=500)
    compare(
        "100,000 rows and 500 levels, `nb2`", path, "nb2", fit_seconds(path, ("nb2",))[0], ["statsmodels"], 10
    )


def other_families(table):
    path = table(10_000, alpha=0.15, inflated=False)
    for model in ("cmp", "genpois"):
        compare(f"10,000 rows, `{model}`", path, model, fit_seconds(path, (model,))[0], ["glmmTMB"], 10)


def bootstrap(table):
    for truth, options in (("extra zeros", {}), ("no extra zeros", {"alpha": 1e-9, "inflated": False})):
        path = table(1000, **options)
        _, ours = fit_seconds(path, ("poisson", "zi-poisson"), repeats=1, bootstrap=199)
        theirs = peer_fit("pscl", path, "bootstrap")
        row(f"Bootstrap, 199 × 1,000 rows with {truth}", ours, "pscl", theirs and theirs[0], 5)


def main():
    every = (thousand, million, ten_million, all_models, identifiers, many_levels, other_families, bootstrap)
    jobs = {job.__name__: job for job in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=jobs, default=list(jobs))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:

        def table(rows, **shape):
            path = Path(folder, "-".join(map(str, [rows, *shape.values()])) + ".csv")
            if not path.exists():
                simulate(rows, seed=options.seed, **shape).to_csv(path, index=False)
            return path

        print("| Work | Countwise | Fastest peer | Ratio | Target |\n|---|---|---|---|---|")
        for name in options.only:
            jobs[name](table)


if __name__ == "__main__":
    main()
