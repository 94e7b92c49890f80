"""CSV and other delimited text: decide the layout on the first rows, then parse blocks on threads."""

import io
import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice, zip_longest
from typing import TextIO

import numpy as np

from engine.arrays import Indices
from engine.data.limits import check_size
from engine.data.reading.blocks import Block, Layout, parse_carefully, parse_quickly, read_rows
from engine.data.reading.dialect import declared_separator, find_separator, records
from engine.data.reading.header import SAMPLE_ROWS, Header, Row, find_header
from engine.data.reading.missing import ZERO_LIKE, is_missing_value
from engine.data.reading.numbers import code_like, is_plain
from engine.data.reading.options import NO_HEADER, SEPARATOR_NAMES, DecimalMark, ReadOptions
from engine.data.reading.packed import PACKED_BYTES, Packed, unpacked
from engine.data.reading.survey import survey
from engine.data.reading.table import CellsBuilder, Table, cell_text, cells_from
from engine.data.reading.tidy import cut_other_tables, tidy
from engine.errors import InputError
from engine.progress import Progress
from engine.wording import rows_phrase

_FIRST_CHARACTERS = 200_000
_BLOCK_CHARACTERS = 4_000_000
_BLOCK_CELLS = 500_000
_CHARACTERS_PER_COLUMN = 4_000
_FEWEST_SAMPLE_ROWS = 20
_MOST_COMMENTS = 2_000
_MOST_THREADS = 4
_HAS_MARK = re.compile("[.,．，]").search
_MARKUP = re.compile(
    r'\s*(?:<(?:[?!]|(?:html|head|meta|style|body|div|table)\b)|[\[\s]*\{\s*")', re.IGNORECASE
).match


def read_delimited(
    stream: TextIO, size: int, options: ReadOptions, progress: Progress
) -> tuple[Table, ReadOptions]:
    """`stream` gives line ends as \\n, and holds about `size` characters."""
    declared, text = declared_separator(_read_top(stream, options).removeprefix("\ufeff"))
    if _MARKUP(text):
        raise InputError(
            "The file is a web page, XML or JSON, not a table of rows and columns. "
            "Open it in a spreadsheet program and save it as xlsx or CSV."
        )
    separator = options.separator or declared or find_separator(text)
    wanted = _rows_above(text, options) + SAMPLE_ROWS
    sample = [list(map(cell_text, row)) for row in islice(records(io.StringIO(text), separator), wanted)]
    check_size(0, max(map(len, sample), default=0))
    header = find_header(sample, options)
    lines = io.StringIO(text)
    deque(islice(records(lines, separator), header.rows_above_data), maxlen=0)
    body = lines.read()
    rows = [row for row in sample[header.rows_above_data :] if any(row)]
    if separator == " " and header.names[0] == "#" and all(len(row) < len(header.names) for row in rows):
        header = replace(header, names=header.names[1:])  # names in a comment, as NumPy writes them
    if _has_row_names(header, rows, separator, text):
        note = "The header is one name short, as R writes it, so the first column is read as row names."
        header = replace(header, names=["row name", *header.names], notes=[*header.notes, note])
    layout = _layout(header, rows, separator, options.decimal, progress)

    # pandas has a cost for each block, but a block of too many cells would stall the window.
    row_size = (len(body) + 1) / (body.count("\n") + 1)
    block_size = min(_BLOCK_CHARACTERS, int(_BLOCK_CELLS * row_size / layout.width))
    block_size = max(block_size, _CHARACTERS_PER_COLUMN * layout.width)
    if size <= _FIRST_CHARACTERS:
        blocks = iter([parse_carefully(body, layout)])
    else:
        read_more = partial(read_rows, stream, block_size)
        blocks = _parse_on_threads(chain([body + read_more()], iter(read_more, "")), layout, progress)
    expected_rows = int(1.05 * size / row_size) + 1
    table, short_rows = _gather(blocks, header, layout, expected_rows, progress)
    if text.startswith('"') and '"NA"' not in text:  # R puts quotation marks round names, and none round NA
        table.missing_marks = frozenset({"NA"})
    cut_other_tables(table, options, progress)
    is_one_table = options.answer("tables") or all(doubt.topic != "tables" for doubt in table.doubts)
    for cells in table.columns[len(header.names) :]:
        if is_one_table and cells.filled().any():
            raise _overlong(int(table.row_numbers[cells.filled().argmax()]), header, layout)
    tidy(table, progress)
    _report_short_rows(table, short_rows, separator)
    return table, replace(options, header_row=header.row, separator=separator)


def _read_top(stream: TextIO, options: ReadOptions) -> str:
    text = more = read_rows(stream, _FIRST_CHARACTERS)
    while more and text.count("\n") < _rows_above(text, options) + _FEWEST_SAMPLE_ROWS:
        more = read_rows(stream, max(_FIRST_CHARACTERS, len(text)))
        text += more
    return text


def _rows_above(text: str, options: ReadOptions) -> int:
    """Rows that a sample has to reach past: up to a named header, or a run of comments."""
    return options.header_row or min(text.count("\n#"), _MOST_COMMENTS)


def _has_row_names(header: Header, rows: Sequence[Row], separator: str, text: str) -> bool:
    if not rows or any(len(row) != len(header.names) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    first = [row[0] for row in rows]
    # An unquoted decimal comma also adds a field to every row, and must not shift the names.
    split_decimals = separator == "," and not text.startswith('"') and not all(map(str.isdecimal, first))
    return len(set(first)) == len(first) and not split_decimals


def _layout(
    header: Header, rows: Sequence[Row], separator: str, decimal: DecimalMark | None, progress: Progress
) -> Layout:
    width = max([len(header.names), *map(len, rows)])
    columns = list(zip_longest(*rows, fillvalue=""))
    marked = [cells_from(column, progress) for column in columns if _HAS_MARK("".join(column))]
    shown = {survey(cells, progress).mark() for cells in marked} - {None}
    decimal = decimal or (shown.pop() if len(shown) == 1 else None)
    # The columns of a wide table share their texts.
    is_missing = cache(is_missing_value)
    is_number = cache(partial(is_plain, decimal=decimal))
    number_columns, repetitive, packed = {}, set(), set()
    for position, column in enumerate(columns):
        progress.check()
        texts = set(column) - {""}
        missing = frozenset(filter(is_missing, texts))
        values = texts - missing
        if values and all(map(is_number, values)) and not _may_be_codes(values):
            number_columns[position] = missing - ZERO_LIKE
        elif 2 * len(values) < len(rows):
            repetitive.add(position)
        elif all(len(text.encode(errors="replace")) < 0.75 * PACKED_BYTES for text in texts):
            packed.add(position)
    named = max((position + 1 for position, name in enumerate(header.names) if name), default=0)
    least_fields = named or min(map(len, rows), default=1)
    return Layout(
        separator, width, least_fields, decimal, number_columns, frozenset(repetitive), frozenset(packed)
    )


def _may_be_codes(values: set[str]) -> bool:
    """Then the spelling is kept. A program writes 2.50 only where it gives every number two decimals."""
    decimals = [text.partition(".")[2] for text in values]
    is_uneven = len(set(map(len, decimals))) > 1 and any(own[1:].endswith("0") for own in decimals)
    return is_uneven or bool(code_like(list(values)))


def _parse_on_threads(texts: Iterator[str], layout: Layout, progress: Progress) -> Iterator[Block]:
    """Blocks in file order. Only a few are read ahead, which bounds both memory and the wait on Cancel."""
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    pending: deque[Future[Block]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for text in filter(None, texts):
            pending.append(pool.submit(parse_quickly, text, layout))
            if len(pending) > threads:
                yield _awaited(pending.popleft(), progress)
        while pending:
            yield _awaited(pending.popleft(), progress)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _awaited(future: Future[Block], progress: Progress) -> Block:
    while not wait([future], timeout=0.02).done:
        progress.check()
    return future.result()


def _gather(
    blocks: Iterator[Block], header: Header, layout: Layout, expected_rows: int, progress: Progress
) -> tuple[Table, Indices]:
    """The table, and the numbers of its short rows."""
    # An estimate from the first rows can be far out, so it reserves memory only within reason.
    reserved = min(expected_rows, 200_000_000 // layout.width)
    builders = [CellsBuilder(reserved, progress) for _ in range(layout.width)]
    first = following = header.rows_above_data + 1
    short_rows: list[int] = []
    packed: dict[int, list[Packed]] = {column: [] for column in layout.packed_columns}
    for block in blocks:
        progress.report("Reading the file", min((following - first) / expected_rows, 1.0))
        if block.unclosed_row is not None:
            raise _unclosed(following + block.unclosed_row)
        if block.overlong_row is not None:
            raise _overlong(following + block.overlong_row, header, layout)
        check_size(following - first + block.rows, layout.width)
        for builder, cells in zip(builders, block.columns, strict=True):
            progress.check()
            builder.add(cells)
        for column, parts in packed.items():
            parts.append(block.packed.get(column, np.zeros(block.rows, "S1")))
        short_rows += [following + row for row in block.short_rows]
        following += block.rows
    columns = [
        own.finish_with(*unpacked(np.concatenate(packed.pop(at)), progress))
        if at in packed
        else own.finish(layout.number_columns.get(at, frozenset()))
        for at, own in enumerate(builders)
    ]
    table = header.over(columns)
    table.decimal, table.separator = layout.decimal, layout.separator
    return table, np.array(short_rows, np.intp)


def _unclosed(row: int) -> InputError:
    return InputError(
        f'A quotation mark (") in row {row} is not closed, so what follows would be read as part of one '
        "cell. Close it or remove it. If it is a ditto mark, type the value that it stands for."
    )


def _overlong(row: int, header: Header, layout: Layout) -> InputError:
    name = SEPARATOR_NAMES.get(layout.separator, f"“{layout.separator}”")
    above = "the rows above" if header.row == NO_HEADER else f"the header in row {header.row}"
    return InputError(
        f"Row {row} has more cells than the {len(header.names)} of {above}. Put quotation marks round any "
        f"value that holds a {name}, or choose another --separator or --header-row."
    )


def _report_short_rows(table: Table, short_rows: Indices, separator: str) -> None:
    short_rows = short_rows[np.isin(short_rows, table.row_numbers)] if len(short_rows) else short_rows
    if not len(short_rows):
        return
    for cells in (cells for cells in table.columns if separator in cells.texts):
        rows = table.row_numbers[cells.codes == cells.texts.index(separator)]
        if len(rows := np.intersect1d(rows, short_rows)):  # two ditto marks side by side
            raise _unclosed(int(rows[0]))
    if separator == " ":
        raise InputError(
            f"There are too few values in {rows_phrase(short_rows)}, and spaces do not show which are "
            "missing. Write NA for each missing value."
        )
    table.notes.append(
        f"There are fewer cells than columns in {rows_phrase(short_rows)}; the rest are read as missing."
    )
