"""What a model found, for the head of the Summary."""

from dataclasses import dataclass

from engine.report.document import Figure


@dataclass(frozen=True)
class Answer:
    text: str
    """A sentence or two, with sizes and intervals."""
    columns: tuple[str, ...] = ()
    """The predictors that it speaks for, of which no later answer need speak."""
    figure: Figure | None = None
    """The Summary has one figure: that of the first answer to bring one."""
    method: str = ""
    is_minor: bool = False
    """Whether it goes after the others."""
