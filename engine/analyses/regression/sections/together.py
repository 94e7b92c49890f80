"""The regressions of a project in one table, as for a sensitivity analysis."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.analyses.differences import edit_differences, option_differences
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.concerns import concerns, unresolved
from engine.analyses.regression.sections.checks.finding import Severity
from engine.analyses.regression.sections.estimates.ratio_tables import listed_ratios
from engine.analyses.regression.sections.words.comparison_words import comparison_words, ratio_kind
from engine.analyses.regression.sections.words.formula_words import formula_changes, formula_in_words
from engine.analyses.regression.sections.words.naming import errors_note
from engine.data.editing.edits import Edit
from engine.fitting.fit import Fit
from engine.formula.design import INTERCEPT
from engine.inference.effects.association import association
from engine.inference.effects.interactions import interacting
from engine.inference.effects.ratios import Comparison, Ratio
from engine.labels import label_of, named_list
from engine.options import Group, Spec
from engine.plots.chart import Axis, Chart, Intervals, Panel, Rule, scaled_axis
from engine.progress import Progress
from engine.report.document import Block, Bullets, Figure, Format, Heading, Notice, Row, Table
from engine.report.formatting import DASH
from engine.report.wording import capitalised, sentences, told_apart, uncapitalised
from engine.spec import DEFAULT_MODELS
from engine.timeseries.terms import trend_unit

_MOST_PANELS = 6
_OF_THE_RESULTS = Group.ROWS | Group.MODEL | Group.CANDIDATES | Group.ERRORS
_Lines = dict[tuple[str, str], dict[int, Ratio | None]]
"""By what is compared and how, and then by the analysis."""


@dataclass(frozen=True, eq=False)
class Variant:
    name: str
    edits: Sequence[Edit]
    result: RegressionResult
    fit: Fit
    """The model in focus."""


def together_blocks(variants: Sequence[Variant], progress: Progress) -> Iterator[Block]:
    lines = _lines(variants, progress)
    interests = list(dict.fromkeys(filter(None, (own.result.spec.interest for own in variants))))
    yield Bullets(tuple(_description(own, variants[0]) for own in variants))
    for own in variants:
        worst = unresolved(concerns(own.result, own.fit, progress))[:1]
        if worst and worst[0].severity is Severity.SERIOUS:
            yield Notice(f"Its model shows {worst[0].finding.concern}.", "warning", f"{own.name}:")
    yield _table(variants, lines, interests)
    yield from _figure(variants, lines)


def _lines(variants: Sequence[Variant], progress: Progress) -> _Lines:
    """Only those of an intervention and the predictors of interest, if any analysis has one."""
    interests, lines = {own.result.spec.interest for own in variants}, _Lines()
    marked = set()
    for place, own in enumerate(variants):
        progress.report(f"Finding the ratios of {own.name}", place / len(variants))
        for how, ratio in _intervention(own, progress).items():
            lines.setdefault(("Intervention", how), {})[place] = ratio
            marked.add(("Intervention", how))
        for comparison, ratio in (_averaged(own, progress) | listed_ratios(own.fit, progress)).items():
            lines.setdefault(words := comparison_words(own.fit, comparison), {})[place] = ratio
            if any(change.column in interests for change in comparison.changes):
                marked.add(words)
    subjects = list(dict.fromkeys(subject for subject, _ in lines))
    ordered = sorted(lines, key=lambda words: subjects.index(words[0]))
    return {words: lines[words] for words in ordered if words in marked or not marked}


def _is_averaged(own: Variant) -> bool:
    """Not with a total, where an average would give a ratio of proportions among odds ratios."""
    interest = own.result.spec.interest
    return not own.fit.sample.has_total and any(interest in pair for pair in interacting(own.fit))


def _averaged(own: Variant, progress: Progress) -> dict[Comparison, Ratio | None]:
    """Over an interaction, so that the predictor of interest can be compared with an analysis without one."""
    if not (_is_averaged(own) and (interest := own.result.spec.interest)):
        return {}
    return {ratio.comparison: ratio for ratio in association(own.fit, interest, progress).ratios}


def _intervention(own: Variant, progress: Progress) -> dict[str, Ratio | None]:
    series = own.result.preparation.series
    if not (series and (impact := series.impact(own.fit, own.result.spec.seed, progress))):
        return {}
    logs = {"change of level": impact.level, f"change of trend per {trend_unit(series.clock)}": impact.slope}
    nothing = Comparison(INTERCEPT, (), {})
    return {
        how: Ratio(nothing, log.estimate or 0.0, log.se, log.df) if log and log.se else None
        for how, log in logs.items()
    }


def _options(own: Variant) -> Spec:
    """With labels for its columns, and without the terms and models, which are given elsewhere."""
    return own.result.spec.with_columns(label_of).changed(formula="", dispersion="", models=DEFAULT_MODELS)


def _description(own: Variant, first: Variant) -> str:
    spec, formula = _options(own), own.result.sample.formula
    if own is first:
        settings = [
            formula_in_words(formula),
            *option_differences(spec, type(spec)(), _OF_THE_RESULTS),
            *edit_differences(own.edits, ()),
        ]
        return f"{own.name}. {'; '.join([settings[0], *map(uncapitalised, settings[1:])])}."
    undone = edit_differences(first.edits, own.edits)
    changes = [
        *formula_changes(formula, first.result.sample.formula),
        *option_differences(spec, _options(first), _OF_THE_RESULTS),
        *edit_differences(own.edits, first.edits),
        *([f"changes left out: {'; '.join(undone)}"] if undone else []),
    ]
    return f"{own.name}. As {first.name}" + (
        f", except for {'; '.join(map(uncapitalised, changes))}." if changes else "."
    )


def _cell(ratio: Ratio | None) -> str:
    return "{} ({} to {})".format(*told_apart((ratio.value, *ratio.interval), ratio.se)) if ratio else DASH


def _table(variants: Sequence[Variant], lines: _Lines, interests: Sequence[str]) -> Table:
    places, fits = range(len(variants)), [own.fit for own in variants]
    rows = [
        Row((f"{subject}: {how}", *(_cell(line[j]) if j in line else "" for j in places)))
        for (subject, how), line in lines.items()
    ]
    outcomes = [label_of(fit.sample.formula.outcome) for fit in fits]
    kinds = [ratio_kind(fit) for fit in fits]
    errors = dict.fromkeys(fit.covariance.label for fit in fits)  # too long for a cell
    marks = {label: f"note {number}" for number, label in enumerate(errors, 1)}
    rows.append(Row(("The analysis",), "group"))
    for title, words in (("Outcome", outcomes), ("Measure", kinds)):
        if len(set(words)) > 1:
            rows.append(Row((title, *words)))
    rows += [
        Row(("Model", *(fit.model.short_label for fit in fits))),
        Row(("Observations", *(fit.sample.n for fit in fits))),
    ]
    on_errors = errors_note(fits[0])
    if len(marks) > 1:
        rows.append(Row(("Standard errors", *(marks[fit.covariance.label] for fit in fits))))
        on_errors = sentences(*(f"{capitalised(mark)}: {label}." for label, mark in marks.items()))
    note = sentences(
        on_errors,
        "Each ratio is adjusted for the other predictors of its analysis.",
        "The row without “where” is averaged over the interaction."
        if any(map(_is_averaged, variants))
        else "",
        "A row with × is a ratio of ratios." if any(" × " in subject for subject, _ in lines) else "",
        "A ratio joins all parts of a model, so it can be compared between models."
        if any(len(fit.limit.parts) > 1 for fit in fits)
        else "",
        "With random or fixed effects, it is for a given group."
        if any(f.random or f.fixed for f in fits)
        else "",
        "With lags of the outcome, it is the immediate effect."
        if any(own.result.spec.lags for own in variants)
        else "",
        f"Of the predictors, only those of interest are listed: {named_list(interests)}."
        if interests
        else "",
        "A dash marks a ratio that the data do not determine."
        if not all(all(line.values()) for line in lines.values())
        else "",
    )
    kind = kinds[0] if len(set(kinds)) == 1 else "ratio"
    headings = (Heading("Comparison"), *(Heading(own.name, Format.NUMBER) for own in variants))
    return Table(f"{capitalised(kind)} (95% CI) in each analysis", headings, tuple(rows), note)


def _figure(variants: Sequence[Variant], lines: _Lines) -> Iterator[Figure]:
    """Of the comparisons that at least two analyses make."""
    panels, names = [], Axis(names=tuple(own.name for own in variants))
    for (subject, how), line in lines.items():
        if len(known := {place: ratio for place, ratio in line.items() if ratio}) > 1:
            numbers = np.array([(place, ratio.value, *ratio.interval) for place, ratio in known.items()]).T
            dots = Intervals(numbers[0], numbers[1], numbers[2], numbers[3], True, series="accent")
            panels.append(
                Panel(
                    (Rule(1.0, vertical=True), dots), scaled_axis("Ratio", "log"), names, f"{subject}: {how}"
                )
            )
    if panels:
        cut = (
            f"These are the first {_MOST_PANELS} of {len(panels)} comparisons."
            if panels[_MOST_PANELS:]
            else ""
        )
        yield Figure("Ratios in each analysis, with 95% intervals", Chart(tuple(panels[:_MOST_PANELS])), cut)
