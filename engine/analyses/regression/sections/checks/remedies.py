"""What to try for each kind of misfit, given what the model already has."""

from dataclasses import replace

import numpy as np

from engine.analyses.regression.sections.checks.finding import Remedy
from engine.data.dataset import Kind
from engine.families.genpois import GeneralisedPoisson
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.formula.description import Factor, Term
from engine.formula.spline import freer_spline
from engine.formula.words import factor_label, term_label
from engine.inference.diagnostics.adequacy import NOTABLE_FACTOR
from engine.inference.diagnostics.frequencies import Frequencies
from engine.labels import label_of, named
from engine.report.vocabulary import vocabulary
from engine.report.wording import capitalised, sentences
from engine.structures.catalogue import (
    EVERY_MODEL,
    HURDLE,
    K_INFLATED,
    ZERO,
    ZERO_AND_K_INFLATED,
    ZERO_INFLATED,
    ZERO_TRUNCATED,
    K,
    Model,
    dispersed_model,
)
from engine.wording import quoted

OTHER_SHAPE = Remedy("Another family, or a hurdle, may suit their shape better.")


def _in_family(fit: Fit, name: str) -> Model:
    return replace(fit.limit, family=EVERY_MODEL[name].family)


def dispersed(fit: Fit) -> Model:
    return replace(fit.limit, family=dispersed_model(fit.sample).family)


def more_spread(fit: Fit) -> Remedy:
    if not fit.model.family.dispersion:
        return Remedy(f"{capitalised(vocabulary(fit).overdispersed)} allows for that.", dispersed(fit))
    if fit.sample.has_total:
        return Remedy("Look for a missing predictor, or for groups of rows that are alike.")
    if isinstance(fit.model.family, GeneralisedPoisson):
        return Remedy("Look for a missing predictor, or try NB2.", _in_family(fit, "nb2"))
    text = "Look for a missing predictor, or try the generalised Poisson, which has a longer tail."
    return Remedy(text, _in_family(fit, "genpois"))


def less_spread(fit: Fit) -> Remedy:
    if fit.sample.has_total and not fit.limit.family.dispersion:
        return Remedy("That happens where some of a row’s trials are sure to succeed, or to fail.")
    if not fit.limit.family.dispersion:
        return Remedy("The COM-Poisson allows for that.", _in_family(fit, "cmp"))
    if ZERO in fit.model.parts or fit.model.structure.truncated:
        return Remedy("Another family may suit the counts better.")
    return Remedy("A zero-inflated or hurdle model, or another family, may suit the counts better.")


def more_zeros(fit: Fit, spread_first: bool) -> Remedy:
    if ZERO in fit.model.parts:
        return Remedy("A hurdle model matches the zeros exactly.", replace(fit.model, structure=HURDLE))
    if spread_first:
        text = "Extra spread alone can give extra zeros; if they remain, try a zero-inflated or hurdle model."
        return Remedy(text, dispersed(fit))
    structure = ZERO_AND_K_INFLATED if K in fit.model.parts and fit.link == "logit" else ZERO_INFLATED
    return Remedy("A zero-inflated or hurdle model allows for that.", replace(fit.model, structure=structure))


def fewer_zeros(fit: Fit) -> Remedy:
    if fit.sample.tally.values[0] > 0:
        text = "If zeros could not be recorded, use a zero-truncated model."
        return Remedy(text, replace(fit.model, structure=ZERO_TRUNCATED))
    return Remedy("A hurdle model allows for too few zeros.", replace(fit.model, structure=HURDLE))


def spike(fit: Fit, count: float) -> Remedy:
    if K in fit.model.parts:
        return Remedy("A second spike may mean that the counts were rounded.")
    structure = ZERO_AND_K_INFLATED if ZERO in fit.limit.parts and fit.link == "logit" else K_INFLATED
    text = f"A k-inflated model with k = {count:.0f} allows for such a spike."
    return Remedy(text, replace(fit.limit, structure=structure))


def variance_form(fit: Fit, rises_faster: bool) -> Remedy:
    if fit.sample.has_total:
        return more_spread(fit)
    is_quadratic = fit.model.family.variance_power == 2
    if rises_faster and not is_quadratic:
        return Remedy("NB2 allows for that.", _in_family(fit, "nb2"))
    if is_quadratic and not rises_faster:
        return Remedy("NB1 allows for that.", _in_family(fit, "nb1"))
    return Remedy("Look for a missing predictor or interaction.")


def frequencies(fit: Fit, table: Frequencies) -> Remedy:
    excess, clear = table.observed - table.expected, table.beyond_chance()
    if clear[0] and not table.observed[0]:
        return fewer_zeros(fit)
    # Judged among the positive counts, so that extra zeros are not taken for extra spread.
    observed, expected = (each[1:] / each[1:].sum() for each in (table.observed, table.expected))
    places = np.arange(len(observed))
    seen, implied = (each @ (places - each @ places) ** 2 for each in (observed, expected))
    if not fit.limit.family.dispersion and seen > NOTABLE_FACTOR * implied:
        return more_spread(fit)
    if clear[0] and excess[0] > 0:
        return more_zeros(fit, spread_first=False)
    if seen < implied / NOTABLE_FACTOR:
        return less_spread(fit)
    return fewer_zeros(fit) if clear[0] else Remedy("Another family, or a missing predictor, may mend that.")


def add_term(fit: Fit, term: Term) -> Remedy:
    formula, name, factor = fit.sample.formula, term_label(term), term[0]
    if len(term) == 1 and factor.forces_category:
        return Remedy(
            f"Treat {quoted(name)} as a category, which gives each value a level of its own.",
            formula=formula.recoded(factor),
            label=f"Treat {name} as a category",
        )
    if len(term) == 1 and factor not in fit.designs.offsets and (curve := _curve(fit, factor.column)):
        simpler = "" if factor.is_spline else f"Or add the term {quoted(name)}."
        return replace(curve, text=sentences(curve.text, simpler))
    count = replace(formula.count, terms=(*formula.count.terms, term))
    return Remedy(f"Add the term {quoted(name)}.", formula=replace(formula, count=count), label=f"Add {name}")


def _curve(fit: Fit, column: str) -> Remedy | None:
    """A spline in place of the column's terms, unless ready-made columns would be left beside it."""
    formula, ready_made = fit.sample.formula, fit.ready_made
    forms = {factor for term in formula.count.terms for factor in term if factor.column == column}
    if column in (*fit.designs.levels, *ready_made.recipes) or ready_made.followers(column):
        return None
    if not (spline := freer_spline(fit.sample, forms)):
        return None
    changed, name = replace(formula, count=formula.count.recoded(spline)), label_of(column)
    if any(form.is_spline for form in forms):
        text = f"Let the curve in {named(column)} bend more, with {spline.df} degrees of freedom."
        return Remedy(text, formula=changed, label=f"Let {name} bend more")
    text = f"Fit {named(column)} as a smooth curve, a spline."
    return Remedy(text, formula=changed, label=f"Fit {name} as a curve")


def reshape(fit: Fit, column: str | None, is_number: bool) -> Remedy:
    """For a misfit along a column that no single term was found to mend."""
    if not (column and is_number and (curve := _curve(fit, column))):
        return Remedy(_reshaping(fit, column, is_number))
    if ZERO in fit.model.parts and not any(
        f.column == column for t in fit.design(ZERO).terms for f in t.factors
    ):
        return replace(curve, text=f"{curve.text} Or put it in the zero part.")
    return curve


def _reshaping(fit: Fit, column: str | None, is_number: bool) -> str:
    if column is None:
        return "Look for a missing curve or interaction among the predictors."
    if any(factor.column == column for factor in fit.sample.derived):
        return "Try other lags or more seasonal terms, or look for a predictor that changes with time."
    designs = fit.designs
    has = {
        part: {
            factor
            for term in fit.design(part).terms
            for factor in fit.ready_made.written(term.factors)
            if factor.column == column
        }
        for part in fit.model.parts
    }
    if not (count := has[COUNT]):
        offset = [factor for factor in designs.offsets if factor.column == column]
        if offset:
            term = quoted(factor_label(offset[0]))
            return f"The counts may not be in proportion to the exposure: add {term} as a predictor."
        return f"Try {named(column)} in the count part too."
    if ZERO in has and not has[ZERO] and not is_number:
        return f"Try {named(column)} in the zero part too."
    if not is_number:
        return f"The spread or the zeros may differ with {named(column)}, or it may need an interaction."
    is_positive = fit.sample.frame.columns[column].min() > 0
    forms = [Factor(column, "power"), Factor(column, "log") if is_positive else Factor(column, "power", 3)]
    untried = [quoted(factor_label(form)) for form in forms if form not in count]
    if fit.sample.dataset.column(column).kind is Kind.DATE or not untried:
        return f"Try {named(column)} cut into groups."
    elsewhere = f", or putting {named(column)} in the zero part" if ZERO in has and not has[ZERO] else ""
    return f"Try adding {' or '.join(untried)}{elsewhere}."
