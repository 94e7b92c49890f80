"""Do 95% intervals cover, and 5% tests reject, as they should? Prints Markdown tables.

The data come from NumPy's samplers and from the textbook probabilities, not from Countwise's own.
"""

import argparse
import zlib
from collections import defaultdict

import numpy as np
from scipy import stats
from scipy.special import expit, gammaln, softmax

from engine.analyses.regression.run import run_regression
from engine.analyses.regression.spec import RegressionSpec
from engine.inference.hypotheses.terms import term_tests, wald_term_tests
from engine.progress import Progress
from engine.structures.catalogue import MODELS
from tests.benchmarks.shared import dataset_of

K = 2
COEFFICIENTS = {"count": (1.2, 0.4), "zero": (-0.8, 0.6), "k": (-1.2, -0.5)}
DISPERSIONS = {"nb2": 0.4, "nb1": 1.2, "genpois": 0.4, "cmp": 1.6}
SUPPORT = np.arange(200)[:, None]


def probabilities(family, mu):
    """Counts × rows."""
    y, a = SUPPORT, DISPERSIONS.get(family)
    if family == "poisson":
        return stats.poisson.pmf(y, mu)
    if family in ("nb2", "nb1"):
        size = 1 / a if family == "nb2" else mu / a
        return stats.nbinom.pmf(y, size, size / (size + mu))
    if family == "genpois":
        rate = (mu + a * y) / (1 + a)
        return mu / (1 + a) * np.exp((y - 1) * np.log(rate) - rate - gammaln(y + 1))
    log_rate = a * np.log(mu + 0.2)
    for _ in range(30):
        p = softmax(y * log_rate - a * gammaln(y + 1), axis=0)
        log_rate += np.log(mu / (y * p).sum(axis=0))
    return p


def model_probabilities(name, x):
    structure, _, family = name.rpartition("-")
    linear = {part: a + b * x for part, (a, b) in COEFFICIENTS.items()}
    p = probabilities(family, np.exp(linear["count"]))
    if structure in ("zt", "hurdle"):
        p = (SUPPORT > 0) * p / (1 - p[0])
    for part, value in (("zero", 0), ("k", K)):
        if part in MODELS[name].parts:
            p[value] += np.exp(linear[part])
    return p / p.sum(axis=0)


def analyse(columns, formula, **options):
    spec = RegressionSpec(formula=formula, k=K, **{"se": "model"} | options)
    return run_regression(dataset_of(**columns), spec, Progress())


def covers(interval, truth):
    return interval is not None and interval[0] <= truth <= interval[1]


def coverage(name, rows, trials, rng):
    """The share of intervals that hold the truth: over the coefficients, and for the dispersion."""
    x = rng.uniform(-1.5, 1.5, rows)
    cumulative, family = model_probabilities(name, x).cumsum(axis=0), name.rpartition("-")[2]
    coefficients, dispersions = [], []
    for _ in range(trials):
        y = (cumulative < rng.random(rows)).sum(axis=0)
        (fit,) = analyse({"y": y, "x": x}, "y ~ x | x", models=(name,)).fits
        coefficients += [covers(e.interval, COEFFICIENTS[e.part][e.term == "x"]) for e in fit.estimates]
        dispersions += [covers(fit.dispersion_interval, DISPERSIONS[family])] if fit.dispersion else []
    return f"{np.mean(coefficients):.1%}" + (f" / {np.mean(dispersions):.1%}" if dispersions else "")


def null_cases(rows, rng):
    """One draw of each true hypothesis: its description, and whether it was rejected at 5%."""
    x, noise, site = rng.uniform(-1.5, 1.5, rows), rng.integers(3, size=rows), np.arange(rows) % 100
    mu = np.exp(0.5 + 0.4 * x)
    data = {"x": x, "noise": noise, "site": site, "site_noise": rng.normal(size=100)[site]}
    poisson, nb2 = rng.poisson(mu), rng.poisson(mu * rng.gamma(2, 0.5, rows))

    result = analyse(
        data | {"y": poisson}, "y ~ x", models=("poisson", "nb2", "genpois", "cmp", "zip", "kip")
    )
    for test in result.tests:
        if str(test.models[0]) == "poisson" and test.name not in (
            "lrt-null",
            "deviance",
            "vuong",
            "vuong-aic",
            "vuong-bic",
        ):
            yield f"Poisson | `{test.name}` {' against '.join(map(str, test.models))}", test.rejects
    for name in ("genpois", "cmp"):
        yield f"Poisson | `wald-dispersion` {name}", result.test("wald-dispersion", name).rejects
    result = analyse(data | {"y": nb2}, "y ~ x + C(noise)", models=("nb2", "zinb"))
    yield "NB2 | `score-zero` nb2", result.test("score-zero", "nb2").rejects
    yield "NB2 | `lrt` nb2 against zi-nb2", result.test("lrt", "nb2", "zi-nb2").rejects
    yield "NB2 | `lrt-term` nb2", term_tests(result.fits[0], Progress())[-1].rejects
    yield (
        "NB2 | `lrt-null` nb2",
        analyse(data | {"y": nb2}, "y ~ C(noise)", models=("nb2",)).test("lrt-null", "nb2").rejects,
    )
    inflated = poisson * (rng.random(rows) > expit(-1 + x))
    result = analyse(data | {"y": inflated}, "y ~ x | x", models=("zip", "zinb"))
    yield "ZIP | `lrt` zi-poisson against zi-nb2", result.test("lrt", "zi-poisson", "zi-nb2").rejects
    (fit,) = analyse(data | {"y": nb2}, "y ~ x + C(noise)", models=("poisson",), se="robust").fits
    yield "NB2 | `wald-term` poisson, robust", wald_term_tests(fit)[-1].rejects
    by_site = rng.poisson(mu * rng.gamma(4, 0.25, 100)[site])
    (fit,) = analyse(data | {"y": by_site}, "y ~ x + site_noise", models=("poisson",), cluster="site").fits
    yield "100 clusters | `wald-term` poisson, clustered", wald_term_tests(fit)[-1].rejects


def bootstrap_rejects(rng, rows=200):
    x = rng.uniform(-1.5, 1.5, rows)
    data = {"y": rng.poisson(np.exp(0.5 + 0.4 * x)), "x": x}
    result = analyse(
        data, "y ~ x | x", models=("poisson", "zip"), bootstrap=19, seed=int(rng.integers(10**6))
    )
    return result.test("lrt", "poisson", "zi-poisson").p <= 0.05


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument(
        "--trials", type=int, default=200, help="for each model; each test gets five times as many"
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    def rng(name):
        return np.random.default_rng([options.seed, zlib.crc32(name.encode())])

    families = ["poisson", *DISPERSIONS]
    print("| Structure | " + " | ".join(f"`{family}`" for family in families) + " |\n" + "|---" * 6 + "|")
    for prefix in dict.fromkeys(model.structure.prefix for model in MODELS.values()):
        cells = [coverage(prefix + f, options.rows, options.trials, rng(prefix + f)) for f in families]
        print(f"| {f'`{prefix}`' if prefix else 'plain'} | " + " | ".join(cells) + " |", flush=True)

    rejections, stream = defaultdict(list), rng("tests")
    for _ in range(5 * options.trials):
        for description, rejected in null_cases(options.rows, stream):
            rejections[description].append(rejected)
    bootstrap = "Poisson, 200 rows | `lrt` poisson against zi-poisson with a zero-part predictor, bootstrap"
    rejections[bootstrap] = [bootstrap_rejects(stream) for _ in range(2 * options.trials)]
    print("\n| Data | Test | Rejected |\n|---|---|---|")
    for description, outcomes in rejections.items():
        print(f"| {description} | {np.mean(outcomes):.1%} |")


if __name__ == "__main__":
    main()
