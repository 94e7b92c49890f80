"""Histograms and box plots."""

from collections.abc import Sequence

import numpy as np

from engine.analyses.describe.run import Bins
from engine.arrays import Floats
from engine.data.tally import Tally
from engine.plots.chart import ACCENT, Axis, Bars, Boxes, Layer, Panel, Points, scaled_axis

_MOST_OUTLIERS = 150
_LONG_TAIL = 12


def histogram(binned: Bins, label: str) -> Panel:
    frequency = Axis("Frequency", whole=True)
    if binned.widening:
        bars = Bars(np.arange(len(binned.frequencies), dtype=np.float64), binned.frequencies)
        return Panel((bars,), Axis(f"{label} (in widening ranges)", names=binned.labels), frequency)
    widths = np.diff(binned.edges)
    middles = binned.edges[:-1] + (widths - binned.whole) / 2
    apart = binned.whole and (widths == 1).all()
    bars = Bars(middles, binned.frequencies, thickness=0.8 if apart else widths)
    return Panel((bars,), Axis(label, whole=binned.whole), frequency)


def box_plot(groups: Sequence[Tally], names: Sequence[str], group_label: str, label: str) -> Panel:
    """A box for each group, none of them empty, with its mean and the values beyond its whiskers."""
    positions = np.arange(len(groups), dtype=np.float64)
    summaries = np.array([group.box() for group in groups])
    outliers = [_outliers(group, box[0], box[-1]) for group, box in zip(groups, summaries, strict=True)]
    layers: tuple[Layer, ...] = (
        Boxes(positions, summaries),
        Points(np.repeat(positions, [len(values) for values in outliers]), np.concatenate(outliers)),
        Points(positions, np.array([group.mean for group in groups]), series=ACCENT, label="Mean"),
    )
    whole = all(group.is_counts for group in groups)
    highest = max(group.values[-1] for group in groups)
    # On a linear scale, one count in the thousands would flatten every box.
    if whole and highest > _LONG_TAIL * max(float(np.median(summaries[:, 3])), 4):
        y = scaled_axis(label, "symlog")
    else:
        y = Axis(label, whole=whole)
    return Panel(layers, Axis(group_label, names=tuple(names)), y)


def _outliers(group: Tally, low: float, high: float) -> Floats:
    """Where there are many, the most extreme on each side and an even selection of the rest."""
    beyond = group.values[(group.values < low) | (group.values > high)]
    if len(beyond) <= _MOST_OUTLIERS:
        return beyond
    spread = beyond[:: len(beyond) * 3 // _MOST_OUTLIERS]
    return np.unique(np.concatenate([beyond[: _MOST_OUTLIERS // 3], spread, beyond[-_MOST_OUTLIERS // 3 :]]))
