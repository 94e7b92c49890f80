"""A category whose levels are numbered, such as regions 1 to 4, and which is being fitted as a slope."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from engine.analyses.questions.answers import Doubt, as_it_is, is_settled
from engine.arrays import Floats, Indices
from engine.data.dataset import Dataset
from engine.formula.description import Factor, Formula, Side
from engine.inference.diagnostics.screening import QuickFit, Screen, some_rows
from engine.progress import Progress
from engine.question import Answer, Question
from engine.spec import ModelSpec
from engine.wording import quoted

_MOST_LEVELS = 12
_LARGEST_CODE = 100
_GLANCE = 200  # rows, in which most measurements give themselves away
_CLEAR, _CLEAR_AMONG_UNITS = 1e-4, 1e-3
_LEAST_DEPARTURE = 0.1
"""Of the levels' log means from the line, as a root mean square. Many rows would detect less."""


@dataclass(frozen=True)
class _Split:
    """What a column's levels explain, as χ², and how much of that is left by a straight line."""

    levels: Floats
    by_slope: float
    missed: float


def about_coded_levels(
    dataset: Dataset, spec: ModelSpec, formula: Formula, progress: Progress
) -> Iterator[Doubt]:
    transformed = {factor.column for factor in formula.factors if factor.transform}
    names = [
        name
        for name in formula.predictors
        if name not in (*transformed, spec.time, spec.exposure, spec.offset)
        and not is_settled(spec, name, "slope")
        and dataset.column(name).is_numeric
        and _could_be_codes(dataset.column(name).values[:_GLANCE])
    ]
    if not names:
        return
    rows = some_rows(dataset, formula, spec)
    names = [name for name in names if _could_be_codes(rows.frame.columns[name], fewest=3)]
    any_count = replace(rows, y=np.sign(rows.y))
    for side, sample in ((formula.count, rows), (formula.zero or Side(), any_count)):
        own = [name for name in names if (Factor(name),) in side.terms]
        names = [name for name in names if name not in own]
        if own and (screen := Screen.of(sample, side, spec)):
            fit = screen.fit(progress)
            for name in own:
                if split := _missed_by_slope(fit, name, screen.names.index(name), progress):
                    yield _question(spec, formula, name, split)


def _could_be_codes(values: Floats, fewest: int = 0) -> bool:
    levels = np.unique(values[~np.isnan(values)])
    are_small = np.all((levels == np.floor(levels)) & (np.abs(levels) < _LARGEST_CODE))
    return bool(are_small and fewest <= len(levels) <= _MOST_LEVELS)


def _missed_by_slope(fit: QuickFit, name: str, place: int, progress: Progress) -> _Split | None:
    """By the score test of the levels against the slope, if they matter more than it and beyond chance."""
    sample = fit.sample
    levels, codes = np.unique(sample.frame.columns[name], return_inverse=True)
    beyond = fit.unexplained((codes[:, None] == np.arange(len(levels))).astype(float))
    sizes, directions = np.linalg.eigh(beyond.T * fit.information @ beyond)
    kept = sizes > 1e-8 * fit.information.sum()
    beyond = beyond @ directions[:, kept] / np.sqrt(sizes[kept])
    df, score = int(kept.sum()), sample.weighted(fit.residuals) @ beyond
    if not df or fit.inverse[place, place] <= 0:
        return None
    split = _Split(levels, float(fit.slopes[place] ** 2 / fit.inverse[place, place]), float(score @ score))
    if split.missed < max(split.by_slope, _LEAST_DEPARTURE**2 * fit.information.sum()):
        return None
    # The sandwich allows for unequal spread, but errs in a rare level; the pooled dispersion, the reverse.
    left = fit.residuals - fit.mean * (beyond @ score)
    meat = beyond.T * (sample.variance_weights * fit.residuals**2) @ beyond
    robust = float(score @ np.linalg.pinv(meat, hermitian=True) @ score)
    spare = sample.n - fit.x.shape[1] - df
    pooled = max(
        float(sample.variance_weights @ left**2 / fit.information.sum()) * sample.n / max(spare, 1), 1
    )
    if spare < 1 or max(chdtrc(df, robust), fdtrc(df, spare, split.missed / df / pooled)) > _CLEAR:
        return None
    for units in _units_within(fit, codes, progress):
        spare = int(units.max()) + 1 - len(levels)
        noise = max((fit.between(units) - fit.between(codes)) / spare, 1e-12)
        if fdtrc(df, spare, split.missed / df / noise) > _CLEAR_AMONG_UNITS:
            return None  # the levels differ no more than the units within them do
    return split


def _units_within(fit: QuickFit, codes: Indices, progress: Progress) -> Iterator[Indices]:
    """The groupings, such as tanks, in which each group has several rows and one level."""
    for column in fit.sample.dataset.columns:
        progress.check()
        units, distinct = pd.factorize(column.values[fit.sample.positions], use_na_sentinel=False)
        if codes.max() + 3 <= len(distinct) <= len(codes) / 2:
            level_of = np.empty(len(distinct), np.intp)
            level_of[units] = codes
            if np.array_equal(level_of[units], codes):
                yield units


def _question(spec: ModelSpec, formula: Formula, name: str, split: _Split) -> Doubt:
    category = Factor(name, "C")
    levels, share = split.levels, split.missed / (split.missed + split.by_slope)
    text = (
        f"{quoted(name)} has only {len(levels)} values, from {levels[0]:g} to {levels[-1]:g}, and a slope "
        f"along them misses {share:.0%} of what they explain as separate levels. Are they categories?"
    )
    answers = [
        Answer(
            "Treat them as categories",
            replace(spec, formula=str(formula.recoded(category))),
            f"write {category} in the formula",
        ),
        as_it_is("Keep the slope", spec, name, "slope"),
    ]
    return Question(text, answers, name)
