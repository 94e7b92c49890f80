"""Distribution fitting against a loop over scipy.stats; with --size, how often KS rejects the truth."""

import argparse

import numpy as np
from scipy import stats

from engine.analyses.distributions.run import run_distributions
from engine.analyses.distributions.spec import DistributionSpec
from engine.data.dataset import Column, Kind
from engine.progress import Progress
from tests.benchmarks.shared import dataset_of, timed

GROUPS, ROWS = 250, 2_000
PEERS = {
    "exponential": stats.expon,
    "gamma": stats.gamma,
    "lognormal": stats.lognorm,
    "weibull": stats.weibull_min,
    "exp-weibull": stats.exponweib,
}
# A title, the distribution that is true, and its values given a generator and a shape of array.
TRUE = [
    ("Gamma", "gamma", lambda rng, size: rng.gamma(2, 30, size)),
    ("Lognormal", "lognormal", lambda rng, size: rng.lognormal(4, 0.8, size)),
    ("Weibull", "weibull", lambda rng, size: 50 * rng.weibull(0.8, size)),
    (
        "Exponentiated Weibull",
        "exp-weibull",
        lambda rng, size: stats.exponweib.rvs(3, 0.8, size=size, random_state=rng),
    ),
    ("Gamma, coarsely rounded", "gamma", lambda rng, size: rng.gamma(30, 0.1, size).round(1)),
    ("Poisson", "poisson", lambda rng, size: rng.poisson(3, size)),
    ("Skellam", "skellam", lambda rng, size: rng.poisson(3, size) - rng.poisson(2, size)),
]


def analyse(samples, **options):
    """Each row of `samples` is a group."""
    groups = np.arange(len(samples), dtype=float).repeat(samples.shape[1])
    dataset = dataset_of(y=samples.ravel(), g=Column("g", Kind.COUNT, groups))
    return run_distributions(dataset, DistributionSpec(column="y", by="g", **options), Progress())


def speed_row(title, samples):
    result, ours = timed(analyse, samples)
    fits, theirs = timed(lambda: [[peer.fit(x, floc=0) for peer in PEERS.values()] for x in samples])
    gains = [
        group.fit(name).loglik - peer.logpdf(x, *parameters).sum()
        for x, group, own in zip(samples, result.groups, fits, strict=True)
        for (name, peer), parameters in zip(PEERS.items(), own, strict=True)
    ]
    times = f"{ours:.2f} | {theirs:.2f} | {theirs / ours:.1f}×"
    return f"| {title} | {times} | {min(gains):.1e} | {max(gains):.1e} |"


def speed():
    print(
        f"{GROUPS} groups of {ROWS:,} rows, five distributions. Countwise's time includes KS and the tests.\n"
    )
    print("| Data | Countwise (s) | SciPy (s) | Ratio | Least gain in log-likelihood | Most |")
    print("|---|---|---|---|---|---|")
    for title, _, draw in TRUE[:3]:
        print(speed_row(title, draw(np.random.default_rng(0), (GROUPS, ROWS))), flush=True)


def size(samples):
    print(f"Rejections at 5% in {samples:,} samples of 200 rows, with 39 replicates.\n")
    print("| True distribution | Bootstrap | Held out |\n|---|---|---|")
    for title, name, draw in TRUE:
        values = draw(np.random.default_rng(0), (samples, 200))
        tests = (
            analyse(values, models=(name,), **how).ranking[0]
            for how in ({"bootstrap": 39}, {"holdout": 0.25})
        )
        print(
            f"| {title} |", *(f"{1 - t.passing[0]:.1%} |" if t.passing else "– |" for t in tests), flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, metavar="SAMPLES")
    samples = parser.parse_args().size
    if samples:
        size(samples)
    else:
        speed()


if __name__ == "__main__":
    main()
