"""Every check of one fit, each computed once and only if it is needed. No chart is built here."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import cast

import numpy as np

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks import misfit, mixed_checks, wrong_mean
from engine.analyses.regression.sections.checks.finding import Fault, Finding
from engine.analyses.regression.sections.checks.group_influence import group_influence
from engine.analyses.regression.sections.checks.unequal_spread import (
    aic_with,
    instead_of_inflation,
    lowest_aic,
    unequal_spread_finding,
)
from engine.analyses.regression.spec import RegressionSpec
from engine.fitting.fit import Fit
from engine.fitting.mixed import MixedFit
from engine.inference.covariance.candidates import declared_unit
from engine.inference.covariance.study import find_units
from engine.inference.diagnostics.adequacy import Spread, pearson_spread
from engine.inference.diagnostics.between import EffectPlot, confounding, effect_plots, omission_between
from engine.inference.diagnostics.bounds import is_yes_or_no
from engine.inference.diagnostics.collinearity import variance_inflation
from engine.inference.diagnostics.cumulative import cure_curves
from engine.inference.diagnostics.dependence import Dependence, time_blocks, widened
from engine.inference.diagnostics.frequencies import Frequencies, frequencies, spike_bin
from engine.inference.diagnostics.group_influence import GroupShift, influential_groups
from engine.inference.diagnostics.influence import influence, suspects, wild_rows
from engine.inference.diagnostics.observations import representative_size
from engine.inference.diagnostics.omitted import clearest_omission, likeliest_omission
from engine.inference.diagnostics.residuals import normal_plot, quantile_residuals
from engine.inference.diagnostics.simulation import Simulation, simulate
from engine.inference.diagnostics.trends import Trend, fanning, predictor_columns, trend
from engine.inference.diagnostics.unequal_spread import unequal_spread
from engine.inference.diagnostics.within import omission_within
from engine.inference.memory import once_per_fit
from engine.labels import in_force
from engine.progress import Progress
from engine.structures.catalogue import K, Model, simplest_model

MOST_PANELS = 6
_FEWEST_SPARE = 5
_BORDERLINE = 0.1
_CROWDED = 0.08
_OVERFITTED = "With so many parameters for its rows, a true model can give that too."
_MIMIC_UNEQUAL_SPREAD = ("frequencies", "spread", "zeros", "variance")
_OF_THE_MEAN = ("term", "cumulative", "influence", "groups", "overlap", "effects", "confounding")


def can_be_checked(fit: Fit) -> bool:
    if fit.fixed and not fit.fixed.has_long_groups:
        return False
    return representative_size(fit.sample) - fit.n_params >= _FEWEST_SPARE


def examine(result: RegressionResult, fit: Fit, progress: Progress) -> "Examination":
    known, key = result.preparation.examinations, (fit, result.spec.seed)
    if key not in known:
        known[key] = Examination(fit, result.spec, _dependence(result, fit, progress), progress)
    known[key] = examination = cast(Examination, known[key]).reworded(progress)
    return examination


overlooked_units = once_per_fit(find_units)
"""For errors that the user chose. Automatic ones have found theirs already."""


def _dependence(result: RegressionResult, fit: Fit, progress: Progress) -> Dependence:
    spec, study, series = result.spec, result.preparation.study, result.preparation.series
    if spec.cluster:
        groupings = [declared_unit(fit.sample, spec.cluster).codes]
    else:
        units = study.units if spec.se == "auto" else overlooked_units(fit, progress)
        groupings = [unit.codes for unit in units]
    if series:
        groupings.append(time_blocks(series.fitted_steps))
    elif study.timing:
        groupings.append(time_blocks(study.timing.times))
    return Dependence(tuple(groupings))


class Examination:
    def __init__(self, fit: Fit, spec: RegressionSpec, dependence: Dependence, progress: Progress) -> None:
        self.fit, self.dependence, self._spec, self._seed = fit, dependence, spec, spec.seed
        self.residuals = residuals = quantile_residuals(fit, spec.seed, progress, dependence)
        self.table = self.allowing(frequencies(fit, progress))
        self._simulation: Simulation | None = None
        self.spread = self._spread(progress)
        self.inflation = variance_inflation(fit, progress) if fit.fixed or can_be_checked(fit) else []
        self.groups: list[GroupShift] = []
        self.effects: list[EffectPlot] = []
        if fit.fixed:
            self._omission = omission_within(fit, fit.fixed, progress)
            self.groups = influential_groups(fit, progress)
        elif isinstance(fit, MixedFit) and can_be_checked(fit):
            self._examine_mixed(fit, bool(spec.lags), progress)
        elif can_be_checked(fit):
            self._omission = likeliest_omission(residuals.observations, progress)
        if can_be_checked(fit):
            self._examine_rows(progress)
        self._judge(progress)

    def reworded(self, progress: Progress) -> "Examination":
        """With findings in the labels that are now in force. Nothing is measured again."""
        if self._labels == in_force():
            return self
        other = copy(self)
        other._judge(progress)
        return other

    def _examine_mixed(self, fit: MixedFit, has_lags: bool, progress: Progress) -> None:
        omissions = [
            likeliest_omission(self.residuals.observations, progress),
            omission_between(fit, progress),
        ]
        self._omission = clearest_omission([own for own in omissions if own])
        self.effects, self.groups = list(effect_plots(fit)), influential_groups(fit, progress)
        # A group's past counts go with its effect by construction.
        self._confounding = None if has_lags else confounding(fit, progress)
        self._wild = wild_rows(fit, self.residuals, progress)

    def _examine_rows(self, progress: Progress) -> None:
        fit, residuals, seed = self.fit, self.residuals, self._seed
        self.plot, self.along_mean = normal_plot(residuals), trend(residuals, None)
        self.trends, self._fanning = self._trends(progress), fanning(residuals)
        numbers = [each for each in self.trends if each.column not in fit.designs.levels and len(each.at) > 2]
        columns = [None, *(each.column for each in worst_trends(numbers, MOST_PANELS - 1))]
        self.curves = cure_curves(residuals.observations, columns, seed, progress)
        self._possible_curves = len(numbers) + 1
        # A row of a mixed model has no score of its own, so whole groups are weighed instead.
        self.influence = None if fit.random_effects else influence(fit, progress, suspects(residuals))

    def _judge(self, progress: Progress) -> None:
        fit, self._labels = self.fit, in_force()
        self.findings: dict[str, Finding] = {}
        if fit.fixed:
            self.findings |= {
                "term": wrong_mean.omitted(self._omission, fit),
                "groups": group_influence(self.groups, fit),
                "overlap": misfit.collinear(self.inflation, fit),
            }
        if can_be_checked(fit) or not fit.fixed:
            self.findings["frequencies"] = misfit.rootogram(self.table, fit)
        if not can_be_checked(fit):
            return
        self._judge_rows(progress)
        if isinstance(fit, MixedFit):
            self.findings |= {
                "effects": mixed_checks.effect_shape(self.effects),
                "confounding": mixed_checks.confounded(self._confounding, fit),
                "groups": group_influence(self.groups, fit),
                "hidden": misfit.hidden_outlier(self._wild, fit),
            }
        is_quasi = fit.fixed and fit.covariance.is_robust and not fit.model.family.dispersion
        if is_quasi or is_yes_or_no(fit):
            for name in self.findings.keys() - _OF_THE_MEAN:  # only the mean has to be right
                self.findings[name] = Finding(self.findings[name].text)

    def _judge_rows(self, progress: Progress) -> None:
        fit, residuals = self.fit, self.residuals
        term = wrong_mean.omitted(self._omission, fit)
        cumulative = wrong_mean.cumulative(self.curves, self._possible_curves, fit)
        if term.fault and cumulative.fault:  # the same misfit, seen less sharply
            cumulative = replace(cumulative, fault=Fault.TREND)
        self.findings |= {
            "term": term,
            "cumulative": cumulative,
            "predictors": wrong_mean.drift(self.trends, fit),
            "mean": wrong_mean.drift([self.along_mean] if len(self.along_mean.at) > 1 else [], fit),
            "shape": misfit.shape(self.plot, fit),
            "outlying": misfit.outlying_rows(residuals),
            "hidden": misfit.hidden_outlier(self.influence.leaders if self.influence else (), fit),
            "tails": misfit.tails(residuals),
            "spread": misfit.spread(self.spread, fit),
            "variance": misfit.variance(self._fanning, self.spread, fit),
            "unequal": unequal_spread_finding(
                None if fit.fixed else unequal_spread(residuals, progress), fit
            ),
            "zeros": misfit.zeros(self.table, self.spread, fit),
            "influence": misfit.influential(self.influence, fit) if self.influence else Finding(""),
            "overlap": misfit.collinear(self.inflation, fit),
        }

        if fit.n_params > _CROWDED * fit.sample.n and not (self.spread and self.spread.is_off):
            self._excuse_overfitting()
        self._weigh_unequal_spread(progress)
        self._blame_the_variance(progress)

    def _weigh_unequal_spread(self, progress: Progress) -> None:
        """A mixture of spreads mimics a spike, extra zeros or another family; and each of those mimics it.

        The remedy with the lowest AIC names the cause, and the others become its symptoms.
        """
        fit, findings = self.fit, self.findings
        if not findings["unequal"].fault and not fit.random:
            findings["unequal"] = instead_of_inflation(fit, self._spec, progress)
        if not (own := findings["unequal"]).fault:
            return
        rivals = [name for name in _MIMIC_UNEQUAL_SPREAD if findings[name].fault]
        models = {findings[name].remedy.model for name in rivals if findings[name].fault is not Fault.SHAPE}
        # A wrong mean widens the residuals where it is worst. One dispersion comes before several.
        is_beaten = bool(findings["term"].fault or ("spread" in rivals and not fit.limit.family.dispersion))
        if any(models) and not is_beaten:
            best = min(self._aic(model, progress) for model in models if model)
            is_beaten = best <= aic_with(own.remedy, fit, self._spec, progress)
        for name in ["unequal"] if is_beaten else rivals:
            findings[name] = replace(findings[name], fault=Fault.SHAPE)

    def _blame_the_variance(self, progress: Progress) -> None:
        """A variance of the wrong form misplaces the zeros and tilts the mean; but extra zeros mimic it.

        Where both show, the likelihoods of their remedies decide.
        """
        fit, findings = self.fit, self.findings
        other_family, with_zeros = findings["variance"].remedy.model, findings["zeros"].remedy.model
        if not other_family or fit.fixed or findings["unequal"].fault is Fault.VARIANCE:
            return
        if with_zeros:
            if self._aic(with_zeros, progress) < self._aic(other_family, progress):
                return
            findings["zeros"] = replace(findings["zeros"], fault=Fault.SHAPE)
        if findings["cumulative"].fault is Fault.MEAN:
            findings["cumulative"] = replace(findings["cumulative"], fault=Fault.TREND)

    def _aic(self, model: Model, progress: Progress) -> float:
        estimator, k = self.fit.estimator, self.fit.k if K in model.parts else None
        if K in model.parts and k is None and (place := spike_bin(self.table)) is not None:
            k = int(self.table.starts[place])
        return lowest_aic(estimator, model, k, progress)

    def _excuse_overfitting(self) -> None:
        """With a parameter for every few rows, the fit leans towards each count and tames residuals."""
        names = ["shape", "variance", "unequal"]
        names += [] if self.findings["frequencies"].fault is Fault.SPIKE else ["frequencies"]
        names += ["zeros"] if 0 < self.table.observed[0] < self.table.expected[0] else []
        for name in names:
            if (finding := self.findings[name]).fault:
                self.findings[name] = Finding(f"{finding.text} {_OVERFITTED}")

    def allowing(self, table: Frequencies) -> Frequencies:
        """Any model's frequencies, judged with the dependence that this one's residuals show."""
        return replace(table, design_effect=self.residuals.design_effect)

    def simulation(self, progress: Progress) -> Simulation:
        if not self._simulation:
            self._simulation = simulate(self.residuals.observations, self._seed, progress)
        return self._simulation

    def _trends(self, progress: Progress) -> list[Trend]:
        trends = []
        for column in predictor_columns(self.fit):
            progress.check()
            trends.append(trend(self.residuals, column))
        return [each for each in trends if len(each.at) > 1]

    def _spread(self, progress: Progress) -> Spread | None:
        """Pearson's dispersion. Where a Poisson's approximate p leaves doubt, simulation decides."""
        spread = pearson_spread(self.fit)
        is_borderline = not spread or (spread.is_large and spread.p < _BORDERLINE and not spread.is_off)
        sample = self.fit.sample
        is_simplest = self.fit.limit == simplest_model(sample) and sample.largest_total > 1
        if is_borderline and can_be_checked(self.fit) and is_simplest:
            simulated = self.simulation(progress).dispersion
            if simulated.varies:
                spread = Spread(spread.ratio if spread else simulated.ratio, simulated.p, False)
        return spread and replace(spread, p=widened(spread.p, self.residuals.design_effect_of_spread))


def worst_trends(trends: Sequence[Trend], count: int) -> list[Trend]:
    """In the formula's order."""
    return [trends[j] for j in np.sort(np.argsort([each.p for each in trends], kind="stable")[:count])]
