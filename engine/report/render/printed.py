"""What all printed forms share: which blocks appear, how they are numbered, and each cell's text."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from engine.plots.chart import printable
from engine.progress import Progress
from engine.report.document import (
    Bullets,
    Cell,
    Code,
    Document,
    Figure,
    Format,
    Notice,
    Offer,
    Paragraph,
    Row,
    Subheading,
    Table,
    WithError,
)
from engine.report.formatting import DASH, format_cell

Paper: TypeAlias = Literal["a4", "letter"]
PrintedBlock: TypeAlias = Paragraph | Bullets | Notice | Subheading | Table | Figure | Code

NO_BREAK = "\N{NO-BREAK SPACE}"
_KINDS: dict[type, str] = {Table: "Table", Figure: "Figure", Code: "Listing"}
_WHOLE_PART = re.compile(r"[^\d∞]*[\d,∞]+")
_STATISTIC = re.compile(r"\b\S{1,5} [=<>≤≥] (?=[−\d])")
_INDENT = NO_BREAK * 3
# Longer text in a column of numbers is a remark, which must be free to wrap.
_LONGEST_NUMBER_WORD = 12


@dataclass(frozen=True)
class PrintedSection:
    number: int
    key: str
    title: str
    blocks: tuple[tuple[str, PrintedBlock], ...]
    """Each block after its label, such as "Table 2"; the label is empty if it has no caption."""


@dataclass(frozen=True)
class PrintedCell:
    text: str
    value: Cell
    """What the text stands for; None if it is a dash."""

    @property
    def is_number(self) -> bool:
        return self.value is not None and not isinstance(self.value, str)

    @property
    def lines(self) -> list[str]:
        """The text with a standard error on a line of its own."""
        if isinstance(self.value, WithError):
            return self.text.replace(" (", "\n(").split("\n")
        return [self.text]


@dataclass(frozen=True)
class PrintedRow:
    cells: tuple[PrintedCell, ...]
    style: str
    indented: bool = False


@dataclass(frozen=True)
class Grid:
    """A table's text. Every row but a group's has a cell for each column."""

    titles: tuple[str, ...]
    numeric: tuple[bool, ...]
    rows: tuple[PrintedRow, ...]

    def column(self, index: int) -> list[PrintedCell]:
        return [row.cells[index] for row in self.rows if row.style != "group"]


def printed_sections(document: Document, progress: Progress | None = None) -> Iterator[PrintedSection]:
    """The sections that have something to print, numbered, as are their tables and figures."""
    counts: Counter[str] = Counter()
    number = 0
    for position, section in enumerate(document.sections):
        if progress:
            progress.report(f"Writing {section.title}", position / len(document.sections))
        blocks: list[tuple[str, PrintedBlock]] = []
        for block in section.blocks:
            if not isinstance(block, Offer):
                kind = _KINDS.get(type(block), "")
                counts[kind] += 1
                blocks.append((f"{kind} {counts[kind]}" if kind else "", _for_print(block)))
        if blocks:
            number += 1
            yield PrintedSection(number, section.key, section.title, tuple(blocks))


def unbroken(text: str) -> str:
    """So that "p < 0.001" stays on one line."""
    return _STATISTIC.sub(lambda found: found[0].replace(" ", NO_BREAK), text)


def _for_print(block: PrintedBlock) -> PrintedBlock:
    match block:
        case Paragraph() | Notice():
            return replace(block, text=unbroken(block.text))
        case Bullets():
            return replace(block, items=tuple(map(unbroken, block.items)))
        case Table():
            return replace(_without_buttons(block), note=unbroken(block.note))
        case Figure(caption):
            if ". " in caption:  # a caption of several sentences ends as its others do
                caption = caption.removesuffix(".") + "."
            return replace(block, caption=unbroken(caption), reading=unbroken(block.reading))
    return block


def _without_buttons(block: Table) -> Table:
    """A table's last column, if it has no title and holds offers, means nothing on paper."""
    if block.headings[-1].title:
        return block
    width = len(block.headings) - 1
    if not any(isinstance(cell, Offer) for row in block.rows for cell in row.cells[width:]):
        return block
    rows = tuple(replace(row, cells=row.cells[:width]) for row in block.rows)
    return replace(block, headings=block.headings[:width], rows=rows)


def grid_of(table: Table) -> Grid:
    rows = tuple(PrintedRow(_cells(table, row), row.style, row.indented) for row in table.rows)
    body = [row.cells for row in rows if row.style != "group"]
    numeric = tuple(
        _is_numeric(heading.format, [cells[index] for cells in body])
        for index, heading in enumerate(table.headings)
    )
    return Grid(tuple(printable(heading.title) for heading in table.headings), numeric, rows)


def split_for_alignment(text: str) -> tuple[str, str]:
    """A number cut where its column lines up: at the decimal point, or before an interval's "to"."""
    if " to " in text:
        cut = text.index(" to ")
    else:
        whole = _WHOLE_PART.match(text)
        cut = whole.end() if whole else len(text)
    return text[:cut], text[cut:]


def _cells(table: Table, row: Row) -> tuple[PrintedCell, ...]:
    if row.style == "group":
        return (_cell(row.cells[0], Format.TEXT),)
    padded = row.cells + ("",) * (len(table.headings) - len(row.cells))
    if row.indented:
        padded = (f"{_INDENT}{padded[0]}", *padded[1:])
    return tuple(
        _cell(cell, row.format or heading.format)
        for cell, heading in zip(padded, table.headings, strict=True)
    )


def _cell(cell: Cell, format: Format) -> PrintedCell:
    text = printable(format_cell(cell, format))
    return PrintedCell(text, None if text == DASH else cell)


def _is_numeric(format: Format, cells: list[PrintedCell]) -> bool:
    words = [cell.text for cell in cells if isinstance(cell.value, str) and cell.text]
    numbers = sum(cell.is_number for cell in cells)
    if format is Format.TEXT:
        return numbers > len(words)
    return numbers > 0 or all(len(word) <= _LONGEST_NUMBER_WORD for word in words)


def continued(index: int, caption: str) -> str:
    """The caption over a part of a split table, or under a page of a tall figure."""
    return caption if index == 0 else "Continued"
