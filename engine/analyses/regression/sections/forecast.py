"""Predictions for the held-out rows, and forecasts past the last count."""

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np

from engine.analyses.regression.charts.over_time import forecast_chart, holdout_chart, places
from engine.analyses.regression.over_time import Holdout, Series
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.over_time import prediction_offers, series_axes
from engine.fitting.fit import Fit
from engine.inference.effects.prediction import predict
from engine.inference.scores import Scores, score
from engine.plots.chart import Axis
from engine.progress import Progress
from engine.report.document import (
    Block,
    Bullets,
    Figure,
    Format,
    Heading,
    Interval,
    Notice,
    Paragraph,
    Row,
    Subheading,
    Table,
)
from engine.report.headings import SCORES
from engine.report.wording import percent, rounded, sentences, uncapitalised
from engine.timeseries.forecast import PATHS, Assumption, Forecast
from engine.wording import counted, joined, quoted

_MOST_PLOTTED = 300
_MOST_LISTED = 60
_FEW_ROWS = 30
_LONGEST_VALUE = 5
_MEAN, _PREVIOUS = "The mean of the fitted rows", "The count one step earlier"
_SCORE_HEADINGS = (Heading("Predicted by"), *SCORES)


def forecast_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    spec, series, holdout = result.spec, result.preparation.series, result.preparation.holdout
    if not (fit := result.focus):
        return
    if holdout:
        yield Subheading("Predictions for the held-out rows")
        yield from _held_out(result, holdout, fit, progress)
    if series and spec.forecast:
        yield Subheading("Forecast")
        yield from _forecast(result, series, fit, series.forecast(fit, spec, progress))
    if series:
        yield from prediction_offers(result, series)


def _baselines(result: RegressionResult, holdout: Holdout) -> dict[str, Scores]:
    rows, series = holdout.scored, result.preparation.series
    guesses = {_MEAN: np.full(len(rows.y), result.outcome.mean)}
    if series and not series.timeline.repeats:
        guesses[_PREVIOUS] = series.timeline.past(result.outcome.name, series.timeline.steps_of(rows) - 1)
    return {name: score(rows.y, g, rows.weights) for name, g in guesses.items() if np.isfinite(g).all()}


def _held_out(result: RegressionResult, holdout: Holdout, fit: Fit, progress: Progress) -> Iterator[Block]:
    if notes := tuple(holdout.notes()):
        yield Bullets(notes)
    if not len(holdout.scored.y):
        return
    rows, baselines = [], _baselines(result, holdout)
    for other in result.fits:
        progress.check()
        cells = (other.model.short_label, *astuple(holdout.scores(other)))
        rows.append(Row(cells, "strong" if other is fit else "plain"))
    rows += [Row((name, *astuple(scores))) for name, scores in baselines.items()]
    yield Paragraph(_verdict(result, holdout, fit, baselines))
    note = (
        "RMSE is the root mean squared error. MASE is the mean absolute error over that of the held-out "
        "rows’ own mean, which could not have been known; above 1, or with R² below 0, that mean would have "
        "done better. The log score is minus the mean log-probability. Lower is better, except for R²."
    )
    yield Table(
        f"Scores on {counted(len(holdout.scored.y), 'held-out row')}", _SCORE_HEADINGS, tuple(rows), note
    )
    yield from _holdout_figure(result, holdout, fit, progress)


def _verdict(result: RegressionResult, holdout: Holdout, fit: Fit, baselines: dict[str, Scores]) -> str:
    spec, error, count = result.spec, holdout.scores(fit).rmse, len(holdout.rows.y)
    where = "" if spec.time else " of the file"
    opening = sentences(
        f"The models were fitted without the last {counted(count, 'row')}{where}.",
        "Each is predicted one step ahead, from the actual counts before it." if spec.lags else "",
    )
    if error is None:
        return opening
    comparisons = [
        f"{percent(abs(error / scores.rmse - 1))} {'less' if error < scores.rmse else 'more'} than guessing "
        f"{uncapitalised(name)}"
        for name, scores in baselines.items()
        if scores.rmse
    ]
    against = f", which is {joined(comparisons)}" if comparisons else ""
    caution = "On so few rows, small differences are mostly chance." if count < _FEW_ROWS else ""
    return sentences(opening, f"{fit.model.short_label} misses by {rounded(error)} (RMSE){against}.", caution)


def _holdout_figure(
    result: RegressionResult, holdout: Holdout, fit: Fit, progress: Progress
) -> Iterator[Block]:
    series, total = result.preparation.series, len(holdout.scored.y)
    rows = holdout.scored.take(np.arange(min(total, _MOST_PLOTTED)))
    found = predict(fit, rows.frame, progress)
    if not (known := ~np.isnan(found.count_low)).any():
        return
    counts = Axis(result.outcome.name, whole=True)
    if series:
        x = places(series.clock, series.timeline.steps_of(rows))
        axes = series_axes(result, series)[0], counts
    else:
        x, axes = (
            rows.dataset.row_numbers[rows.positions].astype(np.float64),
            (Axis("Row", whole=True), counts),
        )
    predicted = np.array([found.mean, found.count_low, found.count_high])
    inside = rows.total((found.count_low <= rows.y) & (rows.y <= found.count_high))
    reading = sentences(
        f"These are the first {_MOST_PLOTTED} held-out rows." if total > _MOST_PLOTTED else "",
        f"{inside:,.0f} of {rows.total(known):,.0f} counts fall within their intervals; about 95% should.",
    )
    chart = holdout_chart(x, rows.y, predicted, rows.positions, (fit.name, fit.model.short_label), axes)
    yield Figure(f"Held-out counts of {result.outcome.name}, and their predictions", chart, reading)


def _forecast(result: RegressionResult, series: Series, fit: Fit, found: Forecast) -> Iterator[Block]:
    clock, name, label = series.clock, result.outcome.name, fit.model.short_label
    if found.stopped:
        yield Notice(found.stopped, "warning")
    if not len(found.steps):
        return
    low, lower, median, upper, high = found.quantiles

    def expected(place: int) -> str:
        interval = f"95% interval {low[place]:,.0f} to {high[place]:,.0f}"
        time = ("" if clock.dated else f"{result.spec.time} ") + clock.label(found.steps[place])
        return f"{rounded(found.mean[place])} at {time} ({interval})"

    ends = list(dict.fromkeys([0, len(found.steps) - 1]))
    text = f"{label} expects {quoted(name)} to be {joined([expected(place) for place in ends])}."
    if result.preparation.holdout:
        text += " The forecast starts after the held-out rows, but the estimates do not use them;"
        text += " hold out none for the best forecast."
    yield Paragraph(text)
    yield from _assumptions(result, found)
    if (check := series.correlogram(fit)) and check.rejects:
        yield Notice(
            "The residuals are autocorrelated, and the forecast ignores that; “Over time” suggests remedies.",
            "warning",
        )
    feedback = ", in which each count feeds the next" if result.spec.lags else ""
    reading = (
        f"The intervals come from {PATHS:,} simulated futures{feedback}. They allow for chance and for "
        "error in the count part’s coefficients, and assume that the model goes on holding."
    )
    chart = forecast_chart(clock, series.observed, found, (fit.name, label), series_axes(result, series))
    yield Figure(f"Forecast of {name}", chart, reading)
    listed = np.unique(np.linspace(0, len(found.steps) - 1, _MOST_LISTED).round().astype(np.intp))

    def row(i: int) -> Row:
        intervals = Interval(lower[i], upper[i]), Interval(low[i], high[i])
        return Row((clock.label(found.steps[i]), found.mean[i], median[i], *intervals))

    rows = tuple(map(row, listed))
    headings = (
        Heading(result.spec.time or ""),
        Heading("Mean", Format.FIXED),
        *(Heading(title, Format.INTEGER) for title in ("Median", "80% interval", "95% interval")),
    )
    total = len(found.steps)
    note = f"These are {len(listed)} of the {total:,} steps." if len(listed) < total else ""
    yield Table(f"Forecast of {name} by the {label} model", headings, rows, note)


def _assumptions(result: RegressionResult, found: Forecast) -> Iterator[Block]:
    def stated(own: Assumption) -> str:
        column = result.dataset.column(own.column)
        is_long = column.is_numeric and len(column.format(own.held_at)) > _LONGEST_VALUE
        return f"{quoted(own.column)} at {rounded(own.held_at, 4) if is_long else column.format(own.held_at)}"

    if held := [stated(own) for own in found.assumptions if own.origin == "held"]:
        yield Notice(
            f"The forecast holds {joined(held, most=8)}, as last seen, and its intervals do not allow for "
            "any change. To use other values, add rows to the data with the future times and those values, "
            "and leave the count empty.",
            "warning",
            "Future values are assumed.",
        )
    given, continued = (
        joined([quoted(own.column) for own in found.assumptions if own.origin == origin], most=8)
        for origin in ("file", "pattern")
    )
    if text := sentences(
        f"Future values of {given} come from the data, and are taken as certain." if given else "",
        f"Future values of {continued} continue the exact pattern in the data." if continued else "",
    ):
        yield Notice(text)
