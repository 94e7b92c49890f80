"""The widths of a table's columns, on a page, in a terminal or in the window: words wrap, numbers do not."""

import heapq
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from engine.report.render.printed import Grid, PrintedCell

Texts = list[tuple[str, bool]]
"""Each text, and whether it is bold."""


@dataclass(frozen=True)
class ColumnText:
    """What decides a column's width. Numbers are cut in two where they line up."""

    title: str
    numeric: bool
    heads: Texts
    tails: Texts
    words: Texts


@dataclass(frozen=True)
class Column:
    numeric: bool
    least: float
    ideal: float
    """The width at which nothing wraps."""
    head: float
    tail: float


@dataclass(frozen=True)
class Medium:
    """How text is measured and how far it may wrap, all in one unit of length."""

    width_of: Callable[[str, bool], float]
    padding: float
    """Added to each column."""
    label: float
    """Text up to this width never wraps."""
    sentence: float
    """Long text may wrap down to this width."""
    word: float = math.inf
    """A word wider than this may be broken."""
    bold_titles: bool = False

    def measure(self, column: ColumnText) -> Column:
        head, tail = (
            max((self.width_of(*t) for t in texts), default=0) for texts in (column.heads, column.tails)
        )
        title = self.width_of(column.title, self.bold_titles)
        text = max((self.width_of(*each) for each in column.words), default=0)
        texts = [(column.title, self.bold_titles), *column.words]
        word = max((self.width_of(one, bold) for words, bold in texts for one in words.split()), default=0)
        # A title should need at most three lines, and a cell two.
        wrapped = min(max(title / 3, 0.55 * text), self.sentence)
        least = max(head + tail, min(word, self.word), min(text, self.label), wrapped)
        return Column(
            column.numeric, least + self.padding, max(least, title, text) + self.padding, head, tail
        )


def column_texts(
    grid: Grid, halves: Callable[[PrintedCell], Iterable[tuple[str, str]]], most: int | None = None
) -> list[ColumnText]:
    """`halves` cuts each line of a number. With `most`, only so many of the longest texts are kept."""
    columns = []
    for index, (title, numeric) in enumerate(zip(grid.titles, grid.numeric, strict=True)):
        heads, tails, words = set(), set(), set()
        for row in (row for row in grid.rows if row.style != "group"):
            cell, bold = row.cells[index], row.style == "strong"
            if numeric and cell.is_number:
                for head, tail in halves(cell):
                    heads.add((head, bold))
                    tails.add((tail, bold))
            else:
                words.add((cell.text, bold))
        kept = (
            heapq.nlargest(most or len(texts), texts, key=lambda each: (len(each[0]), each[1], each[0]))
            for texts in (heads, tails, words)
        )
        columns.append(ColumnText(title, numeric, *kept))
    return columns


def fits(columns: Iterable[Column], room: float) -> bool:
    return sum(column.least for column in columns) <= room


def share(columns: Sequence[Column], room: float) -> list[float]:
    """Widths from the least to the ideal. Spare room unwraps words first, then the titles over numbers."""
    widths = [column.least for column in columns]
    for numeric in (False, True):
        wants = [column.ideal - column.least if column.numeric == numeric else 0 for column in columns]
        granted = min(1, max(0, room - sum(widths)) / (sum(wants) or 1))
        widths = [width + granted * want for width, want in zip(widths, wants, strict=True)]
    return [round(width, 6) for width in widths]  # so that a whole width is not cut to the one below


def split(columns: Sequence[Column], room: float) -> list[list[int]]:
    """The fewest even parts that fit, as positions of columns. The first column is in them all."""
    parts, rest = [[0]], range(1, len(columns))
    for count in rest:
        step = math.ceil(len(rest) / count)
        parts = [[0, *rest[start : start + step]] for start in range(0, len(rest), step)]
        if all(fits((columns[index] for index in part), room) for part in parts):
            break
    return parts
