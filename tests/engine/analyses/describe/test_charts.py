import numpy as np

from engine.analyses.describe.charts import box_plot, histogram
from engine.analyses.describe.run import bins
from engine.data.tally import Tally


def test_small_counts_have_a_bar_each():
    (bars,) = histogram(bins(Tally.of(np.array([0.0, 2, 2, np.nan]), np.array([5.0, 1, 2, 9]))), "y").layers
    assert (bars.position.tolist(), bars.length.tolist()) == ([0, 1, 2], [5, 0, 3])


def test_a_long_tail_stays_legible_and_small():
    values = np.random.default_rng(0).negative_binomial(0.2, 0.0005, 200_000).astype(float)
    panel = histogram(bins(Tally.of(values, None)), "y")
    assert len(panel.x.names) < 20
    assert panel.layers[0].length[0] == (values == 0).sum()
    boxes = box_plot([Tally.of(values)], ["all"], "", "y")
    assert boxes.y.scale == "symlog"
    assert len(boxes.layers[1].y) < 200
    assert boxes.layers[1].y.max() == values.max()
