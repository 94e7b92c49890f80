"""The fits side by side: their criteria for one column, or their ranks over groups."""

from collections.abc import Iterator

from engine.analyses.distributions.charts import ranking_chart
from engine.analyses.distributions.fitting.base import Fitted
from engine.analyses.distributions.fitting.comparing import CRITERIA, KS_LEVELS
from engine.analyses.distributions.run import DistributionResult, Group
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
from engine.progress import Progress
from engine.report.document import Block, Figure, Format, Heading, Paragraph, Row, Subheading, Table
from engine.report.headings import CRITERIA_OF_FIT
from engine.report.wording import sentences
from engine.wording import counted

_MOST_NOTES = 15
CHOICE = "In bold is the simplest distribution whose AIC is within 2 of the lowest."


def comparison_blocks(result: DistributionResult, progress: Progress) -> Iterator[Block]:
    if result.spec.by:
        yield from _ranking(result)
    if group := result.detailed:
        note = f"Fitted to the same {counted(group.tally.n, 'value')}."
        yield Table(
            f"Fit of the distributions{where(result, group)}",
            fit_headings(result),
            tuple(fit_rows(result, group)),
            sentences(note, CHOICE, ks_note(result), key_to_names(result)),
        )
    if result.ks_method != "bootstrap":
        yield bootstrap_offer(result)
    if notes := list(notes_on(result.groups, bool(result.spec.by))):
        yield Subheading("Notes on the fits")
        yield from notes[:_MOST_NOTES]
        if more := len(notes[_MOST_NOTES:]):
            yield Paragraph(f"And {counted(more, 'more note')}. Estimates has all those of the chosen group.")


def fit_headings(result: DistributionResult) -> tuple[Heading, ...]:
    return (
        Heading("Distribution"),
        Heading("Parameters", Format.INTEGER),
        *CRITERIA_OF_FIT,
        KS,
        *p_headings(result),
        Heading("Status", help="“Boundary”: the best fit is at the edge of what the distribution allows."),
    )


def fit_rows(result: DistributionResult, group: Group) -> Iterator[Row]:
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
    ranking = sorted(result.ranking, key=lambda one: one.mean["aic"])
    levels = KS_LEVELS if result.ks_method else ()
    headings = (
        Heading("Distribution"),
        *(
            Heading(f"{criterion.upper()} {measure}", Format.FIXED, f"The {measure} rank; 1 is best.")
            for criterion in CRITERIA
            for measure in ("mean", "median")
        ),
        *(
            Heading(
                f"Pass at {100 * level:g}%", Format.PERCENT, "The groups whose KS test does not reject it."
            )
            for level in levels
        ),
    )
    rows = tuple(
        Row(
            (
                one.distribution.title,
                *(ranks[criterion] for criterion in CRITERIA for ranks in (one.mean, one.median)),
                *(one.passing or (None,) * len(levels)),
            ),
            "strong" if one.distribution is result.best else "plain",
        )
        for one in ranking
    )
    note = sentences(
        "Rank 1 is best, and ties share their places.",
        "A distribution comes last in a group where it could not be fitted."
        if any(one.fitted < len(result.ranked) for one in ranking)
        else "",
        ks_note(result),
        key_to_names(result),
    )
    yield Table(f"Ranks over {counted(len(result.ranked), 'group')}", headings, rows, note)
    if len(ranking) > 1:
        reading = "Shorter is better. KS has no penalty for parameters, so it favours flexible distributions."
        yield Figure("Mean rank of each distribution", ranking_chart(ranking), reading)
