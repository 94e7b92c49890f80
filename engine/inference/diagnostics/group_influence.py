"""How far the estimates would move without each group, by one Newton step from the fit."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Indices
from engine.fitting.estimate import Estimate
from engine.fitting.fit import Fit
from engine.fitting.mixed import MixedFit
from engine.inference.covariance.scores import group_scores
from engine.progress import Progress

_LEADERS, _SUSPECTS = 5, 20
_MOST_LEVERAGE = 0.95


@dataclass(frozen=True)
class GroupShift:
    """What leaving out one group would add to the coefficient that it moves most, in standard errors."""

    grouping: tuple[str, ...]
    """The columns that mark out the groups."""
    among: int
    label: str
    observations: int
    estimate: Estimate
    shift: float


def influential_groups(fit: Fit, progress: Progress) -> list[GroupShift]:
    """The largest first. Of several groupings with random effects, that with the fewest groups is used."""
    usable = {
        fit.spans[part].start + j: own
        for part in fit.limit.parts
        for j, own in enumerate(own for own in fit.estimates if own.part == part)
        if own.se and own.state == "regular"
    }
    # An intercept describes a row of zeros, which may be far from any data.
    if not (usable := {place: own for place, own in usable.items() if own.term != "Intercept"} or usable):
        return []
    groups = (
        fit.fixed.units if fit.fixed else min(fit.estimator.groupings.values(), key=lambda own: own.count)
    )
    estimates, root, sample = list(usable.values()), fit.coordinates.root, fit.sample
    slopes = fit.coordinates.to_parameters[list(usable)] @ root
    # A sandwich from few groups can be small by chance, which would make every shift look large.
    errors = np.maximum([own.se or 0 for own in estimates], np.linalg.norm(slopes, axis=1))
    slopes, scores = slopes / errors[:, None], group_scores(fit, groups.codes, progress) @ root
    suspects = np.argsort(-np.abs(scores @ slopes.T).max(axis=1), kind="stable")[:_SUSPECTS]
    sizes, found = np.bincount(groups.codes, sample.repeats), []
    for group, information in zip(
        suspects, _informations(fit, groups.codes, suspects, progress), strict=True
    ):
        leverages, directions = np.linalg.eigh(root.T @ information @ root)
        step = directions @ (scores[group] @ directions / (1 - leverages.clip(max=_MOST_LEVERAGE)))
        largest = int(np.argmax(np.abs(shifts := -slopes @ step)))
        which = groups.columns, groups.count, groups.label(group), int(sizes[group])
        found.append(GroupShift(*which, estimates[largest], float(shifts[largest])))
    return sorted(found, key=lambda own: -abs(own.shift))[:_LEADERS]


def _informations(fit: Fit, codes: Indices, groups: Indices, progress: Progress) -> list[Floats]:
    if isinstance(fit, MixedFit):
        return list(fit.group_informations(codes, groups, progress))
    order, found = fit.sample.by_outcome, []
    for group in groups:
        progress.check()
        found.append(-fit.derivatives(order[codes[order] == group]).hessian())
    return found
