"""A table fitted to the page: text wraps, then the type shrinks a little, then the columns are split.

Lengths are in points, measured in a typeface as wide as Arial, so one plan serves PDF, Word and HTML.
"""

import math
from dataclasses import dataclass

from engine.plots.draw import PRINT_WIDTH
from engine.plots.drawing.text import width_of
from engine.report.document import Table
from engine.report.render.printed import Grid, PrintedCell, PrintedRow, grid_of, split_for_alignment

TEXT_WIDTH = PRINT_WIDTH * 72
PADDING = 4.0
"""On each side of a cell's text."""

_SIZES = (8.5, 8.0, 7.5)
_SPLIT_SIZE = 8.0
# In ems: the longest label never wrapped, the longest word never broken, and the least for a sentence.
_SHORT_LABEL = 7.5
_LONGEST_WORD = 12.0
_SENTENCE = 16.0
_SLACK = 0.1
_BREATH = 8.0
_MOST_LINES_UNBROKEN = 14


@dataclass(frozen=True)
class SetLine:
    text: str
    indent: float | None = None
    """For a number, the space on its right that lines it up with the others in its column."""


@dataclass(frozen=True)
class SetRow:
    cells: list[list[SetLine]]
    style: str


@dataclass(frozen=True)
class Part:
    """Some of a table's columns, always with the first."""

    size: float
    widths: list[float]
    numeric: list[bool]
    titles: list[str]
    rows: list[SetRow]
    breakable: bool
    """Whether it is long enough to run over the end of a page."""


@dataclass(frozen=True)
class _Column:
    """Widths in ems: the least that will do, what avoids all wrapping, and a number's two halves."""

    least: float
    ideal: float
    before: float
    after: float


def fit_table(table: Table) -> list[Part]:
    grid = grid_of(table)
    columns = [_measure(grid, index) for index in range(len(grid.titles))]
    everything = list(range(len(columns)))
    for size in _SIZES:
        if _fits(columns, everything, size):
            return [_part(grid, columns, everything, size)]
    for count in range(2, len(columns)):
        step = math.ceil((len(columns) - 1) / count)
        groups = [[0, *everything[start : start + step]] for start in range(1, len(columns), step)]
        if all(_fits(columns, group, _SPLIT_SIZE) for group in groups):
            return [_part(grid, columns, group, _SPLIT_SIZE) for group in groups]
    return [_part(grid, columns, everything, _SIZES[-1])]


def _fits(columns: list[_Column], chosen: list[int], size: float) -> bool:
    return sum(columns[index].least * size + 2 * PADDING for index in chosen) <= TEXT_WIDTH


def _measure(grid: Grid, index: int) -> _Column:
    before = after = 0.0
    title = grid.titles[index]
    least = max(min(_longest_word(title, True), _LONGEST_WORD), min(width_of(title, 1, True) / 3, _SENTENCE))
    ideal = width_of(title, 1, True)
    for row in grid.rows:
        if row.style == "group":
            continue
        cell, bold = row.cells[index], row.style == "strong"
        if cell.is_number and grid.numeric[index]:
            for line in cell.lines:
                head, tail = split_for_alignment(line)
                before, after = max(before, width_of(head, 1, bold)), max(after, width_of(tail, 1, bold))
        else:
            whole = width_of(cell.text, 1, bold)
            word = min(_longest_word(cell.text, bold), _LONGEST_WORD)
            least, ideal = (
                max(least, word, min(whole, _SHORT_LABEL), min(whole * 0.55, _SENTENCE)),
                max(ideal, whole),
            )
    least = max(least, before + after, 1)
    return _Column(least + _SLACK, max(ideal, least) + _SLACK, before, after)


def _longest_word(text: str, bold: bool) -> float:
    return max((width_of(word, 1, bold) for word in text.split()), default=0.0)


def _widths(columns: list[_Column], numeric: list[bool], size: float) -> list[float]:
    widths = [column.least * size + 2 * PADDING for column in columns]
    wants = [(column.ideal - column.least) * size for column in columns]
    spare = TEXT_WIDTH - sum(widths)
    # Spare room goes first to a little air round numbers, then to unwrap words, then to unwrap titles.
    breath = min(_BREATH, 0.25 * spare / len(columns))
    claims = (
        [breath * is_number for is_number in numeric],
        [want * (not is_number) for want, is_number in zip(wants, numeric, strict=True)],
        [max(0, want - breath) * is_number for want, is_number in zip(wants, numeric, strict=True)],
    )
    for claim in claims:
        granted = min(1.0, spare / sum(claim)) if sum(claim) > 0 else 0.0
        widths = [width + granted * extra for width, extra in zip(widths, claim, strict=True)]
        spare -= granted * sum(claim)
    # A narrow table is not stretched across the page, where the eye would lose its row.
    air = spare if spare < 0.42 * TEXT_WIDTH or len(columns) > 4 else min(spare, 40.0 * len(columns))
    return [width + air / len(widths) for width in widths]


def _part(grid: Grid, columns: list[_Column], chosen: list[int], size: float) -> Part:
    numeric = [grid.numeric[index] for index in chosen]
    widths = _widths([columns[index] for index in chosen], numeric, size)
    rows = []
    for row in grid.rows if len(chosen) == len(columns) else _rows_with_content(grid, chosen):
        if row.style == "group":
            cells = [[SetLine(row.cells[0].text)]]
        else:
            cells = [
                _number(row.cells[index], columns[index], width, size, row.style == "strong")
                if row.cells[index].is_number and grid.numeric[index]
                else [SetLine(row.cells[index].text)]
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
    return Part(size, widths, numeric, titles, rows, breakable=lines > _MOST_LINES_UNBROKEN)


def _rows_with_content(grid: Grid, chosen: list[int]) -> list[PrintedRow]:
    """Leaves out the terms, and whole groups, that belong only to the models of other parts."""

    def is_elsewhere(row: PrintedRow) -> bool:
        filled = {index for index, cell in enumerate(row.cells) if index and cell.text}
        return bool(filled) and filled.isdisjoint(chosen)

    rows = [row for row in grid.rows if not is_elsewhere(row)]
    return [
        row
        for row, following in zip(rows, [*rows[1:], None], strict=False)
        if row.style != "group" or (following and following.style != "group")
    ]


def _number(cell: PrintedCell, column: _Column, width: float, size: float, bold: bool) -> list[SetLine]:
    centring = max(0.0, width - 2 * PADDING - (column.before + column.after) * size) / 2
    return [
        SetLine(line, centring + (column.after - width_of(split_for_alignment(line)[1], 1, bold)) * size)
        for line in cell.lines
    ]
