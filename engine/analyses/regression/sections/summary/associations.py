"""The predictors' findings: the one of interest, or else the clearest few."""

from collections.abc import Collection, Iterator, Sequence

from engine.analyses.regression.charts.effects import effect_chart
from engine.analyses.regression.measures import scale_of
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.estimates.curves import bend_words, bends
from engine.analyses.regression.sections.estimates.effect_tables import ADJUSTED_MEANS
from engine.analyses.regression.sections.estimates.interpretation import forest_figure
from engine.analyses.regression.sections.groups.fixed import level_note
from engine.analyses.regression.sections.summary.answer import Answer
from engine.analyses.regression.sections.words.comparison_words import mean_noun, mean_title
from engine.analyses.regression.sections.words.ratio_words import (
    all_or_extremes,
    bare_value,
    claim,
    ends,
    ratio_name,
    subject_of,
    unit,
    with_interval,
)
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.inference.effects.association import Association, association
from engine.inference.effects.marginal import by_strength, plotted_population
from engine.inference.effects.means import effect_levels, model_columns
from engine.inference.hypotheses.result import LEVEL
from engine.labels import label_of, named, named_list
from engine.progress import Progress
from engine.report.document import Figure
from engine.report.formatting import format_p
from engine.report.wording import capitalised, sentences, told_apart
from engine.wording import counted, joined, quoted

_MOST_EXAMINED, _MOST_CLEAR, _MOST_SIZED = 12, 4, 3
_MOST_RATIOS_IN_WORDS = 2
_MOST_PLOTTED = 16
_MANY_TESTS = 10


def column_of_interest(result: RegressionResult, fit: Fit) -> str | None:
    """As marked, if the model has it; or the only predictor."""
    columns = model_columns(fit)
    if result.spec.interest in columns:
        return result.spec.interest
    return columns[0] if len(columns) == 1 else None


def association_answers(
    result: RegressionResult, fit: Fit, covered: Collection[str], progress: Progress
) -> Iterator[Answer]:
    """`covered` are the columns that other answers have spoken for."""
    if interest := column_of_interest(result, fit):
        if interest not in covered:
            yield _of_interest(result, fit, association(fit, interest, progress), progress)
        return
    columns = [name for name in by_strength(fit) if name not in covered]
    found = [association(fit, name, progress) for name in columns[:_MOST_EXAMINED]]
    clear = sorted((own for own in found if own.is_clear), key=lambda own: own.p or 0.0)
    figure = _forest(fit, found, len(columns))
    # Two steps between quartiles would hide the shape of a curve that bends.
    if bent := [own.column for own in clear[:_MOST_CLEAR] if bends(fit, own.column, progress)]:
        figure = _mean_figure(result, fit, bent[0], progress) or figure
    for own in clear[:_MOST_CLEAR]:
        text = sentences(capitalised(_finding(fit, own)), bend_words(fit, own.column, progress))
        yield Answer(text, (own.column,), figure, _method([own]))
    unclear = [own for own in found if not own.is_clear and own.ratios and own.p is not None]
    rest = sentences(
        f"There are also associations with {named_list([own.column for own in clear[_MOST_CLEAR:]])}."
        if clear[_MOST_CLEAR:]
        else "",
        _unclear(fit, unclear),
        *(capitalised(_finding(fit, own)) for own in found if not own.is_clear and own not in unclear),
        f"The {counted(len(columns) - len(found), 'weaker predictor')} can be found among the estimates."
        if len(found) < len(columns)
        else "",
        f"Of {len(columns):,} predictors that did nothing, {LEVEL:.0%} would still seem to matter by chance."
        if len(columns) >= _MANY_TESTS and clear
        else "",
    )
    if rest:
        yield Answer(rest, (), figure, _method(found))


def _of_interest(result: RegressionResult, fit: Fit, own: Association, progress: Progress) -> Answer:
    text = capitalised(_finding(fit, own))
    if own.ratios and own.p is not None and not own.is_clear:
        text += " That is within chance, which does not show that there is no association."
    if own.is_clear:
        text = sentences(text, bend_words(fit, own.column, progress))
    return Answer(text, (own.column,), _mean_figure(result, fit, own.column, progress), _method([own]))


def _mean_figure(result: RegressionResult, fit: Fit, column: str, progress: Progress) -> Figure | None:
    outcome, scale = result.outcome.name, scale_of(result, fit)
    drawn = effect_chart(
        fit, plotted_population(fit), mean_title(fit, scale), scale.factor, progress, [column]
    )
    kind = mean_noun(scale)
    caption = f"Adjusted {kind} of {label_of(outcome)} by {label_of(column)}, with 95% confidence limits"
    return (
        Figure(caption, drawn.chart, level_note(fit), key=f"adjusted by {column}", method=ADJUSTED_MEANS)
        if drawn.columns
        else None
    )


def _method(found: Sequence[Association]) -> str:
    return ADJUSTED_MEANS if any(own.is_overall for own in found) else ""


def _finding(fit: Fit, own: Association) -> str:
    name, subject = named(own.column), _subject(fit, own)
    averaged = f"averaged over {named_list(own.partners, most=3)}, " if own.partners else ""
    differs = "differs" if own.is_clear else "does not clearly differ"
    if subject.startswith("the odds"):
        differs = "differ" if own.is_clear else "do not clearly differ"
    overall = f"{averaged}the data give no test of {name} as a whole"
    if own.p is not None:
        overall = f"{averaged}{subject} {differs} with {name} ({format_p(own.p)})"
    if not own.ratios:
        return (
            f"{capitalised(overall)}, but the data give no finite ratio."
            if own.is_clear
            else (f"The data give no estimate for {name}.")
        )
    first, *others = own.ratios
    levels = effect_levels(fit).get(own.column)
    if not others and (not levels or len(levels.values) == 2):
        return f"{averaged}{claim(fit, COUNT, first, subject, own.p)}."
    if not levels:
        steps = [
            f"{with_interval(ratio)} from {' to '.join(ends(fit, change))}"
            for ratio in own.ratios
            for change in ratio.comparison.changes
        ]
        return f"{overall}, along a curve. Between its quartiles, the ratio is {joined(steps)}."
    base = quoted(bare_value(fit, own.column, first.comparison.changes[0].before))
    names = (quoted(bare_value(fit, own.column, one.comparison.changes[0].after)) for one in own.ratios)
    sizes = [
        (one.log, f"{with_interval(one)} for {name}") for one, name in zip(own.ratios, names, strict=True)
    ]
    return f"{overall}. Against {base}, the ratio {all_or_extremes(sizes, _MOST_RATIOS_IN_WORDS)}."


def _subject(fit: Fit, own: Association) -> str:
    """Inflation that the column leaves alone scales both means alike, so the ratio is the overall one."""
    return subject_of(fit, COUNT, is_overall=own.is_overall or bool(fit.limit.structure.spikes))


def _unclear(fit: Fit, found: Sequence[Association]) -> str:
    if not found:
        return ""
    is_sized = len(found) <= _MOST_SIZED
    names = [named(own.column) + (_size(fit, own) if is_sized else "") for own in found]
    return f"There is no clear association with {joined(names, 'or')}."


def _size(fit: Fit, own: Association) -> str:
    ratio, *others = own.ratios
    if others:
        return f" ({format_p(own.p)})"
    value, low, high = told_apart((ratio.value, *ratio.interval), ratio.se)
    change = ratio.comparison.changes[0]
    step = f"per {unit(fit, change) or 'unit'}"
    if change.kind == "between":
        before, after = ends(fit, change)
        step = f"for {after} against {before}"
    kind = "odds ratio" if fit.sample.has_total and not own.is_overall else "ratio"
    return f" ({kind} {value} {step}, 95% CI {low} to {high})"


def _forest(fit: Fit, found: Sequence[Association], n_columns: int) -> Figure | None:
    """In the order of the formula. A category with many levels gives way whole."""
    room, kept, label = _MOST_PLOTTED, list[Association](), ratio_name(fit, COUNT)
    if fit.sample.has_total:  # odds ratios and ratios of proportions cannot share an axis
        of_odds = [own for own in found if not own.is_overall]
        found, label = (of_odds, label) if of_odds else (found, "Ratio of proportions")
    for own in sorted(found, key=lambda own: len(own.ratios)):
        if len(own.ratios) <= room or not kept:
            room -= len(own.ratios)
            kept.append(own)
    order = model_columns(fit)
    kept = sorted((own for own in kept if own.ratios), key=lambda own: order.index(own.column))
    left_out = n_columns - len(kept)
    reading = f"It leaves out {left_out:,} of the {n_columns:,} predictors." if left_out else ""
    return (
        forest_figure(fit, [ratio for own in kept for ratio in own.ratios], label, reading) if kept else None
    )
