"""The fits side by side: their criteria for one column or for each group, and their ranks over groups."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from engine.analyses.distributions.charts import ranking_chart
from engine.analyses.distributions.fitting.base import Fitted
from engine.analyses.distributions.fitting.comparing import CRITERIA, KS_LEVELS
from engine.analyses.distributions.run import DistributionResult, Group
from engine.analyses.distributions.sections.estimates import meanings
from engine.analyses.distributions.sections.shared import (
    KS,
    bootstrap_offer,
    key_to_names,
    ks_note,
    notes_on,
    p_cells,
    p_headings,
    status,
    where,
)
from engine.labels import titled
from engine.progress import Progress
from engine.report.document import (
    Block,
    Cell,
    Figure,
    Format,
    Heading,
    Offer,
    Paragraph,
    Row,
    Subheading,
    Table,
    WithError,
)
from engine.report.headings import CRITERIA_OF_FIT
from engine.report.wording import capitalised, sentences
from engine.wording import counted

_MOST_NOTES = 15
_CHOICE = "In bold is the simplest distribution whose AIC is within 2 of the lowest."
_MOST_FITS_IN_FULL = 60


def comparison_blocks(result: DistributionResult, progress: Progress) -> Iterator[Block]:
    if result.spec.by:
        yield from _ranking(result)
    if group := result.detailed:
        note = f"Fitted to the same {counted(group.tally.n, 'value')}."
        yield Table(
            f"Fit of the distributions{where(result, group)}",
            _fit_headings(result),
            tuple(_fit_rows(result, group)),
            sentences(note, _CHOICE, ks_note(result), key_to_names(result)),
        )
    if result.ks_method != "bootstrap":
        yield bootstrap_offer(result)
    if notes := list(notes_on(result.groups, bool(result.spec.by))):
        yield Subheading("Notes on the fits")
        yield from notes[:_MOST_NOTES]
        if more := len(notes[_MOST_NOTES:]):
            yield Paragraph(f"And {counted(more, 'more note')}. Estimates has all those of the chosen group.")


def _fit_headings(result: DistributionResult) -> tuple[Heading, ...]:
    return (
        Heading("Distribution"),
        Heading("Parameters", Format.INTEGER),
        *CRITERIA_OF_FIT,
        KS,
        *p_headings(result),
        Heading("Status", help="“Boundary”: the best fit is at the edge of what the distribution allows."),
    )


def _fit_rows(result: DistributionResult, group: Group) -> Iterator[Row]:
    lowest = min((fit.aic for fit in group.fits), default=0.0)
    for outcome in sorted(group.outcomes, key=lambda outcome: getattr(outcome, "aic", float("inf"))):
        fit = outcome if isinstance(outcome, Fitted) else None
        numbers = (fit.loglik, fit.aic, fit.aic - lowest, fit.bic, fit.ks) if fit else (None,) * 5
        one = outcome.distribution
        yield Row(
            (one.title, one.n_params, *numbers, *p_cells(result, fit), status(outcome)),
            "strong" if outcome is group.best else "plain",
        )


def _ranking(result: DistributionResult) -> Iterator[Block]:
    ranking = result.by_aic
    levels = KS_LEVELS if result.ks_method else ()
    headings = [Heading("Distribution")]
    for criterion, kind in product(CRITERIA, ("mean", "median")):
        headings.append(Heading(f"{criterion.upper()} {kind}", Format.FIXED, f"The {kind} rank; 1 is best."))
    passing = "The groups whose KS test does not reject it."
    headings += [Heading(f"Pass at {100 * level:g}%", Format.PERCENT, passing) for level in levels]
    rows = []
    for one in ranking:
        ranks = (measure[criterion] for criterion in CRITERIA for measure in (one.mean, one.median))
        cells: tuple[Cell, ...] = (one.distribution.title, *ranks, *(one.passing or (None,) * len(levels)))
        rows.append(Row(cells, "strong" if one.distribution is result.best else "plain"))
    note = sentences(
        "Rank 1 is best, and ties share their places.",
        "A distribution comes last in a group where it could not be fitted."
        if any(one.fitted < len(result.ranked) for one in ranking)
        else "",
        ks_note(result),
        key_to_names(result),
    )
    yield Table(f"Ranks over {counted(len(result.ranked), 'group')}", tuple(headings), tuple(rows), note)
    if len(ranking) > 1:
        reading = "Shorter is better. KS has no penalty for parameters, so it favours flexible distributions."
        yield Figure("Mean rank of each distribution", ranking_chart(ranking), reading)


def is_long(result: DistributionResult) -> bool:
    return bool(result.spec.by) and sum(len(group.outcomes) for group in result.groups) > _MOST_FITS_IN_FULL


def group_blocks(result: DistributionResult, progress: Progress) -> Iterator[Block]:
    best, brief = result.best, is_long(result)
    example = next(fit for group in result.ranked if (fit := group.fit(best.name)))
    aside = [kind for kind in ("zeros", "negatives") if any(getattr(group, kind) for group in result.groups)]
    headings = (
        Heading(titled(result.spec.by or "")),
        Heading("n", Format.INTEGER, "The values that were fitted."),
        *(Heading(capitalised(kind), Format.INTEGER, "Set aside, and not counted in n.") for kind in aside),
        Heading("Own choice", help="The simplest distribution whose AIC is within 2 of the group’s lowest."),
        *(
            Heading(capitalised(p.name) if p.name.isascii() else p.name, Format.NUMBER)
            for p in example.solution.parameters
        ),
        Heading("ΔAIC", Format.FIXED, f"How far the {best.label} is above the group’s lowest AIC."),
        KS,
        *p_headings(result),
        Heading(""),
    )

    def row(group: Group) -> Row:
        fit = group.fit(best.name)
        numbers: list[Cell] = [None] * (best.n_params + 2)
        if fit:
            numbers = [
                one.estimate if brief else WithError(one.estimate, one.se) for one in fit.solution.parameters
            ]
            numbers += [fit.aic - min(other.aic for other in group.fits), fit.ks]
        choice = group.best.distribution.title if group.best else "None fitted"
        show = Offer("Show", replace(result.spec, group=group.name), "Shows this group in the other tabs.")
        counts = (group.tally.n, *(getattr(group, kind) for kind in aside))
        cells = (group.name, *counts, choice, *numbers, *p_cells(result, fit), show)
        return Row(cells, "strong" if group.name == result.spec.group else "plain")

    note = sentences(
        "A group’s own choice is the simplest distribution whose AIC is within 2 of its lowest. The columns "
        f"after it are for the {best.label}{'' if brief else ', with standard errors in brackets'}.",
        meanings([best]),
        ks_note(result),
    )
    yield Table(
        f"The {best.label} distribution in each group", headings, tuple(map(row, result.groups)), note
    )
    if not brief:
        yield from every_fit_blocks(result, progress)


def every_fit_blocks(result: DistributionResult, progress: Progress) -> Iterator[Block]:
    rows: list[Row] = []
    for group in result.groups:
        progress.check()
        rows.append(Row((f"{group.name} ({counted(group.tally.n, 'value')})",), "group"))
        rows += _fit_rows(result, group)
    note = sentences(_CHOICE, ks_note(result), key_to_names(result))
    yield Table("Fit of every distribution in each group", _fit_headings(result), tuple(rows), note)
