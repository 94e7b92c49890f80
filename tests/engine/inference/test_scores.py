from dataclasses import astuple

import numpy as np
import pytest

from engine.inference.scores import Scores, score


def test_scores_match_values_worked_by_hand():
    scores = score(np.array([0.0, 2, 7]), np.array([1.0, 2, 5]), log_p=np.array([-1.0, -2, -6]))
    assert astuple(scores) == pytest.approx((np.sqrt(5 / 3), 3 / 8, 1 - 5 / 26, 3, None))


def test_weights_give_what_repeating_the_rows_would():
    rng = np.random.default_rng(0)
    y, mean, log_p = rng.poisson(3, 20).astype(float), rng.gamma(3, size=20), -rng.gamma(2, size=20)
    weights = rng.integers(1, 9, 20)
    repeated = score(y.repeat(weights), mean.repeat(weights), log_p=log_p.repeat(weights))
    assert astuple(score(y, mean, weights.astype(float), log_p)) == pytest.approx(astuple(repeated))


def test_a_score_that_does_not_exist_is_none():
    constant = np.array([2.0, 2])
    assert score(constant, np.array([1.0, 3]), log_p=np.array([-1, -np.inf])) == Scores(rmse=1)
    assert score(np.array([1.0, 2]), np.array([1, np.inf])) == Scores()
    assert score(np.array([]), np.array([])) == Scores()


def test_rounding_error_is_no_miss():
    assert score(np.full(4, 3.0), np.full(4, 3 + 1e-13)).rmse == 0
