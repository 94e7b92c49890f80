"""Input that can be meant in more than one way, and the answers that settle it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from engine.errors import InputError

Change = TypeVar("Change", covariant=True)


@dataclass(frozen=True)
class Answer(Generic[Change]):
    label: str
    """For its button."""
    change: Change
    """What taking the answer does: other reading options, another spec, or edits of the data."""
    option: str = ""
    """How to give it on the command line."""


class Question(InputError, Generic[Change]):
    """`text` names the column and the evidence. The window adds buttons, and the command line options."""

    def __init__(
        self,
        text: str,
        answers: Sequence[Answer[Change]],
        column: str | None = None,
        rows: Sequence[int] = (),
    ) -> None:
        super().__init__(text, column, rows)
        self.text, self.answers = text, tuple(answers)
        self.others: Sequence[Question[Change]] = ()
        """Those still to come. The command line gives them too, since `--as-given` would silence them."""

    def __str__(self) -> str:
        own = "\n".join([self.text, *(f"  {answer.label}: {answer.option}" for answer in self.answers)])
        return "\n\n".join([own, *map(str, self.others)])
