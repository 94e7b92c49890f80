"""Which model to use, whether it fits, and what comes close."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks import can_be_checked
from engine.analyses.regression.sections.evidence import Evidence
from engine.analyses.regression.sections.goodness import clearest_gap
from engine.families.terms import COUNT
from engine.fitting.fit import Failure, Fit
from engine.inference.diagnostics.adequacy import Adequacy, adequacy
from engine.inference.diagnostics.frequencies import is_slight
from engine.inference.diagnostics.units import repeated_unit
from engine.inference.hypotheses.result import LEVEL
from engine.inference.selection import CLOSE, Recommendation, singles_out_rows
from engine.progress import Progress
from engine.report.document import Block, Notice, Offer, Paragraph
from engine.report.formatting import format_p
from engine.report.model_names import spelled_out
from engine.report.wording import fixed, higher_or_lower, percent, sentences, times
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


def verdict_blocks(
    result: RegressionResult, recommendation: Recommendation, progress: Progress
) -> Iterator[Block]:
    best = recommendation.fit
    check = adequacy(best, progress)
    yield _headline(result, best, check)
    for note in best.notes:
        if not _is_on_k(best, note):
            yield Notice(note, "warning", f"{best.model.short_label}:")
    yield from Evidence(result, best, progress).blocks()
    yield Paragraph(_absolute_fit(best, check), "Fit.")
    if check.is_poor and ALL_MODELS not in result.spec.models:
        yield Offer("Fit all that apply", replace(result.spec, models=(ALL_MODELS,)))
    if len(result.fits) > 1:
        yield Paragraph(_alternatives(result, recommendation), "Alternatives.")
    yield from _independence(result, best, progress)


def _is_on_k(fit: Fit, note: str) -> bool:
    """The paragraph on spikes says how k was chosen."""
    return note.startswith(f"k = {fit.k} ")


def _headline(result: RegressionResult, best: Fit, check: Adequacy) -> Notice:
    failed = [outcome.model.short_label for outcome in result.outcomes if isinstance(outcome, Failure)]
    caveats = sentences(
        f"{joined(failed, most=4)} could not be fitted." if failed else "",
        f"With {counted(best.sample.n, 'observation')} for {counted(best.n_params, 'parameter')}, the tests "
        "and intervals are rough."
        if best.sample.n < _FEW_OBSERVATIONS_EACH * best.n_params
        else "",
    )
    name, others = spelled_out(best.model), len(result.fits) - 1
    if check.is_poor:
        lead = "No model here fits well." if others else "The model does not fit well."
        text = f"The best of the {others + 1} is the {name}, but it" if others else f"The {name}"
        return Notice(
            sentences(f"{text} misses the data, so treat its results with care.", caveats), "warning", lead
        )
    if not others:
        return Notice(
            sentences("No other was fitted to compare it with.", caveats), "verdict", f"Model: {name}."
        )
    reason = f"Of the {others + 1} models fitted, it is the simplest that no other clearly improves on."
    return Notice(sentences(_needs(best), reason, caveats), "verdict", f"Suggested model: {name}.")


def _needs(fit: Fit) -> str:
    model, needs = fit.limit, []
    if (kind := model.family.dispersion) and fit.dispersion:
        is_under = kind.poisson_inside and (fit.phi < 0) == kind.rises_with_spread
        needs.append("underdispersion" if is_under else "overdispersion")
    if ZERO in model.parts:
        needs.append("a separate process for the zeros" if model.structure.truncated else "extra zeros")
    elif model.structure.truncated:
        needs.append("the absence of zeros")
    needs += [f"a spike at {fit.k or 0:,}"] if K in model.parts else []
    return f"It allows for {joined(needs)}." if needs else ""


def _absolute_fit(fit: Fit, check: Adequacy) -> str:
    table, name, spread = check.frequencies, fit.model.short_label, check.spread
    if not (can_be_checked(fit) or table.misfits):
        return f"Too few observations are left over to tell whether {name} fits."
    share = (
        f"{percent(table.misplaced)} of the observations would have to move for them to agree, against about "
        f"{percent(table.misplaced_by_chance)} by chance."
    )
    if not table.misfits:
        frequencies = f"The frequencies in the rootogram are within chance of those that {name} expects."
    else:
        slight = ", though not by much" if is_slight(table) else ""
        frequencies = (
            f"The frequencies differ from those that {name} expects{slight}: {share} {clearest_gap(table)}"
        )
    variance, among = "", " among the positive counts" if spread and spread.of_positives else ""
    if spread and spread.is_off:
        variance = (
            f"The unexplained variance{among} is {times(spread.ratio)} what it allows ({format_p(spread.p)})."
        )
        if not fit.covariance.is_robust:
            variance += " Its standard errors may mislead; robust ones do not rely on that variance."
    elif spread and fit.limit.family.dispersion:  # a Poisson's is under Dispersion
        p = f"approximate {format_p(spread.p)}"
        variance = f"Its Pearson dispersion{among} is {fixed(spread.ratio)}, where 1 is ideal ({p})."
    advice = "Checks looks further, at each predictor and at single rows."
    if check.is_poor:
        advice = "If no other model helps, look for wild values, a missing predictor or a curve."
    return sentences(frequencies, variance, advice)


def _alternatives(result: RegressionResult, recommendation: Recommendation) -> str:
    best, close = recommendation.fit, recommendation.close
    if not close:
        return _distant([fit for fit in result.fits if fit.limit != best.limit], best)
    names = [fit.model.short_label for fit in close]
    return sentences(
        f"{joined(names, most=6)} {'come' if close[1:] else 'comes'} close.",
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
        return f"At their best, all the other models reduce to {best.limit.short_label}."
    behind = [fit for fit in different if min(fit.aic - best.aic, fit.bic - best.bic) > CLOSE]
    level = [fit for fit in different if fit not in behind and (singles_out_rows(fit) or fit.k)]
    pieces = []
    if level:
        cause = "a part that was picked to suit these data, which AIC and BIC do not allow for"
        if all(map(singles_out_rows, level)):
            cause = "a part that was shaped to a few of these rows"
        names = joined([fit.model.short_label for fit in level], most=4)
        pieces.append(f"{names} score{'' if level[1:] else 's'} as well or better, but only through {cause}.")
    if behind:
        runner_up = min(behind, key=lambda fit: (fit.limit != fit.model, fit.aic))
        is_far = runner_up.aic - best.aic > _NO_SUPPORT
        opening = "None comes close." if is_far else "None is level with it."
        nearest = f"The {'next' if level else 'nearest different'} model, {runner_up.model.short_label},"
        pieces += ["" if level else opening, f"{_standing(runner_up, best, nearest)}."]
    return sentences(*pieces) or "The others reduce to models that fit no better."


def _standing(fit: Fit, best: Fit, subject: str) -> str:
    """By Burnham and Anderson's grades for AIC, and Kass and Raftery's for BIC."""
    aic, bic = fit.aic - best.aic, fit.bic - best.bic
    support = next(word for limit, word in _AIC_SUPPORT if aic <= limit)
    evidence = next(word for limit, word in _BIC_EVIDENCE if abs(bic) <= limit)
    if max(abs(aic), abs(bic)) < 0.05:
        return f"{subject} fits just as well"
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
                changes.setdefault(term, []).append(fit.model.short_label)
    if not changes:
        return "In each, the same coefficients of the count part are significant at 5%, with the same signs."
    terms = [f"{quoted(term)} (in {joined(models, most=2)})" for term, models in changes.items()]
    return (
        f"At the 5% level the conclusion changes for {joined(terms, most=4)}, so report more than one model."
    )


def _conclusions(fit: Fit) -> dict[str, int]:
    """For each count-part slope: −1 or 1 if it differs from zero, otherwise 0."""
    return {
        e.term: (e.p < LEVEL) * (1 if e.estimate > 0 else -1)
        for e in fit.estimates
        if e.part == COUNT and e.term != "Intercept" and e.estimate is not None and e.p is not None
    }


def _independence(result: RegressionResult, best: Fit, progress: Progress) -> Iterator[Block]:
    spec = result.spec
    if spec.cluster:
        yield Notice(
            f"The standard errors allow for clusters of {quoted(spec.cluster)}, but the likelihood evidence "
            "above assumes independent rows. It may overstate the case for a larger model, and any misfit."
        )
    elif unit := repeated_unit(best, best.sample.frame.columns, progress):
        finding = (
            "Rows that share one are alike ({}), so unclustered standard errors are probably too small."
            if unit.rows_are_alike
            else "The models assume independent rows; the residuals show little against that ({})."
        ).format(f"correlation of residuals {fixed(unit.correlation)}, {format_p(unit.p)}")
        yield Notice(
            f"It has {unit.units:,} values, with about {unit.rows_each:,.0f} rows each. {finding}",
            "warning" if unit.rows_are_alike else "info",
            f"{quoted(unit.column)} looks like a repeated unit.",
        )
        hint = "Lets the standard errors allow for rows of one unit being alike."
        se = "model" if spec.se == "newey-west" else spec.se
        yield Offer(f"Cluster by {unit.column}", replace(spec, cluster=unit.column, se=se), hint)
