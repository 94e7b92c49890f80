"""The verdict on which method predicts best, the scores that it rests on, and how the rows were divided."""

import math
from collections.abc import Iterator
from dataclasses import replace

from engine.analyses.validation.charts import gain_chart
from engine.analyses.validation.gains import Gain
from engine.analyses.validation.run import ValidationResult
from engine.analyses.validation.sections.notes import all_notes, design_notes, division, noun
from engine.analyses.validation.sections.scores import ranking_table
from engine.analyses.validation.spec import ALL_LEARNERS
from engine.labels import label_of, named
from engine.progress import Progress
from engine.report.document import (
    Block,
    Bullets,
    Figure,
    Format,
    Heading,
    Interval,
    Notice,
    Offer,
    Paragraph,
    Row,
    Subheading,
    Table,
)
from engine.report.formatting import format_number, format_p
from engine.report.rows_used import rows_used
from engine.report.wording import capitalised, percent, rounded, sentences
from engine.wording import joined

_SMALL_GAIN, _LARGE_GAIN = 0.02, 0.1


def summary_blocks(result: ValidationResult, progress: Progress) -> Iterator[Block]:
    yield from verdict_blocks(result)
    yield ranking_table(result)
    if result.gains:
        yield Subheading("Is the learners’ gain beyond noise?")
        yield _gain_table(result)
    if drawn := [gain for gain in result.gains if gain.interval]:
        reading = "To the right of zero, the learner has the smaller error."
        if any(gain.interval and math.isinf(gain.interval[0]) for gain in drawn):
            reading += " An interval that has no lower end is cut short."
        yield Figure("The learners’ gains, with 95% intervals", gain_chart(drawn), reading)
    yield Subheading("Training and test rows")
    yield Paragraph(rows_used(result.plan.arranged, result.spec))
    yield Paragraph(division(result.plan))
    if notes := all_notes(result):
        yield Bullets(notes)


def _gain_table(result: ValidationResult) -> Table:
    model = result.gains[0].model.mention
    headings = (
        Heading("Learner"),
        Heading("Gain", Format.PERCENT, f"The fall in mean squared error from {model}."),
        Heading("95% interval", Format.PERCENT),
        Heading("p", Format.P, "Of a paired test on the test rows."),
        Heading("Finding"),
    )
    rows = []
    for gain in result.gains:
        label, interval = gain.learner.method.short_label, Interval(*gain.interval) if gain.interval else None
        rows.append(Row((label, gain.share, interval, gain.p, gain.finding.capitalize())))
    note = f"The gain is the fall in mean squared error from {model}; a negative gain is a loss."
    if any(gain.p is not None and not gain.interval for gain in result.gains):
        note += " Where there is no interval, the errors vary too much between test units to give one."
    if len(rows) > 1:
        note += f" Each p allows for {len(rows)} learners being tried; the intervals do not."
    return Table(f"Each learner against {model}", headings, tuple(rows), note)


def verdict_blocks(result: ValidationResult) -> Iterator[Block]:
    if result.pending:
        done = joined([entry.mention for entry in result.ranking], most=6)
        yield Notice(f"Tested so far: {done}. The verdict follows when all are done.", lead="Still working.")
        return
    lead, text = _against_learners(result) if result.gains else _without_rivals(result)
    yield Notice(sentences(text, _unequal_training(result)), "verdict", lead)
    yield Paragraph(sentences(_accuracy(result), _probabilities(result)))
    yield from _design(result)
    if not result.spec.learners:
        yield Offer("Add the tree learners", replace(result.spec, learners=ALL_LEARNERS))


def _unequal_training(result: ValidationResult) -> str:
    capped = [f"{entry.mention} on {entry.capped_at:,}" for entry in result.ranking if entry.capped_at]
    if not (capped and result.fits):
        return ""
    most = max(tested.n_train for tested in result.plan.tested)
    return (
        f"The comparison favours the count models: they were trained on up to {most:,} {noun(result.plan)}s, "
        f"but to save time {joined(capped)}. A learner might do better on them all."
    )


def _design(result: ValidationResult) -> Iterator[Block]:
    spec, plan = result.spec, result.plan
    cluster, time = plan.grouping.cluster, plan.grouping.time
    if found := sentences(*design_notes(plan)):
        yield Notice(found)
        if cluster and time and not spec.holdout_last:
            hint = "Tests on later times, but lets training see the earlier rows of the same units."
            yield Offer(
                f"Predict the future of each {label_of(cluster)}",
                replace(spec, time=time, split="given"),
                hint,
            )
        hint = "Keeps rows together or in order only where you name the column."
        yield Offer("Treat the rows as independent", replace(spec, split="given"), hint)
    if not any(gain.finding == "better" for gain in result.gains):
        return
    if cluster and plan.straddling:
        yield Notice(
            f"The test rows share values of {named(cluster)} with the training rows, so the gain may come "
            "just from recognising them.",
            "warning",
        )
        yield Offer("Cross-validate instead", replace(spec, holdout_last=0))
    elif not (cluster or time):
        yield Paragraph(
            "This assumes that the rows are independent. If a person or site has several, a learner can gain "
            "just by recognising them; keep such rows together in the folds."
        )
    if spec.split == "given":
        yield Offer("Look for repeated units and a time column", replace(spec, split="auto"))


def _against_learners(result: ValidationResult) -> tuple[str, str]:
    def by_error(gain: Gain) -> float:
        return gain.learner.test.rmse or 0

    better = [gain for gain in result.gains if gain.finding == "better"]
    gain = min(better or result.gains, key=by_error)
    learner, model, share = gain.learner.mention, gain.model.mention, gain.share or 0
    if len(result.fits) > 1:
        model += ", the best count model"
    change = f"{percent(abs(share))} {'below' if share > 0 else 'above'} that of {model}"
    if not share:
        change = f"{'the same as' if gain.difference.mean == 0 else 'above'} that of {model}"
    if better:
        advice = (
            "It is small, so a count model, which can be interpreted, loses little."
            if share < _SMALL_GAIN
            else "The formula may lack a curve or an interaction; Importance suggests in which columns."
        )
        return f"{capitalised(learner)} predicts better than the count models.", (
            f"Its mean squared error on unseen rows is {change}. The gain is beyond noise "
            f"({format_p(gain.p)}). {advice}"
        )
    subject = f"the best learner, {learner}," if len(result.gains) > 1 else learner
    found = f"On unseen rows, the mean squared error of {subject} is {change}."
    if gain.finding == "cannot tell":
        return "The test rows cannot separate the learners from the count models.", (
            f"{found} There are too few independent test rows, or too little difference, to say whether "
            "that is noise."
        )
    if gain.finding == "worse":
        return "The count models predict better than the learners.", (
            f"{found} The difference is beyond noise ({format_p(gain.p)}), so keep to a count model."
        )
    advice = (
        "A gain of that size would matter, but it rests on too few rows to be sure of; look for them under "
        "Predicted and observed."
        if share > _LARGE_GAIN
        else "These data give no reason to give up a count model, which can be interpreted."
    )
    return "No learner is clearly better than the count models.", (
        f"{found} That is within noise ({format_p(gain.p)}). {advice}"
    )


def _without_rivals(result: ValidationResult) -> tuple[str, str]:
    best, *others = result.ranking
    missing = "No count model was scored" if best.is_learner else "No tree learner was run"
    if not others:
        return f"Only {best.mention} has scores.", "Add other models or learners to compare it with."
    errors = [format_number(entry.test.rmse) for entry in (best, others[0])]
    return f"{capitalised(best.mention)} has the smallest error on unseen rows.", (
        f"Its RMSE is {errors[0]}, against {errors[1]} for {others[0].mention}. Small differences can change "
        f"with the division of the rows. {missing}, so there is no gain of learners to test."
    )


def _accuracy(result: ValidationResult) -> str:
    best = result.ranking[0]
    scores = best.test
    miss = f"The root mean squared error of {best.mention} is {rounded(scores.rmse or 0)}"
    if scores.r2 is None:
        return f"{miss}. The test counts are all the same, so MASE and R² do not exist."
    if scores.r2 <= 0:
        return f"{miss}, which is no better than predicting the test rows’ own mean for every row."
    return f"{miss}: it accounts for {percent(scores.r2)} of the variation in {named(result.outcome)}."


def _probabilities(result: ValidationResult) -> str:
    scored = [entry for entry in result.ranking if entry.test.log_score is not None]
    if len(scored) < 2:
        return ""
    best = min(scored, key=lambda entry: entry.test.log_score or 0)
    return (
        "Count models often predict much the same mean, and differ in the probability that they give to each "
        f"count. By that measure, the log score, {best.mention} does best."
    )
