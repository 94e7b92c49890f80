"""Fit several count models to the same rows, test them against one another, and recommend one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from engine.analyses.regression.preparation import Preparation, prepare
from engine.analyses.regression.ranking import check_rank
from engine.analyses.regression.rivals import Rival, clear_rivals
from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Dataset
from engine.errors import InputError
from engine.families.poisson import POISSON
from engine.families.terms import DISPERSION
from engine.fitting.fit import Failure, Fit
from engine.formula.sample import Sample
from engine.inference.hypotheses.bootstrap import QUICK_REPLICATES, quick_tests
from engine.inference.hypotheses.design import allowing_for_design
from engine.inference.hypotheses.deviance import deviance_test
from engine.inference.hypotheses.dispersion import cameron_trivedi, wald_dispersion
from engine.inference.hypotheses.pairs import pair_tests
from engine.inference.hypotheses.random import random_tests
from engine.inference.hypotheses.reduction import Reduction, reduce_model
from engine.inference.hypotheses.result import Test
from engine.inference.hypotheses.terms import against_null, against_one_dispersion, null_fit
from engine.inference.hypotheses.zeros import score_zero
from engine.inference.selection import Recommendation
from engine.progress import Progress
from engine.structures.catalogue import PLAIN, Model, model_named, simplest_model


@dataclass(frozen=True)
class Outcome:
    name: str
    mean: float
    variance: float | None
    zeros: int


@dataclass(frozen=True, eq=False)
class RegressionResult:
    spec: RegressionSpec
    preparation: Preparation
    outcomes: tuple[Fit | Failure, ...]
    """In the order in which the models were asked for."""
    pending: int = 0
    """How many steps are still running; the tests and the recommendation come last."""
    pseudo_r2: Mapping[Model, float] = field(default_factory=dict)
    tests: tuple[Test[Model], ...] = ()
    recommendation: Recommendation | None = None
    reduction: Reduction | None = None
    """The model in focus without the terms in `spec.without`."""
    rivals: tuple[Rival, ...] = ()
    """Models that were not asked for and fit clearly better. One that is suggested is in `outcomes` too."""

    @property
    def dataset(self) -> Dataset:
        return self.preparation.source

    @property
    def sample(self) -> Sample:
        return self.preparation.estimator.sample

    @cached_property
    def outcome(self) -> Outcome:
        name, tally = self.sample.formula.outcome, self.sample.tally
        return Outcome(name, tally.mean, tally.variance if tally.n > 1 else None, tally.zeros)

    @property
    def fits(self) -> tuple[Fit, ...]:
        return tuple(outcome for outcome in self.outcomes if isinstance(outcome, Fit))

    @property
    def failures(self) -> list[Failure]:
        return [outcome for outcome in self.outcomes if isinstance(outcome, Failure)]

    @property
    def suggested(self) -> Fit | None:
        return self.recommendation.fit if self.recommendation else None

    @property
    def declined(self) -> list[Fit]:
        """The rivals that did not join the models."""
        return [rival.fit for rival in self.rivals if rival.fit not in self.outcomes]

    @property
    def focus(self) -> Fit | None:
        """The model that is examined in detail."""
        chosen = [fit for fit in self.fits if self.spec.focus and fit.model == model_named(self.spec.focus)]
        if chosen or not self.recommendation:
            return chosen[0] if chosen else min(self.fits, key=lambda fit: fit.bic, default=None)
        return self.recommendation.fit

    @property
    def tests_allow_for_design(self) -> bool:
        """With fixed effects, the tests are over the groups already."""
        return self.spec.se == "auto" and bool(self.preparation.groupings) and not self.fits[0].fixed

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.dataset.notes, *self.preparation.notes(self.fits))

    def fit(self, model: Model | str) -> Fit:
        return next(fit for fit in self.fits if model in (fit.model, fit.name))

    def test(self, name: str, *models: Model | str) -> Test[Model] | None:
        """Of these models, each given as itself or by name."""
        tests = (test for test in self.tests if test.name == name)
        return next((test for test in tests if models in (test.models, tuple(map(str, test.models)))), None)


def run_regression(
    dataset: Dataset,
    spec: RegressionSpec,
    progress: Progress,
    previous: RegressionResult | None = None,
    on_partial: Callable[[RegressionResult], None] | None = None,
    quick_bootstrap: bool = False,
) -> RegressionResult:
    """Whatever `previous` computed for the same rows and terms is used again.

    With `quick_bootstrap`, tests that lack a p get one where that takes a few seconds.
    """
    check_rank(dataset, spec)
    preparation = prepare(dataset, spec, progress, previous.preparation if previous else None)
    models = preparation.models(spec, progress)
    result = RegressionResult(spec, preparation, ())
    for done, model in enumerate(models):
        progress.report(f"Fitting {model.mention}", done / (len(models) + 1))
        is_new = not preparation.has_fit(model, spec)
        outcomes = (*result.outcomes, preparation.fit(model, spec, progress))
        result = replace(result, outcomes=outcomes, pending=len(models) - done)
        if on_partial and is_new and result.fits:
            on_partial(result)
    if not result.fits:
        reasons = dict.fromkeys(failure.reason for failure in result.failures)
        raise InputError("No model could be fitted. " + " ".join(reasons))
    result = _with_recommendation(result, progress)
    progress.report("Testing the models", len(models) / (len(models) + 1))
    nulls = {fit: null for fit in result.fits if (null := null_fit(fit, progress))}
    tests = [*_single_tests(result.fits, nulls, progress), *pair_tests(result.fits, progress)]
    if result.tests_allow_for_design:
        tests = list(allowing_for_design(tests, result.fits, preparation.groupings, progress))
    tests += random_tests(result.fits, progress)
    if preparation.series:
        tests += preparation.series.ljung_box(result.fits, progress)
    elif not result.sample.formula.random:  # the deviance is χ² only for independent rows
        simplest = simplest_model(result.sample)
        tests += filter(None, (deviance_test(fit) for fit in result.fits if fit.model == simplest))
    result = replace(
        result,
        pending=0,
        pseudo_r2={
            fit.model: 1 - fit.loglik / null.loglik for fit, null in nulls.items() if null.loglik < -1e-6
        },
        tests=tuple(tests),
    )
    result = replace(
        result,
        reduction=reduce_model(result.focus, spec, preparation.errors, progress) if result.focus else None,
    )
    wanted = [test for test in tests if test.null == "none" and spec.bootstrap]
    if quick_bootstrap and not spec.bootstrap and result.recommendation:
        wanted = quick_tests(tests, result.fits, result.recommendation.fit)
    if on_partial and wanted:
        on_partial(result)
    replicates = spec.bootstrap or QUICK_REPLICATES
    simulated = {
        test: preparation.bootstrapped(test, result.fits, spec, replicates, progress) for test in wanted
    }
    return replace(result, tests=tuple(simulated.get(test, test) for test in tests))


def _with_recommendation(result: RegressionResult, progress: Progress) -> RegressionResult:
    """A rival joins the models if the rule prefers it."""
    preparation, spec = result.preparation, result.spec
    recommendation = preparation.recommend(result.fits, spec, progress)
    rivals = tuple(clear_rivals(recommendation.fit, preparation, spec, progress))
    if sound := [rival.fit for rival in rivals if not rival.misses_means]:
        winner = preparation.recommend([*result.fits, *sound], spec, progress).fit
        if winner in sound:
            result = replace(result, outcomes=(*result.outcomes, winner))
            recommendation = preparation.recommend(result.fits, spec, progress)
    return replace(result, recommendation=recommendation, rivals=rivals)


def _single_tests(fits: Sequence[Fit], nulls: Mapping[Fit, Fit], progress: Progress) -> Iterator[Test[Model]]:
    for fit in fits:
        progress.check()
        # These tests take the means as known, and group effects draw each mean towards its own count.
        is_textbook = not (fit.fixed or fit.random or fit.sample.is_top_coded or DISPERSION in fit.parts)
        if fit.model.structure is PLAIN and fit.n_params < fit.sample.n and is_textbook:
            if fit.model.family is POISSON:
                yield from cameron_trivedi(fit)
            if fit.model.family.zero_score_citation and not fit.sample.has_sampling_weights:
                yield score_zero(fit, progress)
        yield from filter(
            None, [wald_dispersion(fit), against_null(fit, nulls[fit]) if fit in nulls else None]
        )
        yield from filter(None, [against_one_dispersion(fit, progress)])
