"""What a check finds, how much it matters, and what to do about it."""

from dataclasses import dataclass
from enum import IntEnum, auto

from engine.formula.description import Formula, Side
from engine.report.document import Offer
from engine.structures.catalogue import Model


class Fault(IntEnum):
    """In the order in which to mend them: each can give the symptoms of those after it."""

    DOMINANT_ROW = auto()
    BOUND = auto()
    EXPOSURE = auto()
    GROSS_MEAN = auto()
    SPIKE = auto()
    SPREAD = auto()
    ZEROS = auto()
    MEAN = auto()
    VARIANCE = auto()
    ERRORS = auto()
    DEPENDENCE = auto()
    EDGE = auto()
    TREND = auto()
    SHAPE = auto()
    ROWS = auto()
    OVERLAP = auto()


class Severity(IntEnum):
    """The worst first."""

    SERIOUS = auto()
    """The results may be far off."""
    NOTABLE = auto()
    ALLOWED_FOR = auto()
    """The estimates and their errors hold in spite of it."""


@dataclass(frozen=True)
class Remedy:
    """Advice. A `model` or a `formula` becomes a button that applies it; `offers` are ready-made ones."""

    text: str = ""
    model: Model | None = None
    formula: Formula | None = None
    label: str = ""
    """Of the button for `formula` or `dispersion`."""
    offers: tuple[Offer, ...] = ()
    dispersion: Side | None = None
    """The button gives these terms to the dispersion, and adds `model` if it is not there."""


@dataclass(frozen=True)
class Finding:
    """With a `fault`, it is a concern: beyond chance, and large enough to matter."""

    text: str
    """The evidence, in sentences that can stand alone."""
    fault: Fault | None = None
    concern: str = ""
    """A few words that name it, such as “a spike at 5”."""
    remedy: Remedy = Remedy()
    severity: Severity = Severity.NOTABLE
    title: str = ""
    """Its opening words in the Summary; by default, `concern`."""
