"""The four-panel figure, for the whole column or the chosen group."""

from collections.abc import Iterator
from dataclasses import replace

from engine.analyses.distributions.charts import counts_shown, fit_chart
from engine.analyses.distributions.fitting.base import Fitted
from engine.analyses.distributions.run import DistributionResult, Group
from engine.analyses.distributions.sections.shared import notes_on, where
from engine.labels import titled
from engine.plots.chart import Chart
from engine.progress import Progress
from engine.report.document import Block, Figure, Offer, Paragraph
from engine.report.wording import sentences
from engine.wording import counted

_MOST_CURVES = 5


def figure_blocks(result: DistributionResult, progress: Progress) -> Iterator[Block]:
    group = result.plotted(progress)
    if fits := _distinct(group)[:_MOST_CURVES]:
        closest = min(fits, key=lambda fit: fit.ks)
        reading = "A good fit follows the bars and the steps above, and the diagonals below: P–P is most "
        reading += "sensitive in the middle, and Q–Q in the tails."
        if len(fits) > 1 and not group.n_held_out:
            reading += f" The {closest.distribution.label} stays closest to the observed cdf."
        if len(fits) < len(group.fits):
            reading += f" Of the {len(group.fits)} fits, these are the leading ones that differ."
        reading = sentences(reading, _beyond(result, group))
        chart = fit_chart(titled(result.spec.column), group.tally, fits, result.grid, progress)
        yield Figure(
            f"Fitted distributions against the data{where(result, group)}",
            chart,
            reading,
            key="distributions",
        )
    else:
        yield from notes_on([group], True)
    if result.spec.by and group.name is None:
        yield Paragraph(
            "Groups that differ give a mixture, which can fit badly even where every group fits well."
        )
        yield from _group_offers(result)
    elif result.spec.by:
        yield Offer("Plot all groups together", replace(result.spec, group=None))


def best_fit_figure(result: DistributionResult, progress: Progress) -> Figure:
    """The leading distribution alone: against the column, or against a typical group."""
    group, fit = _typical_and_worst(result)[0]
    density, _, _, quantiles = fit_chart(
        titled(result.spec.column), group.tally, [fit], result.grid, progress
    ).panels
    reading = sentences(
        "This group is typical: it has the median KS distance." if len(result.ranked) > 2 else "",
        "A good fit follows the bars, and its points lie on the diagonal.",
        _beyond(result, group),
    )
    caption = f"The {fit.distribution.label} against the data{where(result, group)}"
    return Figure(caption, Chart((density, quantiles)), reading, key="best distribution")


def _distinct(group: Group) -> list[Fitted]:
    """The chosen one and then the rest by AIC, without a boundary fit that repeats a simpler one."""
    fits: list[Fitted] = []
    for fit in sorted(group.fits, key=lambda fit: (fit is not group.best, fit.aic)):
        if not (fit.solution.at_boundary and any(abs(fit.loglik - other.loglik) < 1e-6 for other in fits)):
            fits.append(fit)
    return fits


def _beyond(result: DistributionResult, group: Group) -> str:
    if not result.selection.discrete:
        return ""
    (low, high), values = counts_shown(group.tally), group.tally.values
    count = group.tally.frequencies[(values < low) | (values > high)].sum()
    return f"The bars leave out {counted(count, 'far value')}; Q–Q has the full range." if count else ""


def _typical_and_worst(result: DistributionResult) -> tuple[tuple[Group, Fitted], ...]:
    """By the KS distance of the leading distribution."""
    fits = [(group, fit) for group in result.ranked if (fit := group.fit(result.best.name))]
    fits.sort(key=lambda pair: pair[1].ks)
    return fits[len(fits) // 2], fits[-1]


def _group_offers(result: DistributionResult) -> Iterator[Offer]:
    hint = f"By the KS distance of the {result.best.label}."
    for label, (group, _) in zip(("a typical", "the worst-fitted"), _typical_and_worst(result), strict=True):
        yield Offer(f"Plot {label} group", replace(result.spec, group=group.name), hint)
