"""Which standard errors were used, and why."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.examination import overlooked_units
from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy, Severity
from engine.analyses.regression.sections.groups.random import intercept_offer
from engine.families.terms import COUNT
from engine.fitting.added_terms import spline_coefficients
from engine.fitting.covariance import Covariance
from engine.fitting.fit import Fit
from engine.fitting.words import worded
from engine.formula.words import group_label
from engine.inference.covariance.candidates import Unit
from engine.inference.covariance.study import Study, obvious_timing
from engine.inference.covariance.timing import is_autocorrelated
from engine.labels import named, named_list
from engine.progress import Progress
from engine.report.document import Block, Offer, Paragraph
from engine.report.references import cite
from engine.report.wording import rounded, sentences
from engine.wording import counted, joined, quoted, quoted_list

_NOTABLE = 1.1
_FEW_DF = 30


def error_blocks(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Block]:
    spec, study = result.spec, result.preparation.study
    if spec.se != "auto":
        return
    if not fit.covariance.is_robust:
        yield Paragraph(
            f"They are the model’s own, and assume {fit.limit.family.label} variation in independent rows. "
            "The model is saturated: it fits every count exactly, so nothing is left to check that. If the "
            "counts vary more, the intervals are too narrow.",
            "Standard errors.",
        )
        return
    reasons = [_on_unit(unit, fit) for unit in study.units]
    if study.groups:
        names = quoted_list([group_label(own.columns) for own in study.groups])
        reasons.append(
            f"They allow for the number of groups in {names}, and for effects that vary between them."
        )
    elif study.time:
        reasons.append(f"They allow for autocorrelation over {named(study.time)}.")
    if not reasons:
        reasons = ["No repeated units or series were found, so the rows are taken to be independent."]
    yield Paragraph(
        sentences(*reasons, _size(fit, [unit.column for unit in study.units])), "Standard errors."
    )
    yield from intercept_offer(result, study.units)
    if (study.units or study.time) and not study.groups:
        hint = "Robust errors that allow for no unit and no autocorrelation."
        yield Offer("Treat rows as independent", replace(spec, se="robust", cluster=None), hint)
    elif not fit.sample.has_sampling_weights:
        yield Offer(
            "Use the model’s errors",
            replace(spec, se="model", cluster=None),
            "The textbook ones, as in R and Stata.",
        )


def _on_unit(unit: Unit, fit: Fit) -> str:
    count = unit.count - unit.unlabelled
    each = round((fit.sample.n - unit.unlabelled) / count, 1)
    about = "about " if np.ptp(np.bincount(unit.codes, fit.sample.repeats)) else ""
    rows = f"{count:,} values, with {about}{each:,.{int(each < 10 and each % 1 > 0)}f} rows each"
    if unit.is_declared:
        return f"They are clustered by {_name(unit)}, which has {rows}."
    if unit.constant:
        never = "never changes" if len(unit.constant) == 1 else "never change"
        sign = f"{named_list(unit.constant, most=4)} {never} within one"
    elif unit.index:
        sign = f"each is followed over {named(unit.index)}"
    else:
        sign = (
            "its name is that of a unit" if unit.is_named and unit.is_many else "the rows of each are alike"
        )
    return sentences(
        f"They are clustered by {_name(unit)}, which looks like a repeated unit: it has {rows}, and {sign}.",
        f"That column is empty in {counted(unit.unlabelled, 'row')}; such a row is a cluster by itself."
        if unit.unlabelled
        else "",
    )


def _name(unit: Unit) -> str:
    return f"{named(unit.column)} within {named(unit.within)}" if unit.within else named(unit.column)


def _size(fit: Fit, units: Sequence[str]) -> str:
    """Against the model's own errors, for the slopes; or for the intercept, if there is none."""
    own = replace(fit, covariance=Covariance(fit.coordinates.root)).estimates
    pairs = [(e, e.se / model.se) for e, model in zip(fit.estimates, own, strict=True) if e.se and model.se]
    pairs = [(e, ratio) for e, ratio in pairs if e.part == COUNT and e.term != "Intercept"] or pairs
    if not pairs:
        return ""
    # A unit's own coefficients are seldom of interest.
    own_levels = tuple(f"{prefix}[" for column in units for prefix in (column, f"C({column})"))
    pairs = [(e, ratio) for e, ratio in pairs if not e.term.startswith(own_levels)] or pairs
    of_splines = spline_coefficients(fit)
    pairs = [(e, ratio) for e, ratio in pairs if e.term not in of_splines] or pairs
    estimate, ratio = max(pairs, key=lambda pair: pair[1])
    size = "The errors are close to the model’s own."
    if ratio >= _NOTABLE:
        term = quoted(worded(fit, estimate.term))
        size = f"The errors are up to {rounded(ratio, 2)} times the model’s own, for {term}."
    if (fewest := min(e.df for e, _ in pairs)) < _FEW_DF:
        size += f" Intervals and p-values use t, with as few as {counted(fewest, 'degree')} of freedom."
    return size


def overlooked_findings(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Finding]:
    """The user chose the errors, and they ignore a unit or the time, or rest on too few units."""
    spec = result.spec
    if spec.se == "auto":
        return
    offer = Offer("Use automatic errors", replace(spec, se="auto"), "They follow the study’s design.")
    remedy = Remedy("Automatic errors allow for that.", offers=(offer,))
    if spec.cluster and (count := fit.covariance.units) < _FEW_DF:
        text = f"With only {count} clusters, the textbook clustered errors are too small."
        yield Finding(text, Fault.ERRORS, "too few clusters", remedy)
    elif not spec.cluster and (units := overlooked_units(fit, progress)):
        yield Finding(
            f"It has {units[0].count - units[0].unlabelled:,} values. The chosen errors take its rows "
            "to be independent, so they may be too small.",
            Fault.ERRORS,
            f"a repeated unit, {_name(units[0])}",
            replace(remedy, offers=(offer, *intercept_offer(result, units[:1]))),
            Severity.SERIOUS if units[0].is_evident else Severity.NOTABLE,
            f"{_name(units[0])} looks like a repeated unit.",
        )
    elif not (spec.cluster or spec.time or fit.random or fit.fixed):  # a named time has a check of its own
        timing = obvious_timing(fit.sample)
        if timing and is_autocorrelated(fit, timing, progress):
            text = (
                f"Rows that are near in {named(timing.column)} are alike. The chosen errors take them to be "
                "independent, so they may be too small."
            )
            yield Finding(text, Fault.ERRORS, "autocorrelated residuals", remedy, Severity.SERIOUS)


def error_methods(result: RegressionResult) -> str:
    covariance, cluster = result.fits[0].covariance, result.spec.cluster
    if covariance.kind == "auto":
        return _automatic_methods(result.preparation.study, not result.sample.has_sampling_weights)
    kind = "came from the observed information of all parameters"
    if covariance.kind == "cluster" and cluster:
        source = cite("Liang and Zeger 1986")
        kind = f"were clustered by {named(cluster)}, with {covariance.units:,} clusters{source}"
    elif covariance.kind == "newey-west":
        reach = counted(covariance.bandwidth, "lag")
        kind = f"allowed for autocorrelation, with Bartlett weights over {reach}{cite('Newey and West 1987')}"
    elif covariance.is_robust:
        kind = f"were robust sandwich estimates{cite('White 1982')}"
    return sentences(
        f"Standard errors {kind}, and intervals are 95% Wald intervals.",
        "The model was saturated, so the variance that it assumes could not be checked."
        if result.spec.se == "auto"
        else "",
    )


def _automatic_methods(study: Study, trusts_model: bool) -> str:
    estimates = ["the model-based one"] if trusts_model else []
    if not study.groups:
        estimates.append(f"a bias-reduced sandwich estimate{cite('Bell and McCaffrey 2002')} over the rows")
    estimates += [f"one over the {unit.count:,} clusters of {_name(unit)}" for unit in study.units]
    if study.groups:
        names = joined([quoted(group_label(own.columns)) for own in study.groups])
        estimates[:1] = [
            "the model-based one (corrected for the number of groups)",
            f"a sandwich estimate over {names}",
        ]
    elif study.time:
        estimates.append(f"one for residuals with a first-order autoregressive part over {named(study.time)}")
    found = [_name(unit) for unit in study.units if not unit.is_declared]
    largest = {1: "", 2: "the larger of "}.get(len(estimates), "the largest of ")
    return sentences(
        f"Each standard error was {largest}{joined(estimates)}.",
        "Those of the outcome’s lags also took in their small-sample bias."
        if study.timing and study.timing.lags and not study.groups
        else "",
        f"We treated {joined(found)} as marking repeated units." if found else "",
        f"The 95% intervals and p-values use t with approximate degrees of freedom"
        f"{cite('Satterthwaite 1946')}, and joint tests a corrected F{cite('Rao and Scott 1984')}.",
    )
