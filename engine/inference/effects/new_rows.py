"""The columns that a prediction needs, and typed values coded as the fitted rows were."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Mask
from engine.data.dataset import Column, Dataset
from engine.data.editing.recode import find_level
from engine.data.reading.cells import parse_cell
from engine.data.reading.numbers import read_number, read_numbers
from engine.data.reading.table import cell_text
from engine.errors import InputError
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.formula.description import Factor, quote
from engine.formula.sample import LARGEST_VALUE, NOT_A_TOTAL, Frame, not_totals
from engine.inference.memory import once_per_fit
from engine.labels import named, named_list
from engine.spec import TypedValues
from engine.wording import quoted, quoted_list

_AS_TYPED = 0.005
NEW_GROUP = math.inf
"""The value for a group that was not fitted."""


@dataclass(frozen=True, eq=False)
class Input:
    """A column that a prediction needs, and what the fitted rows held in it."""

    column: Column
    levels: Mapping[str, float]
    """For a category, each label that was fitted and its value."""
    typical: float
    """The median, or the commonest level."""
    low: float
    high: float
    factors: tuple[Factor, ...]
    extrapolates: bool
    """False for an exposure or offset that has no coefficient, since it scales the count exactly; and
    for a ready-made column, whose parents are judged instead."""
    is_group: bool = False
    """Whether it is in an `fe()` term."""
    is_random: bool = False
    """Whether it only marks groups with random effects, so that any value will do, or none."""
    is_total: bool = False

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def fitted_range(self) -> str:
        return f"{self.text(self.low)} to {self.text(self.high)}"

    def text(self, value: float) -> str:
        if value == NEW_GROUP:
            return "a new group"
        if self.column.is_numeric and not self.levels and abs(value) < 1e5:
            return f"{value:.7g}"
        return self.column.format(value)

    def parse(self, text: str) -> float:
        if not self.levels:
            value = parse_cell(text, self.column.kind)
            if self.impossible(np.array([value]))[0]:
                raise InputError(self.why_impossible)
            return value
        if (level := self.level(text)) is not None:
            return level
        if self.is_random:
            return NEW_GROUP
        if self.is_group:
            raise InputError(
                "A fixed effect tells nothing of a group that was not fitted. To predict for new groups, "
                f"use a random intercept: (1 | {quote(self.name)})."
            )
        raise InputError(
            f"The model was fitted without that level. It knows {quoted_list(list(self.levels))}."
        )

    def level(self, text: str) -> float | None:
        """As in reading a file, spaces and letter case do not make a different level."""
        if text in self.levels:
            return self.levels[text]
        if (folded := cell_text(text).casefold()) in self._folded:
            return self._folded[folded]
        # A file in which the levels 01 and 02 come alone holds the numbers 1 and 2.
        return self._numbered.get(read_number(text)[0])

    @cached_property
    def _folded(self) -> Mapping[str, float]:
        return {label.casefold(): value for label, value in reversed(list(self.levels.items()))}

    @cached_property
    def _numbered(self) -> Mapping[float, float]:
        """Without the numbers that several labels stand for."""
        numbers = read_numbers(list(self.levels))[:, 0].tolist()
        uses = Counter(numbers)
        return {
            number: value
            for number, value in zip(numbers, self.levels.values(), strict=True)
            if uses[number] == 1 and not math.isnan(number)
        }

    def impossible(self, values: Floats) -> Mask:
        frame = Frame(len(values), {self.name: values})
        possible = [np.abs(frame.evaluate(factor)) <= LARGEST_VALUE for factor in self.factors]
        if self.is_total:
            possible.append(~not_totals(values))
        return np.asarray(~np.all(possible, axis=0) & ~np.isnan(values))

    @property
    def why_impossible(self) -> str:
        if self.is_total:
            return NOT_A_TOTAL
        transforms = [factor.name for factor in self.factors if factor.is_computed]
        if not transforms:
            return "A value this large cannot be used."
        return f"The model uses {' and '.join(transforms)}, which cannot be worked out for that value."

    def outside(self, values: Floats) -> Mask:
        return ((values < self.low) | (values > self.high)) & self.extrapolates


@once_per_fit
def model_inputs(fit: Fit) -> list[Input]:
    sample, designs, estimated = fit.sample, fit.designs, fit.factors
    factors: dict[str, list[Factor]] = {}
    totals = [Factor(sample.out_of)] if isinstance(sample.out_of, str) else []
    for factor in dict.fromkeys([*estimated, *designs.offsets, *totals, *map(Factor, designs.fixed)]):
        factors.setdefault(factor.column, []).append(factor)
    inputs = []
    for name, own in factors.items():
        values, levels = sample.frame.columns[name], designs.all_levels.get(name)
        if fit.fixed and name in designs.fixed:
            typical = values[fit.fixed.middle_row(name)]
        elif levels:
            typical = levels.values[np.bincount(levels.codes(sample.frame), sample.weights).argmax()]
        else:
            (typical,) = sample.quantiles(name, 0.5)
        labelled = dict(zip(levels.labels, levels.values.tolist(), strict=True)) if levels else {}
        spread = float(typical), float(values.min()), float(values.max())
        extrapolates = name not in fit.ready_made.recipes and any(factor in estimated for factor in own)
        column, is_group = sample.dataset.column(name), name in designs.fixed and name not in designs.levels
        inputs.append(
            Input(
                column, labelled, *spread, tuple(own), extrapolates, is_group, is_total=name == sample.out_of
            )
        )
    grouping = dict.fromkeys(name for effect in fit.random_effects for name in effect.term.group)
    return inputs + [_random_input(fit, name) for name in grouping if name not in factors]


def _random_input(fit: Fit, name: str) -> Input:
    column, values = fit.sample.dataset.column(name), np.unique(fit.sample.frame.columns[name]).tolist()
    levels = {column.format(value): value for value in values}
    return Input(column, levels, NEW_GROUP, values[0], values[-1], (), extrapolates=False, is_random=True)


def seen_groups(fit: Fit, frame: Frame) -> dict[str, Mask]:
    """For each grouping with random effects, which rows are in a group that was fitted."""
    groupings = (fit.estimator.groupings[effect.term.group] for effect in fit.random_effects)
    return {grouping.name: grouping.find(frame) >= 0 for grouping in dict.fromkeys(groupings)}


@dataclass(frozen=True)
class Case:
    """One set of typed values."""

    number: int
    values: Mapping[str, float]
    """For every input; those that were not typed are typical."""
    typed: tuple[str, ...]
    warnings: tuple[str, ...]


def typed_cases(fit: Fit, at: Sequence[TypedValues]) -> tuple[list[Case], dict[int, str]]:
    """Those that can be predicted, and by number why the others cannot. A bad one spoils nothing else."""
    cases, refusals = [], {}
    for number, typed in enumerate(at, 1):
        try:
            case = _typed_case(number, model_inputs(fit), fit.sample.dataset, typed)
            cases.append(_worked_out(fit, _in_its_groups(fit, case)))
        except InputError as error:
            refusals[number] = str(error)
    return cases, refusals


def _worked_out(fit: Fit, case: Case) -> Case:
    """A ready-made column follows its parents, whatever was typed for it."""
    columns = fit.ready_made.completed({name: np.array([value]) for name, value in case.values.items()})
    values, warnings = dict(case.values), list(case.warnings)
    for name, recipe in fit.ready_made.recipes.items():
        relation = f"{named(name)} follows from {named_list(recipe.parents)}"
        if not np.isfinite(value := float(columns[name][0])):
            raise InputError(f"{relation}, and cannot be worked out for that value.")
        if name in case.typed and not math.isclose(value, values[name], rel_tol=_AS_TYPED, abs_tol=_AS_TYPED):
            warnings.append(f"{relation}, so it is taken to be {value:.7g}, not what was given.")
        values[name] = value
    typed = tuple(dict.fromkeys([*case.typed, *fit.ready_made.recipes]))
    return replace(case, values=values, typed=typed, warnings=tuple(warnings))


def _in_its_groups(fit: Fit, case: Case) -> Case:
    """A column that the fixed effects determine takes the value that it has in the case's groups."""
    if not fit.fixed:
        return case
    kept, columns = fit.basis(COUNT).kept, fit.sample.frame.columns
    estimated = {
        f.column for term, span in fit.design(COUNT).spans() if kept[span].any() for f in term.factors
    }
    absorbed = {factor.column for factor in fit.factors} - estimated - {*case.typed, *fit.designs.fixed}
    row = np.argmax(sum(columns[name] == case.values[name] for name in fit.designs.fixed))
    implied = {name: float(columns[name][row]) for name in sorted(absorbed)}
    return replace(case, values={**case.values, **implied}, typed=(*case.typed, *implied))


def _typed_case(number: int, inputs: Sequence[Input], dataset: Dataset, typed: TypedValues) -> Case:
    by_name = {own.name: own for own in inputs}
    values: dict[str, float] = {}
    warnings = []
    for spelt, text in typed:
        place = find_level(dataset.names, spelt)
        name = dataset.column(spelt if place is None else dataset.names[place]).name
        if name not in by_name:
            warnings.append(f"This model does not use {named(name)}, so its value makes no difference.")
            continue
        if name in values:
            raise InputError(f"{named(name)} is given twice in one prediction.")
        own = by_name[name]
        try:
            values[name] = own.parse(text)
            if math.isnan(values[name]):
                raise InputError("Give a value, or leave the column out for a typical one.")
        except InputError as error:
            raise InputError(f"Cannot predict with {named(name)} at {quoted(text)}. {error}") from None
        if values[name] == NEW_GROUP:
            warnings.append(
                f"No fitted row has {named(name)} at {quoted(text)}, so it is taken to be a new group."
            )
        if own.outside(np.array(values[name])):
            warnings.append(
                f"{named(name)} at {own.text(values[name])} is outside the fitted rows ({own.fitted_range}), "
                "so this is an extrapolation."
            )
    completed = {own.name: values.get(own.name, own.typical) for own in inputs}
    return Case(number, completed, tuple(values), tuple(warnings))
