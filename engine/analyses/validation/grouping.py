"""The units that folds keep whole and the order in time that they respect, whether named or found."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np
from scipy.special import fdtrc

from engine.analyses.validation.spec import ValidationSpec
from engine.analyses.validation.splits import Units, numbered
from engine.arrays import Floats
from engine.fitting.estimators import estimator_for
from engine.fitting.fit import Failure, Fit
from engine.fitting.fitter import reference_fit
from engine.formula import groups
from engine.formula.sample import Sample
from engine.inference.covariance.candidates import Unit, candidate_units
from engine.inference.covariance.study import find_study
from engine.inference.diagnostics.adequacy import pearson_residuals
from engine.progress import Progress
from engine.timeseries.timeline import Arranged

_ALIKE = 0.01
_FEWEST_GROUPS = 5


@dataclass(frozen=True, eq=False)
class Grouping:
    units: Units
    cluster: str | None
    time: str | None
    reason: str = ""
    """The evidence for a cluster column that the user did not name."""
    constant: str | None = None
    """The column that the reason is about, if any."""


def find_grouping(arranged: Arranged, spec: ValidationSpec, progress: Progress) -> Grouping:
    sample, timeline = arranged.sample, arranged.timeline
    cluster, time, reason = spec.cluster, spec.time, ""
    constant = None
    clusters = numbered(sample.frame.columns[cluster]) if cluster else None
    times = numbered(timeline.steps_of(sample)) if timeline else None

    @cache
    def reference() -> Fit | Failure:
        return reference_fit(estimator_for(sample, arranged.designs, spec.link), progress)

    if spec.split == "auto":
        study = find_study(reference, sample, None, None, progress)
        # A category in the formula is known to every method, and none could predict for a new level of it.
        known = (*arranged.designs.levels, *arranged.designs.fixed, spec.series)
        if study.timing and not (time or spec.holdout_last) and study.time not in known:
            time, times = study.time, numbered(study.timing.times)
        if not cluster and (modelled := _random_groups(sample, known)):
            cluster = modelled.name
            clusters = modelled.codes
            reason = "the formula gives each a random effect"
        for unit in () if cluster else chain(study.units, _identified(sample, reference, progress)):
            if unit.column not in known and (reason := _why_together(unit, reference())):
                cluster, clusters, constant = unit.column, unit.codes, next(iter(unit.constant), None)
                break
    return Grouping(Units(_observations(sample), clusters, times), cluster, time, reason, constant)


def _random_groups(sample: Sample, known: Collection[str | None]) -> groups.Grouping | None:
    """The largest groups that have random effects, of which a fold can spare some."""
    columns = dict.fromkeys(term.group[0] for term in sample.formula.random if term.group[0] not in known)
    found = (groups.Grouping(sample, (column,)) for column in columns)
    return min((own for own in found if own.count >= _FEWEST_GROUPS), key=lambda own: own.count, default=None)


def _observations(sample: Sample) -> Floats:
    return np.ones(len(sample.y)) if sample.repeats is None else sample.repeats


def _identified(sample: Sample, reference: Callable[[], Fit | Failure], progress: Progress) -> Iterator[Unit]:
    """Units that a learner could tell by their predictors, even if they are too few for clustered errors."""
    for unit in candidate_units(sample, progress):
        if unit.is_named and unit.constant and isinstance(fit := reference(), Fit) and _are_alike(unit, fit):
            yield unit


def _why_together(unit: Unit, fit: Fit | Failure) -> str:
    """Empty if the rows seem independent. Keeping such units whole would only weaken the comparison."""
    if unit.constant:
        return "never changes within one"
    return (
        "their counts are more alike than chance allows"
        if isinstance(fit, Fit) and _are_alike(unit, fit)
        else ""
    )


def _are_alike(unit: Unit, fit: Fit) -> bool:
    """By an analysis of variance of the Pearson residuals."""
    sample, residuals, counts = fit.sample, pearson_residuals(fit), _observations(fit.sample)
    residuals -= np.average(residuals, weights=counts)
    between = float(
        np.sum(np.bincount(unit.codes, counts * residuals) ** 2 / np.bincount(unit.codes, counts))
    )
    within, df = max(float(counts @ residuals**2) - between, 1e-12), (unit.count - 1, sample.n - unit.count)
    return bool(fdtrc(*df, between / df[0] / (within / df[1])) < _ALIKE)
