"""Lags, trend and seasons in words: what they say, how they were made, and what they mean elsewhere."""

import math
from collections.abc import Iterator

import numpy as np

from engine.analyses.regression.over_time import Holdout, Series
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.over_time.short_series import short_series_bias
from engine.analyses.regression.sections.words.ratio_words import exponentiated
from engine.analyses.regression.spec import RegressionSpec
from engine.arrays import Floats, evenly_spaced
from engine.families.terms import COUNT
from engine.fitting.estimate import Estimate
from engine.fitting.fit import Fit
from engine.inference.hypotheses.result import LEVEL
from engine.labels import named
from engine.report.document import Block, Cell, Heading, Interval, Notice, Row, Table
from engine.report.formatting import format_p
from engine.report.headings import ratio_headings
from engine.report.references import cite
from engine.report.vocabulary import vocabulary
from engine.report.wording import rounded, sentences, with_limits
from engine.timeseries.effects import coefficient_sum, joint_p
from engine.timeseries.forecast import PATHS
from engine.timeseries.lag_list import spell_lags
from engine.timeseries.terms import TimeTerm, trend_unit
from engine.wording import counted, joined, plural, quoted

_WIDEST_LOG = 50
_CURVE_POINTS = 720


def term_sentences(series: Series, fit: Fit) -> Iterator[str]:
    clock, terms = series.clock, series.timeline.terms
    is_plain = len(fit.limit.parts) == 1 and not fit.limit.structure.truncated
    mean = f"the {'' if is_plain else 'count part’s '}{vocabulary(fit).modelled}"
    logs = [term for term in terms if term.role == "log lag"]
    past, changes = _past(series, fit), _lag_changes(series, fit)
    (rise, size), (zero, _) = changes["log lag"], changes["zero lag"]
    if len(logs) == 1 and (doubled := _ratio(fit, logs, size)):
        earlier = f"{clock.count(logs[0].lag)} earlier"
        after_zero = _ratio(fit, [term for term in terms if term.role == "zero lag"], 1)
        yield sentences(
            f"{rise} {earlier} multiplies {mean} by {doubled}.",
            f"{zero} multiplies it by {after_zero}." if after_zero else "",
        )
    if logs and fit.sample.largest_total > 1 and (total := coefficient_sum(fit, logs)):
        yield _persistence(total, past)
        yield from filter(None, [short_series_bias(series, fit)])
    for term in (term for term in terms if term.role == "trend"):
        covered = min(1.0, float(np.ptp(fit.sample.frame.columns[term.column.name])))
        if ratio := _ratio(fit, [term], covered):
            # A yearly rate from a few weeks would be a wild extrapolation.
            subject = (
                f"Each {trend_unit(clock)}"
                if covered == 1
                else "From the first fitted time to the last, the trend"
            )
            held = f", at the same earlier {past}" if logs else ""
            without = ", without the intervention" if series.timeline.column_of("ramp") else ""
            yield f"{subject} multiplies {mean} by {ratio}{held}{without}."
    if waves := [term for term in terms if term.role in ("sine", "cosine")]:
        yield sentences(*_waves(series, fit, waves, mean), _joint_test(fit, waves, "the waves"))
    if season := next((term for term in terms if term.role == "season"), None):
        yield sentences(*_seasons(fit, season, mean), _joint_test(fit, [season], "the seasons"))


def _past(series: Series, fit: Fit) -> str:
    return "odds" if fit.sample.has_total else "rates" if series.offsets else "counts"


def _lag_changes(series: Series, fit: Fit) -> dict[str, tuple[str, float]]:
    """For each kind of lag term, a change in the past, and how far that moves the term."""
    if not fit.sample.has_total:
        rise = f"Twice the {'rate' if series.offsets else 'count'}"
        return {"log lag": (rise, math.log(2)), "zero lag": ("A zero, rather than a one,", 1.0)}
    # With a half added to each side, the odds of a 1 are 3, and those of a 0 a third.
    is_one_trial = fit.sample.largest_total == 1
    change = ("A 1 rather than a 0", math.log(9)) if is_one_trial else ("Twice the odds", math.log(2))
    return {"log lag": change, "zero lag": ("A zero, beyond that,", 1.0)}


def _joint_test(fit: Fit, terms: list[TimeTerm], subject: str) -> str:
    """The highest and lowest of any seasons differ, so the reader needs to know if that is chance."""
    if (p := joint_p(fit, terms)) is None:
        return f"The data do not determine every coefficient of {subject}."
    finding = "matter" if p < LEVEL else "could be chance"
    return f"Taken together, {subject} {finding} (Wald test, {format_p(p)})."


def _ratio_and_limits(fit: Fit, terms: list[TimeTerm], change: float) -> list[float]:
    found = coefficient_sum(fit, terms)
    if not found or not found.interval or not max(map(abs, found.interval)) < _WIDEST_LOG:
        return []
    return exponentiated(found, change)


def _ratio(fit: Fit, terms: list[TimeTerm], change: float) -> str:
    if not (ratios := _ratio_and_limits(fit, terms, change)):
        return ""
    return with_limits(ratios, math.log(ratios[2] / ratios[0]) / 2)


def _persistence(found: Estimate, past: str) -> str:
    total, se, (_, high) = found.estimate or 0.0, found.se or 0.0, found.interval or (0.0, 0.0)
    opening = f"The coefficients of the logged {past} add up to {rounded(total, 2)} (SE {rounded(se, 2)})."
    if high >= 1:
        return (
            f"{opening} The true sum may be 1 or more, where a disturbance never fades, so forecasts far "
            "ahead are unreliable."
        )
    return sentences(opening, "That is below 1, so a disturbance fades." if total > -1 else "")


def lag_table(series: Series, fit: Fit) -> Iterator[Table]:
    """One lag has a sentence instead."""
    terms, changes = series.timeline.terms, _lag_changes(series, fit)
    cells = {
        role: {t.lag: _ratio_and_limits(fit, [t], change) for t in terms if t.role == role}
        for role, (_, change) in changes.items()
    }
    shown = [role for role in changes if any(cells[role].values())]
    if len(cells["log lag"]) < 2 or not shown:
        return
    headings, rows = [Heading("Earlier by")], {lag: list[Cell]() for lag in cells["log lag"]}
    for role in shown:
        headings += ratio_headings(changes[role][0].rstrip(","))
        for lag, found in cells[role].items():
            rows[lag] += (found[0], Interval(*found[1:3])) if found else (None, None)
    lines = tuple(Row((series.clock.count(lag), *own)) for lag, own in rows.items())
    yield Table(
        f"What earlier {_past(series, fit)} multiply the {vocabulary(fit).modelled} by",
        tuple(headings),
        lines,
    )


def _waves(series: Series, fit: Fit, waves: list[TimeTerm], mean: str) -> Iterator[str]:
    if not coefficient_sum(fit, waves):
        return
    clock, period = series.clock, waves[0].period
    if np.ptp(series.fitted_steps) + 1 < period:
        yield (
            f"The series is shorter than one cycle of {period:.5g} steps, so the waves describe a curve over "
            "time, not a pattern that repeats."
        )
        return
    steps = evenly_spaced(math.ceil(period), _CURVE_POINTS)
    names, coefficients = fit.design(COUNT).names, fit.coefficients(COUNT)
    curve: Floats = np.sum(
        [
            coefficients[names.index(t.column.name)] * t.values(clock, steps, series.timeline.past)
            for t in waves
        ],
        axis=0,
    )
    if np.ptp(curve) < _WIDEST_LOG:
        peak, trough = (clock.label(int(steps[place])) for place in (curve.argmax(), curve.argmin()))
        yield (
            f"The seasonal waves repeat every {period:.5g} steps. In the first cycle they are highest at "
            f"{peak} and lowest at {trough}, and {mean} differs by a factor of "
            f"{rounded(math.exp(np.ptp(curve)))} between the two, other things equal."
        )


def _seasons(fit: Fit, season: TimeTerm, mean: str) -> Iterator[str]:
    name, levels = season.column.name, fit.designs.levels[season.column.name]
    own = {e.term: e for e in fit.estimates if e.part == COUNT}
    found = {label: own.get(f"{name}[{label}]") for label in levels.labels}
    if any(estimate and estimate.state != "regular" for estimate in found.values()):
        return
    logs = {label: (estimate and estimate.estimate) or 0.0 for label, estimate in found.items()}
    peak, trough = max(logs, key=lambda label: logs[label]), min(logs, key=lambda label: logs[label])
    if peak != trough:
        yield (
            f"Of the seasons, {quoted(peak)} is highest and {quoted(trough)} lowest, and {mean} differs by a "
            f"factor of {rounded(math.exp(logs[peak] - logs[trough]))} between them, other things equal."
        )


def effects_caveat(result: RegressionResult) -> Iterator[Block]:
    spec = result.spec
    if result.sample.paired:
        which = joined(
            [
                *(["earlier counts"] if spec.lags else []),
                *(["seasonal waves"] if spec.waves else []),
                *(["the intervention"] if spec.intervention else []),
            ]
        )
        text = f"The terms for {which} cannot change alone, so they have no effects here;"
        text += " “Over time” explains them."
        if spec.lags:
            text += " The effects shown are immediate ones, with earlier counts held as they were."
        yield Notice(text)


def prediction_caveat(result: RegressionResult) -> Iterator[Block]:
    if result.sample.derived:
        yield Notice(
            "These predictions are for no particular time: lags, trend and seasons are at typical values "
            "unless you give them. To predict the times that come next, ask for a forecast."
        )


def held_out_phrase(spec: RegressionSpec, holdout: Holdout) -> str:
    if spec.series:
        return f"{counted(spec.holdout_last, 'row')} of each series"
    return counted(len(holdout.rows.y), "row")


def time_methods(result: RegressionResult) -> Iterator[str]:
    spec, series, holdout = result.spec, result.preparation.series, result.preparation.holdout
    if series:
        clock = series.clock
        step = f", in steps of {clock.count(1)}" if clock.even and clock.unit != "step" else ""
        gaps = f", with {counted(len(series.gaps), 'gap')}" if len(series.gaps) else ""
        yield f"Rows were ordered by {named(spec.time or '')}{step}{gaps}."
        if column := series.timeline.series_column:
            yield f"Each value of {named(column)} was a series, and no lag or correlation spanned two."
        if spec.lags:
            past = f"count, with zero set to one{', over its exposure' if series.offsets else ''}"
            past = "odds, with a half added to successes and failures" if spec.out_of else past
            yield (
                f"For {plural('lag', len(spec.lags))} {spell_lags(spec.lags)}, the terms were the log of the "
                f"earlier {past}, and an indicator of a zero{cite('Cameron and Trivedi 2013')}."
            )
        if series.timeline.no_past:
            yield f"We left out {counted(series.timeline.no_past, 'row')} that lacked a lagged value."
        if wave := next((term for term in series.timeline.terms if term.role in ("sine", "cosine")), None):
            yield f"The sines and cosines were harmonics of a period of {wave.period:.5g} steps."
    if holdout:
        count = len(holdout.rows.y)
        yield (
            f"The last {held_out_phrase(spec, holdout)} took no part in fitting or choosing a model, and "
            f"{'was' if count == 1 else 'were'} predicted{' one step ahead' if spec.lags else ''}."
        )
    if spec.forecast:
        yield (
            f"Forecast intervals came from {PATHS:,} simulated paths, each with the count part’s "
            "coefficients drawn from their estimated sampling distribution."
        )
