"""Predictors of the dispersion: what they mean, and whether they are needed."""

from collections.abc import Iterator
from dataclasses import replace

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.comparing.hypothesis_tables import (
    P_VALUE,
    READING,
    joint_test_note,
    model_row,
    tests_named,
)
from engine.analyses.regression.sections.words.naming import dispersion_scale
from engine.analyses.regression.sections.words.ratio_words import bare_value, claim, value_words
from engine.families.terms import DISPERSION
from engine.fitting.fit import Fit
from engine.formula.description import Side
from engine.formula.words import term_label
from engine.inference.effects.ratios import planned, ratios_for
from engine.inference.effects.spread import spread_by_predictor, typical_row
from engine.inference.hypotheses.terms import DISPERSION_TESTS
from engine.labels import label_of, named, named_list
from engine.report.document import Block, Format, Heading, Interval, Offer, Paragraph, Row, Subheading, Table
from engine.report.formatting import format_p
from engine.report.vocabulary import vocabulary
from engine.report.wording import capitalised, fixed, rounded, sentences
from engine.wording import joined, plural, quoted

_MOST_SENTENCES = 6


def spread_evidence(result: RegressionResult, fit: Fit) -> Iterator[Block]:
    """For the Summary."""
    if not (columns := fit.sample.formula.dispersion.columns):
        return
    test = next((one for one in tests_named(result, *DISPERSION_TESTS) if one.models == (fit.model,)), None)
    names = named_list(columns)
    if DISPERSION not in fit.fitted_parts:
        text = f"{fit.limit.short_label} has no dispersion, so its spread cannot differ with {names}."
    elif not test or test.p is None:
        text = f"The dispersion depends on {names}. Whether it needs to cannot be tested."
    else:
        method = "Wald χ²" if test.name.startswith("wald") else "likelihood ratio"
        finding = "The spread differs" if test.rejects else "There is no evidence that the spread differs"
        numbers = f"{method} {fixed(test.statistic or 0.0)} on {test.df} df, {format_p(test.p)}"
        names += ", taken together" if columns[1:] else ""
        text = sentences(f"{finding} with {names} ({numbers}).", _range(fit) if test.rejects else "")
    yield Paragraph(text, "Unequal spread.")
    if all(one.p is not None and not one.rejects for one in tests_named(result, *DISPERSION_TESTS)):
        references = replace(fit.sample.formula, dispersion=Side()).keeps(result.spec.references)
        yield Offer("Use one dispersion", replace(result.spec, dispersion="", references=references))


def _range(fit: Fit) -> str:
    """Along the predictor that moves the variance most."""
    known: dict[str, dict[float, float]] = {}
    for one in spread_by_predictor(fit):
        if one.variance_ratio:
            known.setdefault(one.column, {})[one.variance_ratio] = one.value
    column = max(known, key=lambda name: max(known[name]) / min(known[name]), default="")
    if len(values := known.get(column, {})) < 2:
        return ""
    low, high = min(values), max(values)
    return (
        f"At a typical mean, the variance is {rounded(low, 2)} times a {vocabulary(fit).simplest}’s "
        f"where {named(column)} is {value_words(fit, column, values[low])}, and {rounded(high, 2)} "
        f"times where it is {value_words(fit, column, values[high])}."
    )


def spread_blocks(fit: Fit) -> Iterator[Block]:
    """For Estimates: the coefficients in words, and the spread that they imply."""
    if not (kind := fit.limit.family.dispersion) or DISPERSION not in fit.fitted_parts:
        return
    found = [ratio for ratio in ratios_for(fit, DISPERSION, planned(fit, DISPERSION)) if ratio]
    simple = [ratio for ratio in found if len(ratio.comparison.changes) == 1][:_MOST_SENTENCES]
    subject = f"the dispersion, {kind.exponential or kind.symbol},"
    yield Paragraph(
        sentences(
            f"A higher {kind.symbol} means that counts with the same mean vary "
            f"{'more' if kind.rises_with_spread else 'less'}.",
            *(f"{capitalised(claim(fit, DISPERSION, ratio, subject))}." for ratio in simple),
        ),
        "Dispersion.",
        main=True,
    )
    lines, rows = list(spread_by_predictor(fit)), list[Row]()
    for one in lines:
        where = f"{label_of(one.column)}: {bare_value(fit, one.column, one.value)}"
        shown = "no limit" if one.dispersion is None else one.dispersion
        rows.append(Row((where, shown, Interval(*one.interval or (None, None)), one.variance_ratio)))
    eta, total = typical_row(fit)
    mean = rounded(float(fit.limit.family.out_of(total).mean(eta)[0]), 2)
    columns = {one.column for one in lines}
    yield Table(
        f"The spread in the {fit.model.mention} model",
        (
            *(Heading("Where"), Heading(kind.symbol, Format.NUMBER), Heading("95% CI", Format.NUMBER)),
            Heading("Variance ratio", Format.RATIO, f"1 is the spread of a {vocabulary(fit).simplest}."),
        ),
        tuple(rows),
        sentences(
            f"The ratio is the variance at a mean of {mean}"
            + ("" if total is None else f" out of {total[0]:,.0f}")
            + f", over that of a {vocabulary(fit).simplest}.",
            "It leaves out what the other parts and the groups add."
            if len(fit.limit.parts) > 1 or fit.random
            else "",
            "A number is shown at its 10th, 50th and 90th percentiles."
            if any(c not in fit.designs.levels and fit.sample.two_values(c) is None for c in columns)
            else "",
            "The other predictors take their typical values." if len(columns) > 1 else "",
        ),
    )


def spread_tests(result: RegressionResult) -> Iterator[Block]:
    if not (tests := tests_named(result, *DISPERSION_TESTS)):
        return
    is_wald = tests[0].name.startswith("wald")
    rows = [model_row(test, "The spread differs", "No evidence that it differs") for test in tests]
    method = "Wald" if is_wald else "likelihood-ratio"
    yield Subheading("Does the dispersion need its predictors?")
    yield Table(
        f"{capitalised(method)} tests against the same model with one dispersion",
        (
            *(Heading("Model"), Heading("χ²" if is_wald else "LR", Format.FIXED)),
            *(Heading("df", Format.INTEGER), P_VALUE, READING),
        ),
        tuple(rows),
        sentences(
            joint_test_note(result.fit(tests[0].models[0])),
            "The score test of zeros assumes one dispersion, so it is left out for these models.",
        ),
        main=True,
        method=f"The predictors of the dispersion were tested together by a {method} test.",
    )


def spread_methods(result: RegressionResult) -> str:
    fits = [fit for fit in result.fits if DISPERSION in fit.parts]
    if not fits:
        return ""
    names = [quoted(term_label(term)) for term in result.sample.formula.dispersion.terms]
    scales = joined(list(dict.fromkeys(map(dispersion_scale, fits))), "or")
    return f"The dispersion ({scales}) had the {plural('term', len(names))} {joined(names, most=30)}."
