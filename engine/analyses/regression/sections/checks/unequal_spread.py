"""The concern that the spread differs with a predictor, and the model that allows for it."""

from dataclasses import replace

import numpy as np

from engine.analyses.regression.rivals import CLEARLY_BETTER
from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy
from engine.analyses.regression.sections.checks.misfit import wrong_variance
from engine.analyses.regression.sections.checks.remedies import dispersed
from engine.analyses.regression.sections.words.ratio_words import value_words
from engine.families.poisson import POISSON
from engine.fitting.fit import Estimator, Fit
from engine.formula.description import Side, Term
from engine.formula.design import build_designs
from engine.inference.diagnostics.observations import Observations
from engine.inference.diagnostics.unequal_spread import UnequalSpread
from engine.inference.hypotheses.result import MISFIT_LEVEL
from engine.inference.inflation import chosen_terms
from engine.labels import label_of, named
from engine.progress import Progress
from engine.report.formatting import format_p
from engine.report.wording import times
from engine.spec import ModelSpec
from engine.structures.catalogue import MODELS, ZERO, ZERO_INFLATED, Model, dispersed_model

_NOTABLE_RATIO = 1.3
_UNDERDISPERSED = 0.8
_MOST_ROWS_FOR_REFITS, _MOST_REFITS = 10_000, 2


def unequal_spread_finding(found: UnequalSpread | None, fit: Fit) -> Finding:
    if not found or found.p >= MISFIT_LEVEL or found.ratios[1] < _NOTABLE_RATIO * found.ratios[0]:
        return Finding("")
    column, model = found.factor.column, _model_for(found, fit)
    (low, high), places = found.ratios, [_where(fit, column, rows) for rows in found.groups]
    text = (
        f"The variance is {times(low)} the model’s where {named(column)} is {places[0]}, and {times(high)} "
        f"where it is {places[1]} ({format_p(found.p)})."
    )
    remedy = _remedy(column, Side((*fit.sample.formula.dispersion.terms, (found.factor,))), model, fit.model)
    finding = Finding(text, Fault.VARIANCE, f"a spread that differs with {named(column)}", remedy)
    if fit.limit.structure.spikes:  # the choice of model is then in doubt, whatever the errors
        return replace(finding, text=f"{text} Unequal spread can pass for extra zeros or a spike.")
    return wrong_variance(finding, fit)


def _where(fit: Fit, column: str, rows: Observations) -> str:
    low, high = (value_words(fit, column, end(rows.along(column))) for end in (np.min, np.max))
    return low if low == high else f"from {low} to {high}"


def _model_for(found: UnequalSpread, fit: Fit) -> Model:
    """A negative binomial cannot go below the Poisson, as the rows that vary least may need."""
    family, rows = fit.model.family, found.groups[0]
    if family.dispersion and family.dispersion.poisson_inside:
        return fit.model
    if not fit.sample.has_total:
        as_poisson = replace(fit.limit, family=POISSON).distribution(fit.k, fit.link, fit.sample.top)
        variance = replace(rows.predictive, distribution=as_poisson).variance()
        if np.sum((rows.y - rows.mean) ** 2) < _UNDERDISPERSED * variance.sum():
            return replace(fit.limit, family=MODELS["cmp"].family)
    return fit.model if family.dispersion else dispersed(fit)


def instead_of_inflation(fit: Fit, spec: ModelSpec, progress: Progress) -> Finding:
    """A zero part can take up an unequal spread so well that the residuals of few rows no longer show it."""
    formula, terms = fit.sample.formula, [term for term in chosen_terms(fit) if len(term) == 1]
    if not terms or fit.limit.structure is not ZERO_INFLATED or len(fit.sample.y) > _MOST_ROWS_FOR_REFITS:
        return Finding("")
    model = Model(fit.model.family) if fit.model.family.dispersion else dispersed_model(fit.sample)
    # The refits are for the terms that the zero part rests on most.
    clearest = sorted(terms, key=lambda term: -_pull(fit, term))[:_MOST_REFITS]
    columns = {
        Side((*formula.dispersion.terms, term)): term[0].column
        for term in clearest
        if term[0].column not in formula.dispersion.columns
    }
    remedies = {_remedy(column, side, model, model): column for side, column in columns.items()}
    gains = {remedy: fit.aic - aic_with(remedy, fit, spec, progress) for remedy in remedies}
    if not gains or gains[best := max(gains, key=gains.__getitem__)] <= CLEARLY_BETTER:
        return Finding("")
    name = named(remedies[best])
    text = (
        f"What {fit.model.mention} takes for extra zeros may be unequal spread: {model.mention} with "
        f"a dispersion that depends on {name} has an AIC {gains[best]:.1f} lower."
    )
    return Finding(text, Fault.VARIANCE, f"a spread that differs with {name}", best)


def _pull(fit: Fit, term: Term) -> float:
    """How far the term moves the zero part from row to row."""
    coded, span = next(pair for pair in fit.design(ZERO).spans() if pair[0].factors == term)
    return float(np.std(coded.at(fit.sample.frame).times(fit.coefficients(ZERO)[span])))


def _remedy(column: str, side: Side, model: Model, shown: Model) -> Remedy:
    where = "" if model == shown else f", in {model.mention}"
    text = f"Let the dispersion depend on {named(column)}{where}."
    return Remedy(text, model, label=f"Let the spread differ with {label_of(column)}", dispersion=side)


def aic_with(remedy: Remedy, fit: Fit, spec: ModelSpec, progress: Progress) -> float:
    """Of the model that the remedy for an unequal spread leads to."""
    assert remedy.model
    assert remedy.dispersion
    formula = replace(fit.sample.formula, dispersion=remedy.dispersion)
    designs = replace(fit.designs, dispersion=build_designs(fit.sample, formula, spec).dispersion)
    return lowest_aic(fit.estimator.with_designs(designs), remedy.model, fit.k, progress)


def lowest_aic(estimator: Estimator, model: Model, k: int | None, progress: Progress) -> float:
    return 2 * estimator.n_params(model, progress) - 2 * estimator.max_loglik(model, k, progress)
