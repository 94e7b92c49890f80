import datetime
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.data.dataset import Kind
from engine.data.reading.cells import column_from_texts, numeric_kind, parse_cell
from engine.data.reading.load import read_text
from engine.data.reading.options import Ambiguous, ReadOptions
from engine.errors import InputError
from engine.progress import Progress

NAN = np.nan


def dataset(*texts, beside="1", **options):
    content = "x;other\n" + "".join(f"{text};{beside}\n" for text in texts)
    return read_text(content, "", ReadOptions(header_row=1, separator=";", **options), Progress()).dataset


def column(*texts, **options):
    return dataset(*texts, **options).column("x")


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.234", "0.125"], [1.234, 0.125]),
        (["1'234.5", "12,34,567", "1 000"], [1234.5, 1234567, 1000]),
        (["−3", "–2.5", "(4.5)", "0.5-", "+1e3", ".5", "３．５"], [-3, -2.5, -4.5, -0.5, 1000, 0.5, 3.5]),
        (["12.5%", "50 %", "0"], [0.125, 0.5, 0]),
        (["$1,200.50", "-$3", "$(4.00)", "5", "$-"], [1200.5, -3, -4, 5, 0]),
        (["$1,200", "$3,400"], [1200, 3400]),
        (["1.200,50 €", "3 €"], [1200.5, 3]),
        (["0", "NA", "n/a", ".", "#DIV/0!", "-", "NULL", "None", ""], [0, *[NAN] * 8]),
        (["007", "12", "3"], [7, 12, 3]),
        (["1", "Inf", "-inf"], [1, np.inf, -np.inf]),
    ],
)
def test_numbers(texts, values):
    read = column(*texts)
    np.testing.assert_array_equal(read.values, values)
    assert not read.bad_cells


@pytest.mark.parametrize("stray", ["none", "<5", "1_000", "3 4", "1.2.3", "12%", "2,5", "2024-01-01", "3+"])
def test_a_stray_cell_is_flagged_and_never_guessed(stray):
    read = column("1.5", stray, "2.5", "4")
    assert (read.kind, read.bad_cells) == (Kind.NUMBER, {1: stray})
    assert np.isnan(read.values[1])


def test_mixed_currencies_and_readings_below_a_limit():
    assert column("$1", "€2", "$3").bad_cells == {1: "€2"}
    assert len(column(*["<LOD"] * 30, *map(str, range(15))).bad_cells) == 30


@pytest.mark.parametrize(
    ("text", "option", "answers"),
    [("1,234", "--decimal", ["1234", "1.234"]), ("03/04/2024", "--date-order", ["2024-04-03", "2024-03-04"])],
)
def test_what_stays_ambiguous_is_asked(text, option, answers):
    with pytest.raises(Ambiguous, match=option) as raised:
        column(text)
    question = pickle.loads(pickle.dumps(raised.value))
    assert text in question.text
    options = [answer.change for answer in question.answers]
    choices = [{"decimal": given.decimal, "date_order": given.date_order} for given in options]
    assert [column(text, **choice).text(0) for choice in choices] == answers


def test_other_columns_settle_a_doubt_with_a_note():
    data = dataset("1.234", beside="2,5")
    assert data.column("x").values[0] == 1234
    assert "1234" in data.notes[0]
    assert column("03/04/2024", beside="12/31/2024").text(0) == "2024-03-04"


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        *((text, "2024-03-31") for text in ("31/03/2024", "3/31/24", "31.3.2024", "2024/3/31", "31-Mar-24")),
        *(
            (text, "2024-03-31")
            for text in ("March 31st, 2024", "31 mars 2024", "31MAR2024", "31. März 2024")
        ),
        *((text, "2024-03-01") for text in ("2024-03", "Mar 2024", "03/2024", "Mar-24", "2024m3")),
        ("Sunday, 31 March 2024", "2024-03-31"),
        ("03.04.2024", "2024-04-03"),
        ("3/31/2024 12:05 AM", "2024-03-31 00:05:00"),
        ("2024-03-31T14:30:00+02:00", "2024-03-31 12:30:00"),
        ("2024-03-31 14:30:15", "2024-03-31 14:30:15"),
    ],
)
def test_dates(text, meant):
    read = column(text)
    assert (read.kind, read.text(0)) == (Kind.DATE, meant)


def test_an_impossible_date_is_flagged():
    assert column("2023-02-28", "2023-02-30", "2023-03-01", "soon").bad_cells == {1: "2023-02-30", 3: "soon"}


def test_excel_serial_numbers_are_dates_only_under_such_a_name():
    data = read_text("visit_date,pay\n45382,45382\n45383,45000\n", "", ReadOptions(), Progress()).dataset
    assert [each.text(0) for each in data.columns] == ["2024-03-31", "45382"]


@pytest.mark.parametrize(
    ("texts", "levels"),
    [
        (["None", "Some", "NA", "#N/A", ""], ("None", "Some")),
        (["Na", "K", "-", "+"], ("+", "-", "K", "Na")),
        (["co\u0302te ", " côte", "Côte", "salt\u00a0 marsh"], ("côte", "salt marsh")),
        (["Zebra", "apple", "Mango"], ("apple", "Mango", "Zebra")),
        (["TRUE", "FALSE", "TRUE", "true"], ("FALSE", "TRUE")),
        (["02134", "10001", "00501"], ("00501", "02134", "10001")),
        (["12345678901234567", "12345678901234568"], ("12345678901234567", "12345678901234568")),
        (["1", "2", "3+"] * 4, ("1", "2", "3+")),
        (["2010-11", "2011-12", "2012-13"], ("2010-11", "2011-12", "2012-13")),
        (["0-4", "5-9", "10-14"], ("0-4", "10-14", "5-9")),
        (["EU", "NA", "AS"], ("AS", "EU", "NA")),
    ],
)
def test_levels(texts, levels):
    assert column(*texts).levels == levels


def test_case_is_merged_with_a_note_unless_it_matters():
    data = dataset("Aa", "aa", "AA", "aa")
    assert data.column("x").values.tolist() == [0, 0, 0, 0]
    assert "“Aa” as “aa”" in data.notes[0]
    assert column("Aa", "aa", "AA", keep_case=True).levels == ("AA", "Aa", "aa")


def test_a_dash_may_be_the_zero_of_counts_that_show_none(read):
    content = "g,y\n" + "a,1\nb, - \nc,4\n" * 40
    with pytest.raises(Ambiguous, match="--dash zero"):
        read(content)
    assert read(content, dash_is_zero=True).dataset.column("y").values[:3].tolist() == [1, 0, 4]
    assert np.isnan(read(content, dash_is_zero=False).dataset.column("y").values[1])
    assert np.isnan(column("35", "-", "61").values[1])


def test_na_among_country_codes():
    with pytest.raises(Ambiguous, match="--na level"):
        column("ZA", "NA", "BW")
    assert column("ZA", "NA", "BW", na_is_level=True).levels == ("BW", "NA", "ZA")
    assert column("ZA", "NA", "BW", beside="NA").levels == ("BW", "ZA")


@given(st.sets(st.text("bcdxy_1", min_size=1).map("k".__add__), min_size=1), st.booleans())
def test_levels_of_one_case_are_in_plain_sorted_order(names, capitals):
    texts = [name.upper() if capitals else name for name in names]
    read = column_from_texts("x", texts, Kind.CATEGORY)
    assert list(read.levels) == sorted(texts)
    assert [read.text(row) for row in range(len(texts))] == texts


def test_many_levels_are_sorted_too():
    texts = [f"id{number * 7919 % 25_000}" for number in range(25_000)]
    assert list(column_from_texts("x", texts, None).levels) == sorted(texts)


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_money_is_read_in_every_convention(cents, marks):
    texts = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert column(*texts).values.tolist() == [amount / 100 for amount in cents]


@given(
    st.lists(st.dates(datetime.date(1900, 1, 1), datetime.date(2099, 1, 1))),
    st.sampled_from(["%d/%m/%Y", "%m-%d-%Y"]),
)
def test_one_telling_date_settles_the_column(dates, form):
    dates = [*dates, datetime.date(2024, 3, 31)]
    read = column(*(date.strftime(form) for date in dates))
    assert [read.text(row) for row in range(len(dates))] == list(map(str, dates))


def test_a_typed_cell():
    assert [parse_cell(text, Kind.NUMBER) for text in ("1.234", " 2,5", "−4")] == [1.234, 2.5, -4]
    assert parse_cell("2 Jan 1970", Kind.DATE) == 1
    assert np.isnan(parse_cell("", Kind.COUNT))
    for text, kind in (
        ("few", Kind.COUNT),
        ("1,234", Kind.NUMBER),
        ("3/4/2024", Kind.DATE),
        ("5", Kind.DATE),
    ):
        with pytest.raises(InputError, match=text):
            parse_cell(text, kind)


def test_a_kind_can_be_imposed():
    read = column_from_texts("x", ["007", "low", "high", ""], Kind.NUMBER)
    assert (read.kind, read.values[0], read.bad_cells) == (Kind.COUNT, 7, {1: "low", 2: "high"})
    assert column_from_texts("x", ["10", "9", "-1"], Kind.CATEGORY).levels == ("-1", "9", "10")


@pytest.mark.parametrize(
    ("value", "kind"), [(NAN, "count"), (-1, "number"), (0.5, "number"), (np.inf, "number")]
)
def test_counts_are_whole_finite_and_not_negative(value, kind):
    assert numeric_kind(np.array([0.0] * 70_000 + [value])) == kind
