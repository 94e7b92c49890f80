"""Whether a table looks as if it needs reshaping. This only makes an offer, and a ready table gets none."""

import re
from dataclasses import dataclass

import numpy as np

from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing.edits import Reshaping
from engine.data.editing.grouping import GroupRows, Period
from engine.data.editing.stacking import StackColumns
from engine.data.names import has_word
from engine.wording import quoted_list

_FEWEST_EVENTS = 20
_FEWEST_WIDE = 3
_MOST_GROUPS = 30
_OF_AN_EVENT = "id|code|ref|age|year|hour|lat|latitude|lon|long|longitude|easting|northing|zip|postcode"
_OF_A_UNIT = (
    f"{_OF_AN_EVENT}|x|y|n|counts?|total|cases|deaths|events|visits|pop|population|exposure|effort|size|area|"
    "time|years|months?|weeks?|days?|hours|income|score|dose|weight|height|base|baseline"
)
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?"
_TIME_NAME = re.compile(
    rf"(\D*?)(?:(?:19|20)\d\d(?:[-/_ ]?[qm]?\d\d?){{0,2}}|{_MONTH}(?:[-/_ ]?\d{{2,4}})?)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Suggestion:
    text: str
    edit: Reshaping


def suggestion(dataset: Dataset) -> Suggestion | None:
    if wide := _named_for_times(dataset) or _alike_counts(dataset):
        text = f"If {quoted_list(wide, most=2)} count the same kind of thing, stack them to compare them."
        return Suggestion(text, StackColumns(wide))
    if edit := list_of_events(dataset):
        return Suggestion("No column holds counts. If each row is one event, count the rows.", edit)
    return None


def _named_for_times(dataset: Dataset) -> tuple[str, ...]:
    stems: dict[str, list[str]] = {}
    for column in dataset.columns:
        if column.kind is Kind.COUNT and (found := _TIME_NAME.fullmatch(column.name)):
            stems.setdefault(found[1], []).append(column.name)
    names = max(stems.values(), key=len, default=[])
    is_wide = len(names) >= _FEWEST_WIDE and not any(_is_indicator(dataset.column(name)) for name in names)
    return tuple(names) if is_wide else ()


def _alike_counts(dataset: Dataset) -> tuple[str, ...]:
    """Nothing but a name for each row, some groups, and a block of small counts side by side."""
    places = [place for place, column in enumerate(dataset.columns) if column.is_numeric]
    block = [dataset.columns[place] for place in places]
    if len(block) < _FEWEST_WIDE or places[-1] - places[0] >= len(block):
        return ()
    if not any(len(column.levels) == dataset.n_rows for column in dataset.columns):
        return ()
    for column in block:
        is_small = np.fmin.reduce(column.values) <= 1
        if (
            column.kind is not Kind.COUNT
            or not is_small
            or _is_indicator(column)
            or has_word(column, _OF_A_UNIT)
        ):
            return ()
    return tuple(column.name for column in block)


def _is_indicator(column: Column) -> bool:
    return not (column.values > 1).any()


def list_of_events(dataset: Dataset) -> GroupRows | None:
    numbers = [column for column in dataset.columns if column.is_numeric]
    if dataset.n_rows < _FEWEST_EVENTS or not all(has_word(column, _OF_AN_EVENT) for column in numbers):
        return None
    time = next((column for column in dataset.columns if column.kind is Kind.DATE), None)
    by = tuple(column.name for column in dataset.columns if 1 < len(column.levels) <= _MOST_GROUPS)[:1]
    if time:
        return GroupRows(by, time.name, usual_period(time))
    return GroupRows(by) if by and not numbers else None


def usual_period(dates: Column) -> Period:
    """The longest that gives a series of some length."""
    days = np.fmax.reduce(dates.values) - np.fmin.reduce(dates.values)
    return "month" if days > 540 else "week" if days > 120 else "day"
