"""Run a validation: the count models first, then each learner, all on the same folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from engine.analyses.regression.preparation import check_options, models_that_apply, named_models
from engine.analyses.validation.entries import (
    Entry,
    Method,
    cross_validate_learner,
    cross_validate_models,
)
from engine.analyses.validation.gains import Gain, learner_gains, ranked
from engine.analyses.validation.learners import Learner, learner_named
from engine.analyses.validation.plan import Fold, Plan
from engine.analyses.validation.spec import ValidationSpec
from engine.data.dataset import Column, Dataset, Kind
from engine.errors import InputError
from engine.formula.sample import Sample
from engine.progress import Progress
from engine.spec import ALL_MODELS
from engine.structures.catalogue import Model


@dataclass(frozen=True, eq=False)
class ValidationResult:
    spec: ValidationSpec
    plan: Plan
    entries: tuple[Entry, ...]
    """The count models and then the learners, as they were asked for."""
    pending: int = 0
    """How many learners are still to come."""
    gains: tuple[Gain, ...] = ()

    @property
    def dataset(self) -> Dataset:
        return self.plan.source

    @property
    def sample(self) -> Sample:
        return self.plan.sample

    @property
    def outcome(self) -> str:
        return self.plan.sample.formula.outcome

    @property
    def fits(self) -> list[Entry]:
        """The count models that have scores."""
        return [entry for entry in self.entries if not (entry.is_learner or entry.failed)]

    @property
    def ranking(self) -> list[Entry]:
        return ranked(self.entries)


def run_validation(
    dataset: Dataset,
    spec: ValidationSpec,
    progress: Progress,
    previous: ValidationResult | None = None,
    on_partial: Callable[[ValidationResult], None] | None = None,
) -> ValidationResult:
    """If only the choice of models and learners differs from `previous`, its work is used again."""
    check_options(spec.regression)
    learners = list(map(learner_named, dict.fromkeys(spec.learners)))
    if previous and previous.dataset is dataset and _question(previous.spec) == _question(spec):
        plan, earlier = previous.plan, previous.entries
    else:
        plan, earlier = Plan(dataset, spec, progress), ()
    models = _models(spec, plan)
    done = _reusable(earlier, models)
    methods: list[Method] = [*models, *learners]
    if not methods:
        raise InputError("Choose at least one model or learner.")
    steps, step = len(plan.tested) * sum(method not in done for method in methods), count()

    def announce(method: Method, fold: Fold) -> None:
        place = f", fold {fold.number}" if len(plan.tested) > 1 else ""
        progress.report(f"Training {method.short_label}{place}", next(step) / steps)

    def so_far() -> ValidationResult:
        entries = tuple(done[method] for method in methods if method in done)
        return ValidationResult(spec, plan, entries, len(methods) - len(entries))

    new_models = [model for model in models if model not in done]
    done |= {entry.method: entry for entry in cross_validate_models(new_models, plan, announce, progress)}
    waiting: list[Learner] = [learner for learner in learners if learner not in done]
    for learner in waiting:
        if on_partial and (partial := so_far()).ranking:
            on_partial(partial)
        done[learner] = cross_validate_learner(learner, plan, announce, progress)
    result = so_far()
    if not result.ranking:
        reasons = {why: None for entry in result.entries for why in entry.attempts if isinstance(why, str)}
        raise InputError("No model could be fitted to every training set. " + " ".join(list(reasons)[:2]))
    return replace(result, gains=learner_gains(result.entries))


def _reusable(earlier: Sequence[Entry], models: Sequence[Model]) -> dict[Method, Entry]:
    """The families of an inflated structure share their terms, so a change to one of them refits all."""
    changed = {entry.method for entry in earlier} ^ set(models)
    stale = {own.structure for own in changed if isinstance(own, Model) and own.structure.inflated}
    return {
        entry.method: entry
        for entry in earlier
        if not (isinstance(entry.method, Model) and entry.method.structure in stale)
    }


def _question(spec: ValidationSpec) -> ValidationSpec:
    return replace(spec, models=(), learners=())


def _models(spec: ValidationSpec, plan: Plan) -> list[Model]:
    models = named_models(spec)
    if ALL_MODELS in spec.models:
        models += models_that_apply(plan.estimator(plan.sample), k=1)  # each fold finds its own k
    return list(dict.fromkeys(models))


def predicted_columns(result: ValidationResult) -> list[Column]:
    """What each method predicted for a row while it was held out; missing for a row that never was.

    A weighted row that was tested in several folds gets the mean.
    """
    plan, size = result.plan, result.dataset.n_rows
    positions = plan.sample.positions[plan.rows]
    totals = np.bincount(positions, plan.weights, size)
    totals[totals == 0] = np.nan
    means = {e.method.short_label: e.mean for e in result.entries if not e.failed}
    return [
        Column(f"{label} predicted", Kind.NUMBER, np.bincount(positions, plan.weights * mean, size) / totals)
        for label, mean in means.items()
    ]
