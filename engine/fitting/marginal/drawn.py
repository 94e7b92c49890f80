"""A mixed model given one draw of its random effects from their posterior, which is how it is checked.

Residuals about the modes are too narrow, and those about the population's mean are dependent. But if the
model is true, the counts and a draw of the effects given the counts have the model's own joint distribution.
So the rows are independent given the draw, and the drawn effects are normal, however small the groups.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from engine.arrays import Floats, Indices
from engine.fitting.coordinates import Coordinates
from engine.fitting.covariance import Covariance
from engine.fitting.fit import Fit
from engine.fitting.independent.estimator import IndependentFit
from engine.fitting.independent.likelihood import Likelihood
from engine.fitting.independent.optimum import Optimum
from engine.fitting.marginal.shifted import Shifted
from engine.fitting.mixed import MixedFit
from engine.fitting.random import RandomEffect
from engine.progress import Progress

_SWEEPS = 16
_STEP = 2.4  # in conditional standard deviations, at which a random walk mixes best


def _shifts(fit: MixedFit, effects: Mapping[RandomEffect, Floats], order: Indices) -> dict[str, Floats]:
    loadings = fit.predictors_at(fit.sample.frame, fit.parameters).parts
    shifts = {part: np.zeros(len(order)) for part in fit.limit.parts}
    for effect, u in effects.items():
        shifts[effect.part] += (loadings[effect.name] * u[fit.grouping(effect).codes])[order]
    return shifts


def _own_places(fit: Fit) -> Indices:
    """In `theta`, of all but the variances."""
    places = np.arange(len(fit.coordinates.theta))
    return np.concatenate([places[fit.coordinates.spans[part]] for part in fit.limit.all_parts])


def draw_effects(fit: MixedFit, whole: Likelihood, progress: Progress) -> dict[RandomEffect, Floats]:
    """By Metropolis steps from near the modes. Given the other effects, one effect's groups move apart."""
    rng, order, theta = np.random.default_rng(0), whole.rows.order, fit.coordinates.theta[_own_places(fit)]
    drawn = {effect: modes.copy() for effect, modes in fit.standard_modes.items()}
    shifts = _shifts(fit, drawn, order)
    rows, loadings = Shifted(whole, shifts), fit.predictors_at(fit.sample.frame, fit.parameters).parts
    codes = {effect: fit.grouping(effect).codes[order] for effect in drawn}
    loading = {effect: loadings[effect.name][order] for effect in drawn}

    def logliks() -> Floats:
        return np.concatenate(rows.map_rows(theta, lambda block: block.terms.value, progress, False))

    def by_group(effect: RandomEffect, values: Floats) -> Floats:
        return np.asarray(np.bincount(codes[effect], values * whole.rows.frequencies), float)

    def move(effect: RandomEffect, step: Floats) -> None:
        drawn[effect] += step
        shifts[effect.part] += loading[effect] * step[codes[effect]]

    blocks, sds = rows.map_rows(theta, lambda block: block.terms, progress), {}
    for effect in drawn:
        bends = [own.second.get((effect.part, effect.part), 0) + np.zeros(own.value.shape) for own in blocks]
        sds[effect] = (1 - by_group(effect, np.concatenate(bends) * loading[effect] ** 2)).clip(1) ** -0.5
    for effect, sd in sds.items():
        move(effect, rng.normal(0, sd))
    current = logliks()
    for _ in range(_SWEEPS):
        for effect, sd in sds.items():
            step = rng.normal(0, _STEP * sd)
            move(effect, step)
            trial = logliks()
            with np.errstate(invalid="ignore"):
                gain = by_group(effect, trial - current) - step * (drawn[effect] - step / 2)
            is_taken = gain > -rng.exponential(size=len(step))
            move(effect, -step * ~is_taken)
            current = np.where(is_taken[codes[effect]], trial, current)
    return drawn


def given_effects(fit: MixedFit, whole: Likelihood, progress: Progress) -> Fit:
    """With the drawn effects as offsets. It is refitted, since the checks allow for a maximum."""
    rows, places = Shifted(whole, _shifts(fit, fit.drawn_effects, whole.rows.order)), _own_places(fit)
    optimum = Optimum(rows, rows.maximise(fit.coordinates.theta[places], progress))
    coordinates = optimum.coordinates or Coordinates(
        fit.coordinates.theta[places],
        {part: fit.coordinates.blocks[part] for part in rows.spans},
        fit.coordinates.flat[places],
        fit.coordinates.root[places],
        rows.mixing,
    )
    return IndependentFit(
        model=fit.limit,
        limit=fit.limit,
        k=fit.k,
        estimator=fit.estimator.with_designs(replace(fit.designs, random={})),
        loglik=optimum.loglik,
        rounding=fit.rounding,
        coordinates=coordinates,
        covariance=Covariance(coordinates.root),
        likelihood=rows,
    )
