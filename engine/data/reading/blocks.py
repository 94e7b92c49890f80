"""Parsing a text file in blocks of whole rows."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from engine.arrays import Indices, Mask
from engine.data.limits import MAX_LINE_CHARACTERS
from engine.data.reading.dialect import records
from engine.data.reading.options import DecimalMark
from engine.data.reading.packed import PACKED_BYTES, Packed, cleaned
from engine.data.reading.table import NO_TEXT, Cells, block_from, cell_text, cell_texts
from engine.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_END_MARK = "\ue000"
_LONGEST_QUOTATION = 1_000_000


@dataclass(frozen=True)
class Layout:
    """What a sample showed. It only speeds parsing: a block that departs from it comes back as text."""

    separator: str
    width: int
    """Fields to parse in each row."""
    least_fields: int
    """A row with fewer fields than this is reported as short."""
    decimal: DecimalMark | None
    number_columns: Mapping[int, frozenset[str]]
    """Columns of plain numbers, with their spellings of a missing value."""
    repetitive_columns: frozenset[int]
    packed_columns: frozenset[int]
    """Columns of short texts that seldom repeat."""


@dataclass
class Block:
    """Rows are positions in the block."""

    rows: int
    columns: list[Cells]
    short_rows: list[int] = field(default_factory=list)
    overlong_row: int | None = None
    unclosed_row: int | None = None
    packed: dict[int, Packed] = field(default_factory=dict)
    """The texts of the layout's packed columns, whose `columns` are blank."""

    def filled(self, column: int) -> Mask:
        filled = self.columns[column].filled()
        return filled | (self.packed[column] != b"") if column in self.packed else filled


def read_rows(stream: TextIO, size: int) -> str:
    """About `size` characters, up to the end of a line that is outside quotation marks."""
    start = stream.read(size)
    parts = [start, _read_line(stream, len(start) - start.rfind("\n") - 1)]
    quotes = sum(part.count('"') for part in parts if '"' in part)
    extra = 0
    # A lone inch mark is never closed, so the search for the closing mark has an end.
    while quotes % 2 and extra < _LONGEST_QUOTATION and (line := _read_line(stream)):
        parts.append(line)
        quotes += line.count('"')
        extra += len(line)
    text = "".join(parts)
    if "\0" in text:
        raise InputError(
            "The file is not a table that Countwise can read, or it is damaged. Save it as CSV or xlsx. "
            "If it is text, name its encoding with --encoding."
        )
    return text


def parse_carefully(text: str, layout: Layout) -> Block:
    """Every cell as text. Slower than pandas, but it needs no import and can say which row is at fault."""
    rows = list(records(io.StringIO(text.removesuffix("\n") + "\n" + _END_MARK), layout.separator))
    if rows[-1] != [_END_MARK]:
        return Block(0, [], unclosed_row=len(rows) - 1)
    rows.pop()
    block = Block(len(rows), [])
    has_line_breaks = len(rows) < text.count("\n")
    for position, row in enumerate(rows):
        if 0 < len(row) < layout.least_fields:
            block.short_rows.append(position)
        elif block.overlong_row is None and any(map(cell_text, row[layout.width :])):
            block.overlong_row = position
        if has_line_breaks and any(_swallows_rows(cell, layout) for cell in row):
            return Block(0, [], unclosed_row=position)
    columns = zip_longest(*(row[: layout.width] for row in rows), [""] * layout.width, fillvalue="")
    block.columns = [block_from(column[:-1]) for column in columns]
    return block


def parse_quickly(text: str, layout: Layout) -> Block:
    import pandas as pd

    # The first line fixes the number of fields, so that pandas refuses a longer row and never shifts one.
    # Its word stops pandas from turning categories such as 06 into numbers.
    first = ("x" if column in layout.repetitive_columns else '""' for column in range(layout.width))
    first_row = layout.separator.join(first) + "\n"
    numbers = layout.number_columns
    text_types: dict[Any, Any] = {column: object for column in range(layout.width) if column not in numbers}
    text_types |= dict.fromkeys(layout.repetitive_columns, "category")
    text_types |= dict.fromkeys(layout.packed_columns, f"S{PACKED_BYTES}")
    blanks: dict[Any, list[str]] = {column: ["", *numbers.get(column, ())] for column in range(layout.width)}
    try:
        frame = pd.read_csv(
            io.BytesIO((first_row + text).encode()),
            sep=r"\s+" if layout.separator == " " else layout.separator,
            header=None,
            dtype=text_types or None,  # even an empty table of types slows every column
            # With no known mark, any mark leaves the column as text, to be judged as a whole.
            decimal=layout.decimal or "\x01",
            keep_default_na=False,
            na_values=blanks,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError:
        return parse_carefully(text, layout)
    packed = {column: frame[column].to_numpy()[1:] for column in layout.packed_columns}
    longest = {column: np.strings.str_len(own).max() for column, own in packed.items()}
    if cut := {column for column in packed if longest[column] == PACKED_BYTES}:
        return parse_quickly(text, replace(layout, packed_columns=layout.packed_columns - cut))
    block = Block(len(frame) - 1, [_cells(series) for _, series in frame.items()])
    block.packed = {column: cleaned(own.astype(f"S{longest[column] + 1}")) for column, own in packed.items()}
    has_line_breaks = '"' in text and block.rows < text.count("\n")
    if has_line_breaks:
        return block if _is_regular(frame, text, layout) else parse_carefully(text, layout)
    ends_blank = ~block.filled(layout.least_fields - 1)
    if ends_blank.any():
        _look_again(block, np.flatnonzero(ends_blank), text.split("\n"), layout)
    return block


def _look_again(block: Block, rows: Indices, lines: list[str], layout: Layout) -> None:
    """pandas shows neither that a row was short, nor that a row of nothing but NA was not blank."""
    fields = list(records((lines[row] for row in rows.tolist()), layout.separator))
    lengths = np.fromiter(map(len, fields), np.intp, len(fields))
    block.short_rows = rows[(lengths > 0) & (lengths < layout.least_fields)].tolist()
    is_blank = ~np.any([block.filled(column)[rows] for column in range(layout.width)], axis=0)
    if spelt := [rows[at] for at in np.flatnonzero(is_blank).tolist() if any(map(cell_text, fields[at]))]:
        first = block.columns[0]
        codes = np.full(block.rows, NO_TEXT, np.int32) if first.codes is None else first.codes
        codes[spelt] = len(first.texts)
        block.columns[0] = Cells(first.numbers, codes, [*first.texts, "#N/A"])


def _read_line(stream: TextIO, begun: int = 0) -> str:
    """The rest of a line, of which so many characters are already read."""
    line = stream.readline(MAX_LINE_CHARACTERS + 1)
    if len(line) + begun > MAX_LINE_CHARACTERS:
        raise InputError(
            f"The file has a line of more than {MAX_LINE_CHARACTERS:,} characters, so it is not a table "
            "that Countwise can read."
        )
    return line


def _swallows_rows(cell: str, layout: Layout) -> bool:
    """Whether a cell holds whole rows, as it does from an unclosed quotation mark up to the next one."""
    if "\n" not in cell:
        return False
    edges, inside = (layout.separator, "\n"), cell.strip(" ")
    if inside.startswith(edges) and inside.endswith(edges):  # each mark stood alone, as ditto marks do
        return True
    if layout.least_fields < 2 or layout.separator == " ":
        return False
    first, *whole, last = (line.count(layout.separator) for line in cell.split("\n"))
    between = layout.least_fields - 1
    if whole:
        return 2 * whole.count(between) > len(whole)
    return first + last == between > 1 and f"{layout.separator} " not in cell


def _is_regular(frame: "pd.DataFrame", text: str, layout: Layout) -> bool:
    """Whether a block with line breaks inside its cells has neither short nor swallowed rows."""
    words = (cell for _, series in frame.items() if series.dtype.kind == "O" for cell in series.dropna())
    cells = [cell for cell in words if isinstance(cell, str)]
    cells += [cell.decode() for column in layout.packed_columns for cell in frame[column].to_numpy().tolist()]
    inside = sum(cell.count(layout.separator) for cell in cells)
    complete = text.count(layout.separator) - inside >= (len(frame) - 1) * (layout.least_fields - 1)
    return complete and not any(_swallows_rows(cell, layout) for cell in cells)


def _cells(series: "pd.Series[Any]") -> Cells:
    """The column without the first row that `parse_quickly` adds."""
    if series.dtype.kind in "fiu":
        return Cells(series.to_numpy(np.float64)[1:])
    blank = np.full(len(series) - 1, np.nan)
    if series.dtype.kind == "S":
        return Cells(blank)
    codes, distinct = series.iloc[1:].factorize()
    return Cells(blank, codes.astype(np.int32), cell_texts(distinct.tolist()))
