"""Sandwiches over rows or units that hold in small samples (Bell and McCaffrey 2002).

A unit pulls the fit towards itself, so its residuals are too small. Enlarging its score for its leverage
makes the sandwich unbiased. It is the one-step jackknife with the square root of that enlargement: the whole
of it costs power in small tables. Only units of notable leverage need either correction or a count in the
degrees of freedom.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from engine.arrays import Floats, Indices
from engine.families.terms import DISPERSION
from engine.fitting.coordinates import product
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.fit import Fit
from engine.fitting.threads import blocks, map_blocks
from engine.inference.covariance.scores import condensed_scores, score_products
from engine.inference.covariance.source import Source, n_informative, residual_df, variances
from engine.inference.diagnostics.adequacy import LEAST_VARIANCE, pearson_residuals
from engine.inference.effects.delta import differentiate
from engine.progress import Progress
from engine.structures.predictive import Predictive

# Beyond these, a row's or a unit's leverage is too slight to be worth its cost.
_MOST_ROWS, _MOST_HEAVY_ROWS, _MOST_HEAVY_UNITS = 50_000, 1_000, 60
_MOST_WORK = 3e8  # parameters³ × units
_ENOUGH_DF = 8
_RIDGE = 1e-11
_MOST_CELLS = 2_000_000
# A direction that one unit alone determines has leverage 1 and no residual.
_ROW_LEVERAGE, _UNIT_LEVERAGE = 0.95, 0.999


@dataclass(frozen=True, eq=False)
class BiasReduced(Source):
    loadings: Floats
    """Heavy units × factors × directions. A unit's information is its factors' sum of squares."""
    leverages: Floats
    """Of each factor."""
    repeats: Floats
    """How many like units each stands for."""
    light: Floats
    """The information of all the other units together."""
    n_light: float
    whitened: Floats | None = None
    """For units: the loadings, in coordinates where all the units' information is the identity."""
    pooled: float | None = None
    """Pearson's dispersion, on which a variance leans if few rows inform it."""

    @np.errstate(all="ignore")
    def estimate(self, directions: Floats) -> tuple[Floats, Floats]:
        step = max(_MOST_CELLS // max(self.leverages.size, _MOST_HEAVY_UNITS**2), 1)
        pieces = np.split(directions, range(step, len(directions), step))
        df = np.nan_to_num(np.concatenate([self._df(piece) for piece in pieces])).clip(1, self.most_df)
        own = variances(directions, self.meat)
        if self.pooled is None:
            return own, df
        share = np.minimum(df / _ENOUGH_DF, 1) * min(self.most_df / (2 * _ENOUGH_DF), 1)
        pooled = self.pooled * np.sum(directions**2, axis=1)
        return share * own + (1 - share) * pooled, np.maximum(df, min(_ENOUGH_DF, self.most_df))

    def pooled_df(self, directions: Floats) -> Floats:
        """Over units, the variances are correlated. This is Satterthwaite's for their sum."""
        if self.whitened is None:
            return super().pooled_df(directions)
        along = self._along(directions)
        by_unit, pulls = along.swapaxes(0, 1), self._pulls(along).swapaxes(0, 1)
        shared, rest = pulls.mT @ pulls, product(directions, self.light, directions.T)
        noise = np.sum((by_unit.mT @ by_unit) ** 2) + np.sum(shared.sum(axis=0) ** 2) - np.sum(shared**2)
        noise += np.sum(rest**2) / max(self.n_light, 1)
        return np.asarray(((np.sum(along**2) + rest.trace()) ** 2 / max(noise, 1e-300)).clip(1, self.most_df))

    def _along(self, directions: Floats) -> Floats:
        """Directions × heavy units × factors."""
        units, factors, size = self.loadings.shape
        return product(directions, self.loadings.reshape(-1, size).T).reshape(len(directions), units, factors)

    def _pulls(self, along: Floats) -> Floats:
        """Two units' scores are correlated through the estimates, by the product of their pulls."""
        assert self.whitened is not None
        return np.asarray((along / np.sqrt(1 - self.leverages)).swapaxes(0, 1) @ self.whitened).swapaxes(0, 1)

    def _df(self, directions: Floats) -> Floats:
        along = self._along(directions)
        shares = np.einsum("quf,quf->qu", along, along)
        if self.whitened is None:  # too many rows to pair off; exact for like rows, and otherwise low
            free = np.einsum("quf,uf->qu", along**2, 1 - self.leverages)
            noise = np.where(free > 0, shares**2 * shares / free, 0) @ self.repeats
        else:
            pulls = self._pulls(along)
            own = np.sum(np.sum(pulls**2, axis=2) ** 2, axis=1)
            # Either way round, the product has the same sum of squares.
            pairs = pulls @ pulls.mT if pulls.shape[1] < pulls.shape[2] else pulls.mT @ pulls
            noise = np.sum(shares**2, axis=1) + np.sum(pairs**2, axis=(1, 2)) - own
        rest = variances(directions, self.light) if self.n_light else 0
        return np.asarray((shares @ self.repeats + rest) ** 2 / (noise + rest**2 / max(self.n_light, 1)))


class Sandwiches:
    """Leverage is that of weighted least squares in each part, with weights that ignore the outcome.

    The observed information would give most leverage to the units with the largest counts.
    """

    def __init__(self, fit: Fit, progress: Progress) -> None:
        self._fit, self._progress, self._root = fit, progress, fit.coordinates.root
        self._size, self._is_few = len(self._root), len(fit.sample.y) <= _MOST_ROWS

    def by_rows(self) -> BiasReduced:
        fit, sample, size = self._fit, self._fit.sample, self._size
        most_df = max(residual_df(fit), 1)
        if not self._is_few:
            meat = (
                self._root.T @ score_products(fit, self._progress) @ self._root * n_informative(fit) / most_df
            )
            nothing = np.zeros((0, 1, size)), np.zeros((0, 1)), np.zeros(0)
            return BiasReduced(meat, most_df, *nothing, np.eye(size), most_df)
        # A sampling weight makes one observation heavier; a frequency makes more of them.
        scale = np.ones(len(sample.y)) if sample.sampling_weights is None else sample.sampling_weights
        leverage = (self._leverages * scale).clip(0, _ROW_LEVERAGE)
        meat = product(self._root.T, score_products(fit, self._progress, 1 / (1 - leverage)), self._root)
        count, order = min(_MOST_HEAVY_ROWS, int(_MOST_WORK / size**2)), sample.by_outcome
        heavy = order[np.sort(np.argsort(-leverage[order], kind="stable")[:count])]
        columns, roots = fit.derivatives(heavy).columns, fit.coordinates.roots_by_part()
        diagonal = np.arange(len(heavy)), np.arange(len(heavy) + 1)
        factors = [
            columns[part].grouped(sparse.csr_array((np.sqrt(self._weights[part][heavy]), *diagonal)))
            @ roots[part]
            for part in fit.limit.parts
        ]
        loadings = np.stack(factors, axis=1) * scale[heavy, None, None]
        repeats = (sample.frequencies / scale)[heavy]
        stacked = (loadings * np.sqrt(repeats)[:, None, None]).reshape(-1, size)
        by_factor = leverage[heavy, None].repeat(len(factors), axis=1)
        light = self._total * sample.design_effect - stacked.T @ stacked
        pooled = None if sample.has_sampling_weights else sample.total(pearson_residuals(fit) ** 2) / most_df
        n_light = sample.n - repeats.sum()
        return BiasReduced(meat, most_df, loadings, by_factor, repeats, light, n_light, pooled=pooled)

    def by_units(self, codes: Indices) -> BiasReduced:
        n_units, (lower, inverse) = int(codes.max()) + 1, self._factors
        heavy = np.arange(n_units)
        if n_units > (count := min(_MOST_HEAVY_UNITS, int(_MOST_WORK / self._size**3))):
            pull = np.bincount(codes, self._fit.sample.weighted(self._leverages) if self._is_few else None)
            heavy = np.sort(np.argsort(-pull, kind="stable")[:count])
        found = condensed_scores(self._fit, codes, heavy, self._progress)
        scores, others = (product(own, self._root) for own in found)
        is_heavy = np.isin(codes, heavy)

        def of_each(block: RowDerivatives) -> list[RowDerivatives]:
            block = block.take(np.flatnonzero(is_heavy[block.rows]))
            units = codes[block.rows]
            return [block.take(np.flatnonzero(units == unit)) for unit in heavy]

        information = self._information(of_each)
        leverage, axes = np.linalg.eigh(inverse @ information @ inverse.T)
        is_shared = leverage < _UNIT_LEVERAGE
        leverage = leverage.clip(0) * is_shared
        along = np.einsum("up,upf->uf", scores @ inverse.T, axes) * is_shared / np.sqrt(1 - leverage)
        whitened, axes = (axes * np.sqrt(leverage)[:, None, :]).mT.copy(), lower @ axes
        scores = np.vstack(
            [np.einsum("uf,upf->up", along, axes), others * math.sqrt(n_units / (n_units - 1))]
        )
        loadings = whitened @ lower.T
        light, n_light = self._total - information.sum(axis=0), n_units - len(heavy)
        return BiasReduced(
            scores.T @ scores,
            n_units - 1,
            loadings,
            leverage,
            np.ones(len(heavy)),
            light,
            n_light,
            whitened,
        )

    @cached_property
    def _weights(self) -> dict[str, Floats]:
        """For each part, the information in a row's mean."""
        predictive, parts = self._fit.predictive(), self._fit.limit.parts

        def work(rows: slice) -> list[Floats]:
            some = predictive.take(rows)
            variance = some.variance().clip(LEAST_VARIANCE)
            slopes = differentiate(self._fit, Predictive.mean, some).first
            return [np.nan_to_num(slopes[part] ** 2 / variance, posinf=0) for part in parts]

        n_rows = len(predictive)
        weights = dict(
            zip(parts, np.hstack(map_blocks(work, blocks(0, n_rows), n_rows, self._progress)), strict=True)
        )
        if DISPERSION in self._fit.spans:
            # Its own information, spread evenly. Any more would swamp the others' where it is hardly known.
            own = np.sum(self._fit.coordinates.roots_by_part()[DISPERSION] ** 2) * self._fit.sample.n
            weights[DISPERSION] = np.full(n_rows, 1 / own if own else 1.0)
        return weights

    def _information(self, groups: Callable[[RowDerivatives], Sequence[RowDerivatives]]) -> Floats:
        """A matrix for each of the groups into which a block's rows are put."""
        weights, coordinates = self._weights, self._fit.coordinates

        def work(block: RowDerivatives) -> Floats:
            own = [
                g.products({(part, part): w[g.rows] for part, w in weights.items()}) for g in groups(block)
            ]
            return np.reshape(own, (-1, self._size, self._size))

        total = reduce(np.add, self._fit.map_rows(work, self._progress, derivatives=False))
        total = total[0] if len(total) == 1 else total  # one matrix can be multiplied as a sparse one
        whitened = coordinates.from_columns(coordinates.from_columns(total).mT)
        return product(self._root.T, whitened, self._root).reshape(-1, self._size, self._size)

    @cached_property
    def _total(self) -> Floats:
        return np.asarray(self._information(lambda block: [block])[0])

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        """Cholesky's factor of `_total`, which is singular at an edge, and its inverse."""
        ridge = _RIDGE * (1 + self._total.diagonal().max())
        lower = np.linalg.cholesky(self._total + ridge * np.eye(self._size))
        return lower, solve_triangular(lower, np.eye(self._size), lower=True)

    @cached_property
    def _leverages(self) -> Floats:
        """Of one observation of each row."""
        roots = {
            part: product(root, self._factors[1].T)
            for part, root in self._fit.coordinates.roots_by_part().items()
        }
        inverses = {part: roots[part] @ roots[part].T for part in self._fit.limit.parts}

        def work(block: RowDerivatives) -> Floats:
            by_part = [
                self._weights[part][block.rows]
                * block.columns[part].quadratic_forms(inverse, block.columns[part])
                for part, inverse in inverses.items()
            ]
            return np.asarray(np.max(by_part, axis=0))

        return self._fit.by_row(work, self._progress, derivatives=False)
