"""Ratios of the overall mean. Unlike a part's ratios, they mean the same in every model."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from engine.arrays import Floats
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.inference.effects.averaging import Population, average_means
from engine.inference.effects.delta import Quantities
from engine.inference.effects.marginal import plotted_population, with_values
from engine.inference.effects.means import model_columns
from engine.inference.effects.ratios import LARGEST_LOG, Change, Comparison, Ratio, planned, ratios_for
from engine.inference.memory import once_per_fit
from engine.progress import Progress
from engine.structures.catalogue import ZERO

_NO_ERROR = 1e-7


def is_proportional(fit: Fit) -> bool:
    """Whether the count part's ratios are the overall ones. Even constant inflation changes an odds ratio."""
    others = [part for part in fit.limit.parts if part != COUNT]
    if fit.sample.has_total:
        return not (others or fit.limit.structure.truncated)
    is_constant = all(not term.factors for part in others for term in fit.design(part).terms)
    return not fit.limit.structure.truncated and set(others) <= {ZERO} and is_constant


@once_per_fit
def overall_ratios(fit: Fit, progress: Progress) -> dict[Comparison, Ratio | None]:
    """For the predictors of every part, in order. None where the data do not determine one."""
    if is_proportional(fit):
        comparisons = planned(fit, COUNT)
        return dict(zip(comparisons, ratios_for(fit, COUNT, comparisons), strict=True))
    columns, distinct = set(model_columns(fit)), dict[tuple[Change, ...], Comparison]()
    for own in (own for part in fit.limit.parts for own in planned(fit, part)):
        if own.columns <= columns and own.changes not in distinct:
            distinct[own.changes] = own
    comparisons = list(distinct.values())
    return dict(
        zip(comparisons, averaged_ratios(fit, plotted_population(fit), comparisons, progress), strict=True)
    )


def averaged_ratios(
    fit: Fit, population: Population, comparisons: Sequence[Comparison], progress: Progress
) -> list[Ratio | None]:
    """The average mean after each change, over that before it. Every row takes a step from its own value."""

    stepped = _after_single_steps(fit, population, comparisons, progress)
    at_levels = _at_single_levels(fit, population, comparisons, progress)

    @cache
    @np.errstate(all="ignore")
    def log_mean(held: tuple[tuple[str, float], ...], moves: tuple[Change, ...]) -> Floats:
        """Its value, and then its gradient."""
        if not moves and held in at_levels:
            return at_levels[held]
        rows = population
        for column, value in held:
            rows = with_values(fit, rows, column, value)
        for column, kind, _, step in moves:
            own = rows.frame.columns[column]
            rows = with_values(fit, rows, column, own * step if kind == "doubling" else own + step)
        if held or not (mean := stepped.get(moves)):
            nothing = fit.sample.formula.outcome  # no term holds it
            mean = average_means(fit, rows, {nothing: np.zeros(1)}, progress)[nothing]
        return np.append(np.log(mean.values / _base(fit, rows)), mean.gradients[0] / mean.values)

    def corner(comparison: Comparison, are_after: Sequence[bool]) -> Floats:
        held, moves = dict(comparison.held), []
        for change, is_after in zip(comparison.changes, are_after, strict=True):
            if change.kind == "between":
                held[change.column] = change.after if is_after else change.before
            elif is_after:
                moves.append(change)
        return (-1.0) ** (len(are_after) - sum(are_after)) * log_mean(
            tuple(sorted(held.items())), tuple(moves)
        )

    @np.errstate(all="ignore")
    def ratio(comparison: Comparison) -> Ratio | None:
        corners = product((False, True), repeat=len(comparison.changes))
        total = np.sum([corner(comparison, are_after) for are_after in corners], axis=0)
        if not np.isfinite(total).all():
            return None
        errors = fit.whitened_errors(total[None, 1:])
        is_known = errors.se[0] > _NO_ERROR and abs(total[0]) + errors.margins()[0] < LARGEST_LOG
        numbers = float(total[0]), float(errors.se[0]), float(errors.df[0])
        return Ratio(comparison, *numbers) if is_known else None

    return [ratio(comparison) for comparison in comparisons]


def _after_single_steps(
    fit: Fit, population: Population, comparisons: Sequence[Comparison], progress: Progress
) -> dict[tuple[Change, ...], Quantities]:
    """In one pass over the rows. A pass for each would cost the square of their number."""
    alone = (own.changes[0] for own in comparisons if len(own.changes) == 1 and not own.held)
    steps = {own.column: own for own in alone if own.kind != "between" and own.column != fit.sample.out_of}
    if not steps:
        return {}
    added = {name: np.array([0.0 if own.kind == "doubling" else own.after]) for name, own in steps.items()}
    kept = {name: own.after if own.kind == "doubling" else 1.0 for name, own in steps.items()}
    means = average_means(fit, population, added, progress, kept)
    return {(own,): means[name] for name, own in steps.items()}


@np.errstate(all="ignore")
def _at_single_levels(
    fit: Fit, population: Population, comparisons: Sequence[Comparison], progress: Progress
) -> dict[tuple[tuple[str, float], ...], Floats]:
    """Likewise, the log mean and its gradient with one column at each of the values that are compared."""
    compared: dict[str, set[float]] = {}
    in_base = {fit.sample.out_of, *(factor.column for factor in fit.designs.offsets)}
    for change in (own.changes[0] for own in comparisons if len(own.changes) == 1 and not own.held):
        if change.kind == "between" and change.column not in in_base:
            compared.setdefault(change.column, set()).update((change.before, change.after))
    settings, base = {name: np.array(sorted(own)) for name, own in compared.items()}, _base(fit, population)
    return {
        ((name, value),): np.append(np.log(mean / base), gradient / mean)
        for name, own in average_means(fit, population, settings, progress).items()
        for value, mean, gradient in zip(settings[name].tolist(), own.values, own.gradients, strict=True)
    }


def _base(fit: Fit, rows: Population) -> float:
    """The average total or exposure. If that is a predictor too, its ratio must still be one of rates."""
    if (totals := fit.sample.totals_in(rows.frame)) is not None:
        return float(rows.shares @ totals)
    offset = fit.designs.offset(rows.frame)
    return 1.0 if offset is None else float(rows.shares @ np.exp(offset))
