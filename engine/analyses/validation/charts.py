"""Scores on unseen rows, the learners' gains, importance, and predicted against observed."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from engine.analyses.validation.entries import Entry
from engine.analyses.validation.gains import Gain
from engine.analyses.validation.learners import LEARNERS
from engine.analyses.validation.splits import draw_observations
from engine.inference.scores import calibration
from engine.labels import label_of, titled
from engine.plots.chart import (
    Axis,
    Bars,
    Chart,
    Intervals,
    Layer,
    Line,
    Panel,
    Points,
    Rule,
    Scale,
    Style,
    columns_for,
    scaled_axis,
)

MOST_POINTS = 500
_MOST_BINNED = 200_000
_WIDEST_LINEAR = 8
STYLES = {
    name: Style(hue, "X", (8, 2)) for name, hue in zip(LEARNERS, cycle(("brown", "olive", "pink", "indigo")))
}


def _series(name: str) -> str | Style:
    return STYLES.get(name, name)


def _interval(place: int, estimate: float | None, low: float, high: float, name: str) -> Intervals:
    numbers = np.array([[place], [estimate], [low], [high]], float)
    return Intervals(numbers[0], numbers[1], numbers[2], numbers[3], horizontal=True, series=_series(name))


def score_chart(entries: Sequence[Entry]) -> Chart:
    """Test RMSE with its range over the folds, and training RMSE beside it."""
    tests = []
    for place, entry in enumerate(entries):
        folds = [attempt.test.rmse or 0 for attempt in entry.successes]
        tests.append(_interval(place, entry.test.rmse, min(folds), max(folds), entry.name))
    trained = np.array([entry.train.rmse for entry in entries], float)
    training = Points(trained, np.arange(0.3, len(entries), dtype=np.float64), label="Training rows")
    ends = np.array([(test.low, test.high) for test in tests])
    is_wide = ends.max() > _WIDEST_LINEAR * ends.min() > 0
    x = scaled_axis("RMSE", "log" if is_wide else "linear")
    return Chart((Panel((*tests, training), x, Axis(names=tuple(e.method.short_label for e in entries))),))


def gain_chart(gains: Sequence[Gain]) -> Chart:
    """Of gains that have an interval."""
    layers: list[Layer] = [Rule(0, vertical=True)]
    marks = np.array([[0, gain.share, *(gain.interval or ())] for gain in gains], float)
    finite = marks[np.isfinite(marks)]
    edge = finite.min() - np.ptp(finite) / 2  # for an interval without a lower end
    for place, gain in enumerate(gains):
        assert gain.share is not None
        assert gain.interval
        low, high = gain.interval
        layers.append(_interval(place, 100 * gain.share, 100 * max(low, edge), 100 * high, gain.learner.name))
    x = Axis(f"Fall in mean squared error from {gains[0].model.mention} (%)")
    return Chart((Panel(tuple(layers), x, Axis(names=tuple(g.learner.method.short_label for g in gains))),))


def importance_chart(entries: Sequence[Entry], columns: Sequence[str]) -> Chart:
    panels = []
    for entry in entries:
        lengths = np.array([entry.importance.get(column, np.nan) for column in columns])
        places = np.arange(len(columns), dtype=np.float64)
        bars = Bars(places, lengths, thickness=0.6, horizontal=True, series=_series(entry.name))
        panels.append(
            Panel(
                (bars,),
                Axis("Rise in RMSE"),
                Axis(names=tuple(map(label_of, columns))),
                entry.method.short_label,
            )
        )
    return Chart(tuple(panels), columns_for(panels))


def predicted_chart(entries: Sequence[Entry], outcome: str) -> Chart:
    """Every panel shows the same test observations."""
    plan, rng = entries[0].plan, np.random.default_rng(0)
    binned = draw_observations(plan.weights, _MOST_BINNED, rng)
    shown = np.unique(binned[draw_observations(np.ones(len(binned)), MOST_POINTS, rng)])
    y, positions = plan.y[shown], plan.sample.positions[plan.rows[shown]]
    scale: Scale = "symlog" if y.max() > max(20, _WIDEST_LINEAR * y.mean()) else "linear"
    x_axis, y_axis = scaled_axis("Predicted", scale), scaled_axis(f"Observed {titled(outcome)}", scale)
    panels = []
    for entry in entries:
        mean = entry.mean
        predicted, observed = calibration(mean[binned], plan.y[binned])
        ends = np.array([min(mean[shown].min(), predicted[0]), max(mean[shown].max(), predicted[-1])])
        layers = (
            Points(mean[shown], y, positions),
            Line(ends, ends, "dashed"),
            Line(predicted, observed, "marked", series=_series(entry.name)),
        )
        panels.append(Panel(layers, x_axis, y_axis, entry.method.short_label))
    return Chart(tuple(panels), columns_for(panels), share_y=True)
