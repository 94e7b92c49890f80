import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.analyses.spelling import offsets_as_options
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
        ("factor(a) + as.factor(b)", ["C(a)", "C(b)"]),
        ("ns(a, 3) + ns(b, df = 4) + splines::ns(c, df=2)", ["spline(a)", "spline(b, 4)", "spline(c, 2)"]),
        ("poly(a, 2)*g", ["a", "I(a**2)", "g", "a:g", "I(a**2):g"]),
        ("poly(a, degree = 3, raw = TRUE)", ["a", "I(a**2)", "I(a**3)"]),
        ("spline(x) + x*g", ["spline(x)", "g", "x:g"]),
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
        ("y ~ s(age, k = 5)", r"write spline\(age\)"),
        ("y ~ splines::bs(age, 4)", r"write spline\(age\)"),
        ("y ~ ns(age)", "straight line"),
        ("y ~ ns(age, knots = c(30, 50))", r"spline\(age, 4\)"),
        ("y ~ spline(age, 99)", "2 to 20"),
        ("y ~ spline(log(age))", "computed column"),
        ("y ~ spline(age", "closing bracket"),
        ("y ~ (spline(age) | site)", "cannot hold a spline"),
        ("y ~ poly(a, b, 2)", r"poly\(a, 2\)"),
        ("y ~ scale(age)", "Write age alone"),
        ('y ~ relevel(factor(arm), ref = "B")', "--reference arm=LEVEL"),
        ("y ~ factor(arm, levels = c(2, 1))", "--reference arm=LEVEL"),
        ("cbind(dead, n - dead) ~ x", "write dead alone.*--out-of n"),
        ("cbind(dead, alive) ~ x", "successes plus failures"),
        ("y ~ x + offset(log(t))", "exposure"),
        ("y ~ x + offset(log(t / 1000))", "computed column"),
        ("y ~ x * offset(t)", "term of its own"),
        ("y ~ x | offset(log(t))", "count part"),
        ("y ~ " + "(" * 500 + "a" + ")" * 500, "deep"),
        ("y ~ " + "*".join(f"x{i}" for i in range(40)), "limit"),
    ],
)
def test_a_bad_formula_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_formula(text)


@given(
    st.text(st.characters(max_codepoint=0x2FF), min_size=1),
    st.sampled_from(["", "log", "power", "C", "spline"]),
)
def test_any_column_name_survives_being_written_and_read(name, transform):
    formula = Formula(name, Side(((Factor(name, transform),),)))
    assert parse_formula(str(formula)) == formula


def test_offsets_in_the_formula_become_options():
    found = offsets_as_options("y ~ offset(log(`person years`)) + x + offset(z) | w", None, "z")
    assert found == {"formula": "y ~ x | w", "exposure": "person years", "offset": "z"}
    assert offsets_as_options("y~a*b", "t", None) == {"formula": "y~a*b", "exposure": "t", "offset": None}
    with pytest.raises(InputError, match="one exposure"):
        offsets_as_options("y ~ x + offset(log(area))", "t", None)
