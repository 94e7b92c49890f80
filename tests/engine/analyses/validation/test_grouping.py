"""Folds that follow the study's design, and verdicts that say what they rest on."""

from dataclasses import replace

import numpy as np
import pytest

from engine.analyses.reports import build_section
from engine.analyses.run import run_analysis
from engine.analyses.validation.learners import LEARNERS
from engine.data.dataset import Kind
from engine.inference.hypotheses.paired import paired_difference, ratio_interval
from engine.progress import Progress
from engine.report.document import Offer


def sites(count=30, each=10, between=0.8, seed=0):
    rng, site = np.random.default_rng(seed), np.arange(count * each) // each
    y = rng.poisson(np.exp(2 + between * rng.normal(size=count)[site]))
    names = np.char.add("s", site.astype(str))
    return {"y": y, "height": rng.normal(size=count)[site], "x": rng.normal(size=len(y)), "site": names}


def summary(result):
    return build_section(result, "summary", Progress()).blocks


def test_a_predictor_that_only_identifies_the_site_gives_no_gain(validate):
    result = validate(sites(), "y ~ height", learners=("xgboost",))
    for fold in result.plan.folds():
        assert not set(fold.train.positions // 10) & set(fold.test.positions // 10)
    assert result.gains[0].finding != "better"
    assert "“height” never changes within one" in str(summary(result))
    (offer,) = (block for block in summary(result) if isinstance(block, Offer))
    naive = run_analysis(result.dataset, offer.spec, Progress())
    assert naive.gains[0].finding == "better"
    assert naive.gains[0].interval[1] <= 1


def test_idle_columns_and_categories_of_the_formula_leave_the_folds_alone(validate):
    assert (
        sum(bool(validate(sites(between=0, seed=s), "y ~ x").plan.grouping.cluster) for s in range(20)) <= 1
    )
    assert validate(sites(), "y ~ x").plan.grouping.cluster == "site"
    assert validate(sites(), "y ~ x + site").plan.grouping.cluster is None


def test_four_units_make_four_folds(validate):
    assert [len(fold.rows) for fold in validate(sites(4, 20, seed=1), "y ~ height").plan.tested] == [20] * 4


def test_an_obvious_time_is_only_predicted_forwards(columns, table, validate):
    dataset, spec = table(columns), validate(columns).spec
    days = np.random.default_rng(0).permutation(240) + 18_000.0
    dated = replace(dataset.column("t"), name="when", kind=Kind.DATE, values=days)
    result = run_analysis(replace(dataset, columns=(*dataset.columns[:-1], dated)), spec, Progress())
    assert len(result.plan.tested) == 5
    for fold in result.plan.folds():
        assert days[fold.train.positions].max() < days[fold.test.positions].min()
    assert "“when” puts the rows in order" in str(summary(result))


def test_the_last_rows_of_each_series_are_tested(validate):
    columns = sites(3, 20) | {"t": np.tile(np.arange(20), 3) + np.repeat([0, 0, 7], 20)}
    plan = validate(columns, "y ~ x", time="t", series="site", lags=(1,), holdout_last=2).plan
    assert sorted(plan.sample.positions[plan.rows]) == [18, 19, 38, 39, 58, 59]


def test_rows_in_a_cell_that_training_lacks_are_not_scored(validate):
    a, b = np.array(list("aab" * 20 + "abb")), np.array(list("aba" * 20 + "abb"))
    columns = {"y": np.arange(63) % 7, "a": a, "b": b}
    plans = [validate(columns, "y ~ a * b", holdout_last=3, plain_scores=on).plan for on in (False, True)]
    assert [plan.rows.tolist() for plan in plans] == [[60], [60, 61, 62]]


def test_the_verdict_says_when_a_learner_trained_on_fewer_rows(columns, validate, monkeypatch):
    assert "favours" not in summary(validate(columns, learners=("tree",)))[0].text
    monkeypatch.setitem(LEARNERS, "tree", replace(LEARNERS["tree"], most_observations=100))
    verdict = summary(validate(columns, learners=("tree",)))[0].text
    assert "up to 192 rows, but to save time the decision tree on 100" in verdict


@pytest.mark.parametrize("n", [6, 20, 400])
def test_the_interval_of_a_ratio_is_never_negative_and_agrees_with_the_test(n):
    rng = np.random.default_rng(n)
    for _ in range(200):
        losses, base = rng.lognormal(rng.normal(size=(2, 1)), rng.uniform(0.1, 2), (2, n))
        low, high = ratio_interval(losses, base, np.ones(n), None, 0.25)
        assert 0 <= low <= losses.mean() / base.mean() <= high
        if not low <= 1 <= high or (low > 0 and np.isfinite(high)):
            assert (paired_difference(losses - base, np.ones(n), None, 0.25).p < 0.05) != (low <= 1 <= high)


def test_a_learner_that_predicts_the_same_means_has_no_gain(validate):
    rng = np.random.default_rng(0)
    arm = rng.choice(list("ab"), 300)
    (gain,) = validate(
        {"y": rng.poisson(3 + 9 * (arm == "b")), "arm": arm}, "y ~ arm", learners=("tree",)
    ).gains
    assert (gain.share, gain.finding) == (0, "cannot tell")


def test_a_panel_tests_every_later_row_on_the_past_of_other_units(validate):
    plan = validate(sites() | {"t": np.tile(np.arange(10), 30)}, "y ~ height", time="t").plan
    assert sorted(plan.sample.positions[plan.rows]) == [row for row in range(300) if row % 10 >= 5]
    for fold in plan.folds():
        assert (fold.train.positions % 10 < 5).all()
        assert not set(fold.train.positions // 10) & set(fold.test.positions // 10)


def test_groups_with_random_effects_are_tested_whole_and_get_the_population_mean(validate, regress):
    rng, site = np.random.default_rng(0), np.arange(240) // 8
    data = {"y": rng.poisson(np.exp(1 + rng.normal(0, 0.8, 30)[site])), "site": site}
    whole, by_rows = (validate(data, "y ~ (1 | site)", split=split) for split in ("auto", "given"))
    tested = whole.plan.tested[0].rows
    rest = regress(
        {name: np.delete(own, tested) for name, own in data.items()}, "y ~ (1 | site)", models=("poisson",)
    )
    average = np.exp(rest.focus.parameters[0] + rest.focus.random[0].sd(0) ** 2 / 2)
    assert whole.entries[0].successes[0].mean == pytest.approx(average, rel=1e-4)
    assert by_rows.entries[0].test.rmse < 0.7 * whole.entries[0].test.rmse
