"""The rows that every model of an analysis shares, checked for values that cannot be analysed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Indices, Mask
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing.expression import UNDEFINED
from engine.data.tally import Tally
from engine.errors import InputError
from engine.formula.description import Factor, Formula, quote
from engine.formula.ready_made import ReadyMade, find_ready_made
from engine.spec import FitSpec, ModelSpec
from engine.wording import counted

LARGEST_COUNT = 1e15
LARGEST_VALUE = 1e100
LARGEST_OFFSET = 250
NOT_A_FREQUENCY = "A frequency weight is how often the row occurs: a whole number, 0 or more."
NOT_A_TOTAL = "A total is the number of trials in the row: a whole number, 1 or more."
_OR_SAMPLING = "For a survey’s weights, choose sampling weights (--sampling-weights)."


@dataclass(frozen=True, eq=False)
class Frame:
    """Values of named columns, as `Column.values` holds them, for some rows."""

    n_rows: int
    columns: Mapping[str, Floats]

    def take(self, rows: Indices | slice) -> "Frame":
        n_rows = len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows)
        return Frame(n_rows, {name: values[rows] for name, values in self.columns.items()})

    def with_column(self, name: str, values: Floats | float) -> "Frame":
        return Frame(self.n_rows, {**self.columns, name: np.broadcast_to(values, self.n_rows)})

    def evaluate(self, factor: Factor) -> Floats:
        return factor.of(self.columns[factor.column])


@dataclass(frozen=True, eq=False)
class Sample:
    dataset: Dataset
    formula: Formula
    positions: Indices
    """Where each row is in the dataset."""
    frame: Frame
    y: Floats
    weights: Floats | None = None
    """All positive; None if each row counts once. Frequencies, unless `has_sampling_weights`."""
    n_dropped: int = 0
    """Rows left out for a missing value."""
    derived: tuple[Factor, ...] = ()
    """Lags, trend and seasons, which join the formula's count terms."""
    paired: frozenset[str] = frozenset()
    """Derived columns that cannot change alone, such as a sine, and so have no effect or ratio."""
    plain_slopes: bool = False
    """As the option of that name."""
    has_sampling_weights: bool = False
    """Then a row is one observation, `weights` average 1, and a likelihood is only a pseudo-likelihood."""
    out_of: str | int | None = None
    """The column or the number of which the outcome counts a part."""
    top: float = math.inf
    """The outcome that stands for “this or more”. No `y` is above it."""

    @property
    def is_top_coded(self) -> bool:
        return self.top < math.inf

    @property
    def has_total(self) -> bool:
        return self.out_of is not None

    @property
    def totals(self) -> Floats | None:
        return self.totals_in(self.frame)

    @cached_property
    def largest_total(self) -> float:
        """Infinite if there are no totals."""
        return np.inf if (totals := self.totals) is None else float(totals.max())

    def totals_in(self, frame: Frame) -> Floats | None:
        """Each row's total, for the sample's rows or for new ones."""
        if isinstance(self.out_of, str):
            return frame.columns[self.out_of]
        return None if self.out_of is None else np.full(frame.n_rows, float(self.out_of))

    @cached_property
    def n(self) -> int:
        """The number of observations."""
        return len(self.y) if self.weights is None else round(self.weights.sum())

    @property
    def frequencies(self) -> Floats:
        """`weights`, or ones: what each row counts for in an estimate."""
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def repeats(self) -> Floats | None:
        """How many independent observations each row holds; None if each holds one."""
        return None if self.has_sampling_weights else self.weights

    @property
    def sampling_weights(self) -> Floats | None:
        return self.weights if self.has_sampling_weights else None

    @property
    def variance_weights(self) -> Floats:
        """What each row's variance is multiplied by in the variance of a `total`."""
        return self.frequencies**2 if self.has_sampling_weights else self.frequencies

    @cached_property
    def design_effect(self) -> float:
        """Kish's: how many times unequal sampling weights multiply the variance of a mean."""
        return float(self.variance_weights.mean()) if self.has_sampling_weights else 1.0

    @cached_property
    def by_outcome(self) -> Indices:
        """The rows in ascending order of the outcome."""
        # NumPy sorts 16-bit integers by radix, several times faster than floats.
        return np.argsort(self.y.astype(np.uint16) if self.y.max() < 2**16 else self.y, kind="stable")

    @cached_property
    def tally(self) -> Tally:
        y = self.y[self.by_outcome]
        firsts = np.flatnonzero(np.r_[len(y) > 0, y[1:] != y[:-1]])
        if self.weights is None:
            return Tally(y[firsts], np.diff(firsts, append=len(y)).astype(float))
        return Tally(y[firsts], np.add.reduceat(self.weights[self.by_outcome], firsts))

    @cached_property
    def ready_made(self) -> ReadyMade:
        """The predictors that are squares, logarithms or products of others."""
        numbers, two_levelled = {}, {}
        as_category = {factor.column for factor in self.formula.factors if factor.forces_category}
        for name in () if self.plain_slopes else self.formula.predictors:
            column, values = self.dataset.column(name), self.frame.columns[name]
            if column.is_numeric and name not in as_category:
                numbers[name] = values
            elif self.two_values(name) is not None:
                two_levelled[name] = values
        return find_ready_made(numbers, two_levelled)

    def two_values(self, name: str) -> Floats | None:
        """The lower and the higher, if the column has no others."""
        values = self.frame.columns[name]
        if len(np.unique(values[:100])) > 2:
            return None
        low, high = values.min(), values.max()
        return np.array([low, high]) if low < high and ((values == low) | (values == high)).all() else None

    def quantiles(self, name: str, *shares: float) -> list[float]:
        """The distinct ones, each a value that the column has."""
        found = np.quantile(self.frame.columns[name], shares, method="inverted_cdf", weights=self.weights)
        return sorted(set(found.tolist()))

    def quartiles(self, name: str) -> list[float]:
        """The distinct ones; or the extremes, if they all coincide."""
        found = self.quantiles(name, 0.25, 0.5, 0.75)
        return found if found[1:] else self.quantiles(name, 0, 1)

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def total(self, values: Floats | Mask) -> float:
        """The sum over observations."""
        return float(np.sum(values) if self.weights is None else self.weights @ values)

    def average(self, values: Floats | Mask) -> float:
        return self.total(values) / self.n

    def take(self, rows: Indices) -> "Sample":
        weights = None if self.weights is None else self.weights[rows]
        if self.has_sampling_weights and weights is not None and len(weights):
            weights = weights / weights.mean()
        frame = self.frame.take(rows)
        return replace(self, positions=self.positions[rows], frame=frame, y=self.y[rows], weights=weights)

    def refuse(self, column: str, wrong: Mask, reason: str) -> None:
        """Raise, naming the first cell, if any row is `wrong`."""
        if wrong.any():
            raise cell_error(self.dataset, self.dataset.column(column), self.positions[wrong], reason)


def cell_error(dataset: Dataset, column: Column, positions: Indices, reason: str) -> InputError:
    first = int(positions[0])
    more = len(positions) - 1
    others = f" (and the like in {counted(more, 'more row')})" if more else ""
    row = dataset.row_numbers[first]
    message = f"Column “{column.name}” has “{column.text(first)}” in row {row}{others}. {reason}"
    return InputError(message, column.name, positions[:10_000].tolist())


def select_sample(dataset: Dataset, formula: Formula, spec: ModelSpec) -> Sample:
    columns = [dataset.column(name) for name in formula.columns(spec)]
    _check_roles(dataset, formula, spec)
    included = dataset.passing
    complete = included.copy()
    for column in columns:
        refuse_text(dataset, column, included)
        complete &= ~np.isnan(column.values)
    n_dropped = int(included.sum() - complete.sum())
    if spec.weights:
        complete &= dataset.column(spec.weights).values != 0
    if isinstance(spec.out_of, str):  # 0 out of 0 says nothing about a proportion
        complete &= (dataset.column(spec.out_of).values != 0) | (dataset.column(formula.outcome).values != 0)
    if not complete.any():
        raise _nothing_left(columns, included)
    whole = Frame(dataset.n_rows, {column.name: column.values for column in columns})
    positions = np.flatnonzero(complete)
    frame = whole if complete.all() else whole.take(positions)
    weights = frame.columns[spec.weights] if spec.weights else None
    sample = Sample(dataset, formula, positions, frame, frame.columns[formula.outcome], weights, n_dropped)
    sample = replace(sample, plain_slopes=isinstance(spec, FitSpec) and spec.plain_slopes)
    sample = replace(sample, out_of=spec.out_of, top=spec.top_coded or math.inf)
    _check_values(sample, spec)
    _check_totals(sample, spec)
    if spec.weight_kind == "sampling" and weights is not None:
        return replace(sample, weights=weights / weights.mean(), has_sampling_weights=True)
    return sample


def not_totals(values: Floats) -> Mask:
    return np.asarray(not_frequencies(values) | (values == 0))


def not_frequencies(weights: Floats) -> Mask:
    return np.asarray((weights < 0) | (weights != np.floor(weights)) | (weights > LARGEST_COUNT))


def refuse_text(dataset: Dataset, column: Column, included: Mask) -> None:
    positions = np.array(sorted(column.bad_cells), dtype=np.intp)
    if included[positions].any():
        kind = "dates" if column.kind is Kind.DATE else "numbers"
        reason = f"That is text in a column of {kind}: correct it or mark it missing."
        positions = positions[included[positions]]
        if column.bad_cells[int(positions[0])] == UNDEFINED:
            reason = (
                "Its formula has no value there, as with the log of zero or a division by zero: "
                "change the formula, or mark those cells missing."
            )
        raise cell_error(dataset, column, positions, reason)


def require_numbers(dataset: Dataset, column: Column, role: str) -> None:
    """Raise at the first cell that holds a word or, failing that, anything."""
    if column.is_numeric or not (filled := ~np.isnan(column.values)).any():
        return
    wordy = np.isin(column.values, [code for code, level in enumerate(column.levels) if not level.isdigit()])
    reason = f"{role} needs a column of numbers, and this is a {column.kind}."
    raise cell_error(dataset, column, np.flatnonzero(wordy if wordy.any() else filled), reason)


def _nothing_left(columns: list[Column], included: Mask) -> InputError:
    if not included.any():
        return InputError("There are no rows to analyse: the data have none, or the filter leaves none.")
    gaps = {column.name: int(np.isnan(column.values[included]).sum()) for column in columns}
    worst = max(gaps, key=lambda name: gaps[name])
    if not gaps[worst]:
        return InputError("There are no rows to analyse: every weight or total is zero.")
    return InputError(
        "No row has a value in every column that the analysis uses. "
        f"“{worst}” is missing in {gaps[worst]:,} of {included.sum():,} rows.",
        worst,
    )


def _check_roles(dataset: Dataset, formula: Formula, spec: ModelSpec) -> None:
    others = (spec.exposure, spec.offset, spec.weights, spec.out_of)
    if formula.outcome in (*formula.predictors, *formula.groups, *formula.dispersion.columns, *others):
        raise InputError(f"“{formula.outcome}” is the outcome, so it cannot have another role too.")
    roles = {
        "The outcome": formula.outcome,
        "An exposure": spec.exposure,
        "An offset": spec.offset,
        "A weight": spec.weights,
        "A total": spec.out_of if isinstance(spec.out_of, str) else None,
    }
    for factor in formula.factors:
        is_curve_in_time = factor.is_spline and dataset.column(factor.column).kind is Kind.DATE
        if factor.is_computed and not is_curve_in_time:
            roles[factor.name] = factor.column
    for role, name in roles.items():
        if name is not None:
            require_numbers(dataset, dataset.column(name), role)


def _check_totals(sample: Sample, spec: ModelSpec) -> None:
    if (totals := sample.totals) is None:
        return
    outcome, name = sample.formula.outcome, spec.out_of
    if spec.exposure or spec.offset:
        raise InputError(
            "A total already allows for the size of each row, so it cannot go with an exposure or an offset. "
            f"Take out “{spec.exposure or spec.offset}”, or use it as a predictor."
        )
    if fixed := sample.formula.count.fixed:
        raise InputError(
            f"fe({fixed[0]}) cannot go with a total: a fixed effect for each small group inflates odds "
            f"ratios. Use a random intercept, (1 | {quote(fixed[0])}), or C({quote(fixed[0])}) for a few "
            "large groups."
        )
    if isinstance(name, str):
        sample.refuse(name, not_frequencies(totals), NOT_A_TOTAL)
    elif not_totals(totals).any():
        raise InputError(f"A total is a whole number from 1 to {LARGEST_COUNT:.0e}, not {name:,}.")
    if (above := sample.y > totals).any():
        source = f"“{name}” is " if isinstance(name, str) else ""
        reason = f"That is more than its total ({source}{totals[above][0]:,.0f})."
        sample.refuse(outcome, above, f"{reason} A total counts the successes and the failures together.")
    if (sample.y == totals).all():
        raise InputError(f"“{outcome}” equals its total in every row, so there is nothing to fit.", outcome)


def _check_values(sample: Sample, spec: ModelSpec) -> None:
    y, values, formula = sample.y, sample.frame.columns, sample.formula
    for name, column in values.items():
        sample.refuse(name, np.abs(column) > LARGEST_VALUE, "A value this large cannot be analysed.")
    reason = "A count cannot be negative. If this is a code for “missing”, declare it as one."
    sample.refuse(formula.outcome, y < 0, reason)
    reason = (
        "A count is a whole number. For a rate, use the count as the outcome and its base as the exposure."
    )
    sample.refuse(formula.outcome, y != np.floor(y), reason)
    sample.refuse(formula.outcome, y > LARGEST_COUNT, f"The limit for a count is {LARGEST_COUNT:.0e}.")
    if not y.any():
        raise InputError(
            f"“{formula.outcome}” is zero in every row, so there is nothing to fit.", formula.outcome
        )
    if spec.exposure:
        sample.refuse(spec.exposure, values[spec.exposure] <= 0, "An exposure must be above zero.")
    if spec.offset:
        reason = "An offset is on the log scale, where this is out of range. Use the column as the exposure."
        sample.refuse(spec.offset, np.abs(values[spec.offset]) > LARGEST_OFFSET, reason)
    if spec.weights and spec.weight_kind == "sampling":
        sample.refuse(spec.weights, values[spec.weights] < 0, "A sampling weight cannot be negative.")
    elif spec.weights:
        sample.refuse(
            spec.weights, not_frequencies(values[spec.weights]), f"{NOT_A_FREQUENCY} {_OR_SAMPLING}"
        )
    for factor in (factor for factor in formula.factors if factor.is_computed):
        undefined = ~(np.abs(sample.frame.evaluate(factor)) <= LARGEST_VALUE)
        sample.refuse(factor.column, undefined, f"{factor.name} does not exist for that value.")
