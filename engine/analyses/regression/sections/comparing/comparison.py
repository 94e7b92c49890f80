"""How well each model fits, against the others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.analyses.regression.charts.comparison import comparison_chart
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.comparing.distinct import distinct_fits
from engine.analyses.regression.sections.words.naming import printed_notes
from engine.fitting.fit import Failure, Fit
from engine.fitting.notes import remarks_on
from engine.progress import Progress
from engine.report.document import Block, Figure, Format, Heading, Paragraph, Row, Subheading, Table
from engine.report.formatting import denoised
from engine.report.headings import CRITERIA_OF_FIT
from engine.report.model_names import abbreviations
from engine.report.references import cite
from engine.report.wording import capitalised, fixed, sentences
from engine.structures.catalogue import ZERO
from engine.wording import counted, joined

_MOST_UNSORTED = 8
_CONVERGED = "Converged"
_HEADINGS = (
    Heading("Model"),
    Heading("Status", help="“Boundary”: the best fit is at the edge of what the model allows."),
    Heading("Parameters", Format.INTEGER, "Every estimated parameter, the dispersion included."),
    *CRITERIA_OF_FIT,
    Heading("ΔBIC", Format.FIXED, "Above the lowest BIC. Beyond 6 is strong evidence against the model."),
    Heading("Pseudo-R²", Format.NUMBER, "McFadden’s, against the same model without predictors."),
)


def comparison_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    is_sorted = len(result.outcomes) > _MOST_UNSORTED
    fits = sorted(result.fits, key=lambda fit: fit.aic) if is_sorted else result.fits
    lowest_aic, lowest_bic = min(fit.aic for fit in fits), min(fit.bic for fit in fits)
    rows = [
        Row(
            (
                *(fit.model.short_label, _status(fit), fit.n_params, fit.loglik),
                *(fit.aic, fit.aic - lowest_aic, fit.bic, fit.bic - lowest_bic),
                denoised(result.pseudo_r2.get(fit.model)),
            ),
            "strong" if fit is result.suggested else "plain",
        )
        for fit in fits
    ]
    rows += [
        Row((outcome.model.short_label, "Failed", *[None] * (len(_HEADINGS) - 2)))
        for outcome in result.failures
    ]
    headings: tuple[Heading, ...] = _HEADINGS
    uneventful = all(row.cells[1] == _CONVERGED for row in rows)
    if uneventful:
        headings = headings[:1] + headings[2:]
        rows = [replace(row, cells=row.cells[:1] + row.cells[2:]) for row in rows]
    order = ", and listed by AIC" if is_sorted else ""
    note = sentences(
        f"Fitted to the same {counted(result.sample.n, 'observation')}{order}.",
        "These are pseudo-likelihoods, so AIC and BIC overstate the case for a larger model."
        if result.sample.has_sampling_weights
        else "",
        "No count is zero, so no zero-inflated model is shown."
        if not result.outcome.zeros and not any(ZERO in fit.model.parts for fit in fits)
        else "",
        "Every fit converged." if uneventful else "",
        "The suggested model is in bold." if result.suggested else "",
        "Δ is the distance from the lowest value. McFadden’s pseudo-R² compares each model with its own "
        "intercept-only form, so it cannot rank them.",
        "That form keeps the fixed effects, which also count among the parameters."
        if result.fits[0].fixed
        else "",
        abbreviations(outcome.model for outcome in result.outcomes),
    )
    method = f"Fit is summarised by AIC{cite('Akaike 1974')} and BIC{cite('Schwarz 1978')}."
    yield Table("Fit of the models", headings, tuple(rows), note, main=True, method=method)
    if len(distinct_fits(result)) > 1:
        yield Figure("How far each model is behind the best", comparison_chart(fits), _reading(fits))
    if notes := list(_grouped_notes(result.outcomes)):
        yield Subheading("Notes on the models")
        yield from notes


def _status(fit: Fit) -> str:
    if fit.limit != fit.model:
        return f"Equals {fit.limit.mention}"
    return "Boundary" if fit.status == "boundary" else _CONVERGED


def _reading(fits: Sequence[Fit]) -> str:
    first, second, *_ = sorted(fits, key=lambda fit: fit.aic)
    by_bic = min(fits, key=lambda fit: fit.bic)
    return sentences(
        f"Shorter is better. {first.model.short_label} has the lowest AIC, {fixed(second.aic - first.aic)} "
        f"below that of {second.model.mention}.",
        f"{by_bic.model.short_label} has the lowest BIC." if by_bic.bic < first.bic - 0.005 else "",
    )


def _grouped_notes(outcomes: Sequence[Fit | Failure]) -> Iterator[Paragraph]:
    """Each note once, after the models that share it."""
    groups: dict[str, dict[str, str]] = {}
    for outcome in outcomes:
        limit = outcome.limit if isinstance(outcome, Fit) else outcome.model
        for note in (
            (*printed_notes(outcome), *remarks_on(outcome)) if isinstance(outcome, Fit) else (outcome.reason,)
        ):
            general = note.replace(f"the {limit.label} model", "the simpler model named in the table")
            groups.setdefault(general, {})[outcome.model.mention] = note
    for general, notes in groups.items():
        own = set(notes.values())
        names = "All models" if len(notes) == len(outcomes) > 2 else capitalised(joined(list(notes)))
        yield Paragraph(own.pop() if len(own) == 1 else general, f"{names}.")
