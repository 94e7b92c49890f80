"""How a kind of analysis declares its report."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from engine.progress import Progress
from engine.report.document import Block

METHODS = "methods"
"""The key of the section whose opening paragraphs are followed by the methods of the other sections."""

AnyResult = TypeVar("AnyResult")


def always(_: object) -> bool:
    return True


def never(_: object) -> bool:
    return False


@dataclass(frozen=True)
class Topic(Generic[AnyResult]):
    """A section of the report, and a tab in the window. Its blocks are built only when it is wanted."""

    key: str
    title: str
    blocks: Callable[[AnyResult, Progress], Iterable[Block]]
    applies: Callable[[AnyResult], bool] = always
    in_terminal: Callable[[AnyResult], bool] = never
    in_report: bool = True
    """Whether the short and the full report have it."""
    abridged: bool = False
    """Whether the short report has only its blocks that are marked `main`, with its warnings."""


@dataclass(frozen=True)
class Report(Generic[AnyResult]):
    title: Callable[[AnyResult], str]
    subtitle: Callable[[AnyResult], str]
    topics: tuple[Topic[AnyResult], ...]
    shown: Callable[[AnyResult], AnyResult] = lambda result: result
    """The result without what the JSON keeps but no reader needs."""
