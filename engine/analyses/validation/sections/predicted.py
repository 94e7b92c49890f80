"""Predictions for the test rows against what was observed."""

from collections.abc import Iterator

from engine.analyses.validation.charts import MOST_POINTS, predicted_chart
from engine.analyses.validation.run import ValidationResult
from engine.analyses.validation.sections.notes import featured, named, noun
from engine.progress import Progress
from engine.report.document import Block, Figure, Paragraph
from engine.report.wording import rounded, sentences

_MOST_PANELS = 6


def predicted_blocks(result: ValidationResult, progress: Progress) -> Iterator[Block]:
    plan, best = result.plan, result.ranking[0]
    tested = plan.weights.sum()
    observed, predicted = (float(plan.weights @ values / tested) for values in (plan.y, best.mean))
    yield Paragraph(
        f"The test {noun(plan)}s have a mean count of {rounded(observed)}, and {named(best)} predicted "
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
    yield Figure(f"Observed against predicted {result.outcome}", chart, reading)
