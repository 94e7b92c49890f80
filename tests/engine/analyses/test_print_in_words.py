"""Whole reports name every term in words, and a labelled column by its label alone."""

import dataclasses
import re

import numpy as np
import pytest

from engine.analyses.distributions.spec import DistributionSpec
from engine.analyses.records import result_record
from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.reports import build_document, outline, project_document
from engine.analyses.run import run_analysis
from engine.analyses.together import Analysed
from engine.analyses.validation.spec import ValidationSpec
from engine.data.dataset import Column, Dataset, Kind
from engine.labels import Label, labelled
from engine.options import Spec
from engine.progress import Progress
from engine.report.document import Code, Paragraph
from engine.report.reproducibility import FORMULA

CODE = re.compile(r"\b(C|I|log|sqrt|ns|fe|offset)\((?!n\))|\w\[[^]]*\]|\w:[^\W\d]|\*\*|\(1 \||`")
WRONG_CASE = re.compile(r"[\w,;] (Binomial|Beta-binomial|Hurdle)|(^|\. )(binomial|beta-binomial|hurdle)[ ,]")
RAW = "zq"


@pytest.fixture(scope="module")
def data():
    """Every name begins with RAW. The counts have faults enough to bring out the concerns."""
    rng, n = np.random.default_rng(3), 240
    site, x = np.arange(n) % 12, rng.normal(size=n)
    arm, year, hours = rng.integers(0, 3, n), rng.integers(1982, 1985, n), rng.uniform(1, 6, n)
    dose, wind = rng.uniform(5, 50, n), rng.integers(0, 2, n)
    mu = hours * np.exp(0.3 * x + 0.25 * x**2 + 0.4 * (arm == 1) + rng.normal(0, 0.5, 12)[site] - 0.5)
    y = rng.negative_binomial(4, 4 / (4 + mu)) * (rng.random(n) > 0.2)
    levels = {"arm": ("placebo", "low", "high"), "wind": ("calm", "windy"), "plot": ("east", "west")}
    levels["site"] = tuple("ABCDEFGHIJKL")
    values = {
        **{"y": y, "x": x, "arm": arm, "year": year, "hours": hours, "dose": dose, "wind": wind},
        **{"site": site, "plot": np.arange(n) // 12 % 2, "step": np.arange(n), "wave": np.arange(n) // 12},
        **{"none": y * (arm != 2), "twin": 2 * x, "near": x + rng.normal(0, 0.05, n), "square": x**2},
        **{"times": rng.integers(1, 4, n), "gaps": np.where(np.arange(n) % 40, dose, np.nan)},
        **{"age": rng.uniform(20, 60, 12)[site], "total": y + rng.integers(1, 9, n)},
    }
    columns = [
        Column(RAW + name, Kind.CATEGORY, own.astype(float), levels[name])
        if name in levels
        else Column(RAW + name, Kind.COUNT if own.dtype.kind == "i" else Kind.NUMBER, own.astype(float))
        for name, own in values.items()
    ]
    months = (np.datetime64("2001-01") + np.arange(n)).astype("datetime64[D]").astype(float)
    return Dataset("study.csv", (*columns, Column(RAW + "month", Kind.DATE, months)), np.arange(n) + 2)


def fit(formula, **options):
    return RegressionSpec(formula=formula, **{"models": ("poisson", "nb2")} | options)


OVER_TIME = {"time": "zqmonth", "lags": (1,), "predictor_lags": (("zqdose", 1),), "trend": True}
SPECS = {
    "categories": fit("zqy ~ zqarm + C(zqyear) + zqwind + zqgaps", models=("poisson", "nb2", "zi-nb2")),
    "interactions": fit(
        "zqy ~ zqarm * zqwind + zqx * zqwind + log(zqdose) | zqwind + sqrt(zqdose)",
        models=("poisson", "hurdle-nb2"),
        exposure="zqhours",
        interest="zqarm",
        without=(("count", "log(zqdose)"),),
    ),
    "powers": fit(
        "zqy ~ zqx + I(zqx**2) + I(zqdose**0.5) + C(zqyear):zqx",
        cluster="zqsite",
        se="robust",
        weights="zqtimes",
        at=((("zqx", "9"), ("zqarm", "low")),),
    ),
    "edges": fit("zqnone ~ zqarm + zqx + zqtwin + zqnear + zqsquare + zqmonth", interest="zqx"),
    "splines": fit("zqy ~ ns(zqx, 3) + ns(zqdose, 2) * zqwind", interest="zqx"),
    "series": fit("zqy ~ zqdose", season=True, holdout_last=12, forecast=3, exposure="zqhours", **OVER_TIME),
    "intervention": fit("zqy ~ zqx", waves=1, intervention="2012-01-01", **OVER_TIME),
    "panel of series": fit("zqy ~ zqage", time="zqwave", series="zqsite", lags=(1,), forecast=2),
    "mixed": fit(
        "zqy ~ zqx + zqwind + (1 + zqwind | zqsite) + (1 | zqsite:zqplot)",
        models=("poisson",),
        at=((("zqsite", "A"),),),
    ),
    "fixed": fit("zqy ~ log(zqdose) + zqarm + zqage + fe(zqsite)"),
    "survey": fit("zqy ~ zqarm + zqage", weights="zqdose", weight_kind="sampling"),
    "totals": fit(
        "zqy ~ zqarm * zqwind + log(zqdose)", out_of="zqtotal", models=("binomial", "betabinomial")
    ),
    "totals with zeros": fit("zqy ~ zqx", out_of="zqtotal", models=("all",), holdout_last=12, at=((),)),
    "series of totals": fit(
        "zqy ~ zqx", out_of="zqtotal", models=("binomial",), forecast=2, time="zqstep", lags=(1,)
    ),
    "validation of totals": ValidationSpec(
        formula="zqy ~ zqx", out_of="zqtotal", models=("betabinomial",), dispersion="C(zqyear)", folds=2
    ),
    "limits": fit(
        "zqy ~ zqarm + zqx", top_coded=9, dispersion="zqarm + log(zqdose)", models=("nb2", "zi-nb2")
    ),
    "ranking": fit("zqy ~ zqarm + zqdose", exposure="zqhours", per=100, rank="zqsite", cure_limits=True),
    "validation": ValidationSpec(
        formula="zqy ~ C(zqyear) * zqarm + log(zqdose) + zqage", models=("nb2",), exposure="zqhours", folds=2
    ),
    "validation over time": ValidationSpec(formula="zqy ~ zqx", models=("nb2",), folds=2, **OVER_TIME),
    "distributions": DistributionSpec(column="zqdose", by="zqarm", weights="zqtimes"),
}


def texts(part):
    """All that a reader sees, but for the formula and the scripts."""
    if isinstance(part, Code | Spec) or (isinstance(part, Paragraph) and part.lead == FORMULA):
        return
    if isinstance(part, str):
        yield part
    elif isinstance(part, tuple | list):
        for item in part:
            yield from texts(item)
    elif dataclasses.is_dataclass(part):
        yield from texts([getattr(part, own.name) for own in dataclasses.fields(part) if own.name != "key"])


def labels(data):
    return {name: Label(f"The {name.removeprefix(RAW)}", "u") for name in data.names}


def report(result):
    keys = [topic.key for topic in outline(result) if topic.key != "code"]
    return list(texts(build_document(result, keys, Progress())))


@pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)
def test_a_report_has_no_code_and_no_raw_name(data, spec):
    result = run_analysis(data, spec, Progress())
    plain, record = report(result), result_record(result, Progress())
    assert [text for text in plain if CODE.search(text) or WRONG_CASE.search(text)] == []
    # The same result, so that whatever it remembers from the first report would show.
    with labelled(labels(data)):
        printed = report(result)
    assert [text for text in printed if RAW in text.lower() or CODE.search(text)] == []
    assert any("(u)" in text for text in printed)
    assert report(result) == plain
    assert result_record(result, Progress()) == record


def test_analyses_side_by_side_say_in_words_how_they_differ(data):
    specs = {
        "Main": fit("zqy ~ zqarm + zqyear + log(zqdose)", exposure="zqhours"),
        "Years": fit("zqy ~ zqarm + C(zqyear) + log(zqdose) + (1 | zqsite)", exposure="zqhours"),
        "Lags": fit("zqy ~ zqarm + zqyear + log(zqdose)", **OVER_TIME),
    }
    analyses = [
        (Analysed(name, (), run_analysis(data, spec, Progress())), ()) for name, spec in specs.items()
    ]
    with labelled(labels(data)):
        printed = list(texts(project_document(analyses, (), Progress())))
    assert [text for text in printed if RAW in text.lower() or CODE.search(text)] == []
    assert (
        "Years. As Main, except for adding “The year” as a category and a random intercept for each "
        "“The site”; leaving out “The year”."
    ) in printed
