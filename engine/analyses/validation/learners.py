"""The tree learners, and how one is trained on a fold."""

import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from engine.analyses.validation import trees
from engine.analyses.validation.features import Encoder, Inputs
from engine.analyses.validation.splits import Units, draw_observations, make_splitter
from engine.arrays import Floats, Indices
from engine.errors import InputError
from engine.fitting.threads import map_blocks
from engine.formula.sample import Frame, Sample
from engine.progress import Progress
from engine.report.wording import capitalised

TUNING_SHARE = 0.2
_FEWEST_TUNING_UNITS = 5
_PREDICTED_AT_ONCE = 16_384
_importing = threading.Lock()


@dataclass(frozen=True)
class Learner:
    name: str
    label: str
    """For the middle of a sentence."""
    help: str
    module: str
    most_observations: int
    """With more observations than this, it trains on a random sample of them."""
    train: Callable[[trees.Training], trees.Rate]

    @property
    def short_label(self) -> str:
        return capitalised(self.label)


LEARNERS = {
    learner.name: learner
    for learner in (
        Learner(
            "tree",
            "decision tree",
            "Splits the rows by a few yes-or-no questions, and predicts each group's mean.",
            "sklearn.tree",
            25_000,
            trees.train_tree,
        ),
        Learner(
            "forest",
            "random forest",
            "Averages many trees, each grown on a random selection of the rows.",
            "sklearn.ensemble",
            50_000,
            trees.train_forest,
        ),
        Learner(
            "adaboost",
            "AdaBoost",
            "Grows trees in turn, each paying more heed to the rows that were predicted worst.",
            "sklearn.ensemble",
            10_000,
            trees.train_adaboost,
        ),
        Learner(
            "xgboost",
            "XGBoost",
            "Grows small trees in turn, each correcting what the others left. Often the most accurate.",
            "xgboost",
            100_000,
            trees.train_xgboost,
        ),
    )
}


def learner_named(name: str) -> Learner:
    if name not in LEARNERS:
        raise InputError(f"There is no learner called “{name}”. The learners are {', '.join(LEARNERS)}.")
    return LEARNERS[name]


def load_library(learner: Learner) -> str:
    """Empty, or why it cannot be used."""
    try:
        with _importing:  # a cancelled job may still be importing it, which leaves the module incomplete
            import_module(learner.module)
    except (ImportError, OSError, ValueError):  # XGBoost's own error is a ValueError
        cure = "Install Countwise again."
        if sys.platform == "darwin" and learner.name == "xgboost":
            cure = "It needs OpenMP: run “brew install libomp” in Terminal, and start Countwise again."
        return f"Its library could not be loaded. {cure}"
    return ""


class Trained:
    def __init__(
        self, learner: Learner, inputs: Inputs, sample: Sample, units: Units, seed: int, progress: Progress
    ) -> None:
        """`units` describes the rows of `sample`."""
        rows = draw_observations(units.frequencies, learner.most_observations, np.random.default_rng(seed))
        drawn = sample.take(rows)
        self.sample = replace(drawn, weights=drawn.sampling_weights)
        """What it was trained on. A row is repeated as often as its frequency weight says."""
        frame, y = self.sample.frame, self.sample.y
        self._progress, self._encoder = progress, Encoder(inputs, frame, y)
        training = trees.Training(
            self._encoder.examples(self.sample),
            lambda: _tuning_split(inputs, self.sample, units.take(rows, np.ones(len(rows))), seed),
            seed,
            progress,
        )
        self._rate = learner.train(training) if y.any() else lambda x, progress: np.zeros(len(x))

    def mean(self, frame: Frame) -> Floats:
        def predict(start: int) -> Floats:
            part = frame.take(slice(start, start + _PREDICTED_AT_ONCE))
            rate = self._rate(self._encoder.matrix(part), self._progress)
            return (rate.clip(max=1) if self.sample.has_total else rate) * self._encoder.exposure(part)

        starts = range(0, frame.n_rows, _PREDICTED_AT_ONCE)
        return np.concatenate(map_blocks(predict, starts, frame.n_rows, self._progress))


def _tuning_split(inputs: Inputs, sample: Sample, units: Units, seed: int) -> trees.TuningSplit | None:
    """Split as the folds are, or tuning would reward a learner for memorising clusters and times."""
    if units.count < _FEWEST_TUNING_UNITS:
        return None
    parts: list[Indices] = list(map(np.flatnonzero, make_splitter(units, 1, TUNING_SHARE, seed).split(0)))
    grown, checked = map(sample.take, parts)
    if not grown.y.any() or not checked.n:
        return None
    encoder = Encoder(inputs, grown.frame, grown.y)
    return encoder.examples(grown), encoder.examples(checked)
