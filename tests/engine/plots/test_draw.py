import copy
import runpy
import shutil
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from engine.families import registry
from engine.plots import palette
from engine.plots.chart import Axis, Band, Bars, Boxes, Chart, Intervals, Line, Panel, Points, Rule
from engine.plots.draw import chart_bytes, chart_height, chart_pages, draw_chart
from engine.plots.drawing.ticks import ticks_for
from engine.progress import Progress
from engine.structures.catalogue import STRUCTURES

pytestmark = pytest.mark.filterwarnings("error")

X = np.arange(25.0)
LONG = tuple(f"household_income_before_tax_and_transfers_in_the_previous_year[{i}]" for i in range(25))
INTERACTIONS = (
    "region_of_usual_residence: South West peninsula including the Isles of Scilly vs East of England"
    " × income, per doubling (at sex F, age 45)",
    "little title: illicit refill titles still fill it, till it is filled, little by little",
    "1111111111 " * 6,
    "rrrr tttt cccc ssss " * 5,
)


def one(*layers, **axes):
    return Chart((Panel(layers, **axes),))


def forest(names):
    at = np.arange(len(names), dtype=float)
    layer = Intervals(at, 1 + at, 0.5 + at, 2 + at, horizontal=True)
    return one(layer, Rule(1, vertical=True), x=Axis("Rate ratio", "log"), y=Axis(names=names))


def drawn(chart, width=6.3, zoom=None, dpi=104):
    figure = draw_chart(chart, width, zoom=zoom)
    figure.set_dpi(dpi)
    FigureCanvasAgg(figure).draw()
    return figure


def texts(figure):
    return [
        text for part in figure.artists + figure.legends for text in part.findobj(Text) if text.get_text()
    ]


def words(figure):
    return [text.get_text() for text in texts(figure)]


def svg_words(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


CROWDED = {
    "forest": forest(LONG),
    "interactions": forest(INTERACTIONS),
    "levels": one(Bars(X, X), x=Axis("Site", names=LONG)),
    "legend": one(*(Line(X, X * i, series=f"m{i}", label=f"Zero-inflated model {i}") for i in range(12))),
    "dates": one(Line(19_000 + X, X * 1e5), x=Axis("Day", "date"), y=Axis(LONG[0])),
    "slanted": one(Bars(X[:8], X[:8]), x=Axis("Region", names=LONG[:8])),
    "panels": Chart(tuple(Panel((Points(X * 1e5, -X * 1e-9),), Axis(n), Axis("y"), n) for n in LONG[:3])),
}


@pytest.mark.parametrize(("width", "dpi"), [(4, 104), (6.3, 130), (9, 104)])
@pytest.mark.parametrize("name", CROWDED)
def test_no_text_is_clipped_or_covers_data_or_other_text(name, width, dpi):
    figure = drawn(CROWDED[name], width, dpi=dpi)
    assert texts(figure)
    for text in texts(figure):
        box = text.get_window_extent()
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), text
        assert not any(box.overlaps(axes.bbox) for axes in figure.axes), text
    upright = [text for text in texts(figure) if text.get_rotation() % 90 == 0]
    for first, second in combinations(upright, 2):
        assert not first.get_window_extent().overlaps(second.get_window_extent()), (first, second)


@pytest.mark.parametrize("scale", ["linear", "log", "symlog"])
def test_each_number_stands_where_its_value_is(scale):
    figure = drawn(one(Points(X**3 + 0.1, X), x=Axis(scale=scale), y=Axis(names=("a",))))
    numbers = [text for text in texts(figure) if text.get_text() != "a"]
    assert len(numbers) >= 4
    for text in numbers:
        box = text.get_window_extent()
        place = figure.axes[0].transData.transform((float(text.get_text().replace(",", "")), 0))[0]
        assert (box.x0 + box.x1) / 2 == pytest.approx(place, abs=1)


def test_names_run_from_the_top_and_years_are_years():
    figure = drawn(
        one(Points(np.array([18_200.0, 19_400]), X[:2]), x=Axis(scale="date"), y=Axis(names=("a", "b")))
    )
    heights = {text.get_text(): text.get_window_extent().y0 for text in texts(figure)}
    assert heights["a"] > heights["b"]
    assert {"2020", "2023"} <= set(heights)


@pytest.mark.parametrize(
    ("ends", "scale", "label"),
    [((1e-290, 1e290), "log", "10⁻¹⁸⁰"), ((7e9, 7e9 + 1), "linear", "7×10⁹"), ((-0.3, 0.3), "linear", "0.0")],
)
def test_extreme_ranges_get_true_and_distinct_labels(ends, scale, label):
    labels = words(drawn(one(Points(X[:2], np.array(ends)), x=Axis(names=("a", "b")), y=Axis(scale=scale))))
    assert label in labels
    assert "0" not in labels
    assert len(set(labels)) == len(labels)


def test_a_forest_plot_shows_long_names_in_full():
    shown = {"".join(word.split()) for word in words(drawn(forest(INTERACTIONS)))}
    assert {"".join(name.split()) for name in INTERACTIONS} <= shown


def test_panels_that_share_an_axis_zoom_together_and_keep_their_height():
    chart = Chart((Panel((Points(X, X),)),) * 2, share_y=True)
    figure = drawn(chart, zoom={1: ((2, 3), (4, 5))})
    assert [axes.get_ylim() for axes in figure.axes] == [(4, 5), (4, 5)]
    assert figure.axes[0].get_xlim()[1] > 24
    assert figure.get_figheight() == pytest.approx(chart_height(chart))


def test_a_zoom_between_two_powers_of_ten_still_has_numbers():
    assert {"120", "200"} <= set(ticks_for(Axis(scale="symlog"), (101, 212), 300, None).labels)


def test_labels_follow_a_zoom():
    figure = drawn(one(Points(X, X)), zoom={0: ((1_000_000.1, 1_000_000.5), (0, 24))})
    assert "1,000,000.3" in words(figure)


@given(
    st.lists(st.floats(-1e30, 1e30) | st.sampled_from([np.nan, np.inf, -np.inf, 0.0]), max_size=4),
    st.sampled_from(["linear", "log", "symlog"]),
)
def test_every_value_that_the_scale_can_place_is_in_view(values, scale):
    y = np.array(values, dtype=float)
    x = X[: len(y)]
    layers = (
        Points(x, y),
        Line(x, y),
        Band(x, y, y),
        Bars(x, y),
        Intervals(x, y, y, y),
        Boxes(x, np.tile(y, (5, 1)).T),
    )
    low, high = drawn(one(*layers, y=Axis(scale=scale))).axes[0].get_ylim()
    placed = y[np.isfinite(y) & ((y > 1e-290) | (scale != "log"))]
    assert low < high
    assert np.all((low <= placed) & (placed <= high))


def test_text_stays_text_and_settings_stay_as_they_were():
    label = r"_$\nonsense$ <b> & Случаи"
    before = dict(matplotlib.rcParams)
    chart = one(Bars(X[:1], X[:1], label=label), x=Axis(label + "\0", names=(label,)), title=label)
    assert svg_words(chart_bytes(chart, "svg")).count(label) == 4
    assert chart_bytes(chart, "png").startswith(b"\x89PNG")
    assert dict(matplotlib.rcParams) == before


def test_a_tall_chart_is_cut_into_pages_that_hold_each_name_once():
    names = tuple(f"region[{i}]" for i in range(100))
    pages = list(chart_pages(forest(names), "svg", Progress()))
    assert len(pages) > 1
    assert tuple(word for page in pages for word in svg_words(page) if word in names) == names


def test_a_new_family_gets_a_colour_that_no_other_family_has(monkeypatch):
    added = copy.copy(registry.POISSON)
    added.name = "added"
    monkeypatch.setattr(registry, "FAMILIES", (*registry.FAMILIES, added))
    look = runpy.run_path(palette.__file__)["look"]
    for structure in STRUCTURES:
        looks = [look(structure.prefix + family.name) for family in registry.FAMILIES]
        assert len({each.colour for each in looks}) == len(looks)
        assert len({(each.marker, each.dashes) for each in looks}) == 1


@given(st.floats(-4e5, 1e6), st.floats(-2.5, 5))
def test_dates_have_distinct_labels_at_any_zoom(start, log_days):
    ticks = ticks_for(Axis(scale="date"), (start, start + 10**log_days), 400, None)
    assert len(set(ticks.labels)) == len(ticks.labels) > 0


@pytest.mark.parametrize(
    ("language", "name"),
    [("th", "จำนวนผู้ป่วย"), ("zh-cn", "患者数"), ("hi", "रोगियों"), ("ar", "المرضى"), ("he", "חולים")],
)
def test_a_script_is_drawn_in_a_font_that_the_computer_has(language, name):
    if not (shutil.which("fc-list") and subprocess.check_output(["fc-list", f":lang={language}"])):
        pytest.skip("no font for this script")
    # matplotlib warns of each letter that it draws as a box, and warnings are errors here.
    figure = drawn(one(Bars(X[:1], X[:1], label=name), x=Axis(f"{name} (n)", names=(name,)), title=name))
    assert words(figure).count(name) == 3
