"""The Groups section of a mixed model: what the random effects change, their size, and each group's own."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.analyses.regression.charts.groups import MOST_DRAWN, MOST_NAMED, caterpillar_panel
from engine.analyses.regression.preparation import Preparation
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.estimates.coefficients import side_by_side
from engine.analyses.regression.sections.groups.random import group_name, group_reading, random_findings
from engine.analyses.regression.sections.words.naming import event, in_part, part_title
from engine.analyses.regression.sections.words.ratio_words import ratio_name
from engine.errors import InputError
from engine.families.terms import COUNT
from engine.fitting.added_terms import shown_estimates
from engine.fitting.covariance import Z_95
from engine.fitting.fit import Failure, Fit
from engine.fitting.mixed import MixedFit
from engine.fitting.random import Modes, VarianceComponent
from engine.fitting.words import worded, wording_of
from engine.formula.regrouping import groupings, without_group
from engine.formula.words import group_label
from engine.inference.effects.heterogeneity import (
    MOST_ROWS,
    Limits,
    Profiles,
    heterogeneity,
    median_ratio,
    profile_intervals,
    profiles_are_quick,
)
from engine.inference.effects.ratios import has_ratios
from engine.inference.hypotheses.result import LEVEL
from engine.inference.memory import once_per_fit
from engine.plots.chart import Chart
from engine.progress import Progress
from engine.report.document import (
    Block,
    Cell,
    Figure,
    Format,
    Heading,
    Interval,
    Notice,
    Offer,
    Paragraph,
    Row,
    Subheading,
    Table,
)
from engine.report.references import cite
from engine.report.vocabulary import vocabulary
from engine.report.wording import higher_or_lower, percent_change, rounded, sentences
from engine.wording import quoted, quoted_list

_EXTREMES = 5
_NOTABLE = 1.1


def group_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    if result.pending or not (fit := result.focus):
        yield Notice("This section follows when every model has been fitted.")
        return
    if not (isinstance(fit, MixedFit) and fit.random_effects):
        yield Notice(
            f"The random terms are in the zero part, which {fit.limit.mention} does not have. To see "
            "them, show a model with a zero part in detail."
        )
        return
    yield from _changes(result, fit, progress)
    yield Subheading("How much the groups differ")
    yield from (Paragraph(group_reading(result, fit, own)) for own in heterogeneity(fit, progress))
    findings = list(random_findings(result, fit, progress))
    yield from (Notice(finding.text) for finding in findings)
    yield from dict.fromkeys(offer for finding in findings for offer in finding.remedy.offers)
    intervals = profile_intervals(fit, progress) if result.spec.effects or profiles_are_quick(fit) else {}
    yield _deviations(fit, intervals)
    if not intervals:
        hint = "They can take some minutes for this model."
        yield Offer("Find their intervals", replace(result.spec, effects=True), hint)
    yield _meanings(fit, intervals, progress)
    if varying := [(own, modes) for own in fit.random if not own.has_vanished and (modes := fit.modes(own))]:
        yield Subheading("Each group")
    for own, modes in varying:
        yield from _each_group(fit, own, modes)


@once_per_fit
def _ungrouped(fit: Fit, result: RegressionResult, progress: Progress) -> Fit | Failure:
    """The same model and rows, with the errors that the analysis has without its random terms."""
    formula, dataset = fit.sample.formula, result.dataset
    gaps = np.any([np.isnan(dataset.column(name).values) for name in formula.groups], axis=0)
    if gaps.any():
        dataset = replace(dataset, included=dataset.passing & ~gaps)
    for group in groupings(formula):
        formula = without_group(formula, group)
    if fit.sample.formula.zero and not formula.zero:
        formula = replace(formula, zero=replace(fit.sample.formula.zero, random=()))
    references = formula.keeps(result.spec.references)
    spec = replace(result.spec, formula=str(formula), k=fit.k, references=references)
    try:
        other = Preparation(dataset, spec, progress).fit(fit.model, spec, progress)
    except InputError as error:
        return Failure(fit.model, str(error))
    if isinstance(other, Fit) and other.sample.n != fit.sample.n:
        return Failure(fit.model, "It would use other rows.")
    return other


def _changes(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Block]:
    other, name = _ungrouped(fit, result, progress), fit.model.mention
    if isinstance(other, Failure):
        yield Notice(
            other.reason, lead=f"{fit.model.short_label} could not be fitted without its random effects."
        )
        return
    yield Notice(
        sentences(
            f"With them, the AIC of {name} is {higher_or_lower(fit.aic - other.aic)}"
            f" ({'better' if fit.aic < other.aic else 'worse'}).",
            *_moves(other, fit),
        ),
        "verdict",
        "What the random effects change.",
    )
    yield side_by_side(
        {"Without": other, "With": fit},
        f"The {name} model without and with its random effects",
        "Estimates without random effects are for the population, and those with them for a given group, so "
        "intercepts in particular differ.",
    )


def _moves(before: Fit, after: Fit) -> Iterator[str]:
    earlier = {e.term: e for e in shown_estimates(before) if e.part == COUNT and e.term != "Intercept"}
    shifts, widths, gained, lost = {}, {}, list[str](), list[str]()
    for new in (e for e in shown_estimates(after) if e.part == COUNT and e.term in earlier):
        old = earlier[new.term]
        if old.se and new.se and old.p is not None and new.p is not None:
            shifts[new.term] = abs((new.estimate or 0) - (old.estimate or 0)) / new.se
            widths[new.term] = new.se / old.se
            if (old.p < LEVEL) != (new.p < LEVEL):
                (gained if new.p < LEVEL else lost).append(new.term)
    if not shifts:
        return
    words = wording_of(after)
    term = max(shifts, key=lambda term: shifts[term])
    if shifts[term] < 1:
        yield "No slope of the count moves by as much as its standard error."
    else:
        yield f"The estimate for {quoted(words[term])} moves by {rounded(shifts[term], 2)} standard errors."
    term = max(widths, key=lambda term: abs(math.log(widths[term])))
    if not 1 / _NOTABLE < widths[term] < _NOTABLE:
        size = percent_change(widths[term], "larger", "smaller")
        yield f"The standard error that changes most, that of {quoted(words[term])}, is {size}."
    for terms, change in ((lost, "no longer"), (gained, "now")):
        if terms:
            listed = quoted_list([words[term] for term in terms])
            yield f"{listed} {'are' if terms[1:] else 'is'} {change} significant at 5%."
    if not (gained or lost):
        yield "The same slopes are significant at 5%."


def _interval(limits: Limits) -> Cell:
    if limits and math.isinf(limits[1]):
        return f"{rounded(limits[0])} or more"
    return Interval(*limits) if limits else None


def _deviations(fit: Fit, intervals: Profiles) -> Table:
    has_slopes = any(own.names[1:] for own in fit.random)
    headings = [Heading("Groups"), Heading("Term")]
    headings += [Heading("SD", Format.NUMBER, "Between groups."), Heading("95% CI", Format.NUMBER)]
    if has_slopes:
        headings += [Heading("Correlation", Format.FIXED), Heading("95% CI", Format.FIXED)]
    rows: list[Row] = []
    for i, own in enumerate(fit.random):
        if len(fit.model.parts) > 1 and (not i or own.part != fit.random[i - 1].part):
            rows.append(Row((part_title(fit, own.part),), "group"))
        for j, name in enumerate(own.names):
            of_sd, of_correlation = map(_interval, intervals.get((i, j), (None, None)))
            tie = (own.correlation(j), of_correlation) if j else ("", "")
            rows.append(
                Row((group_label(own.term.group), worded(fit, name), own.sd(j), of_sd, *tie)[: len(headings)])
            )
    note = sentences(
        "They are on the scale of the coefficients.",
        "The intervals are by profile likelihood, so they can reach 0."
        if intervals
        else "Their intervals are slow to find for this model, so they are given only on request.",
        "A correlation is with the term’s first effect. Beside a slope, the intercept’s standard deviation "
        "and that correlation are for a predictor of 0."
        if has_slopes
        else "",
    )
    method = (
        "Standard deviations have 95% profile-likelihood intervals, whose upper limits are adjusted for the "
        f"estimated coefficients{cite('Cox and Reid 1987')}."
    )
    caption = "Standard deviations of the random effects"
    return Table(caption, tuple(headings), tuple(rows), note, main=True, method=method if intervals else "")


def _meanings(fit: Fit, intervals: Profiles, progress: Progress) -> Table:
    """A column for each grouping."""
    found = heterogeneity(fit, progress)
    lines: dict[tuple[str, Format], list[Cell]] = {}

    def put(title: str, form: Format, place: int, cell: Cell) -> None:
        lines.setdefault((title, form), [""] * len(found))[place] = cell

    for place, own in enumerate(found):
        put("Groups", Format.INTEGER, place, own.count)
        for part, sd in own.sds.items():
            if not has_ratios(fit, part):
                continue
            kind = vocabulary(fit).ratio if part == COUNT else f"odds ratio of {event(fit, part)}"
            put(f"Median {kind}", Format.RATIO, place, median_ratio(sd))
            first, *more = [
                i for i, c in enumerate(fit.random) if (c.part, c.term.group) == (part, own.group)
            ]
            is_lone_intercept = not more and fit.random[first].names == ("Intercept",)
            if is_lone_intercept and intervals and (ends := intervals[first, 0][0]):
                limits = median_ratio(ends[0]), median_ratio(ends[1])
                put(f"Median {kind}, 95% CI", Format.RATIO, place, _interval(limits))
            put(f"Middle 95% of groups, as {kind}", Format.RATIO, place, _middle(0, sd))
        for title, cell in _slope_ranges(fit, own.group):
            put(title, Format.RATIO, place, cell)
        put("Share of variance", Format.PERCENT, place, own.share)
    ordered = sorted(lines.items(), key=lambda line: line[0][1] is Format.PERCENT)
    rows = f"a random {MOST_ROWS:,} rows" if len(fit.sample.y) > MOST_ROWS else "the rows"
    return Table(
        "What the standard deviations mean",
        (Heading("Measure"), *(Heading(group_label(own.group), Format.NUMBER) for own in found)),
        tuple(Row((title, *cells), format=form) for (title, form), cells in ordered),
        sentences(
            "A median ratio compares the higher of two random groups with the lower. The middle 95% are "
            "relative to the median group.",
            "Both are at the mean of any predictor whose slope varies."
            if any(own.names != ("Intercept",) for own in fit.random)
            else "",
            f"The share is of the variance of counts that have the same predictors, averaged over {rows}.",
        ),
    )


def _middle(centre: float, sd: float) -> Interval:
    low, high = np.exp(np.clip([centre - Z_95 * sd, centre + Z_95 * sd], -700, 700))
    return Interval(float(low), float(high))


def _slope_ranges(fit: Fit, group: tuple[str, ...]) -> Iterator[tuple[str, Cell]]:
    """Only where the column is in no other term, so that its coefficient is the whole of its effect."""
    for own in (one for one in fit.random if one.term.group == group and has_ratios(fit, one.part)):
        estimates = {e.term: e.estimate for e in fit.estimates if e.part == own.part}
        for term, span in own.term.design.spans():
            columns = {factor.column for factor in term.factors}
            uses = [t for t in fit.design(own.part).terms if columns & {f.column for f in t.factors}]
            name, sd = own.names[span.start], own.sd(span.start)
            if len(uses) == 1 and sd and (centre := estimates.get(name)) is not None:
                kind = ratio_name(fit, own.part).lower()
                yield f"Middle 95% of groups’ own {kind}s for {worded(fit, name)}", _middle(centre, sd)


def _each_group(fit: Fit, own: VarianceComponent, modes: Modes) -> Iterator[Block]:
    grouping, as_ratio = fit.estimator.groupings[own.term.group], has_ratios(fit, own.part)
    label = ratio_name(fit, own.part) if as_ratio else "Difference in the probit"
    titles = [worded(fit, name) if own.names != ("Intercept",) else "" for name in own.names]
    places = [place for place in range(len(own.names)) if own.sd(place)]
    panels = tuple(
        caterpillar_panel(modes, j, grouping, fit.name, label, titles[j], as_ratio) for j in places
    )
    first, where = places[0], in_part(fit, own.part)
    values, se = modes.values[:, first], modes.se[:, first]
    above, below = (f"{np.sum(sign * values > Z_95 * se):,}" for sign in (1, -1))
    of_what = f"For {quoted(titles[first])}, of" if titles[first] else "Of"
    yield Figure(
        f"Each {group_name(own.term.group)} against the median group{where}, with 95% intervals",
        Chart(panels, columns=2 if grouping.count <= MOST_NAMED else 1),
        sentences(
            f"{of_what} the {grouping.count:,} intervals, {above} {'is' if above == '1' else 'are'} wholly "
            f"above the dashed line, and {below} below it.",
            "The curve joins all the groups, and intervals are drawn at evenly spaced ranks."
            if grouping.count > MOST_DRAWN
            else "",
            "A group with little data is drawn towards the line. The intervals take the model’s estimates "
            "as known, and are no test between two groups.",
        ),
        key=f"groups of {':'.join(own.term.group)}",
    )
    if grouping.count > MOST_NAMED:
        order, sizes = np.argsort(-values, kind="stable"), np.bincount(grouping.codes, fit.sample.frequencies)
        ends = np.array([values, values - Z_95 * se, values + Z_95 * se])
        estimate, low, high = (np.exp(ends.clip(-700, 700)) if as_ratio else ends).tolist()
        rows = []
        for title, codes in (("Highest", order[:_EXTREMES]), ("Lowest", order[-_EXTREMES:])):
            rows.append(Row((title,), "group"))
            rows += [
                Row((grouping.label(g), float(sizes[g]), estimate[g], Interval(low[g], high[g])))
                for g in codes
            ]
        name = group_label(grouping.columns)
        headings = (Heading(name), Heading("Observations", Format.INTEGER))
        term = f", for {titles[first]}" if titles[first] else ""
        yield Table(
            f"The groups of {name} at either end{where}{term}",
            (*headings, Heading(label, Format.RATIO), Heading("95% interval", Format.RATIO)),
            tuple(rows),
        )
