"""Cross-validating one model or learner, and its scores over all the folds."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from engine.analyses.validation.importance import Shuffled, pooled_importance, shuffle_columns
from engine.analyses.validation.learners import Learner, Trained, load_library
from engine.analyses.validation.plan import Fold, Plan
from engine.arrays import Floats, Mask
from engine.errors import InputError
from engine.fitting.fit import Estimator, Failure, Fit
from engine.fitting.fitter import fit_model, why_not
from engine.formula.sample import Frame, Sample
from engine.inference.hypotheses.zeros import find_spike
from engine.inference.inflation import InflationSearch
from engine.inference.scores import Scores, score
from engine.progress import Progress
from engine.spec import ModelSpec
from engine.structures.catalogue import K, Model, dispersed_model

Method: TypeAlias = Model | Learner
Announce: TypeAlias = Callable[[Method, Fold], None]

_LARGEST_MEAN = 1e60  # beyond it, the variance of squared errors would overflow
# At an edge the parameters are large stand-ins for infinity. Going this share further out leaves a
# prediction that has a limit as it is, and changes the log of one that has none by 2 or so.
_FURTHER, _DRIFT = 0.1, 0.3


@dataclass(frozen=True, eq=False)
class Attempt:
    """A method on one fold."""

    train: Scores
    test: Scores
    mean: Floats
    log_p: Floats | None
    shuffled: Shuffled
    trained_on: int
    k: int | None = None
    at_boundary: bool = False


@dataclass(frozen=True, eq=False)
class Entry:
    """A method that failed on any fold has no overall scores, since they would be for other rows."""

    method: Method
    plan: Plan
    attempts: tuple[Attempt | str, ...]
    """For each of the plan's folds, the attempt or why it failed."""
    seconds: float

    @property
    def name(self) -> str:
        return self.method.name

    @property
    def mention(self) -> str:
        """For the middle of a sentence: "the random forest", "ZINB"."""
        method = self.method
        if not isinstance(method, Learner):
            return method.mention
        return f"the {method.label}" if method.label.islower() else method.label

    @property
    def is_learner(self) -> bool:
        return isinstance(self.method, Learner)

    @property
    def successes(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if isinstance(attempt, Attempt)]

    @property
    def failed(self) -> bool:
        return len(self.successes) < len(self.attempts)

    @property
    def capped_at(self) -> int | None:
        """The observations that it was trained on, if that is fewer than a training set had."""
        pairs = zip(self.attempts, self.plan.tested, strict=True)
        sizes = [
            own.trained_on
            for own, fold in pairs
            if isinstance(own, Attempt) and own.trained_on < fold.n_train
        ]
        return max(sizes, default=None)

    @property
    def status(self) -> str:
        return "failed" if self.failed else "boundary" if any(a.at_boundary for a in self.successes) else "ok"

    @property
    def mean(self) -> Floats:
        """The predictions for `plan.rows`."""
        return np.concatenate([attempt.mean for attempt in self.successes])

    @property
    def log_p(self) -> Floats | None:
        parts = [attempt.log_p for attempt in self.successes if attempt.log_p is not None]
        return np.concatenate(parts) if parts else None

    @cached_property
    def test(self) -> Scores:
        """Of all the tested observations together."""
        plan = self.plan
        return (
            Scores() if self.failed else score(plan.y, self.mean, plan.weights, self.log_p, plan.naive_errors)
        )

    @property
    def train(self) -> Scores:
        """The mean over the folds."""
        return self._over_folds([attempt.train for attempt in self.successes], np.mean, 1)

    @property
    def spread(self) -> Scores:
        """The standard deviation of the folds' test scores."""
        tests = [attempt.test for attempt in self.successes]
        return self._over_folds(tests, lambda values: np.std(values, ddof=1), 2)

    @cached_property
    def impossible(self) -> int:
        """How many test observations had a predicted probability of zero."""
        log_p = None if self.failed else self.log_p
        return 0 if log_p is None else math.ceil(self.plan.weights @ ~np.isfinite(log_p))

    @cached_property
    def importance(self) -> dict[str, float]:
        folds = [attempt.shuffled for attempt in self.successes]
        return {} if self.failed else pooled_importance(folds, self.plan.shuffled_together)

    def _over_folds(
        self, folds: Sequence[Scores], summary: Callable[[Sequence[float]], np.floating], fewest: int
    ) -> Scores:
        if self.failed or len(folds) < fewest:
            return Scores()
        by_score = zip(*map(astuple, folds), strict=True)
        return Scores(*(None if None in values else float(summary(values)) for values in by_score))


class FoldFitter:
    """The models of one fold share its estimator, and a k and inflation terms from its training rows."""

    def __init__(
        self, estimator: Estimator, spec: ModelSpec, models: Sequence[Model], progress: Progress
    ) -> None:
        self._search = InflationSearch(estimator, spec.inflation == "auto")
        self._models, self._given_k, self._progress = models, spec.k, progress
        self._dispersed = dispersed_model(estimator.sample)

    def fit(self, model: Model) -> Fit | Failure:
        k = self._k if K in model.parts else None
        estimator = self._search.estimator(self._search.guide(model, self._models), k, self._progress)
        return fit_model(estimator, model, self._progress, k)

    @cached_property
    def _k(self) -> int | None:
        if self._given_k:
            return self._given_k
        plain = self.fit(self._dispersed)
        spike = find_spike(plain, self._progress) if isinstance(plain, Fit) else None
        return spike.k if spike else None


def predict_held_out(fit: Fit, test: Sample) -> tuple[Floats, Floats]:
    """Each row's mean and log-probability; infinite where they are so at the edge that the fit nears."""
    predictive = fit.predictive(test.frame)
    mean, log_p = predictive.mean(), predictive.log_pmf(test.y)
    if not (coordinates := fit.coordinates).flat.size:
        return mean, log_p
    further = fit.parameters + _FURTHER * coordinates.to_parameters @ coordinates.edge
    beyond = fit.predictive_at(test.frame, further)
    unbounded: Mask = beyond.mean() > np.exp(_DRIFT) * np.maximum(mean, fit.sample.y.max())
    unbounded &= not fit.sample.has_total
    impossible: Mask = beyond.log_pmf(test.y) < log_p - _DRIFT
    return np.where(unbounded, np.inf, mean), np.where(impossible, -np.inf, log_p)


def cross_validate_models(
    models: Sequence[Model], plan: Plan, announce: Announce, progress: Progress
) -> Iterator[Entry]:
    """Fold by fold, because the models of a fold build on one another's fits."""
    attempts: dict[Model, list[Attempt | str]] = {model: [] for model in models}
    seconds = dict.fromkeys(models, 0.0)
    whole = plan.estimator(plan.sample)
    refusals = {model: why_not(whole, model, k=1) for model in models}  # whatever k may be
    for fold in plan.folds() if models else ():
        try:
            estimator = plan.estimator(fold.train)
        except InputError as error:  # such as a single group, which the whole data need not share
            raise InputError(f"The training rows of fold {fold.number} cannot be fitted. {error}") from None
        fitter = FoldFitter(estimator, plan.spec, models, progress)
        for model in models:
            announce(model, fold)
            began = time.perf_counter()
            attempts[model].append(refusals[model] or _try_model(model, fitter, fold, plan, progress))
            seconds[model] += time.perf_counter() - began
    return (Entry(model, plan, tuple(attempts[model]), seconds[model]) for model in models)


def cross_validate_learner(learner: Learner, plan: Plan, announce: Announce, progress: Progress) -> Entry:
    attempts, began = [], time.perf_counter()
    if reason := load_library(learner):
        return Entry(learner, plan, (reason,) * len(plan.tested), 0.0)
    for fold in plan.folds():
        announce(learner, fold)
        trained = Trained(learner, plan.inputs, fold.train, fold.units, fold.seed, progress)
        seen = trained.sample
        train, mean = plan.scores(fold, seen, trained.mean(seen.frame)), trained.mean(fold.test.frame)
        test = plan.scores(fold, fold.test, mean)
        shuffled = _shuffled(trained.mean, fold, plan, progress)
        attempts.append(Attempt(train, test, mean, None, shuffled, trained.sample.n))
    return Entry(learner, plan, tuple(attempts), time.perf_counter() - began)


def _try_model(model: Model, fitter: FoldFitter, fold: Fold, plan: Plan, progress: Progress) -> Attempt | str:
    if isinstance(fit := fitter.fit(model), Failure):
        return fit.reason
    progress.check()
    mean, log_p = predict_held_out(fit, fold.test)
    if (wild := ~(mean < _LARGEST_MEAN)).any():
        row = fold.test.dataset.row_numbers[fold.test.positions[wild][0]]
        return f"Its prediction for row {row} is infinite: that row is unlike any that it was trained on."
    progress.check()
    train = plan.scores(fold, fold.train, fit.predictive().mean())
    return Attempt(
        replace(train, log_score=-fit.loglik / fold.train.n),
        plan.scores(fold, fold.test, mean, log_p),
        mean,
        log_p,
        _shuffled(lambda frame: fit.predictive(frame).mean(), fold, plan, progress),
        fold.train.n,
        fit.k,
        fit.status == "boundary",
    )


def _shuffled(mean: Callable[[Frame], Floats], fold: Fold, plan: Plan, progress: Progress) -> Shuffled:
    groups = list(plan.shuffled_together.values())

    def completed_mean(frame: Frame) -> Floats:
        return mean(Frame(frame.n_rows, plan.ready_made.completed(frame.columns)))

    return shuffle_columns(completed_mean, fold.test, groups, len(plan.tested), fold.seed, progress)
