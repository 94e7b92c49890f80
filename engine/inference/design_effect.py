"""How much clusters and sampling weights inflate a likelihood ratio (a first-order Rao–Scott correction)."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Floats, Indices
from engine.formula.sample import Sample
from engine.structures.catalogue import Model


def adds_only_spread(simpler: Model, larger: Model) -> bool:
    """Differences between clusters are real spread, which a dispersion is there to describe."""
    return larger.structure is simpler.structure and not simpler.family.dispersion


def design_effect(differences: Floats, sample: Sample, groupings: Sequence[Indices]) -> float:
    """From each row's difference in log-likelihood between two fits, so the fits need not be nested.

    It is the variance of their sum under the design, over its variance for independent rows. Near the null a
    row's difference is its score times the estimate, so this is the design effect of that estimate.
    """
    centred = differences - sample.average(differences)
    if not (independent := sample.total(centred**2)) > 0:
        return 1.0
    weighted = sample.weighted(centred)
    variances: list[float] = [independent]
    if sample.has_sampling_weights:
        variances.append(float(weighted @ weighted))
    for codes in groupings:
        totals, count = np.bincount(codes, weighted), int(np.count_nonzero(np.bincount(codes)))
        variances.append(float(totals @ totals) * count / max(count - 1, 1))
    return max(variances) / independent
