"""Writing an Excel workbook.

XlsxWriter makes everything but the cells. It is slow at those, so they are made here, a column at a time.
"""

import io
import re
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from zipfile import ZIP64_LIMIT, ZIP_DEFLATED, ZipFile

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from engine.data.dataset import Column, Kind
from engine.data.digits import exact_digits
from engine.data.numbering import whole_codes
from engine.data.reading.dates import EXCEL_EPOCH

_SHEET = "xl/worksheets/sheet1.xml"
_FIRST_EXCEL_DAY = 61
"""1 March 1900. Excel has no dates before 1900, and believes in a 29 February of that year."""
_MOST_MARKUP_BYTES = 90
_MOST_CHARACTER_BYTES = 7
_CODED = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})").sub
"""What XML cannot hold is written as _x001F_, and so is the start of a text that only looks like that."""


def write_workbook(columns: Sequence[Column], blocks: Iterator[range], path: Path) -> None:
    empty, heading, styles = _empty_workbook(columns)
    letters = [xl_col_to_name(place) for place in range(len(columns))]
    corner = f"{letters[-1]}{len(columns[0].values) + 1}"
    before, after = re.split("<sheetData>.*</sheetData>", empty.read(_SHEET).decode())
    before = re.sub('(?<=<dimension ref=")[^"]*', f"A1:{corner}", before)
    names = (f'<c r="{at}1" s="{heading}{_text(own.name)}' for at, own in zip(letters, columns, strict=True))
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name in empty.namelist():
            if name != _SHEET:
                archive.writestr(name, empty.read(name))
        # Some programs cannot open the zip format's variant for huge files, so it is used only if need be.
        with archive.open(_SHEET, "w", force_zip64=_most_bytes(columns) > ZIP64_LIMIT) as sheet:
            sheet.write(f'{before}<sheetData><row r="1">{"".join(names)}</row>'.encode())
            for rows in blocks:
                sheet.write(_rows(columns, letters, styles, rows).encode())
            sheet.write(f"</sheetData>{after}".encode())


def _empty_workbook(columns: Sequence[Column]) -> tuple[ZipFile, int, list[int]]:
    """With the numbers of the heading's style and of each column's."""
    packed = io.BytesIO()
    with Workbook(packed, {"in_memory": True}) as book:
        book.calc_on_load = False  # there are no formulas, and a reader need not look for any
        sheet = book.add_worksheet("Data")
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, bold := book.add_format({"bold": True}))
        day, moment = (book.add_format({"num_format": own}) for own in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
        styles = []
        for place, column in enumerate(columns):
            style, width = None, 11
            if column.kind is Kind.DATE:
                has_times = (np.floor(column.values) < column.values).any()
                style, width = moment if has_times else day, 19
            sheet.set_column(place, place, min(max(len(column.name) + 2, width), 40), style)
            styles.append(style)
    return ZipFile(packed), bold.xf_index, [style.xf_index if style else 0 for style in styles]


def _most_bytes(columns: Sequence[Column]) -> float:
    characters = 0
    for column in columns:
        characters += len(column.name) + sum(map(len, column.bad_cells.values()))
        if column.kind is Kind.CATEGORY:
            lengths = np.fromiter(map(len, column.levels), np.int64)
            characters += int(lengths[column.values[~np.isnan(column.values)].astype(np.intp)].sum())
    cells = (len(columns) + 1) * (len(columns[0].values) + 1)
    return _MOST_MARKUP_BYTES * cells + _MOST_CHARACTER_BYTES * characters


def _rows(columns: Sequence[Column], letters: list[str], styles: list[int], rows: range) -> str:
    """Each row is its opening, three pieces for each cell, and its end."""
    pieces = np.empty((len(rows), len(columns) + 2, 3), object)
    numbers = np.array([str(row + 2) for row in rows], object)
    pieces[:, 0], pieces[:, -1] = ('<row r="', "", '">'), ("</row>", "", "")
    pieces[:, :-1, 1] = numbers[:, None]
    for place, column in enumerate(columns):
        pieces[:, place + 1, 0] = f'<c r="{letters[place]}'
        pieces[:, place + 1, 2] = _cells(column, styles[place], rows)
    pieces[pieces[:, :, 2] == None] = ""  # noqa: E711 (element by element)
    return "".join(pieces.ravel().tolist())


def _cells(column: Column, style: int, rows: range) -> Sequence[str | None]:
    """What follows each cell's address. None is an empty cell."""
    values = column.values[rows.start : rows.stop]
    if column.kind is Kind.CATEGORY:
        codes = whole_codes(values).tolist()
        texts = {code: _text(column.levels[code]) for code in set(codes) - {-1}}
        return list(map(texts.get, codes))
    if column.kind is Kind.DATE:
        values = np.where(values + EXCEL_EPOCH >= _FIRST_EXCEL_DAY, values + EXCEL_EPOCH, np.nan)
    start = f'" s="{style}"><v>' if style else '"><v>'
    cells: list[str | None] = [f"{start}{digits}</v></c>" for digits in exact_digits(values)]
    for offset in np.flatnonzero(~np.isfinite(values)).tolist():
        text = column.text(rows[offset])
        cells[offset] = _text(text) if text else None
    return cells


def _text(text: str) -> str:
    """A cell of this type is never taken for a formula or a number."""
    content = _CODED(lambda match: f"_x{ord(match[0]):04X}_", escape(text, quote=False))
    spaces = "" if text == text.strip() else ' xml:space="preserve"'
    return f'" t="inlineStr"><is><t{spaces}>{content}</t></is></c>'
