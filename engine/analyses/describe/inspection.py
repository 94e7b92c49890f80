"""How a file was read, for people and as JSON."""

import numpy as np

from engine.data.dataset import Column, Dataset, Kind
from engine.report.document import Block, Document, Format, Heading, Notice, Paragraph, Row, Section, Table
from engine.report.fields import Record
from engine.wording import counted


def inspection_record(dataset: Dataset, read_as: str) -> Record:
    return {
        "rows": dataset.n_rows,
        "read_as": read_as,
        "columns": [_column_record(column) for column in dataset.columns],
        "notes": [*dataset.notes, *_flagged(dataset)],
    }


def inspection_document(dataset: Dataset, read_as: str) -> Document:
    fields = ("name", "kind", "missing", "mean", "levels")
    formats = (Format.TEXT, Format.TEXT, Format.INTEGER, Format.NUMBER, Format.INTEGER)
    headings = tuple(map(Heading, map(str.capitalize, fields), formats))
    records = map(_column_record, dataset.columns)
    rows = tuple(Row(tuple(record[field] for field in fields)) for record in records)
    blocks: list[Block] = [
        Paragraph(read_as),
        Table("Columns", headings, rows),
        *map(Notice, dataset.notes),
        *(Notice(text, "warning") for text in _flagged(dataset)),
    ]
    size = f"{counted(dataset.n_rows, 'row')} and {counted(len(dataset.columns), 'column')}"
    return Document(dataset.name, size, (Section("reading", "How the file was read", tuple(blocks)),))


def _column_record(column: Column) -> Record:
    is_blank = np.isnan(column.values)
    present = column.values[~is_blank] if is_blank.any() else column.values
    has_mean = column.is_numeric and present.size > 0 and bool(np.isfinite(present).all())
    return {
        "name": column.name,
        "kind": column.kind.value,
        "missing": len(column.values) - len(present) - len(column.bad_cells),
        "mean": float(np.sum(present / present.size)) if has_mean else None,
        "levels": len(column.levels) if column.kind is Kind.CATEGORY else None,
        "text_cells": len(column.bad_cells),
    }


def _flagged(dataset: Dataset) -> list[str]:
    return [
        f"“{column.name}” has text in {len(column.bad_cells):,} of its cells, first “{column.text(first)}” "
        f"in row {dataset.row_numbers[first]}. Correct that or mark it missing before using the column."
        for column in dataset.columns
        if (first := min(column.bad_cells, default=None)) is not None
    ]
