"""What a top-coded outcome means for the results."""

from collections.abc import Iterator

from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.report.document import Block, Paragraph
from engine.report.wording import percent, rounded, sentences

_LARGE_SHARE, _NEARLY_ALL = 0.25, 0.9  # of the mean, that lies beyond the limit


def _mean_and_share_beyond(fit: Fit) -> tuple[float, float]:
    predictive = fit.predictive()
    recorded, whole = (fit.sample.average(own.mean()) for own in (predictive, predictive.uncensored))
    return whole, 1 - recorded / whole


def tail_findings(fit: Fit) -> Iterator[Finding]:
    """A coefficient at an edge has a note of its own."""
    has_edge = any(own.part == COUNT and own.state == "edge" for own in fit.estimates)
    if not fit.sample.is_top_coded or has_edge or _mean_and_share_beyond(fit)[1] < _NEARLY_ALL:
        return
    yield Finding(
        f"{fit.model.short_label} puts over {percent(_NEARLY_ALL)} of the mean beyond the limit of "
        f"{fit.sample.top:,}, where the data cannot check it. Its means, effects and predictions may be far "
        "off.",
        Fault.EDGE,
        "a mean that rests on the model’s tail",
        Remedy("See whether other families agree, or analyse whether the limit was reached, as 0 or 1."),
    )


def top_coding_evidence(fit: Fit) -> Iterator[Block]:
    sample = fit.sample
    if not sample.is_top_coded:
        return
    whole, beyond = _mean_and_share_beyond(fit)
    yield Paragraph(
        sentences(
            "Ratios, effects and predictions are for the count without its limit; the checks compare counts "
            "as they were recorded.",
            f"{fit.model.short_label} puts the mean at {rounded(whole)}, against "
            f"{rounded(sample.tally.mean)} with “{sample.top:,} or more” taken as {sample.top:,}."
            if beyond < _NEARLY_ALL
            else "",
            f"So {percent(beyond)} of the mean rests on the shape of the model’s tail, which the data "
            "cannot check. See whether other families agree."
            if _LARGE_SHARE < beyond < _NEARLY_ALL
            else "",
        ),
        "Top-coding.",
    )
