"""Reading's questions about a column, which have waited until an analysis uses it."""

from collections.abc import Iterator

import numpy as np

from engine.analyses.questions.answers import Doubt
from engine.data.dataset import Column, Dataset
from engine.data.editing.applying import with_inputs
from engine.data.editing.edits import SettleDoubt
from engine.data.reading.doubts import doubt_about
from engine.formula.parser import parse_spec
from engine.options import Spec
from engine.question import Answer, Question
from engine.spec import ModelSpec


def used_columns(dataset: Dataset, spec: Spec) -> set[str]:
    own = parse_spec(spec).columns(spec) if isinstance(spec, ModelSpec) else (spec.subject,)
    return with_inputs(dataset, {*own, *spec.role_columns})


def about_reading(dataset: Dataset, spec: Spec) -> Iterator[Doubt]:
    doubtful = [column for column in dataset.columns if column.doubts]
    used = used_columns(dataset, spec) if doubtful else set()
    for column in (column for column in doubtful if column.name in used):
        yield from about_column(column)


def about_column(column: Column) -> Iterator[Doubt]:
    for topic in column.doubts:
        if doubt := doubt_about(column, topic, np.arange(len(column.values))):
            answers = [
                Answer(doubt.label(word), (SettleDoubt(column.name, topic, word),), doubt.option(word))
                for word in doubt.answers
            ]
            yield Question(doubt.text, answers, column.name, doubt.rows)
