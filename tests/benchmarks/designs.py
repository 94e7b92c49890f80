"""python tasks.py bench designs [NAME…]: how often the defaults find an effect in common study designs.

Each design is drawn without an effect of `dose` and with one. The p is that of the ratio of the two adjusted
means in the suggested model. The textbook analysis has model errors and a constant inflation.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import argparse
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from engine.analyses.regression.run import run_regression
from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Kind
from engine.inference.effects.means import adjusted_means, contrasts
from engine.progress import Progress
from tests.benchmarks.shared import dataset_of, nb2

TEXTBOOK = {"se": "model", "inflation": "constant", "selection": "textbook"}


def labels(name, codes):
    levels = tuple(f"{name}{code:03d}" for code in range(int(codes.max()) + 1))
    return Column(name, Kind.CATEGORY, codes.astype(float), levels)


def whole(name, values):
    return Column(name, Kind.COUNT, values.astype(float))


def drift(rng, count, steps, correlation, sd):
    noise = rng.normal(0, sd * np.sqrt(1 - correlation**2), (count, steps + 40))
    for step in range(1, steps + 40):
        noise[:, step] += correlation * noise[:, step - 1]
    return noise[:, 40:].ravel()


def plain(rng, effect, n, alpha):
    dose, x = rng.permutation(n) < n / 3, rng.normal(size=n)
    return dose, {"x": x, "y": nb2(rng, np.exp(1.2 + 0.4 * x + effect * dose), alpha)}


def idle_unit(rng, effect):
    dose, columns = plain(rng, effect, 240, 0.4)
    return dose, columns | {"site": labels("site", np.arange(240) // 20)}


def survey(rng, effect):
    dose, columns = plain(rng, effect, 250, 0.8)
    return dose, columns | {"w": rng.gamma(1.5, 300, 250)}


def grouped(rng, effect, sizes, treated, name, sd=0.4):
    unit = np.repeat(np.arange(len(sizes)), sizes)
    dose, x = rng.permutation(len(sizes))[unit] < treated, rng.normal(size=len(unit))
    mean = np.exp(1.3 + 0.2 * x + effect * dose + rng.normal(0, sd, len(sizes))[unit])
    return dose, {"x": x, "y": nb2(rng, mean, 0.2), name: labels(name, unit)}


def varying_effect(rng, effect):
    clinic, dose = np.arange(450) // 30, np.arange(450) % 2 == 1
    level, slope = rng.normal(0, 0.35, (2, 15, 1)).repeat(30, axis=2).reshape(2, -1)
    y = rng.poisson(np.exp(1.4 + level + (effect + slope) * (dose - 0.5)))
    return dose, {"y": y, "clinic": labels("clinic", clinic)}


def panel(rng, effect):
    land, wave = np.divmod(np.arange(160), 10)
    dose = wave >= np.r_[rng.integers(2, 9, 7), np.full(9, 10)][land]
    mean = np.exp(3.5 + rng.normal(0, 0.4, 16)[land] + drift(rng, 16, 10, 0.75, 0.25) + effect * dose)
    return dose, {"y": rng.poisson(mean), "land": labels("land", land), "welle": whole("welle", wave)}


def interrupted(rng, effect, steps, correlation):
    dose = np.arange(steps) >= 0.6 * steps
    mean = np.exp(3 + drift(rng, 1, steps, correlation, 0.2) + effect * dose)
    return dose, {"y": rng.poisson(mean), "week": whole("week", np.arange(steps))}


def zeros(rng, effect):
    dose = np.arange(300) % 3 == 0
    present = np.where(dose, 0.45, 0.75)
    return dose, {"y": nb2(rng, 4 * np.exp(effect * dose) / present, 0.25) * (rng.random(300) < present)}


def spread(rng, effect):
    dose = np.arange(180) % 4 == 0
    alpha = np.where(dose, 1.0, 0.1)
    return dose, {"y": rng.poisson(np.exp(2.5 + effect * dose) * rng.gamma(1 / alpha, alpha))}


def replicates(rng, effect):
    dose = np.arange(6) < 3
    return dose, {"y": nb2(rng, np.exp(3.5 + effect * dose), 0.15)}


def rates(rng, effect):
    band, dose = np.divmod(np.arange(12), 2)
    years = rng.uniform(4e3, 4e4, 12)
    y = nb2(rng, years * np.exp(0.3 * band - 5.8 + effect * dose), 0.04)
    return dose, {"y": y, "band": labels("band", band), "years": years}


UNEQUAL = [6, 9, 12, 14, 18, 22, 28, 35, 44, 60]
# The draw, the size of the effect, the formula's other terms, and any options.
DESIGNS = {
    "150 independent rows": (partial(plain, n=150, alpha=0.6), 0.45, "+ x", {}),
    "30 Poisson rows": (partial(plain, n=30, alpha=1e-9), 0.5, "+ x", {}),
    "An unused “site” that has no effect": (idle_unit, 0.3, "+ x", {}),
    "Sampling weights": (survey, 0.5, "+ x", {"weights": "w", "weight_kind": "sampling"}),
    "6 pens of 15, in an unused column": (
        partial(grouped, sizes=[15] * 6, treated=3, name="pen"),
        1.2,
        "+ x",
        {},
    ),
    "10 units of 6 to 60, under another name": (
        partial(grouped, sizes=UNEQUAL, treated=4, name="Gruppe"),
        0.9,
        "+ x",
        {},
    ),
    "4 of 24 schools treated": (partial(grouped, sizes=[12] * 24, treated=4, name="school"), 0.8, "+ x", {}),
    "60 subjects, 3 rows each": (
        partial(grouped, sizes=[3] * 60, treated=30, name="subject"),
        0.4,
        "+ x",
        {},
    ),
    "An effect that varies over 15 clinics": (varying_effect, 0.3, "+ clinic", {}),
    "A panel of 16 × 10, with dummies": (panel, 0.3, "+ land + C(welle)", {}),
    "A step in 96 weeks, correlation 0.7": (
        partial(interrupted, steps=96, correlation=0.7),
        0.45,
        "",
        {"time": "week", "trend": True},
    ),
    "A step in 50 weeks, time not declared": (partial(interrupted, steps=50, correlation=0.6), 0.35, "", {}),
    "Equal means, different shares of zeros": (zeros, 0.4, "", {}),
    "Equal means, unequal spread": (spread, 0.45, "", {}),
    "3 replicates each": (replicates, 1.2, "", {}),
    "An overdispersed table of 12 rates": (rates, 0.45, "+ band", {"exposure": "years"}),
    "Mixed: 6 pens of 15": (
        partial(grouped, sizes=[15] * 6, treated=3, name="pen"),
        1.2,
        "+ x + (1 | pen)",
        {},
    ),
    "Mixed: 10 units of 6 to 60": (
        partial(grouped, sizes=UNEQUAL, treated=4, name="unit"),
        0.9,
        "+ x + (1 | unit)",
        {},
    ),
    "Mixed: the slope varies, and is left out": (varying_effect, 0.3, "+ (1 | clinic)", {}),
    "Fixed effects: a panel of 16 × 10": (panel, 0.3, "+ fe(land) + fe(welle)", {}),
}


def trial(name, seed, has_effect, number):
    draw, effect, terms, options = DESIGNS[name]
    rng = np.random.default_rng([seed, zlib.crc32(name.encode()), has_effect, number])
    dose, columns = draw(rng, effect * has_effect)
    dataset, found = dataset_of(dose=labels("dose", dose), **columns), []
    for defaults in ({}, TEXTBOOK):
        spec = RegressionSpec(formula=f"y ~ dose {terms}", as_given=True, **options, **defaults)
        fit = run_regression(dataset, spec, Progress()).focus
        found.append(contrasts(adjusted_means(fit, Progress())["dose"])[0].p < 0.05)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="words from the designs' names")
    parser.add_argument(
        "--count", type=int, default=400, help="data sets with no effect; half as many with one"
    )
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    print("| Design | False alarms | Textbook | Power | Textbook |\n|---|---|---|---|---|")
    with ProcessPoolExecutor() as pool:
        for name in (name for name in DESIGNS if any(word in name for word in asked.names or [""])):
            alarms, power = (
                np.mean(list(pool.map(partial(trial, name, asked.seed, has), range(count), chunksize=10)), 0)
                for has, count in ((0, asked.count), (1, asked.count // 2))
            )
            print(
                f"| {name} | {alarms[0]:.1%} | {alarms[1]:.0%} | {power[0]:.0%} | {power[1]:.0%} |",
                flush=True,
            )
