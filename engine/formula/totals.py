"""What an outcome could be counted out of, by its values alone."""

import numpy as np

from engine.data.dataset import Dataset, Kind

_MOST_COLUMNS = 6
_FIRST_LOOK = 1_000


def possible_totals(dataset: Dataset, outcome: str) -> list[str | int]:
    """Columns of counts that it never exceeds, and then its own largest value."""
    own = dataset.column(outcome)
    if not own.is_numeric or not 1 <= (largest := np.fmax.reduce(own.values, initial=0)) < np.inf:
        return []
    y, first = own.values, slice(_FIRST_LOOK)
    columns = [
        other.name
        for other in dataset.columns
        if other.kind is Kind.COUNT
        and other is not own
        and not (y[first] > other.values[first]).any()
        and not (y > other.values).any()
    ]
    return [*columns[:_MOST_COLUMNS], int(largest)]
