"""A spline as the ratio against its column's median, with a pointwise band."""

from collections.abc import Mapping

import numpy as np

from engine.data.dataset import Kind
from engine.inference.effects.curves import Stratum, grid
from engine.labels import titled
from engine.plots.chart import Axis, Band, Line, Panel, Rule, scaled_axis

_POINTS = 80
# A band that runs this many times past the curves would flatten them.
_HEADROOM = 3


def curve_panels(strata: Mapping[str, Stratum], label: str) -> list[Panel]:
    """One for each stratum, under its title, and all on one scale."""
    first = next(iter(strata.values()))
    fit, values = first.fit, grid(first.fit, first.column, _POINTS)
    x, curves = np.array(values), {}
    for title, stratum in strata.items():
        found = stratum.ratios(values)
        if any(found):
            lines = np.array([(own.value, *own.interval) if own else (np.nan,) * 3 for own in found])
            lines[np.isclose(x, stratum.median, rtol=0, atol=1e-9 * np.ptp(x))] = 1
            curves[title] = lines.T
    if not curves:
        return []
    every = np.hstack(list(curves.values()))
    bottom = max(np.nanmin(every), np.nanmin(every[0]) / _HEADROOM)
    top = min(np.nanmax(every), np.nanmax(every[0]) * _HEADROOM)
    kind = fit.sample.dataset.column(first.column).kind
    across = Axis(titled(first.column), "date" if kind is Kind.DATE else "linear", whole=kind is Kind.COUNT)
    scale = Line(np.full(2, np.nan), np.array([bottom, top]))  # draws nothing
    return [
        Panel(
            (
                scale,
                Rule(1.0),
                Band(x, low.clip(bottom), high.clip(max=top), series=fit.name),
                Line(x, ratio, series=fit.name),
            ),
            across,
            scaled_axis(label, "log"),
            title,
        )
        for title, (ratio, low, high) in curves.items()
    ]
