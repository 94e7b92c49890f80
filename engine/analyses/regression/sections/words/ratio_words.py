"""A ratio and what it compares, in words."""

import math
import re
from collections.abc import Sequence

import numpy as np

from engine.analyses.regression.sections.words.naming import event
from engine.arrays import Floats
from engine.data.dataset import Kind
from engine.families.terms import COUNT
from engine.fitting.estimate import Estimate
from engine.fitting.fit import Fit
from engine.inference.effects.means import effect_levels
from engine.inference.effects.ratios import Change, Ratio
from engine.labels import label_of, named, unit_of, with_unit
from engine.report.document import Cell, Interval
from engine.report.formatting import MINUS, format_p
from engine.report.vocabulary import vocabulary
from engine.report.wording import percent_change, rounded, told_apart, with_limits
from engine.wording import joined, quoted

_SAME = 0.0005
_ENOUGH_VALUES = 2_000


def ratio_name(fit: Fit, part: str) -> str:
    return vocabulary(fit).ratio.capitalize() if part == COUNT else "Odds ratio"


def ratio_title(fit: Fit, part: str) -> str:
    """For an axis, where it must say what the odds are of."""
    return ratio_name(fit, part) + ("" if part == COUNT else f" for {event(fit, part)}")


def ends(fit: Fit, change: Change) -> list[str]:
    return [value_words(fit, change.column, value) for value in (change.before, change.after)]


def unit(fit: Fit, change: Change) -> str:
    """What a ratio is per: "10,000", "doubling", "year", "1 °C"; empty for a level or a plain one unit."""
    if change.kind == "doubling":
        return "doubling"
    if change.kind == "between":
        is_one_step = change.column in fit.designs.levels or change.after - change.before == 1
        return "" if is_one_step else " to ".join(ends(fit, change))
    size = _plain_number(change.after)
    if fit.sample.dataset.column(change.column).kind is Kind.DATE:
        return "year" if change.after > 100 else "day" if change.after == 1 else f"{size} days"
    return with_unit(change.column, size) if change.after != 1 or unit_of(change.column) else ""


def subject_of(fit: Fit, part: str, is_overall: bool = False) -> str:
    """What a part's ratios compare; with `is_overall`, what ratios of adjusted means do."""
    if part != COUNT:
        return f"the odds of {event(fit, part)}"
    outcome = named(fit.sample.formula.outcome)
    noun = vocabulary(fit).overall if is_overall else vocabulary(fit).modelled
    quantity = f"{noun} of {outcome}"
    if is_overall:
        return f"the {quantity}"
    if fit.limit.structure.truncated:
        return f"the untruncated {quantity}"
    return f"the {quantity}" + (" in the count process" if fit.limit.structure.spikes else "")


def with_interval(ratio: Ratio) -> str:
    return with_limits((ratio.value, *ratio.interval), ratio.se)


def all_or_extremes(sizes: Sequence[tuple[float, str]], most: int) -> str:
    """Completes “the ratio …”, from each ratio and its words."""
    if len(sizes) > most:
        return f"runs from {min(sizes)[1]} to {max(sizes)[1]}"
    return f"is {joined([words for _, words in sizes])}"


def ratio_cells(ratio: Ratio | None) -> tuple[Cell, Cell]:
    return (ratio.value, Interval(*ratio.interval)) if ratio else (None, None)


def exponentiated(log: Estimate, per: float = 1.0) -> list[float]:
    """The ratio for so many units, and its limits if it has any."""
    return [math.exp(per * value) for value in (log.estimate or 0.0, *(log.interval or ()))]


def claim(fit: Fit, part: str, ratio: Ratio, subject: str, p: float | None = None) -> str:
    """A sentence without its capital and its full stop."""
    verb = "are" if subject.startswith(("the odds", "the untruncated odds")) else "is"
    first, *others = ratio.comparison.changes
    held = [f"{named(name)} is {value_words(fit, name, at)}" for name, at in ratio.comparison.held.items()]
    opening = f"when {joined(held)}, " if held else ""
    value, low, high = told_apart((ratio.value, *ratio.interval), ratio.se)
    limits = f"95% CI {low} to {high}" + ("" if p is None else f", {format_p(p)}")
    if others:
        subject = f"the {ratio_name(fit, part).lower()} for {_noun(fit, first)}"
        if others[1:]:
            subject = f"the interaction of {joined([_noun(fit, change) for change in (first, *others[:-1])])}"
        clause = _clause(fit, others[-1], "rather than")
        return f"{opening}{subject} is itself multiplied by {value} ({limits}) {clause}"
    if not 0.1 < ratio.value < 2:
        return f"{opening}{subject} {verb} {value} times as high ({limits}) {_clause(fit, first, 'as')}"
    if ratio.interval[0] <= 1 <= ratio.interval[1] and abs(ratio.value - 1) < _SAME:
        return (
            f"{opening}{subject} {verb} about the same (ratio {value}, {limits}) {_clause(fit, first, 'as')}"
        )
    size = percent_change(ratio.value)
    return f"{opening}{subject} {verb} {size} (ratio {value}, {limits}) {_clause(fit, first)}"


def _clause(fit: Fit, change: Change, link: str = "than") -> str:
    if change.kind != "between":
        return f"for {_noun(fit, change)}"
    before, after = ends(fit, change)
    return f"where {named(change.column)} is {after} {link} where it is {before}"


def _noun(fit: Fit, change: Change) -> str:
    name = named(change.column)
    if change.kind == "between":
        before, after = ends(fit, change)
        return f"{name} ({after} against {before})"
    if change.kind == "doubling":
        return f"each doubling of {name}"
    if fit.sample.dataset.column(change.column).kind is Kind.DATE:
        return f"each {unit(fit, change)} that {name} is later"
    return f"each increase of {unit(fit, change) or 1} in {name}"


def value_words(fit: Fit, name: str, value: float) -> str:
    column = fit.sample.dataset.column(name)
    if column.kind is Kind.CATEGORY:
        return quoted(column.format(value))
    if column.kind is Kind.DATE or name in fit.designs.levels or value == round(value):
        return with_unit(name, re.sub("^-", MINUS, column.format(value)))
    if name not in effect_levels(fit):
        value = _to_precision(value, fit.sample.frame.columns.get(name, column.values))
    return with_unit(name, _plain_number(value))


def _to_precision(value: float, values: Floats) -> float:
    """Digits beyond about a hundredth of the distance between the quartiles say nothing."""
    low, high = np.nanquantile(values[:: len(values) // _ENOUGH_VALUES + 1], [0.25, 0.75])
    if not high > low:
        return value
    return round(value, max(1, 1 - math.floor(math.log10((high - low) / 3)))) or float(f"{value:.1g}")


def bare_value(fit: Fit, name: str, value: float) -> str:
    """For a cell or an axis."""
    return value_words(fit, name, value).removeprefix("“").removesuffix("”")


def _plain_number(value: float) -> str:
    text = rounded(value, 4)
    return text.rstrip("0").rstrip(".") if "." in text and "×" not in text else text.removeprefix("1.00 × ")


def tick(fit: Fit, ratio: Ratio) -> str:
    """Its name on the axis of a forest plot."""

    def brief(change: Change) -> str:
        name = change.column
        if change.kind != "between":
            return label_of(name) + (f", per {per}" if (per := unit(fit, change)) else "")
        before, after = (bare_value(fit, name, value) for value in (change.before, change.after))
        return f"{label_of(name)}: {after} vs {before}"

    held = [
        f"{label_of(name)} {bare_value(fit, name, value)}" for name, value in ratio.comparison.held.items()
    ]
    return " × ".join(map(brief, ratio.comparison.changes)) + (f" (at {', '.join(held)})" if held else "")
