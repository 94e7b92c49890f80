"""Which terms matter, and the model without those that the user leaves out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.comparing.hypothesis_tables import joint_cells, joint_test_note
from engine.analyses.regression.sections.estimates.coefficients import side_by_side
from engine.analyses.regression.sections.words.naming import part_name, printed_notes
from engine.analyses.regression.spec import RegressionSpec
from engine.fitting.added_terms import added_terms
from engine.fitting.fit import Failure, Fit
from engine.fitting.words import worded, wording_of
from engine.inference.hypotheses.reduction import Omission, Reduction, removable, side_of
from engine.inference.hypotheses.result import Test
from engine.inference.hypotheses.terms import term_tests
from engine.inference.inflation import chosen_terms
from engine.progress import Progress
from engine.report.document import Block, Format, Heading, Notice, Offer, Paragraph, Row, Subheading, Table
from engine.report.formatting import format_p
from engine.report.wording import fixed, sentences
from engine.structures.catalogue import Model
from engine.wording import counted, joined, quoted

_SELECTION = (
    "If these terms were chosen by looking at the results, the p-values of the reduced model and of this "
    "test are not valid: what remains looks more certain than it is. Report the full model too."
)


def selection_blocks(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Block]:
    spec, added = result.spec, added_terms(fit)
    tests = [test for test in term_tests(fit, progress) if test.df or test.term not in added]
    free = removable(fit, spec)
    if tests:
        yield Subheading("Which terms matter?")
        yield _term_table(fit, tests, spec, free)
        needed = {_omission(test) for test in tests if test.p is None or test.rejects}
        idle = [o for o in dict.fromkeys(map(_omission, tests)) if o in free and o not in needed]
        if not set(idle) <= set(spec.without):
            yield Offer(
                "Refit without the non-significant terms",
                replace(spec, without=tuple(dict.fromkeys([*spec.without, *idle]))),
                f"Leaves out {_listed(idle, fit)}, and tests that against the full model.",
            )
    if result.reduction:
        yield Subheading("The reduced model")
        yield from _reduced(fit, result.reduction)
    elif spec.without:
        yield Notice(f"{fit.model.short_label} has none of the terms that were to be left out.")
    if spec.without:
        yield Offer("Keep all terms", replace(spec, without=()))


def _omission(test: Test[Model]) -> Omission:
    return side_of(test.part or ""), test.term or ""


def _term_table(
    fit: Fit, tests: Sequence[Test[Model]], spec: RegressionSpec, free: Sequence[Omission]
) -> Table:
    rows: list[Row] = []
    words = wording_of(fit)
    for part in fit.parts:
        own = [test for test in tests if test.part == part]
        if own and len(fit.parts) > 1:
            rows.append(Row((part_name(part),), "group"))
        rows += [Row((words[test.term or ""], *joint_cells(test), _toggle(test, spec, free))) for test in own]
    kinds = {"Wald" if test.name.startswith("wald") else "likelihood-ratio" for test in tests}
    has_interactions = any(len(term.factors) > 1 for p in fit.model.parts for term in fit.design(p).terms)
    return Table(
        f"Joint test of each term in the {fit.model.mention} model",
        (
            *(Heading("Term"), Heading("Test"), Heading("χ²", Format.FIXED), Heading("df", Format.INTEGER)),
            *(Heading("p", Format.P), Heading("")),
        ),
        tuple(rows),
        sentences(
            "Each tests all of a term’s coefficients at once, given the other terms.",
            "The inflation part’s terms were chosen from the data." if chosen_terms(fit) else "",
            "A term within an interaction is not tested alone." if has_interactions else "",
            joint_test_note(fit),
        ),
        method=f"Each term was assessed by a {joined(sorted(kinds), 'or')} test.",
    )


def _toggle(test: Test[Model], spec: RegressionSpec, free: Sequence[Omission]) -> Offer | str:
    omission = _omission(test)
    if omission in spec.without:
        return Offer("Put back", replace(spec, without=tuple(o for o in spec.without if o != omission)))
    hint = "Refits the same rows without this term, and shows the result below."
    return (
        Offer("Leave out", replace(spec, without=(*spec.without, omission)), hint) if omission in free else ""
    )


def _listed(omitted: Sequence[Omission], fit: Fit) -> str:
    names = [
        quoted(worded(fit, term)) + (f" ({side} part)" if fit.model.structure.spikes else "")
        for side, term in omitted
    ]
    return joined(names, most=8)


def _reduced(full: Fit, reduction: Reduction) -> Iterator[Block]:
    reduced, test, terms = reduction.outcome, reduction.test, _listed(reduction.omitted, full)
    if isinstance(reduced, Failure):
        yield Notice(reduced.reason, "warning", f"The model could not be refitted without {terms}.")
        return
    finding = "No test is possible: the terms are collinear, or have no finite estimate or error."
    if test and test.statistic is not None:
        finding = (
            f"{'The fit is worse' if test.rejects else 'There is no evidence that the fit is worse'}: "
            f"{'Wald' if test.name == 'wald-reduced' else 'likelihood-ratio'} χ² = "
            f"{fixed(test.statistic)} on {test.df} df, {format_p(test.p)}."
        )
    yield Paragraph(
        f"{full.model.short_label} was refitted to the same {counted(full.sample.n, 'observation')} without "
        f"{terms}. {finding}",
        main=True,
        method=f"A reduced model, without {terms}, was fitted to the same rows.",
    )
    caption = f"The {full.model.mention} model in full and reduced"
    yield replace(side_by_side({"Full": full, "Reduced": reduced}, caption, ""), main=True)
    known = printed_notes(full)
    yield from (
        Notice(note, "warning", "Reduced model:") for note in printed_notes(reduced) if note not in known
    )
    yield Notice(_SELECTION, main=True)
    hint = "Makes it the formula of every model." + (
        " Rows that lacked only these columns come back." if full.sample.n_dropped else ""
    )
    yield Offer("Use the reduced formula", reduction.spec, hint)
