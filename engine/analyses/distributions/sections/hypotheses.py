"""The Kolmogorov–Smirnov test, likelihood ratios for nested pairs, and Vuong's test for the others."""

from collections.abc import Iterator, Sequence

from engine.analyses.distributions.run import DistributionResult, Group
from engine.analyses.distributions.sections.shared import (
    KS,
    bootstrap_offer,
    ks_note,
    p_cells,
    p_headings,
    title,
    where,
)
from engine.inference.hypotheses.result import LEVEL, Test
from engine.progress import Progress
from engine.report.document import Block, Format, Heading, Paragraph, Row, Subheading, Table
from engine.report.references import cite
from engine.report.wording import sentences
from engine.wording import counted

_MOST_PAIRS = 15
_VUONG = "vuong-aic"
_VUONG_NOTE = (
    "Vuong’s z is corrected for the number of parameters as AIC is, and favours a distribution at the 5% "
    "level only beyond ±1.96. It is unreliable where both are close to a special case that they share."
)


def hypothesis_blocks(result: DistributionResult, progress: Progress) -> Iterator[Block]:
    yield Subheading("Does each distribution fit?")
    yield Paragraph(_about_ks(result))
    if result.ks_method and result.detailed:
        yield _ks_table(result, result.detailed)
    if result.ks_method != "bootstrap":
        yield bootstrap_offer(result)
    if any(group.tests for group in result.ranked):
        yield Subheading("Which of two distributions is closer to the data?")
        if result.spec.by:
            yield _over_groups(result)
        if result.detailed:
            yield from _in_one(result, result.detailed)


def _about_ks(result: DistributionResult) -> str:
    if result.ks_method == "bootstrap":
        return sentences(
            "Samples were drawn from each fit and fitted afresh, so p allows for the parameters having been "
            f"estimated. It cannot fall below 1 in {result.spec.bootstrap + 1:,}.",
            f"The samples were rounded to steps of {result.grid:.6g}, as the data are."
            if result.grid
            else "",
            "Compare has the share of groups that pass." if result.spec.by else "",
        )
    if result.ks_method:
        return sentences(
            "Each fit was tested on the held-out rows, as if its parameters were known. This p is "
            "approximate: it rejects a true distribution too often, and the more so the more rows are held "
            "out.",
            "The data have ties, which make it smaller still."
            if any(len(g.tally.values) < g.tally.n for g in result.groups)
            else "",
            "A bootstrap gives a valid p.",
        )
    return (
        "The usual Kolmogorov–Smirnov p is far too large when the parameters were fitted to the same data, "
        "and does not hold for whole numbers, so none is given. A bootstrap gives a valid one."
    )


def _ks_table(result: DistributionResult, group: Group) -> Table:
    rows = []
    for fit in group.fits:
        finding = "Not tested" if fit.ks_p is None else "Rejected" if fit.ks_p <= LEVEL else "Not rejected"
        rows.append(Row((fit.distribution.title, fit.ks, *p_cells(result, fit), finding)))
    headings = (Heading("Distribution"), KS, *p_headings(result), Heading("At 5%"))
    return Table(f"Kolmogorov–Smirnov tests{where(result, group)}", headings, tuple(rows), ks_note(result))


def _winner(test: Test[str]) -> str | None:
    if test.name == "lrt":
        return test.models[1] if test.rejects else None
    return test.favoured


def _shown(tests: Sequence[Test[str]], name: str, focus: str) -> tuple[list[Test[str]], str]:
    own = [test for test in tests if test.name == name]
    if len({test.models for test in own}) <= _MOST_PAIRS:
        return own, ""
    return [test for test in own if focus in test.models], f"Only the pairs with {title(focus)} are shown."


def _in_one(result: DistributionResult, group: Group) -> Iterator[Block]:
    focus = group.best.name if group.best else ""
    ratios, limit = _shown(group.tests, "lrt", focus)
    if ratios:
        headings: tuple[Heading, ...] = (
            *(Heading("Simpler"), Heading("Fuller"), Heading("χ²", Format.FIXED)),
            *(Heading("df", Format.INTEGER), Heading("p", Format.P), Heading("Fuller is better")),
        )
        rows = tuple(Row((*map(title, t.models), t.statistic, t.df, t.p, _is_better(t))) for t in ratios)
        nulls = {test.null for test in ratios}
        note = sentences(
            "The simpler distribution of each pair is a special case of the fuller.",
            "Where it lies on the edge of the fuller, p is from ½χ²₀ + ½χ²₁." if "mixture" in nulls else "",
            "A dash means that χ² does not hold, because of parameters on an edge."
            if "none" in nulls
            else "",
            limit,
        )
        yield Table(
            f"Likelihood-ratio tests{where(result, group)}", headings, rows, note, method=_method(ratios)
        )
    others, limit = _shown(group.tests, _VUONG, focus)
    if others:
        z = Heading("z", Format.NUMBER, "Positive favours the first, negative the second.")
        p = Heading("p", Format.P, "One-sided, so a distribution is favoured at 5% only below 0.025.")
        rows = tuple(Row((*map(title, t.models), t.statistic, t.p, _favoured(t))) for t in others)
        headings = (Heading("First"), Heading("Second"), z, p, Heading("Favours"))
        note = sentences("Positive z favours the first, and p is one-sided.", _VUONG_NOTE, limit)
        yield Table(f"Vuong tests{where(result, group)}", headings, rows, note, method=_method(others))


def _method(tests: Sequence[Test[str]]) -> str:
    nulls = {test.null for test in tests if test.name == "lrt"}
    return sentences(
        "Nested pairs were compared by likelihood ratios." if nulls else "",
        f"On a boundary, p is from ½χ²₀ + ½χ²₁{cite('Self and Liang 1987')}." if "mixture" in nulls else "",
        f"Pairs that are not nested were compared by Vuong’s test{cite('Vuong 1989')} with the "
        f"AIC correction{cite('Desmarais and Harden 2013')}."
        if any(test.name == _VUONG for test in tests)
        else "",
    )


def _is_better(test: Test[str]) -> str:
    return "See AIC" if test.p is None else "Yes" if test.rejects else "Not shown"


def _favoured(test: Test[str]) -> str:
    return title(test.favoured) if test.favoured else "Same fit" if test.statistic is None else "Neither"


def _over_groups(result: DistributionResult) -> Table:
    tests = [test for group in result.ranked for test in group.tests]
    testable = {test.models for test in tests if test.null != "none"}
    tests = [test for test in tests if test.models in testable]
    rows, limits = [], []
    for name, label in (("lrt", "Likelihood ratio"), (_VUONG, "Vuong")):
        shown, limit = _shown(tests, name, result.best.name)
        limits.append(limit)
        pairs: dict[tuple[str, ...], list[str | None]] = {}
        for test in shown:
            pairs.setdefault(test.models, []).append(_winner(test))
        for (first, second), winners in pairs.items():
            for_first = None if name == "lrt" else winners.count(first)
            wins = (for_first, winners.count(second), winners.count(None))
            rows.append(Row((title(first), title(second), label, *wins)))
    counts = (Heading(name, Format.INTEGER) for name in ("For first", "For second", "Undecided"))
    return Table(
        f"How many of the {counted(len(result.ranked), 'group')} favour each of a pair, at the 5% level",
        (Heading("First"), Heading("Second"), Heading("Test"), *counts),
        tuple(rows),
        sentences(
            "A likelihood ratio tests a special case against a fuller distribution, so it can only "
            "favour the second; by chance it does so in up to about 5% of groups.",
            _VUONG_NOTE,
            max(limits),
        ),
        method=_method(tests),
    )
