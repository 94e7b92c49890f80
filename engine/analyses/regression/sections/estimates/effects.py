"""What the predictors do to the mean count: fitted curves, marginal effects, adjusted means and contrasts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.analyses.regression.charts.effects import (
    MOST_POINTS,
    effect_chart,
    fitted_chart,
    relative_exposure,
)
from engine.analyses.regression.measures import scale_of
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.comparing.distinct import distinct_fits
from engine.analyses.regression.sections.estimates.effect_tables import (
    ADJUSTED_MEANS,
    contrast_table,
    effect_table,
    effects_by_model,
    listed_effects,
    means_table,
    one_unit,
)
from engine.analyses.regression.sections.estimates.interactions import interaction_blocks
from engine.analyses.regression.sections.estimates.interpretation import ready_made_note
from engine.analyses.regression.sections.groups.fixed import level_note
from engine.analyses.regression.sections.groups.random import whole_population
from engine.analyses.regression.sections.over_time.time_terms import effects_caveat
from engine.analyses.regression.sections.words.comparison_words import mean_noun, mean_title, per_words
from engine.fitting.fit import Fit
from engine.inference.effects.averaging import Population
from engine.inference.effects.marginal import MOST_ROWS, by_strength, is_unclear, plotted_population
from engine.inference.effects.means import adjusted_means, effect_levels, model_columns
from engine.labels import label_of, named
from engine.progress import Progress
from engine.report.document import Block, Figure, Paragraph, Subheading, Table
from engine.report.formatting import denoised
from engine.report.references import cite
from engine.report.vocabulary import vocabulary
from engine.report.wording import rounded, sentences
from engine.wording import joined, quoted

_MOST_MODELS, _MOST_CATEGORIES = 4, 8


def effect_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    if not (focus := result.focus):
        return
    fits, population = _fits_that_matter(result, focus), plotted_population(focus)
    scale = scale_of(result, focus)
    yield from whole_population(focus)
    yield _fitted_figure(result, fits, population, progress)
    yield from effects_caveat(result)
    if not model_columns(focus):
        other = "other " if focus.sample.paired else ""
        yield Paragraph(f"The {focus.model.mention} model has no {other}predictors, so it has no effects.")
        return
    yield from interaction_blocks(result, focus, progress)
    yield Subheading("Average marginal effects")
    yield Paragraph(_how_to_read(result, focus, progress))
    if note := ready_made_note(focus):
        yield Paragraph(note, "Ready-made columns.")
    yield replace(effect_table(result, focus, progress), method=_effect_method(focus))
    if len(fits) > 1:
        yield from effects_by_model(fits, scale, progress)
    yield from _effect_figure(result, focus, population, progress)
    if categories := adjusted_means(focus, progress):
        leading = [name for name in by_strength(focus) if name in categories][:_MOST_CATEGORIES]
        shown = [own for name, own in categories.items() if name in leading]
        yield Subheading(f"Adjusted {mean_noun(scale)}s and contrasts")
        yield replace(means_table(result, focus, shown, len(categories)), method=ADJUSTED_MEANS)
        is_corrected = any(len(own.levels.values) > 2 for own in shown)
        method = f"Contrasts of levels were corrected for their number in each category{cite('Šidák 1967')}."
        for block in contrast_table(focus, shown, scale):
            yield replace(block, method=method) if is_corrected and isinstance(block, Table) else block


def _effect_method(fit: Fit) -> str:
    followers = [named(name) for name in fit.ready_made.recipes]
    return sentences(
        f"Marginal effects are on the overall {vocabulary(fit).mean}, averaged over the observations, with "
        "standard errors by the delta method.",
        "For a number with two values, the effect is the change from the lower to the higher."
        if effect_levels(fit).keys() - fit.designs.levels.keys()
        else "",
        f"In effects and predictions, {joined(followers)} followed from the other predictors."
        if followers
        else "",
    )


def _fits_that_matter(result: RegressionResult, focus: Fit) -> list[Fit]:
    """The model in focus, the suggested one, and the best by BIC of each structure, and then the rest."""
    ranked = sorted(distinct_fits(result), key=lambda fit: fit.bic)
    distinct = [fit for fit in ranked if fit.status == "ok" and not fit.is_spurious]
    leaders = {fit.model.structure: fit for fit in reversed(distinct)}.values()
    ranked.sort(key=lambda fit: (fit not in leaders, fit not in distinct))
    return list(dict.fromkeys([focus, result.suggested or focus, *ranked]))[:_MOST_MODELS]


def _averaging(result: RegressionResult) -> str:
    sample = result.sample
    rows = f"a random {MOST_ROWS:,} rows" if len(sample.y) > MOST_ROWS else "all rows"
    exposure = " and its own exposure" if result.spec.exposure or result.spec.offset else ""
    return f"averaged over {rows}, each with its own values of any other predictors{exposure}"


def _fitted_figure(
    result: RegressionResult, fits: Sequence[Fit], population: Population, progress: Progress
) -> Figure:
    outcome, scale = label_of(result.outcome.name), scale_of(result, fits[0])
    is_rescaled = scale.is_count and relative_exposure(fits[0]) is not None
    title = f"{outcome} {'at mean exposure' if is_rescaled else per_words(scale)}".rstrip()
    title = mean_title(fits[0], scale) if scale.is_proportion else title
    drawn = fitted_chart(fits, population, title, scale.factor, result.spec.seed, progress)
    is_adjusted = drawn.columns and len(model_columns(fits[0])) + len(result.sample.paired) > 1
    reading = sentences(
        "Each count is rescaled to the mean exposure." if is_rescaled else "",
        f"Means are {_averaging(result)}." if is_adjusted else "",
        "The points are not adjusted for those predictors, so the means need not run through them."
        if is_adjusted
        else "",
        "The intervals are for the mean, not for single counts.",
        level_note(fits[0]),
        f"A random {MOST_POINTS:,} of the {result.sample.n:,} observations are drawn."
        if result.sample.n > MOST_POINTS
        else "",
        f"Of the {len(result.fits)} models, these are the one shown in detail and its main rivals by BIC."
        if len(fits) < len(distinct_fits(result))
        else "",
    )
    whose = "each model’s" if len(fits) > 1 else "the"
    return Figure(
        f"Observed {outcome} and {whose} fitted {mean_noun(scale)}, with 95% confidence limits",
        drawn.chart,
        reading,
        key="fitted means",
    )


def _effect_figure(
    result: RegressionResult, fit: Fit, population: Population, progress: Progress
) -> Iterator[Figure]:
    scale, count = scale_of(result, fit), len(model_columns(fit))
    drawn = effect_chart(fit, population, mean_title(fit, scale), scale.factor, progress)
    if drawn.columns:
        reading = (
            f"Each panel sets one predictor to the values on its axis; the mean is {_averaging(result)}."
        )
        if set(drawn.columns) - set(effect_levels(fit)):
            reading += " Numbers run over the middle 98% of their values."
        if len(drawn.columns) < count:
            reading += f" Of the {count} predictors, these are the strongest whose effect the data determine."
        reading = sentences(reading, level_note(fit))
        caption = f"Effects on the {mean_noun(scale)} in the {fit.model.mention} model"
        yield Figure(f"{caption}, with 95% confidence limits", drawn.chart, reading, key="effects")


def _how_to_read(result: RegressionResult, fit: Fit, progress: Progress) -> str:
    scale = scale_of(result, fit)
    noun, per = "count" if scale.is_count else mean_noun(scale), f" {per_words(scale)}".rstrip()
    general = (
        f"An effect is the change in the expected {noun} of {named(result.outcome.name)}{per}, averaged over "
        "the rows: per unit of a number, or from a category’s reference level."
    )
    if effect_levels(fit).keys() - fit.designs.levels.keys():
        general += " For a number with only two values, it is the change from the lower to the higher."
    whole = (
        "It is on the overall mean, so it joins all parts of the model." if len(fit.model.parts) > 1 else ""
    )
    tested = [e for e in listed_effects(fit, progress) if denoised(e.z) and not is_unclear(fit, e)]
    if not tested:
        return sentences(general, whole)
    effect = max(tested, key=lambda effect: abs(effect.z or 0))
    name, size = named(effect.column), scale.factor * (effect.estimate or 0.0)
    change = f"{rounded(abs(size))} {'higher' if size > 0 else 'lower'}"
    if effect.level is None:
        unit = one_unit(fit, effect)
        example = f"the {noun} is on average {change} per {unit} of {name}, for a small increase"
    else:
        levels = effect_levels(fit)[effect.column]
        level, base = (levels.labels[place] for place in (effect.level, levels.reference))
        if effect.column in fit.designs.levels:
            level, base = quoted(level), quoted(base)
        example = f"the {noun} is on average {change} with {name} at {level} than at {base}"
    return sentences(general, whole, f"For example, {example}.")
