import numpy as np
import pytest
import statsmodels.api as sm

from engine.analyses.records import result_record
from engine.fitting.fit import Failure
from engine.inference.hypotheses.reduction import removable
from engine.progress import Progress

WITHOUT = (("count", "noise"), ("count", "dose"))


def glm(data, names, rows=slice(None)):
    design = sm.add_constant(np.column_stack([data[name][rows] for name in names]))
    return sm.GLM(data["poisson"][rows], design, family=sm.families.Poisson())


def test_the_reduced_model_keeps_the_full_models_rows(regress, study):
    data = study | {"noise": np.where(np.arange(600) < 50, np.nan, study["noise"])}
    result = regress(data, "poisson ~ x + noise + dose", models=("poisson",), without=WITHOUT)
    full, reduced = (glm(data, names, slice(50, None)).fit() for names in (["x", "noise", "dose"], ["x"]))
    record = result_record(result, Progress())["reduced"]
    assert record["formula"] == "poisson ~ x"
    assert record["model"]["loglik"] == pytest.approx(reduced.llf)
    assert (record["test"]["statistic"], record["test"]["df"]) == pytest.approx(
        (2 * (full.llf - reduced.llf), 2)
    )


def test_robust_errors_give_a_wald_test(regress, study):
    result = regress(study, "poisson ~ x + noise + dose", models=("poisson",), se="robust", without=WITHOUT)
    wald = glm(study, ["x", "noise", "dose"]).fit(cov_type="HC0").wald_test(np.eye(4)[2:], scalar=True)
    assert result.reduction.test.name == "wald-reduced"
    assert result.reduction.test.statistic == pytest.approx(wald.statistic * 599 / 600)


@pytest.mark.parametrize(
    ("without", "formula"),
    [
        ([("count", "group")], "zinb ~ x | x + group"),
        ([("zero", "group")], "zinb ~ x + group | x"),
        ([("count", "group"), ("zero", "group")], "zinb ~ x"),
    ],
)
def test_the_adopted_formula_gives_the_reduced_hurdle(regress, study, without, formula):
    options = {"models": ("hurdle-poisson",), "references": (("group", "b"),), "without": tuple(without)}
    reduction = regress(study, "zinb ~ x + group", **options).reduction
    assert reduction.spec.formula == formula
    adopted = regress(study, **vars(reduction.spec))
    assert adopted.fits[0].loglik == pytest.approx(reduction.outcome.loglik)


def test_terms_that_others_build_on_are_not_offered(regress, study):
    result = regress(study, "poisson ~ group * x + dose + I(dose**2)", models=("poisson",))
    assert removable(result.fits[0], result.spec) == [("count", "I(dose**2)"), ("count", "group:x")]


def test_a_reduction_that_would_recode_a_term_is_refused(regress, study):
    result = regress(study, "poisson ~ group * x", models=("poisson",), without=(("count", "x"),))
    assert isinstance(result.reduction.outcome, Failure)


def test_terms_that_the_model_lacks_are_passed_over(regress, study):
    assert (
        regress(study, "poisson ~ x", models=("poisson",), without=(*WITHOUT, ("zero", "x"))).reduction
        is None
    )
