"""A hold-out that takes all of an intervention, so that no model can learn of it."""

from collections.abc import Iterator
from dataclasses import replace

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy, Severity
from engine.fitting.fit import Fit
from engine.labels import named_list
from engine.progress import Progress
from engine.report.document import Offer
from engine.report.wording import sentences


def unlearned_text(result: RegressionResult) -> str:
    holdout, series = result.preparation.holdout, result.preparation.series
    if not (holdout and holdout.unlearned):
        return ""
    ours = {series.timeline.column_of(role) for role in ("step", "ramp")} if series else set()
    own = [name for name in holdout.unlearned if name not in ours]
    pieces = []
    if series and len(own) < len(holdout.unlearned):
        pieces.append(
            f"Every time from the intervention at {series.time_name(series.timeline.intervention or 0)} on "
            "is held out, so its effect cannot be estimated."
        )
    if own:
        verb, effect = ("change", "their effects") if own[1:] else ("changes", "its effect")
        pieces.append(
            f"{named_list(own, most=4)} {verb} only in the held-out rows, so {effect} cannot be estimated."
        )
    is_scored = len(holdout.scored.y) == len(holdout.rows.y)
    return sentences(*pieces, "Those rows are predicted as if nothing had changed." if is_scored else "")


def held_out_findings(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Finding]:
    if text := unlearned_text(result):
        offer = Offer("Hold out no rows", replace(result.spec, holdout_last=0))
        remedy = Remedy("To estimate it, hold out fewer rows or none.", offers=(offer,))
        title = "The hold-out takes all of a change."
        yield Finding(text, Fault.EDGE, "no trace of a held-out change", remedy, Severity.SERIOUS, title)
