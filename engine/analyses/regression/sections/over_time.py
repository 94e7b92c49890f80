"""The series, its seasons, and whether the model has left any dependence between times."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.analyses.regression.charts.over_time import (
    MOST_STEPS,
    correlogram_chart,
    decomposition_chart,
    series_chart,
    time_axis,
)
from engine.analyses.regression.over_time import Series, mean_by_step
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.time_terms import term_sentences
from engine.data.dataset import Kind
from engine.fitting.fit import Fit
from engine.inference.hypotheses.result import LEVEL
from engine.plots.chart import Axis
from engine.progress import Progress
from engine.report.document import (
    Block,
    Bullets,
    Figure,
    Format,
    Heading,
    Notice,
    Offer,
    Paragraph,
    Row,
    Subheading,
    Table,
)
from engine.report.formatting import format_p
from engine.report.wording import fixed, percent, rounded, sentences, uncapitalised
from engine.timeseries.autocorrelation import FEWEST_TIMES, Correlogram, correlogram, suggested_lags
from engine.timeseries.lag_list import spell_lags
from engine.timeseries.seasonality import LONGEST_PERIOD, decompose
from engine.wording import joined, plural, quoted

_MOST_SEASON_LEVELS = 24
_MOST_OFFERED_STEPS = 26
_SLIGHT = 0.05
_TEST_HEADINGS = (
    Heading("Lags tested", Format.INTEGER),
    Heading("Ljung–Box Q", Format.FIXED, "The autocorrelations at these lags, squared and added up."),
    Heading("df", Format.INTEGER),
    Heading("p", Format.P, "A small p means that values near in time are related."),
    Heading("Correlation at lag 1", Format.FIXED),
)


def series_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    series, fit = result.preparation.series, result.focus
    if not series or not fit:
        return
    yield Paragraph(_extent(result, series))
    if notes := tuple(series.notes()):
        yield Bullets(notes)
    yield _series_figure(result, series, fit)
    yield from prediction_offers(result, series)
    yield Subheading("Autocorrelation that the model leaves")
    yield from _residuals(result, series, fit, progress)
    if readings := tuple(term_sentences(series, fit)):
        yield Subheading(f"What the time terms say in the {fit.model.short_label} model")
        yield Bullets(readings)
    progress.check()
    yield Subheading("The counts themselves")
    yield from _white_noise(series)
    progress.check()
    yield from _decomposition(result, series)


def series_axes(result: RegressionResult, series: Series) -> tuple[Axis, Axis]:
    name, repeats = result.outcome.name, series.timeline.repeats
    counts = Axis(f"Mean of {name}" if repeats else name, whole=not repeats)
    return time_axis(series.clock, result.spec.time or ""), counts


def prediction_offers(result: RegressionResult, series: Series) -> Iterator[Offer]:
    spec = result.spec
    if not spec.forecast and series.clock.even and not series.timeline.repeats:
        steps = min(round(series.period or 10), _MOST_OFFERED_STEPS)
        yield Offer(f"Forecast {series.clock.count(steps)}", replace(spec, forecast=steps))
    if not spec.holdout_last and (rows := len(result.sample.y) // 6) > 1:
        hint = "Fits without them, and shows how well they are predicted."
        yield Offer(f"Hold out the last {rows:,} rows", replace(spec, holdout_last=rows), hint)


def dependence_warning(result: RegressionResult) -> Iterator[Block]:
    """For the summary, since autocorrelation undermines every standard error and test in it."""
    series, fit = result.preparation.series, result.focus
    if series and fit and not result.pending and (found := series.correlogram(fit)) and found.rejects:
        yield from _finding(result, series, fit, found)
    dates = [column.name for column in result.dataset.columns if column.kind is Kind.DATE]
    if not series and len(dates) == 1:
        hint = "If the rows are a series, this plots it and tests whether one count depends on the last."
        yield Offer(f"Check over time, by {dates[0]}", replace(result.spec, time=dates[0]), hint)


def is_autocorrelated(result: RegressionResult, fit: Fit) -> bool:
    """Beyond chance, and by enough to matter."""
    found = result.preparation.series.correlogram(fit) if result.preparation.series else None
    return bool(found and found.rejects and np.abs(found.acf).max() >= _SLIGHT)


def _extent(result: RegressionResult, series: Series) -> str:
    clock, last = series.clock, len(series.observed) - 1
    first = int(np.isnan(series.observed).argmin())
    fitted = [clock.label(step) for step in series.fitted_steps[[0, -1]]]
    is_whole = fitted == [clock.label(first), clock.label(last)]
    return sentences(
        f"In the order of {quoted(result.spec.time or '')}, the series runs for "
        f"{clock.count(last - first + 1)}, from {clock.label(first)} to {clock.label(last)}"
        + (", without a gap" if clock.even and not len(series.gaps) else "")
        + ".",
        "" if is_whole else f"The models are fitted from {fitted[0]} to {fitted[1]}.",
    )


def _series_figure(result: RegressionResult, series: Series, fit: Fit) -> Figure:
    fitted = mean_by_step(series.fitted_steps, fit.predictive().mean(), fit.sample.weights)
    model = fit.name, fit.model.short_label
    reading = sentences(
        "Each fitted mean uses the actual counts before it." if result.spec.lags else "",
        "The rows after the dashed line are held out." if result.preparation.holdout else "",
        "The lines show the lowest and highest value in each stretch of time."
        if len(series.observed) > MOST_STEPS
        else "",
    )
    observed = series.observed if result.preparation.holdout else series.learned
    chart = series_chart(series.clock, observed, fitted, model, series_axes(result, series))
    return Figure(f"Counts of {result.outcome.name} over time", chart, reading)


def _residuals(result: RegressionResult, series: Series, fit: Fit, progress: Progress) -> Iterator[Block]:
    if not (found := series.correlogram(fit)):
        yield Paragraph(
            f"Autocorrelation cannot be checked: that needs residuals that vary, at {FEWEST_TIMES} or more "
            "times that are near one another."
        )
        return
    yield from _finding(result, series, fit, found)
    yield Figure(
        f"Autocorrelation of the Pearson residuals of the {fit.model.short_label} model",
        correlogram_chart(found, fit.name),
        "The ACF is the correlation of residuals that many steps apart. The PACF is what remains of it once "
        "shorter lags are allowed for, so it points to the lags to add. One bar in twenty leaves the band by "
        "chance.",
    )
    rows = []
    for other in result.fits:
        progress.check()
        if own := series.correlogram(other):
            rows.append(Row((other.model.short_label, *_cells(own)), "strong" if other is fit else "plain"))
    note = "Each fitted lag within those tested takes one degree of freedom." if result.spec.lags else ""
    yield Table(
        "Ljung–Box tests of the Pearson residuals", (Heading("Model"), *_TEST_HEADINGS), tuple(rows), note
    )


def _cells(found: Correlogram) -> tuple[float | None, ...]:
    first = None if np.isnan(found.errors[0]) else float(found.acf[0])
    return found.tested, found.statistic, found.df, found.p, first


def _finding(result: RegressionResult, series: Series, fit: Fit, found: Correlogram) -> Iterator[Block]:
    spec, name = result.spec, fit.model.short_label
    test = f"Ljung–Box Q = {fixed(found.statistic)} over {found.tested} lags, {format_p(found.p)}"
    if not found.rejects:
        yield Notice(
            f"The residuals of {name} look independent from one time to the next ({test}).",
            lead="No sign of autocorrelation.",
        )
        return
    strongest = int(np.abs(found.acf).argmax())
    size = float(found.acf[strongest])
    evidence = (
        f"Those of {name} are related from one time to another ({test}), most of all at lag {strongest + 1}, "
        f"with a correlation of {rounded(size, 2)}."
    )
    if not is_autocorrelated(result, fit):
        yield Notice(
            f"{evidence} So little seldom matters.", lead="The residuals are slightly autocorrelated."
        )
        return
    offers = list(_remedies(result, series, found))
    consequence = (
        "The Newey–West errors allow for that, but the comparisons of models and prediction intervals do not."
        if spec.se == "newey-west"
        else "Standard errors, tests and the choice of model assume otherwise, and may mislead."
    )
    labels = [uncapitalised(offer.label) for offer in offers]
    advice = f"To allow for it, {joined(labels, 'or')}." if offers else ""
    yield Notice(sentences(evidence, consequence, advice), "warning", "The residuals are autocorrelated.")
    yield from offers


def _remedies(result: RegressionResult, series: Series, found: Correlogram) -> Iterator[Offer]:
    spec, period = result.spec, round(series.period or 0)
    if not series.clock.even:
        return
    if not series.timeline.repeats:
        lags = suggested_lags(found, spec.lags)
        yield Offer(
            f"Add {plural('lag', len(lags))} {spell_lags(lags)}",
            replace(spec, lags=tuple(sorted({*spec.lags, *lags}))),
            "Lets earlier counts predict each count. The first rows, which have no such past, are left out.",
        )
    has_echo = 0 < period <= len(found.acf) and found.acf[period - 1] > found.band[period - 1]
    if has_echo and not (spec.season or spec.waves):
        yield _seasonal_offer(result, series)
    if spec.se != "newey-west" and not spec.cluster:
        hint = "Keeps the estimates, and lets their standard errors allow for autocorrelation."
        yield Offer("Use Newey–West errors", replace(spec, se="newey-west"), hint)


def _seasonal_offer(result: RegressionResult, series: Series) -> Offer:
    period = series.period or 0
    if period <= _MOST_SEASON_LEVELS and period == int(period):
        return Offer("Add seasons", replace(result.spec, season=True), "A level for each step of the cycle.")
    return Offer("Add seasonal waves", replace(result.spec, waves=2), "A smooth curve through the cycle.")


def _white_noise(series: Series) -> Iterator[Block]:
    counts, changes = (correlogram(v, series.period) for v in (series.learned, np.diff(series.learned)))
    if not counts or not changes:
        yield Paragraph("The series is too short or too even for a test of white noise.")
        return
    if not counts.rejects:
        reading = "The counts look like white noise: earlier ones say little about the next."
    elif changes.rejects:
        reading = (
            "The counts depend on earlier ones. Their first differences, the changes from one step to the "
            "next, are not white noise either, so this is no random walk: a model can predict better than "
            "“the same as last time”."
        )
    else:
        reading = (
            "The counts depend on earlier ones, but their first differences, the changes from one step to "
            "the next, look like white noise. The series may be a random walk, which is hard to predict "
            "better than by “the same as last time”, and which can seem related to any predictor that drifts."
        )
    yield Paragraph(reading)
    rows = (Row(("Counts", *_cells(counts))), Row(("First differences", *_cells(changes))))
    note = "Held-out rows are not used." if len(series.learned) < len(series.observed) else ""
    yield Table("Tests of white noise", (Heading("Series"), *_TEST_HEADINGS), rows, note)


def _decomposition(result: RegressionResult, series: Series) -> Iterator[Block]:
    spec, clock = result.spec, series.clock
    if not series.period:
        yield Paragraph(
            f"There is no seasonal decomposition, because {quoted(spec.time or '')} does not show a cycle."
            + (" If there is one, give its period, such as 12 for months." if clock.even else "")
        )
        return
    period = round(series.period)
    if not (parts := decompose(series.learned, period)):
        yield Paragraph(
            f"There is no seasonal decomposition. It needs three cycles of {clock.count(period)}, few gaps, "
            f"and a period of at most {LONGEST_PERIOD} steps."
        )
        return
    is_seasonal = parts.p < LEVEL
    reading = sentences(
        f"The seasonal pattern accounts for {percent(parts.share)} of the variation round the trend."
        if is_seasonal
        else "The seasonal pattern is no larger than chance would make it.",
        f"The trend is a moving average of {clock.count(period)}, and the parts add up to the counts.",
        f"It bridges {clock.count(parts.filled)} without a count by straight lines." if parts.filled else "",
        "The exposure is not allowed for." if spec.exposure or spec.offset else "",
    )
    chart = decomposition_chart(clock, series.learned, parts, series_axes(result, series))
    yield Figure(f"Seasonal decomposition of {result.outcome.name}", chart, reading)
    if is_seasonal and not (spec.season or spec.waves):
        yield _seasonal_offer(result, series)
