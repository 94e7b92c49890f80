"""Words, columns and offers that several sections of a distribution report use."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.analyses.distributions.fitting.base import Fitted, Unfitted
from engine.analyses.distributions.fitting.catalogue import DISTRIBUTIONS
from engine.analyses.distributions.run import DistributionResult, Group
from engine.report.document import Cell, Format, Heading, Offer, Paragraph
from engine.report.model_names import abbreviations
from engine.structures.catalogue import MODELS
from engine.wording import counted, joined, quoted

REPLICATES = 199

KS = Heading("KS", Format.NUMBER, "The largest gap between the observed and fitted cdf. Lower is better.")


def title(name: str) -> str:
    return DISTRIBUTIONS[name].title


def key_to_names(result: DistributionResult) -> str:
    return abbreviations(MODELS[one.name] for one in result.selection.distributions if one.name in MODELS)


def set_aside(result: DistributionResult) -> list[str]:
    """The values that no distribution in the analysis can take: "3 zeros", "1 negative value"."""
    zeros, negatives = sum(g.zeros for g in result.groups), sum(g.negatives for g in result.groups)
    return [counted(n, noun) for n, noun in ((zeros, "zero"), (negatives, "negative value")) if n]


def where(result: DistributionResult, group: Group) -> str:
    """For the end of a caption."""
    if not result.spec.by:
        return ""
    return ", all groups together" if group.name is None else f", group {quoted(group.name)}"


def p_headings(result: DistributionResult) -> tuple[Heading, ...]:
    """The column for the KS test's p, if there is one."""
    if not result.ks_method:
        return ()
    name = "p" if result.ks_method == "bootstrap" else "Approx. p"
    return (Heading(name, Format.P, "Below 0.05, the data depart from the distribution beyond chance."),)


def p_cells(result: DistributionResult, fit: Fitted | None) -> tuple[Cell, ...]:
    return (fit.ks_p if fit else None,) if result.ks_method else ()


def ks_note(result: DistributionResult) -> str:
    note = "KS is the Kolmogorov–Smirnov distance" + (", on the held-out rows" if result.spec.holdout else "")
    if result.ks_method == "bootstrap":
        return (
            f"{note}; its p is from a parametric bootstrap of {counted(result.spec.bootstrap, 'replicate')}."
        )
    if result.ks_method:
        return f"{note}; its p is approximate, and rejects true distributions too often."
    return f"{note}."


def bootstrap_offer(result: DistributionResult) -> Offer:
    hint = f"Simulates {REPLICATES} data sets from each fit and refits them, which gives a valid p."
    return Offer("Test the fit by bootstrap", replace(result.spec, bootstrap=REPLICATES), hint)


def status(outcome: Fitted | Unfitted) -> str:
    if isinstance(outcome, Unfitted):
        return "Failed"
    return "Boundary" if outcome.solution.at_boundary else "Converged"


def notes_on(groups: Sequence[Group], name_groups: bool) -> Iterator[Paragraph]:
    """Each note once, after the distributions and groups that share it."""
    places: dict[tuple[str, str], list[str]] = {}
    for group in groups:
        for outcome in group.outcomes:
            for note in outcome.solution.notes if isinstance(outcome, Fitted) else (outcome.reason,):
                places.setdefault((note, outcome.distribution.title), []).append(quoted(group.name or ""))
    sharers: dict[tuple[str, str], list[str]] = {}
    for (note, name), own in places.items():
        place = f", in {joined(own, most=3)}" if len(own) <= 4 else f", in {counted(len(own), 'group')}"
        sharers.setdefault((note, place if name_groups else ""), []).append(name)
    for (note, place), names in sharers.items():
        yield Paragraph(note, f"{joined(names, most=5)}{place}.")
