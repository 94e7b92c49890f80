"""Checks of a fit: residuals, variance against mean, simulated statistics and influence."""

import numpy as np

from engine.arrays import Floats, evenly_spaced
from engine.data.dataset import Kind
from engine.data.tally import Tally
from engine.families.poisson import POISSON
from engine.fitting.covariance import Z_95
from engine.fitting.fit import Fit
from engine.inference.diagnostics.cumulative import Cure, SigmaCurve
from engine.inference.diagnostics.influence import Influence
from engine.inference.diagnostics.observations import Observations
from engine.inference.diagnostics.residuals import NormalPlot, Residuals
from engine.inference.diagnostics.simulation import Statistic, VarianceGroups
from engine.inference.diagnostics.trends import Trend
from engine.labels import titled
from engine.plots.chart import (
    MOST_NAMES_ACROSS,
    WARNING,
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
from engine.structures.catalogue import Model

_HISTOGRAM_BARS = 20
MOST_POINTS = 700
_WORST_LEVELS = 12
_MOST_TRACED = 2_000

_RESIDUAL = Axis("Quantile residual")
_EXTREMES_DRAWN = 15


def variance_panel(groups: VarianceGroups, fit: Fit) -> Panel:
    label = f"{fit.model.short_label}, with 95% range"
    layers: list[Layer] = [
        Band(groups.mean, groups.low, groups.high, series=fit.name, label=label),
        Line(groups.mean, groups.expected, series=fit.name, label=label),
        Points(groups.mean, groups.observed, label="Observed"),
    ]
    heights = np.r_[groups.observed, groups.expected]
    # Far below the rest, the Poisson's line would only flatten the plot.
    if fit.limit != Model(POISSON) and not fit.sample.has_total and heights.min() < 100 * groups.mean.min():
        layers.append(Line(groups.mean, groups.mean, "dashed", label="Variance = mean"))
        heights = np.r_[heights, groups.mean]
    return Panel(tuple(layers), _log_if_wide("Fitted mean", groups.mean), _log_if_wide("Variance", heights))


def cure_panel(cure: Cure, observations: Observations) -> Panel:
    fit = observations.fit
    values = observations.along(cure.column)
    x, total, limit = np.r_[values.min(), cure.x], np.r_[0, cure.total], np.r_[cure.limit[0], cure.limit]
    layers = (Band(x, -limit, limit, series=fit.name), Rule(0), Line(x, total))
    return Panel(layers, predictor_axis(fit, cure.column, values), Axis("Cumulative residual"))


def sigma_panel(curve: SigmaCurve, column: str | None, observations: Observations) -> Panel:
    shown = evenly_spaced(len(curve.x), _MOST_TRACED)
    x, limit, fit = curve.x[shown], curve.limit[shown], observations.fit
    layers = (
        Rule(0),
        Line(x, curve.total[shown], label="Cumulative residual"),
        Line(x, limit, "dashed", series=WARNING, label="±2σ"),
        Line(x, -limit, "dashed", series=WARNING),
    )
    axis, title = predictor_axis(fit, column, observations.along(column)), f"{curve.outside:.1%} outside"
    return Panel(layers, axis, Axis("Cumulative residual"), title)


def simulated_panel(statistic: Statistic, label: str, fit: Fit) -> Panel:
    """A histogram of the simulated values, and a line at the observed one."""
    values = statistic.simulated
    whole = bool((values % 1 == 0).all())
    # Bars narrower than this would vanish beside an observed value that is far away.
    width = max(np.ptp(values) / _HISTOGRAM_BARS, np.ptp(np.r_[values, statistic.observed]) / 50)
    width = max(np.ceil(width), 1) if whole else width
    heights = np.bincount(((values - values.min()) // width).astype(np.intp)).astype(np.float64)
    edges = (values.min() - whole / 2 + width * np.arange(len(heights) + 1)).repeat(2)
    outline = np.r_[0, heights.repeat(2), 0]
    layers = (
        Band(edges, np.zeros(len(edges)), outline, series=fit.name, label="Simulated"),
        Line(edges, outline, series=fit.name),
        Line(np.full(2, statistic.observed), np.array([0, 1.08 * heights.max()]), label="Observed"),
    )
    return Panel(layers, Axis(label, whole=whole), Axis("Data sets", whole=True))


def influence_panel(found: Influence, fit: Fit) -> Panel:
    """Every row of a few; of many, the most influential and an ever thinner selection of the rest."""
    n, half = len(found.distances), MOST_POINTS // 2
    shown = np.arange(n)
    if n > MOST_POINTS:
        places = np.geomspace(1, n, half).astype(np.intp) - 1
        shown = np.union1d(np.argsort(-found.distances)[np.r_[: half // 5, places]], evenly_spaced(n, half))
    positions, distances = found.positions[shown], found.distances[shown]
    numbers = fit.sample.dataset.row_numbers[positions].astype(np.float64)
    leads = np.isin(positions, [leader.position for leader in found.leaders])
    layers = (
        Points(numbers[~leads], distances[~leads], positions[~leads]),
        Points(numbers[leads], distances[leads], positions[leads], series=WARNING),
    )
    return Panel(layers, Axis("Row", whole=True), Axis("Cook’s distance"))


def _log_if_wide(label: str, values: Floats) -> Axis:
    return scaled_axis(label, "log" if values.max() > 10 * values.min() > 0 else "linear")


def normal_panel(plot: NormalPlot, fit: Fit) -> Panel:
    ends = plot.expected[[0, -1]]
    layers = (
        Band(plot.expected, plot.low, plot.high, series=fit.name),
        Line(ends, ends, series=fit.name),
        Points(plot.expected, plot.observed, plot.positions),
    )
    return Panel(layers, Axis("Normal quantile"), _RESIDUAL)


def trend_panel(
    residuals: Residuals, trend: Trend, title: str = "", most_levels: int = MOST_NAMES_ACROSS
) -> Panel:
    fit = residuals.observations.fit
    if trend.column is not None and not trend.is_smooth:
        return _level_panel(residuals, trend, trend.column, most_levels)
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
        return Axis(titled(column), "date")
    return _spread_axis("Fitted mean" if column is None else titled(column), values)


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


def _level_panel(residuals: Residuals, trend: Trend, name: str, most: int) -> Panel:
    """A box and a mean for each level or, of many, for those whose means are most surely not zero."""
    fit = residuals.observations.fit
    count = most if len(trend.at) <= most else _WORST_LEVELS
    shown = np.sort(np.argsort(-np.abs(trend.mean) / trend.se, kind="stable")[:count])
    places, mean, reach = np.arange(len(shown), dtype=np.float64), trend.mean[shown], Z_95 * trend.se[shown]
    boxes = np.array([Tally.of(residuals.values[trend.x == level]).box() for level in trend.at[shown]])
    intervals = Intervals(places, mean, mean - reach, mean + reach, series=fit.name)
    layers = (Boxes(places, boxes), Rule(0), intervals)
    label = titled(name)
    if len(shown) < len(trend.at):
        label += f" (worst {len(shown)} of {len(trend.at):,})"
    column = fit.sample.dataset.column(name)
    names = [f"{v:.4g}" if column.is_numeric and v % 1 else column.format(v) for v in trend.at[shown]]
    return Panel(layers, Axis(label, names=tuple(names)), _RESIDUAL)
