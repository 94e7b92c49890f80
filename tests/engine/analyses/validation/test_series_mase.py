import numpy as np
import pytest

from engine.analyses.validation.sections.scores import ranking_table


def test_a_series_is_scaled_by_the_naive_forecast_in_training(columns, validate):
    result, y = validate(columns, "y ~ 1", time="t", holdout_last=40), columns["y"]
    usual = np.abs(y[200:] - y[:200].mean()).mean() / np.abs(np.diff(y[:200])).mean()
    assert ranking_table(result).rows[0].cells[2] == pytest.approx(usual)


def test_other_data_keep_the_deviation_from_their_own_mean(columns, validate):
    result = validate(columns, split="given")
    assert result.ranking[0].test.naive_mase is None
    assert ranking_table(result).rows[0].cells[2] == result.ranking[0].test.mase
