"""The mean along one predictor, in a colour for each level of another."""

from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np

from engine.analyses.regression.charts.effects import HEADROOM, central, sweep_of
from engine.arrays import Floats
from engine.fitting.fit import Fit
from engine.inference.effects.delta import lowest_mean
from engine.inference.effects.interactions import Interaction
from engine.inference.effects.marginal import Curve, mean_curve, plotted_population, with_values
from engine.labels import titled
from engine.plots.chart import Axis, Band, Chart, Intervals, Layer, Line, Panel, Style
from engine.progress import Progress

_STYLES = (
    Style("blue"),
    Style("vermilion", "s", (5, 1.5)),
    Style("green", "^", (1.2, 1.2)),
    Style("wine", "D", (5, 1.3, 1.2, 1.3)),
    Style("orange", "v", (2.5, 1.3)),
    Style("indigo", "P", (8, 2)),
)
_MOST_IN_ONE_PANEL = 4
_MOST_NAMES_ACROSS = 8


def cell_chart(
    fit: Fit, found: Interaction, strata: Sequence[str], levels: Sequence[str], title: str, factor: float
) -> Chart | None:
    """Of a category. The longer of the two lists of names goes along the axis."""
    means = [own.means.means for own in found.strata if own.means]
    # Strata × (mean, low, high) × levels
    cells = factor * np.array([[own.values, *own.interval_above(lowest_mean(fit))] for own in means])
    if np.isnan(cells[:, 0]).all():
        return None
    cells = np.minimum(cells, HEADROOM * np.nanmax(cells[:, 0]))
    along, names, series, lines = found.within, strata, levels, cells.transpose(2, 1, 0)
    split = found.column
    if len(levels) > len(strata):
        along, split, names, series, lines = found.column, found.within, levels, strata, cells
    category, mean = Axis(titled(along), names=tuple(names)), Axis(title)
    is_long, places = len(names) > _MOST_NAMES_ACROSS, np.arange(len(names), dtype=float)
    axes = (mean, category) if is_long else (category, mean)
    nowhere, reach = np.full(2, np.nan), np.array([0, np.nanmax(cells)])
    scale = Line(reach, nowhere) if is_long else Line(nowhere, reach)  # it starts the axis at zero

    def dots(line: Floats, shift: float, style: Style, label: str) -> Intervals:
        return Intervals(places + shift, line[0], line[1], line[2], is_long, series=style, label=label)

    if len(series) > len(_STYLES):
        panels = (
            Panel((scale, dots(line, 0.0, _STYLES[0], "")), *axes, f"{titled(split)}: {name}")
            for name, line in zip(series, lines, strict=True)
        )
        return Chart(tuple(panels))
    shifts = min(0.15 * len(series), 0.7) * ((np.arange(len(series)) + 0.5) / len(series) - 0.5)
    layers = (
        dots(line, shift, style, f"{titled(split)}: {name}")
        for name, line, shift, style in zip(series, lines, shifts, _STYLES, strict=False)
    )
    return Chart((Panel((scale, *layers), *axes),), columns=1)


def curve_chart(
    fit: Fit, found: Interaction, strata: Sequence[str], title: str, factor: float, progress: Progress
) -> Chart | None:
    """Of a number. Many bands would hide one another, so then each has a panel."""
    rows = plotted_population(fit)
    if not (sweep := sweep_of(fit, found.column, central(rows, found.column), 0)):
        return None
    curves = {}
    for name, stratum in zip(strata, found.strata, strict=True):
        own = with_values(fit, rows, found.within, stratum.at)
        curve = mean_curve(fit, own, found.column, sweep.values, progress).times(factor)
        if np.isfinite(curve.mean).sum() > 1:
            curves[f"{titled(found.within)}: {name}"] = curve
    if not curves:
        return None
    ceiling = HEADROOM * max(np.nanmax(curve.mean) for curve in curves.values())

    def layers(curve: Curve, style: Style, label: str) -> Iterator[Layer]:
        yield Band(
            sweep.x,
            np.minimum(curve.low, ceiling),
            np.minimum(curve.high, ceiling),
            series=style,
            label=label,
        )
        yield Line(sweep.x, curve.mean, series=style, label=label)

    zero = Line(np.full(1, np.nan), np.zeros(1))
    if len(curves) > _MOST_IN_ONE_PANEL:
        panels = (
            Panel((zero, *layers(own, _STYLES[0], "")), sweep.axis, Axis(title), name)
            for name, own in curves.items()
        )
        return Chart(tuple(panels), columns=3, share_y=True)
    every = (
        one for (name, own), style in zip(curves.items(), cycle(_STYLES)) for one in layers(own, style, name)
    )
    return Chart((Panel((zero, *every), sweep.axis, Axis(title)),), columns=1)
