import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.data.dataset import Kind
from engine.data.reading.cells import column_from_texts, numeric_kind, parse_cell
from engine.data.reading.doubts import answered
from engine.data.reading.load import read_text
from engine.data.reading.options import ReadOptions
from engine.errors import InputError
from engine.progress import Progress

NAN = np.nan


def reading(*texts, beside="1", **answers):
    content = "x;other\n" + "".join(f"{text};{beside}\n" for text in texts)
    given = tuple((topic.replace("_", "-"), "x", word) for topic, word in answers.items())
    return read_text(content, "", ReadOptions(header_row=1, separator=";", answers=given), Progress())


def dataset(*texts, **options):
    return reading(*texts, **options).dataset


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
    ("typed", "topic", "outcomes"),
    [
        ("1,234 7", "decimal", {"point": "1234 7", "comma": "1.234 7"}),
        ("03/04/2024", "date-order", {"dmy": "2024-04-03", "mdy": "2024-03-04"}),
        ("24/01/05", "date-order", {"dmy": "2005-01-24", "ymd": "2024-01-05"}),
        ("24.01.05", "date-order", {"dmy": "2005-01-24", "ymd": "2024-01-05"}),
        ("03/01/05", "date-order", {"dmy": "2005-01-03", "mdy": "2005-03-01", "ymd": "2003-01-05"}),
        ("13/01/23 31/02/23", "date-order", {"dmy": "2023-01-13 31/02/23", "ymd": "2013-01-23 2031-02-23"}),
        ("Aa aa AA aa b", "case", {"merge": "aa aa aa aa b", "keep": "Aa aa AA aa b"}),
        ("wt null het", "na", {"missing": "wt  het", "level": "wt null het"}),
        ("EU NA Asia", "na", {"missing": "EU  Asia", "level": "EU NA Asia"}),
        ("1 - 4", "dash", {"missing": "1  4", "zero": "1 0 4"}),
        ("None 1 2", "dash", {"missing": " 1 2", "zero": "0 1 2"}),
        ("007 12 3", "codes", {"keep": "007 12 3", "numbers": "7 12 3"}),
        ("250.0 250.00 7", "codes", {"keep": "250.0 250.00 7", "numbers": "250 250 7"}),
        ("(1) (12)", "codes", {"keep": "(1) (12)", "numbers": "-1 -12"}),
        ("a 〃 〃 b 〃", "ditto", {"above": "a a a b b", "level": "a 〃 〃 b 〃"}),
    ],
)
def test_what_is_in_doubt_stays_as_typed_until_it_is_answered(typed, topic, outcomes):
    def cells(read):
        return " ".join(read.text(row) for row in range(len(read.values)))

    unanswered = reading(*typed.split())
    (doubt,) = unanswered.open_doubts
    assert (doubt.topic, doubt.column, list(doubt.answers)) == (topic, "x", list(outcomes))
    waiting = unanswered.dataset.column("x")
    assert cells(waiting) == typed
    for word, meant in outcomes.items():
        for found in (column(*typed.split(), **{topic: word}), answered(waiting, topic, word)):
            assert (cells(found), found.doubts) == (meant, ())


def test_padded_codes_are_a_category_with_no_question():
    read = reading("01", "06", "", "36")
    assert (read.dataset.column("x").levels, read.doubts) == (("01", "06", "36"), ())
    assert column("01", "06", codes="numbers").values.tolist() == [1, 6]


def test_measurements_typed_with_a_last_zero_are_numbers():
    assert column("1.5", "1.50", *(f"{at}.25" for at in range(20))).kind is Kind.NUMBER


def test_other_columns_settle_a_doubt_with_a_note():
    data = dataset("1.234", beside="2,5")
    assert data.column("x").values[0] == 1234
    assert "1234" in data.notes[0]
    assert column("03/04/2024", beside="12/31/2024").doubts == ("date-order",)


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
        ("2024-03-31T14:30:00+02:00", "2024-03-31 14:30:00"),
        ("2024-01-01 00:00:00+0100", "2024-01-01"),
        ("2024-03-31 14:30:15", "2024-03-31 14:30:15"),
    ],
)
def test_dates(text, meant):
    read = column(text)
    assert (read.kind, read.text(0)) == (Kind.DATE, meant)


def test_an_impossible_date_is_flagged():
    assert column("2023-02-28", "2023-02-30", "2023-03-01", "soon").bad_cells == {1: "2023-02-30", 3: "soon"}


def test_excel_serial_numbers_are_asked_about_under_such_a_name(read, shown):
    content = "visit_date,pay\n45382,45382\n45383,45000\n"
    assert [(doubt.column, "31 March 2024" in doubt.text) for doubt in read(content).doubts] == [
        ("visit_date", True)
    ]
    assert shown(read(content))["visit_date"][0] == "45382"
    assert [cells[0] for cells in shown(read(content, serial="dates")).values()] == ["2024-03-31", "45382"]


@pytest.mark.parametrize(
    ("texts", "levels"),
    [
        (["None", "Some", "#N/A", ""], ("None", "Some")),
        (["Na", "K", "-", "+"], ("+", "-", "K", "Na")),
        (["co\u0302te ", " côte", "salt\u00a0 marsh"], ("côte", "salt marsh")),
        (["Zebra", "apple", "Mango"], ("apple", "Mango", "Zebra")),
        (["TRUE", "FALSE", "TRUE"], ("FALSE", "TRUE")),
        (["02134", "10001", "00501"], ("00501", "02134", "10001")),
        (["12345678901234567", "12345678901234568"], ("12345678901234567", "12345678901234568")),
        (["1", "2", "3+"] * 4, ("1", "2", "3+")),
        (["2010-11", "2011-12", "2012-13"], ("2010-11", "2011-12", "2012-13")),
        (["0-4", "5-9", "10-14"], ("0-4", "5-9", "10-14")),
        (["65+", "5 to 64", "Under 5"], ("Under 5", "5 to 64", "65+")),
        ([">10", "10", "<2", "2-9"], ("<2", "2-9", "10", ">10")),
        (["1 mg", "0.5 mg", "0.25 mg"], ("0.25 mg", "0.5 mg", "1 mg")),
        (["$10,000+", "$900-4,999", "$5,000-9,999"], ("$900-4,999", "$5,000-9,999", "$10,000+")),
        (["plot 10", "plot 2", "île", "zone"], ("île", "plot 2", "plot 10", "zone")),
        (["Mar", "Jan", "Dec", "Feb"], ("Jan", "Feb", "Mar", "Dec")),
        (["Sunday", "Friday", "Monday"], ("Monday", "Friday", "Sunday")),
        (["May", "Ann", "June"], ("Ann", "June", "May")),
        (["EU", "NA", "AS"], ("AS", "EU", "NA")),
    ],
)
def test_levels(texts, levels):
    assert column(*texts).levels == levels


def test_a_dash_is_missing_beside_zeros_or_measurements():
    assert [column(other, "-").text(1) for other in ("0", "2.5")] == ["", ""]
    assert column("0", "-", dash="zero").values.tolist() == [0, 0]


def test_na_is_missing_where_the_file_shows_that_it_is(read):
    data = read("g,y\nm,1\nNA,2\nf,NA\n").dataset
    assert (data.column("g").levels, "“NA” is read as missing" in data.notes[0]) == (("f", "m"), True)
    assert read('"g","y"\n"m",1\nNA,2\n"f",3\n').dataset.column("g").levels == ("f", "m")
    assert read("g,y\nEU,1\nNA,2\nAsia,NA\n").dataset.column("g").doubts == ("na",)


@given(st.sets(st.text("bcdxy_", min_size=1).map("k".__add__), min_size=1), st.booleans())
def test_levels_of_one_case_are_in_plain_sorted_order(names, capitals):
    texts = [name.upper() if capitals else name for name in names]
    read = column(*texts)
    assert list(read.levels) == sorted(texts)
    assert [read.text(row) for row in range(len(texts))] == texts


def test_many_levels_are_sorted_too():
    texts = [f"id{number * 7919 % 25_000}" for number in range(25_000)]
    assert list(column(*texts).levels) == sorted(texts)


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
    assert column_from_texts("x", ["31/03/2024", "soon"], Kind.DATE).bad_cells == {1: "soon"}


@pytest.mark.parametrize(
    ("value", "kind"), [(NAN, "count"), (-1, "number"), (0.5, "number"), (np.inf, "number")]
)
def test_counts_are_whole_finite_and_not_negative(value, kind):
    assert numeric_kind(np.array([0.0] * 70_000 + [value])) == kind
