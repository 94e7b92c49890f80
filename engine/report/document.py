"""The one tree that the window shows and every renderer prints. All text in it is plain text."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, TypeAlias

from engine.options import Spec
from engine.plots.chart import Chart


class Format(StrEnum):
    TEXT = "text"
    INTEGER = "integer"
    FIXED = "fixed"
    """Two decimals, for likelihoods and information criteria."""
    NUMBER = "number"
    """Three decimals, or as many as a small value needs."""
    RATIO = "ratio"
    """As a number, but from 10 up with four significant digits."""
    P = "p"
    PERCENT = "percent"


@dataclass(frozen=True)
class Offer:
    """A button in the window that runs another spec. Printed reports leave it out."""

    label: str
    spec: Spec
    hint: str = ""
    command: str = ""
    """The key of a menu command that the button runs instead, where the user has more to say."""


@dataclass(frozen=True)
class Interval:
    low: float | None
    high: float | None


@dataclass(frozen=True)
class WithError:
    """An estimate with its standard error in brackets."""

    estimate: float | None
    se: float | None


Cell: TypeAlias = str | int | float | Interval | WithError | Offer | None


@dataclass(frozen=True)
class Heading:
    """A table column's title, format and tooltip."""

    title: str
    format: Format = Format.TEXT
    help: str = ""


@dataclass(frozen=True)
class Row:
    cells: tuple[Cell, ...]
    style: Literal["plain", "strong", "group"] = "plain"
    """A group row has one cell: a title that spans the table."""
    format: Format | None = None
    """Replaces the columns' formats for this row's numbers."""
    indented: bool = False
    """As a level is, under the row that names its category."""
    main: bool = True
    """Whether the short report keeps it in a table that it has."""


@dataclass(frozen=True, kw_only=True)
class Reported:
    """What a block tells the report round it."""

    main: bool = False
    """Whether the short report has it."""
    method: str = ""
    """What Methods says if the report has it. Blocks can share the same words, which are said once."""


@dataclass(frozen=True)
class Table(Reported):
    caption: str
    headings: tuple[Heading, ...]
    rows: tuple[Row, ...]
    note: str = ""


@dataclass(frozen=True)
class Figure(Reported):
    caption: str
    chart: Chart
    reading: str = ""
    """What this plot shows for these data, in a line."""
    key: str = ""
    """Needed where a refit can change the caption, since the user's changes go by the figure's name."""

    @property
    def name(self) -> str:
        return self.key or self.caption


@dataclass(frozen=True)
class Paragraph(Reported):
    text: str
    lead: str = ""
    """Opening words in bold."""


@dataclass(frozen=True)
class Bullets(Reported):
    items: tuple[str, ...]
    fine_print: bool = False
    """Printed small, with hanging indents in place of bullets, as references are."""


@dataclass(frozen=True)
class Notice(Reported):
    text: str
    level: Literal["verdict", "info", "warning"] = "info"
    lead: str = ""
    echo: bool = False
    """Whether it only recalls the Summary, so that a report which has that leaves it out."""


@dataclass(frozen=True)
class Subheading:
    text: str


@dataclass(frozen=True)
class Code:
    caption: str
    text: str


Block: TypeAlias = Paragraph | Bullets | Notice | Subheading | Table | Figure | Code | Offer


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: tuple[Section, ...]
    author: str = ""
    notes: tuple[str, ...] = ()
    """The user's own paragraphs, under the title."""
