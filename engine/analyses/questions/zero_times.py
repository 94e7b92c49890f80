"""A series in which the times without an event have no row, as when it was tallied from a list of events."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from engine.analyses.questions.answers import Change, Doubt, as_it_is, is_settled
from engine.arrays import Floats, Indices
from engine.data.dataset import Dataset
from engine.data.editing import reshaped
from engine.data.editing.applying import apply_edits, before_recoding
from engine.data.editing.edits import AddZeroRows
from engine.data.editing.joining import Lookup
from engine.data.numbering import renumbered
from engine.errors import InputError
from engine.formula.description import Formula
from engine.formula.parser import parse_formula
from engine.options import Spec
from engine.progress import Progress
from engine.question import Answer, Question
from engine.spec import ALL_MODELS, FitSpec, ModelSpec
from engine.structures.catalogue import ZERO_TRUNCATED, model_named
from engine.timeseries.timeline import Timeline, arrange
from engine.wording import quoted, quoted_list

_FEWEST_EXPECTED = 6
_FEWEST_ABSENT = 3
_MOST_ADDED = 5_000_000
_ROWS_FOR_A_RULE = 4  # for each weekday or month, before a column is taken to follow the calendar


@dataclass(frozen=True, eq=False)
class _Absent:
    """The times without a row, between the first and the last of each series."""

    timeline: Timeline
    steps: Indices
    series: Indices


def about_zero_times(
    dataset: Dataset, spec: ModelSpec, formula: Formula, progress: Progress
) -> Iterator[Doubt]:
    if not spec.time or is_settled(spec, spec.time, "gaps") or _is_truncated(spec):
        return
    y = dataset.column(formula.outcome).values[dataset.passing]
    # Chao's (1987) lower bound on the zeros that go with so many ones and twos.
    ones, twos = np.count_nonzero(y == 1), np.count_nonzero(y == 2)
    if (y == 0).any() or ones * (ones - 1) / (2 * (twos + 1)) < _FEWEST_EXPECTED:
        return
    absent = _absent(dataset, spec, progress)
    if len(absent.steps) < _FEWEST_ABSENT:
        return
    clock = absent.timeline.clock
    text = (
        f"{quoted(spec.time)} has no row for {clock.count(len(absent.steps))}, the first being "
        f"{clock.label(int(absent.steps.min()))}. {quoted(formula.outcome)} is never zero, though it is 1 in "
        f"{ones:,} rows. Was the count zero at those times?"
    )
    answers: list[Answer[Change]] = []
    try:
        edit = _rows_of_zero(absent, spec, formula)
        answers.append(Answer("It was zero: add those rows", (edit,), "--fill-zeros"))
    except InputError as error:
        text += f" {error}"
        if not (spec.lags or spec.predictor_lags):
            truncated = replace(spec, models=("zt-poisson", "zt-nb2"))
            answers.append(
                Answer("It was zero: use truncated models", truncated, "--models zt-poisson,zt-nb2")
            )
    answers.append(as_it_is("It was not observed", spec, spec.time, "gaps"))
    yield Question(text, answers, spec.time)


def zero_rows(dataset: Dataset, spec: ModelSpec, progress: Progress) -> tuple[AddZeroRows, ...]:
    """The edit that gives every absent time a count of zero, if there is any such time."""
    if not spec.time:
        raise InputError("Zeros can be filled in only with a time column, which shows where rows are absent.")
    absent = _absent(dataset, spec, progress)
    if not absent.timeline.clock.even:
        raise InputError(
            f"The times in {quoted(spec.time)} have no fixed step, so none can be called absent."
        )
    return (_rows_of_zero(absent, spec, parse_formula(spec.formula)),) if len(absent.steps) else ()


def zero_rows_of(
    dataset: Dataset, column: str, time: str, series: str | None, spec: Spec, progress: Progress
) -> AddZeroRows:
    """For any count column. If `spec` models it, the new rows must have all that the model needs."""
    formula = str(Formula(column))
    own: ModelSpec = FitSpec(formula=formula, time=time, series=series)
    with suppress(InputError):
        if isinstance(spec, ModelSpec):
            modelled = parse_formula(spec.formula)
            if modelled.outcome == column and set(modelled.columns(spec)) <= set(dataset.names):
                own = spec.changed(time=time, series=series)
    none = AddZeroRows(column, time, Lookup(Dataset("", (), np.arange(0))), series)
    return next(iter(zero_rows(dataset, own, progress)), none)


def _is_truncated(spec: ModelSpec) -> bool:
    return all(name != ALL_MODELS and model_named(name).structure is ZERO_TRUNCATED for name in spec.models)


def _absent(dataset: Dataset, spec: ModelSpec, progress: Progress) -> _Absent:
    outcome = Formula(parse_formula(spec.formula).outcome)
    bare = FitSpec(formula=str(outcome), time=spec.time, series=spec.series, pool_times=spec.pool_times)
    timeline = arrange(dataset, bare, progress).timeline
    assert timeline
    series, steps = np.divmod(np.sort(timeline.series * timeline.length + timeline.steps), timeline.length)
    skipped = np.where(np.diff(series) == 0, np.diff(steps) - 1, 0).clip(min=0)
    ranks = np.arange(skipped.sum()) - np.repeat(np.cumsum(skipped) - skipped, skipped)
    return _Absent(timeline, np.repeat(steps[:-1] + 1, skipped) + ranks, np.repeat(series[:-1], skipped))


def _rows_of_zero(absent: _Absent, spec: ModelSpec, formula: Formula) -> AddZeroRows:
    """Refused unless every column of the model gets a value that is certain."""
    timeline, time, count = absent.timeline, spec.time or "", len(absent.steps)
    dataset, source = timeline.dataset, before_recoding(timeline.dataset)
    numbers = {column.name for column in source.columns if column.is_numeric}
    if timeline.repeats or count > _MOST_ADDED or time not in source.names or formula.outcome not in numbers:
        raise InputError("Rows of zero cannot be added to these data here; add them to the file.")
    cells = {formula.outcome: replace(source.column(formula.outcome), values=np.zeros(count), bad_cells={})}
    for column in source.columns:
        if column.name not in cells and not np.isnan(known := column.values[timeline.positions]).any():
            values = _times(absent, known) if column.name == time else _implied(absent, known)
            if values is not None and (column.name != time or not column.levels):
                cells[column.name] = replace(column, values=values, bad_cells={})
    rows = Dataset("", tuple(cells.values()), np.arange(count))
    edit = AddZeroRows(formula.outcome, time, Lookup(rows), spec.series)
    filled, new = apply_edits(dataset, [edit]), slice(dataset.n_rows, None)
    if lacking := [name for name in formula.columns(spec) if np.isnan(filled.column(name).values[new]).any()]:
        raise InputError(
            f"Rows of zero cannot be added, since they would need values of {quoted_list(lacking)}."
        )
    if not filled.passing[new].all():
        raise InputError("Rows of zero cannot be added, since the filter would leave them out.")
    return edit


def _times(absent: _Absent, known: Floats) -> Floats | None:
    """Written as the column writes its others: as they are, or as codes like 20240131, 202401 or 20241."""
    timeline = absent.timeline
    moments = timeline.clock.moments(np.arange(timeline.length))
    spellings = [moments]
    if timeline.clock.dated:
        days = moments.astype(np.intp).astype("datetime64[D]")
        months = days.astype("datetime64[M]")
        year, month = np.divmod(months.astype(float) + 1970 * 12, 12)
        day, coded = (days - months).astype(float) + 1, year * 100 + month + 1
        spellings += [coded * 100 + day, coded, year * 10 + month // 3 + 1]
    fitting = (one for one in spellings if np.abs(one[timeline.steps] - known).max() <= 1e-6)
    return next((one[absent.steps] for one in fitting), None)


def _rules(absent: _Absent) -> Iterator[Indices]:
    """The series, season, year and month of the rows, and then of the absent times."""
    timeline, clock = absent.timeline, absent.timeline.clock
    yield np.concatenate([timeline.series, absent.series])
    steps, every = np.concatenate([timeline.steps, absent.steps]), np.arange(timeline.length)
    if clock.season_of:
        yield clock.season_of(every)[steps]
    if clock.dated:
        yield from (
            part[steps] for part in np.divmod(reshaped.months_of(clock.moments(every)).astype(np.intp), 12)
        )


def _implied(absent: _Absent, known: Floats) -> Floats | None:
    """A column's values at the absent times, if it is fixed for each series, weekday, month or year."""
    for place, rule in enumerate(_rules(absent)):
        keys = renumbered(rule - rule.min())[1]
        table, seen = np.full(keys.max() + 1, np.nan), keys[: len(known)]
        table[seen] = known
        holds = np.array_equal(table[seen], known) and not np.isnan(table).any()
        if holds and (place == 0 or len(known) >= _ROWS_FOR_A_RULE * len(table)):
            return np.asarray(table[keys[len(known) :]])
    return None
