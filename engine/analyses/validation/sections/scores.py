"""Scores on test rows, on training rows, and fold by fold; and the predictions against what was observed."""

from collections.abc import Iterator, Sequence

from engine.analyses.validation.charts import MOST_POINTS, predicted_chart, score_chart
from engine.analyses.validation.entries import Attempt, Entry
from engine.analyses.validation.run import ValidationResult
from engine.analyses.validation.sections.notes import featured, noun, omitted
from engine.inference.scores import Scores
from engine.labels import label_of
from engine.progress import Progress
from engine.report.document import Block, Cell, Figure, Format, Heading, Paragraph, Row, Table
from engine.report.headings import mase_yardstick, score_cells, score_headings
from engine.report.model_names import abbreviations
from engine.report.wording import capitalised, rounded, sentences
from engine.structures.catalogue import Model
from engine.wording import joined

_OVERFITTED = 0.9
_MOST_COLUMNS, _MOST_PANELS = 8, 6


def _label(entry: Entry) -> str:
    return entry.method.short_label + (" (failed)" if entry.failed else "")


def _headings(result: ValidationResult) -> tuple[Heading, ...]:
    return Heading("Method"), *score_headings(result.plan.is_series)


def _cells(entry: Entry, scores: Scores) -> tuple[Cell, ...]:
    return _label(entry), *score_cells(scores, entry.plan.is_series)


def ranking_table(result: ValidationResult) -> Table:
    entries = [*result.ranking, *(entry for entry in result.entries if entry.failed)]
    rows = tuple(
        Row(_cells(entry, entry.test), "strong" if entry is entries[0] else "plain") for entry in entries
    )
    note = (
        "Lower is better, except for R², which is above 0 if the test rows’ own mean is beaten. MASE is "
        f"the mean absolute error over that of {mase_yardstick(result.plan.is_series)}."
    )
    if any(e.is_learner for e in entries):
        note += " Learners give no probabilities, so they have no log score."
    note = sentences(note, abbreviations(e.method for e in entries if isinstance(e.method, Model)))
    return Table("Scores on the test rows, best RMSE first", _headings(result), rows, note)


def score_blocks(result: ValidationResult, progress: Progress) -> Iterator[Block]:
    entries, has_folds = result.ranking, len(result.plan.tested) > 1
    yield Paragraph(_overfitting(entries))
    reading = "Coloured marks are the test rows" + (", with the range over the folds" if has_folds else "")
    yield Figure("Error on test and training rows", score_chart(entries), f"{reading}. Lower is better.")
    trained = tuple(Row(_cells(entry, entry.train)) for entry in entries)
    yield Table(
        "Scores on the training rows",
        _headings(result),
        trained,
        "Means over the folds." if has_folds else "",
    )
    if has_folds:
        spreads = tuple(Row(_cells(entry, entry.spread)) for entry in entries)
        note = (
            "Some folds are harder for every method, so this spread overstates the uncertainty of a "
            "difference between methods."
        )
        yield Table("Standard deviation of the test scores over the folds", _headings(result), spreads, note)
        yield _fold_table(result)


def _overfitting(entries: Sequence[Entry]) -> str:
    flattered = [e for e in entries if (e.train.rmse or 0) < _OVERFITTED * (e.test.rmse or 0)]
    names = capitalised(joined([entry.mention for entry in flattered], most=5))
    return sentences(
        "Only the test scores say how well a method will predict new rows. Its training scores are "
        "flattered by the noise that it has learned.",
        f"{names} had an RMSE over {1 - _OVERFITTED:.0%} lower in training than in testing."
        if flattered
        else f"Here no method’s RMSE is over {1 - _OVERFITTED:.0%} lower in training than in testing.",
    )


def _fold_table(result: ValidationResult) -> Table:
    partly = [entry for entry in result.entries if entry.failed and entry.successes]
    entries = [*featured(result, _MOST_COLUMNS), *partly][:_MOST_COLUMNS]
    headings = (
        Heading("Fold"),
        Heading("Tested", Format.INTEGER),
        *(Heading(entry.method.short_label, Format.NUMBER) for entry in entries),
    )
    rows = []
    for place, tested in enumerate(result.plan.tested):
        attempts = (entry.attempts[place] for entry in entries)
        errors = (attempt.test.rmse if isinstance(attempt, Attempt) else "failed" for attempt in attempts)
        rows.append(Row((str(tested.number), float(tested.weights.sum()), *errors)))
    return Table("Test RMSE in each fold", headings, tuple(rows), omitted(result, entries))


def predicted_blocks(result: ValidationResult, progress: Progress) -> Iterator[Block]:
    plan, best = result.plan, result.ranking[0]
    tested = plan.weights.sum()
    observed, predicted = (float(plan.weights @ values / tested) for values in (plan.y, best.mean))
    yield Paragraph(
        f"The test {noun(plan)}s have a mean count of {rounded(observed)}, and {best.mention} predicted "
        f"{rounded(predicted)}. A prediction is a mean, so single counts scatter widely round it even when "
        "it is right. The averages of many should lie near the dashed line."
    )
    reading = sentences(
        f"Grey dots are a random {MOST_POINTS} of the {tested:,.0f} test {noun(plan)}s."
        if tested > MOST_POINTS
        else "Grey dots are the test rows.",
        "The coloured line joins the averages of groups with similar predictions; where it is above the "
        "dashed line, the method predicts too few.",
    )
    chart = predicted_chart(featured(result, _MOST_PANELS), result.outcome)
    yield Figure(
        f"Observed against predicted {label_of(result.outcome)}",
        chart,
        reading,
        key="observed against predicted",
    )
