"""What a top-coded outcome means for the results."""

from collections.abc import Iterator

from engine.fitting.fit import Fit
from engine.report.document import Block, Paragraph
from engine.report.wording import percent, rounded, sentences

_LARGE_SHARE = 0.25  # of the mean, that lies beyond the limit


def top_coding_evidence(fit: Fit) -> Iterator[Block]:
    sample = fit.sample
    if not sample.is_top_coded:
        return
    predictive = fit.predictive()
    recorded, whole = (sample.average(own.mean()) for own in (predictive, predictive.uncensored))
    beyond = 1 - recorded / whole
    yield Paragraph(
        sentences(
            "Ratios, effects and predictions are for the count without its limit; the checks compare counts "
            "as they were recorded.",
            f"{fit.model.short_label} puts the mean at {rounded(whole)}, against "
            f"{rounded(sample.tally.mean)} with “{sample.top:,} or more” taken as {sample.top:,}."
            if beyond < 0.99
            else "",
            f"So {percent(beyond)} of the mean rests on the shape of the model’s tail, which the data "
            "cannot check. See whether other families agree."
            if _LARGE_SHARE < beyond < 0.99
            else "",
        ),
        "Top-coding.",
    )
