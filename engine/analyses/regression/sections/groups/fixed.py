"""Fixed effects in words: what they hold constant, why the Poisson is suggested, and what is left out."""

from collections.abc import Iterator

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy, Severity
from engine.fitting.fit import Fit
from engine.fitting.fixed_effects import FixedEffects
from engine.inference.diagnostics.adequacy import pearson_spread
from engine.labels import named
from engine.progress import Progress
from engine.report.document import Block, Notice, Paragraph
from engine.report.references import cite
from engine.report.wording import percent, sentences, times
from engine.wording import counted, joined

POISSON_FIRST = (
    "With fixed effects, its estimates hold whatever the spread of the counts, while other families "
    "misjudge their dispersion where groups have few rows. So a lower AIC is no reason to prefer them."
)
TESTS_LEFT_OUT = (
    "Fixed effects draw each mean towards its own count, so the counts seem to vary less than they do. The "
    "deviance, the Cameron–Trivedi tests and the score test of zeros are therefore left out, as are tests "
    "that could find underdispersion; those of the negative binomials err on the safe side."
)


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
    """Short groups have no other check of the spread."""
    if (
        fit.fixed
        and not (fit.covariance.is_robust or fit.fixed.has_long_groups)
        and (caveat := spread_caveat(fit))
    ):
        remedy = Remedy("Use the default standard errors, which are clustered.")
        yield Finding(caveat, Fault.SPREAD, "overdispersion", remedy, Severity.SERIOUS)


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
