import pytest

from engine.errors import InputError
from engine.formula.parser import parse_formula


def test_fixed_effects_are_kept_apart_from_the_terms():
    formula = parse_formula("y ~ fe(firm) + x*z + fe(`tax year`) + fe(firm) - 1")
    assert formula.count.fixed == ("firm", "tax year")
    assert formula.predictors == ("x", "z")
    assert str(formula) == "y ~ x + z + x:z + fe(firm) + fe(`tax year`)"
    assert parse_formula(str(formula)) == formula


def test_a_column_may_be_called_fe():
    assert parse_formula("y ~ fe + fe(fe)").count.fixed == ("fe",)


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ("fe()", "takes one column"),
        ("fe(a, b)", "takes one column"),
        ("fe(a:b)", "takes one column"),
        ("fe(log(a))", "takes one column"),
        ("fe(a", "takes one column"),
        ("fe(a):x", r"fe\(a\) cannot be part of an interaction"),
        ("x*fe(a)", "term of its own"),
        ("x - fe(a)", "term of its own"),
        ("(x + fe(a)):z", "term of its own"),
        ("x + fe(a) | z", r"fe\(a\) is for models without a zero part"),
        ("x | fe(a)", r"fe\(a\) is for models without a zero part"),
        ("fe(a) + fe(b) + fe(c) + fe(d)", r"up to 3 fe\(\) terms, and fe\(d\)"),
    ],
)
def test_a_malformed_term_is_named(terms, words):
    with pytest.raises(InputError, match=words):
        parse_formula(f"y ~ {terms}")
