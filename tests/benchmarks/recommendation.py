"""How often the suggested model is the true one, by simulation. Prints Markdown tables.

The data come from NumPy's samplers, not from Countwise's own.
"""

import argparse
import zlib
from collections import Counter
from dataclasses import dataclass

import numpy as np

from engine.analyses.regression.run import run_regression
from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Kind
from engine.inference.diagnostics.adequacy import has_poor_frequencies, pearson_spread
from engine.inference.diagnostics.frequencies import frequencies
from engine.progress import Progress
from engine.spec import DEFAULT_MODELS
from engine.structures.catalogue import MODELS
from tests.benchmarks.shared import dataset_of

WIDER = (*DEFAULT_MODELS, "nb1", "hurdle-poisson", "hurdle-nb2", "ki-poisson", "ki-nb2")
PLAIN = ("poisson", "nb2")


@dataclass(frozen=True)
class Scenario:
    truth: str
    n: int
    mean: float = 3.0
    predictors: int = 2
    """x, group, and then noise."""
    written: bool = False
    """Whether they are all written in the zero part too."""
    models: tuple[str, ...] = DEFAULT_MODELS
    clusters: int = 0
    weighted: bool = False

    @property
    def setting(self):
        return ", ".join(
            words
            for words, applies in (
                (f"{self.predictors} in the zero part", self.written),
                (f"{self.predictors} predictors", self.predictors > 2 and not self.written),
                (f"{len(self.models)} models", self.models != DEFAULT_MODELS),
                (f"{self.clusters} clusters", self.clusters),
                ("sampling weights", self.weighted),
            )
            if applies
        )


GROUPS = {
    "defaults": (
        *(Scenario(truth, n) for n in (2000, 200) for truth in (*DEFAULT_MODELS, "nb1")),
        *(Scenario(truth, 50) for truth in PLAIN),
        *(Scenario(truth, 2000, mean=0.3) for truth in PLAIN),
        Scenario("nb2", 300, predictors=8),
    ),
    "wider": tuple(
        Scenario(truth, 2000, models=WIDER) for truth in ("nb2", "zi-nb2", "hurdle-nb2", "ki-nb2")
    ),
    "written": (
        *(Scenario(truth, 300, predictors=3, written=True) for truth in DEFAULT_MODELS),
        Scenario("nb2", 300, mean=0.6, predictors=3, written=True),
        *(Scenario("nb2", n, predictors=3, written=True) for n in (80, 2000)),
    ),
    "many": tuple(Scenario(truth, 300, predictors=6, written=True) for truth in ("nb2", "zi-nb2")),
    "designs": (
        *(Scenario(truth, 600, clusters=count) for count in (8, 30) for truth in DEFAULT_MODELS),
        *(Scenario(truth, 600, weighted=True) for truth in DEFAULT_MODELS),
    ),
}


def draw_family(family, mu, rng):
    if family == "poisson":
        return rng.poisson(mu)
    size = 1 / 0.5 if family == "nb2" else mu / 1.5
    return rng.negative_binomial(size, size / (size + mu))


def simulate(scenario, rng):
    n, (structure, _, family) = scenario.n, scenario.truth.rpartition("-")
    x, group, site = rng.normal(size=n), rng.integers(2, size=n), np.arange(n) % max(scenario.clusters, 1)
    mu = scenario.mean * np.exp(0.5 * x - 0.4 * group)
    if scenario.clusters:
        mu *= rng.lognormal(0, 0.8, scenario.clusters)[site]
    y = draw_family(family, mu, rng)
    log_odds = -1 + (0.8 * x if scenario.written or structure == "hurdle" else 0)
    is_extra = rng.random(n) < 1 / (1 + np.exp(-log_odds))
    while structure == "hurdle" and not y.all():
        y[y == 0] = draw_family(family, mu[y == 0], rng)
    if structure:
        y[is_extra] = 2 if structure == "ki" else 0
    return dataset_of(
        y=Column("y", Kind.COUNT, y.astype(float)),
        x=x,
        group=Column("group", Kind.CATEGORY, group.astype(float), ("a", "b")),
        **{f"noise{j}": rng.normal(size=n) for j in range(2, scenario.predictors)},
        site=site,
        weight=rng.lognormal(0, 1, n),
    )


def suggest(scenario, dataset, selection):
    terms = " + ".join(["x", "group", *(f"noise{j}" for j in range(2, scenario.predictors))])
    spec = RegressionSpec(
        formula=f"y ~ {terms} | {terms}" if scenario.written else f"y ~ {terms}",
        models=scenario.models,
        cluster="site" if scenario.clusters else None,
        weights="weight" if scenario.weighted else None,
        weight_kind="sampling" if scenario.weighted else "frequency",
        selection=selection,
    )
    return run_regression(dataset, spec, Progress()).recommendation.fit


def measure(scenario, replicates, seed, selection):
    counts = Counter()
    for replicate in range(replicates):
        rng = np.random.default_rng([seed, zlib.crc32(repr(scenario).encode()), replicate])
        fit = suggest(scenario, simulate(scenario, rng), selection)
        counts["true"] += fit.name == scenario.truth
        counts["inflated"] += bool(fit.model.structure.spikes)
        spread, table = pearson_spread(fit), frequencies(fit, Progress())
        counts["poor"] += has_poor_frequencies(table) or bool(spread and spread.is_poor)
    return {key: count / replicates for key, count in counts.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"default: all of {', '.join(GROUPS)}")
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--selection", choices=("auto", "textbook"), default="auto")
    options = parser.parse_args()
    print("| Truth | n | Mean | Setting | Suggested | Inflation | False alarm |")
    print("|---|--:|--:|---|--:|--:|--:|")
    for scenario in (one for group in options.groups or GROUPS for one in GROUPS[group]):
        shares = measure(scenario, options.replicates, options.seed, options.selection)
        cells = (
            *(MODELS[scenario.truth].short_label, f"{scenario.n:,}", f"{scenario.mean:g}", scenario.setting),
            *(f"{shares[key]:.1%}" for key in ("true", "inflated", "poor")),
        )
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
