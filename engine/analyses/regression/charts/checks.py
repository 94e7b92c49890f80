"""Variance against mean, cumulative residuals, simulated statistics and influence."""

import numpy as np

from engine.analyses.regression.charts.residuals import MOST_POINTS, predictor_axis
from engine.arrays import Floats
from engine.families.poisson import POISSON
from engine.fitting.fit import Fit
from engine.inference.diagnostics.cumulative import Cure
from engine.inference.diagnostics.influence import Influence
from engine.inference.diagnostics.observations import Observations
from engine.inference.diagnostics.simulation import Statistic, VarianceGroups
from engine.plots.chart import WARNING, Axis, Band, Layer, Line, Panel, Points, Rule, scaled_axis
from engine.structures.catalogue import Model

_HISTOGRAM_BARS = 20


def variance_panel(groups: VarianceGroups, fit: Fit) -> Panel:
    label = f"{fit.model.short_label}, with 95% range"
    layers: list[Layer] = [
        Band(groups.mean, groups.low, groups.high, series=fit.name, label=label),
        Line(groups.mean, groups.expected, series=fit.name, label=label),
        Points(groups.mean, groups.observed, label="Observed"),
    ]
    heights = np.r_[groups.observed, groups.expected]
    # Far below the rest, the Poisson's line would only flatten the plot.
    if fit.limit != Model(POISSON) and heights.min() < 100 * groups.mean.min():
        layers.append(Line(groups.mean, groups.mean, "dashed", label="Variance = mean"))
        heights = np.r_[heights, groups.mean]
    return Panel(tuple(layers), _log_if_wide("Fitted mean", groups.mean), _log_if_wide("Variance", heights))


def cure_panel(cure: Cure, observations: Observations) -> Panel:
    fit = observations.fit
    values = observations.along(cure.column)
    x, total, limit = np.r_[values.min(), cure.x], np.r_[0, cure.total], np.r_[cure.limit[0], cure.limit]
    layers = (Band(x, -limit, limit, series=fit.name), Rule(0), Line(x, total))
    return Panel(layers, predictor_axis(fit, cure.column, values), Axis("Cumulative residual"))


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
        evenly = np.linspace(0, n - 1, half).astype(np.intp)
        shown = np.union1d(np.argsort(-found.distances)[np.r_[: half // 5, places]], evenly)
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
