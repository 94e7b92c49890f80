"""What print calls a column: the user's label and unit, or else its name.

Labels are no part of the data or of a fit, so changing one refits nothing. They are put in force while
a section is written, as a language is for `gettext`. Text that is kept with a fit must not use them.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import MappingProxyType
from typing import TypeAlias

from engine.wording import joined, quoted


@dataclass(frozen=True)
class Label:
    text: str = ""
    unit: str = ""


Labels: TypeAlias = Mapping[str, Label]
"""By the name of the column."""

NO_LABELS: Labels = MappingProxyType({})
_REGULAR_PLURAL = re.compile(r"^([a-z-]{2,}(?:[^\Wsiue]|[^\Wihxs]e))s\b")
"""A first word such as "years" or "metres", but not "ms", "inches" or "species"."""
_in_force = ContextVar("labels", default=NO_LABELS)


@contextmanager
def labelled(labels: Labels) -> Iterator[None]:
    """Add to the labels in force, on this thread."""
    token = _in_force.set({**in_force(), **labels})
    try:
        yield
    finally:
        _in_force.reset(token)


def in_force() -> Labels:
    return _in_force.get()


def label_of(column: str) -> str:
    """For a caption, a heading or a cell."""
    return in_force().get(column, Label()).text or column


def unit_of(column: str) -> str:
    return in_force().get(column, Label()).unit


def named(column: str) -> str:
    """For a sentence, in quotation marks."""
    return quoted(label_of(column))


def named_list(columns: Iterable[str], conjunction: str = "and", most: int | None = None) -> str:
    return joined([named(column) for column in columns], conjunction, most)


def titled(column: str) -> str:
    """For an axis, or a heading over the column's own values: "Water temperature (°C)"."""
    unit = unit_of(column)
    return f"{label_of(column)} ({unit})" if unit else label_of(column)


def with_unit(column: str, number: str) -> str:
    """An amount of the column: "10 °C", "5%", "1 year"."""
    unit = _REGULAR_PLURAL.sub(r"\1", unit_of(column)) if number == "1" else unit_of(column)
    return f"{number} {unit}" if unit not in ("", "%", "°") else number + unit
