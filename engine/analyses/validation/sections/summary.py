"""The verdict, the scores that it rests on, and how the rows were divided."""

from collections.abc import Iterator

from engine.analyses.validation.charts import gain_chart
from engine.analyses.validation.run import ValidationResult
from engine.analyses.validation.sections.notes import all_notes, division
from engine.analyses.validation.sections.scores import ranking_table
from engine.analyses.validation.sections.verdict import verdict_blocks
from engine.progress import Progress
from engine.report.document import (
    Block,
    Bullets,
    Figure,
    Format,
    Heading,
    Interval,
    Paragraph,
    Row,
    Subheading,
    Table,
)
from engine.report.rows_used import rows_used


def summary_blocks(result: ValidationResult, progress: Progress) -> Iterator[Block]:
    yield from verdict_blocks(result)
    yield ranking_table(result)
    if result.gains:
        yield Subheading("Is the learners’ gain beyond noise?")
        yield _gain_table(result)
    if drawn := [gain for gain in result.gains if gain.interval]:
        reading = "To the right of zero, the learner has the smaller error."
        yield Figure("The learners’ gains, with 95% intervals", gain_chart(drawn), reading)
    yield Subheading("Training and test rows")
    yield Paragraph(rows_used(result.plan.arranged, result.spec))
    yield Paragraph(division(result.plan))
    if notes := all_notes(result):
        yield Bullets(notes)


def _gain_table(result: ValidationResult) -> Table:
    model = result.gains[0].model.method.short_label
    headings = (
        Heading("Learner"),
        Heading("Gain", Format.PERCENT, f"The fall in mean squared error from {model}."),
        Heading("95% interval", Format.PERCENT),
        Heading("p", Format.P, "Of a paired test on the test rows."),
        Heading("Finding"),
    )
    rows = tuple(
        Row(
            (
                gain.learner.method.short_label,
                gain.share,
                Interval(*gain.interval) if gain.interval else None,
                gain.p,
                gain.finding.capitalize(),
            )
        )
        for gain in result.gains
    )
    note = f"The gain is the fall in mean squared error from {model}; a negative gain is a loss."
    if len(rows) > 1:
        note += f" Each p allows for {len(rows)} learners being tried; the intervals do not."
    return Table(f"Each learner against {model}", headings, rows, note)
