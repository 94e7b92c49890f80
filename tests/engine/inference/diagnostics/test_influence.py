import math

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.stats.outliers_influence import variance_inflation_factor

from engine.inference.diagnostics.collinearity import variance_inflation
from engine.inference.diagnostics.influence import influence
from engine.progress import Progress


@pytest.mark.parametrize("formula", ["poisson ~ x + group", "poisson ~ x + C(site) + C(day)"])
def test_cooks_distance_matches_statsmodels(regress, study, formula):
    data = study | {"site": np.arange(600) % 30, "day": np.arange(600) % 29}
    fit = regress(data, formula, models=("poisson",)).fits[0]
    glm = sm.GLM(study["poisson"], fit.design("count").matrix(fit.sample.frame), sm.families.Poisson()).fit()
    assert influence(fit, Progress()).distances == pytest.approx(
        glm.get_influence().cooks_distance[0], rel=5e-3
    )


@pytest.mark.parametrize("model", ["nb2", "zi-nb2", "hurdle-genpois"])
def test_the_leaders_agree_with_real_refits(regress, study, model):
    fit = regress(study, "zinb ~ x + group | x", models=(model,)).fits[0]
    root = fit.whitened(np.eye(len(fit.parameters))) @ fit.covariance.root
    first, second, third, *_ = influence(fit, Progress()).leaders
    for leader in (first, second, third):
        rest = {name: np.delete(values, leader.position) for name, values in study.items()}
        refit = regress(rest, "zinb ~ x + group | x", models=(model,)).fits[0]
        step = np.linalg.solve(root, refit.parameters - fit.parameters)
        assert leader.distance == pytest.approx(step @ step / len(step), rel=0.25)
        after = refit.estimates[fit.estimates.index(leader.estimate)].estimate
        assert leader.shift == pytest.approx(
            (after - leader.estimate.estimate) / leader.estimate.se, rel=0.15
        )


def test_a_wild_count_is_refitted_exactly(regress, study):
    y = np.r_[900, study["nb2"][1:]]
    fit = regress(study | {"y": y}, "y ~ x", models=("nb2",)).fits[0]
    refit = regress({"y": y[1:], "x": study["x"][1:]}, "y ~ x", models=("nb2",)).fits[0]
    leader, before = influence(fit, Progress()).leaders[0], fit.estimates[1]
    assert leader.position == 0
    assert leader.shift == pytest.approx(
        (refit.estimates[1].estimate - before.estimate) / before.se, rel=1e-4
    )


def test_the_only_event_in_a_level_holds_its_coefficient_up(regress, study):
    y = np.where(study["group"] == "c", 0, study["poisson"])
    y[only := np.flatnonzero(study["group"] == "c")[0]] = 1
    fit = regress(study | {"y": y}, "y ~ group", models=("poisson",)).fits[0]
    leader = influence(fit, Progress()).leaders[0]
    assert (leader.position, leader.estimate.term, leader.shift) == (only, "group[c]", -math.inf)


def test_variance_inflation_matches_statsmodels_and_fox_and_monette(regress, study):
    data = study | {"near": study["x"] + 0.3 * study["noise"] + (study["group"] == "b")}
    fit = regress(data, "poisson ~ x + near + group", models=("poisson",)).fits[0]
    x, near, group = variance_inflation(fit, Progress())
    design = fit.design("count").matrix(fit.sample.frame)
    assert [x.vif, near.vif] == pytest.approx([variance_inflation_factor(design, j) for j in (1, 2)])
    r, det = np.corrcoef(design[:, 1:].T), np.linalg.det
    assert (group.df, group.vif**2) == (2, pytest.approx(det(r[2:, 2:]) * det(r[:2, :2]) / det(r)))


def test_a_square_overlaps_only_by_construction(regress, study):
    fit = regress(study, "poisson ~ x + dose + I(dose**2)", models=("poisson",)).fits[0]
    square = variance_inflation(fit, Progress())[-1]
    assert square.vif > 10
    assert square.from_other_columns < 1.05
