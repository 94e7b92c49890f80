"""How far the estimates would move without each observation, by one Newton step from the fit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from engine.arrays import Floats, Indices
from engine.families.counts import Counts
from engine.families.terms import DISPERSION, RowTerms
from engine.fitting.columns import Columns
from engine.fitting.curvature import examine
from engine.fitting.estimate import Estimate
from engine.fitting.fit import Fit
from engine.fitting.likelihood import Likelihood
from engine.fitting.newton import maximise
from engine.fitting.rows import Rows
from engine.fitting.threads import map_blocks
from engine.inference.diagnostics.observations import Observations, every_row
from engine.progress import Progress

LEADERS = 5

_REFIT_SHIFT, _REFIT_DISTANCE = 0.4, 0.2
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


@dataclass(frozen=True, eq=False)
class Influence:
    positions: Indices
    distances: Floats
    """Cook's distance of each row or, under frequency weights, of one of its observations."""
    leaders: tuple[Leader, ...]


def influence(fit: Fit, progress: Progress) -> Influence:
    rows, likelihood, roots = every_row(fit), fit.optimum.likelihood, part_roots(fit)
    covariances = {(a, b): roots[a] @ roots[b].T for a, b in combinations_with_replacement(roots, 2)}
    n_free = max(likelihood.size - fit.curvature.flat.shape[1], 1)

    def step(span: slice, counts: Counts) -> tuple[Floats, Floats]:
        terms = likelihood.distribution.terms(counts, rows.predictive.at.take(span), derivatives=True)
        return _step(terms, part_columns(fit, span), covariances)

    groups = likelihood.rows.groups(likelihood.distribution.spikes)
    distances = (
        np.concatenate(map_blocks(lambda group: step(*group)[1], groups, len(rows), progress)) / n_free
    )
    top = np.argpartition(-distances, min(LEADERS, len(rows)) - 1)[:LEADERS]
    leaders = []
    for row in top[np.lexsort((top, -distances[top]))]:
        span, y = slice(row, row + 1), likelihood.rows.y[row : row + 1]
        with np.errstate(all="ignore"):
            pulls = step(span, Counts(y[0] if y[0] in (0, *likelihood.distribution.spikes) else y))[0]
        leaders.append(_leader(rows.take(span), pulls, float(distances[row]), roots, progress))
    return Influence(fit.sample.positions, fit.problem.unsorted(distances), tuple(leaders))


def part_columns(fit: Fit, rows: slice | Indices) -> dict[str, Columns]:
    """Some rows of each part's basis. The dispersion is one more part, with a constant alone."""
    likelihood = fit.optimum.likelihood
    columns = {part: likelihood.bases[part].columns.take(rows) for part in fit.limit.parts}
    if DISPERSION in likelihood.spans:
        columns[DISPERSION] = Columns(np.ones((1, len(likelihood.rows.y[rows]))))
    return columns


def part_roots(fit: Fit) -> dict[str, Floats]:
    """Each part's lines of a root of the inverse information, for the coefficients of `part_columns`."""
    likelihood, root = fit.optimum.likelihood, fit.curvature.root
    return {
        name: root[span] if name == DISPERSION else likelihood.bases[name].mix(root[span])
        for name, span in likelihood.spans.items()
    }


def _step(
    terms: RowTerms, columns: Mapping[str, Columns], covariances: Mapping[tuple[str, str], Floats]
) -> tuple[Floats, Floats]:
    """Each row's scores, enlarged for its leverage, and the squared length of the step that they give.

    By Woodbury's identity, taking a row out of the information needs only a matrix of parts × parts.
    """
    place = {name: index for index, name in enumerate(columns)}
    n_rows = next(iter(columns.values())).dense.shape[1]
    pulls, (spread, bend) = np.zeros((len(place), n_rows)), np.zeros((2, len(place), len(place), n_rows))
    for name, score in terms.first.items():
        pulls[place[name]] = score
    for (a, b), second in terms.second.items():
        bend[place[a], place[b]] = bend[place[b], place[a]] = -second
    for (a, b), covariance in covariances.items():
        spread[place[a], place[b]] = spread[place[b], place[a]] = _each_row(
            columns[a], covariance, columns[b]
        )
    heavy = np.flatnonzero(np.abs(np.einsum("abn,abn->n", bend, spread)) > _SLIGHT_LEVERAGE)
    leverage = np.einsum("abn,bcn->nac", bend[..., heavy], spread[..., heavy])
    largest = np.linalg.eigvals(leverage).real.max(axis=1)
    leverage *= (_MOST_LEVERAGE / np.maximum(largest, _MOST_LEVERAGE))[:, None, None]
    pulls[:, heavy] = np.linalg.solve(np.eye(len(place)) - leverage, pulls.T[heavy, :, None])[..., 0].T
    return pulls, np.einsum("an,abn,bn->n", pulls, spread, pulls).clip(0)


def _each_row(left: Columns, matrix: Floats, right: Columns) -> Floats:
    """x' M z for each row, at a cost that does not grow with a category's number of levels."""
    a, b = len(left.dense), len(right.dense)
    through = matrix[:a, :b].T @ left.dense
    for index, value in _entries(left):
        through += matrix[a + index, :b].T * value
    total = np.einsum("jn,jn->n", through, right.dense)
    for column, weight in _entries(right):
        total += weight * np.einsum("jn,jn->n", matrix[:a, b + column], left.dense)
        for index, value in _entries(left):
            total += weight * value * matrix[a + index, b + column]
    return np.asarray(total)


def _entries(columns: Columns) -> Iterator[tuple[Indices, Floats]]:
    """The column and value of each row's entry in each term with many levels."""
    for term, span in columns.placed():
        yield span.start - len(columns.dense) + term.cell, term.value


def _leader(
    row: Observations, pulls: Floats, distance: float, roots: Mapping[str, Floats], progress: Progress
) -> Leader:
    fit, columns = row.fit, part_columns(row.fit, row.rows)
    score = sum(
        columns[name].weighted_sum(pull) @ roots[name] for name, pull in zip(columns, pulls, strict=True)
    )
    estimate, shift = _largest_shift(fit, -fit.curvature.root @ score, fit.curvature.flat)
    # One step is a poor guide just where it matters: it can be several times too long or too short.
    is_large = abs(shift) > _REFIT_SHIFT or distance > _REFIT_DISTANCE
    if is_large and (refitted := _refit(fit, int(row.rows[0]), progress)):
        estimate, shift = _largest_shift(fit, *refitted)
    return Leader(int(row.positions[0]), float(row.y[0]), float(row.mean[0]), distance, estimate, shift)


def _refit(fit: Fit, row: int, progress: Progress) -> tuple[Floats, Floats] | None:
    """The step to the optimum without one observation, and the directions that are flat there."""
    whole, start = fit.optimum.likelihood, fit.optimum.point.theta
    weights = whole.rows.frequencies.copy()
    weights[row] -= 1
    rest = Likelihood(
        whole.model, whole.distribution, Rows(whole.rows.y, weights, whole.rows.offset), whole.bases
    )
    point = maximise(rest, start, progress)
    curvature = examine(rest, point)
    return (point.theta - start, curvature.flat) if curvature else None


def _largest_shift(fit: Fit, step: Floats, flat: Floats) -> tuple[Estimate | None, float]:
    likelihood, shifts = fit.optimum.likelihood, []
    for part in fit.limit.parts:
        to_design, span = likelihood.bases[part].to_design, likelihood.spans[part]
        is_lost = np.linalg.norm(to_design @ flat[span], axis=1) > 1e-3 * np.linalg.norm(to_design, axis=1)
        changes = to_design @ step[span]
        changes[is_lost] = np.copysign(np.inf, changes[is_lost])
        estimates = (estimate for estimate in fit.estimates if estimate.part == part)
        shifts += [
            (estimate, float(change / estimate.se))
            for estimate, change in zip(estimates, changes, strict=True)
            if estimate.se and estimate.state == "regular"
        ]
    # An intercept describes a row of zeros, which may be far from any data.
    slopes = [pair for pair in shifts if pair[0].term != "Intercept"]
    return max(slopes or shifts, key=lambda pair: abs(pair[1]), default=(None, 0.0))
