"""Errors that follow the study's design.

The model's own variance is the starting point. Each further estimate assumes less: of the variance of a
row, then of the independence of rows. A quantity takes the largest, with t on that estimate's degrees of
freedom. So it keeps the model's power where the data bear the model out, and it always has an error, even
where it rests on one row or one unit.
"""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.fitting.coordinates import product
from engine.fitting.covariance import Covariance, Errors, Wald
from engine.fitting.fit import Fit
from engine.fitting.fitter import ErrorRule
from engine.inference.covariance.autoregressive import autoregressive, is_too_large
from engine.inference.covariance.bias_reduced import Sandwiches
from engine.inference.covariance.grouped import GroupVariances
from engine.inference.covariance.source import Source, is_saturated, positive_part, residual_df
from engine.inference.covariance.spelt_out import spelt_out
from engine.inference.covariance.study import Study
from engine.inference.diagnostics.dependence import time_blocks
from engine.progress import Progress

# An estimate this many times the last has its own degrees of freedom in full. Below that they are blended, or
# a trivial excess would make an interval jump.
_DECISIVE = 1.5
_ENOUGH_UNITS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class Automatic(Covariance):
    """`root` and `df` are the model's."""

    sources: tuple[Source, ...]
    trusts_model: bool = True
    """False for a pseudo-likelihood, whose information is no variance."""

    def errors(self, gradients: Floats) -> Errors:
        directions, shape = product(np.atleast_2d(gradients), self.root), gradients.shape[:-1]
        variance = np.sum(directions**2, axis=1) * self.trusts_model
        df = np.full(len(variance), self.df, float)
        for source in self.sources:
            variance, df = _larger(variance, df, *source.estimate(directions), source.is_model)
        return Errors(np.sqrt(variance).reshape(shape), df.reshape(shape))

    def wald(self, gradients: Floats, values: Floats) -> Wald | None:
        plain = super().wald(gradients, values)
        return self.corrected(plain.statistic, gradients) if plain else None

    def corrected(self, statistic: float, gradients: Floats) -> Wald:
        """Rao and Scott's (1984) F. Unlike Wald's test, it needs no more units than coefficients."""
        # These combinations of the quantities are uncorrelated under the model, with variance 1.
        directions = np.linalg.qr(product(gradients, self.root).T)[0].T
        count = len(directions)
        effect, df, unevenness = np.array(float(self.trusts_model)), np.array(self.df, float), 1.0
        for source in self.sources:
            effects, axes = np.linalg.eigh(product(directions, source.meat, directions.T))
            own = source.estimate(principal := axes.T @ directions)[0].mean()
            if own > effect:  # their second-order correction, for design effects that differ
                unevenness = max(float(np.mean(effects**2) / max(effects.mean() ** 2, 1e-300)), 1.0)
            if own > effect or source.is_model:
                effect, df = _larger(effect, df, own, source.pooled_df(principal), source.is_model)
        return Wald(statistic / float(effect) / unevenness, count / unevenness, float(df))

    @property
    def sampling_root(self) -> Floats:
        largest = np.eye(len(self.root)) * self.trusts_model
        for source in self.sources:
            largest = largest + positive_part(source.meat - largest)
        variances, directions = np.linalg.eigh(largest)
        return np.asarray(self.root @ directions * np.sqrt(variances.clip(0)))


@np.errstate(all="ignore")
def _larger(
    variance: Floats, df: Floats, other: Floats, other_df: Floats, is_model: bool
) -> tuple[Floats, Floats]:
    if is_model:
        return np.maximum(variance, other), np.minimum(df, other_df)
    share = np.nan_to_num((other / variance - 1) / (_DECISIVE - 1)).clip(0, 1)
    return np.maximum(variance, other), 1 / (share / other_df + (1 - share) / df)


def automatic(study: Study, is_crude: bool = False) -> ErrorRule:
    """A crude fit leaves out the units' own levels, whose differences cancel in a comparison within units."""

    def rule(fit: Fit, progress: Progress) -> Covariance:
        if not fit.coordinates.theta.size:  # there are only fixed effects
            return Covariance(fit.coordinates.root, "auto", study.wording)
        if fit.random_effects:
            of_groups = tuple(GroupVariances(fit, progress).sources(study.units))
            return Automatic(fit.coordinates.root, "auto", study.wording, sources=of_groups)
        trusts_model = not fit.sample.has_sampling_weights
        if trusts_model and is_saturated(fit):  # no residual is left to estimate any other variance from
            return Covariance(fit.coordinates.root)
        if wider := spelt_out(fit, study.units, progress):
            sources = [wider.turned(own) for own in _sources(wider.fit, study, trusts_model, progress)]
        else:
            sources = _sources(fit, study, trusts_model, progress)
        of_units = sources[len(sources) - len(study.units) - len(study.groups) :]
        if is_crude and of_units and all(map(_stands_alone, of_units)):
            sources = of_units
        # A dispersion is estimated from what the means leave over, as the variance of a normal model is.
        df = max(residual_df(fit), 1) if fit.limit.family.dispersion else math.inf
        return Automatic(
            fit.coordinates.root,
            "auto",
            study.wording,
            df=df,
            sources=tuple(sources),
            trusts_model=trusts_model,
        )

    return rule


def _stands_alone(units: Source) -> bool:
    """Whether there are many units, and no coefficient is one unit's own, of which they would say nothing."""
    return bool(units.most_df >= _ENOUGH_UNITS - 1 and np.linalg.eigvalsh(units.meat)[0] > 1e-6)


def _sources(fit: Fit, study: Study, trusts_model: bool, progress: Progress) -> list[Source]:
    sandwiches = Sandwiches(fit, progress)
    sources: list[Source] = [sandwiches.by_rows()]
    independent = np.eye(len(sources[0].meat)) if trusts_model else sources[0].meat
    if study.timing and is_too_large(fit, study.timing):
        if not study.units:  # which would cover it
            sources.append(sandwiches.by_units(time_blocks(study.timing.times)))
    elif study.timing and (serial := autoregressive(fit, study.timing, independent, progress)):
        sources.append(serial)
    sources += [sandwiches.by_units(unit.codes) for unit in study.units]
    return sources + [sandwiches.by_units(own.codes) for own in study.groups]  # for a part that it lacks
