"""The spacing of a time column: which step each time is, and what the times between and after would be."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Indices
from engine.data.dataset import Column, Kind
from engine.errors import InputError

DAYS_IN_YEAR = 365.25
_SECONDS_IN_DAY = 86_400
ROUNDING = 0.15  # of a step: 2020.08, 2020.17, 2020.25 are months
_SPARSEST = 20  # steps for each time; times further apart than this are not a series with gaps
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_LABELLED = re.compile(r"(\d{4})[\s\-/:]*([qmw])\s*(\d\d?)|([qmw])(\d\d?)[\s\-/:]+(\d{4})", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Clock:
    unit: str
    """What one step is, such as “month”."""
    steps: Indices
    """The step of each distinct time, in ascending order from 0."""
    moments: Callable[[Indices], Floats]
    """Where any steps lie on an axis: a number, or days since 1970."""
    dated: bool = False
    per_year: float | None = None
    cycle: int | None = None
    """The steps in the shortest natural cycle: 7 for days, 12 for months."""
    seasons: tuple[str, ...] = ()
    season_of: Callable[[Indices], Indices] | None = None
    even: bool = True
    """False where the times have no common spacing, so that `steps` only ranks them."""
    spell: Callable[[int], str] | None = None

    def label(self, step: int) -> str:
        if self.spell:
            return self.spell(step)
        moment = float(self.moments(np.array([step]))[0])
        return Column("", Kind.DATE, np.empty(0)).format(moment) if self.dated else f"{moment:.10g}"

    def count(self, number: int) -> str:
        """“3 months”"""
        head, of, rest = self.unit.partition(" of ")
        return f"{number:,} {head}{'s' if number != 1 else ''}{of}{rest}"


def sortable_times(column: Column) -> Floats:
    """The column's values; labels such as 2020Q1 become the numbers 20201."""
    if column.kind is not Kind.CATEGORY:
        return column.values
    codes = []
    for level in column.levels:
        if not (found := _LABELLED.fullmatch(level.strip())):
            raise InputError(
                f"“{column.name}” cannot put the rows in time order, because “{level}” is neither a number "
                "nor a date. Use a column such as 1, 2, 3, or 2024-01-31, or 202401, or 2024Q1.",
                column.name,
            )
        year, letter, part = found.group(1, 2, 3) if found[1] else found.group(6, 4, 5)
        codes.append(int(year) * (10 if letter in "qQ" else 100) + int(part))
    return np.array([*codes, np.nan])[np.nan_to_num(column.values, nan=len(codes)).astype(np.intp)]


def read_clock(times: Floats, dated: bool) -> Clock:
    """`times` are distinct and ascending, and there are at least two."""
    clock = _of_dates(times) if dated else _of_numbers(times)
    if clock and clock.steps[-1] <= _SPARSEST * len(times):
        return clock
    return Clock("time", np.arange(len(times)), lambda steps: times[steps], dated, even=False)


def _of_numbers(times: Floats) -> Clock | None:
    could_be_codes = np.all(times == np.floor(times)) and times[0] > 0 and times[-1] < 1e8
    if could_be_codes and (clock := _of_codes(times.astype(np.intp))):
        return clock
    for base, most in ((10, 4), (100, 12)):  # 2024.1 for a quarter, 2024.01 for a month
        codes = np.round(times * base)
        is_code = np.abs(times * base - codes).max() < 1e-6 and (codes % base).max() <= most
        if is_code and times[0] >= 1500 and times[-1] <= 2200 and (codes % base).min() >= 1:
            return _of_codes(codes.astype(np.intp))
    clock = _evenly(times, dated=False)
    if clock and times[0] >= 1500 and times[-1] <= 2200:
        per_year = float(clock.steps[-1] / (times[-1] - times[0]))
        for parts, unit in ((1, "year"), (4, "quarter"), (12, "month")):
            if abs(per_year / parts - 1) < 0.01 and (parts > 1 or times[0] >= 1800):
                return replace(clock, unit=unit, per_year=parts, cycle=parts if parts > 1 else None)
    return clock


def _of_codes(codes: Indices) -> Clock | None:
    """20240131, 202401 (a month), 202452 (a week) or 20241 (a quarter)."""

    def split(base: int, most: int) -> tuple[Indices, Indices] | None:
        year, part = np.divmod(codes, base)
        fits = year[0] >= 1500 and year[-1] <= 2200 and part.min() >= 1 and part.max() <= most
        return (year - 1970, part - 1) if fits else None

    if parts := split(10, 4):
        return _of_months(parts[0] * 12 + parts[1] * 3, day=0)
    if parts := split(100, 12):
        return _of_months(parts[0] * 12 + parts[1], day=0)
    if parts := split(100, 53):
        return _of_numbered_weeks(parts[0] + 1970, parts[1])
    if (parts := split(10_000, 1231)) and (codes % 10_000 > 100).all():
        months, day = parts[0] * 12 + codes // 100 % 100 - 1, codes % 100 - 1
        days = _first_day(months) + day
        return _of_dates(days.astype(float)) if np.array_equal(_month_of(days), months) else None
    return None


def _of_numbered_weeks(years: Indices, weeks: Indices) -> Clock:
    """Calendars disagree on which years have 53 weeks, so the data decide."""
    first = int(years[0])
    lengths = np.full(years[-1] - first + 2_000, 52)
    lengths[years[weeks == 52] - first] = 53
    starts = np.cumsum(lengths) - lengths - weeks[0]

    def parts(steps: Indices) -> tuple[Indices, Indices]:
        year = starts.searchsorted(steps, "right") - 1
        return year + first, steps - starts[year]

    def moments(steps: Indices) -> Floats:
        year, week = parts(steps)
        return (_first_day((year - 1970) * 12) + np.minimum(week * 7, 364)).astype(float)

    def spell(step: int) -> str:
        year, week = parts(np.array([step]))
        return f"{year[0]} week {week[0] + 1}"

    return replace(_weekly(starts[years - first] + weeks, moments), spell=spell)


def _of_dates(days: Floats) -> Clock | None:
    whole = np.floor(days).astype(np.intp)
    apart = np.diff(whole)
    if apart.min() == 0:
        return _within_days(days)
    months = _month_of(whole)
    day = whole - _first_day(months)
    if np.all(_month_of(whole + 1) > months):
        return _of_months(months, day=31)
    is_multiple = not (apart % apart.min()).any()
    if not np.ptp(day) or (apart.min() >= 25 and not is_multiple and np.diff(months).min() > 0):
        return _of_months(months, int(np.median(day)))
    size = int(np.gcd.reduce(apart))
    if size == 7 or (np.median(apart) == 7 and apart.min() > 3):  # a report may come a day early or late
        steps = np.round((whole - whole[0]) / 7).astype(np.intp)
        if np.diff(steps).min() > 0:
            return _weekly(steps, lambda steps: whole[0] + 7.0 * steps)
    if size > 1:
        unit, steps = f"step of {size} days", (whole - whole[0]) // size
        return Clock(unit, steps, lambda at: whole[0] + float(size) * at, True, DAYS_IN_YEAR / size)
    return _daily(whole)


def _daily(days: Indices) -> Clock:
    """A day of the week that never occurs, as in a series of working days, is no gap."""
    occurs = np.bincount((days + 3) % 7, minlength=7) > 0
    open_days = np.flatnonzero(occurs | (days[-1] - days[0] < 13))
    size = len(open_days)
    counted = (days + 3) // 7 * size + open_days.searchsorted((days + 3) % 7)

    def moments(steps: Indices) -> Floats:
        week, place = np.divmod(steps + counted[0], size)
        return np.asarray(week * 7.0 + open_days[place] - 3)

    return Clock(
        "day" if size == 7 else "working day",
        counted - counted[0],
        moments,
        True,
        DAYS_IN_YEAR * size / 7,
        size,
        tuple(_WEEKDAYS[day] for day in open_days),
        lambda steps: (steps + counted[0]) % size,
    )


def _weekly(steps: Indices, moments: Callable[[Indices], Floats]) -> Clock:
    def week_of_year(steps: Indices) -> Indices:
        days = moments(steps).astype(np.intp)
        return np.minimum((days - _first_day(_month_of(days) // 12 * 12)) // 7, 51)

    seasons = tuple(f"week {week}" for week in range(1, 53))
    return Clock("week", steps, moments, True, DAYS_IN_YEAR / 7, 52, seasons, week_of_year)


def _of_months(months: Indices, day: int) -> Clock:
    size = int(np.gcd.reduce(np.diff(months)))
    cycle = 12 // size if size < 12 and 12 % size == 0 else None

    def month_at(steps: Indices) -> Indices:
        return np.asarray(months[0] + size * steps)

    def moments(steps: Indices) -> Floats:
        at = month_at(steps)
        return np.minimum(_first_day(at) + day, _first_day(at + 1) - 1).astype(float)

    def spell(step: int) -> str:
        year, month = divmod(int(months[0]) + size * step, 12)
        part = f"Q{month // 3 + 1} " if size == 3 else (f"{_MONTHS[month]} " if size % 12 > 0 else "")
        return f"{part}{year + 1970}"

    return Clock(
        {1: "month", 3: "quarter", 6: "half-year", 12: "year"}.get(size, f"step of {size} months"),
        (months - months[0]) // size,
        moments,
        True,
        12 / size,
        cycle,
        ("Q1", "Q2", "Q3", "Q4") if size == 3 else _MONTHS[months[0] % size :: size] if cycle else (),
        (lambda steps: month_at(steps) % 12 // size) if cycle else None,
        spell=spell,
    )


def _within_days(days: Floats) -> Clock | None:
    if not (clock := _evenly(days, dated=True)):
        return None
    seconds = max(round((days[-1] - days[0]) / clock.steps[-1] * _SECONDS_IN_DAY), 1)
    size = f"{seconds} seconds" if seconds % 60 else f"{seconds // 60} minutes"
    cycle, start = _SECONDS_IN_DAY // seconds, round(days[0] % 1 * _SECONDS_IN_DAY)
    unit = {1: "second", 60: "minute", 3600: "hour"}.get(seconds, f"step of {size}")
    if _SECONDS_IN_DAY % seconds or cycle < 2:
        return replace(clock, unit=unit)
    if seconds % 60:
        return replace(clock, unit=unit, cycle=cycle)
    minutes = (start % seconds + seconds * np.arange(cycle)) // 60
    return replace(
        clock,
        unit=unit,
        cycle=cycle,
        seasons=tuple(f"{minute // 60:02}:{minute % 60:02}" for minute in minutes),
        season_of=lambda steps: (steps + start // seconds) % cycle,
    )


def _evenly(times: Floats, dated: bool) -> Clock | None:
    apart = np.diff(times)
    lengths = apart / apart[apart <= apart.min() * (1 + 2 * ROUNDING)].mean()
    is_exact = np.all(times == np.floor(times)) and apart.min() < 20
    if np.abs(lengths - lengths.round()).max() > (1e-9 if is_exact else ROUNDING) or lengths.max() > 1e12:
        return None
    steps = np.concatenate([[0], np.cumsum(lengths.round())]).astype(np.intp)
    size = (times[-1] - times[0]) / steps[-1]
    unit = "step" if size == 1 else f"step of {size:.4g}"
    return Clock(unit, steps, lambda steps: times[0] + size * steps, dated)


def _month_of(days: Indices) -> Indices:
    """Months since January 1970."""
    return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.intp)


def _first_day(months: Indices) -> Indices:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.intp)
