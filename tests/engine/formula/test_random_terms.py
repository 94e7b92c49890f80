"""Random terms in the formula language."""

import pytest

from engine.errors import InputError
from engine.formula.parser import parse_formula


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("y ~ (1|site) + x", "y ~ x + (1 | site)"),
        ("y ~ (x | site)", "y ~ (1 + x | site)"),
        ("y ~ (1 | a/b/c) - 1", "y ~ (1 | a/b/c) - 1"),
        ("y ~ (1 | a) + (1 | a:b) + (1 | a:b:c)", "y ~ (1 | a/b/c)"),
        ("y ~ (1 | a) + (log(x) - 1 | a)", "y ~ (1 | a) + (0 + log(x) | a)"),
        ("y ~ (x + z) + (1 | `a b`) | (1 | c)", "y ~ x + z + (1 | `a b`) | (1 | c)"),
    ],
)
def test_a_formula_is_written_as_it_is_read(typed, written):
    assert str(parse_formula(typed)) == written
    assert parse_formula(written) == parse_formula(typed)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("y ~ (1 | )", "needs a grouping column"),
        ("y ~ ( | site)", "before its bar"),
        ("y ~ (1 | site", "“site” needs a closing bracket"),
        ("y ~ (x || site)", "uncorrelated"),
        ("y ~ (a:b | site)", "without interactions"),
        ("y ~ x * (1 | site)", "stands by itself"),
        ("y ~ (1 | site) + (x | site)", "intercept vary by “site” a second time"),
        ("y ~ (a + b + c + d + e | site)", "limit is 5"),
    ],
)
def test_a_malformed_term_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_formula(text)
