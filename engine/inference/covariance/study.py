"""What the errors must allow for in this study: its repeated units, and its order in time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Indices
from engine.errors import InputError
from engine.families.terms import COUNT
from engine.fitting.fit import Failure, Fit
from engine.formula.groups import Grouping
from engine.formula.sample import Sample
from engine.formula.words import group_label
from engine.inference.covariance.bias_reduced import Sandwiches
from engine.inference.covariance.candidates import (
    Unit,
    candidate_units,
    declared_unit,
    obvious_time,
    series_of,
)
from engine.inference.covariance.source import Source
from engine.inference.covariance.timing import Timing
from engine.inference.hypotheses.result import LEVEL, chi_squared_p
from engine.labels import label_of
from engine.progress import Progress
from engine.wording import counted, joined

_MOST_TRIED, _MOST_KEPT = 8, 2
_FEWEST_CLUSTERS = 3
_FEWEST_DF = 1.5
_UNLIKELY = 0.01


@dataclass(frozen=True, eq=False)
class Study:
    units: tuple[Unit, ...] = ()
    """Other than the groups of random effects."""
    timing: Timing | None = None
    groups: tuple[Grouping, ...] = ()

    @property
    def time(self) -> str | None:
        return self.timing.column if self.timing else None

    def wording(self) -> str:
        """Completes “standard errors are …”."""
        allowed = [f"clusters of {label_of(unit.column)} ({unit.count:,})" for unit in self.units]
        allowed += [f"the groups of {group_label(own.columns)} ({own.count:,})" for own in self.groups]
        allowed += ["autocorrelation"] if self.timing and not self.groups else []
        return f"robust to {joined(allowed)}" if allowed else "robust to a wrong variance"


def find_study(
    reference: Callable[[], Fit | Failure],
    sample: Sample,
    cluster: str | None,
    timing: Timing | None,
    progress: Progress,
    groups: Sequence[Grouping] = (),
) -> Study:
    """All the models share it. `reference` gives the fit that judges the units, if there are any."""
    candidates = list(candidate_units(sample, progress))
    units = [declared_unit(sample, cluster)] if cluster else []
    if not cluster:
        units = _fixed_unit(sample)
        known: list[Unit | Grouping] = [*units, *groups]
        others = [unit for unit in candidates if not any(_lies_within(unit, own) for own in known)]
        if others and isinstance(fit := reference(), Fit):
            units += _confirmed(fit, others, progress)
    stacks = [unit.codes for unit in (*units, *candidates)]
    return Study(tuple(units), timing or obvious_timing(sample, stacks), tuple(groups))


def obvious_timing(sample: Sample, stacks: Sequence[Indices] = ()) -> Timing | None:
    """`stacks` are the groupings that might each mark several series."""
    if not (column := obvious_time(sample, stacks)):
        return None
    times = sample.dataset.column(column).values[sample.positions]
    return Timing(column, times, series_of(times, stacks))


def _fixed_unit(sample: Sample) -> list[Unit]:
    """That of the first `fe()` term. Its effects take out each group's level, and no other dependence."""
    units = [declared_unit(sample, column) for column in sample.formula.count.fixed]
    return [unit for unit in units if unit.count >= _FEWEST_CLUSTERS][:1]


def check_clusters(sample: Sample, column: str) -> None:
    if (count := declared_unit(sample, column).count) < _FEWEST_CLUSTERS:
        raise InputError(
            f"“{column}” has only {counted(count, 'value')} in the rows used, and clustered errors need at "
            f"least {_FEWEST_CLUSTERS} clusters. Cluster by a column with more values, or use this one as a "
            "predictor.",
            column,
        )


def find_units(fit: Fit, progress: Progress) -> list[Unit]:
    """Columns whose rows are not independent, first the one that matters most. None in a mixed model."""
    return _confirmed(fit, list(candidate_units(fit.sample, progress)), progress)


def _confirmed(fit: Fit, candidates: Sequence[Unit], progress: Progress) -> list[Unit]:
    if not candidates or not fit.basis(COUNT).rank or fit.random:
        return []
    sandwiches = Sandwiches(fit, progress)
    rows, terms = sandwiches.by_rows(), _term_directions(fit)
    found: list[tuple[float, Unit]] = []
    tried = sorted(candidates, key=lambda unit: -_level(unit))[:_MOST_TRIED]
    # The idle categories of a wide file share one level, or some would pass by chance.
    n_unlikely = sum(_level(unit) == _UNLIKELY for unit in tried)
    for unit in tried:
        level = _UNLIKELY / n_unlikely if _level(unit) == _UNLIKELY else _level(unit)
        source = sandwiches.by_units(unit.codes)
        # Its own coefficients say nothing of it. If it holds some predictors constant, those are at risk.
        others = {columns: own for columns, own in terms.items() if unit.column not in columns}
        tested = [own for columns, own in others.items() if columns & set(unit.constant)] or others.values()
        effects = [effect for own in tested if (effect := _design_effect(source, rows, own))]
        if effects and (least := min(min(p for _, p in effects) * len(effects), 1)) <= level:
            # Rounded, so that of two columns that name the same units, the first always wins.
            found.append(
                (round(max(size for size, _ in effects), 6), replace(unit, is_evident=least < LEVEL))
            )
    kept: list[Unit] = []
    for _, unit in sorted(found, key=lambda pair: -pair[0]):
        if not any(_lies_within(unit, other) for other in kept):
            kept.append(unit)
    return kept[:_MOST_KEPT]


def _level(unit: Unit) -> float:
    """The p below which it counts. The likelier a unit it is, the less evidence it needs."""
    if unit.is_named:
        return 1.0 if unit.constant or unit.is_many else 0.3 if unit.index else 0.03
    if unit.may_be_scale:
        return 0.05
    return 0.2 if unit.constant or (unit.index and unit.is_many) else 0.05 if unit.index else _UNLIKELY


def _term_directions(fit: Fit) -> dict[frozenset[str], Floats]:
    """For the columns of each term, its coefficients as directions; the intercept, if there is no other."""
    directions = fit.whitened(np.eye(len(fit.parameters))[fit.spans[COUNT]]) @ fit.coordinates.root
    terms = {}
    for term, span in fit.design(COUNT).spans():
        lengths = np.linalg.norm(directions[span], axis=1)
        if (term.factors or len(fit.design(COUNT).terms) == 1) and (usable := lengths > 0).any():
            columns = frozenset(factor.column for factor in term.factors)
            terms[columns] = directions[span][usable] / lengths[usable, None]
    return terms


def _design_effect(units: Source, rows: Source, directions: Floats) -> tuple[float, float] | None:
    """The variance over units divided by that over rows, and its p; None if too few units inform it."""
    variance, df = (float(each.mean()) for each in units.estimate(directions))
    if df < _FEWEST_DF or variance < 1e-6:
        return None
    ratio = variance / max(float(rows.estimate(directions)[0].mean()), 1e-6)
    df *= math.sqrt(len(directions))  # a term's coefficients are correlated, so they count for less
    return ratio, chi_squared_p(ratio * df, df)


def _lies_within(unit: Unit, larger: Unit | Grouping) -> bool:
    owner = np.empty(unit.count, np.intp)
    owner[unit.codes] = larger.codes
    return np.array_equal(owner[unit.codes], larger.codes)
