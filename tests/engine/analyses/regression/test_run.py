import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest

from engine.analyses.regression.export import fitted_columns
from engine.analyses.regression.run import run_regression
from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Dataset, Kind
from engine.errors import InputError
from engine.fitting.independent.likelihood import Likelihood
from engine.progress import Progress


def test_results_arrive_as_each_model_finishes(regress, study):
    partial = []
    result = regress(study, "zinb ~ x", on_partial=partial.append)
    assert [len(each.fits) for each in partial] == [1, 2, 3, 4]
    assert all(each.pending for each in partial)
    assert (result.pending, result.recommendation.fit.name) == (0, "zi-nb2")


def test_a_new_focus_or_model_does_not_refit_the_others(regress, study, monkeypatch):
    first, evaluated, evaluate = regress(study, "zinb ~ x"), set(), Likelihood.evaluate

    def spy(likelihood, *arguments):
        evaluated.add(likelihood.model.name)
        return evaluate(likelihood, *arguments)

    monkeypatch.setattr(Likelihood, "evaluate", spy)
    spec = replace(first.spec, models=(*first.spec.models, "nb1"), focus="zip")
    second = run_regression(first.dataset, spec, Progress(), previous=first)
    assert (evaluated, second.focus.name) == ({"nb1"}, "zi-poisson")


def test_all_is_the_models_that_apply(regress, study):
    few = {name: values[:100] for name, values in study.items()}
    with_zeros, without = (
        regress(few | {"y": few["spiked"] + shift}, "y ~ 1", models=("all",)) for shift in (0, 1)
    )
    assert {o.model.structure.prefix for o in with_zeros.outcomes} == {"", "zi-", "hurdle-", "ki-", "zki-"}
    assert {o.model.structure.prefix for o in without.outcomes} == {"", "ki-", "zt-"}


def test_fitted_columns_line_up_with_the_dataset(regress):
    data = {"y": [1, 9, 3, 4, 6, 2], "g": ["a", "a", "a", "b", "b", "b"], "t": [1, np.nan, 1, 1, 1, 1.0]}
    fitted, residual, _ = fitted_columns(
        regress(data, "y ~ g", models=("poisson",), exposure="t"), Progress()
    )
    assert fitted.values == pytest.approx([2, np.nan, 2, 4, 4, 4], nan_ok=True)
    assert residual.values == pytest.approx([-1, np.nan, 1, 0, 2, -2], nan_ok=True, abs=1e-6)


def test_a_category_is_no_outcome_even_where_its_only_word_is_unused():
    outcome = Column("y", Kind.CATEGORY, np.array([0.0, 1, 1, 0, 1]), ("10", "20", "many"))
    with pytest.raises(InputError, match="needs a column of numbers"):
        run_regression(
            Dataset("s", (outcome,), np.arange(5) + 2), RegressionSpec(formula="y ~ 1"), Progress()
        )


@pytest.mark.parametrize("formula", ["zinb ~ x + group", "nb2 ~ x + (1 | group)"])
def test_fits_free_their_memory_without_waiting_for_the_garbage_collector(regress, study, formula):
    """It counts objects, not bytes, so a report's crude fits of many rows would pile up by the gigabyte."""
    gc.disable()
    try:
        fit = regress(study, formula, se="auto").focus
        fit.predictive()
        basis = weakref.ref(fit.basis("count"))
        del fit
        assert basis() is None
    finally:
        gc.enable()
