"""With lags, each predictor's immediate ratio beside the one at which a lasting change settles."""

from collections.abc import Iterator
from dataclasses import replace

from engine.analyses.regression.over_time import Series
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.summary.answer import Answer
from engine.analyses.regression.sections.words.ratio_words import exponentiated, ratio_cells, tick
from engine.fitting.fit import Fit
from engine.inference.effects.association import association
from engine.progress import Progress
from engine.report.document import Block, Cell, Heading, Interval, Notice, Row, Table
from engine.report.headings import ratio_headings
from engine.report.wording import rounded, sentences, with_limits
from engine.timeseries.long_run import long_run_ratios, persistence

_MOST_ROWS = 30
_HEADINGS = (
    Heading("Comparison"),
    *ratio_headings("Immediate ratio", "At the time of the change, with earlier values as they were."),
    *ratio_headings("Long-run ratio", "Where a lasting change settles, once the lags have passed it on."),
)


def long_run_blocks(result: RegressionResult, fit: Fit) -> Iterator[Block]:
    spec, series = result.spec, result.preparation.series
    if not (series and (spec.lags or spec.predictor_lags) and fit.sample.formula.count.terms):
        return
    memory = persistence(fit, series.timeline)
    if not (memory and memory.fades and (pairs := long_run_ratios(fit, series.timeline, memory))):
        reason = why_no_long_run(fit, series)
        yield Notice(
            f"These ratios are immediate ones, with earlier values as they were. {reason}", main=True
        )
        return
    rows = []
    for ratio, settled in sorted(pairs, key=lambda pair: pair[0].comparison.term.width)[:_MOST_ROWS]:
        long_run: tuple[Cell, Cell] = (None, None)
        if settled and settled.interval:
            value, *limits = exponentiated(settled)
            long_run = value, Interval(*limits)
        rows.append(Row((tick(fit, ratio), *ratio_cells(ratio), *long_run)))
    note = sentences(
        "The immediate ratio is at the time of a change, with earlier values as they were. The long-run "
        "ratio is where a lasting change settles.",
        f"The lags hand on {rounded(memory.estimate.estimate or 0.0, 2)} of any change, on the log scale."
        if spec.lags
        else "",
        f"These are {len(rows)} of the {len(pairs):,} comparisons." if len(rows) < len(pairs) else "",
    )
    steps = [
        "the sum of a predictor’s coefficients over its lags" if spec.predictor_lags else "the coefficient"
    ]
    if spec.lags:
        steps.append(
            "one minus the sum of the logged lags’ coefficients"
            if memory.is_plain_sum
            else "one minus the lag terms’ coefficients, each weighted by how far the term’s "
            "expectation follows the log of the mean"
        )
    method = f"The log of a long-run ratio is {', over '.join(steps)}, with Fieller’s interval."
    caption = f"Immediate and long-run effects in the {fit.model.mention} model"
    yield Table(caption, _HEADINGS, tuple(rows), note, main=True, method=method)


def with_long_run(result: RegressionResult, fit: Fit, answer: Answer, progress: Progress) -> Answer:
    """A predictor's finding, followed by where its effect ends up."""
    series, spec = result.preparation.series, result.spec
    if not (series and (spec.lags or spec.predictor_lags) and (memory := persistence(fit, series.timeline))):
        return answer
    if any(association(fit, name, progress).is_overall for name in answer.columns):
        return answer  # it speaks of another ratio than the count part's
    own = [
        settled
        for ratio, settled in long_run_ratios(fit, series.timeline, memory)
        if set(answer.columns) & {change.column for change in ratio.comparison.changes}
    ]
    if len(own) != 1 or not (settled := own[0]) or not settled.interval:
        return answer
    size = with_limits(exponentiated(settled), settled.se or 1.0)
    text = f"That is at once; in the long run the ratio is {size}."
    return replace(answer, text=sentences(answer.text, text))


def why_no_long_run(fit: Fit, series: Series) -> str:
    if (memory := persistence(fit, series.timeline)) and not memory.fades:
        return "There is no long-run ratio, because the lags are so strong that a change may never settle."
    return f"{fit.model.short_label} has no one long-run ratio: the effect depends on the counts’ level."
