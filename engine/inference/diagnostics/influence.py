"""How far the estimates would move without each observation, by one Newton step from the fit."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from engine.arrays import Floats, Indices
from engine.errors import InputError
from engine.families.terms import COUNT, RowTerms
from engine.fitting.coordinates import Coordinates
from engine.fitting.covariance import Z_95
from engine.fitting.estimate import Estimate
from engine.fitting.fit import Fit
from engine.formula.columns import Columns
from engine.formula.sample import Frame
from engine.inference.diagnostics.residuals import MOST_OBSERVATIONS, Residuals
from engine.inference.effects.delta import estimable_rows
from engine.progress import Progress
from engine.structures.predictive import Predictive

LEADERS = 5

_REFIT_SHIFT, _REFIT_DISTANCE = 0.4, 0.2
# Far stricter than a test, since a refit on few rows is itself uncertain.
_WILD_FACTOR, _WILD_CHANCE = 10, 1e-8
_SLIGHT_LEVERAGE = 0.002
# A row that alone decides a coefficient has leverage 1, where the step is 0/0.
_MOST_LEVERAGE = 0.95


@dataclass(frozen=True)
class Leader:
    """One of the most influential rows, and the coefficient that it moves most."""

    position: int
    observed: float
    fitted: float
    distance: float
    estimate: Estimate | None
    shift: float
    """What leaving the row out would add to that coefficient, in its standard errors; infinite if the
    other rows give it no finite estimate."""
    fitted_without: float | None = None
    """What a refit without the row expects of it, if its count is then out of all reach. A wild count can
    widen a small sample's dispersion enough to hide itself."""


@dataclass(frozen=True, eq=False)
class Influence:
    positions: Indices
    distances: Floats
    """Cook's distance of each row or, under frequency weights, of one of its observations."""
    leaders: tuple[Leader, ...]


def suspects(residuals: Residuals) -> Indices:
    """The rows worth weighing: all of a few. Of many, a subset, the least likely, and the furthest out."""
    sample = residuals.observations.fit.sample
    if len(sample.y) <= MOST_OBSERVATIONS:
        return sample.by_outcome
    ends = [end(values) for values in sample.frame.columns.values() for end in (np.argmin, np.argmax)]
    rows = np.unique(np.r_[residuals.observations.rows, residuals.extremes.rows, ends])
    return np.asarray(rows[np.argsort(sample.y[rows], kind="stable")])


def influence(fit: Fit, progress: Progress, rows: Indices | None = None) -> Influence:
    """Of these rows, which ascend by outcome; by default, of all."""
    roots, n_free = fit.coordinates.roots_by_part(), max(fit.coordinates.n_free, 1)
    covariances = {(a, b): roots[a] @ roots[b].T for a, b in combinations_with_replacement(roots, 2)}
    rows = fit.sample.by_outcome if rows is None else rows
    block = fit.derivatives(rows)
    with np.errstate(all="ignore"):
        weights = block.weighted(np.ones(1)) if fit.sample.has_sampling_weights else 1.0
        pulls, lengths = _step(block.terms, weights, block.columns, covariances)
    distances = lengths / (n_free * fit.sample.design_effect)
    leaders = []
    for place in np.lexsort((rows, -distances))[:LEADERS]:
        score = sum(
            columns.take(slice(place, place + 1)).weighted_sum(pull[place : place + 1]) @ roots[part]
            for (part, columns), pull in zip(block.columns.items(), pulls, strict=True)
        )
        step = -fit.coordinates.root @ score
        leaders.append(_leader(fit, int(rows[place]), step, float(distances[place]), progress))
    order = np.argsort(rows)
    return Influence(fit.sample.positions[rows[order]], distances[order], tuple(leaders))


def _step(
    terms: RowTerms,
    weights: Floats | float,
    columns: Mapping[str, Columns],
    covariances: Mapping[tuple[str, str], Floats],
) -> tuple[Floats, Floats]:
    """Each row's scores, enlarged for its leverage, and the squared length of the step that they give.

    By Woodbury's identity, taking a row out of the information needs only a matrix of parts × parts.
    """
    place = {name: index for index, name in enumerate(columns)}
    n_rows = next(iter(columns.values())).dense.shape[1]
    pulls, (spread, bend) = np.zeros((len(place), n_rows)), np.zeros((2, len(place), len(place), n_rows))
    for name, score in terms.first.items():
        pulls[place[name]] = weights * score
    for (a, b), second in terms.second.items():
        bend[place[a], place[b]] = bend[place[b], place[a]] = -weights * second
    for (a, b), covariance in covariances.items():
        spread[place[a], place[b]] = spread[place[b], place[a]] = columns[a].quadratic_forms(
            covariance, columns[b]
        )
    heavy = np.flatnonzero(np.abs(np.einsum("abn,abn->n", bend, spread)) > _SLIGHT_LEVERAGE)
    leverage = np.einsum("abn,bcn->nac", bend[..., heavy], spread[..., heavy])
    largest = np.linalg.eigvals(leverage).real.max(axis=1)
    leverage *= (_MOST_LEVERAGE / np.maximum(largest, _MOST_LEVERAGE))[:, None, None]
    pulls[:, heavy] = np.linalg.solve(np.eye(len(place)) - leverage, pulls.T[heavy, :, None])[..., 0].T
    return pulls, np.einsum("an,abn,bn->n", pulls, spread, pulls).clip(0)


def _leader(fit: Fit, row: int, step: Floats, distance: float, progress: Progress) -> Leader:
    estimate, shift = _largest_shift(fit, step, fit.coordinates.flat)
    # One step is a poor guide just where it matters: it can be several times too long or too short.
    is_large = abs(shift) > _REFIT_SHIFT or distance > _REFIT_DISTANCE
    sample, without = fit.sample, None
    frame, y = sample.frame.take(slice(row, row + 1)), float(sample.y[row])
    if is_large and (refitted := fit.without(row, progress)):
        estimate, shift = _largest_shift(fit, refitted.theta - fit.coordinates.theta, refitted.flat)
        others = fit.predictive_at(frame, fit.coordinates.to_parameters @ refitted.theta)
        if _is_wild(y, others) and np.isfinite(shift) and _is_wild(y, _at_most(fit, frame, refitted)):
            without = float(others.mean()[0])
    mean = float(fit.predictive(frame).mean()[0])
    return Leader(int(sample.positions[row]), y, mean, distance, estimate, shift, without)


def _at_most(fit: Fit, row: Frame, refitted: Coordinates) -> Predictive:
    """Beyond the other rows a spline could go anywhere, so it is taken at the top of its band."""
    theta = refitted.theta
    if fit.designs.splines:
        slopes = fit.design(COUNT).matrix(row)[0] @ fit.coordinates.to_parameters[fit.spans[COUNT]]
        reach = slopes @ refitted.root
        theta = theta + Z_95 * refitted.root @ reach / max(float(np.linalg.norm(reach)), 1e-300)
    return fit.predictive_at(row, fit.coordinates.to_parameters @ theta)


def _is_wild(y: float, others: Predictive) -> bool:
    return bool(y > _WILD_FACTOR * max(others.mean()[0], 1) and others.survival(y - 1)[0] < _WILD_CHANCE)


def wild_rows(fit: Fit, residuals: Residuals, progress: Progress) -> list[Leader]:
    """For a small mixed model, in which a wild count raises its group's effect and so hides itself."""
    sample, extremes = fit.sample, residuals.extremes
    place = int(np.argmin(np.where(extremes.y > extremes.mean, residuals.extreme_tails, 1)))
    row, y = int(extremes.rows[place]), float(extremes.y[place])
    frame = sample.frame.take(slice(row, row + 1))
    if len(sample.y) > MOST_OBSERVATIONS or y < _WILD_FACTOR / 2 * max(fit.population(frame).mean()[0], 1):
        return []
    with suppress(InputError):  # without the row, too few groups may be left
        rest = fit.estimator.with_sample(sample.take(np.delete(np.arange(len(sample.y)), row)))
        refit = rest.maximise(fit.model, fit.k, progress) if rest.sample.y.any() else None
        if isinstance(refit, Fit) and estimable_rows(refit, frame)[0] and not refit.coordinates.flat.size:
            others, usual = refit.predictive(frame), refit.population(frame).mean()[0]
            # A few other rows say little of their group, so the count must be wild for most groups too.
            if _is_wild(y, others) and y > _WILD_FACTOR * usual:
                mean, without = float(extremes.mean[place]), float(others.mean()[0])
                return [Leader(int(sample.positions[row]), y, mean, 0.0, None, 0.0, without)]
    return []


def _largest_shift(fit: Fit, step: Floats, flat: Floats) -> tuple[Estimate | None, float]:
    shifts = []
    for part in fit.limit.parts:
        to_design, span = fit.coordinates.blocks[part], fit.coordinates.spans[part]
        is_lost = np.linalg.norm(to_design @ flat[span], axis=1) > 1e-3 * np.linalg.norm(to_design, axis=1)
        changes = to_design @ step[span]
        changes[is_lost] = np.copysign(np.inf, changes[is_lost])
        estimates = (estimate for estimate in fit.estimates if estimate.part == part)
        # A sandwich from few clusters can be small by chance, which would make every shift look large.
        model_errors = np.linalg.norm(to_design @ fit.coordinates.root[span], axis=1)
        shifts += [
            (estimate, float(change / max(estimate.se, least)))
            for estimate, change, least in zip(estimates, changes, model_errors, strict=True)
            if estimate.se and estimate.state == "regular"
        ]
    # An intercept describes a row of zeros, which may be far from any data.
    slopes = [pair for pair in shifts if pair[0].term != "Intercept"]
    return max(slopes or shifts, key=lambda pair: abs(pair[1]), default=(None, 0.0))
