"""The analyses of a project side by side. That needs at least two regressions."""

from collections.abc import Sequence
from typing import NamedTuple

from engine.analyses.regression.effect_record import comparison_record, ratio_record
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.together import Variant, together_blocks
from engine.analyses.run import Result
from engine.data.editing.edits import Edit
from engine.inference.effects.overall import overall_ratios
from engine.progress import Progress
from engine.report.document import Section
from engine.report.fields import Record

TOGETHER = "together"


class Analysed(NamedTuple):
    name: str
    edits: Sequence[Edit]
    result: Result


def together_section(analyses: Sequence[Analysed], progress: Progress) -> Section | None:
    if not (variants := _variants(analyses)):
        return None
    return Section(TOGETHER, "The analyses side by side", tuple(together_blocks(variants, progress)))


def together_record(analyses: Sequence[Analysed], progress: Progress) -> list[Record]:
    return [
        {
            "name": own.name,
            "model": own.fit.name,
            "n": own.fit.sample.n,
            "errors": own.fit.covariance.label,
            "ratios": [
                {**comparison_record(own.fit, comparison), "adjusted": ratio_record(ratio)}
                for comparison, ratio in overall_ratios(own.fit, progress).items()
            ],
        }
        for own in _variants(analyses)
    ]


def _variants(analyses: Sequence[Analysed]) -> list[Variant]:
    variants = [
        Variant(name, edits, result, result.focus)
        for name, edits, result in analyses
        if isinstance(result, RegressionResult) and result.focus
    ]
    return variants if len(variants) > 1 else []
