"""The predicted distribution of the count for one set of values."""

import numpy as np

from engine.inference.effects.prediction import distribution
from engine.plots.chart import Axis, Bars, Panel
from engine.structures.predictive import Predictive

_MOST_BARS = 45
_LONGEST_LABEL = 8


def distribution_panel(
    row: Predictive, interval: tuple[float, float], series: str, outcome: str, title: str
) -> Panel:
    """Bars that reach into the prediction interval take the model's colour."""
    found = distribution(row, _MOST_BARS)
    heights, places = found.probabilities[:, 0], np.arange(len(found.starts), dtype=float)
    inside = (found.ends >= interval[0]) & (found.starts <= interval[1])
    layers = (
        Bars(places[inside], heights[inside], series=series, label="In the 95% prediction interval"),
        Bars(places[~inside], heights[~inside], label="Outside it"),
    )
    axis = Axis(outcome, names=found.labels)
    if max(map(len, found.labels)) > _LONGEST_LABEL:
        names = [f"{start:,.0f}" for start in found.starts]
        if found.starts[1] - found.starts[0] > found.starts[-1] - found.starts[-2]:
            names[0] = f"< {names[1]}"
        axis = Axis(f"{outcome} (start of each range)", names=tuple(names))
    return Panel(tuple(bars for bars in layers if len(bars.position)), axis, Axis("Probability"), title)
