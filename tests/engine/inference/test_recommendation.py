import numpy as np
import pytest

from engine.inference.diagnostics.adequacy import has_poor_frequencies, pearson_spread
from engine.inference.diagnostics.frequencies import frequencies
from engine.progress import Progress

MODELS = ("poisson", "nb2", "cmp", "zi-poisson", "zi-nb2", "ki-nb2")


@pytest.mark.parametrize(
    ("outcome", "truth"),
    [("poisson", "poisson"), ("nb2", "nb2"), ("zinb", "zi-nb2"), ("spiked", "ki-nb2"), ("under", "cmp")],
)
def test_the_model_that_made_the_data_is_suggested(regress, study, outcome, truth):
    assert regress(study, f"{outcome} ~ x + group", models=MODELS).recommendation.fit.name == truth


def test_large_counts_call_for_neither_a_spike_nor_truncation(regress):
    y = np.random.default_rng(0).negative_binomial(5, 5 / 1e9, 200)
    result = regress({"y": y}, "y ~ 1", models=("zt-nb2", "ki-nb2", "nb2"))
    assert result.fit("ki-nb2").aic < result.fit("nb2").aic - 10
    assert result.recommendation.fit.name == "nb2"


@pytest.mark.parametrize(
    ("outcome", "model", "is_poor"),
    [("nb2", "nb2", False), ("zinb", "zinb", False), ("nb2", "poisson", True), ("spiked", "nb2", True)],
)
def test_only_a_wrong_model_fits_poorly(regress, study, outcome, model, is_poor):
    fit = regress(study, f"{outcome} ~ x + group", models=(model,)).fits[0]
    assert (has_poor_frequencies(frequencies(fit, Progress())) or pearson_spread(fit).is_poor) is is_poor


def test_pearson_dispersion_without_predictors_is_variance_over_mean(regress, study):
    y = study["nb2"]
    fit = regress(study, "nb2 ~ 1", models=("poisson",)).fits[0]
    assert pearson_spread(fit).ratio == pytest.approx(y.var(ddof=1) / y.mean())


def test_with_a_zero_part_it_is_that_of_the_positive_counts(regress, study):
    y = study["zinb"][study["zinb"] > 0]
    fit = regress(study, "zinb ~ 1", models=("zip",)).fits[0]
    truncated_variance = y.mean() * (1 + np.exp(fit.parameters[0]) - y.mean())
    assert pearson_spread(fit).ratio == pytest.approx(y.var(ddof=1) / truncated_variance)


def test_one_wild_count_does_not_hide_itself(regress, study):
    y = study["poisson"].copy()
    y[0] = 400
    assert pearson_spread(regress({"y": y}, "y ~ 1", models=("poisson",)).fits[0]).is_poor
