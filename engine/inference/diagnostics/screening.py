"""A quick Poisson regression on a limited number of rows, by which to judge what a column is.

Its slopes hold whatever the counts' distribution, and it costs the same on a million rows as on 20,000.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Indices
from engine.data.dataset import Dataset
from engine.formula.description import Factor, Formula, Side
from engine.formula.design import build_designs
from engine.formula.sample import Sample, select_sample
from engine.progress import Progress
from engine.spec import ModelSpec

MOST_ROWS = 20_000
_MOST_COEFFICIENTS = 150
_MOST_CELLS = 400_000
_MOST_STEPS = 25
_FEWEST_SPARE = 3


def some_rows(dataset: Dataset, formula: Formula, spec: ModelSpec, extra: Sequence[str] = ()) -> Sample:
    """The analysis's rows, or a random part of many, with the `extra` columns too; these go unchecked."""
    rows = np.flatnonzero(dataset.passing)
    if len(rows) > MOST_ROWS:
        rows = rows[np.sort(np.random.default_rng(0).choice(len(rows), MOST_ROWS, False, shuffle=False))]
    for name in extra:
        rows = rows[np.isfinite(dataset.column(name).values[rows])]
    used = map(dataset.column, dict.fromkeys([*formula.columns(spec), *extra]))
    columns = tuple(replace(column, values=column.values[rows], bad_cells={}) for column in used)
    sample = select_sample(Dataset(dataset.name, columns, dataset.row_numbers[rows]), formula, spec)
    positions, frame = rows[sample.positions], sample.frame
    for name in extra:
        frame = frame.with_column(name, dataset.column(name).values[positions])
    return replace(sample, dataset=dataset, positions=positions, frame=frame)


@dataclass(frozen=True, eq=False)
class Screen:
    sample: Sample
    x: Floats
    """Rows × columns, with the intercept first and the others standardised."""
    names: tuple[str, ...]
    offset: Floats

    @staticmethod
    def of(sample: Sample, side: Side, spec: ModelSpec) -> "Screen | None":
        """For these terms and the spec's exposure and offset. None if the terms are too many to be quick."""
        if sum(len(np.unique(sample.frame.columns[name])) for name in side.fixed) > _MOST_COEFFICIENTS:
            return None
        formula = Formula(
            sample.formula.outcome, Side((*side.terms, *((Factor(name, "C"),) for name in side.fixed)))
        )
        designs = build_designs(sample, formula, replace(spec, references=()))
        width = designs.count.width
        if width > min(_MOST_COEFFICIENTS, sample.n - _FEWEST_SPARE):
            return None
        if (most := _MOST_CELLS // width) < len(sample.y):
            sample = sample.take(np.random.default_rng(0).permutation(len(sample.y))[:most])
        x = designs.count.matrix(sample.frame)
        x[:, 1:] -= x[:, 1:].mean(axis=0)
        x /= np.maximum(np.sqrt(np.mean(x**2, axis=0)), 1e-150)
        offset = designs.offset(sample.frame)
        if (totals := sample.totals) is not None:  # near enough, to judge a column by
            offset = np.log(totals)
        offset = np.zeros(len(x)) if offset is None else offset
        return Screen(sample, x, designs.count.names, offset) if sample.y.any() else None

    def fit(self, progress: Progress, offset: Floats | float = 0.0, term: Floats | None = None) -> "QuickFit":
        """With a further offset, or one more term, which comes last. By reweighted least squares."""
        x = self.x if term is None else np.column_stack([self.x, term])
        y, weights, offset = self.sample.y, self.sample.frequencies, self.offset + offset
        mean = (y + self.sample.average(y)) / 2
        for _ in range(_MOST_STEPS):
            progress.check()
            scaled, before = x.T * (weights * mean), mean
            working = np.log(mean) - offset + y / mean - 1
            slopes = np.linalg.pinv(scaled @ x, 1e-11, hermitian=True) @ (scaled @ working)
            mean = np.exp(np.clip(x @ slopes + offset, -30, 40))
            if weights @ np.abs(mean - before) < 1e-4 * (weights @ mean):
                break
        return QuickFit(self.sample, x, slopes, mean)


@dataclass(frozen=True, eq=False)
class QuickFit:
    sample: Sample
    x: Floats
    slopes: Floats
    mean: Floats

    @cached_property
    def residuals(self) -> Floats:
        return self.sample.y - self.mean

    @cached_property
    def information(self) -> Floats:
        """Of each row about its linear predictor."""
        return self.sample.weighted(self.mean)

    @cached_property
    def inverse(self) -> Floats:
        return np.asarray(np.linalg.pinv(self.x.T * self.information @ self.x, 1e-11, hermitian=True))

    @cached_property
    def dispersion(self) -> float:
        """How many times a Poisson's variance the totals of the counts have; never below 1."""
        spare = max(self.sample.n - self.x.shape[1], 1)
        pooled = float(self.sample.variance_weights @ self.residuals**2 / self.information.sum())
        return max(pooled * self.sample.n / spare, 1.0)

    def between(self, groups: Indices) -> float:
        """Pearson's χ² of the groups' totals."""
        excess = np.bincount(groups, self.sample.weighted(self.residuals))
        return float(np.sum(excess**2 / np.maximum(np.bincount(groups, self.information), 1e-12)))

    def unexplained(self, columns: Floats) -> Floats:
        """The part of each column that the terms cannot imitate."""
        return np.asarray(columns - self.x @ (self.inverse @ (self.x.T * self.information @ columns)))
