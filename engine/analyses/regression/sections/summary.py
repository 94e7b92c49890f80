"""The findings, the verdict on the model, and the data that they rest on."""

from collections.abc import Iterator

from engine.analyses.former_defaults import defaults_offer
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.answers import answer_blocks
from engine.analyses.regression.sections.exposure import exposure_offer
from engine.analyses.regression.sections.over_time import time_offer
from engine.analyses.regression.sections.verdict import verdict_blocks
from engine.arrays import Floats
from engine.formula.sample import Sample
from engine.labels import label_of
from engine.progress import Progress
from engine.report.document import (
    Block,
    Bullets,
    Format,
    Heading,
    Notice,
    Paragraph,
    Row,
    Subheading,
    Table,
)
from engine.report.rows_used import rows_used
from engine.wording import joined


def summary_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    if result.recommendation and result.focus:
        yield from answer_blocks(result, result.focus, progress)
        yield Subheading("The model")
        yield from verdict_blocks(result, result.recommendation, progress)
        yield from exposure_offer(result, result.recommendation.fit, progress)
        yield from time_offer(result)
    else:
        done = joined([fit.model.short_label for fit in result.fits], most=6)
        yield Notice(
            f"Fitted so far: {done}. The suggestion follows when all are done.", lead="Still working."
        )
    yield from defaults_offer(result.spec)
    yield Subheading("The data")
    yield Paragraph(rows_used(result.preparation.arranged, result.spec))
    if notes := _other_notes(result):
        yield Bullets(notes)
    yield _outcome_table(result)


def _other_notes(result: RegressionResult) -> tuple[str, ...]:
    """Without those on missing values, clusters and the series, which are said just above or below."""
    series = result.preparation.series
    said = [
        "a missing value; such rows",
        "Standard errors are clustered",
        *(series.notes() if series else ()),
    ]
    return tuple(note for note in result.notes if not any(words in note for words in said))


def _cells_of_totals(sample: Sample, totals: Floats) -> dict[Heading, float | None]:
    successes, trials = sample.total(sample.y), sample.total(totals)
    cells: dict[Heading, float | None] = {
        Heading("Observations", Format.INTEGER): sample.n,
        Heading("Sum", Format.INTEGER): round(successes),
        Heading("Out of", Format.INTEGER): round(trials),
        Heading("Proportion", Format.PERCENT): successes / trials,
    }
    if sample.largest_total > 1:
        cells[Heading("Zeros", Format.INTEGER)] = sample.tally.zeros
        cells[Heading("At the total", Format.INTEGER)] = round(sample.total(sample.y == totals))
    return cells


def _outcome_table(result: RegressionResult) -> Table:
    outcome, n = result.outcome, result.sample.n
    values = result.sample.tally.values
    ratio = None if outcome.variance is None else outcome.variance / outcome.mean
    cells: dict[Heading, float | None] = {
        Heading("Observations", Format.INTEGER): n,
        Heading("Mean", Format.NUMBER): outcome.mean,
        Heading("Variance", Format.NUMBER): outcome.variance,
        Heading("Variance / mean", Format.FIXED, "Predictors can explain a ratio above 1."): ratio,
        Heading("Zeros", Format.INTEGER): outcome.zeros,
        Heading("Share of zeros", Format.PERCENT): outcome.zeros / n,
        Heading("Smallest", Format.INTEGER): float(values[0]),
        Heading("Largest", Format.INTEGER): float(values[-1]),
    }
    note = ""
    if (totals := result.sample.totals) is not None:
        cells = _cells_of_totals(result.sample, totals)
    if (top := values[-1]) == result.sample.top:
        note = f"Here “{top:,.0f} or more” counts as {top:,.0f}, so the true mean and variance are higher."
    return Table(f"The outcome, {label_of(outcome.name)}", tuple(cells), (Row(tuple(cells.values())),), note)
