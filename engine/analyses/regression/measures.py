"""The measures that papers tabulate, for a result: observed rates, and crude beside adjusted ratios."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from engine.analyses.regression.run import RegressionResult
from engine.families.poisson import POISSON
from engine.fitting.fit import Failure, Fit
from engine.fitting.fitter import fit_model
from engine.inference.covariance.automatic import automatic
from engine.inference.covariance.study import Study, find_study
from engine.inference.effects.crude import CrudeFits
from engine.inference.effects.means import effect_levels
from engine.inference.effects.overall import overall_ratios
from engine.inference.effects.rates import Rates, Scale, observed_rates, rate_scale
from engine.inference.effects.ratios import Comparison, Ratio
from engine.inference.memory import once_per_fit
from engine.progress import Progress
from engine.structures.catalogue import Model


@dataclass(frozen=True, eq=False)
class Crude:
    ratios: dict[Comparison, Ratio | None]
    """For the comparisons of `overall_ratios`, but none for a lag, a trend, a season or top-coding."""
    errors: Callable[[], str]
    """Completes “standard errors are …”."""
    is_given_strata: bool


def scale_of(result: RegressionResult, fit: Fit) -> Scale:
    """For print, where means are rates if there is an exposure."""
    return rate_scale(fit, result.spec.exposure, result.spec.per)


def rates_by_group(result: RegressionResult, fit: Fit, progress: Progress) -> Sequence[Rates]:
    """For each predictor that has levels, and last for all rows. Top-coded counts have no known total."""
    if not (exposure := result.spec.exposure) or fit.sample.is_top_coded:
        return ()
    groups = [levels for name, levels in effect_levels(fit).items() if name != exposure]
    found = [observed_rates(fit.sample, exposure, levels) for levels in (*groups, None)]
    if not fit.sample.has_sampling_weights:
        return found
    crude = _crude_fits(result, fit, progress)
    return [crude.with_design_limits(rates, progress) for rates in found]


@once_per_fit
def crude_ratios(fit: Fit, result: RegressionResult, progress: Progress) -> Crude:
    crude, added = _crude_fits(result, fit, progress), {factor.column for factor in fit.sample.derived}
    comparisons = [own for own in overall_ratios(fit, progress) if not own.columns & added]
    label = crude.strata.covariance.wording if crude.strata else _study(result, progress).wording
    return Crude(
        {} if fit.sample.is_top_coded else crude.ratios(comparisons, progress), label, bool(crude.strata)
    )


def _crude_fits(result: RegressionResult, fit: Fit, progress: Progress) -> CrudeFits:
    """Leaving predictors out adds to the variance, so the errors are automatic whatever the user chose."""
    preparation, poisson = result.preparation, Model(POISSON)
    study = _study(result, progress)

    def of_strata() -> Fit | None:
        rule = preparation.errors if preparation.errors or fit.limit == poisson else automatic(study)
        full = fit_model(preparation.estimator, poisson, progress, errors=rule)
        return full if isinstance(full, Fit) else None

    return CrudeFits(fit, automatic(study, is_crude=True), of_strata)


def _study(result: RegressionResult, progress: Progress) -> Study:
    """Where the user chose the errors, it has what the user declared, and no unit is searched for."""
    preparation, spec, series = result.preparation, result.spec, result.preparation.series
    if spec.se == "auto":
        return preparation.study
    timing = series.timing if series else None
    groups, none = list(preparation.estimator.groupings.values()), Failure(Model(POISSON), "")
    return find_study(lambda: none, result.sample, spec.cluster, timing, progress, groups)
