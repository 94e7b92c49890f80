"""A chart as the user wants it: with other titles, at another size, or in grey."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from engine.plots.chart import OBSERVED, Bars, Chart, Layer, Line, Panel, Points, Style
from engine.plots.style import MM_PER_INCH, FigureStyle

_NARROWEST_PANEL = 50
"""Millimetres, with its labels."""
_MARKERS = "os^DvPX*<>"
_DASHES = ((), (6, 1.6), (1.1, 1.3), (6, 1.3, 1.1, 1.3), (2.6, 1.3), (6, 1.2, 1.1, 1.2, 1.1, 1.2))


def restyled(chart: Chart, style: FigureStyle) -> Chart:
    if style == FigureStyle(style.figure):
        return chart
    words = dict(style.titles)

    def retitled(panel: Panel) -> Panel:
        x, y = (replace(axis, label=words.get(axis.label, axis.label)) for axis in (panel.x, panel.y))
        return replace(panel, x=x, y=y, title=words.get(panel.title, panel.title))

    chart = replace(chart, panels=tuple(map(retitled, _in_grey(chart) if style.grey else chart.panels)))
    if style.width:
        columns = min(chart.columns, style.width // _NARROWEST_PANEL)
        chart = replace(chart, width=style.width / MM_PER_INCH, columns=columns)
    return replace(chart, height=style.height / MM_PER_INCH) if style.height else chart


def _in_grey(chart: Chart) -> list[Panel]:
    """A legend holds for all panels. Without one, each panel may start again from a plain black line."""
    layers = [layer for panel in chart.panels for layer in panel.layers]
    has_legend = any(layer.label for layer in layers)
    panels = []
    for panel in chart.panels:
        styles = _grey_styles(layers if has_legend else panel.layers)
        panels.append(replace(panel, layers=tuple(_greyed(layer, styles) for layer in panel.layers)))
    return panels


def _grey_styles(layers: Sequence[Layer]) -> dict[str | Style, Style]:
    """Each series gets a marker and dashes of its own, and none that the observed data have."""
    observed = [layer for layer in layers if layer.series == OBSERVED]
    has_line = any(map(_is_solid_line, observed))
    has_points = any(isinstance(layer, Points) for layer in observed)
    series = dict.fromkeys(layer.series for layer in layers if layer.series != OBSERVED)
    markers, dashes = _MARKERS[1:] if has_points else _MARKERS, _DASHES[1:] if has_line else _DASHES
    shades = ("black",) if has_points else ("black", "ash")
    return dict(zip(series, map(Style, cycle(shades), cycle(markers), cycle(dashes)), strict=False))


def _is_solid_line(layer: Layer) -> bool:
    """A line with no point to draw only sets an axis's range."""
    return isinstance(layer, Line) and layer.style != "dashed" and bool(np.isfinite(layer.x + layer.y).any())


def _greyed(layer: Layer, styles: dict[str | Style, Style]) -> Layer:
    if layer.series == OBSERVED:
        # Dark points would hide a black line.
        return replace(layer, series=Style("ash")) if isinstance(layer, Points) else layer
    if isinstance(layer, Bars):  # those in the legend must stand out from the rest
        return replace(layer, series=Style("black" if layer.label else "ash"))
    return replace(layer, series=styles[layer.series])
