"""The questions about one column, and what each answer does to it.

Until then the column stays as typed: its levels stay apart, and cells that could be two values are bad cells.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from engine.arrays import Indices
from engine.data.dataset import Column, Kind
from engine.data.editing import recode
from engine.data.numbering import whole_codes
from engine.data.reading.cells import numeric_kind
from engine.data.reading.dates import EXCEL_EPOCH, read_date, spoken
from engine.data.reading.levels import DITTO_MARKS
from engine.data.reading.missing import MISSING_LEVELS, ZERO_LIKE
from engine.data.reading.numbers import code_like, read_number
from engine.data.reading.options import ANSWERS, Doubt
from engine.wording import quoted, quoted_list

_LABELLED_CODE = re.compile(r"-?\d+(?:\.\d+)? \(.").match
_READERS: dict[str, Callable[[str], tuple[float, ...]]] = {"decimal": read_number, "date-order": read_date}
_MOST_MARKED = 1_000


class _Evidence(NamedTuple):
    question: str
    texts: list[str]
    """The levels or bad cells in question."""
    answers: Mapping[str, str] = {}
    """Where they are not the topic's usual ones."""


def doubt_about(column: Column, topic: str, row_numbers: Indices) -> Doubt | None:
    """None if the column, as it now stands, gives no cause."""
    if not (found := _evidence(column, topic)):
        return None
    texts = set(found.texts)
    rows = [row for row, text in column.bad_cells.items() if text in texts]
    if codes := [code for code, level in enumerate(column.levels) if level in texts]:
        rows = np.flatnonzero(np.isin(column.values, codes))[:_MOST_MARKED].tolist()
    text = f"In {quoted(column.name)}, {found.question}"
    numbers = row_numbers[rows[:_MOST_MARKED]].tolist()
    return Doubt(topic, column.name, text, found.answers or ANSWERS[topic], numbers)


def answered(column: Column, topic: str, answer: str) -> Column:
    """The column under one of the topic's `ANSWERS`."""
    column = replace(column, doubts=tuple(other for other in column.doubts if other != topic))
    if not (found := _evidence(column, topic)):
        return column
    match topic, answer:
        case "case", "merge":  # the commonest spelling names the level
            counts = np.bincount(whole_codes(column.values) + 1, minlength=len(column.levels) + 1)
            rows = dict(zip(column.levels, counts[1:], strict=True))
            names = {
                level: max(own, key=rows.__getitem__) for own in _differing_in_case(column) for level in own
            }
            return recode.relevel(column, [names.get(level, level) for level in column.levels])
        case "na", "missing":
            return reduce(recode.declare_missing, found.texts, column)
        case "ditto", "above":
            is_mark = np.isin(column.values, [column.levels.index(mark) for mark in found.texts])
            above = np.maximum.accumulate(np.where(is_mark, 0, np.arange(len(is_mark))))
            return recode.settled(replace(column, values=column.values[above]))
        case "codes", "numbers":
            return recode.settled(recode.change_kind(column, Kind.NUMBER))
        case "serial", "dates":
            return replace(column, kind=Kind.DATE, values=column.values - EXCEL_EPOCH)
        case "dash" | "labelled", "missing":
            return _with_values(column, dict.fromkeys(found.texts, math.nan))
        case "dash", "zero":
            return _with_values(column, dict.fromkeys(found.texts, 0.0))
        case "labelled", "values":
            return _with_values(column, {text: float(text.split()[0]) for text in found.texts})
        case "decimal" | "date-order", _:
            read_cell, at = _READERS[topic], list(ANSWERS[topic]).index(answer)
            values_of = {text: read_cell(text)[at] for text in found.texts}
            return _with_values(column, {text: v for text, v in values_of.items() if not math.isnan(v)})
    return column


def _evidence(column: Column, topic: str) -> _Evidence | None:
    bad = list(dict.fromkeys(column.bad_cells.values()))
    if topic == "case" and (groups := _differing_in_case(column)):
        question = f"{quoted_list(groups[0])} differ only in letter case. Are such levels the same?"
        return _Evidence(question, [level for group in groups for level in group])
    if topic == "na" and (texts := sorted(MISSING_LEVELS.intersection(column.levels))):
        return _Evidence(f"does {quoted_list(texts)} mark a missing value, or name a level?", texts)
    if topic == "ditto" and (texts := sorted(DITTO_MARKS.intersection(column.levels))):
        return _Evidence(f"is {texts[0]} a ditto mark, which stands for the cell above?", texts)
    if topic == "codes" and (texts := code_like(column.levels)):
        return _Evidence(
            f"are values such as {quoted_list(texts[:2])} codes for categories, or numbers?", texts
        )
    if topic == "serial" and column.is_numeric and len(days := column.values[~np.isnan(column.values)]):
        return _Evidence(f"is {days[0]:.15g} Excel’s number for {spoken(days[0] - EXCEL_EPOCH)}?", [])
    if topic == "dash" and (texts := [text for text in bad if text in ZERO_LIKE]):
        return _Evidence(f"is {quoted_list(texts)} a zero, or a missing value?", texts)
    if topic == "labelled" and (texts := [text for text in bad if _LABELLED_CODE(text)]):
        return _Evidence(f"does {quoted_list(texts)} stand for a missing value?", texts)
    if topic in ("decimal", "date-order") and bad and (column.kind is Kind.DATE) == (topic == "date-order"):
        return _readings(topic, bad)
    return None


def _readings(topic: str, bad: list[str]) -> _Evidence | None:
    readings = np.array(list(map(_READERS[topic], bad)))
    fits = ~np.isnan(readings)
    if not fits.any():
        return None
    offered = np.flatnonzero(2 * fits.sum(axis=0) >= fits.sum(axis=0).max())
    example = int(fits[:, offered].sum(axis=1).argmax())
    answers = {}
    for at in offered.tolist():
        (word, label), value = list(ANSWERS[topic].items())[at], readings[example, at]
        shown = "unreadable" if np.isnan(value) else f"{value:.15g}" if topic == "decimal" else spoken(value)
        answers[word] = f"{label}: {shown}"
    what = (
        "what is the decimal mark in" if topic == "decimal" else "what is the order of day, month and year in"
    )
    texts = [text for text, fit in zip(bad, fits.any(axis=1), strict=True) if fit]
    return _Evidence(f"{what} {quoted(bad[example])}?", texts, answers)


def _differing_in_case(column: Column) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for level in column.levels:
        groups.setdefault(level.casefold(), []).append(level)
    return [group for group in groups.values() if len(group) > 1]


def _with_values(column: Column, meanings: Mapping[str, float]) -> Column:
    """Give values to the bad cells that hold these texts."""
    values, rows = column.values.copy(), [row for row, text in column.bad_cells.items() if text in meanings]
    values[rows] = [meanings[column.bad_cells[row]] for row in rows]
    bad_cells = {row: text for row, text in column.bad_cells.items() if text not in meanings}
    kind = numeric_kind(values) if column.is_numeric else column.kind
    return replace(column, kind=kind, values=values, bad_cells=bad_cells)
