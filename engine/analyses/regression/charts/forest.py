"""Ratios and their intervals, on a log scale."""

from collections.abc import Sequence

import numpy as np

from engine.inference.effects.ratios import Ratio
from engine.plots.chart import Axis, Intervals, Panel, Rule, scaled_axis


def forest_panel(ratios: Sequence[Ratio], names: Sequence[str], series: str, label: str, title: str) -> Panel:
    low, high = np.array([ratio.interval for ratio in ratios]).T
    estimates = np.array([ratio.value for ratio in ratios])
    positions = np.arange(len(ratios), dtype=np.float64)
    layers = (Rule(1.0, vertical=True), Intervals(positions, estimates, low, high, True, series=series))
    return Panel(layers, scaled_axis(label, "log"), Axis(names=tuple(names)), title)
