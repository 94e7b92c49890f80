"""Cells such as “5+” in the outcome."""

from collections.abc import Iterator

import numpy as np

from engine.analyses.questions.answers import Change, Doubt
from engine.data.dataset import Dataset
from engine.formula.top_coding import open_cells
from engine.question import Answer, Question
from engine.spec import ModelSpec
from engine.wording import counted, quoted, quoted_list, rows_phrase


def about_top_coding(dataset: Dataset, spec: ModelSpec, outcome: str) -> Iterator[Doubt]:
    column, cells = open_cells(dataset.column(outcome))
    rows = sorted(row for row in cells if dataset.passing[row])
    if not rows or (top := min(cells[row] for row in rows)) < 2:
        return
    if spec.top_coded is not None and spec.top_coded <= top:
        return
    texts = list(dict.fromkeys(column.bad_cells[row] for row in rows))
    text = (
        f"Column {quoted(outcome)} has {quoted_list(texts)} in {rows_phrase(dataset.row_numbers[rows])}. "
        f"Is it top-coded? The models can take such a count as {top:,} or more. Taking it as {top:,}, or "
        "leaving those rows out, would understate the effects."
    )
    if higher := int(np.sum(column.values[dataset.passing] > top)):
        text += f" The {counted(higher, 'higher count')} would also be taken as {top:,} or more."
    answer = Answer[Change](f"Top-code at {top:,}", spec.changed(top_coded=top), f"--top-coded {top}")
    yield Question(text, [answer], outcome, rows[:10_000])
