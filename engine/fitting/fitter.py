"""From a problem and a model to a checked fit, or to the reason that there is none."""

import time
from dataclasses import replace

from engine.families.registry import POISSON
from engine.fitting.fit import Failure, Fit
from engine.fitting.notes import notes_on
from engine.fitting.problem import Problem
from engine.fitting.sandwich import Sandwich
from engine.formula.design import widest_term_hint
from engine.progress import Progress
from engine.structures.catalogue import K, Model

LARGEST_SATURATED_TABLE = 50


def fit_model(
    problem: Problem, model: Model, progress: Progress, k: int | None = None, sandwich: Sandwich | None = None
) -> Fit | Failure:
    began = time.perf_counter()
    outcome = _fit(problem, model, k if K in model.parts else None, sandwich, progress)
    if isinstance(outcome, Fit):
        outcome = replace(outcome, notes=notes_on(outcome))
    return replace(outcome, seconds=time.perf_counter() - began)


def why_not(problem: Problem, model: Model, k: int | None) -> str | None:
    """Why a model does not apply to these data, if it does not."""
    zeros = int(problem.sample.total(problem.sample.y == 0))
    if zeros and not model.distribution().allows_zero:
        return (
            f"A zero-truncated model allows no zeros, but the outcome has {zeros:,}. "
            "Use a hurdle model, or filter the zeros out."
        )
    if K in model.parts and k is None:
        return "No positive count is more common than expected, so there is no k to inflate. Give one."
    if len(model.structure.spikes) > 1 and problem.link != "logit":
        return "A model with two spikes needs the logit link."
    return None


def too_many_parameters(problem: Problem, model: Model, progress: Progress) -> str | None:
    n, needed = problem.sample.n, problem.n_params(model, progress)
    is_table = model == Model(POISSON) and bool(problem.designs.offsets) and n <= LARGEST_SATURATED_TABLE
    if needed < n or (is_table and problem.designs.count.width == n):
        return None
    return (
        f"The {model.label} model has {needed:,} parameters and there are only {n:,} observations; it needs "
        f"more observations than parameters. {widest_term_hint(problem.designs.count)}"
    )


def _fit(
    problem: Problem, model: Model, k: int | None, sandwich: Sandwich | None, progress: Progress
) -> Fit | Failure:
    if reason := why_not(problem, model, k) or too_many_parameters(problem, model, progress):
        return Failure(model, reason)
    optimum = problem.optimum(model, k, progress)
    if reason := optimum.likelihood.model.family.objection(
        lambda: optimum.predictive().at.eta, optimum.point.theta[-1]
    ):
        return Failure(model, reason)
    if optimum.curvature is None:
        return Failure(
            model,
            "The search ended at a point that fails the check of gradient and curvature, so no estimate "
            "could be trusted. This happens where the counts take few values, or there are few rows for the "
            "terms. Try a simpler model, or another family.",
        )
    root = sandwich.root(optimum, optimum.curvature.root, progress) if sandwich else optimum.curvature.root
    return Fit(model, k, problem, optimum, optimum.curvature, root, sandwich)
