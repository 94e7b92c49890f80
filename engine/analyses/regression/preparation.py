"""What the models of a regression share, and a memory of what has been computed from it."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from engine.analyses.regression.over_time import Holdout, Series
from engine.analyses.regression.spec import RegressionSpec
from engine.arrays import Indices
from engine.data.dataset import Dataset, Kind
from engine.errors import InputError
from engine.fitting.estimators import estimator_for
from engine.fitting.fit import Estimator, Failure, Fit
from engine.fitting.fitter import (
    ErrorRule,
    fit_model,
    may_have_aic_below,
    reference_fit,
    too_many_parameters,
    why_not,
)
from engine.formula.description import chosen_models
from engine.formula.parser import parse_formula
from engine.inference.covariance import sandwich
from engine.inference.covariance.automatic import automatic
from engine.inference.covariance.candidates import declared_unit
from engine.inference.covariance.study import Study, check_clusters, find_study
from engine.inference.covariance.timing import is_autocorrelated
from engine.inference.diagnostics.dependence import time_blocks
from engine.inference.hypotheses.bootstrap import bootstrap_ratio, check_simulation
from engine.inference.hypotheses.result import Test
from engine.inference.hypotheses.zeros import Spike, find_spike
from engine.inference.inflation import InflationSearch
from engine.inference.selection import Recommendation, recommend
from engine.labels import named
from engine.options import Group
from engine.progress import Progress
from engine.spec import ALL_MODELS, ModelSpec
from engine.structures.catalogue import (
    ZERO,
    K,
    Model,
    dispersed_model,
    model_named,
    models_for,
    simplest_model,
)
from engine.timeseries.timeline import arrange

_MOST_PER = 1e15
_SHARED = Group.ROWS | Group.MODEL | Group.ERRORS
"""A change to any of these options makes every fit stale."""


def check_options(spec: RegressionSpec) -> None:
    if spec.k is not None and spec.k < 1:
        raise InputError(f"k, the inflated count, must be 1 or more, not {spec.k}.")
    if spec.per is not None and not 1 / _MOST_PER <= spec.per <= _MOST_PER:
        raise InputError(f"A rate cannot be per {spec.per:g} units. Give a positive number, such as 1000.")
    check_simulation(spec.bootstrap, spec.seed)


def prepare(
    dataset: Dataset, spec: RegressionSpec, progress: Progress, previous: "Preparation | None"
) -> "Preparation":
    check_options(spec)
    if previous and previous.source is dataset and previous.spec.values(_SHARED) == spec.values(_SHARED):
        if spec.forecast != previous.spec.forecast:
            arrange(dataset, spec, progress)  # a forecast changes no fit, but refuses times that a fit allows
        return previous
    return Preparation(dataset, spec, progress)


class Preparation:
    def __init__(self, dataset: Dataset, spec: RegressionSpec, progress: Progress) -> None:
        progress.report("Preparing the data")
        began = time.perf_counter()
        self.spec, self.source = spec, dataset
        self.arranged = rows = arrange(dataset, spec, progress)
        self.series = Series(rows.timeline, rows.sample, spec) if rows.timeline else None
        self.holdout = Holdout(rows.held_out, rows, spec) if rows.held_out else None
        self.estimator = estimator_for(rows.sample, rows.designs, spec.link, spec.integration)
        if reason := too_many_parameters(self.estimator, simplest_model(rows.sample), progress):
            raise InputError(reason)
        for model in named_models(spec):
            self.estimator.n_params(model, progress)  # builds the bases, which are part of the set-up
        self.study = Study()
        """Empty unless the errors are automatic."""
        self.errors = self._error_rule(progress)
        self.clusters = self._clusters()
        """Each row's cluster, for each way in which the rows are clustered."""
        self.stretches = self._stretches(progress)
        """Each row's stretch of time, if the residuals are autocorrelated."""
        self.seconds = time.perf_counter() - began
        self._inflation = InflationSearch(self.estimator, spec.inflation == "auto")
        self._fits: dict[tuple[Model, int | None, Model | None], Fit | Failure] = {}
        self._bootstraps: dict[tuple[Fit, Fit, int, int], Test[Model]] = {}
        self.examinations: dict[tuple[Fit, int], object] = {}
        """The checks of each fit, by seed, which the Summary, Checks and the JSON share."""
        self._spikes: list[Spike | None] = []

    def _error_rule(self, progress: Progress) -> ErrorRule | None:
        spec, sample, series = self.spec, self.arranged.sample, self.series
        if spec.cluster and (spec.se == "auto" or not spec.as_given):
            check_clusters(sample, spec.cluster)
        if spec.se == "auto":
            timing = series.timing if series else None
            groups, reference = list(self.estimator.groupings.values()), partial(self._reference, progress)
            self.study = find_study(reference, sample, spec.cluster, timing, progress, groups)
            return automatic(self.study)
        if spec.cluster:
            return sandwich.clustered(sample, spec.cluster)
        if series and spec.se == "newey-west":
            return sandwich.newey_west(series.fitted_steps, spec.bandwidth)
        return sandwich.robust(sample) if spec.se == "robust" or sample.has_sampling_weights else None

    def _reference(self, progress: Progress) -> Fit | Failure:
        estimator = self.estimator
        if estimator.groupings:
            estimator = estimator_for(estimator.sample, replace(estimator.designs, random={}), estimator.link)
        return reference_fit(estimator, progress)

    def models(self, spec: RegressionSpec, progress: Progress) -> list[Model]:
        """Those asked for by name, and for `all` those that apply to the data."""
        models = named_models(spec)
        if ALL_MODELS in spec.models:
            models += models_that_apply(self.estimator, self._k(spec, progress))
        if not models:
            raise InputError("Choose at least one model.")
        return list(dict.fromkeys(models))

    def has_fit(self, model: Model, spec: RegressionSpec) -> bool:
        return self._key(model, spec) in self._fits

    def _key(self, model: Model, spec: RegressionSpec) -> tuple[Model, int | None, Model | None]:
        return model, spec.k if K in model.parts else None, self.guide(model, spec)

    def guide(self, model: Model, spec: RegressionSpec) -> Model | None:
        """The model in which this one's inflation terms are chosen, if they are."""
        listed = models_for(self.arranged.sample) if ALL_MODELS in spec.models else named_models(spec)
        return self._inflation.guide(model, listed)

    def fit(self, model: Model, spec: RegressionSpec, progress: Progress) -> Fit | Failure:
        key = self._key(model, spec)
        if key not in self._fits:
            k = self._k(spec, progress) if K in model.parts else None
            began = time.perf_counter()
            estimator = self._inflation.estimator(key[2], k, progress)
            outcome = fit_model(estimator, model, progress, k, self.errors)
            outcome = replace(outcome, seconds=time.perf_counter() - began)
            if isinstance(outcome, Fit) and k != key[1]:
                chosen = f"k = {k} was chosen from the data, which flatters any test of the spike."
                outcome = replace(outcome, notes=(*outcome.notes, chosen))
            self._fits[key] = outcome
        return self._fits[key]

    def may_beat(
        self, best: Fit, margin: float, model: Model, spec: RegressionSpec, progress: Progress
    ) -> bool:
        """Whether the model's AIC may be lower by this margin. It costs less than a fit."""
        k = self._k(spec, progress) if K in model.parts else None
        estimator = self._inflation.estimator(self.guide(model, spec), k, progress)
        return may_have_aic_below(best.aic - margin, estimator, model, k, best.limit, progress)

    def spike(self, progress: Progress) -> Spike | None:
        """The positive count that the plain NB2 or beta-binomial fit falls furthest short of."""
        if not self._spikes:
            plain = self.fit(dispersed_model(self.arranged.sample), self.spec, progress)
            self._spikes = [find_spike(plain, progress) if isinstance(plain, Fit) else None]
        return self._spikes[0]

    def _k(self, spec: RegressionSpec, progress: Progress) -> int | None:
        spike = None if spec.k else self.spike(progress)
        return spike.k if spike else spec.k

    @property
    def groupings(self) -> list[Indices]:
        """Of rows that are alike, which a comparison of models must allow for."""
        return [*self.clusters, *self.stretches]

    def _stretches(self, progress: Progress) -> list[Indices]:
        timing, formula = self.study.timing, self.estimator.sample.formula
        if not timing or formula.random or formula.count.fixed:
            return []
        fit = self._reference(progress)
        is_alike = isinstance(fit, Fit) and is_autocorrelated(fit, timing, progress)
        return [time_blocks(timing.times)] if is_alike else []

    def _clusters(self) -> list[Indices]:
        sample, cluster = self.estimator.sample, self.spec.cluster
        if sample.formula.random:  # the likelihood allows for them already
            return []
        if cluster:
            return [declared_unit(sample, cluster).codes]
        return [unit.codes for unit in self.study.units]

    def recommend(self, fits: Sequence[Fit], spec: RegressionSpec, progress: Progress) -> Recommendation:
        return recommend(fits, spec.k is None, progress, self.groupings, spec.selection == "textbook")

    def bootstrapped(
        self,
        test: Test[Model],
        fits: Sequence[Fit],
        spec: RegressionSpec,
        replicates: int,
        progress: Progress,
    ) -> Test[Model]:
        """The test as it is, unless it lacks a p and a bootstrap was asked for."""
        if test.null != "none" or not replicates:
            return test
        restricted, full = (next(fit for fit in fits if fit.model == own) for own in test.models)
        key = (restricted, full, replicates, spec.seed)
        if key not in self._bootstraps:
            guides = {model: self.guide(model, spec) for model in test.models}
            self._bootstraps[key] = bootstrap_ratio(test, *key, progress, guides)
        return self._bootstraps[key]

    def notes(self, fits: Sequence[Fit]) -> Iterator[str]:
        sample, designs = self.estimator.sample, self.estimator.designs
        if count := sample.n_dropped:
            rows = "1 row has" if count == 1 else f"{count:,} rows have"
            yield f"{rows} a missing value; such rows are left out of every model."
        yield from self.series.notes() if self.series else ()
        yield from self.holdout.notes() if self.holdout else ()
        for name in sample.formula.predictors:
            if sample.dataset.column(name).kind is Kind.DATE and name not in designs.levels:
                yield f"{named(name)} is a date, so it enters as days since 1 January 1970."
        if designs.offsets and any(fit.model.structure.truncated and ZERO in fit.model.parts for fit in fits):
            yield "In hurdle models an exposure that varies is also an estimated term of the zero part."
        if sample.has_sampling_weights:
            yield "With sampling weights, standard errors are always a sandwich and tests are Wald tests."
        elif fits and (covariance := fits[0].covariance).is_robust and covariance.kind != "auto":
            yield (
                f"Standard errors are {covariance.label}. Likelihood-ratio tests, Vuong’s test, "
                "AIC and BIC still assume independent rows."
            )


def models_that_apply(estimator: Estimator, k: int | None) -> list[Model]:
    has_zeros = estimator.sample.tally.zeros
    possible = (model for model in models_for(estimator.sample) if not why_not(estimator, model, k))
    return [model for model in possible if has_zeros or ZERO not in model.parts]


def named_models(spec: ModelSpec) -> list[Model]:
    return [
        model_named(name) for name in chosen_models(spec, parse_formula(spec.formula)) if name != ALL_MODELS
    ]
