"""Small-sample corrections where there are fixed effects.

A unit pulls the effects of the years towards itself, just as it does the slopes. Its leverage on absorbed
effects cannot be seen in the fit's columns, and without it a test with 6 to 12 units gives twice the false
alarms. So in a small panel the effects are fitted once more, as ordinary categories.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats
from engine.families.terms import COUNT
from engine.fitting.estimators import estimator_for
from engine.fitting.fit import Fit
from engine.formula.description import Factor, Side
from engine.formula.design import Design, side_design
from engine.inference.covariance.candidates import Unit
from engine.inference.covariance.source import Source
from engine.progress import Progress

# With more units, each has little leverage. With more coefficients or rows, the correction is too slow.
_MOST_UNITS, _MOST_COEFFICIENTS, _MOST_CELLS = 60, 160, 5_000_000


@dataclass(frozen=True, eq=False)
class _Turned(Source):
    source: Source
    turn: Floats

    def estimate(self, directions: Floats) -> tuple[Floats, Floats]:
        return self.source.estimate(directions @ self.turn)

    def pooled_df(self, directions: Floats) -> Floats:
        return self.source.pooled_df(directions @ self.turn)


@dataclass(frozen=True, eq=False)
class SpeltOut:
    fit: Fit
    turn: Floats
    """From the directions of the fit with absorbed effects to those of this one."""

    def turned(self, source: Source) -> Source:
        return _Turned(self.turn @ source.meat @ self.turn.T, source.most_df, source, self.turn)


def spelt_out(fit: Fit, units: Sequence[Unit], progress: Progress) -> SpeltOut | None:
    """With all the effects as categories or, if that is too many, with those that cut across the units."""
    few = min(units, key=lambda unit: unit.count, default=None)
    if not fit.fixed or (few and few.count > _MOST_UNITS):
        return None
    designs, sample = fit.designs, fit.sample
    room = min(_MOST_COEFFICIENTS, _MOST_CELLS // len(sample.y)) - designs.count.width
    listed = [own.groups for own in fit.fixed.columns]
    if few and sum(groups.count for groups in listed) > room:
        listed = [groups for groups in listed if not groups.fixes(few.codes)]
    if not 0 < sum(groups.count for groups in listed) <= room:
        return None
    names = [groups.name for groups in listed]
    absorbed = {name: levels for name, levels in designs.fixed.items() if name not in names}
    side = Side(tuple((Factor(name, "C"),) for name in names), fixed=tuple(absorbed))
    added = side_design(sample, side, designs.fixed, {})
    wider = replace(designs, count=Design((*added.terms, *designs.count.terms)), fixed=absorbed)
    other = estimator_for(sample, wider, fit.link).maximise(fit.limit, None, progress)
    if not isinstance(other, Fit) or other.limit != fit.limit:
        return None
    if not np.array_equal(other.basis(COUNT).kept[added.width :], fit.basis(COUNT).kept):
        return None
    # The two fits share their last parameters, which gives the map between their directions.
    mine, theirs = (own.coordinates.to_parameters @ own.coordinates.root for own in (fit, other))
    sizes = np.linalg.norm(fit.coordinates.to_parameters, axis=1, keepdims=True).clip(1e-300)
    return SpeltOut(other, np.linalg.lstsq(mine / sizes, theirs[added.width :] / sizes, 1e-10)[0])
