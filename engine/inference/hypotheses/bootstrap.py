"""The parametric bootstrap of a likelihood ratio whose null distribution has no closed form."""

import zlib
from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.errors import InputError
from engine.fitting.fit import Estimator, Fit
from engine.inference.hypotheses.result import Test, simulated_p
from engine.progress import Progress
from engine.structures.catalogue import Model

MAX_REPLICATES = 100_000
MAX_OBSERVATIONS = 20_000_000
_TIE = 1e-6
# A replicate counts only as above or below the observed ratio, so the wide search is needed only if the
# usual start ends below it, and close enough for another optimum to make up the difference.
_WITHIN_REACH = 15.0


def check_simulation(replicates: int, seed: int) -> None:
    if not 0 <= replicates <= MAX_REPLICATES:
        raise InputError(f"A bootstrap takes 0 to {MAX_REPLICATES:,} replicates, not {replicates:,}.")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")


def bootstrap_ratio(
    test: Test[Model], restricted: Fit, full: Fit, replicates: int, seed: int, progress: Progress
) -> Test[Model]:
    """Simulate from the restricted fit, and refit both models by the search that gave the statistic."""
    estimator = _one_row_each(restricted.estimator, progress, full)
    simulate = restricted.simulator(estimator.sample.frame)
    # A stream for each pair and replicate, so that p does not depend on which other models were fitted.
    stream = zlib.crc32("/".join(map(str, test.models)).encode())
    observed = (test.statistic or 0.0) - _TIE

    def ratio(y: Floats, thorough: bool) -> float:
        simulated = estimator.with_outcome(y, thorough)
        larger, smaller = (simulated.max_loglik(fit.model, full.k, progress) for fit in (full, restricted))
        return 2 * (larger - smaller)

    statistics = []
    for replicate in range(replicates):
        progress.report(
            f"Bootstrap: {restricted.model.short_label} against {full.model.short_label}",
            replicate / replicates,
        )
        y = simulate(np.random.default_rng([seed, stream, replicate]))
        if y.any():
            statistic = ratio(y, thorough=False)
            if observed - _WITHIN_REACH < statistic < observed:
                statistic = ratio(y, thorough=True)
            statistics.append(statistic)
    return replace(test, p=simulated_p(np.array(statistics) >= observed), null="bootstrap")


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
