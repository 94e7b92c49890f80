"""The parameters of each distribution."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.analyses.distributions.fitting.base import Distribution
from engine.analyses.distributions.run import DistributionResult, Group
from engine.analyses.distributions.sections.shared import notes_on, where
from engine.progress import Progress
from engine.report.document import Block, Format, Heading, Interval, Row, Table
from engine.report.wording import sentences
from engine.wording import counted

_MEANINGS = {
    "exponential": "The exponential’s scale is its mean.",
    "gamma": "The gamma’s mean is shape × scale.",
    "lognormal": "Logs are natural logarithms.",
    "weibull": "The Weibull’s cdf is 1 − exp(−(x/scale)^shape).",
    "exp-weibull": "The exponentiated Weibull raises a Weibull cdf to the exponent.",
    "skellam": "The Skellam is a Poisson count with the first mean, minus one with the second.",
}
_COUNTS = (
    "μ is the mean of the count process before any truncation or inflation; α or ν is its dispersion; "
    "extra zeros, extra k and P(0) are probabilities."
)


def meanings(distributions: Sequence[Distribution]) -> str:
    return sentences(*dict.fromkeys(_MEANINGS.get(one.name, _COUNTS) for one in distributions))


def estimate_blocks(result: DistributionResult, progress: Progress) -> Iterator[Block]:
    if result.spec.by:
        yield _over_groups(result)
    if result.detailed:
        yield from _in_one(result, result.detailed)


def _in_one(result: DistributionResult, group: Group) -> Iterator[Block]:
    headings = (
        Heading("Distribution"),
        Heading("Parameter"),
        Heading("Estimate", Format.NUMBER),
        Heading("Standard error", Format.NUMBER, "It assumes that the distribution is the right one."),
    )
    rows = tuple(
        Row(
            (fit.distribution.title if place == 0 else "", one.name, one.estimate, one.se),
            "strong" if fit is group.best else "plain",
        )
        for fit in group.fits
        for place, one in enumerate(fit.solution.parameters)
    )
    at_boundary = any(fit.solution.at_boundary for fit in group.fits)
    note = sentences(
        meanings([fit.distribution for fit in group.fits]),
        "A dash marks what does not exist at a boundary." if at_boundary else "",
    )
    if rows:
        yield Table(f"Maximum-likelihood estimates{where(result, group)}", headings, rows, note)
    yield from notes_on([group], False)


def _over_groups(result: DistributionResult) -> Table:
    headings = (
        Heading("Distribution"),
        Heading("Parameter"),
        Heading("Groups", Format.INTEGER, "Those in which the parameter has a finite estimate."),
        Heading("Median", Format.NUMBER),
        Heading(
            "Middle half", Format.NUMBER, "From the lower to the upper quartile of the groups' estimates."
        ),
    )
    rows = []
    for standing in result.ranking:
        one = standing.distribution
        fits = filter(None, (group.fit(one.name) for group in result.ranked))
        columns = zip(*(fit.solution.parameters for fit in fits), strict=True)
        for place, parameters in enumerate(columns):
            finite = [parameter.estimate for parameter in parameters if parameter.estimate is not None]
            low, median, high = np.quantile(finite, [0.25, 0.5, 0.75]).tolist() if finite else [None] * 3
            title = one.title if place == 0 else ""
            cells = (title, parameters[0].name, len(finite), median, Interval(low, high))
            rows.append(Row(cells, "strong" if one is result.best else "plain"))
    caption = f"Estimates over {counted(len(result.ranked), 'group')}"
    return Table(caption, headings, tuple(rows), meanings([one.distribution for one in result.ranking]))
