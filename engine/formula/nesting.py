"""Whether one column's groups lie within another's, judged from the data before any model is fitted."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.arrays import Indices
from engine.data.dataset import Column, Dataset, Kind
from engine.data.names import has_word

_TIME = r"time|date|day|week|month|quarter|year|yr|period|wave|season"
_NEARLY_ALL = 0.8
_FIRST_LOOK = 20_000
"""Rows. The window asks about several columns for one menu, and most answers show early."""


def _codes(dataset: Dataset, *groups: Sequence[str], first: int | None = None) -> list[Indices]:
    """For each grouping, over the rows that have them all, in ascending order of the labels."""
    values = {name: dataset.column(name).values[:first] for group in groups for name in group}
    rows = dataset.passing[:first] & ~np.any([np.isnan(own) for own in values.values()], axis=0)
    found = []
    for group in groups:
        codes = np.zeros(rows.sum(), np.intp)
        for place, name in enumerate(group):
            own, labels = pd.factorize(values[name][rows], sort=True)
            codes = pd.factorize(codes * len(labels) + own, sort=True)[0] if place else own
        found.append(codes)
    return found


def _count(codes: Indices) -> int:
    return int(codes.max(initial=-1)) + 1


def count_groups(dataset: Dataset, group: Sequence[str]) -> int:
    return _count(*_codes(dataset, group))


def is_constant_within(dataset: Dataset, columns: Sequence[str], group: Sequence[str]) -> bool:
    def holds(first: int | None) -> bool:
        values, codes = _codes(dataset, columns, group, first=first)
        example = np.empty(_count(codes), np.intp)
        example[codes] = values
        return np.array_equal(example[codes], values)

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
    labels, owners = _codes(dataset, [inner], outer)
    if min(_count(labels), _count(owners)) < 2:
        return False
    owners, labels = np.divmod(pd.unique(owners * _count(labels) + labels), _count(labels))
    last = np.zeros(_count(owners), np.intp)
    np.maximum.at(last, owners, labels)
    return bool(np.mean(np.bincount(owners) == last + 1) >= _NEARLY_ALL)


def _is_serial(column: Column) -> bool:
    """Numbers, or labels such as “P1” and “tank A” that differ only in a last number or letter."""
    return len({re.sub(r"(\d+|\b[^\W\d])$", "", level) for level in column.levels}) <= 1
