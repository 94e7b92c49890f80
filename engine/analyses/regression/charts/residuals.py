"""Quantile residuals: against normal quantiles, the fitted mean and each predictor."""

import numpy as np

from engine.arrays import Floats
from engine.data.dataset import Kind
from engine.data.tally import Tally
from engine.fitting.covariance import Z_95
from engine.fitting.fit import Fit
from engine.inference.diagnostics.residuals import NormalPlot, Residuals
from engine.inference.diagnostics.trends import Trend
from engine.plots.chart import (
    Axis,
    Band,
    Boxes,
    Intervals,
    Layer,
    Line,
    Panel,
    Points,
    Rule,
    Scale,
    scaled_axis,
)

MOST_POINTS = 700
_MOST_LEVELS = 10

_RESIDUAL = Axis("Quantile residual")
_EXTREMES_DRAWN = 15


def normal_panel(plot: NormalPlot, fit: Fit) -> Panel:
    ends = plot.expected[[0, -1]]
    layers = (
        Band(plot.expected, plot.low, plot.high, series=fit.name),
        Line(ends, ends, series=fit.name),
        Points(plot.expected, plot.observed, plot.positions),
    )
    return Panel(layers, Axis("Normal quantile"), _RESIDUAL)


def trend_panel(residuals: Residuals, trend: Trend, title: str = "") -> Panel:
    fit = residuals.observations.fit
    if trend.column is not None and not trend.is_smooth:
        return _level_panel(residuals, trend, trend.column)
    low, high = trend.mean - Z_95 * trend.se, trend.mean + Z_95 * trend.se
    means: tuple[Layer, ...] = (
        (Band(trend.at, low, high, series=fit.name), Line(trend.at, trend.mean, series=fit.name))
        if trend.is_smooth
        else (Intervals(trend.at, trend.mean, low, high, series=fit.name),)
    )
    points = _points(residuals, trend)
    return Panel((points, Rule(0), *means), predictor_axis(fit, trend.column, points.x), _RESIDUAL, title)


def predictor_axis(fit: Fit, column: str | None, values: Floats) -> Axis:
    """For a column, or for the fitted mean if it is None."""
    if column is not None and fit.sample.dataset.column(column).kind is Kind.DATE:
        return Axis(column, "date")
    return _spread_axis("Fitted mean" if column is None else column, values)


def _spread_axis(label: str, values: Floats) -> Axis:
    """Logarithmic where a linear scale would crowd most of the values into a corner."""
    low, middle, high = np.quantile(values, [0, 0.5, 1])
    scale: Scale = "linear"
    if low >= 0 and middle - low < (high - low) / 6 and high > 10 * low:
        scale = (
            "log" if low > 1e-5 * middle and low > 1e-9 * min(high, 1) else "symlog" if high > 20 else scale
        )
    return scaled_axis(label, scale)


def _points(residuals: Residuals, trend: Trend) -> Points:
    """All of a few. Of many, a random selection, with the ends of x and the least likely rows."""
    observations, extremes = residuals.observations, residuals.extremes
    if len(observations) <= MOST_POINTS:
        return Points(trend.x, residuals.values, observations.positions)
    chosen = np.random.default_rng(0).choice(len(observations), MOST_POINTS, replace=False)
    far = np.argsort(-np.abs(residuals.extreme_values), kind="stable")[:_EXTREMES_DRAWN]
    chosen = np.union1d(chosen, [trend.x.argmin(), trend.x.argmax()])
    chosen = chosen[~np.isin(observations.rows[chosen], extremes.rows[far])]
    return Points(
        np.r_[trend.x[chosen], extremes.along(trend.column)[far]],
        np.r_[residuals.values[chosen], residuals.extreme_values[far]],
        np.r_[observations.take(chosen).positions, extremes.positions[far]],
    )


def _level_panel(residuals: Residuals, trend: Trend, name: str) -> Panel:
    """A box and a mean for each level or, of many, for those whose means are most surely not zero."""
    fit = residuals.observations.fit
    shown = np.sort(np.argsort(-np.abs(trend.mean) / trend.se, kind="stable")[:_MOST_LEVELS])
    places, mean, reach = np.arange(len(shown), dtype=np.float64), trend.mean[shown], Z_95 * trend.se[shown]
    boxes = np.array([Tally.of(residuals.values[trend.x == level]).box() for level in trend.at[shown]])
    layers = (
        Boxes(places, boxes),
        Rule(0),
        Intervals(places, mean, mean - reach, mean + reach, series=fit.name),
    )
    label = name if len(shown) == len(trend.at) else f"{name} (worst {len(shown)} of {len(trend.at):,})"
    column = fit.sample.dataset.column(name)
    names = [f"{v:.4g}" if column.is_numeric and v % 1 else column.format(v) for v in trend.at[shown]]
    return Panel(layers, Axis(label, names=tuple(names)), _RESIDUAL)
