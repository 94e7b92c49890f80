"""The means of a series that feeds its own past, where the actual counts cannot serve as lags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from engine.arrays import Floats, Indices, Mask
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
        mean, slopes, lagged, passed = self._simulate(frame, sources, rng, progress)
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
        self, frame: Frame, sources: Mapping[TimeTerm, Indices], rng: np.random.Generator, progress: Progress
    ) -> tuple[Floats, dict[str, Floats], dict[str, Floats], dict[tuple[str, TimeTerm], Floats]]:
        """Averages for each row: its mean, that mean's slopes, its lag terms, and their `pass_through`."""
        fit, size, parts = self.fit, frame.n_rows, self.fit.limit.parts
        actual, ceiling = fit.predictive(frame), highest_predictor(fit, fit.sample.y.max())
        drawn, mean = np.zeros((size, self.paths)), np.empty(size)
        slopes = {part: np.empty(size) for part in parts}
        lagged = {term.column.name: np.empty(size) for term in self.terms}
        passed = {(part, term): np.empty(size) for part in parts for term in self.terms}
        exposures = {t: sum(map(frame.evaluate, t.offsets), np.zeros(size)) for t in self.terms}

        def averaged(values: Floats | Mask) -> Floats:
            return np.asarray(values.reshape(-1, self.paths).mean(axis=1))

        order = np.argsort(self.steps, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(self.steps[order])) + 1):
            progress.check()
            at = actual.at.take(rows.repeat(self.paths))
            moved = dict(at.parts)
            for term, source in sources.items():
                seen, earlier = frame.columns[term.column.name][rows, None], source[rows]
                totals = None if actual.at.total is None else actual.at.total[earlier, None]
                values = term.of_past(drawn[earlier], totals) - exposures[term][earlier, None]
                values = np.where(earlier[:, None] < 0, seen, values)
                lagged[term.column.name][rows] = values.mean(axis=1)
                for part in parts:
                    moved[part] = moved[part] + lag_coefficient(fit, part, term) * (values - seen).ravel()
            runs_away = np.where(averaged(moved[COUNT] > ceiling) > 0, np.nan, 0)
            moved[COUNT] = moved[COUNT].clip(max=ceiling)
            predictive = replace(actual, at=replace(at, parts=moved))
            y, expected = predictive.draw(rng), differentiate(fit, Predictive.mean, predictive)
            drawn[rows], mean[rows] = y.reshape(-1, self.paths), averaged(expected.value) + runs_away
            for part in parts:
                slopes[part][rows] = averaged(expected.first[part])
            for key, values in pass_through(fit, predictive, y, self.terms).items():
                passed[key][rows] = averaged(values)
        return mean, slopes, lagged, passed
