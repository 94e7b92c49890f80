"""The units with the greatest empirical Bayes excess, as for choosing the sites to treat."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.analyses.regression.charts.groups import excess_chart
from engine.analyses.regression.ranking import NB2, Ranked, ranked, why_not_ranked
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy
from engine.analyses.regression.sections.summary.answer import Answer
from engine.data.dataset import Kind
from engine.fitting.covariance import Z_95
from engine.fitting.fit import Fit
from engine.formula.regrouping import with_intercept
from engine.inference.covariance.candidates import names_a_unit
from engine.inference.ranking import lasting_share
from engine.labels import label_of, named
from engine.progress import Progress
from engine.report.document import (
    Block,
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
from engine.report.wording import percent, rounded, sentences
from engine.wording import quoted

_LEADING = 15
_LARGE = 100
_FEWEST_OFFERED, _MANY_NAMES = 8, 20
_ENOUGH_LASTING = 0.75


def _ranked(result: RegressionResult, progress: Progress) -> Ranked | str:
    """Empty if no ranking is wanted yet."""
    focus = result.focus if result.spec.rank and not result.pending else None
    return ranked(result.preparation, result.spec, focus, progress) if focus else ""


def ranking_answers(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Answer]:
    if isinstance(found := _ranked(result, progress), str):
        if found:
            yield Answer(f"There is no ranking of {named(result.spec.rank or '')}. {found}")
        return
    units, first = found.units, found.units.order[0]
    excess, low, high = (rounded(values[first]) for values in (units.excess, units.low, units.high))
    by = "" if found.fit is fit else ", by NB2"
    text = (
        f"Of the {len(units.labels):,} values of {named(found.column)}, {quoted(units.labels[first])} has "
        f"the greatest excess of {named(result.outcome.name)}{by}: {excess} (95% interval {low} to {high}) "
        f"over a prediction of {rounded(units.predicted[first])}. The interval is above zero for "
        f"{f'{count:,}' if (count := np.sum(units.low > 0)) else 'none'} of the {len(units.labels):,}."
    )
    yield Answer(text, (), _figure(result, found), _method(found))


def ranking_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    if not (found := _ranked(result, progress)):
        return
    yield Subheading(f"Ranking of {label_of(result.spec.rank or '')}")
    if isinstance(found, str):
        yield Notice(found, lead="There is no ranking.")
        return
    focus, others = result.focus, [own for own in found.fit.random if own.group != found.column]
    yield Paragraph(
        sentences(
            "A unit’s prediction is what others with the same predictors would have. Its own count is partly "
            "chance, so its expected count is drawn towards the prediction. The excess is expected minus "
            "predicted.",
            "The prediction includes the estimated effects of the other groups." if others else "",
            f"This method needs NB2 or a random intercept, so it uses NB2 and not {focus.model.mention}."
            if focus and focus is not found.fit
            else "",
        ),
        main=True,
    )
    yield _table(result, found)
    yield _figure(result, found)


def _table(result: RegressionResult, found: Ranked) -> Table:
    units = found.units
    rows = tuple(
        Row(
            (
                rank,
                units.labels[code],
                *(values[code] for values in (units.observed, units.predicted, units.expected, units.excess)),
                Interval(units.low[code], units.high[code]),
            )
        )
        for rank, code in enumerate(units.order[:_LEADING], 1)
    )
    digits = Format.INTEGER if units.predicted[units.order[:_LEADING]].min() >= _LARGE else Format.FIXED
    headings = (
        Heading("Rank", Format.INTEGER),
        Heading(label_of(found.column)),
        Heading("Observed", Format.INTEGER),
        *(Heading(title, digits) for title in ("Predicted", "Expected", "Excess", "95% interval")),
    )
    unnamed = int(np.sum(units.codes < 0))
    note = sentences(
        "Each number is a total over the unit’s fitted rows. Units whose intervals overlap could change "
        "places.",
        f"These are the first {len(rows)} of {len(units.labels):,}." if len(rows) < len(units.labels) else "",
        f"Rows that name no unit ({unnamed:,}) are not ranked." if unnamed else "",
    )
    caption = f"Empirical Bayes excess of {label_of(result.outcome.name)}, by {label_of(found.column)}"
    return Table(caption, headings, rows, note, main=True, method=_method(found))


def _method(found: Ranked) -> str:
    how = (
        "the posterior mean of its total given its random intercept, less the mean over all such intercepts"
        if found.fit.random
        else "w × predicted + (1 − w) × observed, less predicted, on its totals under NB2, with "
        "w = 1/(1 + α × predicted)"
    )
    return (
        f"Each value of {named(found.column)} was ranked by its empirical Bayes excess"
        f"{cite('Hauer et al. 2002')}: {how}. Intervals are the posterior’s, widened for the error of the "
        "prediction; they take the spread between units as known."
    )


def _figure(result: RegressionResult, found: Ranked) -> Figure:
    outcome = label_of(result.outcome.name)
    return Figure(
        f"The values of {label_of(found.column)} with the greatest excess of {outcome}, with 95% intervals",
        excess_chart(found.units, _LEADING, found.fit.name, f"Expected minus predicted {outcome}"),
        key="ranking",
    )


def ranking_findings(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Finding]:
    """NB2 credits a unit with all of its extra variance, which is wrong if that varies from row to row."""
    if isinstance(found := _ranked(result, progress), str) or found.fit.random:
        return
    share, se = lasting_share(found.fit, found.units) or (1.0, 0.0)
    if share < _ENOUGH_LASTING and share + Z_95 * se < 1:
        formula, name = fit.sample.formula, named(found.column)
        remedy = Remedy("A random intercept tells the two apart.")
        if not formula.count.fixed:
            mixed = with_intercept(formula, result.dataset, (found.column,))
            label = f"Give {label_of(found.column)} a random intercept"
            remedy = replace(remedy, formula=mixed, label=label)
        yield Finding(
            "The ranking takes all of NB2’s extra variance to be lasting differences between values of "
            f"{name}. But the rows of one unit share "
            f"{f'only about {percent(share)}' if share > 0 else 'none'} of it, so the excesses are too large "
            "and too sure.",
            Fault.ERRORS,
            "a ranking that mistakes chance for lasting differences",
            remedy,
        )


def ranking_offer(result: RegressionResult, fit: Fit) -> Iterator[Offer]:
    """For the first column that names units and that this model can rank."""
    spec, sample = result.spec, result.sample
    if spec.rank or not (fit.random or fit.limit == NB2):
        return
    labels = [
        own.name
        for own in result.dataset.columns
        if len(own.levels) >= _MANY_NAMES
        or (own.kind in (Kind.CATEGORY, Kind.COUNT) and names_a_unit(own.name))
    ]
    names = [own.group for own in fit.random if len(own.term.group) == 1]
    names += [unit.column for unit in result.preparation.study.units if not unit.within]
    taken = (result.outcome.name, *sample.formula.predictors, spec.exposure, spec.weights)
    for name in (*names, *(name for name in labels if name not in taken)):
        count = len(np.unique(sample.dataset.column(name).values[sample.positions]))
        if count >= _FEWEST_OFFERED and not why_not_ranked(spec, fit, name):
            hint = "Lists those with the most events beyond their prediction, allowing for chance."
            yield Offer(f"Rank {label_of(name)} by excess", replace(spec, rank=name), hint)
            return
