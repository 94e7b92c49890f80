"""Whether one column's groups lie within another's, judged from the data before any model is fitted."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from engine.arrays import Floats, Indices
from engine.data.dataset import Column, Dataset, Kind
from engine.data.names import has_word
from engine.data.numbering import numbered, renumbered

_TIME = r"time|date|day|week|month|quarter|year|yr|period|wave|season"
_NEARLY_ALL = 0.8
_FIRST_LOOK = 20_000
"""Rows. The window asks about several columns for one menu, and most answers show early."""


def _values(dataset: Dataset, names: Sequence[str], first: int | None = None) -> dict[str, Floats]:
    """Of the rows that have them all."""
    values = {name: dataset.column(name).values[:first] for name in names}
    rows = dataset.passing[:first] & ~np.any([np.isnan(own) for own in values.values()], axis=0)
    return values if rows.all() else {name: own[rows] for name, own in values.items()}


def _codes(values: Mapping[str, Floats], group: Sequence[str]) -> Indices:
    """In ascending order of the labels."""
    codes, *others = (numbered(values[name])[1] for name in group)
    for inner in others:
        codes = renumbered(codes * _count(inner) + inner)[1]
    return codes


def _count(codes: Indices) -> int:
    return int(codes.max(initial=-1)) + 1


def count_groups(dataset: Dataset, group: Sequence[str]) -> int:
    return _count(_codes(_values(dataset, group), group))


def is_constant_within(dataset: Dataset, columns: Sequence[str], group: Sequence[str]) -> bool:
    def holds(first: int | None) -> bool:
        values = _values(dataset, [*columns, *group], first)
        codes = _codes(values, group)
        example = np.empty(_count(codes))
        for name in set(columns) - set(group):
            example[codes] = values[name]
            if not np.array_equal(example[codes], values[name]):
                return False
        return True

    return set(columns) <= set(group) or (holds(_FIRST_LOOK) and holds(None))


def lies_within(dataset: Dataset, inner: Sequence[str], outer: Sequence[str]) -> bool:
    """Whether each inner group is in one outer group, and some share one."""
    return is_constant_within(dataset, outer, inner) and not is_constant_within(dataset, inner, outer)


def labels_restart(dataset: Dataset, inner: str, outer: Sequence[str]) -> bool:
    """Whether the labels run from the first in each outer group, as plots 1, 2, 3 do at every site.

    Crossed groups can look the same, so only the user can tell. Groups followed over time are not doubted.
    """
    columns = [dataset.column(name) for name in (inner, outer[-1])]
    if any(own.kind is Kind.DATE or has_word(own, _TIME) for own in columns) or not _is_serial(columns[0]):
        return False
    values = _values(dataset, [inner, *outer])
    labels, owners = _codes(values, [inner]), _codes(values, outer)
    if min(_count(labels), _count(owners)) < 2:
        return False
    owners, labels = np.divmod(renumbered(owners * _count(labels) + labels)[0], _count(labels))
    last = np.zeros(_count(owners), np.intp)
    np.maximum.at(last, owners, labels)
    return bool(np.mean(np.bincount(owners) == last + 1) >= _NEARLY_ALL)


def _is_serial(column: Column) -> bool:
    """Numbers, or labels such as “P1” and “tank A” that differ only in a last number or letter."""
    return len({re.sub(r"(\d+|\b[^\W\d])$", "", level) for level in column.levels}) <= 1
