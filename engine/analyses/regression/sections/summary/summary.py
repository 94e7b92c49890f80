"""The findings, the verdict on the model, and the data that they rest on."""

from collections.abc import Iterator

from engine.analyses.former_defaults import defaults_offer
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.exposure import exposure_offer
from engine.analyses.regression.sections.over_time.over_time import time_offer
from engine.analyses.regression.sections.summary.answers import answer_blocks
from engine.analyses.regression.sections.summary.verdict import verdict_blocks
from engine.labels import named
from engine.progress import Progress
from engine.report.document import Block, Bullets, Notice, Paragraph, Subheading
from engine.report.rows_used import rows_used
from engine.report.wording import percent, rounded, sentences
from engine.wording import counted, joined


def summary_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    if result.recommendation and result.focus:
        yield from answer_blocks(result, result.focus, progress)
        yield Subheading("The model")
        yield from verdict_blocks(result, result.recommendation, progress)
        yield from exposure_offer(result, result.recommendation.fit, progress)
        yield from time_offer(result)
    else:
        done = joined([fit.model.mention for fit in result.fits], most=6)
        yield Notice(
            f"Fitted so far: {done}. The suggestion follows when all are done.", lead="Still working."
        )
    yield from defaults_offer(result.spec)
    yield Subheading("The data")
    yield Paragraph(sentences(rows_used(result.preparation.arranged, result.spec), _outcome_words(result)))
    if notes := _other_notes(result):
        yield Bullets(notes)


def _other_notes(result: RegressionResult) -> tuple[str, ...]:
    """Without those on missing values and the series, which are said just above or under Over time."""
    series = result.preparation.series
    said = ["a missing value; such rows", *(series.notes() if series else ())]
    return tuple(note for note in result.notes if not any(words in note for words in said))


def _outcome_words(result: RegressionResult) -> str:
    outcome, sample = result.outcome, result.sample
    zeros = (
        f"{counted(outcome.zeros, 'zero')} ({percent(outcome.zeros / sample.n)})"
        if outcome.zeros
        else "no zeros"
    )
    if (totals := sample.totals) is not None:
        successes, trials = sample.total(sample.y), sample.total(totals)
        text = f"In all it is {successes:,.0f} of {trials:,.0f} ({percent(successes / trials)})"
        at_total = f", with {zeros} and {sample.total(sample.y == totals):,.0f} at the total"
        return f"{text}{at_total if sample.largest_total > 1 else ''}."
    low, high = sample.tally.values[[0, -1]]
    variance = "" if outcome.variance is None else f", a variance of {rounded(outcome.variance)}"
    return sentences(
        f"{named(outcome.name)} runs from {low:,.0f} to {high:,.0f}, with a mean of {rounded(outcome.mean)}"
        f"{variance} and {zeros}.",
        f"There “{high:,.0f} or more” counts as {high:,.0f}, so the true mean and variance are higher."
        if high == sample.top
        else "",
    )
