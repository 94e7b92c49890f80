"""The observations that a check looks at: all of them, or a seeded random subset of many."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Indices, Mask
from engine.fitting.fit import Fit
from engine.formula.sample import Sample
from engine.inference.diagnostics.dependence import INDEPENDENT, Dependence
from engine.structures.predictive import Predictive

_NO_VARIANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Observations:
    fit: Fit
    rows: Indices
    """Places in the sample. A row with a frequency weight can come several times."""
    predictive: Predictive
    dependence: Dependence = INDEPENDENT

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, places: Indices | Mask | slice) -> "Observations":
        return Observations(
            self.fit, self.rows[places], self.predictive.take(places), self.dependence.take(places)
        )

    def at_most(self, size: int, rng: np.random.Generator) -> "Observations":
        return self.take(_chosen(len(self), size, rng))

    @property
    def is_subset(self) -> bool:
        return len(self) < self.fit.sample.n

    @cached_property
    def y(self) -> Floats:
        return self.fit.sample.y[self.rows]

    @cached_property
    def mean(self) -> Floats:
        # Rows with the same predictors must tie, whatever the rounding in their linear predictors.
        fraction, exponent = np.frexp(self.predictive.mean())
        return np.asarray(np.ldexp(fraction.round(12), exponent))

    @cached_property
    def variance(self) -> Floats:
        return self.predictive.variance()

    @property
    def can_vary(self) -> Mask:
        """False where the model is certain of the count, as in a level that has only zeros."""
        return self.variance > _NO_VARIANCE

    @property
    def positions(self) -> Indices:
        """Where each is in the dataset."""
        return self.fit.sample.positions[self.rows]

    def along(self, column: str | None) -> Floats:
        """A data column, or the fitted mean for None."""
        if column is None:
            return self.mean
        return self.fit.sample.frame.columns[column][self.rows]


def every_row(fit: Fit, dependence: Dependence = INDEPENDENT) -> Observations:
    """Each row once, whatever its weight. They ascend by outcome, so a choice ignores the file's order."""
    fit, order = fit.given_effects, fit.sample.by_outcome
    return Observations(fit, order, fit.predictive().take(order), dependence.take(order))


def choose(rows: Observations, size: int, rng: np.random.Generator) -> Observations:
    """Up to `size` observations of these rows, just as if weighted rows had been repeated."""
    if (repeats := rows.fit.sample.repeats) is None:
        return rows.at_most(size, rng)
    return rows.take(
        np.cumsum(repeats[rows.rows]).searchsorted(_chosen(rows.fit.sample.n, size, rng), "right")
    )


def representative(rows: Observations, rng: np.random.Generator) -> Observations:
    """The rows that may be compared with the model one by one.

    A weighted fit describes the population, not the sample. Keeping each row with a chance in proportion to
    its sampling weight undoes the unequal selection, and leaves independent draws from the population.
    """
    if not rows.fit.sample.has_sampling_weights:
        return rows
    weights = rows.fit.sample.frequencies[rows.rows]
    return rows.take(rng.random(len(rows)) * weights.max() <= weights)


def representative_size(sample: Sample) -> float:
    """How many observations `representative` keeps, on average."""
    return sample.n / sample.frequencies.max() if sample.has_sampling_weights else sample.n


def equal_groups(values: Floats, count: int) -> Indices:
    """For each value, which of up to `count` groups of about equal size it is in. Ties stay together."""
    return np.unique((ranks(values) * count).astype(np.intp), return_inverse=True)[1]


def ranks(values: Floats) -> Floats:
    """Between 0 and 1; ties share their middle rank."""
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((ties.cumsum() - ties / 2)[places] / len(values))


def _chosen(n: int, size: int, rng: np.random.Generator) -> Indices:
    return np.arange(n) if n <= size else np.sort(rng.choice(min(n, 2**62), size, replace=False))
