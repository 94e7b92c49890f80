"""What Countwise chose from the data, in words: the terms of an inflation part, and any rival model."""

from collections.abc import Iterator
from dataclasses import replace

from engine.analyses.regression.rivals import CLEARLY_BETTER, Rival
from engine.analyses.regression.run import RegressionResult
from engine.fitting.fit import Fit
from engine.formula.description import term_name
from engine.inference.inflation import candidate_terms, chosen_terms, term_level
from engine.report.document import Block, Offer, Paragraph
from engine.report.model_names import spelled_out
from engine.report.wording import fixed, rounded, sentences
from engine.structures.catalogue import ZERO, K
from engine.wording import joined, quoted


def chosen_terms_blocks(result: RegressionResult, fit: Fit) -> Iterator[Block]:
    if not (fit.limit.structure.inflated and (terms := chosen_terms(fit))):
        return
    extra = joined(
        [{ZERO: "zero", K: f"count of {fit.k}"}[part] for part in fit.model.structure.spikes], "or"
    )
    names = joined([quoted(term_name(term)) for term in terms], most=8)
    yield Paragraph(
        f"The chance of an extra {extra} may vary with {names}. "
        f"{'These terms were' if terms[1:] else 'That term was'} chosen from the data, leniently, since one "
        "chance for every row could distort the means. A predictor can thus act through both parts: Effects "
        "gives the total.",
        "Inflation.",
    )
    hint = "Gives every row the same chance. To pick the terms yourself, put them in the zero part."
    yield Offer("Keep inflation constant", replace(result.spec, inflation="constant"), hint)


def design_blocks(result: RegressionResult) -> Iterator[Block]:
    if not (result.recommendation and result.recommendation.discounted):
        return
    fit, effect = next(iter(result.recommendation.discounted.items()))
    cause = "clusters" if result.preparation.groupings else "sampling weights"
    yield Paragraph(
        f"{fit.model.short_label} would be suggested for independent rows. But the {cause} make such a gain "
        f"in likelihood about {rounded(effect)} times too large, and too little is left.",
        "Design.",
    )


def rival_blocks(result: RegressionResult) -> Iterator[Block]:
    adopted = next((rival for rival in result.rivals if rival.fit in result.fits), None)
    if adopted:
        name = adopted.fit.model.short_label
        yield Paragraph(
            f"{name} was tried beside the usual four, and joined them because its AIC is "
            f"{fixed(adopted.gain)} below that of {adopted.beaten.short_label}.",
            "Other models.",
        )
        yield Offer(f"Leave out {name}", replace(result.spec, rivals=False), "Fits only the ticked models.")
    elif result.rivals:
        yield from _declined(result, max(result.rivals, key=lambda rival: rival.gain))


def _declined(result: RegressionResult, rival: Rival) -> Iterator[Block]:
    model, spec = rival.fit.model, result.spec
    reason = "It is not suggested, because that gain does not pass the bar for a larger model."
    if rival.misses_means:
        reason = (
            "It is not suggested, because it suits the spread at the cost of the means: its fitted values "
            "miss the observed averages by more than chance, which would bias the effects. Prefer it if the "
            "chance of each count matters most."
        )
    yield Paragraph(
        f"The {spelled_out(model)} model was also tried, and its AIC is {fixed(rival.gain)} below that of "
        f"{rival.beaten.short_label}. {reason}",
        "Other models.",
    )
    offered = replace(spec, models=(*spec.models, model.name), focus=model.name)
    yield Offer(f"Use {model.short_label}", offered, "Adds it to the models, and shows it in detail.")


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
    )
