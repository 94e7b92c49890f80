"""A methods section to paste into a manuscript. This is the account of the models; each table and figure adds
its own `method`, so that a report describes only what it holds.
"""

from collections.abc import Iterator

import engine
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.estimates.spread import spread_methods
from engine.analyses.regression.sections.groups.fixed import (
    choice_of_poisson,
    fixed_methods,
    is_poisson_first,
)
from engine.analyses.regression.sections.groups.random import random_methods
from engine.analyses.regression.sections.over_time.time_terms import time_methods
from engine.analyses.regression.sections.summary.choices import choice_methods, search_methods
from engine.analyses.regression.sections.summary.errors import error_methods
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.formula.words import term_label
from engine.inference.diagnostics.bounds import is_risk
from engine.inference.inflation import chosen_terms
from engine.inference.selection import DISPERSION_LEVEL, STRUCTURE_LEVEL
from engine.progress import Progress
from engine.report.document import Block, Paragraph
from engine.report.model_names import model_sources, spelled_out
from engine.report.references import cite
from engine.report.reproducibility import reproducibility_blocks
from engine.report.rows_used import offset_phrase, outcome_words, rows_for_methods, top_coding_method
from engine.report.vocabulary import vocabulary
from engine.report.wording import capitalised, sentences
from engine.structures.catalogue import HURDLE, K, Model
from engine.wording import joined, plural, quoted

_MOST_NAMED = 5


def methods_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    spec, sample = result.spec, result.sample
    rows = rows_for_methods(result.dataset, sample, sample.n, spec.weights)
    yield Paragraph(sentences(_models(result), *_parts(result), rows, error_methods(result)))
    if in_groups := sentences(*random_methods(result)):
        yield Paragraph(in_groups)
    if over_time := sentences(*time_methods(result)):
        yield Paragraph(over_time)
    if choice := sentences(*_choice(result)):
        yield Paragraph(choice)
    yield from reproducibility_blocks(
        sample.dataset, sample.frame.columns, sample.positions, spec.seed, formula=spec.formula
    )


def _models(result: RegressionResult) -> str:
    models = [outcome.model for outcome in result.outcomes]
    families = list(dict.fromkeys(model.family for model in models))
    structures = list(dict.fromkeys(model.structure for model in models))
    sources = cite(*model_sources(models))
    kinds = f"{joined([spelled_out(model) for model in models])} regression"
    if len(models) > _MOST_NAMED:
        kinds = (
            f"{len(models)} count regressions, combining {joined([spelled_out(Model(f)) for f in families])} "
            f"distributions with {joined([structure.label or 'plain' for structure in structures])} forms"
        )
    failed = [failure.model.mention for failure in result.failures]
    likelihood = "weighted pseudo-likelihood" if result.sample.has_sampling_weights else "likelihood"
    return sentences(
        f"We modelled {outcome_words(result.sample)} by {kinds}{sources}, fitted by maximum {likelihood} in "
        f"Countwise {engine.__version__}.",
        f"{capitalised(joined(failed))} could not be fitted." if failed else "",
    )


def _parts(result: RegressionResult) -> Iterator[str]:
    spec, fits = result.spec, result.fits
    offsets = offset_phrase(fits[0].designs.offsets)
    has_parts = any(fit.model.structure.spikes for fit in fits)
    offset = f", with {offsets} as an offset" if offsets else ""
    words = vocabulary(fits[0])
    subject = "count part" if has_parts else words.mean
    yield f"The {subject} had a {words.link} link and {_predictors(fits[0], COUNT)}{offset}."
    if is_risk(fits[0]) and fits[0].covariance.is_robust:
        yield f"As the outcome was 0 or 1, the ratios are risk ratios{cite('Zou 2004')}."
    yield top_coding_method(result.sample)
    yield spread_methods(result)
    yield from fixed_methods(result)
    inflated = {chosen_terms(fit): fit for fit in fits if fit.model.structure.inflated}
    for terms, fit in inflated.items():
        alike = [
            one.model.mention for one in fits if one.model.structure.inflated and chosen_terms(one) == terms
        ]
        where = f"In {joined(alike, most=4)}, the" if len(inflated) > 1 else "The"
        predictors = _predictors(fit, fit.model.parts[1])
        yield f"{where} probability of inflation had a {spec.link} link and {predictors}."
        yield search_methods(result, fit)
    if hurdle := next((fit for fit in fits if fit.model.structure is HURDLE), None):
        predictors = _predictors(hurdle, hurdle.model.parts[1])
        yield f"The hurdle modelled the probability of a zero, with a {spec.link} link and {predictors}."
    if spiked := next((fit for fit in fits if K in fit.model.parts), None):
        origin = (
            "" if spec.k else f", the count that most exceeded its expected frequency under {words.dispersed}"
        )
        yield f"The k-inflated models added a point mass at k = {spiked.k}{origin}."


def _predictors(fit: Fit, part: str) -> str:
    terms = fit.design(part).terms
    names = [quoted(term_label(term.factors)) for term in terms if term.factors]
    if not names:
        return "no predictors" if fit.fixed else "an intercept only"
    return f"the {plural('term', len(names))} {joined(names, most=30)}" + (
        ", without an intercept" if len(names) == len(terms) and not fit.fixed else ""
    )


def _choice(result: RegressionResult) -> Iterator[str]:
    if not result.recommendation or len(result.fits) < 2 or not (focus := result.focus):
        return
    best = result.recommendation.fit
    if is_poisson_first(best):
        yield choice_of_poisson()
        yield f"Estimates are reported for the {spelled_out(focus.model)} model." if focus is not best else ""
        return
    penalties = []
    if any(f.model.family.dispersion for f in result.fits):
        penalties.append(f"{DISPERSION_LEVEL:.0%} for a dispersion parameter")
    if any(f.model.structure.spikes for f in result.fits):
        penalties.append(f"{STRUCTURE_LEVEL:.1%} for an inflation or hurdle part")
    levels = joined(penalties)
    simplest = vocabulary(best).simplest
    rule = f"Models were ranked by −2 × log-likelihood plus a penalty for each feature beyond the {simplest}"
    if levels:
        rule += f", based on the χ² critical value at {levels}"
    if result.spec.k is None and any(fit.k for fit in result.fits):
        rule += " and corrected for the search for k"
    yield f"{rule}; this selected the {spelled_out(best.model)} model."
    yield choice_methods(result)
    if focus is not best:
        yield f"Estimates are reported for the {spelled_out(focus.model)} model."
    yield "Intervals and p-values do not allow for the choice of model."
    if result.sample.has_sampling_weights:
        yield "The reported AIC and BIC are of the pseudo-likelihood, and only descriptive."
    elif result.tests_allow_for_design:
        yield (
            "Tests of zeros and between models were corrected by their design effects; the reported "
            "statistics and criteria are uncorrected."
        )
    elif result.spec.cluster or result.recommendation.allows_for_design:
        yield "The reported likelihood ratios and criteria assume independent observations."
