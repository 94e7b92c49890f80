"""A time as a user types it, such as “Jan 2019”, “2019Q1” or “49”, placed on a series' clock."""

import datetime
import math
import re
from contextlib import suppress

import numpy as np

from engine.data.reading.dates import read_date
from engine.errors import InputError
from engine.timeseries.clock import ROUNDING, Clock
from engine.wording import quoted

_EPOCH = datetime.date(1970, 1, 1)
_SECOND = 1 / 86_400
_YEAR, _PART = r"(?P<year>[12]\d{3})", r"(?P<letter>q|m|w|week) ?(?P<part>\d\d?)"
_PERIODS = [
    re.compile(form).fullmatch
    for form in (
        rf"{_YEAR}[ /:-]*{_PART}",
        rf"{_PART}[ /:,-]+{_YEAR}",
        rf"{_YEAR}\.?(?P<part>\d\d?)(?P<letter>)",
        rf"{_YEAR}(?P<part>)(?P<letter>)",
    )
]
_RUN_TOGETHER = re.compile(r"^(\d{4})(\d\d)(\d\d)$")


def step_from(text: str, clock: Clock) -> int:
    """The first step at or after that time; one past the last step if there is none."""
    moments = clock.moments(np.arange(clock.steps[-1] + 1))
    typed = text.strip().lower()
    if clock.dated:
        wanted = [days - _SECOND / 2 for days in _as_days(typed, clock)]
    else:
        # Decimal years are rounded in files: 2020.08 is February.
        slack = ROUNDING / clock.per_year if clock.per_year else 1e-9 * float(np.ptp(moments))
        wanted = [number - slack for number in _as_numbers(typed, clock)]
    steps = sorted(set(moments.searchsorted(wanted).tolist()))
    if not steps:
        example = clock.label(int(clock.steps[len(clock.steps) // 2]))
        raise InputError(f"{quoted(text)} is not a time of this series. Type one such as {example}.")
    if steps[1:]:
        raise InputError(f"{quoted(text)} can be read in two ways. Type it year first, as in 2024-03-31.")
    return int(steps[0])


def _as_numbers(text: str, clock: Clock) -> list[float]:
    with suppress(ValueError):
        return list(filter(math.isfinite, [float(text)]))
    dates = [_EPOCH + datetime.timedelta(days) for days in _as_days(text, clock)] if clock.per_year else []
    return [date.year + (date.month - 1 + (date.day - 1) / 31) / 12 for date in dates]


def _as_days(text: str, clock: Clock) -> list[float]:
    """Each day since 1970 that the text could mean. A year, quarter, month or week means its first."""
    for form in _PERIODS:
        if found := form(text):
            with suppress(ValueError):
                return [float((_start(clock, **found.groupdict()) - _EPOCH).days)]
            return []
    return [days for days in read_date(_RUN_TOGETHER.sub(r"\1-\2-\3", text)) if not math.isnan(days)]


def _start(clock: Clock, year: str, letter: str, part: str) -> datetime.date:
    number = int(part or 1)
    # In a code such as 202405, the series' own step says what the last digits count.
    letter = letter[:1] or (clock.unit[0] if part and clock.unit in ("quarter", "week") else "m")
    if letter != "w":
        return datetime.date(int(year), 3 * number - 2 if letter == "q" else number, 1)
    if clock.spell and 1 <= number <= 53:  # numbered weeks lie at whole weeks from New Year's Day
        return datetime.date(int(year), 1, 1) + datetime.timedelta(weeks=number - 1)
    return datetime.date.fromisocalendar(int(year), number, 1)
