"""Which model to use, whether it fits, and what comes close."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.bounds import rare_event_blocks
from engine.analyses.regression.sections.checks.concerns import Concern, concerns, unresolved
from engine.analyses.regression.sections.checks.examination import Examination, can_be_checked, examine
from engine.analyses.regression.sections.checks.finding import Fault, Severity
from engine.analyses.regression.sections.checks.misfit import clearest_gap
from engine.analyses.regression.sections.estimates.spread import spread_evidence
from engine.analyses.regression.sections.groups.fixed import POISSON_FIRST, is_poisson_first
from engine.analyses.regression.sections.groups.random import random_evidence
from engine.analyses.regression.sections.summary.choices import RIVAL_VARIANCE
from engine.analyses.regression.sections.summary.errors import error_blocks
from engine.analyses.regression.sections.summary.evidence import Evidence
from engine.analyses.regression.sections.summary.top_coding import top_coding_evidence
from engine.analyses.regression.sections.words.naming import printed_notes
from engine.families.terms import COUNT, DISPERSION
from engine.fitting.added_terms import readable_estimates
from engine.fitting.fit import Fit
from engine.fitting.notes import notes_on
from engine.fitting.words import wording_of
from engine.inference.diagnostics.bounds import is_yes_or_no
from engine.inference.hypotheses.result import LEVEL
from engine.inference.selection import CLOSE, Recommendation, singles_out_rows
from engine.progress import Progress
from engine.report.document import Block, Notice, Offer, Paragraph
from engine.report.formatting import format_p
from engine.report.model_names import spelled_out
from engine.report.references import cite
from engine.report.wording import capitalised, fixed, higher_or_lower, sentences
from engine.spec import ALL_MODELS
from engine.structures.catalogue import ZERO, K
from engine.wording import counted, joined, quoted

_MOST_ALTERNATIVES = 2
_FEW_OBSERVATIONS_EACH = 5
_NO_SUPPORT = 10
# Each grade with the largest difference that earns it.
_AIC_SUPPORT = (
    *((2, "substantial"), (4, "some")),
    *((_NO_SUPPORT, "considerably less"), (float("inf"), "essentially no")),
)
_BIC_EVIDENCE = ((2, "negligible"), (6, "positive"), (10, "strong"), (float("inf"), "very strong"))
_GRADES = (
    "Differences in AIC and BIC were read by the usual grades"
    f"{cite('Burnham and Anderson 2004', 'Kass and Raftery 1995')}."
)


def verdict_blocks(
    result: RegressionResult, recommendation: Recommendation, progress: Progress
) -> Iterator[Block]:
    best = recommendation.fit
    listed = concerns(result, best, progress)
    yield _headline(result, best, listed)
    blocks = [block for concern in listed for block in concern.blocks()]
    if _fits_poorly(listed) and not listed[0].offers and ALL_MODELS not in result.spec.models:
        blocks.append(Offer("Fit all that apply", replace(result.spec, models=(ALL_MODELS,))))
    blocks += [Notice(note, lead=f"{best.model.short_label}:") for note in _remarks(best)]
    blocks += spread_evidence(result, best)
    blocks += top_coding_evidence(best)
    blocks += rare_event_blocks(result, best, progress)
    blocks += random_evidence(result, best, progress)
    blocks += _without(_said_already(best, listed), Evidence(result, best, progress).blocks())
    yield from {block.label if isinstance(block, Offer) else id(block): block for block in blocks}.values()
    is_sound = all(concern.finding.fault is Fault.ERRORS for concern in listed)
    if is_sound and (can_be_checked(best) or not result.test("deviance", best.model)):
        yield Paragraph(_absolute_fit(examine(result, best, progress)), "Fit.")
    if len(result.fits) > 1:
        has_declined = result.rivals and len(result.declined) == len(result.rivals)
        text = _alternatives(result, recommendation)
        method = _GRADES if "evidence" in text else ""
        yield Paragraph(text, "The rest." if has_declined else "Alternatives.", method=method)
    yield from error_blocks(result, best, progress)


def _remarks(fit: Fit) -> list[str]:
    """The notes that are no concern. The paragraph on spikes says how k was chosen."""
    edges = notes_on(fit) if fit.notes else ()
    return [note for note in printed_notes(fit) if note not in edges and not note.startswith(f"k = {fit.k} ")]


def _said_already(fit: Fit, listed: Sequence[Concern]) -> set[str]:
    """The paragraphs on a feature that the model lacks, where a concern has covered that lack."""
    faults = {concern.finding.fault for concern in listed}
    paragraphs = {
        "Dispersion.": Fault.SPREAD in faults and not fit.limit.family.dispersion,
        "Zeros.": Fault.ZEROS in faults and ZERO not in fit.limit.parts,
        "Spikes.": Fault.SPIKE in faults and K not in fit.limit.parts,
        "Other models.": any(concern.finding.concern == RIVAL_VARIANCE for concern in listed),
    }
    is_bounded = any(concern.finding.fault is Fault.BOUND for concern in unresolved(listed))
    return {lead for lead, is_covered in paragraphs.items() if is_covered or is_bounded}


def _without(leads: Collection[str], blocks: Iterable[Block]) -> Iterator[Block]:
    """Leaves out these paragraphs, and the offers that follow each."""
    is_left_out = False
    for block in blocks:
        if not isinstance(block, Offer):
            is_left_out = isinstance(block, Paragraph) and block.lead in leads
        if not is_left_out:
            yield block


def _fits_poorly(listed: Sequence[Concern]) -> bool:
    """Whether the worst concern is a serious one with the distribution, which another model might mend."""
    faults = (Fault.SPIKE, Fault.SPREAD, Fault.ZEROS, Fault.VARIANCE, Fault.SHAPE)
    return bool(listed) and listed[0].severity is Severity.SERIOUS and listed[0].finding.fault in faults


def _headline(result: RegressionResult, best: Fit, listed: Sequence[Concern]) -> Notice:
    failed = [failure.model.mention for failure in result.failures]
    caveats = sentences(
        f"{capitalised(joined(failed, most=4))} could not be fitted." if failed else "",
        f"With {counted(best.sample.n, 'observation')} for {counted(best.n_params, 'parameter')}, the tests "
        "and intervals are rough."
        if best.sample.n < _FEW_OBSERVATIONS_EACH * best.n_params and not best.fixed
        else "",
    )
    name, others, open_ = spelled_out(best.model), len(result.fits) - 1, unresolved(listed)
    if not open_:
        if not others:
            text = sentences("No other was fitted to compare it with.", caveats)
            return Notice(text, "verdict", f"Model: {name}.")
        reason = f"Of the {others + 1} models compared, it is the simplest that no other clearly improves on."
        if declined := [fit.model.short_label for fit in result.declined]:
            reason += f" {declined[0]}, tried beside them, has a lower AIC but is passed over: see below."
        reason = POISSON_FIRST if is_poisson_first(best) else reason
        return Notice(sentences(_needs(best), reason, caveats), "verdict", f"Suggested model: {name}.")
    subject = f"The best of the {others + 1} models is the {name}, but it" if others else f"The {name} model"
    if others and is_poisson_first(best):
        subject = "The Poisson model is the one to use with fixed effects, but it"
    raised = f"{len(open_)} concerns, the worst first" if open_[1:] else "a concern"
    if _fits_poorly(listed):
        lead = "No model here fits well." if others else "The model does not fit well."
    elif open_[0].severity is Severity.SERIOUS:
        lead = "There is a serious concern."  # the findings have said not to rely on them
    else:
        lead = "Read these results with care."
    return Notice(sentences(f"{subject} raises {raised}.", caveats), "warning", lead)


def _needs(fit: Fit) -> str:
    model, needs = fit.limit, []
    if (kind := model.family.dispersion) and fit.dispersion:
        is_under = kind.poisson_inside and (fit.phi < 0) == kind.rises_with_spread
        needs.append("underdispersion" if is_under else "overdispersion")
    elif DISPERSION in fit.fitted_parts:
        needs.append("unequal spread")
    if ZERO in model.parts:
        needs.append("a separate process for the zeros" if model.structure.truncated else "extra zeros")
    elif model.structure.truncated:
        needs.append("the absence of zeros")
    needs += [f"a spike at {fit.k or 0:,}"] if K in model.parts else []
    return f"It allows for {joined(needs)}." if needs else ""


def _absolute_fit(examination: Examination) -> str:
    """For a model that raises no concern."""
    fit, table, spread = examination.fit, examination.table, examination.spread
    name = fit.model.mention
    if fit.fixed:
        return "The checks for missing curves and interactions, and for influential groups, raise no concern."
    if not can_be_checked(fit):
        return f"Too few observations are left over to tell whether {name} fits."
    if is_yes_or_no(fit):
        return "The checks for missing curves and interactions, and for influence, raise no concern."
    frequencies = f"The frequencies in the rootogram are within chance of those that {name} expects."
    if table.misfits:
        gap = clearest_gap(table)
        frequencies = f"The frequencies differ from those that {name} expects, though not by much. {gap}"
    variance = ""
    if spread and fit.limit.family.dispersion:  # a Poisson's is under Dispersion
        among = " among the positive counts" if spread.of_positives else ""
        p = f"approximate {format_p(spread.p)}"
        variance = f"Its Pearson dispersion{among} is {fixed(spread.ratio)}, where 1 is ideal ({p})."
    pieces = "the groups" if fit.random_effects else "single rows"
    return sentences(frequencies, variance, f"The checks of each predictor and of {pieces} raise no concern.")


def _alternatives(result: RegressionResult, recommendation: Recommendation) -> str:
    best, close = recommendation.fit, recommendation.close
    if is_poisson_first(best):
        others = [fit for fit in result.fits if fit is not best]
        return sentences(
            f"It was compared with {joined([fit.model.mention for fit in others])}.",
            _agreement(best, others),
        )
    if not close:
        return _distant([fit for fit in result.fits if fit.limit != best.limit], best)
    names = [fit.model.mention for fit in close]
    return sentences(
        f"{capitalised(joined(names, most=6))} {'come' if close[1:] else 'comes'} close.",
        *(
            f"{_standing(fit, best, fit.model.short_label if close[1:] else 'It')}."
            for fit in close[:_MOST_ALTERNATIVES]
        ),
        "The suggestion asks more of an extra parameter than AIC does."
        if any(fit.aic < best.aic - CLOSE and fit.n_params > best.n_params for fit in close)
        else "",
        _agreement(best, close),
    )


def _distant(different: Sequence[Fit], best: Fit) -> str:
    """Where the only models that are level with the suggested one, if any, owe that to chance."""
    if not different:
        return f"At its best, every other model reduces to {best.limit.mention}."
    behind = [fit for fit in different if min(fit.aic - best.aic, fit.bic - best.bic) > CLOSE]
    level = [fit for fit in different if fit not in behind and (singles_out_rows(fit) or fit.k)]
    pieces = []
    if level:
        cause = "a part that was picked to suit these data, which AIC and BIC do not allow for"
        if all(map(singles_out_rows, level)):
            cause = "a part that was shaped to a few of these rows"
        names = capitalised(joined([fit.model.mention for fit in level], most=4))
        pieces.append(f"{names} score{'' if level[1:] else 's'} as well or better, but only through {cause}.")
    if behind:
        runner_up = min(behind, key=lambda fit: (fit.limit != fit.model, fit.aic))
        is_far = runner_up.aic - best.aic > _NO_SUPPORT
        opening = "None comes close." if is_far else "None is level with it."
        nearest = f"The {'next' if level else 'nearest different'} model, {runner_up.model.mention},"
        pieces += ["" if level else opening, f"{_standing(runner_up, best, nearest)}."]
    return sentences(*pieces) or "The others reduce to models that fit no better."


def _standing(fit: Fit, best: Fit, subject: str) -> str:
    """By Burnham and Anderson's grades for AIC, and Kass and Raftery's for BIC."""
    aic, bic = fit.aic - best.aic, fit.bic - best.bic
    support = next(word for limit, word in _AIC_SUPPORT if aic <= limit)
    evidence = next(word for limit, word in _BIC_EVIDENCE if abs(bic) <= limit)
    if max(abs(aic), abs(bic)) < 0.05:
        return f"{subject} fits just as well"
    if fit.sample.has_sampling_weights:  # the grades are for true likelihoods
        return f"{subject} has an AIC {higher_or_lower(aic)}, which sampling weights make only a rough guide"
    standing = "better supported" if aic < -CLOSE else f"{support} support"
    return (
        f"{subject} has an AIC {higher_or_lower(aic)} ({standing}) "
        f"and a BIC {higher_or_lower(bic)} ({evidence} evidence {'against' if bic > 0 else 'for'} it)"
    )


def _agreement(best: Fit, close: Sequence[Fit]) -> str:
    own = _conclusions(best)
    if not own:
        return ""
    changes: dict[str, list[str]] = {}
    for fit in close:
        for term, conclusion in _conclusions(fit).items():
            if own.get(term, conclusion) != conclusion:
                changes.setdefault(term, []).append(fit.model.mention)
    if not changes:
        where = "each" if close[1:] else "both"
        return (
            f"The same coefficients of the count part are significant at 5% in {where}, with the same signs."
        )
    words = {name: label for fit in close for name, label in wording_of(fit).items()}
    terms = [f"{quoted(words[term])} (in {joined(models, most=2)})" for term, models in changes.items()]
    return (
        f"At the 5% level the conclusion changes for {joined(terms, most=4)}, so report more than one model."
    )


def _conclusions(fit: Fit) -> dict[str, int]:
    """For each count-part slope: −1 or 1 if it differs from zero, otherwise 0."""
    return {
        e.term: (e.p < LEVEL) * (1 if e.estimate > 0 else -1)
        for e in readable_estimates(fit)
        if e.part == COUNT and e.term != "Intercept" and e.estimate is not None and e.p is not None
    }
