"""The Summary's finding on an interaction, or on those that hold the predictor of interest."""

import math
from collections.abc import Iterator

from engine.analyses.regression.measures import scale_of
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.estimates.curves import bend_words
from engine.analyses.regression.sections.estimates.interactions import (
    CORRECTED,
    interaction_figure,
    shown_pairs,
)
from engine.analyses.regression.sections.summary.answer import Answer
from engine.analyses.regression.sections.words.comparison_words import change_words, ratio_kind
from engine.analyses.regression.sections.words.ratio_words import all_or_extremes, value_words
from engine.fitting.fit import Fit
from engine.inference.effects.interactions import Interaction, interaction
from engine.inference.effects.means import Tested, model_columns
from engine.inference.hypotheses.result import LEVEL
from engine.inference.hypotheses.terms import p_of_columns
from engine.labels import named
from engine.progress import Progress
from engine.report.formatting import format_p
from engine.report.wording import sentences, with_limits
from engine.wording import quoted

_MOST_ANSWERS, _MOST_IN_WORDS = 2, 3


def interaction_answers(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Answer]:
    """An unclear one leaves the predictor of interest to be given on average as well."""
    interest = result.spec.interest if result.spec.interest in model_columns(fit) else None
    pairs = [pair for pair in shown_pairs(result, fit) if interest is None or interest in pair]
    tested = {pair: p for pair in pairs if (p := p_of_columns(fit, pair, progress)) is not None}
    for place, (column, within) in enumerate(sorted(tested, key=lambda pair: tested[pair])[:_MOST_ANSWERS]):
        p = tested[column, within]
        depends = "depends" if p < LEVEL else "does not clearly depend"
        test = format_p(p) + (", over all parts of the model" if fit.limit.parts[1:] else "")
        opening = f"The association with {named(column)} {depends} on {named(within)} ({test})."
        if not (interest or p < LEVEL):
            yield Answer(opening, is_minor=True)
            continue
        found = interaction(fit, column, within, progress)
        figure = interaction_figure(fit, found, scale_of(result, fit), progress)
        covered = (column,) if p < LEVEL else ()
        sizes = _sizes(fit, found) if p < LEVEL or not place else ""
        yield Answer(
            sentences(opening, sizes, bend_words(fit, column, progress) if covered else ""),
            covered,
            figure,
            CORRECTED,
        )


def _sizes(fit: Fit, found: Interaction) -> str:
    """Of the ratios against the reference level: all of a few, or else the least and the greatest."""
    ratios: list[tuple[Tested, str]] = []
    subject = ""
    for own in found.strata:
        where = f"where {named(found.within)} is {value_words(fit, found.within, own.at)}"
        if own.ratio and found.change:
            subject = f"{'for ' if found.change.kind == 'between' else ''}{change_words(fit, found.change)}"
            ratios.append((own.ratio, where))
        elif own.means:
            labels = own.means.levels.labels
            base, is_pair = labels[own.means.levels.reference], len(labels) == 2
            for one in (one for one in own.contrasts if one.base == base):
                level = f"for {quoted(one.level)} "
                subject = f"{level if is_pair else ''}against {quoted(base)}"
                ratios.append(
                    (Tested(one.ratio, one.ratio_interval, one.p), where if is_pair else level + where)
                )
    known = [(own, where) for own, where in ratios if 0 < own.interval[0] < own.interval[1] < math.inf]
    if not known:
        return ""
    verb = all_or_extremes(
        [(own.estimate, f"{_with_interval(own)} {at}") for own, at in known], _MOST_IN_WORDS
    )
    allowance = f"These intervals allow for {found.comparisons:,} comparisons."
    return f"The {ratio_kind(fit, of_means=True)} {subject} {verb}. {allowance}"


def _with_interval(ratio: Tested) -> str:
    spread = math.log(ratio.interval[1] / ratio.interval[0]) / 4
    return with_limits((ratio.estimate, *ratio.interval), spread)
