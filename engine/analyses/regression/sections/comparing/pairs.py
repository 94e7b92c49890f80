"""Tests between two models: likelihood ratios for nested pairs, and Vuong's."""

from collections.abc import Iterator, Sequence

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.comparing.distinct import distinct_fits, repeats_note
from engine.analyses.regression.sections.comparing.hypothesis_tables import (
    MOST_ROWS,
    P_VALUE,
    READING,
    REPLICATES,
    bootstrap_offer,
    tests_named,
    with_design_effects,
)
from engine.inference.hypotheses.result import Test
from engine.inference.inflation import chosen_terms
from engine.report.document import Block, Format, Heading, Paragraph, Row, Subheading, Table
from engine.report.formatting import denoised
from engine.report.references import cite
from engine.report.wording import sentences
from engine.structures.catalogue import ZERO, K, Model
from engine.wording import joined

_MOST_PAIRS = 15
_FORMS = {"vuong": "raw", "vuong-aic": "AIC", "vuong-bic": "BIC"}
_HEADINGS = (
    Heading("First"),
    Heading("Second"),
    *(
        heading
        for form in ("Raw", "AIC", "BIC")
        for heading in (
            Heading(f"{form} z", Format.NUMBER, "Positive favours the first model, negative the second."),
            Heading("p", Format.P, "One-sided, so a model is favoured at 5% only below 0.025."),
        )
    ),
    Heading("Favours", help="A model is favoured only where p is below 0.025."),
)


def likelihood_ratio_blocks(result: RegressionResult) -> Iterator[Block]:
    everything = tests = tests_named(result, "lrt")
    if not tests or not (focus := result.focus):
        return
    if len(tests) > MOST_ROWS:
        tests = [
            test
            for test in tests
            if all(model.family is focus.model.family for model in test.models)
            or all(model.structure is focus.model.structure for model in test.models)
        ]
    nulls = {test.null for test in tests}
    chose_k = result.spec.k is None and any(K in test.models[1].parts for test in tests)
    yield Subheading("Does the larger model earn its extra parameters?")
    table = Table(
        "Likelihood-ratio tests of nested models",
        (
            *(Heading("Simpler"), Heading("Larger"), Heading("Null hypothesis")),
            *(
                Heading("LR", Format.FIXED, "Twice the gain in log-likelihood."),
                Heading("df", Format.INTEGER),
            ),
            *(Heading("Null distribution", help="The distribution that gives p."), P_VALUE, READING),
        ),
        tuple(_ratio_row(test, result) for test in tests),
        sentences(
            f"Of {len(everything)} tests, these are the {len(tests)} within the family or the structure of "
            f"{focus.model.mention}."
            if len(tests) < len(everything)
            else "",
            "½χ²₀ + ½χ²₁ applies where one parameter is tested at the edge of its range."
            if "mixture" in nulls
            else "",
            "Where the null distribution is unknown, several parameters vanish at once and χ² does not "
            "apply; only a bootstrap gives a p."
            if "none" in nulls
            else "",
            f"A bootstrap p comes from {max(test.replicates for test in tests):,} data sets simulated "
            "from the simpler model."
            if "bootstrap" in nulls
            else "",
            "k was chosen from the data, so the p of a spike is too small." if chose_k else "",
        ),
        main=True,
        method=_ratio_method(result, tests),
    )
    yield with_design_effects(table, tests)
    if "none" in nulls:
        yield Paragraph(
            f"The missing p-values come with Bootstrap in the window, or with --bootstrap {REPLICATES}."
        )


def _ratio_method(result: RegressionResult, tests: Sequence[Test[Model]]) -> str:
    distributions = []
    if any(test.null == "mixture" for test in tests):
        distributions.append(f"½χ²₀ + ½χ²₁ for one parameter on a boundary{cite('Self and Liang 1987')}")
    if replicates := max(test.replicates for test in tests):
        searched = any(map(chosen_terms, result.fits))
        distributions.append(
            f"a parametric bootstrap of {replicates:,} replicates where p has no closed form"
            + (", with the inflation terms chosen afresh in each" if searched else "")
        )
    using = f", using {joined(distributions)}" if distributions else ""
    return f"Nested models were compared by likelihood ratios{using}."


def _ratio_row(test: Test[Model], result: RegressionResult) -> Row:
    simpler, larger = test.models
    added = [("zeros" if part == ZERO else "k") for part in larger.parts if part not in simpler.parts]
    hypothesis = f"No extra {' or '.join(added)}" if added else f"{simpler.family.short_label} variance"
    null = {"mixture": "½χ²₀ + ½χ²₁", "bootstrap": "Bootstrap", "none": "Unknown"}.get(test.null, "χ²")
    reading = f"Favours {larger.mention}" if test.rejects else f"{simpler.short_label} suffices"
    if test.p is None:
        by_bic = min(map(result.fit, test.models), key=lambda fit: fit.bic)
        reading = f"No p; BIC favours {by_bic.model.mention}"
    p = bootstrap_offer(result.spec) if test.null == "none" else test.p
    return Row(
        (simpler.short_label, larger.short_label, hypothesis, test.statistic, test.df, null, p, reading)
    )


def vuong_blocks(result: RegressionResult) -> Iterator[Block]:
    pairs: dict[tuple[Model, ...], list[Test[Model]]] = {}
    distinct = {fit.model for fit in distinct_fits(result)}
    for test in result.tests:
        if test.name in _FORMS and distinct.issuperset(test.models):
            pairs.setdefault(test.models, []).append(test)
    if not pairs or not (focus := result.focus):
        return
    shown = [pair for pair in pairs if len(pairs) <= _MOST_PAIRS or focus.model in pair]
    rows = []
    for pair in shown:
        numbers = (number for test in pairs[pair] for number in (denoised(test.statistic), test.p))
        winner = favoured(pairs[pair]) + (" †" if _is_nested(pair) else "")
        rows.append(Row((*(model.short_label for model in pair), *numbers, winner)))
    method = f"Vuong statistics{cite('Vuong 1989')} are given raw and with AIC and BIC corrections"
    method += cite("Desmarais and Harden 2013")
    if any(map(_is_nested, shown)):
        method += f", but were not used to decide on inflation{cite('Wilson 2015')}"
    yield Subheading("Which of two models is closer to the data?")
    table = Table(
        "Vuong tests, raw and corrected for the number of parameters",
        _HEADINGS,
        tuple(rows),
        sentences(
            f"Of {len(pairs)} pairs, these are the {len(shown)} that involve {focus.model.mention}."
            if len(shown) < len(pairs)
            else "",
            "Positive z favours the first model and negative the second. p is one-sided, so a model is "
            "favoured at the 5% level only where p is below 0.025.",
            "† A model against its own inflated form. z is not normal here (Wilson 2015), so this is no test "
            "of inflation: use the likelihood ratio and the information criteria."
            if any(map(_is_nested, shown))
            else "",
            repeats_note(result),
        ),
        main=True,
        method=f"{method}.",
    )
    yield with_design_effects(table, [pairs[pair][0] for pair in shown])


def favoured(tests: Sequence[Test[Model]]) -> str:
    """The model that a pair's statistics favour, and by which of them if they differ."""
    winners: dict[str, list[str]] = {}
    for test in tests:
        if test.statistic is None:
            return "Same fit"
        if test.favoured:
            winners.setdefault(test.favoured.short_label, []).append(_FORMS[test.name])
    verdicts = [
        name if len(forms) == len(tests) else f"{name} ({joined(forms)} only)"
        for name, forms in winners.items()
    ]
    return "; ".join(verdicts) or "Neither"


def _is_nested(pair: tuple[Model, ...]) -> bool:
    first, second = pair
    return first.nests(second) or second.nests(first)
