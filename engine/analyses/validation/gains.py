"""Whether each learner predicts better than the best count model by more than noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from engine.analyses.validation.entries import Entry
from engine.analyses.validation.plan import Plan
from engine.analyses.validation.splits import numbered
from engine.arrays import Floats, Indices
from engine.inference.hypotheses.paired import Difference, holm, paired_difference, ratio_interval
from engine.inference.hypotheses.result import LEVEL
from engine.inference.scores import misses

_SAME = 1e-7


@dataclass(frozen=True)
class Gain:
    learner: Entry
    model: Entry
    difference: Difference
    """The model's mean squared error minus the learner's."""
    p: float | None
    """Holm-adjusted for the number of learners."""

    @property
    def share(self) -> float | None:
        """The fall in mean squared error, as a share of the model's."""
        return self.difference.mean / self.model.test.rmse**2 if self.model.test.rmse else None

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval of `share`. It cannot pass 100%, and may have no lower end."""
        if self.model.plan.spec.plain_scores:
            ends, rmse = self.difference.interval, self.model.test.rmse
            return (ends[0] / rmse**2, min(ends[1] / rmse**2, 1.0)) if ends and rmse else None
        ends = ratio_interval(_losses(self.learner), _losses(self.model), *_pairing(self.model.plan))
        return (1 - ends[1], 1 - ends[0]) if ends and ends != (0, math.inf) else None

    @property
    def finding(self) -> Literal["better", "worse", "within noise", "cannot tell"]:
        if self.p is None:
            return "cannot tell"
        return "within noise" if self.p >= LEVEL else "better" if self.difference.mean > 0 else "worse"


def ranked(entries: Sequence[Entry]) -> list[Entry]:
    """The entries that have scores, lowest test RMSE first."""
    return sorted((entry for entry in entries if not entry.failed), key=lambda entry: entry.test.rmse or 0)


def compare(first: Entry, second: Entry) -> Difference:
    """The first's mean squared error minus the second's, on the folds that they share."""
    differences = _losses(first) - _losses(second)
    if np.allclose(first.mean, second.mean, rtol=_SAME, atol=0):  # rounding is no gain, however steady
        differences[:] = 0
    return paired_difference(differences, *_pairing(first.plan))


def _losses(entry: Entry) -> Floats:
    return misses(entry.plan.y, entry.mean) ** 2


def _pairing(plan: Plan) -> tuple[Floats, Indices | None, float]:
    return plan.weights, _groups(plan), plan.weights.sum() / plan.n_train


def learner_gains(entries: Sequence[Entry]) -> tuple[Gain, ...]:
    model = next((entry for entry in ranked(entries) if not entry.is_learner), None)
    learners = [entry for entry in entries if entry.is_learner and not entry.failed]
    if model is None or not learners:
        return ()
    differences = [compare(model, learner) for learner in learners]
    adjusted = holm([difference.p for difference in differences])
    return tuple(
        Gain(learner, model, difference, p)
        for learner, difference, p in zip(learners, differences, adjusted, strict=True)
    )


def _groups(plan: Plan) -> Indices | None:
    """Test rows whose errors may move together: a cluster, or a run of neighbouring times."""
    units = plan.units
    if units.clusters is not None:
        return units.clusters[plan.rows]
    if units.times is None:  # a row with a sampling weight is one unit, however large its weight
        return plan.rows if plan.sample.has_sampling_weights else None
    times = numbered(units.times[plan.rows])
    count = int(times.max()) + 1
    runs = min(count, max(5, round(math.sqrt(count))))
    return np.asarray(times * runs // count)
