import numpy as np
import pandas as pd
import pytest

from engine.errors import InputError
from engine.timeseries.clock import read_clock, sortable_times
from engine.timeseries.lag_list import parse_lags


def days(dates):
    return np.asarray(dates, "datetime64[s]").astype(float) / 86_400


@pytest.mark.parametrize(
    ("frequency", "unit", "cycle"),
    [
        ("D", "day", 7),
        ("B", "working day", 5),
        ("W-WED", "week", 52),
        ("2W", "step of 14 days", None),
        ("4W", "step of 28 days", None),
        ("MS", "month", 12),
        ("ME", "month", 12),
        ("QS", "quarter", 4),
        ("QE", "quarter", 4),
        ("YS", "year", None),
        ("YE", "year", None),
        ("h", "hour", 24),
        ("15min", "step of 15 minutes", 96),
    ],
)
def test_dates_give_their_step_their_gaps_and_the_times_to_come(frequency, unit, cycle):
    every = days(pd.date_range("2019-11-06", periods=70, freq=frequency))
    kept = np.delete(np.arange(60), [7, 30, 31])
    clock = read_clock(every[kept], dated=True)
    assert (clock.unit, clock.cycle) == (unit, cycle)
    assert clock.steps.tolist() == kept.tolist()
    assert clock.moments(np.arange(70)) == pytest.approx(every, abs=1e-6)


@pytest.mark.parametrize("frequency", ["BME", "BMS", "WOM-1MON"])
def test_months_need_not_be_dated_on_one_day(frequency):
    clock = read_clock(days(pd.date_range("2020-01-01", periods=30, freq=frequency)), dated=True)
    assert (clock.unit, clock.steps.tolist()) == ("month", list(range(30)))


def test_a_weekly_report_that_is_a_day_late_is_still_weekly():
    times = 18_000.0 + 7 * np.arange(20) + (np.arange(20) == 5)
    assert read_clock(times, dated=True).steps.tolist() == list(range(20))


@pytest.mark.parametrize(
    ("times", "steps", "following"),
    [
        ([202011, 202012, 202101, 202103], [0, 1, 2, 4], "Apr 2021"),
        ([202009, 202010, 202011, 202012], [0, 1, 2, 3], "Jan 2021"),
        ([20203, 20204, 20211, 20212], [0, 1, 2, 3], "Q3 2021"),
        ([202051, 202052, 202053, 202101], [0, 1, 2, 3], "2021 week 2"),
        ([202151, 202152, 202201, 202203], [0, 1, 2, 4], "2022 week 4"),
        ([20200228, 20200229, 20200301, 20200303], [0, 1, 2, 4], "2020-03-04"),
        ([2020.11, 2020.12, 2021.01], [0, 1, 2], "Feb 2021"),
        ([2020.3, 2020.4, 2021.1], [0, 1, 2], "Q2 2021"),
        ([1990, 1995, 2005], [0, 1, 3], "2010"),
        ([2020.0, 2020.08, 2020.17, 2020.25, 2020.42], [0, 1, 2, 3, 5], "2020.504"),
        ([-1, 0, 1, 5], [0, 1, 2, 6], "6"),
    ],
)
def test_numbers_and_calendar_codes(times, steps, following):
    clock = read_clock(np.array(times, float), dated=False)
    assert clock.steps.tolist() == steps
    assert clock.label(steps[-1] + 1) == following


@pytest.mark.parametrize("times", [[0, 1.3, 2.1, 5.9], [0, 2, 5, 7], [0, 1, 2, 1e9]])
def test_times_without_a_common_step_are_only_ranked(times):
    assert not read_clock(np.array(times, float), dated=False).even


def test_labels_of_quarters_sort_in_time_and_other_text_is_refused(table):
    assert sortable_times(table(t=["Q4 2020", "2021Q1"]).column("t")).tolist() == [20204, 20211]
    with pytest.raises(InputError, match="“spring” is neither"):
        sortable_times(table(t=["spring"]).column("t"))


def test_lags_as_people_type_them():
    assert parse_lags("12; 1 – 3, 2") == (1, 2, 3, 12)
    assert parse_lags("") == ()
    for wrong in ("0", "-1", "1.5", "3-1", "a", "1-9999999"):
        with pytest.raises(InputError):
            parse_lags(wrong)
