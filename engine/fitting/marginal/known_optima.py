"""The maxima that a search has found. Most starts lead to one, and need not be followed to the top."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from engine.arrays import Floats
from engine.fitting.optimiser.objective import Point

_LEAST_CURVATURE = 0.1  # in every whitened direction; a flatter top may be a ridge or an edge
_NEAR, _NEAR_SHARE_OF_L = 0.3, 0.3
_FALL, _FALL_PER_ROW = 1.0, 0.002


class Reached(Exception):
    def __init__(self, optimum: Point) -> None:
        self.optimum = optimum


class KnownOptima:
    def __init__(self, columns_of_l: Sequence[slice], n_rows: int) -> None:
        self._columns_of_l = columns_of_l
        self._l, self._fall = slice(columns_of_l[0].start, None), max(_FALL, _FALL_PER_ROW * n_rows)
        self._found: list[Point] = []
        self._is_watching = False

    def add(self, point: Point) -> None:
        """If the run that ended there converged, on a clear peak."""
        if np.linalg.eigvalsh(-point.hessian)[0] > _LEAST_CURVATURE and point.score @ point.score < 1e-6:
            self._found.append(point)

    @contextmanager
    def watched(self) -> Iterator[None]:
        self._is_watching = True
        try:
            yield
        finally:
            self._is_watching = False

    def check(self, theta: Floats) -> None:
        """Ends a watched run that steps this close to an optimum."""
        theta = theta.copy()
        for span in self._columns_of_l:  # the sign of a column means nothing, and an optimum's is positive
            theta[span] *= math.copysign(1, theta[span.start])
        for optimum in self._found if self._is_watching else ():
            gap = theta - optimum.theta
            # An SD of 0 can be a maximum of its own, however close it is.
            has_same_sds = (np.abs(gap[self._l]) <= _NEAR_SHARE_OF_L * np.abs(optimum.theta[self._l])).all()
            if has_same_sds and gap @ gap < _NEAR**2 and -gap @ optimum.hessian @ gap < 2 * self._fall:
                raise Reached(optimum)
