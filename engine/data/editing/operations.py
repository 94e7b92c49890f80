"""What an expression can do. A missing value gives a missing result, unless the answer holds without it."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import pairwise

import numpy as np

from engine.arrays import Floats, Mask
from engine.data.dataset import Column, Kind
from engine.data.editing.recode import as_category, find_level, number_level, settled, take_codes
from engine.data.editing.reshaped import months_of
from engine.data.reading.cells import parse_cell
from engine.errors import InputError


@dataclass(frozen=True, eq=False)
class Value:
    """A value for each row, or a constant held in an array without dimensions."""

    values: Floats
    kind: Kind = Kind.NUMBER
    levels: Sequence[str] = ()
    undefined: Mask | np.bool_ = np.False_
    """Rows that are NaN because something is wrong, and must not pass as missing."""
    name: str = "the result"

    @property
    def is_constant(self) -> bool:
        return self.values.ndim == 0

    @property
    def is_na(self) -> bool:
        return self.is_constant and bool(np.isnan(self.values))


def constant(value: float | str) -> Value:
    if isinstance(value, str):
        return Value(np.array(0.0), Kind.CATEGORY, (value,), name=f"“{value}”")
    return Value(np.array(value), name=f"{value:.15g}")


def of_column(column: Column) -> Value:
    bad = np.zeros(len(column.values), dtype=bool)
    bad[list(column.bad_cells)] = True
    kind = Kind.NUMBER if column.is_numeric else column.kind
    return Value(column.values, kind, column.levels, bad, f"“{column.name}”")


def calculate(function: Callable[..., Floats], *operands: Value) -> Value:
    for operand in operands:
        if operand.kind is not Kind.NUMBER:
            raise InputError(f"That calculation needs numbers, but {operand.name} is a {operand.kind}.")
    with np.errstate(all="ignore"):
        values = function(*(operand.values for operand in operands)) + 0.0  # Adding zero turns −0 into 0.
    absent = reduce(np.logical_or, (np.isnan(operand.values) for operand in operands))
    failed = ~np.isfinite(values) & ~absent
    result = _unknown_where(absent | failed, values, operands)
    return replace(result, undefined=result.undefined | failed)


def arithmetic(function: np.ufunc, left: Value, right: Value) -> Value:
    """As `calculate`, but two dates differ by days, and days can be added to a date."""
    if Kind.DATE not in (left.kind, right.kind):
        return calculate(function, left, right)
    left, right = _text_as(left, Kind.DATE), _text_as(right, Kind.DATE)
    kinds: dict[tuple[Kind, np.ufunc, Kind], Kind] = {
        (Kind.DATE, np.subtract, Kind.DATE): Kind.NUMBER,
        (Kind.DATE, np.subtract, Kind.NUMBER): Kind.DATE,
        (Kind.DATE, np.add, Kind.NUMBER): Kind.DATE,
        (Kind.NUMBER, np.add, Kind.DATE): Kind.DATE,
    }
    kind = kinds.get((left.kind, function, right.kind))
    if kind is None:
        raise InputError("A date can only have days added to it, or days or another date taken from it.")
    days = calculate(function, replace(left, kind=Kind.NUMBER), replace(right, kind=Kind.NUMBER))
    if kind is Kind.DATE and (np.abs(days.values) > 3_000_000).any():
        raise InputError("That gives a date thousands of years away.")
    return replace(days, kind=kind)


def compare(function: np.ufunc, left: Value, right: Value) -> Value:
    left, right = _by_day(left, right), _by_day(right, left)
    left, right = _comparable(left, right), _comparable(right, left)
    if left.kind is not right.kind:
        raise InputError(f"{left.name} is a {left.kind} and cannot be compared with {right.name}.")
    if left.kind is Kind.CATEGORY:
        if function not in (np.equal, np.not_equal):
            raise InputError("Levels have no order. Compare them with =, != or in (…).")
        left, right = _shared_levels(left, right)
    unknown = np.isnan(left.values) | np.isnan(right.values)
    return _unknown_where(unknown, function(left.values, right.values), (left, right))


def among(subject: Value, options: Sequence[Value]) -> Value:
    subject = _by_day(subject, *options)
    matched = [_comparable(option, subject) for option in options]
    if any(not option.is_constant or option.kind is not subject.kind for option in matched):
        raise InputError(f"After “in”, list values that {subject.name} can have, as in (1, 2, 3).")
    found = np.isin(subject.values, [option.values for option in matched])
    return _unknown_where(np.isnan(subject.values), found, (subject,))


def condition(value: Value) -> Value:
    if value.is_constant:  # Otherwise “x = 0 or 1” would hold in every row.
        raise InputError(f"A condition must name a column, and {value.name} does not. Write x = 1 or x = 2.")
    if (
        value.kind is not Kind.NUMBER
        or not ((value.values == 0) | (value.values == 1) | np.isnan(value.values)).all()
    ):
        raise InputError(f"A condition is needed, such as age >= 18, but {value.name} is not true or false.")
    return value


def negate(value: Value) -> Value:
    return Value(1 - condition(value).values, undefined=value.undefined)


def both(left: Value, right: Value) -> Value:
    false = (condition(left).values == 0) | (condition(right).values == 0)
    unknown = (np.isnan(left.values) | np.isnan(right.values)) & ~false
    return _unknown_where(unknown, ~false, (left, right))


def either(left: Value, right: Value) -> Value:
    return negate(both(negate(left), negate(right)))


def _unknown_where(unknown: Mask, values: Floats | Mask, operands: Sequence[Value]) -> Value:
    undefined = reduce(np.logical_or, (operand.undefined for operand in operands))
    return Value(np.where(unknown, np.nan, values), undefined=unknown & undefined)


def _text_as(value: Value, kind: Kind) -> Value:
    if not (value.is_constant and value.kind is Kind.CATEGORY) or value.is_na:
        return value
    parsed = parse_cell(value.levels[int(value.values)], kind)
    return Value(np.array(parsed), kind, name=value.name)


def _by_day(value: Value, *others: Value) -> Value:
    """Against a date typed without a time, any moment of a day counts as that day."""
    typed_days = all(other.is_constant and other.levels and ":" not in other.levels[0] for other in others)
    return replace(value, values=np.floor(value.values)) if value.kind is Kind.DATE and typed_days else value


def _comparable(value: Value, other: Value) -> Value:
    """A constant read in the terms of what it is compared with, so that a mistyped level is caught."""
    if not value.is_constant or other.is_constant:
        return value
    if value.is_na:
        raise InputError("Nothing equals a missing value. Write missing(column), or not missing(column).")
    if other.kind is not Kind.CATEGORY:
        return _text_as(value, other.kind)
    text = value.levels[int(value.values)] if value.levels else number_level(float(value.values))
    code = find_level(other.levels, text)
    if code is None:
        close = difflib.get_close_matches(text, other.levels[:1000], n=1)
        hint = f" Did you mean “{close[0]}”?" if close else ""
        raise InputError(f"{other.name} has no level “{text}”.{hint}")
    return Value(np.array(float(code)), Kind.CATEGORY, other.levels, name=value.name)


def _shared_levels(first: Value, second: Value) -> tuple[Value, Value]:
    """Both categories coded on one list of levels. Letter case counts where it tells a column's own apart."""
    if first.levels == second.levels:
        return first, second
    has_twins = any(len(set(map(str.casefold, own.levels))) < len(own.levels) for own in (first, second))
    fold = str if has_twins or (first.is_constant and second.is_constant) else str.casefold
    known = set(map(fold, first.levels))
    levels = (*first.levels, *(level for level in second.levels if fold(level) not in known))
    codes = {fold(level): code for code, level in enumerate(levels)}
    recoded = take_codes([codes[fold(level)] for level in second.levels], second.values)
    return replace(first, levels=levels), replace(second, levels=levels, values=recoded)


def _choose(test: Value, yes: Value, no: Value) -> Value:
    kind = no.kind if yes.is_na else yes.kind
    if no.kind is not kind and not no.is_na:
        raise InputError("Both results of if() must be of one kind: numbers, texts or dates.")
    yes, no = _shared_levels(yes, no)
    holds, fails = condition(test).values == 1, test.values == 0
    values = np.where(holds, yes.values, np.where(fails, no.values, np.nan))
    return Value(values, kind, yes.levels, test.undefined | (holds & yes.undefined) | (fails & no.undefined))


def _missing(value: Value) -> Value:
    return _unknown_where(np.asarray(value.undefined), np.isnan(value.values), (value,))


def _category(value: Value) -> Value:
    column = as_category(Column(value.name, value.kind, np.atleast_1d(value.values), value.levels))
    return Value(column.values.reshape(value.values.shape), Kind.CATEGORY, column.levels, value.undefined)


def _calendar(part: Callable[[Floats], Floats], date: Value) -> Value:
    if date.kind is not Kind.DATE:
        raise InputError(f"A date is needed, but {date.name} is a {date.kind}.")
    return _unknown_where(np.isnan(date.values), part(months_of(date.values)), (date,))


def bands(value: Value, cuts: Sequence[Value]) -> Value:
    """A value on a cut belongs to the band above it."""
    if value.kind is not Kind.NUMBER or value.is_constant:
        raise InputError(f"Only a column of numbers can be cut into bands, and {value.name} is not one.")
    if not cuts or any(not cut.is_constant or cut.kind is not Kind.NUMBER or cut.is_na for cut in cuts):
        raise InputError("Give the numbers at which bands begin, as in bands(age, 18, 40, 65).")
    edges = np.array([cut.values for cut in cuts])
    if (np.diff(edges) <= 0).any():
        raise InputError("The numbers at which bands begin must rise, as in 18, 40, 65.")
    texts = [number_level(edge) for edge in edges]
    levels = (f"under {texts[0]}", *(f"{low} to <{high}" for low, high in pairwise(texts)), f"{texts[-1]}+")
    codes = np.where(np.isnan(value.values), np.nan, np.searchsorted(edges, value.values, side="right"))
    column = settled(Column(value.name, Kind.CATEGORY, codes, levels))
    return Value(column.values, Kind.CATEGORY, column.levels, value.undefined)


def _round(values: Floats) -> Floats:
    """Halves go away from zero, as in a spreadsheet."""
    whole = np.trunc(values)
    return np.where(np.abs(values - whole) >= 0.5, whole + np.sign(values), whole)


FUNCTIONS: dict[str, tuple[Callable[..., Value], int]] = {
    "log": (partial(calculate, np.log), 1),
    "log10": (partial(calculate, np.log10), 1),
    "exp": (partial(calculate, np.exp), 1),
    "sqrt": (partial(calculate, np.sqrt), 1),
    "abs": (partial(calculate, np.abs), 1),
    "floor": (partial(calculate, np.floor), 1),
    "round": (partial(calculate, _round), 1),
    "min": (partial(calculate, np.minimum), 2),
    "max": (partial(calculate, np.maximum), 2),
    "if": (_choose, 3),
    "missing": (_missing, 1),
    "year": (partial(_calendar, lambda months: months // 12 + 1970), 1),
    "month": (partial(_calendar, lambda months: months % 12 + 1), 1),
    "C": (_category, 1),
    "I": (lambda value: value, 1),
}
"""Each function, with how many values it takes."""
