"""Vuong's three statistics for each pair of models."""

from collections.abc import Iterator, Sequence

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.distinct import distinct_fits, repeats_note
from engine.inference.hypotheses.result import Test
from engine.report.document import Block, Format, Heading, Row, Subheading, Table
from engine.report.formatting import denoised
from engine.report.wording import sentences
from engine.structures.catalogue import Model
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
    Heading("Favours", help="A model is favoured only where z is beyond ±1.96."),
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
    rows = [
        Row(
            (
                *(model.short_label for model in pair),
                *(number for test in pairs[pair] for number in (denoised(test.statistic), test.p)),
                favoured(pairs[pair]) + (" †" if _is_nested(pair) else ""),
            )
        )
        for pair in shown
    ]
    yield Subheading("Which of two models is closer to the data?")
    yield Table(
        "Vuong tests, raw and corrected for the number of parameters",
        _HEADINGS,
        tuple(rows),
        sentences(
            f"Of {len(pairs)} pairs, these are the {len(shown)} that involve {focus.model.short_label}."
            if len(shown) < len(pairs)
            else "",
            "Positive z favours the first model and negative the second. p is one-sided, so a model is "
            "favoured at the 5% level only where z is beyond ±1.96 (p < 0.025).",
            "† A model against its own inflated form. z is not normal here (Wilson 2015), so this is no test "
            "of inflation: use the likelihood ratio and the information criteria."
            if any(map(_is_nested, shown))
            else "",
            repeats_note(result),
        ),
    )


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
