"""Counts that do not fit the mould, beside glmmTMB on 100,000 rows: CPU seconds for a fit with its errors."""

import argparse
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from engine.analyses.regression.preparation import Preparation
from engine.analyses.regression.spec import RegressionSpec
from engine.progress import Progress
from engine.structures.catalogue import model_named
from engine.structures.distribution import Predictors
from engine.structures.predictive import Predictive
from tests.benchmarks.groups import fastest
from tests.benchmarks.peers import r_fit
from tests.benchmarks.shared import dataset_of, nb2
from tests.benchmarks.speed import row

ROWS, TARGET = 100_000, 10
WON = "cbind(won, n - won) ~ x1 + x2 + x3"
UNEVEN = {"formula": "uneven ~ x1 + x2 + x3", "dispersion": "x1 + C(g)"}
UNEVEN_IN_R = "uneven ~ x1 + x2 + x3, dispformula = ~ x1 + factor(g)"


class Case(NamedTuple):
    model: str
    options: dict
    """Of the spec."""
    glmmtmb: str
    """Its arguments, but for the data. Empty if it lacks the model."""
    rows: int = ROWS


CASES = {
    "spline": Case(
        "nb2",
        {"formula": "curved ~ spline(x1, 4) + x2 + x3"},
        "curved ~ splines::ns(x1, 4) + x2 + x3, family = nbinom2",
    ),
    "spline by category, inflated": Case(
        "zi-nb2",
        {"formula": "curved0 ~ spline(x1) * C(g) + x2 | spline(x2)"},
        "curved0 ~ splines::ns(x1, 3) * factor(g) + x2, ziformula = ~ splines::ns(x2, 3), family = nbinom2",
    ),
    "spline with groups": Case(
        "nb2",
        {"formula": "curved ~ spline(x1) + x2 + (1 | unit)", "integration": "laplace"},
        "curved ~ splines::ns(x1, 3) + x2 + (1 | unit), family = nbinom2",
    ),
    "total": Case("binomial", {"formula": "won ~ x1 + x2 + x3", "out_of": "n"}, f"{WON}, family = binomial"),
    "total with spread": Case(
        "betabinomial", {"formula": "won ~ x1 + x2 + x3", "out_of": "n"}, f"{WON}, family = betabinomial"
    ),
    "total, inflated": Case(
        "zi-betabinomial",
        {"formula": "won0 ~ x1 + x2 + x3 | x2", "out_of": "n"},
        "cbind(won0, n - won0) ~ x1 + x2 + x3, ziformula = ~ x2, family = betabinomial",
    ),
    "total with groups": Case(
        "binomial",
        {"formula": "won ~ x1 + x2 + x3 + (1 | unit)", "out_of": "n", "integration": "laplace"},
        f"{WON} + (1 | unit), family = binomial",
    ),
    "unequal spread": Case("nb2", UNEVEN, f"{UNEVEN_IN_R}, family = nbinom2"),
    "unequal spread, long tail": Case("genpois", UNEVEN, f"{UNEVEN_IN_R}, family = genpois"),
    "unequal spread, inflated": Case(
        "zi-nb1",
        UNEVEN | {"formula": "uneven0 ~ x1 + x2 + x3 | x2"},
        f"{UNEVEN_IN_R.replace('uneven', 'uneven0')}, ziformula = ~ x2, family = nbinom1",
    ),
    "unequal spread with groups": Case(
        "nb2",
        UNEVEN | {"formula": "uneven ~ x1 + x2 + x3 + (1 | unit)", "integration": "laplace"},
        f"{UNEVEN_IN_R.replace('x3', 'x3 + (1 | unit)')}, family = nbinom2",
    ),
    "unequal spread, narrow": Case(
        "cmp",
        {"formula": "narrow ~ x1", "dispersion": "x2"},
        "narrow ~ x1, dispformula = ~ x2, family = compois",
        20_000,
    ),
    "top-coded": Case("nb2", {"formula": "uneven ~ x1 + x2 + x3", "top_coded": 10}, ""),
    "top-coded with groups": Case(
        "nb2", {"formula": "uneven ~ x1 + x2 + x3 + (1 | unit)", "top_coded": 10}, ""
    ),
}


def simulated():
    """The predictors, and an outcome for each kind of case."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.normal(size=ROWS).round(4) for name in ("x1", "x2", "x3")})
    table["g"], table["unit"] = rng.integers(4, size=ROWS), rng.integers(2_000, size=ROWS)
    line = (0.3 * table.x2 + 0.1 * table.g + rng.normal(0, 0.3, 2_000)[table.unit]).to_numpy()
    table["curved"] = nb2(rng, np.exp(1 + line + np.sin(table.x1)))
    table["curved0"] = table.curved * (rng.logistic(size=ROWS) > np.abs(table.x2) - 2)
    chance, table["n"] = expit(line + 0.4 * table.x1 - 0.5), rng.integers(5, 40, ROWS)
    table["won"] = rng.binomial(table.n, rng.beta(6 * chance, 6 * (1 - chance)))
    table["won0"] = table.won * (rng.logistic(size=ROWS) > table.x2 - 1.5)
    table["uneven"] = nb2(rng, np.exp(1 + line + 0.2 * table.x1), np.exp(0.4 * table.x1 + 0.3 * table.g - 1))
    table["uneven0"] = table.uneven * (rng.logistic(size=ROWS) > table.x2 - 1.5)
    at = Predictors(
        {"count": 1 + 0.4 * table.x1.to_numpy(), "dispersion": 0.4 + 0.3 * table.x2.to_numpy()}, 0.0
    )
    table["narrow"] = Predictive(model_named("cmp").distribution(), at).draw(rng)
    return table


def compare(name, dataset, path):
    case, fits = CASES[name], []
    spec = RegressionSpec(models=(case.model,), se="model", **case.options)

    def work():
        fits.append(Preparation(dataset, spec, Progress()).fit(model_named(case.model), spec, Progress()))

    ours = fastest(work, time.process_time)
    if not case.glmmtmb:
        print(f"| `{case.model}`, {name} | {ours:.3g} s | glmmTMB lacks it | | |", flush=True)
        return
    found = r_fit("glmmTMB", path, "cpu", f"glmmTMB({case.glmmtmb}, data = rows)")
    seconds, loglik = found or (None, fits[0].loglik)
    assert abs(loglik - fits[0].loglik) < 0.05, f"glmmTMB reached {loglik}, and we {fits[0].loglik}"
    row(f"`{case.model}`, {name}", ours, "glmmTMB", seconds, TARGET)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    names, table = parser.parse_args().only, simulated()
    print("| Work | Countwise | Peer | Ratio | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            rows = table[: CASES[name].rows]
            rows.to_csv(path := Path(folder) / "moulds.csv", index=False)
            compare(name, dataset_of(**rows), path)
