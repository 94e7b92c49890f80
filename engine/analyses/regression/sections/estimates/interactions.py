"""Interactions: the mean of each cell, and what one predictor does within each level of the other."""

from collections.abc import Iterator
from dataclasses import replace

from engine.analyses.regression.charts.interactions import cell_chart, curve_chart
from engine.analyses.regression.measures import scale_of
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.estimates.effect_tables import (
    ADJUSTED_MEANS,
    commonest_note,
    contrast_headings,
    contrast_rows,
    mean_headings,
    mean_rows,
    table_with_gaps,
    tested_cells,
)
from engine.analyses.regression.sections.groups.fixed import level_note
from engine.analyses.regression.sections.words.comparison_words import (
    change_words,
    mean_noun,
    mean_title,
    scale_note,
)
from engine.analyses.regression.sections.words.ratio_words import bare_value
from engine.fitting.fit import Fit
from engine.inference.effects.interactions import Interaction, interacting, interaction, oriented
from engine.inference.effects.means import effect_levels
from engine.inference.effects.rates import Scale
from engine.labels import label_of, named, named_list
from engine.progress import Progress
from engine.report.document import Block, Figure, Heading, Paragraph, Row, Subheading, Table
from engine.report.references import cite
from engine.report.wording import sentences

CORRECTED = f"Comparisons within an interaction were corrected for their number{cite('Šidák 1967')}."
_MOST_INTERACTIONS, _MOST_IN_SHORT_REPORT, _MOST_SHORT_ROWS = 6, 2, 30


def shown_pairs(result: RegressionResult, fit: Fit) -> list[tuple[str, str]]:
    """Of a column and the one within which it is compared. Those of the predictor of interest come first."""
    interest = result.spec.interest
    pairs = [oriented(fit, pair, interest) for pair in interacting(fit)]
    return sorted(pairs, key=lambda pair: interest not in pair)


def interaction_blocks(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Block]:
    pairs, scale = shown_pairs(result, fit), scale_of(result, fit)
    for place, (column, within) in enumerate(pairs[:_MOST_INTERACTIONS]):
        progress.report(f"Comparing {label_of(column)} within {label_of(within)}")
        found, is_main = interaction(fit, column, within, progress), place < _MOST_IN_SHORT_REPORT
        yield Subheading(f"{label_of(column)} × {label_of(within)}")
        if figure := interaction_figure(fit, found, scale, progress):
            yield replace(figure, main=is_main)
        has_cells = within in effect_levels(fit)
        for table in (
            *(_cell_table(fit, found, scale) if has_cells else ()),
            *_comparison_table(fit, found, scale),
        ):
            yield replace(table, main=is_main and len(table.rows) <= _MOST_SHORT_ROWS)
    if len(pairs) > _MOST_INTERACTIONS:
        yield Paragraph(
            f"These are {_MOST_INTERACTIONS} of the {len(pairs)} interactions. Those of a predictor of "
            "interest come first."
        )


def _strata(fit: Fit, found: Interaction) -> list[str]:
    return [bare_value(fit, found.within, own.at) for own in found.strata]


def interaction_figure(fit: Fit, found: Interaction, scale: Scale, progress: Progress) -> Figure | None:
    title, strata = mean_title(fit, scale), _strata(fit, found)
    if means := found.strata[0].means:
        chart = cell_chart(fit, found, strata, means.levels.labels, title, scale.factor)
    else:
        chart = curve_chart(fit, found, strata, title, scale.factor, progress)
    caption = f"Adjusted {_subject(fit, found, scale)}, with 95% confidence limits"
    return (
        Figure(
            caption,
            chart,
            sentences(_quartiles_note(fit, found), level_note(fit)),
            method=ADJUSTED_MEANS,
            key=f"{found.column} within {found.within}",
        )
        if chart
        else None
    )


def _subject(fit: Fit, found: Interaction, scale: Scale) -> str:
    outcome = label_of(fit.sample.formula.outcome)
    return f"{mean_noun(scale)} of {outcome} by {label_of(found.column)} and {label_of(found.within)}"


def _cell_table(fit: Fit, found: Interaction, scale: Scale) -> Iterator[Table]:
    rows = [
        Row(("" if place else name, *row.cells))
        for name, own in zip(_strata(fit, found), found.strata, strict=True)
        if own.means
        for place, row in enumerate(mean_rows(fit, own.means, scale))
    ]
    if any(isinstance(row.cells[2], float) for row in rows):
        headings = (Heading(label_of(found.within)), Heading(label_of(found.column)), *mean_headings(scale))
        note = sentences(
            f"The {mean_noun(scale)} predicted with both columns set to these values in every row.",
            scale_note(scale),
        )
        caption = f"Adjusted {_subject(fit, found, scale)}"
        yield replace(table_with_gaps(caption, headings, rows, note), method=ADJUSTED_MEANS)


def _comparison_table(fit: Fit, found: Interaction, scale: Scale) -> Iterator[Table]:
    rows, column, within = list[Row](), label_of(found.column), label_of(found.within)
    for name, own in zip(_strata(fit, found), found.strata, strict=True):
        if own.means:
            lines = contrast_rows(fit, own.means, own.contrasts, scale)
            rows += [Row(("" if place else name, *row.cells)) for place, row in enumerate(lines)]
        elif own.slope and own.ratio:
            rows.append(Row((name, *tested_cells(own.slope, own.ratio, scale))))
    if found.change:
        headings = (Heading(within), *contrast_headings("Slope"))
        unit = "day" if not fit.sample.dataset.column(found.column).is_numeric else "unit"
        meaning = (
            f"A slope is the average change in the {mean_noun(scale)} per {unit} of {named(found.column)}. "
            f"Ratios are {'for ' if found.change.kind == 'between' else ''}{change_words(fit, found.change)}."
        )
    else:
        headings, meaning = (Heading(within), Heading(column), *contrast_headings("Difference")), ""
    note = sentences(
        meaning,
        "The ratios are of proportions, not of odds." if fit.sample.has_total else "",
        scale_note(scale),
        f"Intervals and p-values are corrected by Šidák’s method for the {found.comparisons:,} comparisons.",
        "The two columns of p test on different scales, so they differ.",
        _quartiles_note(fit, found),
        _averaging_note(fit, found),
    )
    caption = f"{'Slopes' if found.change else 'Contrasts'} of {column} within {within}"
    if rows:
        yield replace(table_with_gaps(caption, headings, rows, note), method=CORRECTED)


def _quartiles_note(fit: Fit, found: Interaction) -> str:
    if found.within in effect_levels(fit):
        return ""
    return f"{named(found.within)} is set to its quartiles." if len(found.strata) == 3 else ""


def _averaging_note(fit: Fit, found: Interaction) -> str:
    both = found.column, found.within
    others = [name for pair in interacting(fit) if found.column in pair for name in pair if name not in both]
    return sentences(
        f"The results are averaged over {named_list(others, most=4)}, with which {named(found.column)} also "
        "interacts."
        if others
        else "",
        commonest_note(fit, both),
        f"Averages are over a random {found.sampled_rows:,} rows." if found.sampled_rows else "",
    )
