"""Whatever the data and options, a report is refused with a message or built whole, in sound words."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from engine.analyses.distributions.spec import DistributionSpec
from engine.analyses.records import result_record
from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.reports import build_document, outline
from engine.analyses.run import result_columns, run_analysis
from engine.analyses.validation.spec import ValidationSpec
from engine.data.dataset import Column, Dataset, Kind
from engine.errors import InputError
from engine.progress import Progress
from engine.report.render.text import render_text
from engine.spec import DEFAULT_MODELS
from engine.structures.catalogue import MODELS, MODELS_WITH_TOTAL

SLIPS = re.compile(
    r"\b(nan|inf|None(?! (of|comes|is|fitted)))\b"
    r"|10⁻([²-⁹][⁰-⁹¹²³]|¹[³-⁹]) (times|higher|lower|standard)"  # rounding error, given as a finding
    r"|[{}]|(?<!\bfe)\(\)|\(,|, \)|\w \.(\s|$)|\w\.\.(\s|$)|\b(the the|a a)\b"
)
FORMULAS = (
    "y ~ x + g",
    "y ~ x + g | x",
    "y ~ x + log(z) + g | g",
    "y ~ x * g | z + g",
    "y ~ 1",
    "y ~ g - 1",
    "y ~ x - 1",
    "y ~ x + twice + g",
    "y ~ x + I(x**2) + day",
    "y ~ g * flag",
    "y ~ 1 | x",
)
MIXED_FORMULAS = (
    "y ~ x + g + (1 | site)",
    "y ~ x + (x | site)",
    "y ~ 1 + (1 | site)",
    "y ~ x + twice + (1 | site) + (1 | g)",
    "y ~ x + (1 | site/flag)",
    "y ~ g - 1 + (1 | site) | x + (1 | site)",
    "y ~ x + site + (1 | site)",
    "y ~ x + g | (1 | site)",
)
CURVED_FORMULAS = (
    "y ~ spline(x) + g",
    "y ~ spline(x, 2) * g",
    "y ~ x + g | spline(z)",
    "y ~ spline(x) + spline(z, 4) | x",
    "y ~ spline(x) * z + twice",
    "y ~ spline(x) + g + (1 | site)",
    "y ~ spline(x) + fe(site)",
)
GROUPED_FORMULAS = ("y ~ x + g + (1 | site)", "y ~ x + (x | site)", "y ~ x + g + fe(site)")
QUICK_MODELS = [name for name in MODELS if not name.endswith("cmp")]


def _counts(rng, x, g):
    n, mu = len(x), np.exp(rng.choice([-1.5, 0, 0, 1, 1, 2, 4, 8, 15]) + 0.5 * x + 0.3 * g)
    spread, trials = rng.poisson(mu * rng.gamma(1, 1, n)), np.ceil(1.3 * mu).astype(int)
    kinds = (
        rng.poisson(mu),
        spread,
        rng.poisson(mu * rng.gamma(0.05, 20, n)),
        rng.binomial(trials, mu / trials),
        rng.random(n) < 0.4,
        np.maximum(spread, 1),
        spread * (rng.random(n) > 1 / (1 + np.exp(1 - x))),
        np.where(rng.random(n) < 0.2, 2, spread),
        spread * (g != rng.integers(3)),
        np.where(x == x.max(), 1e6, spread),
        np.full(n, 3),
    )
    return kinds[rng.integers(len(kinds))]


def _dataset(rng):
    n = int(np.exp(rng.uniform(np.log(5), np.log(400))))
    x, g = rng.normal(size=n), rng.choice(3, n, p=[0.6, 0.3, 0.1])
    columns = {
        "y": (Kind.COUNT, _counts(rng, x, g)),
        "x": (Kind.NUMBER, x),
        "twice": (Kind.NUMBER, 2 * x),
        "z": (Kind.NUMBER, np.exp(rng.normal(size=n))),
        "gain": (Kind.NUMBER, rng.poisson(2, n) - rng.poisson(1, n)),
        "flag": (Kind.COUNT, rng.random(n) < 0.3),
        "times": (Kind.COUNT, rng.poisson(2, n)),
        "site": (Kind.COUNT, rng.integers(rng.choice([3, 6, 40]), size=n)),
        "day": (Kind.DATE, 19_000 + np.cumsum(1 + (rng.random(n) < rng.choice([0, 0.1])))),
    }
    made = [Column(name, kind, values.astype(float)) for name, (kind, values) in columns.items()]
    return Dataset("data.csv", (*made, Column("g", Kind.CATEGORY, 1.0 * g, tuple("abc"))), np.arange(n) + 2)


def _sometimes(rng, share, **options):
    return {name: value for name, value in options.items() if rng.random() < share}


def _model_fields(rng):
    some = tuple(rng.choice(QUICK_MODELS, rng.integers(1, 5), replace=False).tolist())
    fields = {"formula": str(rng.choice(FORMULAS)), "models": DEFAULT_MODELS if rng.random() < 0.5 else some}
    fields |= _sometimes(rng, 0.15, exposure="z", weights="times", cluster="site", link="probit", k=2)
    if rng.random() < 0.2:
        fields |= _sometimes(rng, 0.3, lags=(1, 2), trend=True, season=True, waves=1, holdout_last=4)
        fields["time"] = "day"
    return fields


def regression(rng):
    spec = RegressionSpec(**_model_fields(rng), effects=True)
    if spec.time:
        spec = replace(spec, **_sometimes(rng, 0.3, se="newey-west", forecast=3))
    focus, without = str(rng.choice(spec.models)), (("count", "x"),)
    return replace(spec, **_sometimes(rng, 0.25, se="robust", focus=focus, at=((),), without=without))


def validation(rng):
    return ValidationSpec(
        **_model_fields(rng), learners=("tree",), **_sometimes(rng, 0.3, holdout=0.3, folds=2)
    )


def mixed(rng):
    spec = regression(rng)
    at = ((), (("site", "1"),), (("site", "elsewhere"),)) if spec.at else ()
    se = "auto" if spec.se == "newey-west" else spec.se
    return replace(spec, formula=str(rng.choice(MIXED_FORMULAS)), at=at, se=se, cluster=None)


def mixed_validation(rng):
    return replace(validation(rng), formula=str(rng.choice(MIXED_FORMULAS)), folds=2)


def distributions(rng):
    options = _sometimes(rng, 0.3, by=str(rng.choice(["g", "site"])), holdout=0.25, bootstrap=9)
    return DistributionSpec(column=str(rng.choice(["y", "y", "z", "x", "gain", "flag"])), **options)


def _mould_fields(rng):
    """Curves, totals, top-coding and unequal spread, among the other options."""
    fields = _model_fields(rng)
    formulas = (FORMULAS, CURVED_FORMULAS, GROUPED_FORMULAS)[rng.choice(3, p=[0.45, 0.4, 0.15])]
    fields["formula"] = str(rng.choice(formulas))
    fields |= _sometimes(rng, 0.35, dispersion=str(rng.choice(["g", "x", "flag + z", "spline(x)"])))
    if (limit := rng.random()) < 0.4:
        fields["formula"] = "won" + fields["formula"][1:]
        fields["out_of"] = ("trials", "trials", 12)[rng.integers(3)]
        if fields["models"] != DEFAULT_MODELS:
            fields["models"] = tuple(rng.choice(list(MODELS_WITH_TOTAL), 3, replace=False).tolist())
    if 0.38 < limit < 0.75:
        fields["top_coded"] = int(rng.choice([2, 3, 5, 20]))
    if "weights" in fields and rng.random() < 0.5:
        fields |= {"weights": "z", "weight_kind": "sampling"}
    if "time" in fields:
        fields |= _sometimes(rng, 0.4, intervention="2022-01-20")
    return fields


def moulds(rng):
    spec = RegressionSpec(**_mould_fields(rng), effects=True)
    if spec.time:
        spec = replace(spec, **_sometimes(rng, 0.4, forecast=3))
    at, interest = ((), (("x", "4"),)), str(rng.choice(["x", "g"]))
    spec = replace(spec, **_sometimes(rng, 0.3, at=at, interest=interest))
    return replace(spec, **_sometimes(rng, 0.12, se="robust", rank="site", without=(("count", "g"),)))


def moulds_validation(rng):
    return ValidationSpec(**_mould_fields(rng), learners=("tree",), folds=2)


def _with_successes(rng, dataset):
    n, x, g = dataset.n_rows, dataset.column("x").values, dataset.column("g").values
    trials = rng.integers(rng.choice([0, 1, 12]), 13, n)
    chance = 1 / (1 + np.exp(rng.choice([-3, 0, 0, 3]) - 0.7 * x - 0.3 * g))
    spread = rng.binomial(trials, rng.beta(3 * chance, 3 * (1 - chance)))
    kinds = (
        rng.binomial(trials, chance),
        spread,
        spread * (rng.random(n) < 0.7),
        np.where(g == rng.integers(3), trials, spread),
        trials * (rng.random(n) < chance),
        np.round(trials * chance),
    )
    won = Column("won", Kind.COUNT, 1.0 * kinds[rng.integers(len(kinds))])
    return replace(dataset, columns=(*dataset.columns, won, Column("trials", Kind.COUNT, 1.0 * trials)))


def problem(make_spec, seed):
    rng = np.random.default_rng(seed)
    dataset, spec = _dataset(rng), make_spec(rng)
    return _with_successes(rng, dataset) if getattr(spec, "out_of", None) else dataset, spec


def whole_report(dataset, spec):
    result = run_analysis(dataset, spec, Progress())
    json.dumps(result_record(result, Progress()), allow_nan=False)
    result_columns(result, Progress())
    return build_document(result, [topic.key for topic in outline(result) if topic.key != "code"], Progress())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("make_spec", "seed"),
    [(regression, seed) for seed in (*range(10), 35, 65, 86, 110, 122, 173, 188, 456, 636)]
    + [(mixed, seed) for seed in (17, 18, 21, 26, 28, 29, 30, 36, 38, 41, 45, 49, 50)]
    + [(moulds, seed) for seed in (0, 4, 7, 13, 21, 28, 43, 45, 68, 87, 205, 234)]
    + [(moulds_validation, seed) for seed in (17, 23)]
    + [(mixed_validation, seed) for seed in range(2)]
    + [(validation, seed) for seed in range(4)]
    + [(distributions, seed) for seed in (0, 2, 3)],
)
def test_the_report_is_whole_and_has_no_slips(make_spec, seed):
    document = whole_report(*problem(make_spec, seed))
    assert {"summary", "methods"} <= {section.key for section in document.sections if section.blocks}
    assert not SLIPS.search(render_text(document))


def test_a_problem_that_cannot_be_fitted_is_refused_with_its_cause():
    with pytest.raises(InputError, match="23 of the 47 values are negative") as refusal:
        whole_report(*problem(distributions, 1))
    assert not SLIPS.search(str(refusal.value))


def test_an_integral_that_is_not_a_number_leaves_a_refusal():
    with pytest.raises(InputError, match="vary too little for a generalised Poisson"):
        whole_report(*problem(moulds, 438))
