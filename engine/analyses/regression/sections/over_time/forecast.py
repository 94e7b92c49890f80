"""Predictions for the held-out rows, and forecasts past the last count."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from engine.analyses.regression.charts.over_time import forecast_panel, holdout_panels, places
from engine.analyses.regression.over_time import Holdout, Series
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.over_time.dependence import autocorrelation_findings
from engine.analyses.regression.sections.over_time.held_out import unlearned_text
from engine.analyses.regression.sections.over_time.over_time import (
    chosen_series,
    prediction_offers,
    series_axes,
)
from engine.analyses.regression.sections.over_time.time_terms import held_out_phrase
from engine.arrays import evenly_spaced
from engine.fitting.fit import Fit
from engine.inference.effects.prediction import predict
from engine.inference.scores import Scores, score
from engine.labels import label_of, named, named_list, titled, with_unit
from engine.plots.chart import Axis, Chart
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
from engine.report.headings import mase_yardstick, score_cells, score_headings
from engine.report.references import cite
from engine.report.wording import percent, rounded, sentences, uncapitalised
from engine.timeseries.forecast import PATHS, Assumption, Forecast
from engine.wording import counted, joined, quoted

_MOST_PLOTTED = 300
_MOST_LISTED = 60
_MOST_SERIES_LISTED = 20
_FEW_ROWS = 30
_LONGEST_VALUE = 5


def forecast_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    spec, series, holdout = result.spec, result.preparation.series, result.preparation.holdout
    if not (fit := result.focus):
        return
    if holdout:
        yield Subheading("Predictions for the held-out rows")
        yield from _held_out(result, holdout, fit, progress)
    if series and spec.forecast:
        yield Subheading("Forecast")
        yield from _forecast(result, series, fit, series.forecasts(fit, spec, progress))
    if series:
        yield from prediction_offers(result, series)


def _baselines(result: RegressionResult, holdout: Holdout) -> dict[str, Scores]:
    rows, fitted, series = holdout.scored, result.sample, result.preparation.series
    if not series:
        guesses = {"The mean of the fitted rows": np.full(len(rows.y), result.outcome.mean)}
    else:
        timeline, exposure = series.timeline, series.exposure(rows.positions)
        own, size = timeline.series_of(rows), len(timeline.names)
        events, bases = (
            np.bincount(series.fitted_series, fitted.weighted(values), size)[own]
            for values in (fitted.y, series.exposure(fitted.positions))
        )
        mean, value = series.noun if series.offsets else "mean", series.noun
        whose = "each series’" if timeline.series_column else "the"
        guesses = {
            f"The {mean} of {whose} fitted rows": exposure * events / np.where(bases > 0, bases, np.nan)
        }
        if not timeline.repeats:
            earlier = timeline.steps_of(rows) - 1
            rate = timeline.past(result.outcome.name, earlier, own) / series.exposure(
                timeline.position_at(earlier, own)
            )
            guesses[f"The {value} one step earlier"] = rate * exposure
    return {
        name: score(rows.y, guess, rows.weights, naive_errors=holdout.naive_errors)
        for name, guess in guesses.items()
        if np.isfinite(guess).all()
    }


def _held_out(result: RegressionResult, holdout: Holdout, fit: Fit, progress: Progress) -> Iterator[Block]:
    if unlearned := unlearned_text(result):
        yield Notice(unlearned, "warning", echo=True)
    if notes := tuple(holdout.notes()):
        yield Bullets(notes)
    if not len(holdout.scored.y):
        return
    rows, baselines, is_series = [], _baselines(result, holdout), holdout.naive_errors is not None
    for other in result.fits:
        progress.check()
        cells = (other.model.short_label, *score_cells(holdout.scores(other), is_series))
        rows.append(Row(cells, "strong" if other is fit else "plain"))
    rows += [Row((name, *score_cells(scores, is_series))) for name, scores in baselines.items()]
    yield Paragraph(_verdict(result, holdout, fit, baselines))
    method = (
        f"MASE was scaled by the in-sample error of the naive forecast{cite('Hyndman and Koehler 2006')}."
    )
    note = (
        "RMSE is the root mean squared error. MASE is the mean absolute error over that of "
        f"{mase_yardstick(is_series)}. R² is below 0 where the held-out rows’ own mean would have done "
        "better. The log score is minus the mean log-probability. Lower is better, except for R²."
    )
    caption = f"Scores on {counted(len(holdout.scored.y), 'held-out row')}"
    headings = (Heading("Predicted by"), *score_headings(is_series))
    yield Table(caption, headings, tuple(rows), note, method=method if is_series else "")
    yield from _holdout_figure(result, holdout, fit, progress)


def _verdict(result: RegressionResult, holdout: Holdout, fit: Fit, baselines: dict[str, Scores]) -> str:
    spec, error, count = result.spec, holdout.scores(fit).rmse, len(holdout.rows.y)
    where = "" if spec.time else " of the file"
    opening = sentences(
        f"The models were fitted without the last {held_out_phrase(spec, holdout)}{where}.",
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
    series, scored = result.preparation.series, holdout.scored
    codes = series.timeline.series_of(scored) if series else np.zeros(len(scored.y), np.intp)
    shown, selection = chosen_series(series, codes) if series else ([0], "")
    panels, inside, judged = [], 0.0, 0.0
    for own in shown:
        rows = scored.take(np.flatnonzero(codes == own)[:_MOST_PLOTTED])
        found = predict(fit, frame := holdout.as_learned(rows.frame, fit), progress)
        if rows.is_top_coded:  # they are set beside counts that stop at the limit
            low, high = (np.minimum(end, rows.top) for end in (found.count_low, found.count_high))
            mean = np.where(np.isnan(found.mean), np.nan, fit.predictive(frame).mean())
            found = found._replace(mean=mean, count_low=low, count_high=high)
        inside += rows.total((found.count_low <= rows.y) & (rows.y <= found.count_high))
        judged += rows.total(~np.isnan(found.count_low))
        x = rows.dataset.row_numbers[rows.positions].astype(np.float64)
        axis = Axis("Row", whole=True)
        title = ""
        if series:
            x, axis = places(series.clock, series.timeline.steps_of(rows)), series_axes(result, series)[0]
            title = series.timeline.names[own]
        if not np.isnan(found.count_low).all():
            predicted = np.array([found.mean, found.count_low, found.count_high])
            model = (fit.name, fit.model.short_label)
            axes = (axis, Axis(titled(result.outcome.name), whole=True))
            along, against = holdout_panels(x, rows.y, predicted, rows.positions, model, axes)
            panels += [replace(along, title=title)] if title else [along, against]
    reading = sentences(
        selection,
        f"These are the first {_MOST_PLOTTED} held-out rows."
        if np.bincount(codes)[shown].max() > _MOST_PLOTTED
        else "",
        f"{inside:,.0f} of {judged:,.0f} counts fall within their intervals; about 95% should.",
        "The intervals allow for error in the estimates as well as for chance.",
    )
    if panels:
        yield Figure(
            f"Held-out counts of {label_of(result.outcome.name)}, and their predictions",
            Chart(tuple(panels)),
            reading,
            key="held out",
        )


def _forecast(
    result: RegressionResult, series: Series, fit: Fit, every: Sequence[Forecast]
) -> Iterator[Block]:
    name, label, names = label_of(result.outcome.name), fit.model.short_label, series.timeline.names
    if stopped := [one.stopped for one in every if one.stopped]:
        others = f"It also stops early for {len(stopped) - 1:,} more series." if stopped[1:] else ""
        yield Notice(sentences(stopped[0], others), "warning")
    if not (found := {one.series: one for one in every if len(one.steps)}):
        return
    yield Paragraph(
        sentences(
            f"{label} forecasts each {named(column)} from its own last count."
            if (column := series.timeline.series_column)
            else f"{label} expects {quoted(name)} to be {_expected(series, found[0])}.",
            "The forecast starts after the held-out rows, but the estimates do not use them; hold out none "
            "for the best forecast."
            if result.preparation.holdout
            else "",
        )
    )
    yield from _assumptions(result, [own for one in found.values() for own in one.assumptions])
    curved = {factor.column for factor in fit.designs.splines}
    continued = {own.column for one in found.values() for own in one.assumptions if own.origin == "pattern"}
    if trends := sorted(curved & continued):
        yield Notice(
            f"Beyond the fitted values, the curve in {named_list(trends)} goes on straight, with its last "
            "slope. That slope rests on few rows, so trust only the first steps.",
            "warning",
        )
    if any(autocorrelation_findings(result, fit)):
        yield Notice(
            "The residuals are autocorrelated, and the forecast ignores that; “Over time” suggests remedies.",
            "warning",
        )
    shown, selection = chosen_series(series, np.array(list(found)))
    feedback = ", in which each count feeds the next" if result.spec.lags else ""
    reading = sentences(
        selection,
        f"The intervals come from {PATHS:,} simulated futures{feedback}. They allow for chance and for "
        "error in the count part’s coefficients, and assume that the model goes on holding.",
    )
    model, axes = (fit.name, label), series_axes(result, series)
    panels = tuple(
        forecast_panel(series.clock, series.observed.by_step(own), found[own], model, axes, names[own])
        for own in shown
    )
    yield Figure(f"Forecast of {name}", Chart(panels), reading, key="forecast")
    yield _forecast_table(
        result, series, list(found.values()), f"Forecast of {name} by the {fit.model.mention} model"
    )


def _expected(series: Series, found: Forecast) -> str:
    def at(place: int) -> str:
        low, *_, high = found.quantiles[:, place]
        time = series.time_name(found.steps[place])
        return f"{rounded(found.mean[place])} at {time} (95% interval {low:,.0f} to {high:,.0f})"

    return joined([at(place) for place in dict.fromkeys([0, len(found.steps) - 1])])


def _forecast_table(
    result: RegressionResult, series: Series, every: Sequence[Forecast], caption: str
) -> Table:
    rows, n_listed, shown = [], 0, every[:_MOST_SERIES_LISTED]
    for found in shown:
        if series.timeline.series_column:
            rows.append(Row((series.timeline.names[found.series],), "group"))
        listed = evenly_spaced(len(found.steps), max(_MOST_LISTED // len(shown), 2))
        n_listed += len(listed)
        for place in listed:
            low, lower, median, upper, high = found.quantiles[:, place]
            time = series.clock.label(found.steps[place])
            rows.append(Row((time, found.mean[place], median, Interval(lower, upper), Interval(low, high))))
    headings = (
        Heading(label_of(result.spec.time or "")),
        Heading("Mean", Format.FIXED),
        *(Heading(title, Format.INTEGER) for title in ("Median", "80% interval", "95% interval")),
    )
    total = sum(len(found.steps) for found in every)
    note = (
        f"These are {n_listed:,} of the {total:,} forecasts; the JSON has them all."
        if n_listed < total
        else ""
    )
    return Table(caption, headings, tuple(rows), note)


def _assumptions(result: RegressionResult, assumptions: Sequence[Assumption]) -> Iterator[Block]:
    def stated(own: Assumption) -> str:
        if result.spec.series:
            return named(own.column)
        column = result.dataset.column(own.column)
        is_long = column.is_numeric and len(column.format(own.held_at)) > _LONGEST_VALUE
        value = rounded(own.held_at, 4) if is_long else column.format(own.held_at)
        return f"{named(own.column)} at {with_unit(own.column, value)}"

    # Where the series differ, a column counts as held if any of them holds it.
    assumptions = list(
        {own.column: own for own in sorted(assumptions, key=lambda own: own.origin == "held")}.values()
    )
    if held := [stated(own) for own in assumptions if own.origin == "held"]:
        yield Notice(
            f"The forecast holds {joined(held, most=8)}{'' if result.spec.series else ','} as last seen, "
            "and its intervals do not allow for "
            "any change. To use other values, add rows to the data with the future times and those values, "
            "and leave the count empty.",
            "warning",
            "Future values are assumed.",
        )
    given, continued, new = (
        joined([named(own.column) for own in assumptions if own.origin == origin], most=8)
        for origin in ("file", "pattern", "new")
    )
    if text := sentences(
        f"Future values of {given} come from the data, and are taken as certain." if given else "",
        f"Future values of {continued} continue the exact pattern in the data." if continued else "",
        f"Future values of {new} are taken to be new groups, and averaged over." if new else "",
    ):
        yield Notice(text)
