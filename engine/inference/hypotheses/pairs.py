"""Comparing two fits: likelihood ratios for nested pairs, and Vuong's test."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from engine.arrays import Floats
from engine.fitting.covariance import two_sided_p
from engine.fitting.fit import Fit
from engine.fitting.threads import map_blocks
from engine.inference.hypotheses.dispersion import can_test_spread
from engine.inference.hypotheses.result import Null, Test, Tested, chi_squared_p
from engine.inference.inflation import chosen_terms
from engine.progress import Progress
from engine.structures.catalogue import Model

_COINCIDE = 1e-6


def pair_tests(fits: Sequence[Fit], progress: Progress) -> Iterator[Test[Model]]:
    """Only the tests that are valid for each pair, and Vuong's for a family against its inflated form."""
    if len(fits) < 2 or fits[0].sample.has_sampling_weights:  # no test holds for a pseudo-likelihood
        return
    sample, fixed, estimator = fits[0].sample, fits[0].fixed, fits[0].estimator
    units, logliks = fixed.units if fixed else estimator.units, {}
    # Vuong's test needs independent pieces, which crossed groups do not have.
    for fit in fits if units or not estimator.groupings else ():
        own = fit.logliks(progress)
        logliks[fit] = np.asarray(np.bincount(units.codes, sample.weighted(own)), float) if units else own

    def tests(pair: tuple[Fit, Fit]) -> Iterator[Test[Model]]:
        first, second = pair
        restricted, full = (second, first) if is_nested(second, first) else pair
        nested, same_family = is_nested(restricted, full), first.model.family is second.model.family
        is_one_step = same_family or first.model.structure is second.model.structure
        if nested and is_one_step and can_test_spread(full):
            yield likelihood_ratio(restricted, full)
        if logliks and (same_family or not nested):
            differences, weights = logliks[first] - logliks[second], None if units else sample.weights
            extra = first.n_params - second.n_params
            yield from vuong_tests((first.model, second.model), differences, weights, extra, first.rounding)

    for found in map_blocks(lambda pair: [*tests(pair)], [*combinations(fits, 2)], len(sample.y), progress):
        yield from found


def is_nested(restricted: Fit, full: Fit) -> bool:
    added = set(full.model.parts) - set(restricted.model.parts)
    return (
        full.model.nests(restricted.model)
        and all(full.basis(part).has_constant for part in added)
        and set(chosen_terms(restricted)) <= set(chosen_terms(full))
    )


def likelihood_ratio(restricted: Fit, full: Fit) -> Test[Model]:
    df = full.n_params - restricted.n_params
    dispersion = full.model.family.dispersion
    null: Null = "mixture" if df == 1 else "none"
    if full.model.structure is restricted.model.structure and dispersion and dispersion.poisson_inside:
        null = "chi-squared"
    return ratio_test((restricted.model, full.model), full.loglik - restricted.loglik, df, null)


def ratio_test(models: tuple[Tested, Tested], gain: float, df: int, null: Null) -> Test[Tested]:
    """`gain` is how much higher the second model's log-likelihood is."""
    statistic, p = max(2 * gain, 0.0), None
    if null == "chi-squared":
        p = chi_squared_p(statistic, df)
    elif null == "mixture":  # half of the null distribution sits at exactly 0
        p = chi_squared_p(statistic, 1) / 2 if statistic > 0 else 1.0
    return Test("lrt", models, statistic, p, null, df)


def vuong_tests(
    models: tuple[Tested, Tested],
    differences: Floats,
    weights: Floats | None,
    extra: int,
    rounding: float = 0.0,
) -> Iterator[Test[Tested]]:
    """Vuong (1989), for a first model with `extra` more parameters. Positive favours it; p is one-sided."""
    n = len(differences) if weights is None else float(weights.sum())
    weighted = differences if weights is None else differences * weights
    mean = float(weighted.sum()) / n
    squares = float(weighted.dot(differences))
    if squares < 2 * n * mean**2:  # otherwise nothing cancels, and many rows are spared two passes
        centred = differences - mean
        spread = math.sqrt(centred.dot(centred if weights is None else centred * weights))
    else:
        spread = math.sqrt(squares - n * mean**2)
    for name, penalty in (("vuong", 0), ("vuong-aic", extra), ("vuong-bic", extra * math.log(n) / 2)):
        z = (n * mean - penalty) / spread if spread > _COINCIDE * math.sqrt(n) + rounding else None
        yield Test(name, models, z, None if z is None else two_sided_p(z) / 2, "normal")
