"""The Checks section: what could be wrong with the model in focus."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from engine.analyses.regression.charts.checks import (
    MOST_POINTS,
    cure_panel,
    influence_panel,
    normal_panel,
    sigma_panel,
    simulated_panel,
    trend_panel,
    variance_panel,
)
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.concerns import Concern, concerns, unresolved
from engine.analyses.regression.sections.checks.examination import (
    MOST_PANELS,
    Examination,
    can_be_checked,
    examine,
    worst_trends,
)
from engine.analyses.regression.sections.checks.finding import Finding
from engine.analyses.regression.sections.checks.goodness import QUANTILE_RESIDUALS, drawing_note
from engine.analyses.regression.sections.checks.group_influence import influence_table
from engine.analyses.regression.sections.checks.mixed_checks import GIVEN_A_DRAW, draw_method, effect_title
from engine.analyses.regression.sections.groups.fixed import not_checked
from engine.analyses.regression.sections.groups.ranking import ranking_offer
from engine.analyses.regression.sections.words.naming import part_name
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.fitting.words import worded
from engine.inference.diagnostics.cumulative import sigma_curve
from engine.inference.diagnostics.observations import representative_size
from engine.inference.diagnostics.simulation import REPLICATES, Simulation, Statistic
from engine.inference.hypotheses.result import MISFIT_LEVEL
from engine.plots.chart import MOST_NAMES_ACROSS, Axis, Chart, Panel, columns_for
from engine.progress import Progress
from engine.report.document import Block, Figure, Format, Heading, Interval, Notice, Row, Table
from engine.report.formatting import denoised
from engine.report.model_names import spelled_out
from engine.report.references import cite
from engine.report.wording import sentences
from engine.wording import counted, joined

Check: TypeAlias = tuple[Figure | Table | Notice, Sequence[Finding]]

_FEW_OBSERVATIONS = 200
_MOST_FACTORS = 20
_OMITTED_TERMS = "Omitted curves and interactions were sought by score tests."


def check_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    if not (fit := result.focus):
        return
    listed = concerns(result, fit, progress)
    if listed:
        yield from _overview(fit, listed)
    if not (fit.fixed or can_be_checked(fit)):
        sizes = f"{counted(fit.sample.n, 'observation')} for {counted(fit.n_params, 'parameter')}"
        if fit.sample.has_sampling_weights:
            sizes += f", and a largest weight of {fit.sample.frequencies.max():,.1f} times the average"
        yield Notice(f"With {sizes}, too little is left over to check the model’s residuals.", main=True)
        return
    if not listed:
        yield Notice(_all_clear(fit))
    if fit.sample.has_sampling_weights and can_be_checked(fit):
        yield Notice(
            "The model describes the population, which the sample does not mirror. So the checks of "
            "residuals use a random subset that does: a row’s chance of being kept goes with its weight.",
            main=True,
        )
    if fit.random_effects:
        yield Notice(GIVEN_A_DRAW)
    for block, findings in _checks(examine(result, fit, progress), result.spec.cure_limits, progress):
        reading = _reading(findings, listed)
        if any(concern.finding in findings for concern in listed):  # the evidence for what the Summary says
            block = replace(block, main=True)
        if isinstance(block, Figure):
            yield replace(block, reading=reading)
        elif isinstance(block, Notice):
            yield replace(block, text=sentences(block.text, reading))
        else:
            yield replace(block, note=sentences(reading, block.note))
    yield from ranking_offer(result, fit)


def _all_clear(fit: Fit) -> str:
    if fit.fixed:
        return f"The checks raise no doubt about the estimates of the {spelled_out(fit.model)} model."
    size = representative_size(fit.sample)
    return sentences(
        f"The checks of the {spelled_out(fit.model)} model find no misfit that is both clear and large "
        "enough to matter.",
        f"With only {size:.0f} observations, they could miss one." if size < _FEW_OBSERVATIONS else "",
    )


def _overview(fit: Fit, listed: Sequence[Concern]) -> Iterator[Block]:
    """The Summary's concerns in brief. The evidence for each is under its plot."""
    names = (name for concern in listed for name in (concern.finding.concern, *concern.symptom_names))
    first, *others = dict.fromkeys(names)
    text = sentences(
        f"The checks of the {spelled_out(fit.model)} model point {'first ' if others else ''}to {first}.",
        listed[0].advice or listed[0].finding.text,
        f"They also show {joined(others)}." if others else "",
    )
    yield Notice(text, "warning" if unresolved(listed) else "info", echo=True)
    yield from listed[0].offers


def _reading(findings: Sequence[Finding], listed: Sequence[Concern]) -> str:
    """A mere symptom of another fault gets no remedy of its own, which would be the wrong one."""
    advice = {concern.finding: concern.advice for concern in listed}
    causes = {symptom: concern.finding.concern for concern in listed for symptom in concern.symptoms}
    findings = [each for each in findings if each.text]
    pieces = [sentences(each.text, advice.get(each, "")) for each in findings]
    if symptoms := [
        place for place, each in enumerate(findings) if causes.get(each, each.concern) != each.concern
    ]:
        pieces[symptoms[-1]] += f" That may follow from {causes[findings[symptoms[-1]]]}."
    return sentences(*pieces)


def _checks(examination: Examination, with_sigmas: bool, progress: Progress) -> Iterator[Check]:
    fixed = examination.fit.fixed
    if can_be_checked(examination.fit):
        simulation = examination.simulation(progress)
        yield _residuals(examination)
        yield from _predictors(examination)
        yield from _cumulative(examination)
        yield from _sigmas(examination) if with_sigmas else ()
        yield from _variance(examination, simulation)
        yield from _simulated(examination, simulation)
        yield from _effects(examination)
        yield from _influence(examination)
    elif fixed:
        yield Notice(not_checked(fixed), main=True, method=_OMITTED_TERMS), [examination.findings["term"]]
    if examination.groups:
        names = ["groups"] if fixed else ["groups", "hidden"]
        yield (
            influence_table(examination.groups, examination.fit),
            [examination.findings[name] for name in names],
        )
    yield from _collinearity(examination)


def _figure(
    key: str,
    caption: str,
    panels: Sequence[Panel],
    *findings: Finding,
    share_y: bool = False,
    main: bool = False,
    method: str = "",
) -> Check:
    chart = Chart(tuple(panels), columns_for(panels), share_y)
    return Figure(caption, chart, key=key, main=main, method=method), findings


def _subset(used: int, fit: Fit) -> str:
    return f", on a random {used:,} of the {fit.sample.n:,} observations" if used < fit.sample.n else ""


def _residuals(examination: Examination) -> Check:
    fit, residuals = examination.fit, examination.residuals
    return _figure(
        "residuals",
        f"Randomised quantile residuals of {fit.model.mention}: against normal quantiles, with a 95% "
        "envelope for the whole curve, and against the fitted mean" + drawing_note([residuals]),
        [normal_panel(examination.plot, fit), trend_panel(residuals, examination.along_mean)],
        *(examination.findings[name] for name in ("shape", "mean", "outlying", "frequencies")),
        share_y=True,
        main=True,
        method=sentences(QUANTILE_RESIDUALS, draw_method(fit)),
    )


def _predictors(examination: Examination) -> Iterator[Check]:
    residuals, trends = examination.residuals, examination.trends
    if shown := worst_trends(trends, MOST_PANELS):
        which = "each predictor"
        room = MOST_NAMES_ACROSS if len(shown) <= 2 else MOST_NAMES_ACROSS // 2  # or they would fill a page
        if len(shown) < len(trends):
            which = f"the {len(shown)} of {len(trends):,} predictors with the most sign of a trend"
        drift, term = examination.findings["predictors"], examination.findings["term"]
        yield _figure(
            "residuals against predictors",
            f"Quantile residuals against {which}, with their average and its 95% interval"
            + _subset(len(residuals.values), examination.fit),
            [trend_panel(residuals, each, most_levels=room) for each in shown],
            # The score test sees more than the plot, whose all-clear would contradict it.
            *([term] if term.concern and not drift.concern else [drift, term]),
            share_y=True,
            main=True,
            method=_OMITTED_TERMS,
        )


def _cumulative(examination: Examination) -> Iterator[Check]:
    observations = examination.residuals.observations
    if examination.curves:
        yield _figure(
            "cure",
            "Cumulative residual (CURE) plots: the running total of observed minus fitted counts, with a 95% "
            "band for the whole curve" + _subset(len(observations), examination.fit),
            [cure_panel(curve, observations) for curve in examination.curves],
            examination.findings["cumulative"],
            share_y=True,
            method=f"The form of the mean was checked with cumulative residuals{cite('Lin et al. 2002')}.",
        )


def _sigmas(examination: Examination) -> Iterator[Check]:
    observations = examination.residuals.observations
    if columns := [curve.column for curve in examination.curves]:
        yield _figure(
            "cure with sigmas",
            "CURE plots with limits of ±2σ" + _subset(len(observations), examination.fit),
            [sigma_panel(sigma_curve(observations, column), column, observations) for column in columns],
            Finding(
                "These limits hold for one point at a time and take the estimates as known, so a sound "
                "model’s curve may cross them, above all near its ends. The checks go by the band for the "
                "whole curve."
            ),
            share_y=True,
            main=True,
            method=f"Cumulative residuals were plotted with limits of ±2σ{cite('Hauer and Bamfo 1997')}.",
        )


def _variance(examination: Examination, simulation: Simulation) -> Iterator[Check]:
    if len(simulation.variance.mean) > 1:
        yield _figure(
            "variance",
            "Variance against mean, in groups of similar fitted mean"
            + _subset(simulation.n, examination.fit),
            [variance_panel(simulation.variance, examination.fit)],
            examination.findings["variance"],
            examination.findings["unequal"],
        )


def _simulated(examination: Examination, simulation: Simulation) -> Iterator[Check]:
    fit = examination.fit
    named = {"Dispersion": simulation.dispersion, "Zeros": simulation.zeros, "Outliers": simulation.outliers}
    named = {name: each for name, each in named.items() if each.varies}
    found = (examination.findings[name] for name in ("spread", "zeros", "tails"))
    findings = [finding for finding in found if finding.text]
    if not named:
        yield (
            Notice(f"Data simulated from {fit.model.mention} do not vary, so they check nothing."),
            findings,
        )
        return
    yield _figure(
        "simulations",
        f"The data beside {REPLICATES} data sets simulated from {fit.model.mention}"
        + _subset(simulation.n, fit),
        [simulated_panel(statistic, name, fit) for name, statistic in named.items()],
        *(findings or [_resemblance(named, examination)]),
        method=f"The data were compared with {REPLICATES} data sets simulated from the model.",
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


def _resemblance(named: Mapping[str, Statistic], examination: Examination) -> Finding:
    if not (unusual := [name.lower() for name, each in named.items() if each.p < MISFIT_LEVEL]):
        return Finding(f"In {joined(list(named)).lower()}, the data resemble the simulated ones.")
    reason = "too little to raise a concern"
    if examination.dependence.groupings:
        reason = "no more than rows can that are not independent, as the simulated ones are"
    return Finding(f"In {joined(unusual)} the data stand apart from the simulated ones, but {reason}.")


def _effects(examination: Examination) -> Iterator[Check]:
    if plots := examination.effects[:MOST_PANELS]:
        axis = Axis("Standardised effect")
        yield _figure(
            "random effects",
            "The drawn random effects against normal quantiles, with a 95% envelope for the whole curve",
            [
                replace(normal_panel(own.plot, examination.fit), y=axis, title=effect_title(own))
                for own in plots
            ],
            examination.findings["effects"],
            examination.findings["confounding"],
            share_y=True,
        )


def _influence(examination: Examination) -> Iterator[Check]:
    fit, found = examination.fit, examination.influence
    if not found:
        return
    each = "each row" if fit.sample.repeats is None else "one observation of each row"
    caption = f"Influence of {each} on the estimates (one-step Cook’s distance)"
    caption += f", with the {len(found.leaders)} largest marked"
    if len(found.distances) < len(fit.sample.y):
        caption += (
            f". It was worked out for {len(found.distances):,} rows: a random subset and the most unusual"
        )
    elif len(found.distances) > MOST_POINTS:
        caption += ". Of the less influential rows, a selection is drawn"
    yield _figure(
        "influence",
        caption,
        [influence_panel(found, fit)],
        examination.findings["influence"],
        examination.findings["hidden"],
        method="The influence of single rows was measured by Cook’s distance.",
    )
    rows = []
    for leader in found.leaders:
        term = worded(fit, leader.estimate.term) if leader.estimate else None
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


def _collinearity(examination: Examination) -> Iterator[Check]:
    if not (factors := examination.inflation):
        return
    largest = sorted(factors, key=lambda factor: -factor.vif)[:_MOST_FACTORS]
    parts, rows = list(dict.fromkeys(factor.part for factor in factors if factor in largest)), []
    for part in parts:
        rows += [Row((part_name(part),), "group")] if parts != [COUNT] else []
        own = (f for f in factors if f.part == part and f in largest)
        rows += [Row((worded(examination.fit, f.term), f.df, f.vif, f.vif**0.5)) for f in own]
    headings = (
        Heading("Term"),
        Heading("df", Format.INTEGER, "How many coefficients the term has"),
        Heading("VIF", Format.FIXED, "1 is no overlap with the other terms; above 10 is severe"),
        Heading("Error multiplied by", Format.FIXED, "The square root of the VIF"),
    )
    several = "For a term with several coefficients, the VIF is the generalised VIF to the power 1/df."
    which = f": the {len(largest)} largest" if len(largest) < len(factors) else ""
    note = several if any(factor.df > 1 for factor in largest) else ""
    yield (
        Table(f"Variance inflation factors{which}", headings, tuple(rows), note),
        [examination.findings["overlap"]],
    )
