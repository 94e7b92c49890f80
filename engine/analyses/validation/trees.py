"""Training each tree learner. scikit-learn and xgboost are imported only here, and only when they are used.

Each learns the rate, with the exposure as its weight, which for a Poisson objective equals an offset.
No library call runs for long without a checkpoint.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlogy

from engine.analyses.validation.features import Examples, Matrix
from engine.arrays import Floats
from engine.progress import Progress

DEEPEST = 10
FOREST_TREES, FOREST_DRAW = 100, 3_000
ADABOOST_TREES, ADABOOST_DEPTH, ADABOOST_RATE = 25, 5, 0.1
XGBOOST_ROUNDS, XGBOOST_DEPTH, XGBOOST_RATE = 400, 4, 0.1
_PATIENCE = 20
_ROWS_FOR_THREADS = 2_000
_VALUES_PER_STEP = 150_000

Rate = Callable[[Matrix, Progress], Floats]
TuningSplit = tuple[Examples, Examples]
"""The training rows split in two: one part to fit on, and one to choose the model's size on."""


@dataclass(frozen=True)
class Training:
    examples: Examples
    tuning_split: Callable[[], TuningSplit | None]
    seed: int
    progress: Progress

    @property
    def smallest_leaf(self) -> int:
        """Counts are noisy, so a leaf must average more of them than the libraries' default of one."""
        return max(3, round(len(self.examples.y) ** (1 / 3)))


def _deviance(examples: Examples, rate: Floats) -> float:
    """Half the Poisson deviance, without the terms that do not depend on the prediction."""
    mean = rate * examples.exposure
    return float(np.sum(mean - xlogy(examples.y, mean)))


def train_tree(training: Training) -> Rate:
    from sklearn.tree import DecisionTreeRegressor

    def grow(examples: Examples, depth: int) -> Any:
        training.progress.check()
        return DecisionTreeRegressor(
            criterion="poisson",
            max_depth=depth,
            min_samples_leaf=training.smallest_leaf,
            random_state=training.seed,
        ).fit(examples.x, examples.rate, examples.exposure)

    depth = 2
    if split := training.tuning_split():
        deep, check = grow(split[0], DEEPEST), split[1]
        paths, rates = deep.decision_path(check.x), deep.tree_.value.ravel()
        roots, leaves = paths.indptr[:-1], paths.indptr[1:] - 1
        depth = min(
            range(1, DEEPEST + 1),
            key=lambda cut: _deviance(check, rates[paths.indices[np.minimum(roots + cut, leaves)]]),
        )
    tree = grow(training.examples, depth)
    return lambda x, progress: tree.predict(x, check_input=False)


def train_forest(training: Training) -> Rate:
    from sklearn.ensemble import RandomForestRegressor

    examples = training.examples
    n, width = examples.x.shape
    is_large = n > _ROWS_FOR_THREADS
    forest = RandomForestRegressor(
        criterion="poisson",
        min_samples_leaf=min(training.smallest_leaf, round(FOREST_DRAW ** (1 / 3))),
        max_features=min(width, width // 3 + 1 + (width > 1)),
        max_samples=min(n, FOREST_DRAW),
        warm_start=True,
        n_jobs=-1 if is_large else None,
        random_state=training.seed,
    )
    step = min(max(_VALUES_PER_STEP // (forest.max_samples * forest.max_features), 2), 25)
    for size in (*range(step, FOREST_TREES, step), FOREST_TREES):
        training.progress.check()
        forest.set_params(n_estimators=size).fit(examples.x, examples.rate, examples.exposure)

    def rate(x: Matrix, progress: Progress) -> Floats:
        # The forest's own `predict` cannot be cancelled, and its threads add in no fixed order.
        total = np.zeros(len(x))
        for tree in forest.estimators_:
            progress.check()
            total += tree.predict(x, check_input=False)
        return total / FOREST_TREES

    return rate


def train_adaboost(training: Training) -> Rate:
    from sklearn.ensemble import AdaBoostRegressor
    from sklearn.tree import DecisionTreeRegressor

    class CancellableTree(DecisionTreeRegressor):  # type: ignore[misc]
        def fit(self, x: Matrix, y: Floats) -> Any:
            training.progress.check()
            return super().fit(x, y, check_input=False)

        def predict(self, x: Matrix) -> Any:
            training.progress.check()
            return super().predict(x, check_input=False)

    examples = training.examples
    # It has no Poisson objective. Its weights chase the largest counts unless they move slowly.
    boosted = AdaBoostRegressor(
        CancellableTree(max_depth=ADABOOST_DEPTH, min_samples_leaf=training.smallest_leaf),
        n_estimators=ADABOOST_TREES,
        learning_rate=ADABOOST_RATE,
        loss="exponential",
        random_state=training.seed,
    ).fit(examples.x, examples.rate, examples.exposure)
    return lambda x, progress: boosted.predict(x)


def train_xgboost(training: Training) -> Rate:
    import xgboost

    overall = training.examples.y.sum() / training.examples.exposure.sum()

    def table(examples: Examples) -> xgboost.DMatrix:
        training.progress.check()
        margin = np.log(overall * examples.exposure)
        return xgboost.DMatrix(examples.x, examples.y, base_margin=margin, nthread=1)

    def start(*tables: xgboost.DMatrix) -> xgboost.Booster:
        settings = {
            "objective": "count:poisson",
            "eta": XGBOOST_RATE,
            "max_depth": XGBOOST_DEPTH,
            "min_child_weight": 5,
            "subsample": 0.8,
            "base_score": 1.0,
            "seed": training.seed,
            "nthread": 1,  # its threads spin while they wait, which starves the window
        }
        return xgboost.Booster(settings, list(tables))

    rounds = _PATIENCE
    if split := training.tuning_split():
        train, check = map(table, split)
        booster, losses = start(train, check), list[float]()
        while len(losses) < XGBOOST_ROUNDS and (not losses or len(losses) - np.argmin(losses) <= _PATIENCE):
            training.progress.check()
            booster.update(train, len(losses))
            losses.append(_deviance(split[1], booster.predict(check) / split[1].exposure))
        rounds = int(np.argmin(losses)) + 1
    train = table(training.examples)
    booster = start(train)
    for done in range(rounds):
        training.progress.check()
        booster.update(train, done)
    return lambda x, progress: overall * booster.inplace_predict(x).astype(np.float64)
