import numpy as np
import pytest

from engine.analyses.reports import build_document, build_section, chosen_sections
from engine.plots.chart import Band, Line, Points
from engine.plots.draw import chart_bytes
from engine.progress import Progress
from engine.report.document import Figure, Notice, Offer
from engine.report.render.text import render_text


def blocks(result, key, kind):
    return [block for block in build_section(result, key, Progress()).blocks if isinstance(block, kind)]


def layers(panel, kind):
    return [layer for layer in panel.layers if isinstance(layer, kind)]


def test_the_fitted_curve_is_the_average_prediction_and_is_in_the_default_report(data, regress):
    result = regress(data, "y ~ x + g | x", "poisson", "nb2", "nb1", "zip", "zinb", "hurdle-nb2")
    assert "effects" in chosen_sections(result, (), brief=False)
    (panel, *_), fit = blocks(result, "effects", Figure)[0].chart.panels, result.focus
    line, band = layers(panel, Line)[0], layers(panel, Band)[0]
    assert len(layers(panel, Band)) == 4
    assert line.series == fit.name
    expected = [fit.predictive(fit.sample.frame.with_column("x", x)).mean().mean() for x in line.x]
    np.testing.assert_allclose(line.y, expected)
    assert ((band.low < line.y) & (line.y < band.high)).all()


def test_plots_of_many_rows_stay_small_and_true(regress):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 80_000))
    result = regress({"y": rng.poisson(np.exp(0.5 * x + 0.3 * z)), "x": x, "z": z}, "y ~ x + z")
    figure = blocks(result, "effects", Figure)[0]
    (points,), line = layers(figure.chart.panels[0], Points), layers(figure.chart.panels[0], Line)[0]
    assert len(points.x) == 1_500
    assert "random 1,500" in figure.reading
    np.testing.assert_array_equal(points.x, x[points.rows])
    np.testing.assert_allclose(line.y, np.exp(0.5 * line.x + 0.3**2 / 2), rtol=0.03)


def test_observed_counts_are_put_on_the_footing_of_the_curve_when_exposure_varies(data, regress):
    rates = blocks(regress(data, "y ~ x", exposure="time", per=100), "effects", Figure)[0].chart.panels[0]
    (points,) = layers(rates, Points)
    np.testing.assert_allclose(points.y, (100 * data["y"] / data["time"])[points.rows])
    assert rates.y.label.startswith("y per 100 time")
    logged = data | {"log_time": np.log(data["time"])}
    figure = blocks(regress(logged, "y ~ x", offset="log_time"), "effects", Figure)[0]
    (points,) = layers(figure.chart.panels[0], Points)
    np.testing.assert_allclose(points.y, (data["y"] / data["time"] * data["time"].mean())[points.rows])
    assert "rescaled" in figure.reading


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ g * h", "y ~ x + twice", "y ~ x * g", "y ~ one"])
def test_awkward_formulas_are_drawn_and_printed(data, regress, formula):
    more = {"h": np.where(data["x"] > 0, "v", "u"), "twice": 2 * data["x"], "one": np.full(500, "k")}
    result = regress(data | more, formula, "poisson", "zinb", at=((),))
    text = render_text(build_document(result, ["effects", "predict"], Progress()))
    assert "nan" not in text
    assert ("not determined" in text) == ("twice" in formula)
    assert all(chart_bytes(figure.chart, "svg") for figure in blocks(result, "effects", Figure))


def test_the_predict_section_prints_nothing_until_asked_and_survives_a_bad_case(data, regress):
    empty = build_section(regress(data, "y ~ x"), "predict", Progress())
    assert {type(block) for block in empty.blocks} == {Offer}
    result = regress(data, "y ~ x + g", at=((("g", "gone"),), (("x", "50"),)))
    assert [notice.lead for notice in blocks(result, "predict", Notice)] == ["Case 1:", "Case 2:"]
    assert [panel.title for panel in blocks(result, "predict", Figure)[0].chart.panels] == ["Case 2"]
