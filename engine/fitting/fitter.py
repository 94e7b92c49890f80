"""From an estimator and a model to a checked fit, or to the reason that there is none."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from engine.fitting.covariance import Covariance
from engine.fitting.fit import Estimator, Failure, Fit
from engine.fitting.notes import notes_on, plain_notes
from engine.formula.design import widest_term_hint
from engine.formula.sample import Sample
from engine.progress import Progress
from engine.structures.catalogue import PLAIN, K, Model, dispersed_model, simplest_model

LARGEST_SATURATED_TABLE = 50


ErrorRule: TypeAlias = Callable[[Fit, Progress], Covariance]
"""From a fit with model-based errors to the covariance that is to be reported."""


def fit_model(
    estimator: Estimator,
    model: Model,
    progress: Progress,
    k: int | None = None,
    errors: ErrorRule | None = None,
) -> Fit | Failure:
    began, k = time.perf_counter(), k if K in model.parts else None
    reason = why_not(estimator, model, k) or too_many_parameters(estimator, model, progress)
    outcome = Failure(model, reason) if reason else estimator.maximise(model, k, progress)
    if isinstance(outcome, Fit):
        if errors:
            outcome = replace(outcome, covariance=errors(outcome, progress))
        outcome = replace(outcome, notes=(*notes_on(outcome), *plain_notes(outcome)))
    return replace(outcome, seconds=time.perf_counter() - began)


def may_have_aic_below(
    aic: float, estimator: Estimator, model: Model, k: int | None, like: Model, progress: Progress
) -> bool:
    """It costs less than a fit, above all where the maximum of a `like` model is known."""
    k = k if K in model.parts else None
    if why_not(estimator, model, k) or too_many_parameters(estimator, model, progress):
        return False
    return estimator.may_exceed(estimator.n_params(model, progress) - aic / 2, model, k, like, progress)


def reference_fit(estimator: Estimator, progress: Progress) -> Fit | Failure:
    """The plain model by which a study's design is judged. It has a dispersion if it can."""
    fit = fit_model(estimator, dispersed_model(estimator.sample), progress)
    return fit if isinstance(fit, Fit) else fit_model(estimator, simplest_model(estimator.sample), progress)


def why_not(estimator: Estimator, model: Model, k: int | None) -> str | None:
    """Why a model does not apply to these data, if it does not."""
    zeros = estimator.sample.tally.zeros
    if reason := _why_not_with_totals(estimator.sample, model, k):
        return reason
    if estimator.designs.fixed and model.structure is not PLAIN:
        return (
            f"Fixed effects are for plain models, not {model.structure.label} ones. Choose a plain "
            "family, or use the column as an ordinary category."
        )
    if zeros and not model.distribution().allows_zero:
        return (
            f"A zero-truncated model allows no zeros, but the outcome has {zeros:,}. "
            "Use a hurdle model, or filter the zeros out."
        )
    if K in model.parts and k is None:
        return "No positive count is more common than expected, so there is no k to inflate. Give one."
    if K in model.parts and k is not None and k >= estimator.sample.top:
        return f"A spike must lie below {estimator.sample.top:,}, the limit of the top-coded outcome."
    if len(model.structure.spikes) > 1 and estimator.link != "logit":
        return "A model with two spikes needs the logit link."
    return None


def _why_not_with_totals(sample: Sample, model: Model, k: int | None) -> str | None:
    if (totals := sample.totals) is None:
        if model.family.has_total:
            return f"The {model.label} model needs the total that each count is out of (--out-of)."
        return None
    if not model.family.has_total:
        return (
            f"The {model.label} model lets a count pass its total. Choose the binomial or the beta-binomial, "
            "or take the total out."
        )
    if sample.largest_total == 1 and model != simplest_model(sample):
        return "Outcomes of 0 or 1 cannot show extra spread or extra zeros, so only the binomial applies."
    if K in model.parts and k and k > totals.min():
        return f"A spike at {k:,} is impossible in a row whose total is {totals.min():,.0f}."
    return None


def too_many_parameters(estimator: Estimator, model: Model, progress: Progress) -> str | None:
    n, needed = estimator.sample.n, estimator.n_params(model, progress)
    is_table = (
        model.structure is PLAIN
        and not model.family.dispersion
        and (bool(estimator.designs.offsets) or _has_large_totals(estimator.sample))
        and not estimator.designs.fixed
        and n <= LARGEST_SATURATED_TABLE
    )
    if needed < n or (is_table and estimator.designs.count.width == n):
        return None
    hint = widest_term_hint(estimator.designs.count)
    if fixed := estimator.designs.fixed:
        widest = max(fixed, key=lambda column: len(fixed[column].values))
        hint = f"fe({widest}) takes one for each value of “{widest}”, so its values must repeat."
    return (
        f"The {model.label} model has {needed:,} parameters and there are only {n:,} observations; it needs "
        f"more observations than parameters. {hint}"
    )


def _has_large_totals(sample: Sample) -> bool:
    return (totals := sample.totals) is not None and bool(totals.min() > 1)
