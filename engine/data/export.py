"""The data as a workbook or CSV file, in which text stays text."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from engine.arrays import Indices
from engine.atomic import replacing
from engine.data.dataset import Column, Dataset, Kind
from engine.data.digits import exact_digits
from engine.errors import InputError
from engine.progress import Progress

EXCEL_ROWS = 1_048_575
"""Below the header."""
EXCEL_COLUMNS = 16_384
EXCEL_CHARACTERS = 32_767
FILTER_COLUMN = "passes_filter"

_CELLS_AT_ONCE = 20_000
_TEXTS_KEPT = 100_000
_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
_NEEDS_QUOTES = {",": re.compile(r'[",;\t\r\n]'), "\t": re.compile(r'["\t\r\n]')}


def export_data(dataset: Dataset, extra: Sequence[Column], path: Path, progress: Progress) -> None:
    """Write every row, with the `extra` columns (one value for each row) after the data's own."""
    columns = list(dataset.columns)
    if dataset.included is not None:
        extra = [Column(FILTER_COLUMN, Kind.COUNT, dataset.included.astype(np.float64)), *extra]
    for column in extra:
        name = column.name
        while name.casefold() in {taken.name.casefold() for taken in columns}:
            name += "_new"
        columns.append(replace(column, name=name))
    blocks = _blocks(dataset.n_rows, len(columns), f"Exporting {path.name}", progress)
    if is_workbook := path.suffix.lower() == ".xlsx":
        _check_fits_excel(columns, dataset.n_rows)
    check_export_name(path)
    with replacing(path) as draft:
        if is_workbook:
            from engine.data.xlsx import write_workbook

            write_workbook(columns, blocks, draft)
        else:
            _write_csv(columns, blocks, draft)
        progress.check()


def check_export_name(path: Path) -> None:
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise InputError(f"Data are exported as .xlsx or .csv, and “{path.name}” is neither.")


def clipboard_text(columns: Sequence[Column], rows: Indices, with_names: bool, progress: Progress) -> str:
    """Cells with tabs between them, as a spreadsheet pastes them."""
    pieces = ["\t".join(_field(column.name, "\t") for column in columns)] if with_names else []
    lines_of = _line_maker(columns, "\t")
    for block in _blocks(len(rows), len(columns), "Copying", progress):
        pieces.append("\n".join(lines_of(rows[block.start : block.stop])))
    return "\n".join(pieces)


def _blocks(n_rows: int, n_columns: int, message: str, progress: Progress) -> Iterator[range]:
    step = max(1, _CELLS_AT_ONCE // n_columns)
    for start in range(0, n_rows, step):
        progress.report(message, start / n_rows)
        yield range(start, min(start + step, n_rows))


def _write_csv(columns: Sequence[Column], blocks: Iterator[range], path: Path) -> None:
    lines_of = _line_maker(columns, ",")
    # Without the byte-order mark, Excel misreads everything but ASCII.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        file.write(",".join(_field(column.name, ",") for column in columns) + "\r\n")
        for rows in blocks:
            lines = lines_of(np.arange(rows.start, rows.stop))
            # Readers skip an empty line, which is what a lone missing cell would make.
            file.write("".join([(line or '""') + "\r\n" for line in lines]))


def _line_maker(columns: Sequence[Column], separator: str) -> Callable[[Indices], Iterator[str]]:
    @lru_cache(maxsize=_TEXTS_KEPT)
    def spell(column: Column, value: float) -> str:
        return "" if np.isnan(value) else _field(column.format(value), separator)

    def fields(column: Column, rows: Indices) -> list[str]:
        values = column.values[rows]
        if column.is_numeric:
            cells = exact_digits(values)
            for offset in np.flatnonzero(np.isinf(values)).tolist():
                cells[offset] = column.format(values[offset])
        else:
            distinct, places = np.unique(values, return_inverse=True)
            texts = [spell(column, value) for value in distinct.tolist()]
            cells = np.array(texts, dtype=object)[places].tolist()
        if column.bad_cells:
            for offset in np.flatnonzero(np.isnan(values)).tolist():
                cells[offset] = _field(column.text(int(rows[offset])), separator)
        return cells

    return lambda rows: map(separator.join, zip(*(fields(column, rows) for column in columns), strict=True))


def defused(text: str) -> str:
    """Plain text cannot mark a cell as text, so an apostrophe keeps a spreadsheet from running it."""
    return "'" + text if _FORMULA_START.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def _field(text: str, separator: str) -> str:
    text = defused(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES[separator].search(text) else text


def _check_fits_excel(columns: Sequence[Column], n_rows: int) -> None:
    texts = (text for column in columns for text in (column.name, *column.levels, *column.bad_cells.values()))
    for found, limit, unit in (
        (n_rows, EXCEL_ROWS, "rows"),
        (len(columns), EXCEL_COLUMNS, "columns"),
        (max(map(len, texts)), EXCEL_CHARACTERS, "characters in one cell"),
    ):
        if found > limit:
            raise InputError(
                f"These data have {found:,} {unit}, and Excel holds {limit:,}. Export them as CSV."
            )
