"""Tables of marginal effects, adjusted means and contrasts."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.naming import errors_note
from engine.data.dataset import Kind
from engine.fitting.fit import Fit
from engine.inference.effects.delta import lowest_mean
from engine.inference.effects.marginal import Effect, is_unclear, marginal_effects
from engine.inference.effects.means import (
    MOST_LEVELS_FOR_ALL_PAIRS,
    AdjustedMeans,
    adjusted_means,
    commonest_levels,
    contrasts,
    effect_levels,
)
from engine.labels import label_of, named, named_list, unit_of, with_unit
from engine.progress import Progress
from engine.report.document import Cell, Format, Heading, Interval, Row, Table, WithError
from engine.report.formatting import denoised
from engine.report.wording import sentences
from engine.wording import joined

_MOST_LEVELS = 20
_UNKNOWN = "not determined"
_UNKNOWN_NOTE = (
    "Not determined: the data cannot give the number, because columns are collinear, a combination of levels "
    "has no rows, or a slope or coefficient is infinite."
)
_NO_ERROR_NOTE = "A value has no error where it rests on a parameter at its limit, or on one row or cluster."
_UNCLEAR = "unclear"
_UNCLEAR_NOTE = "Unclear: the data say too little for the number to mean anything."


def one_unit(fit: Fit, effect: Effect) -> str:
    """What a slope is per."""
    if fit.sample.dataset.column(effect.column).kind is Kind.DATE:
        return "day"
    return with_unit(effect.column, "1") if unit_of(effect.column) else "unit"


def _effect_label(fit: Fit, effect: Effect) -> str:
    levels = fit.designs.levels.get(effect.column)
    level = f": {levels.labels[effect.level]}" if levels and effect.level is not None else ""
    return label_of(effect.column) + level


def listed_effects(fit: Fit, progress: Progress) -> list[Effect]:
    """Without the rarer levels of a category that has many."""
    shown = {
        name: set(commonest_levels(fit, own.levels, _MOST_LEVELS).tolist())
        for name, own in adjusted_means(fit, progress).items()
    }
    return [e for e in marginal_effects(fit, progress) if e.level is None or e.level in shown[e.column]]


def _cell(value: float | None) -> Cell:
    return _UNKNOWN if value is None or math.isnan(value) else value


def _table(caption: str, headings: tuple[Heading, ...], rows: Sequence[Row], note: str) -> Table:
    """An unclear value has no cells after it."""
    width, has_unclear = len(headings), any(_UNCLEAR in row.cells[1:] for row in rows)
    filled = (row if row.style == "group" else Row((*row.cells, *[None] * width)[:width]) for row in rows)
    return Table(caption, headings, tuple(filled), sentences(note, _UNCLEAR_NOTE if has_unclear else ""))


def _gaps_note(values: Sequence[float | None], errors: Sequence[float | None]) -> str:
    unknown, no_error = (np.isnan(np.array(numbers, float)) for numbers in (values, errors))
    return sentences(
        _UNKNOWN_NOTE if unknown.any() else "", _NO_ERROR_NOTE if (no_error & ~unknown).any() else ""
    )


def _many_levels_note(categories: Sequence[AdjustedMeans]) -> str:
    names = [named(own.levels.column.name) for own in categories if len(own.levels.values) > _MOST_LEVELS]
    sampled = [
        f"Means for {named(own.levels.column.name)} are averaged over a stratified sample of "
        f"{own.sampled_rows:,} rows."
        for own in categories
        if own.sampled_rows
    ]
    cut = (
        f"For {joined(names, most=4)}, only the {_MOST_LEVELS} commonest levels are listed." if names else ""
    )
    return sentences(cut, *sampled)


def effect_table(result: RegressionResult, fit: Fit, progress: Progress) -> Table:
    effects, rows = listed_effects(fit, progress), []
    for effect in effects:
        change = f"per {one_unit(fit, effect)}"
        if effect.level is not None:
            levels = effect_levels(fit)[effect.column]
            change = f"against {levels.labels[levels.reference]}"
            if effect.column not in fit.designs.levels:
                change = "from {} to {}".format(*levels.labels)
        interval = Interval(*effect.interval) if effect.interval else None
        cells = _cell(denoised(effect.estimate, effect.se)), effect.se, interval, effect.p
        rows.append(
            Row((_effect_label(fit, effect), change, *((_UNCLEAR,) if is_unclear(fit, effect) else cells)))
        )
    headings = (
        Heading("Predictor"),
        Heading("Change"),
        Heading("Effect", Format.NUMBER, "The average change in the expected count."),
        Heading("SE", Format.NUMBER),
        Heading("95% CI", Format.NUMBER),
        Heading("p", Format.P),
    )
    note = sentences(
        errors_note(fit).removesuffix(".") + ", by the delta method.",
        "Each row keeps its own exposure." if result.spec.exposure or result.spec.offset else "",
        _many_levels_note(list(adjusted_means(fit, progress).values())),
        _gaps_note([effect.estimate for effect in effects], [effect.se for effect in effects]),
        "An effect carries the uncertainty of the mean too, so its p can differ from its coefficient’s.",
    )
    return _table(f"Average marginal effects in the {fit.model.short_label} model", headings, rows, note)


def effects_by_model(fits: Sequence[Fit], progress: Progress) -> Iterator[Table]:
    levels = fits[0].designs.levels
    crowded = [name for name, own in levels.items() if len(own.values) > MOST_LEVELS_FOR_ALL_PAIRS]
    lines: dict[str, list[Cell]] = {}
    for place, fit in enumerate(fits):
        progress.report(f"Finding the effects of {fit.model.short_label}", place / len(fits))
        for effect in (one for one in marginal_effects(fit, progress) if one.column not in crowded):
            cell = _UNKNOWN if effect.estimate is None else WithError(effect.estimate, effect.se)
            lines.setdefault(_effect_label(fit, effect), [""] * len(fits))[place] = (
                _UNCLEAR if is_unclear(fit, effect) else cell
            )
    headings = (Heading("Predictor"), *(Heading(fit.model.short_label, Format.NUMBER) for fit in fits))
    note = sentences(
        "Standard errors are in brackets. Unlike coefficients, effects mean the same in every model.",
        _UNKNOWN_NOTE if any(_UNKNOWN in cells for cells in lines.values()) else "",
        f"The many levels of {named_list(crowded, most=4)} are left out." if crowded else "",
    )
    if rows := [Row((term, *cells)) for term, cells in lines.items()]:
        yield _table("Average marginal effects, model by model", headings, rows, note)


def means_table(result: RegressionResult, fit: Fit, categories: Sequence[AdjustedMeans], total: int) -> Table:
    rows, values, errors = [], [], []
    for own in categories:
        rows.append(Row((label_of(own.levels.column.name),), "group"))
        means, (low, high) = own.means, own.means.interval_above(lowest_mean(fit))
        for level in commonest_levels(fit, own.levels, _MOST_LEVELS):
            values.append(float(means.values[level]))
            errors.append(float(means.errors[level]))
            cells = _cell(values[-1]), errors[-1], Interval(low[level], high[level])
            rows.append(
                Row((own.levels.labels[level], *((_UNCLEAR,) if own.is_unclear(level, fit) else cells)))
            )
    note = sentences(
        f"The mean count of {named(result.outcome.name)} if every row were in that level and kept its other "
        "values. Intervals are formed on the log scale.",
        f"These are the {len(categories)} strongest of {total} categories."
        if len(categories) < total
        else "",
        _many_levels_note(categories),
        _gaps_note(values, errors),
    )
    headings = (
        Heading("Level"),
        *(Heading(title, Format.NUMBER) for title in ("Adjusted mean", "SE", "95% CI")),
    )
    return _table(f"Adjusted means in the {fit.model.short_label} model", headings, rows, note)


def contrast_table(fit: Fit, categories: Sequence[AdjustedMeans]) -> Iterator[Table]:
    rows = []
    for own in categories:
        shown = {own.levels.labels[level] for level in commonest_levels(fit, own.levels, _MOST_LEVELS)}
        if not (found := contrasts(own)):
            continue
        count = f" ({len(found):,} comparisons)" if len(found) > 1 else ""
        rows.append(Row((label_of(own.levels.column.name) + count,), "group"))
        unclear = {label for level, label in enumerate(own.levels.labels) if own.is_unclear(level, fit)}
        for pair in (pair for pair in found if pair.level in shown):
            low, high = pair.difference_interval
            difference = _cell(denoised(pair.difference, high - low)), Interval(low, high), pair.difference_p
            cells = *difference, pair.ratio, Interval(*pair.ratio_interval), pair.p
            label = f"{pair.level} against {pair.base}"
            rows.append(Row((label, *((_UNCLEAR,) if unclear & {pair.level, pair.base} else cells))))
    has_many = any(len(own.levels.values) > MOST_LEVELS_FOR_ALL_PAIRS for own in categories)
    note = sentences(
        "Intervals and p-values are corrected by Šidák’s method for the number of comparisons within each "
        "category. The difference and the ratio are tested on their own scales, so their p-values differ.",
        f"With more than {MOST_LEVELS_FOR_ALL_PAIRS} levels, each is compared with the reference only."
        if has_many
        else "",
    )
    test = Heading("95% CI", Format.NUMBER), Heading("p", Format.P)
    headings = (
        Heading("Comparison"),
        Heading("Difference", Format.NUMBER),
        *test,
        Heading("Ratio", Format.NUMBER),
        *test,
    )
    if rows:
        yield _table(
            f"Contrasts of adjusted means in the {fit.model.short_label} model", headings, rows, note
        )
