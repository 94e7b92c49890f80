"""Distributions of the count: rootograms, observed against expected, and that of one prediction."""

from collections.abc import Mapping

import numpy as np

from engine.fitting.covariance import Z_95
from engine.inference.diagnostics.frequencies import Frequencies
from engine.inference.effects.prediction import distribution
from engine.plots.chart import Axis, Band, Bars, Chart, Layer, Line, Panel, Rule
from engine.structures.catalogue import Model
from engine.structures.predictive import Predictive

_MOST_LINES = 5
_SHORT_FORMS = ((1e12, "tn"), (1e9, "bn"), (1e6, "m"))
_MOST_BARS = 45
_LONGEST_LABEL = 8


def rootograms(models: Mapping[Model, Frequencies], outcome: str) -> Chart:
    panels = tuple(_rootogram(model, counted, outcome) for model, counted in models.items())
    return Chart(panels, columns=min(len(panels), 2), share_y=True)


def frequency_chart(models: Mapping[Model, Frequencies], outcome: str) -> Chart:
    """The observed bars under each model's line, a few models to a panel."""
    first = next(iter(models.values()))
    places = np.arange(len(first.starts), dtype=np.float64)
    lines = [
        Line(places, counted.expected, "marked", series=model.name, label=model.short_label)
        for model, counted in models.items()
    ]
    bars, x = Bars(places, first.observed, label="Observed"), _count_axis(first, outcome)
    panels = tuple(
        Panel((bars, *lines[start : start + _MOST_LINES]), x, Axis("Frequency", whole=True))
        for start in range(0, len(lines), _MOST_LINES)
    )
    return Chart(panels, columns=min(len(panels), 2), share_y=True)


def _rootogram(model: Model, counted: Frequencies, outcome: str) -> Panel:
    places = np.arange(len(counted.starts), dtype=np.float64)
    top, length = np.sqrt(counted.expected), np.sqrt(counted.observed)
    # Frequencies are whole, so the limits are too; that keeps the band true where few are expected.
    reach = Z_95 * np.sqrt(counted.variance)
    most, fewest = np.round(counted.expected + reach), np.round(counted.expected - reach).clip(0)
    low, high = ((top - np.sqrt(limit)).repeat(2) for limit in (most, fewest))
    layers: tuple[Layer, ...] = (
        Bars(places, length, top - length),
        Band((places[:, None] + [-0.5, 0.5]).ravel(), low, high, series=model.name),
        Rule(0),
        Line(places, top, "marked", series=model.name),
    )
    return Panel(layers, _count_axis(counted, outcome), Axis("√ frequency"), model.short_label)


def _count_axis(counted: Frequencies, outcome: str) -> Axis:
    names = [_short(start) for start in counted.starts]
    if len(set(names)) < len(names):
        names = [f"{start:,.0f}" for start in counted.starts]
    label = outcome if (np.diff(counted.starts) == 1).all() else f"{outcome} (start of range)"
    return Axis(label, names=(*names[:-1], names[-1] + ("" if counted.starts[-1] == counted.top else "+")))


def _short(count: float) -> str:
    return next(
        (f"{count / unit:.4g}{mark}" for unit, mark in _SHORT_FORMS if count >= unit), f"{count:,.0f}"
    )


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
