"""Random effects in words, for the Summary, Methods and other sections; and buttons that change them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy, Severity
from engine.analyses.regression.sections.words.naming import event, part_name
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.fitting.notes import singular_note
from engine.fitting.random import VarianceComponent
from engine.fitting.words import worded
from engine.formula import regrouping
from engine.formula.description import Formula, RandomTerm, Side
from engine.formula.words import factor_label
from engine.inference.covariance.candidates import Unit
from engine.inference.effects.heterogeneity import Heterogeneity, heterogeneity, median_ratio
from engine.inference.effects.ratios import has_ratios
from engine.inference.hypotheses.result import Test
from engine.labels import label_of, named
from engine.progress import Progress
from engine.report.document import Block, Offer, Paragraph
from engine.report.formatting import format_p
from engine.report.references import cite
from engine.report.vocabulary import vocabulary
from engine.report.wording import fixed, percent, rounded, sentences
from engine.structures.catalogue import HURDLE, Model
from engine.wording import joined, quoted

_FEW_GROUPS = 5


def group_name(group: tuple[str, ...]) -> str:
    """Such as “plot” within “site”."""
    return " within ".join(map(named, reversed(group[-2:])))


def group_test(result: RegressionResult, fit: Fit, own: Heterogeneity) -> Test[Model] | None:
    wanted = ("lrt-random", (fit.model,), own.name)
    return next((test for test in result.tests if (test.name, test.models, test.term) == wanted), None)


def random_evidence(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Block]:
    if fit.random:
        *first, last = (group_reading(result, fit, own) for own in heterogeneity(fit, progress))
        whom = "Coefficients are for a given group; means are for the population of groups."
        for place, text in enumerate([*first, sentences(last, whom)]):
            yield Paragraph(text, "" if place else "Groups.")


def group_reading(result: RegressionResult, fit: Fit, own: Heterogeneity) -> str:
    """Whether the groups differ, and by how much."""
    subject, test = f"{own.count:,} groups of {group_name(own.group)}", group_test(result, fit, own)
    components = [one for one in fit.random if one.term.group == own.group]
    if all(one.has_vanished for one in components):
        return f"The {subject} show no differences beyond chance."
    opening = f"The model lets the {subject} differ."
    if test and test.statistic is not None:
        numbers = f"likelihood ratio {fixed(test.statistic)}, {format_p(test.p)}"
        opening = f"It is not clear that the {subject} differ by more than chance ({numbers})."
        if test.rejects:
            opening = f"The {subject} differ by more than chance ({numbers})."
    measure = f"the {vocabulary(fit).modelled}"
    ratios = [
        (rounded(median_ratio(sd)), measure if part == COUNT else f"the odds of {event(fit, part)}")
        for part, sd in own.sds.items()
        if sd and has_ratios(fit, part)
    ]
    names = (name for one in components for name in one.names if name != "Intercept")
    slopes = dict.fromkeys(quoted(worded(fit, name)) for name in names)
    at = f", at the average of {joined(list(slopes))}" if slopes else ""
    alike = f" in one {named(own.group[-2])}" if own.group[:-1] in fit.estimator.groupings else ""
    return sentences(
        opening,
        *(
            f"Of two picked at random{alike}, the higher typically has {ratio} times {what} of the lower{at}."
            for ratio, what in ratios[:1]
        ),
        *(f"For {what}, that ratio is {ratio}." for ratio, what in ratios[1:]),
        f"Such differences make up {percent(own.share)} of the variance that the predictors leave."
        if own.share
        else "",
        "So few groups say little about how much groups differ." if own.count < _FEW_GROUPS else "",
        "Each has one row, so this term is a form of overdispersion." if own.count == fit.sample.n else "",
    )


def given_group(fit: Fit, part: str) -> str:
    """For a part's ratios."""
    if not (varying := [own for own in fit.random if own.part == part and not own.has_vanished]):
        return ""
    names = joined([named(name) for name in dict.fromkeys(own.term.group[-1] for own in varying)])
    opening = f"They are for a given {names}, or for groups with the same random effects"
    if any(own.names != ("Intercept",) for own in varying):
        return f"{opening}. Where a slope varies, its ratio is the median group’s, not the population’s."
    if part == COUNT and not fit.sample.has_total:
        return f"{opening}. Since only the intercept varies, they hold for the population of groups too."
    return f"{opening}. In the population of groups they would be nearer to 1."


def whole_population(fit: Fit) -> Iterator[Block]:
    """For the effects and adjusted means."""
    if fit.random:
        bias = "Groups with high counts weigh on a mean, so it is usually above"
        if fit.sample.has_total:
            bias = "An average proportion is usually nearer to a half than"
        yield Paragraph(
            f"Every {vocabulary(fit).mean} and effect here is averaged over the population of groups. {bias} "
            "that of the median group, which the coefficients give.",
            "For the population.",
        )


def intercept_offer(result: RegressionResult, units: Sequence[Unit]) -> Iterator[Offer]:
    """One button for all the repeated units that the model has no term for."""
    formula = result.sample.formula
    new = [
        unit for unit in units if unit.column not in {group[-1] for group in regrouping.groupings(formula)}
    ]
    if not new or formula.count.fixed or result.sample.has_sampling_weights:
        return
    for unit in new:
        group = (unit.within, unit.column) if unit.within else (unit.column,)
        formula = regrouping.with_intercept(formula, result.dataset, group)
    what = "random intercepts" if new[1:] else "a random intercept"
    label = f"Add {what} for {joined([label_of(unit.column) for unit in new])}"
    yield _offer(result, label, formula, "Gives each group a level of its own, and shows what that changes.")


def _offer(result: RegressionResult, label: str, formula: Formula, hint: str = "") -> Offer:
    references = formula.keeps(result.spec.references)
    return Offer(label, replace(result.spec, formula=str(formula), references=references), hint)


def random_findings(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Finding]:
    """An edge of a variance is a result, and the other estimates hold."""
    for own in fit.random:
        if own.is_singular:
            concern = (
                "a standard deviation of 0" if own.has_vanished else "perfectly correlated random effects"
            )
            remedy = Remedy(offers=tuple(_simpler_models(result, fit, own)))
            yield Finding(singular_note(fit, own), Fault.EDGE, concern, remedy, Severity.ALLOWED_FOR)


def _simpler_models(result: RegressionResult, fit: Fit, own: VarianceComponent) -> Iterator[Offer]:
    formula, in_zero = fit.sample.formula, own.part != COUNT
    is_hurdle = fit.model.structure is HURDLE
    alike = [one for one in fit.random if one.term.group == own.term.group]
    name, where = label_of(own.term.group[-1]), f" in the {part_name(own.part).lower()}" if in_zero else ""
    if all(one.has_vanished for one in alike):
        yield _offer(
            result, f"Take {name} out of the groups", regrouping.without_group(formula, own.term.group)
        )
        return
    if is_hurdle:  # its zero part must no longer follow the count part
        formula = replace(formula, zero=formula.hurdle)
    terms = formula.zero.random if formula.zero and in_zero else formula.count.random
    term = terms[[one for one in fit.random if one.part == own.part].index(own)]
    if own.has_vanished:
        simpler = regrouping.with_random(formula, [one for one in terms if one != term], in_zero)
        if is_hurdle and not simpler.zero:
            simpler = replace(simpler, zero=Side())
        yield _offer(result, f"Drop this random term of {name}{where}", simpler)
        return
    for slope in term.slopes:
        simpler = regrouping.with_random(formula, regrouping.without_slope(terms, term.group, slope), in_zero)
        yield _offer(result, f"Drop the slope of {factor_label(slope)} by {name}{where}", simpler)


def random_methods(result: RegressionResult) -> Iterator[str]:
    if not (fits := [fit for fit in result.fits if fit.random]):
        return
    formula, groupings = result.sample.formula, fits[0].estimator.groupings

    def varying(term: RandomTerm) -> str:
        effects = ["an intercept"] if term.intercept else []
        effects += [f"a slope of {quoted(factor_label(slope))}" for slope in term.slopes]
        tied = ", correlated," if effects[1:] else ""
        groups = f"{groupings[term.group].count:,} groups of {group_name(term.group)}"
        return f"{joined(effects)}{tied} for each of the {groups}"

    terms = list(map(varying, formula.count.random))
    terms += [f"in the zero part, {varying(term)}" for term in (formula.zero.random if formula.zero else ())]
    yield f"The models had normal random effects: {'; '.join(terms)}."
    if not formula.zero and any(fit.model.structure is HURDLE for fit in fits):
        yield "A hurdle’s zero part had its own, independent copy of each random intercept."
    methods = []
    if any(fit.integration == "quadrature" for fit in fits):
        methods.append(f"adaptive Gauss–Hermite quadrature{cite('Pinheiro and Bates 1995')}")
    if by_laplace := [fit.model.mention for fit in fits if fit.integration == "laplace"]:
        methods.append("Laplace’s approximation" + (f" for {joined(by_laplace)}" if methods else ""))
    yield f"The random effects were integrated out by {joined(methods, 'or')}."
    yield (
        f"Differences between groups are expressed as median ratios{cite('Austin et al. 2018')}, and as "
        "variance partition coefficients on the scale of the counts, averaged over the observations"
        f"{cite('Leckie et al. 2020')}. Coefficients are conditional on the random effects; means are "
        "integrated over them."
    )
