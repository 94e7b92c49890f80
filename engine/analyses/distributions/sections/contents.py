"""The sections of a distribution report, in order."""

from engine.analyses.distributions.run import DistributionResult
from engine.analyses.distributions.sections.comparison import (
    comparison_blocks,
    every_fit_blocks,
    group_blocks,
    is_long,
)
from engine.analyses.distributions.sections.estimates import estimate_blocks
from engine.analyses.distributions.sections.figures import figure_blocks
from engine.analyses.distributions.sections.hypotheses import hypothesis_blocks
from engine.analyses.distributions.sections.methods import methods_blocks
from engine.analyses.distributions.sections.summary import summary_blocks
from engine.labels import label_of
from engine.report.outline import Report, Topic, always


def _subject(result: DistributionResult) -> str:
    return label_of(result.spec.column) + (f" by {label_of(result.spec.by)}" if result.spec.by else "")


DISTRIBUTION = Report[DistributionResult](
    title=lambda result: f"Distribution of {label_of(result.spec.column)}",
    subtitle=lambda result: f"{result.dataset.name}: {_subject(result)}",
    topics=(
        Topic("summary", "Summary", summary_blocks, in_terminal=always),
        Topic("compare", "Compare", comparison_blocks, in_terminal=always),
        Topic("tests", "Tests", hypothesis_blocks, in_terminal=always),
        Topic("estimates", "Estimates", estimate_blocks, in_terminal=always),
        Topic("fit", "Fit", figure_blocks),
        Topic("methods", "Methods", methods_blocks),
        Topic(
            "groups",
            "Groups",
            group_blocks,
            applies=lambda result: bool(result.spec.by),
            in_terminal=lambda result: not is_long(result),
        ),
        Topic("every-fit", "Every fit", every_fit_blocks, applies=is_long, in_report=False),
    ),
)
