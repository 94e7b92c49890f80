"""Lags of the outcome beside a level for each series, which biases them where the series are short."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.analyses.regression.over_time import Series
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy, Severity
from engine.fitting.fit import Fit
from engine.progress import Progress
from engine.report.document import Offer
from engine.report.wording import rounded

_LONG_BESIDE_FIXED, _LONG_BESIDE_RANDOM = 30, 20


def _length(series: Series) -> float:
    return len(series.fitted_steps) / len(np.unique(series.fitted_series))


def short_series_bias(series: Series, fit: Fit) -> str:
    """Nickell's (1981) bias, if it is large enough to matter."""
    length, with_levels = _length(series), (*fit.designs.levels, *fit.designs.fixed)
    if length >= _LONG_BESIDE_FIXED or series.timeline.series_column not in with_levels:
        return ""
    return (
        f"With a level for each series and only about {length:.0f} times in each, the coefficients of the "
        f"lags come out too low, by roughly {rounded(1 / length, 1)} to {rounded(2 / length, 1)}."
    )


def short_series_findings(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Finding]:
    series, spec = result.preparation.series, result.spec
    if not (series and spec.lags):
        return
    bias = short_series_bias(series, fit)
    is_random = any(own.group == series.timeline.series_column for own in fit.random)
    remedy = Remedy(
        "That can shift the other coefficients too. Leave out the lags: automatic errors allow for "
        "autocorrelation without them.",
        offers=(Offer("Leave out the lags", replace(spec, lags=())),),
    )
    if fit.fixed and not fit.fixed.has_long_groups:
        text = bias or (
            f"A group’s past counts also shape its fixed effect. With about {round(fit.fixed.rows_each)} "
            "rows for each, the coefficients of the lags come out too low."
        )
        yield Finding(
            text, Fault.DEPENDENCE, "lags of the outcome beside fixed effects", remedy, Severity.SERIOUS
        )
    elif bias:
        yield Finding(bias, Fault.DEPENDENCE, "lags in short series", remedy)
    elif is_random and _length(series) < _LONG_BESIDE_RANDOM:  # the problem of initial conditions
        yield Finding(
            "Each series’ first counts are taken as given, though they reflect its random effect too. With "
            f"about {_length(series):.0f} rows for each, that overstates the lags and understates how groups "
            "differ.",
            Fault.DEPENDENCE,
            "lags of the outcome beside random effects",
            Remedy("Add each series’ first count as a predictor, or leave out the lags."),
        )
