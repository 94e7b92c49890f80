"""The columns that an export of the data gains from a regression."""

from collections.abc import Iterator

import numpy as np

from engine.analyses.regression.over_time import derived_columns
from engine.analyses.regression.ranking import ranked, ranking_columns
from engine.analyses.regression.run import RegressionResult
from engine.arrays import Floats
from engine.data.dataset import Column, Kind
from engine.families.terms import COUNT
from engine.fitting.mixed import MixedFit
from engine.formula.sample import Sample
from engine.inference.diagnostics.adequacy import pearson_residuals
from engine.progress import Progress


def _group_effects(fit: MixedFit) -> Iterator[tuple[str, Floats]]:
    """Each row's group's conditional modes, by name."""
    for own in fit.random:
        if modes := fit.modes(own):
            codes = fit.estimator.groupings[own.term.group].codes
            part = "" if own.part == COUNT else f"{own.part} part "
            for name, values in zip(own.names, modes.values.T, strict=True):
                yield f"{part}effect of {own.group} on {name}", values[codes]


def fitted_columns(result: RegressionResult, progress: Progress) -> list[Column]:
    """Each model's fitted mean and residuals, for every row of the dataset; missing where it was left out."""
    columns, holdout = derived_columns(result.preparation.arranged), result.preparation.holdout

    def add(name: str, rows: Sample, values: Floats) -> None:
        progress.check()
        spread = np.full(result.dataset.n_rows, np.nan)
        spread[rows.positions] = values
        columns.append(Column(name, Kind.NUMBER, spread))

    for fit in result.fits:
        label, sample, mean = fit.model.short_label, fit.sample, fit.predictive().mean()
        add(f"{label} fitted", sample, mean)
        if (totals := sample.totals) is not None and sample.largest_total > 1:
            add(f"{label} fitted proportion", sample, mean / totals)
        add(f"{label} residual", sample, sample.y - mean)
        add(f"{label} Pearson residual", sample, pearson_residuals(fit))
        if sample.is_top_coded:
            add(f"{label} mean without the limit", sample, fit.predictive().uncensored.mean())
        if isinstance(fit, MixedFit):
            add(f"{label} population mean", sample, fit.population(sample.frame).mean())
            for name, effects in _group_effects(fit):
                add(f"{label} {name}", sample, effects)
        if holdout:
            add(f"{label} held-out prediction", holdout.scored, fit.predictive(holdout.scored.frame).mean())
    if result.spec.rank and result.focus:
        for name, values in ranking_columns(ranked(result.preparation, result.spec, result.focus, progress)):
            add(name, result.sample, values)
    return columns
