"""Which model ranks the units of a regression, or why none can; and the ranking as data."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.analyses.regression.preparation import Preparation
from engine.analyses.regression.spec import RegressionSpec
from engine.arrays import Floats
from engine.data.dataset import Dataset
from engine.errors import InputError
from engine.fitting.fit import Failure, Fit
from engine.formula.parser import parse_formula
from engine.inference.ranking import Ranking, own_intercept, rank_units
from engine.labels import named
from engine.progress import Progress
from engine.report.fields import Record
from engine.structures.catalogue import MODELS

NB2 = MODELS["nb2"]


@dataclass(frozen=True, eq=False)
class Ranked:
    column: str
    fit: Fit
    units: Ranking


def check_rank(dataset: Dataset, spec: RegressionSpec) -> None:
    if spec.rank and dataset.column(spec.rank).name == parse_formula(spec.formula).outcome:
        raise InputError(f"“{spec.rank}” is the outcome. Rank a column that names units, such as sites.")


def ranked(preparation: Preparation, spec: RegressionSpec, focus: Fit, progress: Progress) -> Ranked | str:
    """Or why the units cannot be ranked."""
    column = spec.rank or ""
    if reason := why_not_ranked(spec, focus, column):
        return reason
    fit = focus if focus.random else preparation.fit(NB2, spec, progress)
    if isinstance(fit, Failure):
        return f"NB2, on which the ranking rests, could not be fitted. {fit.reason}"
    own = own_intercept(fit, column)
    if own.is_unbounded if own else fit.limit == NB2 and not (fit.dispersion and fit.dispersion.estimate):
        return "The model has no estimate of how much the units differ."
    if own.has_vanished if own else fit.limit != NB2:
        return "The counts differ from their predictions by no more than chance, so every excess is zero."
    return Ranked(column, fit, rank_units(fit, column, progress))


def why_not_ranked(spec: RegressionSpec, focus: Fit, column: str) -> str:
    sample = focus.sample
    values = sample.dataset.column(column).values[sample.positions]
    if np.isnan(values).all() or np.nanmin(values) == np.nanmax(values):
        return f"{named(column)} has fewer than two values in the fitted rows."
    if column in focus.designs.all_levels:
        return (
            f"The model has a level for each {named(column)}, so its prediction already holds any excess. "
            "Take the column out of the formula, or give it a random intercept."
        )
    if spec.lags:
        return "With lags, a unit’s own earlier counts enter its prediction and hide its excess."
    if spec.top_coded:
        return "Top-coded counts do not say how many events a unit had."
    if sample.formula.dispersion.terms and not focus.random:
        return f"It needs one dispersion for all units, or a random intercept for {named(column)}."
    if sample.has_sampling_weights:
        return "Sampling weights do not say how many events a unit had."
    if focus.random and not own_intercept(focus, column):
        return f"In a mixed model, {named(column)} needs a random intercept, and no other random effect."
    if spec.out_of and not focus.random:
        return f"NB2 does not suit counts out of a total. Give {named(column)} a random intercept."
    if not focus.random and not focus.predictive().distribution.allows_zero:
        return f"NB2 does not suit counts that cannot be zero. Give {named(column)} a random intercept."
    return ""


def _values(units: Ranking) -> dict[str, Floats]:
    names = ("observed", "predicted", "expected", "excess", "low", "high")
    return {"rank": units.ranks.astype(float), **{name: getattr(units, name) for name in names}}


def ranking_fields(found: Ranked | str) -> Record:
    if isinstance(found, str):
        return {"ranking": [], "ranked_by": {"model": None, "refused": found}}
    units, values = found.units, _values(found.units)
    lines = zip(*(own[units.order].tolist() for own in values.values()), strict=True)
    records = [
        {"unit": units.labels[code], **dict(zip(values, line, strict=True)), "rank": rank}
        for rank, (code, line) in enumerate(zip(units.order, lines, strict=True), 1)
    ]
    return {"ranking": records, "ranked_by": {"model": found.fit.name, "refused": None}}


def ranking_columns(found: Ranked | str) -> Iterator[tuple[str, Floats]]:
    """For an export: in each fitted row, the values of its unit."""
    if isinstance(found, Ranked):
        titles, codes = {"low": "excess 95% lower", "high": "excess 95% upper"}, found.units.codes
        for name, values in _values(found.units).items():
            yield f"{found.column} {titles.get(name, name)}", np.where(codes < 0, np.nan, values[codes])
