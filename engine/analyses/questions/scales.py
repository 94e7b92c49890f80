"""An offset that is not a log, and an exposure that is one."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.analyses.questions.answers import Change, Doubt, as_it_is, is_settled
from engine.arrays import Floats
from engine.data.dataset import Column, Dataset
from engine.data.names import has_word
from engine.formula.description import Formula
from engine.formula.sample import LARGEST_OFFSET, Sample
from engine.inference.diagnostics.exposure import Slope, is_named_as_exposure
from engine.inference.diagnostics.screening import Screen, some_rows
from engine.progress import Progress
from engine.question import Answer, Question
from engine.spec import ModelSpec
from engine.wording import quoted

_LOG = r"log(?!book|ger|ged|ging|in|s\b)\w*|ln\w*|l(pop|exp|time|area|years|pyears)\w*"
_LARGEST_LOG = 40
_MANY_NEGATIVE = 0.1
_CLEAR = 1e-4


def about_scales(dataset: Dataset, spec: ModelSpec, formula: Formula, progress: Progress) -> Iterator[Doubt]:
    if spec.offset and not is_settled(spec, spec.offset, "offset"):
        column, without = dataset.column(spec.offset), replace(spec, offset=None)
        if column.is_numeric and not has_word(column, _LOG):
            rows = some_rows(dataset, formula, without, [column.name])
            if signs := _signs_of_no_log(column, rows, without, progress):
                yield _is_it_an_exposure(spec, column.name, rows.frame.columns[column.name], signs)
    if spec.exposure and not is_settled(spec, spec.exposure, "exposure"):
        column, without = dataset.column(spec.exposure), replace(spec, exposure=None)
        if column.is_numeric and np.fmax.reduce(column.values, initial=0) < _LARGEST_LOG:
            rows = some_rows(dataset, formula, without, [column.name])
            if signs := _signs_of_a_log(column, rows, without, progress):
                yield _is_it_an_offset(spec, column.name, rows.frame.columns[column.name], signs)


def _signs_of_no_log(column: Column, rows: Sample, spec: ModelSpec, progress: Progress) -> str:
    values = rows.frame.columns[column.name]
    if values.min() < 0 or not np.ptp(values):
        return ""
    if values.max() > _LARGEST_LOG:
        return "Those are too large to be logs."
    scale = _scale_in_the_counts(column.name, rows, spec, progress)
    if scale == "plain":
        return "The counts rise in proportion to those values, not to their exponentials."
    is_whole = bool(np.all(values == np.floor(values)))
    if scale != "log" and (is_whole or (is_named_as_exposure(column) and _is_rounded(values))):
        return "They are whole numbers, which logs seldom are." if is_whole else "Its name suggests no log."
    return ""


def _signs_of_a_log(column: Column, rows: Sample, spec: ModelSpec, progress: Progress) -> str:
    values = rows.frame.columns[column.name]
    is_whole = bool(np.all(values == np.floor(values)))
    if not is_whole and np.mean(values < 0) >= _MANY_NEGATIVE and len(np.unique(values[values < 0])) > 1:
        return "Many of them are negative, which only logs can be."
    if is_whole or not np.ptp(values):
        return ""
    scale = _scale_in_the_counts(column.name, rows, spec, progress)
    if scale == "log":
        return "The counts rise in proportion to the exponentials of those values, not to the values."
    return "Its name suggests a log." if scale != "plain" and has_word(column, _LOG) else ""


def _scale_in_the_counts(name: str, rows: Sample, spec: ModelSpec, progress: Progress) -> str | None:
    """“plain” or “log”, where the counts bear out one reading of the column and rule out the other."""
    rows = rows.take(np.flatnonzero(rows.frame.columns[name] > 0))
    if not len(rows.y) or not (screen := Screen.of(rows, rows.formula.count, spec)):
        return None
    values = screen.sample.frame.columns[name]
    if not np.ptp(values):
        return None
    as_log, as_plain = (Slope.of(screen.fit(progress, term=x), x) for x in (values, np.log(values)))
    for scale, own, other in (("log", as_log, as_plain), ("plain", as_plain, as_log)):
        if (
            own.is_near_one
            and not other.is_near_one
            and other.p_against(1) < _CLEAR
            and own.p_against(0) < 0.01
        ):
            return scale
    return None


def _is_rounded(values: Floats) -> bool:
    """To two decimals, as measurements are and logs seldom are."""
    return bool(np.allclose(values, values.round(2), rtol=0, atol=1e-6))


def _span(values: Floats) -> str:
    return f"{values.min():,.4g} to {values.max():,.6g}".replace("-", "−")


def _is_it_an_exposure(spec: ModelSpec, name: str, values: Floats, signs: str) -> Doubt:
    text = (
        f"An offset must already be a log, and {quoted(name)} has values from {_span(values)}. {signs} Is it "
        "an exposure, such as a time or a population, whose log should be taken?"
    )
    answers: list[Answer[Change]] = [Answer("Leave it out", replace(spec, offset=None), "leave out --offset")]
    if not spec.exposure:
        moved = replace(spec, offset=None, exposure=name)
        answers = [Answer("Use it as the exposure", moved, f"--exposure {shlex.quote(name)}")]
    if values.max() <= LARGEST_OFFSET:
        answers.append(as_it_is("It is already a log", spec, name, "offset"))
    return Question(text, answers, name)


def _is_it_an_offset(spec: ModelSpec, name: str, values: Floats, signs: str) -> Doubt:
    text = (
        f"The model takes the log of an exposure, and {quoted(name)} has values from {_span(values)}. "
        f"{signs} Is it already a log, to be used as an offset?"
    )
    left_out = replace(spec, exposure=None)
    answers: list[Answer[Change]] = [Answer("Leave it out", left_out, "leave out --exposure")]
    if spec.offset in (None, name):
        answers = [
            Answer("Use it as the offset", replace(left_out, offset=name), f"--offset {shlex.quote(name)}")
        ]
    if values.min() > 0:
        answers.append(as_it_is("It is not a log", spec, name, "exposure"))
    return Question(text, answers, name)
