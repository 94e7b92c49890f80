"""The Checks section: what could be wrong with the model in focus."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from engine.analyses.regression.charts.checks import (
    MOST_POINTS,
    cure_panel,
    influence_panel,
    normal_panel,
    simulated_panel,
    trend_panel,
    variance_panel,
)
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections import misfit
from engine.analyses.regression.sections.dependence import autocorrelation_findings
from engine.analyses.regression.sections.goodness import drawing_note, frequency_finding
from engine.analyses.regression.sections.misfit import Fault, Finding
from engine.analyses.regression.sections.naming import part_name
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.inference.diagnostics.adequacy import pearson_spread
from engine.inference.diagnostics.collinearity import variance_inflation
from engine.inference.diagnostics.cumulative import cure_curves
from engine.inference.diagnostics.frequencies import Frequencies, frequencies
from engine.inference.diagnostics.influence import influence
from engine.inference.diagnostics.observations import representative_size
from engine.inference.diagnostics.residuals import Residuals, normal_plot, quantile_residuals
from engine.inference.diagnostics.simulation import REPLICATES, Simulation, simulate
from engine.inference.diagnostics.trends import Trend, fanning, predictor_columns, trend
from engine.plots.chart import Chart, Panel, columns_for
from engine.progress import Progress
from engine.report.document import Block, Figure, Format, Heading, Interval, Notice, Row, Table
from engine.report.formatting import denoised
from engine.report.model_names import spelled_out
from engine.report.wording import sentences
from engine.wording import counted, joined

Check: TypeAlias = tuple[Figure | Table | Notice, Sequence[Finding]]

_FEWEST_SPARE = 5
_FEW_OBSERVATIONS = 200
_MOST_PANELS = 6
_MOST_FACTORS = 20


def check_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    if not (fit := result.focus):
        return
    if not can_be_checked(fit):
        sizes = f"{counted(fit.sample.n, 'observation')} for {counted(fit.n_params, 'parameter')}"
        if fit.sample.has_sampling_weights:
            sizes += f", and a largest weight of {fit.sample.frequencies.max():,.1f} times the average"
        yield Notice(f"With {sizes}, too little is left over to check the model against.")
        return
    checks = list(run_checks(fit, result.spec.seed, progress))
    faults = [finding for _, findings in checks for finding in findings if finding.fault]
    faults += autocorrelation_findings(result, fit)
    faults.sort(key=lambda finding: finding.fault or 0)
    yield _summary(fit, faults, bool(result.spec.cluster))
    if fit.sample.has_sampling_weights:
        yield Notice(
            "The model describes the population, which the sample does not mirror. So the checks of "
            "residuals use a random subset that does: a row’s chance of being kept goes with its weight."
        )
    for block, findings in checks:
        reading = _reading(findings, faults)
        if isinstance(block, Figure):
            yield replace(block, reading=reading)
        elif isinstance(block, Notice):
            yield replace(block, text=sentences(block.text, reading))
        else:
            yield replace(block, note=sentences(reading, block.note))


def can_be_checked(fit: Fit) -> bool:
    return representative_size(fit.sample) - fit.n_params >= _FEWEST_SPARE


def _summary(fit: Fit, faults: Sequence[Finding], is_clustered: bool) -> Notice:
    name = f"the {spelled_out(fit.model)} model"
    clusters = "The checks treat rows as independent, so with clusters they raise alarms too readily."
    if not faults:
        text = f"The checks of {name} find no misfit that is both clear and large enough to matter."
        if (size := representative_size(fit.sample)) < _FEW_OBSERVATIONS:
            text += f" With only {size:.0f} observations, they could miss one."
        return Notice(text)
    first, *others = dict.fromkeys(finding.concern for finding in faults)
    text = sentences(
        f"The checks of {name} point {'first ' if others else ''}to {first}.",
        faults[0].remedy,
        f"The checks also show {joined(others)}." if others else "",
        clusters if is_clustered else "",
    )
    return Notice(text, "warning")


def _reading(findings: Sequence[Finding], faults: Sequence[Finding]) -> str:
    """A mere symptom of another fault gets no remedy of its own, which would be the wrong one."""

    def is_symptom(fault: Fault | None) -> bool:
        if fault is None or fault in (faults[0].fault, Fault.OVERLAP):
            return False
        if fault is Fault.ROWS:
            return faults[0].fault is Fault.SPREAD
        return fault in (Fault.TREND, Fault.SHAPE) or faults[0].fault in (
            Fault.DOMINANT_ROW,
            Fault.GROSS_MEAN,
        )

    findings = [each for each in findings if each.text]
    pieces = [sentences(each.text, "" if is_symptom(each.fault) else each.remedy) for each in findings]
    if symptoms := [place for place, each in enumerate(findings) if is_symptom(each.fault)]:
        pieces[symptoms[-1]] += f" That may follow from {faults[0].concern}."
    elif any(each.fault is Fault.MEAN and each is not faults[0] for each in findings):
        pieces.append(f"But first see to {faults[0].concern}, which can bias the mean.")
    return sentences(*pieces)


def run_checks(fit: Fit, seed: int, progress: Progress) -> Iterator[Check]:
    residuals = quantile_residuals(fit, seed, progress)
    simulation = simulate(residuals.observations, seed, progress)
    trends = []
    for column in predictor_columns(fit):
        progress.check()
        trends.append(trend(residuals, column))
    trends = [each for each in trends if len(each.at) > 1]
    table = frequencies(fit, progress)
    yield _residuals(residuals, table, fit)
    yield from _predictors(residuals, trends, fit)
    yield from _cumulative(residuals, trends, fit, seed, progress)
    yield from _variance(residuals, simulation, fit)
    yield from _simulated(simulation, table, fit)
    yield from _influence(fit, progress)
    yield from _collinearity(fit, progress)


def _figure(caption: str, panels: Sequence[Panel], *findings: Finding, share_y: bool = False) -> Check:
    chart = Chart(tuple(panels), columns_for(panels), share_y)
    return Figure(caption, chart), findings


def _subset(used: int, fit: Fit) -> str:
    return f", on a random {used:,} of the {fit.sample.n:,} observations" if used < fit.sample.n else ""


def _worst(trends: Sequence[Trend], count: int) -> list[Trend]:
    """In the formula's order."""
    return [trends[j] for j in np.sort(np.argsort([each.p for each in trends], kind="stable")[:count])]


def _residuals(residuals: Residuals, table: Frequencies, fit: Fit) -> Check:
    plot, along = normal_plot(residuals), trend(residuals, None)
    return _figure(
        f"Randomised quantile residuals of {fit.model.short_label}: against normal quantiles, with a 95% "
        "envelope for the whole curve, and against the fitted mean" + drawing_note([residuals]),
        [normal_panel(plot, fit), trend_panel(residuals, along)],
        misfit.shape(plot, fit),
        *([misfit.drift([along], fit)] if len(along.at) > 1 else []),
        misfit.outlying_rows(residuals),
        frequency_finding(fit, table),
        share_y=True,
    )


def _predictors(residuals: Residuals, trends: Sequence[Trend], fit: Fit) -> Iterator[Check]:
    if shown := _worst(trends, _MOST_PANELS):
        which = "each predictor"
        if len(shown) < len(trends):
            which = f"the {len(shown)} of {len(trends):,} predictors with the most sign of a trend"
        yield _figure(
            f"Quantile residuals against {which}, with their average and its 95% interval"
            + _subset(len(residuals.values), fit),
            [trend_panel(residuals, each) for each in shown],
            misfit.drift(trends, fit),
            share_y=True,
        )


def _cumulative(
    residuals: Residuals, trends: Sequence[Trend], fit: Fit, seed: int, progress: Progress
) -> Iterator[Check]:
    numbers = [each for each in trends if each.column not in fit.designs.levels and len(each.at) > 2]
    columns = [None, *(each.column for each in _worst(numbers, _MOST_PANELS - 1))]
    curves = cure_curves(residuals.observations, columns, seed, progress)
    if curves := [curve for curve in curves if len(curve.x) > 2]:
        yield _figure(
            "Cumulative residual (CURE) plots: the running total of observed minus fitted counts, with a 95% "
            "band for the whole curve" + _subset(len(residuals.values), fit),
            [cure_panel(curve, residuals.observations) for curve in curves],
            misfit.cumulative(curves, len(numbers) + 1, fit),
            share_y=True,
        )


def _variance(residuals: Residuals, simulation: Simulation, fit: Fit) -> Iterator[Check]:
    if len(simulation.variance.mean) > 1:
        yield _figure(
            "Variance against mean, in groups of similar fitted mean" + _subset(simulation.n, fit),
            [variance_panel(simulation.variance, fit)],
            misfit.variance(fanning(residuals), simulation, fit),
        )


def _simulated(simulation: Simulation, table: Frequencies, fit: Fit) -> Iterator[Check]:
    named = {"Dispersion": simulation.dispersion, "Zeros": simulation.zeros, "Outliers": simulation.outliers}
    named = {name: each for name, each in named.items() if each.varies}
    spread = misfit.dispersion(simulation.dispersion, fit)
    if not spread.fault and (pearson := misfit.pearson(pearson_spread(fit), fit)).fault:
        spread = pearson
    if not named:
        yield (
            Notice(f"Data simulated from {fit.model.short_label} do not vary, so they check nothing."),
            [spread],
        )
        return
    found = (spread, misfit.zeros(simulation, table, fit), misfit.outliers(simulation))
    findings = [finding for finding in found if finding.text]
    yield _figure(
        f"The data beside {REPLICATES} data sets simulated from {fit.model.short_label}"
        + _subset(simulation.n, fit),
        [simulated_panel(statistic, name, fit) for name, statistic in named.items()],
        *(findings or [Finding(f"In {joined(list(named)).lower()}, the data resemble the simulated ones.")]),
    )
    rows = []
    for name, each in named.items():
        # An int is shown without decimals, whatever its column's format.
        observed, low, high = (
            round(v, 6) if name == "Dispersion" else int(v) for v in (each.observed, *each.usual_range)
        )
        rows.append(Row((name, observed, Interval(low, high), each.p)))
    headings = (
        Heading("Statistic"),
        Heading("Observed", Format.NUMBER),
        Heading("95% of simulations", Format.NUMBER),
        Heading("p", Format.P),
    )
    note = (
        "Dispersion: Pearson’s χ² over its degrees of freedom. Outliers: counts outside the whole range "
        f"simulated for their row (one-sided p). With {REPLICATES} simulations, p cannot fall below "
        f"{2 / (REPLICATES + 1):.3f} (one-sided, {1 / (REPLICATES + 1):.3f})."
    )
    yield Table("Simulation checks" + _subset(simulation.n, fit), headings, tuple(rows), note), ()


def _influence(fit: Fit, progress: Progress) -> Iterator[Check]:
    found = influence(fit, progress)
    each = "each row" if fit.sample.repeats is None else "one observation of each row"
    caption = f"Influence of {each} on the estimates (one-step Cook’s distance)"
    caption += f", with the {len(found.leaders)} largest marked"
    if len(found.distances) > MOST_POINTS:
        caption += ". Of the less influential rows, a selection is drawn"
    yield _figure(caption, [influence_panel(found, fit)], misfit.influential(found, fit))
    rows = []
    for leader in found.leaders:
        term = leader.estimate.term if leader.estimate else None
        if leader.estimate and len(fit.model.parts) > 1:
            term = f"{term} ({part_name(leader.estimate.part).lower()})"
        number = str(fit.sample.dataset.row_numbers[leader.position])
        shift = denoised(leader.shift) if leader.estimate else None
        rows.append(Row((number, leader.observed, leader.fitted, round(leader.distance, 10), term, shift)))
    headings = (
        Heading("Row", help="As the spreadsheet numbers it"),
        Heading("Observed", Format.INTEGER),
        Heading(
            "Fitted", Format.FIXED if max(each.fitted for each in found.leaders) < 1e4 else Format.INTEGER
        ),
        Heading("Cook’s distance", Format.NUMBER),
        Heading("Moves most"),
        Heading("Shift", Format.NUMBER),
    )
    note = "Shift: how far that coefficient moves without the row, in standard errors."
    if any(np.isinf(leader.shift) for leader in found.leaders):
        note += " ∞: it then has no finite estimate."
    yield Table("The most influential rows", headings, tuple(rows), note), ()


def _collinearity(fit: Fit, progress: Progress) -> Iterator[Check]:
    if not (factors := variance_inflation(fit, progress)):
        return
    finding = misfit.collinear(factors)
    largest = sorted(factors, key=lambda factor: -factor.vif)[:_MOST_FACTORS]
    parts, rows = list(dict.fromkeys(factor.part for factor in factors if factor in largest)), []
    for part in parts:
        rows += [Row((part_name(part),), "group")] if parts != [COUNT] else []
        rows += [Row((f.term, f.df, f.vif, f.vif**0.5)) for f in factors if f.part == part and f in largest]
    headings = (
        Heading("Term"),
        Heading("df", Format.INTEGER, "How many coefficients the term has"),
        Heading("VIF", Format.FIXED, "1 is no overlap with the other terms; above 10 is severe"),
        Heading("Error multiplied by", Format.FIXED, "The square root of the VIF"),
    )
    several = "For a term with several coefficients, the VIF is the generalised VIF to the power 1/df."
    which = f": the {len(largest)} largest" if len(largest) < len(factors) else ""
    note = several if any(factor.df > 1 for factor in largest) else ""
    yield Table(f"Variance inflation factors{which}", headings, tuple(rows), note), [finding]
