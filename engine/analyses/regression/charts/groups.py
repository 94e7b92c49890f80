"""Groups in order, with intervals: by their estimated effect, or by their excess."""

import math

import numpy as np

from engine.arrays import Indices
from engine.fitting.covariance import Z_95
from engine.fitting.random import Modes
from engine.formula.groups import Grouping
from engine.formula.words import group_label
from engine.inference.ranking import Ranking
from engine.plots.chart import OBSERVED, Axis, Chart, Intervals, Layer, Line, Panel, Rule, scaled_axis

MOST_NAMED = 30
MOST_DRAWN = 100
_MOST_TRACED = 2_000


def caterpillar_panel(
    modes: Modes, place: int, grouping: Grouping, series: str, label: str, title: str, as_ratio: bool
) -> Panel:
    """A few groups are named down the side. Many run across by rank, with intervals at even steps."""
    order = np.argsort(modes.values[:, place], kind="stable")
    values, reach = modes.values[order, place], Z_95 * modes.se[order, place]
    ends = np.array([values, values - reach, values + reach])
    estimate, low, high = np.exp(ends.clip(-50, 50)) if as_ratio else ends
    axis, typical = scaled_axis(label, "log" if as_ratio else "linear"), float(as_ratio)
    if grouping.count <= MOST_NAMED:
        from_top = np.arange(grouping.count, dtype=float)[::-1]
        named = (Rule(typical, vertical=True), Intervals(from_top, estimate, low, high, True, series=series))
        return Panel(named, axis, Axis(names=tuple(map(grouping.label, order[::-1]))), title)
    ranks = np.arange(1.0, grouping.count + 1)
    drawn = _spaced(grouping.count, MOST_DRAWN)
    layers: list[Layer] = [
        Rule(typical),
        Intervals(ranks[drawn], estimate[drawn], low[drawn], high[drawn], series=series),
    ]
    if grouping.count > MOST_DRAWN:
        traced = _spaced(grouping.count, _MOST_TRACED)
        layers.append(Line(ranks[traced], estimate[traced], series=OBSERVED))
    return Panel(tuple(layers), Axis(f"Rank of {group_label(grouping.columns)}", whole=True), axis, title)


def excess_chart(units: Ranking, count: int, series: str, label: str) -> Chart:
    first = units.order[:count]
    places = np.arange(len(first), dtype=float)
    intervals = Intervals(
        places, units.excess[first], units.low[first], units.high[first], True, series=series
    )
    names = Axis(names=tuple(units.labels[code] for code in first))
    return Chart((Panel((Rule(0, vertical=True), intervals), Axis(label), names),), columns=1)


def _spaced(count: int, most: int) -> Indices:
    """Ranks a whole step apart, and the last."""
    return np.append(np.arange(0, count - 1, math.ceil(count / most)), count - 1)
