import numpy as np
import pytest

from engine.analyses.regression.sections.checks.concerns import concern_texts
from engine.analyses.regression.sections.summary.summary import summary_blocks
from engine.progress import Progress
from engine.report.document import Offer


def cohort(name, longer=1.0, power=1.0):
    rng = np.random.default_rng(8)
    treated = rng.random(400) < 0.5
    years = rng.uniform(0.5, 4, 400) * np.where(treated, longer, 1)
    return {"y": rng.poisson(years**power), "arm": np.where(treated, "b", "a"), name: years}


def offered(result):
    blocks = summary_blocks(result, Progress())
    return [
        b.spec.exposure for b in blocks if isinstance(b, Offer) and b.spec.exposure != result.spec.exposure
    ]


@pytest.mark.parametrize("name", ["person_years", "PlotArea", "trap nights", "population"])
def test_an_exposure_that_invents_an_effect_is_the_first_concern(regress, name):
    result = regress(cohort(name, longer=2), "y ~ arm")
    assert concern_texts(result, Progress())[0].startswith(f"“{name}” looks like an exposure.")
    assert offered(result) == [name]


def test_an_exposure_that_changes_no_coefficient_is_only_offered(regress):
    data = cohort("person_years")
    data["person_years"][1::2] = data["person_years"][::2]
    data["arm"] = np.tile(["a", "b"], 200)
    data["y"] = np.random.default_rng(1).poisson(data["person_years"])
    result = regress(data, "y ~ arm")
    assert offered(result) == ["person_years"]
    assert not any("exposure" in text for text in concern_texts(result, Progress()))


@pytest.mark.parametrize(
    ("name", "power", "formula"),
    [
        ("age_years", 1, "y ~ arm"),
        ("dose", 1, "y ~ arm"),
        ("population", 0, "y ~ arm"),
        ("years", 2.5, "y ~ arm"),
        ("years", 1, "y ~ arm + log(years)"),
    ],
)
def test_both_the_name_and_the_counts_must_suggest_it(regress, name, power, formula):
    assert offered(regress(cohort(name, 2, power), formula)) == []
