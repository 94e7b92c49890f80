"""The JSON fields that a study of policy asks for: an intervention, long-run effects, a ranking."""

import math

from engine.analyses.regression.ranking import ranked, ranking_fields
from engine.analyses.regression.run import RegressionResult
from engine.fitting.estimate import Estimate
from engine.progress import Progress
from engine.report.fields import Record
from engine.timeseries.intervention import Impact
from engine.timeseries.long_run import long_run_ratios, persistence
from engine.timeseries.terms import trend_unit


def impact_fields(result: RegressionResult, progress: Progress) -> Record:
    spec, series, fit, fields = result.spec, result.preparation.series, result.focus, Record()
    if spec.rank and fit:
        fields |= ranking_fields(ranked(result.preparation, spec, fit, progress))
    if not (series and fit):
        return fields
    if (start := series.timeline.intervention) is not None:
        found = series.impact(fit, spec.seed, progress) or Impact(None, None, None, None, None)
        compared = found.counterfactual
        fitted, without = compared.totals.values if compared else (None, None)
        fields["intervention"] = {
            "model": fit.name,
            "time": series.clock.label(start),
            "slope_per": trend_unit(series.clock),
            **_ratio("level", found.level),
            **_ratio("slope", found.slope),
            **_ratio("long_run_level", found.long_run_level),
            **_ratio("long_run_slope", found.long_run_slope),
            **_ratio("total", compared.ratio if compared else None),
            "fitted": fitted,
            "without": without,
            "change": compared and compared.change,
            "change_interval": compared and compared.change_interval,
        }
    if spec.lags or spec.predictor_lags:
        memory = persistence(fit, series.timeline)
        fields["long_run"] = [
            {
                "term": ratio.coefficient or ratio.comparison.term.name,
                "immediate_ratio": ratio.value,
                "immediate_interval": ratio.interval,
                **_ratio("long_run", settled),
            }
            for ratio, settled in (long_run_ratios(fit, series.timeline, memory) if memory else ())
        ]
    return fields


def _ratio(name: str, log: Estimate | None) -> Record:
    return {
        f"{name}_ratio": log and math.exp(log.estimate or 0.0),
        f"{name}_interval": log and log.interval and [math.exp(end) for end in log.interval],
        f"{name}_p": log and log.p,
    }
