"""Ratios in sentences and in a forest plot."""

from collections.abc import Iterator, Mapping, Sequence

from engine.analyses.regression.charts.effects import forest_panel
from engine.analyses.regression.sections.naming import event, part_name
from engine.analyses.regression.sections.random import given_group
from engine.data.dataset import Kind
from engine.families.terms import COUNT
from engine.fitting.added_terms import shown_estimates
from engine.fitting.fit import Fit
from engine.inference.effects.ratios import Change, Ratio
from engine.plots.chart import Chart
from engine.report.document import Block, Bullets, Figure, Paragraph
from engine.report.wording import capitalised, percent, rounded, sentences, told_apart
from engine.wording import joined, quoted

_MOST_SENTENCES = 12
_MOST_PLOTTED = 36
_SAME = 0.0005


def ratio_name(part: str) -> str:
    return "Rate ratio" if part == COUNT else "Odds ratio"


def unit(fit: Fit, change: Change) -> str:
    """What a ratio is per: "10,000", "doubling", "year"; empty for one unit or a level."""
    if change.kind == "doubling":
        return "doubling"
    if change.kind == "between":
        is_one_step = change.column in fit.designs.levels or change.after - change.before == 1
        ends = (_value(fit, change.column, value) for value in (change.before, change.after))
        return "" if is_one_step else " to ".join(ends)
    size = _plain_number(change.after)
    if fit.sample.dataset.column(change.column).kind is Kind.DATE:
        return "year" if change.after > 100 else "day" if change.after == 1 else f"{size} days"
    return "" if change.after == 1 else size


def ready_made_note(fit: Fit) -> str:
    if not (recipes := fit.ready_made.recipes):
        return ""
    relations = [
        f"{quoted(name)} is {'' if own.is_plain else 'in effect '}{own.shape.words} of "
        + joined(list(map(quoted, own.parents)))
        for name, own in recipes.items()
    ]
    sources = sorted(set().union(*map(fit.ready_made.sources, recipes)))
    subject = (
        "They have no effects of their own, and move"
        if relations[1:]
        else "It has no effect of its own, and moves"
    )
    return f"{joined(relations, most=6)}. {subject} with {joined(list(map(quoted, sources)), most=6)}."


def forest_figure(fit: Fit, by_part: Mapping[str, Sequence[Ratio]]) -> Iterator[Figure]:
    shown = {part: _foremost(ratios, _MOST_PLOTTED) for part, ratios in by_part.items() if ratios}
    if not shown:
        return
    panels = tuple(
        forest_panel(
            ratios,
            [_tick(fit, ratio) for ratio in ratios],
            fit.name,
            ratio_name(part) + ("" if part == COUNT else f" for {event(fit, part)}"),
            part_name(part) if len(fit.model.parts) > 1 else "",
        )
        for part, ratios in shown.items()
    )
    plotted, total = sum(map(len, shown.values())), sum(map(len, by_part.values()))
    yield Figure(
        f"Ratios in the {fit.model.short_label} model, with 95% intervals",
        Chart(panels, columns=1),
        sentences(
            "An interval that crosses the line at 1 is compatible with no association.",
            f"The plot shows {plotted} of the {total:,} ratios." if plotted < total else "",
        ),
    )


def readings(fit: Fit, part: str, ratios: Sequence[Ratio], outcome: str) -> Iterator[Block]:
    """Whom the part describes, and a sentence for each ratio."""
    is_probit = part != COUNT and fit.link != "logit"
    if not ratios and not (is_probit and part in fit.limit.parts and fit.design(part).width > 1):
        return
    shown = _foremost(ratios, _MOST_SENTENCES)
    states = {estimate.state for estimate in shown_estimates(fit) if estimate.part == part}
    text = sentences(
        _population(fit) if part == COUNT else _event_meaning(fit, part, is_probit),
        given_group(fit, part) if not is_probit else "",
        "Each comparison holds the other predictors fixed." if not is_probit else "",
        ready_made_note(fit) if part == COUNT else "",
        "Terms were left out as collinear, so a ratio also carries the effect of any that is tied to it."
        if "collinear" in states
        else "",
        "Where a column enters as a curve, no one ratio describes it, so the steps between its quartiles "
        "are compared."
        if any(ratio.comparison.is_along_curve for ratio in shown)
        else "",
        f"Here are {len(shown)} of the {len(ratios):,} ratios; the others read in the same way."
        if len(shown) < len(ratios)
        else "",
    )
    yield Paragraph(text, f"{part_name(part)}." if len(fit.model.parts) > 1 else "")
    if shown:
        yield Bullets(tuple(_sentence(fit, part, ratio, outcome) for ratio in shown))


def _foremost(ratios: Sequence[Ratio], most: int) -> list[Ratio]:
    """Categories with many levels give way first. Choosing by p would show only flattering ratios."""
    kept = set(sorted(ratios, key=lambda ratio: ratio.comparison.term.width)[:most])
    return [ratio for ratio in ratios if ratio in kept]


def _population(fit: Fit) -> str:
    structure = fit.limit.structure
    if structure.truncated:
        return (
            "These rate ratios are estimated from the positive counts and describe the count process before "
            "its zeros are removed. The mean of the positive counts changes by less, above all when it is "
            "near 1." + (" They say nothing of whether a count is zero." if structure.spikes else "")
        )
    if fit.fixed:
        return f"These rate ratios compare rows that have the same {quoted(fit.fixed.units.name)}."
    if not structure.spikes:
        return (
            f"These rate ratios describe the mean of {'all rows' if fit.random else 'the whole population'}."
        )
    count_columns, other_columns = (
        {factor.column for term in fit.design(part).terms for factor in term.factors}
        for part in fit.limit.parts[:2]
    )
    both = [quoted(name) for name in sorted(count_columns & other_columns)]
    text = f"These rate ratios describe the rows whose count is not {_extras(fit)}."
    if both:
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


def _subject(fit: Fit, part: str, outcome: str) -> tuple[str, str]:
    """What is compared, and the verb that goes with it."""
    if part != COUNT:
        return f"the odds of {event(fit, part)}", "are"
    exposures = [factor.column for factor in fit.designs.offsets if factor.is_log]
    quantity = f"mean of {quoted(outcome)}"
    if fit.designs.offsets:
        per = f" per unit of {quoted(exposures[0])}" if exposures else ""
        quantity = f"rate of {quoted(outcome)}{per}"
    if fit.limit.structure.truncated:
        return f"the untruncated {quantity}", "is"
    return f"the {quantity}" + (" in the count process" if fit.limit.structure.spikes else ""), "is"


def _sentence(fit: Fit, part: str, ratio: Ratio, outcome: str) -> str:
    subject, verb = _subject(fit, part, outcome)
    first, *others = ratio.comparison.changes
    held = [f"{quoted(name)} is {_value(fit, name, value)}" for name, value in ratio.comparison.held.items()]
    opening = f"when {joined(held)}, " if held else ""
    value, low, high = told_apart((ratio.value, *ratio.interval), ratio.se)
    doubt = "; the direction is uncertain" if ratio.interval[0] <= 1 <= ratio.interval[1] else ""
    interval, limits = f"{value} (95% CI {low} to {high})", f"{value}, 95% CI {low} to {high}"
    if others:
        subject = f"the {ratio_name(part).lower()} for {_noun(fit, first)}"
        if others[1:]:
            subject = f"the interaction of {joined([_noun(fit, change) for change in (first, *others[:-1])])}"
        claim = f"{subject} is itself multiplied by {interval} {_clause(fit, others[-1], 'rather than')}"
    elif not 0.1 < ratio.value < 2:
        claim = f"{subject} {verb} {value} times as high (95% CI {low} to {high}) {_clause(fit, first, 'as')}"
    elif doubt and abs(ratio.value - 1) < _SAME:
        return capitalised(
            f"{opening}{subject} {verb} about the same (ratio {limits}) {_clause(fit, first, 'as')}."
        )
    else:
        size = f"{percent(abs(ratio.value - 1))} {'higher' if ratio.value > 1 else 'lower'}"
        claim = f"{subject} {verb} {size} (ratio {limits}) {_clause(fit, first)}"
    return capitalised(f"{opening}{claim}{doubt}.")


def _clause(fit: Fit, change: Change, link: str = "than") -> str:
    if change.kind != "between":
        return f"for {_noun(fit, change)}"
    before, after = (_value(fit, change.column, value) for value in (change.before, change.after))
    return f"where {quoted(change.column)} is {after} {link} where it is {before}"


def _noun(fit: Fit, change: Change) -> str:
    name = quoted(change.column)
    if change.kind == "between":
        before, after = (_value(fit, change.column, value) for value in (change.before, change.after))
        return f"{name} ({after} against {before})"
    if change.kind == "doubling":
        return f"each doubling of {name}"
    if fit.sample.dataset.column(change.column).kind is Kind.DATE:
        return f"each {unit(fit, change)} that {name} is later"
    return f"each increase of {unit(fit, change) or 1} in {name}"


def _value(fit: Fit, name: str, value: float) -> str:
    column = fit.sample.dataset.column(name)
    if column.kind is Kind.CATEGORY:
        return quoted(column.format(value))
    is_exact = column.kind is Kind.DATE or name in fit.designs.levels or value == round(value)
    return column.format(value) if is_exact else _plain_number(value)


def _plain_number(value: float) -> str:
    text = rounded(value, 4)
    return text.rstrip("0").rstrip(".") if "." in text and "×" not in text else text.removeprefix("1.00 × ")


def _tick(fit: Fit, ratio: Ratio) -> str:
    def brief(change: Change) -> str:
        if change.kind != "between":
            return change.column + (f", per {per}" if (per := unit(fit, change)) else "")
        before, after = (_value(fit, change.column, v).strip("“”") for v in (change.before, change.after))
        return f"{change.column}: {after} vs {before}"

    held = [f"{name} {_value(fit, name, value).strip('“”')}" for name, value in ratio.comparison.held.items()]
    return " × ".join(map(brief, ratio.comparison.changes)) + (f" (at {', '.join(held)})" if held else "")
