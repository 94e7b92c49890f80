import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.formula.description import Factor, Formula, Side, term_name
from engine.formula.parser import parse_formula


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("a*b + c", ["a", "b", "c", "a:b"]),
        ("(a + b):c", ["a:c", "b:c"]),
        ("a*b*c - a:b:c - b:a", ["a", "b", "c", "a:c", "b:c"]),
        ("a + a + b:a + a:b", ["a", "b:a"]),
        (
            "log(class) + sqrt(a.b) + I(x^2) + C(`my col`)",
            ["log(class)", "sqrt(a.b)", "I(x**2)", "C(my col)"],
        ),
        ("`1` + `log(x)` + उम्र", ["1", "log(x)", "उम्र"]),
        ("1", []),
    ],
)
def test_terms_expand_as_in_r(text, terms):
    assert [term_name(term) for term in parse_formula(f"y ~ {text}").count.terms] == terms


@pytest.mark.parametrize("text", ["x - 1", "-1 + x", "0 + x"])
def test_the_intercept_can_be_removed(text):
    assert parse_formula(f"y ~ {text} | z") == Formula(
        "y", Side(((Factor("x"),),), False), Side(((Factor("z"),),))
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("y ~ x^2", r"I\(x\*\*2\)"),
        ("y ~ __import__('os')", "__import__"),
        ("y ~ log(x + 1)", "computed column"),
        ("y ~ my col", "backticks"),
        ("y ~ a +", "stops after"),
        ("y ~ a | b | c", r"\|"),
        ("log(y) ~ a", "plain column"),
        ("a + b", "~"),
        ("y ~ " + "(" * 500 + "a" + ")" * 500, "deep"),
        ("y ~ " + "*".join(f"x{i}" for i in range(40)), "limit"),
    ],
)
def test_a_bad_formula_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_formula(text)


@given(st.text(st.characters(max_codepoint=0x2FF), min_size=1), st.sampled_from(["", "log", "power", "C"]))
def test_any_column_name_survives_being_written_and_read(name, transform):
    formula = Formula(name, Side(((Factor(name, transform),),)))
    assert parse_formula(str(formula)) == formula
