"""How often the checks raise a concern, on true models and on wrong ones."""

import argparse
from collections import Counter

import numpy as np

from engine.analyses.regression.run import run_regression
from engine.analyses.regression.sections.checks import run_checks
from engine.analyses.regression.spec import RegressionSpec
from engine.inference.diagnostics.frequencies import frequencies
from engine.progress import Progress
from tests.benchmarks.shared import dataset_of, nb2


def replaced(rng, y, value, share):
    return np.where(rng.random(len(y)) < share, value, y)


# A title, the model that is fitted, and the counts given a generator, the mean and the predictor x.
TRUE = [
    ("Poisson", "poisson", lambda rng, mean, x: rng.poisson(mean)),
    ("Poisson, rare events", "poisson", lambda rng, mean, x: rng.poisson(mean / 12)),
    ("NB2", "nb2", lambda rng, mean, x: nb2(rng, mean)),
    ("NB2, α = 3", "nb2", lambda rng, mean, x: nb2(rng, 3 * mean, 3)),
    ("NB2, thousands", "nb2", lambda rng, mean, x: nb2(rng, 2_000 * mean)),
    ("ZINB", "zi-nb2", lambda rng, mean, x: replaced(rng, nb2(rng, 2 * mean), 0, 0.3)),
]
WRONG = [
    ("Poisson on NB2", "poisson", lambda rng, mean, x: nb2(rng, mean)),
    ("Poisson on binomial", "poisson", lambda rng, mean, x: rng.binomial(np.ceil(2 * mean).astype(int), 0.5)),
    ("NB2 on extra zeros", "nb2", lambda rng, mean, x: replaced(rng, nb2(rng, 4 * mean, 0.2), 0, 0.3)),
    ("NB2 on a spike at 5", "nb2", lambda rng, mean, x: replaced(rng, nb2(rng, mean), 5, 0.15)),
    ("NB1 on NB2", "nb1", lambda rng, mean, x: nb2(rng, 3 * mean)),
    ("NB2 without a square", "nb2", lambda rng, mean, x: nb2(rng, mean * np.exp(-0.25 * x**2))),
    ("NB2 with a typing slip", "nb2", lambda rng, mean, x: np.r_[500, nb2(rng, mean)[1:]]),
]


def trial(model, counts, n, seed):
    """Whether the rootogram misfits, and the faults that the checks find, the foremost first."""
    rng, progress = np.random.default_rng([seed, n, 99]), Progress()
    x, w, g = rng.normal(size=n), rng.random(n), rng.integers(3, size=n)
    y = counts(rng, np.exp(0.6 + 0.5 * x + 0.5 * w + 0.2 * g), x)
    spec = RegressionSpec(formula="y ~ x + w + C(g)", models=(model,))
    fit = run_regression(dataset_of(y=y, x=x, w=w, g=g), spec, progress).fits[0]
    faults = {finding.fault for _, findings in run_checks(fit, seed, progress) for finding in findings}
    return frequencies(fit, progress).misfits, sorted(faults - {None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 1_000])
    options = parser.parse_args()
    for n in options.rows:
        print(f"{n:,} rows: share with a rootogram misfit; with any concern; and the foremost concern")
        for title, model, counts in TRUE + WRONG:
            trials = [trial(model, counts, n, seed) for seed in range(options.trials)]
            foremost = Counter(faults[0].name.lower() for _, faults in trials if faults)
            shares = ", ".join(f"{name} {count / len(trials):.1%}" for name, count in foremost.most_common())
            rootogram = np.mean([misfits for misfits, _ in trials])
            print(
                f"  {title:24} {rootogram:6.1%} {foremost.total() / len(trials):6.1%}  {shares}", flush=True
            )


if __name__ == "__main__":
    main()
