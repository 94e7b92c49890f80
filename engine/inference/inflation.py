"""The terms of an inflation part that the formula leaves empty.

With a constant share of extra zeros, a difference in that share is credited to nothing, and the fitted means
of the groups come out wrong. So the part takes the count terms that score tests call for.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.fitting.fit import Estimator, Fit
from engine.fitting.fitter import too_many_parameters, why_not
from engine.formula.description import Side, Term
from engine.formula.design import CONSTANT, Design, side_design
from engine.inference.hypotheses.moments import moments
from engine.inference.hypotheses.result import LEVEL, chi_squared_p
from engine.progress import Progress
from engine.structures.catalogue import PLAIN, Model

# For one candidate, two, and more. They are lenient, because a needless term costs a little precision, and a
# missing one biases every mean.
_TERM_LEVELS = (0.5, 0.4, 0.25)
# With so many rows a borderline term moves no mean visibly, and is not worth fitting the model again.
_MANY_ROWS, _LEVEL_FOR_MANY_ROWS = 100_000, 0.01
# A likelihood ratio. Below it the model is nearly the plain one, and terms could only chase a few zeros.
_FAINT = 2.0
_ROWS_PER_COEFFICIENT = 5
_WIDEST_TERM, _MOST_COLUMNS = 24, 120


class InflationSearch:
    """Gives each model its estimator. The families of a structure share their terms, and so stay nested."""

    def __init__(self, estimator: Estimator, is_auto: bool) -> None:
        self._estimator = estimator
        formula = estimator.sample.formula
        self.is_active = is_auto and formula.zero is None and not estimator.designs.fixed
        self._chosen: dict[tuple[Model, int | None], Estimator] = {}

    def guide(self, model: Model, listed: Sequence[Model]) -> Model | None:
        """The model in which the terms are chosen. One with a dispersion does not take spread for zeros."""
        if not (self.is_active and model.structure.inflated):
            return None
        families = [other.family for other in (*listed, model) if other.structure is model.structure]
        return replace(model, family=max(families, key=lambda one: (bool(one.dispersion), one.is_usual)))

    def estimator(self, guide: Model | None, k: int | None, progress: Progress) -> Estimator:
        if guide is None:
            return self._estimator
        if (guide, k) not in self._chosen:
            self._chosen[guide, k] = _with_chosen_terms(self._estimator, guide, k, progress)
        return self._chosen[guide, k]


def term_level(estimator: Estimator) -> float:
    """The p below which a term joins."""
    if estimator.sample.n >= _MANY_ROWS:
        return _LEVEL_FOR_MANY_ROWS
    return _TERM_LEVELS[min(len(candidate_terms(estimator)), len(_TERM_LEVELS)) - 1]


def chosen_terms(fit: Fit) -> tuple[Term, ...]:
    """Those of its inflation part, if they came from the data and not from the formula."""
    if not fit.model.structure.inflated or fit.sample.formula.zero is not None:
        return ()
    return tuple(term.factors for term in fit.designs.inflation.terms if term.factors)


def with_constant_inflation(estimator: Estimator) -> Estimator:
    return estimator.with_designs(replace(estimator.designs, inflation=CONSTANT))


def candidate_terms(estimator: Estimator) -> tuple[Term, ...]:
    """The formula's count terms, but for those with very many levels and their interactions."""
    terms: list[Term] = []
    written, columns = estimator.sample.formula.count.terms, 0
    for term in estimator.designs.count.terms:
        has_parents = all(other in terms for other in written if _contains(term.factors, other))
        if (
            term.factors in written
            and has_parents
            and term.width <= min(_WIDEST_TERM, _MOST_COLUMNS - columns)
        ):
            terms.append(term.factors)
            columns += term.width
    return tuple(terms)


def _contains(term: Term, other: Term) -> bool:
    return set(other) < set(term)


def _with_chosen_terms(estimator: Estimator, guide: Model, k: int | None, progress: Progress) -> Estimator:
    candidates = candidate_terms(estimator)
    if not candidates or why_not(estimator, guide, k) or too_many_parameters(estimator, guide, progress):
        return estimator
    plain = estimator.max_loglik(replace(guide, structure=PLAIN), None, progress)
    if not 2 * (estimator.max_loglik(guide, k, progress) - plain) > _FAINT:
        return estimator
    constant = estimator.maximise(guide, k, progress)
    if not isinstance(constant, Fit) or not (terms := _called_for(constant, candidates, progress)):
        return estimator
    chosen = estimator.with_designs(replace(estimator.designs, inflation=_design(estimator, terms)))
    if too_many_parameters(chosen, guide, progress):
        return estimator
    fit = chosen.maximise(guide, k, progress)
    if not (isinstance(fit, Fit) and not fit.is_spurious and fit.loglik > constant.loglik):
        return estimator
    # In groups the score tests are only a guide, so a likelihood ratio must bear them out.
    p = chi_squared_p(2 * (fit.loglik - constant.loglik), fit.n_params - constant.n_params)
    return estimator if fit.random and p >= LEVEL else chosen


def _design(estimator: Estimator, terms: tuple[Term, ...]) -> Design:
    return side_design(estimator.sample, Side(terms), estimator.designs.levels, estimator.designs.splines)


def _called_for(constant: Fit, candidates: tuple[Term, ...], progress: Progress) -> tuple[Term, ...]:
    """Forward selection. An interaction brings the terms that it contains."""
    parts, sample = constant.limit.structure.spikes, constant.sample
    design = Design(_design(constant.estimator, candidates).terms[1:])
    scores = moments(constant, design, lambda block: [block.terms.first[part] for part in parts], progress)
    grid = np.arange(len(parts) * design.width).reshape(len(parts), -1)
    places = {term.factors: grid[:, span].ravel() for term, span in design.spans()}
    shares = constant.predictive(sample.frame.take(slice(1))).spike_shares()
    inflated = sample.n * float(sum(share[0] for share in shares.values()))
    most = min(inflated, sample.n - inflated) / _ROWS_PER_COEFFICIENT

    chosen: tuple[Term, ...] = ()
    statistic, df = 0.0, 0
    while True:
        progress.check()
        steps = []
        for term in (term for term in candidates if term not in chosen):
            larger = tuple(t for t in candidates if t in chosen or t == term or _contains(term, t))
            new, new_df = scores.statistic(np.concatenate([places[t] for t in larger]))
            if df < new_df <= most:
                # Of the p that underflow to 0, the largest statistic goes first.
                steps.append((chi_squared_p(max(new - statistic, 0), new_df - df), -new, new_df, larger))
        if not steps or (best := min(steps, key=lambda step: step[:2]))[0] >= term_level(constant.estimator):
            return chosen
        statistic, df, chosen = -best[1], best[2], best[3]
