"""Models that the user did not ask for, tried where the default ones leave an obvious doubt."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.analyses.regression.preparation import Preparation
from engine.analyses.regression.spec import RegressionSpec
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.fitting.fitter import may_have_aic_below
from engine.formula.design import Design
from engine.inference.diagnostics.adequacy import pearson_spread
from engine.inference.diagnostics.bounds import is_yes_or_no, rows_at_total
from engine.inference.hypotheses.moments import moments
from engine.inference.hypotheses.result import LEVEL, chi_squared_p
from engine.inference.inflation import candidate_terms
from engine.inference.memory import once_per_fit
from engine.progress import Progress
from engine.spec import DEFAULT_MODELS
from engine.structures.catalogue import (
    HURDLE,
    K_INFLATED,
    MODELS,
    PLAIN,
    ZERO_AND_K_INFLATED,
    ZERO_INFLATED,
    Model,
    dispersed_model,
    simplest_model,
)

CLEARLY_BETTER = 6.0
"""In AIC. A rival that gains less is left out, so that the default models are not swapped by chance."""
_SCREENED_ROWS = 10_000
_NB1, _CMP = MODELS["nb1"].family, MODELS["cmp"].family


@dataclass(frozen=True, eq=False)
class Rival:
    fit: Fit
    beaten: Model
    """The suggestion among the models that were asked for."""
    gain: float
    """How much lower the rival's AIC is."""
    misses_means: bool
    """NB1 can bend the means to suit the spread. Its likelihood then gains, and its effects are biased."""


def clear_rivals(
    best: Fit, preparation: Preparation, spec: RegressionSpec, progress: Progress
) -> list[Rival]:
    """Those that fit clearly better than `best`, the suggestion among the models asked for."""
    # Beside fixed effects, the Poisson is suggested whatever the others' likelihoods.
    if best.fixed or not spec.rivals or not set(spec.models) >= set(DEFAULT_MODELS):
        return []
    rivals, listed = [], preparation.models(spec, progress)
    for model in (model for model in _promising(best, progress) if model not in listed):
        # Differences between clusters or stretches of time alone leave fewer zeros than NB2 expects.
        if model.structure is HURDLE and best.limit.family.dispersion and preparation.groupings:
            continue
        progress.report(f"Trying {model.mention}")
        if not preparation.may_beat(best, CLEARLY_BETTER, model, spec, progress):
            continue
        fit = preparation.fit(model, spec, progress)
        if isinstance(fit, Fit) and fit.limit == model and (gain := best.aic - fit.aic) > CLEARLY_BETTER:
            rivals.append(Rival(fit, best.model, gain, model.family is _NB1 and _misses_means(fit, progress)))
    return rivals


@once_per_fit
def _promising(best: Fit, progress: Progress) -> list[Model]:
    """On many rows, only those that lead on a subsample, so that the others cost next to nothing."""
    rows = len(best.sample.y)
    if best.random:  # a subsample would break the groups, and each fit is dear
        return [model for model in _doubts(best) if model.family is _NB1 and rows <= _SCREENED_ROWS]
    if rows <= 3 * _SCREENED_ROWS:
        return list(_doubts(best))
    picked = np.sort(np.random.default_rng(0).choice(rows, _SCREENED_ROWS, replace=False))
    if not best.sample.y[picked].any():
        return []
    sample = best.sample.take(picked)
    few = best.estimator.with_sample(sample).with_outcome(sample.y, thorough=False)
    if not isinstance(own := few.maximise(best.limit, best.k, progress), Fit):
        return []
    k = int(few.sample.largest_total) if few.sample.has_total else None
    return [
        model for model in _doubts(own) if may_have_aic_below(own.aic, few, model, k, own.limit, progress)
    ]


def _doubts(best: Fit) -> Iterator[Model]:
    model, sample = best.limit, best.sample
    if model.structure not in (PLAIN, ZERO_INFLATED) or is_yes_or_no(best):
        return
    spread = None if model.family.dispersion else pearson_spread(best)
    if spread and spread.ratio < 1 and spread.p < LEVEL and not sample.has_total:
        yield replace(model, family=_CMP)
    # With one mean for all rows, NB1 and NB2 are the same model.
    has_slopes = best.basis(COUNT).rank > 1 or bool(best.designs.offsets)
    if has_slopes and (model.family.dispersion or model.structure.inflated) and not sample.has_total:
        yield Model(_NB1)  # it has more zeros at low means than NB2, which can pass for inflation
        if model.structure.inflated and model.family.dispersion:
            yield replace(model, family=_NB1)
    if isinstance(sample.out_of, int) and rows_at_total(best)[2] > 1:  # such as those who use every day
        yield replace(model, structure=K_INFLATED if model.structure is PLAIN else ZERO_AND_K_INFLATED)
    if model.structure is PLAIN and sample.tally.zeros:
        p = best.given_effects.predictive().pmf(0)
        if sample.total(p) - sample.tally.zeros > np.sqrt(sample.total(p * (1 - p))):
            yield from (replace(own(sample), structure=HURDLE) for own in (simplest_model, dispersed_model))


@once_per_fit
def _misses_means(fit: Fit, progress: Progress) -> bool:
    """Whether the residuals y − μ still go with the predictors, as they cannot if the means are right."""
    candidates = candidate_terms(fit.estimator)
    design = Design(tuple(term for term in fit.design(COUNT).terms if term.factors in candidates))
    if not design.terms:
        return False
    fit = fit.given_effects
    residuals = fit.sample.y - fit.predictive().mean()
    sums = moments(fit, design, lambda block: [residuals[block.rows]], progress)
    statistic, df = sums.statistic(np.arange(design.width))
    return df > 0 and chi_squared_p(statistic, df) < LEVEL
