"""Counts out of a total: how often a limit is reported, and false alarms for an idle predictor."""

import argparse

import numpy as np
from scipy.special import expit

from engine.analyses.regression.run import run_regression
from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Kind
from engine.inference.diagnostics.bounds import find_bound
from engine.progress import Progress
from tests.benchmarks.shared import dataset_of, nb2


def beta_binomial(rng, totals, chance, rho):
    size = (1 - rho) / rho
    return rng.binomial(totals, rng.beta(size * chance, size * (1 - chance)))


def steady(rng, mean):
    """Events with gamma gaps, whose count has about a third of a Poisson's variance and no upper limit."""
    return rng.poisson(3 * mean) // 3


UNBOUNDED = {
    "Poisson, mean 0.7": lambda rng, x, n: rng.poisson(0.7 * np.exp(0.3 * x)),
    "Poisson, mean 20": lambda rng, x, n: rng.poisson(20 * np.exp(0.2 * x)),
    "NB2": lambda rng, x, n: nb2(rng, 4 * np.exp(0.5 * x)),
    "Zero-inflated NB2": lambda rng, x, n: nb2(rng, 4 * np.exp(0.5 * x)) * (rng.random(len(x)) > 0.3),
    "Underdispersed": lambda rng, x, n: steady(rng, 3 * np.exp(0.15 * x)),
    "NB2 with a missed curve": lambda rng, x, n: nb2(rng, 6 * np.exp(np.minimum(x, 0.3)), 0.2),
}
BOUNDED = {
    "Days out of 30": lambda rng, x, n: beta_binomial(rng, 30, expit(x), 0.25),
    "Days out of 7": lambda rng, x, n: beta_binomial(rng, 7, expit(0.5 * x), 0.2),
    "Binomial out of 10": lambda rng, x, n: rng.binomial(10, expit(0.8 + 0.5 * x)),
    "Top-coded at 5": lambda rng, x, n: np.minimum(nb2(rng, 2 * np.exp(0.5 * x)), 5),
    "Out of an unused column": lambda rng, x, n: beta_binomial(rng, n, expit(0.5 * x), 0.1),
}


def reports_a_limit(rng, draw, rows):
    """Beside the outcome are a column that could be a total, and another count."""
    x, n = rng.normal(size=rows), rng.integers(3, 25, rows)
    dataset = dataset_of(y=draw(rng, x, n), x=x, m=n, other=nb2(rng, np.full(rows, 30.0), 0.2))
    result = run_regression(dataset, RegressionSpec(formula="y ~ x", se="model"), Progress())
    return find_bound(result.focus, Progress()) is not None


def in_sites(sites):
    def draw(rng):
        site, n = np.arange(sites).repeat(10), rng.integers(5, 30, 10 * sites)
        y = rng.binomial(n, expit(rng.normal(0, 0.6, sites)[site] - 0.5))
        return {"y": y, "n": n, "x": site % 2, "site": Column("site", Kind.COUNT, site.astype(float))}

    return draw


def in_rows(rows, rho, most=30):
    def draw(rng):
        n = rng.integers(most // 6 + 1, most + 1, rows)
        y = beta_binomial(rng, n, np.full(rows, 0.35), rho) if rho else rng.binomial(n, 0.35)
        return {"y": y, "n": n, "x": np.arange(rows) % 2}

    return draw


DESIGNS = {
    "Binomial, 40 rows": (in_rows(40, 0), "y ~ x"),
    "0 or 1, 100 rows": (in_rows(100, 0, 1), "y ~ x"),
    "Overdispersed, 20 rows": (in_rows(20, 0.15), "y ~ x"),
    "Overdispersed, 200 rows": (in_rows(200, 0.15), "y ~ x"),
    "12 sites, not named": (in_sites(12), "y ~ x"),
    "12 sites, random intercepts": (in_sites(12), "y ~ x + (1 | site)"),
}


def false_alarms(rng, draw, formula):
    """Of the binomial with the model's errors, and of it and the suggested model with automatic ones."""
    dataset = dataset_of(**draw(rng))
    plain, auto = (
        run_regression(dataset, RegressionSpec(formula=formula, out_of="n", models=models, se=se), Progress())
        for models, se in ((("binomial",), "model"), (("binomial", "betabinomial"), "auto"))
    )
    return [(fit.estimates[1].p or 1) < 0.05 for fit in (plain.focus, auto.fit("binomial"), auto.focus)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("limits", "errors"))
    parser.add_argument("--runs", type=int, default=100)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    runs = range(options.runs)
    if options.what == "limits":
        print("| Counts | 100 rows | 1,000 rows |\n|---|---|---|")
        for name, draw in (UNBOUNDED | BOUNDED).items():
            shares = (np.mean([reports_a_limit(rng, draw, rows) for _ in runs]) for rows in (100, 1_000))
            print(f"| {name} | {' | '.join(f'{share:.0%}' for share in shares)} |", flush=True)
    else:
        print("| Design | Binomial, model errors | Binomial, automatic | Suggested, automatic |")
        print("|---|---|---|---|")
        for name, design in DESIGNS.items():
            shares = np.mean([false_alarms(rng, *design) for _ in runs], axis=0)
            print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)
