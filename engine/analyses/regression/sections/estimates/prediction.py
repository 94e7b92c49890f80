"""Predictions for the values that the user typed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from engine.analyses.regression.charts.frequencies import distribution_panel
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.groups.fixed import prediction_notes
from engine.analyses.regression.sections.over_time.time_terms import prediction_caveat
from engine.analyses.regression.sections.words.naming import errors_note
from engine.fitting.fit import Fit
from engine.formula.words import group_label
from engine.inference.effects.new_rows import Case, model_inputs, seen_groups, typed_cases
from engine.inference.effects.prediction import UNDETERMINED, Predictions, case_frame, distribution, predict
from engine.labels import label_of, titled
from engine.plots.chart import Chart
from engine.progress import Progress
from engine.report.document import Block, Cell, Figure, Format, Heading, Interval, Notice, Offer, Row, Table
from engine.report.wording import sentences
from engine.wording import joined, quoted

_CASES_IN_TABLE = 6
_MOST_RANGES = 14
_MOST_TYPICAL = 15
_SMALLEST_SHOWN = 0.0005
_EXACT = "The distribution takes the estimates as exact."


def prediction_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    spec, fit = result.spec, result.focus
    if not fit:
        return
    label = "Change the values…" if spec.at else "Type values…"
    yield Offer(label, spec, "The mean, the chance of a zero and the whole distribution.", "predict")
    hint = "Saves a copy of the file with predictions for every row."
    yield Offer("Predict for a file…", spec, hint, "predict_file")
    cases, refusals = typed_cases(fit, spec.at)
    yield from (Notice(reason, "warning", f"Case {number}:") for number, reason in refusals.items())
    if not cases:
        return
    found = predict(fit, case_frame(cases), progress)
    yield from prediction_caveat(result)
    yield from prediction_notes(fit)
    yield from _group_notes(fit, cases)
    yield _values_table(fit, cases)
    for case, mean in zip(cases, found.mean, strict=True):
        unknown = [f"There is no prediction: {UNDETERMINED}."] if math.isnan(mean) else []
        if warnings := sentences(*unknown, *case.warnings):
            yield Notice(warnings, "warning", f"{_title(case)}:")
    yield _prediction_table(result, fit, cases, found)
    known = np.flatnonzero(~np.isnan(found.count_low))
    rows = fit.predictive(case_frame(cases)).uncensored
    outcome = label_of(result.outcome.name)
    panels = []
    for i in known:
        limits = found.count_low[i], found.count_high[i]
        panels.append(
            distribution_panel(rows.take(slice(i, i + 1)), limits, fit.name, outcome, _title(cases[i]))
        )
    if panels:
        caption = f"Predicted distribution of {outcome} in the {fit.model.mention} model"
        yield Figure(caption, Chart(tuple(panels)), _EXACT, key="predictions")
    for start in range(0, len(known), _CASES_IN_TABLE):
        yield _distribution_table(result, fit, [cases[i] for i in known[start : start + _CASES_IN_TABLE]])


def _title(case: Case) -> str:
    return f"Case {case.number}"


def _group_notes(fit: Fit, cases: Sequence[Case]) -> Iterator[Block]:
    groups = {own.group: group_label(own.term.group) for own in fit.random}
    for name, is_seen in seen_groups(fit, case_frame(cases)).items():
        seen, new = (
            [str(case.number) for case, own in zip(cases, side, strict=True) if own]
            for side in (is_seen, ~is_seen)
        )
        if seen:
            text = (
                "The prediction is at its estimated effect, and the intervals allow for that effect’s error."
            )
            yield Notice(text, lead=f"{_cases(seen)} for a fitted {quoted(groups[name])}.")
        if new:
            text = "The mean is averaged over groups, and the prediction interval includes how they differ."
            yield Notice(text, lead=f"{_cases(new)} for a new {quoted(groups[name])}.")


def _cases(numbers: Sequence[str]) -> str:
    return f"Cases {joined(numbers, most=6)} are" if numbers[1:] else f"Case {numbers[0]} is"


def _values_table(fit: Fit, cases: Sequence[Case]) -> Table:
    inputs = model_inputs(fit)
    typed = {name for case in cases for name in case.typed} | {own.name for own in inputs if own.is_random}
    untyped = [own for own in inputs if own.name not in typed]
    rows = [Row((_title(case), "; ".join(_stated(fit, case, typed)) or "all typical")) for case in cases]
    if untyped:
        stated = [f"{titled(own.name)} = {own.text(own.typical)}" for own in untyped[:_MOST_TYPICAL]]
        more = [f"and {len(untyped) - len(stated):,} more"] if len(untyped) > len(stated) else []
        rows.append(Row(("Typical, in every case", "; ".join(stated + more))))
    note = "A value that was not given is typical: the median of a number, or a category’s commonest level."
    needed = {own.name for own in inputs if not own.is_random}
    table = Table("Values for the predictions", (Heading("Case"), Heading("Values")), tuple(rows), main=True)
    return replace(table, note=note) if any(needed - set(case.typed) for case in cases) else table


def _stated(fit: Fit, case: Case, typed: set[str]) -> Iterator[str]:
    for own in (own for own in model_inputs(fit) if own.name in typed):
        yield f"{titled(own.name)} = {own.text(case.values[own.name])}" + (
            " (typical)" if own.name not in case.typed and not own.is_random else ""
        )


def _prediction_table(result: RegressionResult, fit: Fit, cases: Sequence[Case], found: Predictions) -> Table:
    rows, totals = [], fit.sample.totals_in(case_frame(cases))
    for place, (case, numbers) in enumerate(zip(cases, np.transpose(found).tolist(), strict=True)):
        mean, _, mean_low, mean_high, zero, zero_low, zero_high, low, high = numbers
        zero_interval = Interval(zero_low, zero_high) if zero_high >= _SMALLEST_SHOWN else None
        cells = mean, Interval(mean_low, mean_high), zero, zero_interval, Interval(low, high)
        of_total: tuple[Cell, ...] = ()
        if totals is not None:
            share, *limits = (value / float(totals[place]) for value in (mean, mean_low, mean_high))
            of_total = share, Interval(*limits)
        rows.append(Row((_title(case), *of_total, *cells)))
    of_totals = Heading("Proportion", Format.PERCENT), Heading("95% CI", Format.PERCENT)
    headings = (
        Heading("Case"),
        *(of_totals if fit.sample.has_total else ()),
        Heading("Mean", Format.NUMBER, "The expected count."),
        Heading("95% CI", Format.NUMBER),
        Heading("P(0)", Format.PERCENT, "The chance that the count is zero."),
        Heading("95% CI", Format.PERCENT),
        Heading("95% prediction interval", Format.INTEGER, "Where one new count is likely to fall."),
    )
    note = sentences(
        "A confidence interval (CI) shows how well the mean or P(0) is known. The prediction interval is for "
        "one new count: the 2.5% and 97.5% points of the fitted distribution, widened for error in the mean.",
        errors_note(fit) if fit.covariance.is_robust else "",
    )
    caption = f"Predictions of {label_of(result.outcome.name)} from the {fit.model.mention} model"
    return Table(caption, headings, tuple(rows), note, main=True)


def _distribution_table(result: RegressionResult, fit: Fit, cases: Sequence[Case]) -> Table:
    found = distribution(fit.predictive(case_frame(cases)).uncensored, _MOST_RANGES, may_widen=True)
    headings = (
        Heading(titled(result.outcome.name)),
        *(Heading(_title(case), Format.PERCENT) for case in cases),
    )
    rows = (
        Row((label, *line)) for label, line in zip(found.labels, found.probabilities.tolist(), strict=True)
    )
    return Table("Predicted probability of each count", headings, tuple(rows), _EXACT)
