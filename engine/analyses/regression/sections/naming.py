"""What a fit's parts and standard errors are called."""

from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.fitting.notes import fixed_effect_notes, notes_on
from engine.structures.catalogue import HURDLE, ZERO


def event(fit: Fit, part: str) -> str:
    """What a part other than the count part gives the probability of."""
    if part != ZERO:
        return f"an extra {fit.k}"
    return "a zero" if fit.model.structure is HURDLE else "an extra zero"


def part_name(part: str) -> str:
    return {COUNT: "Count part", ZERO: "Zero part"}.get(part, "Spike part")


def part_title(fit: Fit, part: str) -> str:
    if part == COUNT:
        return f"{part_name(part)}: log of the mean"
    scale = "log odds" if fit.link == "logit" else "probit"
    return f"{part_name(part)}: {scale} of {event(fit, part)}"


def printed_notes(fit: Fit) -> tuple[str, ...]:
    """`Fit.notes`, with the labels that are now in force."""
    own = (*notes_on(fit), *fixed_effect_notes(fit)) if fit.notes else ()
    return (*own, *fit.notes[len(own) :])


def errors_note(fit: Fit) -> str:
    return f"Standard errors are {fit.covariance.label}."
