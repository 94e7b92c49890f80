"""The defaults of project format 1 that have changed since. A project keeps them until the user moves on."""

from collections.abc import Iterator
from typing import Any

from engine.analyses.regression.spec import RegressionSpec
from engine.report.document import Offer

FORMER_DEFAULTS: dict[str, Any] = {
    "se": "model",
    "inflation": "constant",
    "rivals": False,
    "plain_slopes": True,
    "selection": "textbook",
    "lags_of": "count",
    "pool_times": True,
    "as_given": True,
    "split": "given",
    "plain_scores": True,
}
"""For each option, the value that gives the results of format 1. It applies to every spec that has it."""


def defaults_offer(spec: RegressionSpec) -> Iterator[Offer]:
    """A button for today's defaults. An option that the user chose, such as robust errors, stays."""
    former = {
        name: option.default
        for name, option in spec.options().items()
        if name in FORMER_DEFAULTS and getattr(spec, name) == FORMER_DEFAULTS[name]
    }
    # Format 1 lacked these options, so all its projects have them so; one alone is the user's own choice.
    if former.keys() >= {"inflation", "rivals"}:
        hint = (
            "This analysis has the settings of Countwise 0.1. Today’s allow for the study’s design, let the "
            "data choose the zero part’s terms and try other models, so the results may change."
        )
        yield Offer("Use today’s defaults", spec.changed(**former), hint)
