"""Ratios in sentences and in a forest plot."""

from collections.abc import Iterator, Mapping, Sequence

from engine.analyses.regression.charts.effects import forest_panel
from engine.analyses.regression.sections.groups.random import given_group
from engine.analyses.regression.sections.words.naming import event, part_name
from engine.analyses.regression.sections.words.ratio_words import claim, ratio_title, subject_of, tick
from engine.families.terms import COUNT
from engine.fitting.added_terms import shown_estimates
from engine.fitting.fit import Fit
from engine.inference.effects.ratios import Ratio, has_ratios
from engine.labels import named, named_list
from engine.plots.chart import MOST_NAMES_DOWN, Chart
from engine.report.document import Figure, Paragraph
from engine.report.vocabulary import vocabulary
from engine.report.wording import capitalised, sentences
from engine.wording import joined

_HOW_TO_READ = "An interval that crosses the line at 1 is compatible with no association."


def ready_made_note(fit: Fit) -> str:
    if not (recipes := fit.ready_made.recipes):
        return ""
    relations = [
        f"{named(name)} is {'' if own.is_plain else 'in effect '}{own.shape.words} of "
        + named_list(own.parents)
        for name, own in recipes.items()
    ]
    sources = sorted(set().union(*map(fit.ready_made.sources, recipes)))
    subject = (
        "They have no effects of their own, and move"
        if relations[1:]
        else "It has no effect of its own, and moves"
    )
    return f"{joined(relations, most=6)}. {subject} with {named_list(sources, most=6)}."


def forest_figure(fit: Fit, ratios: Sequence[Ratio], label: str, reading: str) -> Figure:
    """For the Summary: of the overall mean."""
    panel = forest_panel(ratios, [tick(fit, ratio) for ratio in ratios], fit.name, label, "")
    return Figure(_caption(fit), Chart((panel,), columns=1), sentences(_HOW_TO_READ, reading), key="ratios")


def forest_of_parts(fit: Fit, by_part: Mapping[str, Sequence[Ratio]]) -> Iterator[Figure]:
    shown = {part: _foremost(ratios, MOST_NAMES_DOWN) for part, ratios in by_part.items() if ratios}
    if not shown:
        return
    panels = tuple(
        forest_panel(
            ratios,
            [tick(fit, ratio) for ratio in ratios],
            fit.name,
            ratio_title(fit, part),
            part_name(part) if len(fit.model.parts) > 1 else "",
        )
        for part, ratios in shown.items()
    )
    plotted, total = sum(map(len, shown.values())), sum(map(len, by_part.values()))
    every = (ratio.comparison for ratios in shown.values() for ratio in ratios)
    is_as_in_summary = len(fit.limit.parts) == 1 and not any(own.held or own.changes[1:] for own in every)
    yield Figure(
        _caption(fit) if is_as_in_summary else f"Ratios for each term of the {fit.model.mention} model",
        Chart(panels, columns=1),
        sentences(_HOW_TO_READ, f"It shows {plotted} of the {total:,} ratios." if plotted < total else ""),
        key="ratios" if is_as_in_summary else "ratios of each term",
    )


def _caption(fit: Fit) -> str:
    return f"Ratios in the {fit.model.mention} model, with 95% intervals"


def readings(fit: Fit, part: str, ratios: Sequence[Ratio]) -> Iterator[Paragraph]:
    """Whom the part describes, and one example of each way to read its ratios."""
    is_probit = not has_ratios(fit, part)
    if not ratios and not (is_probit and part in fit.limit.parts and fit.design(part).width > 1):
        return
    is_one_part = len(fit.limit.parts) == 1
    kinds = {(len(own.comparison.changes), bool(own.comparison.held)): own for own in reversed(ratios)}
    if is_one_part:  # the Summary has put those into words
        kinds.pop((1, False), None)
    examples = [claim(fit, part, kinds[kind], subject_of(fit, part)) for kind in sorted(kinds)]
    states = {estimate.state for estimate in shown_estimates(fit) if estimate.part == part}
    text = sentences(
        _population(fit) if part == COUNT else _event_meaning(fit, part, is_probit),
        given_group(fit, part) if not is_probit else "",
        ready_made_note(fit) if part == COUNT else "",
        "Terms were left out as collinear, so a ratio also carries the effect of any that is tied to it."
        if "collinear" in states
        else "",
        "Where a column enters as a curve, no one ratio describes it, so the steps between its quartiles "
        "are compared."
        if any(ratio.comparison.is_along_curve for ratio in ratios)
        else "",
    )
    lead = f"{part_name(part)}." if len(fit.model.parts) > 1 else ""
    yield Paragraph(text, lead, main=not is_one_part or fit.limit.structure.truncated)
    if examples:
        yield Paragraph(
            sentences(f"For example, {examples[0]}.", *(f"{capitalised(one)}." for one in examples[1:]))
        )


def _foremost(ratios: Sequence[Ratio], most: int) -> list[Ratio]:
    """Categories with many levels give way first. Choosing by p would show only flattering ratios."""
    kept = set(sorted(ratios, key=lambda ratio: ratio.comparison.term.width)[:most])
    return [ratio for ratio in ratios if ratio in kept]


def _population(fit: Fit) -> str:
    structure, these = fit.limit.structure, f"These {vocabulary(fit).ratios}"
    if structure.truncated:
        return (
            f"{these} are estimated from the positive counts and describe the count process before "
            "its zeros are removed. The mean of the positive counts changes by less, above all when it is "
            "near 1." + (" They say nothing of whether a count is zero." if structure.spikes else "")
        )
    if fit.fixed:
        return f"{these} compare rows that have the same {named(fit.fixed.units.name)}."
    if not structure.spikes:
        whom = "all rows" if fit.random else "the whole population"
        return f"{these} describe {whom}."
    count_columns, other_columns = (
        {factor.column for term in fit.design(part).terms for factor in term.factors}
        for part in fit.limit.parts[:2]
    )
    both = [named(name) for name in sorted(count_columns & other_columns)]
    text = f"{these} describe the rows whose count is not {_extras(fit)}."
    if both and not fit.sample.has_total:
        which = f"{joined(both, most=4)}, which {'is' if len(both) == 1 else 'are'} in both parts"
        text += f" They are not ratios of the overall mean for {which}."
    return text


def _extras(fit: Fit) -> str:
    return joined([event(fit, part) for part in fit.limit.parts[1:]], "or")


def _event_meaning(fit: Fit, part: str, is_probit: bool) -> str:
    if is_probit:
        return (
            "Under the probit link there are no odds ratios. A positive coefficient makes "
            f"{event(fit, part)} more likely."
        )
    if fit.limit.structure.truncated:
        return "These odds ratios describe all rows. A ratio above 1 means that a zero is more likely."
    return (
        f"These odds ratios describe all rows, and compare {event(fit, part)} with a count from the count "
        "process. Which rows are extra is not observed."
    )
