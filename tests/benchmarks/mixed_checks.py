"""On mixed models: how often the Summary raises a false concern, names a planted fault, or adds inflation."""

import argparse
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
from scipy.special import expit

from engine.analyses.regression.run import run_regression
from engine.analyses.regression.sections.checks.concerns import concerns
from engine.analyses.regression.spec import RegressionSpec
from engine.progress import Progress
from engine.spec import DEFAULT_MODELS
from tests.benchmarks.shared import dataset_of, nb2

ROWS = 600


@dataclass(frozen=True)
class Scenario:
    title: str
    groups: int
    counts: object
    """From a generator and the study's columns."""
    models: tuple
    cause: str = ""
    """Words that the first concern must have; none for a true model."""
    random: str = "(1 | site)"


def poisson(rng, d):
    return rng.poisson(d.mean)


def spread(rng, d):
    return nb2(rng, d.mean, 0.5)


def inflated(rng, d):
    return nb2(rng, 3 * d.mean, 0.2) * (rng.random(ROWS) > 0.3)


def by_group(rng, d, sd, codes):
    return rng.normal(0, sd, ROWS)[codes]


def with_slopes(rng, d):
    return nb2(rng, d.mean * np.exp(by_group(rng, d, 0.3, d.site) * d.x), 0.3)


def crossed(rng, d):
    return rng.poisson(d.mean * np.exp(by_group(rng, d, 0.4, d.year)))


def confounded(rng, d):
    d.x = d.x + d.effect / 0.6
    return nb2(rng, np.exp(0.5 + 0.2 * d.x + 0.4 * d.w + d.effect), 0.5)


def two_kinds(rng, d):
    return rng.poisson(d.mean * np.exp(3 * (d.site % 8 == 0) - 0.7 * d.effect))


def zeros_by_x(rng, d):
    return rng.poisson(2 * d.mean) * (rng.random(ROWS) > expit(-1 + 1.2 * d.x))


P, NB2 = ("poisson",), ("nb2",)
SCENARIOS = [
    Scenario("Poisson, 6 groups", 6, poisson, P),
    Scenario("Poisson, 200 groups", 200, poisson, P),
    Scenario("Rare events, 200 groups", 200, lambda rng, d: rng.poisson(d.mean / 8), P),
    Scenario("NB2, 6 groups", 6, spread, NB2),
    Scenario("NB2, 200 groups", 200, spread, NB2),
    Scenario("NB2 with slopes, 40 groups", 40, with_slopes, NB2, random="(x | site)"),
    Scenario("Poisson, 60 crossed with 12", 60, crossed, P, random="(1 | site) + (1 | year)"),
    Scenario("ZINB, 100 groups", 100, inflated, ("zi-nb2",)),
    Scenario("Four models on Poisson, 6 groups", 6, poisson, DEFAULT_MODELS),
    Scenario("Four models on Poisson, 200 groups", 200, poisson, DEFAULT_MODELS),
    Scenario("Four models on NB2, 6 groups", 6, spread, DEFAULT_MODELS),
    Scenario("Four models on NB2, 200 groups", 200, spread, DEFAULT_MODELS),
    Scenario("Four models on zeros that go with x", 60, zeros_by_x, DEFAULT_MODELS),
    Scenario("NB2, fitted as Poisson", 200, spread, P, "negative binomial"),
    Scenario("30% extra zeros, fitted as NB2", 100, inflated, NB2, "zero-inflated"),
    Scenario("A curve in x", 200, lambda rng, d: nb2(rng, d.mean * np.exp(-0.25 * d.x**2), 0.3), NB2, "x²"),
    Scenario(
        "A curve between groups", 100, lambda rng, d: rng.poisson(d.mean * np.exp(-0.4 * d.w**2)), P, "w²"
    ),
    Scenario("Effects that go with x", 150, confounded, NB2, "within groups"),
    Scenario("One group in 8 far above the rest", 100, two_kinds, P, "not normal"),
    Scenario("One count typed as 500", 100, lambda rng, d: np.r_[500, spread(rng, d)[1:]], NB2, "row 2"),
]


def trial(scenario, seed):
    """The suggested model, and its concerns."""
    rng, progress = np.random.default_rng([seed, 98]), Progress()
    site = np.arange(ROWS) % scenario.groups
    d = SimpleNamespace(site=site, x=rng.normal(size=ROWS), year=rng.integers(12, size=ROWS))
    d.w, d.effect = by_group(rng, d, 1, site), by_group(rng, d, 0.6, site)
    d.mean = np.exp(0.7 + 0.5 * d.x + 0.3 * d.w + d.effect)
    y = scenario.counts(rng, d)
    spec = RegressionSpec(formula=f"y ~ x + w + {scenario.random}", models=scenario.models, seed=seed)
    result = run_regression(dataset_of(y=y, x=d.x, w=d.w, site=site, year=d.year), spec, progress)
    return result.recommendation.fit, concerns(result, result.recommendation.fit, progress)


def names_cause(scenario, concern):
    return bool(scenario.cause) and scenario.cause in (concern.title + concern.text).lower()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--only", default="", help="scenarios with these words in their title")
    options = parser.parse_args()
    print("Share with any concern; with the right cause first; what else came first; the suggested models")
    for scenario in (each for each in SCENARIOS if options.only in each.title):
        trials = [trial(scenario, seed) for seed in range(options.trials)]
        firsts = [found[0] for _, found in trials if found]
        others = Counter(each.finding.concern[:30] for each in firsts if not names_cause(scenario, each))
        print(
            f"  {scenario.title:36} {len(firsts) / options.trials:5.0%} "
            f"{(len(firsts) - others.total()) / options.trials:5.0%}  {dict(others)}",
            dict(Counter(fit.name for fit, _ in trials)) if scenario.models[1:] else "",
            flush=True,
        )


if __name__ == "__main__":
    main()
