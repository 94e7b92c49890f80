"""The columns that could name repeated units or a time, judged by their layout and their names alone."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd

from engine.arrays import Floats, Indices
from engine.data.dataset import Column, Kind
from engine.data.numbering import numbered
from engine.formula.sample import Sample
from engine.progress import Progress

FEWEST_UNITS = 4
_FEWEST_NUMBERED = 6
_MANY_UNITS = 10
_FEWEST_ROWS_EACH = 1.2
_MOST_ROWS_EACH = 200
_FEWEST_TIMES = 8
_FIRST_LOOK = 2_000

_ID_WORDS = frozenset({"id", "pid", "uid", "no", "nr", "number", "code", "name"})
_UNIT_WORDS = frozenset(
    """
    unit cluster subject subj participant patient person individual child pupil student respondent employee
    worker driver player doctor physician surgeon therapist teacher rater observer household family couple
    mother dam sire litter brood clutch nest colony hive herd flock animal mouse rat bird fish cow tree
    plant tank pen cage pond aquarium mesocosm enclosure pot plate dish vial tray batch block replicate rep
    plot quadrat transect trap station site location locality field farm orchard stand reef lake river
    stream island school classroom clinic hospital ward practice centre center facility lab laboratory firm
    company store shop branch team village town city municipality neighbourhood neighborhood district county
    province region state country intersection junction segment road study trial psu
    """.split()  # noqa: SIM905
)
_NEVER_AMOUNTS = frozenset(
    "psu cluster subject subj participant respondent site station transect quadrat plot tank".split()  # noqa: SIM905
)
_TIME_WORDS = frozenset(
    """
    t time date day week month quarter year yr period wave zeit woche monat quartal jahr jour semaine mois
    trimestre année annee día dia semana mes mês año ano giorno settimana mese anno dag maand jaar
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True, eq=False)
class Unit:
    """Rows that belong together."""

    column: str
    codes: Indices
    """For each of the sample's rows, from 0. A row that names no unit is one by itself."""
    within: str = ""
    """The column within whose levels the units are numbered, if they are."""
    is_declared: bool = False
    is_named: bool = False
    """Whether its name is one that units have."""
    constant: tuple[str, ...] = ()
    """The predictors that never change within a unit."""
    index: str = ""
    """A column, such as the year, that tells each unit's rows apart, as in a panel."""
    may_be_scale: bool = False
    """Whether it could as well be a rating, from which a predictor was worked out."""
    is_evident: bool = False
    """Whether clustering by it widens an error beyond chance, as opposed to its only looking like a unit."""
    unlabelled: int = 0
    """How many rows name no unit."""

    @cached_property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def is_many(self) -> bool:
        return self.count >= _MANY_UNITS


def declared_unit(sample: Sample, column: str) -> Unit:
    return Unit(column, _codes(sample.frame.columns[column]), is_declared=True)


def candidate_units(sample: Sample, progress: Progress) -> Iterator[Unit]:
    """A category of a few levels with no sign of being a unit is a covariate, whether or not it is used."""
    columns = [column for column in _free_columns(sample) if column.kind is not Kind.NUMBER]

    @cache
    def counts() -> dict[Column, int]:
        ordered = (own for own in columns if own.kind is not Kind.CATEGORY or _looks_like_time(own))
        return {own: len(pd.unique(own.values[sample.positions])) for own in ordered}

    for column in columns:
        progress.check()
        values = column.values[sample.positions]
        unlabelled = int(np.isnan(values).sum())
        unit = Unit(column.name, _codes(values), is_named=names_a_unit(column.name), unlabelled=unlabelled)
        if unit.count < FEWEST_UNITS and unit.is_named and column.name not in sample.frame.columns:
            unit = _numbered_within(sample, unit)
        if not FEWEST_UNITS <= unit.count <= sample.n / _FEWEST_ROWS_EACH:
            continue
        is_label = column.kind is not Kind.COUNT or _is_laid_out(unit) or _is_identifier(column.name)
        if not (is_label or unit.is_named):
            if not (_is_numbered(values, unit) and _constant_predictors(sample, unit)):
                continue
            unit = replace(unit, may_be_scale=True)
        if _is_band(sample, unit):
            continue
        unit = replace(
            unit, constant=_constant_predictors(sample, unit), index=_index(sample, unit, counts())
        )
        if not (is_label or unit.constant or unit.index):  # “school” may be years of it
            unit = replace(unit, is_named=False)
        is_small = sample.n <= _MOST_ROWS_EACH * unit.count  # a survey's four regions are not its units
        if unit.is_many or unit.constant or unit.index or (unit.is_named and is_small):
            yield unit


def obvious_time(sample: Sample, series: Sequence[Indices] = ()) -> str | None:
    """A column of dates, years or named times with one row for each, overall or in one of the `series`."""
    for column in _free_columns(sample):
        if column.kind is Kind.NUMBER or not _looks_like_time(column):
            continue
        if np.isnan(values := column.values[sample.positions]).any():
            continue
        times = _codes(values)
        count = int(times.max()) + 1
        is_series = count == len(times) or any(_tell_apart(codes, times) for codes in series)
        # Named times are evenly spaced, which durations are not.
        if count >= _FEWEST_TIMES and is_series and (column.kind is Kind.DATE or np.ptp(values) < 2 * count):
            return column.name
    return None


def series_of(times: Floats, series: Sequence[Indices]) -> Indices | None:
    """The first of these that has one row for each time."""
    codes = _codes(times)
    return next((own for own in series if _tell_apart(own, codes)), None)


def _free_columns(sample: Sample) -> Iterator[Column]:
    """The predictors, the time, and the columns without a role."""
    derived = {factor.column for factor in sample.derived}
    if (repeats := sample.repeats) is not None:
        derived |= {name for name, values in sample.frame.columns.items() if np.array_equal(values, repeats)}
    for column in sample.dataset.columns:
        if not column.bad_cells and column.name not in (sample.formula.outcome, sample.out_of, *derived):
            yield column


def _words(name: str) -> list[str]:
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]
    return (
        [*words[:-1], words[-1][:-2], "id"]
        if words[-1].removesuffix("id") in _UNIT_WORDS - {words[-1]}
        else words
    )


def _is_identifier(name: str) -> bool:
    """“patient_no”, “id_patient” and “site” are, but not “no_of_visits” or “education_code”."""
    words = _words(name)
    is_of_a_unit = len(words) == 1 or words[-2] in _UNIT_WORDS
    return (
        "id" in (words[0], words[-1])
        or name.lower() in _NEVER_AMOUNTS
        or (words[-1] in _ID_WORDS and is_of_a_unit)
    )


def names_a_unit(name: str) -> bool:
    """By its last word, so that “family_size” does not."""
    return _is_identifier(name) or _words(name)[-1] in _UNIT_WORDS


def _looks_like_time(column: Column) -> bool:
    if column.kind is Kind.CATEGORY:  # such as 2020Q1, which sort in time order
        return all(re.match(r"(19|20)\d\d\D", level) for level in column.levels)
    if column.kind is Kind.DATE or not _TIME_WORDS.isdisjoint(_words(column.name)):
        return True
    return bool(np.all(np.abs(column.values[:_FIRST_LOOK] - 1950) <= 150))


def _codes(values: Floats) -> Indices:
    """In ascending order of the values. Each missing one has a code of its own."""
    codes = numbered(values)[1]
    missing = np.flatnonzero(codes < 0)
    codes[missing] = codes.max() + 1 + np.arange(len(missing))
    return codes


def _runs(codes: Floats | Indices) -> int:
    return int(np.count_nonzero(np.diff(codes))) + 1


def _is_laid_out(unit: Unit) -> bool:
    """Whole numbers are a measurement, unless each has the same number of rows or its rows are together."""
    return not np.ptp(np.bincount(unit.codes)) or _runs(unit.codes) == unit.count


def _is_numbered(values: Floats, unit: Unit) -> bool:
    """From 1 without a gap, and further than a five-point scale goes."""
    count = unit.count - unit.unlabelled
    return count >= _FEWEST_NUMBERED and np.nanmin(values) == 1 and np.nanmax(values) == count


def _numbered_within(sample: Sample, unit: Unit) -> Unit:
    """Tanks 1 to 3 under one treatment, and then 1 to 3 under the next, are six tanks."""
    for name in sample.formula.predictors:
        values = sample.frame.columns[name]
        if _runs(values) < _runs(unit.codes) <= len(values) / 2:
            codes = _codes(_codes(values) * float(unit.count) + unit.codes)
            if _runs(codes) == codes.max() + 1:
                return replace(unit, codes=codes, within=name)
    return unit


def _ranges(values: Floats, unit: Unit) -> tuple[Floats, Floats]:
    low, high = np.full(unit.count, np.inf), np.full(unit.count, -np.inf)
    np.minimum.at(low, unit.codes, values)
    np.maximum.at(high, unit.codes, values)
    return low, high


def _is_band(sample: Sample, unit: Unit) -> bool:
    """Whether it only cuts the outcome or a predictor into ranges, as an age group does."""
    if unit.is_named or unit.column in sample.frame.columns:
        return False
    for name in (sample.formula.outcome, *sample.formula.predictors):
        if sample.dataset.column(name).is_numeric:
            low, high = _ranges(sample.frame.columns[name], unit)
            order = np.argsort(low)
            if np.all(high[order][:-1] < low[order][1:]) and (
                (low < high).any() or name == sample.formula.outcome
            ):
                return True
    return False


def _constant_predictors(sample: Sample, unit: Unit) -> tuple[str, ...]:
    """None of them if the units are merely the cells of those predictors, or a predictor themselves."""
    if unit.column in sample.formula.predictors:
        return ()
    last, cells = np.empty(unit.count, np.intp), {}
    last[unit.codes] = np.arange(len(unit.codes))
    for name in sample.formula.predictors:
        values = sample.frame.columns[name]
        own = values[last]
        if all(
            np.array_equal(own[unit.codes[rows]], values[rows]) for rows in (slice(_FIRST_LOOK), slice(None))
        ):
            cells[name] = own
    if not cells or unit.is_named:
        return tuple(cells)
    is_factorial = all(len(np.unique(own)) < unit.count / 1.5 for own in cells.values())
    is_cells = is_factorial and np.unique(list(cells.values()), axis=1).shape[1] == unit.count
    return () if is_cells else tuple(cells)


def _index(sample: Sample, unit: Unit, counts: Mapping[Column, int]) -> str:
    """`counts` has the number of values of each column that has an order."""
    for column, count in counts.items():
        could_be = column.name != unit.column and _fills_grid(len(unit.codes), unit.count, count)
        if could_be and _tell_apart(unit.codes, _codes(column.values[sample.positions])):
            return column.name
    return ""


def _fills_grid(n_rows: int, n_units: int, n_times: int) -> bool:
    return n_rows <= n_units * n_times <= 3 * n_rows and 2 * n_times <= n_rows


def _tell_apart(units: Indices, times: Indices) -> bool:
    """Whether no two rows share both, and most units are seen at most of the times."""
    n_times = int(times.max()) + 1
    if not _fills_grid(len(units), int(units.max()) + 1, n_times):
        return False
    return bool(np.bincount(units * n_times + times).max() == 1)
