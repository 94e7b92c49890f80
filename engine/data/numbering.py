"""The different values of a column, and each row's place among them. Counting beats hashing and sorting."""

import numpy as np

from engine.arrays import Floats, Indices

_MOST_CODES_A_ROW = 4


def renumbered(codes: Indices) -> tuple[Indices, Indices]:
    """As `np.unique` with its inverse, for whole numbers from 0."""
    size = int(codes.max(initial=0)) + 1
    if size > _MOST_CODES_A_ROW * len(codes):
        import pandas as pd

        places, distinct = pd.factorize(codes, sort=True)
        return distinct, places
    occurs = np.zeros(size, bool)
    occurs[codes] = True
    return np.flatnonzero(occurs), codes if occurs.all() else (np.cumsum(occurs) - 1)[codes]


def numbered(values: Floats) -> tuple[Floats, Indices]:
    """The same for any values; a missing one gets −1."""
    is_small = len(values) > 0 and values.min() >= 0 and values.max() < _MOST_CODES_A_ROW * len(values)
    if is_small and ((whole := values.astype(np.intp)) == values).all():
        present, codes = renumbered(whole)
        return present.astype(float), codes
    import pandas as pd

    codes, distinct = pd.factorize(values, sort=True)
    return distinct, codes


def whole_codes(values: Floats) -> Indices:
    """A category's values as positions; a missing one gets −1."""
    return np.asarray(np.fmax(values, -1).astype(np.intp))
