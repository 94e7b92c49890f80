"""The optimiser's runs on one likelihood. No path is followed twice, and many are followed together."""

from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice

import numpy as np

from engine.arrays import Floats
from engine.fitting.independent.likelihood import Likelihood
from engine.fitting.independent.optimum import Optimum
from engine.fitting.independent.stack import Stack, stack_height
from engine.fitting.optimiser.newton import ascent, in_step
from engine.fitting.optimiser.objective import Point
from engine.progress import Progress

# How near a run must come to an earlier path: in root mean square, and in any one row's inflation predictor.
_NEAR, _NEAR_IN_A_ROW = 0.2, 0.8


class Runs:
    def __init__(self, likelihood: Likelihood, is_patient: bool = True, guide: "Runs | None" = None) -> None:
        """Unless it `is_patient`, any run that lingers is given up.

        A `guide` has a cheaper stand-in for the likelihood, and each run starts where the guide's ended.
        """
        self._guide = guide
        self.likelihood, self._is_patient = likelihood, is_patient
        self._ends: dict[bytes, Optimum] = {}
        self._paths: list[tuple[Point, Optimum]] = []
        """Each point that a run passed, with where that run ended."""
        self._passed = np.empty((0, likelihood.size))

    def follow(
        self, starts: Iterable[Floats], to_beat: Callable[[], float], progress: Progress, may_join: bool
    ) -> Iterator[Optimum]:
        """Where each start leads. A run stops early if it cannot win, or lingers at a spurious point.

        If it `may_join`, a run that steps onto an earlier path to a regular optimum is given that optimum.
        """
        if not self._guide:
            yield from self._follow(starts, to_beat, progress, may_join)
            return
        for end in self._guide.follow(starts, to_beat, progress, may_join):
            if end.spurious:  # it is finished only if there is no other
                yield Optimum(self.likelihood, end.point)
            else:
                yield from self._follow([end.point.theta], to_beat, progress, may_join)

    def _follow(
        self, starts: Iterable[Floats], to_beat: Callable[[], float], progress: Progress, may_join: bool
    ) -> Iterator[Optimum]:
        likelihood, starts, stack = self.likelihood, iter(starts), Stack(self.likelihood)
        while some := list(islice(starts, stack_height(likelihood))):
            new = {key: start for start in some if (key := start.tobytes()) not in self._ends}
            if not likelihood.has_random_effects:
                runs = [self._run(start, to_beat(), may_join) for start in new.values()]
                self._ends |= zip(new, in_step(runs, stack.evaluate, progress), strict=True)
            else:
                for key, start in new.items():
                    end = likelihood.maximise(start, progress, to_beat(), self._is_unwanted)
                    self._ends[key] = Optimum(likelihood, end)
            yield from (self._ends[start.tobytes()] for start in some)

    def _run(self, start: Floats, to_beat: float, may_join: bool) -> Generator[Floats, Point, Optimum]:
        run = ascent(self.likelihood, start, to_beat, self._is_unwanted)
        path = [point := (yield next(run))]
        try:
            while True:
                theta = run.send(point)
                if may_join and (end := self._joined(theta, path[-1])):
                    break
                if (point := (yield theta)).loglik > path[-1].loglik:
                    path.append(point)
        except StopIteration as stop:
            end = Optimum(self.likelihood, stop.value)
        self._paths += [(point, end) for point in path]
        self._passed = np.vstack([self._passed, [point.theta for point in path]])
        return end

    def _joined(self, theta: Floats, last: Point) -> Optimum | None:
        """The end of a path that passes near `theta`, and is higher there than the `last` point."""
        gaps, radius = self._passed - theta, min(_NEAR, _NEAR_IN_A_ROW / self.likelihood.reach)
        for place in (np.vecdot(gaps, gaps) < radius**2).nonzero()[0]:
            point, end = self._paths[int(place)]
            if point.loglik >= last.loglik and not end.spurious:
                return end
        return None

    def _is_unwanted(self, point: Point) -> bool:
        return not self._is_patient or Optimum(self.likelihood, point).spurious
