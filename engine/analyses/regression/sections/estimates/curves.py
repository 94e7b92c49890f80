"""Splines: their tests, their curves, and ratios along them. Their coefficients are never shown."""

from collections.abc import Iterator, Sequence

from engine.analyses.regression.charts.curves import curve_panels
from engine.analyses.regression.sections.comparing.hypothesis_tables import joint_cells, joint_test_note
from engine.analyses.regression.sections.words.naming import in_part, part_name
from engine.analyses.regression.sections.words.ratio_words import (
    bare_value,
    ratio_cells,
    ratio_title,
    value_words,
)
from engine.families.terms import COUNT, DISPERSION
from engine.fitting.fit import Fit
from engine.formula.description import Factor
from engine.inference.effects.curves import MOST_STRATA, Stratum, partners, strata
from engine.inference.effects.means import effect_levels
from engine.inference.hypotheses.curves import CurveTests, curve_tests, splines_in
from engine.inference.hypotheses.result import Test
from engine.labels import label_of, named, named_list
from engine.plots.chart import Chart, Panel, columns_for
from engine.progress import Progress
from engine.report.document import Block, Figure, Format, Heading, Row, Subheading, Table
from engine.report.formatting import format_p
from engine.report.headings import ratio_headings
from engine.report.wording import sentences, uncapitalised
from engine.structures.catalogue import Model
from engine.wording import joined

_MOST_PANELS = 12


def curve_blocks(fit: Fit, progress: Progress) -> Iterator[Block]:
    if not (tests := curve_tests(fit, progress)):
        return
    yield Subheading("Curves")
    yield _test_table(fit, tests)
    drawn = [
        curve for curve in _curved_columns(fit) if any(any(s.ratios(s.stops)) for s in strata(fit, *curve))
    ]
    if figure := curve_figure(fit, drawn):
        yield figure
        yield _ratio_table(fit, drawn)


def _bend_tests(fit: Fit, column: str, progress: Progress) -> list[Test[Model]]:
    tests = (own.bend for own in curve_tests(fit, progress) if own.factor.column == column)
    return [test for test in tests if test.p is not None and test.part != DISPERSION]


def bends(fit: Fit, column: str, progress: Progress) -> bool:
    return any(test.rejects for test in _bend_tests(fit, column, progress))


def bend_words(fit: Fit, column: str, progress: Progress) -> str:
    """For the Summary's finding on a column; empty unless it is a spline."""
    found = [format_p(test.p) + in_part(fit, test.part or "") for test in _bend_tests(fit, column, progress)]
    verb = "bends" if bends(fit, column, progress) else "does not clearly bend"
    return f"The curve {verb} (against a straight line, {joined(found)})." if found else ""


def coefficients_note(fit: Fit) -> str:
    """For a table of coefficients, which leaves the splines' own out."""
    origins = {factor.column: fit.designs.splines[factor].origin for _, factor in splines_in(fit)}
    if not origins:
        return ""
    verb = "are curves" if len(origins) > 1 else "is a curve"
    where = joined([f"{named(name)} is {value_words(fit, name, at)}" for name, at in origins.items()], most=6)
    return sentences(
        f"{named_list(origins, most=6)} {verb}, with no one estimate.",
        f"Estimates that depend on a curve, such as an intercept, are for where {where}.",
    )


def _curved_columns(fit: Fit) -> list[tuple[str, str]]:
    return list(dict.fromkeys((part, factor.column) for part, factor in splines_in(fit)))


def _knots(fit: Fit, factor: Factor) -> str:
    spline = fit.designs.splines[factor]
    knots = joined([value_words(fit, factor.column, knot) for knot in spline.knots.tolist()])
    where = "its distinct values, since many rows are tied" if spline.avoids_ties else "its values"
    return (
        f"{named(factor.column)} entered as a natural (restricted) cubic spline with {spline.df} degrees of "
        f"freedom and knots at {knots}: the extremes and evenly spaced quantiles of {where}."
    )


def _test_table(fit: Fit, tests: Sequence[CurveTests]) -> Table:
    rows = []
    for part in dict.fromkeys(own.part for own in tests):
        if len(fit.parts) > 1:
            rows.append(Row((part_name(part),), "group"))
        for own in (own for own in tests if own.part == part):
            rows.append(Row((label_of(own.factor.column), "No association", *joint_cells(own.association))))
            rows.append(Row(("", "A straight line", *joint_cells(own.bend))))
    factors = list(dict.fromkeys(own.factor for own in tests))
    is_joint = any(partners(fit, own.part, own.factor.column) for own in tests)
    return Table(
        f"Tests of the curves in the {fit.model.mention} model",
        (
            *(Heading("Predictor"), Heading("Against"), Heading("Test"), Heading("χ²", Format.FIXED)),
            *(Heading("df", Format.INTEGER), Heading("p", Format.P)),
        ),
        tuple(rows),
        sentences(
            "A small p against a straight line means that the relation bends.",
            "Each test takes in the curve’s interactions." if is_joint else "",
            joint_test_note(fit),
        ),
        main=True,
        method=sentences(
            *(_knots(fit, factor) for factor in factors),
            "A spline was tested as a whole, and against a straight line.",
        ),
    )


def _where(fit: Fit, stratum: Stratum) -> str:
    return ", ".join(
        f"{label_of(name)} = {bare_value(fit, name, value)}" for name, value in stratum.held.items()
    )


def _ratio_label(fit: Fit, part: str) -> str:
    if part == DISPERSION and (kind := fit.model.family.dispersion):
        return f"Ratio of {kind.exponential or kind.symbol}"
    return ratio_title(fit, part)


def _strata_note(fit: Fit, curves: Sequence[tuple[str, str]]) -> str:
    splits = dict.fromkeys(name for curve in curves for name in partners(fit, *curve)[:1])
    levels = effect_levels(fit)
    many = [name for name in splits if name in levels and len(levels[name].values) > MOST_STRATA]
    return f"Only {MOST_STRATA} common levels of {named_list(many)} are shown." if many else ""


def curve_figure(fit: Fit, curves: Sequence[tuple[str, str]]) -> Figure | None:
    """Of these parts and columns."""
    panels: list[Panel] = []
    for part, column in curves:
        heading = [part_name(part)] if len(fit.parts) > 1 else []
        titled = {
            ": ".join(filter(None, [*heading, _where(fit, own)])): own for own in strata(fit, part, column)
        }
        panels += curve_panels(titled, _ratio_label(fit, part))
    if not panels:
        return None
    shown = panels[:_MOST_PANELS]
    columns = joined([label_of(name) for name in dict.fromkeys(column for _, column in curves)], most=4)
    return Figure(
        f"Ratios along {columns}, against the median, with 95% confidence limits",
        Chart(tuple(shown), columns=columns_for(shown)),
        sentences(
            "Each curve covers the middle 95% of the values. Its band closes at the median, which is "
            "compared with itself.",
            _strata_note(fit, curves),
            f"These are {len(shown)} of {len(panels)} curves." if len(shown) < len(panels) else "",
        ),
        main=True,
        key="curves",
    )


def _ratio_table(fit: Fit, curves: Sequence[tuple[str, str]]) -> Table:
    rows = []
    for part in dict.fromkeys(part for part, _ in curves):
        if len(fit.parts) > 1:
            rows.append(Row((f"{part_name(part)}: {uncapitalised(_ratio_label(fit, part))}",), "group"))
        for stratum in (own for curve in curves if curve[0] == part for own in strata(fit, *curve)):
            rows += _ratio_rows(fit, stratum)
    return Table(
        "Ratios along each curve, against its median",
        (
            *(Heading("Predictor"), Heading("Value")),
            *ratio_headings("Ratio" if fit.parts[1:] else _ratio_label(fit, COUNT)),
        ),
        tuple(rows),
        sentences(
            "The values are the 5th and 95th percentiles and the quartiles.", _strata_note(fit, curves)
        ),
    )


def _ratio_rows(fit: Fit, stratum: Stratum) -> Iterator[Row]:
    name = label_of(stratum.column) + (f" ({_where(fit, stratum)})" if stratum.held else "")
    stops = stratum.stops
    for place, (value, ratio) in enumerate(zip(stops, stratum.ratios(stops), strict=True)):
        cells = ("reference", "") if value == stratum.median else ratio_cells(ratio)
        yield Row(("" if place else name, value_words(fit, stratum.column, value), *cells))
