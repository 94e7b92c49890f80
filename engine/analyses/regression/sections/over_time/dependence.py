"""Whether a model has left any dependence between times, and what to do about it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from engine.analyses.regression.over_time import Series
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy, Severity
from engine.analyses.regression.sections.over_time.short_series import short_series_bias
from engine.fitting.fit import Fit
from engine.labels import named
from engine.report.document import Block, Notice, Offer
from engine.report.formatting import format_p
from engine.report.wording import fixed, rounded, sentences, uncapitalised
from engine.timeseries.autocorrelation import Correlogram, suggested_lags
from engine.timeseries.lag_list import spell_lags
from engine.wording import counted, joined, plural

_MOST_SEASON_LEVELS = 24
_SLIGHT = 0.05
_LEAD = "The residuals are autocorrelated."


def autocorrelation_findings(result: RegressionResult, fit: Fit) -> Iterator[Finding]:
    """If the residuals are correlated beyond chance, and by enough to matter."""
    series = result.preparation.series
    if series and (found := series.correlogram(fit)) and _matters(found):
        text = sentences(_evidence(series, fit, found), _consequence(fit))
        offers = tuple(dependence_remedies(result, series, fit, found))
        severity = Severity.ALLOWED_FOR if _is_allowed_for(fit) else Severity.SERIOUS
        remedy = Remedy(_advice(offers), offers=offers)
        yield Finding(text, Fault.DEPENDENCE, "autocorrelated residuals", remedy, severity, _LEAD)


def _is_allowed_for(fit: Fit) -> bool:
    return fit.covariance.kind in ("auto", "newey-west")


def dependence_blocks(
    result: RegressionResult, series: Series, fit: Fit, found: Correlogram
) -> Iterator[Block]:
    if not found.rejects:
        yield Notice(
            f"The residuals of {fit.model.mention} look independent from one time to the next"
            f"{within(series)} ({_test(found)}).",
            lead="No sign of autocorrelation.",
        )
    elif not _matters(found):
        text = f"{_evidence(series, fit, found)} So little seldom matters."
        yield Notice(text, lead="The residuals are slightly autocorrelated.")
    else:
        offers = list(dependence_remedies(result, series, fit, found))
        text = sentences(_evidence(series, fit, found), _consequence(fit), _advice(offers))
        yield Notice(text, "info" if _is_allowed_for(fit) else "warning", _LEAD)
        yield from offers


def within(series: Series) -> str:
    column = series.timeline.series_column
    return f" within each {named(column)}" if column else ""


def _matters(found: Correlogram) -> bool:
    return bool(found.rejects and np.nanmax(np.abs(found.acf)) >= _SLIGHT)


def _test(found: Correlogram) -> str:
    return f"Ljung–Box Q = {fixed(found.statistic)} over {counted(found.tested, 'lag')}, {format_p(found.p)}"


def _evidence(series: Series, fit: Fit, found: Correlogram) -> str:
    def size(lag: int) -> str:
        pairs = f" (over {counted(found.pairs[lag - 1], 'pair')})" if len(series.gaps) else ""
        return f"{rounded(float(found.acf[lag - 1]), 2)} at lag {lag}{pairs}"

    lags = [1, found.clearest] if abs(found.acf[0]) > found.band[0] else [found.clearest]
    return (
        f"Those of {fit.model.mention} are related from one time to another{within(series)} "
        f"({_test(found)}), with a correlation of {joined([size(lag) for lag in dict.fromkeys(lags)])}."
    )


def _consequence(fit: Fit) -> str:
    if errors := {"auto": "standard errors", "newey-west": "Newey–West errors"}.get(fit.covariance.kind):
        return f"The {errors} allow for that, but AIC, BIC and prediction intervals do not."
    return "Standard errors, tests and the choice of model assume otherwise, and may mislead."


def _advice(offers: Sequence[Offer]) -> str:
    labels = [uncapitalised(offer.label) for offer in offers]
    return f"To deal with it, {joined(labels, 'or')}." if offers else ""


def dependence_remedies(
    result: RegressionResult, series: Series, fit: Fit, found: Correlogram
) -> Iterator[Offer]:
    spec, period = result.spec, round(series.period or 0)
    if not series.clock.even:
        return
    can_lag = not series.timeline.repeats and not short_series_bias(series, fit)
    if can_lag and (lags := suggested_lags(found, spec.lags, series.has_past)):
        lost = np.sum(~np.all([series.has_past(lag) for lag in lags], axis=0))
        yield Offer(
            f"Add {plural('lag', len(lags))} {spell_lags(lags)}",
            replace(spec, lags=tuple(sorted({*spec.lags, *lags})), series=series.timeline.series_column),
            f"Lets earlier counts predict each count. Leaves out {counted(lost, 'row')} with no such past.",
        )
    has_echo = 0 < period <= len(found.acf) and found.acf[period - 1] > found.band[period - 1]
    # With memory from step to step, every lag is correlated; a season stands out from the half cycle.
    if has_echo and found.acf[period - 1] > found.acf[period // 2 - 1] and not (spec.season or spec.waves):
        yield seasonal_offer(result, series)
    if not _is_allowed_for(fit) and not spec.cluster:
        yield Offer(
            "Use Newey–West errors",
            replace(spec, se="newey-west"),
            "Keeps the estimates, and lets their standard errors allow for autocorrelation.",
        )


def seasonal_offer(result: RegressionResult, series: Series) -> Offer:
    period = series.period or 0
    if period <= _MOST_SEASON_LEVELS and period == int(period):
        return Offer("Add seasons", replace(result.spec, season=True), "A level for each step of the cycle.")
    return Offer("Add seasonal waves", replace(result.spec, waves=2), "A smooth curve through the cycle.")
