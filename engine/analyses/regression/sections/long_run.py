"""With lags, each predictor's immediate ratio beside the one at which a lasting change settles."""

from engine.analyses.regression.over_time import Series
from engine.fitting.fit import Fit
from engine.timeseries.long_run import persistence


def why_no_long_run(fit: Fit, series: Series) -> str:
    if (memory := persistence(fit, series.timeline)) and not memory.fades:
        return "There is no long-run ratio, because the lags are so strong that a change may never settle."
    return f"{fit.model.short_label} has no one long-run ratio: the effect depends on the counts’ level."
