"""The Fit section: how well each model reproduces the counts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.analyses.regression.charts.checks import MOST_POINTS, trend_panel
from engine.analyses.regression.charts.frequencies import frequency_chart, rootograms
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks import misfit, wrong_mean
from engine.analyses.regression.sections.checks.concerns import applied
from engine.analyses.regression.sections.checks.examination import can_be_checked, examine
from engine.analyses.regression.sections.checks.mixed_checks import GIVEN_A_DRAW, draw_method
from engine.analyses.regression.sections.comparing.distinct import distinct_fits, leading_fits, repeats_note
from engine.analyses.regression.sections.groups.fixed import not_checked
from engine.fitting.fit import Fit
from engine.inference.diagnostics.dependence import Dependence
from engine.inference.diagnostics.frequencies import Frequencies, frequencies, is_slight
from engine.inference.diagnostics.residuals import LARGEST_RESIDUAL, Residuals, quantile_residuals
from engine.inference.diagnostics.trends import Trend, trend
from engine.labels import titled
from engine.plots.chart import Chart
from engine.progress import Progress
from engine.report.document import Block, Figure, Format, Heading, Notice, Row, Table
from engine.report.references import cite
from engine.report.wording import percent, sentences
from engine.wording import joined, plural

QUANTILE_RESIDUALS = f"Residuals are randomised quantile residuals{cite('Dunn and Smyth 1996')}."
_MOST_PLOTTED = 6
_MODELS_IN_A_TABLE = 8
_WIDE_RESIDUALS = 1.15


def fit_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    if not (focus := result.focus):
        return
    if focus.random_effects:
        yield Notice(GIVEN_A_DRAW)
    if focus.fixed and not focus.fixed.has_long_groups:
        yield Notice(not_checked(focus.fixed))
        return
    fits = distinct_fits(result)
    examination = examine(result, focus, progress)
    counted = {fit: examination.allowing(frequencies(fit, progress)) for fit in fits}
    plotted, outcome = leading_fits(fits, focus, _MOST_PLOTTED), titled(result.outcome.name)
    which = f" of {focus.model.mention} and the best others by AIC" if len(plotted) < len(counted) else ""
    yield Figure(
        f"Hanging {plural('rootogram', len(plotted))}{which}. Observed bars hang from the expected line; "
        "if a model fits, about 19 in 20 end within the band round zero. A bar below it is a count that is "
        "more common than expected",
        rootograms({fit.model: counted[fit] for fit in plotted}, outcome),
        sentences(_rootogram_reading(result, focus, counted[focus]), repeats_note(result)),
        main=can_be_checked(focus),
        method=sentences(
            f"Frequencies were checked with hanging rootograms{cite('Kleiber and Zeileis 2016')}.",
            draw_method(focus),
        ),
        key="rootograms",
    )
    yield Figure(
        "Observed and expected frequencies",
        frequency_chart({fit.model: each for fit, each in counted.items()}, outcome),
        _comparison_reading(counted),
    )
    tables = -(-len(counted) // _MODELS_IN_A_TABLE)
    for places in np.array_split(np.arange(len(counted)), tables):
        yield _table({fits[j]: counted[fits[j]] for j in places}, outcome)
    if len(plotted) > 1:  # Checks has this plot for the model in focus
        yield _residuals_figure(plotted, examination.dependence, result.spec.seed, progress)


def _residuals_figure(
    plotted: Sequence[Fit], dependence: Dependence, seed: int, progress: Progress
) -> Figure:
    residuals = {fit: quantile_residuals(fit, seed, progress, dependence) for fit in plotted}
    trends = {fit: trend(each, None) for fit, each in residuals.items()}
    panels = tuple(trend_panel(residuals[fit], trends[fit], fit.model.short_label) for fit in plotted)
    return Figure(
        "Randomised quantile residuals against fitted means, with their average and its 95% band. If a model "
        "fits, they form a level cloud, 19 in 20 of them between −2 and 2"
        + drawing_note(list(residuals.values())),
        Chart(panels, columns=2, share_y=True),
        _residuals_reading(residuals, trends),
        method=QUANTILE_RESIDUALS,
        key="residuals of each model",
    )


def drawing_note(plotted: Sequence[Residuals]) -> str:
    """The end of a caption, where plots of residuals do not show every observation just where it is."""
    observations = plotted[0].observations
    used = f"{'a random' if observations.is_subset else 'all'} {len(observations):,} observations"
    selection = f". The points are a selection that keeps the extremes; the curves use {used}"
    clipped = f". Residuals beyond ±{LARGEST_RESIDUAL:.0f} are drawn there"
    is_clipped = any(np.abs(each.extreme_values).max() >= LARGEST_RESIDUAL for each in plotted)
    if len(observations) <= MOST_POINTS:
        selection = f". They are of {used}" if observations.is_subset else ""
    return selection + (clipped if is_clipped else "")


def _rootogram_reading(result: RegressionResult, fit: Fit, counted: Frequencies) -> str:
    name = fit.model.short_label
    if not counted.misfits:
        return f"{name} reproduces the frequencies as closely as chance allows."
    if is_slight(counted):
        return (
            f"{name} misses by more than chance, but by little: it misplaces {percent(counted.misplaced)} of "
            f"the observations. {misfit.clearest_gap(counted)}"
        )
    return (
        f"{name} {misfit.misplaces(counted)} {applied(misfit.rootogram(counted, fit).remedy, result, fit)[0]}"
    )


def _comparison_reading(counted: Mapping[Fit, Frequencies]) -> str:
    within = [fit for fit, each in counted.items() if not each.misfits]
    close = [fit for fit, each in counted.items() if each.misfits and is_slight(each)]
    off = sorted(
        (fit for fit in counted if fit not in within + close), key=lambda fit: counted[fit].misplaced
    )
    unsure = [fit for fit in within if replace(counted[fit], design_effect=1.0).misfits]
    within = [fit for fit in within if fit not in unsure]
    shares = [f"{fit.model.mention} ({percent(counted[fit].misplaced)})" for fit in off]
    return sentences(
        f"Within chance of the data: {_names(within)}." if within else "",
        f"Off, but no more than rows that are alike can explain: {_names(unsure)}." if unsure else "",
        f"Close to the data: {_names(close)}." if close else "",
        f"Clearly off, with the share of observations misplaced: {joined(shares, most=5)}." if off else "",
    )


def _residuals_reading(residuals: Mapping[Fit, Residuals], trends: Mapping[Fit, Trend]) -> str:
    groups: dict[str, list[Fit]] = {}
    for fit, each in residuals.items():
        # A standard deviation of n normal values has a standard error of 1/√(2n).
        sd, limit = each.values.std(), max(_WIDE_RESIDUALS, 1 + 3 / np.sqrt(2 * len(each.values)))
        if sd > limit:
            verdict = "Too wide a cloud, so the counts vary more than the model allows"
        elif sd < 1 / limit:
            verdict = "Too narrow a cloud, so the counts vary less than the model says"
        elif wrong_mean.drifts(trends[fit]):
            verdict = "A cloud that is not level, so a term is missing or the distribution is wrong"
        else:
            verdict = "A level cloud of the right width"
        groups.setdefault(verdict, []).append(fit)
    return sentences(
        *(f"{verdict}: {_names(fits)}." for verdict, fits in sorted(groups.items(), reverse=True))
    )


def _names(fits: Sequence[Fit]) -> str:
    return joined([fit.model.mention for fit in fits], most=6)


def _table(counted: Mapping[Fit, Frequencies], outcome: str) -> Table:
    models = list(counted.values())
    first = models[0]
    rows = [
        Row((label, int(first.observed[j]), *(float(each.expected[j]) for each in models)))
        for j, label in enumerate(first.labels)
    ]
    rows += [
        Row(("Misplaced", "", *(each.misplaced for each in models)), "strong", Format.PERCENT),
        Row(
            ("Misplaced by chance", "", *(each.misplaced_by_chance for each in models)), format=Format.PERCENT
        ),
    ]
    precision = Format.INTEGER if first.observed.sum() >= 2_000 else Format.FIXED
    headings = [Heading(fit.model.short_label, precision, "The frequency that it expects") for fit in counted]
    return Table(
        "Observed frequencies, and those that each model expects",
        (Heading(outcome), Heading("Observed", Format.INTEGER), *headings),
        tuple(rows),
        "Misplaced: the share of observations that would have to move to another line of the table for a "
        "perfect match. By chance: about what that share would be if the model were true.",
    )
