"""Stata, SPSS and SAS files, with their labels."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from engine.data.dataset import Column, Dataset, Kind
from engine.data.limits import check_size
from engine.data.reading.cells import Typing, numeric_kind
from engine.data.reading.options import ReadOptions
from engine.data.reading.stored_times import in_time
from engine.data.reading.table import Cells, Table, cell_text, cells_from
from engine.errors import InputError
from engine.progress import Progress
from engine.wording import joined, quoted

_NO_ANSWER = re.compile(
    r"refus|declin|do(?:n.?t| not) know|^missing|missing$|no (?:answer|response)|unknown|\bdk\b|^n/?a$"
    r"|not (?:applicable|asked|stated|answered|ascertained|available|known)|inapplicable",
    re.IGNORECASE,
).search
_RESERVED_CODE = re.compile(r"-\d+|9+[6-9]|8{2,}|7{2,}").fullmatch


def read_labelled(path: Path, file_type: str, options: ReadOptions, progress: Progress) -> Dataset:
    """`file_type` names one of pyreadstat's readers: dta, sav, por, sas7bdat or xport."""
    progress.report("Reading the file")
    data, meta = _read(path, file_type, options)
    names = list(data)
    if not (names and len(data[names[0]])):
        raise InputError("The file has no rows of data.")
    table = Table(names, [], np.arange(len(data[names[0]])) + 1, [])
    for name in names:
        cells = _without_declared_missing(name, data.pop(name), meta.missing_ranges, table.notes, progress)
        if (labels := meta.variable_value_labels.get(name)) and cells.codes is not None:
            spelt = [cell_text(labels.get(text, text)) or text for text in cells.texts]
            cells = cells_from([spelt[code] if code >= 0 else "" for code in cells.codes.tolist()], progress)
        table.columns.append(cells)
    typed = Typing(table, options, progress)
    notes = table.notes + typed.notes
    columns = []
    for column in typed.columns:
        labels = meta.variable_value_labels.get(column.name, {})
        codes = {float(code): cell_text(text) for code, text in labels.items() if not isinstance(code, str)}
        if column.is_numeric:
            column = in_time(column, file_type, meta.original_variable_types.get(column.name) or "", notes)
        if codes and column.is_numeric:
            column = _with_value_labels(column, codes, notes)
        columns.append(replace(column, label=cell_text(meta.column_names_to_labels.get(column.name))))
    return Dataset(path.name, tuple(columns), table.row_numbers, notes=tuple(notes))


def _read(path: Path, file_type: str, options: ReadOptions) -> tuple[Any, Any]:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{file_type}")
    arguments: dict[str, object] = {"output_format": "dict", "disable_datetime_conversion": True}
    if options.encoding and file_type != "por":
        arguments["encoding"] = options.encoding
    if file_type == "sav":
        arguments["user_missing"] = True
    try:
        _, meta = read(path, metadataonly=True, **arguments)
        check_size(meta.number_rows or 0, meta.number_columns)
        data, meta = read(path, **arguments)
        catalogues = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
        if file_type == "sas7bdat" and (catalogue := next(filter(Path.exists, catalogues), None)):
            formats = pyreadstat.read_sas7bcat(catalogue, output_format="dict")[1].value_labels
            meta.variable_value_labels = {
                name: formats[used] for name, used in meta.variable_to_label.items() if used in formats
            }
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"The file is damaged or incomplete, or its text needs another --encoding ({error})."
        ) from error
    return data, meta


def _without_declared_missing(
    name: str, values: Any, declared: Mapping[str, list[dict[str, Any]]], notes: list[str], progress: Progress
) -> Cells:
    """SPSS keeps codes such as 99 in the data, and declares them missing."""
    values = values.tolist() if isinstance(values, np.ndarray) else values
    ranges = [(bounds["lo"], bounds["hi"]) for bounds in declared.get(name, ())]
    found = {
        value
        for low, high in ranges
        for value in set(values)
        if isinstance(value, type(low)) and low <= value <= high
    }
    if found:
        codes = joined([cell_text(value) for value in sorted(found)], most=4)
        notes.append(f"In {quoted(name)}, codes that the file declares missing are read as missing: {codes}.")
        values = [None if value in found else value for value in values]
    return cells_from(values, progress)


def _with_value_labels(column: Column, labels: Mapping[float, str], notes: list[str]) -> Column:
    """A category where the labels name the values; numbers where they only mark a few of them."""
    observed = np.unique(column.values[~np.isnan(column.values)]).tolist()
    named = [code for code in observed if labels.get(code, "") not in ("", cell_text(code))]
    if not named:
        return column
    unnamed = sorted(set(observed) - set(named))
    doubtful = [
        code
        for code in named
        if _NO_ANSWER(labels[code])
        or (unnamed and _RESERVED_CODE(cell_text(code)) and not unnamed[0] - 1 <= code <= unnamed[-1] + 1)
    ]
    if not unnamed or len(named) - len(doubtful) > len(unnamed):
        names = [labels.get(code) or cell_text(code) for code in observed]
        if len(set(names)) < len(names):
            names = [f"{name} ({cell_text(code)})" for name, code in zip(names, observed, strict=True)]
        positions = np.where(np.isnan(column.values), np.nan, np.searchsorted(observed, column.values))
        return Column(column.name, Kind.CATEGORY, positions, tuple(names))
    shown = {code: f"{cell_text(code)} ({labels[code]})" for code in named}
    if kept := [shown[code] for code in named if code not in doubtful]:
        notes.append(
            f"{quoted(column.name)} stays numbers, as only some have labels: {joined(kept, most=4)}."
        )
    is_doubtful = np.isin(column.values, doubtful)
    bad_cells = {row: shown[column.values[row]] for row in np.flatnonzero(is_doubtful).tolist()}
    values = np.where(is_doubtful, np.nan, column.values)
    return Column(column.name, numeric_kind(values), values, bad_cells=bad_cells, doubts=("labelled",))
