"""Excel and OpenDocument workbooks, and formulas that a script saved in them without their results."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

import python_calamine as calamine

from engine.data.limits import MAX_SHEET_CELLS, check_size, check_unpacked_size
from engine.data.reading.header import SAMPLE_ROWS, Row, find_header, holds_values
from engine.data.reading.options import ReadOptions
from engine.data.reading.table import CellsBuilder, Table, block_from, cell_text
from engine.data.reading.tidy import cut_other_tables, tidy
from engine.errors import InputError
from engine.progress import Progress
from engine.wording import quoted, quoted_list

_BLOCK_CELLS = 100_000
_SURELY_A_TABLE = 20
_UNREADABLE = (
    "The file is not a workbook, or it is damaged or incomplete. Unpack it if it is an archive, remove its "
    "password if it has one, or download or save it again."
)
_TOO_MANY_CELLS = (
    f"A sheet spans more than {MAX_SHEET_CELLS:,} cells, which is the most that Countwise reads. "
    "Delete any stray cell far from the table, or save the table as CSV."
)
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_PIECE_BYTES = 1 << 20
_FORMULA = re.compile(rb'<c r="(\w+)"([^>]*)><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v>([^<]*)</v>|<v ?/>)?</c>')

Span = tuple[tuple[int, int], tuple[int, int]]


def unpacked_size(path: Path) -> int:
    """Refuses a zip file that is cut short or too large. Whether it is a workbook is for calamine to say."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile as error:
        raise InputError(_UNREADABLE) from error
    if any(member.filename == "project.json" for member in members):
        raise InputError("The file is a Countwise project, not a table. Open it, or use “countwise run”.")
    size = sum(member.file_size for member in members)
    check_unpacked_size(size)
    return size


def read_workbook(
    path: Path, options: ReadOptions, progress: Progress
) -> tuple[Table, ReadOptions, tuple[str, ...]]:
    """The table, the options with its sheet and header row, and the names of all sheets."""
    with _open_workbook(path, progress) as book:
        sheets = _worksheets(book)
        names = tuple(meta.name for meta in sheets)
        visible = [meta.name for meta in sheets if meta.visible == calamine.SheetVisibleEnum.Visible]
        wanted = cell_text(options.sheet).casefold()
        named = [name for name in names if cell_text(name).casefold() == wanted][:1]
        if wanted and not named:
            raise InputError(f"There is no sheet {quoted(wanted)}, only {', '.join(map(quoted, names))}.")
        candidates = named or visible or names
        sheet = _likeliest(book, candidates, progress)
        refuse_uncalculated(path, sheet.name, progress)
        table, header_row = _read_sheet(sheet, options, progress)
    _fill_merged(table, _merged_ranges(path, sheet, progress))
    cut_other_tables(table, options, progress)
    tidy(table, progress)
    if others := [name for name in candidates if name != sheet.name]:
        table.notes.insert(0, f"Read the sheet {quoted(sheet.name)}, and not {quoted_list(others)}.")
    return table, replace(options, sheet=sheet.name, header_row=header_row), names


def sheet_names(path: Path, progress: Progress) -> tuple[str, ...]:
    with _open_workbook(path, progress) as book:
        return tuple(meta.name for meta in _worksheets(book))


@contextmanager
def _open_workbook(path: Path, progress: Progress) -> Iterator[calamine.CalamineWorkbook]:
    progress.report("Opening the workbook")
    try:
        # Given an open file, calamine goes by the content and not by the name's ending.
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            yield book
    except calamine.CalamineError as error:
        raise InputError(_TOO_MANY_CELLS if "Cell limit" in str(error) else _UNREADABLE) from error
    except OverflowError as error:
        raise InputError("A cell formatted as a duration is far too large for one. Correct it.") from error


def _worksheets(book: calamine.CalamineWorkbook) -> list[calamine.SheetMetadata]:
    return [meta for meta in book.sheets_metadata if meta.typ == calamine.SheetTypeEnum.WorkSheet]


def _likeliest(
    book: calamine.CalamineWorkbook, names: Sequence[str], progress: Progress
) -> calamine.CalamineSheet:
    """The first sheet with a sizeable table of values, and failing that the largest."""
    best, best_rank = None, (False, 0)
    for name in names:
        progress.report(f"Opening the sheet {quoted(name)}")
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        except calamine.MergedCellsNotSupported:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        check_size(sheet.height, sheet.width)
        top = _top(sheet, SAMPLE_ROWS)
        rank = (holds_values(top), sum(bool(text) for row in top for text in row))
        if rank[0] and sum(map(any, top)) > _SURELY_A_TABLE:
            return sheet
        if rank > best_rank:
            best, best_rank = sheet, rank
    if best is None:
        raise InputError(f"There are no data in {quoted_list(names) if names else 'the file'}: it is empty.")
    return best


def _merged_ranges(path: Path, sheet: calamine.CalamineSheet, progress: Progress) -> list[Span]:
    try:
        return sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:  # in OpenDocument
        with zipfile.ZipFile(path) as archive:
            content = archive.read("content.xml")
    ranges: list[Span] = []
    name, row, column = "", 0, 0
    events = (
        ElementTree.iterparse(io.BytesIO(content), ("start", "end")) if b"rows-spanned" in content else ()
    )
    for event, element in events:
        tag = element.tag.removeprefix(_ODS)
        if (event, tag) == ("start", "table"):
            name, row = element.get(f"{_ODS}name"), 0
        elif (event, tag) == ("end", "table-row"):
            row, column = row + int(element.get(f"{_ODS}number-rows-repeated", 1)), 0
            element.clear()
            progress.check()
        elif event == "end" and tag.endswith("table-cell"):
            down, across = (int(element.get(f"{_ODS}number-{way}-spanned", 1)) for way in ("rows", "columns"))
            if down > 1 and name == sheet.name:
                ranges.append(((row, column), (row + down - 1, column + across - 1)))
            column += int(element.get(f"{_ODS}number-columns-repeated", 1))
    return ranges


def _fill_merged(table: Table, ranges: list[Span]) -> None:
    """A cell merged down several rows is stored in the first, but is seen to belong to them all."""
    first = int(table.row_numbers[0]) - 1 if len(table.row_numbers) else 0
    filled = {}
    for (top, left), (bottom, right) in ranges:
        if left == right < len(table.names) and 0 <= top - first < len(table.row_numbers) and bottom > top:
            cells = table.columns[left]
            for stored in (cells.numbers, cells.codes):
                if stored is not None:
                    stored[top - first : bottom - first + 1] = stored[top - first]
            filled[left] = table.names[left]
    if filled:
        names = quoted_list(list(filled.values()))
        table.notes.append(f"In {names}, a cell merged down several rows gives its value to each of them.")


def _rows(sheet: calamine.CalamineSheet) -> Iterator[Sequence[object]]:
    """From row 1 and column A."""
    if sheet.start is None:
        return iter(())
    margin = [""] * sheet.start[1]
    return ([*margin, *row] for row in sheet.iter_rows()) if margin else sheet.iter_rows()


def _top(sheet: calamine.CalamineSheet, count: int) -> list[Row]:
    first_row = sheet.start[0] if sheet.start else 0
    return [list(map(cell_text, row)) for row in islice(_rows(sheet), first_row + count)]


def _read_sheet(sheet: calamine.CalamineSheet, options: ReadOptions, progress: Progress) -> tuple[Table, int]:
    header = find_header(_top(sheet, (options.header_row or 0) + SAMPLE_ROWS), options)
    rows = islice(_rows(sheet), header.rows_above_data, None)
    builders = [CellsBuilder(sheet.height, progress) for _ in header.names]
    done, durations = 0, dict[str, None]()
    while block := list(islice(rows, 1 + _BLOCK_CELLS // len(builders))):
        progress.report("Reading the sheet", min(done / sheet.height, 1.0))
        for name, builder, column in zip(header.names, builders, zip(*block, strict=True), strict=True):
            if not done and datetime.timedelta in map(type, column):
                durations[name] = None
            builder.add(block_from(column))
        done += len(block)
    table = header.over([builder.finish() for builder in builders])
    if durations:
        table.notes.append(f"In {quoted_list(list(durations))}, durations are read as hours.")
    return table, header.row


def refuse_uncalculated(path: Path, sheet: str, progress: Progress) -> None:
    """openpyxl leaves each result empty, and XlsxWriter makes each 0."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if not (member := _awaiting_calculation(archive, sheet)):
            return
        first, rest, any_result = b"", b"", False
        with archive.open(member) as file:
            while piece := file.read(_PIECE_BYTES):
                progress.check()
                cells, _, rest = (rest + piece).rpartition(b"</row>")
                for cell, attributes, result in _FORMULA.findall(cells) if b"<f" in cells else ():
                    if not result and b'"str"' not in attributes:
                        raise _refusal(cell)
                    first, any_result = first or cell, any_result or result != b"0"
    if first and not any_result:
        raise _refusal(first)


def _awaiting_calculation(archive: zipfile.ZipFile, sheet: str) -> str | None:
    """The sheet's member of the archive, if the workbook asks to be calculated when it is opened."""
    try:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    except (KeyError, ElementTree.ParseError, zipfile.BadZipFile):
        return None
    if book.find("{*}calcPr[@fullCalcOnLoad='1']") is None:
        return None
    entries = (entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    ids = {value for entry in entries for key, value in entry.items() if key.endswith("}id")}
    targets = tuple(link.get("Target", "").lstrip("/") for link in links if link.get("Id") in ids)
    return next((name for name in archive.namelist() if name.endswith(targets)), None)


def _refusal(cell: bytes) -> InputError:
    return InputError(
        f"Cell {cell.decode()} holds a formula whose result was not saved with it. "
        "Open the workbook in a spreadsheet program, let it recalculate, and save it again."
    )
