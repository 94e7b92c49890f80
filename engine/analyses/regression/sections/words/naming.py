"""What a fit's parts and standard errors are called."""

from engine.families.terms import COUNT, DISPERSION
from engine.fitting.fit import Fit
from engine.fitting.notes import notes_on, plain_notes
from engine.report.vocabulary import vocabulary
from engine.structures.catalogue import HURDLE, ZERO


def event(fit: Fit, part: str) -> str:
    """What a part other than the count part gives the probability of."""
    if part != ZERO:
        return f"an extra {fit.k}"
    return "a zero" if fit.model.structure is HURDLE else "an extra zero"


def part_name(part: str) -> str:
    return {COUNT: "Count part", ZERO: "Zero part", DISPERSION: "Dispersion"}.get(part, "Spike part")


def in_part(fit: Fit, part: str) -> str:
    """ " in the zero part"; empty if the model has only one."""
    return f" in the {part_name(part).lower()}" if fit.model.parts[1:] else ""


def dispersion_scale(fit: Fit) -> str:
    """What the predictors of the dispersion add up to: “log α”."""
    kind = fit.model.family.dispersion
    assert kind
    return f"log({kind.exponential})" if kind.exponential else f"log {kind.symbol}"


def part_title(fit: Fit, part: str) -> str:
    if part == DISPERSION:
        return f"{part_name(part)}: {dispersion_scale(fit)}"
    if part == COUNT:
        return f"{part_name(part)}: {vocabulary(fit).linear_predictor}"
    scale = "log odds" if fit.link == "logit" else "probit"
    return f"{part_name(part)}: {scale} of {event(fit, part)}"


def printed_notes(fit: Fit) -> tuple[str, ...]:
    """`Fit.notes`, with the labels that are now in force."""
    own = (*notes_on(fit), *plain_notes(fit)) if fit.notes else ()
    return (*own, *fit.notes[len(own) :])


def errors_note(fit: Fit) -> str:
    return f"Standard errors are {fit.covariance.label}."
