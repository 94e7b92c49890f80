"""The sandwich over few units, where fixed effects cut across them.

A unit pulls the effects of the years towards itself, just as it does the slopes. Its leverage on absorbed
effects cannot be seen in the fit's columns, and without it a test with 6 to 12 units gives twice the false
alarms. So such effects are fitted once more, as ordinary categories.
"""

from dataclasses import replace

import numpy as np

from engine.families.terms import COUNT
from engine.fitting.estimators import estimator_for
from engine.fitting.fit import Fit
from engine.formula.description import Factor, Side
from engine.formula.design import Design, side_design
from engine.inference.covariance.bias_reduced import BiasReduced, Sandwiches
from engine.inference.covariance.candidates import Unit
from engine.progress import Progress

# With more units, each has little leverage. With more coefficients or rows, the correction is too slow.
_MOST_UNITS, _MOST_COEFFICIENTS, _MOST_CELLS = 60, 200, 5_000_000


def with_crossed_effects(fit: Fit, unit: Unit, progress: Progress) -> BiasReduced | None:
    """None where the fit's own sandwich serves."""
    if not fit.fixed or unit.count > _MOST_UNITS:
        return None
    designs, sample = fit.designs, fit.sample
    crossed = [own.groups.name for own in fit.fixed.columns if not own.groups.fixes(unit.codes)]
    width = designs.count.width + sum(len(designs.fixed[name].values) for name in crossed)
    if not crossed or width > min(_MOST_COEFFICIENTS, _MOST_CELLS // len(sample.y)):
        return None
    nested = {name: levels for name, levels in designs.fixed.items() if name not in crossed}
    side = Side(tuple((Factor(name, "C"),) for name in crossed), fixed=tuple(nested))
    added = side_design(sample, side, designs.fixed)
    spelt_out = replace(designs, count=Design((*added.terms, *designs.count.terms)), fixed=nested)
    other = estimator_for(sample, spelt_out, fit.link).maximise(fit.limit, None, progress)
    if not isinstance(other, Fit) or other.limit != fit.limit:
        return None
    if not np.array_equal(other.basis(COUNT).kept[added.width :], fit.basis(COUNT).kept):
        return None
    # The two fits share their last parameters, which gives the map between their directions.
    mine, theirs = (own.coordinates.to_parameters @ own.coordinates.root for own in (fit, other))
    sizes = np.linalg.norm(fit.coordinates.to_parameters, axis=1, keepdims=True).clip(1e-300)
    turn = np.linalg.lstsq(mine / sizes, theirs[added.width :] / sizes, 1e-10)[0]
    source = Sandwiches(other, progress).by_units(unit.codes)
    meat, light = (turn @ matrix @ turn.T for matrix in (source.meat, source.light))
    return replace(source, meat=meat, light=light, loadings=source.loadings @ turn.T)
