"""The means of a series that feeds its own past, where the actual counts cannot serve as lags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from engine.arrays import Floats, Indices
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.formula.sample import Frame
from engine.inference.effects.delta import differentiate
from engine.inference.effects.prediction import row_gradients
from engine.progress import Progress
from engine.structures.predictive import Predictive
from engine.timeseries.forecast import highest_predictor
from engine.timeseries.terms import TimeTerm

_MOST_PATHS, _FEWEST_PATHS, _DRAWS, _DRAWS_EACH_TIME = 4_000, 10, 400_000, 100
_STEP = 1e-5
_CELLS_AT_ONCE = 65_536


def paths_for(n_rows: int, n_times: int) -> int:
    """The simulation's error is under a standard error over the root of this. Many series need few each."""
    return min(max(max(_DRAWS, _DRAWS_EACH_TIME * n_times) // n_rows, _FEWEST_PATHS), _MOST_PATHS)


def lag_coefficient(fit: Fit, part: str, term: TimeTerm) -> float:
    names = fit.design(part).names
    return float(fit.coefficients(part)[names.index(term.column.name)]) if term.column.name in names else 0.0


def pass_through(
    fit: Fit, predictive: Predictive, y: Floats, terms: Sequence[TimeTerm]
) -> dict[tuple[str, TimeTerm], Floats]:
    """Values whose mean is the derivative of each lag term's expectation in each part's linear predictor.

    `y` is drawn from `predictive`. The derivative of E g(Y) is E g(Y) × score, and centring g steadies it.
    """
    at, here, mean = predictive.at, predictive.log_pmf(y), predictive.mean()
    with np.errstate(invalid="ignore"):
        scores = {
            part: np.nan_to_num((replace(predictive, at=at.moved(_STEP, part)).log_pmf(y) - here) / _STEP)
            for part in fit.limit.parts
        }
    return {
        (part, term): (term.of_past(y, at.total) - term.of_past(mean, at.total)) * scores[part]
        for part in fit.limit.parts
        for term in terms
    }


@dataclass(frozen=True, eq=False)
class Feedback:
    """Rows in order of series and then of time, each of which follows from those before it."""

    fit: Fit
    terms: Sequence[TimeTerm]
    """The lags of the outcome."""
    steps: Indices
    series: Indices
    paths: int

    def means(self, frame: Frame, rng: np.random.Generator, progress: Progress) -> tuple[Floats, Floats]:
        """Each row's mean over paths, and its gradient in the parameters; NaN if counts run away."""
        from scipy.sparse.linalg import spsolve_triangular  # slow to load, and seldom needed

        fit, parts = self.fit, self.fit.limit.parts
        sources = {term: self._sources(term.lag) for term in self.terms}
        actual = fit.predictive(frame)
        drawn, predictors, lagged = self._simulate(frame, actual, sources, rng, progress)
        mean, slopes, passed = self._averages(actual, drawn, predictors, progress)
        frame = Frame(frame.n_rows, {**frame.columns, **lagged})
        direct = np.vstack([row_gradients(fit, frame, {part: np.ones(frame.n_rows)})[0] for part in parts])
        # A linear predictor moves with the parameters directly, and through the predictors of earlier rows.
        links = sparse.csr_array((len(direct), len(direct)))
        for term, source in sources.items():
            rows = np.flatnonzero(source >= 0)
            for place, earlier in enumerate(parts):
                for own, later in enumerate(parts):
                    weights = lag_coefficient(fit, later, term) * passed[earlier, term][source[rows]]
                    cells = rows * len(parts) + own, source[rows] * len(parts) + place
                    links += sparse.csr_array((weights, cells), links.shape)
        by_row = direct.reshape(len(parts), frame.n_rows, -1).swapaxes(0, 1).reshape(direct.shape)
        whole = spsolve_triangular(-links, by_row, unit_diagonal=True).reshape(frame.n_rows, len(parts), -1)
        return mean, np.einsum("pr,rpk->rk", [slopes[part] for part in parts], whole)

    def _sources(self, lag: int) -> Indices:
        """The row that each one lags, or the last before a gap; −1 where the actual count serves."""
        keys = self.series * (self.steps.max() + 1) + self.steps
        found = keys.searchsorted(keys - lag, "right") - 1
        return np.where((found >= 0) & (self.series[found] == self.series), found, -1)

    def _simulate(
        self,
        frame: Frame,
        actual: Predictive,
        sources: Mapping[TimeTerm, Indices],
        rng: np.random.Generator,
        progress: Progress,
    ) -> tuple[Floats, dict[str, Floats], dict[str, Floats]]:
        """As rows × paths, the counts and each part's linear predictor; and each row's mean lag terms."""
        fit, size, parts = self.fit, frame.n_rows, self.fit.limit.parts
        drawn = np.zeros((size, self.paths))
        predictors = {part: actual.at.parts[part][:, None] + drawn for part in parts}
        lagged = {term.column.name: np.empty(size) for term in self.terms}
        exposures = {t: sum(map(frame.evaluate, t.offsets), np.zeros(size)) for t in self.terms}
        coefficients = {(part, t): lag_coefficient(fit, part, t) for part in parts for t in self.terms}
        order = np.argsort(self.steps, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(self.steps[order])) + 1):
            progress.check()
            for term, source in sources.items():
                seen, earlier = frame.columns[term.column.name][rows, None], source[rows]
                totals = None if actual.at.total is None else actual.at.total[earlier, None]
                values = term.of_past(drawn[earlier], totals) - exposures[term][earlier, None]
                values = np.where(earlier[:, None] < 0, seen, values)
                lagged[term.column.name][rows] = values.sum(axis=1) / self.paths
                for part in parts:
                    predictors[part][rows] += coefficients[part, term] * (values - seen)
            drawn[rows] = self._on_paths(actual, predictors, rows).draw(rng).reshape(-1, self.paths)
        return drawn, predictors, lagged

    def _on_paths(self, actual: Predictive, predictors: Mapping[str, Floats], rows: Indices) -> Predictive:
        at = actual.at.take(rows.repeat(self.paths))
        parts = {**at.parts, **{part: own[rows].ravel() for part, own in predictors.items()}}
        parts[COUNT] = np.minimum(parts[COUNT], self._ceiling)
        return replace(actual, at=replace(at, parts=parts))

    @cached_property
    def _ceiling(self) -> Floats:
        return highest_predictor(self.fit, self.fit.sample.tally.values[-1])

    def _averages(
        self, actual: Predictive, drawn: Floats, predictors: Mapping[str, Floats], progress: Progress
    ) -> tuple[Floats, dict[str, Floats], dict[tuple[str, TimeTerm], Floats]]:
        """Over each row's paths: its mean, that mean's slopes, and its lag terms' `pass_through`."""
        size, parts = len(drawn), self.fit.limit.parts
        mean, slopes = np.empty(size), {part: np.empty(size) for part in parts}
        passed = {(part, term): np.empty(size) for part in parts for term in self.terms}
        step = max(_CELLS_AT_ONCE // self.paths, 1)
        for rows in np.split(np.arange(size), range(step, size, step)):
            progress.check()
            predictive = self._on_paths(actual, predictors, rows)
            expected = differentiate(self.fit, Predictive.mean, predictive)
            through = pass_through(self.fit, predictive, drawn[rows].ravel(), self.terms)
            for into, values in (
                (mean, expected.value),
                *((slopes[part], expected.first[part]) for part in parts),
                *((passed[key], own) for key, own in through.items()),
            ):
                into[rows] = values.reshape(-1, self.paths).mean(axis=1)
        mean[(predictors[COUNT] > self._ceiling).any(axis=1)] = np.nan
        return mean, slopes, passed
