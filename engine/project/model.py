"""What a project holds."""

from dataclasses import dataclass, field

from engine.data.dataset import Dataset
from engine.data.editing.edits import Edit
from engine.options import Spec
from engine.report.presentation import Presentation


@dataclass(frozen=True)
class Analysis:
    """Each analysis has its own edits, so that a duplicate can change the data as well as the spec."""

    name: str
    edits: tuple[Edit, ...]
    spec: Spec


@dataclass(frozen=True)
class Project:
    source: Dataset
    """The data as they were read, before any edit."""
    analyses: tuple[Analysis, ...]
    presentation: Presentation = field(default_factory=Presentation)
