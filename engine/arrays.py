"""Names for the array types that the engine passes around, and the thinning of an array."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]


def evenly_spaced(length: int, most: int) -> Indices:
    """All the places in an array or, of more than `most`, that many from the first to the last."""
    return np.unique(np.linspace(0, length - 1, most).round()).astype(np.intp)
