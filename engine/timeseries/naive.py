"""The yardstick of Hyndman and Koehler's (2006) MASE: how far “the same as last time” misses."""

import numpy as np

from engine.arrays import Floats
from engine.formula.sample import Sample
from engine.timeseries.readings import Readings
from engine.timeseries.timeline import Timeline


@np.errstate(all="ignore")
def naive_errors(timeline: Timeline | None, train: Sample, rows: Sample) -> Floats | None:
    """For each of `rows`, the mean absolute change from step to step of its series, up to the end of `train`.

    None unless every row has one above zero.
    """
    if not timeline or timeline.repeats:
        return None
    size, last = len(timeline.names), np.full(len(timeline.names), -1)
    np.maximum.at(last, timeline.series_of(train), timeline.steps_of(train))
    y = timeline.dataset.column(train.formula.outcome).values[timeline.positions]
    counts = Readings.ratio(y, np.ones(len(y)), timeline.steps, timeline.series)
    changes = counts.where(counts.steps <= last[counts.series]).changes()
    means = np.bincount(changes.series, np.abs(changes.values), size) / np.bincount(
        changes.series, minlength=size
    )
    errors = means[timeline.series_of(rows)]
    return errors if (errors > 0).all() else None
