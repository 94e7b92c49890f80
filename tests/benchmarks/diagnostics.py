"""How often the Summary raises a concern on true models, and whether it names the cause on wrong ones."""

import argparse
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
from scipy.signal import lfilter

from engine.analyses.regression.run import run_regression
from engine.analyses.regression.sections.checks.concerns import concerns
from engine.analyses.regression.sections.checks.finding import Fault
from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Kind
from engine.progress import Progress
from engine.spec import DEFAULT_MODELS
from tests.benchmarks.shared import dataset_of, nb2


@dataclass(frozen=True)
class Scenario:
    title: str
    counts: object
    """From a generator and the study's columns."""
    cause: str = ""
    """Words that the first concern must have; none for a true model."""
    models: tuple = DEFAULT_MODELS
    formula: str = "y ~ x + w + C(g)"
    time: str | None = None


def replaced(rng, y, value, share):
    return np.where(rng.random(len(y)) < share, value, y)


def in_sites(rng, d, sites):
    """A site's rows share their level, and their value of w."""
    d.site, mean = d.t * sites // len(d.t), d.mean / np.exp(0.5 * d.w)
    d.w = rng.random(sites)[d.site]
    return nb2(rng, mean * np.exp(0.5 * d.w) * rng.gamma(5, 1 / 5, sites)[d.site], 0.3)


def in_series(rng, d):
    """The level and w both wander."""
    level, w = lfilter([0.6], [1, -0.8], rng.normal(size=(2, len(d.t))))
    mean, d.w = d.mean / np.exp(0.5 * d.w), w
    return nb2(rng, mean * np.exp(0.15 * w + 0.4 * level), 0.3)


def in_panel(rng, d):
    """The mean, with a level of its own for every five rows."""
    d.firm = d.t // 5
    return 2 * d.mean * rng.gamma(5, 1 / 5, d.firm[-1] + 1)[d.firm]


PANEL = "y ~ x + w + C(g) + fe(firm)"
NB2 = ("nb2",)
SCENARIOS = [
    Scenario("Poisson", lambda rng, d: rng.poisson(d.mean)),
    Scenario("Poisson, rare events", lambda rng, d: rng.poisson(d.mean / 12)),
    Scenario("NB2", lambda rng, d: nb2(rng, d.mean)),
    Scenario("NB2, α = 3", lambda rng, d: nb2(rng, 3 * d.mean, 3)),
    Scenario("NB2, in the thousands", lambda rng, d: nb2(rng, 2_000 * d.mean)),
    Scenario("ZINB", lambda rng, d: replaced(rng, nb2(rng, 2 * d.mean), 0, 0.3)),
    Scenario("NB2 in 8 sites", lambda rng, d: in_sites(rng, d, 8)),
    Scenario("NB2 in 25 sites", lambda rng, d: in_sites(rng, d, 25)),
    Scenario("NB2, autocorrelated", in_series, time="t"),
    Scenario(
        "Poisson, fe() of 5 rows", lambda rng, d: rng.poisson(in_panel(rng, d)), "", ("poisson",), PANEL
    ),
    Scenario("NB2, fe() of 5 rows", lambda rng, d: nb2(rng, in_panel(rng, d), 0.3), "", NB2, PANEL),
    Scenario("A curve in x", lambda rng, d: nb2(rng, d.mean * np.exp(-0.25 * d.x**2)), "x²"),
    Scenario("An interaction", lambda rng, d: nb2(rng, d.mean * np.exp(-0.8 * d.x * (d.g == 1))), "x × g"),
    Scenario(
        "A category's codes as a slope",
        lambda rng, d: nb2(rng, d.mean * np.exp(0.8 * (d.g == 1))),
        "“g” as a category",
        formula="y ~ x + w + g",
    ),
    Scenario("One count typed as 500", lambda rng, d: np.r_[500, nb2(rng, d.mean)[1:]], "row 2"),
    Scenario("15% extra fives", lambda rng, d: replaced(rng, nb2(rng, d.mean), 5, 0.15), "k = 5"),
    Scenario("NB2, fitted as Poisson", lambda rng, d: nb2(rng, d.mean), "negative binomial", ("poisson",)),
    Scenario("NB2, fitted as NB1", lambda rng, d: nb2(rng, 3 * d.mean), "NB2", ("nb1",)),
    Scenario(
        "α of 0.2, and 1.5 in one group",
        lambda rng, d: nb2(rng, 2 * d.mean, np.where(d.g == 1, 1.5, 0.2)),
        "spread that differs with “g”",
    ),
    Scenario(
        "α that rises with w",
        lambda rng, d: nb2(rng, 2 * d.mean, np.exp(3 * d.w - 2.3)),
        "spread that differs with “w”",
    ),
    Scenario(
        "Extra zeros in one group",
        lambda rng, d: replaced(rng, nb2(rng, 2 * d.mean, 0.3), 0, np.where(d.g == 1, 0.4, 0.1)),
    ),
    Scenario("NB1, fitted as NB2", lambda rng, d: rng.negative_binomial(d.mean, 0.25), "NB1", NB2),
    Scenario(
        "Binomial, fitted as Poisson",
        lambda rng, d: rng.binomial(np.ceil(2 * d.mean).astype(int), 0.5),
        "COM-Poisson",
        ("poisson",),
    ),
    Scenario(
        "30% extra zeros, fitted as NB2",
        lambda rng, d: replaced(rng, nb2(rng, 4 * d.mean, 0.2), 0, 0.3),
        "zero-inflated",
        NB2,
    ),
]


def trial(scenario, n, seed):
    """The concerns with the suggested model, but for autocorrelation, which is real where it is planted."""
    rng, progress = np.random.default_rng([seed, n, 99]), Progress()
    d = SimpleNamespace(x=rng.normal(size=n), w=rng.random(n), g=rng.integers(3, size=n), t=np.arange(n))
    d.mean = np.exp(0.6 + 0.5 * d.x + 0.5 * d.w + 0.2 * d.g)
    y = scenario.counts(rng, d)
    columns = {
        name: values for name, values in vars(d).items() if name not in ("mean", "t") or name == scenario.time
    }
    # As a file of whole numbers is read, so that the errors can find their units.
    columns |= {
        name: Column(name, Kind.COUNT, own.astype(float))
        for name, own in columns.items()
        if own.dtype.kind == "i"
    }
    spec = RegressionSpec(formula=scenario.formula, models=scenario.models, seed=seed, time=scenario.time)
    result = run_regression(dataset_of(y=y, **columns), spec, progress)
    listed = concerns(result, result.recommendation.fit, progress)
    return [concern for concern in listed if concern.finding.fault is not Fault.DEPENDENCE]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--rows", type=int, nargs="+", default=[50, 200, 1_000])
    parser.add_argument("--only", default="", help="scenarios with these words in their title")
    options = parser.parse_args()
    for n in options.rows:
        print(f"{n:,} rows: share with any concern; with the right cause first; and what else came first")
        for scenario in (each for each in SCENARIOS if options.only in each.title):
            firsts = [found[0] for seed in range(options.trials) if (found := trial(scenario, n, seed))]
            wrong = [
                each
                for each in firsts
                if not (scenario.cause and scenario.cause.lower() in (each.title + each.text).lower())
            ]
            others = Counter(each.finding.fault.name.lower() for each in wrong)
            print(
                f"  {scenario.title:32} {len(firsts) / options.trials:5.0%} "
                f"{(len(firsts) - len(wrong)) / options.trials:5.0%}  "
                + ", ".join(f"{name} {count}" for name, count in others.most_common()),
                flush=True,
            )


if __name__ == "__main__":
    main()
