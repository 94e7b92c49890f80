"""The sections of a regression report, in order."""

from collections.abc import Iterator

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.checks import check_blocks
from engine.analyses.regression.sections.checks.goodness import fit_blocks
from engine.analyses.regression.sections.comparing.comparison import comparison_blocks
from engine.analyses.regression.sections.comparing.distinct import without_idle_inflation
from engine.analyses.regression.sections.comparing.hypotheses import hypothesis_blocks
from engine.analyses.regression.sections.estimates.effects import effect_blocks
from engine.analyses.regression.sections.estimates.estimates import estimate_blocks
from engine.analyses.regression.sections.estimates.prediction import prediction_blocks
from engine.analyses.regression.sections.groups.groups import group_blocks
from engine.analyses.regression.sections.groups.ranking import ranking_blocks
from engine.analyses.regression.sections.methods import methods_blocks
from engine.analyses.regression.sections.over_time.forecast import forecast_blocks
from engine.analyses.regression.sections.over_time.over_time import series_blocks
from engine.analyses.regression.sections.scripts import script_blocks
from engine.analyses.regression.sections.summary.summary import summary_blocks
from engine.labels import label_of
from engine.progress import Progress
from engine.report.document import Block
from engine.report.outline import Report, Topic, always
from engine.report.rows_used import data_line


def _unit_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    yield from ranking_blocks(result, progress)
    if result.sample.formula.random or result.pending:
        yield from group_blocks(result, progress)


REGRESSION = Report[RegressionResult](
    title=lambda result: f"Count models for {label_of(result.outcome.name)}",
    subtitle=lambda result: data_line(result.dataset, result.sample.n),
    shown=without_idle_inflation,
    topics=(
        Topic("summary", "Summary", summary_blocks, in_terminal=always),
        Topic(
            "time", "Over time", series_blocks, lambda result: bool(result.spec.time), always, abridged=True
        ),
        Topic(
            "forecast",
            "Forecast",
            forecast_blocks,
            applies=lambda result: bool(result.spec.forecast or result.spec.holdout_last),
            in_terminal=always,
        ),
        Topic("estimates", "Estimates", estimate_blocks, in_terminal=always, abridged=True),
        Topic(
            "effects", "Effects", effect_blocks, in_terminal=lambda result: result.spec.effects, abridged=True
        ),
        Topic(
            "groups",
            "Groups",
            _unit_blocks,
            applies=lambda result: bool(result.sample.formula.random or result.spec.rank),
            in_terminal=lambda result: bool(result.spec.effects or result.spec.rank),
            abridged=True,
        ),
        Topic("compare", "Compare", comparison_blocks, in_terminal=always, abridged=True),
        Topic("tests", "Tests", hypothesis_blocks, in_terminal=always, abridged=True),
        Topic("fit", "Fit", fit_blocks, abridged=True),
        Topic("checks", "Checks", check_blocks, abridged=True),
        Topic(
            "predict",
            "Predict",
            prediction_blocks,
            in_terminal=lambda result: bool(result.spec.at),
            abridged=True,
        ),
        Topic("methods", "Methods", methods_blocks),
        Topic("code", "Code", script_blocks, in_report=False),
    ),
)
