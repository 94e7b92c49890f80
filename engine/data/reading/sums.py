"""Whether some rows of a table hold the sums of others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Indices, Mask
from engine.data.dataset import Column
from engine.progress import Progress


@dataclass(frozen=True, eq=False)
class Label:
    text: str
    column: int
    rows: Indices


@dataclass(frozen=True, eq=False)
class Evidence:
    """For each label, how many columns of numbers there are in which its rows…"""

    stating: Floats
    """…hold something other than zero,"""
    fitting: Floats
    """…equal the sum of the rows before them, after them, or of all,"""
    proving: Floats
    """…and sum two rows or more, since any repeated value is the sum of one row."""
    amount: Floats
    """What its rows come to in those last columns; infinite if they hold fractions."""


def same(stated: Floats, sums: Floats) -> Mask:
    """Whole numbers add up exactly; others only to within their rounding."""
    close: Mask = np.abs(stated - sums) <= np.abs(sums) * np.where(sums == np.floor(sums), 1e-12, 1e-4)
    return close


def evidence_of_sums(
    labels: Sequence[Label], labelled: Mask, columns: Sequence[Column], progress: Progress
) -> Evidence:
    """`labelled` marks every row that may be a total. Rows past its end are not looked at."""
    marked = np.flatnonzero(labelled)
    edges = np.concatenate([[0], marked, [len(labelled) - 1]])
    places = [np.searchsorted(marked, label.rows) for label in labels]
    found = Evidence(*np.zeros((4, len(labels))))
    for values in (column.values[: len(labelled)] for column in columns if column.is_numeric):
        progress.check()
        finite = np.where(np.isfinite(values), values, 0)
        observed, whole = np.where(labelled, 0, finite), finite.sum()
        sums = _stretches(observed, edges)
        progress.check()
        terms = _stretches((observed != 0).astype(float), edges)
        progress.check()
        matches = same(finite[marked], sums) & ~np.isnan(values[marked])
        fits, proves = matches.max(axis=0), (matches & (terms >= 2)).max(axis=0)
        for position, (label, at) in enumerate(zip(labels, places, strict=True)):
            progress.check()
            if 2 * len(at) > len(labelled):  # totals never outnumber their parts
                continue
            stated = finite[label.rows]
            # Zeros fit wherever the rows beside them are zero too, so the others must fit by themselves.
            fit = fits[at].mean() >= 0.8 and fits[at][stated != 0].sum() >= 0.8 * np.count_nonzero(stated)
            found.stating[position] += stated.any()
            found.fitting[position] += fit
            if proves[at].any() if fit else _is_margin(finite, whole, label, columns):
                found.proving[position] += 1
                found.amount[position] += (
                    np.inf if (stated > np.floor(stated)).any() else np.abs(stated).sum()
                )
    return found


def _stretches(values: Floats, edges: Indices) -> Floats:
    """For each inner edge: the sum since the previous edge, up to the next, from the top, and of all."""
    running = np.cumsum(values)[edges]
    running[0] = 0
    between = np.diff(running)
    return np.array([between[:-1], between[1:], running[1:-1], np.full(len(edges) - 2, running[-1])])


def _is_margin(values: Floats, whole: float, label: Label, columns: Sequence[Column]) -> bool:
    """As when a table lists men, women and the total for every place, in any order."""
    stated = values[label.rows].sum(keepdims=True)
    if not (1 < len(label.rows) <= len(values) / 3 and stated[0] > 0 and same(stated, whole - stated)[0]):
        return False
    for column in columns:
        keys, groups = np.unique(column.values[: len(values)], return_inverse=True)
        totals = np.bincount(groups[label.rows], values[label.rows], len(keys)).astype(float)
        if np.count_nonzero(totals) > 1 and same(totals, np.bincount(groups, values) - totals).all():
            return True
    return False
