"""Text to days since 1970, in each order of day, month and year, whatever the computer's locale."""

import datetime
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from engine.arrays import Floats, Mask
from engine.data.dataset import Column
from engine.data.reading.packed import PackedTexts, as_lines

NOT_A_DATE = (math.nan, math.nan, math.nan)
_EPOCH = datetime.date(1970, 1, 1).toordinal()
_SECONDS_IN_DAY = 86_400
_DATES_KEPT = 20_000
EXCEL_EPOCH = 25_569
"""Excel's number for 1 January 1970."""
PIVOT = 50
"""Two-digit years from this one on are of the twentieth century."""

# English, French, German, Spanish, Italian, Portuguese and Dutch. Any three or more first letters will do.
_MONTH_NAMES = (
    "january janvier januar enero gennaio janeiro januari",
    "february février februar febrero febbraio fevereiro februari",
    "march mars märz mrz marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juin juni junio giugno junho",
    "july juillet juli julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october octobre oktober octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december décembre dezember diciembre dicembre dezembro",
)
_WEEKDAY_NAMES = (
    "monday lundi montag lunes lunedì segunda-feira maandag",
    "tuesday mardi dienstag martes martedì terça-feira dinsdag",
    "wednesday mercredi mittwoch miércoles mercoledì quarta-feira woensdag",
    "thursday jeudi donnerstag jueves giovedì quinta-feira donderdag",
    "friday vendredi freitag viernes venerdì sexta-feira vrijdag",
    "saturday samedi samstag sábado sabato zaterdag",
    "sunday dimanche sonntag domingo domenica zondag",
)
MONTHS, WEEKDAYS = (
    {
        name[:length]: place
        for place, names in enumerate(calendar, 1)
        for name in names.split()
        for length in range(3, len(name) + 1)
        if name[:length] != "jui"
    }
    for calendar in (_MONTH_NAMES, _WEEKDAY_NAMES)
)
_ISO = re.compile(
    r"(\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?)(?:(?<!-\d\d)(?:Z|[-+]\d\d:\d\d))?", re.ASCII
).fullmatch
"""Its group is all but the zone."""
_AS_ZEROS = str.maketrans("123456789", "000000000")
_CLOCKS = re.compile(r"(?: (?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d)++", re.ASCII).fullmatch
_CLOCK_SECONDS = (0, 36_000, 3_600, 0, 600, 60, 0, 10, 1)
"""What each character of “ 23:59:59” counts."""
_TIME = re.compile(
    r"(?:,? |t|:)(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt|[-+]\d\d:?(?:\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_DAY, _YEAR, _NAME = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)", r"(?P<name>[^\W\d_]{3,10})"
_LONG_YEAR, _GAP = r"(?P<year>(?:1[5-9]|2[01])\d\d)", r"(?:[-/., ]{0,2}| de )"
_FORMS = [
    re.compile(form).fullmatch
    for form in (
        rf"(?P<first>\d\d?)(?P<mark>[-/])(?P<second>\d\d?)(?P=mark){_YEAR}",
        rf"(?P<first>\d\d?)(?P<mark>\.) ?(?P<second>\d\d?)\. ?{_YEAR}",
        rf"{_LONG_YEAR}(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark){_DAY}",
        rf"{_DAY}{_GAP}{_NAME}{_GAP}{_YEAR}",
        rf"{_NAME}{_GAP}{_DAY}[-/, ]{{1,2}}{_YEAR}",
        rf"{_LONG_YEAR}[-/ ]{_NAME}(?:[-/ ]{_DAY})?",
        rf"{_NAME}{_GAP}{_LONG_YEAR}",
        rf"{_NAME}\.?-(?P<year>\d\d)",
        rf"{_LONG_YEAR}[-/m](?P<month>\d\d?)",
        rf"(?P<month>\d\d?)[-/]{_LONG_YEAR}",
    )
]
_HAS_DIGITS = re.compile(r"\d\d").search
_CALLED_A_DATE = re.compile(r"(?<![a-z])(?<!to[-_. ])(?:date|datum|fecha)(?![a-z])", re.IGNORECASE).search
_YEAR_SPAN = re.compile(r"\d\d(\d\d)[-/](\d\d)").fullmatch


def read_date(text: str) -> tuple[float, ...]:
    """The date if the day, the month or the year comes first. NaN where the text cannot be that."""
    if match := _ISO(text):
        with suppress(ValueError):
            return (int(np.datetime64(match[1], "us").astype(np.int64)) / 86_400e6,) * 3
        return NOT_A_DATE
    if not _HAS_DIGITS(text):
        return NOT_A_DATE
    text, time = _split_time(_WEEKDAY.sub("", text.lower()))
    for form in _FORMS:
        if match := form(text):
            return tuple(days + time for days in _read_parts(match.groupdict()))
    return NOT_A_DATE


def is_date(text: str) -> bool:
    return not all(map(math.isnan, read_date(text)))


def read_dates(texts: Sequence[str]) -> Floats:
    """A row for each text, as `read_date` gives it."""
    # Such texts differ only in their digits, so few remain to be matched once those are all zeros.
    zeros = as_lines(texts).translate(_AS_ZEROS)
    first = zeros[: len(zeros) // len(texts)]
    shapes = set((first if zeros == first * len(texts) else zeros).splitlines()) - {""}
    zones = {len(shape) - match.end(1) if (match := _ISO(shape)) else None for shape in shapes}
    if len(zones) == 1 and (zone := zones.pop()) is not None:
        with suppress(ValueError):
            whole = texts.packed if isinstance(texts, PackedTexts) else texts
            local = [text[:-zone] for text in texts] if zone else whole
            days = np.array(local, "datetime64[us]").astype(np.int64) / 86_400e6
            return np.column_stack([days, days, days])
    # Timestamps are all different, but their days and their times of day recur.
    dates, times = _dates_and_times(texts := list(texts))
    by_date = {date: at for at, date in enumerate(dict.fromkeys(dates))}
    readings: Floats = np.array(list(map(_recurring_date, by_date)))[list(map(by_date.__getitem__, dates))]
    readings += times[:, None]
    for at in np.flatnonzero(np.isnan(readings).all(axis=1)).tolist():
        readings[at] = read_date(texts[at])
    return readings


def holds_serial_dates(column: Column) -> bool:
    """A column called a date whose cells lost their format, and show as numbers for 1970 to 2064."""
    if not (column.is_numeric and _CALLED_A_DATE(column.name)):
        return False
    values = column.values[~np.isnan(column.values)]
    return bool(len(values) and values.min() >= EXCEL_EPOCH and values.max() < 60_000)


def spoken(days: float) -> str:
    date = datetime.date.fromordinal(math.floor(days) + _EPOCH)
    return f"{date.day} {_MONTH_NAMES[date.month - 1].split()[0].capitalize()} {date.year}"


def are_year_spans(texts: Sequence[str]) -> bool:
    """Such as 2010-11 or 2005-09, which among their like are school years or periods, and not months."""
    matches = [match for text in texts if (match := _YEAR_SPAN(text))]
    if not matches or any(is_date(text) and not _YEAR_SPAN(text) for text in texts):
        return False
    spans = {(int(match[2]) - int(match[1])) % 100 for match in matches}
    is_no_month = any(int(match[2]) > 12 for match in matches)
    return min(spans) >= 1 and max(spans) <= 25 and (len(spans) == 1 or is_no_month)


def half_converted(texts: Sequence[str], readings: Floats) -> Mask:
    """The dates that a spreadsheet program set for another country has turned round.

    Opening 09/03/2020 and 13/03/2020 month first, it stores 3 September, and leaves the other as text.
    """
    is_typed = np.isnan(readings[:, 0]) != np.isnan(readings[:, 1])
    stored = np.zeros(len(texts), bool)
    if is_typed.sum() < 2:
        return stored
    others = np.flatnonzero(~np.isnan(readings[:, :2]).any(axis=1)).tolist()
    if all(_ISO(texts[at]) and int(texts[at][8:10]) <= 12 for at in others):
        stored[others] = len({texts[at][5:7] for at in others}) > 1
    return stored


_recurring_date = lru_cache(maxsize=_DATES_KEPT)(read_date)


def _dates_and_times(texts: Sequence[str]) -> tuple[Sequence[str], Floats]:
    """Each text before its time of day, and that time in days."""
    ends = "".join([text[-9:] for text in texts])
    if len(ends) == 9 * len(texts) and _CLOCKS(ends) and "".join(texts).count(":") == 2 * len(texts):
        digits = np.frombuffer(ends.encode(), np.uint8).reshape(-1, 9).astype(np.intp) - ord("0")
        return [text[:-9] for text in texts], digits @ _CLOCK_SECONDS / _SECONDS_IN_DAY
    dates, _, clocks = zip(*(text.partition(" ") for text in texts), strict=True)
    return dates, np.array(list(map(_time_of_day, clocks)))


@lru_cache(maxsize=_SECONDS_IN_DAY)
def _time_of_day(text: str) -> float:
    """NaN unless the text is just a time, or nothing."""
    rest, time = _split_time(f" {text.lower()}")
    return math.nan if rest.strip() else time


def _split_time(text: str) -> tuple[str, float]:
    """The text before a time of day, and that time in days, on its own clock whatever its zone."""
    match = _TIME.search(text) if ":" in text else None
    if not match or int(match["hour"]) > 24:
        return text, 0.0
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    minutes = hour * 60 + int(match["minute"])
    return text[: match.start()], (minutes * 60 + float(match["second"] or 0)) / _SECONDS_IN_DAY


def _read_parts(parts: dict[str, str]) -> tuple[float, ...]:
    year = _year(parts["year"])
    if "first" not in parts:
        month = MONTHS.get(parts["name"], 0) if "name" in parts else int(parts["month"])
        return (_days(year, month, int(parts.get("day") or 1)),) * 3
    first, second = int(parts["first"]), int(parts["second"])
    year_first = math.nan
    if len(parts["first"]) == len(parts["year"]) == 2:
        year_first = _days(_year(parts["first"]), second, int(parts["year"]))
    # Nobody writes the month first with full stops.
    month_first = math.nan if parts["mark"] == "." else _days(year, first, second)
    return _days(year, second, first), month_first, year_first


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) > 2 else year + (1900 if year >= PIVOT else 2000)


def _days(year: int, month: int, day: int) -> float:
    try:
        return float(datetime.date(year, month, day).toordinal() - _EPOCH)
    except ValueError:
        return math.nan
