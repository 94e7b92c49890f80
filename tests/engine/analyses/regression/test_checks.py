import re

import numpy as np
import pytest

from engine.analyses.reports import build_section
from engine.errors import Cancelled
from engine.plots.chart import Points
from engine.plots.draw import chart_bytes
from engine.progress import Progress
from engine.report.document import Figure, Table
from engine.structures.catalogue import MODELS


def blocks(result, key, kind=object):
    return [block for block in build_section(result, key, Progress()).blocks if isinstance(block, kind)]


def readings(result):
    return [figure.reading for key in ("fit", "checks") for figure in blocks(result, key, Figure)]


@pytest.mark.parametrize("name", MODELS)
def test_every_model_is_checked(regress, study, name):
    data = {column: values[:120] for column, values in study.items()}
    data["y"] = data["spiked"] + name.startswith("zt-")
    said = readings(regress(data, "y ~ x + group", models=(name,), k=3, exposure="dose"))
    assert len(said) >= 8
    assert all(said)
    assert not re.search(r"\b(nan|inf)\b", " ".join(said))


@pytest.mark.parametrize(
    ("outcome", "model", "words"),
    [
        ("poisson", "poisson", "no misfit"),
        ("nb2", "nb2", "no misfit"),
        ("zinb", "zi-nb2", "no misfit"),
        ("nb2", "poisson", "to more spread than the model allows. A negative binomial"),
        ("under", "poisson", "to less spread than the model implies. The COM-Poisson"),
        ("spiked", "nb2", "to a spike at 3. A k-inflated model with k = 3"),
        ("curved", "poisson", "to a missing curve. Fit “x” as a smooth curve"),
        ("inflated", "nb2", "to too many zeros. A zero-inflated or hurdle"),
        ("positive", "nb2", "zero-truncated"),
        ("slip", "poisson", "in row 9. Check"),
    ],
)
def test_the_summary_names_the_cause_and_what_to_try(regress, study, outcome, model, words):
    rng = np.random.default_rng(5)
    data = study | {
        "curved": rng.poisson(np.exp(2 - 0.3 * study["x"] ** 2)),
        "inflated": rng.poisson(12, 600) * (rng.random(600) > 0.2),
        "positive": 1 + rng.negative_binomial(0.7, 0.3, 600),
        "slip": np.where(np.arange(600) == 7, 400, study["poisson"]),
    }
    assert words in blocks(regress(data, f"{outcome} ~ x + group", models=(model,)), "checks")[0].text


def test_a_slight_misfit_in_many_rows_is_called_slight(regress):
    counts = np.arange(25)
    drawn = np.random.default_rng(0).negative_binomial(60, 60 / 63, 1_000_000)
    data = {"y": counts, "n": np.bincount(drawn, minlength=25)}
    result = regress(data, "y ~ 1", models=("poisson",), weights="n")
    assert "by more than chance, but by little" in readings(result)[0]
    assert "no misfit" in blocks(result, "checks")[0].text


def test_weights_give_the_results_of_repeated_rows(regress, study):
    weights = np.random.default_rng(0).integers(1, 4, 600)
    repeated = {name: values.repeat(weights) for name, values in study.items()}
    results = [
        regress(study | {"w": weights}, "zinb ~ x + dose + group | 1", models=("zinb",), weights="w"),
        regress(repeated, "zinb ~ x + dose + group | 1", models=("zinb",)),
    ]
    first, second = (blocks(result, "fit", Table) + blocks(result, "checks", Table) for result in results)
    for index in (0, 1, 3):  # frequencies, simulations and VIFs
        for a, b in zip(first[index].rows, second[index].rows, strict=True):
            assert a.cells[0] == b.cells[0]
            assert [a.cells[1], a.cells[-1]] == pytest.approx([b.cells[1], b.cells[-1]], abs=1e-4)
    assert first[2].rows[0].cells[1:4] == pytest.approx(second[2].rows[0].cells[1:4], rel=1e-4)
    # But for the last, on influence, which names a row.
    assert readings(results[0])[:3] == readings(results[1])[:3]


def test_plots_of_many_rows_are_small_and_their_points_know_their_rows(regress):
    rng, n = np.random.default_rng(0), 60_000
    x = rng.normal(size=n)
    y = rng.poisson(np.exp(x / 2))
    x[5], y[123] = np.nan, 45
    figures = blocks(regress({"y": y, "x": x}, "y ~ x", models=("poisson",)), "checks", Figure)
    layers = [layer for figure in figures for panel in figure.chart.panels for layer in panel.layers]
    assert max(len(layer.x) for layer in layers if isinstance(layer, Points)) < 800
    against_x = figures[1].chart.panels[0].layers[0]
    assert (x[against_x.rows] == against_x.x).all()
    assert against_x.rows[against_x.y.argmax()] == 123
    assert "random 10,000 of the 59,999" in figures[1].caption
    assert "row 125 (45," in figures[0].reading


def test_a_partial_result_with_a_level_of_zeros_can_be_drawn(regress, study):
    partial = []
    data = study | {"y": study["nb2"] * (study["group"] != "c")}
    regress(data, "y ~ x + group", on_partial=partial.append, models=("nb2", "poisson"))
    figures = blocks(partial[0], "fit", Figure) + blocks(partial[0], "checks", Figure)
    assert len(figures) == 8
    assert all(chart_bytes(figure.chart, "svg").startswith(b"<?xml") for figure in figures)


def test_a_saturated_model_has_nothing_to_check(regress):
    result = regress(
        {"y": [4, 9], "arm": ["a", "b"], "years": [50, 70]}, "y ~ arm", models=("poisson",), exposure="years"
    )
    assert "too little is left" in blocks(result, "checks")[0].text
    assert "Too few observations are left over" in str(blocks(result, "summary"))
    assert len(blocks(result, "fit", Figure)) == 2


@pytest.mark.parametrize("key", ["fit", "checks"])
def test_cancel_stops_a_section(regress, study, key):
    result = regress(study, "nb2 ~ x", models=("nb2",))
    progress = Progress(lambda *_: progress.cancel())
    with pytest.raises(Cancelled):
        build_section(result, key, progress)
