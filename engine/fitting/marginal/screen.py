"""Which of many starts deserve a run on the marginal likelihood, where every step is dear.

Each is first followed with the groups' effects held where the best fit so far puts them, which makes the rows
independent. Starts that end at the same height there are taken to share a maximum.
"""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from engine.arrays import Floats
from engine.fitting.independent.likelihood import Likelihood
from engine.fitting.independent.optimum import Optimum
from engine.fitting.independent.starts import Parts, assemble
from engine.fitting.optimiser.objective import Point
from engine.progress import Progress

_SAME_HEIGHT = 0.005


class Screen:
    def __init__(self, held: Likelihood, best: Mapping[str, Floats], progress: Progress) -> None:
        self._held, self._best, self._progress = held, best, progress
        self._heights = [self._maximise(best).loglik]

    def passed(self, starts: Iterable[Parts]) -> Iterator[Parts]:
        """A start for each new height, moved to where it was reached."""
        for start in starts:
            end = self._maximise(start)
            if end.loglik == -np.inf:
                yield start
            elif all(abs(end.loglik - height) > _SAME_HEIGHT for height in self._heights):
                self._heights.append(end.loglik)
                yield {**self._best, **{part: end.theta[span] for part, span in self._held.spans.items()}}

    def _maximise(self, start: Parts) -> Point:
        """With nothing that it could beat, a run stops within 0.001 of its maximum."""
        held = self._held
        return held.maximise(
            assemble(held, start), self._progress, np.inf, lambda point: Optimum(held, point).spurious
        )
