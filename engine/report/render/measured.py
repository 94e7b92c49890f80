"""A table fitted to the page: text wraps, then the type shrinks a little, then the columns are split.

Lengths are in points, measured in a typeface as wide as Arial, so one plan serves PDF, Word and HTML.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from engine.plots.draw import PRINT_WIDTH
from engine.plots.drawing.text import width_of
from engine.report.document import Table, WithError
from engine.report.render.columns import Column, ColumnText, Medium, column_texts, fits, share, split
from engine.report.render.printed import Grid, PrintedCell, PrintedRow, grid_of, split_for_alignment, unbroken

TEXT_WIDTH = PRINT_WIDTH * 72
PADDING = 4.0
"""On each side of a cell's text."""

_SIZES = (8.5, 8.0, 7.5)
_SPLIT_SIZE = 8.0
_AIR_ROUND_NUMBERS = 8.0
_MOST_LINES_UNBROKEN = 10
_ROWS_KEPT = 3


@dataclass(frozen=True)
class SetLine:
    text: str
    indent: float | None = None
    """For a number, the space on its right that lines it up with the others in its column."""


@dataclass(frozen=True)
class SetRow:
    cells: list[list[SetLine]]
    style: str
    stays_with_next: bool = True
    """Whether the page must not end after this row."""


@dataclass(frozen=True)
class Part:
    """Some of a table's columns, always with the first."""

    size: float
    widths: list[float]
    numeric: list[bool]
    titles: list[str]
    rows: list[SetRow]


def fit_table(table: Table) -> list[Part]:
    grid = grid_of(table)
    # Where there is room, each error stands beside its estimate, which halves the table's height.
    beside = _errors_beside(grid)
    columns = list(map(_page(_SIZES[0]).measure, _texts(beside)))
    if sum(column.least if column.numeric else column.ideal for column in columns) <= TEXT_WIDTH:
        return [_part(beside, columns, list(range(len(columns))), _SIZES[0])]
    texts = _texts(grid)
    for size in _SIZES:
        columns = list(map(_page(size).measure, texts))
        if fits(columns, TEXT_WIDTH):
            return [_part(grid, columns, list(range(len(columns))), size)]
    columns = list(map(_page(_SPLIT_SIZE).measure, texts))
    return [_part(grid, columns, chosen, _SPLIT_SIZE) for chosen in split(columns, TEXT_WIDTH)]


def _texts(grid: Grid) -> list[ColumnText]:
    return column_texts(grid, lambda cell: map(split_for_alignment, cell.lines))


def _errors_beside(grid: Grid) -> Grid:
    def one_line(cell: PrintedCell) -> PrintedCell:
        return replace(cell, value=cell.value.estimate) if isinstance(cell.value, WithError) else cell

    return replace(grid, rows=tuple(replace(row, cells=tuple(map(one_line, row.cells))) for row in grid.rows))


def _page(size: float) -> Medium:
    return Medium(
        lambda text, bold: size * width_of(text, 1, bold),
        padding=2 * PADDING + 0.1 * size,  # a little over, so that rounding wraps nothing
        label=7.5 * size,
        sentence=16 * size,
        word=12 * size,
        bold_titles=True,
    )


def _widths(columns: list[Column]) -> list[float]:
    air = min(_AIR_ROUND_NUMBERS, (TEXT_WIDTH - sum(column.least for column in columns)) / len(columns) / 4)
    aired = [
        replace(one, least=one.least + air, ideal=max(one.ideal, one.least + air)) if one.numeric else one
        for one in columns
    ]
    widths = share(aired, TEXT_WIDTH)
    spare = TEXT_WIDTH - sum(widths)
    # A narrow table is not stretched across the page, where the eye would lose its row.
    if spare >= 0.42 * TEXT_WIDTH and len(columns) <= 4:
        spare = min(spare, 40.0 * len(columns))
    return [width + spare / len(widths) for width in widths]


def _part(grid: Grid, columns: list[Column], chosen: list[int], size: float) -> Part:
    numeric = [grid.numeric[index] for index in chosen]
    widths = _widths([columns[index] for index in chosen])
    rows = []
    shown = grid.rows if len(chosen) == len(columns) else _rows_with_content(grid, chosen)
    for row in shown:
        if row.style == "group":
            cells = [[SetLine(row.cells[0].text)]]
        else:
            cells = [
                _number(row.cells[index], columns[index], width, size, row.style == "strong")
                if row.cells[index].is_number and grid.numeric[index]
                else [SetLine(unbroken(row.cells[index].text))]
                for index, width in zip(chosen, widths, strict=True)
            ]
        rows.append(SetRow(cells, row.style))
    lines = sum(
        max(
            sum(math.ceil(width_of(line.text, size) / width) for line in cell)
            for cell, width in zip(row.cells, widths, strict=False)
        )
        for row in rows
    )
    titles = [grid.titles[index] for index in chosen]
    if lines > _MOST_LINES_UNBROKEN:
        rows = _breakable(rows, _over_levels(shown))
    return Part(size, widths, numeric, titles, rows)


def _over_levels(rows: Sequence[PrintedRow]) -> set[int]:
    """The places of the rows that name a category."""
    return {place for place, (row, below) in enumerate(pairwise(rows)) if below.indented and not row.indented}


def _breakable(rows: list[SetRow], over_levels: set[int]) -> list[SetRow]:
    """A page may end between two rows if a few are left on each side, but never under a group's title."""
    body = [place for place, row in enumerate(rows) if row.style != "group" and place not in over_levels]
    ends = set(body[_ROWS_KEPT - 1 : -_ROWS_KEPT])
    return [replace(row, stays_with_next=place not in ends) for place, row in enumerate(rows)]


def _rows_with_content(grid: Grid, chosen: list[int]) -> list[PrintedRow]:
    """Leaves out the terms, and whole groups, that belong only to the models of other parts."""

    def is_elsewhere(row: PrintedRow) -> bool:
        filled = {index for index, cell in enumerate(row.cells) if index and cell.text}
        return bool(filled) and filled.isdisjoint(chosen)

    over_levels = _over_levels(grid.rows)
    rows = [
        row
        for place, row in enumerate(grid.rows)
        if not is_elsewhere(grid.rows[place + 1] if place in over_levels else row)
    ]
    return [
        row
        for row, following in zip(rows, [*rows[1:], None], strict=False)
        if row.style != "group" or (following and following.style != "group")
    ]


def _number(cell: PrintedCell, column: Column, width: float, size: float, bold: bool) -> list[SetLine]:
    centring = max(0.0, width - 2 * PADDING - column.head - column.tail) / 2
    return [
        SetLine(line, centring + column.tail - size * width_of(split_for_alignment(line)[1], 1, bold))
        for line in cell.lines
    ]
