"""An intervention in a series: what it changed, and the counts beside what would have been."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.analyses.regression.charts.over_time import intervention_panel, time_axis
from engine.analyses.regression.over_time import Series
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.over_time.long_run import why_no_long_run
from engine.analyses.regression.sections.summary.answer import Answer
from engine.analyses.regression.sections.words.ratio_words import exponentiated
from engine.arrays import Floats
from engine.fitting.estimate import Estimate
from engine.fitting.fit import Fit
from engine.labels import label_of, named, titled
from engine.plots.chart import Axis, Chart
from engine.progress import Progress
from engine.report.document import Block, Figure, Format, Heading, Interval, Notice, Row, Subheading, Table
from engine.report.headings import ratio_headings
from engine.report.references import cite
from engine.report.vocabulary import vocabulary
from engine.report.wording import percent_change, rounded, sentences, told_apart
from engine.timeseries.intervention import Counterfactual, Impact
from engine.timeseries.terms import trend_unit

_HEADINGS = (Heading("Quantity"), *ratio_headings("Estimate"), Heading("p", Format.P))


def intervention_answers(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Answer]:
    series = result.preparation.series
    if not series or not (found := series.impact(fit, result.spec.seed, progress)):
        return
    if not (found.level or found.counterfactual):
        yield Answer(_no_estimate(series, fit), _columns(result, series))
        return
    text = sentences(
        "" if found.level else _no_estimate(series, fit),
        _changes(result, series, fit, found),
        _total(result, series, found.counterfactual),
    )
    figure = _figure(result, series, fit, found.counterfactual) if found.counterfactual else None
    yield Answer(text, _columns(result, series), figure, _method(result, series, found))


def intervention_blocks(
    result: RegressionResult, series: Series, fit: Fit, progress: Progress
) -> Iterator[Block]:
    if not (found := series.impact(fit, result.spec.seed, progress)):
        return
    yield Subheading(f"The intervention at {_when(series)}")
    if not (found.level or found.counterfactual):
        yield Notice(_no_estimate(series, fit))
        return
    yield _table(result, series, fit, found)
    if found.counterfactual:
        yield _figure(result, series, fit, found.counterfactual)


def _columns(result: RegressionResult, series: Series) -> tuple[str, ...]:
    """Beside an intervention, the trend and the seasons are adjustments and no findings of their own."""
    derived = map(series.timeline.column_of, ("step", "ramp", "trend", "season"))
    return tuple(filter(None, (result.spec.time, *derived)))


def _when(series: Series) -> str:
    return series.time_name(series.timeline.intervention or 0)


def _no_estimate(series: Series, fit: Fit) -> str:
    after = fit.sample.frame.columns[series.timeline.column_of("step")] > 0
    if not (fit.sample.y[after].any() and fit.sample.y[~after].any()):
        reason = f"every count {'before it' if fit.sample.y[after].any() else 'from then on'} is zero"
    elif any(
        own.state == "collinear" and own.term == series.timeline.column_of("step") for own in fit.estimates
    ):
        reason = "other terms, such as a step of your own or a level for each year, already describe it"
    else:
        reason = f"it rests on coefficients of {fit.model.mention} that the data do not determine"
    return f"The change at {_when(series)} has no estimate, because {reason}."


def _slope_span(series: Series) -> tuple[str, float]:
    """What a change of slope is given per, and that in units of the trend.

    A yearly ratio from a few weeks would be a wild extrapolation.
    """
    clock, unit = series.clock, trend_unit(series.clock)
    if unit != "year":
        return unit, 1.0
    start, last = series.timeline.intervention or 0, int(series.fitted_steps.max())
    if clock.per_year:
        return (unit, 1.0) if last - start + 1 >= int(clock.per_year) else (clock.unit, 1 / clock.per_year)
    return (unit, 1.0) if np.ptp(clock.moments(np.array([start, last]))) >= 365 else ("day", 1 / 365.25)


def _ratio_words(found: Estimate, per: float = 1.0) -> str:
    value, low, high = told_apart(exponentiated(found, per), per * (found.se or 1.0))
    return f"ratio {value}, 95% CI {low} to {high}"


def _is_clear(found: Estimate) -> bool:
    low, high = found.interval or (0.0, 0.0)
    return low > 0 or high < 0


def _size(found: Estimate) -> str:
    return percent_change(exponentiated(found)[0])


def _changes(result: RegressionResult, series: Series, fit: Fit, found: Impact) -> str:
    spec, (unit, per) = result.spec, _slope_span(series)
    subject = f"the {vocabulary(fit).overall} of {named(result.outcome.name)}"
    opening, at_once = f"With the intervention at {_when(series)},", " at once" if spec.lags else ""
    pieces = []
    if level := found.level:
        claim = f"was {_size(level)}" if _is_clear(level) else "showed no clear change of level"
        pieces.append(f"{opening} {subject} {claim}{at_once} ({_ratio_words(level)}).")
    if settled := found.long_run_level:
        claim = f"it was {_size(settled)}" if _is_clear(settled) else "the change of level is unclear"
        pieces.append(f"In the long run, through the lags, {claim} ({_ratio_words(settled)}).")
    if slope := found.long_run_slope or found.slope:
        which = "" if not spec.lags else "long-run " if found.long_run_slope else "immediate "
        claim = "did not clearly change"
        if _is_clear(slope):
            claim = f"turned {'up' if (slope.estimate or 0) > 0 else 'down'}wards"
        pieces.append(f"The {which}trend {claim} (per {unit}, {_ratio_words(slope, per)}).")
    return sentences(*pieces)


def _amount(value: float) -> str:
    return rounded(value, 2)


def _total(result: RegressionResult, series: Series, found: Counterfactual | None) -> str:
    if not found:
        return "There is no total, because the model cannot say what would have been without it."
    sign, word = (-1, "fewer") if found.change < 0 else (1, "more")
    limits = ""
    if interval := found.change_interval:
        low, high = sorted(sign * end for end in interval)
        span = f"{_amount(low)} to {_amount(high)}"
        if low < 0:
            span = f"{_amount(-low)} {'more' if sign < 0 else 'fewer'} to {_amount(high)} {word}"
        limits = f" (95% CI {span})"
    return (
        f"Up to {series.time_name(int(found.steps[-1]))}, the total is {_amount(sign * found.change)} {word}"
        f"{limits} than the {_amount(found.totals.values[1])} expected {_otherwise(result, series)}."
    )


def _otherwise(result: RegressionResult, series: Series) -> str:
    if series.timeline.column_of("trend") or result.spec.time in result.sample.formula.count.columns:
        return "had the earlier trend gone on"
    return "had the earlier level held, with no trend"


def _table(result: RegressionResult, series: Series, fit: Fit, found: Impact) -> Table:
    (unit, per), has_lags = _slope_span(series), bool(result.spec.lags)
    immediate = ", immediate" if has_lags else ""

    def ratio_rows(*lines: tuple[str, Estimate | None, float]) -> Iterator[Row]:
        for name, own, scale in lines:
            if own:
                value, *limits = exponentiated(own, scale)
                yield Row((name, value, Interval(*limits), own.p))

    rows = [
        Row(("Ratios to what would have been",), "group"),
        *ratio_rows(
            (f"Change of level{immediate}", found.level, 1),
            ("Change of level, long run", found.long_run_level, 1),
            (f"Change of slope per {unit}{immediate}", found.slope, per),
            (f"Change of slope per {unit}, long run", found.long_run_slope, per),
        ),
    ]
    if compared := found.counterfactual:
        rows += ratio_rows(("Over the whole period", compared.ratio, 1))
        rows = rows if rows[1:] else []  # no heading without a ratio
        first, last = (series.time_name(int(step)) for step in compared.steps[[0, -1]])
        rows.append(Row((f"Totals from {first} to {last}",), "group"))
        totals = compared.totals
        shown = Format.INTEGER if compared.totals.values.max() >= 50 else Format.FIXED
        is_after = series.fitted_steps >= compared.steps[0]
        rows.append(Row(("Observed", fit.sample.total(fit.sample.y * is_after), "", ""), format=shown))
        names = ("Fitted with the intervention", "Expected without it")
        for name, value, low, high in zip(names, totals.values, *compared.total_limits, strict=True):
            rows.append(Row((name, value, Interval(low, high), ""), format=shown))
        sign, name = (-1, "Averted") if compared.change < 0 else (1, "Added")
        limits = sorted(sign * end for end in compared.change_interval or (math.nan, math.nan))
        rows.append(Row((name, sign * compared.change, Interval(*limits), ""), "strong", shown))
    note = sentences(
        f"A change of slope multiplies the earlier trend’s ratio per {unit}." if found.slope else "",
        "An immediate change holds earlier counts as they were; a long-run one has passed through the lags."
        if has_lags
        else "",
        why_no_long_run(fit, series) if has_lags and not found.long_run_level else "",
        "The ratios are of the overall mean, so they join all parts of the model."
        if fit.limit.parts[1:]
        else "",
        "The ratios are of proportions, at the time of the intervention." if fit.sample.has_total else "",
        "Every series is taken to have had the intervention, and the totals are over all of them."
        if series.timeline.series_column
        else "",
        "Totals are of the sample, with weights that average 1." if fit.sample.has_sampling_weights else "",
        "The means are of the true counts, but those observed stop at the top code."
        if result.spec.top_coded
        else "",
        "Anything else that changed at the same time is part of the effect.",
    )
    caption = f"The intervention’s effect on {label_of(result.outcome.name)} in the {fit.model.mention} model"
    return Table(caption, _HEADINGS, tuple(rows), note, main=True, method=_method(result, series, found))


def _method(result: RegressionResult, series: Series, found: Impact) -> str:
    slope = " and a change of slope that was zero at that time" if result.spec.changes_slope else ""
    paths = found.counterfactual.paths if found.counterfactual else 0
    limits = "the extremes of this difference over the 95% Wald region of the two log totals"
    if result.sample.has_total:
        limits = "percentiles over draws of the coefficients from their sampling distribution"
    return sentences(
        f"The intervention entered as a step from {_when(series)} on{slope}"
        f"{cite('Lopez Bernal et al. 2017')}.",
        "Its total effect is the sum of the fitted means from then on, less that sum with its terms at zero; "
        f"the limits are {limits}."
        if found.counterfactual
        else "",
        f"Each series of means is the average of {paths:,} simulated paths that fed their own lags."
        if paths
        else "",
    )


def _figure(result: RegressionResult, series: Series, fit: Fit, found: Counterfactual) -> Figure:
    def by_step(steps: np.ndarray, values: Floats) -> Floats:
        sizes = np.bincount(steps)
        return np.where(sizes > 0, np.bincount(steps, values), np.nan)

    sample, name = fit.sample, result.outcome.name
    observed, fitted = (
        by_step(series.fitted_steps, sample.weighted(values))
        for values in (sample.y, fit.predictive().mean())
    )
    fitted[found.steps] = found.fitted
    is_total = series.timeline.series_column or series.timeline.repeats
    axes = (
        time_axis(series.clock, result.spec.time or ""),
        Axis(f"Total of {label_of(name)}" if is_total else titled(name), whole=True),
    )
    start = series.timeline.intervention or 0
    panel = intervention_panel(
        series.clock, observed, fitted, found, start, (fit.name, fit.model.short_label)
    )
    reading = sentences(
        f"The vertical line is the intervention. The dashed curve is the mean {_otherwise(result, series)}.",
        "From then on each mean follows from its own past, not from the actual counts."
        if found.paths
        else "",
    )
    caption = f"Counts of {label_of(name)}, and what would have been without the intervention"
    return Figure(
        caption, Chart((replace(panel, x=axes[0], y=axes[1]),), columns=1), reading, key="intervention"
    )
