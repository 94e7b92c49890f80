"""Which of many starts deserve a run on the marginal likelihood, where every step is dear.

Each is first followed with the groups' effects held where the best fit so far puts them, which makes the rows
independent. Starts that end at the same height there are taken to share a maximum.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from engine.arrays import Floats
from engine.fitting.independent.likelihood import Likelihood
from engine.fitting.independent.runs import Runs
from engine.fitting.independent.starts import Parts, assemble
from engine.fitting.optimiser.objective import Point
from engine.progress import Progress

_SAME_HEIGHT = 0.005


class Screen:
    def __init__(self, held: Likelihood, best: Mapping[str, Floats], progress: Progress) -> None:
        self._held, self._best, self._progress = held, best, progress
        self._runs = Runs(held)
        self._heights = [end.loglik for end in self._ends([best])]

    def passed(self, starts: Sequence[Parts]) -> Iterator[Parts]:
        """A start for each new height, moved to where it was reached."""
        for start, end in zip(starts, self._ends(starts), strict=True):
            if end.loglik == -np.inf:
                yield start
            elif all(abs(end.loglik - height) > _SAME_HEIGHT for height in self._heights):
                self._heights.append(end.loglik)
                yield {**self._best, **{part: end.theta[span] for part, span in self._held.spans.items()}}

    def _ends(self, starts: Sequence[Parts]) -> Iterator[Point]:
        """With nothing that it could beat, a run stops within 0.001 of its maximum."""
        thetas = (assemble(self._held, start) for start in starts)
        return (end.point for end in self._runs.follow(thetas, lambda: np.inf, self._progress, True))
