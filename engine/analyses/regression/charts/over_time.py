"""Counts along time: the series, its parts, correlograms, held-out predictions and forecasts."""

import numpy as np

from engine.arrays import Floats, Indices, evenly_spaced
from engine.labels import titled
from engine.plots.chart import ACCENT, WARNING, Axis, Band, Bars, Chart, Layer, Line, Panel, Points, Rule
from engine.timeseries.autocorrelation import Correlogram
from engine.timeseries.clock import Clock
from engine.timeseries.forecast import Forecast
from engine.timeseries.intervention import Counterfactual
from engine.timeseries.seasonality import Decomposition

MOST_STEPS = 2_000
MOST_SERIES = 10
"""As many as fill a page, two abreast."""
_MOST_NAMED_SEASONS = 24
_MOST_DOTS = 400


def time_axis(clock: Clock, column: str) -> Axis:
    name = titled(column)
    if clock.dated or clock.per_year:  # years too, so that 2020 is not written 2,020
        return Axis(name, "date")
    return Axis(name, whole=clock.unit == "step")


def places(clock: Clock, steps: Indices) -> Floats:
    """Where the steps lie on `time_axis`."""
    moments = clock.moments(steps)
    return (moments - 1970) * 365.2425 if clock.per_year and not clock.dated else moments


def trace(clock: Clock, values: Floats, start: int = 0, **style: str) -> list[Layer]:
    """A line that breaks at gaps. Of a long series it keeps the lowest and highest value of each stretch."""
    shown = np.arange(len(values))
    if len(values) > MOST_STEPS:
        size = -(-2 * len(values) // MOST_STEPS)
        stretches = np.append(values, np.full(-len(values) % size, np.nan)).reshape(-1, size)
        lowest = np.nan_to_num(stretches, nan=np.inf).argmin(axis=1)
        highest = np.nan_to_num(stretches, nan=-np.inf).argmax(axis=1)
        shown = np.unique(size * np.arange(len(stretches)) + [lowest, highest])
    x, y = places(clock, start + shown), values[shown]
    missing = np.isnan(np.r_[np.nan, y, np.nan])
    alone = ~missing[1:-1] & missing[:-2] & missing[2:]  # a line cannot show these
    dots = [Points(x[alone], y[alone], None, **style)] if alone.any() else []
    return [Line(x, y, "solid", **style), *dots]


def series_panel(
    clock: Clock,
    observed: Floats,
    fitted: Floats,
    model: tuple[str, str],
    axes: tuple[Axis, Axis],
    title: str,
) -> Panel:
    """`model` is its name and its label."""
    layers = trace(clock, observed, label="Observed")
    layers += trace(clock, fitted, series=model[0], label=f"{model[1]} fitted mean")
    if len(observed) > len(fitted):
        layers.append(Rule(float(places(clock, np.array([len(fitted) - 1, len(fitted)])).mean()), True))
    return Panel(tuple(layers), *axes, title)


def intervention_panel(
    clock: Clock, observed: Floats, fitted: Floats, found: Counterfactual, start: int, model: tuple[str, str]
) -> Panel:
    """The fitted line breaks at the intervention, so that its step shows."""
    shown = evenly_spaced(len(found.steps), MOST_STEPS)
    x, (low, high) = places(clock, found.steps[shown]), found.without.interval_above(0)
    without = {"series": WARNING, "label": "Without the intervention, with 95% limits"}
    counts = trace(clock, observed, label="Observed")
    if len(observed) <= _MOST_DOTS:
        counts = [Points(places(clock, np.arange(len(observed))), observed, label="Observed")]
    layers = (
        *counts,
        *trace(clock, fitted[:start], series=model[0], label=f"{model[1]} fitted mean"),
        *trace(clock, fitted[start:], start, series=model[0]),
        Band(x, low[shown], high[shown], **without),
        Line(x, found.without.values[shown], "dashed", **without),
        Rule(float(places(clock, np.array([start - 1, start])).mean()), True),
    )
    return Panel(layers)


def decomposition_chart(
    clock: Clock, observed: Floats, parts: Decomposition, axes: tuple[Axis, Axis]
) -> Chart:
    x, y = axes
    period = len(parts.pattern)
    seasons, season_axis = np.arange(1.0, period + 1), Axis("Step of the cycle", whole=True)
    if clock.season_of and period == clock.cycle and period <= _MOST_NAMED_SEASONS:
        seasons, season_axis = clock.season_of(np.arange(period)).astype(float), Axis(names=clock.seasons)
    elif clock.unit == "week" and clock.season_of and period == clock.cycle:
        seasons = (seasons - 1 + clock.season_of(np.zeros(1, np.intp))) % period + 1
        season_axis = Axis("Week of the year", whole=True)
    seasonal = np.resize(parts.pattern, len(observed))
    panels = (
        Panel((*trace(clock, observed), *trace(clock, parts.trend, series=ACCENT)), x, y, "Series and trend"),
        Panel(
            (Bars(seasons, parts.pattern, series=ACCENT), Rule(0)),
            season_axis,
            Axis("Above the trend"),
            "Seasonal pattern",
        ),
        Panel(tuple(trace(clock, observed - seasonal)), x, y, "Seasonally adjusted"),
        Panel((Rule(0), *trace(clock, parts.remainder)), x, Axis("Difference"), "Remainder"),
    )
    return Chart(panels)


def correlogram_chart(found: Correlogram, model: str) -> Chart:
    lags = np.arange(1.0, len(found.acf) + 1)
    edges, band = (lags[:, None] + [-0.5, 0.5]).ravel(), found.band.repeat(2)

    def panel(values: Floats, title: str) -> Panel:
        outside = np.abs(values) > found.band
        beyond = "Outside it" if outside.any() else ""
        layers = (
            Band(edges, -band, band, label="95% range without autocorrelation"),
            Rule(0),
            Bars(lags[~outside], values[~outside], thickness=0.5, series=model),
            Bars(lags[outside], values[outside], thickness=0.5, series=WARNING, label=beyond),
        )
        return Panel(layers, Axis("Lag", whole=True), Axis("Correlation"), title)

    return Chart(
        (panel(found.acf, "Autocorrelation (ACF)"), panel(found.pacf, "Partial autocorrelation (PACF)")),
        share_y=True,
    )


def holdout_panels(
    x: Floats,
    actual: Floats,
    predicted: Floats,
    rows: Indices,
    model: tuple[str, str],
    axes: tuple[Axis, Axis],
) -> tuple[Panel, Panel]:
    """Along time, and actual against predicted.

    `predicted` has lines for the mean and the two limits. `x` is NaN where the line should break.
    """
    mean, low, high = predicted
    style = {"series": model[0], "label": f"{model[1]} prediction, with 95% interval"}
    along = (
        Band(x, low, high, **style),
        Line(x, mean, "solid", **style),
        Points(x, actual, rows, label="Actual"),
    )
    ends = np.array([np.nanmin([mean, actual]), np.nanmax([mean, actual])])
    against = (Line(ends, ends, "dashed"), Points(mean, actual, rows, series=model[0]))
    return Panel(along, *axes), Panel(against, Axis("Predicted"), Axis("Actual", whole=True))


def forecast_panel(
    clock: Clock,
    observed: Floats,
    found: Forecast,
    model: tuple[str, str],
    axes: tuple[Axis, Axis],
    title: str,
) -> Panel:
    start = max(len(observed) - max(4 * len(found.steps), 48), 0)
    # From the last count, so that even one step makes a band.
    x = places(clock, np.r_[found.steps[0] - 1, found.steps])
    mean, low, lower, _, upper, high = (np.r_[observed[-1], line] for line in (found.mean, *found.quantiles))
    style = {"series": model[0], "label": f"{model[1]} forecast, with 80% and 95% intervals"}
    layers = (
        *trace(clock, observed[start:], start, label="Observed"),
        Band(x, low, high, **style),
        Band(x, lower, upper, series=model[0]),
        Line(x, mean, "solid", **style),
    )
    return Panel(layers, *axes, title)
