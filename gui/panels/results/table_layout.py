"""Column widths and row heights for a table: numbers line up and stay whole, and words wrap."""

from dataclasses import dataclass

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QFont, QFontMetrics

from engine.report.document import Offer, Table
from engine.report.render.columns import ColumnText, Medium, column_texts, fits, share
from engine.report.render.printed import Grid, grid_of, split_for_alignment
from gui.widgets.basics import bold

PAD_X = 6
PAD_Y = 4
_NARROWEST_TEXT = 21
"""Letters. A column of words wraps down to this, after which the table scrolls."""
_WRAP = Qt.TextFlag.TextWordWrap.value


@dataclass(frozen=True)
class TableText:
    """All that can be worked out without a font, and so on a job's thread."""

    table: Table
    grid: Grid
    offers: dict[tuple[int, int], Offer]
    columns: list[ColumnText]


def table_text(table: Table) -> TableText:
    grid = grid_of(table)
    offers = {
        (r, c): cell
        for r, row in enumerate(table.rows)
        for c, cell in enumerate(row.cells)
        if isinstance(cell, Offer)
    }
    # Measuring every cell of a long table would stall the window.
    columns = column_texts(grid, lambda cell: [split_for_alignment(cell.text)], most=8)
    for index, label in {(column, offer.label) for (_, column), offer in offers.items()}:
        columns[index].words.append((label, False))
    return TableText(table, grid, offers, columns)


class TableLayout:
    def __init__(self, text: TableText, font: QFont, available: int) -> None:
        self.font = font
        self._text = text
        self._heavy = QFontMetrics(bold(font))
        self._plain = QFontMetrics(font)
        narrowest = _NARROWEST_TEXT * self._plain.averageCharWidth()
        medium = Medium(self._width_of, padding=2 * PAD_X, label=narrowest, sentence=narrowest)
        self._columns = list(map(medium.measure, text.columns))
        self.tails = [int(column.tail) for column in self._columns]
        self.wide = not fits(self._columns, available)
        self.widths = [int(width) for width in share(self._columns, available)]
        if self.widths and not self.wide:
            each, rest = divmod(available - sum(self.widths), len(self.widths))
            self.widths = [width + each for width in self.widths]
            self.widths[0] += rest
        self.row_height = self._plain.height() + 2 * PAD_Y
        titles = zip(text.grid.titles, self.widths, strict=True)
        self.header_height = 4 + max((self._height(self._plain, *title) for title in titles), default=0)

    def inset(self, column: int, text: str) -> int:
        """How far from the right a word must end to be centred on the column's numbers."""
        numbers = int(self._columns[column].head + self._columns[column].tail)
        return max(numbers - self._plain.horizontalAdvance(text), 0) // 2

    def tall_rows(self) -> dict[int, int]:
        """The height of each row in which something wraps."""
        wrapping = [
            index
            for index, column in enumerate(self._text.columns)
            if any(self._width_of(*words) + 2 * PAD_X > self.widths[index] for words in column.words)
        ]
        heights = {}
        for position, row in enumerate(self._text.grid.rows):
            metrics = self._plain if row.style == "plain" else self._heavy
            if row.style == "group":
                heights[position] = self._height(metrics, row.cells[0].text, sum(self.widths)) + PAD_Y
            elif wrapping:
                heights[position] = max(
                    self._height(metrics, row.cells[c].text, self.widths[c]) for c in wrapping
                )
        return heights

    def _width_of(self, text: str, heavy: bool) -> int:
        return (self._heavy if heavy else self._plain).horizontalAdvance(text) + 2

    @staticmethod
    def _height(metrics: QFontMetrics, text: str, width: int) -> int:
        return (
            metrics.boundingRect(QRect(0, 0, width - 2 * PAD_X, 0), _WRAP, text or " ").height() + 2 * PAD_Y
        )


def best_layout(text: TableText, font: QFont, available: int) -> TableLayout:
    """Slightly smaller type is better than having to scroll."""
    layouts = []
    for scale in (1, 0.92, 0.84):
        smaller = QFont(font)
        smaller.setPointSizeF(font.pointSizeF() * scale)
        layouts.append(TableLayout(text, smaller, available))
        if not layouts[-1].wide:
            return layouts[-1]
    return layouts[1]
