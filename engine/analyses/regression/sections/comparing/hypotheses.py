"""The tests, each with what it means for these data."""

from collections.abc import Iterator
from dataclasses import replace

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.comparing.distinct import distinct_fits, repeats_note
from engine.analyses.regression.sections.comparing.hypothesis_tables import (
    MOST_ROWS,
    P_VALUE,
    READING,
    joint_test_note,
    model_row,
    tests_named,
    with_design_effects,
)
from engine.analyses.regression.sections.comparing.pairs import likelihood_ratio_blocks, vuong_blocks
from engine.analyses.regression.sections.estimates.spread import spread_tests
from engine.analyses.regression.sections.groups.fixed import TESTS_LEFT_OUT
from engine.analyses.regression.sections.summary.choices import design_name
from engine.formula.words import group_label
from engine.inference.diagnostics.frequencies import frequencies
from engine.inference.hypotheses.result import Test
from engine.labels import named
from engine.progress import Progress
from engine.report.document import Block, Format, Heading, Notice, Row, Subheading, Table
from engine.report.formatting import denoised
from engine.report.references import cite
from engine.report.vocabulary import vocabulary
from engine.report.wording import sentences
from engine.structures.catalogue import Model
from engine.wording import joined, quoted

_CAMERON_TRIVEDI = {
    "cameron-trivedi-nb2": "Cameron–Trivedi, NB2 form",
    "cameron-trivedi-nb1": "Cameron–Trivedi, NB1 form",
}
_OF_SINGLE_ROWS = "The deviance, the Cameron–Trivedi tests and the score test of zeros"


def hypothesis_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    if result.pending:
        yield Notice("The tests follow when every model has been fitted.")
        return
    yield from (replace(notice, main=True) for notice in _scope(result))
    yield from _tables(result, progress)


def _scope(result: RegressionResult) -> Iterator[Notice]:
    """Which tests are left out or corrected, and why."""
    if result.sample.has_sampling_weights:
        yield Notice(
            "With sampling weights the fits maximise a pseudo-likelihood, for which likelihood ratios, their "
            "bootstrap, the score test of zeros and Vuong’s test do not hold. They are left out; the "
            "tests here use the sandwich errors."
        )
    elif not result.tests:
        yield Notice("No test applies to these models. Fit another model to compare, or add a predictor.")
    elif result.tests_allow_for_design:
        yield Notice(
            f"The tests of zeros and between models allow for {design_name(result)}: p comes after dividing "
            "χ² by its design effect, or z by the root of it. The tests of dispersion count all the spread, "
            "whatever its source."
        )
    elif result.spec.cluster and not result.sample.formula.random and not result.fits[0].fixed:
        yield Notice(
            "With these standard errors, the tests of zeros and between models take the rows as independent, "
            "so their p-values are too small if rows in a cluster are alike. Automatic errors correct them.",
            "warning",
        )
    if result.sample.formula.random:
        vuong = "So is Vuong’s test, since crossed groups leave no independent pieces to compare."
        if units := result.preparation.estimator.units:
            vuong = _vuong_over(result, quoted(group_label(units.columns)))
        yield Notice(sentences(f"{_OF_SINGLE_ROWS} assume independent rows, so they are left out.", vuong))
    elif result.sample.is_top_coded:
        yield Notice(
            f"{_OF_SINGLE_ROWS} need every count in full, so they are left out "
            "for a top-coded outcome. The likelihood ratios allow for the limit."
        )
    if fixed := result.fits[0].fixed:
        yield Notice(sentences(TESTS_LEFT_OUT, _vuong_over(result, named(fixed.units.name))))


def _vuong_over(result: RegressionResult, groups: str) -> str:
    return f"Vuong’s test is over the groups of {groups}." if tests_named(result, "vuong") else ""


def _tables(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    yield from _deviance(result)
    yield from _dispersion(result)
    yield from spread_tests(result)
    yield from _zeros(result, progress)
    for blocks in (_groups, likelihood_ratio_blocks, vuong_blocks, _predictors):
        yield from blocks(result)


def _of_distinct(result: RegressionResult, name: str) -> list[Test[Model]]:
    models = {fit.model for fit in distinct_fits(result)}
    return [test for test in tests_named(result, name) if test.models[0] in models]


def _shortlist(result: RegressionResult, name: str) -> tuple[list[Test[Model]], str]:
    """A test of each model, or of those like the one in focus if there are many; and a note that says so."""
    tests, focus = _of_distinct(result, name), result.focus
    if len(tests) <= MOST_ROWS or not focus:
        return tests, ""
    structure = focus.model.structure
    alike = [test for test in tests if test.models[0].structure is structure]
    return alike, f"Of the {len(tests)} models tested, only the {structure.label or 'plain'} ones are shown."


def _deviance(result: RegressionResult) -> Iterator[Block]:
    for test in tests_named(result, "deviance"):
        simplest = test.models[0]
        yield Subheading(f"Does the {simplest.label} fit?")
        yield Table(
            "Residual deviance",
            (
                Heading("Model"),
                Heading("Deviance", Format.FIXED),
                Heading("df", Format.INTEGER),
                P_VALUE,
                READING,
            ),
            (model_row(test, f"{simplest.short_label} does not fit", "The fit is within chance"),),
            "Against a model that fits every row exactly; p is from χ², since the expected counts are large. "
            "Extra spread makes it reject, and so does a missing interaction or curve.",
            main=True,
            method=f"The {simplest.label} model’s fit was tested by its residual deviance.",
        )


def _dispersion(result: RegressionResult) -> Iterator[Block]:
    regressions = tests_named(result, *_CAMERON_TRIVEDI)
    walds, shortened = _shortlist(result, "wald-dispersion")
    if not regressions + walds:
        return
    rows = []
    for test in regressions + walds:
        model = test.models[0]
        kind = model.family.dispersion
        title = f"Wald, {kind.symbol} = {kind.poisson_value:g}" if kind else _CAMERON_TRIVEDI[test.name]
        numbers = test.estimate, denoised(test.statistic), test.p
        rows.append(Row((title, model.short_label, *numbers, _spread(test, result))))
    methods = [f"auxiliary regressions{cite('Cameron and Trivedi 1990')}"] if regressions else []
    methods += ["Wald tests"] if walds else []
    words = vocabulary(result.fits[0])
    simplest, bounded = words.simplest, words.overdispersed
    yield Subheading(f"Do the counts vary as much as a {simplest} allows?")
    yield Table(
        "Tests of dispersion",
        (
            *(Heading("Test"), Heading("Model"), Heading("Estimate", Format.NUMBER, "The dispersion.")),
            *(
                Heading("z", Format.NUMBER, f"Positive means more spread than a {simplest}."),
                P_VALUE,
                READING,
            ),
        ),
        tuple(rows),
        sentences(
            "Cameron and Trivedi’s regressions estimate α in a variance of μ + αμ² (NB2 form) or μ(1 + α) "
            "(NB1 form) from the Poisson’s fitted means; p is two-sided. Extra zeros also make them reject."
            if regressions
            else "",
            f"A Wald test compares the dispersion with its {simplest} value. It is one-sided for {bounded}, "
            "and weaker than the likelihood ratio in small samples."
            if walds
            else "",
            "Cameron and Trivedi’s tests and the score test of zeros are left out, since they hold only for "
            "counts without a total. The likelihood ratios answer the same questions."
            if result.sample.has_total
            else "",
            shortened,
        ),
        main=True,
        method=f"Dispersion was tested by {joined(methods)}.",
    )


def _spread(test: Test[Model], result: RegressionResult) -> str:
    model = test.models[0]
    simpler = replace(model, family=model.family.nested or model.family)
    if test.statistic is None:
        return "Cannot be tested"
    if not test.rejects:
        stronger = {
            "deviance": result.test("deviance", simpler),
            "likelihood ratio": result.test("lrt", simpler, model),
        }
        name = next((name for name, other in stronger.items() if other and other.rejects), None)
        return f"Too weak here; see the {name}" if name else f"No evidence against {simpler.mention}"
    kind = "Overdispersed" if test.statistic > 0 else "Underdispersed"
    return f"{kind}: favours {model.mention}" if model.family.dispersion else f"{kind}: rejects Poisson"


def _zeros(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    if not (tests := _of_distinct(result, "score-zero")) or not result.outcome.zeros:
        return
    sources = dict.fromkeys(test.models[0].family.zero_score_citation for test in tests)
    zeros, rows = result.outcome.zeros, []
    for test in tests:
        fit, expected = result.fit(test.models[0]), max(zeros - (test.estimate or 0.0), 0.0)
        reading = _zeros_reading(test, frequencies(fit, progress).z[0] / test.design_effect**0.5)
        rows.append(Row((fit.model.short_label, zeros, expected, test.statistic, test.p, reading)))
    yield Subheading("Are there more zeros than expected?")
    table = Table(
        "Score tests for zero inflation",
        (
            *(Heading("Model"), Heading("Zeros", Format.INTEGER), Heading("Expected", Format.FIXED)),
            *(Heading("χ²", Format.FIXED), P_VALUE, READING),
        ),
        tuple(rows),
        "Against a constant share of extra zeros, on 1 degree of freedom. Overdispersion alone makes a "
        "Poisson expect too few zeros, so for overdispersed counts only the NB2 test speaks of inflation. "
        "The test loses its power where some rows have next to no chance of a zero.",
        main=True,
        method=f"Zero inflation was tested by the score test{cite(*sources)}.",
    )
    yield with_design_effects(table, tests)


def _zeros_reading(test: Test[Model], excess: float) -> str:
    """`excess` is the number of zeros as a normal deviate. The score weighs each zero by 1 / P(0) instead."""
    name = test.models[0].mention
    if test.rejects and abs(excess) < 1:
        return f"Rejects {name}, though the total is about right"
    if test.rejects:
        return f"{'More' if excess > 0 else 'Fewer'} zeros than {name} expects"
    if test.p is None:
        return "Cannot be tested"
    if abs(excess) > 3:
        return f"No power here; {name} expects too {'few' if excess > 0 else 'many'}"
    return f"No evidence against {name}"


def _groups(result: RegressionResult) -> Iterator[Block]:
    tests, shortened = _shortlist(result, "lrt-random")
    if not tests:
        return
    yield Subheading("Do the groups differ?")
    rows = []
    for test in tests:
        reading = "They differ" if test.rejects else "No evidence that they differ"
        groups = {own.name: own for own in result.preparation.estimator.groupings.values()}
        name = group_label(groups[test.term or ""].columns)
        cells = (test.models[0].short_label, name, test.statistic, test.df, test.p, reading)
        is_focus = len(result.fits) > 1 and result.fit(test.models[0]) is result.focus
        rows.append(Row(cells, "strong" if is_focus else "plain"))
    numbers = (Heading("LR", Format.FIXED), Heading("df", Format.INTEGER), P_VALUE)
    yield Table(
        "Likelihood-ratio tests against the same model without one grouping",
        (Heading("Model"), Heading("Groups"), *numbers, READING),
        tuple(rows),
        sentences(
            "A variance cannot be negative, so p is from ½χ²(df − 1) + ½χ²(df). That is exact for one "
            "parameter, and errs on the safe side for more.",
            shortened or repeats_note(result),
        ),
        method="Each grouping’s d parameters were tested by a likelihood ratio against an equal mixture of "
        f"χ² on d − 1 and d degrees of freedom{cite('Self and Liang 1987')}.",
    )


def _predictors(result: RegressionResult) -> Iterator[Block]:
    is_wald = bool(tests_named(result, "wald-null"))
    tests, shortened = _shortlist(result, "wald-null" if is_wald else "lrt-null")
    if not tests:
        return
    yield Subheading("Do the predictors matter at all?")
    focus = result.focus.model if result.focus and tests[1:] else None
    readings = "Favours the predictors", "No evidence that they matter"
    rows = [model_row(test, *readings, test.models[0] == focus) for test in tests]
    caution = "p is from χ². A model that allows too little spread overstates the ratio."
    kept = "fixed effects" if result.fits[0].fixed else "intercepts"
    spread = "The dispersion keeps its predictors." if result.sample.formula.dispersion.terms else ""
    method, statistic = ("Wald", "χ²") if is_wald else ("Likelihood-ratio", "LR")
    if tests[0].null == "f":
        caution = joint_test_note(result.fit(tests[0].models[0]))
    table = Table(
        f"{method} tests against the same model with {kept} only",
        (Heading("Model"), Heading(statistic, Format.FIXED), Heading("df", Format.INTEGER), P_VALUE, READING),
        tuple(rows),
        sentences("" if is_wald else caution, spread, shortened or repeats_note(result)),
    )
    yield with_design_effects(table, tests)
