import numpy as np
import pytest

from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.reports import build_section
from engine.analyses.run import run_analysis
from engine.data.dataset import Column, Dataset, Kind
from engine.plots.draw import chart_bytes
from engine.progress import Progress
from engine.report.document import Figure

SPECIES = tuple(f"species {letter}" for letter in "ABCDEFGHIJKLMNOPQR")


def figures(keys, **options):
    rng, codes = np.random.default_rng(1), np.arange(360.0) % len(SPECIES)
    columns = (
        Column("y", Kind.COUNT, rng.negative_binomial(2, 0.4, 360).astype(float)),
        Column("species", Kind.CATEGORY, codes, SPECIES),
        Column("x", Kind.NUMBER, rng.normal(size=360)),
    )
    result = run_analysis(Dataset("t", columns, np.arange(2, 362)), RegressionSpec(**options), Progress())
    blocks = (block for key in keys for block in build_section(result, key, Progress()).blocks)
    return [block for block in blocks if isinstance(block, Figure)]


@pytest.mark.parametrize("section", ["describe", "effects", "checks"])
def test_a_figure_of_a_category_names_every_level(section):
    drawn = figures([section], formula="y ~ species + x", models=("poisson", "nb2"))
    pictures = [svg for own in drawn if "species A" in (svg := chart_bytes(own.chart, "svg").decode())]
    assert pictures
    assert all(f">{name}<" in svg for svg in pictures for name in SPECIES)


def test_figures_keep_their_names_under_another_model():
    sections = ["estimates", "effects", "fit"]
    first = [own.name for own in figures(sections, formula="y ~ x", models=("poisson", "nb2"))]
    second = [own.name for own in figures(sections, formula="y ~ x + species", models=("nb1", "nb2"))]
    assert first == second
    assert len(set(first)) == len(first)
