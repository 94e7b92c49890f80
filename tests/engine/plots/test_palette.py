from itertools import combinations

import numpy as np
import pytest
from matplotlib.colors import to_rgb

from engine.analyses.distributions.charts import STYLES as DISTRIBUTION_STYLES
from engine.analyses.distributions.fitting.catalogue import DISTRIBUTIONS
from engine.analyses.validation.charts import STYLES as LEARNER_STYLES
from engine.analyses.validation.spec import ALL_LEARNERS
from engine.plots.palette import _STYLES, look, theme
from engine.structures.catalogue import MODELS

SERIES = list(dict.fromkeys([*MODELS, *ALL_LEARNERS, *DISTRIBUTIONS]))
STYLES = _STYLES | LEARNER_STYLES | DISTRIBUTION_STYLES
# Viénot, Brettel and Mollon's projections of linear RGB.
EYES = {
    "usual": np.eye(3),
    "protan": [[0.11238, 0.88762, 0], [0.11238, 0.88762, 0], [0.00401, -0.00401, 1]],
    "deutan": [[0.29275, 0.70725, 0], [0.29275, 0.70725, 0], [-0.02234, 0.02234, 1]],
}


def linear(colour):
    return np.array(to_rgb(colour)) ** 2.2


def test_everything_that_can_be_fitted_has_a_look_of_its_own():
    # `look` gives any other name a hue too, but one that may be another model's.
    assert [name for name in SERIES if name not in STYLES] == []


@pytest.mark.parametrize("dark", [False, True])
def test_no_two_series_look_alike_and_all_stand_out(dark):
    looks = [look(STYLES[name], dark) for name in SERIES]
    assert len(set(looks)) == len(looks)
    for each in looks:
        dim, bright = sorted(
            linear(c) @ [0.2126, 0.7152, 0.0722] for c in (each.colour, theme(dark).background)
        )
        assert (bright + 0.05) / (dim + 0.05) > 2.4


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize("eye", EYES)
def test_the_default_models_differ_for_colour_blind_readers(eye, dark):
    colours = [linear(look(name, dark).colour) for name in ("poisson", "nb2", "zi-poisson", "zi-nb2")]
    seen = [np.clip(EYES[eye] @ colour, 0, 1) ** (1 / 2.2) for colour in colours]
    assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 0.2
