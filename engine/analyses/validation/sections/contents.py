"""The sections of a validation's report, in order."""

from engine.analyses.validation.run import ValidationResult
from engine.analyses.validation.sections.importance import importance_blocks
from engine.analyses.validation.sections.methods import methods_blocks
from engine.analyses.validation.sections.scores import predicted_blocks, score_blocks
from engine.analyses.validation.sections.summary import summary_blocks
from engine.labels import label_of
from engine.report.outline import Report, Topic, always
from engine.report.rows_used import data_line

VALIDATION = Report[ValidationResult](
    title=lambda result: f"Predicting {label_of(result.outcome)}",
    subtitle=lambda result: data_line(result.dataset, result.plan.sample.n),
    topics=(
        Topic("summary", "Summary", summary_blocks, in_terminal=always),
        Topic("scores", "Scores", score_blocks, in_terminal=always),
        Topic(
            "importance",
            "Importance",
            importance_blocks,
            applies=lambda result: bool(result.plan.shuffled_together),
            in_terminal=always,
        ),
        Topic("predicted", "Predicted and observed", predicted_blocks),
        Topic("methods", "Methods", methods_blocks),
    ),
)
