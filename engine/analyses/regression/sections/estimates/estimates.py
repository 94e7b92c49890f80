"""What the model in focus says, and then all the models side by side."""

from collections.abc import Iterator
from dataclasses import replace

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.comparing.distinct import distinct_fits, leading_fits, repeats_note
from engine.analyses.regression.sections.estimates.coefficients import coefficient_table, side_by_side
from engine.analyses.regression.sections.estimates.curves import curve_blocks
from engine.analyses.regression.sections.estimates.interpretation import forest_of_parts, readings
from engine.analyses.regression.sections.estimates.proportions import proportion_table
from engine.analyses.regression.sections.estimates.ratio_tables import rate_table, ratio_table
from engine.analyses.regression.sections.estimates.selection import selection_blocks
from engine.analyses.regression.sections.estimates.spread import spread_blocks
from engine.analyses.regression.sections.over_time.long_run import long_run_blocks
from engine.analyses.regression.sections.words.naming import printed_notes
from engine.fitting.fit import Fit
from engine.inference.effects.overall import is_proportional
from engine.inference.effects.ratios import ratios
from engine.progress import Progress
from engine.report.document import Block, Notice, Subheading
from engine.report.model_names import spelled_out
from engine.report.wording import sentences
from engine.structures.catalogue import model_named

_MODELS_ON_A_PAGE = 6
_MOST_CELLS = 600


def estimate_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    if not (fit := result.focus):
        return
    if result.pending:
        yield Notice(f"Models are still being fitted. Meanwhile, these are from {fit.model.mention}.")
    elif (suggested := result.suggested) and suggested is not fit:
        yield Notice(
            f"These estimates are from {fit.model.mention}, which was chosen by hand. "
            f"The suggested model is {suggested.model.mention}."
        )
    elif result.spec.focus and (wanted := model_named(result.spec.focus)) != fit.model:
        yield Notice(f"{wanted.short_label} has no estimates, so these are from {fit.model.mention}.")
    by_part = {part: ratios(fit, part) for part in fit.model.parts}
    progress.check()
    yield from rate_table(result, fit, progress)
    yield from proportion_table(fit)
    yield from ratio_table(result, fit, progress)
    # Where the parts' ratios are the overall ones, the table above has given them.
    of_parts = {} if is_proportional(fit) else by_part
    caption = f"Estimates of the {spelled_out(fit.model)} model"
    if (coefficients := coefficient_table(fit, of_parts, caption)).rows:  # fixed effects and curves give none
        yield replace(coefficients, main=True)
    yield from (Notice(note, "warning", f"{fit.model.short_label}:") for note in printed_notes(fit))
    yield from curve_blocks(fit, progress)
    yield from (block for part, found in by_part.items() for block in readings(fit, part, found))
    yield from long_run_blocks(result, fit)
    yield from spread_blocks(fit)
    yield from forest_of_parts(fit, by_part)
    if not result.pending:
        yield from selection_blocks(result, fit, progress)
    yield from _all_models(result, fit)


def _all_models(result: RegressionResult, focus: Fit) -> Iterator[Block]:
    fits, notes = distinct_fits(result), [repeats_note(result)]
    if len(fits) < 2:
        return
    if len(fits) > _MODELS_ON_A_PAGE and sum(len(fit.estimates) for fit in fits) > _MOST_CELLS:
        fits = leading_fits(fits, focus, _MODELS_ON_A_PAGE)
        notes.append(f"For room, only {focus.model.mention} and the others of lowest AIC are shown.")
    if len({(fit.model.structure.inflated, fit.model.structure.truncated) for fit in fits}) > 1:
        notes.append(
            "Count parts of different structures describe different populations, so their coefficients "
            "need not agree."
        )
    yield Subheading("All models")
    columns = {fit.model.short_label: fit for fit in fits}
    yield side_by_side(columns, "Estimates of the models side by side", sentences(*notes))
