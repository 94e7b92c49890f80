"""Fixed effects in words: what they hold constant, why the Poisson is suggested, and what is left out."""

from collections.abc import Iterator, Sequence

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy, Severity
from engine.fitting.fit import Fit
from engine.fitting.fixed_effects import FixedEffects
from engine.fitting.words import movement, worded, wording_of
from engine.formula.words import group_label
from engine.inference.diagnostics.adequacy import pearson_spread
from engine.inference.diagnostics.group_influence import GroupShift
from engine.labels import named
from engine.progress import Progress
from engine.report.document import Block, Format, Heading, Notice, Paragraph, Row, Table
from engine.report.formatting import denoised
from engine.report.references import cite
from engine.report.wording import percent, rounded, sentences, times
from engine.wording import counted, joined, quoted

POISSON_FIRST = (
    "With fixed effects, its estimates hold whatever the spread of the counts, while other families "
    "misjudge their dispersion where groups have few rows. So a lower AIC is no reason to prefer them."
)
TESTS_LEFT_OUT = (
    "Fixed effects draw each mean towards its own count, so the counts seem to vary less than they do. The "
    "deviance, the Cameron–Trivedi tests and the score test of zeros are therefore left out, as are tests "
    "that could find underdispersion; those of the negative binomials err on the safe side."
)
_NO_SHIFT, _LARGE_SHIFT = 0.005, 1.0
_FEWEST_GROUPS = 20
"""With fewer, one of them often moves an estimate by a standard error."""
_USUAL_PULL = 10.0
"""Under a true model, the largest shift is seldom more than this over the root of the number of groups."""


def is_poisson_first(fit: Fit) -> bool:
    return bool(fit.fixed and not fit.model.family.dispersion)


def with_fixed_effects(fit: Fit) -> str:
    """Such as “a fixed effect for each value of “firm” (346 levels)”."""
    columns = fit.fixed.columns if fit.fixed else ()
    each = [f"{named(own.groups.name)} ({counted(own.groups.count, 'level')})" for own in columns]
    return f"a fixed effect for each value of {joined(each)}"


def not_checked(fixed: FixedEffects) -> str:
    return (
        "Rootograms and the checks of residuals are left out. They take each row’s mean as known, but with "
        f"about {counted(round(fixed.rows_each), 'row')} for each fixed effect, every mean is drawn towards "
        "its own count."
    )


def level_note(fit: Fit) -> str:
    """For adjusted means, whose limits can pinch to almost nothing near a predictor's average."""
    if not fit.fixed:
        return ""
    return (
        f"The limits are for these same values of {named(fit.fixed.units.name)}, whose overall level the "
        "fixed effects reproduce. So they are narrowest at a predictor’s average, and show how uncertain a "
        "change from there is."
    )


def fixed_evidence(fit: Fit, fixed: FixedEffects) -> Iterator[Block]:
    """In place of the Summary's paragraphs on dispersion and zeros."""
    yield Paragraph(
        f"The model has {with_fixed_effects(fit)}. They are estimated but not listed. Whatever is constant "
        f"within one {named(fixed.units.name)} is thus allowed for, and the estimates rest on what changes.",
        "Fixed effects.",
    )
    if caveat := spread_caveat(fit):
        yield Paragraph(caveat, "Dispersion.")


def spread_caveat(fit: Fit) -> str:
    """For a Poisson with fixed effects, where the counts are overdispersed."""
    spread = pearson_spread(fit) if fit.fixed and not fit.limit.family.dispersion else None
    if not (spread and spread.is_off and spread.ratio > 1):
        return ""
    return sentences(
        f"The counts vary {times(spread.ratio)} as much as a Poisson allows.",
        "The standard errors allow for that, but prediction intervals and the chance of a zero do not."
        if fit.covariance.is_robust
        else "Model-based standard errors are therefore too small.",
    )


def prediction_notes(fit: Fit) -> Iterator[Block]:
    if not fit.fixed:
        return
    yield Notice(
        sentences(
            "A prediction is for one fitted group; if none is given, for the one with the median effect.",
            "Its interval allows for the error of that group’s own effect, taking its rows as independent."
            if fit.fixed.has_row_errors
            else "With so many crossed levels, the error of a group’s own effect is not worked out, so "
            "the mean has no interval, and the prediction interval takes it as exact.",
            spread_caveat(fit),
        )
    )


def fixed_findings(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Finding]:
    if not (fixed := fit.fixed):
        return
    if not (fit.covariance.is_robust or fixed.has_long_groups) and (caveat := spread_caveat(fit)):
        remedy = Remedy("Use the default standard errors, which are clustered.")
        yield Finding(caveat, Fault.SPREAD, "overdispersion", remedy, Severity.SERIOUS)
    if result.spec.lags and not fixed.has_long_groups:
        yield Finding(
            f"A group’s past counts also shape its fixed effect. With about {round(fixed.rows_each)} rows "
            "for each, that biases the coefficients of the lags downwards, and can bias the others.",
            Fault.DEPENDENCE,
            "lags of the outcome beside fixed effects",
            Remedy("Leave out the lags: clustered errors allow for dependence over time without them."),
            Severity.SERIOUS,
        )


def group_influence(shifts: Sequence[GroupShift], fit: Fit) -> Finding:
    if not shifts:
        return Finding("")
    if abs(shifts[0].shift) < _NO_SHIFT:
        return Finding("No single group moves any coefficient.")
    top, name = shifts[0], quoted(group_label(shifts[0].grouping))
    move = (
        f"{quoted(worded(fit, top.estimate.term))} would {movement(fit, top.estimate.term, top.shift)} by "
        f"{rounded(abs(top.shift), 2)} standard errors without {name} {quoted(top.label)}"
    )
    if abs(top.shift) < _LARGE_SHIFT:
        return Finding(f"No one group decides the result: at most, {move}.")
    if top.among < _FEWEST_GROUPS or abs(top.shift) < _USUAL_PULL / top.among**0.5:
        return Finding(f"{move}. That is not unusual with so few groups.")
    remedy = Remedy("Check that group’s rows, and see whether the conclusions hold without them.")
    return Finding(f"{move}.", Fault.ROWS, f"the influence of {name} {quoted(top.label)}", remedy)


def influence_table(shifts: Sequence[GroupShift], fit: Fit) -> Table:
    headings = (
        Heading(group_label(shifts[0].grouping)),
        Heading("Observations", Format.INTEGER),
        Heading("Moves most"),
        Heading("Shift", Format.NUMBER),
    )
    words = wording_of(fit)
    rows = (
        Row((own.label, own.observations, words[own.estimate.term], denoised(own.shift))) for own in shifts
    )
    note = "Shift: about how far that coefficient moves without the group, in standard errors."
    method = "Each group’s influence was measured by how far the estimates move without it."
    return Table("The most influential groups", headings, tuple(rows), note, method=method)


def fixed_methods(result: RegressionResult) -> Iterator[str]:
    fit = result.fits[0]
    if not (fixed := fit.fixed):
        return
    yield f"In place of an intercept it had {with_fixed_effects(fit)}, estimated with the other terms."
    if share := fit.sample.average(~fixed.has_finite_effects):
        yield (
            f"Zeros that the fixed effects fitted exactly ({percent(share)} of the observations) were kept "
            "in the sample size and contributed nothing to the estimates."
        )


def choice_of_poisson() -> str:
    return (
        "The Poisson model was preferred in advance, because with fixed effects its estimates are consistent "
        f"whatever the variance of the counts{cite('Wooldridge 1999')}."
    )
