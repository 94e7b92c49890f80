"""The one list of concerns that the Summary, the head of Checks and the JSON all give.

To raise a new one, write a function like `_edges` and list it in `_SOURCES`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.bounds import bound_findings, full_row_findings
from engine.analyses.regression.sections.checks.examination import examine
from engine.analyses.regression.sections.checks.exposure import exposure_findings
from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy, Severity
from engine.analyses.regression.sections.groups.fixed import fixed_findings
from engine.analyses.regression.sections.groups.random import random_findings
from engine.analyses.regression.sections.groups.ranking import ranking_findings
from engine.analyses.regression.sections.over_time.dependence import autocorrelation_findings
from engine.analyses.regression.sections.over_time.held_out import held_out_findings
from engine.analyses.regression.sections.over_time.short_series import short_series_findings
from engine.analyses.regression.sections.summary.choices import rival_findings
from engine.analyses.regression.sections.summary.errors import overlooked_findings
from engine.analyses.regression.sections.summary.evidence import deviance_findings
from engine.analyses.regression.sections.summary.top_coding import tail_findings
from engine.fitting.fit import Fit
from engine.fitting.notes import notes_on, singular_notes
from engine.progress import Progress
from engine.report.document import Block, Notice, Offer
from engine.report.wording import capitalised, sentences
from engine.wording import joined

# These can spoil every other check of the fit.
_PERVASIVE = (Fault.DOMINANT_ROW, Fault.BOUND, Fault.EXPOSURE, Fault.GROSS_MEAN)
# These are no misfit of the rows' distribution, so they neither cause nor follow from one.
_APART = (Fault.EDGE, Fault.OVERLAP, Fault.ERRORS, Fault.DEPENDENCE)


@dataclass(frozen=True)
class Concern:
    """A cause, with the findings that may merely follow from it."""

    finding: Finding
    symptoms: tuple[Finding, ...]
    severity: Severity
    advice: str
    offers: tuple[Offer, ...]

    @property
    def title(self) -> str:
        return self.finding.title or f"{capitalised(self.finding.concern)}."

    @property
    def symptom_names(self) -> list[str]:
        """One for each kind of fault, since several checks see the same one."""
        symptoms = self.symptoms
        if self.finding.fault in (Fault.GROSS_MEAN, Fault.MEAN):  # a trend is that very fault
            symptoms = tuple(each for each in symptoms if each.fault is not Fault.TREND)
        first = {each.fault: each.concern for each in reversed((self.finding, *self.symptoms))}
        return [
            name
            for name in dict.fromkeys(first[each.fault] for each in symptoms)
            if name != self.finding.concern
        ]

    @property
    def text(self) -> str:
        follows = f"It may also explain {joined(names)}." if (names := self.symptom_names) else ""
        return sentences(self.finding.text, follows, self.advice)

    def blocks(self) -> Iterator[Block]:
        yield Notice(self.text, "info" if self.severity is Severity.ALLOWED_FOR else "warning", self.title)
        yield from self.offers


def _checks(result: RegressionResult, fit: Fit, progress: Progress) -> Iterable[Finding]:
    return examine(result, fit, progress).findings.values()


def _edges(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Finding]:
    if fit.notes and (notes := [note for note in notes_on(fit) if note not in singular_notes(fit)]):
        yield Finding(sentences(*notes), Fault.EDGE, "estimates that the data cannot give")


_SOURCES: tuple[Callable[[RegressionResult, Fit, Progress], Iterable[Finding]], ...] = (
    bound_findings,
    full_row_findings,
    rival_findings,
    _checks,
    _edges,
    lambda result, fit, progress: tail_findings(fit),
    deviance_findings,
    exposure_findings,
    overlooked_findings,
    fixed_findings,
    held_out_findings,
    random_findings,
    ranking_findings,
    short_series_findings,
    lambda result, fit, progress: autocorrelation_findings(result, fit),
)


def concerns(result: RegressionResult, fit: Fit, progress: Progress) -> list[Concern]:
    """The worst first. A cause is as severe as its worst symptom."""
    found = [finding for source in _SOURCES for finding in source(result, fit, progress) if finding.fault]
    causes: dict[Finding, list[Finding]] = {}
    for finding in sorted(found, key=lambda finding: finding.fault or 0):
        if possible := [cause for cause in causes if _explains(cause, finding)]:
            of_the_mean = [
                cause for cause in possible if cause.fault is Fault.MEAN and finding.fault is Fault.TREND
            ]
            causes[(of_the_mean or possible)[0]].append(finding)
        else:
            causes[finding] = []
    listed = [
        Concern(
            cause,
            tuple(symptoms),
            min(each.severity for each in (cause, *symptoms)),
            *applied(cause.remedy, result, fit),
        )
        for cause, symptoms in causes.items()
    ]
    return sorted(
        listed, key=lambda concern: (concern.severity, concern.finding.severity is Severity.ALLOWED_FOR)
    )


def _explains(cause: Finding, later: Finding) -> bool:
    """A mere symptom gets no remedy of its own, which would be the wrong one."""
    if cause.fault in _APART or later.fault in (*_APART, Fault.BOUND):
        return False
    if later.fault is Fault.EXPOSURE:  # a total is much like one
        return cause.fault is Fault.BOUND
    if cause.fault is later.fault is Fault.VARIANCE:
        return True
    if cause.fault is later.fault is Fault.ROWS:
        return cause.concern == later.concern
    if later.fault is Fault.ROWS:
        return cause.fault in (*_PERVASIVE, Fault.SPREAD, Fault.VARIANCE, Fault.SHAPE)
    if later.fault in (Fault.ZEROS, Fault.VARIANCE) and cause.fault in (
        Fault.SPIKE,
        Fault.SPREAD,
        Fault.ZEROS,
    ):
        return True
    return cause.fault in _PERVASIVE or later.fault in (Fault.TREND, Fault.SHAPE)


def applied(remedy: Remedy, result: RegressionResult, fit: Fit) -> tuple[str, tuple[Offer, ...]]:
    """The advice and its buttons, given which models have been tried already."""
    spec, model = result.spec, remedy.model
    if remedy.dispersion and model:
        is_listed = model in result.preparation.models(spec, Progress())
        models = spec.models if is_listed else (*spec.models, model.name)
        offer = Offer(remedy.label, replace(spec, dispersion=str(remedy.dispersion), models=models))
        return remedy.text, (offer,)
    if remedy.formula:
        return remedy.text, (Offer(remedy.label, replace(spec, formula=str(remedy.formula))),)
    if not model or model == fit.model:
        return remedy.text, remedy.offers
    if any(other.model == model for other in result.declined):
        return f"{model.short_label} suits that better, but has drawbacks of its own.", ()
    if all(outcome.model != model for outcome in result.outcomes):
        return remedy.text, (Offer(f"Add {model.mention}", replace(spec, models=(*spec.models, model.name))),)
    if any(other.model == model and other.bic < fit.bic for other in result.fits):
        return remedy.text, (Offer(f"Show {model.mention}", replace(spec, focus=model.name)),)
    return f"{model.short_label} does little or no better, so look for a missing predictor.", ()


def concern_texts(result: RegressionResult, progress: Progress) -> list[str]:
    """Of the suggested model; then, by name, of the model in focus if that is another."""
    best = result.suggested or result.focus
    texts: dict[str, str] = {}
    for fit in dict.fromkeys(filter(None, [best, result.focus])):
        for concern in concerns(result, fit, progress):
            text = f"{concern.title} {concern.text}"
            texts.setdefault(text, text if fit is best else f"{fit.model.short_label}: {text}")
    return list(texts.values())


def unresolved(listed: Sequence[Concern]) -> list[Concern]:
    return [concern for concern in listed if concern.severity is not Severity.ALLOWED_FOR]
