"""Tables of marginal effects, adjusted means and contrasts."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from engine.analyses.regression.measures import scale_of
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.groups.fixed import level_note
from engine.analyses.regression.sections.words.comparison_words import mean_noun, scale_note
from engine.analyses.regression.sections.words.naming import errors_note
from engine.data.dataset import Kind
from engine.fitting.fit import Fit
from engine.inference.effects.delta import lowest_mean
from engine.inference.effects.interactions import MOST_LEVELS
from engine.inference.effects.marginal import Effect, is_unclear, marginal_effects
from engine.inference.effects.means import (
    MOST_LEVELS_FOR_ALL_PAIRS,
    AdjustedMeans,
    Contrast,
    Tested,
    adjusted_means,
    commonest_levels,
    contrasts,
    effect_levels,
)
from engine.inference.effects.rates import Scale
from engine.labels import label_of, named, named_list, unit_of, with_unit
from engine.progress import Progress
from engine.report.document import Cell, Format, Heading, Interval, Row, Table, WithError
from engine.report.formatting import denoised
from engine.report.headings import ratio_headings
from engine.report.vocabulary import vocabulary
from engine.report.wording import sentences

ADJUSTED_MEANS = (
    "Adjusted means are the model’s predictions with a predictor set to a value, averaged over the "
    "observations; their intervals are by the delta method."
)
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
        name: set(commonest_levels(fit, own.levels, MOST_LEVELS).tolist())
        for name, own in adjusted_means(fit, progress).items()
    }
    return [e for e in marginal_effects(fit, progress) if e.level is None or e.level in shown[e.column]]


def _cell(value: float | None) -> Cell:
    return _UNKNOWN if value is None or math.isnan(value) else value


def table_with_gaps(caption: str, headings: tuple[Heading, ...], rows: Sequence[Row], note: str) -> Table:
    """An unclear value has no cells after it."""
    width, has_unclear = len(headings), any(_UNCLEAR in row.cells[1:] for row in rows)
    filled = (row if row.style == "group" else Row((*row.cells, *[None] * width)[:width]) for row in rows)
    unknown = _UNKNOWN_NOTE if any(_UNKNOWN in row.cells[1:] for row in rows) else ""
    return Table(
        caption, headings, tuple(filled), sentences(note, unknown, _UNCLEAR_NOTE if has_unclear else "")
    )


def _gaps_note(values: Sequence[float | None], errors: Sequence[float | None]) -> str:
    unknown, no_error = (np.isnan(np.array(numbers, float)) for numbers in (values, errors))
    return _NO_ERROR_NOTE if (no_error & ~unknown).any() else ""


def commonest_note(fit: Fit, columns: Iterable[str]) -> str:
    """For a table that has only the commonest levels of any of these columns."""
    levels = effect_levels(fit)
    many = [name for name in columns if name in levels and len(levels[name].values) > MOST_LEVELS]
    return f"For {named_list(many, most=4)}, the {MOST_LEVELS} commonest levels are listed." if many else ""


def _many_levels_note(fit: Fit, categories: Sequence[AdjustedMeans]) -> str:
    sampled = [
        f"Means for {named(own.levels.column.name)} are averaged over a stratified sample of "
        f"{own.sampled_rows:,} rows."
        for own in categories
        if own.sampled_rows
    ]
    return sentences(commonest_note(fit, (own.levels.column.name for own in categories)), *sampled)


def effect_table(result: RegressionResult, fit: Fit, progress: Progress) -> Table:
    effects, scale, rows = listed_effects(fit, progress), scale_of(result, fit), []
    for effect in effects:
        change = f"per {one_unit(fit, effect)}"
        if effect.level is not None:
            levels = effect_levels(fit)[effect.column]
            change = f"against {levels.labels[levels.reference]}"
            if effect.column not in fit.designs.levels:
                change = "from {} to {}".format(*levels.labels)
        shown = effect.times(scale.factor)
        interval = Interval(*shown.interval) if shown.interval else None
        cells = _cell(denoised(shown.estimate, shown.se)), shown.se, interval, shown.p
        rows.append(
            Row((_effect_label(fit, effect), change, *((_UNCLEAR,) if is_unclear(fit, effect) else cells)))
        )
    headings = (
        Heading("Predictor"),
        Heading("Change"),
        Heading("Effect", Format.NUMBER, f"The average change in the {mean_noun(scale)}."),
        Heading("SE", Format.NUMBER),
        Heading("95% CI", Format.NUMBER),
        Heading("p", Format.P),
    )
    note = sentences(
        errors_note(fit).removesuffix(".") + ", by the delta method.",
        scale_note(scale) or ("Each row keeps its own exposure." if fit.designs.offsets else ""),
        _many_levels_note(fit, list(adjusted_means(fit, progress).values())),
        _gaps_note([effect.estimate for effect in effects], [effect.se for effect in effects]),
        "An effect carries the uncertainty of the mean too, so its p can differ from its coefficient’s.",
    )
    return table_with_gaps(f"Average marginal effects in the {fit.model.mention} model", headings, rows, note)


def effects_by_model(fits: Sequence[Fit], scale: Scale, progress: Progress) -> Iterator[Table]:
    levels = fits[0].designs.levels
    crowded = [name for name, own in levels.items() if len(own.values) > MOST_LEVELS_FOR_ALL_PAIRS]
    lines: dict[str, list[Cell]] = {}
    for place, fit in enumerate(fits):
        progress.report(f"Finding the effects of {fit.model.mention}", place / len(fits))
        for effect in (one for one in marginal_effects(fit, progress) if one.column not in crowded):
            shown = effect.times(scale.factor)
            cell = _UNKNOWN if shown.estimate is None else WithError(shown.estimate, shown.se)
            lines.setdefault(_effect_label(fit, effect), [""] * len(fits))[place] = (
                _UNCLEAR if is_unclear(fit, effect) else cell
            )
    headings = (Heading("Predictor"), *(Heading(fit.model.short_label, Format.NUMBER) for fit in fits))
    note = sentences(
        "Standard errors are in brackets. Unlike coefficients, effects mean the same in every model.",
        scale_note(scale),
        f"The many levels of {named_list(crowded, most=4)} are left out." if crowded else "",
    )
    if rows := [Row((term, *cells)) for term, cells in lines.items()]:
        yield table_with_gaps("Average marginal effects, model by model", headings, rows, note)


def mean_headings(scale: Scale) -> list[Heading]:
    return [Heading(title, Format.NUMBER) for title in (f"Adjusted {mean_noun(scale)}", "SE", "95% CI")]


def mean_rows(fit: Fit, own: AdjustedMeans, scale: Scale) -> Iterator[Row]:
    lines = own.means.values, own.means.errors, *own.means.interval_above(lowest_mean(fit))
    for level in commonest_levels(fit, own.levels, MOST_LEVELS):
        mean, se, low, high = (scale.factor * float(line[level]) for line in lines)
        cells = (_UNCLEAR,) if own.is_unclear(level, fit) else (_cell(mean), se, Interval(low, high))
        yield Row((own.levels.labels[level], *cells))


def means_table(result: RegressionResult, fit: Fit, categories: Sequence[AdjustedMeans], total: int) -> Table:
    rows, scale = [], scale_of(result, fit)
    for own in categories:
        rows += [Row((label_of(own.levels.column.name),), "group"), *mean_rows(fit, own, scale)]
    values, errors = np.hstack([[own.means.values, own.means.errors] for own in categories]).tolist()
    note = sentences(
        f"The {mean_noun(scale)} of {named(result.outcome.name)} if every row were in that level and kept "
        "its other values.",
        scale_note(scale),
        f"Intervals are formed on the {vocabulary(fit).link} scale.",
        f"These are the {len(categories)} strongest of {total} categories."
        if len(categories) < total
        else "",
        level_note(fit),
        _many_levels_note(fit, categories),
        _gaps_note(values, errors),
    )
    caption = f"Adjusted {mean_noun(scale)}s in the {fit.model.mention} model"
    return table_with_gaps(caption, (Heading("Level"), *mean_headings(scale)), rows, note)


def contrast_headings(difference: str) -> tuple[Heading, ...]:
    limits, p = Heading("95% CI", Format.NUMBER), Heading("p", Format.P)
    return Heading(difference, Format.NUMBER), limits, p, *ratio_headings("Ratio"), p


def tested_cells(difference: Tested, ratio: Tested, scale: Scale) -> tuple[Cell, ...]:
    value, (low, high), p = difference.times(scale.factor)
    of_ratio = ratio.estimate, Interval(*ratio.interval), ratio.p
    return _cell(denoised(value, high - low)), Interval(low, high), p, *of_ratio


def contrast_rows(fit: Fit, own: AdjustedMeans, found: Sequence[Contrast], scale: Scale) -> Iterator[Row]:
    shown = {own.levels.labels[level] for level in commonest_levels(fit, own.levels, MOST_LEVELS)}
    unclear = {label for level, label in enumerate(own.levels.labels) if own.is_unclear(level, fit)}
    for pair in (pair for pair in found if pair.level in shown):
        cells = (_UNCLEAR,) if unclear & {pair.level, pair.base} else tested_cells(*pair.tests, scale)
        yield Row((f"{pair.level} vs {pair.base}", *cells))


def contrast_table(fit: Fit, categories: Sequence[AdjustedMeans], scale: Scale) -> Iterator[Table]:
    rows = []
    for own in categories:
        if found := contrasts(own):
            count = f" ({len(found):,} comparisons)" if len(found) > 1 else ""
            rows += [
                Row((label_of(own.levels.column.name) + count,), "group"),
                *contrast_rows(fit, own, found, scale),
            ]
    has_many = any(len(own.levels.values) > MOST_LEVELS_FOR_ALL_PAIRS for own in categories)
    note = sentences(
        "Intervals and p-values are corrected by Šidák’s method for the number of comparisons within each "
        "category. The difference and the ratio are tested on their own scales, so their p-values differ.",
        f"With more than {MOST_LEVELS_FOR_ALL_PAIRS} levels, each is compared with the reference only."
        if has_many
        else "",
        scale_note(scale),
    )
    caption = f"Contrasts of adjusted {mean_noun(scale)}s in the {fit.model.mention} model"
    if rows:
        yield table_with_gaps(caption, (Heading("Comparison"), *contrast_headings("Difference")), rows, note)
