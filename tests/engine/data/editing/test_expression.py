import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing.expression import computed_column, matching_rows
from engine.data.editing.expression_syntax import columns_in, quote_name, quote_text
from engine.errors import InputError


def cells(expression, dataset):
    column = computed_column("new", expression, dataset)
    return [column.text(row) for row in range(dataset.n_rows)]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("visits * 2 + 1", "1|7|3|25|"),
        ("-2^2 + visits", "-4|-1|-3|8|"),
        ("2^3^2", "512|512|512|512|512"),
        ("visits^0", "1|1|1|1|"),
        ("I(visits**2)", "0|9|1|144|"),
        ("visits % 2", "0|1|1|0|"),
        ("-visits", "0|-3|-1|-12|"),
        ("SQRT(visits * visits)", "0|3|1|12|"),
        ("round(visits / 2 - 1)", "-1|1|-1|5|"),
        ("max(visits; 2)", "2|3|2|12|"),
        ("6 / visits", "#undefined|2|6|0.5|"),
        ("log(visits) * 0", "#undefined|0|0|0|"),
        ("if(visits > 0, 6 / visits, NA)", "|2|6|0.5|"),
        ("dose + 1", "2.5|#undefined|3|1.5|4"),
        ("missing(dose)", "0|#undefined|0|0|0"),
        ("missing(visits)", "0|0|0|0|1"),
        ("1 <= visits < 12", "0|1|1|0|"),
        ("visits > 1 or age = -99", "0|1|1|1|"),
        ("visits > 1 | age == 62", "0|1|0|1|1"),
        ("visits > 1 AND age <> 62", "0|1|0|1|0"),
        ("!visits == 0", "0|1|1|1|"),
        ("visits not in (0, 1)", "0|1|0|1|"),
        ("`home region` = 'north'", "1|0|1||0"),
        ('`home region` in (“South”, "East")', "0|1|0||1"),
        ("C(visits) = 12", "0|0|0|1|"),
        ("if(age >= 40, 'old', 'young')", "young|old|young|young|old"),
        ("if(age > 50, 'south', `home region`)", "North|south|North||south"),
        ("seen >= 2024-03-01", "0|0|1|1|"),
        ("seen - '2024-01-31'", "0|29|30|335|"),
        ("seen + 1", "2024-02-01|2024-03-01|2024-03-02|2025-01-01|"),
        ("year(seen) * 100 + month(seen)", "202401|202402|202403|202412|"),
        ("row()", "2|3|4|6|7"),
    ],
)
def test_values(patients, expression, expected):
    assert cells(expression, patients) == expected.split("|")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("mother = child", "1|1|0"),
        ("if(row() > 2, mother, child)", "AA|Aa|aa"),
        ("if(row() > 2, 'AA', 'Aa')", "Aa|AA|AA"),
    ],
)
def test_genotypes_stay_apart(expression, expected):
    mother = Column("mother", Kind.CATEGORY, np.array([0.0, 1, 2]), ("AA", "Aa", "aa"))
    child = Column("child", Kind.CATEGORY, np.array([0.0, 1, 1]), ("AA", "Aa"))
    assert cells(expression, Dataset("family", (mother, child), np.arange(2, 5))) == expected.split("|")


def test_the_kind_follows_the_values(patients):
    kinds = [
        computed_column("new", text, patients).kind for text in ("visits > 1", "visits / 2", "C(age)", "seen")
    ]
    assert kinds == [Kind.COUNT, Kind.NUMBER, Kind.CATEGORY, Kind.DATE]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("", "empty"),
        ("visit + 1", "Did you mean “visits”"),
        ("home region = 'North'", "backticks"),
        ("`home region` = 'Nort'", "Did you mean “North”"),
        ("`home region` > 'North'", "no order"),
        ("`home region` + 1", "is a category"),
        ("seen > 2024", "cannot be compared"),
        ("seen > 03/04/2024", "two ways"),
        ("seen * 2", "A date can only"),
        ("seen + 1e12", "thousands of years"),
        ("visits > 1,5", "decimals with a point"),
        ("visits = NA", "missing\\(column\\)"),
        ("visits = 0 or 1", "must name a column"),
        ("visits and age", "not true or false"),
        ("if(visits > 1, 'a', 2)", "one kind"),
        ("log(visits, 2)", "takes 1 value"),
        ("2(visits)", "out of place"),
        ("()", "out of place"),
        ("log(*visits)", "out of place"),
        ("visits in age", "list values"),
        ("'open", "never closed"),
        ("1e999", "too large"),
        ("open('file')", "no function"),
        ("visits.sum()", "no function"),
        ("visits[0]", "cannot be used"),
        ("(" * 500 + "1" + ")" * 500, "incomplete"),
        ("1" + " + 1" * 4000, "too many steps"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(patients, expression, message):
    with pytest.raises(InputError, match=message):
        computed_column("new", expression, patients)


def test_a_filter_drops_rows_where_the_answer_is_unknown(patients):
    assert matching_rows("not visits > 1", patients).tolist() == [True, False, True, False, False]


def test_a_typed_day_covers_all_its_hours(patients):
    conditions = ("= 2024-03-01", "<= 2024-03-01", "in (2024-03-01)", "> '2024-03-01 00:00'")
    assert [matching_rows(f"seen + 0.5 {test}", patients).sum() for test in conditions] == [1, 3, 1, 2]


def test_a_filter_never_passes_over_a_bad_cell(patients):
    with pytest.raises(InputError, match="row 3") as refusal:
        matching_rows("dose > 1", patients)
    assert refusal.value.rows == [1]
    assert matching_rows("row() != 3 and dose > 1", patients).sum() == 3


@given(st.text(min_size=1) | st.sampled_from(["and", "NA", "if", "class", "a`b", "ﬁ", "_0"]))
def test_any_name_can_be_quoted(name):
    assert columns_in(f"log({quote_name(name)}) > {quote_text(name)}") == {name}


@given(st.lists(st.floats(-50, 50).map(lambda value: round(value, 2)), min_size=3, max_size=3))
def test_precedence_is_that_of_arithmetic(patients, numbers):
    a, b, c = numbers
    found = computed_column("new", f"{a} - {b} * age / 4 - exp({c} / 50)", patients).values
    np.testing.assert_allclose(found, a - b * patients.column("age").values / 4 - math.exp(c / 50), atol=1e-9)


def test_any_run_of_words_gives_a_column_or_a_plain_refusal(patients):
    words = ["visits", "dose", "seen", "`home region`", "'North'", "2024-03-01", "NA", "0", "1"]
    forms = "{} + {}|{} - {}|{} = {}|{} < {}|{} in ({})|{} and {}|not {}|C({})"
    forms += "|missing({})|year({})|if({}, {}, {})"
    random = np.random.default_rng(1)

    def invent(depth):
        if depth == 0 or random.random() < 0.3:
            return random.choice(words)
        return "(" + random.choice(forms.split("|")).format(*(invent(depth - 1) for _ in range(3))) + ")"

    accepted = 0
    for _ in range(2500):
        try:
            accepted += len(cells(invent(3), patients)) == patients.n_rows
        except InputError:
            continue
    assert accepted > 500
