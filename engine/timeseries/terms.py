"""The columns that a model over time derives: lags, a trend, seasons, waves and an intervention."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from engine.arrays import Floats, Indices
from engine.data.dataset import Column, Kind
from engine.errors import InputError
from engine.families.binomial import BINOMIAL
from engine.formula.description import Factor, Formula
from engine.formula.design import offset_factors
from engine.formula.sample import Sample
from engine.spec import ModelSpec
from engine.timeseries.clock import Clock
from engine.timeseries.typed_time import step_from

MAX_SEASONS = 400

Past = Callable[[str, Indices], Floats]
"""A column's values at some steps; NaN where there is none."""


@dataclass(frozen=True, eq=False)
class TimeTerm:
    role: Literal["log lag", "zero lag", "lag", "trend", "season", "sine", "cosine", "step", "ramp"]
    column: Column
    """Its name, kind and levels, without values."""
    source: str = ""
    """The column that is lagged."""
    lag: int = 0
    period: float = 0
    """In steps, of a season or of this wave."""
    offsets: tuple[Factor, ...] = ()
    """What makes a rate of the count in a log lag."""
    out_of: str | int | None = None
    """The total, with which a log lag is of the odds."""
    start: int = 0
    """The step at which a trend or a ramp is 0, and from which an intervention holds."""

    def values(self, clock: Clock, steps: Indices, past: Past) -> Floats:
        if self.source:
            earlier = steps - self.lag
            own = self.of_past(past(self.source, earlier), self.totals(earlier, past))
            return own - log_exposure(self.offsets, earlier, past)
        if self.role == "trend":
            return self._elapsed(clock, steps)
        if self.role == "ramp":
            return self._elapsed(clock, steps).clip(0)
        if self.role == "step":
            return (steps >= self.start).astype(float)
        if self.role == "season":
            natural = clock.season_of if self.period == clock.cycle else None
            return (natural(steps) if natural else steps % int(self.period)).astype(float)
        return (np.sin if self.role == "sine" else np.cos)(2 * np.pi * steps / self.period)

    def _elapsed(self, clock: Clock, steps: Indices) -> Floats:
        if clock.even:
            return (steps - self.start) / (clock.per_year or 1)
        return (clock.moments(steps) - clock.moments(np.array([self.start]))) / (365.25 if clock.dated else 1)

    def totals(self, steps: Indices, past: Past) -> Floats | None:
        if isinstance(self.out_of, str):
            return past(self.out_of, steps)
        return None if self.out_of is None else np.full(len(steps), float(self.out_of))

    def of_past(self, earlier: Floats, totals: Floats | None) -> Floats:
        """Cameron and Trivedi's pair: the log cannot take a zero, so zeros get a term of their own."""
        if self.role == "log lag" and totals is not None:
            return np.where(totals > 0, BINOMIAL.out_of(totals).rough_link(earlier), np.nan)
        if self.role == "log lag":
            return np.log(np.maximum(earlier, 1))
        return np.where(np.isnan(earlier), np.nan, earlier == 0) if self.role == "zero lag" else earlier

    def factors(self, formula: Formula) -> list[Factor]:
        """A lagged predictor is transformed as the formula transforms the predictor itself."""
        terms = formula.count.terms if self.role == "lag" else ()
        own = [term[0] for term in terms if len(term) == 1 and term[0].column == self.source]
        return [replace(factor, column=self.column.name) for factor in own or [Factor("")]]


def rate_offsets(spec: ModelSpec) -> tuple[Factor, ...]:
    """The offsets, unless the past is to be taken as plain counts."""
    return offset_factors(spec) if spec.lags_of == "rate" else ()


def log_exposure(offsets: tuple[Factor, ...], steps: Indices, past: Past) -> Floats:
    """NaN where the exposure is missing or not above zero, since there is then no rate."""
    total = sum((factor.of(past(factor.column, steps)) for factor in offsets), np.zeros(len(steps)))
    return np.where(np.isfinite(total), total, np.nan)


def time_terms(sample: Sample, spec: ModelSpec, clock: Clock) -> tuple[TimeTerm, ...]:
    terms = (
        *_lags(sample, spec),
        *_trend(sample, spec, clock),
        *_season(spec, clock),
        *_waves(spec, clock),
        *_intervention(spec, clock),
    )
    taken = {name.casefold() for name in sample.dataset.names}

    def named_apart(term: TimeTerm) -> TimeTerm:
        name = term.column.name
        while name.casefold() in taken:
            name += "′"
        return replace(term, column=replace(term.column, name=name))

    return tuple(map(named_apart, terms))


def _blank(name: str, kind: Kind = Kind.NUMBER, levels: Sequence[str] = ()) -> Column:
    return Column(name, kind, np.empty(0), levels)


def _lags(sample: Sample, spec: ModelSpec) -> Iterator[TimeTerm]:
    outcome, offsets = sample.formula.outcome, rate_offsets(spec)
    logged = f"odds of {outcome}" if sample.has_total else f"rate of {outcome}" if offsets else outcome
    for lag in sorted(set(spec.lags)):
        column = _blank(f"log {logged} (lag {lag})")
        yield TimeTerm("log lag", column, outcome, lag, offsets=offsets, out_of=spec.out_of)
        yield TimeTerm("zero lag", _blank(f"zero {outcome} (lag {lag})"), outcome, lag)
    for name, lag in dict.fromkeys(spec.predictor_lags):
        if name in (outcome, spec.time):
            role = "the outcome, which has lags of its own" if name == outcome else "the time column"
            raise InputError(f"“{name}” cannot be lagged as a predictor, because it is {role}.", name)
        column = sample.dataset.column(name)
        yield TimeTerm("lag", _blank(f"{name} (lag {lag})", column.kind, column.levels), name, lag)


def trend_unit(clock: Clock) -> str:
    if clock.per_year or (clock.dated and not clock.even):
        return "year"
    return clock.unit if clock.even else "unit of time"


def _sloping(name: str, clock: Clock) -> Column:
    return _blank(f"{name} (years)" if trend_unit(clock) == "year" else name)


def _trend(sample: Sample, spec: ModelSpec, clock: Clock) -> Iterator[TimeTerm]:
    if spec.trend or (spec.changes_slope and spec.time not in sample.formula.count.columns):
        yield TimeTerm("trend", _sloping("trend", clock))


def _intervention(spec: ModelSpec, clock: Clock) -> Iterator[TimeTerm]:
    if not spec.intervention:
        return
    start, last = step_from(spec.intervention, clock), int(clock.steps[-1])
    if not 0 < start <= last:
        raise InputError(
            f"An intervention at “{spec.intervention}” needs times before and after it, and “{spec.time}” "
            f"runs from {clock.label(0)} to {clock.label(last)}.",
            spec.time,
        )
    yield TimeTerm("step", _blank("intervention"), start=start)
    if spec.changes_slope:
        yield TimeTerm("ramp", _sloping("time since intervention", clock), start=start)


def season_length(spec: ModelSpec, clock: Clock) -> float | None:
    """With both seasons and waves, as for days of the week within a year, the period is the waves'."""
    return clock.cycle if spec.season and spec.waves and clock.cycle else spec.period or clock.cycle


def _season(spec: ModelSpec, clock: Clock) -> Iterator[TimeTerm]:
    if not spec.season:
        return
    period = _known(season_length(spec, clock), spec)
    if period != int(period) or period > MAX_SEASONS:
        raise InputError(
            f"A level for each season needs a whole period of at most {MAX_SEASONS} steps, not {period:g}. "
            "Use seasonal waves instead."
        )
    natural = clock.seasons if period == clock.cycle else ()
    levels = natural or tuple(str(number + 1) for number in range(int(period)))
    yield TimeTerm("season", _blank("season", Kind.CATEGORY, levels), period=period)


def _waves(spec: ModelSpec, clock: Clock) -> Iterator[TimeTerm]:
    if not spec.waves:
        return
    yearly = clock.per_year if clock.per_year and clock.per_year >= 2 else None
    period = _known(spec.period or yearly or clock.cycle, spec)
    if 2 * spec.waves > period:
        raise InputError(
            f"A period of {period:g} steps has room for {int(period // 2)} seasonal waves, not {spec.waves}."
        )
    for wave in range(1, spec.waves + 1):
        if 2 * wave < period:  # the fastest sine is zero at every step
            yield TimeTerm("sine", _blank(f"sine {wave}"), period=period / wave)
        yield TimeTerm("cosine", _blank(f"cosine {wave}"), period=period / wave)


def _known(period: float | None, spec: ModelSpec) -> float:
    if period is None:
        raise InputError(
            f"“{spec.time}” does not show how long a seasonal cycle is. Give the period in steps, "
            "such as 12 for months.",
            spec.time,
        )
    return period
