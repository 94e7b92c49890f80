import gc
import weakref

import pytest

from engine.inference.diagnostics.frequencies import frequencies
from engine.inference.effects.delta import aliases
from engine.inference.effects.marginal import marginal_effects
from engine.inference.effects.means import adjusted_means
from engine.inference.effects.new_rows import model_inputs
from engine.inference.hypotheses.terms import null_fit, term_tests
from engine.progress import Progress


@pytest.mark.parametrize(
    "compute", [marginal_effects, frequencies, adjusted_means, null_fit, term_tests, aliases, model_inputs]
)
def test_a_value_is_computed_once_and_does_not_keep_its_fit_alive(regress, study, compute):
    fit = regress(study, "nb2 ~ x + group", models=("nb2",)).fits[0]
    rest = () if compute in (aliases, model_inputs) else (Progress(),)
    assert compute(fit, *rest) is compute(fit, *rest)
    watched = weakref.ref(fit)
    del fit
    gc.collect()
    assert watched() is None
