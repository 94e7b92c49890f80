"""The count models as distributions: the regression kernel's fits, with intercepts only, to a tally."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from engine.analyses.distributions.fitting.base import CannotFit, Curve, Distribution, Parameter, Solution
from engine.arrays import Floats
from engine.data.dataset import Dataset
from engine.data.tally import Tally
from engine.families.terms import COUNT
from engine.fitting.fit import Estimator, Failure, Fit
from engine.fitting.fitter import fit_model
from engine.fitting.independent.estimator import IndependentRows
from engine.formula.description import Formula
from engine.formula.design import CONSTANT, Designs
from engine.formula.sample import Frame, Sample
from engine.inference.hypotheses.zeros import find_spike
from engine.progress import Progress
from engine.structures.catalogue import MODELS, ZERO, K, Model
from engine.structures.predictive import Predictive

_UNDETERMINED = (
    "The likelihood is highest at an edge of what the model allows. The curve is that limit, and parameters "
    "on the edge have no standard error."
)


@dataclass(frozen=True)
class CountCurve(Curve):
    one_row: Predictive

    def _rows(self, n: int) -> Predictive:
        return self.one_row.take(np.zeros(n, np.intp))

    def log_density(self, x: Floats) -> Floats:
        return self._rows(len(x)).log_pmf(x)

    def cdf(self, x: Floats) -> Floats:
        return self._rows(len(x)).cdf(x)

    def quantile(self, p: Floats) -> Floats:
        return self._rows(len(p)).quantile(p)

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        return self._rows(n).draw(rng)


def count_distribution(model: Model) -> Distribution:
    return Distribution(
        model.name,
        model.label,
        model.short_label,
        model.structure.help if model.structure.prefix else model.family.help,
        len(model.all_parts),
        True,
        partial(_fit, model),
        tuple(other.name for other in MODELS.values() if model.nests(other)),
    )


@lru_cache(maxsize=1)
def _estimator(tally: Tally) -> Estimator:
    """Kept for the next model, which starts from the optima of those nested in it."""
    rows = np.arange(len(tally.values))
    sample = Sample(
        Dataset("", (), rows), Formula(""), rows, Frame(len(rows), {}), tally.values, tally.frequencies
    )
    return IndependentRows(sample, Designs(CONSTANT, CONSTANT, CONSTANT, (), {}))


def _fit(model: Model, tally: Tally, progress: Progress) -> Solution:
    if negatives := int(tally.frequencies[tally.values < 0].sum()):
        raise CannotFit(f"A count cannot be negative, and {negatives:,} of the {tally.n:,} values are.")
    if tally.values[-1] == 0:
        raise CannotFit("Every value is zero, so there is nothing to fit.")
    estimator, k = _estimator(tally), None
    if K in model.parts:
        nb2 = fit_model(estimator, MODELS["nb2"], progress)
        if not (spike := isinstance(nb2, Fit) and find_spike(nb2, progress)):
            raise CannotFit("No positive count is more common than expected, so there is no k to inflate.")
        k = spike.k
    fit = fit_model(estimator, model, progress, k)
    if isinstance(fit, Failure):
        raise CannotFit(fit.reason)
    one_row = fit.predictive(Frame(1, {}))
    parameters = tuple(_parameters(fit, one_row))
    return Solution(CountCurve(one_row), parameters, fit.status == "boundary", tuple(_notes(fit)), fit)


def _parameters(fit: Fit, one_row: Predictive) -> Iterator[Parameter]:
    def error(slopes: dict[str, float]) -> float | None:
        gradient = np.zeros(len(fit.parameters))
        for part, slope in slopes.items():
            gradient[fit.spans[part]] = slope
        se = float(fit.errors(gradient).se)
        return se if se > 0 else None

    relative, mean = error({COUNT: 1}), math.exp(fit.coefficients(COUNT)[0])
    yield Parameter("μ", relative and mean, relative and relative * mean)
    if dispersion := fit.dispersion:
        yield Parameter(dispersion.term, dispersion.estimate, dispersion.se)
    shares = {part: float(share[0]) for part, share in one_row.spike_shares().items()}
    for part in fit.model.structure.spikes:
        name = "P(0)" if fit.model.structure.truncated else "extra zeros" if part == ZERO else "extra k"
        share = shares.get(part, 0.0)
        se = error({other: share * ((other == part) - p) for other, p in shares.items()}) if share else None
        yield Parameter(name, share if se else round(share, 6), se)


def _notes(fit: Fit) -> Iterator[str]:
    if fit.limit != fit.model:
        yield f"The likelihood is highest at the edge where this is the {fit.limit.label} distribution."
    if fit.coordinates.flat.size:
        yield _UNDETERMINED
    if fit.k:
        yield f"k = {fit.k} was chosen from the data, which flatters its AIC and any test of the spike."
