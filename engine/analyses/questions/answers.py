"""What the questions about an analysis share."""

from typing import TypeAlias

from engine.analyses.distributions.spec import DistributionSpec
from engine.data.editing.edits import Edit
from engine.options import Spec
from engine.question import Answer, Question
from engine.spec import ModelSpec

Change: TypeAlias = Spec | tuple[Edit, ...]
Doubt: TypeAlias = Question[Change]
AnySpec: TypeAlias = ModelSpec | DistributionSpec


def is_settled(spec: AnySpec, column: str, topic: str) -> bool:
    return (column, topic) in spec.settled


def as_it_is(label: str, spec: AnySpec, column: str, topic: str) -> Answer[Change]:
    """The answer that changes nothing. The spec remembers it, so that the question is not asked again."""
    return Answer(label, spec.changed(settled=(*spec.settled, (column, topic))), "--as-given")
