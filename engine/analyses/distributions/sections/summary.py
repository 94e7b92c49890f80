"""Which distribution suits the column, and how well, in plain words."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from engine.analyses.distributions.fitting.base import Fitted, Unfitted
from engine.analyses.distributions.fitting.catalogue import CONTINUOUS
from engine.analyses.distributions.run import DistributionResult, Group
from engine.analyses.distributions.sections.figures import best_fit_figure
from engine.analyses.distributions.sections.shared import bootstrap_offer, notes_on, set_aside
from engine.inference.hypotheses.result import LEVEL
from engine.inference.selection import CLOSE
from engine.labels import named
from engine.progress import Progress
from engine.report.document import Block, Notice, Offer, Paragraph
from engine.report.formatting import format_p
from engine.report.wording import fixed, percent, rounded, sentences
from engine.wording import counted, joined, quoted

_FEW_VALUES = 20
_SLIGHT_GAP = 0.02


def summary_blocks(result: DistributionResult, progress: Progress) -> Iterator[Block]:
    is_single = len(result.ranked) == 1
    yield _verdict(result.ranked[0]) if is_single else _verdict_over_groups(result)
    yield from _cautions(result)
    yield _rows(result)
    yield from _one_fit(result, result.ranked[0]) if is_single else _many_fits(result)
    if result.ks_method != "bootstrap":
        yield bootstrap_offer(result)
    yield from _as_measurements(result)
    yield best_fit_figure(result, progress)
    for note in result.dataset.notes:
        yield Paragraph(note)


def _verdict(group: Group) -> Notice:
    best = group.best
    assert best
    label, others = best.distribution.label, [fit for fit in group.fits if fit is not best]
    rejected = best.ks_p is not None and best.ks_p <= LEVEL
    level: Literal["warning", "verdict"] = "warning" if rejected else "verdict"
    if not others:
        lead = f"The {label} distribution {'does not fit' if rejected else 'was fitted'}."
        return Notice("There is no other fit to compare it with.", level, lead)
    rival = min(others, key=lambda fit: fit.aic)
    close = [fit.distribution.label for fit in others if fit.aic - best.aic < CLOSE]
    by_bic = min(group.fits, key=lambda fit: fit.bic)
    reason = (
        f"Its AIC is the lowest, {fixed(rival.aic - best.aic)} below that of the {rival.distribution.label}."
    )
    if rival.aic < best.aic:
        reason = (
            f"The {rival.distribution.label} has an AIC lower by only {fixed(best.aic - rival.aic)}, and "
            "more parameters."
        )
        if rival.curve.ends_at_largest:
            reason += " It gains that by stopping at the largest value, as happens by chance."
    return Notice(
        sentences(
            reason,
            f"The data hardly tell it from the {joined(close, 'or', most=4)}." if close else "",
            f"BIC prefers the {by_bic.distribution.label}." if by_bic.bic < best.bic - 0.005 else "",
        ),
        level,
        f"Best of those fitted: the {label} distribution{', but it does not fit' if rejected else ''}.",
    )


def _verdict_over_groups(result: DistributionResult) -> Notice:
    best, *others = result.by_aic
    label, count = best.distribution.label, len(result.ranked)
    if not others:
        lead = f"The {label} distribution was fitted in {counted(best.fitted, 'group')}."
        return Notice("There is no other fit to compare it with.", "verdict", lead)
    chosen = sum(bool(g.best and g.best.distribution is best.distribution) for g in result.ranked)
    dissent = [
        f"By {criterion.upper()}, the {leader.distribution.label} ranks first."
        for criterion in ("bic", "ks")
        if (leader := min([best, *others], key=lambda one: one.mean[criterion])) is not best
    ]
    text = (
        f"Over {counted(count, 'group')}, its mean rank by AIC is {fixed(best.mean['aic'])}, where 1 "
        "is best; "
        f"next is the {others[0].distribution.label}, at {fixed(others[0].mean['aic'])}. Taken one by one, "
        f"{chosen:,} of the groups choose it."
    )
    if others[0].mean["aic"] == best.mean["aic"] and others[0].mean["bic"] > best.mean["bic"]:
        dissent.insert(0, "BIC breaks the tie.")
    return Notice(sentences(text, *dissent), "verdict", f"Best of those fitted: the {label} distribution.")


def _cautions(result: DistributionResult) -> Iterator[Block]:
    if kinds := set_aside(result):
        yield Notice(
            f"That is {percent(result.sample.average(result.sample.y <= 0))} of the column. These "
            "distributions take only values above zero, so every result describes the positive values alone.",
            "warning",
            f"{joined(kinds)} set aside.",
        )
    if result.spec.by and result.spec.group is not None and not result.detailed:
        yield Notice(f"There is no group called {quoted(result.spec.group)}, so none is shown in detail.")
    failed = [
        replace(group, outcomes=tuple(o for o in group.outcomes if isinstance(o, Unfitted)))
        for group in result.ranked
    ]
    if not result.spec.by:
        yield from (Notice(note.text, "info", f"Not fitted: {note.lead}") for note in notes_on(failed, False))
    elif count := sum(bool(group.outcomes) for group in failed):
        yield Notice(
            f"Some distributions could not be fitted in {counted(count, 'group')}; Compare says why."
        )


def _rows(result: DistributionResult) -> Paragraph:
    sample, spec, ranked = result.sample, result.spec, set(result.ranked)
    sizes = [group.tally.n for group in result.ranked]
    held = sum(group.n_held_out for group in result.groups)
    unranked = [quoted(group.name or "") for group in result.groups if group not in ranked]
    spread = (f"{min(sizes):,} to " if min(sizes) < max(sizes) else "") + counted(max(sizes), "value")
    return Paragraph(
        sentences(
            f"{named(spec.column)} has {counted(sample.n, 'value')}, from "
            f"{_value(sample.y.min(), result)} to "
            f"{_value(sample.y.max(), result)}, with a mean of {rounded(sample.average(sample.y))}.",
            f"Each row counts as often as {named(spec.weights)} says." if spec.weights else "",
            f"Left out for a missing value: {counted(sample.n_dropped, 'row')}." if sample.n_dropped else "",
            f"Held out from the fit, to test it: {counted(held, 'value' if spec.weights else 'row')}."
            if held
            else "",
            f"The fits use {spread} in each group of {named(spec.by)}." if spec.by else "",
            f"Too small or too uniform to be ranked: {joined(unranked, most=5)}." if unranked else "",
            "So few values say little about the shape of a distribution."
            if np.median(sizes) < _FEW_VALUES
            else "",
        ),
        "The data.",
    )


def _value(value: float, result: DistributionResult) -> str:
    is_whole = result.selection.discrete or (value == round(value) and abs(value) < 1e13)
    return f"{value:,.0f}".replace("-", "−") if is_whole else rounded(value)


def _one_fit(result: DistributionResult, group: Group) -> Iterator[Block]:
    best = group.best
    assert best
    low, median, high = (_value(q, result) for q in best.curve.quantile(np.array([0.05, 0.5, 0.95])))
    centre = f"Its median is {median}, with 5th and 95th percentiles of {low} and {high}."
    text = sentences(best.distribution.help, centre, *best.solution.notes)
    yield Paragraph(text, f"The {best.distribution.label}.")
    gap = (
        f"The fitted and observed cumulative shares differ by at most {100 * best.ks:.2g} percentage points."
    )
    yield Paragraph(sentences(gap, _reading_of_p(result, best)), "Does it fit?")


def _reading_of_p(result: DistributionResult, fit: Fitted) -> str:
    if fit.ks_p is None:
        return "That gap has not been tested, and the best of several can still fit badly."
    kind = "bootstrap" if result.ks_method == "bootstrap" else "approximate"
    if fit.ks_p > LEVEL:
        return _too_few_replicates(result) or f"Chance alone could give that ({kind} {format_p(fit.ks_p)})."
    text = f"That is more than chance would give ({kind} {format_p(fit.ks_p)})."
    caution = (
        "With so many rows even a slight departure is detected; judge from the plots whether it matters."
    )
    return sentences(text, caution) if fit.ks < _SLIGHT_GAP else text


def _too_few_replicates(result: DistributionResult) -> str:
    too_few = result.spec.bootstrap and 1 / (1 + result.spec.bootstrap) > LEVEL
    return "The bootstrap has too few replicates ever to reject a fit; use 199 or more." if too_few else ""


def _many_fits(result: DistributionResult) -> Iterator[Block]:
    best = next(one for one in result.ranking if one.distribution is result.best)
    gaps = [fit.ks for group in result.ranked if (fit := group.fit(result.best.name))]
    yield Paragraph(result.best.help, f"The {result.best.label}.")
    test = "The gaps have not been tested, and the best of several can still fit badly."
    if best.passing:
        exact = result.ks_method == "bootstrap"
        expected = "about 95% would" if exact else "about 90% would pass this approximate test"
        test = _too_few_replicates(result) or (
            f"It passes the Kolmogorov–Smirnov test at the 5% level in {percent(best.passing[0])} of "
            f"the groups; if it were true in all of them, {expected}."
        )
    yield Paragraph(
        "In a typical group, the fitted and observed cumulative shares differ by at most "
        f"{100 * np.median(gaps):.2g} percentage points. {test}",
        "Does it fit?",
    )


def _as_measurements(result: DistributionResult) -> Iterator[Block]:
    spec = result.spec
    if result.selection.discrete and not spec.models and result.sample.y.min() >= 0:
        if result.selection.tally.quantiles(0.5)[0] < 10:
            return
        yield Paragraph(
            "The values are whole numbers, so they were taken for counts. If they are rounded measurements, "
            "such as times in milliseconds, the distributions for measurements suit them better.",
            "Counts or measurements?",
        )
        yield Offer("Treat them as measurements", replace(spec, models=tuple(one.name for one in CONTINUOUS)))
