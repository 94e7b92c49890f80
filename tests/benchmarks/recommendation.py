"""How often the suggested model is the true one, by simulation. Prints Markdown tables.

The data come from NumPy's samplers, not from Countwise's own.
"""

import argparse
import zlib
from collections import Counter
from dataclasses import dataclass

import numpy as np

from engine.analyses.regression.preparation import Preparation
from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Kind
from engine.fitting.fit import Fit
from engine.inference.diagnostics.adequacy import has_poor_frequencies, pearson_spread
from engine.inference.diagnostics.frequencies import frequencies
from engine.progress import Progress
from engine.spec import DEFAULT_MODELS
from engine.structures.catalogue import MODELS
from tests.benchmarks.shared import dataset_of

WIDER = (*DEFAULT_MODELS, "nb1", "hurdle-poisson", "hurdle-nb2", "ki-poisson", "ki-nb2")


@dataclass(frozen=True)
class Scenario:
    truth: str
    n: int
    zero_terms: str = ""
    models: tuple[str, ...] = DEFAULT_MODELS
    mean: float = 3.0


SCENARIOS = (
    *(Scenario(truth, 2000) for truth in DEFAULT_MODELS),
    *(Scenario(truth, 2000, "x + group") for truth in DEFAULT_MODELS),
    *(
        Scenario(truth, 2000, models=WIDER)
        for truth in ("poisson", "nb2", "nb1", "zi-nb2", "hurdle-nb2", "ki-nb2")
    ),
    Scenario("nb2", 2000, models=WIDER, mean=300),
    *(Scenario(truth, 2000, mean=0.3) for truth in ("poisson", "nb2")),
    *(Scenario(t, n, zero) for n in (200, 50) for t in ("poisson", "nb2") for zero in ("", "x + group")),
    *(Scenario(truth, 200) for truth in ("zi-poisson", "zi-nb2")),
)


def draw_family(family, mu, rng):
    if family == "poisson":
        return rng.poisson(mu)
    size = 1 / 0.5 if family == "nb2" else mu / 1.5
    return rng.negative_binomial(size, size / (size + mu))


def simulate(scenario, rng):
    n, (structure, _, family) = scenario.n, scenario.truth.rpartition("-")
    x, group = rng.normal(size=n), rng.integers(2, size=n)
    mu = scenario.mean * np.exp(0.5 * x - 0.4 * group)
    y = draw_family(family, mu, rng)
    log_odds = -1 + (0.8 * x if scenario.zero_terms or structure == "hurdle" else 0)
    is_extra = rng.random(n) < 1 / (1 + np.exp(-log_odds))
    while structure == "hurdle" and not y.all():
        y[y == 0] = draw_family(family, mu[y == 0], rng)
    if structure:
        y[is_extra] = 2 if structure == "ki" else 0
    return dataset_of(
        y=Column("y", Kind.COUNT, y.astype(float)),
        x=x,
        group=Column("group", Kind.CATEGORY, group.astype(float), ("a", "b")),
    )


def suggest(scenario, dataset):
    formula = "y ~ x + group" + f" | {scenario.zero_terms}" * bool(scenario.zero_terms)
    spec, progress = RegressionSpec(formula=formula, models=scenario.models), Progress()
    preparation = Preparation(dataset, spec, progress)
    outcomes = [preparation.fit(MODELS[name], spec, progress) for name in scenario.models]
    return preparation.recommend([fit for fit in outcomes if isinstance(fit, Fit)], spec, progress).fit


def measure(scenario, replicates, seed):
    counts = Counter()
    for replicate in range(replicates):
        rng = np.random.default_rng([seed, zlib.crc32(repr(scenario).encode()), replicate])
        fit = suggest(scenario, simulate(scenario, rng))
        counts["true"] += fit.name == scenario.truth
        counts["inflated"] += bool(fit.model.structure.spikes)
        spread = pearson_spread(fit)
        counts["poor"] += has_poor_frequencies(frequencies(fit, Progress())) or bool(
            spread and spread.is_poor
        )
    return {key: count / replicates for key, count in counts.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Truth | n | Mean | Zero part | Models | Suggested | False inflation | False alarm |")
    print("|---|--:|--:|---|--:|--:|--:|--:|")
    for scenario in SCENARIOS:
        shares, truth = measure(scenario, options.replicates, options.seed), MODELS[scenario.truth]
        cells = (
            *(truth.short_label, f"{scenario.n:,}", f"{scenario.mean:g}"),
            *(scenario.zero_terms or "default", str(len(scenario.models)), f"{shares['true']:.1%}"),
            *("–" if truth.structure.spikes else f"{shares['inflated']:.1%}", f"{shares['poor']:.1%}"),
        )
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
