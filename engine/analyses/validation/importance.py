"""Permutation importance: how much worse the test rows are predicted when one column is shuffled."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.analyses.validation.splits import draw_observations
from engine.arrays import Floats
from engine.formula.sample import Frame, Sample
from engine.progress import Progress

SHUFFLED_OBSERVATIONS = 20_000
"""For each column, over all folds and repeats."""
MOST_REPEATS = 10
_MOST_IN_ALL, _FEWEST_IN_FOLD = 400_000, 50
_PREDICTED_AT_ONCE = 32_000


@dataclass(frozen=True, eq=False)
class Shuffled:
    """Mean squared errors on the same test observations of one fold."""

    n: int
    intact: float
    by_column: Floats


@np.errstate(over="ignore", invalid="ignore")
def shuffle_columns(
    mean: Callable[[Frame], Floats],
    test: Sample,
    groups: Sequence[Sequence[str]],
    folds: int,
    seed: int,
    progress: Progress,
) -> Shuffled:
    """The same seed gives every model the same rows and shuffles."""
    for_each_column = min(SHUFFLED_OBSERVATIONS, _MOST_IN_ALL // (len(groups) + 1))
    rng, most = np.random.default_rng(seed), max(for_each_column // folds, _FEWEST_IN_FOLD)
    assert test.weights is not None
    rows = draw_observations(test.weights, most, rng)
    repeats = min(most // len(rows), MOST_REPEATS)
    donors = np.concatenate([rng.permutation(rows) for _ in range(repeats)])
    rows = np.tile(rows, repeats)
    versions, errors = [(), *groups], list[float]()
    at_once = _PREDICTED_AT_ONCE // len(rows)
    for start in range(0, len(versions), at_once):
        progress.check()
        batch = versions[start : start + at_once]
        columns = {
            name: values[np.concatenate([donors if name in group else rows for group in batch])]
            for name, values in test.frame.columns.items()
        }
        predicted = mean(Frame(len(batch) * len(rows), columns)).reshape(len(batch), -1)
        errors.extend(np.mean((test.y[rows] - predicted) ** 2, axis=1))
    return Shuffled(test.n, errors[0], np.array(errors[1:]))


def pooled_importance(folds: Sequence[Shuffled], names: Iterable[str]) -> dict[str, float]:
    """The rise in RMSE. A column whose shuffling gives an infinite prediction has no value."""
    sizes = np.array([fold.n for fold in folds], float)
    intact, shuffled = np.array([f.intact for f in folds]), np.array([f.by_column for f in folds])
    values = np.sqrt(sizes @ shuffled / sizes.sum()) - np.sqrt(sizes @ intact / sizes.sum())
    pairs = zip(names, values, strict=True)
    return {name: float(value) for name, value in pairs if np.isfinite(value)}
