"""The series, its seasons, and whether the model has left any dependence between times."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.analyses.regression.charts.over_time import (
    MOST_SERIES,
    MOST_STEPS,
    correlogram_chart,
    decomposition_chart,
    series_panel,
    time_axis,
)
from engine.analyses.regression.over_time import Series
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.over_time.dependence import dependence_blocks, seasonal_offer, within
from engine.analyses.regression.sections.over_time.intervention import intervention_blocks
from engine.analyses.regression.sections.over_time.time_terms import lag_table, term_sentences
from engine.arrays import Floats, Indices
from engine.data.dataset import Kind
from engine.fitting.fit import Fit
from engine.inference.hypotheses.result import LEVEL
from engine.labels import label_of, named, titled
from engine.plots.chart import Axis, Chart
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
from engine.report.references import cite
from engine.report.wording import percent, sentences
from engine.timeseries.autocorrelation import FEWEST_TIMES, Correlogram, correlogram
from engine.timeseries.readings import Readings
from engine.timeseries.seasonality import LONGEST_PERIOD, decompose
from engine.timeseries.timeline import MAX_FORECASTS

_MOST_OFFERED_STEPS = 26
_SAMPLE_OF_SERIES = 6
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
    if series.timeline.series_column and not result.spec.series:
        hint = "Treats the file as one series, in which each time has several rows."
        yield Offer("Pool the rows of each time instead", replace(result.spec, pool_times=True), hint)
    told = list(intervention_blocks(result, series, fit, progress))
    is_drawn = any(isinstance(block, Figure) for block in told)
    if not is_drawn or series.timeline.series_column or result.preparation.holdout:
        yield replace(_series_figure(result, series, fit), main=not is_drawn)
    yield from told
    yield from prediction_offers(result, series)
    yield Subheading("Autocorrelation that the model leaves")
    yield from _residuals(result, series, fit, progress)
    if readings := tuple(term_sentences(series, fit)):
        yield Subheading(f"What the time terms say in the {fit.model.mention} model")
        yield Bullets(readings)
        yield from lag_table(series, fit)
    progress.check()
    yield Subheading(f"The {series.noun}s themselves")
    yield from _white_noise(series)
    progress.check()
    yield from _decomposition(result, series)


def series_axes(result: RegressionResult, series: Series) -> tuple[Axis, Axis]:
    name, repeats = titled(result.outcome.name), series.timeline.repeats
    counts = Axis(f"Mean of {name}" if repeats else name, whole=not repeats)
    return time_axis(series.clock, result.spec.time or ""), counts


def prediction_offers(result: RegressionResult, series: Series) -> Iterator[Offer]:
    spec, count = replace(result.spec, series=series.timeline.series_column), len(series.timeline.names)
    if not spec.forecast and series.clock.even and not series.timeline.repeats:
        steps = min(round(series.period or 10), _MOST_OFFERED_STEPS)
        if steps * count <= MAX_FORECASTS:
            yield Offer(f"Forecast {series.clock.count(steps)}", replace(spec, forecast=steps))
    if not spec.holdout_last and (rows := len(result.sample.y) // count // 6) > 1:
        hint = "Fits without them, and shows how well they are predicted."
        each = " of each series" if spec.series else ""
        yield Offer(f"Hold out the last {rows:,} rows{each}", replace(spec, holdout_last=rows), hint)


def time_offer(result: RegressionResult) -> Iterator[Offer]:
    series = result.preparation.series
    dates = [column.name for column in result.dataset.columns if column.kind is Kind.DATE]
    if not series and len(dates) == 1:
        hint = "If the rows are a series, this plots it and tests whether one count depends on the last."
        yield Offer(f"Check over time, by {label_of(dates[0])}", replace(result.spec, time=dates[0]), hint)


def chosen_series(series: Series, among: Indices) -> tuple[list[int], str]:
    """Those to plot, which have the most counts if there is no room for all, and a sentence that says so."""
    among = np.unique(among)
    totals = np.bincount(series.observed.series, series.observed.values)[among]
    room = MOST_SERIES if len(among) <= MOST_SERIES else _SAMPLE_OF_SERIES
    shown = np.sort(among[np.argsort(-totals, kind="stable")[:room]]).tolist()
    text = f"These are the {len(shown)} of the {len(among):,} series with the most counts."
    return shown, text if len(shown) < len(among) else ""


def _extent(result: RegressionResult, series: Series) -> str:
    clock, timeline = series.clock, series.timeline
    first, last = int(series.observed.steps.min()), int(series.observed.steps.max())
    fitted = [clock.label(step) for step in series.fitted_steps[[0, -1]]]
    is_whole = fitted == [clock.label(first), clock.label(last)]
    subject = "the series runs for"
    if timeline.series_column:
        subject = f"the {len(timeline.names):,} series, one for each {named(timeline.series_column)}, span"
    return sentences(
        f"In the order of {named(result.spec.time or '')}, {subject} "
        f"{clock.count(last - first + 1)}, from {clock.label(first)} to {clock.label(last)}"
        + (", without a gap" if clock.even and not len(series.gaps) else "")
        + ".",
        "" if is_whole else f"The models are fitted from {fitted[0]} to {fitted[1]}.",
    )


def _series_figure(result: RegressionResult, series: Series, fit: Fit) -> Figure:
    means = fit.sample.weighted(fit.predictive().mean())
    fitted = Readings.ratio(means, fit.sample.frequencies, series.fitted_steps, series.fitted_series)
    shown, selection = chosen_series(series, series.fitted_series)
    reading = sentences(
        selection,
        "Each fitted mean uses the actual counts before it." if result.spec.lags else "",
        "The rows after the dashed line are held out." if result.preparation.holdout else "",
        "The lines show the lowest and highest value in each stretch of time."
        if series.observed.steps.max() >= MOST_STEPS
        else "",
    )
    observed = series.observed if result.preparation.holdout else series.learned(series.observed)
    model, axes, names = (fit.name, fit.model.short_label), series_axes(result, series), series.timeline.names
    panels = tuple(
        series_panel(series.clock, observed.by_step(own), fitted.by_step(own), model, axes, names[own])
        for own in shown
    )
    return Figure(
        f"Counts of {label_of(result.outcome.name)} over time", Chart(panels), reading, key="series"
    )


def _residuals(result: RegressionResult, series: Series, fit: Fit, progress: Progress) -> Iterator[Block]:
    if series.is_distorted(fit):
        yield Paragraph(
            "Autocorrelation is not checked: fixed effects make the residuals of short series negatively "
            "correlated, even where the counts are independent. Errors clustered by series allow for any."
        )
        return
    if not (found := series.correlogram(fit)):
        yield Paragraph(
            f"Autocorrelation cannot be checked: that needs residuals that vary, at {FEWEST_TIMES} or more "
            "times that are near one another."
        )
        return
    method = f"Pearson residuals were checked for autocorrelation{cite('Ljung and Box 1978')}."
    verdict, *offers = dependence_blocks(result, series, fit, found)
    assert isinstance(verdict, Notice)
    yield replace(verdict, main=True, method=method)
    yield from offers
    yield Figure(
        f"Autocorrelation of the Pearson residuals of the {fit.model.mention} model{within(series)}",
        correlogram_chart(found, fit.name),
        sentences(
            "The ACF is the correlation of residuals that many steps apart. The PACF is what remains of it "
            "once shorter lags are allowed for, so it points to the lags to add. One bar in twenty leaves "
            "the band by chance.",
            "Each correlation is over the pairs that exist, so the band is wider where there are few."
            if len(series.gaps)
            else "",
            "The PACF stops where the pairs are too few to give it." if np.isnan(found.pacf[-1]) else "",
        ),
        key="autocorrelation",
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
    first = None if np.isnan(found.acf[0]) else float(found.acf[0])
    return found.tested, found.statistic, found.df, found.p, first


def _white_noise(series: Series) -> Iterator[Block]:
    learned, noun = series.learned(series.rates), f"{series.noun}s"
    counts, changes = (correlogram(values, series.period) for values in (learned, learned.changes()))
    if not counts:
        yield Paragraph("The series is too short or too even for a test of white noise.")
        return
    if not counts.rejects:
        reading = f"The {noun} look like white noise: earlier ones say little about the next."
    elif not changes:
        reading = f"The {noun} depend on earlier ones."
    elif changes.rejects:
        reading = (
            f"The {noun} depend on earlier ones. Their first differences, the changes from one step to the "
            "next, are not white noise either, so this is no random walk: a model can predict better than "
            "“the same as last time”."
        )
    else:
        reading = (
            f"The {noun} depend on earlier ones, but their first differences, the changes from one step to "
            "the next, look like white noise. The series may be a random walk, which is hard to predict "
            "better than by “the same as last time”, and which can seem related to any predictor that drifts."
        )
    yield Paragraph(reading)
    named = {noun.capitalize(): counts, "First differences": changes}
    rows = tuple(Row((name, *_cells(found))) for name, found in named.items() if found)
    note = "Held-out rows are not used." if len(learned.values) < len(series.rates.values) else ""
    yield Table(f"Tests of white noise{within(series)}", (Heading("Series"), *_TEST_HEADINGS), rows, note)


def _typical(readings: Readings) -> Floats:
    """The mean of the series at each step. Their levels are evened out, since some may start late."""
    values, series = readings.values, readings.series
    levels = np.bincount(series, values)[series] / np.bincount(series)[series]
    return replace(readings, values=values + (values.mean() - levels)).by_step()


def _decomposition(result: RegressionResult, series: Series) -> Iterator[Block]:
    spec, clock = result.spec, series.clock
    if not series.period:
        yield Paragraph(
            f"There is no seasonal decomposition, because {named(spec.time or '')} does not show a cycle."
            + (" If there is one, give its period, such as 12 for months." if clock.even else "")
        )
        return
    period, learned = round(series.period), _typical(series.learned(series.rates))
    if not (parts := decompose(learned, period)):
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
        f"The trend is a moving average of {clock.count(period)}. The parts add up to the {series.noun}s.",
        f"It bridges {clock.count(parts.filled)} without a count by straight lines." if parts.filled else "",
        "The exposure is not allowed for." if (spec.exposure or spec.offset) and not series.offsets else "",
        "This is the average of the series, each first moved to their common mean."
        if series.timeline.series_column
        else "",
    )
    x, y = series_axes(result, series)
    if series.offsets or series.timeline.series_column:
        y = Axis(f"{series.noun.capitalize() if series.offsets else 'Mean'} of {titled(result.outcome.name)}")
    chart = decomposition_chart(clock, learned, parts, (x, y))
    yield Figure(
        f"Seasonal decomposition of {label_of(result.outcome.name)}", chart, reading, key="decomposition"
    )
    if is_seasonal and not (spec.season or spec.waves):
        yield seasonal_offer(result, series)
