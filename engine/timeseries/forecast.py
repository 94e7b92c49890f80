"""Forecasts several steps ahead, by simulating many futures in which each count feeds the next."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import ndtri

from engine.arrays import Floats, Indices
from engine.data.dataset import Kind
from engine.errors import InputError
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.fitting.fixed_effects import FixedEffects
from engine.fitting.mixed import MixedFit
from engine.formula.sample import NOT_A_TOTAL, Frame, not_totals
from engine.inference.effects.delta import estimable_rows
from engine.inference.effects.new_rows import NEW_GROUP, model_inputs
from engine.inference.effects.prediction import effect_errors
from engine.labels import named
from engine.progress import Progress
from engine.spec import FitSpec
from engine.structures.distribution import Predictors
from engine.structures.predictive import Predictive
from engine.timeseries.terms import log_exposure
from engine.timeseries.timeline import Timeline

PATHS = 5_000
QUANTILES = (0.025, 0.1, 0.5, 0.9, 0.975)
_RUNAWAY = 1_000  # times the largest count
_NORMAL_SCORES = np.r_[np.zeros(PATHS), ndtri((np.arange(PATHS) + 0.5) / PATHS)]

Origin: TypeAlias = Literal["file", "pattern", "held", "new"]


@dataclass(frozen=True)
class Assumption:
    """Where a column's future values came from: the file, a pattern, its last value, or new groups."""

    column: str
    origin: Origin
    held_at: float = np.nan


@dataclass(frozen=True, eq=False)
class Forecast:
    series: int
    steps: Indices
    mean: Floats
    quantiles: Floats
    """A line for each of QUANTILES."""
    assumptions: tuple[Assumption, ...]
    stopped: str = ""
    """Why there are fewer steps than were asked for."""


def forecasts(fit: Fit, timeline: Timeline, spec: FitSpec, progress: Progress) -> tuple[Forecast, ...]:
    """One for each series that has a count."""
    counts = timeline.dataset.column(fit.sample.formula.outcome).values[timeline.positions]
    rng = np.random.default_rng(spec.seed)
    coefficients = _coefficients(fit, rng)
    return tuple(
        _forecast(fit, timeline, series, spec, coefficients, rng, progress)
        for series in np.unique(timeline.series[~np.isnan(counts)]).tolist()
    )


def _forecast(
    fit: Fit,
    timeline: Timeline,
    series: int,
    spec: FitSpec,
    coefficients: Mapping[str, Floats],
    rng: np.random.Generator,
    progress: Progress,
) -> Forecast:
    """From the series' last count, held out or not."""
    outcome, clock = fit.sample.formula.outcome, timeline.clock
    observed = timeline.past(outcome, np.arange(timeline.length), series)
    first = int(np.flatnonzero(~np.isnan(observed))[-1]) + 1
    steps = first + np.arange(spec.forecast)
    frame, assumptions = _future(fit, timeline, series, spec, steps)
    feedback = [term for term in timeline.terms if term.source == outcome]
    longest = max((term.lag for term in feedback), default=0)
    ceiling = highest_predictor(fit, max(np.nanmax(observed), fit.sample.y.max()))
    drawn: dict[int, Floats] = {}
    lines, stopped = [], ""

    def past(name: str, earlier: Indices) -> Floats:
        """At one step, which may itself be a future one."""
        is_future = earlier[0] >= first and name != outcome
        return frame.columns[name][earlier - first] if is_future else timeline.past(name, earlier, series)

    for place, step in enumerate(steps.tolist()):
        progress.report("Forecasting", (series + place / len(steps)) / len(timeline.names))
        lagged = {
            term.column.name: term.of_past(
                drawn.get(step - term.lag, past(outcome, np.array([step - term.lag]))),
                term.totals(np.array([step - term.lag]), past),
            )
            for term in feedback
        }
        try:
            predictive = _step(fit, coefficients, frame.take(np.array([place])), lagged)
            runs_away = predictive.at.eta > ceiling
            if runs_away[:PATHS].any() or runs_away[PATHS:].mean() > QUANTILES[0] / 2:
                raise InputError(f"Simulated counts grow past {_RUNAWAY:,} times the largest one seen.")
        except InputError as error:
            which = f" for “{timeline.names[series]}”" if timeline.series_column else ""
            stopped = f"There is no forecast{which} from {clock.label(step)} on. {error}"
            break
        predictive = Predictive(
            predictive.distribution, predictive.at.with_eta(predictive.at.eta.clip(max=ceiling))
        )
        drawn[step] = predictive.draw(rng)
        mean = predictive.take(slice(PATHS)).mean().mean()
        lines.append([mean, *np.quantile(drawn[step][PATHS:], QUANTILES, method="inverted_cdf")])
        drawn.pop(step - longest, None)
    table = np.reshape(lines, (len(lines), 1 + len(QUANTILES))).T
    return Forecast(series, steps[: len(lines)], table[0], table[1:], assumptions, stopped)


def highest_predictor(fit: Fit, largest_count: float) -> Floats:
    """Beyond this, simulated counts have run away."""
    if fit.sample.has_total:
        return np.array(np.inf)
    return fit.limit.family.link(_RUNAWAY * (largest_count + 1))


def _coefficients(fit: Fit, rng: np.random.Generator) -> dict[str, Floats]:
    """A line for each path. The first PATHS give the mean, and take the estimates as exact.

    The others give the intervals, and draw the count part from its sampling distribution.
    """
    parts = {part: fit.coefficients(part)[None, :] for part in fit.fitted_parts}
    is_regular = [estimate.state == "regular" for estimate in fit.estimates if estimate.part == COUNT]
    root = fit.whitened(np.eye(len(fit.parameters))[fit.spans[COUNT]]) @ fit.covariance.sampling_root
    root = np.where(np.array(is_regular)[:, None], np.nan_to_num(root), 0.0)
    parts[COUNT] = parts[COUNT].repeat(2 * PATHS, axis=0)
    parts[COUNT][PATHS:] += rng.standard_normal((PATHS, root.shape[1])) @ root.T
    return parts


def _step(
    fit: Fit, coefficients: Mapping[str, Floats], row: Frame, lagged: Mapping[str, Floats]
) -> Predictive:
    """`row` lacks the earlier counts' share of the lags, which differs from path to path."""
    for name, values in {**row.columns, **lagged}.items():
        if np.isnan(values).any():
            raise InputError(f"The data lack the value that {named(name)} needs there.")
    if (totals := fit.sample.totals_in(row)) is not None and not_totals(totals).any():
        raise InputError(NOT_A_TOTAL)
    at = fit.predictive(row).uncensored
    seen = {name: fit.sample.frame.columns[name][-1:] for name in lagged}
    if not estimable_rows(fit, Frame(1, {**row.columns, **seen}))[0]:
        raise InputError("The fitted rows have no such combination of values, so its effect is unknown.")
    parts = {}
    for part, lines in coefficients.items():
        design = fit.design(part)
        total = at.at.parts[part] + (lines @ design.matrix(row)[0] - lines[0] @ design.matrix(row)[0])
        for name in (name for name in lagged if name in design.names):
            total = total + lines[:, design.names.index(name)] * lagged[name]
        if fit.fixed:
            total = total + _effect_draws(fit, fit.fixed, row, lines)
        elif isinstance(fit, MixedFit) and part == COUNT:
            total = total + _mode_draws(fit, Frame(1, {**row.columns, **seen}), lines)
        if not np.isfinite(total).all():
            raise InputError("A predictor or the exposure has a value there that the model cannot use.")
        parts[part] = np.broadcast_to(total, 2 * PATHS)
    loadings = {effect.name: at.at.parts[effect.name].repeat(2 * PATHS) for effect in fit.random_effects}
    totals = None if totals is None else totals.repeat(2 * PATHS)
    return Predictive(at.distribution, Predictors(parts | loadings, at.at.phi).out_of(totals))


def _effect_draws(fit: Fit, fixed: FixedEffects, row: Frame, coefficients: Floats) -> Floats:
    """On each path, how the row's fixed effects follow the coefficients, plus their own error."""
    effects = fixed.at(row)
    following = (coefficients - coefficients[0]) @ effects.total(fixed.following)[0, fit.spans[COUNT]]
    return np.asarray(following + np.nan_to_num(effect_errors(fit, row)) * _NORMAL_SCORES)


def _mode_draws(fit: MixedFit, row: Frame, coefficients: Floats) -> Floats:
    """The same for the random effects of fitted groups. A path keeps its error from step to step."""
    gradients, errors = fit.through_modes(
        row, {part: np.array([float(part == COUNT)]) for part in fit.limit.parts}
    )
    following = (coefficients - coefficients[0]) @ gradients[0, fit.spans[COUNT]]
    return np.asarray(following + errors * _NORMAL_SCORES)


def _future(
    fit: Fit, timeline: Timeline, series: int, spec: FitSpec, steps: Indices
) -> tuple[Frame, tuple[Assumption, ...]]:
    outcome, derived = fit.sample.formula.outcome, {term.column.name for term in timeline.terms}
    plain = [own.name for own in model_inputs(fit) if own.name not in derived]
    needed, groups = dict.fromkeys(plain, 0), {own.name for own in model_inputs(fit) if own.is_random}
    for name, lag in spec.predictor_lags:
        needed[name] = min(lag, needed.get(name, lag))
    known: dict[str, Floats] = {}
    assumptions = []
    for name, lag in needed.items():
        values = timeline.past(name, np.arange(max(steps[-1] + 1 - lag, 1)), series)
        is_empty = np.isnan(values) & (np.arange(len(values)) >= steps[0])
        known[name], assumption = _extended(timeline, spec, name, values, int(steps[0]))
        if name in groups and assumption.origin == "held" and np.nanmin(values) < np.nanmax(values):
            known[name][is_empty] = NEW_GROUP  # such as a later year, whose effect is yet to come
            assumption = Assumption(name, "new")
        if steps[-1] - lag >= steps[0] and name != timeline.series_column:
            assumptions.append(assumption)

    def past(name: str, earlier: Indices) -> Floats:
        return np.where(earlier < 0, np.nan, known[name][earlier.clip(0)])

    columns = {name: known[name][steps] for name in plain}
    for term in timeline.terms:
        columns[term.column.name] = (
            -log_exposure(term.offsets, steps - term.lag, past)
            if term.source == outcome
            else term.values(timeline.clock, steps, past)
        )
    by_column = {own.column: own for own in assumptions}
    for name, recipe in fit.ready_made.among(plain).recipes.items():
        if name in by_column and by_column[name].origin != "file":  # a square follows its parent
            columns[name] = recipe.of(columns)
            is_held = any(by_column.get(own, by_column[name]).origin == "held" for own in recipe.parents)
            by_column[name] = (
                Assumption(name, "held", columns[name][-1]) if is_held else Assumption(name, "pattern")
            )
    return Frame(len(steps), columns), tuple(by_column.values())


def _extended(
    timeline: Timeline, spec: FitSpec, name: str, values: Floats, first: int
) -> tuple[Floats, Assumption]:
    """A column's `values` at each step, filled in from `first` on."""
    column, clock = timeline.dataset.column(name), timeline.clock
    if not len(empty := first + np.flatnonzero(np.isnan(values[first:]))):
        return values, Assumption(name, "file")
    if name == spec.time and (column.kind is Kind.DATE or not clock.dated):
        values[empty] = clock.moments(empty)
        return values, Assumption(name, "pattern")
    # A counter, a year or the name of a month repeats exactly, or rises by the same amount in each cycle.
    for period in filter(None, (1, clock.cycle, round(spec.period or 0))):
        changes = values[period:] - values[:-period]
        changes = changes[~np.isnan(changes)]
        if len(changes) >= max(period, 5) and np.ptp(changes) < 1e-9 and (period > 1 or changes[0]):
            if column.kind is Kind.CATEGORY and changes[0]:
                continue
            for step in empty:
                values[step] = values[step - period] + changes[0]
            return values, Assumption(name, "pattern")
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))
    values[empty] = values[latest[empty]]
    return values, Assumption(name, "held", float(values[empty[-1]]))
