"""Tables of estimates: one model in full, and several side by side."""

from collections.abc import Iterator, Mapping, Sequence

from engine.analyses.regression.sections.estimates.curves import coefficients_note
from engine.analyses.regression.sections.words.naming import errors_note, part_name, part_title
from engine.analyses.regression.sections.words.ratio_words import ratio_name, unit
from engine.families.terms import COUNT
from engine.fitting.added_terms import shown_estimates
from engine.fitting.estimate import Estimate
from engine.fitting.fit import Fit
from engine.fitting.words import worded
from engine.formula.design import CodedTerm
from engine.formula.words import group_label
from engine.inference.effects.ratios import Ratio
from engine.labels import label_of
from engine.report.document import Cell, Format, Heading, Interval, Row, Table, WithError
from engine.report.formatting import denoised
from engine.report.headings import ratio_headings
from engine.report.term_rows import term_rows
from engine.report.vocabulary import vocabulary
from engine.report.wording import sentences
from engine.wording import joined, plural, quoted

_STATES = {
    "weak": ("unclear", "the data say too little for an estimate to mean anything"),
    "edge": ("at edge", "the best fit is at the limit of the parameter’s range"),
    "collinear": ("collinear", "left out, as a combination of other terms"),
}
_MOST_REFERENCES = 12
_RANDOM = "Random effects"


def coefficient_table(fit: Fit, by_part: Mapping[str, Sequence[Ratio]], caption: str) -> Table:
    ratios = {
        (part, ratio.coefficient): ratio
        for part, found in by_part.items()
        for ratio in found
        if ratio.coefficient and not ratio.comparison.is_along_curve
    }
    units = {key: _units(fit, ratio) for key, ratio in ratios.items()}
    has_units = any(set(per) - {"1", "×", " "} for per in units.values())
    kinds = list(dict.fromkeys(ratio_name(fit, part) for part, _ in ratios))
    headings = [Heading("Term"), Heading("Estimate", Format.NUMBER)]
    headings += [Heading("SE", Format.NUMBER, "Standard error"), Heading("95% CI", Format.NUMBER)]
    headings.append(Heading("p", Format.P, "Two-sided Wald test of zero."))
    if ratios:
        title = kinds[0] if len(kinds) == 1 else "Ratio"
        headings += ratio_headings(title, "1 is no association.")
    headings += (
        [Heading("Per", help="The change in the predictor that the ratio is for.")] if has_units else []
    )

    def padded(*cells: Cell) -> tuple[Cell, ...]:
        return (*cells, *[""] * len(headings))[: len(headings)]

    rows = []
    for part in fit.parts:
        if len(fit.parts) > 1:
            rows.append(Row((part_title(fit, part),), "group"))
        lines = {}
        for estimate in (estimate for estimate in shown_estimates(fit) if estimate.part == part):
            cells = _wald_cells(estimate)
            if ratio := ratios.get(key := (part, estimate.term)):
                cells += (ratio.value, Interval(*ratio.interval), units[key])
            lines[estimate.term] = padded(*cells)[:-1]
        rows += term_rows(fit.design(part).terms, lines)
    if dispersion := fit.dispersion:
        interval = Interval(*fit.dispersion_interval or (None, None))
        shown = _STATES["edge"][0] if dispersion.estimate is None else dispersion.estimate
        rows.append(Row(("Dispersion",), "group"))
        rows.append(Row(padded(dispersion.term, shown, dispersion.se, interval)))
    if fit.random:
        rows.append(Row((_RANDOM,), "group", main=False))  # Groups gives them with their intervals
        rows += [Row(padded(*line), main=False) for line in _random_lines(fit)]
    note = sentences(
        f"Estimates are for the {vocabulary(fit).linear_predictor}." if len(fit.parts) == 1 else "",
        "Coefficients are for a given group." if fit.random else "",
        errors_note(fit),
        f"Ratios are {vocabulary(fit).ratios} in the count part and odds ratios elsewhere."
        if kinds[1:]
        else "",
        "A ratio is for the change under “Per”; an estimate is for one unit of its term."
        if has_units
        else "",
        "Where a column is in an interaction or a curve, its ratio depends on other values."
        if any(_is_conditional(ratio) for found in by_part.values() for ratio in found)
        else "",
        f"The count variance is {fit.model.family.variance_formula}." if fit.model.family.dispersion else "",
        _references(fit),
        coefficients_note(fit),
        _states_note([fit]),
    )
    return Table(caption, tuple(headings), tuple(rows), note)


def _random_lines(fit: Fit) -> Iterator[tuple[str, float | None]]:
    for own in fit.random:
        where = "" if own.part == COUNT else f", {part_name(own.part).lower()}"
        group = group_label(own.term.group)
        for place, name in enumerate(own.names):
            effect = "the intercept" if name == "Intercept" else worded(fit, name)
            yield f"SD of {effect} by {group}{where}", own.sd(place)
            if place:
                yield f"Correlation of {effect} by {group}{where}", own.correlation(place)


def _wald_cells(estimate: Estimate) -> tuple[Cell, ...]:
    if estimate.state != "regular":
        return (_STATES[estimate.state][0], None, None, None)
    interval = Interval(*estimate.interval or (None, None))
    return (denoised(estimate.estimate, estimate.se), estimate.se, interval, estimate.p)


def _is_conditional(ratio: Ratio) -> bool:
    return bool(ratio.comparison.held) or ratio.comparison.is_along_curve


def _units(fit: Fit, ratio: Ratio) -> str:
    changes = ratio.comparison.changes
    steps = [change for change in changes if change.kind != "between" or unit(fit, change)]
    return " × ".join(unit(fit, change) or "1" for change in steps)


def _references(fit: Fit) -> str:
    references = {
        factor.column: levels.labels[levels.reference]
        for part in fit.parts
        for term in fit.design(part).terms
        for factor, (levels, shown) in term.categories.items()
        if len(shown) < len(levels.values)
    }
    pairs = [f"{quoted(level)} for {label_of(column)}" for column, level in references.items()]
    return (
        f"Reference {plural('level', len(pairs))}: {joined(pairs, most=_MOST_REFERENCES)}." if pairs else ""
    )


def _states_note(fits: Sequence[Fit]) -> str:
    states = {e.state for fit in fits for e in shown_estimates(fit)}
    states |= {"edge" for fit in fits if fit.dispersion and fit.dispersion.estimate is None}
    return sentences(
        *(f"“{word}”: {meaning}." for state, (word, meaning) in _STATES.items() if state in states)
    )


def side_by_side(columns: Mapping[str, Fit], caption: str, note: str) -> Table:
    """`columns` gives each fit under its heading."""
    fits = list(columns.values())
    groups: dict[str, dict[str, list[Cell]]] = {}
    terms: dict[str, dict[str, CodedTerm]] = {}
    for part in dict.fromkeys([COUNT, *sorted({p for fit in fits for p in fit.parts}, reverse=True)]):
        for place, fit in enumerate(fits):
            for estimate in (estimate for estimate in shown_estimates(fit) if estimate.part == part):
                cells = groups.setdefault(part_title(fit, part), {}).setdefault(
                    estimate.term, [""] * len(fits)
                )
                cells[place] = _with_error(estimate)
            for term in fit.design(part).terms if part in fit.parts else ():
                known = terms.setdefault(part_title(fit, part), {})
                known[term.name] = max(known.get(term.name, term), term, key=lambda own: own.width)
    for place, fit in enumerate(fits):
        if dispersion := fit.dispersion:
            cells = groups.setdefault("Dispersion", {}).setdefault(dispersion.term, [""] * len(fits))
            cells[place] = 0 if dispersion.estimate == 0 else _with_error(dispersion)
    for place, fit in enumerate(fits):
        for name, value in _random_lines(fit):
            groups.setdefault(_RANDOM, {}).setdefault(name, [""] * len(fits))[place] = value
    rows = []
    for title, lines in groups.items():
        rows.append(Row((title,), "group"))
        if title in terms:
            rows += term_rows(list(terms[title].values()), lines)
        else:
            rows += [Row((name, *cells)) for name, cells in lines.items()]
    rows += [
        Row(("Fit",), "group"),
        Row(("Log-likelihood", *(fit.loglik for fit in fits)), format=Format.FIXED),
        Row(("AIC", *(fit.aic for fit in fits)), format=Format.FIXED),
        Row(("BIC", *(fit.bic for fit in fits)), format=Format.FIXED),
        Row(("Observations", *(fit.sample.n for fit in fits)), format=Format.INTEGER),
    ]
    headings = (Heading("Term"), *(Heading(title, Format.NUMBER) for title in columns))
    brackets = errors_note(fits[0]).replace(" are ", ", in brackets, are ", 1)
    if len({fit.covariance.label for fit in fits}) > 1:
        kinds = [f"{quoted(title)}: {fit.covariance.label}." for title, fit in columns.items()]
        brackets = sentences("Standard errors are in brackets.", *kinds)
    return Table(caption, headings, tuple(rows), sentences(brackets, note, _states_note(fits)))


def _with_error(estimate: Estimate) -> Cell:
    if estimate.state == "regular":
        return WithError(estimate.estimate, estimate.se)
    return _STATES[estimate.state][0]
