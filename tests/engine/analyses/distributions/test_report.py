"""The words, figures and JSON of a distribution analysis, and its command."""

import json

import numpy as np
import pytest
from scipy import stats

from engine.analyses.distributions.charts import fit_chart
from engine.analyses.records import result_record
from engine.analyses.reports import build_document, chosen_sections
from engine.cli.app import run_command
from engine.progress import Progress
from engine.report.render.text import render_text

RNG = np.random.default_rng(4)
TIMES = RNG.lognormal(2, 0.6, 400)
SITES = (np.arange(400) % 20).astype(str)


def words(result, *sections):
    keys = chosen_sections(result, sections or ["all"], brief=False)
    return " ".join(render_text(build_document(result, keys, Progress())).split())


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (TIMES, {}, "Best of those fitted: the lognormal distribution."),
        (TIMES, {"holdout": 0.25}, "(approximate p"),
        (TIMES, {"bootstrap": 3}, "too few replicates"),
        (TIMES, {"bootstrap": 19, "models": ("exponential",)}, "The exponential distribution does not fit."),
        (np.r_[TIMES, 0, 0, -1], {}, "2 zeros and 1 negative value set aside."),
        (np.r_[TIMES, 0], {}, "400 observations, after leaving out 1 zero."),
        (1 + RNG.pareto(1, 300), {}, "The likelihood has no maximum"),
        (np.full(5, 2.5), {}, "Every value is the same"),
        (TIMES, {"groups": SITES, "group": "7", "holdout": 0.25}, "against the data, group “7”"),
        (TIMES, {"groups": SITES, "group": "gone"}, "There is no group called “gone”"),
        (np.r_[TIMES, np.nan], {"groups": [*SITES, "x"], "group": "x"}, "too uniform to be ranked: “x”"),
        (RNG.binomial(9, 0.3, 200), {"models": ("poisson", "nb2", "skellam")}, "with the second mean at 0"),
        (RNG.poisson(40, 200), {}, "Counts or measurements?"),
    ],
)
def test_the_report_says_what_happened(analyse, values, options, expected):
    result = analyse(values, **options)
    assert expected in words(result)
    assert json.dumps(result_record(result, Progress()), allow_nan=False)


def test_the_methods_cite_only_what_was_run(analyse):
    plain, tested = (words(analyse(TIMES, models=("gamma",), bootstrap=n), "methods") for n in (0, 5))
    assert "Fingerprint" in plain
    assert "Stute" in tested
    assert not any(name in plain for name in ("Stute", "Vuong", "Mudholkar"))


@pytest.mark.parametrize("values", [RNG.lognormal(0, 2, 50_000), RNG.gamma(9, 1, 50_000).round(1)])
def test_the_figure_is_small_and_its_bars_are_a_density(analyse, values):
    result = analyse(values)
    group = result.groups[0]
    chart = fit_chart("y", group.tally, group.fits, result.grid, Progress())
    bars, *lines = (layer for panel in chart.panels for layer in panel.layers)
    edges = np.array([bars.position - bars.thickness / 2, bars.position + bars.thickness / 2])
    low, high = np.log10(edges) if chart.panels[0].x.scale == "log" else edges
    assert bars.length @ (high - low) == pytest.approx(1)
    assert max(len(line.x) for line in lines) < 500


def test_the_figure_of_counts_shows_their_shares_and_probabilities(analyse):
    counts = RNG.poisson(3, 300)
    group = analyse(counts, models=("poisson",)).groups[0]
    bars, line = fit_chart("y", group.tally, group.fits, None, Progress()).panels[0].layers
    assert bars.length == pytest.approx(np.bincount(counts) / 300)
    assert line.y == pytest.approx(stats.poisson.pmf(bars.position, counts.mean()))


def test_the_command_saves_a_project_that_runs_to_the_same_numbers(tmp_path, capsys):
    data, project = tmp_path / "times.csv", tmp_path / "times.countwise"
    data.write_text("time,site\n" + "".join(f"{t},s{n % 2}\n" for n, t in enumerate(TIMES)))
    options = [
        "--by",
        "site",
        "--models",
        "lognormal,gamma",
        "--bootstrap",
        "9",
        "--seed",
        "3",
        "--json",
        "-",
    ]
    assert run_command(["distributions", str(data), "time", *options, "--save", str(project)]) == 0
    first = json.loads(capsys.readouterr().out)
    assert run_command(["run", str(project), "--json", "-"]) == 0
    assert json.loads(capsys.readouterr().out)["analyses"][0]["groups"] == first["groups"]
    expected = stats.lognorm.logpdf(TIMES[::2], *stats.lognorm.fit(TIMES[::2], floc=0)).sum()
    assert first["groups"][0]["fits"][0]["loglik"] == pytest.approx(expected)
