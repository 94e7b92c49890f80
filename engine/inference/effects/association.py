"""What one predictor does to the mean, as ratios with one test of them all."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.formula.description import Factor
from engine.formula.design import CodedTerm, Levels
from engine.inference.effects.averaging import average_means
from engine.inference.effects.marginal import plotted_population
from engine.inference.effects.means import AdjustedMeans, adjusted_means, effect_levels
from engine.inference.effects.overall import averaged_ratios
from engine.inference.effects.ratios import LARGEST_LOG, Change, Comparison, Ratio, ratios, usual_change
from engine.inference.hypotheses.result import LEVEL
from engine.inference.hypotheses.terms import p_of_columns, term_places, terms_holding
from engine.inference.memory import once_per_fit
from engine.progress import Progress
from engine.structures.catalogue import K


@dataclass(frozen=True)
class Association:
    column: str
    ratios: tuple[Ratio, ...]
    """Those that the data determine."""
    p: float | None
    """For no association with the mean."""
    is_overall: bool
    """Whether the ratios are of adjusted means, since no coefficient gives the whole effect."""
    partners: tuple[str, ...]
    """The columns that it interacts with, over which the ratios are averaged."""

    @property
    def is_clear(self) -> bool:
        return self.p is not None and self.p < LEVEL


def association(fit: Fit, column: str, progress: Progress) -> Association:
    holders = terms_holding(fit, column)
    if not holders:  # it is only in a part that has vanished, or in the dispersion
        return Association(column, (), None, False, ())
    names = (name for _, term, _ in holders for name in fit.ready_made.columns_of(term.factors))
    partners = tuple(name for name in dict.fromkeys(names) if name != column)
    # With a spike or a hurdle, the overall mean is not proportional to that of the count part.
    structure = fit.limit.structure
    has_floor = K in fit.limit.parts or bool(structure.truncated and structure.spikes)
    has_floor |= fit.sample.has_total and bool(structure.spikes)  # even a constant share changes the odds
    # Without an intercept, a category's coefficients are its levels' own means, and compare nothing.
    lacks_reference = any(
        len(shown) == len(levels.values)
        for _, term, _ in holders
        for levels, shown in term.categories.values()
    )
    if partners or has_floor or lacks_reference or any(part != COUNT for part, *_ in holders):
        if column in effect_levels(fit) or _is_curved(fit, column):
            return Association(column, *_of_adjusted_means(fit, column, progress), True, partners)
        step = Comparison(holders[0][1], (usual_change(fit, holders[0][0], column),), {})
        (ratio,) = averaged_ratios(fit, plotted_population(fit), [step], progress)
        return Association(column, (ratio,) if ratio else (), ratio.p if ratio else None, True, partners)
    found = tuple(own for own in _count_ratios(fit) if own.comparison.changes[0].column == column)
    is_one_coefficient = len(found) == sum(len(term_places(fit, COUNT, span)) for *_, span in holders) == 1
    p = found[0].p if is_one_coefficient else p_of_columns(fit, [column], progress)
    return Association(column, found, p, False, ())


@once_per_fit
def _count_ratios(fit: Fit) -> list[Ratio]:
    return ratios(fit, COUNT)


@np.errstate(all="ignore")
def _of_adjusted_means(fit: Fit, column: str, progress: Progress) -> tuple[tuple[Ratio, ...], float | None]:
    """Each level against the reference; for a curve, the steps between its quartiles."""
    if column in effect_levels(fit):
        adjusted = adjusted_means(fit, progress)[column]
        reference = adjusted.levels.reference
        pairs = [(reference, level) for level in range(len(adjusted.levels.values)) if level != reference]
    else:
        adjusted = _at_quartiles(fit, column, progress)
        pairs = list(pairwise(range(len(adjusted.levels.values))))
    bases, levels = np.array(pairs, np.intp).reshape(-1, 2).T
    logs, errors = adjusted.compare(levels, bases, in_logs=True)
    known = np.flatnonzero(np.abs(logs) + errors.margins() < LARGEST_LOG)
    values, term = adjusted.levels.values.tolist(), CodedTerm((Factor(column),), {})
    found = tuple(
        Ratio(
            Comparison(term, (Change(column, "between", values[bases[j]], values[levels[j]]),), {}),
            *(float(logs[j]), float(errors.se[j]), float(errors.df[j])),
        )
        for j in known
    )
    p = found[0].p if found else None
    if len(found) > 1:
        gradients = adjusted.means.gradients / adjusted.means.values[:, None]
        wald = fit.covariance.wald((gradients[levels] - gradients[bases])[known], logs[known])
        p = wald.p if wald else None
    # Some of the levels can show an association, but not that there is none.
    return found, p if len(found) == len(pairs) or (p is not None and p < LEVEL) else None


def _is_curved(fit: Fit, column: str) -> bool:
    written = (own for factor in fit.factors for own in fit.ready_made.written((factor,)))
    forms = {own for own in written if own.column == column}
    return len(forms) > 1 or any(own.is_curved for own in forms)


def _at_quartiles(fit: Fit, column: str, progress: Progress) -> AdjustedMeans:
    values = np.array(fit.sample.quartiles(column))
    means = average_means(fit, plotted_population(fit), {column: values}, progress)[column]
    levels = Levels(fit.sample.dataset.column(column), values)
    return AdjustedMeans(levels, means, fit.covariance, fit.level_error)
