"""Dates and durations in Stata, SPSS and SAS files, which are numbers that only their format marks."""

import re
from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.data.dataset import Column, Kind
from engine.data.reading.cells import numeric_kind
from engine.wording import quoted

_FROM_1960, _FROM_1582 = -3_653, -141_428
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_897
"""The years 1 to 9999."""
# What the stored number counts, by a pattern for the format. The first that fits holds.
_STATA = {
    r"%-?t[cC].*": "milliseconds",
    r"%-?t?d.*": "days",
    r"%-?tw.*": "weeks",
    r"%-?tm.*": "months",
    r"%-?tq.*": "quarters",
    r"%-?th.*": "half-years",
}
_SPSS = {r"(?i:[DM]?TIME)": "duration", r"(?i:[AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR)": "seconds"}
_SAS = {
    r"(?i:TIME(AMPM)?|TOD|HHMM|HOUR|MMSS|NLTIM[A-Z]*|[BE]8601(T[MZX]|LZ)|IS8601(T[MZ]|LZ))": "duration",
    r"(?i:DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|NLDATM[A-Z]*|EURDFDT|([BE]|IS)8601(D[NTZX]|LX))": "seconds",
    r"(?i:DATE|DAY|DOWNAME|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|JULDAY|JULIAN|MON(NAME|TH|YY)|QTRR?"
    r"|WEEK(DAT[EX]|DAY|[UVW])|WORDDAT[EX]|YEAR|YYMON|YYWEEK[UVW]"
    r"|NLDATE[A-Z]*|EURDF[A-Z]+|([BE]|IS)8601DA)": "days",
}
_MONTHS_IN = {"months": 1, "quarters": 3, "half-years": 6}
_IN_A_DAY = {"days": 1, "seconds": 86_400, "milliseconds": 86_400_000}


def in_time(column: Column, file_type: str, shown_as: str, notes: list[str]) -> Column:
    """The column as dates or hours, if its format says so. An impossible date is a bad cell."""
    is_spss = file_type in ("sav", "por")
    formats = _STATA if file_type == "dta" else _SPSS if is_spss else _SAS
    unit = next((unit for form, unit in formats.items() if re.fullmatch(rf"{form}[\d.]*", shown_as)), None)
    if unit is None:
        return column
    if unit == "duration":
        notes.append(f"In {quoted(column.name)}, times and durations are read as hours.")
        hours = column.values / 3_600
        return replace(column, kind=numeric_kind(hours), values=hours, doubts=())
    days = _days(column.values, unit, _FROM_1582 if is_spss else _FROM_1960)
    impossible = ~np.isnan(column.values) & ~((days >= _FIRST_DAY) & (days < _LAST_DAY))
    bad_cells = {row: column.text(row) for row in np.flatnonzero(impossible).tolist()}
    return Column(column.name, Kind.DATE, np.where(impossible, np.nan, days), bad_cells=bad_cells)


def _days(stored: Floats, unit: str, epoch: int) -> Floats:
    if unit in _IN_A_DAY:
        return stored / _IN_A_DAY[unit] + epoch
    periods = np.clip(np.nan_to_num(stored), -1e7, 1e7).astype(np.int64)
    # Stata's years have 52 weeks each, from 1 January.
    months, extra = (
        (periods // 52 * 12, periods % 52 * 7) if unit == "weeks" else (periods * _MONTHS_IN[unit], 0)
    )
    firsts = np.datetime64("1960-01") + months.astype("timedelta64[M]")
    days = firsts.astype("datetime64[D]").astype(np.int64) + extra
    return np.where(np.isnan(stored), np.nan, days)
