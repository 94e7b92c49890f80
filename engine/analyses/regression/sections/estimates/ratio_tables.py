"""The two tables that open a paper's results: observed rates, and crude and adjusted ratios."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from engine.analyses.regression.measures import Crude, crude_ratios, rates_by_group
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.estimates.effect_tables import commonest_note
from engine.analyses.regression.sections.words.comparison_words import (
    change_words,
    comparison_words,
    per_words,
    ratio_kind,
)
from engine.analyses.regression.sections.words.naming import errors_note
from engine.analyses.regression.sections.words.ratio_words import bare_value, ratio_cells
from engine.analyses.regression.spec import RegressionSpec
from engine.families.poisson import POISSON
from engine.fitting.fit import Fit
from engine.inference.diagnostics.adequacy import pearson_spread
from engine.inference.effects.interactions import MOST_LEVELS, shown_levels
from engine.inference.effects.marginal import MOST_ROWS
from engine.inference.effects.means import commonest_levels, effect_levels, model_columns
from engine.inference.effects.overall import is_proportional, overall_ratios
from engine.inference.effects.rates import Scale, usual_per
from engine.inference.effects.ratios import Change, Comparison, Ratio
from engine.labels import label_of, named, named_list, titled
from engine.progress import Progress
from engine.report.document import Cell, Format, Heading, Interval, Row, Table
from engine.report.headings import ratio_headings
from engine.report.vocabulary import vocabulary
from engine.report.wording import sentences
from engine.structures.catalogue import Model

_LARGE = 100
_REFERENCE = (1, "reference")


def rate_table(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Table]:
    if not (exposure := result.spec.exposure) or not (groups := rates_by_group(result, fit, progress)):
        return
    per, rows = result.spec.per or usual_per(fit.sample, exposure), []
    is_whole = all(total >= _LARGE or total == round(total) for own in groups for total in own.exposure)
    seasons = {factor.column for factor in fit.sample.derived if factor.column in fit.designs.levels}
    for own in (own for own in groups if not own.levels or own.levels.column.name not in seasons):
        for place, j in enumerate(commonest_levels(fit, own.levels, MOST_LEVELS) if own.levels else [0]):
            names = (label_of(own.levels.column.name), own.levels.labels[j]) if own.levels else ("All", "")
            limits = Interval(per * own.low[j], per * own.high[j])
            total = own.exposure[j]
            numbers = round(own.events[j]), round(total) if is_whole else total, per * own.rate[j], limits
            rows.append(Row(("" if place else names[0], names[1], *numbers)))
    headings = (
        Heading("Predictor"),
        Heading("Level"),
        Heading(label_of(result.outcome.name), Format.INTEGER),
        Heading(titled(exposure), Format.NUMBER),
        Heading("Rate", Format.NUMBER),
        Heading("95% CI", Format.NUMBER),
    )
    how = "Observed rates have exact Poisson limits."
    if fit.sample.has_sampling_weights:
        how = "Observed rates are weighted, and their limits are from a sandwich on the log scale."
    yield Table(
        f"Observed rates of {label_of(result.outcome.name)} {per_words(Scale(1, exposure, per))}",
        headings,
        tuple(rows),
        sentences(_limits_note(result, fit), commonest_note(fit, effect_levels(fit))),
        main=len(rows) > 1,
        method=how,
    )


def _limits_note(result: RegressionResult, fit: Fit) -> str:
    if fit.sample.has_sampling_weights:
        return "The totals are unweighted. The rates are weighted, and their intervals allow for the weights."
    exact = "Intervals are exact for independent Poisson counts."
    spread = pearson_spread(fit)
    if result.preparation.groupings or fit.sample.formula.groups or result.spec.lags:
        return f"{exact} These counts are not independent, so judge differences by the ratios."
    if fit.limit != Model(POISSON) or (spread and spread.is_off):
        return f"{exact} These counts do not vary as those do, so judge differences by the ratios."
    return exact


def listed_ratios(fit: Fit, progress: Progress) -> dict[Comparison, Ratio | None]:
    """Without seasons, or the rarer levels of a category that has many."""
    shown = {name: set(own.values) for name in fit.designs.levels if (own := shown_levels(fit, name))}
    seasons = {factor.column for factor in fit.sample.derived} & shown.keys()

    def is_listed(own: Comparison) -> bool:
        values = {**own.held, **{change.column: change.after for change in own.changes}}
        return not own.columns & seasons and all(
            values[name] in shown[name] for name in values.keys() & shown
        )

    return {own: ratio for own, ratio in overall_ratios(fit, progress).items() if is_listed(own)}


def ratio_table(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Table]:
    adjusted = listed_ratios(fit, progress)
    if not any(adjusted.values()):
        return
    is_adjusted = len(model_columns(fit)) > 1 or bool(fit.sample.formula.groups or fit.sample.derived)
    crude: Crude | None = crude_ratios(fit, result, progress)
    if crude and not _adds_something(crude.ratios, adjusted, is_adjusted):
        crude = None
    own = "Adjusted" if is_adjusted else fit.model.short_label
    headings = (
        Heading("Predictor"),
        Heading("Level or change"),
        *(ratio_headings("Crude ratio", "With no other predictor.") if crude else ()),
        *ratio_headings(f"{own} ratio" if crude else "Ratio", "1 is no association."),
        Heading("p", Format.P, "Two-sided Wald test that the model’s ratio is 1."),
    )
    kind = ratio_kind(fit, many=True)
    caption = f"Crude and {'adjusted' if is_adjusted else 'fitted'} {kind}" if crude else kind.capitalize()
    yield Table(
        f"{caption} for {label_of(result.outcome.name)}",
        headings,
        tuple(_rows(fit, adjusted, crude, result.spec.interest)),
        sentences(_ratio_note(fit, adjusted, crude, is_adjusted), time_note(result.spec)),
        main=True,
        method=sentences(_overall_method(fit), _crude_method(fit, crude) if crude else ""),
    )


def _adds_something(
    crude: Mapping[Comparison, Ratio | None], adjusted: Mapping[Comparison, Ratio | None], is_adjusted: bool
) -> bool:
    """Not if the crude ratios only repeat the model's."""

    def is_same(one: Ratio, other: Ratio | None) -> bool:
        has_same_error = other and (not is_adjusted or math.isclose(one.se, other.se, rel_tol=1e-4))
        return bool(other and has_same_error and math.isclose(one.log, other.log, abs_tol=1e-4))

    return not all(is_same(one, adjusted[own]) for own, one in crude.items() if one and own in adjusted)


def _rows(
    fit: Fit, adjusted: Mapping[Comparison, Ratio | None], crude: Crude | None, interest: str | None
) -> Iterator[Row]:
    """The predictor of interest comes first."""
    ordered = sorted(adjusted, key=lambda own: [change.column for change in own.changes] != [interest])
    for subject, group in groupby(ordered, lambda own: comparison_words(fit, own)[0]):
        comparisons = list(group)
        (first, *others), lines = comparisons[0].changes, list[Sequence[Cell]]()
        has_levels = not others and first.kind == "between" and first.column in effect_levels(fit)
        has_crude = crude is not None and comparisons[0] in crude.ratios
        of_crude: Sequence[Cell] = ("", "") if crude else ()
        if has_levels:
            level = bare_value(fit, first.column, first.before)
            lines.append((level, *(_REFERENCE if has_crude else of_crude), *_REFERENCE, ""))
        for own in comparisons:
            ratio = adjusted[own]
            how = " × ".join(_level_or_change(fit, change) for change in own.changes)
            if crude and has_crude:
                of_crude = ratio_cells(crude.ratios[own])
            lines.append((how, *of_crude, *ratio_cells(ratio), ratio.p if ratio else None))
        yield from (Row(("" if place else subject, *cells)) for place, cells in enumerate(lines))


def _level_or_change(fit: Fit, change: Change) -> str:
    is_level = change.kind == "between" and change.column in effect_levels(fit)
    return bare_value(fit, change.column, change.after) if is_level else change_words(fit, change)


def _ratio_note(
    fit: Fit, adjusted: Mapping[Comparison, Ratio | None], crude: Crude | None, is_adjusted: bool
) -> str:
    source = f"from the {fit.model.mention} model"
    groups = f", for a given {named_list(fit.sample.formula.groups)}" if fit.sample.formula.groups else ""
    is_whole = is_proportional(fit)
    return sentences(
        f"Adjusted ratios are {source}, and hold the other predictors fixed{groups}."
        if is_adjusted
        else f"Fitted ratios are {source}.",
        "" if is_whole else f"They are of the overall {vocabulary(fit).mean}, which joins all the parts.",
        f"It is averaged over a random {MOST_ROWS:,} rows."
        if not is_whole and len(fit.sample.y) > MOST_ROWS
        else "",
        errors_note(fit),
        _crude_note(fit, crude) if crude else "",
        f"Its errors are {crude.errors()}." if crude and crude.errors() != fit.covariance.label else "",
        "Top-coded counts have no observed mean, and so no crude ratio." if fit.sample.is_top_coded else "",
        "A row with × is a ratio of ratios." if any(own.changes[1:] for own in adjusted) else "",
        *(
            f"The ratio for {named(name)} changes along its curve."
            for name in dict.fromkeys(own.changes[0].column for own in adjusted if own.is_along_curve)
        ),
        "A dash marks a ratio that the data do not determine." if not all(adjusted.values()) else "",
        commonest_note(fit, effect_levels(fit)),
    )


def _crude_note(fit: Fit, crude: Crude) -> str:
    compared = vocabulary(fit).modelled if is_proportional(fit) else vocabulary(fit).overall
    observed = compared if compared.endswith("s") else f"{compared}s"
    kinds = {change.column in effect_levels(fit) for own in crude.ratios for change in own.changes}
    if False not in kinds:
        return f"A crude ratio is that of the observed {observed}."
    if True not in kinds:
        return "A crude ratio is fitted to its predictor alone."
    return f"A crude ratio is that of the observed {observed}, or for a number is fitted to it alone."


def time_note(spec: RegressionSpec) -> str:
    return sentences(
        "With lags of the outcome, the model’s ratios are immediate effects." if spec.lags else "",
        "The trend is that before the intervention." if spec.intervention and spec.trend else "",
    )


def _overall_method(fit: Fit) -> str:
    if is_proportional(fit):
        return ""
    return "Ratios of the overall mean compare average predictions, with intervals by the delta method."


def _crude_method(fit: Fit, crude: Crude) -> str:
    opening = f"Crude ratios are from {vocabulary(fit).simplest} regression on each predictor alone"
    if crude.is_given_strata:
        return f"{opening}; their intervals take the strata and their exposures as fixed."
    return f"{opening}, with standard errors {crude.errors()}."
