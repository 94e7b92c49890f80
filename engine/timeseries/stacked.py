"""Files that hold several series, such as one for each town."""

import shlex
from collections.abc import Collection

import numpy as np

from engine.arrays import Indices
from engine.data.dataset import Dataset, Kind
from engine.progress import Progress
from engine.question import Answer, Question
from engine.spec import ModelSpec

_SHORTEST = 3  # times in an average series; any column with mostly different values would pass for fewer


def evident_series(
    dataset: Dataset, positions: Indices, steps: Indices, taken: Collection[str | None], progress: Progress
) -> str | None:
    """The column with the fewest values that tells apart the rows of every time. Text comes before numbers.

    None if there is no such column, or if two of them divide the rows in different ways.
    """
    fewest, found = np.bincount(steps).max(), []
    for column in dataset.columns:
        progress.check()
        values = column.values[positions]
        if column.name in taken or column.kind is Kind.DATE or not np.all(values == np.floor(values)):
            continue
        distinct, codes = np.unique(values, return_inverse=True)
        if fewest <= len(distinct) <= len(positions) / _SHORTEST and _n_pairs(codes, steps) == len(steps):
            found.append(((column.is_numeric, len(distinct)), column.name, codes))
    if not found:
        return None
    rank, name, codes = min(found, key=lambda one: one[0])
    is_alone = all(_n_pairs(codes, other) == rank[1] for own, _, other in found if own == rank)
    return name if is_alone else None


def series_question(spec: ModelSpec, column: str, needing: str) -> Question[ModelSpec]:
    """Lags and forecasts change the model or its output, so for them the column has to be confirmed."""
    text = (
        f"The times in “{spec.time}” are repeated, and {needing} need one row for each time. Does the file "
        f"hold a series for each value of “{column}”?"
    )
    answer = Answer(
        f"A series for each “{column}”", spec.changed(series=column), f"--series {shlex.quote(column)}"
    )
    return Question(text, [answer], column)


def _n_pairs(first: Indices, second: Indices) -> int:
    return len(np.unique(first * (second.max() + 1) + second))
