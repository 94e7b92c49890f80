"""Every model: a family in a structure."""

import math
from dataclasses import dataclass, replace
from itertools import product

from engine.errors import InputError
from engine.families.base import Family
from engine.families.registry import FAMILIES, FAMILIES_WITH_TOTAL
from engine.families.terms import COUNT, DISPERSION
from engine.formula.sample import Sample
from engine.spec import LinkName
from engine.structures.distribution import CountDistribution, Plain
from engine.structures.inflated import Inflated
from engine.structures.links import LINKS
from engine.structures.top_coded import TopCoded
from engine.structures.truncated import Truncated

ZERO = "zero"
K = "k"


@dataclass(frozen=True)
class Structure:
    prefix: str
    label: str
    short_label: str
    question: str
    """What a user would be asking of the data in choosing it."""
    help: str
    spikes: tuple[str, ...] = ()
    truncated: bool = False
    citation: str = ""

    @property
    def inflated(self) -> bool:
        return bool(self.spikes) and not self.truncated


PLAIN = Structure(
    "", "", "", "How much do the counts vary?", "One process gives every count, zeros included."
)
ZERO_INFLATED = Structure(
    "zi-",
    "zero-inflated",
    "ZI",
    "Are there extra zeros?",
    "Some rows can only be zero; the others may be zero by chance.",
    spikes=(ZERO,),
    citation="Lambert 1992",
)
HURDLE = Structure(
    "hurdle-",
    "hurdle",
    "Hurdle",
    "Is “any at all” a separate step?",
    "One process decides between none and some; another decides how many.",
    spikes=(ZERO,),
    truncated=True,
    citation="Mullahy 1986",
)
K_INFLATED = Structure(
    "ki-",
    "k-inflated",
    "KI",
    "Is one value too common?",
    "A spike at a count k, such as 2 injuries in a crash or 20 cigarettes a day.",
    spikes=(K,),
)
ZERO_AND_K_INFLATED = Structure(
    "zki-",
    "zero-and-k-inflated",
    "ZKI",
    "Extra zeros and a spike too?",
    "Extra zeros and a spike at k, each with its own probability.",
    spikes=(ZERO, K),
)
ZERO_TRUNCATED = Structure(
    "zt-",
    "zero-truncated",
    "ZT",
    "Could zeros not be recorded?",
    "Only rows with at least one event are in the data, as with nights in hospital.",
    truncated=True,
    citation="Grogger and Carson 1991",
)
STRUCTURES = (PLAIN, ZERO_INFLATED, HURDLE, K_INFLATED, ZERO_AND_K_INFLATED, ZERO_TRUNCATED)

_ALIASES = {"zip": "zi-poisson", "zinb": "zi-nb2", "kip": "ki-poisson", "kinb": "ki-nb2"}


@dataclass(frozen=True)
class Model:
    """It is the key to fits and tests, so two models may share a name."""

    family: Family
    structure: Structure = PLAIN

    def __str__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        return self.structure.prefix + self.family.name

    @property
    def label(self) -> str:
        """For the middle of a sentence: “zero-inflated Poisson”."""
        return f"{self.structure.label} {self.family.label}".strip()

    @property
    def mention(self) -> str:
        """The short form, for the middle of a sentence: “ZIP”, “hurdle NB2”, “ZI binomial”."""
        aliases = {name: alias.upper() for alias, name in _ALIASES.items()}
        words = aliases.get(self.name, f"{self.structure.short_label} {self.family.short_label}").split()
        return " ".join(word.lower() if word.lower() in self.label.split() else word for word in words)

    @property
    def short_label(self) -> str:
        """For tables, legends and the start of a sentence."""
        return self.mention[0].upper() + self.mention[1:]

    @property
    def parts(self) -> tuple[str, ...]:
        return (COUNT, *self.structure.spikes)

    @property
    def all_parts(self) -> tuple[str, ...]:
        """With the dispersion, which is a part too."""
        return (*self.parts, DISPERSION) if self.family.dispersion else self.parts

    def process(self, top: float = math.inf) -> CountDistribution:
        """The distribution without its spikes, as it is recorded if `top` means “that or more”."""
        whole = Plain(self.family) if top == math.inf else TopCoded(Plain(self.family), top)
        return Truncated(whole) if self.structure.truncated else whole

    def spike_values(self, k: int | None) -> dict[str, int]:
        return {part: 0 if part == ZERO else k or 0 for part in self.structure.spikes}

    def distribution(
        self, k: int | None = None, link: LinkName = "logit", top: float = math.inf
    ) -> CountDistribution:
        process = self.process(top)
        return Inflated(process, self.spike_values(k), LINKS[link]) if self.structure.spikes else process

    def nests(self, other: "Model") -> bool:
        """Whether `other` is this model with some of its parameters fixed."""
        mine, theirs = self.structure, other.structure
        fewer_spikes = mine.inflated and not theirs.truncated and set(theirs.spikes) < set(mine.spikes)
        return (
            self != other
            and other.family in (self.family, self.family.nested)
            and (theirs == mine or fewer_spikes)
        )

    def simpler(self) -> tuple["Model", ...]:
        """The nested models that lack just the dispersion, or just one spike."""
        families = [family for family in (self.family.nested, self.family) if family]
        others = (replace(self, structure=s, family=f) for s, f in product(STRUCTURES, families))
        size = len(self.all_parts) - 1
        return tuple(other for other in others if self.nests(other) and len(other.all_parts) == size)


def _models_of(families: tuple[Family, ...]) -> dict[str, Model]:
    models = (Model(family, structure) for structure in STRUCTURES for family in families)
    return {model.name: model for model in models}


MODELS = _models_of(FAMILIES)
"""For counts that have no upper limit."""
MODELS_WITH_TOTAL = _models_of(FAMILIES_WITH_TOTAL)
EVERY_MODEL = MODELS | MODELS_WITH_TOTAL


def models_for(sample: Sample) -> list[Model]:
    return list((MODELS_WITH_TOTAL if sample.has_total else MODELS).values())


def simplest_model(sample: Sample) -> Model:
    """The Poisson, or the binomial."""
    return models_for(sample)[0]


def dispersed_model(sample: Sample) -> Model:
    """NB2, or the beta-binomial."""
    return models_for(sample)[1]


def model_named(name: str) -> Model:
    key = name.strip().lower()
    if (key := _ALIASES.get(key, key)) not in EVERY_MODEL:
        families = ", ".join(family.name for family in (*FAMILIES, *FAMILIES_WITH_TOTAL))
        prefixes = ", ".join(structure.prefix for structure in STRUCTURES if structure.prefix)
        raise InputError(
            f"There is no model called “{name}”. A name is a family ({families}), "
            f"perhaps after a structure ({prefixes})."
        )
    return EVERY_MODEL[key]
