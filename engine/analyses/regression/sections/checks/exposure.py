"""A column that the analysis does not use, but that looks like its exposure."""

from collections.abc import Iterator
from dataclasses import replace

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy, Severity
from engine.fitting.fit import Fit
from engine.fitting.words import worded
from engine.inference.diagnostics.bounds import find_bound
from engine.inference.diagnostics.exposure import UnusedExposure, unused_exposure
from engine.labels import label_of, named
from engine.progress import Progress
from engine.report.document import Block, Notice, Offer
from engine.report.wording import fixed, sentences
from engine.wording import quoted

_ADVICE = "If it is the time, area or population in which the counts arose, use it as the exposure."


def exposure_findings(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Finding]:
    """A concern, where leaving the exposure out changes a coefficient."""
    if (found := unused_exposure(fit, result.spec, progress)) and found.matters:
        moved = quoted(worded(fit, found.moved or ""))
        yield Finding(
            f"{_evidence(found)} Allowing for it moves the coefficient of {moved} by "
            "more than its standard error.",
            Fault.EXPOSURE,
            f"an unused exposure, {named(found.column)}",
            Remedy(_ADVICE, offers=(_offer(result, found),)),
            Severity.SERIOUS,
            _title(found),
        )


def exposure_offer(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Block]:
    """Where it is no concern, the results would still be rates, and more precise."""
    if (found := unused_exposure(fit, result.spec, progress)) and not (
        found.matters or find_bound(fit, progress)
    ):
        yield Notice(sentences(_evidence(found) if found.is_clear else "", _ADVICE), "info", _title(found))
        yield _offer(result, found)


def _title(found: UnusedExposure) -> str:
    return f"{named(found.column)} looks like an exposure."


def _evidence(found: UnusedExposure) -> str:
    return (
        f"The counts rise about in proportion to it (as its power {fixed(found.slope.estimate)}), and the "
        "model does not use it."
    )


def _offer(result: RegressionResult, found: UnusedExposure) -> Offer:
    hint = "Models the counts as rates for each unit of this column."
    return Offer(
        f"Use {label_of(found.column)} as the exposure", replace(result.spec, exposure=found.column), hint
    )
