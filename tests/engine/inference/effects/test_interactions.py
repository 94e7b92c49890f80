"""Comparisons within strata, against statsmodels with the coding that makes each a coefficient."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.stats import norm

from engine.analyses.records import result_record
from engine.analyses.reports import build_section
from engine.plots.chart import Intervals
from engine.plots.draw import chart_bytes
from engine.progress import Progress
from engine.report.document import Bullets, Figure, Table


@pytest.fixture(scope="module")
def rows():
    rng, n = np.random.default_rng(8), 600
    rows = pd.DataFrame({"x": rng.normal(size=n), "z": rng.normal(size=n), "site": np.arange(n) // 10})
    rows["g"], rows["arm"] = rng.choice(["a", "b", "c"], n), rng.choice(["control", "drug"], n)
    drug = rows.arm == "drug"
    return rows.assign(
        y=rng.poisson(np.exp(1 + 0.2 * rows.z + drug * (0.3 * rows.x - 0.6 * (rows.g == "b"))))
    )


@pytest.fixture
def fitted(regress, rows):
    def run(formula, *models, data=rows, **options):
        columns = {name: own.tolist() for name, own in data.items()}
        return regress(columns, formula, *models, effects=True, **options)

    return run


def strata(result, column):
    (model,) = result_record(result, Progress())["models"]
    return [one for one in model["interactions"] if one["column"] == column]


def blocks(result, key, kind):
    return [block for block in build_section(result, key, Progress()).blocks if isinstance(block, kind)]


def sidak(theirs, term, count):
    """The ratio, its limits and p."""
    margin = norm.isf((1 - 0.95 ** (1 / count)) / 2) * theirs.bse[term]
    ends = np.exp(theirs.params[term] + np.array([0, -margin, margin]))
    return pytest.approx([*ends, 1 - (1 - theirs.pvalues[term]) ** count], rel=1e-4, abs=1e-12)


def test_a_category_within_a_category(fitted, rows):
    result, theirs = fitted("y ~ g * arm + z"), smf.poisson("y ~ g / arm + z", rows).fit(disp=0)
    assert [one["at"] for one in strata(result, "arm")] == ["a", "b", "c"]
    for one in strata(result, "arm"):
        means = [theirs.predict(rows.assign(g=one["at"], arm=arm)).mean() for arm in ("control", "drug")]
        assert [mean["estimate"] for mean in one["means"]] == pytest.approx(means)
        (pair,) = one["contrasts"]
        assert [pair["ratio"], *pair["ratio_interval"], pair["p"]] == sidak(
            theirs, f"g[{one['at']}]:arm[T.drug]", 3
        )
    other_way, pair = smf.poisson("y ~ arm / g + z", rows).fit(disp=0), strata(result, "g")[1]["contrasts"][0]
    assert [pair["ratio"], *pair["ratio_interval"], pair["p"]] == sidak(other_way, "arm[drug]:g[T.b]", 6)
    (dots, _) = (
        one
        for one in blocks(result, "effects", Figure)[1].chart.panels[0].layers
        if isinstance(one, Intervals)
    )
    assert dots.estimate == pytest.approx([one["means"][0]["estimate"] for one in strata(result, "arm")])


def test_a_number_within_a_category(fitted, rows):
    theirs = smf.poisson("y ~ arm / x + z", rows).fit(disp=0)
    found = strata(fitted("y ~ arm * x + z"), "x")
    assert len(found) == 2
    for one in found:
        term, ratio = f"arm[{one['at']}]:x", one["ratio"]
        assert [ratio["estimate"], *ratio["interval"], ratio["p"]] == sidak(theirs, term, 2)
        slope = theirs.params[term] * theirs.predict(rows.assign(arm=one["at"])).mean()
        assert one["slope"]["estimate"] == pytest.approx(slope, rel=1e-5)


def test_a_number_at_the_quartiles_of_a_number_follows_the_errors(fitted, rows):
    found = strata(fitted("y ~ x * z", cluster="site"), "x")
    assert [one["at"] for one in found] == list(np.quantile(rows.z, [0.25, 0.5, 0.75], method="inverted_cdf"))
    for one in found:
        theirs = smf.poisson("y ~ x * z", rows.assign(z=rows.z - one["at"])).fit(
            disp=0, cov_type="cluster", cov_kwds={"groups": rows.site, "use_correction": False}
        )
        margin = np.log(one["ratio"]["interval"][1]) - theirs.params["x"]
        assert margin == pytest.approx(2.393980 * theirs.bse["x"] * np.sqrt(60 / 59), rel=5e-3)


def test_fixed_effects_that_absorb_a_column_leave_its_strata_their_ratios(fitted, rows):
    panel = rows.assign(
        arm=np.where(rows.site < 30, "control", "drug"), post=np.where(rows.z > 0, "yes", "no")
    )
    theirs = smf.poisson("y ~ C(site) + I((post == 'yes') * 1):arm", panel).fit(disp=0)
    found = strata(fitted("y ~ arm * post + fe(site)", data=panel, cluster=None), "post")
    assert [one["contrasts"][0]["ratio"] for one in found] == pytest.approx(
        np.exp(theirs.params[-2:]).tolist(), rel=1e-5
    )


def test_an_empty_cell_has_no_mean(fitted, rows):
    found = strata(fitted("y ~ g * arm", data=rows[(rows.g != "c") | (rows.arm != "drug")]), "arm")
    assert [mean["estimate"] is None for one in found for mean in one["means"]] == [False] * 5 + [True]
    assert found[2]["contrasts"][0]["ratio"] is None


def test_the_summary_gives_the_predictor_of_interest_within_each_level(fitted, rows):
    theirs = smf.poisson("y ~ g / arm + z", rows).fit(disp=0)
    (finding,) = blocks(fitted("y ~ g * arm + z", interest="arm"), "summary", Bullets)[0].items
    assert "“arm” depends on “g” (p < 0.001)" in finding
    assert f"{np.exp(theirs.params['g[b]:arm[T.drug]']):.2f} (95% CI" in finding
    average, unclear = blocks(fitted("y ~ g * z", interest="z"), "summary", Bullets)[0].items
    assert "does not clearly depend" in unclear
    assert "veraged over" in average


@pytest.mark.parametrize(
    "formula", ["y ~ g * arm * x", "y ~ x * z + (1 | site)", "y ~ z + I(x**2) * g + x | arm * z"]
)
def test_every_kind_is_drawn_and_tabulated(fitted, formula):
    result = fitted(formula, "hurdle-poisson")
    assert any(" within " in table.caption for table in blocks(result, "effects", Table))
    assert all(chart_bytes(figure.chart, "svg") for figure in blocks(result, "effects", Figure))
