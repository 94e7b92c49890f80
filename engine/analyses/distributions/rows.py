"""The values that distributions are fitted to, in their groups, and the distributions that suit them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.analyses.distributions.fitting.base import Distribution
from engine.analyses.distributions.fitting.catalogue import (
    CONTINUOUS,
    DISTRIBUTIONS,
    SKELLAM,
    distribution_named,
)
from engine.analyses.distributions.spec import DistributionSpec
from engine.arrays import Floats
from engine.data.dataset import Column, Dataset, Kind
from engine.data.tally import Tally
from engine.errors import InputError
from engine.formula.description import Formula
from engine.formula.sample import (
    LARGEST_COUNT,
    LARGEST_VALUE,
    NOT_A_FREQUENCY,
    Frame,
    Sample,
    not_frequencies,
    refuse_text,
    require_numbers,
)
from engine.inference.hypotheses.bootstrap import MAX_OBSERVATIONS
from engine.spec import ALL_MODELS, DEFAULT_MODELS
from engine.structures.catalogue import MODELS, ZERO, ZERO_TRUNCATED, K

MAX_GROUPS = 5_000
_MOST_NEGATIVE = 0.05  # with a larger share of negatives, the column is not a positive measurement


@dataclass(frozen=True, eq=False)
class Selection:
    sample: Sample
    """The rows with a value, and a group if there are groups."""
    distributions: tuple[Distribution, ...]
    by: Column | None

    @property
    def discrete(self) -> bool:
        return self.distributions[0].discrete

    @cached_property
    def levels(self) -> Floats:
        """A group whose values are all missing is among them, so that it does not vanish unseen."""
        if not self.by:
            return np.zeros(1)
        values = self.by.values[self.sample.dataset.passing]
        return np.unique(values[~np.isnan(values)])

    @cached_property
    def tally(self) -> Tally:
        """Of all the groups together."""
        return Tally.of(self.sample.y, self.sample.weights)

    def groups(self) -> Iterator[tuple[str | None, Tally]]:
        y, weights = self.sample.y, self.sample.weights
        if not self.by:
            yield None, self.tally
            return
        codes = self.levels.searchsorted(self.by.values[self.sample.positions]).astype(np.uint16)
        ends = np.cumsum(np.bincount(codes, minlength=len(self.levels)))
        for level, rows in zip(
            self.levels, np.split(np.argsort(codes, kind="stable"), ends[:-1]), strict=True
        ):
            yield self.by.format(level), Tally.of(y[rows], None if weights is None else weights[rows])


def select(dataset: Dataset, spec: DistributionSpec) -> Selection:
    if not spec.column:
        raise InputError("Choose the column to fit.")
    if spec.column == spec.by:
        raise InputError(f"“{spec.column}” is the column to fit, so it cannot also form the groups.")
    column, by = dataset.column(spec.column), dataset.column(spec.by) if spec.by else None
    counted_by, included = _frequency_column(dataset, spec), dataset.passing
    complete = included.copy()
    for used in filter(None, (column, by, counted_by)):
        refuse_text(dataset, used, included)
        complete &= ~np.isnan(used.values)
    positions = np.flatnonzero(complete & (counted_by.values != 0) if counted_by else complete)
    if not len(positions):
        wanted = f"both “{column.name}” and “{by.name}”" if by else f"“{column.name}”"
        wanted += f" and a frequency above zero in “{counted_by.name}”" if counted_by else ""
        raise InputError(f"There are no rows to analyse: none has a value in {wanted}.", column.name)
    require_numbers(dataset, column, "A distribution")
    y, n_dropped = column.values[positions], int(included.sum() - complete.sum())
    weights = counted_by.values[positions] if counted_by else None
    sample = Sample(dataset, Formula(column.name), positions, Frame(len(y), {}), y, weights, n_dropped)
    if counted_by:
        sample.refuse(counted_by.name, not_frequencies(sample.frequencies), NOT_A_FREQUENCY)
        if (spec.holdout or spec.bootstrap) and sample.n > MAX_OBSERVATIONS:
            raise InputError(
                f"The frequencies sum to {sample.n:,}; "
                f"a bootstrap or a hold-out takes up to {MAX_OBSERVATIONS:,}."
            )
    sample.refuse(column.name, np.abs(y) > LARGEST_VALUE, "A value this large cannot be analysed.")
    sample.refuse(column.name, (y > 0) & (y < 1 / LARGEST_VALUE), "A value this small cannot be analysed.")
    selection = Selection(sample, _distributions(spec, column, y), by)
    (_check_whole if selection.discrete else _check_positive)(sample, column.name)
    if len(selection.levels) > MAX_GROUPS:
        raise InputError(
            f"“{spec.by}” has {len(selection.levels):,} different values, and the limit is {MAX_GROUPS:,} "
            "groups. Choose a column whose values name groups of rows.",
            spec.by,
        )
    return selection


def _frequency_column(dataset: Dataset, spec: DistributionSpec) -> Column | None:
    if not spec.weights:
        return None
    if spec.weight_kind == "sampling":
        raise InputError(
            f"“{spec.weights}” holds sampling weights, and distributions take only frequencies. "
            "Remove the weights, or compare count models with no predictors."
        )
    if spec.weights == spec.column:
        raise InputError(f"“{spec.column}” is the column to fit, so it cannot also hold the frequencies.")
    require_numbers(dataset, dataset.column(spec.weights), "A weight")
    return dataset.column(spec.weights)


def _distributions(spec: DistributionSpec, column: Column, y: Floats) -> tuple[Distribution, ...]:
    named = [distribution_named(name) for name in spec.models if name != ALL_MODELS]
    if len({one.discrete for one in named}) > 1:
        density, probability = (next(one for one in named if one.discrete is side) for side in (False, True))
        raise InputError(
            f"The {density.label} distribution gives densities and the {probability.label} gives "
            "probabilities, so their likelihoods cannot be compared. Fit the distributions for measurements "
            "and those for whole numbers in separate analyses."
        )
    if named and ALL_MODELS not in spec.models:
        return tuple(dict.fromkeys(named))
    is_signed = y.min() < 0
    is_whole = column.kind is Kind.COUNT or (is_signed and bool(np.all(y == np.floor(y))))
    if not (named[0].discrete if named else is_whole):
        return tuple(dict.fromkeys([*named, *CONTINUOUS]))
    if is_signed:
        return tuple(dict.fromkeys([*named, SKELLAM]))
    has_zeros = y.min() == 0
    suited = [
        name
        for name in (MODELS if spec.models else DEFAULT_MODELS)
        if (MODELS[name].structure is not ZERO_TRUNCATED if has_zeros else ZERO not in MODELS[name].parts)
        and K not in MODELS[name].parts  # AIC ignores the search for k, so these would win by chance
    ]
    return tuple(dict.fromkeys([*named, *(DISTRIBUTIONS[name] for name in suited)]))


def _check_whole(sample: Sample, name: str) -> None:
    reason = "These distributions are for whole numbers. For measurements, choose the gamma or its like."
    sample.refuse(name, sample.y != np.floor(sample.y), reason)
    sample.refuse(name, np.abs(sample.y) > LARGEST_COUNT, f"The limit for a count is {LARGEST_COUNT:.0e}.")


def _check_positive(sample: Sample, name: str) -> None:
    negative = sample.y < 0
    if sample.average(negative) > _MOST_NEGATIVE:
        reason = (
            f"These distributions are for positive measurements, and {sample.total(negative):,.0f} of the "
            f"{sample.n:,} values are negative. If that is a code for “missing”, declare it as one; to "
            "fit only the positive values, filter the rows."
        )
        sample.refuse(name, negative, reason)
    if sample.y.max() <= 0:
        raise InputError(f"“{name}” has no value above zero, so there is nothing to fit.", name)
