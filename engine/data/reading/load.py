"""Reading a file or pasted text into a dataset."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from engine.data.dataset import Dataset
from engine.data.reading.cells import type_columns
from engine.data.reading.delimited import read_delimited
from engine.data.reading.dialect import find_encoding
from engine.data.reading.formats import OLD_WORKBOOK, TEXT, ZIPPED_WORKBOOK, file_format
from engine.data.reading.labelled import read_labelled
from engine.data.reading.options import DATE_ORDER_NAMES, DECIMAL_NAMES, SEPARATOR_NAMES, ReadOptions
from engine.data.reading.table import Table
from engine.data.reading.totals import find_totals
from engine.data.reading.workbook import read_workbook, sheet_names, unpacked_size
from engine.errors import InputError
from engine.progress import Progress
from engine.wording import quoted

Result = TypeVar("Result")

_WORKBOOKS = (ZIPPED_WORKBOOK, OLD_WORKBOOK)
PREVIEW_ROWS = 1_000
_QUICK_BYTES = 2_000_000
"""Up to this unpacked size, a library reads a file too quickly to stall the window."""


@dataclass(frozen=True)
class Reading:
    dataset: Dataset
    options: ReadOptions
    """As decided. Reading again with them gives the same dataset."""
    sheets: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        """What was decided, in one line."""
        options = self.options
        parts = []
        if options.sheet:
            parts.append(f"sheet {quoted(options.sheet)}")
        if options.header_row is not None:
            parts.append(f"header in row {options.header_row}" if options.header_row else "no header")
        if options.separator:
            parts.append(f"{SEPARATOR_NAMES.get(options.separator, quoted(options.separator))}-separated")
        if options.decimal:
            parts.append(f"decimal {DECIMAL_NAMES[options.decimal]}")
        if options.date_order:
            parts.append(f"dates {DATE_ORDER_NAMES[options.date_order]}")
        if options.encoding:
            parts.append(options.encoding.upper().removesuffix("-SIG"))
        line = ", ".join(parts) or "names and labels as stored in the file"
        return line[0].upper() + line[1:]


def read_file(path: Path, options: ReadOptions, progress: Progress) -> Reading:
    return _read_path(path, options, None, progress)


def preview(path: Path, options: ReadOptions, progress: Progress) -> Reading:
    """The first rows only, so a question that they raise may be settled by later ones."""
    return _read_path(path, options, PREVIEW_ROWS, progress)


def read_text(text: str, name: str, options: ReadOptions, progress: Progress) -> Reading:
    stream = io.StringIO(text, newline=None)
    table, decided = read_delimited(stream, len(text), options, None, progress)
    return _finish(name, table, options, replace(decided, sheet=None, encoding=None), progress)


def list_sheets(path: Path, progress: Progress) -> tuple[str, ...]:
    """For choosing another sheet when one cannot be read. Only workbooks have any."""
    with _plain_file_errors(path):
        found = file_format(path)
        if found not in _WORKBOOKS:
            return ()
        return _without_stalling(partial(sheet_names, path), path, found, progress)


def _read_path(path: Path, options: ReadOptions, row_limit: int | None, progress: Progress) -> Reading:
    with _plain_file_errors(path):
        found = file_format(path)
        if found == TEXT:
            return _read_text_file(path, options, row_limit, progress)
        work = partial(_read_with_library, path, found, options, row_limit)
        return _without_stalling(work, path, found, progress)


@contextmanager
def _plain_file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"There is no file called “{path}”.") from error
    except OSError as error:
        advice = "Check that you may read it, and that no other program has it open."
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir would raise the same error again)
            advice = "It is a folder: choose a file in it."
        raise InputError(f"“{path}” could not be opened ({error.strerror}). {advice}") from error


def _without_stalling(
    work: Callable[[Progress], Result], path: Path, found: str, progress: Progress
) -> Result:
    size = unpacked_size(path) if found == ZIPPED_WORKBOOK else path.stat().st_size
    if size <= _QUICK_BYTES:
        return work(progress)
    from engine.data.reading.child import run_in_child

    return run_in_child(work, progress)


def _read_text_file(path: Path, options: ReadOptions, row_limit: int | None, progress: Progress) -> Reading:
    encoding = options.encoding or find_encoding(path, progress)
    try:
        "".encode(encoding)
    except (LookupError, ValueError) as error:
        raise InputError(f"{quoted(encoding)} is not an encoding. Try utf-8, cp1252 or utf-16.") from error
    try:
        with path.open(encoding=encoding) as stream:
            table, decided = read_delimited(stream, path.stat().st_size, options, row_limit, progress)
    except UnicodeError as error:
        raise InputError(
            f"The file is not all {encoding.upper()} text. Name its encoding with --encoding, such as "
            "cp1252, or save it again as CSV UTF-8."
        ) from error
    return _finish(path.name, table, options, replace(decided, sheet=None, encoding=encoding), progress)


def _read_with_library(
    path: Path, found: str, options: ReadOptions, row_limit: int | None, progress: Progress
) -> Reading:
    if found in _WORKBOOKS:
        table, decided, sheets = read_workbook(path, options, row_limit, progress)
        decided = replace(decided, separator=None, encoding=None)
        return replace(_finish(path.name, table, options, decided, progress), sheets=sheets)
    options = replace(options, sheet=None, header_row=None, separator=None)
    dataset = read_labelled(path, found, options, row_limit, progress)
    if not dataset.n_rows:
        raise InputError("The file names its columns, but has no rows of data.")
    return Reading(dataset, options)


def _finish(
    name: str, table: Table, options: ReadOptions, decided: ReadOptions, progress: Progress
) -> Reading:
    """`options` are the user's own, so that answering a question does not also fix what was detected."""
    if not len(table.row_numbers):
        raise InputError("The file has a header but no rows of data.")
    typed = type_columns(table, options, progress)
    totals, notes = find_totals(typed.columns, table.row_numbers, options, progress)
    if totals.all():
        raise InputError("The file has totals but no rows of data.")
    if totals.any():
        # Their labels were levels or bad cells, and may have swayed a column's kind.
        del typed
        table.drop(totals, progress)
        typed = type_columns(table, options, progress)
    notes = [*table.notes, *notes, *typed.notes]
    dataset = Dataset(name, tuple(typed.columns), table.row_numbers, notes=tuple(notes))
    return Reading(
        dataset, replace(decided, decimal=typed.options.decimal, date_order=typed.options.date_order)
    )
