"""Which term is the mean missing? Score tests of curves, categories and interactions, without a refit.

Each regresses the Pearson residuals on the term, beside the model's own. That needs only the mean to be
right, so a wrong variance is not taken for a missing term.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import fdtrc

from engine.arrays import Floats
from engine.data.dataset import Kind
from engine.families.terms import COUNT, outer
from engine.fitting.fit import Fit
from engine.formula.columns import Columns
from engine.formula.description import Factor, Term
from engine.formula.spline import freer_spline, learn_spline
from engine.inference.diagnostics.observations import Observations
from engine.inference.effects.delta import differentiate
from engine.progress import Progress
from engine.structures.predictive import Predictive

_MOST_PARAMETERS = 600
_MOST_CODES, _FEW_CODES = 12, 6
_MOST_CROSSED, _WIDEST = 6, 12
_FEWEST_SPARE = 5
_MOST_LEVERAGE = 0.95
# In deviance, so that of two terms that explain the same, the narrower is named.
PRICE_OF_A_COEFFICIENT = 4


@dataclass(frozen=True)
class OmittedTerm:
    term: Term
    p: float
    """Corrected for the number of terms tried."""
    size: float
    """How far the term would move a typical log mean."""
    explained: float
    """Its share of the Pearson residuals' variation."""
    gain: float


def likeliest_omission(observations: Observations, progress: Progress) -> OmittedTerm | None:
    fit = observations.fit
    if fit.n_params > _MOST_PARAMETERS:
        return None
    rows = observations.take(observations.can_vary)
    if len(rows) < fit.n_params + _FEWEST_SPARE:
        return None
    return best_candidate(rows, _Auxiliary(rows).test, progress)


def best_candidate(
    rows: Observations, test: Callable[[Term, Floats], OmittedTerm | None], progress: Progress
) -> OmittedTerm | None:
    tested = []
    for term, columns in candidate_terms(rows):
        progress.check()
        if found := test(term, columns):
            tested.append(found)
    return clearest_omission(tested)


def clearest_omission(tested: list[OmittedTerm]) -> OmittedTerm | None:
    corrected = [replace(each, p=min(1.0, each.p * len(tested))) for each in tested]
    # Of the terms that are beyond doubt, the one that explains most; otherwise the clearest.
    return min(corrected, key=lambda each: (max(each.p, 1e-3), -each.gain), default=None)


class _Auxiliary:
    """The regression of Pearson residuals on the mean's derivatives in the parameters."""

    def __init__(self, rows: Observations) -> None:
        fit, sd = rows.fit, np.sqrt(rows.variance)
        slopes = differentiate(fit, Predictive.mean, rows.predictive).first
        self._slopes = {part: slope / sd for part, slope in slopes.items()}
        self._block = replace(fit.derivatives(rows.rows), weights=None)
        gram = self._block.products(outer(self._slopes, self._slopes))
        # The ridge stands in for directions that these rows do not touch.
        self._factor = cho_factor(gram + 1e-11 * (np.trace(gram) + 1) * np.eye(len(gram)))
        self._dependence, self._spare = rows.dependence, len(rows) - fit.n_params
        self._residuals = self._remainder(((rows.y - rows.mean) / sd)[None])[0]

    def _remainder(self, lines: Floats) -> Floats:
        """What the model's own terms cannot account for in each line."""
        columns, spans = self._block.columns, self._block.spans
        products = np.zeros((len(self._factor[0]), len(lines)))
        for part, slope in self._slopes.items():
            products[spans[part]] = columns[part].cross(slope, Columns(lines))
        weights, left = cho_solve(self._factor, products, check_finite=False).T, lines.copy()
        for part, slope in self._slopes.items():
            left -= slope * np.array([columns[part].times(own[spans[part]]) for own in weights])
        return left

    def test(self, term: Term, columns: Floats) -> OmittedTerm | None:
        """None if the model already spans the term."""
        slope, residuals = self._slopes[COUNT], self._residuals
        lines = (columns - columns.mean(axis=1, keepdims=True)) * slope
        lines /= np.maximum(np.linalg.norm(lines, axis=1, keepdims=True), 1e-300)
        basis = orthonormal(self._remainder(lines))
        df, total = len(basis), float(residuals @ residuals)
        if not df or self._spare - df < _FEWEST_SPARE or total < 1e-9:
            return None
        scores = basis @ residuals
        explained = float(scores @ scores)
        noise = max(total - explained, 1e-12) / (self._spare - df)
        # The larger of the usual variance and a jackknife's, so that a few wild rows cannot make a term.
        leverage = np.minimum(np.sum(basis**2, axis=0), _MOST_LEVERAGE)
        deleted = (residuals - scores @ basis) / (1 - leverage)
        variance = max(noise, float(np.sum((basis * deleted) ** 2)) / df)
        variance *= self._dependence.on_slopes(basis, residuals)
        excess = max(explained - df * noise, 0)
        return OmittedTerm(
            term,
            float(fdtrc(df, self._spare - df, explained / df / variance)),
            math.sqrt(excess / float(slope @ slope)),
            excess / total,
            explained / noise - PRICE_OF_A_COEFFICIENT * df,
        )


def orthonormal(lines: Floats) -> Floats:
    """Without the directions in which next to nothing is left."""
    variances, directions = np.linalg.eigh(lines @ lines.T)
    is_new = variances > 1e-9
    return np.asarray((directions[:, is_new] / np.sqrt(variances[is_new])).T @ lines)


def candidate_terms(rows: Observations) -> Iterator[tuple[Term, Floats]]:
    """Each term that the count part might lack, with its columns, one a line."""
    fit = rows.fit
    written = [fit.ready_made.written(term) for term in fit.sample.formula.count.terms]
    first_forms = {term[0].column: term[0] for term in reversed(written) if len(term) == 1}
    for offset in fit.designs.offsets:
        yield (offset,), offset.of(rows.along(offset.column))[None]
    for column in first_forms:
        if column not in fit.designs.levels:
            yield from _shapes(rows, column)
    crossed = {first_forms[name]: _columns(rows, first_forms[name]) for name in _strongest(fit, first_forms)}
    for a, b in combinations(dict.fromkeys(term[0] for term in written if term[0] in crossed), 2):
        if 0 < len(crossed[a]) * len(crossed[b]) <= _WIDEST:
            # Only a spline's straight part is crossed.
            term = tuple(Factor(own.column) if own.is_spline else own for own in (a, b))
            yield term, (crossed[a][:, None] * crossed[b]).reshape(-1, len(rows))


def _shapes(rows: Observations, column: str) -> Iterator[tuple[Term, Floats]]:
    values, fit = rows.along(column), rows.fit
    if fit.sample.dataset.column(column).kind is Kind.DATE:
        return
    forms = {factor for factor in fit.ready_made.written(tuple(fit.factors)) if factor.column == column}
    is_whole = (values == np.round(values)).all()
    codes = np.unique(values) if is_whole else np.empty(0)
    if 2 < len(codes) <= _MOST_CODES:
        yield (Factor(column, "C"),), (values == codes[1:, None]).astype(float)
    if 0 < len(codes) <= _FEW_CODES:
        return
    if curves := [form for form in forms if form.is_spline]:
        if freer := freer_spline(fit.sample, curves):
            yield (freer,), learn_spline(fit.sample, freer).basis(values)
        return
    if Factor(column) not in forms:
        yield (Factor(column),), values[None]
        return
    # Beside the lower powers, centring changes nothing but the rounding.
    centred = values - values.mean()
    for power in (2, 3):
        if Factor(column, "power", power) not in forms:
            yield (Factor(column, "power", power),), centred[None] ** power
            break
    if fit.sample.frame.columns[column].min() > 0:
        yield (Factor(column, "log"),), np.log(values)[None]


def _strongest(fit: Fit, columns: dict[str, Factor]) -> list[str]:
    """Interactions are sought among the predictors with the clearest effects of their own."""
    if len(columns) <= _MOST_CROSSED:
        return list(columns)
    estimates = [estimate for estimate in fit.estimates if estimate.part == COUNT]
    clearest = {
        term.factors[0].column: max(abs(e.estimate or 0) / (e.se or math.inf) for e in estimates[span])
        for term, span in fit.design(COUNT).spans()
        if len(term.factors) == 1 and term.width
    }
    return sorted(columns, key=lambda name: -clearest.get(name, 0))[:_MOST_CROSSED]


def _columns(rows: Observations, factor: Factor) -> Floats:
    """Of a main effect. A category with too many levels to cross has none."""
    values = rows.along(factor.column)
    if not (levels := rows.fit.designs.levels.get(factor.column)):
        numbers = factor.of(values)
        return np.asarray((numbers - numbers.mean())[None])
    shown = levels.values[1:] if len(levels.values) <= _WIDEST + 1 else levels.values[:0]
    return np.asarray(values == shown[:, None], float)
