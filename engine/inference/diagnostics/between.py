"""Checks of the random effects themselves. If the model is true, their draws are independent and normal."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc

from engine.arrays import Floats, Mask
from engine.families.terms import COUNT
from engine.fitting.covariance import two_sided_p
from engine.fitting.estimate import Estimate
from engine.fitting.mixed import MixedFit
from engine.fitting.random import RandomEffect, VarianceComponent
from engine.formula.groups import Grouping
from engine.inference.covariance.scores import group_scores
from engine.inference.diagnostics.adequacy import LEAST_VARIANCE
from engine.inference.diagnostics.observations import Observations
from engine.inference.diagnostics.omitted import (
    PRICE_OF_A_COEFFICIENT,
    OmittedTerm,
    candidate_terms,
    clearest_omission,
    orthonormal,
)
from engine.inference.diagnostics.residuals import NormalPlot, normal_order
from engine.inference.effects.delta import differentiate
from engine.inference.within_groups import WithinGroups
from engine.progress import Progress
from engine.structures.predictive import Predictive

FEWEST_GROUPS = 10
_FEWEST_SPARE, _MOST_COLUMNS = 5, 120
_LEAST_WITHIN = 1e-8  # of a column's variation; less is lost in rounding


@dataclass(frozen=True, eq=False)
class EffectPlot:
    component: VarianceComponent
    name: str
    grouping: Grouping
    values: Floats
    """Each group's drawn effect, in standard deviations."""
    plot: NormalPlot


def effect_plots(fit: MixedFit) -> Iterator[EffectPlot]:
    for component in fit.random:
        grouping = fit.estimator.groupings[component.term.group]
        if component.root is None or grouping.count < FEWEST_GROUPS:
            continue
        u = np.array([fit.drawn_effects[effect] for effect in component.effects])
        for name, line in zip(component.names, component.root, strict=True):
            if line.any():
                values = line @ u / np.linalg.norm(line)
                plot = normal_order(values, fit.sample.positions[grouping.examples])
                yield EffectPlot(component, name, grouping, values, plot)


@dataclass(frozen=True)
class Confounding:
    """A predictor whose group averages go with the groups' effects, which the model takes as unrelated."""

    estimate: Estimate
    grouping: Grouping
    p: float
    within: float
    """About what its coefficient would be from comparisons within the groups alone."""


def _levels(fit: MixedFit) -> Iterator[tuple[RandomEffect, float]]:
    """The count part's random intercepts that have enough groups to test, each with its size."""
    for own in fit.random:
        if own.part == COUNT and not own.term.design.terms[0].factors and not own.has_vanished:
            effect = own.effects[0]
            if fit.grouping(effect).count >= FEWEST_GROUPS and fit.design(COUNT).width <= _MOST_COLUMNS:
                loadings = fit.predictors_at(fit.sample.frame, fit.parameters).parts[effect.name]
                yield effect, float(np.abs(loadings).mean())


def _fixed_columns(fit: MixedFit, groups: Grouping) -> Mask:
    """The count part's columns that are constant within each group."""
    varies, first = [], groups.examples[groups.codes]
    for term in fit.design(COUNT).terms:
        for layer in term.at(fit.sample.frame).layers:
            other = layer.take(first)
            differs = (layer.cell != other.cell) | (layer.value != other.value)
            varies.append(abs(layer).weighted_sum(differs * 1.0) + abs(other).weighted_sum(differs * 1.0) > 0)
    return ~np.concatenate(varies)


def omission_between(fit: MixedFit, progress: Progress) -> OmittedTerm | None:
    """A missing term that is constant within groups is taken up by their effects, so those are regressed."""
    rows, tested = Observations(fit, np.arange(len(fit.sample.y)), fit.predictive()), []
    for effect, sd in _levels(fit):
        groups = fit.grouping(effect)
        columns = fit.design(COUNT).matrix(fit.sample.frame.take(groups.examples)).T
        own = _added(columns[_fixed_columns(fit, groups)], np.zeros((0, groups.count)))
        levels = fit.drawn_effects[effect] - fit.drawn_effects[effect].mean()
        levels -= own @ levels @ own
        for term, lines in candidate_terms(rows):
            progress.check()
            new = _added(lines[:, groups.examples], own) if all(map(groups.fixes, lines)) else own[:0]
            if (df := len(new)) and (spare := groups.count - 1 - len(own) - df) >= _FEWEST_SPARE:
                explained = float(np.sum((new @ levels) ** 2))
                noise = max(float(levels @ levels) - explained, 1e-12) / spare
                p, size = fdtrc(df, spare, explained / df / noise), max(explained - df, 0) / groups.count
                gain = explained - PRICE_OF_A_COEFFICIENT * df
                tested.append(OmittedTerm(term, float(p), sd * math.sqrt(size), 0.0, gain))
    return clearest_omission(tested)


def _added(lines: Floats, known: Floats) -> Floats:
    """An orthonormal basis for what these lines add to a constant and the `known` ones."""
    lines = (lines - lines.mean(axis=1, keepdims=True))[np.ptp(lines, axis=1) > 0]
    lines /= np.linalg.norm(lines, axis=1, keepdims=True)
    return orthonormal(lines - lines @ known.T @ known)


def confounding(fit: MixedFit, progress: Progress) -> Confounding | None:
    """Hausman's comparison of each slope with that from within the groups, with errors from the groups."""
    found = [own for effect, _ in _levels(fit) for own in _within(fit, fit.grouping(effect), progress)]
    best = min(found, key=lambda own: own.p, default=None)
    return best and replace(best, p=min(1.0, best.p * len(found)))


def _within(fit: MixedFit, groups: Grouping, progress: Progress) -> Iterator[Confounding]:
    """One step from the estimates, by quasi-likelihood given the drawn effects."""
    sample, codes = fit.sample, groups.codes
    estimates = [own for own in fit.estimates if own.part == COUNT]
    places = [j for j in np.flatnonzero(~_fixed_columns(fit, groups)) if estimates[j].se]
    if not places:
        return
    given = fit.predictive_given(fit.drawn_effects)
    mean, variance = differentiate(fit, Predictive.mean, given), given.variance()
    slope = mean.first[COUNT]
    pull = sample.frequencies * slope / np.maximum(variance, LEAST_VARIANCE)
    basis = fit.basis(COUNT)
    within = WithinGroups(basis, basis.centred_columns[places].T, pull * slope, progress)
    floor = _LEAST_WITHIN * within.gram.diagonal() + 1e-300
    within.remove(codes)
    scales = (within.gram.diagonal() > floor) / np.sqrt(np.maximum(within.gram.diagonal(), floor))
    inverse = np.linalg.pinv(within.gram * np.outer(scales, scales), rcond=1e-8) * np.outer(scales, scales)
    steps = inverse @ within.sums(codes, pull * (sample.y - mean.value)).T
    root = fit.coordinates.root
    own = fit.coordinates.to_parameters[fit.spans[COUNT]][places] @ root @ root.T
    gaps = steps - own @ group_scores(fit, codes, progress).T
    varying = {name for component in fit.random for name in component.names}
    for j, scale, step, gap in zip(places, scales, steps.sum(axis=1), gaps, strict=True):
        if scale and estimates[j].term not in varying and gap.any():
            p = two_sided_p(step / float(np.linalg.norm(gap)), groups.count - 1)
            yield Confounding(estimates[j], groups, p, (estimates[j].estimate or 0.0) + float(step))
