"""What Countwise chose from the data, in words: the terms of an inflation part, and any rival model."""

from collections.abc import Iterator
from dataclasses import replace

from engine.analyses.regression.rivals import CLEARLY_BETTER, Rival
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy, Severity
from engine.fitting.fit import Fit
from engine.formula.words import term_label
from engine.inference.inflation import candidate_terms, chosen_terms, term_level
from engine.progress import Progress
from engine.report.document import Block, Offer, Paragraph
from engine.report.model_names import spelled_out
from engine.report.wording import fixed, rounded, sentences
from engine.structures.catalogue import ZERO, K
from engine.wording import joined, quoted

RIVAL_VARIANCE = "a variance of another form"


def chosen_terms_blocks(result: RegressionResult, fit: Fit) -> Iterator[Block]:
    if not (fit.limit.structure.inflated and (terms := chosen_terms(fit))):
        return
    extra = joined(
        [{ZERO: "zero", K: f"count of {fit.k}"}[part] for part in fit.model.structure.spikes], "or"
    )
    names = joined([quoted(term_label(term)) for term in terms], most=8)
    yield Paragraph(
        f"The chance of an extra {extra} may vary with {names}. "
        f"{'These terms were' if terms[1:] else 'That term was'} chosen from the data, leniently, since one "
        "chance for every row could distort the means. A predictor can thus act through both parts, and the "
        "findings give the total.",
        "Inflation.",
    )
    hint = "Gives every row the same chance. To pick the terms yourself, put them in the zero part."
    yield Offer("Keep inflation constant", replace(result.spec, inflation="constant"), hint)


def design_name(result: RegressionResult) -> str:
    preparation = result.preparation
    features = {
        "clusters": preparation.clusters,
        "autocorrelation": preparation.stretches,
        "sampling weights": result.sample.has_sampling_weights,
    }
    return joined([name for name, is_present in features.items() if is_present])


def design_blocks(result: RegressionResult) -> Iterator[Block]:
    if not (result.recommendation and result.recommendation.discounted):
        return
    fit, effect = next(iter(result.recommendation.discounted.items()))
    yield Paragraph(
        f"{fit.model.short_label} would be suggested for independent rows. But with "
        f"{design_name(result)}, such a gain in likelihood comes out about {rounded(effect)} times too "
        "large, and too little is left.",
        "Design.",
    )


def rival_blocks(result: RegressionResult) -> Iterator[Block]:
    adopted = next((rival for rival in result.rivals if rival.fit in result.fits), None)
    if adopted:
        name = adopted.fit.model.short_label
        yield Paragraph(
            f"{name} was tried beside the usual four, and joined them because its AIC is "
            f"{fixed(adopted.gain)} below that of {adopted.beaten.mention}.",
            "Other models.",
        )
        yield Offer(
            f"Leave out {adopted.fit.model.mention}",
            replace(result.spec, rivals=False),
            "Fits only the ticked models.",
        )
    elif result.rivals:
        rival = max(result.rivals, key=lambda rival: rival.gain)
        yield Paragraph(_declined(rival), "Other models.")
        yield _use(result, rival)


def rival_findings(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Finding]:
    """NB1 was passed over for its means. Its gain still shows that the suggestion has the variance wrong."""
    rival = max(result.rivals, key=lambda rival: rival.gain, default=None)
    if rival and rival.misses_means and rival.beaten == fit.model and rival.fit not in result.fits:
        is_robust = fit.covariance.is_robust
        advice = "The standard errors allow for a wrong variance." if is_robust else ""
        remedy = Remedy(advice, offers=(_use(result, rival),))
        severity = Severity.ALLOWED_FOR if is_robust else Severity.NOTABLE
        yield Finding(_declined(rival), Fault.VARIANCE, RIVAL_VARIANCE, remedy, severity)


def _declined(rival: Rival) -> str:
    reason = "It is not suggested, because that gain does not pass the bar for a larger model."
    if rival.misses_means:
        reason = (
            "It is not suggested, because it suits the spread at the cost of the means: its fitted values "
            "miss the observed averages by more than chance, which would bias the effects. Prefer it if the "
            "chance of each count matters most."
        )
    return (
        f"The {spelled_out(rival.fit.model)} model was also tried, and its AIC is {fixed(rival.gain)} below "
        f"that of {rival.beaten.mention}. {reason}"
    )


def _use(result: RegressionResult, rival: Rival) -> Offer:
    model, spec = rival.fit.model, result.spec
    offered = replace(spec, models=(*spec.models, model.name), focus=model.name)
    return Offer(f"Use {model.mention}", offered, "Adds it to the models, and shows it in detail.")


def search_methods(result: RegressionResult, fit: Fit) -> str:
    """How the terms of this inflated model were found, if the formula left that open."""
    if not (result.preparation.guide(fit.model, result.spec) and candidate_terms(fit.estimator)):
        return ""
    how = f"by forward score tests at the {term_level(fit.estimator):.0%} level"
    if chosen_terms(fit):
        return f"That part’s terms were chosen from those of the count part, {how}."
    return f"Terms of the count part would have joined it, {how}, had the data called for them."


def choice_methods(result: RegressionResult) -> str:
    adopted = [rival.fit.model for rival in result.rivals if rival.fit in result.fits]
    design = result.recommendation and result.recommendation.allows_for_design
    return sentences(
        "In that choice, each gain in likelihood was divided by its design effect." if design else "",
        *(
            f"The {spelled_out(model)} model was added after the others, because it lowered AIC by more "
            f"than {CLEARLY_BETTER:g}."
            for model in adopted
        ),
        *(
            f"The {spelled_out(rival.fit.model)} model was also tried, and passed over "
            + (
                "because its fitted means missed the observed ones."
                if rival.misses_means
                else "by that rule."
            )
            for rival in result.rivals
            if rival.fit not in result.fits
        ),
    )
