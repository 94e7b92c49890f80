import io

import numpy as np
import pytest
from matplotlib.image import imread

from engine.plots.chart import WARNING, Axis, Band, Bars, Chart, Intervals, Line, Panel, Points, Rule
from engine.plots.draw import chart_bytes
from engine.plots.palette import look
from engine.plots.restyle import restyled
from engine.plots.style import FigureStyle

X = np.arange(5.0)
MODELS = ("poisson", "nb2", "nb1", "zi-poisson", "zi-nb2")
LINES = Panel(
    (Line(X, X, label="Observed"), *(Line(X, X + i, series=m, label=m) for i, m in enumerate(MODELS))),
    Axis("age"),
    Axis("visits"),
)
OTHERS = Panel(
    (
        Bars(X, 100 * X, series="nb2"),
        Band(X, X, 50 * X, series="nb1"),
        Intervals(X, X, X - 9, X + 9, series="poisson"),
        Points(X, 20 * X, series=WARNING),
        Rule(3, series=WARNING),
    ),
    Axis("income"),
    Axis("visits"),
)
CHART = Chart((LINES, OTHERS), share_y=True)


def pixels(chart):
    return imread(io.BytesIO(chart_bytes(chart, "png")))[..., :3]


def test_grey_has_no_colour_and_each_line_keeps_a_look_of_its_own():
    grey = restyled(CHART, FigureStyle("", grey=True))
    assert np.ptp(pixels(CHART), axis=2).max() > 0.5
    assert np.ptp(pixels(grey), axis=2).max() == 0
    looks = [look(layer.series) for layer in grey.panels[0].layers]
    assert len({each.dashes for each in looks}) == len(looks)
    assert len({each.marker for each in looks[1:]}) == len(MODELS)


def test_bars_that_the_legend_singles_out_differ_from_the_others_in_grey():
    layers = (Bars(X, X, series="nb2"), Bars(X + 5, X, series=WARNING, label="Outside the range"))
    (panel,) = restyled(Chart((Panel(layers),)), FigureStyle("", grey=True)).panels
    assert len({look(layer.series).colour for layer in panel.layers}) == 2


@pytest.mark.parametrize(("width", "height"), [(85, 120), (160, 50), (190, 200)])
def test_a_figure_has_the_size_that_was_asked_for(width, height):
    shape = pixels(restyled(CHART, FigureStyle("", width=width, height=height))).shape
    assert np.array(shape[:2]) / 300 * 25.4 == pytest.approx([height, width], abs=0.5)


def test_names_keep_their_room_in_a_figure_that_is_too_low():
    names = tuple(f"site {place}" for place in range(30))
    chart = Chart((Panel((Points(X, X),), y=Axis(names=names)),))
    svg = chart_bytes(restyled(chart, FigureStyle("", height=40)), "svg").decode()
    assert all(f">{name}<" in svg for name in names)


def test_a_new_title_replaces_only_the_one_it_was_written_for():
    chart = restyled(CHART, FigureStyle("", (("age", "Age (years)"), ("sex", "Sex"), ("visits", ""))))
    assert chart.titles == ["Age (years)", "income"]


def test_a_panel_alone_has_its_own_axis_titles_and_the_shared_scale():
    svg = chart_bytes(CHART, "svg", panel=0).decode()
    assert all(f">{word}<" in svg for word in ("age", "visits", "400"))
    assert "income" not in svg


def test_a_size_that_cannot_be_drawn_is_refused():
    with pytest.raises(ValueError, match="between 70 and 190"):
        FigureStyle("", width=0)
