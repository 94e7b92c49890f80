"""Reading a file or pasted text into a dataset."""

import io
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from engine.data.dataset import Dataset
from engine.data.reading.cells import Typing
from engine.data.reading.delimited import read_delimited
from engine.data.reading.dialect import find_encoding
from engine.data.reading.doubts import answered, doubt_about
from engine.data.reading.formats import OLD_WORKBOOK, TEXT, ZIPPED_WORKBOOK, file_format
from engine.data.reading.labelled import read_labelled
from engine.data.reading.options import ANSWERS, DECIMAL_NAMES, SEPARATOR_NAMES, Ambiguous, Doubt, ReadOptions
from engine.data.reading.table import Table
from engine.data.reading.totals import find_totals
from engine.data.reading.workbook import read_workbook, sheet_names, unpacked_size
from engine.errors import InputError
from engine.progress import Progress
from engine.wording import quoted, quoted_list, rows_phrase

Result = TypeVar("Result")

_WORKBOOKS = (ZIPPED_WORKBOOK, OLD_WORKBOOK)
_ACCENTED = re.compile(r"\S*[^\x00-\x7f]\S*").findall
_SHOWN_WORDS = 4
_QUICK_BYTES = 2_000_000
"""Up to this unpacked size, a library reads a file too quickly to stall the window."""
_QUICK_TEXT_BYTES = 150_000_000
"""The same for finding a text file's encoding."""


@dataclass(frozen=True)
class Reading:
    dataset: Dataset
    options: ReadOptions
    """As decided. Reading again with them gives the same dataset."""
    sheets: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    """All of the file's questions, with those that the options answer."""
    accented: tuple[str, ...] = ()
    """A few words as they were read from a file that is not Unicode, whose encoding is a guess."""

    @property
    def open_doubts(self) -> list[Doubt]:
        return [doubt for doubt in self.doubts if not self.options.answer(doubt.topic, doubt.column)]

    def ask_about(self, names: Collection[str], options: ReadOptions) -> None:
        """Raise the open questions about these columns, which are about to be used."""
        folded = set(map(str.casefold, names))
        if doubts := [doubt for doubt in self.open_doubts if doubt.column.casefold() in folded]:
            raise Ambiguous(doubts, options)

    @property
    def summary(self) -> str:
        """What was decided, in one line."""
        options = self.options
        parts = [f"sheet {quoted(options.sheet)}"] if options.sheet else []
        if options.header_row is not None:
            parts.append(f"header in row {options.header_row}" if options.header_row else "no header")
        if options.separator:
            parts.append(f"{SEPARATOR_NAMES.get(options.separator, quoted(options.separator))}-separated")
        if options.decimal:
            parts.append(f"decimal {DECIMAL_NAMES[options.decimal]}")
        if options.encoding:
            parts.append(options.encoding.upper().removesuffix("-SIG"))
        line = ", ".join(parts) or "names and labels as stored in the file"
        return line[0].upper() + line[1:]


def read_file(path: Path, options: ReadOptions, progress: Progress) -> Reading:
    """Raises `Ambiguous` if it is in doubt which rows are data. A question about a column stays with it."""
    return _with_rows_settled(preview(path, options, progress), options)


def preview(path: Path, options: ReadOptions, progress: Progress) -> Reading:
    """The whole file, as typed wherever a question is open."""
    with _plain_file_errors(path):
        if (found := file_format(path)) == TEXT:
            return _read_text_file(path, options, progress)
        return _without_stalling(partial(_read_with_library, path, found, options), path, found, progress)


def read_text(text: str, name: str, options: ReadOptions, progress: Progress) -> Reading:
    table, decided = read_delimited(io.StringIO(text, newline=None), len(text), options, progress)
    reading = _finish(name, table, replace(decided, sheet=None, encoding=None), progress)
    return _with_rows_settled(reading, options)


def list_sheets(path: Path, progress: Progress) -> tuple[str, ...]:
    """For choosing another sheet when one cannot be read. Only workbooks have any."""
    with _plain_file_errors(path):
        if (found := file_format(path)) not in _WORKBOOKS:
            return ()
        return _without_stalling(partial(sheet_names, path), path, found, progress)


def _with_rows_settled(reading: Reading, options: ReadOptions) -> Reading:
    if urgent := [doubt for doubt in reading.open_doubts if not doubt.can_wait]:
        raise Ambiguous(urgent, options)
    return reading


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
    is_quick = (size <= _QUICK_TEXT_BYTES or not progress.is_shown) if found == TEXT else size <= _QUICK_BYTES
    if is_quick:
        return work(progress)
    from engine.data.reading.child import run_in_child

    return run_in_child(work, progress)


def _read_text_file(path: Path, options: ReadOptions, progress: Progress) -> Reading:
    encoding = options.encoding or _without_stalling(partial(find_encoding, path), path, TEXT, progress)
    try:
        "".encode(encoding)
    except (LookupError, ValueError) as error:
        raise InputError(f"{quoted(encoding)} is not an encoding. Try utf-8, cp1252 or utf-16.") from error
    try:
        with path.open(encoding=encoding) as stream:
            table, decided = read_delimited(stream, path.stat().st_size, options, progress)
    except UnicodeError as error:
        raise InputError(
            f"The file is not all {encoding.upper()} text. Name its encoding with --encoding, such as "
            "cp1252, or save it again as CSV UTF-8."
        ) from error
    reading = _finish(path.name, table, replace(decided, sheet=None, encoding=encoding), progress)
    if encoding.lower().startswith(("utf", "ascii")):
        return reading
    texts = chain(table.names, *(cells.texts for cells in table.columns))
    found = islice((word for text in texts if not text.isascii() for word in _ACCENTED(text)), 1_000)
    words, dataset = tuple(dict.fromkeys(found))[:_SHOWN_WORDS], reading.dataset
    if words and not options.encoding:
        note = f"The file is not Unicode, so its encoding is a guess. Check {quoted_list(words)}."
        dataset = replace(dataset, notes=(*dataset.notes, note))
    return replace(reading, dataset=dataset, accented=words)


def _read_with_library(path: Path, found: str, options: ReadOptions, progress: Progress) -> Reading:
    if found in _WORKBOOKS:
        table, decided, sheets = read_workbook(path, options, progress)
        decided = replace(decided, separator=None, encoding=None)
        return replace(_finish(path.name, table, decided, progress), sheets=sheets)
    options = replace(options, sheet=None, header_row=None, separator=None)
    return _with_answers(read_labelled(path, found, options, progress), options, [], progress)


def _finish(name: str, table: Table, options: ReadOptions, progress: Progress) -> Reading:
    if not len(table.row_numbers):
        raise InputError("The file has a header but no rows of data.")
    typed = Typing(table, options, progress)
    totals, doubts = find_totals(typed.columns, table.row_numbers, options, progress)
    if totals.all():
        raise InputError("The file has totals but no rows of data.")
    if totals.any():
        table.notes.append(f"Left out as totals, not observations: {rows_phrase(table.row_numbers[totals])}.")
        # Their labels were levels or bad cells, and may have swayed a column's kind.
        del typed
        table.drop(totals, progress)
        typed = Typing(table, options, progress)
    dataset = Dataset(name, tuple(typed.columns), table.row_numbers, notes=(*table.notes, *typed.notes))
    return _with_answers(dataset, replace(options, decimal=typed.decimal), [*table.doubts, *doubts], progress)


def _with_answers(dataset: Dataset, options: ReadOptions, doubts: list[Doubt], progress: Progress) -> Reading:
    """Apply the answers about columns. Each column keeps those of its doubts that are real and still open."""
    columns, notes = [], list(dataset.notes)
    for column in dataset.columns:
        waiting = []
        for topic in column.doubts:
            progress.check()
            if doubt := doubt_about(column, topic, dataset.row_numbers):
                doubts.append(doubt)
                if answer := options.answer(topic, column.name):
                    column = answered(column, topic, answer)
                    notes.append(f"Chosen for {quoted(column.name)}: {ANSWERS[topic][answer]}.")
                else:
                    waiting.append(topic)
        columns.append(replace(column, doubts=tuple(waiting)))
    dataset = replace(dataset, columns=tuple(columns), notes=tuple(notes))
    return Reading(dataset, options, doubts=tuple(doubts))
