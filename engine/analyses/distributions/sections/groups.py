"""Each group's results: a line apiece, and every fit in full."""

from collections.abc import Iterator
from dataclasses import replace

from engine.analyses.distributions.run import DistributionResult, Group
from engine.analyses.distributions.sections.comparison import CHOICE, fit_headings, fit_rows
from engine.analyses.distributions.sections.estimates import meanings
from engine.analyses.distributions.sections.shared import KS, key_to_names, ks_note, p_cells, p_headings
from engine.progress import Progress
from engine.report.document import Block, Cell, Format, Heading, Offer, Row, Table, WithError
from engine.report.wording import capitalised, sentences
from engine.wording import counted

_MOST_FITS_IN_FULL = 60


def is_long(result: DistributionResult) -> bool:
    return bool(result.spec.by) and sum(len(group.outcomes) for group in result.groups) > _MOST_FITS_IN_FULL


def group_blocks(result: DistributionResult, progress: Progress) -> Iterator[Block]:
    best, brief = result.best, is_long(result)
    example = next(fit for group in result.ranked if (fit := group.fit(best.name)))
    aside = [kind for kind in ("zeros", "negatives") if any(getattr(group, kind) for group in result.groups)]
    headings = (
        Heading(result.spec.by or ""),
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
        rows += [
            Row((f"{group.name} ({counted(group.tally.n, 'value')})",), "group"),
            *fit_rows(result, group),
        ]
    note = sentences(CHOICE, ks_note(result), key_to_names(result))
    yield Table("Fit of every distribution in each group", fit_headings(result), tuple(rows), note)
