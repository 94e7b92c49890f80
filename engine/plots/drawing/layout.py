"""Where the panels go, and how tall the chart is, from the sizes of its texts. Nothing is drawn."""

import math
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from engine.plots.chart import Chart
from engine.plots.drawing.text import NORMAL, SMALL, height_of, width_of, wrap
from engine.plots.drawing.ticks import MOST_NAME_LINES, Ticks, ticks_for

View: TypeAlias = tuple[tuple[float, float], tuple[float, float]]
"""A panel's x and y limits."""

TICK_ROOM = 5.5
LABEL_GAP = 4.0
_EDGE = 4.0
_GUTTER = 12.0
_KEY_ROOM = 24.0
_LEGEND_LINE = 13.0
_LOWEST, _LOWEST_USUAL = 40.0, 75.0


@dataclass
class Place:
    """One panel's box, with its ticks and wrapped texts. `top` is measured down from the chart's top."""

    height: float
    y_label: str
    y_ticks: Ticks
    x_ticks: Ticks = field(default_factory=Ticks)
    title: str = ""
    x_label: str = ""
    left: float = 0
    top: float = 0
    width: float = 0
    margin: float = 0
    """The room to the left, the same down a column so that the axis labels line up."""


@dataclass(frozen=True)
class Layout:
    places: list[Place]
    height: float
    legend: dict[str, str]
    """Each label as it is shown."""
    legend_columns: int


def arrange(chart: Chart, views: list[View], width: float, zoomed: list[View] | None = None) -> Layout:
    """Panels as tall as `views` need, with the ticks of `zoomed`."""
    rows, columns = chart.grid
    usual = min(0.24 * width, 220) if columns == rows == 1 else min(0.55 * width / columns, 0.2 * width, 190)
    usual = max(usual, _LOWEST_USUAL)
    layout = _arranged(chart, views, zoomed or views, width, usual)
    # The labels take the height that they need, and the panels the rest. That may wrap the labels anew.
    for _ in range(3 if chart.height else 0):
        spare = (chart.height or 0) * 72 - layout.height
        usual = max(min(place.height for place in layout.places) + spare / rows, _LOWEST)
        layout = _arranged(chart, views, zoomed or views, width, usual)
    return layout


def _arranged(chart: Chart, views: list[View], zoomed: list[View], width: float, usual: float) -> Layout:
    columns = chart.grid[1]
    places = _y_axes(chart, views, zoomed, width, usual)
    margins = [0.0] * columns
    for index, place in enumerate(places):
        beside = place.y_ticks.width + TICK_ROOM if place.y_ticks.labels else 0.0
        margins[index % columns] = max(margins[index % columns], beside + _room(place.y_label))
    right = _GUTTER / 2
    # Labels that stick out past an axis narrow the panels, which may then need other labels.
    for _ in range(4):
        panel_width = max((width - 2 * _EDGE - sum(margins) - right + _GUTTER) / columns - _GUTTER, 20)
        before = sum(margins) + right
        for index, (panel, place) in enumerate(zip(chart.panels, places, strict=True)):
            place.x_ticks = ticks_for(panel.x, zoomed[index][0], panel_width, None)
            start, end = place.x_ticks.extent()
            margins[index % columns] = max(margins[index % columns], -start)
            right = max(right, end - panel_width)
        if sum(margins) + right < before + 1:
            break
    for index, (panel, place) in enumerate(zip(chart.panels, places, strict=True)):
        column = index % columns
        place.width, place.margin = panel_width, margins[column]
        place.left = _EDGE + sum(margins[: column + 1]) + column * (panel_width + _GUTTER)
        place.title = wrap(panel.title, NORMAL, panel_width, 3, bold=True)
        under = chart.panels[index + columns] if index + columns < len(places) else None
        if not (under and under.x.label == panel.x.label and not panel.y.names):
            place.x_label = wrap(panel.x.label, NORMAL, panel_width, 3)
    legend, legend_columns = _legend(chart, width - 2 * _EDGE)
    top = _EDGE + (math.ceil(len(legend) / legend_columns) * _LEGEND_LINE + LABEL_GAP if legend else 0)
    for row in (places[first : first + columns] for first in range(0, len(places), columns)):
        top += max(SMALL / 2, *(_room(place.title) for place in row))
        for place in row:
            place.top = top
        top += max(p.height + p.x_ticks.height + _room(p.x_label) for p in row) + TICK_ROOM + _GUTTER
    return Layout(places, max(top - _GUTTER + _EDGE, 2 * _GUTTER), legend, legend_columns)


def _y_axes(chart: Chart, views: list[View], zoomed: list[View], width: float, usual: float) -> list[Place]:
    """A row of panels has the `usual` height, or else the height that gives every name its lines."""
    columns = chart.grid[1]
    name_room = 0.45 * width / (1 if len({panel.y.names for panel in chart.panels}) == 1 else columns)
    heights = [
        _names_height(panel.y.names, view[1], name_room) if panel.y.names else usual
        for panel, view in zip(chart.panels, views, strict=True)
    ]
    places = []
    for index, panel in enumerate(chart.panels):
        first = index - index % columns
        height = max(*heights[first : first + columns], usual if chart.height else 0)
        if not panel.y.names:  # beside a long list of names, a curve keeps its shape
            height = min(height, 2 * usual)
        ticks = ticks_for(panel.y, zoomed[index][1], height, name_room)
        # What the neighbour on the left says already is not repeated.
        beside = chart.panels[index - 1].y if index > first else None
        if beside and beside.names == panel.y.names and zoomed[index - 1][1] == zoomed[index][1]:
            ticks = Ticks(ticks.places)
        label = "" if beside and beside.label == panel.y.label else panel.y.label
        places.append(Place(height, wrap(label, NORMAL, height + NORMAL, 3), ticks))
    return places


def _names_height(names: tuple[str, ...], limits: tuple[float, float], room: float) -> float:
    tallest = max(height_of(wrap(name, SMALL, room, MOST_NAME_LINES) or " ", SMALL) for name in names)
    return max(30.0, abs(limits[1] - limits[0]) * (tallest + (6 if len(names) <= 8 else 2)))


def _legend(chart: Chart, room: float) -> tuple[dict[str, str], int]:
    """The labels, and the number of columns that needs the fewest lines."""
    layers = [layer for panel in chart.panels for layer in panel.layers if layer.label]
    labels = {layer.label: wrap(layer.label, SMALL, room - _KEY_ROOM) for layer in layers}
    sizes = [_KEY_ROOM + width_of(label, SMALL) + _GUTTER for label in labels.values()]
    for columns in (math.ceil(len(sizes) / lines) for lines in range(1, len(sizes))):
        if sum(max(part) for part in np.array_split(sizes, columns)) - _GUTTER <= room:
            return labels, columns
    return labels, 1


def _room(label: str) -> float:
    return height_of(label, NORMAL) + LABEL_GAP if label else 0.0
