"""The parametric bootstrap of a likelihood ratio whose null distribution has no closed form."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.errors import InputError
from engine.families.terms import DISPERSION
from engine.fitting.fit import Estimator, Fit
from engine.inference.hypotheses.result import Test, simulated_p
from engine.inference.inflation import InflationSearch, chosen_terms, with_constant_inflation
from engine.progress import Progress
from engine.structures.catalogue import Model

MAX_REPLICATES = 100_000
MAX_OBSERVATIONS = 20_000_000
QUICK_REPLICATES = 199
_QUICK_SECONDS = 4.5
_TIE = 1e-6
# A replicate counts only as above or below the observed ratio, so the wide search is needed only if the
# usual start ends below it, and close enough for another optimum to make up the difference.
_WITHIN_REACH = 15.0


def check_simulation(replicates: int, seed: int) -> None:
    if not 0 <= replicates <= MAX_REPLICATES:
        raise InputError(f"A bootstrap takes 0 to {MAX_REPLICATES:,} replicates, not {replicates:,}.")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")


def quick_tests(tests: Sequence[Test[Model]], fits: Sequence[Fit], best: Fit) -> list[Test[Model]]:
    """Those without a p that a few seconds of bootstrap can serve, the suggested family's first.

    The time is estimated from the size of the problem and never measured, so every machine gives the same.
    """
    lacking = [test for test in tests if test.null == "none"]
    lacking.sort(
        key=lambda test: (best.model not in test.models, test.models[1].family is not best.model.family)
    )
    by_model, quick, work = {fit.model: fit for fit in fits}, [], 0.0
    for test in lacking:
        if (work := work + QUICK_REPLICATES * _seconds(test, by_model[test.models[1]])) <= _QUICK_SECONDS:
            quick.append(test)
    return quick


def _seconds(test: Test[Model], full: Fit) -> float:
    """About what one replicate takes on one core; fitted to timings from 300 to 10,000 rows."""
    slopes, size = (test.df or 1) - 1, full.n_params
    seconds = (0.0015 + 6e-8 * full.sample.n * size * (1 + size / 100)) * (1 + slopes / 3)
    if full.sample.is_top_coded or DISPERSION in full.parts:
        seconds *= 2
    if full.random:
        seconds *= 10 * len(full.random_effects) ** 2
    if full.model.family.dispersion or chosen_terms(full):
        seconds *= 2.5
    if full.model.family.dispersion and (full.sample.has_total or not full.model.family.is_usual):
        seconds *= 3
    # Most replicates will then need the wide search.
    if (test.statistic or 0.0) / test.design_effect < _WITHIN_REACH + 4 * slopes:
        seconds *= 2.5
    return seconds * max(len(full.model.structure.spikes), 1) ** 2


def bootstrap_ratio(
    test: Test[Model],
    restricted: Fit,
    full: Fit,
    replicates: int,
    seed: int,
    progress: Progress,
    guides: Mapping[Model, Model | None],
) -> Test[Model]:
    """Simulate from the restricted fit, and refit both models by the search that gave the statistic.

    A model that has a guide chooses its inflation terms afresh in each replicate.
    """
    estimator = restricted.estimator
    if chosen_terms(restricted):
        estimator = with_constant_inflation(estimator)
    estimator = _one_row_each(estimator, progress, full)
    simulate = restricted.simulator(estimator.sample.frame)
    # A stream for each pair and replicate, so that p does not depend on which other models were fitted.
    stream = zlib.crc32("/".join(map(str, test.models)).encode())
    observed = (test.statistic or 0.0) / test.design_effect - _TIE  # the replicates have independent rows

    def ratio(drawn: Estimator) -> float:
        search = InflationSearch(drawn, is_auto=True)
        larger, smaller = (
            search.estimator(guides[model], full.k, progress).max_loglik(model, full.k, progress)
            for model in (full.model, restricted.model)
        )
        return 2 * (larger - smaller)

    statistics = []
    for replicate in range(replicates):
        progress.report(
            f"Bootstrap: {restricted.model.mention} against {full.model.mention}",
            replicate / replicates,
        )
        y = simulate(np.random.default_rng([seed, stream, replicate]))
        if y.any():
            statistic = ratio(quick := estimator.with_outcome(y, thorough=False))
            if observed - _WITHIN_REACH < statistic < observed:
                statistic = ratio(quick.with_outcome(y, thorough=True))
            statistics.append(statistic)
    return replace(
        test, p=simulated_p(np.array(statistics) >= observed), null="bootstrap", replicates=replicates
    )


def _one_row_each(estimator: Estimator, progress: Progress, full: Fit) -> Estimator:
    """A row of weight w stands for w observations, and each needs a draw of its own."""
    sample = estimator.sample
    if sample.weights is None:
        return estimator
    if sample.n > MAX_OBSERVATIONS:
        raise InputError(f"The weights sum to {sample.n:,}; a bootstrap takes up to {MAX_OBSERVATIONS:,}.")
    repeated = sample.take(np.arange(len(sample.y)).repeat(sample.weights.astype(np.intp)))
    expanded = estimator.with_sample(replace(repeated, weights=None))
    expanded.n_params(full.model, progress)  # builds the bases that every replicate shares
    return expanded
