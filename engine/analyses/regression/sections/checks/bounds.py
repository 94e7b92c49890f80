"""Counts that stop at a limit: out of a total, recorded as “that or more”, or only 0 and 1."""

from collections.abc import Iterator
from dataclasses import replace

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.examination import examine
from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy, Severity
from engine.families.poisson import POISSON
from engine.fitting.covariance import two_sided_p
from engine.fitting.fit import Fit
from engine.inference.diagnostics.bounds import Bound, find_bound, is_risk, rows_at_total
from engine.inference.diagnostics.dependence import widened
from engine.inference.diagnostics.frequencies import SPIKE_SHARE
from engine.inference.hypotheses.result import MISFIT_LEVEL
from engine.labels import label_of, named
from engine.progress import Progress
from engine.report.document import Block, Offer, Paragraph
from engine.report.wording import frequency, sentences
from engine.wording import counted

_SERIOUS_SHARE = 0.02


def bound_findings(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Finding]:
    if not (bound := find_bound(fit, progress)) or _subject(result, bound) in result.spec.settled:
        return
    if isinstance(bound.limit, str):
        yield from _within_a_column(result, fit, bound, bound.limit)
    elif not is_risk(fit):
        yield _under_a_ceiling(result, fit, bound, bound.limit)
    elif bound.is_clear and not _gives_risk_ratios(fit):
        yield Finding(
            "A model for counts takes it to vary more than it can, so the intervals are too wide.",
            Fault.BOUND,
            "too much spread for an outcome of 0 or 1",
            _for_0_or_1(result, fit),
            title=f"{named(result.outcome.name)} is only ever 0 or 1.",
        )


def rare_event_blocks(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Block]:
    """Rare counts often have no 2 by chance. That is no concern, but the outcome may still be a yes or no."""
    bound = find_bound(fit, progress) if is_risk(fit) else None
    if bound and not (bound.is_clear or _gives_risk_ratios(fit)):
        remedy = _for_0_or_1(result, fit)
        text = f"{named(result.outcome.name)} is never above 1, which is within chance for counts this rare."
        yield Paragraph(sentences(text, remedy.text), "Only 0 and 1.")
        yield from remedy.offers


def _gives_risk_ratios(fit: Fit) -> bool:
    return fit.model.name == POISSON.name and fit.covariance.kind not in ("model", "auto")


def full_row_findings(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Finding]:
    """Where totals differ, a pile at them is spread over the rootogram, and no spike can hold it."""
    if not (isinstance(fit.sample.out_of, str) and fit.model.family.dispersion):  # spread would come first
        return
    observed, expected, z = rows_at_total(fit)
    p = widened(two_sided_p(z), examine(result, fit, progress).table.design_effect)
    if p < MISFIT_LEVEL and observed - expected > SPIKE_SHARE * fit.sample.n:
        advice = (
            "Compute the total minus the count, and use that as the outcome: those rows are then zeros, "
            "which a zero-inflated model allows for."
        )
        yield Finding(
            f"The count equals its total {counted(observed, 'time')}, where the model expects "
            f"{frequency(expected)}.",
            Fault.SPIKE,
            "too many rows at their total",
            Remedy(advice),
        )


def _subject(result: RegressionResult, bound: Bound) -> tuple[str, str]:
    return (bound.limit, "total") if isinstance(bound.limit, str) else (result.outcome.name, "limit")


def _dismissal(label: str, result: RegressionResult, bound: Bound) -> Offer:
    """This concern hides the remedies for its symptoms, so there must be a way past it."""
    settled = (*result.spec.settled, _subject(result, bound))
    return Offer(label, replace(result.spec, settled=settled), "Keeps the models, and drops this concern.")


def _within_a_column(result: RegressionResult, fit: Fit, bound: Bound, column: str) -> Iterator[Finding]:
    """A part of a whole can be counted by itself, so this is only as severe as the misfit that it causes."""
    if fit.fixed:
        return
    name, outcome = named(column), named(result.outcome.name)
    meets = f", and equals it {counted(bound.reached, 'time')}" if bound.reached else ""
    is_exposure = column == result.spec.exposure
    offer = Offer(
        f"Model it as out of {label_of(column)}",
        result.spec.with_total(column),
        "Binomial models of the proportion, which give odds ratios. They take no exposure.",
    )
    yield Finding(
        f"{outcome} never exceeds {name}{meets}. {fit.model.short_label} expects it to exceed it about "
        f"{frequency(bound.expected_beyond)} times.",
        Fault.BOUND,
        f"a misfit at the limit set by {name}",
        Remedy(
            f"If {name} is the number of trials in each row, model the proportion.",
            offers=(offer, _dismissal("It is not a total", result, bound)),
        ),
        Severity.NOTABLE if is_exposure else Severity.ALLOWED_FOR,
        f"{outcome} may be a count out of {name}.",
    )


def _under_a_ceiling(result: RegressionResult, fit: Fit, bound: Bound, top: int) -> Finding:
    """The data cannot tell a total from top-coding, but the user can."""
    spec = result.spec
    advice = [f"If {top:,} stands for “{top:,} or more”, say so; until then, effects are understated."]
    hint = "The same models, for counts of which the highest are not known exactly."
    offers = [Offer(f"{top:,} means “{top:,} or more”", replace(spec, top_coded=top), hint)]
    if not (fit.fixed or fit.designs.offsets):
        advice.insert(0, f"If {top:,} is the most that is possible, model the counts as out of {top:,}.")
        hint = "Binomial models of the proportion, which give odds ratios."
        offers.insert(0, Offer(f"The counts are out of {top:,}", spec.with_total(top), hint))
    return Finding(
        f"{named(result.outcome.name)} is {top:,} in {counted(bound.reached, 'observation')} and never "
        f"higher, where {fit.model.mention} expects about {frequency(bound.expected_beyond)} above it.",
        Fault.BOUND,
        f"a misfit at the limit of {top:,}",
        Remedy(sentences(*advice), offers=(*offers, _dismissal("It is no limit", result, bound))),
        Severity.SERIOUS if bound.expected_beyond > _SERIOUS_SHARE * fit.sample.n else Severity.NOTABLE,
        f"The counts stop at {top:,}.",
    )


def _for_0_or_1(result: RegressionResult, fit: Fit) -> Remedy:
    spec, units = result.spec, result.preparation.study.units
    cluster = spec.cluster or next((unit.column for unit in units if not unit.within), None)
    # A plain sandwich would forget the autocorrelation that automatic errors allow for.
    is_serial = bool(spec.time and not cluster and not fit.random)
    risks = replace(
        spec, models=(POISSON.name,), focus=None, se="newey-west" if is_serial else "robust", cluster=cluster
    )
    offers = [Offer("Give risk ratios", risks, "A Poisson model with robust errors, as cohort studies use.")]
    advice = "With robust errors, a Poisson model gives risk ratios."
    if not fit.fixed:
        offers.insert(0, Offer("Give odds ratios", spec.with_total(1), "Logistic regression."))
        advice = f"If it means no or yes, logistic regression gives odds ratios. {advice}"
    return Remedy(advice, offers=tuple(offers))
