"""Two-valued numbers and ready-made columns give the results of the formula that spells them out."""

import numpy as np
import pytest

from engine.analyses.regression.sections.checks.concerns import concerns
from engine.analyses.reports import build_document
from engine.formula.ready_made import find_ready_made
from engine.inference.effects.averaging import Population
from engine.inference.effects.marginal import marginal_effects, mean_curve
from engine.inference.effects.new_rows import typed_cases
from engine.inference.effects.prediction import case_frame, predict
from engine.inference.effects.ratios import ratios
from engine.inference.hypotheses.reduction import removable
from engine.progress import Progress
from engine.report.render.text import render_text


@pytest.fixture(scope="module")
def people():
    rng, n = np.random.default_rng(2), 400
    age, income = rng.integers(18, 80, n).astype(float), rng.lognormal(3, 0.5, n).round(2)
    treated, sex = rng.integers(2, size=n), rng.choice(["f", "m"], n)
    mean = np.exp(-1 + 0.1 * age - 0.001 * age**2 + 0.5 * treated + 0.01 * age * (sex == "f"))
    return {
        "y": rng.poisson(mean * rng.gamma(4, 0.25, n)) * (rng.random(n) > 0.2),
        "age": age,
        "income": income,
        "treated": treated,
        "sex": sex,
        "age_sq": age**2 / 100,
        "centred": (age - 45) ** 2,
        "age_cu": age**3,
        "ln_income": np.log(income),
        "age_income": age * income,
        "treated_age": treated * age,
        "female_age": (sex == "f") * age,
        "treated_female": treated * (sex == "f"),
        "treated_age_sq": treated * age**2 / 100,
    }


def said(result, *keys):
    return " ".join(render_text(build_document(result, keys, Progress())).split())


@pytest.mark.parametrize(("low", "high"), [(0, 1), (1, 2), (5, 20)])
def test_a_number_with_two_values_changes_from_the_lower_to_the_higher(regress, low, high):
    y = np.r_[np.tile([2, 3, 4, 5, 2.0], 20), np.tile([0, 1, 1, 2, 0.0], 20)]
    result = regress({"y": y, "x": np.repeat([low, high], 100)}, "y ~ x", se="model")
    (effect,) = marginal_effects(result.focus, Progress())
    assert (effect.term, effect.estimate) == ("x", pytest.approx(0.8 - 3.2))
    assert effect.se == pytest.approx(np.sqrt(3.2 / 100 + 0.8 / 100))
    text = said(result, "effects", "summary")
    assert f"from {low} to {high}" in text
    assert f"2.40 lower with “x” at {high} than at {low}" in text
    assert f"where “x” is {high} than where it is {low}" in text


def test_plain_slopes_hold_every_other_column_still(regress, people):
    fit = regress(people, "y ~ treated + age + age_sq", plain_slopes=True).focus
    slopes = [effect.estimate for effect in marginal_effects(fit, Progress())]
    assert slopes == pytest.approx(fit.coefficients("count")[1:] * people["y"].mean())


@pytest.mark.parametrize("model", ["nb2", "hurdle-poisson"])
@pytest.mark.parametrize(
    ("ready", "spelt"),
    [
        ("age + age_sq", "age + I(age**2)"),
        ("centred + age", "age + I(age**2)"),
        ("age + age_sq + age_cu", "age + I(age**2) + I(age**3)"),
        ("income + ln_income", "income + log(income)"),
        ("age + income + age_income", "age * income"),
        ("treated + age + treated_age", "treated * age"),
        ("sex + age + female_age", "sex * age"),
        ("treated + sex + treated_female", "treated * sex"),
        ("sex * age + sex * age_sq", "sex * age + sex * I(age**2)"),
        ("treated + age + age_sq + treated_age + treated_age_sq", "treated * age + treated * I(age**2)"),
    ],
)
def test_a_ready_made_column_acts_as_the_term_that_it_stands_for(regress, people, ready, spelt, model):
    def numbers(formula):
        result = regress(people, f"y ~ {formula}", model, se="model")
        fit, progress = result.focus, Progress()
        effects = marginal_effects(fit, progress)
        column = next(effect.column for effect in effects if effect.level is None or len(effects) == 2)
        values = np.unique(fit.sample.frame.columns[column])[[0, -1]]
        curve = mean_curve(fit, Population.of(fit), column, values, progress)
        (case,), _ = typed_cases(fit, [(("age", "70"),)])
        return {
            "terms": [effect.term for effect in effects],
            "removable": len(removable(fit, result.spec)),
            "effects": pytest.approx([v for e in effects for v in (e.estimate, e.se)], rel=1e-4),
            "curve": pytest.approx([*curve.mean, *curve.high], rel=1e-4),
            "ratios": pytest.approx(sorted(each.log for each in ratios(fit, "count")), rel=1e-4, abs=1e-7),
            "prediction": pytest.approx(list(predict(fit, case_frame([case]), progress).mean), rel=1e-4),
        }

    found, expected = numbers(ready), numbers(spelt)
    for key, value in found.items():
        assert getattr(value, "expected", value) == expected[key], key


def test_the_report_names_the_relation_and_sees_no_overlap_in_it(regress, people):
    result = regress(people, "y ~ age + age_sq + treated", "zi-nb2")
    assert [estimate.term for estimate in result.focus.estimates][:3] == ["Intercept", "age", "age_sq"]
    for key in ("effects", "estimates"):
        assert "“age_sq” is the square of “age”. It has no effect of its own" in said(result, key)
    assert all("overlap" not in each.title for each in concerns(result, result.focus, Progress()))
    assert "That is harmless" in said(result, "checks")


def test_a_typed_value_that_contradicts_its_parent_is_replaced(regress, people):
    fit = regress(people, "y ~ age + age_sq + income + ln_income").focus
    typed = [(("age", "40"), ("age_sq", square)) for square in ("16", "3")]
    (right, wrong), refusals = typed_cases(fit, [*typed, (("income", "-1"),)])
    assert right.values["age_sq"] == wrong.values["age_sq"] == pytest.approx(16)
    assert not right.warnings
    assert "so it is taken to be 16" in wrong.warnings[0]
    assert "cannot be worked out" in refusals[3]


def parents(**columns):
    return {name: recipe.parents for name, recipe in find_ready_made(columns, {}).recipes.items()}


def significant(values, digits):
    return np.array([float(f"{value:.{digits}g}") for value in values])


@pytest.mark.parametrize("seed", range(5))
def test_relations_survive_the_rounding_of_files(seed):
    rng = np.random.default_rng(seed)
    x, w, year = rng.uniform(18, 80, 3000), rng.normal(size=3000), rng.integers(2000, 2020, 3000) * 1.0
    found = parents(
        x=x.round(1),
        w=w.round(3),
        year=year,
        a=(x**2 / 100).round(2),
        b=np.log10(x).round(3),
        c=significant((x - x.mean()) * w, 6),
        d=(year**2).astype(np.float32).astype(float),
        e=significant(w**3, 4),
        f=np.sqrt(x).round(4),
    )
    assert found == {"a": ("x",), "b": ("x",), "c": ("x", "w"), "d": ("year",), "e": ("w",), "f": ("x",)}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("n", [8, 30, 5000])
def test_columns_that_are_merely_related_are_not_tied(seed, n):
    rng = np.random.default_rng(seed)
    x, site, level = rng.uniform(1, 9, n), rng.integers(3, size=n), rng.integers(4, size=n)
    assert not parents(
        x=x,
        close=x + rng.normal(0, 0.01, n),
        noisy_square=x**2 + rng.normal(0, 0.1, n),
        rounded=x.round(),
        high=1.0 * (x > 5),
        rescaled=1.8 * x + 32,
        elevation=np.array([100.0, 250, 900])[site],
        rainfall=np.array([30.0, 80, 45])[site],
        first=1.0 * (level == 1),
        second=1.0 * (level == 2),
        constant=np.ones(n),
    )


def test_a_relation_must_hold_in_every_row():
    x = np.random.default_rng(0).integers(1, 50, 50_000) * 1.0
    assert parents(x=x, square=x**2) == {"square": ("x",)}
    assert not parents(x=x, square=x**2 + 5 * (np.arange(50_000) == 31_234))


def test_a_product_is_found_among_many_correlated_predictors():
    rng = np.random.default_rng(0)
    columns = {
        f"x{j}": values for j, values in enumerate(rng.normal(size=(200, 2000)) + rng.normal(size=2000))
    }
    assert parents(**columns, z=columns["x17"] * columns["x140"]) == {"z": ("x17", "x140")}
