"""Weights that were given as frequencies, but look like a survey's."""

import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd

from engine.analyses.questions.answers import AnySpec, Change, Doubt
from engine.arrays import Mask
from engine.data.dataset import Dataset
from engine.data.names import has_word
from engine.formula.sample import not_frequencies
from engine.question import Answer, Question
from engine.spec import ModelSpec
from engine.wording import quoted

_FREQUENCY = r"f|n|fw(eight|gt|t)?|freq\w*|counts?|tally|cases|number"
_SURVEY = (
    r"survey\w*|svy\w*|sampl\w+|design|expansion|grossing|i?pw(eight|gt|t)?|(fin|fnl|per|hh)\w*(wg?t|weight)"
)
_WEIGHT = r"\w*(weights?|wgt|wght|wt)\w*"
_RARE = 5  # a tally of many patterns has some that occur less often than this
_SPARSEST_TABLE = 10  # cells for each row


def kind_of_weight(spec: AnySpec, evidence: str = "") -> Doubt:
    name = spec.weights or ""
    typed = shlex.quote(name)
    answers: list[Answer[Change]] = [
        Answer("Frequencies", spec.changed(weight_kind="frequency"), f"--frequency-weights {typed}")
    ]
    if isinstance(spec, ModelSpec):
        answers.append(
            Answer("Sampling weights", spec.changed(weight_kind="sampling"), f"--sampling-weights {typed}")
        )
    else:
        evidence += " Distributions cannot be fitted with sampling weights."
        answers.append(Answer("Use no weights", spec.changed(weights=None), "leave out --weights"))
    text = (
        f"What kind of weight is {quoted(name)}? A frequency says how many observations a row holds. A "
        "sampling weight says how much of a population one observation represents; taken for a frequency, it "
        f"makes the errors far too small. {evidence}"
    )
    return Question(text.strip(), answers, name)


def about_weights(dataset: Dataset, spec: AnySpec, outcome: str) -> Iterator[Doubt]:
    if not spec.weights or spec.weight_kind or not (column := dataset.column(spec.weights)).is_numeric:
        return
    is_survey = has_word(column, _SURVEY)
    if has_word(column, _FREQUENCY) and not is_survey:
        return
    rows = (np.abs(column.values) > 0) & dataset.passing
    weights = column.values[rows]
    if not len(weights) or weights.max() == 1 or not_frequencies(weights).any():
        return  # they make no difference, or the analysis refuses them
    is_suspect = weights.min() >= _RARE or (has_word(column, _WEIGHT) and np.median(weights) > 1)
    if is_survey or (is_suspect and not _is_table(dataset, rows, outcome, column.name)):
        sign = "Its name suggests a survey" if is_survey else "The rows are not laid out as a frequency table"
        yield kind_of_weight(
            spec,
            f"{sign}, and the weights run from {weights.min():,.0f} to {weights.max():,.0f}: as frequencies "
            f"they would turn {len(weights):,} rows into {weights.sum():,.0f} observations.",
        )


def _is_table(dataset: Dataset, rows: Mask, outcome: str, weights: str) -> bool:
    """Whether each row is a different cell of a cross-classification, and a fair share of the cells occur."""
    n = int(rows.sum())
    cells, filled, size = np.zeros(n, np.intp), 1, 1
    for name in dict.fromkeys([outcome, *dataset.names]):
        codes, levels = pd.factorize(dataset.column(name).values[rows], use_na_sentinel=False)
        if name == weights or (name != outcome and len(levels) > max(n / 2, 2)):
            continue  # an identifier or a measurement classifies nothing
        cells, distinct = pd.factorize(cells * len(levels) + codes)
        if len(distinct) > filled:
            filled, size = len(distinct), size * len(levels)
        if filled == n or size > _SPARSEST_TABLE * n:
            break
    return filled == n and size <= _SPARSEST_TABLE * n
